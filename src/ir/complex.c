/*
** No result overflows or underflows on the way to a value that fits, and the sign of a zero picks
** the side of a branch cut. The square root, the logarithm and tanh follow Kahan, "Branch cuts for
** complex elementary functions" (1987). Each case is a selection and not a branch, so loops over
** these vectorise.
*/
#include "ir/complex.h"

#include <float.h>
#include <math.h>

#include "ir/shorthand.h"

/* Whole exponents under 2 to this power are done by multiplying, which is exact where it can be. */
enum { EXPONENT_BITS = 6 };

static int add(Code *c, int a, int b) { return same(c, OP_ADD, a, b); }
static int sub(Code *c, int a, int b) { return same(c, OP_SUB, a, b); }
static int mul(Code *c, int a, int b) { return same(c, OP_MUL, a, b); }
static int quotient(Code *c, int a, int b) { return same(c, OP_DIV, a, b); }
static int call(Code *c, Op op, int a) { return arith_unary(c, op, a); }
static bool is_real(Complex z) { return z.im == NO_PART; }
static bool is_narrow(const Code *c, Complex z) { return code_type(c, z.re) == F32; }

static Complex real(int a) { return (Complex){a, NO_PART}; }

static Complex both_parts(Code *c, Complex z) {
  return is_real(z) ? (Complex){z.re, like(c, z.re, 0)} : z;
}

static Complex each_part(Code *c, Op op, Complex z, int operand) {
  int re = same(c, op, z.re, operand);
  return (Complex){re, same(c, op, z.im, operand)};
}

static Complex choose(Code *c, int condition, Complex a, Complex b) {
  int re = arith_where(c, condition, a.re, b.re);
  return (Complex){re, arith_where(c, condition, a.im, b.im)};
}

static int choose_number(Code *c, int condition, int model, double a, double b) {
  int first = like(c, model, a);
  return arith_where(c, condition, first, like(c, model, b));
}

static int larger_part(Code *c, Complex z) {
  return same(c, OP_MAX, call(c, OP_ABS, z.re), call(c, OP_ABS, z.im));
}

static int is_huge(Code *c, Complex z) {
  return is_above(c, larger_part(c, z), is_narrow(c, z) ? 0x1p125 : 0x1p1021);
}

static int is_tiny(Code *c, Complex z) {
  return is_below(c, larger_part(c, z), is_narrow(c, z) ? 0x1p-100 : 0x1p-960);
}

static int is_zero(Code *c, Complex z) {
  return same(c, OP_AND, is_exactly(c, z.re, 0), is_exactly(c, z.im, 0));
}

/* One of three numbers, as `z` is huge, tiny or neither. */
static int by_size(Code *c, Complex z, double huge, double tiny, double otherwise) {
  int rest = choose_number(c, is_tiny(c, z), z.re, tiny, otherwise);
  return arith_where(c, is_huge(c, z), like(c, z.re, huge), rest);
}

static Complex sum(Code *c, Op op, Complex a, Complex b) {
  int re = same(c, op, a.re, b.re);
  if (is_real(b)) return (Complex){re, a.im};
  if (is_real(a)) return (Complex){re, op == OP_SUB ? call(c, OP_NEG, b.im) : b.im};
  return (Complex){re, same(c, op, a.im, b.im)};
}

static Complex product(Code *c, Complex a, Complex b) {
  if (is_real(a)) return each_part(c, OP_MUL, b, a.re);
  if (is_real(b)) return each_part(c, OP_MUL, a, b.re);
  int re = sub(c, mul(c, a.re, b.re), mul(c, a.im, b.im));
  return (Complex){re, add(c, mul(c, a.re, b.im), mul(c, a.im, b.re))};
}

/* Smith's method (1962), which never squares the divisor. Where its imaginary part is the larger,
   both numbers are first multiplied by -i. A zero divisor divides each part. */
