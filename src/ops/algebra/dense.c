/*
** Runs one of LAPACK's routines over a batch. Small matrices are shared among the engine's threads,
** and the library uses none of its own. Large ones are taken in turn on the calling thread, while
** the engine's rest. Either way an interrupt is noticed between two matrices.
*/
#include <inttypes.h>
#include <limits.h>

#include "base/watch.h"
#include "device/blas_threads.h"
#include "device/profile.h"
#include "device/threads.h"
#include "ops/algebra/batch.h"
#include "ops/algebra/routines.h"

/* In rows times columns times the shorter of the two, which the work follows. The BLAS's threads
   only slow a small problem; many right sides repay them sooner than a factorisation does. */
enum { SMALL = 1 << 23, SMALL_WITH_SIDES = 1 << 18, GRAIN = 1 << 12 };

static const char *const step_names[PROBLEMS] = {"solve",    "solve", "solve", "solve", "det", "lu",
                                                 "cholesky", "qr",    "eigh",  "eig",   "svd"};

/* What one thread works with, and the first matrix that it found no answer for. */
typedef struct Solver {
  LapackCall call;
  const char *failure;
  int64_t failed;
} Solver;

typedef struct Factoring {
  Context *cx;
  LapackCall call;
  int64_t matrices;
  HostBatch a, results[MAX_RESULTS];
  int count; /* of results */
  Solver *solvers;
} Factoring;

/* Adds a result that has `rank` dimensions of its own, before those of the batch. */
static bool add_result(Factoring *f, const Type *type, int rank, int64_t rows, int64_t columns) {
  Shape shape = {rank, {rows, columns}};
  for (int d = 2; d < f->a.shape.rank; d++) shape.size[shape.rank++] = f->a.shape.size[d];
  return host_batch_new(f->cx, type, &shape, &f->results[f->count++]);
}

static bool add_matrix_itself(Factoring *f) {
  f->results[f->count++] = f->a;
  return true;
}

static bool add_results(Factoring *f, const Array *b) {
  const Type *type = f->call.type, *real = type_of(type_domain(type));
  const Type *complex = type_complex(type_domain(type));
  int64_t m = f->call.rows, n = f->call.columns, k = min64(m, n);
  bool values_only = !f->call.vectors;
  switch (f->call.problem) {
  case DETERMINANT:
    return add_result(f, type, 0, 0, 0) && add_result(f, real, 0, 0, 0) &&
           add_result(f, type, 0, 0, 0);
  case FACTOR_LU: return add_matrix_itself(f) && add_result(f, type_of(I64), 1, m, 0);
  case FACTOR_CHOLESKY: return add_matrix_itself(f);
  case FACTOR_QR: return add_matrix_itself(f) && add_result(f, type, 2, m, k);
  case EIGEN_HERMITIAN:
    return add_result(f, real, 1, n, 0) && (values_only || add_matrix_itself(f));
  case EIGEN_GENERAL:
    return add_result(f, complex, 1, n, 0) && (values_only || add_result(f, complex, 2, n, n));
  case SINGULAR_VALUES:
    return add_result(f, real, 1, k, 0) &&
           (values_only || (add_result(f, type, 2, m, k) && add_result(f, type, 2, k, n)));
  default: return host_batch_copy(f->cx, b, &f->results[f->count++]);
  }
}

static void *member(const Factoring *f, const HostBatch *batch, int64_t i) {
  return batch->data + i * (shape_count(&batch->shape) / f->matrices) * type_size(batch->type);
}

static void aim(const Factoring *f, LapackCall *call, int64_t i) {
  call->a = member(f, &f->a, i);
  for (int k = 0; k < f->count; k++) call->results[k] = member(f, &f->results[k], i);
}

static bool make_work(Context *cx, LapackCall *call) {
  LapackWork *w = &call->work;
  int size = type_size(call->type);
  int64_t spare = is_complex(call->type) ? max64(call->rows, call->columns) + OVERREAD : 0;
  return (w->numbers = host_scratch(cx, w->size + spare, size)) &&
         (w->reals = host_scratch(cx, w->real_count, scalar_size(type_domain(call->type)))) &&
         (w->integers = host_scratch(cx, w->integer_count, sizeof(int))) &&
         (w->extra = host_scratch(cx, w->extra_count + spare, size));
}

static bool make_solvers(Factoring *f, int64_t count) {
  aim(f, &f->call, 0);
  if (!lapack_measure(f->cx, &f->call)) return false;
  f->solvers = host_scratch(f->cx, count, sizeof(Solver));
  for (int64_t k = 0; f->solvers && k < count; k++) {
    f->solvers[k] = (Solver){f->call, NULL, f->matrices};
    if (!make_work(f->cx, &f->solvers[k].call)) return false;
  }
  return f->solvers != NULL;
}

