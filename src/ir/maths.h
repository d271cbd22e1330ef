/*
** The maths library of the CPU. SLEEF's "finz" functions give the same bits at every vector width,
** so the interpreter, vector loops and their scalar tails all agree.
*/
#ifndef PN_MATHS_H
#define PN_MATHS_H

#include "ir/ops.h"
#include "ir/type.h"

/* The widest vectors that this process uses:
   512, 256, 128 for NEON, or 0 for a baseline with no FMA. */
int maths_vector_bits(void);

/* SLEEF's name for an operator at a vector width, or for one number if `bits` is 0. The routines
   that are `fused` need FMA, and are the ones used wherever there are vectors. */
Name maths_symbol(Op op, Scalar type, int bits, bool fused);

/* The files of SLEEF and of the C maths library, for kernels to link with. */
const char *maths_library(int which);
enum { MATHS_LIBRARIES = 2 };

void maths_apply(Op op, Scalar type, int64_t n, void *out, const void *a, const void *b);

#endif
