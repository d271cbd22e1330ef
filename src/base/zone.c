#include "base/zone.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 32 << 10, ALIGNMENT = 16 };

typedef struct ZoneChunk {
  struct ZoneChunk *next;
  _Alignas(ALIGNMENT) char at[];
} ZoneChunk;

struct Zone {
  ZoneChunk *chunks;
  char *next;
  size_t left, refused;
  jmp_buf escape;
};

static char *add_chunk(Zone *z, size_t bytes) {
  ZoneChunk *chunk = malloc(sizeof *chunk + bytes);
  if (!chunk) {
    z->refused = bytes;
    longjmp(z->escape, 1);
  }
  chunk->next = z->chunks;
  z->chunks = chunk;
  return chunk->at;
}

void *zone_alloc(Zone *z, size_t bytes) {
  bytes = (bytes / ALIGNMENT + 1) * ALIGNMENT;
  if (bytes > CHUNK_BYTES / 4) return memset(add_chunk(z, bytes), 0, bytes);
  if (bytes > z->left) {
    z->next = add_chunk(z, CHUNK_BYTES);
    z->left = CHUNK_BYTES;
  }
  z->next += bytes;
  z->left -= bytes;
  return memset(z->next - bytes, 0, bytes);
}

int *zone_ints(Zone *z, int count, int value) {
  int *ints = ZONE_NEW(z, int, count);
  for (int k = 0; k < count; k++) ints[k] = value;
  return ints;
}

void list_push(Zone *z, IntList **list, int item) {
  IntList *cell = ZONE_NEW(z, IntList, 1);
  *cell = (IntList){item, *list};
  *list = cell;
}

/* The zone is the caller's, as a longjmp may spoil the locals of the function that it lands in. */
static bool attempt(Zone *z, void (*work)(Zone *, void *), void *arg) {
  if (setjmp(z->escape)) return false;
  work(z, arg);
  return true;
}

bool zone_run(Context *cx, void (*work)(Zone *z, void *arg), void *arg) {
  Zone z = {0};
  bool ok = attempt(&z, work, arg);
  while (z.chunks) {
    ZoneChunk *next = z.chunks->next;
    free(z.chunks);
    z.chunks = next;
  }
  if (!ok && cx) context_out_of_memory(cx, "out of memory: the host refused %zu bytes", z.refused);
  return ok;
}
