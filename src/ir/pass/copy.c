/*
** A loop can be copied once it is closed: none of its values is used after it, but through a VAR,
** which every copy then sets. Value numbering opens it again.
*/
#include "ir/pass/copy.h"

#include "ir/pass/passes.h"

void close_loops(Rewriter *r) {
  int *var = zone_ints(r->zone, r->count, NOWHERE);
  for (int i = 0; i < r->count; i++)
    for (int k = 0; k < op_info[r->code[i].op].arity; k++) {
      int value = r->code[i].arg[k];
      const Loop *l = flow_loop(r->flow, value);
      if (!l || !l->innermost || i <= l->end) continue;
      if (var[value] == NOWHERE) {
        var[value] = rewrite_var(r, r->code[value].type);
        rewrite_op(r, value + 1, OP_SET, r->code[value].type, var[value], value);
      }
      rewrite_operand(r, i, k, var[value]);
    }
}

/* Whether an operand is computed in the loop, or names a label there. */
static bool is_inside(const Rewriter *r, const Loop *l, int operand) {
  return loop_holds(l, r->code[operand].op == OP_TARGET ? r->flow->label[operand] : operand);
}

void copy_loop(Rewriter *r, const Loop *l, bool peeled, int *copy) {
  for (int i = l->head; i <= l->end; i++)
    if (r->code[i].op == OP_LABEL) copy[ins_target(&r->code[i])] = rewrite_target(r);
  for (int i = peeled ? l->head + 1 : l->head; i <= l->end; i++) {
    Ins ins = r->code[i];
    for (int k = 0; k < op_info[ins.op].arity; k++)
      if (is_inside(r, l, ins.arg[k])) ins.arg[k] = copy[ins.arg[k]];
    copy[i] = rewrite_insert(r, l->head, ins);
  }
  if (peeled) rewrite_op(r, l->head, OP_LABEL, BOOL, copy[ins_target(&r->code[l->head])], 0);
}
