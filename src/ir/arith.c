#include "ir/arith.h"

#include <math.h>

#include "ir/elementary.h"
#include "ir/shorthand.h"

/* The type that an operator computes in. */
static Scalar arith_domain(Op op, const Scalar *types) {
  Rule rule = op_info[op].rule;
  int first = op == OP_WHERE, end = rule == SHIFTING ? 1 : op_info[op].arity;
  Scalar t = types[first];
  for (int k = first + 1; k < end; k++) t = scalar_promote(t, types[k]);
  if (rule == FLOATING && !is_float(t)) return F64;
  return t == BOOL && (rule == ARITHMETIC || rule == SHIFTING) ? I64 : t;
}

Scalar arith_result(Op op, const Scalar *types) {
  Rule rule = op_info[op].rule;
  if (op == OP_POPCOUNT) return I64;
  return rule == COMPARING || rule == TESTING ? BOOL : arith_domain(op, types);
}

int arith_where(Code *code, int condition, int a, int b) {
  return a == b ? a : code_op(code, OP_WHERE, code_type(code, a), condition, a, b);
}

static int saturate(Code *code, int a, Scalar to) {
  if (to == U64) return code_op(code, OP_TO_U64, U64, a, 0, 0);
  Scalar wide = to == I64 || to == U32 ? I64 : I32;
  a = code_op(code, wide == I64 ? OP_TO_I64 : OP_TO_I32, wide, a, 0, 0);
  if (to == wide) return a;
  a = same(code, OP_MAX, a, code_const(code, wide, scalar_lowest(to)));
  a = same(code, OP_MIN, a, code_const(code, wide, scalar_highest(to)));
  return code_op(code, OP_WRAP, to, a, 0, 0);
}

int arith_convert(Code *code, int a, Scalar to) {
  Scalar from = code_type(code, a);
  if (from == to) return a;
  if (to == BOOL) return test(code, OP_NE, a, like(code, a, 0));
  /* GCC vectorises no cast of a flag to a float. */
  if (from == BOOL && is_float(to)) return code_op(code, OP_KEEP, to, a, code_real(code, to, 1), 0);
  if (is_float(to)) return code_op(code, to == F32 ? OP_TO_F32 : OP_TO_F64, to, a, 0, 0);
  return is_float(from) ? saturate(code, a, to) : code_op(code, OP_WRAP, to, a, 0, 0);
}

Word arith_convert_word(Word w, Scalar from, Scalar to) {
  if (from == to) return w;
  if (from == I64 && to == F64) return (Word){.f64 = (double)w.i};
  Ins room[ARITH_ROOM];
  Code code = {room, 0, ARITH_ROOM, false};
  return ins_word(&room[arith_convert(&code, code_const(&code, from, w), to)]);
}

int arith_reinterpret(Code *code, int a, Scalar to) {
  Scalar from = code_type(code, a);
  if (is_float(from)) a = code_op(code, OP_TO_BITS, from == F32 ? U32 : U64, a, 0, 0);
  if (!is_float(to)) return arith_convert(code, a, to);
  return code_op(code, to == F32 ? OP_BITS_F32 : OP_BITS_F64, to, a, 0, 0);
}

/* Whether converting `a` to `to` can lose nothing. */
static bool converts_exactly(const Code *code, int a, Scalar to) {
  Scalar from = code_type(code, a);
  if (from == to || from == BOOL) return true;
  if (code_is_const(code, a) && is_integer(from)) {
    Word w = ins_word(&code->at[a]);
    if (is_float(to) && w.i >= -(1 << 24) * is_signed(from) && w.i <= 1 << 24) return true;
  }
  return scalar_size(from) < scalar_size(to) && (is_float(to) || is_signed(to) || !is_signed(from));
}

/* An integer and a float. Rounding keeps order, so only a tie between the floats needs the
   integers to settle it; and there the float may be one past the largest integer. */
static int compare_with_float(Code *code, Op op, int a, int b) {
  bool float_first = is_float(code_type(code, a));
  Scalar real = code_type(code, float_first ? a : b);
  Scalar whole = code_type(code, float_first ? b : a) == U64 ? U64 : I64;
  int x = arith_convert(code, a, real), y = arith_convert(code, b, real);
  int settled = test(code, op, arith_convert(code, a, whole), arith_convert(code, b, whole));
  int past = test(code, OP_LE, code_real(code, real, whole == U64 ? 0x1p64 : 0x1p63), x);
  bool when_past = op == OP_NE || (op != OP_EQ && !float_first);
  int tie = arith_where(code, past, code_int(code, BOOL, when_past), settled);
  return arith_where(code, test(code, OP_EQ, x, y), tie, test(code, op, x, y));
}

/* A signed integer and a u64. */
static int compare_with_u64(Code *code, Op op, int a, int b) {
  bool signed_first = code_type(code, a) != U64;
  int s = signed_first ? a : b;
  bool when_negative = op == OP_NE || (op != OP_EQ && signed_first);
  int plain = test(code, op, arith_convert(code, a, U64), arith_convert(code, b, U64));
  int negative = test(code, OP_LT, s, like(code, s, 0));
  return arith_where(code, negative, code_int(code, BOOL, when_negative), plain);
}

