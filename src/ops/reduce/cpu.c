#include "ops/reduce/lines.h"

enum {
  ENOUGH_UNITS = 256, /* to keep many threads busy */
  BLOCK_ROWS = 256,   /* summed one after another, which bounds the rounding error */
  MAX_PARTIALS = 1 << 20
};

int64_t cpu_units(const Lines *l) { return ceil_div(l->inner, BAND) * lines_parts(l) * l->outer; }

Batch cpu_batch(const Lines *l, int64_t unit, int64_t end, int64_t room) {
  int64_t bands = ceil_div(l->inner, BAND), parts = lines_parts(l);
  int64_t row = unit / bands, x = unit % bands * BAND, start = row % parts * l->part;
  Batch b = {(row / parts * l->length + start) * l->inner + x,
             row * l->inner + x,
             min64(l->part, l->length - start),
             min64(BAND, l->inner - x),
             1,
             start == 0};
  if (l->inner > 1) return b;
  int64_t alike = parts == 1 ? end - unit : b.leading ? 1 : (l->length - start) / l->part;
  b.lanes = b.units = clamp64(min64(alike, room / b.length), 1, end - unit);
  return b;
}

Planes cpu_planes(const Array *x, void **bases) {
  for (int k = 0; k < x->type->width; k++) bases[k] = array_memory(x, k);
  return (Planes){bases, 0, 1, 0};
}

static int64_t rows_together(int64_t inner, Order order) {
  return order == COMMUTES ? max64(WIDE_ROW / inner, 1) : 1;
}

/* Keeping order takes more passes over a tile, and memory idles meanwhile,
   so its tile is shorter. */
static int64_t tile_for(Order order) { return order == COMMUTES ? TILE_ROOM : TILE / 2; }

/* A part is two levels deep: at most TILE tiles, or BLOCK_ROWS blocks of rows. */
int64_t cpu_reduce_part(const Context *cx, const Lines *l, const Operator *op) {
  bool flat = l->inner == 1;
  int64_t block = flat ? tile_for(op->order) : BLOCK_ROWS * rows_together(l->inner, op->order),
          most = flat ? TILE : BLOCK_ROWS;
  if (cx->hints.block_size)
    return clamp64(max64(cx->hints.block_size, lines_count(l) / MAX_PARTIALS), 2, block * most);
  if (l->length <= block) return block;
  int64_t blocks = ceil_div(l->length, block) * ceil_div(l->inner, BAND) * l->outer;
  return block * clamp64(blocks / ENOUGH_UNITS, flat ? LEAST_TILES : 1, most);
}

bool cpu_is_left_to_right(const Lines *l, const Operator *op) {
  int64_t together = rows_together(l->inner, op->order);
  if (lines_parts(l) > 1) return false;
  return l->length < (l->inner == 1 ? LANES : together == 1 ? BLOCK_ROWS : 2 * together);
}

typedef struct ReduceTask {
  const Lines *lines;
  Planes out;
} ReduceTask;

/* Each row of `b`, of at most a tile, to one value. */
static void reduce_runs(Worker *w, int64_t n, int64_t rows, Planes b, Planes out) {
  Planes totals = planes_at(out, 0, 0, 1);
  if (n == 1) worker_copy(w, rows, planes_at(b, 0, b.jump, 0), planes_at(out, 0, 1, 0));
  else if (n < LANES)
    worker_combine(w, LEAF_CHAIN, n - 1, rows, b, planes_at(b, 1, 1, b.jump), totals);
  else worker_combine(w, LEAF_TREE, n, rows, totals, b, totals);
}

/* The same for runs of the input that follow each other from `first`. */
static void reduce_input(Worker *w, int64_t first, int64_t n, int64_t runs, Planes out) {
  for (int64_t done; runs > 0; runs -= done, first += done * n, out.at += done) {
    if ((done = worker_reduce(w, first, n, runs, out))) continue;
    done = min64(runs, worker_room(w, max64(n, TILE)) / n);
    reduce_runs(w, n, done, worker_fetch(w, first, n, done, n), out);
  }
}

