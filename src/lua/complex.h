/* Complex numbers as Lua values: tables {re =, im =} that share the engine's metatable. */
#ifndef PN_LUA_COMPLEX_H
#define PN_LUA_COMPLEX_H

#include "lua/engine.h"

/* Makes the metatable, and sets `im` in the table on top. */
void complex_open(lua_State *L, Engine *e);

bool is_complex_number(lua_State *L, const Engine *e, int index);
void push_complex(lua_State *L, const Engine *e, double re, double im);

/* Reads a number, a boolean or a complex number into one or two words, and gives its type. For any
   other value it gives NULL. */
const Type *read_number(Frame *f, int index, Word *words);

#endif
