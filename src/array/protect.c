/*
** A storage lists the operands that read it. Before a write, each one that might see it is dealt
** with in the cheapest of three ways: it gets a copy of the little that it reads; or its value, if
** that is small, is computed; or it moves to a past state of the storage. A past costs a copy of
** the elements that are written, and is rebuilt in full only if a value that reads it is needed.
** Most never are, since dead values stay listed until Lua collects them.
**
** Pasts form a chain that ends at the storage. Once they have saved as much as it holds, the next
** write copies it whole, which ends the chain and at most doubles the cost.
*/
#include "array/protect.h"

#include <stdlib.h>

#include "array/builder.h"
#include "array/fusion.h"
#include "array/loan.h"
#include "array/view.h"
#include "array/write.h"

/* A reader of other elements may stay listed, but a list longer than this is cleared. */
enum { MAX_SPARED = 16 };

/* The fixed cost of a separate copy, in elements. */
enum { CPU_OVERHEAD = 256, GPU_OVERHEAD = 1 << 16 };

/* A reader of less than this share of a storage is never left to rebuild all of it. */
enum { SMALL_SHARE = 8 };

static Array whole_of(Storage *storage) {
  return (Array){.storage = storage,
                 .type = storage->type,
                 .shape = shape_vector(storage->count),
                 .layout = {0, {1}}};
}

static int64_t overhead(const Storage *storage) {
  return is_cpu(storage->buffer->device) ? CPU_OVERHEAD : GPU_OVERHEAD;
}

static void move_reader(Context *cx, Operand *reader, Storage *to) {
  Array moved = reader->array;
  moved.storage = to;
  operand_move(cx, reader, &moved);
}

static void move_readers(Context *cx, Storage *from, Storage *to) {
  while (from->readers) move_reader(cx, from->readers, to);
  from->logged = 0;
}

/* What a reader covers, without its repeats. */
static Array covered(const Array *reader) {
  Array x = *reader;
  for (int d = 0; d < x.shape.rank; d++)
    if (x.layout.stride[d] == 0) x.shape.size[d] = min64(x.shape.size[d], 1);
  return x;
}

static int64_t count_covered(const Operand *reader) {
  Array part = covered(&reader->array);
  return array_count(&part);
}

static bool copy_for(Context *cx, Operand *reader) {
  const struct Temp *mark = cx->temps;
  Array part = covered(&reader->array);
  Array *copy = array_compute(cx, &part, part.storage->buffer->device);
  if (copy) {
    array_stretch(copy, &reader->array.shape);
    operand_move(cx, reader, copy);
  }
  temps_release(cx, mark);
  return copy != NULL;
}

/* The copy has the same positions, but the gaps between the elements are not ours to read. */
static Array *copy_loan(Context *cx, const Array *whole) {
  const Loan *loan = whole->storage->loan;
  Array *copy = array_new(cx, whole->storage->device, whole->type, &whole->shape), lent = *whole;
  if (!copy) return NULL;
  lent.shape = loan->shape;
  lent.layout = loan->layout;
  lent = covered(&lent);
  copy->shape = lent.shape;
  copy->layout = lent.layout;
  return array_write(cx, copy, &lent) ? copy : NULL;
}

static bool copy_for_all(Context *cx, Storage *storage) {
  Array whole = whole_of(storage);
  const Array *copy =
      is_lent(storage) ? copy_loan(cx, &whole) : array_compute(cx, &whole, storage->buffer->device);
  if (copy) move_readers(cx, storage, copy->storage);
  return copy != NULL;
}

/* A write to `part` of a storage; with no part, to all of it. */
typedef struct Write {
  Context *cx;
  Storage *storage;
  const Array *part;
  bool clears;   /* it deals with every reader, overlapping or not */
  int64_t small; /* elements that are cheap enough to copy for one reader */
} Write;

static bool is_waived(const Context *cx, const Operand *reader) {
  return reader->node && reader->node->waiver == cx->waiver + 1;
}

static bool is_affected(const Write *w, const Operand *reader) {
  return !is_waived(w->cx, reader) && (w->clears || arrays_meet(&reader->array, w->part));
}

static bool is_long(const Context *cx, const Operand *reader) {
  int n = 0;
  for (; reader && n <= MAX_SPARED; reader = reader->next) n += !is_waived(cx, reader);
  return n > MAX_SPARED;
}

bool protect_is_needed(const Context *cx, const Array *x) {
  for (const Operand *r = x->storage->readers; r; r = r->next)
    if (!is_waived(cx, r) && arrays_meet(&r->array, x)) return true;
  return false;
}

