/*
** A transform is one pass for each of its dimensions. In a pass, each worker copies a few lines to
** its scratch, has FFTW transform them there, and copies them out. So FFTW sees only contiguous
** lines that are in the cache, the threads are the engine's own, an interrupt is noticed between
** blocks, and the bits do not depend on the number of threads.
**
** An inverse transform is the forward one with the two planes exchanged. A long line is cut into
** two passes of short ones, with a multiplication by roots of unity between (Cooley and Tukey).
*/
#include "ops/fourier/fourier.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "array/node.h"
#include "array/transfer.h"
#include "base/watch.h"
#include "device/profile.h"
#include "device/threads.h"
#include "ops/fourier/planner.h"

enum {
  MAX_BLOCK = 16,        /* strided lines that are copied together, to use whole cache lines */
  BLOCK_BYTES = 1 << 20, /* and the most that they may take */
  GRAIN = 1 << 14,       /* elements that are worth handing to a worker */
  LONG_LINE = 1 << 16,   /* from here on, a line no longer fits the cache */
  LEAST_FACTOR = 16,
  AHEAD = 8, /* rows that are fetched early, as no processor foresees a long stride */
  CACHE_LINE = 64
};

/* The lines of a packed array that is viewed as inner x length x outer. A real one has no second
   plane. */
typedef struct LinePlanes {
  void *planes[2];
  int64_t inner, length;
} LinePlanes;

/* Root m of the nth roots of unity is a coarse one times a fine one. */
typedef struct Twiddles {
  int shift;
  double (*coarse)[2], (*fine)[2];
} Twiddles;

typedef struct TransformPass {
  Context *cx;
  LinePlan wanted;
  LinePlanes from, to;
  int64_t lines;
  double scale;
  const Twiddles *roots; /* if set, each line is multiplied by those of its place in `inner` */

  /* run_pass sets these. */
  const LinePlan *plan;
  int block;
  int64_t pitch; /* scalars from one line of scratch to the next */
  char *scratch;
} TransformPass;

static void find_starts(const LinePlanes *s, int64_t first, int count, int64_t *starts) {
  for (int l = 0; l < count; l++)
    starts[l] = (first + l) % s->inner + (first + l) / s->inner * s->inner * s->length;
}

static inline void prefetch_row(const LinePlanes *s, int64_t size, int64_t at, int count) {
  for (int k = 0; k < 2 && s->planes[k]; k++)
    for (int64_t byte = 0; byte < count * size; byte += CACHE_LINE)
      __builtin_prefetch((char *)s->planes[k] + at * size + byte);
}

#define real float
#define R(name) name##_f32
#include "ops/fourier/lines.h"
#define real double
#define R(name) name##_f64
#include "ops/fourier/lines.h"

/* A worker has one line more than a block, and each result goes where the line before it was. */
static void transform_blocks(void *arg, int worker, int64_t first, int64_t end) {
  const TransformPass *p = arg;
  bool narrow = p->wanted.real == F32;
  int64_t bytes = p->pitch * scalar_size(p->wanted.real);
  char *scratch = p->scratch + (int64_t)worker * (p->block + 1) * bytes;
  for (int64_t line = first * p->block; line < min64(end * p->block, p->lines); line += p->block) {
    int count = (int)min64(p->block, p->lines - line);
    (narrow ? gather_f32 : gather_f64)(&p->from, line, count, scratch + bytes, p->pitch);
    for (int l = 0; l < count; l++) {
      planner_execute(p->plan, scratch + (l + 1) * bytes, scratch + l * bytes);
      if (p->roots)
        (narrow ? twiddle_f32 : twiddle_f64)(p->roots, (line + l) % p->from.inner,
                                             scratch + l * bytes, p->to.length);
    }
    (narrow ? scatter_f32 : scatter_f64)(&p->to, line, count, scratch, p->pitch, p->scale);
  }
  watch_advance(p->cx, worker, end - first);
}

