/* Calling leaves. The interpreter knows only maps and rows,
   so it builds the other leaves from rows. */
#include <string.h>

#include "exec/job.h"

/* A record with values stands for all the failures of the call, whatever `site` is. */
static void report_fault(const Worker *w, int site) {
  Job *job = w->job;
  if (atomic_exchange(&job->failed, true)) return;
  job->fault.site = site;
  for (int l = 0; job->plan->traits.details && l < FAULT_LANES; l++) {
    if (!w->faults[FAULT_SITE + l]) continue;
    job->fault.site = (int)w->faults[FAULT_SITE + l];
    for (int k = 0; k < MAX_CHECK_VALUES; k++)
      job->fault.values[k].u = w->faults[FAULT_VALUE(k) + l];
    return;
  }
}

static int call_compiled(const Kernel *k, const Call *call) {
  return ((int (*)(const Call *))k->program->entry)(call);
}

typedef struct Review {
  Handover handover;
  Job *job;
  Kernel *kernel;
} Review;

static bool is_due(const Handover *h, bool insist) {
  const Review *r = (const Review *)h;
  return tier_review(r->job->cx, &r->job->tiering, r->kernel, insist);
}

/* Does the rest of a call with compiled code. That takes only steps of 1 for an operator, which
   therefore goes one element at a time. */
static int take_over(Worker *w, const Kernel *k, const Call *call, const Handover *h) {
  const Job *job = w->job;
  bool maps = call->leaf == LEAF_MAP;
  int count =
      maps ? job->plan->inputs + job->plan->outputs : 2 * job->value_width + job->item_width;
  Run runs[MAX_STREAMS];
  Call part = *call;
  part.rows = 1;
  part.runs = runs;
  for (int64_t row = h->row, i = h->i; row < call->rows; row++, i = 0)
    for (; i < call->n && !worker_stopped(w); i += part.n) {
      part.n = maps ? call->n - i : 1;
      for (int r = 0; r < count; r++) {
        runs[r] = call->runs[r];
        runs[r].at += i * runs[r].step + row * runs[r].jump;
      }
      int site = call_compiled(k, &part);
      if (site) return site;
    }
  return 0;
}

/* Only an element with loops can take so long that the job could not wait for it to end. */
static int interpret(Worker *w, Kernel *k, const Call *call) {
  Job *job = w->job;
  Review review = {{.is_due = is_due}, job, k};
  bool hands_over = job->plan->traits.loops && job->may_compile;
  int site = interp_run(k->interp, call, w->workspace, hands_over ? &review.handover : NULL);
  return review.handover.taken && !site ? take_over(w, k, call, &review.handover) : site;
}

static void call_leaf(Worker *w, Kernel *k, bool compiled, Leaf leaf, int64_t n, int64_t rows) {
  Job *job = w->job;
  Call call = {leaf,
               n,
               rows,
               w->runs,
               job->plan->params,
               job->addresses,
               (const int *)job->stop,
               w->faults,
               w->workspace};
  if (worker_stopped(w)) return;
  int site = compiled ? call_compiled(k, &call) : interpret(w, k, &call);
  if (site) report_fault(w, site);
}

static void call_map(Worker *w, int64_t n, int64_t rows) {
  Kernel *k = w->job->element;
  call_leaf(w, k, is_compiled(w->job->cx, k), LEAF_MAP, n, rows);
}

/* Takes the rows as one. */
static void call_spread(Worker *w, int64_t n, int64_t rows) {
  const Spread *s = &w->job->spread;
  for (int64_t k = 0; k < s->count; k++)
    spread_run(&w->runs[s->streams[k]], scalar_size(w->job->plan->streams[s->streams[k]].type), n,
               rows, w->spread + k * SPREAD_BYTES);
  call_map(w, n * rows, 1);
}

/* Points the runs at an index of the domain. `origin` is the linear index of the tile's start. */
static void aim(Worker *w, const int64_t *index, int64_t origin) {
  const Plan *p = w->job->plan;
  for (int k = 0; k < p->inputs + p->outputs; k++) {
    const Stream *s = &p->streams[k];
    Run r = {NULL, s->layout.offset, s->layout.stride[0],
             p->domain.rank > 1 ? s->layout.stride[1] : 0};
    for (int d = 0; d < p->domain.rank; d++) r.at += index[d] * s->layout.stride[d];
    if (s->buffer != NO_BUFFER) {
      r.base = w->job->addresses[s->buffer];
    } else if (k >= p->inputs) {
      r.base = w->areas[AREA_TILE][k - p->inputs];
      r.at -= origin;
    }
    w->runs[k] = r;
  }
}

