#include "ir/verify.h"

#include "ir/flow.h"
#include "ir/print.h"

enum { SHOWN = 8 }; /* instructions before the faulty one */

typedef struct Verifier {
  const Ins *code;
  int count;
  bool normal;
  int at; /* the instruction being checked */
  const char *fault;
} Verifier;

static bool is_place(Op op) { return op == OP_ARRAY || op == OP_SUBSCRIPT; }

/* Whether operand `k` is of the kind that its instruction takes. */
static bool fits(const Ins *ins, int k, Op operand) {
  if (ins->op == OP_LABEL || ins->op == OP_JUMP || (ins->op == OP_UNLESS && k == 1))
    return operand == OP_TARGET;
  if (k == 0 && ins->op == OP_SET) return operand == OP_VAR;
  if (k == 0 && (ins->op == OP_PEEK || ins->op == OP_POKE || ins->op == OP_CALL))
    return operand == OP_HEAP;
  if (k == 0 && (ins->op == OP_GET || ins->op == OP_PUT)) return operand == OP_PLACE;
  if (k == 0 && (ins->op == OP_SIZE || ins->op == OP_SUBSCRIPT || ins->op == OP_PLACE))
    return is_place(operand);
  if (k == 0 && is_atomic(ins->op) && operand == OP_PLACE) return true;
  return has_value(operand) && !is_place(operand);
}

static const char *check_operands(const Ins *code, int i) {
  const Ins *ins = &code[i];
  if (ins->op >= OP_COUNT || ins->type >= SCALARS) return "there is no such instruction";
  if (!is_form(ins->op) && !op_info[ins->op].on_integers && !op_info[ins->op].accuracy)
    return "this operator must be built from others";
  for (int k = 0; k < 3; k++) {
    if (k >= op_info[ins->op].arity) {
      if (ins->arg[k] && ins->op != OP_CONST && ins->op != OP_HEAP)
        return "an unused operand is not 0";
    } else if (ins->arg[k] < 0 || ins->arg[k] >= i) {
      return "an operand is not an earlier instruction";
    } else if (!fits(ins, k, code[ins->arg[k]].op)) {
      return "an operand is of the wrong kind";
    }
  }
  return NULL;
}

static bool operator_types_agree(const Ins *code, const Ins *ins) {
  Scalar domain = ins_domain(code, ins), first = code[ins->arg[0]].type;
  Rule rule = op_info[ins->op].rule;
  bool chooses = ins->op == OP_WHERE || ins->op == OP_KEEP;
  if (chooses && first != BOOL) return false;
  for (int k = chooses ? 1 : 0; k < op_info[ins->op].arity; k++)
    if (code[ins->arg[k]].type != domain) return false;
  if (rule == COMPARING || rule == TESTING) return ins->type == BOOL;
  if (rule == FLOATING && !is_float(domain)) return false;
  if ((rule == BITWISE || rule == SHIFTING) && is_float(domain)) return false;
  return rule == CONVERTING || ins->type == domain;
}

static bool types_agree(const Ins *code, const Ins *ins) {
  if (!is_form(ins->op)) return operator_types_agree(code, ins);
  if (op_info[ins->op].arity == 0) return true;
  Scalar a = code[ins->arg[0]].type, b = code[ins->arg[1]].type, c = code[ins->arg[2]].type;
  switch (ins->op) {
  case OP_SET: return a == b;
  case OP_UNLESS:
  case OP_CHECK: return !is_float(a);
  case OP_OUTPUT:
  case OP_DETAIL: return a == ins->type;
  case OP_PEEK: return b == I64 && (ins->type == I64 || ins->type == U8);
  case OP_POKE: return b == I64 && (c == I64 || c == U8);
  case OP_CALL: return b == I64 && c == I64 && ins->type == I64;
  case OP_SUBSCRIPT: return b == I64;
  case OP_LOAD: return a == I64;
  case OP_STORE: return a == I64 && b == ins->type;
  default: return true;
  }
}

static const char *check_order(const Verifier *v, int i) {
  const Ins *ins = &v->code[i], *before = i > 0 ? ins - 1 : ins;
  if (before->op == OP_OUTPUT && ins->op != OP_OUTPUT) return "code follows an OUTPUT";
  if (before->op == OP_DETAIL && ins->op != OP_DETAIL && ins->op != OP_CHECK)
    return "a DETAIL has no CHECK";
  if (ins->op != OP_DETAIL) return NULL;
  int number = before->op == OP_DETAIL ? before->n + 1 : 0;
  return ins->n == number && number < MAX_CHECK_VALUES ? NULL : "a DETAIL is misnumbered";
}

static const char *check_normal_form(const Flow *f, int i) {
  const Ins *ins = &f->code[i];
  const Loop *l = flow_loop(f, i);
  if (ins->op == OP_LABEL && ins->n != (l && l->head == i))
    return "a LABEL is marked as a head if, and only if, a JUMP goes back to it";
  if (is_leaf(ins) && i > 0 && !is_leaf(ins - 1)) return "a leaf is not among the first";
  for (int k = 0; k < op_info[ins->op].arity && flow_reaches(f, i); k++)
    if (!flow_dominates(f, ins->arg[k], i)) return "an operand does not dominate its use";
  return NULL;
}

static bool finds_fault(Verifier *v, const char *fault) {
  v->fault = fault;
  return fault != NULL;
}

static void verify(Zone *z, void *arg) {
  Verifier *v = arg;
  bool *placed = ZONE_NEW(z, bool, v->count);
  for (v->at = 0; v->at < v->count; v->at++) {
    const Ins *ins = &v->code[v->at];
    if (finds_fault(v, check_operands(v->code, v->at)) || finds_fault(v, check_order(v, v->at)) ||
        finds_fault(v, types_agree(v->code, ins) ? NULL : "the types do not agree"))
      return;
    if ((ins->op == OP_LABEL || ins->op == OP_UNLESS) && placed[ins_target(ins)]) {
      v->fault = ins->op == OP_LABEL ? "a TARGET has two LABELs" : "an UNLESS goes back";
      return;
    }
    if (ins->op == OP_LABEL) placed[ins_target(ins)] = true;
  }
  for (v->at = 0; v->at < v->count; v->at++)
    if (is_jump(&v->code[v->at]) && !placed[ins_target(&v->code[v->at])]) {
      v->fault = "a jump has no LABEL";
      return;
    }
  if (!v->normal) return;
  const Flow *f = flow_find(z, v->code, v->count);
  for (v->at = 0; v->at < v->count; v->at++)
    if (finds_fault(v, check_normal_form(f, v->at))) return;
}

static bool run_verifier(Context *cx, Verifier v, const char *after) {
  if (!zone_run(cx, verify, &v)) return false;
  if (!v.fault) return true;
  Text t = {0};
  for (int i = (int)max64(v.at - SHOWN, 0); i <= v.at; i++) ins_print(&t, &v.code[i], i);
  if (text_check(cx, &t))
    context_error(cx, "invalid IR after %s: %s, at the end of\n%s", after, v.fault, t.at);
  text_free(&t);
  return false;
}

bool code_verify_raw(Context *cx, const Ins *code, int count) {
  return run_verifier(cx, (Verifier){.code = code, .count = count}, "building");
}

bool code_verify(Context *cx, const Ins *code, int count, const char *after) {
  return run_verifier(cx, (Verifier){.code = code, .count = count, .normal = true}, after);
}
