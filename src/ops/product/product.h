/* Matrix products of real scalars. src/lua/library/products.lua builds the other kinds on these. */
#ifndef PN_PRODUCT_H
#define PN_PRODUCT_H

#include "array/array.h"

/* Floats promote, and integers widen. */
const Type *product_type(const Array *a, const Array *b);

/* Fails unless a matrix, or a batch, can multiply a vector, a matrix or a batch. */
bool product_check(Context *cx, const Shape *a, const Shape *b);

/* A dense or sparse matrix times a dense vector or matrix. The result is stored and fresh. */
Array *product(Context *cx, const Array *a, const Array *b);

/* The same for dense operands that have passed product_check, of which one is a batch. */
Array *batch_product(Context *cx, const Array *a, const Array *b);

/* Of two matrices in CSR, giving CSR. Each worker takes memory for a dense row of the result. */
Array *sparse_product(Context *cx, const Array *a, const Array *b);

#endif
