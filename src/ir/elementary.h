/* Elementary and special functions of real floats, right over the whole range of their type. */
#ifndef PN_ELEMENTARY_H
#define PN_ELEMENTARY_H

#include "ir/code.h"

/* An operator whose rule is FLOATING, on operands of one float type. */
int elementary_apply(Code *code, Op op, int a, int b);

/* `a ^ b`, where `b` is known to hold `exponent`. Common ones need no call of the library. */
int elementary_known_power(Code *code, int a, int b, double exponent);

#endif
