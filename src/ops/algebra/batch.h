/* Batches of matrices in the form that libraries take: on the host, packed and interleaved. */
#ifndef PN_ALGEBRA_BATCH_H
#define PN_ALGEBRA_BATCH_H

#include "array/array.h"

/* OpenBLAS's complex gemv reads one element past the end of a vector, which for a row of a matrix
   is a column further on. So complex matrices and workspace are followed by a column and this
   much. */
enum { OVERREAD = 4 };

typedef struct HostBatch {
  const Type *type;
  Shape shape;
  Array *parts; /* see array/interleave.h */
  char *data;
} HostBatch;

/* A copy of `x` that may be overwritten. */
bool host_batch_copy(Context *cx, const Array *x, HostBatch *batch);

/* The contents are unset. */
bool host_batch_new(Context *cx, const Type *type, const Shape *shape, HostBatch *batch);

/* Fails if a number is NaN or infinite. */
bool host_batch_check(Context *cx, const HostBatch *batch);

/* Its elements, as a stored array on a device. The batch is used up. */
const Array *host_batch_send(Context *cx, const HostBatch *batch, Device *device);

/* Unset memory, which lasts as a temporary does. */
void *host_scratch(Context *cx, int64_t count, int64_t size);

/* Number `i` of some that are interleaved, whatever their type.
   A real one has no imaginary part. */
double _Complex number_get(const Type *type, const void *numbers, int64_t i);
void number_set(const Type *type, void *numbers, int64_t i, double _Complex z);

#endif
