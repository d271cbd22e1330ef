/*
** The CPU's radix sort. One worker sorts whatever fits its cache. Anything longer is first cut, by
** all of them, into buckets of neighbouring keys: the range of the keys is divided into many bins,
** which are counted and then grouped, so that buckets come out even however the keys are spread.
** If only some ranks are wanted, the buckets that hold none are dropped: a radix selection.
*/
#include <stdlib.h>
#include <string.h>

#include "base/watch.h"
#include "device/profile.h"
#include "device/threads.h"
#include "ops/sort/items.h"

enum {
  CACHED = 1 << 17, /* the most items that one worker sorts */
  BUCKET = 1 << 13, /* the items in a bucket, unless that makes more than BUCKETS */
  BUCKETS = 1024,
  MAX_BUCKETS = 2 * BUCKETS + 1, /* any two neighbours hold more than one should */
  BIN_BITS = 14,
  BIN_ITEMS = 128,   /* on average, at least */
  EXACT_BITS = 16,   /* keys in a range this short have a bin each, and are only counted */
  BLOCK = 256,       /* items encoded at a time */
  AHEAD = 4 * BLOCK, /* how far reading runs ahead */
  GRAIN = 1 << 14,   /* the fewest items worth another thread */
  SHARES_PER_THREAD = 4,
  MAX_SHARE = 1 << 30 /* so that its counts fit 32 bits */
};

/* Progress is in these parts of an item's time. A pass reports once in REPORTED items. */
enum { READING = 1, SCATTERING = 3, SORTING = 5, WHOLE = 2 * READING + SCATTERING + SORTING };
enum { REPORTED = 64 * BLOCK };

/* Where the items of a line are. The two stores take turns. */
enum { UNREAD = -1, STORES = 2 };

typedef struct CpuSorter {
  Context *cx;
  Items items;
  Ranks wanted;
  bool indexed, serial;
  int64_t length, most_shares;
  int out_size;
  const char *numbers; /* these two are at the line in progress */
  char *out;
  int64_t origin; /* and this is its first index */
  char *stores[STORES];
  char *rooms; /* two for each worker */
  size_t room_bytes;
  Range *ranges;     /* by share */
  uint32_t *counts;  /* by share, then bin: the items in earlier bins */
  int64_t *totals;   /* the same, over all shares */
  uint16_t *buckets; /* by bin */
} CpuSorter;

/* A stretch of a line that is being cut. Each share of it is read by one worker. */
typedef struct SortCut {
  const CpuSorter *sorter;
  int store;
  int64_t first, end, share, shares;
  Range range;
  int shift, bins, count;
  int edges[MAX_BUCKETS + 1];      /* the first bin of each bucket */
  int64_t starts[MAX_BUCKETS + 1]; /* and its first place in the line */
} SortCut;

typedef struct ItemBlock {
  _Alignas(64) char room[16 * BLOCK];
  uint32_t bins[BLOCK];
  const void *items;
  int n;
} ItemBlock;

static bool run(const CpuSorter *s, Task *task, const void *arg, int64_t units, int64_t grain) {
  return threads_run(s->cx, task, (void *)arg, 0, units, s->serial ? units : grain);
}

static int next_store(int store) { return (store + 1) % STORES; }
static int64_t share_start(const SortCut *c, int64_t k) {
  return min64(c->first + k * c->share, c->end);
}

/* Numbers are read in bursts, between which the processor would fetch nothing. */
static void read_block(const SortCut *c, int64_t first, int64_t end, ItemBlock *b) {
  const CpuSorter *s = c->sorter;
  b->n = (int)min64(end - first, BLOCK);
  b->items = c->store == UNREAD ? b->room : items_at(&s->items, s->stores[c->store], first);
  if (c->store != UNREAD) return;
  int64_t size = s->items.number_size, stop = min64(first + AHEAD + BLOCK, s->length) * size;
  for (int64_t at = (first + AHEAD) * size; at < stop; at += 64)
    __builtin_prefetch(s->numbers + at);
  items_encode(&s->items, s->numbers, first, b->n, b->room);
}

static bool goes_on(const CpuSorter *s, int worker, int64_t at, int64_t weight) {
  return at % REPORTED >= BLOCK || watch_advance(s->cx, worker, weight * REPORTED);
}

/* Reads each block of share `k` into `b`, until an interrupt. */
#define EACH_BLOCK(c, k, b, weight)                                                                \
  for (int64_t at = share_start(c, k), stop = share_start(c, (k) + 1);                             \
       at < stop && goes_on((c)->sorter, worker, at, weight) &&                                    \
       (read_block(c, at, stop, b), true);                                                         \
       at += BLOCK)

