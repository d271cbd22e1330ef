/* Lua's math library. */
#include <float.h>
#include <math.h>

#include "lua/program/program.h"

static bool has_numbers(Arguments *a, int count) {
  for (int k = 0; k < count; k++) value_demand(a->t, a->first + k, SORT_NUMBER, "do arithmetic on");
  return a->t->alive;
}

static Value constant(Translator *t, double v) {
  return value_number(t, IS_FLOAT, emit_real(t, t->real, v));
}

/* An argument that takes a default where it is nil. */
static Value optional_number(Arguments *a, int k, double otherwise) {
  Translator *t = a->t;
  Value v = argument(a, k);
  int given = value_is(t, v, ~KIND(IS_NIL));
  t->stack[a->first + k] =
      value_choose(t, given, value_only(t, v, ~KIND(IS_NIL)), constant(t, otherwise));
  return has_numbers(a, k + 1) ? argument(a, k) : constant(t, otherwise);
}

static Value unary(Translator *t, Op op, Value v) { return number_operate(t, op, v, v); }

static int math_operator(Arguments *a) {
  if (!has_numbers(a, op_info[a->op].arity)) return 0;
  return give(a, number_operate(a->t, a->op, argument(a, 0), argument(a, 1)));
}

/* Whether a float is a rounded part of an integer, such as its half, and so is surely small. */
static bool is_part_of_integer(const Translator *t, int x) {
  const Ins *code = t->code.at, *part = &code[code[x].arg[0]];
  if ((code[x].op != OP_FLOOR && code[x].op != OP_CEIL) || code[x].type != F64 ||
      (part->op != OP_DIV && part->op != OP_MUL))
    return false;
  const Ins *whole = &code[part->arg[0]], *by = &code[part->arg[1]];
  if (whole->op != OP_TO_F64 || code[whole->arg[0]].type != I64 || by->op != OP_CONST) return false;
  double factor = fabs(ins_word(by).f64);
  return (part->op == OP_DIV ? 0x1p63 / factor : 0x1p63 * factor) < 0x1p63;
}

/* Gives the integer for a float that has no fraction, and whether it fits. */
static int to_integer(Translator *t, int x, int *fits) {
  Scalar type = emitted_type(t, x);
  *fits = is_part_of_integer(t, x) ? YES
                                   : logic_and(t, emit_op(t, OP_GE, x, emit_real(t, type, -0x1p63)),
                                               emit_op(t, OP_LT, x, emit_real(t, type, 0x1p63)));
  return emit_convert(t, x, I64);
}

/* A float that has no fraction, as an integer where it fits. */
static Value prefer_integer(Translator *t, Value v) {
  Value result = NULL;
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    int fits = YES, whole = c->kind == IS_INTEGER ? c->payload : to_integer(t, c->payload, &fits);
    Value own = value_choose(t, fits, value_integer(t, whole), value_of(t, *c));
    result = result ? value_choose(t, c->when, own, result) : own;
  }
  return result;
}

static void guess(Translator *t, int condition) {
  t->reads.guesses |= condition != YES;
  translator_check_site(t, condition, translator_name(t, GUESS_SITE), NULL, 0);
}

/* Of floor(n / d), for an integer n that a float holds and a whole constant d. The quotient of the
   floats cannot round up to the next integer. Gives NONE for anything else. */
static int guess_quotient(Translator *t, Value v) {
  const Ins *code = t->code.at, *rounded = &code[v->cases[0].payload];
  if (v->count > 1 || rounded->op != OP_FLOOR || !is_part_of_integer(t, v->cases[0].payload))
    return NONE;
  const Ins *part = &code[rounded->arg[0]];
  double by = ins_word(&code[part->arg[1]]).f64;
  int n = code[part->arg[0]].arg[0];
  if (part->op != OP_DIV || by != floor(by) || by < 1 || by > INT32_MAX) return NONE;
  int64_t most = (int64_t)1 << (DBL_MANT_DIG - 1);
  guess(t, emit_op(t, OP_LT, emit_convert(t, emit_add(t, n, most), U64),
                   emit_constant(t, U64, 2 * most)));
  return emit_op(t, OP_IDIV, n, emit_integer(t, (int64_t)by));
}

