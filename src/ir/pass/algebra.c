/*
** Identities of single operators, for value numbering. None changes a bit of any result, so none is
** of float arithmetic. They read the code as it was, which stays true whatever is rewritten.
*/
#include "ir/pass/values.h"

static int operand(const Numbering *n, int i, int k) {
  return value_leader(n, n->ssa->reads[i][k]);
}

static bool is_op(const Numbering *n, int value, Op op) {
  return !ssa_is_phi(n->ssa, value) && n->r->code[value].op == op;
}

static Word word_of(const Numbering *n, int value) { return ins_word(&n->r->code[value]); }

static bool is_constant(const Numbering *n, int value, int64_t v) {
  return is_op(n, value, OP_CONST) && word_of(n, value).i == v;
}

static bool is_negation(const Numbering *n, int value) {
  return is_op(n, value, OP_XOR) && n->r->code[value].type == BOOL &&
         is_constant(n, operand(n, value, 1), 1);
}

/* Makes `i` another operator on these leaders, if they are all at hand. */
static int become(const Numbering *n, int i, Op op, int a, int b, int c) {
  Ins ins = {(uint8_t)op, n->r->code[i].type, 0, {a, b, c}};
  for (int k = 0; k < op_info[op].arity; k++) {
    ins.arg[k] = value_holder(n, ins.arg[k], i);
    if (ins.arg[k] == NOWHERE) return NOWHERE;
  }
  rewrite_change(n->r, i, ins);
  return NOWHERE;
}

/* Likewise with a leader and a new constant. */
static int become_with(const Numbering *n, int i, Op op, int a, int64_t constant) {
  Scalar type = n->r->code[i].type;
  int holder = value_holder(n, a, i);
  if (holder == NOWHERE) return NOWHERE;
  int b = rewrite_constant(n->r, type, (Word){.i = constant});
  rewrite_change(n->r, i, (Ins){(uint8_t)op, (uint8_t)type, 0, {holder, b, 0}});
  return NOWHERE;
}

static int become_constant(const Numbering *n, int i, int64_t v) {
  rewrite_replace(n->r, i, rewrite_constant(n->r, n->r->code[i].type, (Word){.i = v}));
  return NOWHERE;
}

/* What a value adds to its first operand, if it is a sum or a difference with a constant. */
static bool find_offset(const Numbering *n, int value, uint64_t *offset) {
  if (!is_op(n, value, OP_ADD) && !is_op(n, value, OP_SUB)) return false;
  if (!is_op(n, operand(n, value, 1), OP_CONST)) return false;
  *offset = word_of(n, operand(n, value, 1)).u;
  if (is_op(n, value, OP_SUB)) *offset = 0 - *offset;
  return true;
}

static int simplify_sum(const Numbering *n, int i, int a, int b) {
  uint64_t outer, inner;
  if (is_constant(n, b, 0)) return a;
  if (n->r->code[i].type != I64 || !find_offset(n, i, &outer) || !find_offset(n, a, &inner))
    return NOWHERE;
  if (outer + inner == 0) return operand(n, a, 0);
  return become_with(n, i, OP_ADD, operand(n, a, 0), (int64_t)(outer + inner));
}

/* `not a`, where a comparison of floats has no opposite but for equality. */
static int simplify_negation(const Numbering *n, int i, int a) {
  if (is_negation(n, a)) return operand(n, a, 0);
  bool equality = is_op(n, a, OP_EQ) || is_op(n, a, OP_NE);
  if (!equality && !is_op(n, a, OP_LT) && !is_op(n, a, OP_LE)) return NOWHERE;
  int x = operand(n, a, 0), y = operand(n, a, 1);
  if (equality) return become(n, i, is_op(n, a, OP_EQ) ? OP_NE : OP_EQ, x, y, 0);
  if (is_float(ins_domain(n->r->code, &n->r->code[a]))) return NOWHERE;
  return become(n, i, is_op(n, a, OP_LT) ? OP_LE : OP_LT, y, x, 0);
}

