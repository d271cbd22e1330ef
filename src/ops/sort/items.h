/* What the CPU's radix sort moves about:
   keys, each with its position in the line if that is wanted. */
#ifndef PN_ITEMS_H
#define PN_ITEMS_H

#include "ops/sort/methods.h"

typedef enum ItemForm { KEY32, KEY64, PAIR32, PAIR64 } ItemForm;

/* Keys, with both ends included. */
typedef struct Range {
  uint64_t low, high;
} Range;

typedef struct Items {
  ItemForm form;
  int size, number_size; /* in bytes */
  Coding coding;
  Range distinct; /* a key beyond this is a NaN's, and counts as the nearer end */
} Items;

Items items_for(const Radix *r);

static inline void *items_at(const Items *t, const void *items, int64_t i) {
  return (char *)items + i * t->size;
}

/* The bits in the largest difference between its keys. */
static inline int range_bits(Range r) {
  return r.low == r.high ? 0 : 64 - __builtin_clzll(r.high - r.low);
}

static inline uint64_t range_clamp(Range r, uint64_t key) {
  return key < r.low ? r.low : key > r.high ? r.high : key;
}

/* The first span that ends at `rank` or later, or the number of spans. */
int64_t ranks_find(Ranks r, int64_t rank);

/* Whether any of the ranks first..end-1 is wanted. */
static inline bool ranks_meet(Ranks r, int64_t first, int64_t end) {
  int64_t k = ranks_find(r, first);
  return r.count == 0 || (k < r.count && r.spans[k].low < end);
}

/* Makes items of `n` numbers of a line, from `first`. */
void items_encode(const Items *t, const void *line, int64_t first, int n, void *items);

/* Gives the numbers of keys, or the positions of pairs plus `origin`. `out` may be `items`. */
void items_decode(const Items *t, const void *items, int n, int64_t origin, void *out);

/* Gives `n` times the number of one key. */
void items_repeat(const Items *t, uint64_t key, int64_t n, void *out);

/* Widens a range to hold the keys. */
void items_range(const Items *t, const void *items, int n, Range *range);

/* The bin of a key is its distance into the range, less `shift` bits. */
void items_bin(const Items *t, const void *items, int n, Range range, int shift, uint32_t *bins);

/* Moves each item to the cursor of its bin's bucket, and advances that. With `sparing`, the
   items of bins whose bucket is UNWANTED are dropped. */
enum { UNWANTED = UINT16_MAX };
void items_scatter(const Items *t, const void *items, int n, const uint32_t *bins,
                   const uint16_t *buckets, int64_t *cursors, bool sparing, void *to);

/* Sorts as many as fit a cache. The result is in `items` or in `spare`, whichever it gives. */
void *items_sort(const Items *t, void *items, void *spare, int n);

/* Sorts NETWORK_LINES lines of `n` keys that follow each other, all at once in vectors. The order
   of equals is lost, so it is not for pairs or NaNs. */
enum { NETWORK_LINES = 32, NETWORK_LENGTH = 128 /* at most */ };
void items_network(const Items *t, void *items, int n);

/* As items_sort, but only the wanted ranks are put in their places.
   The items begin at rank `first`. */
void *items_select(const Items *t, void *items, void *spare, int n, int64_t first, Ranks wanted);

#endif
