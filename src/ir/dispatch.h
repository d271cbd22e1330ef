/* Loops that are built once for each width of vector. */
#ifndef PN_DISPATCH_H
#define PN_DISPATCH_H

#include "ir/maths.h"

/* Defines `name`, which runs `name##_body` as built for the best instruction set at hand. */
#ifdef __x86_64__
#define DISPATCHED(name, params, args)                                                             \
  __attribute__((                                                                                  \
      target("avx512f,avx512dq,avx512bw,avx512vl,fma"))) static void name##_512 params {           \
    name##_body args;                                                                              \
  }                                                                                                \
  __attribute__((target("avx2,fma"))) static void name##_256 params { name##_body args; }          \
  __attribute__((noinline)) static void name##_128 params { name##_body args; }                    \
  void name params {                                                                               \
    int bits = maths_vector_bits();                                                                \
    (bits == 512 ? name##_512 : bits == 256 ? name##_256 : name##_128) args;                       \
  }
#else
#define DISPATCHED(name, params, args)                                                             \
  void name params { name##_body args; }
#endif

#endif
