/*
** Sparse arrays. One is an Array like any other: a read-only source whose node looks an element up
** in three stored vectors, and whose storage names a format. So every algorithm and every function
** can read it as dense, and a binding takes one with check_array and returns one with push_array.
**
** Rows and columns count from 1, and the matrices of a batch are stacked by rows. A vector is one
** column. Every array that is returned here is independent of the arguments.
*/
#ifndef PN_SPARSE_H
#define PN_SPARSE_H

#include "array/node.h"

typedef enum Format {
  FORMAT_DENSE,
  FORMAT_VECTOR,
  FORMAT_CSR,
  FORMAT_CSC,
  FORMAT_COO,
  FORMAT_BSR,
  FORMATS
} Format;

extern const char *const format_names[FORMATS];

typedef struct Scheme {
  Format format;
  int64_t block; /* 1 unless it is BSR */
  Shape shape;
} Scheme;

/*
** The parts are packed vectors on one device. Those of the pattern are i32 or i64, count from 1,
** never change, and may be shared. A line is a row, a row of blocks, or for CSC and vectors a
** column. Line n holds entries pointers[n] to pointers[n + 1] - 1, in ascending order of index.
*/
typedef struct Sparse {
  Scheme scheme;
  const Array *pointers; /* NULL for COO */
  const Array *rows;     /* NULL unless it is COO */
  const Array *indices;  /* along the line */
  const Array *values;   /* for each index, block x block of them in linear order */
} Sparse;

/* A view that an algorithm takes of a sparse array is dense. */
static inline bool is_sparse(const Array *x) {
  return x && x->storage && x->storage->format && x->type == x->storage->type &&
         shape_equal(&x->shape, &x->storage->node->shape) && layout_is_dense(&x->shape, &x->layout);
}

/* The parts of a sparse array, which live as long as it does; and the array of valid parts. */
Sparse sparse_of(const Array *x);
Array *sparse_wrap(Context *cx, const Sparse *s);

/* Refuses a format that does not suit the shape. Makes a vector n x 1, or the reverse, to suit. */
bool scheme_fit(Context *cx, Scheme *scheme);

/* From vectors in any order, which are checked. `cols` is NULL for a vector, and `values` may be
   one element. Repeats add. A shape of rank 0 stands for the largest indices. */
Array *sparse_from_triplets(Context *cx, Scheme scheme, const Array *rows, const Array *cols,
                            const Array *values);

/* Checks and copies parts of any integer type. A vector needs no pointers. */
Array *sparse_from_parts(Context *cx, const Sparse *parts);

/* Each element is stored with probability `p`, and is then uniform in (0, 1). */
Array *sparse_random(Context *cx, Scheme scheme, double p, Scalar type, uint64_t seed);

/* From a dense array or a sparse one. `block` is 1 unless the format is BSR. */
Array *sparse_convert(Context *cx, const Array *x, Format format, int64_t block);
Array *sparse_to_dense(Context *cx, const Array *x);

/* The row and the column of each stored value, as integer vectors that are for use at once. */
bool sparse_coordinates(Context *cx, const Sparse *s, const Array **rows, const Array **cols);

/* The pattern of `x` with a copy of other values. */
Array *sparse_refill(Context *cx, const Array *x, const Array *values);

Array *sparse_to(Context *cx, const Array *x, Device *device);
Array *sparse_transpose(Context *cx, const Array *x);
Array *sparse_drop_zeros(Context *cx, const Array *x);

/* Takes the value that an operator or a function has just made of some operands, or NULL if that
   failed. Gives it back, or its sparse form if it has one and `may_keep`, or refuses the
   operands. */
const Array *sparse_broadcast(Context *cx, const Array *dense, const Array *const *operands,
                              int count, bool may_keep);

/* Replaces operands by their elements at the stored entries of the first, which is sparse. */
bool sparse_align(Context *cx, const Array **operands, int count);

#endif
