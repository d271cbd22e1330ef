/*
** The loops of the CPU's radix sort and selection, made for each form of item. Keys are unsigned
** integers that order as the elements do.
*/
#include "ops/sort/items.h"

#include <string.h>

#include "ir/dispatch.h"

enum {
  FEW = 16,         /* items that are placed by comparing all with all */
  DIGIT_BITS = 11,  /* at most */
  SELECT_BITS = 10, /* likewise, in a step of a selection */
  SELECT_BLOCK = 256
};

/* In the forms with no index, setting the key overwrites it. */
typedef union {
  uint32_t index, key;
} Key32;
typedef union {
  uint64_t index, key;
} Key64;
typedef struct {
  uint32_t index, key;
} Pair32;
typedef struct {
  uint64_t index, key;
} Pair64;

#define IN_FORM(form, I, K, ...)                                                                   \
  case form: {                                                                                     \
    typedef I Item;                                                                                \
    typedef K Key __attribute__((unused));                                                         \
    __VA_ARGS__                                                                                    \
  } break;

/* Runs statements with `Item` and `Key` as the types of the form. */
#define BY_FORM(t, ...)                                                                            \
  switch ((t)->form) {                                                                             \
    IN_FORM(KEY32, Key32, uint32_t, __VA_ARGS__)                                                   \
    IN_FORM(KEY64, Key64, uint64_t, __VA_ARGS__)                                                   \
    IN_FORM(PAIR32, Pair32, uint32_t, __VA_ARGS__)                                                 \
    IN_FORM(PAIR64, Pair64, uint64_t, __VA_ARGS__)                                                 \
  }

#define ITEM(items, i) (((Item *)(items))[i])
#define BODY static inline __attribute__((always_inline))

Items items_for(const Radix *r) {
  static const int sizes[] = {sizeof(Key32), sizeof(Key64), sizeof(Pair32), sizeof(Pair64)};
  const Coding *c = &r->coding;
  int size = scalar_size(array_scalar(r->keys));
  ItemForm form = size == 8 ? KEY64 : KEY32;
  if (r->indexed) form = size == 8 || r->length > UINT32_MAX ? PAIR64 : PAIR32;
  Range distinct = c->reverse ? (Range){c->limit ^ c->reverse, c->reverse} : (Range){0, c->limit};
  return (Items){form, sizes[form], size, *c, distinct};
}

/* This flips the bits under the sign of a negative float, and so undoes itself. */
#define MIRROR(Bits, bits) ((bits) ^ ((bits) >> (8 * sizeof(Bits) - 1) ? (Bits)c.negative : 0))

#define ENCODE(Bits)                                                                               \
  for (int i = 0; i < n; i++) {                                                                    \
    Bits bits = ((const Bits *)line)[first + i];                                                   \
    bits = ((MIRROR(Bits, bits) ^ (Bits)c.sign) - (Bits)c.turn) ^ (Bits)c.reverse;                 \
    ITEM(items, i).index = (Key)first + (Key)i;                                                    \
    ITEM(items, i).key = (Key)bits;                                                                \
  }

#define BY_NUMBER(t, LOOP)                                                                         \
  if ((t)->number_size == 8) LOOP(uint64_t)                                                        \
  else if ((t)->number_size == 4) LOOP(uint32_t)                                                   \
  else if ((t)->number_size == 2) LOOP(uint16_t)                                                   \
  else LOOP(uint8_t)

BODY void items_encode_body(const Items *t, const void *line, int64_t first, int n,
                            void *restrict items) {
  const Coding c = t->coding;
  BY_FORM(t, BY_NUMBER(t, ENCODE));
}

DISPATCHED(items_encode, (const Items *t, const void *line, int64_t first, int n, void *items),
           (t, line, first, n, items))

#define NUMBER(Bits, key)                                                                          \
  MIRROR(Bits, (Bits)((((Bits)(key) ^ (Bits)c.reverse) + (Bits)c.turn) ^ (Bits)c.sign))

#define DECODE(Bits)                                                                               \
  for (int i = 0; i < n; i++) ((Bits *)out)[i] = NUMBER(Bits, ITEM(items, i).key);

BODY void items_decode_body(const Items *t, const void *items, int n, int64_t origin, void *out) {
  const Coding c = t->coding;
  BY_FORM(t, {
    if (sizeof(Item) == sizeof(Key)) {
      BY_NUMBER(t, DECODE)
    } else {
      for (int i = 0; i < n; i++) ((int64_t *)out)[i] = origin + (int64_t)ITEM(items, i).index;
    }
  });
}

