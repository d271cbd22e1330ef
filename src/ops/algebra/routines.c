#include "ops/algebra/routines.h"

#include <complex.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/library.h"
#include "ops/algebra/batch.h"
#include "ops/algebra/lapack_api.h"

#define INDEFINITE "the matrix is not positive definite"
#define OUT_OF_RANGE "a pivot is too small or too large for the type; scale the matrix"
#define DIVERGED "LAPACK's iteration did not converge"

enum { QR_BLOCK = 64 };

static Lapack lapack;

#define LAPACK_SYMBOL(result, name, parameters) SYMBOL(Lapack, name),
static Library library = {.title = "LAPACKE",
                          .package = "liblapacke and libopenblas0",
                          .variable = "PERILUNE_LAPACKE_LIBRARY",
                          .files = FILES("liblapacke.so.3", "libopenblas.so.0", "libmkl_rt.so.2"),
                          .symbols = (const Symbol[]){LAPACK_FUNCTIONS(LAPACK_SYMBOL){0}},
                          .table = &lapack,
                          .parent_only = true};

bool lapack_load(Context *cx) { return library_load(cx, &library); }

/* Each calls a routine for the type of a call, and gives LAPACK's status. */
#define EITHER(call, narrow, wide, ...)                                                            \
  (type_domain((call)->type) == F32 ? lapack.narrow(LAPACK_COL_MAJOR, __VA_ARGS__)                 \
                                    : lapack.wide(LAPACK_COL_MAJOR, __VA_ARGS__))
