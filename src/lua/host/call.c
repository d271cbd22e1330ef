/* Calls from the host, which may have no pcall around it. */
#include "lua/host/host.h"

static int call_protected(lua_State *L) {
  const Binding *binding = lua_touserdata(L, 1);
  Engine *e = engine_of(L);
  if (!e) return luaL_error(L, "%s: Perilune is not open in this state", binding->name);
  engine_push_binding(L, e, binding);
  lua_replace(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

int host_call(lua_State *L, const Binding *binding, void *arg, int index, int results) {
  bool absent = !index || lua_isnone(L, index);
  if (!absent) index = lua_absindex(L, index);
  if (!lua_checkstack(L, 4)) {
    lua_pushnil(L);
    return LUA_ERRMEM;
  }
  lua_pushcfunction(L, call_protected);
  lua_pushlightuserdata(L, (void *)binding);
  lua_pushlightuserdata(L, arg);
  if (absent) lua_pushnil(L);
  else lua_pushvalue(L, index);
  return lua_pcall(L, 3, results, 0);
}

int host_finish(lua_State *L, const Binding *binding, void *arg) {
  Engine *e = engine_of(L);
  if (e) e->cx.watch.writing++;
  int status = host_call(L, binding, arg, 0, 0);
  if (e) e->cx.watch.writing--;
  return status;
}

const Array *host_array(Frame *f) {
  const Array *x = frame_array(f, 2);
  if (!x) frame_error(f, "the stack index holds %s, not an array", luaL_typename(f->L, 2));
  return x;
}