static void reduce_long_run(Worker *w, int64_t first, int64_t length, Planes out) {
  Planes tiles = worker_area(w, AREA_SPARE);
  int64_t tile = tile_for(w->job->plan->order), whole = length / tile, rest = length % tile;
  int64_t most = max64(w->job->span / tile, 1);
  for (int64_t k = 0; k < whole; k += most)
    reduce_input(w, first + k * tile, tile, min64(most, whole - k), planes_at(tiles, k, 1, 0));
  if (rest) reduce_input(w, first + whole * tile, rest, 1, planes_at(tiles, whole, 1, 0));
  reduce_runs(w, whole + (rest > 0), 1, tiles, out);
}

/* Reduces `rows` rows of `width` elements, `jump` apart, into `sum`. */
static void reduce_rows(Worker *w, int64_t first, int64_t width, int64_t rows, int64_t jump,
                        Planes sum) {
  int64_t room = worker_room(w, TILE_ROOM) / width;
  for (int64_t r = 0, n; r < rows; r += n) {
    if (r > 0 && (n = worker_join(w, first + r * jump, width, rows - r, jump, sum))) continue;
    n = min64(room, rows - r);
    int64_t skip = r == 0 ? min64(n, 2) : 0;
    Planes b = worker_fetch(w, first + r * jump, width, n, jump);
    if (skip == 1) worker_copy(w, width, b, sum);
    if (skip == 2) worker_combine(w, LEAF_ROWS, width, 1, b, planes_at(b, b.jump, 1, 0), sum);
    worker_combine(w, LEAF_ROWS, width, n - skip, sum, planes_at(b, skip * b.jump, 1, b.jump), sum);
  }
}

/* Short rows that follow each other are read as fewer long ones, whose sum is then folded. */
static void reduce_block(Worker *w, int64_t first, int64_t width, int64_t rows, int64_t jump,
                         Planes sum) {
  int64_t together = rows_together(jump, w->job->plan->order), left = rows % together;
  if (together == 1 || rows < 2 * together) {
    reduce_rows(w, first, width, rows, jump, sum);
    return;
  }
  Planes wide = worker_area(w, AREA_SPARE2);
  reduce_rows(w, first, width * together, rows / together, width * together, wide);
  if (left)
    worker_combine(w, LEAF_ROWS, width * left, 1, wide,
                   worker_fetch(w, first + (rows - left) * width, width * left, 1, 0), wide);
  worker_copy(w, width, wide, sum);
  worker_combine(w, LEAF_ROWS, width, together - 1, sum, planes_at(wide, width, 1, width), sum);
}

static void reduce_band(Worker *w, const Batch *b, int64_t inner, Planes out) {
  int64_t block = BLOCK_ROWS * rows_together(inner, w->job->plan->order);
  Planes sum = worker_area(w, AREA_SPARE);
  for (int64_t r = 0; r < b->length; r += block) {
    reduce_block(w, b->first + r * inner, b->lanes, min64(block, b->length - r), inner,
                 r ? sum : out);
    if (r) worker_combine(w, LEAF_ROWS, b->lanes, 1, out, sum, out);
  }
}

static void reduce_units(Worker *w, const void *arg, int64_t unit, int64_t end) {
  const ReduceTask *task = arg;
  while (unit < end && !worker_stopped(w)) {
    Batch b = cpu_batch(task->lines, unit, end,
                        task->lines->part > TILE && task->lines->length > TILE ? 0 : w->job->span);
    Planes out = planes_at(task->out, b.slot, 1, 0);
    if (task->lines->inner > 1) reduce_band(w, &b, task->lines->inner, out);
    else if (b.length > TILE) reduce_long_run(w, b.first, b.length, out);
    else reduce_input(w, b.first, b.length, b.lanes, out);
    unit += b.units;
  }
}

bool cpu_reduce(Context *cx, Plan *p, const Lines *l, const Array *out) {
  Job job;
  void *bases[MAX_WIDTH];
  ReduceTask task = {l, cpu_planes(out, bases)};
  p->by_rows = l->inner > 1;
  return job_open(cx, p, &job) && job_run(&job, "reduce", reduce_units, &task, cpu_units(l));
}