static void solve_members(void *arg, int worker, int64_t first, int64_t end) {
  const Factoring *f = arg;
  Solver *s = &f->solvers[worker];
  LapackCall call = s->call;
  for (int64_t i = first; i < min64(end, s->failed); i++) {
    aim(f, &call, i);
    const char *failure = lapack_run(&call);
    if (failure) *s = (Solver){call, failure, i};
  }
  watch_advance(f->cx, worker, end - first);
}

/* Names the first matrix that failed, whichever thread met it. */
static bool report(const Factoring *f, int64_t solvers) {
  const Solver *first = f->solvers;
  for (int64_t k = 1; k < solvers; k++)
    if (f->solvers[k].failed < first->failed) first = &f->solvers[k];
  if (!first->failure) return true;
  if (f->a.shape.rank == 2) return fail(f->cx, "%s", first->failure);
  return fail(f->cx, "%s (number %" PRId64 " of the batch)", first->failure, first->failed + 1);
}

static bool run_batch(Factoring *f) {
  Context *cx = f->cx;
  const LapackCall *c = &f->call;
  const char *name = step_names[c->problem];
  int64_t work = min64(c->rows, c->columns) * c->rows * max64(c->columns, c->right_sides);
  bool small = work <= (2 * c->right_sides >= c->rows ? SMALL_WITH_SIDES : SMALL);
  int64_t grain = ceil_div(GRAIN, work);
  int64_t solvers = small ? min64(cx->settings.threads, ceil_div(f->matrices, grain)) : 1;
  if (!blas_threads_reserve(cx, (int)solvers) || !lapack_load(cx) || !make_solvers(f, solvers))
    return false;
  HostLaunch launch = launch_begin(cx, name, name, (double)f->matrices);
  bool held = blas_threads_hold(cx, small ? 1 : cx->settings.threads);
  if (small) threads_run(cx, solve_members, f, 0, f->matrices, grain);
  for (int64_t i = 0; !small && i < f->matrices && watch_check(cx); i++)
    solve_members(f, 0, i, i + 1);
  blas_threads_release(cx, held);
  return launch_end(cx, launch) && report(f, solvers);
}

/* With no rows or no columns, only these results have elements. */
static void answer_empty(Factoring *f) {
  for (int64_t i = 0; i < f->matrices; i++) {
    aim(f, &f->call, i);
    for (int k = 0; f->call.problem == DETERMINANT && k < f->count; k++)
      number_set(f->results[k].type, f->call.results[k], 0, k != 1);
    for (int row = 0; f->call.problem == FACTOR_LU && row < f->call.rows; row++)
      ((int64_t *)f->call.results[1])[row] = row + 1;
  }
}

static bool check_size(Context *cx, const Array *x) {
  return !x || (double)max64(x->shape.size[0], 1) * (double)max64(x->shape.size[1], 1) <= INT_MAX ||
         fail(cx, "shape %s is too large: LAPACK takes matrices of at most %d elements",
              shape_name(&x->shape).at, INT_MAX);
}

static bool has_elements(const Factoring *f) {
  for (int k = 0; k < f->count; k++)
    if (shape_count(&f->results[k].shape) > 0) return true;
  return false;
}

bool dense_algebra(Context *cx, Problem problem, const Array *a, const Array *b, bool vectors,
                   const Array *results[MAX_RESULTS + 1]) {
  Device *home = arrays_place(cx, (const Array *[]){a, b}, 2);
  if (!home || !check_size(cx, a) || !check_size(cx, b)) return false;
  Factoring f = {.cx = cx, .matrices = 1};
  f.call = (LapackCall){.problem = problem,
                        .type = a->type,
                        .vectors = vectors,
                        .rows = (int)a->shape.size[0],
                        .columns = (int)a->shape.size[1],
                        .right_sides = b ? (int)b->shape.size[1] : 0};
  for (int d = 2; d < a->shape.rank; d++) f.matrices *= a->shape.size[d];
  if (array_count(a) > 0 && !lapack_check(cx, &f.call)) return false;
  if (!host_batch_copy(cx, a, &f.a) || !host_batch_check(cx, &f.a) || !add_results(&f, b))
    return false;
  if (array_count(a) > 0 && !run_batch(&f)) return false;
  if (array_count(a) == 0 && has_elements(&f)) answer_empty(&f);
  results[f.count] = NULL;
  for (int k = 0; k < f.count; k++)
    if (!(results[k] = host_batch_send(cx, &f.results[k], home))) return false;
  return true;
}
