#include "ir/maths.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <sleef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (*MathsRoutine)(void);

/* Facts of the process, found once. */
static int vector_bits;
static const char *libraries[MATHS_LIBRARIES];
static MathsRoutine routines[OP_COUNT][2];
static pthread_once_t linked = PTHREAD_ONCE_INIT;

__attribute__((constructor)) static void choose_width(void) {
#ifdef __x86_64__
  const char *most = getenv("PERILUNE_VECTOR_BITS");
  long limit = most ? strtol(most, NULL, 10) : 512;
  __builtin_cpu_init();
  if (limit < 256 || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return;
  bool wide = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512vl");
  vector_bits = wide && limit >= 512 ? 512 : 256;
#elif defined __aarch64__
  vector_bits = 128; /* every such processor has NEON, and a fused multiply-add */
#endif
}

int maths_vector_bits(void) { return vector_bits; }

Name maths_symbol(Op op, Scalar type, int bits, bool fused) {
#ifdef __aarch64__
  const char *set = "advsimd";
#else
  const char *set = bits == 512 ? "avx512f" : bits == 256 ? "avx2" : "avx2128";
#endif
  if (!bits) set = fused ? "purecfma" : "purec";
  Name name;
  snprintf(name.at, sizeof name.at, "Sleef_%cinz_%s%c%d_%s%s", fused ? 'f' : 'c', op_info[op].name,
           type == F32 ? 'f' : 'd', bits ? bits / 8 / scalar_size(type) : 1, op_info[op].accuracy,
           set);
  return name;
}

static const char *home_of(void *symbol) {
  Dl_info info;
  return dladdr(symbol, &info) ? info.dli_fname : NULL;
}

static void link_routines(void) {
  libraries[0] = home_of((void *)Sleef_sin_u10);
  void *sleef = dlopen(libraries[0], RTLD_LAZY | RTLD_NOLOAD);
  libraries[1] = home_of((void *)fmod);
  for (Op op = 0; op < OP_COUNT; op++)
    for (Scalar t = F32; op_info[op].accuracy && t <= F64; t++)
      routines[op][t - F32] =
          (MathsRoutine)dlsym(sleef, maths_symbol(op, t, vector_bits, vector_bits > 0).at);
  if (sleef) dlclose(sleef); /* without it, dlsym searched all that the module links to */
}

const char *maths_library(int which) {
  pthread_once(&linked, link_routines);
  return libraries[which];
}

/* Calls a routine on each `V` of the operands. The last is padded. */
#define APPLY(name, V, attributes)                                                                 \
  attributes static void name(MathsRoutine f, size_t bytes, char *out, const char *a,              \
                              const char *b) {                                                     \
    for (size_t i = 0; i < bytes; i += sizeof(V)) {                                                \
      V x = {0}, y = {0};                                                                          \
      bool whole = bytes - i >= sizeof(V);                                                         \
      whole ? memcpy(&x, a + i, sizeof x) : memcpy(&x, a + i, bytes - i);                          \
      if (b) whole ? memcpy(&y, b + i, sizeof y) : memcpy(&y, b + i, bytes - i);                   \
      x = b ? ((V(*)(V, V))f)(x, y) : ((V(*)(V))f)(x);                                             \
      whole ? memcpy(out + i, &x, sizeof x) : memcpy(out + i, &x, bytes - i);                      \
    }                                                                                              \
  }

APPLY(apply_f32, float, )
APPLY(apply_f64, double, )

/* Vectors of either float type travel in the same registers. */
#ifdef __x86_64__
typedef double Vector256 __attribute__((vector_size(32)));
typedef double Vector512 __attribute__((vector_size(64)));
APPLY(apply_256, Vector256, __attribute__((target("avx2"))))
APPLY(apply_512, Vector512, __attribute__((target("avx512f"))))
#elif defined __aarch64__
typedef double Vector128 __attribute__((vector_size(16)));
APPLY(apply_128, Vector128, )
#endif

void maths_apply(Op op, Scalar type, int64_t n, void *out, const void *a, const void *b) {
  pthread_once(&linked, link_routines);
  void (*apply)(MathsRoutine, size_t, char *, const char *, const char *) =
      type == F32 ? apply_f32 : apply_f64;
#ifdef __x86_64__
  if (vector_bits) apply = vector_bits == 512 ? apply_512 : apply_256;
#elif defined __aarch64__
  if (vector_bits) apply = apply_128;
#endif
  apply(routines[op][type - F32], (size_t)(n * scalar_size(type)), out, a,
        op_info[op].arity == 2 ? b : NULL);
}
