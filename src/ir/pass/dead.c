/*
** Dead-code removal, by marking from the effects. A SET is live only if a live read sees it, and a
** POKE only if its HEAP has a live PEEK or a CALL, or has no length and so is the host's. INPUTs
** stay, as they are the routine's signature.
*/
#include "ir/calls.h"
#include "ir/pass/passes.h"
#include "ir/ssa.h"

static bool is_root(const Ins *ins) {
  if (ins->op == OP_SET || ins->op == OP_POKE || is_lookup(ins)) return false;
  if (ins->op == OP_PLACE) return ins->n != 0;
  return ins->op == OP_INPUT || op_info[ins->op].rule == EFFECT;
}

typedef struct Marking {
  bool *live;
  int *stack, top;
} Marking;

static void mark(Marking *m, int value) {
  if (value == NOWHERE || m->live[value]) return;
  m->live[value] = true;
  m->stack[m->top++] = value;
}

void remove_dead_code(Rewriter *r) {
  const Ssa *s = ssa_build(r->zone, r->flow);
  Marking m = {ZONE_NEW(r->zone, bool, s->values), ZONE_NEW(r->zone, int, s->values), 0};
  IntList **writes = ZONE_NEW(r->zone, IntList *, r->count);
  for (int i = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    if (!flow_reaches(r->flow, i)) continue;
    if (ins->op == OP_POKE) list_push(r->zone, &writes[ins->arg[0]], i);
    if (is_root(ins) || (ins->op == OP_HEAP && !heap_length(ins))) mark(&m, i);
  }
  while (m.top > 0) {
    int value = m.stack[--m.top];
    if (ssa_is_phi(s, value)) {
      const SsaPhi *phi = ssa_phi(s, value);
      for (int k = 0; k < r->flow->blocks[phi->block].pred_count; k++) mark(&m, phi->operands[k]);
      continue;
    }
    for (int k = 0; k < 3; k++) mark(&m, s->reads[value][k]);
    while (writes[value]) mark(&m, list_pop(&writes[value]));
  }
  for (int i = 0; i < r->count; i++)
    if (!m.live[i]) rewrite_discard(r, i);
}
