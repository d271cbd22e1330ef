/*
** Reductions on a GPU. A group of threads reduces one part of some neighbouring lines, and the
** parts' results are reduced in their turn. On CUDA, where a fence makes one block's results
** visible to another, the last block of the first launch does that for a single line.
*/
#include "device/machine.h"
#include "ops/reduce/lines.h"

enum {
  THREADS = 256,
  WARP_BITS = 5,
  THREADS_PER_UNIT = 2048,
  WAVES = 4,         /* of blocks, so that the last leaves little of the device idle */
  LEAST_SHARE = 32,  /* elements for each thread, below which a line is not cut */
  MAX_SHARE = 512,   /* summed one after another, which bounds the rounding error */
  MAX_FINISHED = 32, /* parts for each thread of a last block */
  ORDERED_SHARE = 16 /* a thread's run of neighbours; a longer one reads memory badly */
};

static const Skeleton skeleton = {"reduce", {"gpu/streams.h", "gpu/group.h", "gpu/reduce.c"}};

static int most_threads(const Device *d, const Operator *op) {
  return 1 << floor_log2(
             min64(d->target.max_threads, d->target.shared_bytes / (8 * op->value->width)));
}

BlockShape gpu_block_shape(const Context *cx, const Device *d, const Lines *l, const Operator *op) {
  BlockShape t = {.threads = grid_threads(cx, THREADS, most_threads(d, op)),
                  .capacity = (int64_t)d->units * THREADS_PER_UNIT};
  t.vector = op->value->width + op->item->width <= 12 ? USUAL_VECTOR : 1;
  t.across = (int)min64(ceil_log2(l->inner), min64(WARP_BITS, floor_log2(t.threads)));
  t.declared = (int)max64(t.threads, min64(THREADS, most_threads(d, op)));
  return t;
}

void gpu_store(Store *store, const Array *x) {
  store->buffer = x->storage->buffer;
  store->type = x->type;
  for (int k = 0; k < x->type->width; k++) store->offsets[k] = array_start(x, k);
}

bool gpu_is_aligned(const Lines *l, const BlockShape *t) {
  return l->inner == 1 && (l->outer == 1 || l->length % t->vector == 0) &&
         (l->part >= l->length || l->part % t->vector == 0);
}

bool gpu_open(Context *cx, Plan *p, Grid *g, BlockShape *t) {
  g->vector = t->vector;
  g->most_threads = t->declared;
  if (!grid_open(cx, p, g)) return false;
  t->threads = (int)min64(t->threads, g->kernel->program->max_threads);
  /* The blocks that share a scratch buffer have been counted already. */
  if (!g->scratch) t->threads = grid_heap_threads(cx, p, t->threads);
  t->across = (int)min64(t->across, floor_log2(t->threads));
  t->along = (int)min64(t->along, floor_log2(t->threads) - t->across);
  return true;
}

bool gpu_run(Context *cx, Plan *p, Grid *g, const Lines *l, const BlockShape *t) {
  int64_t groups = ceil_div(l->inner, 1 << t->across) * lines_parts(l) * l->outer;
  g->words[W_WIDE] &= gpu_is_aligned(l, t);
  g->words[W_INNER] = (uint64_t)l->inner;
  g->words[W_LENGTH] = (uint64_t)l->length;
  g->words[W_PART] = (uint64_t)min64(l->part, l->length);
  g->words[W_PARTS] = (uint64_t)lines_parts(l);
  g->words[W_ACROSS] = (uint64_t)t->across;
  g->words[W_ALONG] = (uint64_t)t->along;
  return grid_run(cx, p, g, t->threads, groups, t->threads >> (t->across + t->along));
}

/* Many threads share a part only while there are too few parts to fill the device. Along the first
   dimension a warp always does, so that it reads neighbours. */
static int choose_along(const Context *cx, const BlockShape *t, const Lines *l, int64_t length,
                        int64_t parts) {
  if (lines_count(l) < cx->hints.switch_below && length <= MAX_SHARE) return 0;
  int64_t all = l->inner * parts * l->outer;
  int along = (int)min64(floor_log2(t->threads) - t->across,
                         ceil_log2(ceil_div(length, 2 * (int64_t)t->vector)));
  int least = l->inner == 1 ? WARP_BITS : 0;
  while (along > least && all << (along - 1) >= t->capacity &&
         length >> (along - 1) <= LEAST_SHARE * 2)
    along--;
  return along;
}

int64_t gpu_reduce_part(const Context *cx, const Device *d, const Lines *l, const Operator *op) {
  if (lines_count(l) < cx->hints.switch_below) return MAX_SHARE;
  BlockShape t = gpu_block_shape(cx, d, l, op);
  int64_t sharers = t.threads >> t.across, share = lines_count(l) / (WAVES * t.capacity);
  if (l->length <= sharers * LEAST_SHARE) return l->length;
  if (op->order != COMMUTES && l->inner == 1)
    share = clamp64(lines_count(l) >> 26, ORDERED_SHARE, MAX_SHARE);
  else
    share = clamp64(share, lines_count(l) < t.capacity * LEAST_SHARE ? 2 * t.vector : LEAST_SHARE,
                    MAX_SHARE);
  return sharers * round_up(max64(share, 2), t.vector);
}

/* Integers and booleans come out the same in any grouping, so theirs may follow the streams. */
static bool is_exact(const Operator *op) {
  return op->named && op->order == COMMUTES && op->value->width == 1 &&
         !is_float(op->value->scalars[0]);
}

static bool run_reduce(Context *cx, Plan *p, const Lines *l, const Operator *op, Grid *g) {
  BlockShape t = gpu_block_shape(cx, p->device, l, op);
  int64_t length = min64(l->part, l->length);
  if (!plan_merge(cx, p)) return false;
  if (is_exact(op) && l->inner == 1) t.vector = grid_vector(p);
  t.along = choose_along(cx, &t, l, length, lines_parts(l));
  if (!gpu_open(cx, p, g, &t)) return false;
  g->words[W_SHARE] =
      (uint64_t)(op->order == COMMUTES ? t.vector
                                       : round_up(ceil_div(length, 1 << t.along), t.vector));
  return gpu_run(cx, p, g, l, &t);
}

bool gpu_reduce(Context *cx, Plan *p, const Lines *l, const Operator *op, const Array *out) {
  Store results;
  gpu_store(&results, out);
  return run_reduce(cx, p, l, op, &(Grid){.skeleton = &skeleton, .results = &results});
}

bool gpu_can_finish(const Context *cx, const Device *d, const Lines *l, const Operator *op) {
  return d->target.dialect == DIALECT_CUDA && lines_count(l) == l->length && lines_parts(l) > 1 &&
         lines_parts(l) <= MAX_FINISHED * (int64_t)gpu_block_shape(cx, d, l, op).threads;
}

Array *gpu_reduce_whole(Context *cx, Device *d, const Array *x, const Lines *l,
                        const Operator *op) {
  Store parts, total;
  const Array *partials = array_new(cx, d, op->value, &(Shape){1, {lines_parts(l)}});
  Array *out = partials ? array_new(cx, d, op->value, &(Shape){1, {1}}) : NULL;
  Plan *p = out ? lower_elements(cx, d, x, op) : NULL;
  Buffer *counter = p ? counter_take(cx, d) : NULL;
  if (!counter) return NULL;
  gpu_store(&parts, partials);
  gpu_store(&total, out);
  Grid g = {.skeleton = &skeleton, .results = &parts, .carries = &total, .scratch = counter};
  if (!run_reduce(cx, p, l, op, &g)) return NULL;
  counter_return(d);
  return out;
}
