/* What the front file asks of each device. Nothing here is empty, and all values have one type. */
#ifndef PN_PRODUCT_METHODS_H
#define PN_PRODUCT_METHODS_H

#include "array/array.h"

/* Whether its columns (d = 0) or its rows are packed, and follow each other in order. */
static inline bool runs_along(const Array *x, int d) {
  return x->layout.stride[d] == 1 && x->layout.stride[1 - d] >= x->shape.size[d];
}

/* Whether `b` shows the very elements of the matrix `a`, with rows for columns. */
static inline bool is_transpose(const Array *a, const Array *b) {
  return a->storage == b->storage && a->plane == b->plane && a->layout.offset == b->layout.offset &&
         a->shape.size[0] == b->shape.size[1] && a->shape.size[1] == b->shape.size[0] &&
         a->layout.stride[0] == b->layout.stride[1] && a->layout.stride[1] == b->layout.stride[0];
}

static inline void *matrix_address(const Array *x, int64_t i, int64_t j) {
  int64_t at = i * x->layout.stride[0] + j * x->layout.stride[1];
  return (char *)array_memory(x, 0) + at * scalar_size(array_scalar(x));
}

/* y = a b, of stored matrices. `y` is packed, and the others run along one dimension. */
typedef struct Dense {
  const Array *a, *b, *y;
} Dense;

/* The library, if there is one and it can take these operands. */
const struct Blas *blas_for(Context *cx, const Dense *d);
bool blas_dense(Context *cx, const struct Blas *blas, const Dense *d);
void blas_small(const struct Blas *blas, const Dense *d); /* one call, from any thread */
bool cpu_tiny(Context *cx, const Dense *d);               /* of operands with any strides */
bool cpu_dense(Context *cx, const Dense *d);
bool gpu_dense(Context *cx, const Dense *d);

/*
** A sparse matrix times the columns of `x`, all packed. Its path takes a step for each entry and
** one for the end of each line, in order (Merrill and Garland's merge path). That is cut into
** equal pieces, so neither a long line nor many empty ones make more work for one worker.
*/
typedef struct Compressed {
  const Array *marks; /* the pointers, or for COO the rows */
  const Array *indices, *values, *x;
  bool coo;
  int64_t block, lines;
  Shape shape; /* of the result */
} Compressed;

/* A unit of work is one row of the blocks, in one piece, for one column. It stores the lines that
   end in it. What it has of the next line is its carry, which is added afterwards. */
typedef struct Sums {
  Array *y, *carries, *carried; /* the last holds the line of each carry */
} Sums;

static inline bool sums_new(Context *cx, const Compressed *c, int64_t pieces, Sums *s) {
  Device *device = c->x->storage->buffer->device;
  Shape units = {3, {c->block, pieces, c->shape.size[1]}};
  return (s->y = array_new(cx, device, c->x->type, &c->shape)) &&
         (s->carries = array_new(cx, device, c->x->type, &units)) &&
         (s->carried = array_new(cx, device, type_of(I64), &units));
}

/* By what the lines are. */
Array *cpu_rows(Context *cx, const Compressed *c);
Array *cpu_columns(Context *cx, const Compressed *c);
Array *gpu_rows(Context *cx, const Compressed *c);

#endif
