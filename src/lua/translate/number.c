/*
** Lua's arithmetic, on values that may be of several kinds of number. A result is of the later of
** its operands' kinds. Each kind that it may have is computed, and flags say which one holds.
*/
#include "lua/program/program.h"

/* This kind and the earlier ones. */
static Kinds up_to(Kind kind) { return NUMBERS & (2 * KIND(kind) - 1); }

int number_as(Translator *t, Value v, Kind kind) {
  return emit_convert(t, value_payload(v, &(Case){.kind = kind}), payload_type(t, kind));
}

Kind number_float_kind(Value v) { return value_may_be(v, KIND(IS_SINGLE)) ? IS_SINGLE : IS_FLOAT; }

static int apply(Translator *t, Op op, Value a, Value b, Kind kind) {
  int x = number_as(t, a, kind), y = op_info[op].arity == 2 ? number_as(t, b, kind) : 0;
  return t->program && !t->signature->fastmath ? request_maths(t, op, x, y) : emit_op(t, op, x, y);
}

/* Whether an operator on two integers gives the same f64 if they are converted first. It must not
   overflow, and a product must be a square, as any other may be -0.0. */
static bool rounds_alike(const Translator *t, Op op, int x, int y) {
  const int64_t largest_root = 3037000499;
  int64_t low, high;
  if (!emitted_range(t, x, &low, &high)) return false;
  if (op == OP_MUL) return x == y && low >= -largest_root && high <= largest_root;
  return (op == OP_ADD || op == OP_SUB) && emitted_range(t, y, &low, &high);
}

/* Whether the operator of a later kind gives the result of an earlier one by itself, as it does
   for the 0 that a variable starts with. */
static bool carries_over(Translator *t, Op op, Value a, Value b, const Case *earlier, Kind later) {
  int x = value_payload(a, earlier), y = value_payload(b, earlier);
  if (earlier->kind == IS_INTEGER && payload_type(t, later) == F64 && rounds_alike(t, op, x, y))
    return true;
  if (!code_is_const(&t->code, x) || !code_is_const(&t->code, y)) return false;
  Scalar type = payload_type(t, later);
  int result = emit_op(t, op, emit_convert(t, x, type), emit_convert(t, y, type));
  return result == emit_convert(t, earlier->payload, type);
}

static Value operate_bitwise(Translator *t, Op op, Value a, Value b) {
  int x = number_integer(t, a), y = op_info[op].arity == 2 ? number_integer(t, b) : 0;
  return value_integer(t, emit_op(t, op, x, y));
}

/* The path goes on even past a constant zero, so that the function still has a type. */
static void check_divisor(Translator *t, Op op, int is_whole, int divisor) {
  int holds = logic_or(t, logic_not(t, is_whole), emit_convert(t, divisor, BOOL));
  if (holds != YES && t->alive)
    code_check(emit_room(t), holds,
               translator_site(t, "integer division by zero in '%s'", op_info[op].name));
}

Value number_operate(Translator *t, Op op, Value a, Value b) {
  Rule rule = op_info[op].rule;
  if (op_info[op].arity == 1) b = a;
  if (rule == BITWISE || rule == SHIFTING) return operate_bitwise(t, op, a, b);
  Case cases[3];
  int count = 0, earlier = NO;
  Kind first = rule == FLOATING ? IS_FLOAT : IS_INTEGER;
  for (Kind kind = first; kind <= IS_SINGLE; kind++) {
    Kinds fitting = up_to(kind), own = kind == first ? fitting : KIND(kind);
    if (!value_may_be(a, fitting) || !value_may_be(b, fitting)) continue;
    if (!value_may_be(a, own) && !value_may_be(b, own)) continue;
    int fits = logic_and(t, value_is(t, a, fitting), value_is(t, b, fitting));
    if (kind == IS_INTEGER && (op == OP_IDIV || op == OP_MOD || op == OP_REM))
      check_divisor(t, op, fits, number_as(t, b, kind));
    Case c = {kind, .when = logic_and(t, fits, logic_not(t, earlier))};
    c.payload = apply(t, op, a, b, kind);
    if (count && !carries_over(t, op, a, b, &cases[count - 1], kind)) {
      int exact = emit_convert(t, cases[count - 1].payload, payload_type(t, kind));
      c.payload = logic_where(t, earlier, exact, c.payload);
    }
    cases[count++] = c;
    earlier = fits;
  }
  return value_new(t, cases, count);
}

/* Whether a later kind of the value stands for this case exactly, so that it can be passed over. */
static bool is_covered(Translator *t, Value v, const Case *c) {
  if (!value_may_be(v, NUMBERS & ~up_to(c->kind)) || !code_is_const(&t->code, c->payload))
    return false;
  int narrow = emit_convert(t, c->payload, payload_type(t, number_float_kind(v)));
  return emit_op(t, OP_EQ, narrow, c->payload) == YES;
}

