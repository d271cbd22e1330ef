/*
** From raw IR to the form that the other passes rely on, in which every value dominates its uses.
** Raw IR may use a value on a path that did not just come through it, as after a return from an
** explicit stack, and means the one last computed. Such a value is passed through a new VAR. INPUTs
** go to the first block, and rewrite_finish sees to the leaves and the labels.
*/
#include "ir/pass/passes.h"

void normalise(Rewriter *r) {
  int *var = zone_ints(r->zone, r->count, NOWHERE);
  for (int i = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    if (ins->op == OP_INPUT && r->flow->block_of[i] != 0)
      rewrite_replace(r, i, rewrite_insert(r, 0, *ins));
    for (int k = 0; k < op_info[ins->op].arity && flow_reaches(r->flow, i); k++) {
      int value = ins->arg[k];
      const Ins *source = &r->code[value];
      if (is_leaf(source) || source->op == OP_INPUT || flow_dominates(r->flow, value, i)) continue;
      if (var[value] == NOWHERE) {
        var[value] = rewrite_var(r, source->type);
        rewrite_op(r, value + 1, OP_SET, source->type, var[value], value);
      }
      rewrite_operand(r, i, k, var[value]);
    }
  }
  r->changed = true;
}
