/* Views. Dimensions and indices count from 0, and the caller has checked them. */
#ifndef PN_VIEW_H
#define PN_VIEW_H

#include "array/array.h"

/* Repeats `x` in place to fill a shape that it broadcasts to. */
void array_stretch(Array *x, const Shape *shape);

/* The same as a view, refusing a shape that it does not broadcast to. */
Array *array_broadcast(Context *cx, const Array *x, const Shape *shape);

/* Every box of these sizes, `steps` apart.
   The dimensions of a box come before those of its place. */
Array *array_windows(Context *cx, const Array *x, const Shape *sizes, const int64_t *steps);

/* Keeps `n` indices of a dimension. */
Array *array_slice(Context *cx, const Array *x, int d, int64_t first, int64_t n, int64_t step);

/* Removes a dimension, keeping its index 0. */
Array *array_drop(Context *cx, const Array *x, int d);

/* One element by linear index, as a 0-d array. */
Array *array_element(Context *cx, const Array *x, int64_t index);

/* The shape has as many elements as `x`. */
Array *array_reshape(Context *cx, const Array *x, const Shape *shape);
Array *array_flatten(Context *cx, const Array *x);

/* Dimension d of the result is dimension order[d] of `x`. */
Array *array_permute(Context *cx, const Array *x, const int *order);
Array *array_diag(Context *cx, const Array *x);
Array *array_field(Context *cx, const Array *x, int field);

/* Scalar k of each element. */
Array *array_plane(Context *cx, const Array *x, int k);

/* `x` as an operand that decides the device: itself if it lives there, and a wrapper that does if
   it lives nowhere. It fails if `x` lives elsewhere. With no device, and for a number, it is
   `x`. */
const Array *array_at(Context *cx, const Array *x, Device *device);

/* Whether the two show overlapping spans of one storage, through any live nodes. */
bool arrays_alias(const Array *a, const Array *b);

/* Whether two arrays that are not live may have an element in common. It is sharper than the above:
   it tells apart the rows, columns and blocks of a matrix. */
bool arrays_meet(const Array *a, const Array *b);
bool layouts_meet(const Shape *sa, const Layout *a, const Shape *sb, const Layout *b);

#endif
