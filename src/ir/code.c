#include "ir/code.h"

#include "ir/loops.h"

#define PURE(op, name, arity, rule, on_integers, on_floats)                                        \
  {#op, name, arity, rule, #on_integers, #on_floats, NULL},
#define MATHS(op, name, arity, accuracy) {#op, name, arity, FLOATING, NULL, NULL, accuracy},
#define BUILT(op, name, arity, rule) {#op, name, arity, rule, NULL, NULL, NULL},
#define FORM(op, arity, role) {#op, #op, arity, role, NULL, NULL, NULL},
const OpInfo op_info[OP_COUNT] = {OPERATORS(PURE, MATHS, BUILT, FORM)};

enum { MATHS_COST = 20, DIVISION_COST = 4, LOOP_TRIPS = 64, MAX_COST = 1 << 20 };

int code_add(Code *code, Ins ins) {
  if (code->count == code->limit) {
    code->full = true;
    return code->count - 1;
  }
  code->at[code->count] = ins;
  return code->count++;
}

int code_const(Code *code, Scalar type, Word w) { return code_add(code, ins_const(type, w)); }

int code_int(Code *code, Scalar type, int64_t v) {
  return code_const(code, type, is_float(type) ? word_real(type, (double)v) : (Word){.i = v});
}

int code_real(Code *code, Scalar type, double v) {
  return code_const(code, type, word_real(type, v));
}

int code_op(Code *code, Op op, Scalar type, int a, int b, int c) {
  Ins ins = {(uint8_t)op, (uint8_t)type, 0, {a, b, c}};
  Word args[3] = {{0}}, result = {0};
  if (op == OP_WHERE && code_is_const(code, a)) return ins_word(&code->at[a]).u ? b : c;
  for (int k = 0; k < op_info[op].arity; k++) {
    if (!code_is_const(code, ins.arg[k])) return code_add(code, ins);
    args[k] = ins_word(&code->at[ins.arg[k]]);
  }
  loops_apply(op, type, ins_domain(code->at, &ins), 1, &result, args, args + 1, args + 2);
  return code_const(code, type, result);
}

void code_check(Code *code, int a, int site) { code_check_values(code, a, site, NULL, 0); }

void code_check_values(Code *code, int a, int site, const int *values, int count) {
  if (code_is_const(code, a) && ins_word(&code->at[a]).u) return;
  for (int k = 0; k < count; k++)
    code_form(code, OP_DETAIL, code_type(code, values[k]), k, values[k], 0);
  code_form(code, OP_CHECK, BOOL, site, a, 0);
}

int check_details(const Ins *check) { return check[-1].op == OP_DETAIL ? check[-1].n + 1 : 0; }

void code_prune(Code *code, int *scratch) {
  int *place = scratch, kept = 0;
  for (int i = 0; i < code->count; i++) place[i] = op_info[code->at[i].op].rule == EFFECT;
  for (int i = code->count - 1; i >= 0; i--)
    for (int k = 0; place[i] && k < op_info[code->at[i].op].arity; k++)
      place[code->at[i].arg[k]] = 1;
  for (int i = 0; i < code->count; i++) {
    if (!place[i]) continue;
    Ins ins = code->at[i];
    for (int k = 0; k < op_info[ins.op].arity; k++) ins.arg[k] = place[ins.arg[k]];
    place[i] = kept;
    code->at[kept++] = ins;
  }
  code->count = kept;
}

int op_cost(Op op) {
  if (op_info[op].accuracy || op == OP_ERF || op == OP_PHILOX || op == OP_CALL) return MATHS_COST;
  if (op == OP_EXP || op == OP_LOG || op == OP_TANH) return MATHS_COST;
  if (op == OP_DIV || op == OP_IDIV || op == OP_MOD || op == OP_REM || op == OP_SQRT)
    return DIVISION_COST;
  return !is_form(op) || op == OP_LOAD || op == OP_GET || op == OP_PEEK || is_atomic(op);
}

Traits code_traits(const Ins *code, int count) {
  Traits t = {0};
  for (const Ins *ins = code; ins < code + count; ins++) {
    t.cost += op_cost(ins->op);
    t.raises |= ins->op == OP_CHECK;
    t.details |= ins->op == OP_DETAIL;
    if (ins->op == OP_HEAP) t.local_bytes += heap_bytes(ins);
    t.loops |= ins->op == OP_LABEL && ins->n;
    t.uses_f64 |= ins->type == F64;
    t.uses_atomic64 |= is_atomic(ins->op) && scalar_size(ins->type) == 8;
  }
  if (t.loops) t.cost = (int)min64((int64_t)(t.cost + 1) * LOOP_TRIPS, MAX_COST);
  return t;
}