/* The pitch is an odd number of cache lines, so that a block's lines fall in different sets. */
static bool run_pass(TransformPass p) {
  Context *cx = p.cx;
  const struct Temp *mark = cx->temps;
  int64_t size = scalar_size(p.wanted.real);
  int64_t bytes = (ceil_div(2 * p.wanted.length * size, CACHE_LINE) | 1) * CACHE_LINE;
  bool strided = p.from.inner > 1 || p.to.inner > 1;
  p.block = strided ? (int)clamp64(min64(BLOCK_BYTES / bytes, p.lines), 1, MAX_BLOCK) : 1;
  p.pitch = bytes / size;
  int64_t blocks = ceil_div(p.lines, p.block), grain = ceil_div(GRAIN, p.block * p.wanted.length);
  Shape room = {3, {bytes, p.block + 1, min64(cx->settings.threads, ceil_div(blocks, grain))}};
  const Array *scratch = array_new(cx, device_cpu(cx), type_of(U8), &room);
  if (!scratch) return false;
  p.scratch = array_memory(scratch, 0);
  if (!(p.plan = planner_find(cx, p.wanted, p.scratch + bytes, p.scratch))) return false;
  HostLaunch launch = launch_begin(cx, "fft", "fft", (double)blocks);
  threads_run(cx, transform_blocks, &p, 0, blocks, grain);
  temps_release(cx, mark);
  return launch_end(cx, launch);
}

static LinePlanes side_of(const Array *x, int d, bool exchanged) {
  LinePlanes s = {
      {array_memory(x, exchanged), is_complex(x->type) ? array_memory(x, !exchanged) : NULL},
      1,
      x->shape.size[d]};
  for (int e = 0; e < d; e++) s.inner *= x->shape.size[e];
  return s;
}

static TransformPass pass_along(Context *cx, LineKind kind, const Array *x, const Array *y, int d,
                                bool exchanged) {
  int64_t length = max64(x->shape.size[d], y->shape.size[d]);
  return (TransformPass){.cx = cx,
                         .wanted = {kind, type_domain(x->type), length, NULL},
                         .from = side_of(x, d, exchanged),
                         .to = side_of(y, d, exchanged),
                         .lines = array_count(x) / x->shape.size[d],
                         .scale = kind == HALF_TO_REAL || exchanged ? 1 / (double)length : 1};
}

/* exp(-2 pi i m / n). The angle is reduced exactly, to an eighth of a turn. */
static void set_root(double *root, int64_t m, int64_t n) {
  int64_t quarters = (8 * m + n) / (2 * n);
  double angle = M_PI_2 * (double)(4 * m - quarters * n) / (double)n;
  double turned[] = {cos(angle), -sin(angle), -cos(angle), sin(angle)};
  root[0] = turned[quarters % 4];
  root[1] = turned[(quarters + 1) % 4];
}

static bool make_roots(Context *cx, int64_t n, Twiddles *roots) {
  roots->shift = (ceil_log2(n) + 1) / 2;
  int64_t count = (int64_t)1 << roots->shift;
  const Array *table = array_new(cx, device_cpu(cx), type_of(F64), &(Shape){3, {2, count, 2}});
  if (!table) return false;
  roots->fine = array_memory(table, 0);
  roots->coarse = roots->fine + count;
  for (int64_t m = 0; m < count; m++) {
    set_root(roots->fine[m], m, n);
    set_root(roots->coarse[m], m * count % n, n);
  }
  return true;
}

/* The factor of a long line that is nearest its square root, or 0 if it should stay whole. */
static int64_t find_rows(const TransformPass *p) {
  int64_t n = p->wanted.length;
  if (n < LONG_LINE || p->from.inner > 1) return 0;
  for (int64_t rows = (int64_t)sqrt((double)n); rows >= LEAST_FACTOR; rows--)
    if (n % rows == 0) return rows;
  return 0;
}

/* Each line is a matrix. Its rows are transformed and twiddled, and then its columns are
   transformed and written as rows. */
