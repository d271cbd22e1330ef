/*
** Ranges and indices are layouts over a counter, and operators on those, so they take no memory. A
** random element is a function of the seed and its linear index alone.
*/
#include "ops/make/make.h"

#include <float.h>
#include <math.h>

#include "array/node.h"
#include "array/view.h"
#include "array/write.h"

Box box_of(const Shape *shape) { return (Box){*shape, {1, 1, 1, 1, 1, 1, 1, 1}}; }

static Array *real(Context *cx, double v) { return array_number(cx, F64, (Word){.f64 = v}); }
static Array *bits(Context *cx, uint64_t v) { return array_number(cx, U64, (Word){v}); }

static Array *value(Context *cx, Op op, const Array *a, const Array *b, const Array *c) {
  return array_apply(cx, op, (const Array *[]){a, b, c}, false);
}

Array *make_range(Context *cx, int64_t first, int64_t step, const Shape *shape) {
  Layout layout = layout_dense(shape);
  layout.offset = first;
  for (int d = 0; d < shape->rank; d++) layout.stride[d] *= step;
  return array_counter(cx, shape, &layout);
}

/* Marked at each step, so that fusion never stores a part. */
static Array *as_source(Array *x) {
  if (x) x->storage->source = true;
  return x;
}

/* first + k * step. It subtracts, as taking 0.0 away keeps the sign of a first element of -0.0. */
static Array *progression(Context *cx, double first, double step, int64_t n) {
  Shape shape = shape_vector(n);
  const Array *counter = make_range(cx, 0, step > 0 ? -1 : 1, &shape);
  Array *steps = as_source(value(cx, OP_MUL, counter, real(cx, fabs(step)), NULL));
  return as_source(value(cx, OP_SUB, real(cx, first), steps, NULL));
}

/* `before` for the first `count` elements of a vector of `n`, and `after` for the rest. */
static Array *splice(Context *cx, int64_t n, int64_t count, const Array *before,
                     const Array *after) {
  Shape shape = shape_vector(n);
  const Array *limit = array_number(cx, I64, (Word){.i = count});
  const Array *early = as_source(value(cx, OP_LT, make_range(cx, 0, 1, &shape), limit, NULL));
  return as_source(value(cx, OP_WHERE, early, before, after));
}

/* Whether element k is `last` but for rounding: that of each end, of the step times k, and of the
   arithmetic. Where floats are too coarse for that to be small beside a step, they are taken as
   they are. */
static bool reaches(double first, double last, double step, double k) {
  double ends = fmax(fabs(first), fabs(last));
  double slack = 2 * DBL_EPSILON * ends + 2 * DBL_EPSILON * fabs(k * step);
  return fabs(first + k * step - last) <= fmin(slack, fabs(step) / 256);
}

/* Such a range is worked out at half its size, which is exact. */
static bool overflows(double first, double last) { return isfinite(last) && isinf(last - first); }

double float_range_length(double first, double last, double step) {
  if (overflows(first, last)) return float_range_length(first / 2, last / 2, step / 2);
  double steps = (last - first) / step, nearest = round(steps);
  return (reaches(first, last, step, nearest) ? nearest : floor(steps)) + 1;
}

static bool passes(double element, double last, double step) {
  return step > 0 ? element > last : element < last;
}

Array *make_float_range(Context *cx, double first, double last, double step, int64_t n) {
  if (overflows(first, last)) {
    const Array *halves = make_float_range(cx, first / 2, last / 2, step / 2, n);
    return as_source(value(cx, OP_MUL, halves, real(cx, 2), NULL));
  }
  Array *elements = progression(cx, first, step, n);
  double end = (double)(n - 1);
  int64_t kept = n - (n > 0 && first + end * step != last && reaches(first, last, step, end));
  while (kept > 0 && passes(first + (double)(kept - 1) * step, last, step)) kept--;
  return kept == n ? elements : splice(cx, n, kept, elements, real(cx, last));
}

