/*
** The translator is an abstract interpreter. It runs a function's instructions on values that
** stand for IR (value.h), inlining its calls. It follows one path at a time, in the order of the
** code. A jump leaves an edge that holds the state, and the edges are joined where they land.
**
** A pass is optimistic: it takes a loop to change only what it was seen to change, an object to
** stay virtual, and a slot to hold only what was stored in it. Where that proves wrong, the pass
** notes the truth and another pass follows. What is noted only grows, so the passes end.
**
** Operations take their operands from the top of the stack and leave their results there, as Lua's
** own API does. A join, a call or an escape may replace any value, so none is held across those.
*/
#ifndef PN_TRANSLATOR_H
#define PN_TRANSLATOR_H

#include "lua/translate/captured.h"
#include "lua/translate/cases.h"
#include "lua/translate/core.h"
#include "lua/translate/emit.h"
#include "lua/translate/object.h"
#include "lua/translate/operation.h"
#include "lua/translate/path.h"
#include "lua/translate/run.h"

#endif
