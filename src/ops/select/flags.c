/*
** Flags as bits, 64 to a word, and packing by them. A word with few bits set is walked bit by bit.
** Otherwise each of its bytes looks up the places of its bits, which shuffle a vector. The vector
** is stored whole, and the next overwrites what it did not keep.
*/
#include <pthread.h>
#include <string.h>

#include "ir/maths.h"
#include "ops/select/mask.h"

#define BODY static inline __attribute__((always_inline))

enum { ALWAYS_LISTED = 4, MOST_LISTED = 128 };
enum { FEW_BITS = 6, POSITIONS = 0 /* as a size: nothing is read */ };

BODY uint64_t gather_flags(const uint8_t *flags, int64_t n) {
  uint64_t word = 0;
  for (int64_t i = 0; i < n; i++) word |= (uint64_t)(flags[i] != 0) << i;
  return word;
}

/* Packs the scalars of one word, from element `first` of the run. Gives where they end. */
BODY char *pack_bits(const CompactRun *p, uint64_t word, int64_t first, int size, char *to) {
  for (; word; word &= word - 1, to += size ? size : 8) {
    int64_t i = first + __builtin_ctzll(word), position = p->origin + i;
    if (size == POSITIONS) memcpy(to, &position, sizeof position);
    else memcpy(to, (const char *)p->from + i * size, (size_t)size);
  }
  return to;
}

#define BY_SIZE(function, p)                                                                       \
  (!(p)->from       ? function(p, POSITIONS)                                                       \
   : (p)->size == 1 ? function(p, 1)                                                               \
   : (p)->size == 2 ? function(p, 2)                                                               \
   : (p)->size == 4 ? function(p, 4)                                                               \
                    : function(p, 8))

BODY char *pack_plain(const CompactRun *p, int size) {
  char *to = p->to;
  for (int64_t i = 0; i < p->n; i += WORD_BITS)
    to = pack_bits(p, p->words[i / WORD_BITS], i, size, to);
  return to;
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

/* For each byte, the numbers of its bits that are set; and those of a half byte's, as pairs. */
static uint8_t places[256][8], pairs[16][8];
static pthread_once_t tabulated = PTHREAD_ONCE_INIT;

static void tabulate(void) {
  for (int byte = 0; byte < 256; byte++)
    for (int bit = 0, count = 0; bit < 8; bit++)
      if (byte >> bit & 1) places[byte][count++] = (uint8_t)bit;
  for (int half = 0; half < 16; half++)
    for (int k = 0; k < 8; k++) pairs[half][k] = (uint8_t)(2 * places[half][k / 2] + k % 2);
}

AVX2 BODY __m128i load_8(const void *at) { return _mm_loadl_epi64(at); }

/* `n` is a multiple of WORD_BITS. */
AVX2 static int64_t gather_256(const uint8_t *flags, int64_t n, uint64_t *words) {
  int64_t count = 0;
  for (int64_t i = 0; i < n; i += WORD_BITS) {
    const __m256i *at = (const __m256i *)(flags + i), zero = _mm256_setzero_si256();
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(at), zero));
    uint64_t high =
        (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(at + 1), zero));
    *words = ~(low | high << 32);
    count += __builtin_popcountll(*words++);
  }
  return count;
}

AVX2 BODY void pack_lanes(const char *from, const uint8_t *order, char *to) {
  __m256i lanes = _mm256_loadu_si256((const __m256i *)from);
  _mm256_storeu_si256((__m256i *)to,
                      _mm256_permutevar8x32_epi32(lanes, _mm256_cvtepu8_epi32(load_8(order))));
}

