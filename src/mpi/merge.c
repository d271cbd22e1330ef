/*
** A sorted run has three stretches: the numbers with a sign bit, those without, and NaNs. Within
** each of the first two, the bits only rise or only fall, so all types merge as unsigned words.
*/
#include "mpi/merge.h"

#include <string.h>

/* Each step of a merge waits for the one before, so several stretches of the output go at once. */
enum { LANES = 4 };

typedef enum MergeClass { NEGATIVE, POSITIVE, NOT_A_NUMBER, CLASSES } MergeClass;

typedef struct Merge {
  const char *a, *b;
  int64_t na, nb;
  char *to;
  int size;
  bool falls;
} Merge;

/* These are compiled once for each size and direction. */
#define SPECIAL static inline __attribute__((always_inline))

SPECIAL uint64_t word(const char *words, int64_t i, int size) {
  return size == 4 ? ((const uint32_t *)words)[i] : ((const uint64_t *)words)[i];
}

SPECIAL bool overtakes(Merge m, int64_t i, int64_t j) {
  uint64_t a = word(m.a, i, m.size), b = word(m.b, j, m.size);
  return m.falls ? a < b : b < a;
}

/* Writes word `k` of the output, and gives how many words of `a` have then been used. */
SPECIAL int64_t step(Merge m, int64_t i, int64_t k) {
  uint64_t a = word(m.a, i, m.size), b = word(m.b, k - i, m.size);
  uint64_t next = m.falls ? (a < b ? b : a) : (b < a ? b : a);
  if (m.size == 4) ((uint32_t *)m.to)[k] = (uint32_t)next;
  else ((uint64_t *)m.to)[k] = next;
  return i + (m.falls ? a >= b : b >= a);
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* How many of the first `k` words of the output come from `a`. */
static int64_t cut(Merge m, int64_t k) {
  int64_t low = k - least(k, m.nb), high = least(k, m.na);
  while (low < high) {
    int64_t i = low + (high - low) / 2;
    if (overtakes(m, i, k - i - 1)) high = i;
    else low = i + 1;
  }
  return low;
}

/* The steps that can be taken from here before either input might run out. */
SPECIAL int64_t safe_steps(Merge m, int64_t i, int64_t k) {
  return least(m.na - i, m.nb - (k - i));
}

SPECIAL void finish(Merge m, int64_t i, int64_t k, int64_t end) {
  for (; k < end && safe_steps(m, i, k) > 0; k++) i = step(m, i, k);
  const char *rest = i < m.na ? m.a + i * m.size : m.b + (k - i) * m.size;
  if (k < end) memcpy(m.to + k * m.size, rest, (size_t)((end - k) * m.size));
}

SPECIAL void merge_words(Merge m, int size, bool falls) {
  m.size = size, m.falls = falls;
  int64_t total = m.na + m.nb, length = total / LANES, used[LANES], k = 0;
  for (int l = 0; l < LANES; l++) used[l] = cut(m, l * length);
  for (;;) {
    int64_t steps = least(length - k, safe_steps(m, used[LANES - 1], (LANES - 1) * length + k));
    if (steps == 0) break;
    for (int64_t stop = k + steps; k < stop; k++)
#pragma GCC unroll LANES
      for (int l = 0; l < LANES; l++) used[l] = step(m, used[l], l * length + k);
  }
  for (int l = 0; l < LANES; l++)
    finish(m, used[l], l * length + k, l < LANES - 1 ? (l + 1) * length : total);
}

static void merge_stretch(Merge m) {
  if (m.size == 4) m.falls ? merge_words(m, 4, true) : merge_words(m, 4, false);
  else m.falls ? merge_words(m, 8, true) : merge_words(m, 8, false);
}

static MergeClass class_of(Numbers o, uint64_t bits) {
  uint64_t sign = (uint64_t)1 << (8 * o.size - 1);
  uint64_t infinity = o.size == 4 ? 0x7F800000 : 0x7FF0000000000000;
  if (o.kind == 'f' && (bits & ~sign) > infinity) return NOT_A_NUMBER;
  return o.kind != 'u' && bits & sign ? NEGATIVE : POSITIVE;
}

/* How many numbers at the start of a run are of this class. */
static int64_t stretch(Numbers o, const char *run, int64_t n, MergeClass class) {
  int64_t low = 0;
  while (low < n) {
    int64_t middle = low + (n - low) / 2;
    if (class_of(o, word(run, middle, o.size)) == class) low = middle + 1;
    else n = middle;
  }
  return low;
}

void merge_runs(Numbers o, const char *from, int64_t na, int64_t nb, char *to) {
  Merge m = {.a = from, .b = from + na * o.size, .to = to, .size = o.size};
  for (int k = 0; k < CLASSES; k++) {
    MergeClass class = (MergeClass)(o.rev ? CLASSES - 1 - k : k);
    na -= m.na = stretch(o, m.a, na, class);
    nb -= m.nb = stretch(o, m.b, nb, class);
    m.falls = o.rev != (o.kind == 'f' && class == NEGATIVE);
    size_t a_bytes = (size_t)m.na * o.size, b_bytes = (size_t)m.nb * o.size;
    if (class != NOT_A_NUMBER) merge_stretch(m);
    else memcpy(m.to, m.a, a_bytes), memcpy(m.to + a_bytes, m.b, b_bytes);
    m.a += a_bytes, m.b += b_bytes, m.to += a_bytes + b_bytes;
  }
}
