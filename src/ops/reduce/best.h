/* The CPU's own way to the best element of each line, and its index. */
#ifndef PN_BEST_H
#define PN_BEST_H

#include "ops/reduce/reduce.h"

bool best_suits(const Device *device, const Array *x, Dims dims);

/* Cuts each line into parts, and gives a parts x lines matrix of the pairs that `op` would choose.
   Indices are along the line, unless they are `linear`. */
Array *best_of_parts(Context *cx, Device *device, const Array *x, Dims dims, const Operator *op,
                     bool linear);

#endif
