/*
** Kernels over batches of tiny matrices. One element of such a kernel is one member of the batch,
** whose entries are each an instruction, so the arithmetic is straight-line code in registers.
*/
#ifndef PN_UNROLLED_H
#define PN_UNROLLED_H

#include "array/builder.h"

enum { MAX_UNROLLED = 64 }; /* entries of one matrix */

/* The dimensions after the second. */
Shape batch_of(const Shape *shape);

/* Gives the entries of a member of `x`, in linear order. Its batch stretches to that of the others.
   It is stored on the device, as scalars of this type, unless it is so already. */
void unrolled_load(Builder *s, Device *device, const Array *x, const Type *type, int *entries);

/* Sets a member of a new, packed array. */
void unrolled_store(Builder *s, const Array *y, const int *entries);

#endif
