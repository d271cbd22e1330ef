/*
** Shortcuts for the calls that small statements are made of. Each does the usual case of a binding,
** with nothing that can raise once it has begun, and so needs no lua_pcall. Any other case, and
** every error, goes to the binding, which alone says what the call means.
*/
#ifndef PN_QUICK_H
#define PN_QUICK_H

#include "lua/frame.h"

/* The upvalues of a binding's closure. */
enum { UP_ENGINE = 1, UP_BINDING, UP_SPARES, UP_METHODS };

/* The function that stands for a binding in Lua, if it has a shortcut; else NULL. */
lua_CFunction quick_entry(const Binding *binding);
bool is_quick_entry(lua_CFunction function);

#endif
