/*
** Buffers. A released one waits in the bin of its size class, since fresh memory costs more than
** most kernels do. A device has one queue, so a buffer can be reused while work on it is pending.
*/
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "device/machine.h"

/* Capacities go in steps of 64 bytes up to 1 KiB, and from there in eight steps to a doubling. */
enum { GRAIN_BITS = 6, STEP_BITS = 3, BINS = (64 - GRAIN_BITS) << STEP_BITS };

/* The pool holds at most this share of a device. It also shrinks before any new allocation, until
   live and pooled bytes are within one and a half times the peak, plus the slack. */
enum { DEVICE_SHARE = 4, SLACK = 32 << 20 };

/* Under a limit on the process, Lua's heap fails without asking for what the pool holds. */
enum { RLIMIT_SHARE = 32 };

typedef struct Bin {
  Buffer *first;
  uint64_t used; /* the pool's clock at the last release */
} Bin;

typedef struct Pool {
  uint64_t clock, aged; /* releases so far, and as of the last pool_age */
  int64_t most;         /* bytes that it may hold */
  Bin bins[BINS];
  Buffer *counter;
  bool counter_is_zero;
} Pool;

static int step_bits(int64_t bytes) {
  return bytes <= 1 << (GRAIN_BITS + STEP_BITS) ? GRAIN_BITS : floor_log2(bytes - 1) - STEP_BITS;
}

/* These two take a positive size. */
static Bin *bin_for(const Device *d, int64_t bytes) {
  int bits = step_bits(bytes);
  return &d->pool->bins[((bytes - 1) >> bits) + ((bits - GRAIN_BITS) << STEP_BITS)];
}

static int64_t largest(const Device *d) { return d->max_buffer >> GRAIN_BITS << GRAIN_BITS; }

static int64_t capacity_for(const Device *d, int64_t bytes) {
  int bits = step_bits(bytes);
  return min64((((bytes - 1) >> bits) + 1) << bits, largest(d));
}

static Buffer *take(Device *d, Bin *bin) {
  Buffer *b = bin->first;
  bin->first = b->next;
  b->next = NULL;
  d->usage.pooled -= b->capacity;
  return b;
}

static void discard(Buffer *b) {
  if (!is_inherited(b->device)) b->device->driver->free(b);
  free(b);
}

static Bin *stalest(Pool *pool) {
  Bin *found = NULL;
  for (Bin *bin = pool->bins; bin < pool->bins + BINS; bin++)
    if (bin->first && (!found || bin->used < found->used)) found = bin;
  return found;
}

static void shrink(Device *d, int64_t most) {
  for (Bin *bin = NULL; d->usage.pooled > most;) {
    if (!bin || !bin->first) bin = stalest(d->pool);
    discard(take(d, bin));
  }
}

static void make_room(Device *d, int64_t bytes) {
  int64_t live = d->usage.live + bytes, peak = max64(d->usage.peak, live);
  shrink(d, min64(peak + peak / 2 + SLACK, d->memory) - live);
}

/* The second try asks for no more than is needed. */
static Buffer *allocate(Context *cx, Device *d, int64_t bytes) {
  Buffer *b = context_alloc(cx, sizeof *b);
  if (!b) return NULL;
  *b = (Buffer){.device = d, .capacity = capacity_for(d, bytes)};
  if (d->driver->allocate(cx, b)) return b;
  pool_trim(cx, d);
  b->capacity = round_up(bytes, 1 << GRAIN_BITS);
  if (d->driver->allocate(cx, b)) return b;
  if (cx->out_of_memory)
    context_out_of_memory(cx,
                          "out of memory: %s refused %" PRId64 " bytes, with %" PRId64 " in use",
                          d->id, bytes, d->usage.live);
  free(b);
  return NULL;
}

static bool within(Context *cx, const Device *d, int64_t bytes, int64_t used, int64_t most,
                   const char *limit) {
  if (bytes >= 0 && bytes <= most - used) return true;
  context_out_of_memory(cx,
                        "out of memory: %" PRId64 " bytes were wanted on %s, with %" PRId64
                        " in use, but %s is %" PRId64 " bytes",
                        bytes, d->id, d->usage.live, limit, most);
  return false;
}

