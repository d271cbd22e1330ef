/* Operators on complex numbers, built from those on their parts. */
#ifndef PN_COMPLEX_H
#define PN_COMPLEX_H

#include "ir/code.h"

/* Two instructions of one float type. A real number has no `im`: it is not a zero, as that would
   make NaN of an infinite product and lose the sign of a zero sum. */
typedef struct Complex {
  int re, im;
} Complex;

enum { NO_PART = -1 };

bool complex_takes(Op op);

/* Whether the result of such an operator is a float or a bool, and so has no `im`. */
bool complex_gives_real(Op op);

/* `b` is ignored by an operator of one operand. At least one operand has both parts. */
Complex complex_apply(Code *code, Op op, Complex a, Complex b);

/* `z ^ w`, with the same bits, where the real `w` is known to be `exponent`. */
Complex complex_known_power(Code *code, Complex z, int w, double exponent);

#endif
