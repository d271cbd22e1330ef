/*
** The first of the least or greatest elements of lines that run in linear order, on the CPU. A
** reduction of pairs would carry an index through every comparison. Here each stretch is searched
** in vectors (pick.c), and only its best element is compared with the stretches before it.
*/
#include "ops/reduce/best.h"

#include <string.h>

#include "array/fusion.h"
#include "ops/reduce/lines.h"
#include "ops/reduce/small.h"

enum { STRETCH = 1024, PART = 1 << 15, MAX_PARTS = 1 << 16, SHORTEST = 4 };

/* The best so far of a line. Less is better: a NaN has the least key, and -0.0 is below 0.0. */
typedef struct Best {
  int64_t key, index; /* from 1, or 0 before the first stretch */
  uint64_t bits;
} Best;

typedef struct BestSearch {
  Lines lines;
  Scalar type;
  bool greatest, linear;
  void *values; /* by part */
  int64_t *indices;
} BestSearch;

/* The bits are extended by their sign. */
static int64_t key_of(const BestSearch *s, int64_t bits) {
  int64_t most = s->type == F32 ? INT32_MAX : INT64_MAX;
  int64_t infinity = s->type == F32 ? 0x7F800000 : 0x7FF0000000000000;
  if (is_float(s->type) && (bits & most) > infinity) return INT64_MIN;
  return bits ^ (is_float(s->type) ? most & bits >> 63 : 0) ^ -(int64_t)s->greatest;
}

/* Takes in runs of `n` elements from the linear index `first`, each into its own best. */
static void take(Worker *w, const BestSearch *s, int64_t first, int64_t n, int64_t rows,
                 Best *bests) {
  Planes from = worker_fetch(w, first, n, rows, n);
  const char *elements = (const char *)from.base[0] + from.at * scalar_size(s->type);
  int64_t before = s->linear ? first : first % s->lines.length;
  int64_t found[STRETCH / SHORTEST];
  small_extremes(&(SmallLines){s->greatest ? SMALL_ARGMAX : SMALL_ARGMIN, s->type, 1, n, rows},
                 elements, found);
  for (int64_t r = 0; r < rows; r++) {
    int64_t at = r * n + found[r] - 1;
    int64_t bits = scalar_size(s->type) == 8 ? ((const int64_t *)elements)[at]
                                             : ((const int32_t *)elements)[at];
    int64_t key = key_of(s, bits);
    if (!bests[r].index || key < bests[r].key)
      bests[r] = (Best){key, before + (s->linear ? r * n : 0) + found[r], (uint64_t)bits};
  }
}

static void give(const BestSearch *s, int64_t slot, const Best *bests, int64_t count) {
  bool wide = scalar_size(s->type) == 8;
  for (const Best *b = bests; b < bests + count; b++, slot++) {
    s->indices[slot] = b->index;
    if (wide) ((uint64_t *)s->values)[slot] = b->bits;
    else ((uint32_t *)s->values)[slot] = (uint32_t)b->bits;
  }
}

/* A batch of several lines fits one stretch. */
static void search_units(Worker *w, const void *arg, int64_t unit, int64_t end) {
  const BestSearch *s = arg;
  Best bests[STRETCH / SHORTEST];
  while (unit < end && !worker_stopped(w)) {
    Batch b = cpu_batch(&s->lines, unit, end, STRETCH);
    memset(bests, 0, (size_t)b.lanes * sizeof *bests);
    for (int64_t i = 0; i < b.length && !worker_stopped(w); i += STRETCH)
      take(w, s, b.first + i, min64(STRETCH, b.length - i), b.lanes, bests);
    give(s, b.slot, bests, b.lanes);
    unit += b.units;
  }
}

bool best_suits(const Device *device, const Array *x, Dims dims) {
  Scalar t = array_scalar(x);
  Lines l;
  return is_cpu(device) && (is_float(t) || t == I32 || t == I64) && array_count(x) > 0 &&
         reduce_find_lines(&x->shape, dims, &l) && l.inner == 1 && l.length >= SHORTEST;
}

Array *best_of_parts(Context *cx, Device *device, const Array *x, Dims dims, const Operator *op,
                     bool linear) {
  BestSearch s = {.type = array_scalar(x), .greatest = op->named->op == OP_MAX, .linear = linear};
  reduce_find_lines(&x->shape, dims, &s.lines);
  s.lines.part = max64(PART, array_count(x) / MAX_PARTS);
  Shape shape = {2, {lines_parts(&s.lines), s.lines.outer}};
  Array *out = array_new(cx, device, op->value, &shape);
  if (!out) return NULL;
  s.values = array_memory(out, 0);
  s.indices = array_memory(out, 1);
  fusion_settle(cx, x, device);
  Job job;
  Plan *p = lower_elements(cx, device, x, NULL);
  return p && job_open(cx, p, &job) && job_run(&job, "reduce", search_units, &s, array_count(out))
             ? out
             : NULL;
}