DISPATCHED(items_decode, (const Items *t, const void *items, int n, int64_t origin, void *out),
           (t, items, n, origin, out))

#define REPEAT(Bits)                                                                               \
  for (int64_t i = 0; i < n; i++) ((Bits *)out)[i] = NUMBER(Bits, key);

void items_repeat(const Items *t, uint64_t key, int64_t n, void *out) {
  const Coding c = t->coding;
  BY_NUMBER(t, REPEAT)
}

BODY void items_range_body(const Items *t, const void *items, int n, Range *range) {
  BY_FORM(t, {
    Key low = (Key)range->low, high = (Key)range->high;
    for (int i = 0; i < n; i++) {
      Key key = ITEM(items, i).key;
      low = key < low ? key : low;
      high = key > high ? key : high;
    }
    *range = (Range){low, high};
  });
}

DISPATCHED(items_range, (const Items *t, const void *items, int n, Range *range),
           (t, items, n, range))

BODY void items_bin_body(const Items *t, const void *items, int n, Range range, int shift,
                         uint32_t *restrict bins) {
  BY_FORM(t, {
    const Key low = (Key)range.low, high = (Key)range.high;
    for (int i = 0; i < n; i++) {
      Key key = ITEM(items, i).key;
      key = key < low ? low : key;
      bins[i] = (uint32_t)(((key > high ? high : key) - low) >> shift);
    }
  });
}

DISPATCHED(items_bin,
           (const Items *t, const void *items, int n, Range range, int shift, uint32_t *bins),
           (t, items, n, range, shift, bins))

/* There are too many streams for the processor to see them coming. */
void items_scatter(const Items *t, const void *items, int n, const uint32_t *bins,
                   const uint16_t *buckets, int64_t *cursors, bool sparing, void *to) {
  BY_FORM(t, {
    for (int i = 0; sparing && i < n; i++)
      if (__builtin_expect(buckets[bins[i]] != UNWANTED, 0))
        ITEM(to, cursors[buckets[bins[i]]]++) = ITEM(items, i);
    for (int i = 0; !sparing && i < n; i++) {
      Item *place = &ITEM(to, cursors[buckets[bins[i]]]++);
      *place = ITEM(items, i);
      __builtin_prefetch((char *)place + 64, 1);
    }
  });
}

static void *sort_few(const Items *t, const void *items, void *to, int n) {
  uint64_t keys[FEW];
  BY_FORM(t, {
    for (int i = 0; i < n; i++) keys[i] = range_clamp(t->distinct, ITEM(items, i).key);
    for (int i = 0; i < n; i++) {
      int place = 0;
      for (int j = 0; j < i; j++) place += keys[j] <= keys[i];
      for (int j = i + 1; j < n; j++) place += keys[j] < keys[i];
      ITEM(to, place) = ITEM(items, i);
    }
  });
  return to;
}

static void sort_here(const Items *t, void *items, void *spare, int n) {
  const void *sorted = items_sort(t, items, spare, n);
  if (sorted != items) memcpy(items, sorted, (size_t)n * (size_t)t->size);
}

/* NaNs keep their order and their bits, so they go to their end before the rest is sorted. */
static void *sort_beside_nans(const Items *t, void *items, void *spare, int n) {
  const bool leading = t->coding.reverse;
  const uint64_t nan = t->coding.limit ^ t->coding.reverse;
  int nans = 0;
  BY_FORM(t, {
    for (int i = 0; i < n; i++) nans += range_clamp(t->distinct, ITEM(items, i).key) == nan;
    int number_at = leading ? nans : 0, nan_at = leading ? 0 : n - nans;
    for (int i = 0; i < n; i++) {
      bool is_nan = range_clamp(t->distinct, ITEM(items, i).key) == nan;
      ITEM(spare, is_nan ? nan_at++ : number_at++) = ITEM(items, i);
    }
  });
  sort_here(t, items_at(t, spare, leading ? nans : 0), items, n - nans);
  return spare;
}

/* Two digits of `bits` each, above the lowest `shift` bits of a key's distance from `low`. */
typedef struct RadixDigits {
  uint64_t low;
  int shift, bits;
} RadixDigits;

