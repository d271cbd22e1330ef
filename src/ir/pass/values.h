/* What value numbering (values.c) shares with its algebraic identities (algebra.c). */
#ifndef PN_VALUES_H
#define PN_VALUES_H

#include "ir/rewrite.h"
#include "ir/ssa.h"

typedef struct Numbering {
  Rewriter *r;
  const Ssa *ssa;
  int *equal; /* a forest of the values that are known to be equal */
} Numbering;

/* The value that stands for all those equal to this one. */
int value_leader(const Numbering *n, int value);

/* An operand that holds a leader just before instruction `i`, or NOWHERE. */
int value_holder(const Numbering *n, int leader, int i);

/* Gives a leader that the operator at `i` is equal to, or NOWHERE. It may also rewrite it. */
int apply_identities(const Numbering *n, int i);

#endif
