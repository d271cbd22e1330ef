/*
** Lua's float arithmetic, for every dialect. This text is read once for each float type, with
** `real` that type, `realbits` the unsigned type of its width, and R(name) adding its suffix.
*/

#define M R(STD)

typedef union {
  real number;
  realbits bits;
} R(Pun);

INLINE real R(from_bits)(realbits bits) {
  R(Pun) pun;
  pun.bits = bits;
  return pun.number;
}

INLINE realbits R(bits)(real number) {
  R(Pun) pun;
  pun.number = number;
  return pun.bits;
}

/* `kept ? number : 0`, which compilers would make a branch. */
INLINE real R(keep)(flag kept, real number) {
  return R(from_bits)(R(bits)(number) & (0 - (realbits)kept));
}

#ifndef ROUNDED
#define ROUNDED(f, a) f(a)
#endif
INLINE real R(floor)(real a) { return ROUNDED(M(floor), a); }
INLINE real R(ceil)(real a) { return ROUNDED(M(ceil), a); }
INLINE real R(rint)(real a) { return ROUNDED(M(rint), a); }
INLINE real R(trunc)(real a) { return ROUNDED(M(trunc), a); }

/* The C library's fmod goes bit by bit. Where the quotient is a float's whole number, one fused
   multiply-add gives the remainder exactly, less `b` if the division rounded up. */
INLINE real R(rem)(real a, real b) {
#if defined FUSES && defined __FMA__
  real size = M(fabs)(a), step = M(fabs)(b), quotient = size / step;
  if (quotient < (sizeof(real) == 4 ? 0x1p23f : 0x1p52f) && step - step == 0) {
    real r = M(fma)(-M(trunc)(quotient), step, size);
    return M(copysign)(r + R(keep)(r < 0, step), a);
  }
#endif
  return M(fmod)(a, b);
}

INLINE real R(mod)(real a, real b) {
  real r = R(rem)(a, b);
  return (r > 0 ? b < 0 : r < 0 && b > 0) ? r + b : r;
}

/* NaN is passed on. Only zeros can be equal with different bits, and then the sign decides. */
INLINE real R(min)(real a, real b) {
  realbits least = R(bits)(a < b ? a : b) | (R(bits)(a) & (0 - (realbits)(a == b)));
  return a != a ? a : R(from_bits)(least);
}

INLINE real R(max)(real a, real b) {
  realbits most = R(bits)(a > b ? a : b) & (R(bits)(a) | (0 - (realbits)(a != b)));
  return a != a ? a : R(from_bits)(most);
}

/* Whether sorting would put the two in one place: NaNs are the same, and the zeros are not. */
INLINE realbits R(identity)(real a) { return R(bits)(a) | (0 - (realbits)(a != a)); }
INLINE flag R(same)(real a, real b) { return R(identity)(a) == R(identity)(b); }

INLINE real R(infinity)(void) { return (real)from_bits_f32(0x7F800000u); }

#ifndef TRUNCATE
#define TRUNCATE(T, a) (T)(a)
#define AS_F32(a) (a)
#endif

/* These truncate and saturate. NaN gives 0. */
INLINE i32 R(to_i32)(real a) {
  real limit = (real)2147483648.0f;
  i32 whole = (i32)R(keep)(M(fabs)(a) < limit, a);
  return whole | (a >= limit ? 0x7FFFFFFF : 0) | (a <= -limit ? -0x7FFFFFFF - 1 : 0);
}

INLINE i64 R(to_i64)(real a) {
  real limit = (real)9223372036854775808.0f;
  i64 whole = TRUNCATE(i64, R(keep)(M(fabs)(a) < limit, a));
  return a >= limit ? (i64)(~(u64)0 >> 1) : a <= -limit ? (i64)((u64)1 << 63) : whole;
}

INLINE u64 R(to_u64)(real a) {
  real limit = (real)18446744073709551616.0f;
  u64 whole = TRUNCATE(u64, R(keep)((a > 0) & (a < limit), a));
  return a >= limit ? ~(u64)0 : whole;
}

#ifdef FUSES

/*
** The commonest functions, for the CPU, where a call costs more than their arithmetic. The series
** are Taylor's, and are summed in two chains that a processor can overlap. Nothing branches.
** `fuses` is a constant: whether the processor has a fused multiply-add.
*/
#define BY_WIDTH(narrow, wide) (sizeof(real) == 4 ? (real)(narrow) : (real)(wide))
#define FRACTION_BITS (sizeof(real) == 4 ? 23 : 52)
#define BIAS (sizeof(real) == 4 ? 127 : 1023)

/* A whole number that is added to this lands in the low bits. */
#define SHIFTER BY_WIDTH(0x1.8p23, 0x1.8p52)

/* log 2 in two parts. Any exponent times the first is exact. */
#define LN2_HIGH BY_WIDTH(0x1.62ep-1, 0x1.62e42feep-1)
#define LN2_LOW BY_WIDTH(0x1.0bfbe8p-15, 0x1.a39ef35793c76p-33)
#define LOG2_E (real)1.4426950408889634

#define MAD(a, b, c) (fuses ? M(fma)(a, b, c) : (a) * (b) + (c))
#define TERM(c, rest) MAD(square, rest, (real)(c))

/* For the series that are built in the IR. */
INLINE real R(mad)(real a, real b, real c, flag fuses) { return MAD(a, b, c); }