static bool run_split(TransformPass whole, int64_t rows, const Array *like, bool exchanged) {
  int64_t columns = whole.wanted.length / rows;
  Twiddles roots;
  const Array *between = array_new(whole.cx, NULL, like->type, &like->shape);
  if (!between || !make_roots(whole.cx, whole.wanted.length, &roots)) return false;
  TransformPass across = whole, down = whole;
  across.to = down.from = side_of(between, 0, exchanged);
  across.wanted.length = across.from.length = across.to.length = down.to.inner = columns;
  down.wanted.length = down.from.length = down.to.length = across.from.inner = rows;
  across.to.inner = rows;
  across.lines *= rows;
  across.scale = 1;
  across.roots = &roots;
  down.lines *= columns;
  return run_pass(across) && run_pass(down);
}

/* From `x` into `y`, which may be the same. */
static bool complex_passes(Context *cx, const Array *x, const Array *y, uint32_t dims,
                           bool inverse) {
  for (int d = 0; d < y->shape.rank; d++) {
    if (!(dims >> d & 1)) continue;
    const struct Temp *mark = cx->temps;
    TransformPass p = pass_along(cx, COMPLEX_FORWARD, x, y, d, inverse);
    int64_t rows = find_rows(&p);
    if (!(rows ? run_split(p, rows, y, inverse) : run_pass(p))) return false;
    temps_release(cx, mark);
    x = y;
  }
  return true;
}

/* The elements as floats, packed on the host. `*home` is where the result should go. */
static const Array *prepare(Context *cx, const Array *x, bool complex, Device **home) {
  if (!is_number(x->type)) return fail_null(cx, "the elements are tuples; take one :field");
  if (!(*home = arrays_place(cx, &x, 1))) return NULL;
  Scalar part = type_domain(x->type) == F32 ? F32 : F64;
  return array_on_host(cx,
                       array_convert(cx, x, complex ? type_complex(part) : type_of(part), true));
}

Array *fourier_complex(Context *cx, const Array *x, uint32_t dims, bool inverse) {
  Device *home = NULL;
  if (!(x = prepare(cx, x, true, &home))) return NULL;
  if (!dims) return array_to(cx, x, home);
  Array *y = array_new(cx, NULL, x->type, &x->shape);
  if (!y || (array_count(y) > 0 && !complex_passes(cx, x, y, dims, inverse))) return NULL;
  return array_upload(cx, y, home);
}

Array *fourier_real(Context *cx, const Array *x, uint32_t dims, int halved) {
  Device *home = NULL;
  if (is_complex(x->type)) return fail_null(cx, "the elements are complex; use fft, or :real()");
  if (x->shape.size[halved] == 0)
    return fail_null(cx, "dimension %d is empty, and has no spectrum to halve", halved + 1);
  if (!(x = prepare(cx, x, false, &home))) return NULL;
  Shape shape = x->shape;
  shape.size[halved] = shape.size[halved] / 2 + 1;
  Array *y = array_new(cx, NULL, type_complex(array_scalar(x)), &shape);
  if (!y) return NULL;
  if (array_count(y) > 0 && !(run_pass(pass_along(cx, REAL_TO_HALF, x, y, halved, false)) &&
                              complex_passes(cx, y, y, dims & ~(1u << halved), false)))
    return NULL;
  return array_upload(cx, y, home);
}

static bool restore_reals(Context *cx, const Array *x, const Array *y, uint32_t dims, int halved) {
  uint32_t others = dims & ~(1u << halved);
  const Array *half = others ? array_new(cx, NULL, x->type, &x->shape) : x;
  return half && complex_passes(cx, x, half, others, true) &&
         run_pass(pass_along(cx, HALF_TO_REAL, half, y, halved, false));
}

Array *fourier_real_inverse(Context *cx, const Array *x, uint32_t dims, int halved,
                            int64_t length) {
  Device *home = NULL;
  Shape shape = x->shape;
  if (length < 1 || length / 2 + 1 != shape.size[halved])
    return fail_null(cx,
                     "n is %" PRId64 ", but dimension %d has size %" PRId64
                     "; it must be n // 2 + 1, with n at least 1",
                     length, halved + 1, shape.size[halved]);
  if (!(x = prepare(cx, x, true, &home))) return NULL;
  shape.size[halved] = length;
  Array *y = array_new(cx, NULL, type_of(type_domain(x->type)), &shape);
  if (!y || (array_count(y) > 0 && !restore_reals(cx, x, y, dims, halved))) return NULL;
  return array_upload(cx, y, home);
}
