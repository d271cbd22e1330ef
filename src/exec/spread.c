#include "exec/spread.h"

#include <string.h>

enum { LONG_ROW = 32, VECTOR_BYTES = 32, PIECE = 16, LEAST_SLAB = 128, LEAST_ELEMENTS = 1 << 12 };

static bool follows_on(const Plan *p, const Stream *s) {
  return s->layout.stride[1] == s->layout.stride[0] * p->domain.size[0];
}

/* It has one element for each row, or one row for all. */
static bool is_broadcast(const Stream *s) {
  return s->buffer != NO_BUFFER &&
         (s->layout.stride[0] == 0 || (s->layout.stride[0] == 1 && s->layout.stride[1] == 0));
}

Spread spread_find(const Plan *p) {
  const Spread none = {0};
  Spread found = none;
  int64_t n = p->domain.size[0];
  bool fills_vectors = true;
  if (p->domain.rank < 2 || n >= LONG_ROW || n * p->domain.size[1] < LEAST_SLAB ||
      shape_count(&p->domain) < LEAST_ELEMENTS || p->traits.loops)
    return none;
  for (int k = 0; k < p->inputs + p->outputs; k++) {
    const Stream *s = &p->streams[k];
    fills_vectors &= n * scalar_size(s->type) % VECTOR_BYTES == 0;
    if (follows_on(p, s)) continue;
    if (k >= p->inputs || !is_broadcast(s) || found.count == MAX_SPREAD) return none;
    found.streams[found.count++] = k;
  }
  return fills_vectors ? none : found;
}

/* Whole vectors are written, and the next row covers what overhangs. */
#define REPEAT(T, vectors)                                                                         \
  for (int64_t r = 0; r < rows; r++) {                                                             \
    typedef T Several __attribute__((vector_size(PIECE), aligned(1)));                             \
    Several same = (Several){0} + ((const T *)from)[r * jump],                                     \
            *to = (Several *)(scratch + r * bytes);                                                \
    for (int64_t k = 0; k < (vectors); k += 2) to[k] = to[k + 1] = same;                           \
  }
#define REPEAT_EACH(T)                                                                             \
  if (bytes <= 2 * PIECE) REPEAT(T, 2)                                                             \
  else if (bytes <= 4 * PIECE) REPEAT(T, 4)                                                        \
  else REPEAT(T, ceil_div(bytes, PIECE))

void spread_run(Run *run, int size, int64_t n, int64_t rows, char *scratch) {
  const char *from = (const char *)run->base + run->at * size;
  const int64_t bytes = n * size, jump = run->jump;
  if (run->step) {
    memcpy(scratch, from, (size_t)bytes);
    for (int64_t done = 1; done < rows; done *= 2)
      memcpy(scratch + done * bytes, scratch, (size_t)(min64(done, rows - done) * bytes));
  } else if (size == 8) {
    REPEAT_EACH(uint64_t)
  } else if (size == 4) {
    REPEAT_EACH(uint32_t)
  } else if (size == 2) {
    REPEAT_EACH(uint16_t)
  } else {
    REPEAT_EACH(uint8_t)
  }
  *run = (Run){scratch, 0, 1, 0};
}
