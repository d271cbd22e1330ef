/*
** Scans and folds on a GPU. A warp or a thread scans each part, from a carry that the caller has
** found. On CUDA a single line needs no carries, as its tiles look back at each other.
*/
#include "ops/scan/scan.h"

enum {
  WARP_BITS = 5,
  LEAST_ITERATIONS = 8,  /* that a warp takes along its part */
  SERIAL_WORK = 1 << 24, /* of one thread in one launch, in additions */
  SERIAL_COST = 16,      /* of an element, whose load a lone thread waits for */
  MAX_ITERATIONS = 64,   /* this many vectors are summed one after another */
};

static const Skeleton by_parts = {"scan",
                                  {"gpu/streams.h", "gpu/group.h", "gpu/carry.h", "gpu/scan.c"}};
static const Skeleton single_pass = {
    "scan", {"gpu/streams.h", "gpu/group.h", "gpu/carry.h", "gpu/scan_single_pass.c"}};

/* Along the first dimension a warp shares a part, and needs no barrier. Along any other, the
   threads of a warp already read neighbours. */
static int choose_along(const Context *cx, const BlockShape *t, const Lines *l,
                        const Operator *op) {
  if (l->inner > 1 || op->order == SEQUENTIAL || lines_count(l) < cx->hints.switch_below) return 0;
  return (int)min64(ceil_log2(ceil_div(l->length, t->vector)),
                    min64(WARP_BITS, floor_log2(t->threads)));
}

int64_t gpu_scan_part(const Context *cx, const Device *d, const Lines *l, const Operator *op) {
  BlockShape t = gpu_block_shape(cx, d, l, op);
  int64_t iteration = (int64_t)t.vector << choose_along(cx, &t, l, op);
  if (lines_count(l) < cx->hints.switch_below) return iteration * MAX_ITERATIONS;
  return iteration *
         clamp64(lines_count(l) / (t.capacity * t.vector), LEAST_ITERATIONS, MAX_ITERATIONS);
}

/* Only CUDA promises that a block which has started will go on while others wait for it. */
int64_t gpu_single_pass_tile(const Context *cx, const Device *d, const Lines *l,
                             const Operator *op) {
  BlockShape t = gpu_block_shape(cx, d, l, op);
  bool suits = d->target.dialect == DIALECT_CUDA && l->inner == 1 && l->outer == 1 &&
               op->order != SEQUENTIAL && t.vector > 1 && t.threads >= 1 << WARP_BITS &&
               l->length >= cx->hints.switch_below;
  return suits ? (int64_t)t.threads * t.vector * SINGLE_PASS_ROUNDS : 0;
}

/* A ticket, then a slot for each tile and fewer again for the levels above. */
int64_t gpu_state_words(const Lines *l, const Operator *op) {
  return 1 + (lines_parts(l) + lines_parts(l) / 16 + 16) * 2 * op->value->width;
}

/* A serial line cannot be cut among blocks, so a long one takes several launches in turn. */
static bool run_stretches(Context *cx, Plan *p, Grid *g, const Lines *l, const BlockShape *t,
                          bool serial) {
  int64_t length = min64(l->part, l->length);
  int64_t stretch =
      serial ? round_up(ceil_div(SERIAL_WORK, p->traits.cost + SERIAL_COST), t->vector) : length;
  for (int64_t start = 0; start < length; start += stretch) {
    if (start && cx->watch.watched && !device_wait(cx, p->device)) return false;
    g->words[W_START] = (uint64_t)start;
    g->words[W_STOP] = (uint64_t)min64(start + stretch, length);
    if (!gpu_run(cx, p, g, l, t)) return false;
  }
  return true;
}

/* A fold's total is the last value of one thread, so no others share its line. */
bool gpu_scan(Context *cx, Plan *p, const Operator *op, const Pass *pass) {
  const Lines *l = &pass->lines;
  Store results, carries;
  gpu_store(&results, pass->out);
  gpu_store(&carries, pass->carries ? pass->carries : pass->out);
  Grid g = {.skeleton = pass->states ? &single_pass : &by_parts,
            .results = &results,
            .carries = &carries};
  BlockShape t = gpu_block_shape(cx, p->device, l, op);
  t.along = pass->mode & SCAN_TOTAL ? 0 : choose_along(cx, &t, l, op);
  if (pass->states) {
    t.along = floor_log2(t.threads);
    g.scratch = pass->states->storage->buffer;
  }
  if (!gpu_open(cx, p, &g, &t)) return false;
  g.words[W_MODE] = (uint64_t)(pass->mode | (gpu_is_aligned(l, &t) ? SCAN_WIDE : 0));
  return run_stretches(cx, p, &g, l, &t, t.along == 0 && lines_parts(l) == 1);
}
