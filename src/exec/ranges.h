/*
** Arithmetic on narrow integers is mostly done in i64, as Lua's numbers are. Where the types and
** this launch's parameters keep it within i32, it is marked NARROWED, and goes twice as many to a
** vector.
*/
#ifndef PN_RANGES_H
#define PN_RANGES_H

#include "exec/plan.h"

void ranges_narrow(Plan *p);

#endif
