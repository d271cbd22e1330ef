/*
** Solves and factorisations. The operands are f32, f64, c64 or c128, all of one type, and the
** dimensions after their second are a batch. The results live where the operands do. A matrix that
** holds NaN or an infinity is refused.
*/
#ifndef PN_ALGEBRA_H
#define PN_ALGEBRA_H

#include "array/array.h"

#define SINGULAR "the matrix is singular"
#define NOT_FINITE "the matrix holds NaN or an infinity"

typedef enum Problem {
  SOLVE_GENERAL, /* the solves give x with a x = b */
  SOLVE_POSITIVE,
  SOLVE_UPPER,
  SOLVE_LOWER,
  DETERMINANT,     /* gives it, the logarithm of its magnitude, and its sign */
  FACTOR_LU,       /* gives L and U in one matrix, and the order of the rows */
  FACTOR_CHOLESKY, /* gives a matrix whose lower triangle is L */
  FACTOR_QR,       /* gives a matrix whose upper triangle is R, and Q */
  EIGEN_HERMITIAN, /* these give the values, and the vectors if they are wanted */
  EIGEN_GENERAL,
  SINGULAR_VALUES, /* the vectors are U and the adjoint of V */
  PROBLEMS
} Problem;

enum { MAX_RESULTS = 3 };

/* By LAPACK, on the host. `b` is NULL but for a solve, and then has the batch of `a`. The results
   end with a NULL. */
bool dense_algebra(Context *cx, Problem problem, const Array *a, const Array *b, bool vectors,
                   const Array *results[MAX_RESULTS + 1]);

/* By SuperLU, on the host, for a square matrix in CSR or CSC and a dense matrix `b`. For a
   triangular problem it must hold only that triangle. */
const Array *sparse_solve(Context *cx, Problem problem, const Array *a, const Array *b);

/* Whether a batch is better done by the kernels below, which run on every device and take one
   matrix to a thread. */
bool tiny_suits(const Array *a, const Array *b);

/* With no `b`, the inverse. */
Array *tiny_solve(Context *cx, const Array *a, const Array *b);
Array *tiny_determinant(Context *cx, const Array *a);

#endif
