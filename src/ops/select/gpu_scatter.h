/* Scatters and histograms whose results fit a GPU's shared memory. */
#ifndef PN_GPU_SCATTER_H
#define PN_GPU_SCATTER_H

#include "array/array.h"
#include "ir/ops.h"

bool gpu_scatter_suits(const Device *d, const Type *type, int64_t bins);

/* Combines pairs of an index, from 0, and a value into packed scalars that nothing else reads.
   After a failure those are spoilt. */
bool gpu_scatter(Context *cx, const Array *bins, const Array *updates, Op op);

#endif
