/*
** Stream compaction on a GPU. A block packs one tile, and must learn how much the tiles before it
** keep. On CUDA it can look back at them as they run, which takes one pass, but room for every
** element. Otherwise they are counted first.
*/
#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "gpu/compact.h"
#include "ops/make/make.h"
#include "ops/scan/scan.h"
#include "ops/select/mask.h"
#include "ops/select/select.h"

enum {
  THREADS = 512,
  WARP = 32,
  THREAD_BYTES = 8, /* of shared memory, to rank with */
  DEVICE_SHARE = 8, /* room for every element may take this share of the memory that is free */
  MAX_WASTE = 4     /* a result keeps that room if it fills this share of it */
};

static const Skeleton skeleton = {"compact", {"gpu/streams.h", "gpu/compact.h", "gpu/compact.c"}};

typedef struct Tiling {
  const Compaction *compaction;
  int vector, threads;
  int declared; /* the block size that the kernel is compiled to allow */
  Store results;
  Grid grid;
  Plan *plan;
} Tiling;

static int64_t tile_count(const Tiling *t) {
  return ceil_div(array_count(t->compaction->mask),
                  (int64_t)t->threads * t->vector * COMPACT_ROUNDS);
}

static void choose_tiles(const Context *cx, Tiling *t) {
  const Target *target = &t->compaction->device->target;
  int size = type_size(t->compaction->type);
  t->vector = size <= 16 ? 4 : 1;
  int64_t fitting =
      (target->shared_bytes - 64) / (size * t->vector * COMPACT_ROUNDS + THREAD_BYTES);
  t->declared = 1 << floor_log2(min64(THREADS, min64(fitting, target->max_threads)));
  t->threads = grid_threads(cx, t->declared, t->declared);
}

static Array *new_vector(Context *cx, const Tiling *t, const Type *type, int64_t n) {
  return array_new(cx, t->compaction->device, type, &(Shape){1, {n}});
}

static bool open_pass(Context *cx, Tiling *t, const Array *out, const Array *states) {
  t->plan = out && states ? lower_elements(cx, t->compaction->device, t->compaction->entries, NULL)
                          : NULL;
  if (!t->plan) return false;
  gpu_store(&t->results, out);
  t->grid = (Grid){.skeleton = &skeleton,
                   .results = &t->results,
                   .scratch = states->storage->buffer,
                   .vector = t->vector,
                   .most_threads = t->declared};
  return grid_open(cx, t->plan, &t->grid);
}

static bool run_pass(Context *cx, Tiling *t, int mode) {
  t->grid.words[W_LENGTH] = (uint64_t)array_count(t->compaction->mask);
  t->grid.words[W_MODE] = (uint64_t)mode;
  return grid_run(cx, t->plan, &t->grid, t->threads, tile_count(t), 1);
}

/* Only an open kernel tells how many threads it allows, and so how many tiles there are. */
static Array *count_tiles(Context *cx, Tiling *t) {
  Array *counts = new_vector(cx, t, type_of(I64), tile_count(t));
  if (!open_pass(cx, t, new_vector(cx, t, t->compaction->type, 0), counts)) return NULL;
  int allowed = t->grid.kernel->program->max_threads;
  if (t->threads <= allowed) return run_pass(cx, t, COMPACT_COUNT) ? counts : NULL;
  t->threads = allowed;
  return count_tiles(cx, t);
}

static Array *compact_in_two_passes(Context *cx, Tiling *t) {
  const Operator sum = {combiner_of(OP_ADD), NULL, type_of(I64), type_of(I64), COMMUTES};
  const Array *ends = count_tiles(cx, t);
  Word total;
  if (tile_count(t) > 1) ends = scan(cx, ends, LINEAR, &sum, NULL, false);
  if (!array_get(cx, ends, tile_count(t) - 1, &total)) return NULL;
  Array *out = new_vector(cx, t, t->compaction->type, total.i);
  return total.i == 0 || (open_pass(cx, t, out, ends) && run_pass(cx, t, COMPACT_PLACE)) ? out
                                                                                         : NULL;
}

/* The states are a word for each tile, and then the number of tiles begun. */
static Array *compact_in_one_pass(Context *cx, Tiling *t) {
  int64_t tiles = tile_count(t), count = array_count(t->compaction->mask);
  const Array *zeros =
      array_broadcast(cx, array_number(cx, I64, (Word){0}), &(Shape){1, {tiles + 1}});
  const Array *states = array_compute(cx, zeros, t->compaction->device);
  Array *out = new_vector(cx, t, t->compaction->type, count);
  Word last;
  if (!open_pass(cx, t, out, states)) return NULL;
  t->grid.words[W_PARTS] = (uint64_t)tiles;
  if (!run_pass(cx, t, COMPACT_LOOK_BACK) || !array_get(cx, states, tiles - 1, &last)) return NULL;
  out->shape.size[0] = last.i >> STATE_BITS;
  return array_count(out) * MAX_WASTE >= count ? out
                                               : array_compute(cx, out, t->compaction->device);
}

static bool has_room_for_all(const Context *cx, const Compaction *s) {
  const Device *d = s->device;
  int64_t limit = cx->settings.memory_limit;
  int64_t spare = (limit > 0 ? min64(limit, d->memory) : d->memory) - d->usage.live;
  return array_count(s->mask) <= spare / DEVICE_SHARE / type_size(s->type);
}

Array *gpu_compact(Context *cx, const Compaction *s) {
  Tiling t = {.compaction = s};
  choose_tiles(cx, &t);
  bool looks_back = s->device->target.dialect == DIALECT_CUDA && t.threads >= WARP;
  return looks_back && has_room_for_all(cx, s) ? compact_in_one_pass(cx, &t)
                                               : compact_in_two_passes(cx, &t);
}
