/* Elements in another order, and arrays end to end. */
#include <stdio.h>

#include "array/builder.h"
#include "array/eager.h"
#include "array/tiny.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/select/select.h"

/* Reversing every dimension reverses linear order. */
Array *array_reverse(Context *cx, const Array *x, Dims dims) {
  for (int d = 0; x && d < x->shape.rank; d++)
    if (dims >> d & 1) x = array_slice(cx, x, d, x->shape.size[d] - 1, x->shape.size[d], -1);
  return x ? array_convert(cx, x, x->type, false) : NULL;
}

/* The indices along a dimension, moved on by `shift`, which is less than its size. */
static Array *rotate(Context *cx, const Shape *shape, int d, int64_t shift) {
  Builder s;
  Box box = box_of(shape);
  box.first[d] -= shift;
  build_begin(&s, cx);
  int index = build_operand(&s, make_axis(cx, &box, d));
  int wrapped = build_op(&s, OP_ADD, index, build_integer(&s, shape->size[d]));
  index = arith_where(s.code, build_op(&s, OP_LT, index, code_int(s.code, I64, 1)), wrapped, index);
  return build_map(&s, type_of(I64), &index, true);
}

/* From 0, and less than the size. */
static int64_t shift_along(const Array *x, const Shape *shifts, int d) {
  int64_t size = x->shape.size[d], shift = d < shifts->rank && size ? shifts->size[d] % size : 0;
  return shift < 0 ? shift + size : shift;
}

/* Each dimension that moves is copied in two parts, which change places. */
static void copy_rotated(Array to, Array from, const Shape *shifts, int d) {
  if (d == from.shape.rank) {
    eager_copy(&to, &from);
    return;
  }
  int64_t size = from.shape.size[d], shift = shift_along(&from, shifts, d);
  Array after = to, last = from;
  after.shape.size[d] = from.shape.size[d] = size - shift;
  after.layout.offset += shift * to.layout.stride[d];
  copy_rotated(after, from, shifts, d + 1);
  to.shape.size[d] = last.shape.size[d] = shift;
  last.layout.offset += (size - shift) * from.layout.stride[d];
  if (shift) copy_rotated(to, last, shifts, d + 1);
}

Array *array_circshift(Context *cx, const Array *x, const Shape *shifts) {
  if (!tiny_prepare(cx, &x, 1)) return NULL;
  if (!cx->hints.device && eager_suits(cx, x)) {
    Array *y = array_new(cx, x->storage->device, x->type, &x->shape);
    if (y) copy_rotated(*y, *x, shifts, 0);
    return y;
  }
  IndexSet p = {.x = x, .shape = x->shape};
  Box box = box_of(&x->shape);
  for (int d = 0; d < x->shape.rank; d++) {
    int64_t shift = shift_along(x, shifts, d);
    p.indices[d] = shift ? rotate(cx, &x->shape, d, shift) : make_axis(cx, &box, d);
  }
  return indexset_gather(cx, &p);
}

static const Type *promote(Context *cx, const Type *type, const Array *part) {
  if (!type_congruent(type, part->type))
    return fail_null(cx, "cannot join elements of %s and %s", type_name(type).at,
                     type_name(part->type).at);
  if (part->storage) return type_promote(cx, type, part->type);
  if (is_tuple(type)) return type; /* a complex number or a 16-bit float */
  return number_promote(type, type_of(number_beside(array_scalar(part), type->scalars[0])));
}

/* Lua numbers come last, as they take their type from the arrays. */
static const Type *joint_type(Context *cx, const Array *const *parts, int64_t count) {
  const Type *type = NULL;
  for (int numbers = 0; numbers < 2; numbers++)
    for (int64_t k = 0; k < count; k++) {
      if ((parts[k]->storage == NULL) != numbers) continue;
      type = type ? promote(cx, type, parts[k]) : parts[k]->type;
      if (!type) return NULL;
    }
  return type;
}

