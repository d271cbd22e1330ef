/*
** Reduce, then scan. The parts of each line are reduced, an exclusive scan of those totals gives
** each part its carry, and every part is scanned from its own. A device that can scan in a single
** pass does so instead. An operator that need not associate has one part to a line.
*/
#include "ops/scan/scan.h"

#include "array/fusion.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/reduce/reduce.h"

enum { LONG_SERIAL_LINE = 1 << 14 };

static Array *run_pass(Context *cx, Device *device, const Array *x, const Operator *op, Pass pass,
                       Array *out) {
  Plan *p = out ? lower_elements(cx, device, x, op) : NULL;
  pass.out = out;
  return p && (is_cpu(device) ? cpu_scan(cx, p, &pass) : gpu_scan(cx, p, op, &pass)) ? out : NULL;
}

static const Array *pack(Context *cx, Device *device, const Array *x) {
  return x && array_is_packed(x) && x->storage->buffer->device == device
             ? x
             : array_compute(cx, x, device);
}

Array *fold_lines(Context *cx, Device *device, const Array *x, Lines l, const Operator *op,
                  const Array *init) {
  Shape shape = shape_vector(l.inner * l.outer);
  l.part = l.length;
  init = pack(cx, device, init);
  return init ? run_pass(cx, device, x, op, (Pass){l, SCAN_SEEDED | SCAN_TOTAL, init, NULL, NULL},
                         array_new(cx, device, op->value, &shape))
              : NULL;
}

static int64_t choose_part(const Context *cx, const Device *device, const Lines *l,
                           const Operator *op) {
  if (op->order == SEQUENTIAL) return l->length;
  return is_cpu(device) ? cpu_scan_part(cx, l) : gpu_scan_part(cx, device, l, op);
}

/* The carries are an exclusive scan of the parts' totals. Without seeds, a line's first is unused.
   The result is allocated first, so that one too large fails before a pass over the input. */
static Array *scan_lines(Context *cx, Device *device, const Array *x, Lines l, const Operator *op,
                         const Array *seeds, bool exclusive) {
  Array *out = array_new(cx, device, op->value, &x->shape);
  if (!out) return NULL;
  const Array *carries = seeds, *states = NULL;
  int64_t tile = is_cpu(device) ? 0 : gpu_single_pass_tile(cx, device, &l, op);
  l.part = choose_part(cx, device, &l, op);
  if (l.part < l.length && tile) {
    l.part = tile;
    Shape words = shape_vector(gpu_state_words(&l, op));
    states =
        array_compute(cx, array_broadcast(cx, array_number(cx, U64, (Word){0}), &words), device);
    if (!states) return NULL;
  } else if (l.part < l.length) {
    const Array *totals = reduce_parts(cx, device, x, &l, op);
    carries = totals ? scan_lines(cx, device, totals, (Lines){l.inner, lines_parts(&l), l.outer, 0},
                                  op, seeds, true)
                     : NULL;
    if (!carries) return NULL;
  }
  int mode = (seeds ? SCAN_SEEDED : 0) | (exclusive ? SCAN_EXCLUSIVE : 0);
  return run_pass(cx, device, x, op, (Pass){l, mode, carries, NULL, states}, out);
}

static Lines find_lines(const Shape *s, int along) {
  Lines l = {1, 1, 1, 0};
  for (int d = 0; d < s->rank; d++)
    *(along == LINEAR || d == along ? &l.length : d < along ? &l.inner : &l.outer) *= s->size[d];
  return l;
}

static const Array *make_seeds(Context *cx, Device *device, const Lines *l, const Operator *op,
                               const Array *init) {
  Shape shape = shape_vector(l->inner * l->outer);
  bool has = true;
  if (!init) init = operator_identity(cx, op, &has);
  if (!has) return fail_null(cx, "an exclusive scan needs init, as this operator has no identity");
  if (init && init->shape.rank > 0)
    return fail_null(cx, "init must be one element, not an array of shape %s",
                     shape_name(&init->shape).at);
  return array_compute(cx, array_broadcast(cx, array_convert(cx, init, op->value, true), &shape),
                       device);
}

/* A scan reads its input twice, so the CPU first transposes one that lies across memory. */
static const Array *straighten(Context *cx, Device *device, const Array *x) {
  enum { WORTHWHILE = 1 << 14 };
  if (!is_cpu(device) || x->shape.rank < 2 || array_count(x) < WORTHWHILE ||
      !device_has_room(cx, device, 2 * min64(array_count(x), 1L << 48) * type_size(x->type)))
    return x;
  const Plan *p = lower_elements(cx, device, x, NULL);
  if (!p) return NULL;
  return job_crossing(p) ? array_compute_settled(cx, x, device) : x;
}

Array *scan(Context *cx, const Array *x, int d, const Operator *op, const Array *init,
            bool exclusive) {
  x = array_convert(cx, x, op->item, true);
  Device *device = x ? operator_place(cx, op, x, init) : NULL;
  if (!device) return NULL;
  if (array_count(x) == 0) return array_new(cx, device, op->value, &x->shape);
  Lines l = find_lines(&x->shape, d);
  const Array *seeds = init || exclusive ? make_seeds(cx, device, &l, op, init) : NULL;
  if ((init || exclusive) && !seeds) return NULL;
  if (op->order == SEQUENTIAL && !is_cpu(device) && l.length >= LONG_SERIAL_LINE)
    context_warn(cx, WARN_SERIAL,
                 "accumulate runs left to right, one GPU thread to a line; if the operator allows "
                 "it, pass associative = true");
  fusion_settle(cx, x, device);
  x = straighten(cx, device, x);
  return x ? scan_lines(cx, device, x, l, op, seeds, exclusive) : NULL;
}
