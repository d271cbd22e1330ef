/* A whole program as C. Its entry is `int run(Host *)`, which gives 0 or the site that raised. */
#ifndef PN_CODEGEN_PROGRAM_H
#define PN_CODEGEN_PROGRAM_H

#include "ir/code.h"

/* Its buffer n holds all the elements, of every array, whose Scalar is n. */
void program_write(Text *t, const Ins *code, int count);

#endif
