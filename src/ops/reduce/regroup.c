/*
** How the CPU gets at the elements of a reduction. Fetching them in linear order is slow in two
** cases, and each has another way that groups the operands exactly as cpu.c does:
**
**   - Very short lines become one map over their slices, whose vectors run across the lines.
**   - An input that lies across memory is transposed in tiles, a slab at a time, into the cache.
*/
#include "array/builder.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/reduce/lines.h"

enum {
  WORTHWHILE = 1 << 14, /* elements; fewer do not repay a kernel of their own */
  SHORT_LINE = 12,      /* scalars that are unrolled, if they are contiguous */
  SMALL_BLOCK = 16,     /* or if they span several dimensions, as in pooling */
  FEW_ROWS = 3,         /* elements that are in any case */
  UNROLLED_SIZE = 400,  /* instructions */
  UNROLLED_STREAMS = 32,
  SLAB = 1 << 17, /* elements, unless it must be longer */
  MAX_SLAB = 1 << 21,
  SLAB_COLUMNS = 16 /* at least, so that whole cache lines are used */
};

/* Dimensions first..end-1, along which the lines run. */
typedef struct GroupExtent {
  int first, end;
} GroupExtent;

static bool find_extent(const Shape *s, const Lines *l, GroupExtent *e) {
  int64_t count = 1;
  for (e->first = 0; e->first < s->rank && (count < l->inner || s->size[e->first] == 1); e->first++)
    count *= s->size[e->first];
  if (count != l->inner) return false;
  for (e->end = e->first; e->end < s->rank && count < l->inner * l->length; e->end++)
    count *= s->size[e->end];
  return count == l->inner * l->length;
}

static bool is_short(const Array *x, const Lines *l, GroupExtent e) {
  if (l->length <= FEW_ROWS) return true;
  if (x->type->width > 1) return false;
  return e.end - e.first > 1 ? l->length <= SMALL_BLOCK : l->inner == 1 && l->length <= SHORT_LINE;
}

/* An estimate counts a shared part each time, so the exact weight is found. */
static bool unrolls(Context *cx, const Array *x, const Lines *l, const Operator *op,
                    GroupExtent *e) {
  if (!op->named || op->value != x->type || l->length < 2 || !cpu_is_left_to_right(l, op) ||
      !find_extent(&x->shape, l, e) || !is_short(x, l, *e))
    return false;
  Weight w = {.size = x->type->width, .streams = x->type->width};
  if (x->storage->node) w = x->storage->node->weight;
  if (x->storage->node && !lower_weigh(cx, x, &w)) return false;
  return w.size * l->length <= UNROLLED_SIZE && w.streams * l->length <= UNROLLED_STREAMS;
}

/* Element `i` of every line. */
static const Array *slice_lines(Context *cx, const Array *x, GroupExtent e, int64_t i) {
  const Shape *s = &x->shape;
  for (int d = e.first; d < e.end; i /= s->size[d++])
    x = array_slice(cx, x, d, i % s->size[d], 1, 1);
  return x;
}

static Array *reduce_unrolled(Context *cx, Device *device, const Array *x, int64_t length,
                              GroupExtent e, const Operator *op) {
  int total[MAX_WIDTH], next[MAX_WIDTH];
  Builder s;
  build_begin(&s, cx);
  build_operands(&s, slice_lines(cx, x, e, 0), total);
  for (int64_t i = 1; i < length; i++) {
    build_operands(&s, slice_lines(cx, x, e, i), next);
    if (!s.failed) op->named->build(s.code, op->named->op, x->type->width, total, next);
  }
  return array_flatten(cx,
                       array_compute_settled(cx, build_map(&s, op->value, total, true), device));
}

/* The input of a reduction, as columns: its slices along the last dimension that has several. */
typedef struct Slabs {
  Device *device;
  const Array *x, *out;
  const Operator *op;
  int last;
  int64_t column, most; /* elements in a column, and in a slab */
} Slabs;

static bool plan_slabs(const Context *cx, Slabs *s, const Lines *l) {
  const Shape *shape = &s->x->shape;
  s->last = shape->rank - 1;
  while (shape->size[s->last] == 1) s->last--;
  s->column = lines_count(l) / shape->size[s->last];
  s->most = max64(SLAB, l->inner * min64(l->part, l->length));
  s->most = max64(s->most, s->column * min64(SLAB_COLUMNS, shape->size[s->last]));
  return s->most <= MAX_SLAB && device_has_room(cx, s->device, 4 * s->most * type_size(s->x->type));
}

/* Reduces the elements from `first` that make these lines, to the result from `slot`. */
static bool reduce_slab(Context *cx, const Slabs *s, int64_t first, const Lines *l, int64_t slot) {
  const struct Temp *mark = cx->temps;
  int64_t count = lines_count(l), left = first / s->column;
  int64_t columns = ceil_div(first + count, s->column) - left;
  const Array *slab = array_slice(cx, s->x, s->last, left, columns, 1);
  slab = array_flatten(cx, array_compute_settled(cx, slab, s->device));
  slab = array_slice(cx, slab, 0, first - left * s->column, count, 1);
  const Array *out = array_slice(cx, s->out, 0, slot, l->inner * lines_parts(l) * l->outer, 1);
  Plan *p = slab && out ? lower_elements(cx, s->device, slab, s->op) : NULL;
  bool ok = p && cpu_reduce(cx, p, l, out);
  temps_release(cx, mark);
  return ok;
}

/* A slab is some whole lines, or else some whole parts of the same lines. */
static bool reduce_slabs(Context *cx, const Slabs *s, const Lines *l) {
  int64_t outer = max64(s->most / (l->inner * l->length), 1), length = l->length;
  if (l->inner * length > s->most) length = s->most / (l->inner * l->part) * l->part;
  bool ok = true;
  watch_begin(cx, "reduce",
              2.0 * (double)(ceil_div(l->outer, outer) * ceil_div(l->length, length)));
  for (int64_t j = 0; ok && j < l->outer; j += outer)
    for (int64_t i = 0; ok && i < l->length; i += length) {
      Lines some = {l->inner, min64(length, l->length - i), min64(outer, l->outer - j), l->part};
      ok = reduce_slab(cx, s, (j * l->length + i) * l->inner, &some,
                       (j * lines_parts(l) + i / l->part) * l->inner);
    }
  return watch_end(cx) && ok;
}

Array *cpu_reduce_parts(Context *cx, Device *device, const Array *x, const Lines *l,
                        const Operator *op) {
  bool large = lines_count(l) >= WORTHWHILE;
  GroupExtent e;
  if (large && unrolls(cx, x, l, op, &e)) return reduce_unrolled(cx, device, x, l->length, e, op);
  Shape shape = shape_vector(l->inner * lines_parts(l) * l->outer);
  Array *out = array_new(cx, device, op->value, &shape);
  Plan *p = out ? lower_elements(cx, device, x, op) : NULL;
  if (!p) return NULL;
  Slabs s = {.device = device, .x = x, .out = out, .op = op};
  bool crosses = large && job_crossing(p) && plan_slabs(cx, &s, l);
  return (crosses ? reduce_slabs(cx, &s, l) : cpu_reduce(cx, p, l, out)) ? out : NULL;
}