static void give(const CpuSorter *s, const void *items, int64_t first, int n) {
  items_decode(&s->items, items, n, s->origin, s->out + first * s->out_size);
}

/* Puts the wanted ranks of first..first+n-1 in order, and gives them. */
static void finish(const CpuSorter *s, void *items, void *spare, int64_t first, int n) {
  items = items_select(&s->items, items, spare, n, first, s->wanted);
  if (s->wanted.count == 0) give(s, items, first, n);
  const Span *span = s->wanted.spans;
  for (int64_t k = ranks_find(s->wanted, first); k < s->wanted.count && span[k].low < first + n;
       k++) {
    int64_t low = max64(span[k].low, first), end = min64(span[k].high + 1, first + n);
    give(s, items_at(&s->items, items, low - first), low, (int)(end - low));
  }
}

static void measure_shares(void *arg, int worker, int64_t first, int64_t end) {
  const SortCut *c = arg;
  ItemBlock b;
  for (int64_t k = first; k < end; k++) {
    Range range = {UINT64_MAX, 0};
    EACH_BLOCK(c, k, &b, READING) items_range(&c->sorter->items, b.items, b.n, &range);
    c->sorter->ranges[k] = range;
  }
}

static void give_shares(void *arg, int worker, int64_t first, int64_t end) {
  const SortCut *c = arg;
  ItemBlock b;
  for (int64_t k = first; k < end; k++)
    EACH_BLOCK(c, k, &b, WHOLE - READING) give(c->sorter, b.items, at, b.n);
}

static uint32_t *counts_of(const SortCut *c, int64_t k) {
  return c->sorter->counts + k * (c->bins + 1);
}

static void count_shares(void *arg, int worker, int64_t first, int64_t end) {
  const SortCut *c = arg;
  ItemBlock b;
  for (int64_t k = first; k < end; k++) {
    uint32_t *counts = memset(counts_of(c, k), 0, (c->bins + 1) * sizeof *counts);
    EACH_BLOCK(c, k, &b, READING) {
      items_bin(&c->sorter->items, b.items, b.n, c->range, c->shift, b.bins);
      for (int i = 0, n = b.n; i < n; i++) (counts + 1)[b.bins[i]]++;
    }
    for (uint32_t bin = 1, bins = (uint32_t)c->bins, sum = 0; bin <= bins; bin++)
      counts[bin] = sum += counts[bin];
  }
}

/* In each bucket, a share goes after the earlier ones. */
static void find_cursors(const SortCut *c, int64_t share, int64_t *cursors) {
  memcpy(cursors, c->starts, (size_t)c->count * sizeof *cursors);
  for (int64_t k = 0; k < share; k++) {
    const uint32_t *counts = counts_of(c, k);
    for (int b = 0; b < c->count; b++) cursors[b] += counts[c->edges[b + 1]] - counts[c->edges[b]];
  }
}

static void scatter_shares(void *arg, int worker, int64_t first, int64_t end) {
  const SortCut *c = arg;
  const CpuSorter *s = c->sorter;
  int64_t cursors[MAX_BUCKETS];
  ItemBlock b;
  find_cursors(c, first, cursors);
  for (int64_t k = first; k < end; k++) {
    EACH_BLOCK(c, k, &b, SCATTERING) {
      items_bin(&s->items, b.items, b.n, c->range, c->shift, b.bins);
      items_scatter(&s->items, b.items, b.n, b.bins, s->buckets, cursors, s->wanted.count > 0,
                    s->stores[next_store(c->store)]);
    }
  }
}

static void add_counts(const SortCut *c) {
  int64_t *totals = memset(c->sorter->totals, 0, (c->bins + 1) * sizeof *totals);
  for (int64_t k = 0; k < c->shares; k++) {
    const uint32_t *counts = counts_of(c, k);
    for (int bin = 1, bins = c->bins; bin <= bins; bin++) totals[bin] += counts[bin];
  }
}

static bool is_wanted(const SortCut *c, int64_t bucket) {
  return ranks_meet(c->sorter->wanted, c->starts[bucket], c->starts[bucket + 1]);
}

