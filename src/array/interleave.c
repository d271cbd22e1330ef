#include "array/interleave.h"

#include "array/node.h"
#include "array/view.h"

static Shape pairs_of(const Shape *shape) { return (Shape){2, {2, shape_count(shape)}}; }

const Array *array_interleaved(Context *cx, const Array *x) {
  if (!x || !is_complex(x->type)) return x && is_half(x->type) ? array_plane(cx, x, 0) : x;
  Shape row = {2, {1, array_count(x)}}, pair = shape_vector(2);
  x = array_reshape(cx, x, &row);
  const Array *part = array_counter(cx, &pair, &(Layout){0, {1}});
  const Array *second = array_convert(cx, part, type_of(BOOL), true);
  return array_where(cx, second, array_plane(cx, x, 1), array_plane(cx, x, 0));
}

Array *array_new_interleaved(Context *cx, Device *device, const Type *type, const Shape *shape) {
  if (!shape_check(cx, shape)) return NULL;
  Shape own = is_complex(type) ? pairs_of(shape) : *shape;
  return array_new(cx, device, type_of(type->scalars[0]), &own);
}

const Array *array_deinterleaved(Context *cx, const Array *parts, const Type *type,
                                 const Shape *shape) {
  const Array *planes[2] = {parts, NULL};
  Shape pairs = pairs_of(shape);
  if (is_complex(type)) parts = array_reshape(cx, parts, &pairs);
  for (int k = 0; k < type->width; k++) {
    if (is_complex(type)) planes[k] = array_drop(cx, array_slice(cx, parts, 0, k, 1, 1), 0);
    planes[k] = array_reshape(cx, planes[k], shape);
  }
  if (!is_tuple(type)) return planes[0];
  return node_new(cx, &(Formula){.op = OP_ZIP, .type = type}, planes, type->width);
}