static Complex divide(Code *c, Complex a, Complex b) {
  if (is_real(b)) return each_part(c, OP_DIV, a, b.re);
  a = both_parts(c, a);
  int scale = choose_number(c, same(c, OP_OR, is_huge(c, a), is_huge(c, b)), a.re, 0.5, 1);
  a = each_part(c, OP_MUL, a, scale);
  b = each_part(c, OP_MUL, b, scale);
  int steep = test(c, OP_LT, call(c, OP_ABS, b.re), call(c, OP_ABS, b.im));
  a = choose(c, steep, (Complex){a.im, call(c, OP_NEG, a.re)}, a);
  b = choose(c, steep, (Complex){b.im, call(c, OP_NEG, b.re)}, b);
  int ratio = quotient(c, b.im, b.re), re = add(c, a.re, mul(c, a.im, ratio));
  Complex top = {re, sub(c, a.im, mul(c, a.re, ratio))};
  int zero = is_zero(c, b);
  int bottom = arith_where(c, zero, b.re, add(c, b.re, mul(c, b.im, ratio)));
  return each_part(c, OP_DIV, choose(c, zero, a, top), bottom);
}

static int magnitude(Code *c, Complex z) { return same(c, OP_HYPOT, z.re, z.im); }

static Complex square_root(Code *c, Complex z) {
  Complex s = each_part(c, OP_MUL, z, by_size(c, z, 0.25, 0x1p64, 1));
  int mean = with(c, OP_MUL, add(c, call(c, OP_ABS, s.re), magnitude(c, s)), 0.5);
  int major = mul(c, call(c, OP_SQRT, mean), by_size(c, z, 2, 0x1p-32, 1));
  int height = call(c, OP_ABS, z.im), minor = quotient(c, height, add(c, major, major));
  minor = arith_where(c, same(c, OP_OR, is_zero(c, z), call(c, OP_ISINF, z.im)), height, minor);
  Complex root = choose(c, is_below(c, z.re, 0), (Complex){minor, major}, (Complex){major, minor});
  return (Complex){root.re, same(c, OP_COPYSIGN, root.im, z.im)};
}

/* Near the unit circle |z|^2 - 1 is computed without forming |z|. */
static Complex logarithm(Code *c, Complex z) {
  int size = magnitude(c, each_part(c, OP_MUL, z, by_size(c, z, 0.25, 0x1p64, 1)));
  int far = add(c, call(c, OP_LOG, size), by_size(c, z, 2 * M_LN2, -64 * M_LN2, 0));
  int large = larger_part(c, z);
  int small = same(c, OP_MIN, call(c, OP_ABS, z.re), call(c, OP_ABS, z.im));
  int excess = mul(c, with(c, OP_SUB, large, 1), with(c, OP_ADD, large, 1));
  int near = with(c, OP_MUL, same(c, OP_LOG1P, add(c, excess, mul(c, small, small)), 0), 0.5);
  int close = same(c, OP_AND, is_above(c, size, 0.7), is_below(c, size, 1.5));
  int re = arith_where(c, close, near, far);
  return (Complex){re, same(c, OP_ATAN2, z.im, z.re)};
}

/* `a` times `large` times `again`, where a zero stays one although the others have overflowed. */
static int scaled(Code *c, int a, int large, int again) {
  return arith_where(c, is_exactly(c, a, 0), mul(c, a, call(c, OP_SIGN, large)),
                     mul(c, mul(c, a, large), again));
}

/* Whether e^a is near overflow. Then it is taken as the product of two halves. */
static int is_steep(Code *c, int a) { return is_above(c, a, code_type(c, a) == F32 ? 88 : 709); }

static Complex exponential(Code *c, Complex z) {
  int steep = is_steep(c, z.re);
  int size = same(c, OP_EXP, arith_where(c, steep, with(c, OP_MUL, z.re, 0.5), z.re), 0);
  int again = arith_where(c, steep, size, like(c, size, 1));
  int re = scaled(c, call(c, OP_COS, z.im), size, again);
  return (Complex){re, scaled(c, call(c, OP_SIN, z.im), size, again)};
}