/* Aims at element `first`. Gives the most that one call can do before `end`, as rows of `*n`. */
static int64_t aim_rows(Worker *w, int64_t first, int64_t end, int64_t origin, int64_t *n) {
  const Shape *s = &w->job->plan->domain;
  int64_t index[MAX_DIMS] = {0}, width = s->size[0], rest = first;
  for (int d = 0; d + 1 < s->rank; rest /= s->size[d++]) index[d] = rest % s->size[d];
  index[s->rank - 1] = rest;
  aim(w, index, origin);
  *n = min64(end - first, width - index[0]);
  return *n == width && s->rank > 1 ? min64((end - first) / width, s->size[1] - index[1]) : 1;
}

void worker_report(Worker *w) {
  if (w->job->cx->watch.report) watch_advance(w->job->cx, w->number, w->unreported);
  w->unreported = 0;
}

static void count_progress(Worker *w, int64_t n) {
  w->unreported += n;
  if (w->unreported >= w->job->span || w->job->plan->traits.loops) worker_report(w);
}

static void map_span(Worker *w, int64_t first, int64_t end, int64_t origin) {
  int64_t span = w->job->spread.count ? min64(w->job->span, SPREAD_ELEMENTS) : w->job->span;
  for (int64_t n, rows; first < end && !worker_stopped(w); first += n * rows) {
    rows = aim_rows(w, first, min64(end, first + span), origin, &n);
    (w->job->spread.count ? call_spread : call_map)(w, n, rows);
    count_progress(w, n * rows);
  }
}

static Run *set_runs(Run *r, int width, Planes p) {
  for (int k = 0; k < width; k++) r[k] = (Run){p.base[k], p.at, p.step, p.jump};
  return r + width;
}

static bool has_fused_leaf(const Job *job) {
  return job->element && job->element->key.combine && is_compiled(job->cx, job->element);
}

/* A run is a row of the domain, a piece of one, or several whole rows. */
int64_t worker_reduce(Worker *w, int64_t first, int64_t length, int64_t runs, Planes out) {
  if (length < LANES || !has_fused_leaf(w->job)) return 0;
  int inputs = w->job->plan->inputs;
  int64_t n, rows = aim_rows(w, first, first + length * runs, 0, &n), done = rows;
  if (n > length) {
    for (int s = 0; s < inputs; s++) w->runs[s].jump = length * w->runs[s].step;
    done = rows = n / length;
    n = length;
  } else if (n < length) {
    if (n % LANES || length % n || n * rows < length) return 0;
    rows = length / n;
    done = 1;
  }
  set_runs(w->runs + inputs, w->job->value_width, planes_at(out, 0, 1, n == length));
  call_leaf(w, w->job->element, true, LEAF_TREE, n, rows);
  count_progress(w, n * rows);
  return done;
}

/* The runs lie in one row of the domain, or one in each. */
int64_t worker_join(Worker *w, int64_t first, int64_t length, int64_t runs, int64_t jump,
                    Planes sum) {
  if (!has_fused_leaf(w->job)) return 0;
  const Plan *p = w->job->plan;
  int64_t width = p->domain.size[0], n;
  aim_rows(w, first, first + width, 0, &n);
  if (n < length) return 0;
  runs = clamp64(w->job->span / length, 1, runs);
  if (jump == width && p->domain.rank > 1) {
    runs = min64(runs, p->domain.size[1] - first / width % p->domain.size[1]);
  } else {
    runs = min64(runs, (n - length) / jump + 1);
    for (int s = 0; s < p->inputs; s++) w->runs[s].jump = jump * w->runs[s].step;
  }
  set_runs(w->runs + p->inputs, w->job->value_width, planes_at(sum, 0, 1, 0));
  call_leaf(w, w->job->element, true, LEAF_ROWS, length, runs);
  count_progress(w, length * runs);
  return runs;
}

void worker_map(Worker *w, int64_t first, int64_t end) { map_span(w, first, end, 0); }

void worker_map_tile(Worker *w, const int64_t *index, int64_t n, int64_t rows) {
  aim(w, index, 0);
  call_map(w, n, rows);
  count_progress(w, n * rows);
}

Planes worker_fetch(Worker *w, int64_t first, int64_t n, int64_t rows, int64_t jump) {
  if (w->job->direct) return count_progress(w, n * rows), (Planes){w->job->stored, first, 1, jump};
  if (jump == n) map_span(w, first, first + n * rows, first);
  for (int64_t r = 0; jump != n && r < rows; r++, first += jump)
    map_span(w, first, first + n, first - r * n);
  return planes_at(worker_area(w, AREA_TILE), 0, 1, n);
}

