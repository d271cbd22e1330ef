/*
** Selecting by a mask, which is stream compaction: count what each stretch of the elements keeps,
** scan the counts, and copy each stretch to its place. This file readies the operands for the
** device's own method, and builds assignment through a mask on it.
*/
#include "ops/select/mask.h"

#include "array/builder.h"
#include "array/fusion.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/select/select.h"

enum {
  WIDEST = 8,           /* scalars that go through a compaction; a wider tuple is gathered */
  COSTLY = 64,          /* a mask that a GPU had better store than compute twice */
  MAX_STORED = 1 << 28, /* unless it is longer than this */
};

static bool mask_check(Context *cx, const Array *x, const Array *mask) {
  for (int d = 0; x && mask && d < MAX_DIMS; d++)
    if (shape_size(&x->shape, d) != shape_size(&mask->shape, d))
      return fail(cx, "the mask has shape %s, but the array has shape %s",
                  shape_name(&mask->shape).at, shape_name(&x->shape).at);
  return x && mask;
}

static Array *make_entries(Context *cx, const Array *x, const Array *mask) {
  Field fields[WIDEST + 1];
  int width = x->type->width;
  for (int k = 0; k <= width; k++)
    fields[k] = (Field){NULL, type_of(k < width ? x->type->scalars[k] : BOOL)};
  Formula zip = {.op = OP_ZIP, .type = type_tuple(cx, fields, width + 1), .live = true};
  return node_new(cx, &zip, (const Array *[]){x, mask}, 2);
}

static bool is_costly(const Array *mask) {
  const Node *n = mask->storage->node;
  return n && n->weight.cost >= COSTLY && array_count(mask) <= MAX_STORED;
}

static Array *compact(Context *cx, Device *device, const Array *x, const Array *mask) {
  if (!is_cpu(device) && is_costly(mask)) mask = array_compute(cx, mask, device);
  Compaction s = {device, x->type, x, mask, make_entries(cx, x, mask)};
  if (!s.entries) return NULL;
  fusion_settle(cx, s.entries, device);
  return is_cpu(device) ? cpu_compact(cx, &s) : gpu_compact(cx, &s);
}

static bool indexset_masked(Context *cx, IndexSet *p, Device *device, const Array *x,
                            const Array *mask) {
  bool ok = indexset_linear(cx, p, x, mask_find(cx, array_at(cx, mask, device)));
  p->unsure = 0;
  return ok;
}

Array *mask_take(Context *cx, const Array *x, const Array *mask) {
  IndexSet p;
  if (!mask_check(cx, x, mask)) return NULL;
  Device *device = arrays_place(cx, (const Array *[]){x, mask}, 2);
  if (!device) return NULL;
  if (array_count(x) == 0) return array_new(cx, device, x->type, &(Shape){1, {0}});
  if (x->type->width <= WIDEST) return compact(cx, device, x, mask);
  return indexset_masked(cx, &p, device, x, mask)
             ? array_compute(cx, indexset_gather(cx, &p), device)
             : NULL;
}

Array *mask_find(Context *cx, const Array *mask) {
  return mask ? mask_take(cx, make_range(cx, 1, 1, &mask->shape), mask) : NULL;
}

/* One value needs no positions: every element is written, most with what they hold. */
static bool fill_masked(Context *cx, const Array *x, const Array *mask, const Array *value) {
  Builder s;
  int scalars[MAX_WIDTH];
  build_begin(&s, cx);
  int old = build_operand(&s, x), chosen = build_operand(&s, mask);
  int fresh = build_operand(&s, array_broadcast(cx, array_admit(cx, value, x->type), &x->shape));
  for (int k = 0; k < x->type->width && !s.failed; k++)
    scalars[k] = arith_where(s.code, chosen, fresh + k, old + k);
  return array_assign(cx, x, build_map(&s, x->type, scalars, true));
}

bool mask_assign(Context *cx, const Array *x, const Array *mask, const Array *values) {
  IndexSet p;
  if (!values || !mask_check(cx, x, mask)) return false;
  if (array_count(values) == 1) return fill_masked(cx, x, mask, values);
  Device *device = arrays_place(cx, (const Array *[]){x, mask, values}, 3);
  return device && indexset_masked(cx, &p, device, x, mask) && indexset_assign(cx, &p, values);
}
