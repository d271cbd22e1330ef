#include "ops/product/unrolled.h"

#include "array/write.h"

Shape batch_of(const Shape *shape) {
  Shape batch = {0};
  for (int d = 2; d < shape->rank; d++) batch.size[batch.rank++] = shape->size[d];
  return batch;
}

static int count_entries(const Array *x) { return (int)(x->shape.size[0] * x->shape.size[1]); }

/* The places of the entries of a member of a packed array. They are a constant distance apart, so
   a compiler can move them as vectors. */
static void find_places(Builder *s, const Array *x, int count, int *places) {
  Shape batch = batch_of(&x->shape);
  Layout starts = layout_dense(&batch);
  int member = build_operand(s, array_counter(s->cx, &batch, &starts));
  int start = build_op(s, OP_MUL, member, code_int(s->code, I64, count));
  int array = build_capture(s, x);
  for (int k = 0; k < count; k++) {
    int index = build_op(s, OP_ADD, start, code_int(s->code, I64, k + 1));
    places[k] = build_place(s, array, &index, 1, NULL);
  }
}

void unrolled_load(Builder *s, Device *device, const Array *x, const Type *type, int *entries) {
  int count = count_entries(x);
  if (x->type != type || !array_is_packed(x) || x->storage->buffer->device != device)
    x = array_compute(s->cx, array_convert(s->cx, x, type, true), device);
  s->failed |= !x;
  if (x) find_places(s, x, count, entries);
  for (int k = 0; k < count; k++) entries[k] = x ? build_get(s, entries[k], 0) : 0;
}

void unrolled_store(Builder *s, const Array *y, const int *entries) {
  int places[MAX_UNROLLED], count = y ? count_entries(y) : 0;
  s->failed |= !y;
  if (y) find_places(s, y, count, places);
  for (int k = 0; k < count; k++) build_put(s, places[k], 0, entries[k]);
}
