#include "array/loan.h"

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "array/write.h"

/* GPU kernels take a buffer to start on a boundary, for their wide loads. */
enum { GPU_ALIGNMENT = 64, WIDEST_SCALAR = 8 };

/* No address space is larger, and sums of a few such numbers cannot overflow. */
#define MAX_BYTES ((int64_t)1 << 57)

/* A stretch of addresses that overlapping loans cover. The context keeps a tree of them. */
typedef struct Region {
  uintptr_t low, high;
  Loan *loans;
} Region;

static int compare_regions(const void *a, const void *b) {
  const Region *x = a, *y = b;
  return (x->low > y->high) - (x->high < y->low);
}

static Region *find_region(Context *cx, const Region *key) {
  Region **found = tfind(key, &cx->regions, compare_regions);
  return found ? *found : NULL;
}

static void join(Region *r, Loan *loan) {
  loan->region = r;
  loan->next = r->loans;
  loan->link = &r->loans;
  if (loan->next) loan->next->link = &loan->next;
  r->loans = loan;
}

static void widen(Region *r, const Region *other) {
  if (other->low < r->low) r->low = other->low;
  if (other->high > r->high) r->high = other->high;
}

/* Stretches `into` over a span beside it, and moves the loans of all regions there into it. */
static void absorb(Context *cx, Region *into, Region span) {
  for (Region *r; (r = find_region(cx, &span)); free(r)) {
    tdelete(r, &cx->regions, compare_regions);
    widen(&span, r);
    for (Loan *loan = r->loans, *next; loan; loan = next) {
      next = loan->next;
      join(into, loan);
    }
  }
  widen(into, &span);
}

static Region *new_region(Context *cx, const Region *span) {
  Region *r = context_alloc(cx, sizeof *r);
  if (!r) return NULL;
  *r = *span;
  if (tsearch(r, &cx->regions, compare_regions)) return r;
  free(r);
  context_out_of_memory(cx, "out of memory on the host");
  return NULL;
}

/* A region that grows keeps its node of the tree, so that nothing can fail half way. */
static bool enlist(Context *cx, Loan *loan, uintptr_t low, int64_t bytes) {
  Region all = {low, low + (uintptr_t)max64(bytes - 1, 0), NULL};
  Region *r = find_region(cx, &all);
  if (!r && !(r = new_region(cx, &all))) return false;
  if (all.low < r->low) absorb(cx, r, (Region){all.low, r->low - 1, NULL});
  if (all.high > r->high) absorb(cx, r, (Region){r->high + 1, all.high, NULL});
  join(r, loan);
  return true;
}

static void delist(Context *cx, Loan *loan) {
  Region *r = loan->region;
  *loan->link = loan->next;
  if (loan->next) loan->next->link = loan->link;
  loan->region = NULL;
  if (r->loans) return;
  tdelete(r, &cx->regions, compare_regions);
  free(r);
}

Loan *loans_at(Context *cx, const void *address) {
  const Region *r = find_region(cx, &(Region){(uintptr_t)address, (uintptr_t)address, NULL});
  return r ? r->loans : NULL;
}

Loan *loans_near(const Loan *loan) { return loan && loan->region ? loan->region->loans : NULL; }

bool loan_check(Context *cx, const Storage *storage) {
  return !is_revoked(storage) ||
         fail(cx, "the host has revoked the array's memory; :copy() what must outlast a loan");
}

void memory_pack(Memory *m) {
  int64_t item_size = m->item_size;
  for (int d = 0; d < m->shape.rank; d++) {
    m->strides[d] = item_size;
    if (__builtin_mul_overflow(item_size, m->shape.size[d], &item_size)) item_size = MAX_BYTES;
  }
}

void memory_interleave(Memory *m) {
  m->item_size = type_size(m->type);
  for (int k = 0; k < m->type->width; k++)
    m->offsets[k] = (int64_t)k * scalar_size(m->type->scalars[k]);
}

/* The bytes that the scalars of one element cover, from its address. */
static Span item_span(const Memory *m) {
  Span s = {INT64_MAX, 0};
  for (int k = 0; k < m->type->width; k++) {
    s.low = min64(s.low, m->offsets[k]);
    s.high = max64(s.high, m->offsets[k] + scalar_size(m->type->scalars[k]) - 1);
  }
  return s;
}

/* Each dimension must step over all that the finer ones reach. */
bool memory_repeats(const Memory *m) {
  Span item = item_span(m);
  for (int d = 0; d < m->shape.rank && shape_count(&m->shape) > 0; d++) {
    double reach = (double)(item.high - item.low + 1), step = fabs((double)m->strides[d]);
    for (int e = 0; e < m->shape.rank; e++) {
      double other = fabs((double)m->strides[e]);
      if (e != d && other <= step) reach += other * (double)(m->shape.size[e] - 1);
    }
    if (m->shape.size[d] > 1 && step < reach) return true;
  }
  return false;
}

