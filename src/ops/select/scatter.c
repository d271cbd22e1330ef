/*
** Combining into an index set, by atomic updates. Many updates to a small array would wait for
** each other, so they are shared among copies of it, which are then reduced. On a GPU the copies of
** a very small one are in shared memory.
*/
#include "array/view.h"
#include "array/write.h"
#include "exec/job.h"
#include "ir/loops.h"
#include "ops/make/make.h"
#include "ops/select/gpu_scatter.h"
#include "ops/select/indexset.h"

enum {
  MANY_UPDATES = 1 << 14,
  UPDATES_EACH = 16, /* for an element of a copy, on average */
  ATOMIC_COST = 8,   /* in elements copied */
  MAX_COPIES = 256,
  MAX_COPIED = 1 << 20 /* elements in all the copies */
};

static Op update_of(Op op) {
  switch (op) {
  case OP_ADD: return OP_ATOMIC_ADD;
  case OP_MUL: return OP_ATOMIC_MUL;
  case OP_MIN: return OP_ATOMIC_MIN;
  case OP_MAX: return OP_ATOMIC_MAX;
  case OP_AND: return OP_ATOMIC_AND;
  case OP_OR: return OP_ATOMIC_OR;
  default: return OP_ATOMIC_XOR;
  }
}

/* A sum of booleans is true if any is. */
static Op operator_for(Op op, Scalar type) { return type == BOOL && op == OP_ADD ? OP_OR : op; }

/* `s` has the indices into `target`. */
static void add_updates(Builder *s, const Array *target, const int *indices, const Array *values,
                        Op op) {
  int value = build_operand(s, values);
  for (int k = 0; k < target->type->width; k++) {
    int array = build_capture(s, array_plane(s->cx, target, k));
    build_update(s, update_of(operator_for(op, target->type->scalars[k])),
                 build_place(s, array, indices, target->shape.rank, NULL), value + k);
  }
}

/* Floats round by the order of their updates, so on the CPU one thread makes them all. */
static bool combine_in_place(Context *cx, IndexSet p, const Array *values, Op op) {
  Builder s;
  int indices[MAX_DIMS];
  int64_t switch_below = cx->hints.switch_below;
  bool rounds =
      (op == OP_ADD || op == OP_MUL) && (type_holds(p.x->type, F32) || type_holds(p.x->type, F64));
  values = indexset_prepare(cx, &p, values);
  if (!values) return false;
  indexset_build(&s, cx, &p, indices);
  if (rounds && is_cpu(indexset_place(cx, &p, values))) cx->hints.switch_below = INT64_MAX;
  add_updates(&s, p.x, indices, values, op);
  bool ok = indexset_write(&s, &p);
  cx->hints.switch_below = switch_below;
  return ok;
}

/* What leaves `element` as it is when combined with it. For a float sum that is -0.0. */
static int neutral(Builder *s, Op op, int element) {
  Scalar type = code_type(s->code, element);
  if (op == OP_ADD && is_float(type)) return code_real(s->code, type, -0.0);
  if (op == OP_ADD || op == OP_XOR || op == OP_MUL) return code_int(s->code, type, op == OP_MUL);
  return element;
}

/* Copies along a new last dimension, which reduce to `x`. */
static Array *make_copies(Context *cx, Device *device, const Array *x, int64_t count, Op op) {
  Builder s;
  Box box = box_of(&x->shape);
  int scalars[MAX_WIDTH];
  box.shape.size[box.shape.rank++] = count;
  build_begin(&s, cx);
  int old = build_operand(&s, x), copy = build_operand(&s, make_axis(cx, &box, x->shape.rank));
  int first = build_op(&s, OP_EQ, copy, code_int(s.code, I64, 1));
  for (int k = 0; k < x->type->width; k++)
    scalars[k] = arith_where(s.code, first, old + k, neutral(&s, op, old + k));
  return array_compute(cx, build_map(&s, x->type, scalars, true), device);
}

/* On a GPU neighbouring updates run together, so they take the copies in turn. */
static bool gpu_fill_copies(Context *cx, const IndexSet *p, const Array *values, Op op,
                            const Array *copies) {
  Builder s;
  int indices[MAX_DIMS], rank = p->x->shape.rank;
  indexset_build(&s, cx, p, indices);
  int position = build_operand(&s, make_range(cx, 0, 1, &p->shape));
  int copy = build_op(&s, OP_AND, position, build_integer(&s, copies->shape.size[rank] - 1));
  indices[rank] = build_op(&s, OP_ADD, copy, code_int(s.code, I64, 1));
  add_updates(&s, copies, indices, values, op);
  return build_run(&s);
}

/* Pairs of a linear index from 0 and a value. */
static Array *list_updates(Context *cx, const IndexSet *p, const Array *values) {
  Builder s;
  int indices[MAX_DIMS];
  Layout dense = layout_dense(&p->x->shape);
  indexset_build(&s, cx, p, indices);
  int at = code_int(s.code, I64, 0);
  for (int d = 0; d < p->x->shape.rank; d++) {
    int steps = build_op(&s, OP_SUB, indices[d], code_int(s.code, I64, 1));
    if (d > 0) steps = build_op(&s, OP_MUL, steps, build_integer(&s, dense.stride[d]));
    at = build_op(&s, OP_ADD, at, steps);
  }
  return array_pair(cx, build_map(&s, type_of(I64), &at, true), values);
}

