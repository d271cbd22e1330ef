/* The part of CBLAS that is used, declared here so that building needs no header of it. */
#ifndef PN_BLAS_API_H
#define PN_BLAS_API_H

enum { CBLAS_COL_MAJOR = 102, CBLAS_NO_TRANS = 111, CBLAS_TRANS = 112, CBLAS_LOWER = 122 };

#define GEMM(name, T)                                                                              \
  void (*name)(int order, int a_form, int b_form, int m, int n, int k, T alpha, const T *a,        \
               int a_pitch, const T *b, int b_pitch, T beta, T *c, int c_pitch)
#define GEMV(name, T)                                                                              \
  void (*name)(int order, int a_form, int m, int n, T alpha, const T *a, int a_pitch, const T *x,  \
               int x_step, T beta, T *y, int y_step)
#define SYRK(name, T)                                                                              \
  void (*name)(int order, int triangle, int a_form, int n, int k, T alpha, const T *a,             \
               int a_pitch, T beta, T *c, int c_pitch)

typedef struct Blas {
  GEMM(cblas_sgemm, float);
  GEMM(cblas_dgemm, double);
  GEMV(cblas_sgemv, float);
  GEMV(cblas_dgemv, double);
  SYRK(cblas_ssyrk, float);
  SYRK(cblas_dsyrk, double);

  /* Only OpenBLAS has these. */
  int (*openblas_get_num_threads)(void);
  void (*openblas_set_num_threads)(int count);
  void *(*blas_memory_alloc)(int position);
  void (*blas_memory_free)(void *buffer);
} Blas;

#undef GEMM
#undef GEMV
#undef SYRK

#endif
