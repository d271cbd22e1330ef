/*
** Sparse solves, by SuperLU. It reads out of bounds if no order of the rows fills the diagonal, so
** that is ruled out first. It is given CSR as the CSC of the transpose, so a "line" is what it sees
** as a column either way.
*/
#include "ops/sparse/sparse.h"

#include <complex.h>
#include <limits.h>

#include "array/transfer.h"
#include "base/library.h"
#include "base/watch.h"
#include "device/blas_threads.h"
#include "device/profile.h"
#include "ops/algebra/algebra.h"
#include "ops/algebra/batch.h"
#include "ops/algebra/matching.h"
#include "ops/algebra/superlu_api.h"

/* SuperLU's first guess at the factors is this many times the entries, counted in its integers. It
   takes under BYTES_EACH for each entry and each row before it can report a want of memory. */
enum { FILL_GUESS = 30, BYTES_EACH = 1024 };

/* Columns that are updated together, and the most that are made a supernode regardless of their
   patterns. SuperLU's own 20 and 10 take 1.4 times as long on a plane grid, and as long in
   space. */
enum { PANEL = 4, RELAXATION = 4 };

static SuperLU superlu;

#define SUPERLU_SYMBOL(result, name, parameters) SYMBOL(SuperLU, name),
static Library library = {.title = "SuperLU",
                          .package = "libsuperlu-dev",
                          .variable = "PERILUNE_SUPERLU_LIBRARY",
                          .files = FILES("libsuperlu.so.7", "libsuperlu.so.6", "libsuperlu.so.5"),
                          .symbols = (const Symbol[]){SUPERLU_FUNCTIONS(SUPERLU_SYMBOL){0}},
                          .table = &superlu,
                          .parent_only = true};

typedef struct SparseSystem {
  int side;
  bool by_rows;
  SluCompressed store;
  HostBatch values, x;
} SparseSystem;

/* As integers from 0. */
static int *copy_indices(Context *cx, const Array *x) {
  x = array_to(cx, array_convert(cx, x, type_of(I32), true), device_cpu(cx));
  int *indices = x ? array_memory(x, 0) : NULL;
  for (int64_t k = 0; x && k < array_count(x); k++) indices[k]--;
  return indices;
}

/* Whether each diagonal entry outweighs the rest of its line. Then partial pivoting stays on the
   diagonal. The margin is for lines that balance exactly, as a Laplacian's do. */
static bool is_dominant(const SparseSystem *s) {
  for (int line = 0; line < s->side; line++) {
    double excess = 0;
    for (int k = s->store.colptr[line]; k < s->store.colptr[line + 1]; k++) {
      double size = cabs(number_get(s->values.type, s->values.data, k));
      excess += s->store.rowind[k] == line ? 1.001 * size : -size;
    }
    if (excess < 0) return false;
  }
  return true;
}

/* With pivots on the diagonal, an order for the symmetric pattern fills in far less. */
static void choose_options(const SparseSystem *s, Problem problem, SluOptions *options) {
  superlu.set_default_options(options);
  options->ColPerm = COLAMD;
  if (problem == SOLVE_GENERAL && !is_dominant(s)) return;
  bool triangular = problem == SOLVE_UPPER || problem == SOLVE_LOWER;
  options->ColPerm = triangular ? NATURAL : MMD_AT_PLUS_A;
  options->DiagPivotThresh = triangular ? 0 : 0.01;
  options->SymmetricMode = YES;
}

