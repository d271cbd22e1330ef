/* The distinct texts of a column, numbered from 1 as they first appear. Start from {0}. */
#ifndef PN_LABELS_H
#define PN_LABELS_H

#include "io/words.h"

typedef struct Labels {
  Text texts; /* in order, each an i64 length and its bytes */
  struct CategoryLabel *slots;
  int64_t count, room;
} Labels;

/* Gives 0 for want of memory. */
int64_t labels_code(Context *cx, Labels *l, Token text);
void labels_free(Labels *l);

#endif
