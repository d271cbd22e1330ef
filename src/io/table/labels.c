#include "io/table/labels.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

typedef struct CategoryLabel {
  int64_t code; /* 0 in a free slot */
  size_t at, length;
} CategoryLabel;

static CategoryLabel *find(const Labels *l, Token t) {
  for (uint64_t k = hash_bytes(t.at, t.length, 0);; k++) {
    CategoryLabel *slot = &l->slots[k & (uint64_t)(l->room - 1)];
    if (!slot->code ||
        (slot->length == t.length && !memcmp(l->texts.at + slot->at, t.at, t.length)))
      return slot;
  }
}

static bool grow(Context *cx, Labels *l) {
  int64_t had = l->room, room = had ? 2 * had : 4;
  CategoryLabel *old = l->slots, *slots = context_zalloc(cx, sizeof *slots * (size_t)room);
  if (!slots) return false;
  l->slots = slots;
  l->room = room;
  for (int64_t k = 0; k < had; k++)
    if (old[k].code) *find(l, (Token){l->texts.at + old[k].at, old[k].length}) = old[k];
  free(old);
  return true;
}

int64_t labels_code(Context *cx, Labels *l, Token text) {
  if (2 * l->count >= l->room && !grow(cx, l)) return 0;
  CategoryLabel *slot = find(l, text);
  if (slot->code) return slot->code;
  text_bytes(&l->texts, &(int64_t){(int64_t)text.length}, sizeof(int64_t));
  text_bytes(&l->texts, text.at, text.length);
  if (!text_check(cx, &l->texts)) return 0;
  *slot = (CategoryLabel){++l->count, l->texts.length - text.length, text.length};
  return l->count;
}

void labels_free(Labels *l) {
  text_free(&l->texts);
  free(l->slots);
}
