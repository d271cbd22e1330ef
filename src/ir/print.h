/* IR as text, for pn.explain and for the verifier's messages. */
#ifndef PN_PRINT_H
#define PN_PRINT_H

#include "ir/code.h"

/* Adds a line for instruction number `i`, which need not be valid. */
void ins_print(Text *t, const Ins *ins, int i);

/* Adds valid code, with constants in place, loops indented, and what is known of each loop. */
void code_print(Text *t, const Ins *code, int count);

#endif