/* The same as prefer_integer, but with no float left if the program may guess. */
static Value guess_integer(Translator *t, Value v) {
  if (!t->reads.may_guess || !value_may_be(v, FLOATS)) return prefer_integer(t, v);
  int quotient = guess_quotient(t, v), x = number_as(t, v, number_float_kind(v));
  if (quotient != NONE) return value_integer(t, quotient);
  int fits = emit_op(t, OP_LT, emit_op(t, OP_ABS, x, 0), emit_real(t, emitted_type(t, x), 0x1p63));
  if (fits == NO) return prefer_integer(t, v);
  int is_whole = value_is(t, v, KIND(IS_INTEGER));
  guess(t, logic_or(t, is_whole, fits));
  int whole = emit_convert(t, x, I64);
  return value_integer(
      t, is_whole == NO ? whole : logic_where(t, is_whole, number_as(t, v, IS_INTEGER), whole));
}

/* In a kernel the result must be an integer, so that no index has to allow for a float. */
static int math_round(Arguments *a) {
  Translator *t = a->t;
  if (!has_numbers(a, 1)) return 0;
  number_check_width(t, argument(a, 0));
  Value v = guess_integer(t, unary(t, a->op, argument(a, 0)));
  if (t->program) return give(a, v);
  translator_check(t, value_is(t, v, KIND(IS_INTEGER)),
                   "the result of %s is no integer; pn.%s keeps a float", a->name,
                   op_info[a->op].name);
  return give(a, value_only(t, v, KIND(IS_INTEGER)));
}

/* Lua keeps the earlier of two unless the later compares beyond it,
   which settles NaNs and zeros. */
static int math_extreme(Arguments *a) {
  Translator *t = a->t;
  t->stack[a->first] = value_given(t, argument(a, 0));
  if (!has_numbers(a, 1)) return 0;
  Value best = argument(a, 0);
  for (int k = 1; k < a->count; k++) {
    Value x = argument(a, k);
    int missing = value_is(t, x, KIND(IS_NONE));
    t->stack[a->first + k] = value_choose(t, missing, best, value_only(t, x, ~KIND(IS_NONE)));
    if (!value_demand(t, a->first + k, SORT_NUMBER, "do arithmetic on")) return 0;
    x = argument(a, k);
    if ((x->kinds | best->kinds) == KIND(IS_INTEGER)) best = number_operate(t, a->op, best, x);
    else
      best = value_choose(t, number_compare(t, a->op == OP_MIN ? OP_LT : OP_GT, x, best), x, best);
  }
  return give(a, best);
}

static int math_log(Arguments *a) {
  Translator *t = a->t;
  if (!has_numbers(a, 1)) return 0;
  Value x = argument(a, 0), result = unary(t, OP_LOG, x);
  if (value_must_be(argument(a, 1), KIND(IS_NIL))) return give(a, result);
  Value base = optional_number(a, 1, M_E);
  result = number_operate(t, OP_DIV, result, unary(t, OP_LOG, base));
  result = value_choose(t, number_compare(t, OP_EQ, base, constant(t, 10)), unary(t, OP_LOG10, x),
                        result);
  return give(a, value_choose(t, number_compare(t, OP_EQ, base, constant(t, 2)),
                              unary(t, OP_LOG2, x), result));
}

/* Lua calls atan2 even for one argument. */
static int math_atan(Arguments *a) {
  Translator *t = a->t;
  if (!has_numbers(a, 1)) return 0;
  if (!value_must_be(argument(a, 1), KIND(IS_NIL)))
    return give(a, number_operate(t, OP_ATAN2, argument(a, 0), optional_number(a, 1, 1)));
  return give(a,
              number_operate(t, t->program ? OP_ATAN2 : OP_ATAN, argument(a, 0), constant(t, 1)));
}

static int scale(Arguments *a, double factor) {
  return has_numbers(a, 1)
             ? give(a, number_operate(a->t, OP_MUL, argument(a, 0), constant(a->t, factor)))
             : 0;
}

static int math_deg(Arguments *a) { return scale(a, 180 / M_PI); }
static int math_rad(Arguments *a) { return scale(a, M_PI / 180); }

static int math_modf(Arguments *a) {
  Translator *t = a->t;
  if (!has_numbers(a, 1)) return 0;
  Value x = argument(a, 0), part = unary(t, OP_TRUNC, x);
  Value rest = number_operate(t, OP_SUB, x, part);
  give(a, prefer_integer(t, part));
  if (!value_may_be(x, FLOATS)) return 1 + give(a, constant(t, 0));
  return 1 + give(a, value_choose(t, number_compare(t, OP_EQ, x, part), constant(t, 0),
                                  value_only(t, rest, FLOATS)));
}

/* How a float's bits hold its exponent. */
typedef struct Exponent {
  int shift, bias;
} Exponent;

