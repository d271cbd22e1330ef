/* The terms are grouped as cpu.c groups them. In one tile, fewer than LANES go from left to right,
   and more by LEAF_TREE (kernels/cpu/leaf.h). */
#include "ops/reduce/small.h"

#include <math.h>
#include <stdlib.h>

#include "array/fusion.h"
#include "array/write.h"
#include "device/profile.h"
#include "exec/job.h"
#include "ir/dispatch.h"
#include "ops/reduce/lines.h"
#include "ops/reduce/sliding.h"
#include "ops/sparse/reduce.h"

/* Elements in linear order, `step` apart. */
typedef struct Factor {
  const void *at;
  int64_t step;
} Factor;

#define SUM(T, term)                                                                               \
  {                                                                                                \
    const T *a = x.at, *b = y.at;                                                                  \
    T lanes[LANES];                                                                                \
    int64_t i = 0, rest = n % LANES;                                                               \
    (void)b;                                                                                       \
    if (n < LANES) {                                                                               \
      for (lanes[0] = term, i = 1; i < n; i++) lanes[0] += term;                                   \
    } else {                                                                                       \
      for (; i < LANES; i++) lanes[i] = term;                                                      \
      for (int64_t start = LANES; start + LANES <= n; start += LANES)                              \
        for (int l = 0; l < LANES; l++) i = start + l, lanes[l] += term;                           \
      for (i = n - rest; i < n; i++) lanes[i - n + LANES] += term;                                 \
      for (int half = LANES / 2; half > 0; half /= 2)                                              \
        for (int l = 0; l < half; l++) lanes[l] += lanes[l + half];                                \
    }                                                                                              \
    *(T *)total = lanes[0];                                                                        \
  }

#define SUMS(T)                                                                                    \
  if (!y.at && x.step == 1) SUM(T, a[i])                                                           \
  else if (!y.at) SUM(T, a[i * x.step])                                                            \
  else if (x.step == 1 && y.step == 1) SUM(T, a[i] * b[i])                                         \
  else SUM(T, a[i * x.step] * b[i * y.step])

static inline __attribute__((always_inline)) void add_terms_body(Scalar t, int64_t n, Factor x,
                                                                 Factor y, Word *total) {
  if (t == F64) {
    SUMS(double)
  } else {
    SUMS(float)
  }
}

void add_terms(Scalar t, int64_t n, Factor x, Factor y, Word *total);
DISPATCHED(add_terms, (Scalar t, int64_t n, Factor x, Factor y, Word *total), (t, n, x, y, total))

static bool find_factor(const Array *x, Factor *s) {
  const Device *device = x->storage->device;
  if (!device || !is_cpu(device) || !array_is_plain(x)) return false;
  if (x->shape.rank != 1 && !layout_is_dense(&x->shape, &x->layout)) return false;
  *s = (Factor){array_memory(x, 0), x->shape.rank == 1 ? x->layout.stride[0] : 1};
  return true;
}

bool small_sum(Context *cx, const Array *x, const Array *y, Word *total) {
  Factor a, b = {0};
  int64_t n = array_count(x);
  if (is_tuple(x->type) || !is_float(array_scalar(x)) || n == 0 || n > TILE_ROOM ||
      cx->settings.fusion == FUSE_EVERYTHING || !find_factor(x, &a))
    return false;
  if (y && (y->type != x->type || !shape_equal(&x->shape, &y->shape) || !find_factor(y, &b)))
    return false;
  HostLaunch launch = launch_begin(cx, "reduce", "reduce", (double)n);
  add_terms(array_scalar(x), n, a, b, total);
  return launch_end(cx, launch);
}

#define BODY static inline __attribute__((always_inline))

/* Rows of `n` elements, `width` apart, whose elements or their squares are added to a row of sums.
   If that is `fresh` the first row sets it. */
typedef struct RowSum {
  Scalar type;
  int64_t width, n, rows;
  bool squares, fresh;
} RowSum;

#define ADD_ROWS(T, term)                                                                          \
  {                                                                                                \
    T *restrict sum = to;                                                                          \
    const T *x = from;                                                                             \
    const int64_t w = s.width;                                                                     \
    int64_t r = s.fresh;                                                                           \
    for (int64_t i = 0; s.fresh && i < s.n; i++) sum[i] = term(x[i]);                              \
    for (x += r * w; r + 3 <= s.rows; r += 3, x += 3 * w)                                          \
      for (int64_t i = 0; i < s.n; i++)                                                            \
        sum[i] = sum[i] + term(x[i]) + term(x[i + w]) + term(x[i + 2 * w]);                        \
    for (; r < s.rows; r++, x += w)                                                                \
      for (int64_t i = 0; i < s.n; i++) sum[i] += term(x[i]);                                      \
  }
#define ITSELF(v) (v)
#define SQUARE(v) ((v) * (v))

