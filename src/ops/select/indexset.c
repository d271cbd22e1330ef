/*
** Gathers and assignments by index arrays. A gather is a lazy node that checks each index as it is
** read. An assignment first computes and checks all its indices and values, so that the write
** itself cannot fail, and cannot change what it has yet to read.
*/
#include "ops/select/indexset.h"

#include <inttypes.h>
#include <stdio.h>

#include "array/eager.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"

/* A lazy gather would make the next write to its array copy all of that. So one that picks less
   than this share is stored at once. */
enum { SMALL_GATHER = 16 };

/* An empty array has no element of the wrong type. Its stand-in lives where it does. */
static const Array *check_integers(Context *cx, const Array *indices) {
  if (!indices || (!is_tuple(indices->type) && is_integer(array_scalar(indices)))) return indices;
  if (array_count(indices) == 0)
    return array_at(cx, make_range(cx, 1, 1, &indices->shape), array_device(indices));
  return fail_null(cx, "indices must be integers, not %s; convert them with astype",
                   type_name(indices->type).at);
}

bool indexset_linear(Context *cx, IndexSet *p, const Array *x, const Array *indices) {
  if (!(indices = check_integers(cx, indices))) return false;
  *p = (IndexSet){array_flatten(cx, x), {indices}, indices->shape, 1};
  return p->x != NULL;
}

static const Array *find_along(Context *cx, const Array *x, const Array *mask, int d,
                               Device *device) {
  if (array_count(mask) == x->shape.size[d]) return mask_find(cx, array_at(cx, mask, device));
  return fail_null(cx, "the mask has %" PRId64 " elements, but dimension %d has size %" PRId64,
                   array_count(mask), d + 1, x->shape.size[d]);
}

static bool pick_vector(Context *cx, IndexSet *p, const Array *vector, int d, Device *device) {
  Shape along = {d + 1, {1, 1, 1, 1, 1, 1, 1, 1}};
  if (vector && (vector->shape.rank == 0 || !shape_is_vector(&vector->shape)))
    return fail(cx, "within braces an index array must be a vector, not of shape %s",
                shape_name(&vector->shape).at);
  if (!vector) vector = make_range(cx, 1, 1, &(Shape){1, {p->shape.size[d]}});
  else if (vector->type == type_of(BOOL) && array_count(vector) > 0)
    vector = find_along(cx, p->x, vector, d, device);
  else p->unsure |= 1u << d;
  if (!(vector = check_integers(cx, vector))) return false;
  p->shape.size[d] = along.size[d] = array_count(vector);
  p->indices[d] = array_reshape(cx, vector, &along);
  return p->indices[d] != NULL;
}

/* A mask that lives nowhere is searched where the rest do. */
bool indexset_along(Context *cx, IndexSet *p, const Array *x, const Array *const *vectors) {
  const Array *all[MAX_DIMS + 1] = {x};
  Device *device;
  *p = (IndexSet){.x = x, .shape = x->shape};
  for (int d = 0; d < x->shape.rank; d++) all[d + 1] = vectors[d];
  bool ok = arrays_device(cx, all, x->shape.rank + 1, &device);
  for (int d = 0; ok && d < x->shape.rank; d++) ok = pick_vector(cx, p, vectors[d], d, device);
  return ok && shape_check(cx, &p->shape);
}

static int index_of(Builder *s, const IndexSet *p, int d) {
  int index = arith_convert(s->code, build_operand(s, p->indices[d]), I64);
  int64_t size = p->x->shape.size[d];
  Name message;
  if (!(p->unsure >> d & 1)) return index;
  snprintf(message.at, sizeof message.at, "an index is out of range; it must be in 1..%" PRId64,
           size);
  build_check(s, arith_within(s->code, index, code_int(s->code, I64, 1), build_integer(s, size)),
              message.at);
  return index;
}

void indexset_build(Builder *s, Context *cx, const IndexSet *p, int *indices) {
  build_begin(s, cx);
  s->shape = &p->shape;
  for (int d = 0; d < p->x->shape.rank; d++) indices[d] = index_of(s, p, d);
}

static int place_in(Builder *s, const Array *x, const int *indices) {
  return build_place(s, build_capture(s, x), indices, x->shape.rank, NULL);
}

Array *indexset_gather(Context *cx, const IndexSet *p) {
  Builder s;
  int indices[MAX_DIMS], scalars[MAX_WIDTH];
  Array *y;
  if (p->x->shape.rank == 1 && !cx->hints.device && eager_gather(cx, p->x, p->indices[0], &y))
    return y;
  indexset_build(&s, cx, p, indices);
  int place = place_in(&s, p->x, indices);
  for (int k = 0; k < p->x->type->width; k++) scalars[k] = build_get(&s, place, k);
  y = build_map(&s, p->x->type, scalars, false);
  bool few = y && p->x->storage->buffer && y->storage->device &&
             array_count(y) < array_count(p->x) / SMALL_GATHER;
  return !few || array_eval(cx, y) ? y : NULL;
}