static Exponent exponent_of(Scalar type) {
  return type == F32 ? (Exponent){FLT_MANT_DIG - 1, FLT_MAX_EXP - 1}
                     : (Exponent){DBL_MANT_DIG - 1, DBL_MAX_EXP - 1};
}

/* For an exponent that a normal float can have. */
static int power_of_two(Translator *t, Scalar type, int n) {
  Exponent e = exponent_of(type);
  return emit_from_bits(t, emit_op(t, OP_SHL, emit_add(t, n, e.bias), emit_integer(t, e.shift)),
                        type);
}

/* In two steps, as the power itself may be out of range. */
static int times_power(Translator *t, int x, int n) {
  Scalar type = emitted_type(t, x);
  int half = emit_op(t, OP_IDIV, n, emit_integer(t, 2));
  x = emit_op(t, OP_MUL, x, power_of_two(t, type, half));
  return emit_op(t, OP_MUL, x, power_of_two(t, type, emit_op(t, OP_SUB, n, half)));
}

/* Gives the fraction. A subnormal number is scaled up first, and 0, infinities and NaN stay. */
static int split_float(Translator *t, int x, int *exponent) {
  Scalar type = emitted_type(t, x);
  Exponent e = exponent_of(type);
  int size = emit_op(t, OP_ABS, x, 0), zero = emit_integer(t, 0);
  int tiny = emit_op(t, OP_LT, size, power_of_two(t, type, emit_integer(t, 1 - e.bias)));
  int lift = logic_where(t, tiny, emit_integer(t, e.shift), zero);
  int bits = emit_bits(t, emit_op(t, OP_MUL, size, power_of_two(t, type, lift)));
  int n = emit_op(t, OP_SUB, emit_op(t, OP_SHR, bits, emit_integer(t, e.shift)),
                  emit_add(t, lift, e.bias - 1));
  int splits = logic_and(t, emit_op(t, OP_ISFINITE, x, 0), emit_convert(t, x, BOOL));
  *exponent = logic_where(t, splits, n, zero);
  return times_power(t, x, emit_op(t, OP_NEG, *exponent, 0));
}

static int math_frexp(Arguments *a) {
  Translator *t = a->t;
  if (!has_numbers(a, 1)) return 0;
  Kind kind = number_float_kind(argument(a, 0));
  int exponent;
  give(a, value_number(t, kind, split_float(t, number_as(t, argument(a, 0), kind), &exponent)));
  return 1 + give(a, value_integer(t, exponent));
}

/* Scaling the fraction rounds only once. Lua cuts the exponent to an int. */
static int math_ldexp(Arguments *a) {
  Translator *t = a->t;
  if (!has_numbers(a, 2)) return 0;
  Kind kind = number_float_kind(argument(a, 0));
  int n = emit_convert(t, emit_convert(t, number_integer(t, argument(a, 1)), I32), I64), own;
  int fraction = split_float(t, number_as(t, argument(a, 0), kind), &own);
  int most = exponent_of(payload_type(t, kind)).bias * 3 / 2;
  n = emit_op(t, OP_MIN, emit_op(t, OP_ADD, n, own), emit_integer(t, most));
  n = emit_op(t, OP_MAX, n, emit_integer(t, -most));
  return give(a, value_number(t, kind, times_power(t, fraction, n)));
}

static int math_tointeger(Arguments *a) {
  Translator *t = a->t;
  Value v = argument(a, 0);
  int exact = NO;
  if (!value_may_be(v, NUMBERS)) return give(a, t->nil);
  Value whole = value_integer(t, number_whole(t, value_only(t, v, NUMBERS), &exact));
  return give(a, value_choose(t, logic_and(t, value_is(t, v, NUMBERS), exact), whole, t->nil));
}

static int math_type(Arguments *a) {
  Translator *t = a->t;
  Value v = argument(a, 0);
  Case cases[] = {
      {IS_STRING, translator_name(t, "integer"), .when = value_is(t, v, KIND(IS_INTEGER))},
      {IS_STRING, translator_name(t, "float"), .when = value_is(t, v, FLOATS)},
      {IS_NIL, .when = value_is(t, v, ~NUMBERS)}};
  return give(a, value_new(t, cases, COUNT_OF(cases)));
}

static int unsigned_argument(Arguments *a, int k) {
  return emit_convert(a->t, demand_integer(a->t, a->first + k, "do arithmetic on"), U64);
}

static int math_ult(Arguments *a) {
  int x = unsigned_argument(a, 0);
  return give(a, value_boolean(a->t, emit_op(a->t, OP_LT, x, unsigned_argument(a, 1))));
}

