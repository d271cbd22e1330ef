/*
** Short rows, as of points or pixels, leave vectors half empty. They can be taken as one long row,
** if the inputs that are broadcast over them are first spread out in a scratch.
*/
#ifndef PN_SPREAD_H
#define PN_SPREAD_H

#include "cpu/leaf.h"
#include "exec/plan.h"

/* One call of a leaf then takes at most SPREAD_ELEMENTS. */
enum { MAX_SPREAD = 8, SPREAD_ELEMENTS = 1024, SPREAD_BYTES = 8 * SPREAD_ELEMENTS + 320 };

typedef struct Spread {
  int count;
  int streams[MAX_SPREAD];
} Spread;

/* The inputs of a merged plan that are to be spread. There are none unless that pays. */
Spread spread_find(const Plan *p);

/* Copies `rows` rows of `n` elements to a scratch of SPREAD_BYTES, and points the run there. */
void spread_run(Run *run, int size, int64_t n, int64_t rows, char *scratch);

#endif
