/* Maps on a GPU: in linear order, or by tiles in shared memory if they transpose. */
#include <stdlib.h>

#include "exec/grid.h"

enum {
  THREADS = 256,
  MAX_UNROLLED = 16,               /* streams */
  COSTLY = 100,                    /* an element that gains nothing from being unrolled */
  SECTOR_BYTES = 32,               /* the least that a GPU fetches from memory */
  LEAST_TILED = TRANSPOSE_EDGE / 2 /* in both dimensions */
};

static const Skeleton linear = {"map", {"gpu/streams.h", "gpu/map.c"}};
static const Skeleton tiled = {"map", {"gpu/streams.h", "gpu/transpose.c"}};

static bool is_light(const Plan *p) {
  return !p->traits.loops && p->traits.cost < COSTLY && p->inputs + p->outputs <= MAX_UNROLLED &&
         p->outputs > 0;
}

static bool is_staged(const Stream *s) {
  return s->buffer != NO_BUFFER && s->layout.stride[0] != 0 && s->layout.stride[0] != 1;
}

static bool has_neighbours(const Stream *s, int d) {
  return llabs(s->layout.stride[d]) < SECTOR_BYTES / scalar_size(s->type);
}

/* Whether tiles of the first dimension and `d` would coalesce loads that are not otherwise. */
static bool suits_tiles(const Plan *p, int d) {
  int64_t bytes = 0;
  bool gains = false;
  for (const Stream *s = p->streams; s < p->streams + p->inputs; s++) {
    if (!is_staged(s)) continue;
    if (!has_neighbours(s, d)) return false;
    gains |= !has_neighbours(s, 0) && s->layout.stride[d] != 0;
    bytes += scalar_size(s->type) * TRANSPOSE_EDGE * (TRANSPOSE_EDGE + 1);
  }
  return gains && p->domain.size[d] >= LEAST_TILED && bytes <= p->device->target.shared_bytes;
}

/* A tiled map has the two dimensions of its tiles first. */
static Grid choose_grid(const Context *cx, Plan *p, int most_threads) {
  int threads = grid_threads(cx, THREADS, (int)min64(THREADS, most_threads));
  bool may_tile = is_light(p) && threads >= TRANSPOSE_EDGE && p->domain.size[0] >= LEAST_TILED;
  for (int d = 1; may_tile && d < p->domain.rank; d++) {
    if (!suits_tiles(p, d)) continue;
    plan_swap(p, 1, d);
    return (Grid){.skeleton = &tiled, .vector = 1, .most_threads = threads};
  }
  return (Grid){.skeleton = &linear, .vector = is_light(p) ? grid_vector(p) : 1};
}

static bool run_tiles(Context *cx, Plan *p, Grid *g) {
  int64_t height = p->domain.size[0], width = p->domain.size[1];
  int64_t tiles = ceil_div(height, TRANSPOSE_EDGE) * ceil_div(width, TRANSPOSE_EDGE);
  g->words[W_INNER] = (uint64_t)height;
  g->words[W_LENGTH] = (uint64_t)width;
  return grid_run(cx, p, g, g->most_threads, tiles * (shape_count(&p->domain) / height / width), 1);
}

/* Small blocks fill the device as well as the largest that would, and finish more evenly. */
static bool run(Context *cx, Plan *p, int most_threads) {
  Grid g = choose_grid(cx, p, most_threads);
  int buffers = p->buffer_count;
  if (!grid_open(cx, p, &g)) return false;
  const Program *program = g.kernel->program;
  if (program->max_threads < g.most_threads) {
    p->buffer_count = buffers; /* opening added its own */
    return run(cx, p, program->max_threads);
  }
  if (g.skeleton == &tiled) return run_tiles(cx, p, &g);
  int threads = grid_threads(cx, (int)min64(program->threads, THREADS), program->max_threads);
  threads = grid_heap_threads(cx, p, threads);
  return grid_run(cx, p, &g, threads, shape_count(&p->domain), (int64_t)threads * g.vector);
}

bool grid_map(Context *cx, Plan *p) {
  return shape_count(&p->domain) == 0 ||
         (plan_merge(cx, p) && run(cx, p, p->device->target.max_threads));
}

bool grid_map_text(Context *cx, Plan *p, Text *t) {
  if (!plan_merge(cx, p)) return false;
  Grid g = choose_grid(cx, p, p->device->target.max_threads);
  return grid_text(cx, p, &g, t);
}
