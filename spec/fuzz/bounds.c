/*
** The pool, the arena and texts all hold more than they are asked for, which would hide an overrun
** from AddressSanitizer. The linker puts these in their place.
*/
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "device/device.h"
#include "lua/translate/arena.h"

/* A larger buffer may be a mapping, whose poison would outlive it. */
enum { MOST_POISONED = 1 << 20 };

Buffer *__real_buffer_new(Context *cx, Device *d, int64_t bytes);
void __real_buffer_release(Context *cx, Buffer *b);
char *__real_text_extend(Text *t, size_t n);

static void bound(const Buffer *b, int64_t bytes) {
  if (!b || b->capacity > MOST_POISONED) return;
  ASAN_POISON_MEMORY_REGION(b->address, (size_t)b->capacity);
  ASAN_UNPOISON_MEMORY_REGION(b->address, (size_t)bytes);
}

Buffer *__wrap_buffer_new(Context *cx, Device *d, int64_t bytes) {
  Buffer *b = __real_buffer_new(cx, d, bytes);
  bound(b, bytes);
  return b;
}

void __wrap_buffer_release(Context *cx, Buffer *b) {
  bound(b, 0);
  __real_buffer_release(cx, b);
}

char *__wrap_text_extend(Text *t, size_t n) {
  if (!__real_text_extend(t, n)) return NULL;
  t->capacity = t->length + 1;
  if (!(t->at = realloc(t->at, t->capacity))) abort();
  return t->at + t->length - n;
}

void *__wrap_arena_alloc(Arena *a, size_t bytes) {
  void *block = lua_newuserdatauv(a->L, bytes, 0);
  lua_rawsetp(a->L, a->anchor, block);
  a->total += bytes;
  return memset(block, 0, bytes);
}
