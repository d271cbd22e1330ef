/*
** A write must read its right side as it was, leave values as they were, and change nothing if it
** fails. So it is done in place only if the kernel cannot raise and reads no element of the target
** but the one that it writes. Otherwise it goes to a new buffer, which replaces the old one if the
** target is all or most of its storage, and else is copied in.
*/
#include "array/write.h"

#include <string.h>

#include "array/eager.h"
#include "array/fusion.h"
#include "array/gaps.h"
#include "array/loan.h"
#include "array/lower.h"
#include "array/protect.h"
#include "array/transfer.h"
#include "array/view.h"
#include "base/watch.h"
#include "exec/grid.h"
#include "exec/job.h"

static bool is_window(const Array *x) { return x->storage->node && x->storage->node->window; }

/* The array at the bottom of any windows. It covers at least what `x` does. */
static const Array *under_windows(const Array *x) {
  while (is_window(x)) x = &x->storage->node->operands[0].array;
  return x;
}

static bool run(Context *cx, Plan *p) {
  if (p) plan_orient(p);
  return p && (is_cpu(p->device) ? job_map(cx, p) : grid_map(cx, p));
}

static bool run_into(Context *cx, Plan *p, const Array *to) {
  int first = p->buffer_count; /* so that writing in place needs no kernel of its own */
  for (int k = 0; k < to->type->width; k++) {
    Layout layout = storage_layout(to->storage, to->plane + k, &to->layout);
    plan_output(p, to->type->scalars[k],
                plan_buffer_from(p, to->storage->buffer, to->type->scalars[k], first), &layout);
  }
  return run(cx, p);
}

static Array *run_into_new(Context *cx, Plan *p, const Array *like) {
  Array *y = p ? array_new(cx, p->device, like->type, &like->shape) : NULL;
  return y && run_into(cx, p, y) ? y : NULL;
}

Array *array_compute(Context *cx, const Array *x, Device *device) {
  if (x && device && array_count(x) > 0) fusion_settle(cx, x, device);
  return array_compute_settled(cx, x, device);
}

Array *array_compute_settled(Context *cx, const Array *x, Device *device) {
  if (!x || !device) return NULL;
  if (array_count(x) == 0) return array_new(cx, device, x->type, &x->shape);
  if (!is_cpu(device) || !eager_can_copy(x))
    return run_into_new(cx, lower_elements(cx, device, x, NULL), x);
  Array *y = array_new(cx, device, x->type, &x->shape);
  if (y) eager_copy(y, x);
  return y;
}

Array *array_copy(Context *cx, const Array *x) {
  return x ? array_compute(cx, x, arrays_place(cx, &x, 1)) : NULL;
}

static Array whole_value(Storage *storage) {
  const Shape *shape = &storage->node->shape;
  return (Array){
      .storage = storage, .type = storage->type, .shape = *shape, .layout = layout_dense(shape)};
}

static void take_buffer(Context *cx, Storage *storage, const Array *from) {
  node_free(cx, storage->node);
  storage->node = NULL;
  storage->buffer = from->storage->buffer;
  from->storage->buffer = NULL;
}

static bool store_alone(Context *cx, Storage *storage, Device *device) {
  Array whole = whole_value(storage);
  Array *y = storage->count ? run_into_new(cx, lower_elements(cx, device, &whole, NULL), &whole)
                            : array_new(cx, device, whole.type, &whole.shape);
  if (y) take_buffer(cx, storage, y);
  return y != NULL;
}

/* One kernel computes the tuple of the values, and writes each scalar to a buffer of its own. */
static bool store_together(Context *cx, const Siblings *s, Device *device) {
  Array wholes[MAX_SIBLINGS];
  const Array *results[MAX_SIBLINGS];
  for (int k = 0; k < s->count; k++) {
    wholes[k] = whole_value(s->storages[k]);
    if (!(results[k] = array_new(cx, device, wholes[k].type, &wholes[k].shape))) return false;
  }
  Plan *p = lower_together(cx, device, wholes, s->count);
  for (int k = 0; p && k < s->count; k++) {
    Scalar t = array_scalar(results[k]);
    plan_output(p, t, plan_buffer(p, results[k]->storage->buffer, t), &results[k]->layout);
  }
  if (!run(cx, p)) return false;
  for (int k = 0; k < s->count; k++) {
    take_buffer(cx, s->storages[k], results[k]);
    if (k > 0) s->storages[k]->reason = "it is read again, and another kernel computed it anyway";
  }
  return true;
}