typedef uint32_t DigitCounts[1 << DIGIT_BITS];

#define TOP(i) ((Key)(ITEM(items, i).key - (Key)d.low) >> d.shift)

/* Finds where each value of the two digits begins. */
static void find_starts(const Items *t, const void *items, int n, RadixDigits d,
                        DigitCounts *starts) {
  const uint32_t mask = (1U << d.bits) - 1;
  memset(starts[0], 0, sizeof **starts << d.bits);
  memset(starts[1], 0, sizeof **starts << d.bits);
  BY_FORM(t, {
    for (int i = 0; i < n; i++) {
      Key top = TOP(i);
      starts[0][top & mask]++;
      starts[1][top >> d.bits]++;
    }
  });
  for (uint32_t k = 0, lower = 0, upper = 0; k <= mask; k++) {
    uint32_t a = starts[0][k], b = starts[1][k];
    starts[0][k] = lower;
    starts[1][k] = upper;
    lower += a;
    upper += b;
  }
}

static void radix_scatter(const Items *t, const void *items, void *to, int n, RadixDigits d,
                          uint32_t *starts) {
  const uint32_t mask = (1U << d.bits) - 1;
  BY_FORM(t, {
    for (int i = 0; i < n; i++) {
      Item item = ITEM(items, i);
      ITEM(to, starts[TOP(i) & mask]++) = item;
    }
  });
}

static void sort_digits(const Items *t, void *items, void *spare, int n, RadixDigits d) {
  DigitCounts starts[2];
  find_starts(t, items, n, d, starts);
  radix_scatter(t, items, spare, n, d, starts[0]);
  d.shift += d.bits;
  radix_scatter(t, spare, items, n, d, starts[1]);
}

/* Sorts each run that the digits did not tell apart. */
static void sort_ties(const Items *t, void *items, void *spare, int n, RadixDigits d) {
  BY_FORM(t, {
    for (int first = 0, end; first < n; first = end) {
      for (end = first + 1; end < n && TOP(end) == TOP(first);) end++;
      if (end - first > 1) sort_here(t, &ITEM(items, first), spare, end - first);
    }
  });
}

/* Two digits as wide as `n` calls for leave few ties among keys of any length. */
void *items_sort(const Items *t, void *items, void *spare, int n) {
  Range range = {UINT64_MAX, 0};
  if (n <= FEW) return sort_few(t, items, spare, n);
  items_range(t, items, n, &range);
  if (range.low < t->distinct.low || range.high > t->distinct.high)
    return sort_beside_nans(t, items, spare, n);
  int bits = range_bits(range);
  if (bits == 0) return items;
  int digit = (int)min64((bits + 1) / 2, min64(ceil_log2(n), DIGIT_BITS));
  RadixDigits d = {range.low, (int)max64(bits - 2 * digit, 0), digit};
  sort_digits(t, items, spare, n, d);
  if (d.shift > 0) sort_ties(t, items, spare, n, d);
  return items;
}

#define EXCHANGE(i, j)                                                                             \
  _Pragma("GCC ivdep") _Pragma("GCC unroll 1") for (int l = 0; l < NETWORK_LINES; l++) {           \
    Signed a = keys[i][l], b = keys[j][l];                                                         \
    keys[i][l] = a < b ? a : b;                                                                    \
    keys[j][l] = a < b ? b : a;                                                                    \
  }

/* Batcher's merge exchange (Knuth, algorithm 5.2.2M), with a line in each lane. Vectors compare
   signed numbers best, so the top bit is flipped meanwhile. */
#define NETWORK(Bits, SignedBits)                                                                  \
  {                                                                                                \
    typedef SignedBits Signed;                                                                     \
    const Bits flip = (Bits)1 << (8 * sizeof(Bits) - 1);                                           \
    _Alignas(64) Signed keys[NETWORK_LENGTH][NETWORK_LINES];                                       \
    for (int l = 0; l < NETWORK_LINES; l++)                                                        \
      for (int i = 0; i < n; i++) keys[i][l] = (Signed)(((Bits *)items)[l * n + i] ^ flip);        \
    for (int top = (1 << ceil_log2(n)) / 2, p = top; p > 0; p /= 2)                                \
      for (int q = top, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p)                             \
        for (int run = r; run < n - d; run += 2 * p)                                               \
          for (int i = run; i < min64(run + p, n - d); i++) EXCHANGE(i, i + d)                     \
    for (int l = 0; l < NETWORK_LINES; l++)                                                        \
      for (int i = 0; i < n; i++) ((Bits *)items)[l * n + i] = (Bits)keys[i][l] ^ flip;            \
  }

