/* A view is a copy of an Array with another layout. Where no layout will do, it gets a window. */
#include "array/view.h"

#include <stdlib.h>

#include "array/loan.h"
#include "array/node.h"

void array_stretch(Array *x, const Shape *shape) {
  for (int d = 0; d < shape->rank; d++)
    if (d >= x->shape.rank || x->shape.size[d] != shape->size[d]) x->layout.stride[d] = 0;
  x->shape = *shape;
}

Array *array_broadcast(Context *cx, const Array *x, const Shape *shape) {
  for (int d = 0; x && d < x->shape.rank; d++)
    if (x->shape.size[d] != 1 && x->shape.size[d] != shape_size(shape, d))
      return fail_null(cx, "shape %s does not broadcast to shape %s", shape_name(&x->shape).at,
                       shape_name(shape).at);
  Array *y = array_temp(cx, x);
  if (y) array_stretch(y, shape);
  return y;
}

Array *array_windows(Context *cx, const Array *x, const Shape *sizes, const int64_t *steps) {
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  int rank = sizes->rank;
  y->shape.rank = 2 * rank;
  for (int d = 0; d < rank; d++) {
    int64_t places = (x->shape.size[d] - sizes->size[d]) / steps[d] + 1;
    y->shape.size[d] = sizes->size[d];
    y->shape.size[rank + d] = places;
    y->layout.stride[rank + d] = x->layout.stride[d] * (places > 1 ? steps[d] : 1);
  }
  return shape_check(cx, &y->shape) ? y : NULL;
}

Array *array_slice(Context *cx, const Array *x, int d, int64_t first, int64_t n, int64_t step) {
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  if (n > 0) y->layout.offset += first * y->layout.stride[d];
  if (n > 1) y->layout.stride[d] *= step;
  y->shape.size[d] = n;
  return y;
}

Array *array_drop(Context *cx, const Array *x, int d) {
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  for (y->shape.rank--; d < y->shape.rank; d++) {
    y->shape.size[d] = y->shape.size[d + 1];
    y->layout.stride[d] = y->layout.stride[d + 1];
  }
  return y;
}

Array *array_element(Context *cx, const Array *x, int64_t index) {
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  y->layout.offset = layout_locate(&x->shape, &x->layout, index);
  y->shape.rank = 0;
  return y;
}

/* A storage whose positions are the linear indices of `x`. */
static Array *open_window(Context *cx, const Array *x) {
  Array *y = node_new(cx, &(Formula){.op = OP_ZIP, .type = x->type, .live = true}, &x, 1);
  if (!y) return NULL;
  y->storage->node->window = true;
  y->readonly = x->readonly;
  y->storage->source = x->storage->source;
  y->storage->device = NULL;
  return y;
}

Array *array_reshape(Context *cx, const Array *x, const Shape *shape) {
  if (!x) return NULL;
  Layout dense = layout_dense(shape), layout;
  bool strided = layout_compose(shape, &dense, &x->shape, &x->layout, &layout);
  Array *y = strided ? array_temp(cx, x) : open_window(cx, x);
  if (!y) return NULL;
  y->shape = *shape;
  y->layout = strided ? layout : dense;
  return y;
}

Array *array_flatten(Context *cx, const Array *x) {
  Shape flat = shape_vector(x ? array_count(x) : 0);
  return array_reshape(cx, x, &flat);
}

Array *array_permute(Context *cx, const Array *x, const int *order) {
  Array *y = array_temp(cx, x);
  for (int d = 0; y && d < x->shape.rank; d++) {
    y->shape.size[d] = x->shape.size[order[d]];
    y->layout.stride[d] = x->layout.stride[order[d]];
  }
  return y;
}

Array *array_diag(Context *cx, const Array *x) {
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  y->shape = shape_vector(min64(x->shape.size[0], x->shape.size[1]));
  y->layout.stride[0] += y->layout.stride[1];
  return y;
}

Array *array_field(Context *cx, const Array *x, int field) {
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  y->plane += type_offset(x->type, field);
  y->type = x->type->fields[field].type;
  return y;
}

Array *array_plane(Context *cx, const Array *x, int k) {
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  y->plane += k;
  y->type = type_of(x->type->scalars[k]);
  return y;
}

const Array *array_at(Context *cx, const Array *x, Device *device) {
  if (!x || !x->storage || !device) return x;
  const Device *home = array_device(x);
  if (home) return device_agrees(cx, device, home) ? x : NULL;
  Array *y = node_new(cx, &(Formula){.op = OP_ZIP, .type = x->type, .live = true}, &x, 1);
  if (y) y->storage->device = device;
  return y;
}

/* Whether anything that the live array `a` shows is aliased by `b`. */
static bool shows_alias(const Array *a, const Array *b) {
  const Node *n = a->storage->node;
  for (int k = 0; n && n->live && k < n->count; k++) {
    Array shown = n->operands[k].array;
    Layout part;
    if (k < n->arity && layout_compose(&a->shape, &a->layout, &n->shape, &shown.layout, &part)) {
      shown.shape = a->shape;
      shown.layout = part;
    }
    if (arrays_alias(&shown, b)) return true;
  }
  return false;
}

bool arrays_alias(const Array *a, const Array *b) {
  if (!a->storage || !b->storage || array_count(a) == 0 || array_count(b) == 0) return false;
  if (a->storage == b->storage && a->plane < b->plane + b->type->width &&
      b->plane < a->plane + a->type->width &&
      layouts_overlap(&a->shape, &a->layout, &b->shape, &b->layout))
    return true;
  if (a->storage != b->storage && loans_overlap(a, b)) return true;
  bool a_is_live = a->storage->node && a->storage->node->live,
       b_is_live = b->storage->node && b->storage->node->live;
  /* A node is deeper than all that it shows, so opening the deeper one passes over no meeting. */
  if (a_is_live && (!b_is_live || a->storage->node->weight.depth >= b->storage->node->weight.depth))
    return shows_alias(a, b);
  return b_is_live && shows_alias(b, a);
}

/* The span of a layout's positions modulo `m`. False if that wraps round. */
static bool span_modulo(const Shape *s, const Layout *l, int64_t m, Span *span) {
  span->low = span->high = l->offset % m;
  for (int d = 0; d < s->rank; d++) {
    int64_t stride = l->stride[d];
    if (s->size[d] == 1 || stride % m == 0) continue;
    *(stride < 0 ? &span->low : &span->high) += (s->size[d] - 1) * stride;
  }
  return span->low >= 0 && span->high < m;
}

/* Whether some stride of the first layout, as a modulus, puts the two in separate spans. */
static bool are_interleaved(const Shape *sa, const Layout *a, const Shape *sb, const Layout *b) {
  for (int d = 0; d < sa->rank; d++) {
    int64_t m = llabs(a->stride[d]);
    Span x, y;
    if (sa->size[d] > 1 && m > 1 && span_modulo(sa, a, m, &x) && span_modulo(sb, b, m, &y) &&
        (x.high < y.low || y.high < x.low))
      return true;
  }
  return false;
}

bool layouts_meet(const Shape *sa, const Layout *a, const Shape *sb, const Layout *b) {
  return layouts_overlap(sa, a, sb, b) && !are_interleaved(sa, a, sb, b) &&
         !are_interleaved(sb, b, sa, a);
}

bool arrays_meet(const Array *a, const Array *b) {
  if (a->storage != b->storage) return arrays_alias(a, b);
  return a->plane < b->plane + b->type->width && b->plane < a->plane + a->type->width &&
         layouts_meet(&a->shape, &a->layout, &b->shape, &b->layout);
}
