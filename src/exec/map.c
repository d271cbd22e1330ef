/* Cutting a map into units for the CPU: spans of linear order, or tiles if it transposes. */
#include <stdlib.h>

#include "exec/job.h"
#include "ir/lanes.h"

enum {
  MAP_UNIT = 1 << 14,
  CACHE_LINE = 64,
  TILE_WIDTH = 32, /* many more lines, a power of two apart, would evict each other */
  TILE_ROWS = 256
};

static void map_spans(Worker *w, const void *arg, int64_t first, int64_t end) {
  int64_t unit = *(const int64_t *)arg;
  worker_map(w, first * unit, min64(end * unit, shape_count(&w->job->plan->domain)));
}

/* Costly elements go in smaller units, so that even a few of them spread over the threads. */
static bool run_spans(Job *job) {
  const Plan *p = job->plan;
  int64_t count = shape_count(&p->domain), unit = job->cx->hints.block_size;
  int64_t share = ceil_div(count, job->cx->settings.threads);
  if (!unit && p->traits.loops) unit = clamp64(share / 32, min64(256, ceil_div(share, 8)), 2048);
  if (!job->cx->hints.block_size && unit > GANG) unit = round_up(unit, GANG);
  if (!unit) unit = round_up(clamp64(GRAIN_WORK / unit_cost(p), 1, MAP_UNIT), 64);
  int64_t row = p->domain.size[0]; /* a unit of whole rows is one call of the leaf */
  if (!job->cx->hints.block_size && !p->traits.loops && row > 1 && row < min64(4 * unit, count))
    unit = round_up(max64(unit, min64(4 * unit, count / 64)), row);
  return job_run(job, "map", map_spans, &unit, ceil_div(count, unit));
}

static void map_tiles(Worker *w, const void *arg, int64_t first, int64_t end) {
  const Shape *s = &w->job->plan->domain, *tiles = arg;
  for (int64_t tile = first; tile < end && !worker_stopped(w); tile++) {
    int64_t index[MAX_DIMS] = {0}, rest = tile;
    for (int d = 0; d < tiles->rank; rest /= tiles->size[d++]) index[d] = rest % tiles->size[d];
    index[0] *= TILE_WIDTH;
    index[1] *= TILE_ROWS;
    worker_map_tile(w, index, min64(TILE_WIDTH, s->size[0] - index[0]),
                    min64(TILE_ROWS, s->size[1] - index[1]));
  }
}

static bool run_tiles(Job *job) {
  Shape tiles = job->plan->domain;
  tiles.size[0] = ceil_div(tiles.size[0], TILE_WIDTH);
  tiles.size[1] = ceil_div(tiles.size[1], TILE_ROWS);
  return job_run(job, "map", map_tiles, &tiles, shape_count(&tiles));
}

static bool shares_lines(const Stream *s, int d) {
  return llabs(s->layout.stride[d]) < CACHE_LINE / scalar_size(s->type);
}

int job_crossing(const Plan *p) {
  if (p->domain.rank < 2 || p->domain.size[0] <= TILE_WIDTH || p->traits.loops) return 0;
  for (const Stream *s = p->streams; s < p->streams + p->inputs; s++)
    for (int d = 1; d < p->domain.rank && s->buffer != NO_BUFFER && !shares_lines(s, 0); d++)
      if (p->domain.size[d] > 1 && s->layout.stride[d] && shares_lines(s, d)) return d;
  return 0;
}

bool job_map(Context *cx, Plan *p) {
  Job job;
  if (shape_count(&p->domain) == 0) return true;
  if (!job_open(cx, p, &job)) return false;
  int d = job_crossing(p);
  if (d) plan_swap(p, 1, d);
  return d ? run_tiles(&job) : run_spans(&job);
}
