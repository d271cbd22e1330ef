/*
** The method of van Herk, and of Gil and Werman, whose cost does not depend on the window. The
** windows are taken in groups that all overlap the group's first. Each is then a suffix of that
** first window, followed by the tails that it and those before it have added. One scan gives all
** the suffixes, and another the runs of tails. Nothing is subtracted, so any operator will do,
** nothing cancels, and a NaN reaches only the windows that hold it.
*/
#include "ops/reduce/sliding.h"

#include "array/builder.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/scan/scan.h"

enum {
  LEAST_OVERLAP = 16, /* windows that share an element; with fewer, each is as quickly reduced */
  LEAST_WORK = 1 << 14,
  MAX_VISITS = 256
};

/* Looks through elementwise nodes, so that `windows * 2` slides as `windows` does. The first
   array that moves sets the step. */
static bool slides(const Array *x, Sliding *s, int *visits) {
  if (!x->storage) return true;
  int64_t within = x->layout.stride[s->within], across = x->layout.stride[s->across];
  if (within == 0 && across == 0) return true;
  int64_t step = within != 0 && across % within == 0 ? across / within : 0;
  if (step > 0 && step < x->shape.size[s->within] && (!s->step || s->step == step)) {
    s->step = step;
    return true;
  }
  const Node *n = x->storage->node;
  if (!n || n->arity == 0 || ++*visits > MAX_VISITS) return false;
  for (int k = 0; k < n->arity; k++) {
    const Array *operand = &n->operands[k].array;
    Array shown = *operand;
    shown.shape = x->shape;
    if (operand->storage &&
        !layout_compose(&x->shape, &x->layout, &n->shape, &operand->layout, &shown.layout))
      return false;
    if (!slides(&shown, s, visits)) return false;
  }
  return true;
}

bool sliding_find(const Array *x, Dims dims, Sliding *s) {
  const int64_t *size = x->shape.size;
  if (array_count(x) < LEAST_WORK) return false;
  for (int d = 0; d < x->shape.rank; d++)
    for (int e = 0; dims >> d & 1 && e < x->shape.rank; e++) {
      int visits = 0;
      *s = (Sliding){d, e, 0};
      if (!(dims >> e & 1) && min64(size[d], size[e]) >= LEAST_OVERLAP && slides(x, s, &visits) &&
          s->step && size[d] / s->step >= LEAST_OVERLAP)
        return true;
    }
  return false;
}

/* `x` has one index within each window. This spreads the windows of a group along that dimension,
   and leaves the groups across. */
static Array *regroup(Context *cx, const Array *x, const Sliding *s, int64_t group) {
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  y->shape.size[s->within] = group;
  y->layout.stride[s->within] = y->layout.stride[s->across];
  y->shape.size[s->across] /= group;
  y->layout.stride[s->across] *= group;
  return y;
}

static const Array *reduce_if_needed(Context *cx, const Array *x, Dims dims, const Operator *op) {
  return x && reduced_length(&x->shape, dims) > 1 ? reduce(cx, x, dims, op, NULL) : x;
}

static Array *combine(Context *cx, const Operator *op, const Array *a, const Array *b) {
  Builder builder;
  int left[MAX_WIDTH], right[MAX_WIDTH];
  if (!a || !b) return NULL;
  build_begin(&builder, cx);
  build_operands(&builder, a, left);
  build_operands(&builder, b, right);
  op->named->build(builder.code, op->named->op, op->value->width, left, right);
  return build_map(&builder, op->value, left, true);
}

/* The windows of `x` make whole groups.
   Any other reduced dimensions go first, and may slide too. */
static bool reduce_groups(Context *cx, const Array *x, Dims dims, const Operator *op,
                          const Sliding *s, int64_t group, const Array *out) {
  if (!x || !(out = regroup(cx, out, s, group))) return false;
  int d = s->within;
  int64_t width = x->shape.size[d], groups = x->shape.size[s->across] / group;
  const Array *firsts = array_slice(cx, x, s->across, 0, groups, group);
  firsts = reduce_if_needed(cx, firsts, dims & ~((Dims)1 << d), op);
  const Array *suffixes =
      scan(cx, array_slice(cx, firsts, d, width - 1, width, -1), d, op, NULL, false);
  suffixes = array_slice(cx, suffixes, d, width - 1, group, -s->step);
  if (!array_write(cx, array_slice(cx, out, d, 0, 1, 1), array_slice(cx, suffixes, d, 0, 1, 1)))
    return false;
  if (group == 1) return true;
  const Array *tails = array_slice(cx, x, d, width - s->step, s->step, 1);
  tails = regroup(cx, reduce_if_needed(cx, tails, dims, op), s, group);
  const Array *runs = scan(cx, array_slice(cx, tails, d, 1, group - 1, 1), d, op, NULL, false);
  return array_write(cx, array_slice(cx, out, d, 1, group - 1, 1),
                     combine(cx, op, array_slice(cx, suffixes, d, 1, group - 1, 1), runs));
}

/* The windows that are left over make one smaller group. */
Array *sliding_reduce(Context *cx, Device *device, const Array *x, Dims dims, const Operator *op,
                      Sliding s) {
  Shape kept = reduced_shape(&x->shape, dims);
  Array *out = array_new(cx, device, op->value, &kept);
  int64_t count = x->shape.size[s.across], group = x->shape.size[s.within] / s.step;
  if (!out || !(x = array_at(cx, x, device))) return NULL;
  for (int64_t done = 0, n; done < count; done += n) {
    const struct Temp *mark = cx->temps;
    group = min64(group, count - done);
    n = (count - done) / group * group;
    bool ok = reduce_groups(cx, array_slice(cx, x, s.across, done, n, 1), dims, op, &s, group,
                            array_slice(cx, out, s.across, done, n, 1));
    temps_release(cx, mark);
    if (!ok) return NULL;
  }
  return out;
}
