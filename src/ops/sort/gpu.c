/*
** The GPU's radix sort, with a pass for each byte of the keys. A pass counts its digits in each
** part of a line, scans the counts, and scatters the parts to their places; no block waits for
** another. On CUDA, where a block may wait, a single line is counted once for all the passes, and
** each of them is one launch. Lines that fit one block's shared memory go through a bitonic network
** instead.
*/
#include "array/view.h"
#include "array/write.h"
#include "exec/grid.h"
#include "gpu/radix.h"
#include "ops/scan/scan.h"
#include "ops/sort/methods.h"

enum {
  THREADS = 256,
  LEAST_THREADS = 32, /* a warp */
  BITONIC_VECTOR = 8,
  SCATTER_VECTOR = 16,
  SCATTER_TABLES = 10 << 10, /* bytes of shared memory beside the tile */
  MAX_TILE_BYTES = 24 << 10, /* so that three blocks fit a small multiprocessor */
  PARTS_PER_UNIT = 32        /* so that the last blocks leave little of the device idle */
};

static const Skeleton bitonic = {"sort", {"gpu/radix.h", "gpu/keys.h", "gpu/bitonic.c"}};
static const Skeleton histogram = {"sort histogram",
                                   {"gpu/radix.h", "gpu/keys.h", "gpu/radix_histogram.c"}};
static const Skeleton scatter = {"sort scatter",
                                 {"gpu/radix.h", "gpu/keys.h", "gpu/radix_scatter.c"}};

typedef struct GpuSort {
  Context *cx;
  const Radix *radix;
  Device *device;
  int threads;
  Scalar offset_type;
  bool one_sweep;
  uint64_t params[RADIX_PARAMS];
} GpuSort;

/* Kernels see every number as its bits. */
static Scalar bits_type(const Array *x) { return U8 + floor_log2(scalar_size(array_scalar(x))); }

/* The arrays become the kernel's buffers, in order. The block size is part of the text. */
static Plan *open_grid(GpuSort *s, Grid *g, const Array *const *arrays, int count) {
  GridArguments a = {.work = array_count(s->radix->keys)};
  for (int k = 0; k < count; k++)
    grid_add_buffer(&a, arrays[k]->storage->buffer, bits_type(arrays[k]));
  for (int k = 0; k < RADIX_PARAMS; k++) grid_add_param(&a, s->params[k]);
  g->most_threads = s->threads;
  Plan *p = grid_open_plain(s->cx, &a, g);
  if (!p) return NULL;
  if (g->kernel->program->max_threads >= s->threads) return p;
  s->threads = g->kernel->program->max_threads;
  return open_grid(s, g, arrays, count);
}

static int vector_within(const GpuSort *s, int most, int reserved, int item_bytes) {
  return (int)clamp64((s->device->target.shared_bytes - reserved) / (s->threads * item_bytes), 1,
                      most);
}

/* Sets `done` unless the lines are too long. */
static bool sort_short_lines(GpuSort *s, bool *done) {
  const Radix *r = s->radix;
  int size = scalar_size(array_scalar(r->keys)), along = ceil_log2(r->length);
  int vector = 1 << floor_log2(vector_within(s, BITONIC_VECTOR, 0, size + (int)max64(size, 4) + 2));
  Grid g = {.skeleton = &bitonic, .vector = vector};
  if (r->length > s->threads * vector) return true;
  s->params[P_FROM] = (uint64_t)array_start(r->keys, 0);
  s->params[P_TO] = (uint64_t)array_start(r->out, 0);
  s->params[P_ALONG] = (uint64_t)along;
  Plan *p = open_grid(s, &g, (const Array *[]){r->keys, r->out, r->out}, 2 + r->indexed);
  *done = r->length <= s->threads * vector;
  return p && (!*done || grid_run(s->cx, p, &g, s->threads, array_count(r->keys) / r->length,
                                  s->threads * vector >> along));
}

/* What one pass reads and writes. */
typedef struct SortBuffers {
  const Array *keys, *indices;
} SortBuffers;

static bool run_parts(GpuSort *s, Grid g, const Array *const *arrays, int count, int64_t parts) {
  Plan *p = open_grid(s, &g, arrays, count);
  return p && grid_run(s->cx, p, &g, s->threads, parts, 1);
}

static bool run_pass(GpuSort *s, int vector, SortBuffers from, SortBuffers to,
                     const Array *counts) {
  const struct Temp *mark = s->cx->temps;
  const Operator sum = {combiner_of(OP_ADD), NULL, counts->type, counts->type, COMMUTES};
  int64_t parts = array_count(counts) / DIGITS;
  s->params[P_FROM] = (uint64_t)array_start(from.keys, 0);
  s->params[P_TO] = (uint64_t)array_start(to.keys, 0);
  if (!run_parts(s, (Grid){.skeleton = &histogram, .vector = SCATTER_VECTOR},
                 (const Array *[]){from.keys, counts}, 2, parts))
    return false;
  const Array *ends = scan(s->cx, counts, LINEAR, &sum, NULL, false);
  const Array *arrays[] = {from.keys, ends, to.keys, from.indices, to.indices, s->radix->out};
  bool ok = ends && run_parts(s, (Grid){.skeleton = &scatter, .vector = vector}, arrays,
                              s->radix->indexed ? 6 : 3, parts);
  temps_release(s->cx, mark);
  return ok;
}