#define ON_REAL(call, name, ...)                                                                   \
  EITHER(call, LAPACKE_s##name##_work, LAPACKE_d##name##_work, __VA_ARGS__)
#define ON_COMPLEX(call, name, ...)                                                                \
  EITHER(call, LAPACKE_c##name##_work, LAPACKE_z##name##_work, __VA_ARGS__)
#define ON_ANY(call, name, ...)                                                                    \
  (is_complex((call)->type) ? ON_COMPLEX(call, name, __VA_ARGS__)                                  \
                            : ON_REAL(call, name, __VA_ARGS__))

/* The C library hides CMPLX from compilers other than GCC. */
static double _Complex from_parts(double re, double im) { return __builtin_complex(re, im); }

static int shorter_side(const LapackCall *c) { return (int)min64(c->rows, c->columns); }
static const Type *real_type(const LapackCall *c) { return type_of(type_domain(c->type)); }

static int factor_lu(const LapackCall *c) {
  return ON_ANY(c, getrf, c->rows, c->columns, c->a, c->rows, c->work.integers);
}

static int factor_cholesky(const LapackCall *c) {
  return ON_ANY(c, potrf, 'L', c->rows, c->a, c->rows);
}

/* OpenBLAS multiplies by a pivot's reciprocal, so one that is subnormal leaves NaNs behind it. */
static const char *check_pivots(const LapackCall *c) {
  double least = type_domain(c->type) == F32 ? FLT_MIN : DBL_MIN;
  for (int64_t i = 0; i < shorter_side(c); i++) {
    double _Complex pivot = number_get(c->type, c->a, i * (c->rows + 1));
    double size = fmax(fabs(creal(pivot)), fabs(cimag(pivot)));
    if (!isfinite(size) || (size > 0 && size < least)) return OUT_OF_RANGE;
  }
  return NULL;
}

static const char *solve(const LapackCall *c) {
  int n = c->rows, k = c->right_sides;
  void *b = c->results[0];
  if (c->problem == SOLVE_GENERAL) {
    if (factor_lu(c)) return SINGULAR;
    ON_ANY(c, getrs, 'N', n, k, c->a, n, c->work.integers, b, n);
  } else if (c->problem == SOLVE_POSITIVE) {
    if (factor_cholesky(c)) return INDEFINITE;
    ON_ANY(c, potrs, 'L', n, k, c->a, n, b, n);
  } else if (ON_ANY(c, trtrs, c->problem == SOLVE_UPPER ? 'U' : 'L', 'N', 'N', n, k, c->a, n, b,
                    n)) {
    return SINGULAR;
  }
  return c->problem == SOLVE_GENERAL ? check_pivots(c) : NULL;
}

/* LAPACK lists the exchanges of rows. */
static void order_rows(const LapackCall *c) {
  int64_t *order = c->results[1];
  for (int i = 0; i < c->rows; i++) order[i] = i + 1;
  for (int i = 0; i < shorter_side(c); i++) {
    int64_t other = order[c->work.integers[i] - 1];
    order[c->work.integers[i] - 1] = order[i];
    order[i] = other;
  }
}

/* Takes a power of two out of `z`, so that its larger part is in [0.5, 1). */
static double _Complex normalise(double _Complex z, int64_t *exponent) {
  int e;
  frexp(fmax(fabs(creal(z)), fabs(cimag(z))), &e);
  *exponent += e;
  return from_parts(ldexp(creal(z), -e), ldexp(cimag(z), -e));
}

/* The product of the pivots keeps its exponent apart, so only the result can overflow. */
static void determinant(const LapackCall *c) {
  double _Complex product = factor_lu(c) ? 0 : 1;
  int64_t exponent = 0;
  for (int64_t i = 0; i < c->rows && product != 0; i++) {
    double _Complex pivot = normalise(number_get(c->type, c->a, i * (c->rows + 1)), &exponent);
    product = normalise(product * (c->work.integers[i] == i + 1 ? pivot : -pivot), &exponent);
  }
  int e = (int)clamp64(exponent, INT_MIN, INT_MAX);
  double size = cabs(product);
  number_set(c->type, c->results[0], 0,
             from_parts(ldexp(creal(product), e), ldexp(cimag(product), e)));
  number_set(real_type(c), c->results[1], 0, log(2 * size) + (double)(exponent - 1) * M_LN2);
  number_set(c->type, c->results[2], 0, size == 0 ? 0 : product / size);
}

static int reflector_block(const LapackCall *c) {
  return (int)min64(shorter_side(c), shorter_side(c) < 8 * QR_BLOCK ? QR_BLOCK / 2 : QR_BLOCK);
}

static void *entry(const LapackCall *c, void *matrix, int64_t pitch, int i, int j) {
  return (char *)matrix + (i + j * pitch) * type_size(c->type);
}

/* geqrt is matrix products throughout, as geqrf is not. Q is its blocks of reflectors applied to
   the identity. Taken from the last, each changes only the corner from its own first column on. */
static void factor_qr(const LapackCall *c) {
  const LapackWork *w = &c->work;
  int m = c->rows, k = shorter_side(c), block = reflector_block(c);
  void *q = c->results[1];
  ON_ANY(c, geqrt, m, c->columns, block, c->a, m, w->extra, block, w->numbers);
  memset(q, 0, (size_t)m * (size_t)k * (size_t)type_size(c->type));
  for (int i = 0; i < k; i++) number_set(c->type, entry(c, q, m, i, i), 0, 1);
  for (int i = (k - 1) / block * block; i >= 0; i -= block) {
    int width = (int)min64(block, k - i);
    ON_ANY(c, gemqrt, 'L', 'N', m - i, k - i, width, width, entry(c, c->a, m, i, i), m,
           entry(c, w->extra, block, 0, i), block, entry(c, q, m, i, i), m, w->numbers);
  }
}

static int eigen_hermitian(const LapackCall *c) {
  const LapackWork *w = &c->work;
  char job = c->vectors ? 'V' : 'N';
  int n = c->rows;
  if (is_complex(c->type))
    return ON_COMPLEX(c, heevd, job, 'L', n, c->a, n, c->results[0], w->numbers, w->size, w->reals,
                      w->real_count, w->integers, w->integer_count);
  return ON_REAL(c, syevd, job, 'L', n, c->a, n, c->results[0], w->numbers, w->size, w->integers,
                 w->integer_count);
}

/* The unordered values are the first n extra numbers, and their vectors follow. For a real matrix
   the imaginary parts of the values are among the reals. */
static void *raw_vectors(const LapackCall *c) {
  return (char *)c->work.extra + (int64_t)c->rows * type_size(c->type);
}

static int eigen_general(const LapackCall *c) {
  const LapackWork *w = &c->work;
  char job = c->vectors ? 'V' : 'N';
  int n = c->rows;
  void *vectors = w->size < 0 ? w->extra : raw_vectors(c);
  if (is_complex(c->type))
    return ON_COMPLEX(c, geev, 'N', job, n, c->a, n, w->extra, vectors, 1, vectors, n, w->numbers,
                      w->size, w->reals);
  return ON_REAL(c, geev, 'N', job, n, c->a, n, w->extra, w->reals, vectors, 1, vectors, n,
                 w->numbers, w->size);
}

static double _Complex raw_value(const LapackCall *c, int j) {
  double _Complex z = number_get(c->type, c->work.extra, j);
  return is_complex(c->type) ? z
                             : from_parts(creal(z), creal(number_get(c->type, c->work.reals, j)));
}

/* A conjugate pair of a real matrix shares two columns: the real part, and then the imaginary part
   of the first of the pair, whose value is above the axis. */
static double _Complex raw_component(const LapackCall *c, int i, int j) {
  double side = is_complex(c->type) ? 0 : cimag(raw_value(c, j));
  int64_t at = i + (int64_t)(side < 0 ? j - 1 : j) * c->rows;
  double _Complex z = number_get(c->type, raw_vectors(c), at);
  if (side == 0) return z;
  double im = creal(number_get(c->type, raw_vectors(c), at + c->rows));
  return from_parts(creal(z), side < 0 ? -im : im);
}

static bool precedes(double _Complex a, double _Complex b) {
  return creal(a) < creal(b) || (creal(a) == creal(b) && cimag(a) < cimag(b));
}

/* An insertion sort costs nothing beside finding the values. */
static void order_eigenpairs(const LapackCall *c) {
  const Type *type = type_complex(type_domain(c->type));
  int *order = c->work.integers;
  for (int j = 0; j < c->rows; j++) {
    int at = j;
    for (; at > 0 && precedes(raw_value(c, j), raw_value(c, order[at - 1])); at--)
      order[at] = order[at - 1];
    order[at] = j;
  }
  for (int j = 0; j < c->rows; j++) {
    number_set(type, c->results[0], j, raw_value(c, order[j]));
    for (int i = 0; c->vectors && i < c->rows; i++)
      number_set(type, c->results[1], i + (int64_t)j * c->rows, raw_component(c, i, order[j]));
  }
}

static int singular_values(const LapackCall *c) {
  const LapackWork *w = &c->work;
  char job = c->vectors ? 'S' : 'N';
  int m = c->rows, n = c->columns, k = shorter_side(c);
  void *u = c->vectors ? c->results[1] : w->extra, *v = c->vectors ? c->results[2] : w->extra;
  if (is_complex(c->type))
    return ON_COMPLEX(c, gesdd, job, m, n, c->a, m, c->results[0], u, m, v, k, w->numbers, w->size,
                      w->reals, w->integers);
  return ON_REAL(c, gesdd, job, m, n, c->a, m, c->results[0], u, m, v, k, w->numbers, w->size,
                 w->integers);
}

const char *lapack_run(const LapackCall *c) {
  switch (c->problem) {
  case DETERMINANT: determinant(c); return check_pivots(c);
  case FACTOR_LU:
    factor_lu(c);
    order_rows(c);
    return check_pivots(c);
  case FACTOR_CHOLESKY: return factor_cholesky(c) ? INDEFINITE : NULL;
  case FACTOR_QR: factor_qr(c); return NULL;
  case EIGEN_HERMITIAN: return eigen_hermitian(c) ? DIVERGED : NULL;
  case EIGEN_GENERAL:
    if (eigen_general(c)) return DIVERGED;
    order_eigenpairs(c);
    return NULL;
  case SINGULAR_VALUES: return singular_values(c) ? DIVERGED : NULL;
  default: return solve(c);
  }
}

/* How many numbers a routine would like. A count in f32 may have been rounded down. */
static double ask(const LapackCall *c, int (*routine)(const LapackCall *)) {
  double _Complex answer = 0, unused[3];
  LapackCall query = *c;
  query.work.numbers = &answer;
  query.work.size = -1;
  query.work.reals = &unused[0];
  query.work.integers = (int *)&unused[1];
  query.work.extra = &unused[2];
  routine(&query);
  return ceil(creal(number_get(c->type, &answer, 0)) * (1 + 0x1p-22));
}

static bool refuse_workspace(Context *cx, const LapackCall *c) {
  return fail(cx, "a matrix of %dx%d needs more workspace than LAPACK's 32-bit sizes can count",
              c->rows, c->columns);
}

static double count_reals(const LapackCall *c) {
  double k = shorter_side(c), longer = fmax(c->rows, c->columns);
  if (is_complex(c->type) && c->problem == SINGULAR_VALUES)
    return c->vectors ? k * fmax(5 * k + 7, 2 * longer + 2 * k + 1) : 7 * k;
  if (is_complex(c->type) && c->problem == EIGEN_HERMITIAN)
    return c->vectors ? 1 + 5 * k + 2 * k * k : k;
  return c->problem == EIGEN_GENERAL ? 2 * k : 1;
}

/* The divide and conquer routines take at most 5 k^2 + 7 k beside the matrix, which LAPACK works
   out in its own integers. */
bool lapack_check(Context *cx, const LapackCall *c) {
  double k = shorter_side(c), longer = fmax(c->rows, c->columns);
  bool divides = c->vectors && (c->problem == EIGEN_HERMITIAN || c->problem == SINGULAR_VALUES);
  return (count_reals(c) <= INT_MAX && !(divides && k * (longer + 5 * k + 7) > INT_MAX)) ||
         refuse_workspace(cx, c);
}

/* The counts other than `size` are the bounds that LAPACK's manual gives. */
bool lapack_measure(Context *cx, LapackCall *c) {
  double k = shorter_side(c), size = 1;
  LapackWork *w = &c->work;
  *w = (LapackWork){.real_count = (int)count_reals(c), .integer_count = 8 * shorter_side(c) + 3};
  w->extra_count = (int64_t)(c->problem == EIGEN_GENERAL && c->vectors ? k + k * k : k + 1);
  if (c->problem == FACTOR_QR) w->extra_count = (int64_t)k * reflector_block(c);
  if (c->problem == FACTOR_QR) size = (double)reflector_block(c) * c->columns;
  else if (c->problem == EIGEN_HERMITIAN) size = ask(c, eigen_hermitian);
  else if (c->problem == EIGEN_GENERAL) size = ask(c, eigen_general);
  else if (c->problem == SINGULAR_VALUES) size = ask(c, singular_values);
  if (size < 1 || size > INT_MAX) return refuse_workspace(cx, c);
  w->size = (int)size;
  return true;
}
