/* Planes here step along the line, and jump from one lane of a batch to the next. */
#include "ops/scan/scan.h"

/* Four parts fit a tile, and they do not start in one set of the cache. */
enum { PART = 960, MAX_PART = 1024 };

int64_t cpu_scan_part(const Context *cx, const Lines *l) {
  if (cx->hints.block_size) return clamp64(cx->hints.block_size, 2, MAX_PART);
  return l->length <= MAX_PART ? MAX_PART : PART;
}

typedef struct ScanTask {
  const Pass *pass;
  Planes carries, out;
} ScanTask;

static Planes later(Planes p, int64_t by) { return planes_at(p, by * p.step, p.step, p.jump); }
static Planes sideways(Planes p) { return planes_at(p, 0, p.jump, p.step); }

static Planes fetch(Worker *w, const Lines *l, const Batch *b, int64_t start, int64_t n) {
  if (l->inner == 1) return worker_fetch(w, b->first + start, n, b->lanes, b->length);
  return sideways(worker_fetch(w, b->first + start * l->inner, b->lanes, n, l->inner));
}

/* Takes `n` steps in each lane, from `a`. */
static void advance(Worker *w, const Lines *l, int64_t n, int64_t lanes, Planes a, Planes b,
                    Planes out) {
  if (n <= 0) return;
  if (l->inner == 1) {
    worker_combine(w, LEAF_CHAIN, n, lanes, a, b, out);
    return;
  }
  worker_combine(w, LEAF_ROWS, lanes, 1, sideways(a), sideways(b), sideways(out));
  worker_combine(w, LEAF_ROWS, lanes, n - 1, sideways(out), sideways(later(b, 1)),
                 sideways(later(out, 1)));
}

/* With no carry, the first element stands for one.
   An exclusive scan writes one place further on. */
static void scan_batch(Worker *w, const ScanTask *task, const Batch *b) {
  const Lines *l = &task->pass->lines;
  int mode = task->pass->mode, shift = (mode & SCAN_EXCLUSIVE) != 0,
      bare = b->leading && !(mode & SCAN_SEEDED);
  Planes out = mode & SCAN_TOTAL
                   ? planes_at(task->out, b->slot, 0, 1)
                   : planes_at(task->out, b->first, l->inner, l->inner == 1 ? b->length : 1);
  int64_t room = worker_room(w, TILE_ROOM) / b->lanes;
  for (int64_t i = 0; i < b->length && !worker_stopped(w); i += room) {
    int64_t n = min64(room, b->length - i), skip = bare && i == 0;
    Planes items = fetch(w, l, b, i, n);
    Planes a = i      ? later(out, i - 1 + shift)
               : bare ? items
                      : planes_at(task->carries, b->slot, 0, 1);
    for (int k = 0; i == 0 && k < min64(shift + bare, b->length); k++)
      worker_copy(w, b->lanes, sideways(a), sideways(later(out, k)));
    advance(w, l, min64(n, b->length - shift - i) - skip, b->lanes, a, later(items, skip),
            later(out, i + skip + shift));
  }
}

static void scan_units(Worker *w, const void *arg, int64_t unit, int64_t end) {
  const ScanTask *task = arg;
  while (unit < end && !worker_stopped(w)) {
    Batch b = cpu_batch(&task->pass->lines, unit, end, worker_room(w, TILE_ROOM));
    scan_batch(w, task, &b);
    unit += b.units;
  }
}

bool cpu_scan(Context *cx, Plan *p, const Pass *pass) {
  Job job;
  void *carries[MAX_WIDTH], *out[MAX_WIDTH];
  ScanTask task = {pass, cpu_planes(pass->carries ? pass->carries : pass->out, carries),
                   cpu_planes(pass->out, out)};
  return job_open(cx, p, &job) && job_run(&job, pass->mode & SCAN_TOTAL ? "fold" : "scan",
                                          scan_units, &task, cpu_units(&pass->lines));
}
