/*
** A sparse matrix times a sparse matrix, by Gustavson's method, on the host. A row of the result is
** the sum of the rows of `b` that a row of `a` picks. One pass counts each row's entries, and a
** second computes them. A worker sums in a dense row, and marks the columns that it touches in a
** tree of bit sets, which gives them back in order with no sorting.
*/
#include <string.h>

#include "array/transfer.h"
#include "base/watch.h"
#include "device/profile.h"
#include "device/threads.h"
#include "ops/product/product.h"
#include "ops/sparse/pattern.h"

enum { AHEAD = 8, MAX_LEVELS = 11, PIECES = 256, LEAST_PIECE = 1 << 10 /* entries of `a` */ };

#define INLINE static inline __attribute__((always_inline))

/* A vector of i32 or i64, from 1. */
typedef struct Indices {
  void *at;
  bool wide;
} Indices;

typedef struct HostRows {
  Indices pointers, columns;
  void *values;
} HostRows;

/* Bit j of level 0 marks column j, and a bit of each higher level marks a word that is not 0. */
typedef struct Accumulator {
  uint64_t *levels[MAX_LEVELS];
  void *sums;
} Accumulator;

typedef struct SparseProduct {
  Context *cx;
  Scalar type;
  HostRows a, b, y;
  int64_t entries; /* of `a` */
  int64_t *ends;   /* of each row of the result: first its length, and then where it ends */
  int depth;
  int64_t starts[MAX_LEVELS + 1], words; /* of the levels and then the sums; and of a worker */
  uint64_t *scratch;
} SparseProduct;

INLINE int64_t index_at(Indices x, int64_t k) {
  return (x.wide ? ((const int64_t *)x.at)[k] : ((const int32_t *)x.at)[k]) - 1;
}

INLINE void *index_address(Indices x, int64_t k) { return (char *)x.at + k * (x.wide ? 8 : 4); }

INLINE void set_index(Indices x, int64_t k, int64_t index) {
  if (x.wide) ((int64_t *)x.at)[k] = index + 1;
  else ((int32_t *)x.at)[k] = (int32_t)(index + 1);
}

INLINE void mark(const Accumulator *s, int depth, int64_t column) {
  for (int level = 0; level < depth; level++, column >>= 6)
    s->levels[level][column >> 6] |= (uint64_t)1 << (column & 63);
}

#define MOVE_SUM(T)                                                                                \
  do {                                                                                             \
    ((T *)p->y.values)[at++] = ((T *)s->sums)[below];                                              \
    ((T *)s->sums)[below] = 0;                                                                     \
  } while (0)

/* Moves the sums under a word to the result from `at` on, and clears them and their marks. */
static int64_t drain(const SparseProduct *p, const Accumulator *s, int level, int64_t word,
                     int64_t at) {
  uint64_t bits = s->levels[level][word];
  s->levels[level][word] = 0;
  for (; bits; bits &= bits - 1) {
    int64_t below = word * 64 + __builtin_ctzll(bits);
    if (level > 0) {
      at = drain(p, s, level - 1, below, at);
      continue;
    }
    set_index(p->y.columns, at, below);
    if (p->type == F32) MOVE_SUM(float);
    else MOVE_SUM(uint64_t);
  }
  return at;
}

/* The row of `b` that entry k of `a` picks. Those are scattered, so later ones are fetched early:
   first their pointers, and then their entries. */
INLINE Span pick_row(const SparseProduct *p, int64_t k) {
  const HostRows *a = &p->a, *b = &p->b;
  if (k + 2 * (int64_t)AHEAD < p->entries) {
    int64_t soon = index_at(b->pointers, index_at(a->columns, k + AHEAD));
    __builtin_prefetch(index_address(b->pointers, index_at(a->columns, k + 2 * (int64_t)AHEAD)));
    __builtin_prefetch(index_address(b->columns, soon));
    if (p->y.values) __builtin_prefetch((char *)b->values + soon * (p->type == F32 ? 4 : 8));
  }
  int64_t row = index_at(a->columns, k);
  return (Span){index_at(b->pointers, row), index_at(b->pointers, row + 1) - 1};
}

/* Order does not matter here, so only the lowest level is marked, and a second walk clears it. */
static int64_t count_row(const SparseProduct *p, uint64_t *marks, int64_t row) {
  int64_t first = index_at(p->a.pointers, row), end = index_at(p->a.pointers, row + 1), count = 0;
  const Indices columns = p->b.columns;
  for (int64_t k = first; k < end; k++)
    for (Span e = pick_row(p, k); e.low <= e.high; e.low++) {
      int64_t j = index_at(columns, e.low);
      count += !(marks[j >> 6] >> (j & 63) & 1);
      marks[j >> 6] |= (uint64_t)1 << (j & 63);
    }
  for (int64_t k = first; k < end; k++)
    for (Span e = pick_row(p, k); e.low <= e.high; e.low++)
      marks[index_at(columns, e.low) >> 6] = 0;
  return count;
}

#define ADD_TERM(T) ((T *)s->sums)[j] += ((const T *)a.values)[k] * ((const T *)b.values)[e.low]

