/*
** How values change in a loop. One is affine if it is a + b * t in iteration t, for invariant a and
** b, as a counter is. That is exact in wrapping arithmetic. If b and the number of iterations are
** small, and it starts far from where its type wraps, it is monotonic.
**
** A table's shape counts as invariant, though the loop may add keys. So an address that is found
** from it says only where an entry is on the way in.
*/
#ifndef PN_RECURRENCE_H
#define PN_RECURRENCE_H

#include "ir/rewrite.h"
#include "ir/ssa.h"

#define SMALL ((int64_t)1 << 30) /* for a slope, and for a number of iterations */
#define FAR ((int64_t)1 << 62)

typedef enum Motion { UNEXAMINED, IRREGULAR, INVARIANT, AFFINE } Motion;

/* Both are instructions of the preheader, of type i64 unless the value is invariant. */
typedef struct Recurrence {
  Motion motion;
  int start, slope;
} Recurrence;

typedef struct RangeAnalysis {
  Rewriter *r;
  const Ssa *ssa;
  const Loop *loop;
  Recurrence *values;
  bool *settled;     /* for each instruction: the guard makes it needless */
  int guard;         /* all that has been demanded so far */
  bool keeps_values; /* as calls.h has it, of the whole loop */
  struct Emitted *emitted;
} RangeAnalysis;

RangeAnalysis range_open(Rewriter *r);

/* It is an innermost loop with a preheader. */
void range_enter(RangeAnalysis *a, const Loop *l);

/* What is emitted for a value and then not needed is left to dead-code removal. */
Recurrence range_examine(RangeAnalysis *a, int value);

/* These add to the preheader. The same instruction mostly gives the same number. */
int range_insert(const RangeAnalysis *a, Ins ins);
int range_emit(const RangeAnalysis *a, Op op, Scalar type, int x, int y);
int range_integer(const RangeAnalysis *a, int64_t v);
int range_convert(const RangeAnalysis *a, int x, Scalar type);

void range_demand(RangeAnalysis *a, int condition);
void range_demand_within(RangeAnalysis *a, int x, int64_t low, int64_t high); /* low <= x < high */

/* The last iteration, from 0, in which instruction `i` of a counted loop can run. */
int range_last_iteration(RangeAnalysis *a, int i);

/* Whether instruction `i` is a POKE that may change what a PEEK gives. */
bool may_overwrite(const Ins *code, int i, const Ins *peek);

#endif
