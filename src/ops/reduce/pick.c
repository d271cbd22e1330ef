/*
** The extremes of lines that are in memory, and where they are. A NaN beats any number, -0 is below
** 0, and the first of equals wins. Plain comparisons do most lines, in vectors; one that has a NaN,
** or whose extreme is a zero, is gone through again by those rules.
*/
#include <math.h>

#include "ir/dispatch.h"
#include "ops/reduce/small.h"

#define BODY static inline __attribute__((always_inline))

enum { VECTOR_BYTES = 32 };

/* `Key` is the signed integer of the elements' width, and `real` says whether they are floats. */
#define DEFINE_PICK(name, T, Key, real)                                                            \
  typedef T name##_values __attribute__((vector_size(VECTOR_BYTES), aligned(1)));                  \
  typedef Key name##_keys __attribute__((vector_size(VECTOR_BYTES)));                              \
                                                                                                   \
  static int64_t name##_exactly(const T *x, int64_t n, int64_t step, bool greatest) {              \
    int64_t at = 0;                                                                                \
    for (int64_t i = 1; i < n && !isnan((double)x[at * step]); i++) {                              \
      double a = (double)x[(greatest ? i : at) * step], b = (double)x[(greatest ? at : i) * step]; \
      if (isnan((double)x[i * step]) || a > b || (a == b && !signbit(a) && signbit(b))) at = i;    \
    }                                                                                              \
    return at;                                                                                     \
  }                                                                                                \
                                                                                                   \
  /* One step of the lanes, each of which keeps its best and where that was. */                    \
  BODY void name##_step(name##_values *best, name##_keys *at, name##_keys *nans, const T *x,       \
                        Key i, bool greatest) {                                                    \
    name##_values v = *(const name##_values *)x;                                                   \
    name##_keys wins = greatest ? v > *best : v < *best;                                           \
    *best = (name##_values)(((name##_keys)v & wins) | ((name##_keys) * best & ~wins));             \
    *at = (i & wins) | (*at & ~wins);                                                              \
    if (real) *nans |= v != *(const name##_values *)x;                                             \
  }                                                                                                \
                                                                                                   \
  BODY void name##_give(const T *x, int64_t n, int64_t step, bool greatest, bool indexed, T best,  \
                        int64_t at, bool has_nan, void *to, int64_t slot) {                        \
    if ((real) && (has_nan || best == 0)) {                                                        \
      at = name##_exactly(x, n, step, greatest);                                                   \
      best = x[at * step];                                                                         \
    }                                                                                              \
    if (indexed) ((int64_t *)to)[slot] = at + 1;                                                   \
    else ((T *)to)[slot] = best;                                                                   \
  }                                                                                                \
                                                                                                   \
  BODY void name##_line(const T *x, int64_t n, int64_t step, bool greatest, bool indexed,          \
                        void *to, int64_t slot) {                                                  \
    enum { WIDTH = VECTOR_BYTES / sizeof(T) };                                                     \
    T best = x[0];                                                                                 \
    Key at = 0, nan = 0;                                                                           \
    if (step == 1 && n >= 2 * WIDTH) {                                                             \
      name##_values bests = *(const name##_values *)x;                                             \
      name##_keys ats = {0}, nans = bests != *(const name##_values *)x;                            \
      for (Key i = WIDTH; i < n - WIDTH; i += WIDTH)                                               \
        name##_step(&bests, &ats, &nans, x + i, i, greatest);                                      \
      name##_step(&bests, &ats, &nans, x + n - WIDTH, (Key)(n - WIDTH), greatest);                 \
      at = (Key)n;                                                                                 \
      for (int l = 0; l < WIDTH; l++)                                                              \
        best = (greatest ? bests[l] > best : bests[l] < best) ? bests[l] : best;                   \
      for (int l = 0; l < WIDTH; l++) {                                                            \
        Key own = (ats[l] + l) | ((Key)n & -(Key)(bests[l] != best));                              \
        at = own < at ? own : at;                                                                  \
        nan |= nans[l];                                                                            \
      }                                                                                            \
    } else {                                                                                       \
      for (Key i = 0; i < n; i++) {                                                                \
        T v = x[i * step];                                                                         \
        Key own = i & -(Key)(greatest ? v > best : v < best);                                      \
        at = own > at ? own : at;                                                                  \
        best = (greatest ? v > best : v < best) ? v : best;                                        \
        nan |= (real) && isnan((double)v);                                                         \
      }                                                                                            \
    }                                                                                              \
    name##_give(x, n, step, greatest, indexed, best, at, nan, to, slot);                           \
  }                                                                                                \
                                                                                                   \
  /* Neighbouring lines share a vector. */                                                         \
  BODY void name##_box(const SmallLines *s, const T *x, void *to, bool greatest, bool indexed) {   \
    enum { WIDTH = VECTOR_BYTES / sizeof(T) };                                                     \
    const int64_t inner = s->inner, n = s->length, outer = s->outer;                               \
    for (int64_t r = 0; r < outer; r++, x += inner * n) {                                          \
      int64_t k = 0;                                                                               \
      for (; k + WIDTH <= inner; k += WIDTH) {                                                     \
        name##_values bests = *(const name##_values *)(x + k);                                     \
        name##_keys ats = {0}, nans = {0};                                                         \
        for (Key i = 0; i < n; i++)                                                                \
          name##_step(&bests, &ats, &nans, x + k + i * inner, i, greatest);                        \
        for (int l = 0; l < WIDTH; l++)                                                            \
          name##_give(x + k + l, n, inner, greatest, indexed, bests[l], ats[l], nans[l], to,       \
                      r * inner + k + l);                                                          \
      }                                                                                            \
      for (; k < inner; k++) name##_line(x + k, n, inner, greatest, indexed, to, r * inner + k);   \
    }                                                                                              \
  }                                                                                                \
                                                                                                   \
  BODY void name(const SmallLines *s, const T *x, void *to) {                                      \
    if (s->kind == SMALL_MIN) name##_box(s, x, to, false, false);                                  \
    else if (s->kind == SMALL_MAX) name##_box(s, x, to, true, false);                              \
    else if (s->kind == SMALL_ARGMIN) name##_box(s, x, to, false, true);                           \
    else name##_box(s, x, to, true, true);                                                         \
  }

DEFINE_PICK(pick_f32, float, int32_t, true)
DEFINE_PICK(pick_f64, double, int64_t, true)
DEFINE_PICK(pick_i32, int32_t, int32_t, false)
DEFINE_PICK(pick_i64, int64_t, int64_t, false)

BODY void small_extremes_body(const SmallLines *l, const void *from, void *to) {
  if (l->type == F32) pick_f32(l, from, to);
  else if (l->type == F64) pick_f64(l, from, to);
  else if (l->type == I32) pick_i32(l, from, to);
  else pick_i64(l, from, to);
}

DISPATCHED(small_extremes, (const SmallLines *l, const void *from, void *to), (l, from, to))
