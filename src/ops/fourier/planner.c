#include "ops/fourier/planner.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/library.h"
#include "ops/fourier/fftw_api.h"

/* A plan holds tables of about its length, so the older ones go once they add up to KEPT_LENGTH. */
enum { MAX_PLANS = 16, KEPT_LENGTH = 1 << 21 };

/* Bytes for each element, more than FFTW takes to plan and run the worst length, a prime. */
enum { WORST_BYTES = 256 };

/* The most recently used comes first. */
typedef struct Planner {
  int count;
  LinePlan plans[MAX_PLANS + 1];
} Planner;

static Fftw fftw;

/* Of FFTW's functions, only those that execute may be called by several threads at once. */
static pthread_mutex_t planning = PTHREAD_MUTEX_INITIALIZER;

/* The host may be planning too, and knows nothing of our lock. */
static void start_double(Library *l) {
  (void)l;
  if (fftw.fftw_make_planner_thread_safe) fftw.fftw_make_planner_thread_safe();
}

static void start_single(Library *l) {
  (void)l;
  if (fftw.fftwf_make_planner_thread_safe) fftw.fftwf_make_planner_thread_safe();
}

#define NEEDED(result, name, parameters) SYMBOL(Fftw, name),
#define OPTIONAL(result, name, parameters) OPTIONAL_SYMBOL(Fftw, name),
#define SYMBOLS(P, R)                                                                              \
  (const Symbol[]) {                                                                               \
    FFTW_FUNCTIONS(NEEDED, P, R) FFTW_OPTIONAL(OPTIONAL, P) { 0 }                                  \
  }

static Library double_library = {.title = "FFTW",
                                 .package = "libfftw3-double3",
                                 .variable = "PERILUNE_FFTW_LIBRARY",
                                 .files = FILES("libfftw3_threads.so.3", "libfftw3.so.3"),
                                 .symbols = SYMBOLS(fftw_, double),
                                 .table = &fftw,
                                 .start = start_double};

static Library single_library = {.title = "FFTW for f32",
                                 .package = "libfftw3-single3",
                                 .variable = "PERILUNE_FFTWF_LIBRARY",
                                 .files = FILES("libfftw3f_threads.so.3", "libfftw3f.so.3"),
                                 .symbols = SYMBOLS(fftwf_, float),
                                 .table = &fftw,
                                 .start = start_single};

#define CALL(plan, name, ...)                                                                      \
  ((plan)->real == F32 ? fftw.fftwf_##name(__VA_ARGS__) : fftw.fftw_##name(__VA_ARGS__))

#define MAKE(plan, name, ...)                                                                      \
  ((plan)->real == F32 ? (void *)fftw.fftwf_##name(__VA_ARGS__)                                    \
                       : (void *)fftw.fftw_##name(__VA_ARGS__))

/* Estimating times nothing, so the same plan, and the same bits, come in every run. */
static void make_plan(LinePlan *p, void *in, void *out) {
  unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
  int n = (int)p->length;
  pthread_mutex_lock(&planning);
  if (p->kind == COMPLEX_FORWARD) p->handle = MAKE(p, plan_dft_1d, n, in, out, FFTW_FORWARD, flags);
  else if (p->kind == REAL_TO_HALF) p->handle = MAKE(p, plan_dft_r2c_1d, n, in, out, flags);
  else p->handle = MAKE(p, plan_dft_c2r_1d, n, in, out, flags);
  pthread_mutex_unlock(&planning);
}

static void keep_plans(Planner *planner, int count) {
  pthread_mutex_lock(&planning);
  while (planner->count > count) {
    const LinePlan *p = &planner->plans[--planner->count];
    CALL(p, destroy_plan, p->handle);
  }
  pthread_mutex_unlock(&planning);
}

static void forget_old_plans(Planner *planner) {
  int kept = 1;
  for (int64_t total = 0; kept < planner->count && kept < MAX_PLANS; kept++)
    if ((total += planner->plans[kept].length) > KEPT_LENGTH) break;
  keep_plans(planner, kept);
}

static bool check_length(Context *cx, int64_t length) {
  if (length <= INT_MAX) return true;
  return fail(cx, "a line of %" PRId64 " elements is too long for FFTW, which takes %d", length,
              INT_MAX);
}

const LinePlan *planner_find(Context *cx, LinePlan wanted, void *in, void *out) {
  if (!library_load(cx, wanted.real == F32 ? &single_library : &double_library)) return NULL;
  if (!check_length(cx, wanted.length) || !library_has_room(cx, wanted.length * WORST_BYTES))
    return NULL;
  if (!cx->planner && !(cx->planner = context_zalloc(cx, sizeof(Planner)))) return NULL;
  Planner *planner = cx->planner;
  LinePlan *plans = planner->plans;
  int k = 0;
  while (k < planner->count && (plans[k].kind != wanted.kind || plans[k].real != wanted.real ||
                                plans[k].length != wanted.length))
    k++;
  if (k < planner->count) wanted = plans[k];
  else make_plan(&wanted, in, out);
  if (!wanted.handle) return fail_null(cx, "FFTW has no plan for length %" PRId64, wanted.length);
  planner->count += k == planner->count;
  memmove(plans + 1, plans, (size_t)k * sizeof *plans);
  plans[0] = wanted;
  forget_old_plans(planner);
  return plans;
}

void planner_execute(const LinePlan *plan, void *in, void *out) {
  if (plan->kind == COMPLEX_FORWARD) CALL(plan, execute_dft, plan->handle, in, out);
  else if (plan->kind == REAL_TO_HALF) CALL(plan, execute_dft_r2c, plan->handle, in, out);
  else CALL(plan, execute_dft_c2r, plan->handle, in, out);
}

void planner_close(Context *cx) {
  if (cx->planner) keep_plans(cx->planner, 0);
  free(cx->planner);
}