/* Cuts the lines into parts of whole tiles, and gives how many there are in all. */
static int64_t cut_lines(GpuSort *s, int64_t tile) {
  int64_t length = s->radix->length, count = array_count(s->radix->keys);
  int64_t part = round_up(ceil_div(count, PARTS_PER_UNIT * (int64_t)s->device->units), tile);
  s->params[P_PART] = (uint64_t)min64(part, length);
  s->params[P_PARTS] = (uint64_t)ceil_div(length, part);
  return count / length * ceil_div(length, part);
}

static Array *make_counts(GpuSort *s, int64_t tile) {
  Shape shape = shape_vector(cut_lines(s, tile) * DIGITS);
  return array_new(s->cx, s->device, type_of(s->offset_type), &shape);
}

/* Gives the histograms and the zeroed states of a one-sweep sort, whose parts are then tiles. */
static Array *count_all_passes(GpuSort *s, int64_t tile) {
  const Array *keys = s->radix->keys;
  int64_t tiles = ceil_div(array_count(keys), tile), parts = cut_lines(s, tile);
  Shape shape = shape_vector(STATES_AT + 2 * tiles * DIGITS);
  Array *states = array_compute(
      s->cx, array_broadcast(s->cx, array_number(s->cx, s->offset_type, (Word){0}), &shape),
      s->device);
  if (!states) return NULL;
  Grid g = {.skeleton = &histogram, .vector = SCATTER_VECTOR, .scratch = states->storage->buffer};
  s->params[P_FROM] = (uint64_t)array_start(keys, 0);
  if (!run_parts(s, g, (const Array *[]){keys, states}, 2, parts)) return NULL;
  s->params[P_PART] = (uint64_t)tile;
  s->params[P_PARTS] = (uint64_t)tiles;
  return states;
}

static bool run_sweep(GpuSort *s, int vector, SortBuffers from, SortBuffers to,
                      const Array *states) {
  const Array *arrays[] = {from.keys, states, to.keys, from.indices, to.indices, s->radix->out};
  Grid g = {.skeleton = &scatter, .vector = vector, .scratch = states->storage->buffer};
  s->params[P_FROM] = (uint64_t)array_start(from.keys, 0);
  s->params[P_TO] = (uint64_t)array_start(to.keys, 0);
  return run_parts(s, g, arrays, s->radix->indexed ? 6 : 3, (int64_t)s->params[P_PARTS]);
}

static Array *new_like_keys(const GpuSort *s, const Type *type) {
  return array_new(s->cx, s->device, type, &s->radix->keys->shape);
}

/* Passes write to the two sides in turn, ending on the second. */
static bool make_sides(const GpuSort *s, SortBuffers *sides) {
  const Radix *r = s->radix;
  for (int k = 0; k < 2; k++) {
    sides[k].keys = k == 1 && !r->indexed ? r->out : new_like_keys(s, r->keys->type);
    sides[k].indices = r->indexed ? new_like_keys(s, type_of(s->offset_type)) : sides[k].keys;
    if (!sides[k].keys || !sides[k].indices) return false;
  }
  return true;
}

static bool sort_long_lines(GpuSort *s) {
  const Radix *r = s->radix;
  int passes = scalar_size(array_scalar(r->keys));
  int item_bytes = passes + r->indexed * scalar_size(s->offset_type);
  int most = (int)min64(SCATTER_VECTOR, MAX_TILE_BYTES / (THREADS * item_bytes));
  int vector = vector_within(s, most, SCATTER_TABLES, item_bytes);
  SortBuffers sides[2];
  const Array *counts = (s->one_sweep ? count_all_passes : make_counts)(s, s->threads * vector);
  if (!counts || !make_sides(s, sides)) return false;
  SortBuffers from = {r->keys, sides[passes % 2 == 0].indices};
  if (passes == 1 && r->keys == r->out) {
    if (!array_write(s->cx, sides[0].keys, r->keys)) return false;
    from.keys = sides[0].keys;
  }
  for (int pass = 0; pass < passes; pass++) {
    SortBuffers to = sides[(passes - pass) % 2];
    s->params[P_SHIFT] = (uint64_t)pass * DIGIT_BITS;
    if (!(s->one_sweep ? run_sweep : run_pass)(s, vector, from, to, counts)) return false;
    from = to;
  }
  return true;
}

bool gpu_radix(Context *cx, const Radix *r) {
  Device *device = r->out->storage->buffer->device;
  const Coding *c = &r->coding;
  int most = (int)min64(THREADS, device->target.max_threads);
  bool one_sweep = device->target.dialect == DIALECT_CUDA && r->length == array_count(r->keys);
  int64_t reach = array_start(r->out, 0) + array_count(r->out);
  if (one_sweep) reach = (reach + THREADS * SCATTER_VECTOR) << DIGIT_STATE_BITS;
  GpuSort s = {cx,
               r,
               device,
               (int)max64(grid_threads(cx, THREADS, most), min64(LEAST_THREADS, most)),
               reach > UINT32_MAX ? U64 : U32,
               one_sweep,
               {c->negative, c->sign, c->turn, c->limit, c->reverse, (uint64_t)r->length}};
  bool done = false;
  return sort_short_lines(&s, &done) && (done || sort_long_lines(&s));
}