BODY void items_network_body(const Items *t, void *items, int n) {
  if (t->form == KEY32) NETWORK(uint32_t, int32_t)
  else NETWORK(uint64_t, int64_t)
}

DISPATCHED(items_network, (const Items *t, void *items, int n), (t, items, n))

int64_t ranks_find(Ranks r, int64_t rank) {
  int64_t low = 0, high = r.count;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (r.spans[middle].high < rank) low = middle + 1;
    else high = middle;
  }
  return low;
}

/* One step of a radix selection: the range of the keys, cut into bins. */
typedef struct Bins {
  Range range;
  int shift, count;
  uint32_t starts[(1 << SELECT_BITS) + 1];
} Bins;

static void count_bins(const Items *t, const void *items, int n, Bins *b) {
  uint32_t bins[SELECT_BLOCK];
  memset(b->starts, 0, ((size_t)b->count + 1) * sizeof *b->starts);
  for (int at = 0, some; at < n; at += some) {
    some = (int)min64(n - at, SELECT_BLOCK);
    items_bin(t, items_at(t, items, at), some, b->range, b->shift, bins);
    for (int i = 0; i < some; i++) b->starts[bins[i] + 1]++;
  }
  for (int k = 0; k < b->count; k++) b->starts[k + 1] += b->starts[k];
}

/* The first bin from `k` on that holds a wanted rank, or the number of bins. */
static int next_wanted(const Bins *b, int k, int64_t first, Ranks wanted) {
  int64_t span = ranks_find(wanted, first + b->starts[k]);
  if (span == wanted.count) return b->count;
  int64_t place = max64(wanted.spans[span].low - first, b->starts[k]);
  while (k < b->count && b->starts[k + 1] <= place) k++;
  return k;
}

#define EACH_WANTED(k, b)                                                                          \
  for (int k = next_wanted(b, 0, first, wanted); k < (b)->count;                                   \
       k = next_wanted(b, k + 1, first, wanted))

/* Its tables are off the stack again before the selection goes deeper. */
__attribute__((noinline)) static void keep_wanted(const Items *t, const void *items, void *to,
                                                  int n, const Bins *b, int64_t first,
                                                  Ranks wanted) {
  uint32_t bins[SELECT_BLOCK];
  uint16_t buckets[1 << SELECT_BITS];
  int64_t cursors[1 << SELECT_BITS];
  memset(buckets, 0xFF, (size_t)b->count * sizeof *buckets);
  EACH_WANTED(k, b) {
    buckets[k] = (uint16_t)k;
    cursors[k] = b->starts[k];
  }
  for (int at = 0, some; at < n; at += some) {
    const void *block = items_at(t, items, at);
    some = (int)min64(n - at, SELECT_BLOCK);
    items_bin(t, block, some, b->range, b->shift, bins);
    items_scatter(t, block, some, bins, buckets, cursors, true, to);
  }
}

/* Counting tells which bins hold wanted ranks. Only those are gathered, and taken further. */
void *items_select(const Items *t, void *items, void *spare, int n, int64_t first, Ranks wanted) {
  if (n <= 2 * FEW || wanted.count == 0 || wanted.count > n / FEW)
    return items_sort(t, items, spare, n);
  Bins b;
  b.range = (Range){UINT64_MAX, 0};
  items_range(t, items, n, &b.range);
  b.range = (Range){range_clamp(t->distinct, b.range.low), range_clamp(t->distinct, b.range.high)};
  if (b.range.low == b.range.high) return items;
  b.shift = (int)max64(range_bits(b.range) - min64(floor_log2(n) - 1, SELECT_BITS), 0);
  b.count = (int)((b.range.high - b.range.low) >> b.shift) + 1;
  count_bins(t, items, n, &b);
  keep_wanted(t, items, spare, n, &b, first, wanted);
  EACH_WANTED(k, &b) {
    int some = (int)(b.starts[k + 1] - b.starts[k]);
    void *bin = items_at(t, spare, b.starts[k]);
    const void *found = items_select(t, bin, items, some, first + b.starts[k], wanted);
    if (found != bin) memcpy(bin, found, (size_t)some * (size_t)t->size);
  }
  return spare;
}
