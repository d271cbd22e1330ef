/* Work on a few stored elements, which is quicker done at once than made into a kernel. */
#ifndef PN_EAGER_H
#define PN_EAGER_H

#include "array/array.h"

/* Whether `x` is a few scalars that are stored on the CPU. */
bool eager_suits(const Context *cx, const Array *x);

/* The same for an operand, which may also live nowhere. */
bool eager_takes(const Context *cx, const Array *x);

/* An operator on typed operands, if they suit this. Otherwise it gives false. `*y` may take the
   buffer of an expiring operand, and is NULL after a failure. */
bool eager_apply(Context *cx, Op op, const Array *const *operands, Array **y);

/* Likewise the elements of a vector at some indices, if all of those are in range. */
bool eager_gather(Context *cx, const Array *x, const Array *indices, Array **y);

/* Does a write that needs no conversion, protection or kernel. Otherwise it gives false. */
bool eager_write(const Array *to, const Array *from);

/* Whether eager_copy can read `x`, a number or an array. */
bool eager_can_copy(const Array *x);

/* Copies into an array of the same type and shape, stored on the CPU, that `from` does not meet. */
void eager_copy(const Array *to, const Array *from);

/* Likewise to plain memory in linear order, stretching `x` to a shape. */
void eager_pack(const Array *x, const Shape *shape, void *memory);

#endif
