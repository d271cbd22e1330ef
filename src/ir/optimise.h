/* The optimiser. It takes the IR of a translated function, or lowered IR. */
#ifndef PN_OPTIMISE_H
#define PN_OPTIMISE_H

#include "ir/code.h"

/*
** Rewrites raw IR (see code.h) in place, keeping its INPUTs and OUTPUTs, its results to the bit,
** its writes, and the first site to raise. If the result would pass code->limit, it sets code->full
** and changes nothing. It fails for want of memory, or if settings.verify finds a fault.
*/
bool code_optimise(Context *cx, Code *code);

/* The same and more, for lowered IR: loops are peeled and unrolled, and lose their invariants and
   their checks. What of that would pass code->limit is left undone. */
bool code_optimise_lowered(Context *cx, Code *code);

/* Marks the float arithmetic of a function as `fastmath` allows,
   before or after it is optimised. */
void code_relax(Code *code);

/* A limit that leaves the passes all the room that they can use. */
static inline int code_room(int count) { return 4 * count + 1024; }

#endif
