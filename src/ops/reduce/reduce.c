/*
** The front of every reduction. It brings the reduced dimensions together as lines, reduces the
** parts of those, and goes on with the partial results until one is left of each line. Sparse
** operands and overlapping windows have methods of their own.
*/
#include "ops/reduce/reduce.h"

#include "array/fusion.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/reduce/lines.h"
#include "ops/reduce/sliding.h"
#include "ops/reduce/small.h"
#include "ops/scan/scan.h"
#include "ops/sparse/reduce.h"

/* A reduction gives few threads to few elements. If those are costly, a map does them first. */
enum { COSTLY = 256, FEW = 1 << 20 };

Shape reduced_shape(const Shape *s, Dims dims) {
  Shape kept = *s;
  for (int d = 0; d < s->rank; d++)
    if (dims >> d & 1) kept.size[d] = 1;
  if (dims == ALL_DIMS) kept.rank = 0;
  return kept;
}

int64_t reduced_length(const Shape *s, Dims dims) {
  int64_t n = 1;
  for (int d = 0; d < s->rank; d++)
    if (dims >> d & 1) n *= s->size[d];
  return n;
}

Array *reduce_parts(Context *cx, Device *device, const Array *x, const Lines *l,
                    const Operator *op) {
  if (!x) return NULL;
  if (is_cpu(device)) return cpu_reduce_parts(cx, device, x, l, op);
  Shape shape = shape_vector(l->inner * lines_parts(l) * l->outer);
  Array *out = array_new(cx, device, op->value, &shape);
  Plan *p = out ? lower_elements(cx, device, x, op) : NULL;
  return p && gpu_reduce(cx, p, l, op, out) ? out : NULL;
}

static Array *reduce_lines(Context *cx, Device *device, const Array *x, Lines l,
                           const Operator *op) {
  l.part = is_cpu(device) ? cpu_reduce_part(cx, &l, op) : gpu_reduce_part(cx, device, &l, op);
  if (gpu_can_finish(cx, device, &l, op)) return gpu_reduce_whole(cx, device, x, &l, op);
  Array *partials = reduce_parts(cx, device, x, &l, op);
  l.length = lines_parts(&l);
  return partials && l.length > 1 ? reduce_lines(cx, device, partials, l, op) : partials;
}

bool reduce_find_lines(const Shape *s, Dims dims, Lines *l) {
  *l = (Lines){1, 1, 1, 0};
  for (int d = 0; d < s->rank; d++) {
    if (s->size[d] > 1 && dims >> d & 1 && l->outer > 1) return false;
    *(dims >> d & 1 ? &l->length : l->length > 1 ? &l->outer : &l->inner) *= s->size[d];
  }
  return true;
}

/* Brings the reduced dimensions together. The first stays first, as memory runs along it. */
static const Array *arrange(Context *cx, const Array *x, Dims dims, Lines *l) {
  if (reduce_find_lines(&x->shape, dims, l)) return x;
  int order[MAX_DIMS], count = 0;
  Dims moved = 0;
  for (int pass = 0; pass < 2; pass++)
    for (int d = 0; d < x->shape.rank; d++) {
      if (((dims >> d ^ dims) & 1) != (Dims)pass) continue;
      moved |= (dims >> d & 1) << count;
      order[count++] = d;
    }
  x = array_permute(cx, x, order);
  if (x) reduce_find_lines(&x->shape, moved, l);
  return x;
}

static Array *reduce_nothing(Context *cx, Device *device, const Shape *shape, const Operator *op,
                             const Array *init) {
  bool has = true;
  if (shape_count(shape) == 0) return array_new(cx, device, op->value, shape);
  if (!init) init = operator_identity(cx, op, &has);
  if (!has)
    return fail_null(
        cx, "cannot reduce an empty array with an operator that has no identity; give init");
  return array_compute(cx, array_broadcast(cx, init, shape), device);
}

/* An array of the result's size will do in any shape. */
static const Array *fit_init(Context *cx, const Array *init, const Shape *shape, const Type *type) {
  init = array_convert(cx, init, type, true);
  if (!init || array_count(init) == shape_count(shape)) return array_reshape(cx, init, shape);
  if (init->shape.rank == 0) return array_broadcast(cx, init, shape);
  return fail_null(cx, "init has shape %s, but the result has shape %s",
                   shape_name(&init->shape).at, shape_name(shape).at);
}

static const Array *ease(Context *cx, Device *device, const Array *x) {
  const Node *n = x->storage ? x->storage->node : NULL;
  if (n && n->weight.cost >= COSTLY && array_count(x) <= FEW &&
      array_count(x) * type_size(x->type) <= 8 * FEW)
    return array_compute(cx, x, device);
  fusion_settle(cx, x, device);
  return x;
}

static Array *join_init(Context *cx, Device *device, Array *totals, const Operator *op,
                        const Array *init) {
  return totals && init
             ? fold_lines(cx, device, totals, (Lines){array_count(totals), 1, 1, 0}, op, init)
             : totals;
}

static bool is_small_reduction(const Operator *op) {
  return op->order == COMMUTES &&
         (op->named == combiner_of(OP_ADD) || op->named == combiner_of(OP_MIN) ||
          op->named == combiner_of(OP_MAX));
}

static Array *reduce_some(Context *cx, Device *device, const Array *x, Dims dims,
                          const Operator *op, const Array *init) {
  Lines l;
  Array *small;
  if (is_small_reduction(op) && small_try(cx, x, dims,
                                          op->named->op == OP_ADD   ? SMALL_SUM
                                          : op->named->op == OP_MIN ? SMALL_MIN
                                                                    : SMALL_MAX,
                                          &small))
    return join_init(cx, device, small, op, init);
  if (op->named && op->order != SEQUENTIAL && sparse_underlies(x, dims))
    return join_init(cx, device, sparse_reduce(cx, x, dims, op), op, init);
  Sliding windows;
  if (op->named && op->order == COMMUTES && sliding_find(x, dims, &windows))
    return join_init(cx, device, sliding_reduce(cx, device, x, dims, op, windows), op, init);
  x = ease(cx, device, x);
  x = x ? arrange(cx, x, dims, &l) : NULL;
  if (!x) return NULL;
  if (op->order == SEQUENTIAL) return fold_lines(cx, device, x, l, op, init);
  return join_init(cx, device, reduce_lines(cx, device, x, l, op), op, init);
}

Array *reduce(Context *cx, const Array *x, Dims dims, const Operator *op, const Array *init) {
  x = array_convert(cx, x, op->item, true);
  Device *device = x ? operator_place(cx, op, x, init) : NULL;
  if (!device) return NULL;
  Shape shape = reduced_shape(&x->shape, dims);
  if (init && !(init = fit_init(cx, init, &shape, op->value))) return NULL;
  if (array_count(x) == 0) return reduce_nothing(cx, device, &shape, op, init);
  Array *result = reduce_some(cx, device, x, dims, op, init);
  if (result) result->shape = shape;
  if (result) result->layout = layout_dense(&shape);
  return result;
}

Array *reduce_with(Context *cx, const Array *x, Dims dims, Op op) {
  return x ? reduce(cx, x, dims, &(Operator){combiner_of(op), NULL, x->type, x->type, COMMUTES},
                    NULL)
           : NULL;
}
