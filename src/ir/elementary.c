/*
** Most of these are one call of the maths library. SLEEF overflows a little before some results do,
** so there a large argument is brought down first and the result is scaled back. Nothing branches,
** so loops over these vectorise.
*/
#include "ir/elementary.h"

#include <math.h>

#include "ir/shorthand.h"

/* f(a), for an f that is e times f(nearer) once `a` is large. */
static int with_one_e_less(Code *code, Op op, int a, int large, int nearer) {
  int result = same(code, op, arith_where(code, large, nearer, a), 0);
  return arith_where(code, large, with(code, OP_MUL, result, M_E), result);
}

static int hyperbolic(Code *code, Op op, int a) {
  int large = is_above(code, same(code, OP_ABS, a, 0), code_type(code, a) == F32 ? 88 : 709);
  return with_one_e_less(code, op, a, large, same(code, OP_SUB, a, same(code, OP_SIGN, a, 0)));
}

/* Whether `a ^ b` may be near the largest f64. The bits of a float, less those of 1, are its
   logarithm to base 2 in units of 2^-52, and at most 0.09 too low. */
static int may_overflow(Code *code, int a, int b) {
  int size = same(code, OP_ABS, a, 0), count = same(code, OP_ABS, b, 0);
  int bits = with(code, OP_SUB, arith_reinterpret(code, size, I64), 0x3FFp52);
  int logarithm = with(code, OP_MUL, arith_convert(code, bits, F64), 0x1p-52);
  int most = same(code, OP_ADD, same(code, OP_MUL, b, logarithm), with(code, OP_MUL, count, 0.09));
  int ordinary = same(code, OP_AND, is_above(code, size, 0), is_below(code, size, INFINITY));
  int large = same(code, OP_AND, is_above(code, most, 1023.9), is_below(code, count, 0x1p53));
  return same(code, OP_AND, ordinary, large);
}

/* Near overflow, one factor is left out of the power and brought in afterwards. */
static int library_power(Code *code, int a, int b) {
  if (code_type(code, a) == F32) return same(code, OP_POW, a, b);
  int large = may_overflow(code, a, b), fewer = same(code, OP_SUB, b, same(code, OP_SIGN, b, 0));
  int result = same(code, OP_POW, a, arith_where(code, large, fewer, b));
  int factor = arith_where(code, large, a, like(code, a, 1));
  return arith_where(code, is_below(code, b, 0), same(code, OP_DIV, result, factor),
                     same(code, OP_MUL, result, factor));
}

/* `a ^ 0.5`, which unlike a square root is never negative, and takes -inf. */
static int root(Code *code, int a) {
  int base = arith_where(code, is_exactly(code, a, -INFINITY), like(code, a, INFINITY), a);
  return same(code, OP_ABS, same(code, OP_SQRT, base, 0), 0);
}

static int inverse(Code *code, int a) { return same(code, OP_DIV, like(code, a, 1), a); }

/* Each rounds three times at most, and leaves the range of its type only if the result does. */
int elementary_known_power(Code *code, int a, int b, double exponent) {
  if (exponent == 2 || exponent == 3 || exponent == 4) {
    int square = same(code, OP_MUL, a, a);
    return exponent == 2 ? square : same(code, OP_MUL, square, exponent == 3 ? a : square);
  }
  if (exponent == 0.5) return root(code, a);
  if (exponent == 1.5) return same(code, OP_MUL, same(code, OP_ABS, a, 0), root(code, a));
  if (exponent == -0.5) return inverse(code, root(code, a));
  if (exponent == -1) return inverse(code, a);
  if (exponent == -2) return same(code, OP_DIV, inverse(code, a), a);
  if (exponent == -1.5)
    return same(code, OP_DIV, inverse(code, same(code, OP_ABS, a, 0)), root(code, a));
  return library_power(code, a, b);
}

/* Lua squares by multiplying. */
static int power(Code *code, int a, int b) {
  return arith_where(code, is_exactly(code, b, 2), same(code, OP_MUL, a, a),
                     library_power(code, a, b));
}

static int logarithm_1p(Code *code, int a) {
  int large = is_above(code, a, 1e37), smaller = with(code, OP_MUL, a, 0x1p-10);
  int result = same(code, OP_LOG1P, arith_where(code, large, smaller, a), 0);
  return arith_where(code, large, with(code, OP_ADD, result, 10 * M_LN2), result);
}

/* The library squares the argument. Far out both are log 2|a| to the last bit, which is
   four times their value at the fourth root of |a|, less 3 log 2. */
