/* Storages are counted references. Temporaries are a stack of them, which each call unwinds. */
#include "array/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/loan.h"
#include "array/node.h"
#include "array/protect.h"

enum { PLANE_ALIGNMENT = 64 };

/* Copying these is quicker than the code that compilers make to clear a struct of their size. */
static Storage blank_storage = {.refs = 1, .count = 1};
static Array blank_array;

typedef struct Temp {
  struct Temp *next;
  Array array;
} Temp;

/* A chain of pasts may be long, so it is freed by a loop. */
void storage_release(Context *cx, Storage *storage) {
  while (storage && --storage->refs == 0) {
    Storage *next = storage->past ? past_free(cx, storage->past) : NULL;
    if (storage->loan) loan_end(cx, storage);
    if (storage->buffer) buffer_release(cx, storage->buffer);
    if (storage->node) node_free(cx, storage->node);
    free(storage);
    storage = next;
  }
}

static Array *new_temp(Context *cx) {
  Temp *t = cx->spare_temps;
  if (t) cx->spare_temps = t->next;
  else t = context_alloc(cx, sizeof *t);
  if (!t) return NULL;
  t->next = cx->temps;
  t->array.storage = NULL;
  cx->temps = t;
  return &t->array;
}

Array *array_temp(Context *cx, const Array *x) {
  Array *y = x ? new_temp(cx) : NULL;
  if (!y) return NULL;
  *y = *x;
  if (y->storage) y->storage->refs++;
  return y;
}

void temps_release(Context *cx, const Temp *mark) {
  while (cx->temps != mark) {
    Temp *t = cx->temps;
    cx->temps = t->next;
    storage_release(cx, t->array.storage);
    t->next = cx->spare_temps;
    cx->spare_temps = t;
  }
}

void temps_close(Context *cx) {
  temps_release(cx, NULL);
  for (Temp *t = cx->spare_temps, *next; t; t = next) {
    next = t->next;
    free(t);
  }
  cx->spare_temps = NULL;
}

Array *array_number(Context *cx, Scalar type, Word value) {
  Array *x = new_temp(cx);
  if (x) *x = (Array){.type = type_of(type), .number = value};
  return x;
}

Array *array_blank(Context *cx, Device *device, const Type *type, const Shape *shape) {
  Array *x = type && shape_check(cx, shape) ? new_temp(cx) : NULL;
  Storage *storage = x ? context_alloc(cx, sizeof *storage) : NULL;
  if (!storage) return NULL;
  *storage = blank_storage;
  storage->type = type;
  storage->device = device;
  *x = blank_array;
  x->storage = storage;
  x->type = type;
  x->shape.rank = shape->rank;
  for (int d = 0; d < shape->rank; d++) {
    x->shape.size[d] = shape->size[d];
    x->layout.stride[d] = storage->count;
    storage->count *= shape->size[d];
  }
  return x;
}

static int64_t plane_start(const Storage *storage, int plane) {
  int64_t at = 0;
  for (int k = 0; k < plane; k++)
    at += round_up(storage->count * scalar_size(storage->type->scalars[k]), PLANE_ALIGNMENT);
  return at;
}

int64_t storage_plane(const Storage *storage, int plane) {
  if (is_lent(storage))
    return (storage->loan->lead + storage->loan->offsets[plane]) /
           scalar_size(storage->type->scalars[plane]);
  return plane ? plane_start(storage, plane) / scalar_size(storage->type->scalars[plane]) : 0;
}

int64_t storage_step(const Storage *storage, int plane) {
  return is_lent(storage) ? storage->loan->unit / scalar_size(storage->type->scalars[plane]) : 1;
}

Layout storage_layout(const Storage *storage, int plane, const Layout *positions) {
  Layout l = *positions;
  int64_t step = storage_step(storage, plane);
  for (int d = 0; step != 1 && d < MAX_DIMS; d++) l.stride[d] *= step;
  l.offset = l.offset * step + storage_plane(storage, plane);
  return l;
}

static Buffer *storage_buffer(Context *cx, const Storage *storage, Device *device) {
  int last = storage->type->width - 1;
  if (storage->count > MAX_ELEMENTS / (8 * MAX_WIDTH)) {
    context_out_of_memory(cx, "out of memory: no device can store %" PRId64 " elements",
                          storage->count);
    return NULL;
  }
  return buffer_new(cx, device,
                    plane_start(storage, last) +
                        storage->count * scalar_size(storage->type->scalars[last]));
}

Array *array_new(Context *cx, Device *device, const Type *type, const Shape *shape) {
  Array *x = array_blank(cx, device, type, shape);
  if (!x) return NULL;
  x->storage->buffer = storage_buffer(cx, x->storage, device ? device : device_cpu(cx));
  return x->storage->buffer ? x : NULL;
}

Array *array_counter(Context *cx, const Shape *shape, const Layout *layout) {
  Array *x = array_blank(cx, NULL, type_of(I64), shape);
  if (!x) return NULL;
  x->layout = *layout;
  x->storage->source = true;
  return x;
}

void *array_memory(const Array *x, int k) {
  int64_t at = x->plane + k || x->storage->loan ? array_start(x, k) : x->layout.offset;
  return (char *)x->storage->buffer->address + at * scalar_size(x->type->scalars[k]);
}

bool array_is_plain(const Array *x) {
  const Storage *storage = x->storage;
  return storage && storage->buffer &&
         !(is_lent(storage) && (is_tuple(storage->type) || is_revoked(storage)));
}

bool array_is_packed(const Array *x) {
  return array_is_plain(x) && layout_is_dense(&x->shape, &x->layout);
}

/* A wrapper follows its parents, which may be placed after it was made. */
Device *array_device(const Array *x) {
  if (!x->storage) return NULL;
  Device *d = x->storage->device;
  const Node *n = x->storage->node;
  for (int k = 0; !d && n && n->live && k < n->count; k++) d = array_device(&n->operands[k].array);
  return d;
}

bool device_agrees(Context *cx, const Device *work, const Device *home) {
  return work == home ||
         fail(cx, "the work is on %s, but an array is on %s; move it with :to(\"%s\")", work->id,
              home->id, work->id);
}

bool arrays_device(Context *cx, const Array *const *arrays, int count, Device **found) {
  *found = cx->hints.device;
  for (int k = 0; k < count; k++) {
    Device *d = arrays[k] ? array_device(arrays[k]) : NULL;
    if (d && *found && !device_agrees(cx, *found, d)) return false;
    if (d) *found = d;
  }
  return true;
}

Device *arrays_place(Context *cx, const Array *const *arrays, int count) {
  Device *d;
  if (!arrays_device(cx, arrays, count, &d)) return NULL;
  return d ? d : device_default(cx);
}
