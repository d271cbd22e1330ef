#include "exec/job.h"

#include <stdlib.h>
#include <string.h>

#include "device/profile.h"
#include "device/threads.h"

#define STEP_SECONDS 5e-9 /* of one instruction, on one lane */

/* Work is counted in elements times their cost, where one addition costs 1 and so does getting the
   element. Less than SERIAL_WORK is done before another thread could help. An element with a loop
   may take any time. */
enum { SERIAL_WORK = 1 << 17, SERIAL_LOOPS = 8, SLICES = 16, LIGHT = 16 };

/* One call of a leaf does about SPAN_WORK, in whole vectors. A write in place of less than
   BRIEF_WORK ends within the time that an interrupt may take. */
enum { SPAN_WORK = 1 << 22, SPAN_STEP = 16, BRIEF_WORK = 1 << 26, INTERPRETER_COST = 4 };

/* The planes of an area are a little further apart than they need be, to spread over the cache. */
enum { PLANE_BYTES = 8 * TILE_ROOM + 320 };

static const Skeleton map_leaf = {"map", {"cpu/streams.h", "cpu/map.c"}};
static const Skeleton tree_leaf = {"map", {"cpu/streams.h", "cpu/map_tree.c", "cpu/map.c"}};
static const Skeleton rows_leaf = {"map", {"cpu/streams.h", "cpu/map_rows.c", "cpu/map.c"}};
static const Skeleton combine_leaf = {"combine", {"cpu/combine.c"}};

typedef struct Workspace {
  size_t bytes;
  _Alignas(64) char at[];
} Workspace;

/* A leaf's key has only the parameters and buffers that its routines may name. */
static Kernel *find_leaf(Context *cx, Plan *p, bool element, bool combine) {
  const Skeleton *fused = p->by_rows ? &rows_leaf : &tree_leaf;
  KernelKey *r = plan_key(p,
                          !element  ? &combine_leaf
                          : combine ? fused
                                    : &map_leaf,
                          element, combine);
  int64_t params = 0, buffers = 0;
  for (const Ins *ins = key_element(r); ins < key_combine(r) + r->combine; ins++) {
    if (ins->op == OP_PARAM) params = max64(params, ins->n + 1);
    if (has_reciprocal(ins)) params = max64(params, ins->n - 1 + RECIPROCAL_PARAMS);
    if (ins->op == OP_LOAD || ins->op == OP_STORE || is_atomic(ins->op))
      buffers = max64(buffers, ins->n + 1);
  }
  r->params = (uint16_t)params;
  plan_list_buffers(p, r, (int)buffers);
  return kernel_find(cx, p->device, r);
}

/* For a light element, the trip through the tile would be much of the work. */
static bool reduces_as_it_maps(const Job *job) {
  const Plan *p = job->plan;
  return p->order == COMMUTES && job->value_width <= 2 && p->traits.cost < LIGHT &&
         !p->traits.raises && !job->spread.count;
}

/* The leaf finds what is spread contiguous. */
static Kernel *find_element(const Job *job) {
  Stream *streams = job->plan->streams;
  const Spread *s = &job->spread;
  int64_t steps[MAX_SPREAD];
  for (int k = 0; k < s->count; k++) {
    steps[k] = streams[s->streams[k]].layout.stride[0];
    streams[s->streams[k]].layout.stride[0] = 1;
  }
  Kernel *leaf = find_leaf(job->cx, job->plan, true, reduces_as_it_maps(job));
  for (int k = 0; k < s->count; k++) streams[s->streams[k]].layout.stride[0] = steps[k];
  return leaf;
}

static void add_tile_outputs(Job *job) {
  Plan *p = job->plan;
  Layout dense = layout_dense(&p->domain);
  for (const Ins *ins = p->element.at; ins < p->element.at + p->element.count; ins++)
    if (ins->op == OP_OUTPUT) plan_output(p, ins->type, NO_BUFFER, &dense);
  job->item_width = p->outputs;
}

static bool find_stored(Job *job) {
  const Plan *p = job->plan;
  for (const Ins *ins = p->element.at; ins < p->element.at + p->element.count; ins++) {
    if (ins->op == OP_INPUT) continue;
    if (ins->op != OP_OUTPUT || p->element.at[ins->arg[0]].op != OP_INPUT) return false;
    const Stream *s = &p->streams[p->element.at[ins->arg[0]].n];
    if (s->buffer == NO_BUFFER || p->domain.rank > 1 || s->layout.stride[0] != 1) return false;
    job->stored[ins->n] =
        (char *)job->addresses[s->buffer] + s->layout.offset * scalar_size(s->type);
  }
  return true;
}

static int64_t choose_span(const Job *job) {
  const Plan *p = job->plan;
  int64_t cost = p->traits.cost + 1;
  if (p->traits.loops) cost = (job->element ? job->element->unpolled : 1) + p->combine.count;
  return round_up(ceil_div(SPAN_WORK, cost), SPAN_STEP);
}