/* The temporaries go at once, as one call may store many storages. The siblings may be what there
   was no room for, so after a failure the one is tried alone. */
bool storage_store(Context *cx, Storage *storage, Device *device) {
  const struct Temp *mark = cx->temps;
  Siblings s = {1, {storage}};
  fusion_settle_siblings(cx, &s, device);
  bool ok = s.count > 1 && storage->count > 0 && store_together(cx, &s, device);
  temps_release(cx, mark);
  ok = ok || store_alone(cx, storage, device);
  temps_release(cx, mark);
  for (int k = 1; k < s.count; k++) storage_release(cx, s.storages[k]);
  return ok;
}

static bool place(Context *cx, const Array *x, Device *device) {
  Storage *storage = x->storage;
  if (storage->node && !storage_store(cx, storage, device)) return false;
  if (storage->buffer->device != device && !storage_bring(cx, storage, device)) return false;
  storage->device = device;
  return true;
}

/* A source cannot be stored, but the values under it can. */
bool storage_store_if_eager(Context *cx, Storage *storage) {
  const Node *n = storage ? storage->node : NULL;
  if (!n || !n->eager) return true;
  if (!n->live && !storage->source) return storage_store(cx, storage, storage->device);
  for (int k = 0; k < n->count; k++)
    if (!storage_store_if_eager(cx, n->operands[k].array.storage)) return false;
  return true;
}

bool array_eval(Context *cx, const Array *x) {
  Device *device = arrays_place(cx, &x, 1);
  return device && (x->storage->source || place(cx, under_windows(x), device));
}

static bool check_writable(Context *cx, const Array *x) {
  const Storage *root = under_windows(x)->storage;
  if (!loan_check(cx, root)) return false;
  if (root->loan && root->loan->readonly)
    return fail(
        cx, "the host lent this array read-only, or it is a mapped file; write to a :copy() of it");
  if (x->readonly)
    return fail(cx, "the array is a read-only view, as of windows, broadcast or a mapped file; "
                    "write to a :copy() of it");
  if (x->storage->format)
    return fail(cx, "a sparse array cannot be written to, as its pattern never changes; write to "
                    "its :nonzeros(), or use :todense()");
  return !x->storage->source || fail(cx, "the array is a read-only source, such as a range or a "
                                         "mapped array; write to a :copy() of it");
}

bool array_open(Context *cx, const Array *x, Device *device) {
  if (!check_writable(cx, x)) return false;
  x = under_windows(x);
  return place(cx, x, device) && protect_part(cx, x);
}

static bool loads_from(const Plan *p, const Buffer *buffer) {
  for (const Ins *ins = p->element.at; ins < p->element.at + p->element.count; ins++)
    if (ins->op == OP_LOAD && p->buffers[ins->n] == buffer) return true;
  return false;
}

/* Whether a stream may read what is written for another element. */
static bool crosses(const Plan *p, const Stream *s, const Array *to) {
  for (int k = 0; k < to->type->width; k++) {
    Layout written = storage_layout(to->storage, to->plane + k, &to->layout);
    if (s->type == to->type->scalars[k] &&
        (s->layout.offset - written.offset) % storage_step(to->storage, to->plane + k) == 0 &&
        !layout_equal(&p->domain, &s->layout, &written) &&
        layouts_meet(&p->domain, &s->layout, &to->shape, &written))
      return true;
  }
  return false;
}

/* Whether a plan reads memory that a storage may share with another. */
static bool reads_nearby(const Plan *p, const Storage *storage) {
  for (const Loan *loan = loans_near(storage->loan); loan; loan = loan->next)
    for (int k = 0; loan->storage != storage && k < p->buffer_count; k++)
      if (p->buffers[k] == loan->storage->buffer) return true;
  return false;
}

