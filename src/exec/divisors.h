/*
** Division by an integer that is fixed for a launch. It becomes a multiplication and shifts, by
** numbers that are worked out here and passed as parameters; see prelude/divide.h.
*/
#ifndef PN_DIVISORS_H
#define PN_DIVISORS_H

#include "exec/plan.h"

/* Gives each such IDIV and MOD of the element an `n`; see code.h. */
void divisors_prepare(Plan *p);

#endif
