/* Reductions over windows that overlap, as in a moving sum. */
#ifndef PN_SLIDING_H
#define PN_SLIDING_H

#include "ops/reduce/reduce.h"

/* One index further `across` is the same as `step` indices further `within`. */
typedef struct Sliding {
  int within, across;
  int64_t step;
} Sliding;

/* Whether a reduced dimension of `x` runs within windows that overlap by enough to gain from. */
bool sliding_find(const Array *x, Dims dims, Sliding *s);

/* The packed result. The operator is a named one. */
Array *sliding_reduce(Context *cx, Device *device, const Array *x, Dims dims, const Operator *op,
                      Sliding s);

#endif