/* A program draws from the state of Lua's generator, which is the function's upvalue. */
static int draw_as_lua(Arguments *a, int most) {
  Translator *t = a->t;
  int state = captured_read(t, (Read){BY_UPVALUE, .from = t->stack[a->first - 1]->cases[0].id});
  if (!t->reads.generator) t->reads.generator = state;
  if (t->reads.generator != state) t->reads.generator = NONE;
  return memory_call(t, HOST_RANDOM, captured_address(t, state), most);
}

static int draw_float(Arguments *a) {
  Translator *t = a->t;
  if (!t->program) return random_float(t);
  int bits =
      emit_op(t, OP_SHR, draw_as_lua(a, emit_integer(t, -1)), emit_integer(t, 64 - DBL_MANT_DIG));
  return emit_op(t, OP_MUL, emit_convert(t, bits, F64), emit_real(t, F64, ldexp(1, -DBL_MANT_DIG)));
}

static int math_random(Arguments *a) {
  Translator *t = a->t;
  if (!t->signature->may_draw)
    translator_refuse(t, "math.random needs an element to itself, so it cannot be called in an "
                         "operator or a comparison; draw in a map first");
  if (a->count > 2) translator_refuse(t, "math.random takes at most 2 arguments");
  if (!t->draws && !t->program) translator_revise(t);
  t->draws = !t->program;
  if (!t->alive) return 0;
  if (a->count == 0) return give(a, value_number(t, IS_FLOAT, draw_float(a)));
  int low = a->count == 2 ? demand_integer(t, a->first, "do arithmetic on") : emit_integer(t, 1);
  int high = demand_integer(t, a->first + a->count - 1, "do arithmetic on");
  int any = a->count == 1 ? emit_op(t, OP_EQ, high, emit_integer(t, 0)) : NO;
  translator_check(t, logic_or(t, any, emit_op(t, OP_LE, low, high)),
                   "bad argument #%d to 'random' (interval is empty)", a->count);
  if (!t->alive) return 0;
  int most = emit_op(t, OP_SUB, high, low);
  int drawn = t->program ? draw_as_lua(a, most) : random_up_to(t, most);
  low = logic_where(t, any, emit_integer(t, 0), low);
  return give(a, value_integer(t, emit_op(t, OP_ADD, low, emit_convert(t, drawn, I64))));
}

static int math_randomseed(Arguments *a) {
  if (!a->t->program)
    translator_refuse(a->t, "'math.randomseed' cannot be called inside a function; pass the option "
                            "seed, or call pn.seed outside");
  if (a->wanted != 0)
    translator_refuse(a->t, "the results of math.randomseed cannot be used inside a compiled "
                            "program; call it as a statement");
  request_send(a->t, REQUEST_CALL, a->first - 1, 0);
  return 0;
}

#define UNARY(name, operator)                                                                      \
  { "math." name, math_operator, 1, .op = operator }

const Builtin math_builtins[] = {UNARY("abs", OP_ABS),
                                 UNARY("sqrt", OP_SQRT),
                                 UNARY("exp", OP_EXP),
                                 UNARY("sin", OP_SIN),
                                 UNARY("cos", OP_COS),
                                 UNARY("tan", OP_TAN),
                                 UNARY("asin", OP_ASIN),
                                 UNARY("acos", OP_ACOS),
                                 UNARY("sinh", OP_SINH),
                                 UNARY("cosh", OP_COSH),
                                 UNARY("tanh", OP_TANH),
                                 UNARY("log10", OP_LOG10),
                                 {"math.pow", math_operator, 2, .op = OP_POW},
                                 {"math.fmod", math_operator, 2, .op = OP_REM},
                                 {"math.floor", math_round, 1, .op = OP_FLOOR},
                                 {"math.ceil", math_round, 1, .op = OP_CEIL},
                                 {"math.min", math_extreme, 1, OP_MIN, .variadic = true},
                                 {"math.max", math_extreme, 1, OP_MAX, .variadic = true},
                                 {"math.log", math_log, .least = 1},
                                 {"math.atan", math_atan, .least = 1},
                                 {"math.deg", math_deg, .least = 1},
                                 {"math.rad", math_rad, .least = 1},
                                 {"math.modf", math_modf, .least = 1},
                                 {"math.frexp", math_frexp, .least = 1},
                                 {"math.ldexp", math_ldexp, .least = 2},
                                 {"math.tointeger", math_tointeger, .least = 1},
                                 {"math.type", math_type, .least = 1},
                                 {"math.ult", math_ult, .least = 2},
                                 {"math.random", .body = math_random},
                                 {"math.randomseed", .body = math_randomseed},
                                 {0}};
