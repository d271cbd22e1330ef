/*
** What `fastmath` allows is done here, in carries.c and in codegen/sums.c. A compiler's flags would
** reach the rest of a fused kernel, and would fold (a + b) - b though b were NaN.
**
** A relaxed sum is fused with a relaxed product that nothing else uses.
*/
#include "ir/optimise.h"
#include "ir/pass/passes.h"

void code_relax(Code *code) {
  for (Ins *ins = code->at; ins < code->at + code->count; ins++)
    if (is_float(ins->type) && (ins->op == OP_ADD || ins->op == OP_SUB || ins->op == OP_MUL))
      ins->n = RELAXED;
}

/* Whether the operands of the product still hold, at `sum`, what they did. */
static bool can_fuse(const Rewriter *r, const int *uses, int product, int sum) {
  const Ins *ins = &r->code[product];
  if (ins->op != OP_MUL || !is_relaxed(ins) || uses[product] != 1 ||
      r->flow->block_of[product] != r->flow->block_of[sum])
    return false;
  return flow_count_sets(r->flow, ins->arg[0], product, sum) == 0 &&
         flow_count_sets(r->flow, ins->arg[1], product, sum) == 0;
}

static void fuse(Rewriter *r, int sum, int side) {
  const Ins *ins = &r->code[sum], *product = &r->code[ins->arg[side]];
  Ins fused = {OP_FMA, ins->type, RELAXED, {product->arg[0], product->arg[1], ins->arg[1 - side]}};
  int negated = side == 0 ? 2 : 0;
  if (ins->op == OP_SUB)
    fused.arg[negated] = rewrite_op(r, sum, OP_NEG, ins->type, fused.arg[negated], 0);
  rewrite_change(r, sum, fused);
  rewrite_remove(r, ins->arg[side]);
}

void fuse_products(Rewriter *r) {
  const int *uses = rewrite_count_uses(r);
  for (int i = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    if ((ins->op != OP_ADD && ins->op != OP_SUB) || !is_relaxed(ins)) continue;
    if (can_fuse(r, uses, ins->arg[1], i)) fuse(r, i, 1);
    else if (can_fuse(r, uses, ins->arg[0], i)) fuse(r, i, 0);
  }
}