static bool check_scalar(Context *cx, const Memory *m, int k) {
  const char *name = scalar_names[m->type->scalars[k]];
  int size = scalar_size(m->type->scalars[k]);
  if (m->offsets[k] < 0 || m->offsets[k] > MAX_BYTES)
    return fail(cx, "a field's offset is out of range");
  int64_t all = (int64_t)((uintptr_t)m->data % WIDEST_SCALAR) | m->offsets[k];
  for (int d = 0; d < m->shape.rank; d++) all |= m->shape.size[d] > 1 ? m->strides[d] : 0;
  if (all % size)
    return fail(cx, "%s needs an address, offset and strides that are multiples of %d bytes", name,
                size);
  for (int j = 0; j < k; j++)
    if (m->offsets[j] < m->offsets[k] + size &&
        m->offsets[k] < m->offsets[j] + scalar_size(m->type->scalars[j]))
      return fail(cx, "the fields at offsets %" PRId64 " and %" PRId64 " overlap", m->offsets[j],
                  m->offsets[k]);
  return true;
}

/* The bytes that all the elements cover, from `data`. */
static bool memory_span(const Memory *m, Span *span) {
  Layout bytes = {0};
  memcpy(bytes.stride, m->strides, sizeof bytes.stride);
  if (!layout_span(&m->shape, &bytes, span) || span->low <= -MAX_BYTES || span->high >= MAX_BYTES)
    return false;
  span->high += item_span(m).high;
  return true;
}

static bool check_memory(Context *cx, const Memory *m) {
  Span span;
  for (int d = 0; d < m->shape.rank; d++)
    if (m->shape.size[d] < 0) return fail(cx, "shape %s is negative", shape_name(&m->shape).at);
  if (!shape_check(cx, &m->shape)) return false;
  for (int k = 0; k < m->type->width; k++)
    if (!check_scalar(cx, m, k)) return false;
  if (shape_count(&m->shape) == 0) return true;
  if (!m->data) return fail(cx, "the address is NULL");
  if (!memory_span(m, &span) || (uintptr_t)-span.low > (uintptr_t)m->data)
    return fail(cx, "shape %s and its strides reach past all memory", shape_name(&m->shape).at);
  return m->readonly || !memory_repeats(m) ||
         fail(cx, "the strides make elements overlap; give them in bytes, or lend it read-only");
}

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : llabs(a); }

/* Positions count scalars, or else the longest step that reaches every struct. */
static int64_t choose_unit(const Memory *m) {
  int64_t unit = 0;
  if (!has_planes(m->type)) return type_size(m->type);
  for (int d = 0; d < m->shape.rank && shape_count(&m->shape) > 0; d++)
    if (m->shape.size[d] > 1) unit = gcd(unit, m->strides[d]);
  return unit ? unit : WIDEST_SCALAR;
}

/* Position 0 is the element at the lowest address. */
static void lay_out(Loan *loan, const Memory *m) {
  Span span = {0, -1};
  loan->unit = choose_unit(m);
  loan->item_size = m->item_size;
  loan->shape = m->shape;
  loan->layout = layout_dense(&m->shape);
  if (shape_count(&m->shape) > 0) memory_span(m, &span);
  for (int d = 0; d < m->shape.rank && span.high >= 0; d++)
    if (m->shape.size[d] > 1) loan->layout.stride[d] = m->strides[d] / loan->unit;
  loan->layout.offset = -span.low / loan->unit;
  uintptr_t low = (uintptr_t)m->data + (uintptr_t)span.low;
  int64_t lead = loan->lead = is_cpu(m->device) ? 0 : (int64_t)(low % GPU_ALIGNMENT);
  memcpy(loan->offsets, m->offsets, sizeof loan->offsets);
  loan->buffer = (Buffer){.device = m->device,
                          .bytes = lead + span.high - span.low + 1,
                          .struct_size = has_planes(m->type) ? m->item_size : 0,
                          .address = (void *)(low - (uintptr_t)lead)};
}

static Loan *attach_loan(Context *cx, Storage *storage, const Loan *model, const Buffer *buffer) {
  Loan *loan = context_alloc(cx, sizeof *loan);
  if (!loan) return NULL;
  *loan = *model;
  loan->storage = storage;
  if (enlist(cx, loan, (uintptr_t)buffer->address, buffer->bytes)) return storage->loan = loan;
  free(loan);
  return NULL;
}