/* An integer compares exactly with any float, and a wide float is rounded when it meets an f32. */
static int compare_cases(Translator *t, Op op, const Case *a, const Case *b) {
  int x = a->payload, y = b->payload;
  if (a->kind == IS_FLOAT && b->kind == IS_SINGLE) x = emit_convert(t, x, F32);
  if (a->kind == IS_SINGLE && b->kind == IS_FLOAT) y = emit_convert(t, y, F32);
  return emit_op(t, op, x, y);
}

/* These go from the last kind to the first, each overriding those before where it holds. */
static int compare_with(Translator *t, Op op, const Case *a, Value b) {
  int result = NONE;
  for (Kind kind = IS_SINGLE; kind >= IS_INTEGER; kind--) {
    const Case *c = value_case(b, kind);
    if (!c || is_covered(t, b, c)) continue;
    int holds = compare_cases(t, op, a, c);
    result = result == NONE ? holds : logic_where(t, c->when, holds, result);
  }
  return result;
}

static int compare_exactly(Translator *t, Op op, Value a, Value b) {
  int result = NONE;
  for (Kind kind = IS_SINGLE; kind >= IS_INTEGER; kind--) {
    const Case *c = value_case(a, kind);
    if (!c || is_covered(t, a, c)) continue;
    int holds = compare_with(t, op, c, b);
    result = result == NONE ? holds : logic_where(t, c->when, holds, result);
  }
  return result;
}

static bool is_mixed(Translator *t, Value v) {
  const Case *whole = value_case(v, IS_INTEGER);
  return whole && v->kinds == (KIND(IS_INTEGER) | KIND(IS_FLOAT)) && !is_covered(t, v, whole);
}

/* Whether a float may be a rounded integer: its magnitude is from 2^53 to 2^63. */
static int may_be_rounded(Translator *t, int x) {
  int64_t least = (Word){.f64 = 0x1p53}.i, most = (Word){.f64 = 0x1p63}.i;
  int above = emit_add(t, emit_op(t, OP_AND, emit_bits(t, x), emit_integer(t, INT64_MAX)), -least);
  return emit_op(t, OP_LE, emit_convert(t, above, U64), emit_constant(t, U64, most - least));
}

/* Rounding keeps order, so the floats settle all but a tie between large ones. A program can afford
   a branch for that. */
int number_compare(Translator *t, Op op, Value a, Value b) {
  if (!t->program || t->real != F64 || !t->alive || (!is_mixed(t, a) && !is_mixed(t, b)))
    return compare_exactly(t, op, a, b);
  int x = number_as(t, a, IS_FLOAT), y = number_as(t, b, IS_FLOAT), holds = emit_op(t, op, x, y);
  int doubtful = may_be_rounded(t, code_is_const(&t->code, x) ? x : y);
  if (doubtful == NO) return holds;
  int result = emit_var(t, BOOL), done = emit_target(t);
  emit_set(t, result, holds);
  emit_unless(t, doubtful, done);
  emit_set(t, result, compare_exactly(t, op, a, b));
  emit_label(t, done);
  return result;
}

void number_check_width(Translator *t, Value v) {
  const Case *c = value_case(v, IS_FLOAT);
  if (c && t->mixed && t->real == F32 && !code_is_const(&t->code, c->payload))
    translator_refuse(t, "this float must be an f64 to give an integer, an index or a loop's "
                         "limit, and the device has none; to allow f32, pass precision = \"f32\"");
}

/* The conversion saturates, so 2^63 alone comes back the same without being an integer. */
static int float_to_whole(Translator *t, int number, int *exact) {
  Scalar type = emitted_type(t, number);
  int whole = emit_convert(t, number, I64);
  int same = emit_op(t, OP_EQ, emit_convert(t, whole, type), number);
  *exact = logic_and(t, same, emit_op(t, OP_LT, number, emit_real(t, type, 0x1p63)));
  return whole;
}

int number_whole(Translator *t, Value v, int *exact) {
  int result = NONE;
  number_check_width(t, v);
  for (Kind kind = IS_SINGLE; kind >= IS_INTEGER; kind--) {
    const Case *c = value_case(v, kind);
    if (!c) continue;
    int fits = YES, whole = kind == IS_INTEGER ? c->payload : float_to_whole(t, c->payload, &fits);
    *exact = result == NONE ? fits : logic_where(t, c->when, fits, *exact);
    result = result == NONE ? whole : logic_where(t, c->when, whole, result);
  }
  return result;
}

int number_integer(Translator *t, Value v) {
  int exact = YES, whole = number_whole(t, v, &exact);
  translator_check(t, exact, "number has no integer representation");
  return whole;
}

int demand_integer(Translator *t, int index, const char *use) {
  if (!value_demand(t, index, SORT_NUMBER, use)) return emit_integer(t, 1);
  return number_integer(t, *stack_at(t, index));
}
