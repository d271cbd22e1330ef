/* LAPACK's routines for one matrix of any of its four types. dense.c runs them over a batch. */
#ifndef PN_ROUTINES_H
#define PN_ROUTINES_H

#include "ops/algebra/algebra.h"

/* A routine that is given a `size` of -1 only writes to `numbers` how many it would like. */
typedef struct LapackWork {
  void *numbers, *reals;
  int *integers;
  void *extra; /* numbers that are ours, and not LAPACK's */
  int size, real_count, integer_count;
  int64_t extra_count;
} LapackWork;

/* `a` is overwritten, and may itself be a result. For a solve, result 0 starts as `b`. No size is
   0, and all were checked, so LAPACK has no complaint to print. */
typedef struct LapackCall {
  Problem problem;
  const Type *type;
  bool vectors;
  int rows, columns, right_sides;
  void *a, *results[MAX_RESULTS];
  LapackWork work;
} LapackCall;

bool lapack_load(Context *cx);

/* Refuses a problem whose sizes alone show it to be past LAPACK's integers. */
bool lapack_check(Context *cx, const LapackCall *call);

/* Sets all the counts of the work, for a call that was checked.
   It fails if one is past LAPACK's integers. */
bool lapack_measure(Context *cx, LapackCall *call);

/* Gives NULL, or why there is no answer. */
const char *lapack_run(const LapackCall *call);

#endif
