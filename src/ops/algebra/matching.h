#ifndef PN_MATCHING_H
#define PN_MATCHING_H

#include "base/context.h"

/* Whether some order of the rows of a square pattern puts an entry on all of its diagonal. If not,
   every matrix with that pattern is singular. `pointers` and `indices` count from 0. */
bool pattern_has_full_rank(Context *cx, int side, const int *pointers, const int *indices,
                           bool *answer);

#endif
