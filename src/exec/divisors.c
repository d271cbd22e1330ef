#include "exec/divisors.h"

#include "ir/loops.h"

enum { SEARCH_DEPTH = 4, MAX_DIVISORS = 32 };

/* The value of an instruction that depends on parameters and constants alone. */
static bool evaluate(const Plan *p, int i, int depth, Word *w) {
  const Ins *code = p->element.at, *ins = &code[i];
  Word args[3] = {{0}};
  *w = ins->op == OP_PARAM ? (Word){p->params[ins->n]} : ins_word(ins);
  if (is_form(ins->op) || depth == 0) return ins->op == OP_PARAM || ins->op == OP_CONST;
  for (int k = 0; k < op_info[ins->op].arity; k++)
    if (!evaluate(p, ins->arg[k], depth - 1, &args[k])) return false;
  *w = (Word){0};
  loops_apply(ins->op, ins->type, ins_domain(code, ins), 1, w, args, args + 1, args + 2);
  return true;
}

/* Granlund and Montgomery, "Division by Invariant Integers using Multiplication", figure 4.1. A
   divisor of 0 raises before any quotient is used. */
static int add_reciprocal(Plan *p, uint64_t d) {
  int bits = d <= 1 ? 0 : 64 - __builtin_clzll(d - 1);
  __extension__ unsigned __int128 excess = ((unsigned __int128)1 << bits) - d;
  int first = plan_param(p, (Word){d ? (uint64_t)((excess << 64) / d) + 1 : 0});
  plan_param(p, (Word){(uint64_t)bits});
  return first;
}

/* Divisions share parameters by their operand, not by its value, which is no part of a kernel's
   key. A compiler does the same for a constant by itself. */
void divisors_prepare(Plan *p) {
  Ins *marked[MAX_DIVISORS];
  int count = 0;
  for (Ins *ins = p->element.at; ins < p->element.at + p->element.count; ins++) {
    Word d;
    if ((ins->op != OP_IDIV && ins->op != OP_MOD) || is_float(ins->type) || ins->n ||
        code_is_const(&p->element, ins->arg[1]) || !evaluate(p, ins->arg[1], SEARCH_DEPTH, &d))
      continue;
    for (int k = 0; k < count; k++)
      if (marked[k]->arg[1] == ins->arg[1]) ins->n = marked[k]->n;
    if (ins->n || count == MAX_DIVISORS || p->param_count + RECIPROCAL_PARAMS > MAX_PARAMS)
      continue;
    ins->n = (uint16_t)(1 + add_reciprocal(p, is_signed(ins->type) && d.i < 0 ? 0 - d.u : d.u));
    marked[count++] = ins;
  }
}
