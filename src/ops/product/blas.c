/*
** Products of floats, by the system's CBLAS: gemv if the result is one row or column, syrk if an
** operand is the other's transpose, and otherwise gemm.
**
** A call of the BLAS cannot be interrupted, so a product is halved into blocks that take some tens
** of milliseconds. The cuts follow from the shapes alone, which keeps the rounding repeatable.
**
** The library's threads spin while ours do, and wait for one that has no processor. That costs gemv
** more than they gain, so our threads share such a product in pieces.
*/
#include <limits.h>
#include <math.h>

#include "base/watch.h"
#include "device/blas_api.h"
#include "device/blas_threads.h"
#include "device/profile.h"
#include "device/runtime.h"
#include "device/threads.h"
#include "ops/product/methods.h"
#include "ops/reduce/small.h"

/* The most that a block multiplies, and the most elements that it reads and writes. */
#define BLOCK_VOLUME 0x1p30
#define BLOCK_AREA 0x1p24

enum { LEAST_PIECE = 1 << 15 /* multiplications */, MAX_PIECES = 32, PIECE_STEP = 16 };

enum { ROWS, COLUMNS, DEPTH, SIDES, ALIGNMENT = 64, DEEP = 512, MIRROR_TILE = 32 };

typedef struct GemmBlock {
  int64_t first[SIDES], size[SIDES];
} GemmBlock;

typedef struct Gemm {
  Context *cx;
  const Blas *blas;
  const Dense *dense;
  bool symmetric; /* only the blocks on and below the diagonal are computed */
} Gemm;

