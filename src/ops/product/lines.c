/* Sparse products on the CPU. */
#include "base/watch.h"
#include "device/profile.h"
#include "device/threads.h"
#include "ops/product/methods.h"
#include "ops/reduce/reduce.h"

enum {
  PIECE = 1 << 14,   /* about this many multiplications are worth another thread */
  STRETCH = 1 << 18, /* of a long piece, between two polls */
  COPIES = 16,       /* of a result by columns. It is fixed, as it groups the sums */
  AHEAD = 384        /* entries to prefetch by: among random reads, the processor falls behind */
};

/* A part of a pattern, read from 0. */
typedef struct IndexVector {
  const void *at;
  bool wide;
} IndexVector;

/* A place on the path: the lines that have ended, and the entries that are done. */
typedef struct Stop {
  int64_t line, entry;
} Stop;

typedef struct MergePath {
  IndexVector marks, indices;
  const void *values, *x;
  void *y, *carries;
  int64_t *carried; /* the line of each carry */
  const struct Loops *loops;
  bool coo;
  int64_t block, lines, entries, rows, depth;
  int64_t piece, pieces;
  Context *cx;
} MergePath;

typedef struct Loops {
  void (*gather)(const MergePath *p, int64_t unit, Stop from, Stop to);
  void (*add_carries)(const MergePath *p, int64_t units);
  void (*clear)(const MergePath *p, int64_t unit);
  void (*scatter)(const MergePath *p, int64_t unit, Stop from, Stop to);
} Loops;

static inline int64_t index_at(IndexVector v, int64_t k) {
  return (v.wide ? ((const int64_t *)v.at)[k] : (int64_t)((const int32_t *)v.at)[k]) - 1;
}

/* Where the line of a stop ends, or `limit` if that comes first. */
static inline int64_t line_end(const MergePath *p, Stop s, int64_t limit) {
  if (s.line == p->lines) return limit;
  if (!p->coo) return min64(index_at(p->marks, s.line + 1), limit);
  for (; s.entry < limit && index_at(p->marks, s.entry) == s.line; s.entry++)
    __builtin_prefetch((const char *)p->marks.at + (s.entry + AHEAD) * (p->marks.wide ? 8 : 4));
  return s.entry;
}

/* Where the sum for a line goes in `y`. */
static inline int64_t place(const MergePath *p, int64_t unit, int64_t line) {
  return unit % p->block + line * p->block + unit / p->block / p->pieces * p->rows;
}

#define T float
#define R(name) name##_f32
#include "ops/product/entries.h"
#define T double
#define R(name) name##_f64
#include "ops/product/entries.h"
#define T uint64_t
#define R(name) name##_u64
#include "ops/product/entries.h"

static bool ends_before(const MergePath *p, int64_t line, int64_t entry) {
  return p->coo ? index_at(p->marks, entry) > line : index_at(p->marks, line + 1) <= entry;
}

static Stop stop_after(const MergePath *p, int64_t steps) {
  steps = min64(steps, p->lines + p->entries);
  int64_t low = max64(steps - p->entries, 0), high = min64(steps, p->lines);
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (ends_before(p, middle, steps - 1 - middle)) low = middle + 1;
    else high = middle;
  }
  return (Stop){low, steps - low};
}

static void gather_pieces(void *arg, int worker, int64_t first, int64_t end) {
  const MergePath *p = arg;
  for (int64_t k = first; k < end && !watch_interrupted(p->cx); k++) {
    int64_t steps = k % p->pieces * p->piece;
    Stop from = stop_after(p, steps), to = stop_after(p, steps + p->piece);
    for (int64_t i = 0; i < p->block; i++) p->loops->gather(p, i + k * p->block, from, to);
  }
  watch_advance(p->cx, worker, (end - first) * p->piece);
}

static void scatter_pieces(void *arg, int worker, int64_t first, int64_t end) {
  const MergePath *p = arg;
  for (int64_t k = first; k < end; k++) {
    p->loops->clear(p, k);
    for (int64_t at = k % p->pieces * p->piece, stop = at + p->piece, n; at < stop; at += n) {
      n = min64(stop - at, STRETCH);
      p->loops->scatter(p, k, stop_after(p, at), stop_after(p, at + n));
      if (!watch_advance(p->cx, worker, n)) return;
    }
  }
}

static IndexVector indices_of(const Array *x) {
  return (IndexVector){array_memory(x, 0), array_scalar(x) == I64};
}

static MergePath describe(const Compressed *c) {
  Scalar type = array_scalar(c->values);
  return (MergePath){indices_of(c->marks),
                     indices_of(c->indices),
                     array_memory(c->values, 0),
                     array_memory(c->x, 0),
                     .loops = type == F32   ? &loops_f32
                              : type == F64 ? &loops_f64
                                            : &loops_u64,
                     .coo = c->coo,
                     .block = c->block,
                     .lines = c->lines,
                     .entries = array_count(c->indices),
                     .rows = c->shape.size[0],
                     .depth = c->x->shape.size[0]};
}

static bool run(Context *cx, Task *task, MergePath *p, int64_t columns) {
  int64_t units = p->pieces * columns;
  int64_t work = min64(p->piece, p->lines + p->entries) * p->block * p->block;
  bool serial = (p->lines + p->entries) * columns < cx->hints.switch_below;
  p->cx = cx;
  HostLaunch launch = launch_begin(cx, "sparse matmul", "matmul", (double)units * (double)p->piece);
  threads_run(cx, task, p, 0, units, serial ? units : ceil_div(PIECE, work));
  return launch_end(cx, launch);
}

Array *cpu_rows(Context *cx, const Compressed *c) {
  MergePath p = describe(c);
  p.piece = cx->hints.block_size ? cx->hints.block_size : ceil_div(PIECE, p.block * p.block);
  p.pieces = ceil_div(p.lines + p.entries, p.piece);
  Sums s;
  if (!sums_new(cx, c, p.pieces, &s)) return NULL;
  p.y = array_memory(s.y, 0);
  p.carries = array_memory(s.carries, 0);
  p.carried = array_memory(s.carried, 0);
  if (!run(cx, gather_pieces, &p, c->shape.size[1])) return NULL;
  p.loops->add_carries(&p, array_count(s.carries));
  return s.y;
}

/* Each piece has a result of its own, so there are few: all of them take no more room than the
   entries do. */
Array *cpu_columns(Context *cx, const Compressed *c) {
  MergePath p = describe(c);
  int64_t columns = c->shape.size[1];
  p.pieces = clamp64(p.entries / max64(p.rows, cx->hints.block_size ? cx->hints.block_size : PIECE),
                     1, ceil_div(COPIES, columns));
  p.piece = ceil_div(p.lines + p.entries, p.pieces);
  Shape shape = {3, {p.rows, p.pieces, columns}};
  Array *y = array_new(cx, device_cpu(cx), c->values->type, &shape);
  if (!y) return NULL;
  p.y = array_memory(y, 0);
  if (!run(cx, scatter_pieces, &p, columns)) return NULL;
  return p.pieces == 1 ? y : reduce_with(cx, y, 1 << 1, OP_ADD);
}