#define COPY(T)                                                                                    \
  for (int64_t i = 0; i < n; i++)                                                                  \
  ((T *)to.base[k])[to.at + i * to.step] = ((T *)from.base[k])[from.at + i * from.step]

void worker_copy(const Worker *w, int64_t n, Planes from, Planes to) {
  for (int k = 0; k < w->job->value_width; k++) {
    int size = scalar_size(w->job->value_types[k]);
    if (n > 4 && from.step == 1 && to.step == 1)
      memmove((char *)to.base[k] + to.at * size, (char *)from.base[k] + from.at * size,
              (size_t)(n * size));
    else if (size == 8) COPY(uint64_t);
    else if (size == 4) COPY(uint32_t);
    else if (size == 2) COPY(uint16_t);
    else COPY(uint8_t);
  }
}

static void call_combine(Worker *w, Leaf leaf, int64_t n, int64_t rows, Planes a, Planes b,
                         Planes out) {
  const Job *job = w->job;
  if (n == 0 || rows == 0) return;
  set_runs(set_runs(set_runs(w->runs, job->value_width, a), job->item_width, b), job->value_width,
           out);
  call_leaf(w, job->combine, w->combines_compiled, leaf, n, rows);
}

/* A chain is rows turned on their side. */
static void interpret_chains(Worker *w, int64_t n, int64_t rows, Planes a, Planes b, Planes out) {
  Planes first = planes_at(out, 0, out.jump, out.step);
  call_combine(w, LEAF_ROWS, rows, 1, planes_at(a, 0, a.jump, 0), planes_at(b, 0, b.jump, 0),
               first);
  call_combine(w, LEAF_ROWS, rows, n - 1, first, planes_at(b, 1, b.jump, 1),
               planes_at(first, out.step, out.jump, out.step));
}

static void interpret_lanes(Worker *w, int64_t n, Planes b, Planes t) {
  worker_copy(w, LANES, b, t);
  call_combine(w, LEAF_ROWS, LANES, n / LANES - 1, t, planes_at(b, LANES, 1, LANES), t);
  Planes last = planes_at(t, LANES - n % LANES, 1, 0);
  call_combine(w, LEAF_ROWS, n % LANES, 1, last, planes_at(b, n - n % LANES, 1, 0), last);
  for (int half = LANES / 2; half > 0; half /= 2)
    call_combine(w, LEAF_ROWS, half, 1, t, planes_at(t, half, 1, 0), t);
}

/* Takes `n` neighbouring pairs. */
static void interpret_pairs(Worker *w, int64_t n, Planes from, Planes to) {
  call_combine(w, LEAF_ROWS, n, 1, planes_at(from, 0, 2, 0), planes_at(from, 1, 2, 0), to);
}

static void interpret_levels(Worker *w, int64_t n, Planes b, Planes t) {
  Planes halves = planes_at(t, TILE, 1, 0);
  for (; n >= FAN; n /= FAN, b = t) {
    Planes last = planes_at(t, n / FAN - 1, 1, 0);
    interpret_pairs(w, n / FAN * 2, b, halves);
    interpret_pairs(w, n / FAN, halves, t);
    call_combine(w, LEAF_ROWS, 1, n % FAN, last, planes_at(b, n - n % FAN, 1, 1), last);
  }
  call_combine(w, LEAF_ROWS, 1, n - 1, t, planes_at(t, 1, 1, 1), t);
}

static void interpret_trees(Worker *w, int64_t n, int64_t rows, Planes b, Planes out) {
  Planes t = worker_area(w, AREA_TREE);
  for (int64_t r = 0; r < rows; r++) {
    (w->job->plan->order == COMMUTES ? interpret_lanes
                                     : interpret_levels)(w, n, planes_at(b, r * b.jump, 1, 0), t);
    worker_copy(w, 1, t, planes_at(out, r * out.jump, 1, 0));
  }
}

void worker_combine(Worker *w, Leaf leaf, int64_t n, int64_t rows, Planes a, Planes b, Planes out) {
  w->combines_compiled = is_compiled(w->job->cx, w->job->combine);
  if (leaf == LEAF_ROWS || n == 0 || w->combines_compiled)
    call_combine(w, leaf, n, rows, a, b, out);
  else if (leaf == LEAF_CHAIN) interpret_chains(w, n, rows, a, b, out);
  else interpret_trees(w, n, rows, b, out);
}