Array *loan_new(Context *cx, const Memory *m) {
  Loan model = {.readonly = m->readonly};
  Span positions;
  Array *x = check_memory(cx, m) ? array_blank(cx, m->device, m->type, &m->shape) : NULL;
  if (!x) return NULL;
  lay_out(&model, m);
  if (!attach_loan(cx, x->storage, &model, &model.buffer)) return NULL;
  x->layout = model.layout;
  x->storage->count = layout_span(&x->shape, &x->layout, &positions) ? positions.high + 1 : 0;
  x->storage->buffer = &x->storage->loan->buffer;
  return x;
}

Memory loan_memory(const Array *x) {
  const Storage *storage = x->storage;
  int64_t unit = is_lent(storage) ? storage->loan->unit : scalar_size(array_scalar(x));
  Memory m = {.data = array_memory(x, 0),
              .device = storage->buffer->device,
              .type = x->type,
              .shape = x->shape,
              .item_size = is_number(x->type) ? type_size(x->type) : storage->loan->item_size,
              .readonly = storage->loan && storage->loan->readonly};
  for (int d = 0; d < x->shape.rank; d++) m.strides[d] = x->layout.stride[d] * unit;
  if (is_number(x->type)) {
    memory_interleave(&m);
    return m;
  }
  for (int k = 0; k < x->type->width; k++) m.offsets[k] = storage->loan->offsets[x->plane + k];
  m.data -= m.offsets[0];
  return m;
}

/* The elements are written through a loan of the new buffer, which then passes to the storage. A
   position keeps its meaning, so views and readers stay as they are. */
bool loan_interleave(Context *cx, Storage *storage) {
  Array whole = {.storage = storage,
                 .type = storage->type,
                 .shape = shape_vector(storage->count),
                 .layout = {0, {1}}};
  Memory m = {.device = storage->buffer->device, .type = whole.type, .shape = whole.shape};
  memory_interleave(&m);
  memory_pack(&m);
  Buffer *buffer = buffer_new(cx, m.device, storage->count * m.item_size);
  if (!buffer) return false;
  m.data = buffer->address;
  const Array *fresh = loan_new(cx, &m);
  if (!fresh) {
    buffer_release(cx, buffer);
    return false;
  }
  Storage *from = fresh->storage;
  from->loan->owned = buffer;
  if (!array_write(cx, fresh, &whole)) return false;
  buffer_release(cx, storage->buffer);
  storage->buffer = from->buffer;
  storage->loan = from->loan;
  storage->loan->storage = storage;
  from->buffer = NULL;
  from->loan = NULL;
  return true;
}

bool loan_hold(Context *cx, const Array *x, bool expose) {
  Storage *storage = x->storage;
  if (!storage->loan && !attach_loan(cx, storage, &(Loan){0}, storage->buffer)) return false;
  storage->loan->holds++;
  storage->loan->exposures += expose;
  storage->buffer->sharers += expose;
  return true;
}

/* The other side may have let go with its kernels still queued. A device that is lost has none. */
void loan_let_go(Context *cx, Storage *storage, bool exposed) {
  if (exposed) device_wait_all(cx, storage->buffer->device);
  storage->buffer->sharers -= exposed;
  storage->loan->exposures -= exposed;
  if (--storage->loan->holds == 0 && !is_lent(storage)) loan_end(cx, storage);
}

/* The addresses of scalar `k` of the elements. */
static Span plane_span(const Array *x, int k) {
  Span s;
  Layout l = storage_layout(x->storage, x->plane + k, &x->layout);
  int64_t size = scalar_size(x->type->scalars[k]), base = (intptr_t)x->storage->buffer->address;
  layout_span(&x->shape, &l, &s);
  return (Span){base + s.low * size, base + (s.high + 1) * size - 1};
}

static Span array_span(const Array *x) {
  Span all = plane_span(x, 0);
  for (int k = 1; k < x->type->width; k++) {
    Span s = plane_span(x, k);
    all = (Span){min64(all.low, s.low), max64(all.high, s.high)};
  }
  return all;
}

bool loans_overlap(const Array *a, const Array *b) {
  if (!storage_may_alias(a->storage, b->storage) || is_revoked(a->storage)) return false;
  Span x = array_span(a), y = array_span(b);
  return x.low <= y.high && y.low <= x.high;
}

/* Queued work may still use the memory. A device that is lost has stopped too. */
void loan_revoke(Context *cx, Loan *loan) {
  if (loan->unit && !is_cpu(loan->buffer.device)) machine_wait(cx);
  delist(cx, loan);
}

void loan_end(Context *cx, Storage *storage) {
  Loan *loan = storage->loan;
  if (loan->region) loan_revoke(cx, loan);
  if (loan->unit) storage->buffer = NULL;
  if (loan->owned) buffer_release(cx, loan->owned);
  if (loan->give_back) loan->give_back(loan->arg);
  storage->loan = NULL;
  free(loan);
}
