/*
** An array keeps the parts of its complex numbers in two planes. Bytes, files, libraries and hosts
** want them side by side, which is the linear order of a real array with a first dimension of 2.
*/
#ifndef PN_INTERLEAVE_H
#define PN_INTERLEAVE_H

#include "array/array.h"

/* A live array of scalars whose bytes, in linear order, are those of the numbers of `x`. For
   complex numbers it is 2 x #x, and for 16-bit floats their bits. */
const Array *array_interleaved(Context *cx, const Array *x);

/* The scalar type and the shape that array_interleaved gives. */
Array *array_new_interleaved(Context *cx, Device *device, const Type *type, const Shape *shape);

/* The reverse: a value of this type and shape, over the scalars of `parts` in linear order. */
const Array *array_deinterleaved(Context *cx, const Array *parts, const Type *type,
                                 const Shape *shape);

#endif