/* Each half is measured from its own end, which makes both ends exact. */
Array *make_linspace(Context *cx, double first, double last, int64_t n) {
  double gaps = n > 1 ? (double)(n - 1) : 1;
  double step = isfinite(last - first) ? (last - first) / gaps : last / gaps - first / gaps;
  Array *down = array_slice(cx, progression(cx, last, -step, n), 0, n - 1, n, -1);
  return splice(cx, n, (n + 1) / 2, progression(cx, first, step, n), down);
}

Array *make_axis(Context *cx, const Box *box, int d) {
  Layout layout = {.offset = box->first[d]};
  layout.stride[d] = 1;
  return array_counter(cx, &box->shape, &layout);
}

Array *make_indices(Context *cx, const Box *box) {
  const Array *axes[MAX_DIMS];
  Field fields[MAX_DIMS];
  for (int d = 0; d < box->shape.rank; d++) {
    axes[d] = make_axis(cx, box, d);
    fields[d] = (Field){NULL, type_of(I64)};
  }
  Formula zip = {.op = OP_ZIP, .type = type_tuple(cx, fields, box->shape.rank)};
  return as_source(node_new(cx, &zip, axes, box->shape.rank));
}

Array *make_source(Context *cx, Array *x, const Type *type) {
  if (x && type && type != x->type) x = as_source(array_convert(cx, x, type, false));
  if (x) x->storage->device = cx->hints.device;
  return x;
}

/* A rank of a job gets a value, so that it can split one that is too large to store. */
static Array *produce(Context *cx, const Array *x) {
  if (!x || !cx->settings.is_rank) return array_copy(cx, x);
  Device *device = arrays_place(cx, &x, 1);
  Array *y = device ? array_convert(cx, x, x->type, false) : NULL;
  if (y) y->storage->device = device;
  return y;
}

Array *make_full(Context *cx, const Shape *shape, const Array *value) {
  return shape_check(cx, shape) ? produce(cx, array_broadcast(cx, value, shape)) : NULL;
}

/* Every `step`th draw, from number `first`. */
static Array *draws(Context *cx, Op op, const Shape *shape, Scalar type, uint64_t seed,
                    int64_t first, int64_t step) {
  const Array *operands[] = {bits(cx, seed), make_range(cx, first, step, shape)};
  return node_new(cx, &(Formula){.op = op, .type = type_of(type), .live = true}, operands, 2);
}

/* A complex number takes two draws, and if normal has variance 1. A uniform 16-bit float is kept
   from rounding up to 1. */
Array *make_random(Context *cx, Op op, const Shape *shape, const Type *type, uint64_t seed) {
  Scalar domain = type_domain(type);
  const Array *x = draws(cx, op, shape, domain, seed, 1, type->width);
  if (is_complex(type))
    x = array_binary(cx, OP_COMPLEX, x, draws(cx, op, shape, domain, seed, 2, 2));
  if (is_complex(type) && op == OP_NORMAL) x = array_binary(cx, OP_MUL, x, real(cx, M_SQRT1_2));
  if (is_half(type) && op == OP_UNIFORM)
    x = array_binary(cx, OP_MIN, x, real(cx, type == &type_f16 ? 1 - 0x1p-11 : 1 - 0x1p-8));
  return produce(cx, array_convert(cx, x, type, true));
}

Array *make_random_integers(Context *cx, const Shape *shape, const Type *type, uint64_t seed,
                            uint64_t low, uint64_t high) {
  const Array *operands[] = {bits(cx, seed), make_range(cx, 1, 1, shape), bits(cx, high - low + 1)};
  const Array *drawn =
      node_new(cx, &(Formula){.op = OP_DRAW, .type = type_of(U64), .live = true}, operands, 3);
  const Array *signed_sum =
      array_convert(cx, array_binary(cx, OP_ADD, drawn, bits(cx, low)), type_of(I64), true);
  return produce(cx, array_convert(cx, signed_sum, type, true));
}