Device *indexset_place(Context *cx, const IndexSet *p, const Array *values) {
  const Array *all[MAX_DIMS + 2] = {p->x, values};
  for (int d = 0; d < p->x->shape.rank; d++) all[d + 2] = p->indices[d];
  return arrays_place(cx, all, p->x->shape.rank + 2);
}

const Array *indexset_fit(Context *cx, const IndexSet *p, const Array *values) {
  return array_broadcast(cx, array_admit(cx, values, p->x->type), &p->shape);
}

/* An array that cannot raise, and that no write to `x` changes. */
static const Array *detach(Context *cx, Device *device, const Array *a, const Array *x) {
  return a->storage && (a->storage->node || arrays_alias(a, x)) ? array_compute(cx, a, device) : a;
}

static bool check_range(Context *cx, IndexSet p, int d, Device *device) {
  Builder s;
  if (!(p.indices[d] = array_at(cx, p.indices[d], device))) return false;
  build_begin(&s, cx);
  index_of(&s, &p, d);
  return build_run(&s);
}

const Array *indexset_prepare(Context *cx, IndexSet *p, const Array *values) {
  Device *device = indexset_fit(cx, p, values) ? indexset_place(cx, p, values) : NULL;
  bool ok = device != NULL;
  for (int d = 0; ok && d < p->x->shape.rank; d++) {
    p->indices[d] = detach(cx, device, p->indices[d], p->x);
    ok = p->indices[d] && (!(p->unsure >> d & 1) || check_range(cx, *p, d, device));
  }
  p->unsure = 0;
  return ok ? indexset_fit(cx, p, detach(cx, device, values, p->x)) : NULL;
}

/* Where the picks are in the storage, from 1. */
static const Array *locate(Context *cx, const IndexSet *p) {
  Builder s;
  int indices[MAX_DIMS];
  indexset_build(&s, cx, p, indices);
  int at = build_integer(&s, p->x->layout.offset + 1);
  for (int d = 0; d < p->x->shape.rank; d++) {
    int steps = build_op(&s, OP_SUB, indices[d], code_int(s.code, I64, 1));
    steps = build_op(&s, OP_MUL, steps, build_integer(&s, p->x->layout.stride[d]));
    at = build_op(&s, OP_ADD, at, steps);
  }
  return build_map(&s, type_of(I64), &at, true);
}

bool indexset_write(Builder *s, const IndexSet *p) {
  Picks picks = {p->x, NULL};
  if (picks_are_few(s->cx, p->x, shape_count(&p->shape))) {
    picks.positions = locate(s->cx, p);
    s->failed |= !picks.positions;
  }
  s->picks = &picks;
  bool ok = build_run(s);
  s->picks = NULL;
  return ok;
}

/* With `winners`, a pick writes only where that holds its linear index. */
static bool put(Context *cx, const IndexSet *p, const Array *values, const Array *winners) {
  Builder s;
  int indices[MAX_DIMS], branch = 0;
  indexset_build(&s, cx, p, indices);
  int value = build_operand(&s, values);
  if (winners) {
    int own = build_operand(&s, make_range(cx, 1, 1, &p->shape));
    int winner = build_get(&s, place_in(&s, winners, indices), 0);
    branch = build_if(&s, build_op(&s, OP_EQ, own, winner));
  }
  int place = place_in(&s, p->x, indices);
  for (int k = 0; k < p->x->type->width; k++) build_put(&s, place, k, value + k);
  if (winners) build_end(&s, branch);
  return indexset_write(&s, p);
}

/* Where indices repeat, the fields of a tuple must all come from one value. */
static bool put_tuples(Context *cx, const IndexSet *p, const Array *values) {
  IndexSet race = *p;
  race.x = array_new(cx, indexset_place(cx, p, values), type_of(I64), &p->x->shape);
  return race.x && put(cx, &race, make_range(cx, 1, 1, &p->shape), NULL) &&
         put(cx, p, values, race.x);
}

bool indexset_assign(Context *cx, const IndexSet *given, const Array *values) {
  IndexSet p = *given;
  bool may_tear = values && p.unsure && values->type->width > 1 && array_count(values) > 1;
  values = indexset_prepare(cx, &p, values);
  return values && (may_tear ? put_tuples(cx, &p, values) : put(cx, &p, values, NULL));
}