static bool admit(Context *cx, const Device *d, int64_t bytes) {
  int64_t live = d->usage.live, limit = cx->settings.memory_limit;
  return device_check(cx, d) && (limit <= 0 || within(cx, d, bytes, live, limit, "memory_limit")) &&
         within(cx, d, bytes, live, d->memory, "its memory") &&
         within(cx, d, bytes, 0, largest(d), "its largest buffer");
}

bool device_has_room(const Context *cx, const Device *d, int64_t bytes) {
  int64_t limit = cx->settings.memory_limit;
  return d->usage.live + bytes <= min64(limit > 0 ? limit : INT64_MAX, d->memory / 2);
}

Buffer *buffer_new(Context *cx, Device *d, int64_t bytes) {
  if (!admit(cx, d, bytes)) return NULL;
  Bin *bin = bin_for(d, max64(bytes, 1));
  if (!bin->first) make_room(d, bytes);
  Buffer *b = bin->first ? take(d, bin) : allocate(cx, d, max64(bytes, 1));
  if (!b) return NULL;
  b->bytes = bytes;
  d->usage.live += bytes;
  d->usage.peak = max64(d->usage.peak, d->usage.live);
  cx->held += bytes;
  cx->counters.allocations++;
  cx->counters.bytes += bytes;
  return b;
}

static void keep(Device *d, Buffer *b) {
  Bin *bin = bin_for(d, b->capacity);
  b->next = bin->first;
  *bin = (Bin){b, ++d->pool->clock};
  d->usage.pooled += b->capacity;
}

void buffer_release(Context *cx, Buffer *b) {
  if (!b) return;
  Device *d = b->device;
  int64_t most = d->pool->most;
  d->usage.live -= b->bytes;
  cx->held -= b->bytes;
  if (b->capacity > most || b->capacity != capacity_for(d, b->capacity)) discard(b);
  else keep(d, b);
  if (d->usage.pooled > most) shrink(d, most);
}

/* It is outside the accounts, as it lasts as long as the device. */
Buffer *counter_take(Context *cx, Device *d) {
  static const uint64_t zero = 0;
  Pool *pool = d->pool;
  if (!device_check(cx, d)) return NULL;
  if (!pool->counter && !(pool->counter = allocate(cx, d, sizeof zero))) return NULL;
  pool->counter->bytes = sizeof zero;
  if (!pool->counter_is_zero && !d->driver->write(cx, pool->counter, 0, &zero, sizeof zero))
    return NULL;
  pool->counter_is_zero = false;
  return pool->counter;
}

void counter_return(Device *d) { d->pool->counter_is_zero = true; }

static int64_t share_of_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 ? (int64_t)(limit.rlim_cur / RLIMIT_SHARE) : INT64_MAX;
}

bool pool_open(Context *cx, Device *d) {
  if (!(d->pool = context_zalloc(cx, sizeof(Pool)))) return false;
  d->pool->most = d->memory / DEVICE_SHARE;
  if (is_cpu(d))
    d->pool->most =
        min64(d->pool->most, min64(share_of_limit(RLIMIT_AS), share_of_limit(RLIMIT_DATA)));
  return true;
}

/* Only the host's memory is wanted for other things that cannot ask for it. */
void pool_age(Device *d) {
  if (!is_cpu(d)) return;
  for (Bin *bin = d->pool->bins; bin < d->pool->bins + BINS; bin++)
    while (bin->first && bin->used <= d->pool->aged) discard(take(d, bin));
  d->pool->aged = d->pool->clock;
}

/* What a GPU frees in its queue's order is gone only after a wait. */
void pool_trim(Context *cx, Device *d) {
  bool waits = d->usage.pooled > 0 && !is_cpu(d) && !is_inherited(d);
  shrink(d, 0);
  if (waits) d->driver->wait(cx, d);
}

bool pool_relieve(Context *cx, Device *d, bool ok) {
  if (!ok && cx->out_of_memory) pool_trim(cx, d);
  return ok;
}

void pool_close(Device *d) {
  shrink(d, 0);
  if (d->pool && d->pool->counter) discard(d->pool->counter);
  free(d->pool);
  d->pool = NULL;
}
