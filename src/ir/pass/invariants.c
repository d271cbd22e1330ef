/*
** Loop-invariant code motion. An operator moves to the preheader of the outermost loop that changes
** none of its operands. Operators cannot trap, so that is safe even if it might not have run. But
** one in a branch moves only if it is cheap and the loop small, as it then holds a register
** throughout.
*/
#include "ir/pass/passes.h"

enum { SMALL_LOOP = 400 };

/* `home` has, for each instruction so far, the old one that it now stands at or just before. */
static bool can_leave(const Flow *f, const int *home, int i, const Loop *l) {
  const Ins *ins = &f->code[i];
  bool always_runs = flow_dominates(f, home[i], l->end);
  if (!l->has_preheader) return false;
  if (!always_runs && (op_cost(ins->op) > 1 || l->end - l->head > SMALL_LOOP)) return false;
  for (int k = 0; k < op_info[ins->op].arity; k++) {
    int operand = ins->arg[k];
    if (f->code[operand].op == OP_VAR ? !loop_fixes(f, l, operand) : home[operand] > l->head)
      return false;
  }
  return true;
}

void hoist_invariants(Rewriter *r) {
  const Flow *f = r->flow;
  int *home = ZONE_NEW(r->zone, int, r->count);
  for (int i = 0; i < r->count; i++) {
    home[i] = i;
    if (is_form(r->code[i].op)) continue;
    for (const Loop *l = flow_loop(f, i); l && can_leave(f, home, i, l); l = loop_parent(f, l))
      home[i] = l->head;
    if (home[i] != i) rewrite_replace(r, i, rewrite_insert(r, home[i], r->code[i]));
  }
}
