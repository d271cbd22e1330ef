/* What a running program asks of its host about arrays, short of a call of the library. */
#include <math.h>
#include <string.h>

#include "array/write.h"
#include "lua/handle.h"
#include "lua/program/run.h"
#include "ops/product/product.h"
#include "ops/reduce/small.h"

/* So many elements count as one more owner, if the program makes them, or as several. */
enum { CACHED_ELEMENTS = 1 << 10, LARGE_ARRAY = 1 << 16 };

enum { VAST_ARRAY = 1 << 25, LIMIT_SHARE = 64 };

static int64_t note_base(ProgramRun *r, i64 *owner, const Array *x, bool writable) {
  int size = scalar_size(array_scalar(x));
  owner[OWNER_BASE] = (i64)((intptr_t)array_memory(x, 0) / size) - x->layout.offset;
  owner[OWNER_VAST] = false;
  owner[OWNER_PLACED] = x->storage->device != NULL;
  owner[OWNER_READABLE] = r->host.epoch;
  if (writable) owner[OWNER_WRITABLE] = r->host.epoch;
  return owner[OWNER_BASE];
}

/* Whether a direct array can be read as it is. */
static bool is_ready(const Storage *s) { return s->device && !s->node && !s->loan; }

void owner_push_brief(ProgramRun *r, const Array *x) {
  Frame *f = r->f;
  frame_check(f, x && storage_store_if_eager(f->cx, x->storage));
  f->result = handle_reuse(f->L, f->engine, r->spares);
  handle_fill(f->engine, f->result, x);
}

/* In owners. Those between two collections keep no more than a share of the memory limit. */
static int64_t weight_of(const ProgramRun *r, const Array *x) {
  double limit = (double)r->f->cx->settings.memory_limit, count = (double)array_count(x);
  double large = limit > 0 ? fmin(LARGE_ARRAY, limit / LIMIT_SHARE / sizeof(Word)) : LARGE_ARRAY;
  return 1 + (int64_t)fmin(floor(count / large) * LEAST_OWNERS / 4, INT32_MAX);
}

/* Like a binding, it tries again after a collection if memory was short. */
static bool make_ready(Frame *f, const Array *x, bool writes) {
  for (bool last = false;; last = true) {
    if (writes ? array_open(f->cx, x, device_cpu(f->cx)) : array_eval(f->cx, x)) return true;
    if (last || !f->cx->out_of_memory) return false;
    collector_collect(f->L, f->engine);
  }
}

int64_t owner_new(Import *im, const Class *c) {
  ProgramRun *r = im->owner;
  lua_State *L = im->L;
  Handle *handle = handle_at(L, r->f->engine, -1);
  const Array *x = &handle->array;
  int rank = x->shape.rank;
  int64_t block = import_block(im, OWNER_SIZES + (2 + c->array.offset) * rank, c->number);
  i64 *owner = im->heap.word + block;
  handle->doomed = false;
  lua_pushvalue(L, -1);
  lua_rawseti(L, r->handles, ++r->handle_count);
  owner[OWNER_HANDLE] = r->handle_count;
  owner[OWNER_IDENTITY] = (i64)(intptr_t)x;
  owner[OWNER_VAST] = x->storage && x->storage->node && x->storage->count > VAST_ARRAY;
  memcpy(&owner[OWNER_MAKER], (const void *)&r->call, sizeof(void *));
  owner[OWNER_OFFSET] = x->layout.offset;
  for (int d = 0; d < rank; d++) {
    owner[OWNER_SIZES + d] = x->shape.size[d];
    owner[OWNER_SIZES + rank + d] = x->layout.stride[d];
    if (c->array.offset) owner[OWNER_SIZES + 2 * rank + d] = x->first[d];
  }
  if (is_reachable(c->array) && is_ready(x->storage)) note_base(r, owner, x, !x->storage->readers);
  r->owners += weight_of(r, x);
  if (r->owners > r->most_owners) im->heap.word[HEAP_DUE] = 0;
  return block;
}

