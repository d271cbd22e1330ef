/* What a routine's text (codegen/routine.c) is written in terms of, in a kernel or a program. */

#define SELDOM(condition) __builtin_expect_with_probability(!!(condition), 1, 0.0001)

#define POLL if (SELDOM(__atomic_load_n(stop, __ATOMIC_RELAXED))) return 0

/* Where the next strip of a counted loop ends. No step can wrap on its way there. */
enum { STRIP = 1 << 14 };
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define STRIP_UP(i, limit) LESSER(LESSER(i, __INT64_MAX__ - 2 * STRIP) + STRIP, limit)
#define STRIP_DOWN(i, limit) GREATER(GREATER(i, 2 * STRIP - __INT64_MAX__) - STRIP, limit)

/* A short loop that was unrolled first would not be vectorised. */
#define ROLLED _Pragma("GCC unroll 1")

#define TWICE _Pragma("GCC unroll 2")

/* The partial sums of codegen/sums.c, for the variable vN. */
#define HAS_ROUND(i, edge, step, count)                                                            \
  (step > 0 ? i < edge && (u64)edge - (u64)i >= (u64)step * count                                  \
            : i > edge && (u64)i - (u64)edge >= (u64)-(step) * count)
/* It is unrolled only once it has been vectorised, which keeps the sums in registers. */
#define ROUND_OF_16 _Pragma("GCC unroll 4") for (int l = 0; l < 16; l++)
#define ROUND_OF_4 ROLLED for (int l = 0; l < 4; l++)
#define OPEN_SUM(T, N, op, neutral)                                                                \
  typedef T Four##N __attribute__((vector_size(4 * sizeof(T))));                                   \
  T sums##N[16] __attribute__((aligned(64)));                                                      \
  Four##N *const fours##N = (Four##N *)sums##N;                                                    \
  const T before##N = v##N;                                                                        \
  for (int l = 0; l < 4; l++) fours##N[l] = (Four##N){neutral, neutral, neutral, neutral};
#define FOLD_SUM(T, N, op, neutral)                                                                \
  fours##N[0] = (fours##N[0] op fours##N[2]) op (fours##N[1] op fours##N[3]);
#define CLOSE_SUM(T, N, op, neutral)                                                               \
  v##N = before##N op ((sums##N[0] op sums##N[2]) op (sums##N[1] op sums##N[3]));

#if defined __FMA__ || defined __ARM_FEATURE_FMA
#define FUSE(fma, a, b, c) fma(a, b, c)
#else
#define FUSE(fma, a, b, c) ((a) * (b) + (c))
#endif

/* // and % of integers that a float type holds with bits to spare. The quotient then rounds to a
   whole number only if it is one. That of -2^31 and -1 would be too large to convert. */
#define SMALL_DIVISION(real)                                                                       \
  INLINE i32 small_idiv_##real(i32 a, i32 b) {                                                     \
    const i32 sign = b == -1 ? -1 : 1, by = b * sign + (b == 0);                                   \
    const i32 whole = (i32)((real)a / (real)by), rest = a - whole * by;                            \
    return (whole - ((rest != 0) & ((rest ^ by) < 0))) * sign;                                     \
  }                                                                                                \
  INLINE i32 small_mod_##real(i32 a, i32 b) { return a - b * small_idiv_##real(a, b); }
SMALL_DIVISION(f32)
SMALL_DIVISION(f64)

/* `a` is not negative, and the result fits. */
INLINE i32 small_shift(i32 a, i32 n) { return a << GREATER(n, 0) >> -GREATER(LESSER(n, 0), -31); }
