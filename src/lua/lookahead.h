/*
** What the calling Lua function is about to do with a result, read from its next instructions.
**
** Lua counts no references, so a dead array would be found only by a later collection. Until then
** it would keep its buffer, and every write to what it reads would have to protect it. But most
** arrays are temporaries: the `a * b` of `a * b + c` lives in a register that one instruction
** reads. If that instruction is sure to call a binding that keeps nothing, the array can be freed
** right there.
*/
#ifndef PN_LOOKAHEAD_H
#define PN_LOOKAHEAD_H

#include "array/node.h"
#include "lua/frame.h"
#include "lua/peek.h"

/* If the one result of the running binding is a temporary, its last use: the program counter of the
   call that will take it. Otherwise NULL. */
const uint32_t *lookahead_last_use(lua_State *L, const Engine *e);

/* Stands for whatever call comes next, for a caller that is not written in Lua. */
extern const uint32_t lookahead_any_use;

/* Whether the running binding was called for this use. */
static inline bool lookahead_is_due(lua_State *L, const uint32_t *use) {
  if (use == &lookahead_any_use) return true;
  const LuaCall *caller = peek_call(L)->caller;
  return peek_proto(caller) && caller->pc == use;
}

/* When one is due: whether the caller wants no result of the running binding. */
bool lookahead_is_discarded(lua_State *L);

/* For a result that is no temporary. */
Outlook lookahead_outlook(lua_State *L);

#endif
