/*
** A routine with loops, in C, for GANG neighbouring elements at once; see ir/lanes.h. It returns 0,
** unless some element would raise or too few are still looping. The caller then takes them one by
** one.
*/
#ifndef PN_GANG_H
#define PN_GANG_H

#include "codegen/routine.h"
#include "ir/lanes.h"

/* If the routine gains by it, this defines GANG, VARYING_INPUTS(X), and gang(PARAMS, in, ins, outs,
   credit). `in` is the first lane's, and `ins` has only the fields that vary. `inputs` has the
   Variance of each INPUT. */
void gang_write(Text *t, const Routine *r, const uint8_t *inputs);

#endif
