/*
** If-conversion. Where the arms of a branch hold only a few cheap operators and SETs, both are run,
** and each SET chooses between its value and the old one. Operators cannot trap, so that is safe.
** Value numbering then folds the two choices that a VAR of both arms gets.
*/
#include "ir/pass/passes.h"

enum { MAX_ARM_COST = 6 };

/* The end of the cheap instructions from `first` on, which leave `condition` alone. */
static int arm_end(const Rewriter *r, int first, int condition) {
  int i = first;
  for (int cost = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    if (ins->op == OP_SET ? ins->arg[0] == condition : is_form(ins->op)) break;
    cost += ins->op == OP_SET ? 1 : op_cost(ins->op);
    if (cost > MAX_ARM_COST || op_cost(ins->op) > 1) break;
  }
  return i;
}

static void predicate(Rewriter *r, int first, int end, int condition, bool truth) {
  for (int i = first; i < end; i++) {
    const Ins *set = &r->code[i];
    if (set->op != OP_SET) continue;
    int var = set->arg[0], value = set->arg[1];
    Ins select = {OP_WHERE, r->code[var].type, 0, {condition, value, var}};
    if (!truth) select = (Ins){OP_WHERE, select.type, 0, {condition, var, value}};
    rewrite_operand(r, i, 1, rewrite_insert(r, i, select));
  }
}

static void convert_branch(Rewriter *r, int branch) {
  const Flow *f = r->flow;
  int condition = r->code[branch].arg[0], other = flow_landing(f, branch);
  int end = arm_end(r, branch + 1, condition);
  if (end != other) {
    if (end + 1 != other || r->code[end].op != OP_JUMP || flow_block(f, other)->pred_count != 1)
      return;
    int join = flow_landing(f, end);
    if (r->code[other].n || arm_end(r, other + 1, condition) != join) return;
    predicate(r, other + 1, join, condition, false);
    rewrite_remove(r, end);
  }
  predicate(r, branch + 1, end, condition, true);
  rewrite_remove(r, branch);
}

void form_selects(Rewriter *r) {
  for (int i = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    if (ins->op == OP_UNLESS && r->code[ins->arg[0]].type == BOOL && flow_reaches(r->flow, i))
      convert_branch(r, i);
  }
}

/* Whether converting it to a type takes no work in a loop over elements. */
static bool converts_freely(const Ins *code, int value, Scalar type) {
  const Ins *ins = &code[value];
  return ins->op == OP_CONST || ins->op == OP_PARAM ||
         (ins->op == OP_WRAP && code[ins->arg[0]].type == type);
}

static void narrow_select(Rewriter *r, int conversion) {
  Ins convert = r->code[conversion];
  int place = convert.arg[0];
  Ins select = r->code[place];
  if (select.op != OP_WHERE || scalar_size(select.type) <= scalar_size(convert.type) ||
      !converts_freely(r->code, select.arg[1], convert.type) ||
      !converts_freely(r->code, select.arg[2], convert.type))
    return;
  for (int k = 1; k <= 2; k++)
    select.arg[k] = rewrite_op(r, place, convert.op, convert.type, select.arg[k], 0);
  select.type = convert.type;
  select.n = 0;
  rewrite_replace(r, conversion, rewrite_insert(r, place, select));
}

/* Lua's numbers are wide, and so are the lanes of `where(mask, 255, 0)`. If that is then narrowed,
   its arms are narrowed instead. */
void narrow_selects(Rewriter *r) {
  for (int i = 0; i < r->count; i++)
    if (r->code[i].op == OP_WRAP || r->code[i].op == OP_TO_F32) narrow_select(r, i);
}
