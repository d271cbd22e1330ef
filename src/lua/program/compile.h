/* pn.compile, and the functions that it gives. */
#ifndef PN_PROGRAM_COMPILE_H
#define PN_PROGRAM_COMPILE_H

#include "lua/frame.h"

int program_compile(Frame *f);

/* If the value at a stack index came from pn.compile, replaces it by the function that it does. */
void program_unwrap(lua_State *L, int index);

/* pn.explain, for such a function and its arguments. */
int program_explain(Frame *f);

#endif
