/* Products of batches of dense matrices. */
#include "array/view.h"
#include "array/write.h"
#include "base/watch.h"
#include "device/blas_threads.h"
#include "device/profile.h"
#include "device/threads.h"
#include "ops/product/methods.h"
#include "ops/product/product.h"
#include "ops/product/unrolled.h"
#include "ops/reduce/reduce.h"

/* In multiplications for one member. From LARGE on, one member is work enough for a launch. */
enum { UNROLLED = 128, GRAIN = 1 << 16, LARGE = 1 << 18, MODERATE = 1 << 22 };

/* This many members can keep our threads busy. */
enum { MANY = 8 };

typedef struct BatchProduct {
  Context *cx;
  Device *device;
  const Type *type;
  Shape shape;   /* of the result */
  Shape members; /* the same, with the batch as one dimension */
  int64_t depth;
  const struct Blas *blas;
  const Array *a, *b, *y; /* stored, with the batch as one dimension */
} BatchProduct;

static double volume(const BatchProduct *p) {
  return (double)p->shape.size[0] * (double)p->shape.size[1] * (double)p->depth;
}

static bool is_unrolled(const BatchProduct *p) {
  int64_t m = p->shape.size[0], n = p->shape.size[1];
  return volume(p) <= UNROLLED && max64(m * n, max64(m, n) * p->depth) <= MAX_UNROLLED;
}

static Array *multiply_unrolled(const BatchProduct *p, const Array *a, const Array *b) {
  Builder s;
  int left[MAX_UNROLLED], right[MAX_UNROLLED], sums[MAX_UNROLLED];
  int64_t m = p->shape.size[0];
  Array *y = array_new(p->cx, p->device, p->type, &p->shape);
  build_begin(&s, p->cx);
  unrolled_load(&s, p->device, a, p->type, left);
  unrolled_load(&s, p->device, b, p->type, right);
  for (int64_t j = 0; j < p->shape.size[1]; j++)
    for (int64_t k = 0; k < p->depth; k++)
      for (int64_t i = 0; i < m; i++) {
        int term = build_op(&s, OP_MUL, left[i + k * m], right[k + j * p->depth]);
        sums[i + j * m] = k ? build_op(&s, OP_ADD, sums[i + j * m], term) : term;
      }
  unrolled_store(&s, y, sums);
  return build_run(&s) ? y : NULL;
}

/* Stores an operand so that each member runs along one dimension, and stretches it to the batch.
   That makes copies of members only if some dimensions stretch and others do not. */
static const Array *stored_members(const BatchProduct *p, const Array *x) {
  Context *cx = p->cx;
  Shape whole = p->shape, own = p->members;
  for (int d = 0; d < 2; d++) whole.size[d] = own.size[d] = x->shape.size[d];
  Shape flat = own;
  if (array_count(x) == own.size[0] * own.size[1]) flat.size[2] = 1;
  else x = array_broadcast(cx, x, &whole);
  x = array_reshape(cx, array_convert(cx, x, p->type, true), &flat);
  if (x && !(array_is_plain(x) && x->storage->buffer->device == p->device &&
             (runs_along(x, 0) || runs_along(x, 1))))
    x = array_compute(cx, x, p->device);
  return array_broadcast(cx, x, &own);
}

/* A view that holds no reference. */
static Array member_of(const Array *x, int64_t i) {
  Array one = *x;
  one.shape.rank = 2;
  one.layout.offset += i * x->layout.stride[2];
  return one;
}

static void multiply_members(void *arg, int worker, int64_t first, int64_t end) {
  const BatchProduct *p = arg;
  for (int64_t i = first; i < end; i++) {
    Array a = member_of(p->a, i), b = member_of(p->b, i), y = member_of(p->y, i);
    blas_small(p->blas, &(Dense){&a, &b, &y});
  }
  watch_advance(p->cx, worker, end - first);
}

/* Whether our threads take whole members, and the BLAS uses none of its own. */
static bool is_shared(const BatchProduct *p) {
  return p->blas && volume(p) <= (p->members.size[2] >= MANY ? MODERATE : LARGE) &&
         blas_threads_reserve(p->cx, p->cx->settings.threads);
}