INLINE void sum_row(const SparseProduct *p, const Accumulator *s, int64_t row, Scalar type) {
  const HostRows a = p->a, b = p->b;
  const int depth = p->depth;
  for (int64_t k = index_at(a.pointers, row), end = index_at(a.pointers, row + 1); k < end; k++)
    for (Span e = pick_row(p, k); e.low <= e.high; e.low++) {
      int64_t j = index_at(b.columns, e.low);
      mark(s, depth, j);
      if (type == F32) ADD_TERM(float);
      else if (type == F64) ADD_TERM(double);
      else ADD_TERM(uint64_t);
    }
}

static void multiply_rows(void *arg, int worker, int64_t first, int64_t end) {
  const SparseProduct *p = arg;
  uint64_t *own = p->scratch + worker * p->words;
  Accumulator s = {.sums = own + p->starts[p->depth]};
  for (int level = 0; level < p->depth; level++) s.levels[level] = own + p->starts[level];
  for (int64_t row = first; row < end && !watch_interrupted(p->cx); row++) {
    if (!p->y.values) {
      p->ends[row] = count_row(p, s.levels[0], row);
      continue;
    }
    if (p->type == F32) sum_row(p, &s, row, F32);
    else if (p->type == F64) sum_row(p, &s, row, F64);
    else sum_row(p, &s, row, U64);
    drain(p, &s, p->depth - 1, 0, row ? p->ends[row - 1] : 0);
  }
  watch_advance(p->cx, worker, end - first);
}

static Indices indices_of(const Array *x) {
  return (Indices){array_memory(x, 0), x->type == type_of(I64)};
}

static bool fetch_rows(Context *cx, const Array *x, const Type *type, HostRows *rows) {
  Sparse s = sparse_of(x);
  const Array *pointers = array_on_host(cx, s.pointers), *columns = array_on_host(cx, s.indices);
  const Array *values = array_on_host(cx, array_convert(cx, s.values, type, true));
  if (!pointers || !columns || !values) return false;
  *rows = (HostRows){indices_of(pointers), indices_of(columns), array_memory(values, 0)};
  return true;
}

static bool make_scratch(SparseProduct *p, int64_t columns, int64_t workers) {
  for (int64_t words = max64(columns, 2); words > 1; p->depth++) {
    words = ceil_div(words, 64);
    p->starts[p->depth + 1] = p->starts[p->depth] + words;
  }
  p->words = round_up(p->starts[p->depth] + columns, 16);
  const Array *scratch = array_new(p->cx, NULL, type_of(U64), &(Shape){2, {p->words, workers}});
  if (scratch) p->scratch = memset(array_memory(scratch, 0), 0, (size_t)array_count(scratch) * 8);
  return scratch != NULL;
}

static bool run_pass(SparseProduct *p, int64_t rows, int64_t grain) {
  HostLaunch launch = launch_begin(p->cx, "matmul sparse", "matmul", (double)rows);
  threads_run(p->cx, multiply_rows, p, 0, rows, grain);
  return launch_end(p->cx, launch);
}

Array *sparse_product(Context *cx, const Array *a, const Array *b) {
  Device *home = arrays_place(cx, (const Array *[]){a, b}, 2);
  const Type *type = product_type(a, b);
  Sparse y = {.scheme = {FORMAT_CSR, 1, {2, {a->shape.size[0], b->shape.size[1]}}}};
  int64_t rows = y.scheme.shape.size[0], columns = y.scheme.shape.size[1], total = 0;
  int64_t pieces = clamp64(array_count(sparse_of(a).values) / LEAST_PIECE, 1, PIECES);
  int64_t grain = ceil_div(rows, pieces);
  SparseProduct p = {
      .cx = cx, .type = type->scalars[0], .entries = array_count(sparse_of(a).values)};
  const Array *ends = array_new(cx, NULL, type_of(I64), &(Shape){1, {rows}});
  if (!home || !ends || !fetch_rows(cx, a, type, &p.a) || !fetch_rows(cx, b, type, &p.b) ||
      !make_scratch(&p, columns, min64(cx->settings.threads, pieces)))
    return NULL;
  p.ends = array_memory(ends, 0);
  if (!run_pass(&p, rows, grain)) return NULL;
  for (int64_t row = 0; row < rows; row++) p.ends[row] = total += p.ends[row];
  Array *pointers = array_new(cx, NULL, index_type(total + 1), &(Shape){1, {rows + 1}});
  Array *indices = array_new(cx, NULL, index_type(columns), &(Shape){1, {total}});
  Array *values = array_new(cx, NULL, type, &(Shape){1, {total}});
  if (!pointers || !indices || !values) return NULL;
  p.y = (HostRows){indices_of(pointers), indices_of(indices), array_memory(values, 0)};
  for (int64_t row = 0; row <= rows; row++) set_index(p.y.pointers, row, row ? p.ends[row - 1] : 0);
  if (total > 0 && !run_pass(&p, rows, grain)) return NULL;
  y.pointers = array_upload(cx, pointers, home);
  y.indices = array_upload(cx, indices, home);
  y.values = array_upload(cx, values, home);
  return y.pointers && y.indices ? sparse_wrap(cx, &y) : NULL;
}