static bool is_safe_in_place(const Plan *p, const Array *to) {
  const Buffer *buffer = under_windows(to)->storage->buffer;
  if (p->traits.raises || loads_from(p, buffer) || reads_nearby(p, under_windows(to)->storage))
    return false;
  for (const Stream *s = p->streams; s < p->streams + p->inputs; s++)
    if (s->buffer != NO_BUFFER && p->buffers[s->buffer] == buffer &&
        (is_window(to) || crosses(p, s, to)))
      return false;
  return true;
}

/* Whether a new buffer can take the place of its elements. */
static bool is_whole(const Array *x) {
  return !is_window(x) && !x->storage->loan && x->type == x->storage->type &&
         array_count(x) == x->storage->count && x->layout.offset == 0 &&
         layout_is_dense(&x->shape, &x->layout);
}

static Plan *mark_in_place(Plan *p) {
  if (p) p->in_place = true;
  return p;
}

/* A write in place cannot be interrupted, so a long one goes to scratch if there is room. One with
   a loop might never end, and has to. */
static bool suits_in_place(Context *cx, const Plan *p, const Array *to) {
  if (!is_safe_in_place(p, to)) return false;
  if (!cx->watch.watched || (is_cpu(p->device) ? job_is_brief(cx, p) : grid_is_brief(p)))
    return true;
  return !p->traits.loops && !device_has_room(cx, p->device, array_count(to) * type_size(to->type));
}

static bool copies_directly(const Array *to, const Array *from, const Device *device) {
  return is_cpu(device) && eager_can_copy(from) && array_is_plain(to) && !arrays_meet(from, to);
}

static bool write_whole(Context *cx, const Array *to, const Array *from, Device *device) {
  Storage *storage = to->storage;
  bool reusable = storage->buffer && storage->device && !protect_is_needed(cx, to);
  if (reusable && copies_directly(to, from, device)) {
    eager_copy(to, from);
    return true;
  }
  Plan *p = lower_elements(cx, device, from, NULL);
  if (p && reusable && suits_in_place(cx, p, to)) return run_into(cx, mark_in_place(p), to);
  Array *fresh = run_into_new(cx, p, to);
  return fresh && protect_replace(cx, storage, fresh->storage);
}

/* A write to nearly all of a storage can go to a new buffer, which then takes the rest from the old
   one. That spares a copy for the readers, or one from scratch. */
static bool suits_new_buffer(const Array *to, const Device *device) {
  return is_cpu(device) && !is_window(to) && !to->storage->loan && gaps_are_few(to);
}

static bool write_new_buffer(Context *cx, const Array *to, Plan *p) {
  Shape flat = shape_vector(to->storage->count);
  const Array *fresh = p ? array_new(cx, p->device, to->type, &flat) : NULL;
  if (!fresh) return false;
  Array part = *to;
  part.storage = fresh->storage;
  return run_into(cx, p, &part) && gaps_copy(cx, to, fresh->storage) &&
         protect_replace(cx, to->storage, fresh->storage);
}

static bool write_in_place(Context *cx, const Array *to, const Array *from, Device *device) {
  if (copies_directly(to, from, device)) {
    eager_copy(to, from);
    return true;
  }
  Plan *p = lower_elements(cx, device, from, NULL);
  if (!p) return false;
  if (suits_in_place(cx, p, to))
    return is_window(to) ? run(cx, mark_in_place(lower_stores(cx, device, from, to)))
                         : run_into(cx, mark_in_place(p), to);
  if (suits_new_buffer(to, device)) return write_new_buffer(cx, to, p);
  const Array *scratch = run_into_new(cx, p, to);
  return scratch && write_in_place(cx, to, scratch, device);
}

static bool write_part(Context *cx, const Array *to, const Array *from, Device *device) {
  const Array *root = under_windows(to);
  Storage *past;
  if (!place(cx, root, device)) return false;
  if (protect_is_needed(cx, root) && suits_new_buffer(to, device))
    return write_new_buffer(cx, to, lower_elements(cx, device, from, NULL));
  if (!protect_begin(cx, root, NULL, &past) || !write_in_place(cx, to, from, device)) return false;
  protect_commit(cx, root, past);
  return true;
}

