/*
** Jump threading. A block that only tests some VARs is bypassed from each pred that has left
** constants in them. That is what becomes of a tag, or of a boolean, that is set in two branches
** and tested where they meet. The head of a loop is never bypassed, which would make a second way
** in.
**
** Likewise a pred raises by itself if the block begins with a check that is sure to fail. A branch
** to an error thus becomes a CHECK, which the other passes make more of.
*/
#include "ir/loops.h"
#include "ir/pass/passes.h"
#include "ir/ssa.h"

enum { MAX_TEST = 8 }; /* instructions in a block that is worth trying */

/* The blocks that hold more than a label, operators and a branch, or whose values are used
   elsewhere. */
static bool *find_needed_blocks(const Rewriter *r) {
  const Flow *f = r->flow;
  bool *needed = ZONE_NEW(r->zone, bool, f->block_count);
  for (int i = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    bool harmless = !is_form(ins->op) || ins->op == OP_UNLESS || (ins->op == OP_LABEL && !ins->n);
    needed[f->block_of[i]] |= !harmless;
    for (int k = 0; k < op_info[ins->op].arity; k++)
      needed[f->block_of[ins->arg[k]]] |= f->block_of[ins->arg[k]] != f->block_of[i];
  }
  return needed;
}

/* The value that an operand in block `b` has on the way from `pred`, if that is a constant. */
static bool evaluate(const Ssa *s, const BasicBlock *b, const BasicBlock *pred, int i, Word *w) {
  const Ins *code = s->flow->code, *ins = &code[i];
  Word args[3] = {{0}};
  if (ins->op == OP_VAR) {
    int version = ssa_final_version(s, i, pred);
    if (ssa_is_phi(s, version) || code[version].op != OP_SET) return false;
    ins = &code[code[version].arg[1]];
  } else if (i >= b->first) {
    for (int k = 0; k < op_info[ins->op].arity; k++)
      if (!evaluate(s, b, pred, ins->arg[k], &args[k])) return false;
    *w = (Word){0};
    loops_apply(ins->op, ins->type, ins_domain(code, ins), 1, w, args, args + 1, args + 2);
    return true;
  }
  *w = ins_word(ins);
  return ins->op == OP_CONST;
}

static void bypass(Rewriter *r, const Ssa *s, const BasicBlock *b) {
  const Ins *test = &r->code[b->end - 1];
  int onward = NOWHERE;
  for (int p = 0; p < b->pred_count; p++) {
    const BasicBlock *pred = &r->flow->blocks[b->preds[p]];
    Word condition;
    if (pred->next == pred->jump || !evaluate(s, b, pred, test->arg[0], &condition)) continue;
    if (condition.u && onward == NOWHERE) onward = rewrite_label(r, b->end);
    int target = condition.u ? onward : ins_target(test);
    if (pred->jump == b - r->flow->blocks) rewrite_retarget(r, pred->end - 1, target);
    else rewrite_op(r, b->first, OP_JUMP, BOOL, target, 0);
  }
}

/* The CHECK that is the first effect after a plain LABEL, if it has no values; or else NOWHERE. */
static int leading_check(const Rewriter *r, const BasicBlock *b) {
  if (r->code[b->first].op != OP_LABEL || r->code[b->first].n) return NOWHERE;
  for (int i = b->first + 1; i < b->end && i < b->first + MAX_TEST; i++)
    if (is_form(r->code[i].op)) return r->code[i].op == OP_CHECK ? i : NOWHERE;
  return NOWHERE;
}

static void raise_early(Rewriter *r, const Ssa *s, const BasicBlock *b, int check) {
  Ins raise = r->code[check];
  for (int p = 0; p < b->pred_count; p++) {
    const BasicBlock *pred = &r->flow->blocks[b->preds[p]];
    const Ins *last = &r->code[pred->end - 1];
    bool jumps = pred->jump == b - r->flow->blocks;
    Word holds;
    if (pred->next == pred->jump || (!jumps && last->op == OP_UNLESS) ||
        !evaluate(s, b, pred, r->code[check].arg[0], &holds) || holds.u)
      continue;
    raise.arg[0] = last->op == OP_UNLESS ? last->arg[0] : rewrite_constant(r, BOOL, (Word){0});
    if (jumps) rewrite_change(r, pred->end - 1, raise);
    else rewrite_insert(r, b->first, raise);
  }
}

void thread_branches(Rewriter *r) {
  const Flow *f = r->flow;
  const bool *needed = find_needed_blocks(r);
  const Ssa *s = NULL;
  for (int k = 0; k < f->block_count; k++) {
    const BasicBlock *b = &f->blocks[k];
    int check = leading_check(r, b);
    if (check != NOWHERE && !s) s = ssa_build(r->zone, f);
    if (check != NOWHERE) raise_early(r, s, b, check);
    if (needed[k] || b->pred_count < 2 || b->end - b->first > MAX_TEST ||
        r->code[b->end - 1].op != OP_UNLESS)
      continue;
    if (!s) s = ssa_build(r->zone, f);
    bypass(r, s, b);
  }
}