static void group_bins(SortCut *c) {
  const int64_t *totals = c->sorter->totals;
  int64_t most = max64(BUCKET, ceil_div(c->end - c->first, BUCKETS)), start = 0;
  int last = 0;
  for (int bin = 0; bin < c->bins; bin++) {
    bool opens = totals[bin] > start && totals[bin + 1] - start > most;
    if (opens && totals[bin + 1] > totals[bin]) c->edges[++last] = bin, start = totals[bin];
    c->sorter->buckets[bin] = (uint16_t)last;
  }
  c->count = last + 1;
  c->edges[c->count] = c->bins;
  for (int b = 0; b <= c->count; b++) c->starts[b] = c->first + totals[c->edges[b]];
  for (int b = 0; b < c->count; b++) {
    if (is_wanted(c, b)) continue;
    for (int bin = c->edges[b]; bin < c->edges[b + 1]; bin++) c->sorter->buckets[bin] = UNWANTED;
  }
}

static char *room(const CpuSorter *s, int worker, int k) {
  return s->rooms + (size_t)(2 * worker + k) * s->room_bytes;
}

static void sort_buckets(void *arg, int worker, int64_t first, int64_t end) {
  const SortCut *c = arg;
  const CpuSorter *s = c->sorter;
  for (int64_t k = first; k < end; k++) {
    int64_t at = c->starts[k], n = c->starts[k + 1] - at;
    void *items = items_at(&s->items, s->stores[next_store(c->store)], at);
    if (n > CACHED) continue;
    if (is_wanted(c, k)) finish(s, items, room(s, worker, 0), at, (int)n);
    if (!watch_advance(s->cx, worker, SORTING * n)) return;
  }
}

/* Writes out keys that have a bin each, from their counts alone. */
static void repeat_buckets(void *arg, int worker, int64_t first, int64_t end) {
  const SortCut *c = arg;
  const CpuSorter *s = c->sorter;
  for (int bin = c->edges[first]; bin < c->edges[end]; bin++)
    for (int64_t at = s->totals[bin], n; (n = min64(s->totals[bin + 1] - at, CACHED)); at += n) {
      if (s->buckets[bin] == UNWANTED) break;
      items_repeat(&s->items, c->range.low + (uint64_t)bin, n,
                   s->out + (c->first + at) * s->out_size);
      if (n >= BLOCK && !watch_advance(s->cx, worker, (SCATTERING + SORTING) * n)) return;
    }
}

/* Sets the range from those of the shares, and tells whether no key lies beyond it. */
static bool join_ranges(SortCut *c) {
  const CpuSorter *s = c->sorter;
  Range all = {UINT64_MAX, 0};
  for (const Range *r = s->ranges; r < s->ranges + c->shares; r++) {
    all.low = r->low < all.low ? r->low : all.low;
    all.high = r->high > all.high ? r->high : all.high;
  }
  c->range.low = range_clamp(s->items.distinct, all.low);
  c->range.high = range_clamp(s->items.distinct, all.high);
  return c->range.low == all.low && c->range.high == all.high;
}

static bool make_buckets(SortCut *c, int bin_bits) {
  c->shift = (int)max64(range_bits(c->range) - bin_bits, 0);
  c->bins = (int)((c->range.high - c->range.low) >> c->shift) + 1;
  if (!run(c->sorter, count_shares, c, c->shares, 1)) return false;
  add_counts(c);
  group_bins(c);
  return true;
}

/* The stretch holds more than CACHED items. */
static bool sort_stretch(const CpuSorter *s, int store, int64_t first, int64_t end) {
  SortCut c = {.sorter = s, .store = store, .first = first, .end = end};
  c.share = ceil_div(end - first, min64((end - first) / GRAIN, s->most_shares));
  c.shares = ceil_div(end - first, c.share);
  if (!run(s, measure_shares, &c, c.shares, 1)) return false;
  bool whole = join_ranges(&c);
  if (c.range.low == c.range.high) return run(s, give_shares, &c, c.shares, 1);
  if (whole && !s->indexed && range_bits(c.range) <= EXACT_BITS)
    return make_buckets(&c, EXACT_BITS) && run(s, repeat_buckets, &c, c.count, 1);
  bool ok = make_buckets(&c, (int)min64(BIN_BITS, floor_log2((end - first) / BIN_ITEMS))) &&
            run(s, scatter_shares, &c, c.shares, 1) && run(s, sort_buckets, &c, c.count, 1);
  for (int k = 0; ok && k < c.count; k++)
    if (c.starts[k + 1] - c.starts[k] > CACHED && is_wanted(&c, k))
      ok = sort_stretch(s, next_store(store), c.starts[k], c.starts[k + 1]);
  return ok;
}

static CpuSorter at_line(const CpuSorter *all, int64_t line) {
  CpuSorter s = *all;
  s.numbers += line * s.length * s.items.number_size;
  s.out += line * s.length * s.out_size;
  s.origin += line * s.length;
  if (!s.stores[1]) s.stores[1] = s.out;
  return s;
}