/* Calls the routine for the type of the product. */
#define CALL(g, routine, ...)                                                                      \
  (array_scalar((g)->dense->y) == F32 ? (g)->blas->cblas_s##routine(CBLAS_COL_MAJOR, __VA_ARGS__)  \
                                      : (g)->blas->cblas_d##routine(CBLAS_COL_MAJOR, __VA_ARGS__))

static int orientation(const Array *x) { return runs_along(x, 0) ? CBLAS_NO_TRANS : CBLAS_TRANS; }

static int64_t pitch(const Array *x) { return max64(x->layout.stride[0], x->layout.stride[1]); }

static bool fits_ints(const Array *x) {
  return max64(pitch(x), max64(x->shape.size[0], x->shape.size[1])) <= INT_MAX;
}

static double volume(const GemmBlock *b) {
  return (double)b->size[ROWS] * (double)b->size[COLUMNS] * (double)b->size[DEPTH];
}

static double area(const GemmBlock *b) {
  double m = (double)b->size[ROWS], n = (double)b->size[COLUMNS], k = (double)b->size[DEPTH];
  return m * k + k * n + m * n;
}

static bool is_diagonal(const Gemm *g, const GemmBlock *b) {
  return g->symmetric && b->first[ROWS] == b->first[COLUMNS];
}

static GemmBlock whole_of(const Dense *d) {
  return (GemmBlock){{0}, {d->y->shape.size[0], d->y->shape.size[1], d->a->shape.size[1]}};
}

static void *result_address(const Gemm *g, const GemmBlock *b) {
  return matrix_address(g->dense->y, b->first[ROWS], b->first[COLUMNS]);
}

static void call_blas(const Gemm *g, const GemmBlock *block, void *y, bool adds) {
  const Dense *d = g->dense;
  const int64_t *at = block->first;
  int m = (int)block->size[ROWS], n = (int)block->size[COLUMNS], k = (int)block->size[DEPTH];
  const void *a = matrix_address(d->a, at[ROWS], at[DEPTH]);
  const void *b = matrix_address(d->b, at[DEPTH], at[COLUMNS]);
  int a_form = orientation(d->a), a_pitch = (int)pitch(d->a);
  int b_form = orientation(d->b), b_pitch = (int)pitch(d->b);
  int height = (int)d->y->shape.size[0];
  if (n == 1) {
    bool plain = a_form == CBLAS_NO_TRANS;
    CALL(g, gemv, a_form, plain ? m : k, plain ? k : m, 1, a, a_pitch, b,
         (int)d->b->layout.stride[0], adds, y, 1);
  } else if (m == 1) {
    bool plain = b_form == CBLAS_NO_TRANS;
    CALL(g, gemv, plain ? CBLAS_TRANS : CBLAS_NO_TRANS, plain ? k : n, plain ? n : k, 1, b, b_pitch,
         a, (int)d->a->layout.stride[1], adds, y, height);
  } else if (is_diagonal(g, block)) {
    CALL(g, syrk, CBLAS_LOWER, a_form, n, k, 1, a, a_pitch, adds, y, height);
  } else {
    CALL(g, gemm, a_form, b_form, m, n, k, 1, a, a_pitch, b, b_pitch, adds, y, height);
  }
}

/* Cutting the depth costs least, as a BLAS goes through it in stages anyway. */
static int side_to_cut(const GemmBlock *b) {
  int wider = b->size[COLUMNS] >= b->size[ROWS] ? COLUMNS : ROWS;
  return b->size[DEPTH] > min64(b->size[wider], DEEP) ? DEPTH : wider;
}

/* Shortens a block along one side, and gives what was cut off. */
static GemmBlock halve(GemmBlock *b, int side) {
  GemmBlock rest = *b;
  b->size[side] = round_up(b->size[side] / 2, ALIGNMENT);
  rest.first[side] += b->size[side];
  rest.size[side] -= b->size[side];
  return rest;
}

static bool multiply(const Gemm *g, GemmBlock b) {
  bool diagonal = is_diagonal(g, &b);
  if (volume(&b) <= (diagonal ? 2 : 1) * BLOCK_VOLUME && area(&b) <= BLOCK_AREA) {
    call_blas(g, &b, result_address(g, &b), b.first[DEPTH] > 0);
    return watch_advance(g->cx, 0, (int64_t)(volume(&b) * (g->symmetric && !diagonal ? 2 : 1)));
  }
  int side = side_to_cut(&b);
  GemmBlock rest = halve(&b, side);
  if (!diagonal || side == DEPTH) return multiply(g, b) && multiply(g, rest);
  /* A square on the diagonal is now two halves. The top of the right one is not needed. */
  GemmBlock below = halve(&b, ROWS), corner = halve(&rest, ROWS);
  return multiply(g, b) && multiply(g, below) && multiply(g, corner);
}

#define MIRROR(T)                                                                                  \
  for (int64_t j = left; j < right; j++)                                                           \
    for (int64_t i = top; i < min64(top + MIRROR_TILE, j); i++)                                    \
  ((T *)y)[i + j * n] = ((T *)y)[j + i * n]

/* Copies the lower triangle to the upper, for some strips of columns. */
static void mirror_strips(void *arg, int worker, int64_t first, int64_t end) {
  const Array *result = arg;
  void *y = array_memory(result, 0);
  int64_t n = result->shape.size[0];
  (void)worker;
  for (int64_t left = first * MIRROR_TILE; left < end * MIRROR_TILE; left += MIRROR_TILE) {
    int64_t right = min64(left + MIRROR_TILE, n);
    for (int64_t top = 0; top < right; top += MIRROR_TILE) {
      if (array_scalar(result) == F32) MIRROR(float);
      else MIRROR(double);
    }
  }
}

static void mirror(Context *cx, const Array *y) {
  enum { GRAIN = 1 << 18 }; /* elements */
  int64_t n = y->shape.size[0];
  threads_run(cx, mirror_strips, (void *)y, 0, ceil_div(n, MIRROR_TILE),
              ceil_div(GRAIN, n * MIRROR_TILE));
}

const Blas *blas_for(Context *cx, const Dense *d) {
  return fits_ints(d->a) && fits_ints(d->b) && blas_threads_reserve(cx, 1) ? runtime_blas(cx)
                                                                           : NULL;
}

void blas_small(const Blas *blas, const Dense *d) {
  GemmBlock all = whole_of(d);
  call_blas(&(Gemm){.blas = blas, .dense = d}, &all, array_memory(d->y, 0), false);
}

/* A product in pieces of `width` along one side. Those of the depth each have a result of their
   own, a column of `partials`. */
typedef struct SharedGemm {
  const Gemm *gemm;
  GemmBlock all;
  int side;
  int64_t width, pieces;
  const Array *partials;
} SharedGemm;

/* The matrix is cut between its runs if there are enough of those, so that each piece is in one
   stretch of memory. */
static SharedGemm plan_pieces(const Gemm *g, const GemmBlock *b) {
  int side = b->size[COLUMNS] > 1 ? COLUMNS : ROWS;
  bool across = side == ROWS ? runs_along(g->dense->a, 0) : !runs_along(g->dense->b, 0);
  int64_t most = (int64_t)fmin(volume(b) / LEAST_PIECE, MAX_PIECES);
  if (across && b->size[DEPTH] >= DEEP / 2) {
    side = DEPTH;
    most = min64(most, b->size[DEPTH] / ALIGNMENT);
  }
  int64_t width = ceil_div(b->size[side], (int64_t)1 << floor_log2(max64(most, 1)));
  width = round_up(width, PIECE_STEP);
  return (SharedGemm){g, *b, side, width, ceil_div(b->size[side], width), NULL};
}

static void multiply_pieces(void *arg, int worker, int64_t first, int64_t end) {
  const SharedGemm *s = arg;
  for (int64_t k = first; k < end; k++) {
    GemmBlock b = s->all;
    b.first[s->side] = k * s->width;
    b.size[s->side] = min64(s->width, b.size[s->side] - k * s->width);
    void *y = s->partials ? matrix_address(s->partials, 0, k) : result_address(s->gemm, &b);
    call_blas(s->gemm, &b, y, false);
    watch_advance(s->gemm->cx, worker, (int64_t)volume(&b));
  }
}

static bool share(SharedGemm *s) {
  Context *cx = s->gemm->cx;
  const Array *y = s->gemm->dense->y;
  Shape columns = {2, {array_count(y), s->pieces}};
  if (s->side == DEPTH && s->pieces > 1 &&
      !(s->partials = array_new(cx, device_cpu(cx), y->type, &columns)))
    return false;
  if (!threads_run(cx, multiply_pieces, s, 0, s->pieces, 1)) return false;
  if (!s->partials) return true;
  SmallLines lines = {SMALL_SUM, array_scalar(y), array_count(y), s->pieces, 1};
  return small_reduce(&lines, array_memory(s->partials, 0), array_memory(y, 0));
}

static bool suits_sharing(const SharedGemm *s) {
  const Gemm *g = s->gemm;
  bool thin = s->all.size[ROWS] == 1 || s->all.size[COLUMNS] == 1;
  return thin && volume(&s->all) <= BLOCK_AREA * (double)s->pieces / 2 &&
         g->blas->openblas_set_num_threads &&
         blas_threads_reserve(g->cx, (int)min64(g->cx->settings.threads, s->pieces));
}

bool blas_dense(Context *cx, const Blas *blas, const Dense *d) {
  Gemm g = {cx, blas, d, is_transpose(d->a, d->b)};
  GemmBlock all = whole_of(d);
  SharedGemm pieces = plan_pieces(&g, &all);
  bool shared = suits_sharing(&pieces);
  HostLaunch launch = launch_begin(cx, "matmul blas", "matmul", volume(&all));
  bool held = blas_threads_hold(cx, shared ? 1 : cx->settings.threads);
  bool whole = shared ? share(&pieces) : multiply(&g, all);
  blas_threads_release(cx, held);
  if (whole && g.symmetric) mirror(cx, d->y);
  return launch_end(cx, launch) && whole;
}
