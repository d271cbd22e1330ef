/*
** Products on a GPU. A dense one is cut into square tiles of the result, and along its depth too if
** those are too few to fill the device. A sparse one is cut along its merge path, and a second
** launch adds what the pieces carry over to each other.
*/
#include "array/view.h"
#include "array/write.h"
#include "exec/grid.h"
#include "gpu/product.h"
#include "ops/product/methods.h"
#include "ops/reduce/reduce.h"

enum {
  THREADS = 256,
  BLOCKS_PER_UNIT = 2, /* of the dense kernel */
  LEAST_SLICE = 256,   /* of the depth */
  TERMS_PER_COST = 4,  /* a tile reuses what it loads, so its terms are cheap */
  FIXUP_THREADS = 64,
  PATH_VECTOR = 7 /* odd, so that threads start in different banks of shared memory */
};

static const Skeleton gemm = {"matmul", {"gpu/product.h", "gpu/gemm.c"}};
static const Skeleton path = {"sparse matmul", {"gpu/product.h", "gpu/merge_path.c"}};
static const Skeleton fixup = {"sparse matmul carries", {"gpu/product.h", "gpu/merge_fixup.c"}};

/* A kernel's arguments. `work` counts about as a map's elements do. */
typedef struct ProductLaunch {
  Grid grid;
  int64_t work;
  const Array *const *arrays;
  int array_count;
  const int64_t *params;
  int param_count;
} ProductLaunch;

/* Integers are all handled as u64, which wraps. */
static Scalar kernel_scalar(const Array *x) {
  return array_scalar(x) == I64 ? U64 : array_scalar(x);
}

/* The parameters begin with where each array starts. */
static Plan *open_launch(Context *cx, ProductLaunch *r) {
  GridArguments a = {.work = r->work};
  for (int k = 0; k < r->array_count; k++) {
    grid_add_buffer(&a, r->arrays[k]->storage->buffer, kernel_scalar(r->arrays[k]));
    grid_add_param(&a, (uint64_t)array_start(r->arrays[k], 0));
  }
  for (int k = 0; k < r->param_count; k++) grid_add_param(&a, (uint64_t)r->params[k]);
  return grid_open_plain(cx, &a, &r->grid);
}

static int most_threads(const Array *x) {
  return (int)min64(THREADS, x->storage->buffer->device->target.max_threads);
}

static int allowed_threads(const ProductLaunch *r) { return r->grid.kernel->program->max_threads; }

/* A tile's threads form a square, whose side is part of the text. */
static int choose_side(const Dense *d, int threads) {
  int side = 1 << floor_log2(threads) / 2,
      shared = d->y->storage->buffer->device->target.shared_bytes;
  while (side > 1 && 4 * GEMM_STAGE * (2 * side + 1) * PACK_BYTES > shared) side /= 2;
  return side;
}

static int64_t choose_slice(const Device *device, int64_t tiles, int64_t depth) {
  int64_t slices =
      clamp64(BLOCKS_PER_UNIT * (int64_t)device->units / tiles, 1, max64(depth / LEAST_SLICE, 1));
  return round_up(ceil_div(depth, slices), GEMM_STAGE);
}

static bool run_gemm(Context *cx, const Dense *d, int most) {
  const int64_t *a = d->a->layout.stride, *b = d->b->layout.stride, *size = d->y->shape.size;
  Device *device = d->y->storage->buffer->device;
  int side = choose_side(d, most), threads = side * side;
  int edge = 2 * side * PACK_BYTES / scalar_size(array_scalar(d->y));
  int64_t depth = d->a->shape.size[1], tiles = ceil_div(size[0], edge) * ceil_div(size[1], edge);
  int64_t slice = choose_slice(device, tiles, depth), slices = ceil_div(depth, slice);
  const Array *y = slices > 1
                       ? array_new(cx, device, d->y->type, &(Shape){3, {size[0], size[1], slices}})
                       : d->y;
  if (!y) return false;
  const Array *arrays[] = {y, d->a, d->b};
  const int64_t params[] = {size[0], size[1], depth, slice, a[0], a[1], b[0], b[1]};
  ProductLaunch r = {
      {.skeleton = &gemm, .vector = side, .most_threads = threads, .cost = slice / TERMS_PER_COST},
      array_count(y),
      arrays,
      COUNT_OF(arrays),
      params,
      COUNT_OF(params)};
  Plan *p = open_launch(cx, &r);
  if (!p) return false;
  if (allowed_threads(&r) < threads) return run_gemm(cx, d, allowed_threads(&r));
  if (!grid_run(cx, p, &r.grid, threads, tiles * slices, 1)) return false;
  return slices == 1 ||
         array_deliver(cx, d->y,
                       array_reshape(cx, reduce_with(cx, y, 1 << 2, OP_ADD), &d->y->shape));
}

bool gpu_dense(Context *cx, const Dense *d) {
  return run_gemm(cx, d, grid_threads(cx, THREADS, most_threads(d->y)));
}

static bool run_fixup(Context *cx, const Compressed *c, const Sums *s, int64_t pieces) {
  const Array *arrays[] = {s->y, s->carries, s->carried};
  const int64_t params[] = {pieces, c->block, c->lines};
  ProductLaunch r = {{.skeleton = &fixup, .vector = 1, .most_threads = FIXUP_THREADS},
                     array_count(s->carries),
                     arrays,
                     COUNT_OF(arrays),
                     params,
                     COUNT_OF(params)};
  Plan *p = open_launch(cx, &r);
  if (!p) return false;
  int threads = grid_threads(cx, FIXUP_THREADS, (int)min64(FIXUP_THREADS, allowed_threads(&r)));
  return grid_run(cx, p, &r.grid, threads, array_count(s->carries), 1);
}

static Array *run_path(Context *cx, const Compressed *c, int threads) {
  int64_t entries = array_count(c->indices);
  int64_t pieces = ceil_div(c->lines + entries, threads * PATH_VECTOR);
  Sums s;
  if (!sums_new(cx, c, pieces, &s)) return NULL;
  const Array *arrays[] = {s.y, s.carries, s.carried, c->marks, c->indices, c->values, c->x};
  const int64_t params[] = {pieces, c->block, c->lines, entries, c->x->shape.size[0], c->coo};
  ProductLaunch r = {{.skeleton = &path, .vector = PATH_VECTOR, .most_threads = most_threads(c->x)},
                     array_count(s.y) + array_count(c->values) * c->shape.size[1],
                     arrays,
                     COUNT_OF(arrays),
                     params,
                     COUNT_OF(params)};
  Plan *p = open_launch(cx, &r);
  if (!p) return NULL;
  if (allowed_threads(&r) < threads) return run_path(cx, c, allowed_threads(&r));
  if (!grid_run(cx, p, &r.grid, threads, array_count(s.carries), 1)) return NULL;
  return pieces == 1 || run_fixup(cx, c, &s, pieces) ? s.y : NULL;
}

Array *gpu_rows(Context *cx, const Compressed *c) {
  return run_path(cx, c, grid_threads(cx, THREADS, most_threads(c->x)));
}
