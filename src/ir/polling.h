/*
** How the compiled loops of a routine poll for an interrupt. A poll in every iteration would keep a
** loop from being vectorised. So a short loop has none, and a counted one goes in strips, with a
** poll before each.
*/
#ifndef PN_POLLING_H
#define PN_POLLING_H

#include "ir/flow.h"

typedef enum Polling { POLL_EACH_ITERATION, POLL_EACH_STRIP, POLL_NEVER } Polling;

/* What the loops with no poll may cost in all, for one element, and for one use of an operator. */
enum { ELEMENT_POLL_BUDGET = 1 << 20, COMBINE_POLL_BUDGET = 1 << 11 };

/* If the loop needs no poll, its cost is taken from `*budget`. One that goes in strips tests its
   counter, and goes straight from the test to its end. */
Polling polling_choose(const Flow *f, const Loop *l, int64_t *budget);

/* The cost of one element, if each loop that polls goes round once. */
int64_t polling_unpolled_cost(const Flow *f);

#endif
