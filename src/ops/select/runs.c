/* Runs of equal keys. As in sorting, NaNs are equal and the two zeros differ. */
#include "array/builder.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/scan/scan.h"
#include "ops/select/select.h"

enum { FIRSTS = -1, LASTS = 1 };

/* Whether each key is the first of its run, or the last: whether it has no equal on that side. */
static Array *mark_runs(Context *cx, const Array *keys, int side) {
  Builder s;
  int others[MAX_WIDTH];
  if (!(keys = array_widened(cx, keys))) return NULL;
  build_begin(&s, cx);
  int key = build_operand(&s, keys), at = build_operand(&s, make_range(cx, 1, 1, &keys->shape));
  int alone = build_op(&s, OP_EQ, at, build_integer(&s, side == FIRSTS ? 1 : array_count(keys)));
  int next = arith_where(s.code, alone, at, build_op(&s, OP_ADD, at, build_integer(&s, side)));
  build_load(&s, build_capture(&s, keys), next, others);
  for (int k = 0; k < keys->type->width && !s.failed; k++) {
    int differs = arith_unary(s.code, OP_NOT, build_op(&s, OP_SAME, key + k, others[k]));
    alone = build_op(&s, OP_OR, alone, differs);
  }
  return build_map(&s, type_of(BOOL), &alone, true);
}

Array *runs_keys(Context *cx, const Array *keys) {
  return keys ? mask_take(cx, keys, mark_runs(cx, keys, FIRSTS)) : NULL;
}

Array *runs_lengths(Context *cx, const Array *keys) {
  Builder s;
  const Array *ends = keys ? mask_find(cx, mark_runs(cx, keys, LASTS)) : NULL;
  if (!ends) return NULL;
  build_begin(&s, cx);
  int end = build_operand(&s, ends),
      previous = build_operand(&s, make_range(cx, 0, 1, &ends->shape));
  int length = build_var(&s, end), before;
  int branch = build_if(&s, arith_convert(s.code, previous, BOOL));
  build_load(&s, build_capture(&s, ends), previous, &before);
  build_set(&s, length, build_op(&s, OP_SUB, end, before));
  build_end(&s, branch);
  return array_copy(cx, build_map(&s, type_of(I64), &length, true));
}

/* On pairs of a value and whether a run starts within it, an operator that starts afresh with each
   run. It associates if `op` does, and never gives `op` the values of two runs. */
static bool make_restarting(Builder *s, const Operator *op, const Type *pair, Closure *c) {
  int inputs[2 * MAX_WIDTH], joined[MAX_WIDTH], results[MAX_WIDTH], width = op->value->width;
  int a = build_argument(s, pair), b = build_argument(s, pair);
  for (int k = 0; k < width; k++) {
    joined[k] = inputs[k] = a + k;
    inputs[width + k] = b + k;
    results[k] = build_var(s, b + k);
  }
  results[width] = build_op(s, OP_OR, a + width, b + width);
  int branch = build_if(s, arith_unary(s->code, OP_NOT, b + width));
  if (op->closure) build_call(s, op->closure, inputs, joined);
  else op->named->build(s->code, op->named->op, width, joined, inputs + width);
  for (int k = 0; k < width; k++)
    build_set(s, results[k], arith_convert(s->code, joined[k], op->value->scalars[k]));
  build_end(s, branch);
  return build_close(s, pair, results, c);
}

static Array *scan_runs(Context *cx, const Array *pairs, const Operator *op) {
  Builder s;
  Closure c;
  build_begin(&s, cx);
  if (!make_restarting(&s, op, pairs->type, &c)) return NULL;
  Operator restarting = {NULL, &c, pairs->type, pairs->type, ASSOCIATES};
  Array *totals = scan(cx, pairs, LINEAR, &restarting, NULL, false);
  function_release(c.function);
  return totals;
}

Array *runs_reduce(Context *cx, const Array *keys, const Array *values, const Operator *op) {
  values = array_convert(cx, array_broadcast(cx, values, &keys->shape), op->value, true);
  const Array *pairs = array_pair(cx, values, mark_runs(cx, keys, FIRSTS));
  const Array *totals = pairs ? scan_runs(cx, pairs, op) : NULL;
  return totals ? mask_take(cx, array_field(cx, totals, 0), mark_runs(cx, keys, LASTS)) : NULL;
}