static int64_t acquire(ProgramRun *r, int64_t block, bool writes) {
  Frame *f = r->f;
  i64 *owner = r->host.heap.word + block;
  if (!block) return 0;
  lua_rawgeti(f->L, r->handles, owner[OWNER_HANDLE]);
  const Array *x = frame_indexed(f, lua_gettop(f->L));
  lua_pop(f->L, 1);
  if (!x) return 0;
  Device *home = x->storage->device;
  /* An error in computing a value is at the line that made it. */
  if (x->storage->node) memcpy((void *)&r->call, &owner[OWNER_MAKER], sizeof(void *));
  frame_check(f, make_ready(f, x, writes));
  r->call = NULL;
  if (!writes) x->storage->device = home; /* to be read settles no array on a device */
  return note_base(r, owner, x, writes);
}

static int64_t own_view(ProgramRun *r, int64_t view) {
  export_view(r, view);
  const Array *x = engine_handle(r->f->L, r->f->engine, -1);
  ArrayKind kind = protocol_array_kind(x, true);
  const Class *c = NULL;
  for (int n = FIRST_CLASS; !c || c->form != FORM_ARRAY || !array_kinds_equal(c->array, kind); n++)
    c = r->variant->classes[n];
  int64_t block = owner_new(&r->import, c);
  lua_pop(r->f->L, 1);
  return block;
}

/* Its elements count towards the next collection, so that the buffers stay in the cache. */
static int64_t own_new(ProgramRun *r, const Array *x, const Class *c) {
  owner_push_brief(r, x);
  r->owners += array_count(x) / CACHED_ELEMENTS;
  int64_t block = owner_new(&r->import, c);
  r->host.heap.tag[block + OWNER_PRIVATE] = TAG_TRUE;
  lua_pop(r->f->L, 1);
  return block;
}

static int64_t new_array(ProgramRun *r, const i64 *words, const Class *c) {
  Context *cx = r->f->cx;
  Shape shape = {.rank = c->array.rank};
  for (int d = 0; d < shape.rank; d++) shape.size[d] = words[1 + d];
  Device *device = words[0] ? device_cpu(cx) : NULL;
  const Array *x = array_new(cx, device, c->array.type, &shape);
  if (!x && cx->out_of_memory) {
    collector_collect(r->f->L, r->f->engine);
    x = array_new(cx, device, c->array.type, &shape);
  }
  int64_t block = own_new(r, x, c);
  note_base(r, r->host.heap.word + block, x, words[0]);
  return block;
}

static Array read_factor(ProgramRun *r, const i64 *words, int rank) {
  lua_rawgeti(r->f->L, r->handles, r->host.heap.word[words[FACTOR_OWNER] + OWNER_HANDLE]);
  Array x = *frame_array(r->f, lua_gettop(r->f->L));
  lua_pop(r->f->L, 1);
  x.shape = (Shape){rank, {words[FACTOR_SIZES], words[FACTOR_SIZES + 1]}};
  x.layout = (Layout){.offset = words[FACTOR_OFFSET],
                      .stride = {words[FACTOR_STRIDES], words[FACTOR_STRIDES + 1]}};
  return x;
}

static int64_t multiply(ProgramRun *r, const i64 *words, const Class *c) {
  Array a = read_factor(r, words, 2), b = read_factor(r, words + FACTOR_WORDS, c->array.rank);
  return own_new(r, product(r->f->cx, &a, &b), c);
}

static void *address_of(i64 place, Scalar type) {
  return (void *)(intptr_t)(place * scalar_size(type)); /* NOLINT(performance-no-int-to-ptr) */
}

static bool reduce_small(const i64 *words) {
  SmallLines l = {(SmallReduction)words[REDUCE_KIND], (Scalar)words[REDUCE_TYPE],
                  words[REDUCE_INNER], words[REDUCE_LENGTH], words[REDUCE_OUTER]};
  return small_reduce(&l, address_of(words[REDUCE_FROM], l.type),
                      address_of(words[REDUCE_TO], small_result(&l)));
}

int64_t owner_serve(ProgramRun *r, int routine, int64_t a, int64_t b) {
  const i64 *words = r->host.heap.word + a;
  switch (routine) {
  case HOST_NEW: return new_array(r, words, r->variant->classes[b]);
  case HOST_PRODUCT: return multiply(r, words, r->variant->classes[b]);
  case HOST_REDUCE: return reduce_small(words);
  case HOST_OWN: return own_view(r, a);
  default: return acquire(r, a, routine == HOST_WRITE);
  }
}