/* a cosh y + i b sinh y. Far out, cosh y is 2 cosh^2 (y / 2), and sinh y as large. */
static Complex circular(Code *c, int a, int b, int y) {
  int steep = is_steep(c, call(c, OP_ABS, y));
  y = arith_where(c, steep, with(c, OP_MUL, y, 0.5), y);
  int even = same(c, OP_COSH, y, 0), odd = same(c, OP_SINH, y, 0);
  int again = arith_where(c, steep, add(c, even, even), like(c, y, 1));
  int re = scaled(c, a, even, again);
  return (Complex){re, scaled(c, b, odd, again)};
}

static Complex hyperbolic_tangent(Code *c, Complex z) {
  int t = call(c, OP_TAN, z.im), beta = with(c, OP_ADD, mul(c, t, t), 1);
  int s = same(c, OP_SINH, z.re, 0), square = mul(c, s, s);
  int rho = call(c, OP_SQRT, with(c, OP_ADD, square, 1));
  Complex near = {mul(c, mul(c, beta, rho), s), t};
  near = each_part(c, OP_DIV, near, with(c, OP_ADD, mul(c, beta, square), 1));
  int size = call(c, OP_ABS, z.re), decay = same(c, OP_EXP, with(c, OP_MUL, size, -2), 0);
  int tail = mul(c, with(c, OP_MUL, quotient(c, t, beta), 4), decay);
  Complex far = {call(c, OP_SIGN, z.re), tail};
  return choose(c, is_above(c, size, is_narrow(c, z) ? 11 : 22), far, near);
}

/* By repeated squaring, for a whole `n` of at most EXPONENT_BITS bits. Its sign is ignored. */
static Complex whole_power(Code *c, Complex z, int n) {
  Complex result = both_parts(c, real(like(c, z.re, 1)));
  int bits = arith_convert(c, call(c, OP_ABS, n), I64);
  for (int k = 0; k < EXPONENT_BITS; k++) {
    int set = arith_convert(c, with(c, OP_AND, bits, 1 << k), BOOL);
    int first = is_exactly(c, with(c, OP_AND, bits, (1 << k) - 1), 0);
    result = choose(c, set, choose(c, first, z, product(c, result, z)), result);
    z = product(c, z, z);
  }
  return result;
}

static Complex invert_if_negative(Code *c, Complex z, int n) {
  Complex pole = both_parts(c, real(like(c, z.re, INFINITY)));
  Complex inverse = divide(c, real(like(c, z.re, 1)), z);
  return choose(c, is_below(c, n, 0), choose(c, is_zero(c, z), pole, inverse), z);
}

/* Products that overflow leave NaNs. */
static int is_spoilt(Code *c, Complex z) {
  int re = call(c, OP_ISNAN, z.re);
  return same(c, OP_OR, re, call(c, OP_ISNAN, z.im));
}

static int real_power(Code *c, int a, int n) {
  if (n == 1) return a;
  int rest = real_power(c, mul(c, a, a), n / 2);
  return n % 2 ? mul(c, rest, a) : rest;
}

/* The direction and the size are raised apart, so that no infinities meet. */
static Complex huge_power(Code *c, Complex z, int n) {
  int size = with(c, OP_MIN, larger_part(c, z), is_narrow(c, z) ? FLT_MAX : DBL_MAX);
  z = each_part(c, OP_MIN, each_part(c, OP_DIV, z, size), like(c, size, 1));
  z = each_part(c, OP_MAX, z, like(c, size, -1));
  z = whole_power(c, z, like(c, size, n));
  int large = real_power(c, size, n / 2), again = real_power(c, size, n - n / 2);
  int re = scaled(c, z.re, large, again);
  return (Complex){re, scaled(c, z.im, large, again)};
}

static Complex general_power(Code *c, Complex z, Complex w) {
  Complex result = exponential(c, product(c, logarithm(c, z), w));
  int vanishes = same(c, OP_AND, is_zero(c, z), is_above(c, w.re, 0));
  return choose(c, vanishes, both_parts(c, real(like(c, z.re, 0))), result);
}