/* exp(a - k log 2) - 1, where k is the integer that is nearest to a / log 2. */
INLINE real R(reduced_expm1)(real a, real k, flag fuses) {
  real exact = MAD(k, -LN2_HIGH, a), rest = k * -LN2_LOW, r = exact + rest, square = r * r;
  real even = (real)(1.0 / 720), odd = (real)(1.0 / 5040);
  if (sizeof(real) == 8) {
    even = TERM(even, TERM(1.0 / 40320, TERM(1.0 / 3628800, (real)(1.0 / 479001600))));
    odd = TERM(odd, TERM(1.0 / 362880, TERM(1.0 / 39916800, (real)(1.0 / 6227020800))));
  }
  even = TERM(1.0 / 2, TERM(1.0 / 24, even));
  odd = TERM(1.0 / 6, TERM(1.0 / 120, odd));
  return exact + MAD(square, MAD(r, odd, even), rest);
}

/* 2^k is applied in two halves, so that the result may overflow or be subnormal. */
INLINE real R(exp)(real a, flag fuses) {
  flag vanishes = a<BY_WIDTH(-104, -746), overflows = a> BY_WIDTH(89, 710);
  real x = R(keep)(!(vanishes | overflows), a), shifter = SHIFTER + 2 * BIAS;
  real shifted = MAD(x, LOG2_E, shifter);
  realbits both = R(bits)(shifted), half = both >> 1;
  real scale = R(from_bits)(half << FRACTION_BITS);
  real y = MAD(R(reduced_expm1)(x, shifted - shifter, fuses), scale, scale);
  y *= R(from_bits)((both - half) << FRACTION_BITS);
  return R(keep)(!vanishes, y) + R(keep)(overflows, R(infinity)());
}

/* e / (e + 2), where e = exp(2|a|) - 1. */
INLINE real R(tanh)(real a, flag fuses) {
  flag saturates = M(fabs)(a) > 20;
  real x = R(keep)(!saturates, 2 * M(fabs)(a)), shifter = SHIFTER + BIAS;
  real shifted = MAD(x, LOG2_E, shifter);
  real scale = R(from_bits)(R(bits)(shifted) << FRACTION_BITS);
  real e = MAD(R(reduced_expm1)(x, shifted - shifter, fuses), scale, scale - 1);
  return M(copysign)(e / (e + 2) + R(keep)(saturates, 1), a);
}

/* a is 2^k (1 + f), with 1 + f within a factor of root 2 of 1. With s = f / (2 + f), log(1 + f) is
   2 atanh s, and its leading terms are put in terms of f, which is exact. */
INLINE real R(log)(real a, flag fuses) {
  flag subnormal = a < BY_WIDTH(0x1p-126, 0x1p-1022);
  realbits least = R(bits)((real)0.7071067811865476), one = R(bits)(1);
  realbits raised = R(bits)(a + R(keep)(subnormal, a) * (real)0x1p64) + (one - least);
  real k = R(from_bits)((raised >> FRACTION_BITS) + R(bits)(SHIFTER)) - (SHIFTER + BIAS);
  k -= R(keep)(subnormal, 64);
  real f = R(from_bits)((raised & (((realbits)1 << FRACTION_BITS) - 1)) + least) - 1;
  real s = f / (2 + f), z = s * s, square = z * z, half = f * f / 2;
  real even = (real)(2.0 / 7), odd = (real)(2.0 / 9);
  if (sizeof(real) == 8) {
    even = TERM(even, TERM(2.0 / 11, TERM(2.0 / 15, (real)(2.0 / 19))));
    odd = TERM(odd, TERM(2.0 / 13, TERM(2.0 / 17, (real)(2.0 / 21))));
  }
  real series = MAD(z, TERM(2.0 / 5, odd), TERM(2.0 / 3, even));
  real y = MAD(k, LN2_HIGH, f - (half - MAD(s, MAD(z, series, half), k * LN2_LOW)));
  /* Any other argument adds an infinity or a NaN to that, which is finite. */
  real other = R(keep)(!(a < R(infinity)()), a) - R(keep)(a == 0, R(infinity)());
  return y + other + R(keep)(a < 0, M(nan)(""));
}

#undef BY_WIDTH
#undef FRACTION_BITS
#undef BIAS
#undef SHIFTER
#undef LN2_HIGH
#undef LN2_LOW
#undef LOG2_E
#undef MAD
#undef TERM

#else
/* Some drivers take SLEEF's exp, which overflows in f64 a little before the result does. */
INLINE real R(guarded_exp)(real a) {
  flag large = a > 709;
  return M(exp)(large ? a - 1 : a) * (large ? M(exp)((real)1) : 1);
}

#define mad_f32(a, b, c, fuses) ((a) * (b) + (c))
#define mad_f64(a, b, c, fuses) ((a) * (b) + (c))
#define exp_f32(a, fuses) STD_f32(exp)(a)
#define exp_f64(a, fuses) guarded_exp_f64(a)
#define tanh_f32(a, fuses) STD_f32(tanh)(a)
#define tanh_f64(a, fuses) STD_f64(tanh)(a)
#define log_f32(a, fuses) STD_f32(log)(a)
#define log_f64(a, fuses) STD_f64(log)(a)
#endif

#undef M
#undef R
#undef real
#undef realbits
