/*
** Dense products on the CPU. A worker takes a tile of the result, and goes through the depth in
** stages. In each it copies a strip of `a`, one cache line high, and multiplies that by COLUMNS
** columns of `b` at a time, with the sums in registers.
*/
#include "base/watch.h"
#include "device/profile.h"
#include "device/threads.h"
#include "ir/dispatch.h"
#include "ops/product/methods.h"
#include "prelude/c.h"

enum {
  LINE = 64, /* bytes */
  COLUMNS = 6,
  STAGE = 256, /* a strip then fits the first cache, and a tile's part of `b` the second */
  TILE_ROWS = 128,
  TILE_COLUMNS = 16 * COLUMNS,
  GRAIN = 1 << 18 /* the fewest multiplications worth another thread */
};

/* A part of the product. Strides are in elements. */
typedef struct Strip {
  const void *a, *b;
  void *y;
  int64_t a_down, a_across, b_down, b_across, y_across;
  int64_t rows, columns, depth;
  bool adds; /* to what `y` holds */
} Strip;

#define T f32
#define R(name) name##_f32
#include "ops/product/strip.h"
#define T f64
#define R(name) name##_f64
#include "ops/product/strip.h"
#define T u64
#define R(name) name##_u64
#include "ops/product/strip.h"

INLINE void product_strip_body(Scalar type, const Strip *s) {
  if (type == F32) strip_f32(s);
  else if (type == F64) strip_f64(s);
  else strip_u64(s);
}

DISPATCHED(product_strip, (Scalar type, const Strip *s), (type, s))

#define TINY(T)                                                                                    \
  for (int64_t j = 0; j < n; j++)                                                                  \
    for (int64_t i = 0; i < m; i++) {                                                              \
      T sum = 0;                                                                                   \
      for (int64_t k = 0; k < depth; k++)                                                          \
        sum += ((const T *)a)[i * as[0] + k * as[1]] * ((const T *)b)[k * bs[0] + j * bs[1]];      \
      ((T *)y)[i + j * m] = sum;                                                                   \
    }

bool cpu_tiny(Context *cx, const Dense *d) {
  const int64_t *as = d->a->layout.stride, *bs = d->b->layout.stride;
  const int64_t m = d->y->shape.size[0], n = d->y->shape.size[1], depth = d->a->shape.size[1];
  const void *a = array_memory(d->a, 0), *b = array_memory(d->b, 0);
  void *restrict y = array_memory(d->y, 0);
  HostLaunch launch = launch_begin(cx, "matmul", "matmul", 1);
  switch (array_scalar(d->y)) {
  case F32: TINY(f32) break;
  case F64: TINY(f64) break;
  default: TINY(u64) break;
  }
  return launch_end(cx, launch);
}

typedef struct Tiles {
  Context *cx;
  const Dense *dense;
} Tiles;

/* Gives the multiplications that it did. */
static int64_t do_stage(const Dense *d, int64_t top, int64_t left, int64_t k) {
  const int64_t *a = d->a->layout.stride, *b = d->b->layout.stride, *size = d->y->shape.size;
  int64_t depth = min64(STAGE, d->a->shape.size[1] - k), bottom = min64(top + TILE_ROWS, size[0]);
  int64_t height = LINE / scalar_size(array_scalar(d->y));
  int64_t columns = min64(TILE_COLUMNS, size[1] - left);
  for (int64_t i = top; i < bottom; i += height)
    product_strip(array_scalar(d->y),
                  &(Strip){matrix_address(d->a, i, k), matrix_address(d->b, k, left),
                           matrix_address(d->y, i, left), a[0], a[1], b[0], b[1], size[0],
                           min64(height, bottom - i), columns, depth, k > 0});
  return (bottom - top) * columns * depth;
}

static void do_tiles(void *arg, int worker, int64_t first, int64_t end) {
  const Tiles *all = arg;
  const Dense *d = all->dense;
  int64_t down = ceil_div(d->y->shape.size[0], TILE_ROWS);
  for (int64_t t = first; t < end; t++)
    for (int64_t k = 0; k < d->a->shape.size[1]; k += STAGE)
      if (!watch_advance(all->cx, worker,
                         do_stage(d, t % down * TILE_ROWS, t / down * TILE_COLUMNS, k)))
        return;
}

bool cpu_dense(Context *cx, const Dense *d) {
  const int64_t *size = d->y->shape.size;
  int64_t tiles = ceil_div(size[0], TILE_ROWS) * ceil_div(size[1], TILE_COLUMNS);
  int64_t grain = ceil_div(GRAIN, array_count(d->y) / tiles * d->a->shape.size[1]);
  HostLaunch launch =
      launch_begin(cx, "matmul", "matmul", (double)array_count(d->y) * (double)d->a->shape.size[1]);
  threads_run(cx, do_tiles, &(Tiles){cx, d}, 0, tiles,
              array_count(d->y) < cx->hints.switch_below ? tiles : grain);
  return launch_end(cx, launch);
}
