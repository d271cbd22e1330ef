#include "array/transfer.h"

#include "array/fusion.h"
#include "array/loan.h"
#include "array/node.h"
#include "array/write.h"

/* Copies between two packed arrays of one type and size, one of them on the CPU. */
static bool move(Context *cx, const Array *from, const Array *to) {
  bool down = is_cpu(to->storage->buffer->device);
  const Array *far = down ? from : to, *near = down ? to : from;
  for (int k = 0; k < from->type->width && array_count(from) > 0; k++) {
    int64_t size = scalar_size(from->type->scalars[k]), bytes = array_count(from) * size;
    int64_t at = array_start(far, k) * size;
    void *memory = array_memory(near, k);
    if (!(down ? buffer_read(cx, far->storage->buffer, at, memory, bytes)
               : buffer_write(cx, far->storage->buffer, at, memory, bytes)))
      return false;
  }
  return true;
}

static Array *send(Context *cx, const Array *packed, Device *device) {
  if (packed && !is_cpu(device) && !is_cpu(packed->storage->buffer->device))
    packed = send(cx, packed, device_cpu(cx));
  Array *y = packed ? array_new(cx, device, packed->type, &packed->shape) : NULL;
  return y && move(cx, packed, y) ? y : NULL;
}

Buffer *storage_bring(Context *cx, Storage *storage, Device *device) {
  Array whole = {.storage = storage,
                 .type = storage->type,
                 .shape = shape_vector(storage->count),
                 .layout = {0, {1}}};
  Array *copy = send(cx, &whole, device);
  if (!copy) return NULL;
  Buffer *there = copy->storage->buffer;
  if (storage->device) return there;
  copy->storage->buffer = storage->buffer;
  return storage->buffer = there;
}

Array *array_to(Context *cx, const Array *x, Device *device) {
  if (!x || !device) return NULL;
  Device *home = array_device(x);
  if (!home || home == device) return array_compute(cx, x, device);
  return send(cx, array_is_packed(x) ? x : array_compute(cx, x, home), device);
}

const Array *array_on_host(Context *cx, const Array *x) {
  if (x && !array_is_packed(x)) x = array_copy(cx, x);
  return !x || is_cpu(x->storage->buffer->device) ? x : send(cx, x, device_cpu(cx));
}

Array *array_upload(Context *cx, Array *x, Device *device) {
  if (!x || !device) return NULL;
  if (!is_cpu(device)) return send(cx, x, device);
  x->storage->device = device;
  return x;
}

Array array_locate(const Array *x, int64_t index) {
  Array one = {.storage = x->storage, .type = x->type, .plane = x->plane};
  one.layout.offset = layout_locate(&x->shape, &x->layout, index);
  for (const Node *n; (n = one.storage->node) && n->window;) {
    const Array *parent = &n->operands[0].array;
    one.storage = parent->storage;
    one.plane += parent->plane;
    one.layout.offset = layout_locate(&n->shape, &parent->layout, one.layout.offset);
  }
  return one;
}

static bool read_stored(Context *cx, const Array *one, Word *scalars) {
  if (!loan_check(cx, one->storage)) return false;
  for (int k = 0; k < one->type->width; k++) {
    Scalar t = one->type->scalars[k];
    int64_t at = array_start(one, k);
    Word w = {0};
    if (!buffer_read(cx, one->storage->buffer, at * scalar_size(t), &w, scalar_size(t)))
      return false;
    scalars[k] = word_load(t, &w);
  }
  return true;
}

bool array_get(Context *cx, const Array *x, int64_t index, Word *scalars) {
  if (!x) return false;
  if (!x->storage) {
    *scalars = x->number;
    return true;
  }
  Array one = array_locate(x, index);
  if (holds_nothing(one.storage)) {
    scalars->i = one.layout.offset;
    return true;
  }
  const Array *stored = one.storage->buffer ? &one : array_copy(cx, &one);
  if (stored && is_tuple(x->type) && !is_cpu(stored->storage->buffer->device))
    stored = array_on_host(cx, stored);
  return stored && read_stored(cx, stored, scalars);
}
