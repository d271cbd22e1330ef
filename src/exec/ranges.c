/* Interval arithmetic, in one pass. A VAR may hold anything, so loops need no care. */
#include "exec/ranges.h"

enum { MAX_NARROWED_CODE = 1024, EXACT_IN_F32 = 1 << 22 };

/* The ends fit i32, unless it is `wide`. */
typedef struct Interval {
  int32_t low, high;
  bool wide;
  bool varies; /* it comes from an element, and not just from numbers */
} Interval;

static const Interval wide = {0, 0, true, true};

static Interval between(int64_t low, int64_t high) {
  return low < INT32_MIN || high > INT32_MAX ? wide
                                             : (Interval){(int32_t)low, (int32_t)high, false, true};
}

static bool is_narrow(Scalar t) { return t <= U16 && t != I64; }

static Interval product(Interval a, Interval b) {
  int64_t p = (int64_t)a.low * b.low, q = (int64_t)a.low * b.high;
  int64_t r = (int64_t)a.high * b.low, s = (int64_t)a.high * b.high;
  return between(min64(min64(p, q), min64(r, s)), max64(max64(p, q), max64(r, s)));
}

/* A shift to the right is logical, so it would bring in the high bits of a negative number. */
static Interval shifted(Interval a, Interval n) {
  if (a.low < 0 || n.high > 31) return wide;
  return between(0, n.high < 0 ? a.high >> min64(-(int64_t)n.high, 31) : (int64_t)a.high << n.high);
}

static Interval bitwise(Op op, Interval a, Interval b) {
  if (op == OP_AND && (a.low >= 0 || b.low >= 0))
    return between(0, min64(a.low >= 0 ? a.high : INT32_MAX, b.low >= 0 ? b.high : INT32_MAX));
  int64_t size = max64(max64(a.high, -1 - (int64_t)a.low), max64(b.high, -1 - (int64_t)b.low));
  int64_t power = (int64_t)1 << ceil_log2(size + 1);
  return between(a.low < 0 || b.low < 0 ? -power : 0, power - 1);
}

static Interval apply(Op op, Interval a, Interval b, Interval c) {
  switch (op) {
  case OP_WRAP: return a;
  case OP_ADD: return between((int64_t)a.low + b.low, (int64_t)a.high + b.high);
  case OP_SUB: return between((int64_t)a.low - b.high, (int64_t)a.high - b.low);
  case OP_NEG: return between(-(int64_t)a.high, -(int64_t)a.low);
  case OP_ABS: return between(0, max64(a.high, -(int64_t)a.low));
  case OP_MUL: return product(a, b);
  case OP_IDIV: return b.low < 1 ? wide : between(min64(a.low, 0), max64(a.high, 0) / b.low);
  case OP_MOD: return b.low < 1 ? wide : between(0, b.high - 1);
  case OP_MIN: return between(min64(a.low, b.low), min64(a.high, b.high));
  case OP_MAX: return between(max64(a.low, b.low), max64(a.high, b.high));
  case OP_WHERE: return between(min64(b.low, c.low), max64(b.high, c.high));
  case OP_SHL: return shifted(a, b);
  case OP_AND:
  case OP_OR:
  case OP_XOR: return bitwise(op, a, b);
  default: return wide;
  }
}

/* Whether the operator takes i64s, and gives something else that is the same for i32s. */
static bool only_reads(Op op) {
  return op_info[op].rule == COMPARING || op == OP_TO_F32 || op == OP_TO_F64;
}

static Interval examine(const Plan *p, Ins *ins, const Interval *known) {
  Interval args[3] = {{0}}, result = wide;
  bool fits = !is_form(ins->op), varies = false;
  if (ins->type == I64 && (ins->op == OP_CONST || ins->op == OP_PARAM)) {
    int64_t v = ins->op == OP_CONST ? ins_word(ins).i : (int64_t)p->params[ins->n];
    result = between(v, v);
  }
  for (int k = 0; k < op_info[ins->op].arity; k++) {
    args[k] = known[ins->arg[k]];
    fits &= !args[k].wide;
    varies |= args[k].varies;
  }
  if (fits && ins->type == I64) result = apply(ins->op, args[0], args[1], args[2]);
  if (fits && varies && ins->op != OP_WRAP && ins_domain(p->element.at, ins) == I64 &&
      (!result.wide || only_reads(ins->op)))
    ins->n = args[0].low > -EXACT_IN_F32 && args[0].high < EXACT_IN_F32 &&
                     (ins->op == OP_IDIV || ins->op == OP_MOD)
                 ? NARROWED_SHORT
                 : NARROWED;
  if (is_narrow(ins->type)) return between(scalar_lowest(ins->type).i, scalar_highest(ins->type).i);
  result.varies = varies;
  return result;
}

/* Masks alone do not count, so that the indices which they choose among stay as they are. */
static bool widens_elements(const Code *code) {
  for (const Ins *ins = code->at; ins < code->at + code->count; ins++) {
    Scalar from = ins->op == OP_WRAP ? code_type(code, ins->arg[0]) : BOOL;
    if (ins->type == I64 && from != BOOL && is_narrow(from)) return true;
  }
  return false;
}

void ranges_narrow(Plan *p) {
  Interval known[MAX_NARROWED_CODE];
  if (p->element.count > MAX_NARROWED_CODE || !widens_elements(&p->element)) return;
  for (int i = 0; i < p->element.count; i++) known[i] = examine(p, &p->element.at[i], known);
}
