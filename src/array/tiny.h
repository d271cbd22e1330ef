/* Any operator on tiny stored arrays, done at once.
   eager.h has the commonest, for larger ones too. */
#ifndef PN_TINY_H
#define PN_TINY_H

#include "array/array.h"

/* Stores the tiny operands that would else make lazy all that follows from them. It fails only for
   an interrupt. */
bool tiny_prepare(Context *cx, const Array *const *operands, int count);

/* Gives false unless the operands, which are typed, suit this. `*y` is NULL after a failure. */
bool tiny_apply(Context *cx, Op op, const Array *const *operands, const Type *result, Array **y);

#endif