BODY void add_rows_body(RowSum s, const void *from, void *to) {
  if (s.type == I64) ADD_ROWS(uint64_t, ITSELF)
  else if (s.type == F32 && s.squares) ADD_ROWS(float, SQUARE)
  else if (s.type == F32) ADD_ROWS(float, ITSELF)
  else if (s.squares) ADD_ROWS(double, SQUARE)
  else ADD_ROWS(double, ITSELF)
}

void add_rows(RowSum s, const void *from, void *to);
DISPATCHED(add_rows, (RowSum s, const void *from, void *to), (s, from, to))

/* Short rows are read as fewer long ones, whose sum is then folded. */
static void add_slab(const SmallLines *l, const char *x, void *sum, bool squares) {
  int64_t inner = l->inner, together = max64(WIDE_ROW / inner, 1);
  int64_t width = inner * together, whole = l->length / together;
  _Alignas(64) Word wide[WIDE_ROW];
  if (together == 1 || whole < 2) {
    add_rows((RowSum){l->type, inner, inner, l->length, squares, true}, x, sum);
    return;
  }
  add_rows((RowSum){l->type, width, width, whole, squares, true}, x, wide);
  add_rows((RowSum){l->type, 0, l->length % together * inner, 1, squares, false},
           x + whole * width * scalar_size(l->type), wide);
  add_rows((RowSum){l->type, inner, inner, together, false, true}, wide, sum);
}

/* A long line of floats is summed by parts, and each of those by tiles. */
static void add_line(Scalar t, int64_t n, const char *x, bool squares, int64_t part, void *total) {
  Word sums[MAX_SMALL_LINES / TILE_ROOM], sum;
  int64_t size = scalar_size(t), count = 0;
  if (n <= TILE_ROOM) {
    add_terms(t, n, (Factor){x, 1}, (Factor){squares ? x : NULL, 1}, &sum);
  } else {
    for (int64_t i = 0; i < n; i += part, count++)
      add_line(t, min64(part, n - i), x + i * size, squares, TILE_ROOM,
               (char *)sums + count * size);
    add_terms(t, count, (Factor){sums, 1}, (Factor){0}, &sum);
  }
  if (t == F32) *(float *)total = sum.f32;
  else *(double *)total = sum.f64;
}

#define ADD_CHAINS(T, term)                                                                        \
  for (int64_t r = 0; r < outer; r++) {                                                            \
    const T *x = (const T *)from + r * n;                                                          \
    int64_t i = 0;                                                                                 \
    T sum = term;                                                                                  \
    for (i = 1; i < n; i++) sum += term;                                                           \
    ((T *)to)[r] = sum;                                                                            \
  }

/* The sums of lines, or of their squares. */
static void add_lines(const SmallLines *l, const void *from, void *to, bool squares) {
  const int64_t n = l->length, outer = l->outer, row = l->inner * scalar_size(l->type);
  if (l->inner > 1 || (n >= LANES && is_float(l->type))) {
    for (int64_t r = 0; r < outer; r++) {
      const char *x = (const char *)from + r * n * row;
      if (l->inner > 1) add_slab(l, x, (char *)to + r * row, squares);
      else add_line(l->type, n, x, squares, (int64_t)LEAST_TILES * TILE_ROOM, (char *)to + r * row);
    }
  } else if (l->type == I64) {
    ADD_CHAINS(uint64_t, x[i])
  } else if (l->type == F32) {
    ADD_CHAINS(float, squares ? x[i] * x[i] : x[i])
  } else {
    ADD_CHAINS(double, squares ? x[i] * x[i] : x[i])
  }
}

/* Makes means or norms of the sums, and tells whether all are in range, as statistics.c judges. */
#define FINISH(T, root, least)                                                                     \
  {                                                                                                \
    T *sums = to;                                                                                  \
    for (int64_t i = 0; l->kind == SMALL_MEAN && i < count; i++) {                                 \
      fits &= isfinite(sums[i]) != 0;                                                              \
      sums[i] /= (T)l->length;                                                                     \
    }                                                                                              \
    for (int64_t i = 0; l->kind == SMALL_NORM && i < count; i++) {                                 \
      fits &= !(sums[i] < (least)) && sums[i] != INFINITY;                                         \
      sums[i] = root(sums[i]);                                                                     \
    }                                                                                              \
  }