static Complex power(Code *c, Complex z, Complex w) {
  z = both_parts(c, z);
  int small = is_below(c, call(c, OP_ABS, w.re), 1 << EXPONENT_BITS);
  int whole = same(c, OP_AND, small, test(c, OP_EQ, call(c, OP_FLOOR, w.re), w.re));
  if (!is_real(w)) whole = same(c, OP_AND, whole, is_exactly(c, w.im, 0));
  Complex plain = whole_power(c, invert_if_negative(c, z, w.re), w.re);
  whole = same(c, OP_AND, whole, call(c, OP_NOT, is_spoilt(c, plain)));
  return choose(c, whole, plain, general_power(c, z, w));
}

/* Each small whole exponent gets code of its own, in which all the selections have folded. A square
   is just a product: if it overflows, one of its parts is still infinite. */
Complex complex_known_power(Code *c, Complex z, int w, double exponent) {
  if (code_type(c, w) == F32) exponent = (float)exponent;
  if (exponent != floor(exponent) || fabs(exponent) >= 1 << EXPONENT_BITS)
    return general_power(c, z, real(w));
  w = like(c, w, exponent);
  z = invert_if_negative(c, z, w);
  Complex plain = whole_power(c, z, w);
  if (fabs(exponent) <= 2) return plain;
  int spoilt = is_spoilt(c, plain);
  return choose(c, spoilt, huge_power(c, z, (int)fabs(exponent)), plain);
}

/* A test of each part, joined by OP_AND or OP_OR. */
static Complex test_parts(Code *c, Op op, Op join, Complex a, Complex b) {
  int re = arith_apply(c, op, (int[]){a.re, b.re, 0});
  return real(same(c, join, re, arith_apply(c, op, (int[]){a.im, b.im, 0})));
}

bool complex_gives_real(Op op) {
  return op == OP_EQ || op == OP_NE || op_info[op].rule == TESTING || op == OP_ABS ||
         op == OP_ABS2 || op == OP_ANGLE || op == OP_REAL || op == OP_IMAG;
}

bool complex_takes(Op op) {
  return complex_gives_real(op) || op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV ||
         op == OP_NEG || op == OP_POW || op == OP_CONJ || op == OP_SQRT || op == OP_EXP ||
         op == OP_LOG || op == OP_SIN || op == OP_COS || op == OP_TANH;
}

Complex complex_apply(Code *c, Op op, Complex a, Complex b) {
  switch (op) {
  case OP_ADD:
  case OP_SUB: return sum(c, op, a, b);
  case OP_MUL: return product(c, a, b);
  case OP_DIV: return divide(c, a, b);
  case OP_POW: return power(c, a, b);
  case OP_NEG: return each_part(c, OP_NEG, a, 0);
  case OP_CONJ: return (Complex){a.re, call(c, OP_NEG, a.im)};
  case OP_SQRT: return square_root(c, a);
  case OP_EXP: return exponential(c, a);
  case OP_LOG: return logarithm(c, a);
  case OP_SIN: return circular(c, call(c, OP_SIN, a.re), call(c, OP_COS, a.re), a.im);
  case OP_COS:
    return circular(c, call(c, OP_COS, a.re), call(c, OP_NEG, call(c, OP_SIN, a.re)), a.im);
  case OP_TANH: return hyperbolic_tangent(c, a);
  case OP_EQ: return test_parts(c, op, OP_AND, both_parts(c, a), both_parts(c, b));
  case OP_NE: return test_parts(c, op, OP_OR, both_parts(c, a), both_parts(c, b));
  case OP_ISFINITE: return test_parts(c, op, OP_AND, a, a);
  case OP_ISNAN:
  case OP_ISINF: return test_parts(c, op, OP_OR, a, a);
  case OP_ABS: return real(magnitude(c, a));
  case OP_ABS2: return real(add(c, mul(c, a.re, a.re), mul(c, a.im, a.im)));
  case OP_ANGLE: return real(same(c, OP_ATAN2, a.im, a.re));
  case OP_IMAG: return real(a.im);
  default: return real(a.re);
  }
}