/* Packs 8 scalars, and may spoil the room of as many. */
AVX2 BODY void pack_byte(const CompactRun *p, unsigned byte, int64_t first, int size, char *to) {
  const char *from = size == POSITIONS ? NULL : (const char *)p->from + first * size;
  __m128i order = load_8(places[byte]);
  if (size == POSITIONS) {
    __m256i base = _mm256_set1_epi64x(p->origin + first);
    __m256i low = _mm256_cvtepu8_epi64(order);
    __m256i high = _mm256_cvtepu8_epi64(_mm_srli_si128(order, 4));
    _mm256_storeu_si256((__m256i *)to, _mm256_add_epi64(base, low));
    _mm256_storeu_si256((__m256i *)to + 1, _mm256_add_epi64(base, high));
  } else if (size == 1) {
    _mm_storel_epi64((__m128i *)to, _mm_shuffle_epi8(load_8(from), order));
  } else if (size == 2) {
    __m128i even = _mm_add_epi8(order, order);
    order = _mm_unpacklo_epi8(even, _mm_add_epi8(even, _mm_set1_epi8(1)));
    _mm_storeu_si128((__m128i *)to,
                     _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)from), order));
  } else if (size == 4) {
    pack_lanes(from, places[byte], to);
  } else {
    pack_lanes(from, pairs[byte & 15], to);
    pack_lanes(from + 32, pairs[byte >> 4], to + (ptrdiff_t)8 * __builtin_popcount(byte & 15));
  }
}

AVX2 BODY char *pack_vectors(const CompactRun *shared, int size) {
  const CompactRun p = *shared; /* so that no store can change it */
  const ptrdiff_t width = size ? size : 8;
  char *to = p.to, *end = to + p.room * width;
  for (int64_t i = 0; i < p.n; i += WORD_BITS) {
    uint64_t word = p.words[i / WORD_BITS];
    int count = __builtin_popcountll(word);
    if (count <= FEW_BITS || i + WORD_BITS > p.n || end - to < (count + 8) * width) {
      to = pack_bits(&p, word, i, size, to);
      continue;
    }
#pragma GCC unroll 8
    for (int k = 0; k < WORD_BITS; k += 8) {
      unsigned byte = word >> k & 255;
      pack_byte(&p, byte, i + k, size, to);
      to += __builtin_popcount(byte) * width;
    }
  }
  return to;
}

/* The places are listed first, a fixed number for each word whether or not it has them. Then few
   branches are mispredicted, and none holds up the reads, which mostly miss the cache. */
AVX2 BODY char *pack_sparse(const CompactRun *shared, int size) {
  const CompactRun p = *shared;
  int64_t listed[MOST_LISTED + ALWAYS_LISTED], *next = listed;
  for (int64_t i = 0; i < p.n; i += WORD_BITS) {
    uint64_t word = p.words[i / WORD_BITS];
    int64_t *at = next;
    next += __builtin_popcountll(word);
#pragma GCC unroll 4
    for (int k = 0; k < ALWAYS_LISTED; k++, word &= word - 1)
      *at++ = i + __builtin_ctzll(word | (uint64_t)1 << 63);
    for (; word; word &= word - 1) *at++ = i + __builtin_ctzll(word);
  }
  char *to = p.to;
  for (const int64_t *at = listed; at < next; at++) to = pack_bits(&p, 1, *at, size, to);
  return to;
}

AVX2 static bool is_sparse_run(const CompactRun *p) {
  int64_t count = 0;
  for (int64_t i = 0; i < p->n; i += WORD_BITS)
    count += __builtin_popcountll(p->words[i / WORD_BITS]);
  return count <= min64(MOST_LISTED, p->n * ALWAYS_LISTED / WORD_BITS);
}

AVX2 static char *pack_256(const CompactRun *p) {
  if (is_sparse_run(p)) return BY_SIZE(pack_sparse, p);
  pthread_once(&tabulated, tabulate);
  return BY_SIZE(pack_vectors, p);
}
#endif

int64_t flags_gather(const uint8_t *flags, int64_t n, uint64_t *words) {
  int64_t i = 0, count = 0;
#ifdef __x86_64__
  if (maths_vector_bits() >= 256) {
    i = n - n % WORD_BITS;
    count = gather_256(flags, i, words);
  }
#endif
  for (; i < n; i += WORD_BITS) {
    words[i / WORD_BITS] = gather_flags(flags + i, min64(n - i, WORD_BITS));
    count += __builtin_popcountll(words[i / WORD_BITS]);
  }
  return count;
}

static char *pack(const CompactRun *p) {
#ifdef __x86_64__
  if (maths_vector_bits() >= 256) return pack_256(p);
#endif
  return BY_SIZE(pack_plain, p);
}

int64_t flags_pack(const CompactRun *p) { return (pack(p) - (char *)p->to) / p->size; }
