/*
** A box is copied as sheets, which span the densest dimension of each side. A sheet is copied in
** tiles a cache line high, so that each line is used up while it is at hand.
*/
#include "io/strided.h"

#include <string.h>

enum { LINE = 64, BAND = 16 };

/* Dimension 0 is the one along which `to` is densest. */
typedef struct Sheet {
  int64_t count[2], to[2], from[2];
} Sheet;

typedef uint32_t Quad __attribute__((vector_size(16)));

/* Compilers make shuffles of these. */
static inline Quad low_halves(Quad a, Quad b) { return (Quad){a[0], b[0], a[1], b[1]}; }
static inline Quad high_halves(Quad a, Quad b) { return (Quad){a[2], b[2], a[3], b[3]}; }

static inline Quad get_quad(const char *from) {
  Quad q;
  memcpy(&q, from, sizeof q);
  return q;
}

static inline void put_quad(char *to, Quad q) { memcpy(to, &q, sizeof q); }

/* Turns 4 x 4 scalars of 4 bytes. */
static inline void turn_square(char *to, int64_t to_step, const char *from, int64_t from_step) {
  Quad a = get_quad(from), b = get_quad(from + from_step);
  Quad c = get_quad(from + 2 * from_step), d = get_quad(from + 3 * from_step);
  put_quad(to, low_halves(low_halves(a, c), low_halves(b, d)));
  put_quad(to + to_step, high_halves(low_halves(a, c), low_halves(b, d)));
  put_quad(to + 2 * to_step, low_halves(high_halves(a, c), high_halves(b, d)));
  put_quad(to + 3 * to_step, high_halves(high_halves(a, c), high_halves(b, d)));
}

static inline void copy_run(char *to, const char *from, const Sheet *s, int64_t n, size_t size) {
#pragma GCC unroll 4
  for (; n > 0; n--) {
    memcpy(to, from, size);
    to += s->to[0];
    from += s->from[0];
  }
}

/* The processor does not foresee a walk across columns, so those of the next band are fetched. */
static inline __attribute__((always_inline)) void copy_tile(char *to, const char *from, Sheet s,
                                                            size_t size) {
  bool squares = size == 4 && s.to[0] == 4 && s.from[1] == 4 && s.count[0] % 4 == 0;
  for (int64_t j = 0; j < s.count[1]; j++) {
    char *p = to + j * s.to[1];
    const char *q = from + j * s.from[1];
    __builtin_prefetch(p + BAND * s.to[1], 1);
    if (!squares || j >= s.count[1] / 4 * 4) copy_run(p, q, &s, s.count[0], size);
    else if (j % 4 == 0)
      for (int64_t i = 0; i < s.count[0]; i += 4)
        turn_square(p + 4 * i, s.to[1], q + i * s.from[0], s.from[0]);
  }
}

static inline __attribute__((always_inline)) void copy_tiles(char *to, const char *from, Sheet s,
                                                             size_t size) {
  Sheet tile = s;
  int64_t run = LINE / (int64_t)size;
  for (int64_t j = 0; j < s.count[1]; j += BAND)
    for (int64_t i = 0; i < s.count[0]; i += run) {
      tile.count[0] = min64(run, s.count[0] - i);
      tile.count[1] = min64(BAND, s.count[1] - j);
      copy_tile(to + i * s.to[0] + j * s.to[1], from + i * s.from[0] + j * s.from[1], tile, size);
    }
}

static void copy_sheet(char *to, const char *from, const Sheet *s, int size) {
  if (size == 1) copy_tiles(to, from, *s, 1);
  else if (size == 2) copy_tiles(to, from, *s, 2);
  else if (size == 4) copy_tiles(to, from, *s, 4);
  else copy_tiles(to, from, *s, 8);
}

/* Takes the dimension with the least stride out of the shape, and into the sheet. */
static void take_dimension(Sheet *s, int k, Shape *shape, const Strided *to, const Strided *from) {
  const int64_t *stride = k == 0 ? to->stride : from->stride;
  int best = -1;
  for (int d = 0; d < shape->rank; d++)
    if (shape->size[d] > 1 && (best < 0 || stride[d] < stride[best])) best = d;
  if (best < 0) return;
  s->count[k] = shape->size[best];
  s->to[k] = to->stride[best];
  s->from[k] = from->stride[best];
  shape->size[best] = 1;
}

void strided_copy(const Strided *to, const Strided *from, Shape shape, int size) {
  Sheet s = {.count = {1, 1}};
  take_dimension(&s, 0, &shape, to, from);
  take_dimension(&s, 1, &shape, to, from);
  for (int64_t k = 0, sheets = shape_count(&shape); k < sheets; k++) {
    char *p = to->at;
    const char *q = from->at;
    int64_t rest = k;
    for (int d = 0; rest > 0; rest /= shape.size[d++]) {
      p += rest % shape.size[d] * to->stride[d];
      q += rest % shape.size[d] * from->stride[d];
    }
    copy_sheet(p, q, &s, size);
  }
}
