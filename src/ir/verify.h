/* Checks of the rules in code.h. A failure names the rule, and prints the code around the fault. */
#ifndef PN_VERIFY_H
#define PN_VERIFY_H

#include "ir/code.h"

bool code_verify_raw(Context *cx, const Ins *code, int count);

/* Also checks that the code is in normal form. `after` names what made it. */
bool code_verify(Context *cx, const Ins *code, int count, const char *after);

#endif
