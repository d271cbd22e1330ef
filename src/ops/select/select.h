/* Picking elements, moving them, and grouping them. Dimensions count from 0, and indices from 1. */
#ifndef PN_SELECT_H
#define PN_SELECT_H

#include "ops/reduce/reduce.h"

/* The elements where a mask is true, and their linear indices, as stored vectors. */
Array *mask_take(Context *cx, const Array *x, const Array *mask);
Array *mask_find(Context *cx, const Array *mask);

/* `values` is one element, or a vector with one for each true element of the mask. */
bool mask_assign(Context *cx, const Array *x, const Array *mask, const Array *values);

/* Elements of `x` that arrays of indices pick. Each of those broadcasts to the shape. */
typedef struct IndexSet {
  const Array *x;
  const Array *indices[MAX_DIMS]; /* one for each dimension of `x` */
  Shape shape;
  uint32_t unsure; /* a bit for each that may be out of range */
} IndexSet;

/* By integers of any shape, which are linear indices. */
bool indexset_linear(Context *cx, IndexSet *p, const Array *x, const Array *indices);

/* By a vector of integers or a mask for each dimension, or NULL for the whole of it. */
bool indexset_along(Context *cx, IndexSet *p, const Array *x, const Array *const *vectors);

/* A value. */
Array *indexset_gather(Context *cx, const IndexSet *p);

/* These broadcast `values`, and read them and the indices as they were before. A failure leaves
   the array as it was. The operator is a named one. */
bool indexset_assign(Context *cx, const IndexSet *p, const Array *values);
bool indexset_combine(Context *cx, const IndexSet *p, const Array *values, Op op);

/* Values. A shift is given for each of the first dimensions. */
Array *array_reverse(Context *cx, const Array *x, Dims dims);
Array *array_circshift(Context *cx, const Array *x, const Shape *shifts);
Array *array_cat(Context *cx, const Array *const *parts, int64_t count, int d);

/* The first four are the modes of a pad. A stretch repeats each slice a whole number of times. */
typedef enum Extension {
  EXTEND_CONSTANT,
  EXTEND_EDGE,
  EXTEND_REFLECT,
  EXTEND_WRAP,
  EXTEND_STRETCH
} Extension;

/* A value of a shape with the rank of `x`, which begins `before` its first element. `fill` is one
   element for EXTEND_CONSTANT, and else NULL. */
Array *array_extend(Context *cx, const Array *x, Extension mode, const Shape *shape,
                    const int64_t *before, const Array *fill);

/* A live conversion in which an integer that changes raises. With OP_MIN or OP_MAX, one that could
   not be chosen over any of the type's own becomes the nearest of those. Else pass OP_ZIP. */
const Array *array_convert_exactly(Context *cx, const Array *x, const Type *type, Op op);

/* For each run of equal keys in a vector: its key, and its length or its reduced values. */
Array *runs_keys(Context *cx, const Array *keys);
Array *runs_lengths(Context *cx, const Array *keys);
Array *runs_reduce(Context *cx, const Array *keys, const Array *values, const Operator *op);

/* Counts as i64, or with weights their sums as f64. */
Array *array_histogram(Context *cx, const Array *x, const Array *edges, const Array *weights);

#endif