/* Sorts NETWORK_LINES lines together, unless they hold a NaN. */
static bool sort_by_network(const CpuSorter *s, void *items) {
  int n = NETWORK_LINES * (int)s->length;
  Range range = {UINT64_MAX, 0};
  items_encode(&s->items, s->numbers, 0, n, items);
  items_range(&s->items, items, n, &range);
  if (range.low < s->items.distinct.low || range.high > s->items.distinct.high) return false;
  items_network(&s->items, items, (int)s->length);
  give(s, items, 0, n);
  return true;
}

static void sort_short_lines(void *arg, int worker, int64_t first, int64_t end) {
  const CpuSorter *all = arg;
  void *items = room(all, worker, 0), *spare = room(all, worker, 1);
  int n = (int)all->length;
  for (int64_t line = first; line < end && !watch_interrupted(all->cx);) {
    int64_t stop = min64(line + NETWORK_LINES, end);
    CpuSorter s = at_line(all, line);
    bool suits = !s.indexed && n <= NETWORK_LENGTH && stop - line == NETWORK_LINES;
    if (suits && sort_by_network(&s, items)) line = stop;
    for (; line < stop && !watch_interrupted(all->cx); line++) {
      s = at_line(all, line);
      items_encode(&s.items, s.numbers, 0, n, items);
      finish(&s, items, spare, 0, n);
    }
  }
  watch_advance(all->cx, worker, (end - first) * n * WHOLE);
}

static void sort_lines(const CpuSorter *all, int64_t lines) {
  int64_t grain = ceil_div(GRAIN, all->length);
  if (all->length <= NETWORK_LENGTH) grain = round_up(grain, NETWORK_LINES);
  if (all->length <= CACHED) run(all, sort_short_lines, all, lines, grain);
  for (int64_t line = 0; all->length > CACHED && line < lines; line++) {
    CpuSorter s = at_line(all, line);
    if (!sort_stretch(&s, UNREAD, 0, s.length)) return;
  }
}

/* The output is the second store, unless items are larger. Small numbers are only ever counted. */
static bool make_stores(CpuSorter *s) {
  Shape bytes = shape_vector(s->length * s->items.size);
  if (!s->indexed && 8 * s->out_size <= EXACT_BITS) return true;
  for (int k = 0; k < (s->items.size > s->out_size ? STORES : 1); k++) {
    const Array *store = array_new(s->cx, device_cpu(s->cx), type_of(U8), &bytes);
    if (!store) return false;
    s->stores[k] = array_memory(store, 0);
  }
  return true;
}

/* One block holds the workers' rooms and the tables of a cut. Most of it is never touched. */
static bool make_rooms(CpuSorter *s) {
  int64_t threads = s->cx->settings.threads, bins = s->length > CACHED ? (1 << EXACT_BITS) + 1 : 0;
  s->most_shares = max64(SHARES_PER_THREAD * threads, ceil_div(s->length, MAX_SHARE));
  int64_t room_items =
      s->length <= NETWORK_LENGTH ? NETWORK_LINES * s->length : min64(s->length, CACHED);
  s->room_bytes = (size_t)round_up(room_items * s->items.size, 128);
  size_t rooms = 2 * threads * s->room_bytes, ranges = s->most_shares * sizeof *s->ranges;
  size_t bin_bytes = sizeof *s->totals + s->most_shares * sizeof *s->counts + sizeof *s->buckets;
  s->rooms = context_alloc(s->cx, rooms + ranges + bins * bin_bytes);
  if (!s->rooms) return false;
  s->ranges = (Range *)(s->rooms + rooms);
  s->totals = (int64_t *)(s->ranges + s->most_shares);
  s->counts = (uint32_t *)(s->totals + bins);
  s->buckets = (uint16_t *)(s->counts + s->most_shares * bins);
  return true;
}

bool cpu_radix(Context *cx, const Radix *r) {
  CpuSorter s = {.cx = cx,
                 .items = items_for(r),
                 .wanted = r->wanted,
                 .indexed = r->indexed,
                 .serial = array_count(r->keys) < cx->hints.switch_below,
                 .length = r->length,
                 .out_size = scalar_size(array_scalar(r->out)),
                 .numbers = array_memory(r->keys, 0),
                 .out = array_memory(r->out, 0),
                 .origin = 1};
  if ((s.length > CACHED && !make_stores(&s)) || !make_rooms(&s)) return false;
  HostLaunch launch = launch_begin(cx, "sort", "sort", WHOLE * (double)array_count(r->keys));
  sort_lines(&s, array_count(r->keys) / s.length);
  free(s.rooms);
  return launch_end(cx, launch);
}
