/*
** The part of the FFTW 3 interface that is used, declared here so that building needs no header of
** it. spec/prototypes/fftw.c checks it against the real one.
*/
#ifndef PN_FFTW_API_H
#define PN_FFTW_API_H

typedef struct fftw_plan_s *fftw_plan;
typedef struct fftwf_plan_s *fftwf_plan;
typedef double fftw_complex[2];
typedef float fftwf_complex[2];

/* clang-format off */
#define FFTW_CONSTANTS(X) X(FFTW_FORWARD, -1) X(FFTW_DESTROY_INPUT, 1) X(FFTW_ESTIMATE, 64)

/* `P` is the prefix of one precision, and `R` its real type. */
#define FFTW_FUNCTIONS(X, P, R) \
  X(P##plan, P##plan_dft_1d, (int, P##complex *, P##complex *, int, unsigned)) \
  X(P##plan, P##plan_dft_r2c_1d, (int, R *, P##complex *, unsigned)) \
  X(P##plan, P##plan_dft_c2r_1d, (int, P##complex *, R *, unsigned)) \
  X(void, P##execute_dft, (P##plan, P##complex *, P##complex *)) \
  X(void, P##execute_dft_r2c, (P##plan, R *, P##complex *)) \
  X(void, P##execute_dft_c2r, (P##plan, P##complex *, R *)) \
  X(void, P##destroy_plan, (P##plan))

/* Only FFTW's own library of threads has this one. */
#define FFTW_OPTIONAL(X, P) X(void, P##make_planner_thread_safe, (void))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS
#define FFTW_CONSTANT(name, value) name = (value),
enum { FFTW_CONSTANTS(FFTW_CONSTANT) };

#define FFTW_POINTER(result, name, parameters) result(*name) parameters;
typedef struct Fftw {
  FFTW_FUNCTIONS(FFTW_POINTER, fftw_, double)
  FFTW_OPTIONAL(FFTW_POINTER, fftw_)
  FFTW_FUNCTIONS(FFTW_POINTER, fftwf_, float)
  FFTW_OPTIONAL(FFTW_POINTER, fftwf_)
} Fftw;
#endif

#endif