/* The corrected two-pass formula of statistics.c, with its roundings. */
#define DEFINE_SPREAD(name, T, root, least, noise)                                                 \
  static bool name(const SmallLines *l, const T *x, T *out) {                                      \
    const int64_t inner = l->inner, n = l->length, count = inner * l->outer;                       \
    T *means = malloc(sizeof(T) * (size_t)(count * (n + 2)));                                      \
    if (!means) return false;                                                                      \
    T *squares = means + count, *deviations = squares + count, *drifts = means;                    \
    T freedom = (T)(n - (l->kind == SMALL_VAR || l->kind == SMALL_STD));                           \
    bool fits = true;                                                                              \
    add_lines(l, x, means, false);                                                                 \
    for (int64_t i = 0; i < count; i++) means[i] /= (T)n;                                          \
    for (int64_t i = 0; i < count; i++) fits &= isfinite(means[i]) != 0;                           \
    for (int64_t r = 0, at = 0; r < l->outer; r++) {                                               \
      for (int64_t i = 0; inner == 1 && i < n; i++, at++) deviations[at] = x[at] - means[r];       \
      for (int64_t i = 0; inner > 1 && i < n; i++)                                                 \
        for (int64_t k = 0; k < inner; k++, at++) deviations[at] = x[at] - means[r * inner + k];   \
    }                                                                                              \
    add_lines(l, deviations, squares, true);                                                       \
    add_lines(l, deviations, drifts, false);                                                       \
    for (int64_t i = 0; i < count; i++) {                                                          \
      T spread = squares[i] - drifts[i] * (drifts[i] / (T)n);                                      \
      fits &= !(squares[i] < (least)) && squares[i] != INFINITY;                                   \
      spread = (spread < squares[i] * (T)(noise) ? 0 : spread) / freedom;                          \
      out[i] = l->kind >= SMALL_STD ? root(spread) : spread;                                       \
    }                                                                                              \
    free(means);                                                                                   \
    return fits;                                                                                   \
  }

DEFINE_SPREAD(spread_f32, float, sqrtf, LEAST_SQUARES_F32, SUM_NOISE_F32)
DEFINE_SPREAD(spread_f64, double, sqrt, LEAST_SQUARES_F64, SUM_NOISE_F64)

bool small_reduce(const SmallLines *l, const void *from, void *to) {
  int64_t count = l->inner * l->outer;
  bool fits = true;
  if (l->kind >= SMALL_MIN) {
    small_extremes(l, from, to);
    return true;
  }
  if (l->kind >= SMALL_VAR)
    return l->type == F32 ? spread_f32(l, from, to) : spread_f64(l, from, to);
  add_lines(l, from, to, l->kind == SMALL_NORM);
  if (l->type == F32) FINISH(float, sqrtf, LEAST_SQUARES_F32)
  if (l->type == F64) FINISH(double, sqrt, LEAST_SQUARES_F64)
  return fits;
}

/* Specs test the kernels on a few elements. */
static bool is_allowed(const Context *cx, const Array *x) {
  const Device *device = array_device(x);
  return device && is_cpu(device) && (!cx->hints.device || cx->hints.device == device) &&
         !cx->hints.block_size && cx->settings.fusion != FUSE_EVERYTHING &&
         !(cx->settings.verify && cx->settings.jit == JIT_ALWAYS);
}

static bool takes_type(SmallReduction kind, const Type *type) {
  Scalar t = type->scalars[0];
  if (is_tuple(type)) return false;
  return is_float(t) ||
         (kind == SMALL_SUM ? t == I64 : kind >= SMALL_MIN && (t == I32 || t == I64));
}

/* A kernel reduces a long line as it computes it, and needs a scratch for anything else. */
static bool is_worth_computing(const SmallLines *l, int64_t count) {
  if (l->kind > SMALL_SUM && l->kind < SMALL_MIN)
    return count <= 2 * TILE_ROOM; /* several kernels */
  return count <= 2 * TILE_ROOM && (l->kind >= SMALL_ARGMIN || l->inner > 1 || l->length < LANES);
}

bool small_try(Context *cx, const Array *x, Dims dims, SmallReduction kind, Array **y) {
  int64_t count = array_count(x);
  Lines lines;
  Sliding windows;
  if (count == 0 || count > MAX_SMALL_LINES || !takes_type(kind, x->type) || !is_allowed(cx, x) ||
      !reduce_find_lines(&x->shape, dims, &lines))
    return false;
  SmallLines l = {kind, array_scalar(x), lines.inner, lines.length, lines.outer};
  Device *device = array_device(x);
  Storage *s = x->storage;
  if (!array_is_packed(x) && (!is_worth_computing(&l, count) || sparse_underlies(x, dims) ||
                              sliding_find(x, dims, &windows)))
    return false;
  if (s->node && !s->node->live && !s->source && s->node->outlook.reads > 0 && s->count == count)
    fusion_store(cx, s, device, "the program reads it again later");
  if (!array_is_packed(x)) x = array_compute(cx, x, device);
  Shape shape = x ? reduced_shape(&x->shape, dims) : (Shape){0};
  if (!(*y = x ? array_new(cx, device, type_of(small_result(&l)), &shape) : NULL)) return true;
  HostLaunch launch = launch_begin(cx, "reduce", "reduce", (double)count);
  bool fits = small_reduce(&l, array_memory(x, 0), array_memory(*y, 0));
  if (!launch_end(cx, launch)) *y = NULL;
  return fits || !*y;
}