static bool write_array(Context *cx, const Array *to, const Array *from, bool last_use) {
  if (!to || !from || !check_writable(cx, to) || !watch_check(cx)) return false;
  if (from->type != to->type) from = array_admit(cx, from, to->type);
  if (from && !shape_equal(&from->shape, &to->shape)) from = array_broadcast(cx, from, &to->shape);
  Device *device = from ? arrays_place(cx, (const Array *[]){to, from}, 2) : NULL;
  if (!device || array_count(to) == 0) return device != NULL;
  fusion_settle(cx, from, device);
  if (last_use) protect_waive(cx, from);
  bool ok = (is_whole(to) ? write_whole : write_part)(cx, to, from, device);
  if (last_use) protect_resume(cx);
  return ok;
}

bool array_write(Context *cx, const Array *to, const Array *from) {
  return write_array(cx, to, from, false);
}

bool array_assign(Context *cx, const Array *to, const Array *from) {
  return write_array(cx, to, from, true);
}

bool array_deliver(Context *cx, const Array *to, const Array *result) {
  if (!to || !result || !watch_check(cx)) return false;
  const Storage *storage = result->storage;
  bool takes = storage && storage->buffer && storage->device == to->storage->device &&
               !to->storage->source && !to->readonly && !storage->readers &&
               result->type == to->type && shape_equal(&result->shape, &to->shape) &&
               is_whole(to) && is_whole(result);
  return takes ? protect_replace(cx, to->storage, result->storage) : array_write(cx, to, result);
}

/* An upload for each scalar could fail with some of them written. */
static bool send_tuple(Context *cx, const Array *one, const Word *scalars, Device *device) {
  Array *tuple = array_new(cx, NULL, one->type, &one->shape);
  for (int k = 0; tuple && k < one->type->width; k++)
    memcpy(array_memory(tuple, k), &scalars[k], (size_t)scalar_size(one->type->scalars[k]));
  return array_write(cx, one, array_upload(cx, tuple, device));
}

bool array_set(Context *cx, const Array *x, int64_t index, const Word *scalars) {
  const Type *type = x->type;
  Array one = array_locate(x, index);
  Device *device = arrays_place(cx, &x, 1);
  if (!device || !check_writable(cx, x) || !array_open(cx, &one, device)) return false;
  if (type->width > 1 && !is_cpu(device)) return send_tuple(cx, &one, scalars, device);
  for (int k = 0; k < type->width; k++) {
    int64_t size = scalar_size(type->scalars[k]), at = array_start(&one, k);
    if (!buffer_write(cx, one.storage->buffer, at * size, &scalars[k], size)) return false;
  }
  return true;
}

bool picks_are_few(const Context *cx, const Array *x, int64_t count) {
  enum { PICK_COST = 8, RECORD_COST = 4096 }; /* in elements copied */
  return x->storage->buffer && !x->storage->loan && count > 0 &&
         count < (array_count(x) - RECORD_COST) / PICK_COST && protect_is_needed(cx, x);
}

bool array_loop(Context *cx, const Closure *body, const Shape *shape, const Array *const *operands,
                int count, const Picks *picks) {
  Formula formula = {.closure = body, .type = type_of(BOOL), .live = true, .shape = shape};
  const Array *loop = node_new(cx, &formula, operands, count);
  Device *device = loop ? arrays_place(cx, &loop, 1) : NULL;
  if (!device) return false;
  fusion_settle(cx, loop, device);
  if (picks && picks->positions) {
    Storage *past;
    if (!check_writable(cx, picks->x) || !place(cx, picks->x, device) ||
        !protect_begin(cx, picks->x, picks->positions, &past) ||
        !run(cx, mark_in_place(lower_elements(cx, device, loop, NULL))))
      return false;
    protect_commit(cx, picks->x, past);
    return true;
  }
  for (int k = 0; k < body->function->arrays; k++)
    if (body->function->written >> k & 1 && !array_open(cx, body->arrays[k], device)) return false;
  if (array_count(loop) == 0) return true;
  Plan *p = lower_elements(cx, device, loop, NULL);
  return run(cx, picks ? mark_in_place(p) : p);
}
