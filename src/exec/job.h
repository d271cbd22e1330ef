/*
** A plan running on the CPU. An algorithm cuts its work into units, and does each on some worker by
** calling leaves. The job decides whether those are compiled or interpreted.
*/
#ifndef PN_JOB_H
#define PN_JOB_H

#include <stdatomic.h>

#include "base/watch.h"
#include "exec/plan.h"
#include "exec/spread.h"
#include "exec/tier.h"

enum { TILE_ROOM = 2 * TILE }; /* elements in each scratch area */

/* Work is counted in elements times their cost. Threads take it in grains of about this much. */
enum { GRAIN_WORK = 1 << 16 };

static inline int64_t unit_cost(const Plan *p) { return p->traits.cost + p->inputs + 1; }

/* Tuples in memory: scalar k of element i of row r is base[k][at + i * step + r * jump]. */
typedef struct Planes {
  void *const *base;
  int64_t at, step, jump;
} Planes;

static inline Planes planes_at(Planes p, int64_t at, int64_t step, int64_t jump) {
  return (Planes){p.base, p.at + at, step, jump};
}

typedef struct Job {
  Context *cx;
  Plan *plan;
  Kernel *element, *combine; /* either may be NULL */
  bool direct;               /* the elements lie packed in memory, at `stored` */
  int item_width, value_width;
  Scalar value_types[MAX_WIDTH];
  void *stored[MAX_WIDTH];
  void *addresses[MAX_BUFFERS];
  Spread spread;
  int64_t span; /* the most elements for one call of a leaf, which may not poll */
  const atomic_int *stop;
  bool may_compile; /* one of its kernels, at the start of the slice in progress */
  Tiering tiering;
  atomic_bool failed; /* whoever sets this fills in the fault */
  Fault fault;
} Job;

/* The scratch areas of a worker. An algorithm has the two spares, which hold values. */
typedef enum Area { AREA_TILE, AREA_TREE, AREA_SPARE, AREA_SPARE2, AREAS } Area;

typedef struct Worker {
  Job *job;
  int number;
  int64_t unreported;     /* elements fetched */
  void *workspace;        /* the interpreter's, or the locals of a compiled leaf */
  bool combines_compiled; /* throughout one worker_combine */
  uint64_t *faults;       /* see leaf.h */
  char *spread;           /* a scratch for each input that is spread */
  void *areas[AREAS][MAX_WIDTH];
  Run runs[MAX_STREAMS];
} Worker;

static inline Planes worker_area(const Worker *w, Area area) {
  return (Planes){w->areas[area], 0, 1, 0};
}

/* Starts on a finished plan. If that has no outputs, its elements go to the tile. */
bool job_open(Context *cx, Plan *plan, Job *job);

/* Does units first..end-1. */
typedef void Work(Worker *w, const void *arg, int64_t first, int64_t end);

/* Runs all the units, as one launch. They cover the plan's domain about evenly. */
bool job_run(Job *job, const char *name, Work *work, const void *arg, int64_t units);

/* Runs the whole plan, to its outputs. */
bool job_map(Context *cx, Plan *plan);

/* The dimension along which some input has its neighbours, if linear order takes it to a new cache
   line at each step for too long to come back to them. Otherwise 0. */
int job_crossing(const Plan *plan);

/* Whether a plan ends soon, or is so light that it takes about as long as copying its result. */
bool job_is_brief(const Context *cx, const Plan *plan);

/* Adds the text of the leaf that job_map would compile. */
bool job_map_text(Context *cx, Plan *plan, Text *t);

void jobs_close(Context *cx);

/* How many elements to fetch at a time: `wanted`, up to TILE_ROOM, unless they need no copying. */
static inline int64_t worker_room(const Worker *w, int64_t wanted) {
  return w->job->direct ? max64(w->job->span, wanted) : wanted;
}

/* After an interrupt the leaves do nothing, and what is fetched may be anything. */
static inline bool worker_stopped(const Worker *w) { return watch_raised(w->job->stop); }

/* Counts the elements fetched so far as progress. */
void worker_report(Worker *w);

/* `rows` runs of `n` elements in linear order, starting `jump` apart. They are good until the next
   call. */
Planes worker_fetch(Worker *w, int64_t first, int64_t n, int64_t rows, int64_t jump);

/* Calls a leaf of the operator (see leaf.h). Steps are 1, but for a chain's total. */
void worker_combine(Worker *w, Leaf leaf, int64_t n, int64_t rows, Planes a, Planes b, Planes out);

/* Reduces runs of `n` elements that follow each other in linear order, each as LEAF_TREE would, but
   without fetching them. Gives how many it did, up to `runs`: none, unless the leaf and the place
   of the elements allow it. */
int64_t worker_reduce(Worker *w, int64_t first, int64_t n, int64_t runs, Planes out);

/* Joins runs of `n` elements, starting `jump` apart, to `sum` as LEAF_ROWS would. It too does not
   fetch them, and gives how many it did. */
int64_t worker_join(Worker *w, int64_t first, int64_t n, int64_t runs, int64_t jump, Planes sum);

/* Copies `n` values, by the steps of each side. */
void worker_copy(const Worker *w, int64_t n, Planes from, Planes to);

/* Runs elements first..end-1 of the domain, to the plan's outputs. */
void worker_map(Worker *w, int64_t first, int64_t end);

/* Likewise `rows` runs of `n` along the first two dimensions,
   starting at an index of the domain. */
void worker_map_tile(Worker *w, const int64_t *index, int64_t n, int64_t rows);

#endif