static int compare(Code *code, Op op, int a, int b) {
  if (op == OP_GT || op == OP_GE) return compare(code, op == OP_GT ? OP_LT : OP_LE, b, a);
  Scalar t = scalar_promote(code_type(code, a), code_type(code, b));
  if (!converts_exactly(code, a, t) || !converts_exactly(code, b, t)) {
    if (is_float(t)) return compare_with_float(code, op, a, b);
    if (t == U64) return compare_with_u64(code, op, a, b);
    t = I64;
  }
  return test(code, op, arith_convert(code, a, t), arith_convert(code, b, t));
}

/* Shifts the bits of the left operand's own width. */
static int shift(Code *code, Op op, Scalar t, int a, int n) {
  if (code_type(code, n) == U64) n = same(code, OP_MIN, n, like(code, n, 64));
  n = arith_convert(code, n, I64);
  if (op == OP_SHR) n = same(code, OP_NEG, n, 0);
  if (is_signed(t) && t != I64) a = arith_convert(code, a, t + (U8 - I8));
  return arith_convert(code, same(code, OP_SHL, arith_convert(code, a, I64), n), t);
}

/* Counts within the operand's own width. */
static int count_bits(Code *code, Scalar t, int a) {
  if (is_signed(t)) a = arith_convert(code, a, t + (U8 - I8));
  return same(code, OP_POPCOUNT, arith_convert(code, a, I64), 0);
}

/* The operands have the operator's domain. */
static int build(Code *code, Op op, Scalar t, const int *v) {
  if (op_info[op].rule == FLOATING) return elementary_apply(code, op, v[0], v[1]);
  switch (op) {
  case OP_NOT:
    return same(code, OP_XOR, v[0], code_int(code, t, is_signed(t) ? -1 : scalar_highest(t).i));
  case OP_CLAMP: return same(code, OP_MIN, same(code, OP_MAX, v[0], v[1]), v[2]);
  case OP_POPCOUNT: return count_bits(code, t, v[0]);
  case OP_REAL:
  case OP_CONJ: return v[0];
  case OP_IMAG: return like(code, v[0], 0);
  case OP_ABS2: return same(code, OP_MUL, v[0], v[0]);
  default: return code_op(code, op, op_info[op].rule == TESTING ? BOOL : t, v[0], v[1], v[2]);
  }
}

int arith_apply(Code *code, Op op, const int *args) {
  Scalar types[3] = {BOOL, BOOL, BOOL};
  int v[3] = {0}, arity = op_info[op].arity;
  if (op_info[op].rule == COMPARING) return compare(code, op, args[0], args[1]);
  for (int k = 0; k < arity; k++) types[k] = code_type(code, args[k]);
  Scalar t = arith_domain(op, types);
  if (op_info[op].rule == SHIFTING) return shift(code, op, t, args[0], args[1]);
  for (int k = 0; k < arity; k++)
    v[k] = op == OP_WHERE && k == 0 ? args[k] : arith_convert(code, args[k], t);
  return build(code, op, t, v);
}

int arith_unary(Code *code, Op op, int a) { return arith_apply(code, op, (int[]){a, 0, 0}); }

int arith_binary(Code *code, Op op, int a, int b) {
  return arith_apply(code, op, (int[]){a, b, 0});
}

int arith_within(Code *code, int a, int lo, int hi) {
  return same(code, OP_AND, test(code, OP_LE, lo, a), test(code, OP_LE, a, hi));
}

static int random_bits(Code *code, const int *args, int half) {
  int seed = arith_convert(code, args[0], U64), index = arith_convert(code, args[1], U64);
  return code_op(code, OP_PHILOX, U64, seed, index, code_int(code, U64, half));
}

/* An odd multiple of 2^-24 or 2^-53, which is exact, and neither 0 nor 1. */
static int uniform(Code *code, Scalar t, int bits) {
  int digits = t == F32 ? 24 : 53;
  int top = same(code, OP_SHL, arith_convert(code, bits, I64), code_int(code, I64, digits - 64));
  int odd = arith_convert(code, same(code, OP_OR, top, like(code, top, 1)), t);
  return same(code, OP_MUL, odd, code_real(code, t, ldexp(1, -digits)));
}

/* Box and Muller's transform. */
static int normal(Code *code, Scalar t, const int *args) {
  int u = uniform(code, t, random_bits(code, args, 0)),
      v = uniform(code, t, random_bits(code, args, 1));
  int square = same(code, OP_MUL, like(code, u, -2), same(code, OP_LOG, u, 0));
  int angle = same(code, OP_MUL, like(code, v, 2 * M_PI), v);
  return same(code, OP_MUL, same(code, OP_SQRT, square, 0), same(code, OP_COS, angle, 0));
}

/* The whole part of `choices` times a 128-bit fraction, which leaves a bias under 2^-64. */
static int draw(Code *code, const int *args) {
  int high = random_bits(code, args, 0), low = random_bits(code, args, 1);
  int choices = arith_convert(code, args[2], U64);
  int middle = same(code, OP_MUL, high, choices);
  int sum = same(code, OP_ADD, middle, same(code, OP_MULHI, low, choices));
  int carry = arith_convert(code, test(code, OP_LT, sum, middle), U64);
  int drawn = same(code, OP_ADD, same(code, OP_MULHI, high, choices), carry);
  return arith_where(code, arith_convert(code, choices, BOOL), drawn, high);
}

int arith_random(Code *code, Op op, Scalar type, const int *args) {
  if (op == OP_DRAW) return draw(code, args);
  return op == OP_NORMAL ? normal(code, type, args)
                         : uniform(code, type, random_bits(code, args, 0));
}
