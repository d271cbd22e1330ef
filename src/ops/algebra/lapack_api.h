/*
** The part of LAPACKE that is used, declared here so that building needs no header of it.
** spec/prototypes/lapacke.c checks it against the real one. The `_work` forms in column-major order
** go straight to LAPACK: they neither allocate nor print.
*/
#ifndef PN_LAPACK_API_H
#define PN_LAPACK_API_H

/* clang-format off */
#define LAPACK_CONSTANTS(X) X(LAPACK_COL_MAJOR, 102)

/* `p` is LAPACK's letter for the type `T`, whose parts are of type `R`. */
#define LAPACK_ANY(X, p, T) \
  X(int, LAPACKE_##p##getrf_work, (int, int, int, T *, int, int *)) \
  X(int, LAPACKE_##p##getrs_work, (int, char, int, int, const T *, int, const int *, T *, int)) \
  X(int, LAPACKE_##p##potrf_work, (int, char, int, T *, int)) \
  X(int, LAPACKE_##p##potrs_work, (int, char, int, int, const T *, int, T *, int)) \
  X(int, LAPACKE_##p##trtrs_work, (int, char, char, char, int, int, const T *, int, T *, int)) \
  X(int, LAPACKE_##p##geqrt_work, (int, int, int, int, T *, int, T *, int, T *)) \
  X(int, LAPACKE_##p##gemqrt_work, \
    (int, char, char, int, int, int, int, const T *, int, const T *, int, T *, int, T *))

#define LAPACK_REAL(X, p, T) LAPACK_ANY(X, p, T) \
  X(int, LAPACKE_##p##syevd_work, (int, char, char, int, T *, int, T *, T *, int, int *, int)) \
  X(int, LAPACKE_##p##geev_work, \
    (int, char, char, int, T *, int, T *, T *, T *, int, T *, int, T *, int)) \
  X(int, LAPACKE_##p##gesdd_work, \
    (int, char, int, int, T *, int, T *, T *, int, T *, int, T *, int, int *))

#define LAPACK_COMPLEX(X, p, T, R) LAPACK_ANY(X, p, T) \
  X(int, LAPACKE_##p##heevd_work, \
    (int, char, char, int, T *, int, R *, T *, int, R *, int, int *, int)) \
  X(int, LAPACKE_##p##geev_work, \
    (int, char, char, int, T *, int, T *, T *, int, T *, int, T *, int, R *)) \
  X(int, LAPACKE_##p##gesdd_work, \
    (int, char, int, int, T *, int, R *, T *, int, T *, int, T *, int, R *, int *))

#define LAPACK_FUNCTIONS(X) \
  LAPACK_REAL(X, s, float) LAPACK_REAL(X, d, double) \
  LAPACK_COMPLEX(X, c, float _Complex, float) LAPACK_COMPLEX(X, z, double _Complex, double)
/* clang-format on */

#ifndef PN_VENDOR_HEADERS
#define LAPACK_CONSTANT(name, value) name = (value),
enum { LAPACK_CONSTANTS(LAPACK_CONSTANT) };

#define LAPACK_POINTER(result, name, parameters) result(*name) parameters;
typedef struct Lapack {
  LAPACK_FUNCTIONS(LAPACK_POINTER)
} Lapack;
#endif

#endif
