/*
** Offset axes. Only handles, and the arrays that functions capture, have them. A binding sees them
** if it indexes; gets its arguments without them if they make no difference to it; and else raises.
*/
#ifndef PN_AXES_H
#define PN_AXES_H

#include "lua/frame.h"

/* Runs the frame's binding, when an argument has offset axes. */
int axes_run(Frame *f);

/* Whether the binding's `out` may have them. They are then ignored. */
bool axes_are_ignored(const Binding *binding);

_Noreturn void axes_refuse(Frame *f);

extern const Binding axes_bindings[];

#endif
