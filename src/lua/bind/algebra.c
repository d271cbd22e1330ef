/* What the library's linear algebra asks of C.
   Its callers have checked the shapes and the types. */
#include "ops/algebra/algebra.h"

#include "lua/argument.h"
#include "lua/bind/numerics.h"
#include "ops/product/product.h"
#include "ops/sparse/sparse.h"

static int push_results(Frame *f, const Array *a, const Array *b, bool vectors) {
  const Array *results[MAX_RESULTS + 1];
  int count = 0;
  frame_check(f, dense_algebra(f->cx, (Problem)f->binding->variant, a, b, vectors, results));
  while (results[count]) count += push_array(f, results[count]);
  return count;
}

/* solve_KIND(a, b) */
static int solve(Frame *f) {
  const Array *a = check_array(f, 1), *b = check_array(f, 2);
  Problem problem = (Problem)f->binding->variant;
  if (is_sparse(a)) return push_array(f, sparse_solve(f->cx, problem, a, b));
  if (problem == SOLVE_GENERAL && tiny_suits(a, b)) return push_array(f, tiny_solve(f->cx, a, b));
  return push_results(f, a, b, false);
}

/* NAME(a, vectors) */
static int factor(Frame *f) {
  return push_results(f, check_array(f, 1), NULL, lua_toboolean(f->L, 2));
}

/* tiny_NAME(a): nothing, unless the kernels for tiny matrices suit `a`. */
static int tiny(Frame *f) {
  const Array *a = check_array(f, 1);
  if (!tiny_suits(a, NULL)) return 0;
  return push_array(f, f->binding->variant == DETERMINANT ? tiny_determinant(f->cx, a)
                                                          : tiny_solve(f->cx, a, NULL));
}

static int multiply_sparse(Frame *f) {
  return push_array(f, sparse_product(f->cx, check_sparse(f, 1), check_sparse(f, 2)));
}

const Binding algebra_bindings[] = {{"solve_general", solve, SOLVE_GENERAL},
                                    {"solve_positive", solve, SOLVE_POSITIVE},
                                    {"solve_upper", solve, SOLVE_UPPER},
                                    {"solve_lower", solve, SOLVE_LOWER},
                                    {"determinant", factor, DETERMINANT},
                                    {"lu", factor, FACTOR_LU},
                                    {"cholesky", factor, FACTOR_CHOLESKY},
                                    {"qr", factor, FACTOR_QR},
                                    {"eigh", factor, EIGEN_HERMITIAN},
                                    {"eig", factor, EIGEN_GENERAL},
                                    {"svd", factor, SINGULAR_VALUES},
                                    {"tiny_inverse", tiny, SOLVE_GENERAL},
                                    {"tiny_determinant", tiny, DETERMINANT},
                                    {"multiply_sparse", multiply_sparse, 0},
                                    {0}};
