/* Views that show an element more than once, and values that read the same bytes another way. */
#include <inttypes.h>

#include "array/interleave.h"
#include "array/node.h"
#include "array/view.h"
#include "array/write.h"
#include "lua/argument.h"
#include "lua/element.h"
#include "ops/sparse/sparse.h"

static const Array *check_dense(Frame *f) {
  const Array *x = check_array(f, 1);
  if (is_sparse(x)) frame_error(f, "takes no sparse array; convert it with :todense()");
  return x;
}

static int push_readonly(Frame *f, Array *view) {
  if (view) view->readonly = true;
  return push_array(f, view);
}

static int broadcast(Frame *f) {
  const Array *x = check_dense(f);
  if (lua_type(f->L, 3) == LUA_TNUMBER) frame_error(f, "a shape is one list, as in {3, 4}");
  check_no_more(f, 2);
  Shape shape = check_shape(f, 2);
  return push_readonly(f, array_broadcast(f->cx, x, &shape));
}

/* One step for all the dimensions, or a list of them. */
static Shape check_steps(Frame *f, int index, int rank) {
  Shape steps = index ? check_sizes(f, index, "step") : shape_vector(1);
  if (!index || !lua_istable(f->L, index))
    for (; steps.rank < rank; steps.rank++) steps.size[steps.rank] = steps.size[0];
  else if (steps.rank != rank)
    frame_error(f, "step must be an integer, or list one for each of the %d dimensions", rank);
  for (int d = 0; d < rank; d++)
    if (steps.size[d] < 1) frame_error(f, "step must be at least 1, not %" PRId64, steps.size[d]);
  return steps;
}

static int windows(Frame *f) {
  const Array *x = check_dense(f);
  Options o = check_options(f, 3, TAKES(step));
  Shape sizes = check_sizes(f, 2, "the window's size");
  if (sizes.rank == 1 && shape_is_vector(&x->shape)) x = array_flatten(f->cx, x);
  frame_check(f, x);
  if (sizes.rank != x->shape.rank)
    frame_error(f, "an array of shape %s needs a list of %d sizes, one for each dimension",
                shape_name(&x->shape).at, x->shape.rank);
  if (2 * sizes.rank > MAX_DIMS)
    frame_error(f, "the result would have %d dimensions, but an array has at most %d",
                2 * sizes.rank, MAX_DIMS);
  for (int d = 0; d < sizes.rank; d++) {
    if (sizes.size[d] < 1)
      frame_error(f, "a window's size must be at least 1, not %" PRId64, sizes.size[d]);
    if (sizes.size[d] > x->shape.size[d])
      frame_error(f, "a window of %s is larger than the array, of shape %s", shape_name(&sizes).at,
                  shape_name(&x->shape).at);
  }
  Shape steps = check_steps(f, GIVEN(&o, step), sizes.rank);
  return push_readonly(f, array_windows(f->cx, x, &sizes, steps.size));
}

static Shape rescale(Frame *f, const Array *x, const Type *type) {
  Shape shape = x->shape;
  int64_t from = type_size(x->type), to = type_size(type), bytes;
  if (from == to) return shape;
  if (shape.rank == 0) shape = shape_vector(1);
  if (__builtin_mul_overflow(shape.size[0], from, &bytes)) frame_error(f, "the array is too large");
  if (bytes % to)
    frame_error(f,
                "the first dimension holds %" PRId64 " bytes, which is no whole number of %s "
                "elements",
                bytes, type_name(type).at);
  shape.size[0] = bytes / to;
  return shape;
}

/* The bytes are copied, and their buffer is handed to a storage of the other type. A bool is 0 or 1
   in memory, so it is made from bytes by comparing them. */
static int reinterpret(Frame *f) {
  Context *cx = f->cx;
  const Array *x = check_dense(f);
  Options o = check_options(f, 3, PRODUCES);
  const Type *type = check_type(f, 2);
  if (!is_number(x->type) || !is_number(type))
    frame_error(f, "tuples have no byte form; take each :field");
  Shape shape = rescale(f, x, type);
  frame_check(f, shape_check(cx, &shape));
  const Array *bytes = array_copy(cx, array_interleaved(cx, x));
  frame_check(f, bytes);
  Scalar part = type == type_of(BOOL) ? U8 : type->scalars[0];
  Shape flat = shape_vector(shape_count(&shape) * type->width);
  const Array *parts = array_blank(cx, bytes->storage->device, type_of(part), &flat);
  frame_check(f, parts);
  parts->storage->buffer = bytes->storage->buffer;
  bytes->storage->buffer = NULL;
  if (type == type_of(BOOL)) parts = array_convert(cx, parts, type, false);
  return give_value(f, &o, array_deinterleaved(cx, parts, type, &shape));
}

const Binding stride_bindings[] = {
    {"broadcast", broadcast, 0}, {"windows", windows, 0}, {"reinterpret", reinterpret, 0}, {0}};
