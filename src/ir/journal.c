/* Memory is kept by lines, so the log grows with what is written, and not with how often. */
#include "ir/journal.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 64, FIRST_LINES = 64, MOST_LINES = 1 << 19 };

typedef struct JournalLine {
  char *address;
  uint64_t kept; /* a bit for each byte */
  int slot;      /* in the table */
  char bytes[LINE_BYTES];
} JournalLine;

/* The slot of a line, or the empty one where it would go. Neighbouring lines go in runs. */
static int find_slot(const Journal *j, const char *address) {
  uint64_t line = (uintptr_t)address / LINE_BYTES, mask = 2 * (uint64_t)j->capacity - 1;
  uint64_t slot = ((line / 8 * 0x9E3779B97F4A7C15u >> 32) * 8 + line % 8) & mask;
  while (j->table[slot] && j->lines[j->table[slot] - 1].address != address)
    slot = (slot + 1) & mask;
  return (int)slot;
}

static bool grow(Journal *j) {
  int capacity = j->capacity ? 4 * j->capacity : FIRST_LINES;
  if (j->capacity >= MOST_LINES / 2) return false;
  JournalLine *lines = realloc(j->lines, (size_t)capacity * sizeof *lines);
  if (!lines) return false;
  j->lines = lines;
  j->recent = NULL;
  int *table = calloc(2 * (size_t)capacity, sizeof *table);
  if (!table) return false;
  free(j->table);
  j->table = table;
  j->capacity = capacity;
  for (int k = 0; k < j->count; k++) {
    lines[k].slot = find_slot(j, lines[k].address);
    table[lines[k].slot] = k + 1;
  }
  return true;
}

static JournalLine *find_line(Journal *j, char *address) {
  if (j->count == j->capacity && !grow(j)) return NULL;
  int slot = find_slot(j, address);
  if (!j->table[slot]) {
    JournalLine *line = &j->lines[j->count];
    line->address = address;
    line->kept = 0;
    line->slot = slot;
    j->table[slot] = ++j->count;
  }
  return &j->lines[j->table[slot] - 1];
}

/* Scalars are aligned, so none lies in two lines. */
bool journal_keep(Journal *j, char *address, int size) {
  int offset = (int)((uintptr_t)address % LINE_BYTES);
  if (!j->recent || j->recent->address != address - offset)
    j->recent = find_line(j, address - offset);
  JournalLine *line = j->recent;
  if (!line) return false;
  for (int k = offset; k < offset + size && !(line->kept >> k & 1); k++) {
    line->bytes[k] = line->address[k];
    line->kept |= (uint64_t)1 << k;
  }
  return true;
}

void journal_undo(Journal *j) {
  for (const JournalLine *line = j->lines; line && line < j->lines + j->count; line++)
    for (int k = 0; k < LINE_BYTES; k++)
      if (line->kept >> k & 1) line->address[k] = line->bytes[k];
  journal_clear(j);
}

void journal_clear(Journal *j) {
  while (j->count > 0) j->table[j->lines[--j->count].slot] = 0;
  j->recent = NULL;
}

void journal_free(Journal *j) {
  free(j->lines);
  free(j->table);
}