static int as_condition(const Numbering *n, int i, int condition, bool if_true, bool if_false) {
  if (if_true == if_false) return become_constant(n, i, if_true);
  return if_true ? condition : become_with(n, i, OP_XOR, condition, 1);
}

/* A tag that was chosen by a condition, and is then tested, is that condition. */
static int simplify_equality(const Numbering *n, int i, int a, int b) {
  bool equal = n->r->code[i].op == OP_EQ;
  if (a == b) return become_constant(n, i, equal);
  if (!is_op(n, b, OP_CONST)) return NOWHERE;
  int64_t v = word_of(n, b).i;
  if (n->r->code[b].type == BOOL)
    return as_condition(n, i, a, (v == 1) == equal, (v == 0) == equal);
  if (!is_op(n, a, OP_WHERE)) return NOWHERE;
  int x = operand(n, a, 1), y = operand(n, a, 2);
  if (!is_op(n, x, OP_CONST) || !is_op(n, y, OP_CONST)) return NOWHERE;
  return as_condition(n, i, operand(n, a, 0), is_constant(n, x, v) == equal,
                      is_constant(n, y, v) == equal);
}

static int simplify_select(const Numbering *n, int i) {
  int condition = operand(n, i, 0), a = operand(n, i, 1), b = operand(n, i, 2);
  if (is_op(n, condition, OP_CONST)) return word_of(n, condition).u ? a : b;
  if (a == b) return a;
  if (is_negation(n, condition)) return become(n, i, OP_WHERE, operand(n, condition, 0), b, a);
  if (is_op(n, a, OP_WHERE) && operand(n, a, 0) == condition)
    return become(n, i, OP_WHERE, condition, operand(n, a, 1), b);
  if (is_op(n, b, OP_WHERE) && operand(n, b, 0) == condition)
    return become(n, i, OP_WHERE, condition, a, operand(n, b, 2));
  if (n->r->code[i].type != BOOL) return NOWHERE;
  if (is_op(n, a, OP_CONST) && is_op(n, b, OP_CONST))
    return as_condition(n, i, condition, is_constant(n, a, 1), is_constant(n, b, 1));
  if (is_constant(n, a, 1)) return become(n, i, OP_OR, condition, b, 0);
  return is_constant(n, b, 0) ? become(n, i, OP_AND, condition, a, 0) : NOWHERE;
}

static bool takes_constant_last(Op op) {
  return op == OP_ADD || op == OP_MUL || op == OP_AND || op == OP_OR || op == OP_XOR ||
         op == OP_EQ || op == OP_NE;
}

int apply_identities(const Numbering *n, int i) {
  const Ins *ins = &n->r->code[i];
  if (ins->op == OP_WHERE) return simplify_select(n, i);
  if (op_info[ins->op].arity != 2 || is_float(ins_domain(n->r->code, ins))) return NOWHERE;
  int a = operand(n, i, 0), b = operand(n, i, 1);
  if (takes_constant_last(ins->op) && is_op(n, a, OP_CONST) && !is_op(n, b, OP_CONST))
    return become(n, i, ins->op, b, a, 0);
  switch (ins->op) {
  case OP_ADD:
  case OP_SUB: return simplify_sum(n, i, a, b);
  case OP_MUL:
  case OP_IDIV: return is_constant(n, b, 1) ? a : NOWHERE;
  case OP_AND: return a == b || is_constant(n, b, ins->type == BOOL ? 1 : -1) ? a : NOWHERE;
  case OP_OR: return a == b || is_constant(n, b, 0) ? a : NOWHERE;
  case OP_XOR:
    if (is_negation(n, i)) return simplify_negation(n, i, a);
    return is_constant(n, b, 0) ? a : NOWHERE;
  case OP_MIN:
  case OP_MAX: return a == b ? a : NOWHERE;
  case OP_EQ:
  case OP_NE: return simplify_equality(n, i, a, b);
  case OP_LT:
  case OP_LE: return a == b ? become_constant(n, i, ins->op == OP_LE) : NOWHERE;
  default: return NOWHERE;
  }
}
