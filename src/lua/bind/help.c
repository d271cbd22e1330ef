/* pn.help. The reference is read at each call, so a state that never asks pays nothing. */
#include <string.h>

#include "base/embedded.h"
#include "lua/argument.h"

static int read_text(lua_State *L) {
  lua_pushstring(L, embedded_text(lua_tostring(L, 1)));
  return 1;
}

/* Replaces a function of the module, which is the only argument, with its name. */
static void name_function(Frame *f) {
  lua_State *L = f->L;
  engine_push_module(L);
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) {
    if (!lua_rawequal(L, 1, -1) || lua_type(L, -2) != LUA_TSTRING) continue;
    lua_copy(L, -2, 1);
    lua_settop(L, 1);
    return;
  }
  frame_error(f, "that function is not Perilune's; pn.help() lists those that are");
}

static int help(Frame *f) {
  lua_State *L = f->L;
  check_no_more(f, 1);
  lua_settop(L, 1);
  if (lua_isfunction(L, 1)) name_function(f);
  const char *name = engine_handle(L, f->engine, 1) ? "Array"
                     : lua_isnil(L, 1)              ? ""
                                                    : check_string(f, 1, "the name");
  lua_pushcfunction(L, read_text);
  run_part(L, "src/lua/reference.lua", 1);
  run_part(L, "src/lua/foreign.lua", 0);
  run_part(L, "src/lua/help.lua", 2);
  lua_pushlstring(L, name, strnlen(name, 100));
  lua_call(L, 1, 2);
  if (lua_isnil(L, -2)) frame_error(f, "%s", lua_tostring(L, -1));
  lua_pop(L, 1);
  return 1;
}

const Binding help_bindings[] = {{"help", help, 0}, {0}};
