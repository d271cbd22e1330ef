/*
** Arrays made larger by a rule for each index: padded, tiled or stretched. The result is one
** gather whose indices are computed in range, so it has no check and stores nothing.
*/
#include "array/builder.h"
#include "ops/make/make.h"
#include "ops/select/select.h"

static int constant(Builder *s, int64_t v) { return code_int(s->code, I64, v); }

/* `i` modulo `period`. Within one period of either end, that needs no division. */
static int wrap(Builder *s, int i, int64_t period, bool near) {
  int size = build_integer(s, period);
  if (!near) return build_op(s, OP_MOD, i, size);
  i = arith_where(s->code, build_op(s, OP_LT, i, constant(s, 0)), build_op(s, OP_ADD, i, size), i);
  return arith_where(s->code, build_op(s, OP_LT, i, size), i, build_op(s, OP_SUB, i, size));
}

/* The index from 0 that is read for `i`, in a dimension of `size` that has grown to `grown`. */
static int source_index(Builder *s, Extension mode, int i, int64_t size, int64_t grown) {
  if (mode == EXTEND_STRETCH) return build_op(s, OP_IDIV, i, build_integer(s, grown / size));
  if (mode == EXTEND_WRAP) return wrap(s, i, size, grown - size <= size);
  int last = build_integer(s, size - 1);
  if (mode != EXTEND_REFLECT || size == 1)
    return build_op(s, OP_MIN, build_op(s, OP_MAX, i, constant(s, 0)), last);
  i = grown - size < size ? arith_unary(s->code, OP_ABS, i) : wrap(s, i, 2 * (size - 1), false);
  return build_op(s, OP_MIN, i, build_op(s, OP_SUB, build_op(s, OP_ADD, last, last), i));
}

/* Nothing can be read from an empty array, but the result still lives where that does. */
static Array *fill_only(Context *cx, const Array *x, const Shape *shape, const Array *fill) {
  if (!fill && shape_count(shape) > 0)
    return fail_null(cx, "an empty array has no elements to extend it with");
  if (!fill) fill = array_whole(cx, x->type, 0);
  Array *y = node_new(cx, &(Formula){.op = OP_ZIP, .type = x->type, .shape = shape}, &fill, 1);
  if (y) y->storage->device = array_device(x);
  return y;
}

Array *array_extend(Context *cx, const Array *x, Extension mode, const Shape *shape,
                    const int64_t *before, const Array *fill) {
  Builder s;
  int indices[MAX_DIMS], scalars[MAX_WIDTH], filler[MAX_WIDTH];
  if (!shape_check(cx, shape)) return NULL;
  if (array_count(x) == 0 || shape_count(shape) == 0) return fill_only(cx, x, shape, fill);
  Box box = box_of(shape);
  build_begin(&s, cx);
  s.shape = shape;
  int inside = code_int(s.code, BOOL, true);
  for (int d = 0; d < shape->rank; d++) {
    bool grows = shape->size[d] != x->shape.size[d];
    if (grows) box.first[d] = -before[d];
    int i = indices[d] = build_operand(&s, make_axis(cx, &box, d));
    if (!grows) continue;
    int source = source_index(&s, mode, i, x->shape.size[d], shape->size[d]);
    if (fill) inside = build_op(&s, OP_AND, inside, build_op(&s, OP_EQ, source, i));
    indices[d] = build_op(&s, OP_ADD, source, constant(&s, 1));
  }
  int place = build_place(&s, build_capture(&s, x), indices, shape->rank, NULL);
  if (fill) build_operands(&s, fill, filler);
  for (int k = 0; k < x->type->width; k++) {
    scalars[k] = build_get(&s, place, k);
    if (fill) scalars[k] = arith_where(s.code, inside, scalars[k], filler[k]);
  }
  return build_map(&s, x->type, scalars, false);
}
