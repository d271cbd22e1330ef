/* For specs: IR that is written by hand. */
#ifndef PN_ASSEMBLE_H
#define PN_ASSEMBLE_H

#include "lua/frame.h"

/* assemble(x, instructions, messages, optimise) maps a function with one result over x. An
   instruction is {name, type, n, a, b, c}. Operands count from 0, and for a CONST `a` is the
   number. It is no part of the module: the code is trusted to stay within its locals. */
int assemble_map(Frame *f);

#endif