/* Whether computing the reader's value takes far fewer elements than copying what it reads. */
static bool has_small_value(const Operand *reader) {
  const Node *n = reader->node;
  return n && !n->unstorable && !n->storage->source &&
         n->storage->count <= count_covered(reader) / SMALL_SHARE;
}

/* Storing a value takes other readers off the list too, so the search then begins again. */
static bool store_small_values(const Write *w) {
  for (Operand *r = w->storage->readers; r;) {
    if (!is_affected(w, r) || !has_small_value(r)) {
      r = r->next;
      continue;
    }
    if (!fusion_store(w->cx, r->node->storage, w->storage->buffer->device,
                      "an array that it read was written to"))
      return false;
    r = w->storage->readers;
  }
  return true;
}

/* Counts the elements that separate copies would take, and finds whether any reader is left. */
static double count_copies(const Write *w, bool *large) {
  double elements = 0;
  *large = false;
  for (const Operand *r = w->storage->readers; r; r = r->next) {
    if (!is_affected(w, r)) continue;
    int64_t count = count_covered(r);
    if (count <= w->small) elements += (double)(count + overhead(w->storage));
    else *large = true;
  }
  return elements;
}

static bool copy_small_parts(const Write *w) {
  for (Operand *r = w->storage->readers, *next; r; r = next) {
    next = r->next;
    if (is_affected(w, r) && count_covered(r) <= w->small && !copy_for(w->cx, r)) return false;
  }
  return true;
}

static const Array *gather(Context *cx, const Array *x, const Array *positions) {
  Builder s;
  int scalars[MAX_WIDTH];
  build_begin(&s, cx);
  int position = build_operand(&s, positions);
  build_load(&s, build_capture(&s, x), position, scalars);
  return build_map(&s, x->type, scalars, true);
}

/* Where a position repeats, so does its value. */
static bool put_back(Context *cx, const Array *x, const Array *positions, const Array *saved) {
  Builder s;
  int scalars[MAX_WIDTH];
  build_begin(&s, cx);
  int position = build_operand(&s, positions);
  build_operands(&s, saved, scalars);
  build_store(&s, build_capture(&s, x), position, scalars);
  return build_run(&s);
}

/* Its next state is not listed as a reader until the write is done. */
static Storage *past_new(Context *cx, const Array *x, const Array *positions) {
  Array whole = whole_of(x->storage), part = *x;
  Device *device = x->storage->buffer->device;
  if (positions) {
    if (!(positions = array_compute(cx, positions, device))) return NULL;
    part.shape = whole.shape;
    part.layout = whole.layout;
  }
  const Array *saved = array_compute(cx, positions ? gather(cx, &part, positions) : x, device);
  const Array *state = saved ? array_blank(cx, device, whole.type, &whole.shape) : NULL;
  Past *past = state ? context_alloc(cx, sizeof *past) : NULL;
  if (!past) return NULL;
  *past = (Past){.saved = *saved, .part = part};
  past->part.storage = NULL;
  saved->storage->refs++;
  if (positions) {
    past->positions = *positions;
    positions->storage->refs++;
  }
  cx->node_bytes += (int64_t)sizeof *past;
  state->storage->past = past;
  return state->storage;
}

/* Leaves only large readers affected, and sets `*past` if there are any. With no `past`, or for a
   loan, they get a copy of the whole. */
static bool protect_readers(Context *cx, Storage *storage, const Array *x, const Array *positions,
                            Storage **past) {
  int64_t cost = x ? array_count(positions ? positions : x) + overhead(storage) : storage->count;
  Write w = {cx, storage, x, !x || is_long(cx, storage->readers), storage->count};
  bool large, logs = past && cost <= storage->count / 2;
  if (logs) w.small = max64(2 * cost, storage->count / SMALL_SHARE);
  if (!store_small_values(&w)) return false;
  double copies = count_copies(&w, &large);
  if (copies + (large ? (double)(storage->logged + cost) : 0) > (double)storage->count)
    return copy_for_all(cx, storage);
  if (!copy_small_parts(&w)) return false;
  if (!large) return true;
  return logs ? (*past = past_new(cx, x, positions)) != NULL : copy_for_all(cx, storage);
}

/* The readers may be all that holds a storage, so a temporary keeps it. */
static bool protect_loan(Context *cx, Storage *storage, const Array *x) {
  Array whole = whole_of(storage);
  return !storage->readers ||
         (array_temp(cx, &whole) && protect_readers(cx, storage, x, NULL, NULL));
}