typedef struct Replicas {
  const Array *copies;
  Op op;
  int64_t size, updates, share; /* of a copy; in all; and for each copy */
} Replicas;

/* After an error the indices may be anything. */
static void fill_copies(Worker *w, const void *arg, int64_t copy, int64_t last) {
  const Replicas *s = arg;
  Scalar type = array_scalar(s->copies);
  for (int64_t size = scalar_size(type); copy < last; copy++) {
    char *base = (char *)array_memory(s->copies, 0) + copy * s->size * size;
    for (int64_t i = copy * s->share, end = min64(i + s->share, s->updates), n; i < end; i += n) {
      n = min64(TILE, end - i);
      Planes some = worker_fetch(w, i, n, 1, n);
      if (w->job->failed || worker_stopped(w)) return;
      loops_scatter(s->op, type, n, base, (const int64_t *)some.base[0] + some.at,
                    (const char *)some.base[1] + some.at * size);
    }
  }
}

/* On the CPU one thread fills a copy from a stretch of the updates, so it needs no atomics. */
static bool cpu_fill_copies(Context *cx, const IndexSet *p, const Array *values, Op op,
                            const Array *copies) {
  int64_t count = copies->shape.size[p->x->shape.rank], updates = shape_count(&p->shape);
  for (int k = 0; k < copies->type->width; k++) {
    Job job;
    Replicas s = {array_plane(cx, copies, k), operator_for(op, copies->type->scalars[k]),
                  array_count(p->x), updates, ceil_div(updates, count)};
    const Array *list = s.copies ? list_updates(cx, p, array_plane(cx, values, k)) : NULL;
    Plan *plan = list ? lower_elements(cx, device_cpu(cx), list, NULL) : NULL;
    if (!plan || !job_open(cx, plan, &job) || !job_run(&job, "scatter", fill_copies, &s, count))
      return false;
  }
  return true;
}

/* Nothing is written until the end, so the indices and the values can stay lazy. */
static bool combine_in_copies(Context *cx, const IndexSet *p, const Array *values, Op op,
                              Device *device, int64_t count) {
  values = indexset_fit(cx, p, values);
  const Array *copies = values ? make_copies(cx, device, p->x, count, op) : NULL;
  if (!copies || !(is_cpu(device) ? cpu_fill_copies : gpu_fill_copies)(cx, p, values, op, copies))
    return false;
  if (count > 1) copies = reduce_with(cx, copies, (Dims)1 << p->x->shape.rank, op);
  return array_write(cx, p->x, copies);
}

static bool combine_in_shared_memory(Context *cx, const IndexSet *p, const Array *values, Op op,
                                     Device *device) {
  values = indexset_fit(cx, p, values);
  const Array *bins = values ? array_compute(cx, p->x, device) : NULL;
  for (int k = 0; bins && k < bins->type->width; k++)
    if (!gpu_scatter(cx, array_plane(cx, bins, k), list_updates(cx, p, array_plane(cx, values, k)),
                     operator_for(op, bins->type->scalars[k])))
      return false;
  return array_deliver(cx, p->x, bins);
}

/* A power of two, or 0 to work in place. On the CPU even one copy is quicker than atomics. */
static int64_t choose_copies(const IndexSet *p, const Device *device) {
  int64_t updates = shape_count(&p->shape), size = array_count(p->x);
  if (updates < MANY_UPDATES || size == 0 || p->x->shape.rank == MAX_DIMS) return 0;
  int64_t most = min64(min64(updates / UPDATES_EACH, MAX_COPIED) / size, MAX_COPIES);
  if (most >= 2) return (int64_t)1 << floor_log2(most);
  return is_cpu(device) && updates >= size / ATOMIC_COST;
}

/* There are no atomics on 16-bit floats, so the updates go to a copy in f32. */
static bool combine_widened(Context *cx, IndexSet p, const Array *values, Op op, Device *device) {
  const Array *x = p.x;
  return (p.x = array_compute(cx, array_widened(cx, x), device)) &&
         indexset_combine(cx, &p, values, op) && array_write(cx, x, p.x);
}

bool indexset_combine(Context *cx, const IndexSet *p, const Array *values, Op op) {
  Operator checked;
  Device *device = indexset_place(cx, p, values);
  if (device && type_widened(cx, p->x->type) != p->x->type)
    return combine_widened(cx, *p, values, op, device);
  if (op == OP_MUL && is_complex(p->x->type))
    return fail(cx, "\"*\" cannot scatter complex numbers; use reduce_by_key or groupby");
  if (!device || !operator_named(cx, combiner_of(op), p->x->type, NULL, p->x->type, &checked))
    return false;
  if ((op == OP_MIN || op == OP_MAX) && is_integer(array_scalar(values)) &&
      is_integer(array_scalar(p->x)) && !is_tuple(values->type))
    values = array_convert_exactly(cx, values, p->x->type, op);
  int64_t copies = choose_copies(p, device);
  if (copies && gpu_scatter_suits(device, p->x->type, array_count(p->x)))
    return combine_in_shared_memory(cx, p, values, op, device);
  return copies ? combine_in_copies(cx, p, values, op, device, copies)
                : combine_in_place(cx, *p, values, op);
}