static bool share_members(BatchProduct *p) {
  HostLaunch launch = launch_begin(p->cx, "matmul blas", "matmul", (double)p->members.size[2]);
  bool held = blas_threads_hold(p->cx, 1);
  threads_run(p->cx, multiply_members, p, 0, p->members.size[2],
              ceil_div(GRAIN, (int64_t)volume(p)));
  blas_threads_release(p->cx, held);
  return launch_end(p->cx, launch);
}

static bool multiply_in_turn(const BatchProduct *p) {
  bool ok = true;
  for (int64_t i = 0; ok && i < p->members.size[2]; i++) {
    const struct Temp *mark = p->cx->temps;
    Array a = member_of(p->a, i), b = member_of(p->b, i), y = member_of(p->y, i);
    ok = p->blas ? blas_dense(p->cx, p->blas, &(Dense){&a, &b, &y})
                 : array_write(p->cx, &y, product(p->cx, &a, &b));
    temps_release(p->cx, mark);
  }
  return ok;
}

static Array *sum_terms(const BatchProduct *p) {
  int64_t m = p->shape.size[0], n = p->shape.size[1], count = p->members.size[2];
  const Array *a = array_reshape(p->cx, p->a, &(Shape){4, {m, p->depth, 1, count}});
  const Array *b = array_reshape(p->cx, p->b, &(Shape){4, {1, p->depth, n, count}});
  return reduce_with(p->cx, array_binary(p->cx, OP_MUL, a, b), 1 << 1, OP_ADD);
}

static const Array *multiply_stored(BatchProduct *p, const Array *a, const Array *b) {
  if (!(p->a = stored_members(p, a)) || !(p->b = stored_members(p, b))) return NULL;
  if (is_cpu(p->device) && is_float(p->type->scalars[0]))
    p->blas = blas_for(p->cx, &(Dense){p->a, p->b, NULL});
  if (!p->blas && volume(p) < LARGE) return sum_terms(p);
  if (!(p->y = array_new(p->cx, p->device, p->type, &p->members))) return NULL;
  return (is_shared(p) ? share_members(p) : multiply_in_turn(p)) ? p->y : NULL;
}

/* One matrix on the left takes all the columns of the batch at once. */
static const Array *multiply_batches(BatchProduct *p, const Array *a, const Array *b) {
  Context *cx = p->cx;
  int64_t m = p->shape.size[0];
  if (shape_count(&p->shape) == 0 || p->depth == 0)
    return array_compute(cx, array_broadcast(cx, array_whole(cx, p->type, 0), &p->shape),
                         p->device);
  if (array_count(a) == m * p->depth)
    return product(cx, array_reshape(cx, a, &(Shape){2, {m, p->depth}}),
                   array_reshape(cx, b, &(Shape){2, {p->depth, array_count(b) / p->depth}}));
  return is_unrolled(p) ? multiply_unrolled(p, a, b) : multiply_stored(p, a, b);
}

Array *batch_product(Context *cx, const Array *a, const Array *b) {
  BatchProduct p = {.cx = cx, .type = product_type(a, b), .depth = a->shape.size[1]};
  Shape batch = batch_of(&a->shape), other = batch_of(&b->shape);
  bool vector = b->shape.rank == 1;
  if (!shape_broadcast(cx, &batch, &other))
    return fail_null(cx, "the batches of shapes %s and %s do not broadcast",
                     shape_name(&a->shape).at, shape_name(&b->shape).at);
  p.shape = (Shape){2, {a->shape.size[0], shape_size(&b->shape, 1)}};
  Shape result = {vector ? 1 : 2, {p.shape.size[0], p.shape.size[1]}};
  for (int d = 0; d < batch.rank; d++)
    p.shape.size[p.shape.rank++] = result.size[result.rank++] = batch.size[d];
  if (vector) b = array_reshape(cx, b, &(Shape){2, {p.depth, 1}});
  if (!b || !shape_check(cx, &p.shape)) return NULL;
  p.members = (Shape){3, {p.shape.size[0], p.shape.size[1], shape_count(&batch)}};
  p.device = arrays_place(cx, (const Array *[]){a, b}, 2);
  return p.device ? array_reshape(cx, multiply_batches(&p, a, b), &result) : NULL;
}