/* Gives SuperLU's status: 0, or the column of a zero pivot, or past those a want of memory. */
static int call_superlu(SparseSystem *s, Problem problem, int *scratch) {
  __typeof__(superlu.dgstrf) factor[] = {superlu.sgstrf, superlu.dgstrf, superlu.cgstrf,
                                         superlu.zgstrf};
  __typeof__(superlu.dgstrs) solve[] = {superlu.sgstrs, superlu.dgstrs, superlu.cgstrs,
                                        superlu.zgstrs};
  const Type *type = s->x.type;
  int dtype = (is_complex(type) ? SLU_C : SLU_S) + (type_domain(type) == F64), status = 0;
  int *columns = scratch, *rows = columns + s->side, *tree = rows + s->side;
  SluDense dense = {s->side, s->x.data};
  SluMatrix a = {SLU_NC, dtype, SLU_GE, s->side, s->side, &s->store};
  SluMatrix b = {SLU_DN, dtype, SLU_GE, s->side, (int)s->x.shape.size[1], &dense};
  SluMatrix ordered, lower = {0}, upper = {0};
  SluOptions options;
  SluOpaque statistics, memory = {{0}};
  choose_options(s, problem, &options);
  superlu.StatInit(&statistics);
  superlu.get_perm_c(options.ColPerm, &a, columns);
  superlu.sp_preorder(&options, &a, columns, tree, &ordered);
  factor[dtype](&options, &ordered, RELAXATION, PANEL, tree, NULL, 0, columns, rows, &lower, &upper,
                &memory, &statistics, &status);
  if (!status)
    solve[dtype](s->by_rows ? TRANS : NOTRANS, &lower, &upper, columns, rows, &b, &statistics,
                 &status);
  superlu.Destroy_CompCol_Permuted(&ordered);
  superlu.StatFree(&statistics);
  if (lower.Store) superlu.Destroy_SuperNode_Matrix(&lower);
  if (upper.Store) superlu.Destroy_CompCol_Matrix(&upper);
  return status;
}

static bool factor_and_solve(Context *cx, SparseSystem *s, Problem problem) {
  bool full_rank = false;
  int *scratch = host_scratch(cx, 3 * (int64_t)s->side, sizeof(int));
  if (!scratch || !pattern_has_full_rank(cx, s->side, s->store.colptr, s->store.rowind, &full_rank))
    return false;
  if (!full_rank) return fail(cx, SINGULAR);
  int64_t bytes =
      BYTES_EACH * (int64_t)s->side +
      (shape_count(&s->x.shape) + (int64_t)s->store.nnz * FILL_GUESS) * type_size(s->x.type);
  if (!blas_threads_reserve(cx, 1) || !library_load(cx, &library) || !library_has_room(cx, bytes))
    return false;
  HostLaunch launch = launch_begin(cx, "sparse solve", "sparse solve", 1);
  bool held = blas_threads_hold(cx, 1); /* its blocks are too small to share out */
  int status = call_superlu(s, problem, scratch);
  blas_threads_release(cx, held);
  launch_end(cx, launch);
  if (status > s->side || status < 0) {
    context_out_of_memory(cx, "out of memory for the factors; try pn.cg or pn.gmres");
    return false;
  }
  return (!status || fail(cx, SINGULAR)) && watch_check(cx);
}

const Array *sparse_solve(Context *cx, Problem problem, const Array *a, const Array *b) {
  Sparse parts = sparse_of(a);
  Device *home = arrays_place(cx, (const Array *[]){a, b}, 2);
  int64_t entries = array_count(parts.values), side = a->shape.size[0];
  if (!home) return NULL;
  if (entries < side) return fail_null(cx, SINGULAR);
  if (entries > INT_MAX / FILL_GUESS || array_count(b) > INT_MAX)
    return fail_null(
        cx,
        "the system is too large for SuperLU, which takes %d entries and %d numbers on "
        "the right; try pn.cg or pn.gmres",
        INT_MAX / FILL_GUESS, INT_MAX);
  SparseSystem s = {.side = (int)side, .by_rows = parts.scheme.format == FORMAT_CSR};
  if (!host_batch_copy(cx, array_convert(cx, parts.values, b->type, true), &s.values) ||
      !host_batch_check(cx, &s.values) || !host_batch_copy(cx, b, &s.x))
    return NULL;
  s.store = (SluCompressed){(int)entries, s.values.data, copy_indices(cx, parts.indices),
                            copy_indices(cx, parts.pointers)};
  if (!s.store.rowind || !s.store.colptr) return NULL;
  if (array_count(b) > 0 && !factor_and_solve(cx, &s, problem)) return NULL;
  return host_batch_send(cx, &s.x, home);
}