static bool join_shapes(Context *cx, const Array *const *parts, int64_t count, int along,
                        Shape *s) {
  s->rank = along + 1;
  for (int d = 0; d < MAX_DIMS; d++) s->size[d] = d == along ? 0 : shape_size(&parts[0]->shape, d);
  for (int64_t k = 0; k < count; k++) {
    const Shape *own = &parts[k]->shape;
    for (int d = 0; d < MAX_DIMS; d++)
      if (d != along && shape_size(own, d) != s->size[d])
        return fail(cx,
                    "cannot join shapes %s and %s along dimension %d; the other sizes must match",
                    shape_name(&parts[0]->shape).at, shape_name(own).at, along + 1);
    if (own->rank > s->rank) s->rank = own->rank;
    s->size[along] = min64(s->size[along], MAX_ELEMENTS - 1) + shape_size(own, along);
  }
  return true;
}

static bool may_change(Scalar from, Scalar to) {
  if (!is_integer(from) || !is_integer(to) || from == to) return false;
  return scalar_size(to) <= scalar_size(from) || (is_signed(from) && !is_signed(to));
}

static int convert_exactly(Builder *s, int v, Scalar to, Op op) {
  Name message;
  int converted = arith_convert(s->code, v, to);
  if (!may_change(code_type(s->code, v), to)) return converted;
  int fits = build_op(s, OP_EQ, converted, v);
  if (op == OP_MIN || op == OP_MAX) {
    int end = code_const(s->code, to, op == OP_MIN ? scalar_highest(to) : scalar_lowest(to));
    int loses = build_op(s, op == OP_MIN ? OP_GT : OP_LT, v, end);
    converted = arith_where(s->code, loses, end, converted);
    fits = build_op(s, OP_OR, fits, loses);
  }
  snprintf(message.at, sizeof message.at,
           "%%s does not fit %s, the type of the result; convert to a wider one with astype",
           scalar_names[to]);
  build_check_value(s, fits, message.at, v);
  return converted;
}

/* Beside a u64, a Lua integer is its bits. */
const Array *array_convert_exactly(Context *cx, const Array *x, const Type *type, Op op) {
  Builder s;
  int scalars[MAX_WIDTH];
  bool checks = false;
  if (!x) return NULL;
  for (int k = 0; type_same_form(x->type, type) && k < type->width; k++)
    checks |= may_change(x->type->scalars[k], type->scalars[k]) &&
              (x->storage || type->scalars[k] != U64);
  if (!checks) return array_convert(cx, x, type, true);
  build_begin(&s, cx);
  build_operands(&s, x, scalars);
  for (int k = 0; k < type->width; k++)
    scalars[k] = convert_exactly(&s, scalars[k], type->scalars[k], op);
  return build_map(&s, type, scalars, true);
}

static bool write_parts(Context *cx, const Array *y, const Array *const *parts, int64_t count,
                        int d) {
  bool ok = true;
  for (int64_t k = 0, at = 0; ok && k < count; at += shape_size(&parts[k++]->shape, d)) {
    const struct Temp *mark = cx->temps;
    ok = array_write(cx, array_slice(cx, y, d, at, shape_size(&parts[k]->shape, d), 1),
                     array_convert_exactly(cx, parts[k], y->type, OP_ZIP));
    temps_release(cx, mark);
  }
  return ok;
}

/* It is stored, but lives nowhere if none of its parts lives anywhere. */
Array *array_cat(Context *cx, const Array *const *parts, int64_t count, int d) {
  Shape shape;
  Device *home;
  const Type *type = joint_type(cx, parts, count);
  if (!type || !join_shapes(cx, parts, count, d, &shape) ||
      !arrays_device(cx, parts, (int)count, &home))
    return NULL;
  Device *device = home ? home : device_default(cx);
  Array *y = device ? array_new(cx, device, type, &shape) : NULL;
  if (!y || !write_parts(cx, y, parts, count, d)) return NULL;
  y->storage->device = home;
  return y;
}
