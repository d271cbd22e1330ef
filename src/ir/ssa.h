/*
** A view of a routine in static single assignment form. The code keeps its VARs and SETs, so a pass
** has no phis to remove; this only says which version of a VAR each read sees.
**
** A value is the number of an instruction, or from flow->count on that of a phi. The versions of a
** VAR are its SETs, its phis, and the VAR itself while it is unset.
*/
#ifndef PN_SSA_H
#define PN_SSA_H

#include "ir/flow.h"

typedef struct SsaPhi {
  int var, block;
  int *operands; /* a version for each pred of the block; or NULL, if no read sees this phi */
} SsaPhi;

typedef struct Ssa {
  const Flow *flow;
  int values;
  SsaPhi *phis;    /* in the order of their blocks */
  int (*reads)[3]; /* the value of each operand that is read. NOWHERE for the rest, and for all in
                      code that cannot be reached */
  struct VersionLog *logs;
} Ssa;

const Ssa *ssa_build(Zone *z, const Flow *f);

static inline bool ssa_is_phi(const Ssa *s, int value) { return value >= s->flow->count; }
static inline const SsaPhi *ssa_phi(const Ssa *s, int value) {
  return &s->phis[value - s->flow->count];
}

/* The version that a VAR has just before instruction `i`, and at the end of a block. Where it is
   dead this may give the VAR itself, which stands for any value. */
int ssa_version(const Ssa *s, int var, int i);
int ssa_final_version(const Ssa *s, int var, const BasicBlock *b);

#endif
