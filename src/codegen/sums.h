/*
** Regrouping the running sums of a loop, where `fastmath` allows it. Iterations take turns at
** several partial sums, which do not wait for one another, and which a compiler can keep in
** vectors.
*/
#ifndef PN_SUMS_H
#define PN_SUMS_H

#include "codegen/routine.h"
#include "ir/flow.h"

/* A loop of no more instructions than this spends much of its time in counting, or in waiting for a
   sum. */
enum { BRIEF_LOOP = 24 };

/* Writes C for the head of a counted loop, if that has such a sum or product. It does whole rounds
   of iterations while the counter is short of the variable `edge`, and leaves the rest. */
void sums_write(Zone *z, Text *t, const Routine *r, const Flow *f, const Loop *l, const char *edge);

#endif