bool job_open(Context *cx, Plan *p, Job *job) {
  job->cx = cx;
  job->plan = p;
  job->element = job->combine = NULL;
  job->item_width = job->value_width = 0;
  job->tiering = (Tiering){.lock = PTHREAD_MUTEX_INITIALIZER};
  atomic_init(&job->failed, false);
  static Word nothing; /* a gather may read the start of a buffer that a host lent empty */
  for (int k = 0; k < p->buffer_count; k++)
    job->addresses[k] = p->buffers[k]->bytes ? p->buffers[k]->address : &nothing;
  for (const Ins *ins = p->combine.at; ins < p->combine.at + p->combine.count; ins++)
    if (ins->op == OP_OUTPUT) job->value_types[job->value_width++] = ins->type;
  if (p->outputs == 0) add_tile_outputs(job);
  if (!plan_merge(cx, p)) return false;
  job->direct = job->item_width && find_stored(job);
  job->spread = spread_find(p);
  if (!job->direct) job->element = find_element(job);
  if (p->combine.count) job->combine = find_leaf(cx, p, false, true);
  job->span = choose_span(job);
  return (job->direct || job->element) && (!p->combine.count || job->combine);
}

typedef struct JobRun {
  Job *job;
  Work *work;
  const void *arg;
  int64_t grain; /* in units; 0 to stay on this thread */
  size_t worker_bytes;
  bool holding;   /* a write in place has begun */
  double seconds; /* of work, not of compiling; kept while profiling */
} JobRun;

/* Makes a kernel runnable, given the seconds that interpreting the rest of the job should take. */
static bool prepare(Job *job, Kernel *k, double ahead) {
  Context *cx = job->cx;
  if (!k || is_compiled(cx, k)) return true;
  if (!tier_choose(cx, &job->tiering, k, ahead)) return false;
  if (k->interp || is_compiled(cx, k)) return true;
  const KernelKey *r = k->optimised;
  int inputs = r->element ? r->args[INPUTS] : job->value_width + job->item_width;
  k->interp = interp_new(cx, key_element(r), r->element ? r->element : r->combine, inputs);
  return k->interp != NULL;
}

static int64_t interp_bytes(const Context *cx, const Kernel *k) {
  return k && !is_compiled(cx, k) ? (int64_t)interp_workspace(k->interp) : 0;
}

static int area_width(const Job *job, Area area) {
  return area == AREA_TILE ? job->item_width : job->value_width;
}

static size_t fault_bytes(const Job *job) {
  return job->plan->traits.details ? FAULT_VALUE(MAX_CHECK_VALUES) * sizeof(uint64_t) : 0;
}

static bool reserve(JobRun *s) {
  Context *cx = s->job->cx;
  int64_t most = max64(interp_bytes(cx, s->job->element), interp_bytes(cx, s->job->combine));
  most = max64(most, round_up(s->job->plan->traits.local_bytes, 64));
  s->worker_bytes =
      (size_t)most + fault_bytes(s->job) + (size_t)s->job->spread.count * SPREAD_BYTES;
  for (Area area = 0; area < AREAS; area++)
    s->worker_bytes += (size_t)area_width(s->job, area) * PLANE_BYTES;
  size_t bytes = s->worker_bytes * (size_t)(s->grain ? cx->settings.threads : 1);
  if (cx->workspace && cx->workspace->bytes >= bytes) return true;
  free(cx->workspace);
  cx->workspace = aligned_alloc(64, sizeof(Workspace) + bytes);
  if (cx->workspace) cx->workspace->bytes = bytes;
  else context_out_of_memory(cx, "out of memory: the host refused %zu bytes", bytes);
  return cx->workspace != NULL;
}

static void do_units(void *arg, int worker, int64_t first, int64_t end) {
  const JobRun *s = arg;
  Worker w; /* not cleared: it is large */
  char *next = s->job->cx->workspace->at + (size_t)worker * s->worker_bytes;
  w.job = s->job;
  w.number = worker;
  w.unreported = 0;
  for (Area area = 0; area < AREAS; area++)
    for (int k = 0; k < area_width(s->job, area); k++, next += PLANE_BYTES) w.areas[area][k] = next;
  w.spread = next;
  next += (size_t)s->job->spread.count * SPREAD_BYTES;
  w.faults = (uint64_t *)next;
  w.workspace = next + fault_bytes(s->job);
  if (fault_bytes(s->job)) memset(w.faults + FAULT_SITE, 0, FAULT_LANES * sizeof *w.faults);
  if (!atomic_load_explicit(&s->job->failed, memory_order_relaxed)) s->work(&w, s->arg, first, end);
  worker_report(&w);
}

