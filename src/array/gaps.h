/* The elements of a CPU's storage that a view leaves out, as the border around a stencil. */
#ifndef PN_GAPS_H
#define PN_GAPS_H

#include "array/array.h"

/* Whether the part is most of its storage, in long runs. */
bool gaps_are_few(const Array *part);

/* For such a part, copies the rest of its storage to another of that size. */
bool gaps_copy(Context *cx, const Array *part, Storage *to);

#endif
