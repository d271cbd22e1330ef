/* Binary search among ascending edges, in code. */
#ifndef PN_BISECT_H
#define PN_BISECT_H

#include "array/builder.h"

/* The index of the last edge that is not above `v`, or else `start`. It looks at `span` edges from
   there, which must all exist. */
int build_bisection(Builder *s, int v, const Array *edges, int start, int64_t span);

/* The same for each element, as a value. */
Array *array_bisect(Context *cx, const Array *x, const Array *edges, const Array *starts,
                    int64_t span);

#endif