/* Whether the interpreter may have to take back atomic updates, which it can do only if no other
   thread has seen them; see Handover. */
static bool must_stay_serial(const Job *job) {
  const Plan *p = job->plan;
  if (!p->traits.loops || !may_compile(job->cx, job->element)) return false;
  for (int i = 0; i < p->element.count; i++)
    if (is_atomic(p->element.at[i].op)) return true;
  return false;
}

/* Gives the seconds that it took, if `timed`, apart from any wait for the compiler. */
static double run_slice(JobRun *s, int64_t first, int64_t end, bool timed) {
  double start = timed ? clock_now() - s->job->tiering.waited : 0;
  s->job->stop = watch_flag(s->job->cx);
  if (s->grain && !must_stay_serial(s->job))
    threads_run(s->job->cx, do_units, s, first, end, s->grain);
  else do_units(s, 0, first, end);
  double seconds = timed ? clock_now() - s->job->tiering.waited - start : 0;
  s->seconds += seconds;
  return seconds;
}

/* Left-to-right work cannot be sliced, and is the interpreter's slowest: it has one lane. */
static double guess_seconds(const Plan *p) {
  return p->order == SEQUENTIAL ? (double)shape_count(&p->domain) * p->combine.count * STEP_SECONDS
                                : 0;
}

/* An interrupt stops the compiler even midway through a write, which the interpreter finishes. */
static bool get_ready(JobRun *s, double ahead) {
  Job *job = s->job;
  Context *cx = job->cx;
  cx->watch.writing -= s->holding;
  bool ok = prepare(job, job->element, ahead) && prepare(job, job->combine, ahead) && reserve(s);
  cx->watch.writing += s->holding;
  if (!ok || s->holding) return ok;
  return job->plan->in_place ? (s->holding = watch_hold(cx)) : watch_check(cx);
}

/* While a leaf is interpreted the job goes in slices, so that it can change to compiled code when
   the time so far shows that to pay. Two slices must agree, as one that a page fault or another
   process held up would make short work wait for the compiler. */
static bool run_units(JobRun *s, int64_t units) {
  Job *job = s->job;
  double ahead = guess_seconds(job->plan), last_rate = 0;
  for (int64_t done = 0, end; done < units && !job->failed; done = end) {
    if (!get_ready(s, ahead)) return false;
    job->may_compile = may_compile(job->cx, job->element) || may_compile(job->cx, job->combine);
    if (!job->may_compile) {
      run_slice(s, done, units, job->cx->profile != NULL);
      break;
    }
    int64_t least = s->grain * job->cx->settings.threads;
    end = s->grain ? min64(units, done + max64(least, min64(3 * done, units / SLICES))) : units;
    double seconds = run_slice(s, done, end, true);
    if (job->element) job->element->spent += seconds;
    if (job->combine) job->combine->spent += seconds;
    double rate = seconds / (double)(end - done);
    ahead = (rate < last_rate ? rate : last_rate) * (double)(units - end);
    last_rate = rate;
  }
  return !job->failed || plan_raise(job->cx, job->plan, &job->fault);
}

static int64_t choose_grain(const Job *job, int64_t units) {
  int64_t count = shape_count(&job->plan->domain), given = job->cx->hints.switch_below;
  int64_t least = job->plan->traits.loops ? SERIAL_LOOPS : SERIAL_WORK / unit_cost(job->plan);
  if (units == 1 || count < (given ? given : least)) return 0;
  return max64(1,
               min64(GRAIN_WORK / unit_cost(job->plan) / ceil_div(count, units), units / SLICES));
}

bool job_run(Job *job, const char *name, Work *work, const void *arg, int64_t units) {
  Context *cx = job->cx;
  JobRun s = {job, work, arg, choose_grain(job, units), 0, false, 0};
  cx->counters.launches++;
  watch_begin(cx, name, (double)shape_count(&job->plan->domain));
  bool ok = run_units(&s, units);
  ok = watch_end(cx) && ok;
  if (s.holding) watch_release(cx, ok);
  cx->counters.blocked += s.seconds;
  if (cx->profile) profile_add(cx, name, s.seconds);
  return ok;
}

bool job_is_brief(const Context *cx, const Plan *p) {
  int64_t cost = (int64_t)p->traits.cost * (cx->settings.jit == JIT_NEVER ? INTERPRETER_COST : 1);
  return !p->traits.loops && (cost < LIGHT || shape_count(&p->domain) < BRIEF_WORK / cost);
}

bool job_map_text(Context *cx, Plan *p, Text *t) {
  const Kernel *k = plan_merge(cx, p) ? find_leaf(cx, p, true, false) : NULL;
  if (k) key_write(t, k->optimised, &p->device->target);
  return k != NULL;
}

void jobs_close(Context *cx) { free(cx->workspace); }
