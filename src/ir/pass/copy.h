/* Copying loops, for the passes that peel, unroll or version them. */
#ifndef PN_COPY_H
#define PN_COPY_H

#include "ir/rewrite.h"

/* Puts a copy of an innermost loop in its preheader. close_loops must have been the pass before. If
   it is `peeled`, the copy goes on to what follows it where the loop would go round. Otherwise it
   is a loop too, and nothing falls out of it. `copy` is room for an int for each old instruction,
   and gives the copy of each one in the loop. */
void copy_loop(Rewriter *r, const Loop *l, bool peeled, int *copy);

#endif
