/*
** Loop peeling, which leaves the folding to the other passes.
**
** A loop of a few constant iterations is peeled whole, and so unrolled. The loop around it is then
** an innermost one, and can be vectorised. Any other loses its first iteration if it reads a VAR
** that every iteration leaves at one constant, such as the tag of a sum that began as an integer.
*/
#include "ir/pass/copy.h"
#include "ir/pass/passes.h"
#include "ir/ssa.h"

enum { MAX_UNROLLED_TRIPS = 9, MAX_COPIED = 400, SEARCH_DEPTH = 4 };

/* Whether a version is a constant, and the one in `*constant` if that is set. */
static bool is_constant(const Ssa *s, int version, int *constant, int depth) {
  const Ins *code = s->flow->code;
  if (!ssa_is_phi(s, version)) {
    if (code[version].op != OP_SET) return false;
    int value = code[version].arg[1];
    if (*constant == NOWHERE) *constant = value;
    return code[value].op == OP_CONST && value == *constant;
  }
  const SsaPhi *phi = ssa_phi(s, version);
  for (int k = 0; k < s->flow->blocks[phi->block].pred_count; k++)
    if (depth == 0 || !is_constant(s, phi->operands[k], constant, depth - 1)) return false;
  return true;
}

static bool settles(const Ssa *s, const Loop *l, int value) {
  if (!ssa_is_phi(s, value) || ssa_phi(s, value)->block != s->flow->block_of[l->head]) return false;
  int constant = NOWHERE;
  for (int k = 1; k < flow_block(s->flow, l->head)->pred_count; k++)
    if (!is_constant(s, ssa_phi(s, value)->operands[k], &constant, SEARCH_DEPTH)) return false;
  return constant != NOWHERE;
}

static int choose_copies(const Ssa *s, const Loop *l) {
  int size = l->end - l->head;
  if (!l->innermost || !l->has_preheader || size > MAX_COPIED) return 0;
  int64_t trips = loop_trips(s->flow, l);
  if (trips <= MAX_UNROLLED_TRIPS && trips * size <= MAX_COPIED) return (int)trips;
  for (int i = l->head; i < l->end; i++)
    for (int k = 0; k < 3; k++)
      if (settles(s, l, s->reads[i][k])) return 1;
  return 0;
}

void peel_loops(Rewriter *r) {
  const Flow *f = r->flow;
  const Ssa *s = ssa_build(r->zone, f);
  int *copy = ZONE_NEW(r->zone, int, r->count);
  for (const Loop *l = f->loops; l < f->loops + f->loop_count; l++) {
    int copies = choose_copies(s, l);
    if (!rewrite_afford(r, copies * (l->end - l->head))) continue;
    for (int k = 0; k < copies; k++) copy_loop(r, l, true, copy);
  }
}