static int inverse_hyperbolic(Code *code, Op op, int a) {
  int size = same(code, OP_ABS, a, 0);
  int large = is_above(code, size, code_type(code, a) == F32 ? 0x1p63 : 0x1p511);
  int fourth = same(code, OP_COPYSIGN, same(code, OP_SQRT, same(code, OP_SQRT, size, 0), 0), a);
  int result = same(code, op, arith_where(code, large, fourth, a), 0);
  int excess = same(code, OP_COPYSIGN, like(code, a, 3 * M_LN2), a);
  return arith_where(code, large, same(code, OP_SUB, with(code, OP_MUL, result, 4), excess),
                     result);
}

/* It rounds once if the processor can do that. */
static int multiply_add(Code *code, int a, int b, int c) {
  return code_op(code, OP_MAD, code_type(code, a), a, b, c);
}

/* By Horner's rule, over every `step`th coefficient from the constant term up to a zero. */
static int horner(Code *code, const double *c, int step, int x) {
  if (c[step] == 0) return like(code, x, c[0]);
  int rest = horner(code, c + step, step, x);
  return multiply_add(code, rest, x, like(code, x, c[0]));
}

/* In three chains, which a processor can overlap. */
static int polynomial(Code *code, const double *c, int x) {
  int cube = same(code, OP_MUL, same(code, OP_MUL, x, x), x), sum = horner(code, c + 2, 3, cube);
  for (int k = 1; k >= 0; k--) sum = multiply_add(code, sum, x, horner(code, c + k, 3, cube));
  return sum;
}

/* Made by scripts/fit-erf.py, for f32 and f64. The first are fits of erf(x) / x - 1 in x^2, up
   to 1. The second are of log erfc(x) in x - 1, weighted by erfc, until erf rounds to 1. */
/* clang-format off */
static const double erf_near[2][15] = {
    {0.12837916588150264, -0.3761262690358044, 0.11283597463488053, -0.026854328796067244,
     0.005189311942686617, -0.0008018854992786387, 7.882497110086663e-05},
    {0.12837916709551256, -0.37612638903183543, 0.1128379167094513, -0.026866170643256995,
     0.005223977607269946, -0.0008548325982543225, 0.00012055295112667001, -1.4924740785377576e-05,
     1.6447471190594618e-06, -1.6208829856810202e-07, 1.3721520406351094e-08,
     -7.798543850549947e-10}};
static const double erf_far[2][20] = {
    {-1.8496055160142288, -2.638966857258258, -0.843117797476498, -0.04150305347580508,
     0.009895253011698277, -0.0018296356919530474, 0.0001865517095990864},
    {-1.8496055099332485, -2.638967514234718, -0.8431072563625377, -0.04156109796008069,
     0.010033824487107112, -0.0019778968635633092, 0.00023729884094834199, 2.6344569140522587e-05,
     -2.7291927307357773e-05, 9.800141301190635e-06, -2.2618741717055576e-06, 3.00778069622876e-07,
     6.333587612819741e-09, -1.3387189060560057e-08, 3.1117952514987906e-09, -3.526630544001112e-10,
     1.6896359034429276e-11}};
/* clang-format on */

/* SLEEF's takes several times as long as this does. */
static int error_function(Code *code, int x) {
  bool wide = code_type(code, x) == F64;
  int one = like(code, x, 1), size = same(code, OP_ABS, x, 0);
  int ratio = polynomial(code, erf_near[wide], same(code, OP_MUL, x, x));
  int near = multiply_add(code, x, ratio, x);
  int last = like(code, x, wide ? 6 : 4);
  int past = same(code, OP_SUB, arith_where(code, test(code, OP_LT, last, size), last, size), one);
  int far = same(code, OP_SUB, one, same(code, OP_EXP, polynomial(code, erf_far[wide], past), 0));
  far = arith_where(code, test(code, OP_LT, x, like(code, x, 0)), same(code, OP_NEG, far, 0), far);
  return arith_where(code, test(code, OP_LT, size, one), near, far);
}

int elementary_apply(Code *code, Op op, int a, int b) {
  switch (op) {
  case OP_POW: return power(code, a, b);
  case OP_SINH:
  case OP_COSH: return hyperbolic(code, op, a);
  case OP_ASINH:
  case OP_ACOSH: return inverse_hyperbolic(code, op, a);
  case OP_LOG1P: return logarithm_1p(code, a);
  case OP_ERF: return error_function(code, a);
  case OP_GAMMA: return same(code, OP_TGAMMA, a, 0);
  case OP_ANGLE: return same(code, OP_ATAN2, like(code, a, 0), a);
  default: return same(code, op, a, b);
  }
}
