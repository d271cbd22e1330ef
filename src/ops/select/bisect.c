/*
** Unlike a search of sorted elements, this compares as numbers do, so that -0.0 is in a bin that
** starts at 0.0. It has no loop and no branch, so the searches of neighbouring elements overlap.
*/
#include "ops/select/bisect.h"

int build_bisection(Builder *s, int v, const Array *edges, int start, int64_t span) {
  int array = build_capture(s, edges);
  for (; span > 1; span -= span / 2) {
    int middle = build_op(s, OP_ADD, start, build_integer(s, span / 2));
    int edge = build_get(s, build_place(s, array, &middle, 1, NULL), 0);
    start = arith_where(s->code, build_op(s, OP_LE, edge, v), middle, start);
  }
  return start;
}

Array *array_bisect(Context *cx, const Array *x, const Array *edges, const Array *starts,
                    int64_t span) {
  Builder s;
  build_begin(&s, cx);
  int v = build_operand(&s, x), start = arith_convert(s.code, build_operand(&s, starts), I64);
  int found = build_bisection(&s, v, edges, start, span);
  return build_map(&s, type_of(I64), &found, false);
}