bool protect_begin(Context *cx, const Array *x, const Array *positions, Storage **past) {
  *past = NULL;
  if (!x->storage->loan)
    return !x->storage->readers || protect_readers(cx, x->storage, x, positions, past);
  for (const Loan *loan = loans_near(x->storage->loan); loan; loan = loan->next)
    if (!protect_loan(cx, loan->storage, x)) return false;
  return true;
}

void protect_commit(Context *cx, const Array *x, Storage *past) {
  if (!past) return;
  Storage *storage = x->storage;
  Write w = {cx, storage, x, is_long(cx, storage->readers), 0};
  for (Operand *r = storage->readers, *next; r; r = next) {
    next = r->next;
    if (is_affected(&w, r) && count_covered(r) > storage->count / SMALL_SHARE)
      move_reader(cx, r, past);
  }
  Array whole = whole_of(storage);
  operand_attach(&past->past->next, &whole, NULL);
  storage->logged += array_count(&past->past->saved) + overhead(storage);
}

bool protect_part(Context *cx, const Array *x) {
  Storage *past;
  if (!protect_begin(cx, x, NULL, &past)) return false;
  protect_commit(cx, x, past);
  return true;
}

bool protect_all(Context *cx, Storage *storage) { return protect_loan(cx, storage, NULL); }

bool protect_replace(Context *cx, Storage *storage, Storage *fresh) {
  Shape shape = shape_vector(storage->count);
  const Array *old = array_blank(cx, storage->device, storage->type, &shape);
  if (!old) return false;
  old->storage->buffer = storage->buffer;
  old->storage->node = storage->node;
  if (storage->node) storage->node->storage = old->storage;
  move_readers(cx, storage, old->storage);
  storage->buffer = fresh->buffer;
  storage->device = fresh->buffer->device;
  storage->node = NULL;
  storage->reason = NULL;
  fresh->buffer = NULL;
  return true;
}

/* A live node has no readers to waive, but may lead to an expiring value. */
static void waive(Context *cx, const Storage *storage, bool alone) {
  Node *n = storage ? storage->node : NULL;
  if (!n || n->waiver == cx->waiver + 1) return;
  bool expires = storage->expiring || (alone && storage->refs == 1);
  if (!expires && !n->live) return;
  n->waiver = cx->waiver + 1;
  for (int k = 0; k < n->count; k++) waive(cx, n->operands[k].array.storage, expires);
}

void protect_waive(Context *cx, const Array *x) { waive(cx, x->storage, false); }

/* Copies the state at the end of the chain, and undoes the writes from the last to the first. */
static Array *undo(Context *cx, Storage *latest, const Past *const *chain, int64_t length) {
  Array whole = whole_of(latest);
  Array *copy = array_compute(cx, &whole, latest->buffer->device);
  while (copy && length-- > 0) {
    const struct Temp *mark = cx->temps;
    const Past *past = chain[length];
    Array part = past->part;
    part.storage = copy->storage;
    bool ok = past->positions.storage ? put_back(cx, &part, &past->positions, &past->saved)
                                      : array_write(cx, &part, &past->saved);
    if (!ok) copy = NULL;
    temps_release(cx, mark);
  }
  return copy;
}

bool past_restore(Context *cx, Storage *storage) {
  const struct Temp *mark = cx->temps;
  Storage *state = storage;
  int64_t length = 0;
  for (; state->past; state = state->past->next.array.storage) length++;
  const Past **chain = context_alloc(cx, (size_t)length * sizeof(Past *));
  if (!chain) return false;
  state = storage;
  for (int64_t k = 0; k < length; k++) {
    chain[k] = state->past;
    state = state->past->next.array.storage;
  }
  Array *copy = undo(cx, state, chain, length);
  free(chain);
  if (copy) {
    storage_release(cx, past_free(cx, storage->past));
    storage->past = NULL;
    storage->buffer = copy->storage->buffer;
    storage->reason = "the array that it was a part of was written to";
    copy->storage->buffer = NULL;
  }
  temps_release(cx, mark);
  return copy != NULL;
}

Storage *past_free(Context *cx, Past *past) {
  Storage *next = past->next.array.storage;
  if (next) {
    next->refs++;
    operand_detach(cx, &past->next);
  }
  storage_release(cx, past->saved.storage);
  storage_release(cx, past->positions.storage);
  cx->node_bytes -= (int64_t)sizeof *past;
  free(past);
  return next;
}
