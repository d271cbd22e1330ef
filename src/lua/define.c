#include "lua/define.h"

#include <string.h>

#include "lua/argument.h"
#include "lua/bind/numerics.h"

/* device_id(name): what x:device() gives for an array there. */
static int device_id(Frame *f) {
  lua_pushstring(f->L, check_device(f, 1)->id);
  return 1;
}

static const Binding own_bindings[] = {{"device_id", device_id, 0}, {0}};

/* Bindings that only the definitions see, as `lib.private`. */
static const Binding *const private_families[] = {own_bindings, primitive_bindings,
                                                  algebra_bindings, private_bindings};

/* Keys in the registry. */
static const char functions_key, library_key;

void define_open(lua_State *L) { lua_rawsetp(L, LUA_REGISTRYINDEX, &functions_key); }

/* run_file(name, lib) */
static int run_file(lua_State *L) {
  const char *path = lua_pushfstring(L, "src/lua/library/%s.lua", lua_tostring(L, 1));
  lua_pushvalue(L, 2);
  run_part(L, path, 1);
  return 1;
}

void define_push_library(Frame *f) {
  lua_State *L = f->L;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &library_key) == LUA_TTABLE) return;
  lua_pop(L, 1);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &functions_key);
  lua_newtable(L);
  for (int k = 0; k < COUNT_OF(private_families); k++)
    engine_set_bindings(L, f->engine, private_families[k]);
  lua_pushcfunction(L, run_file);
  run_part(L, "src/lua/define.lua", 3);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &library_key);
}

/* A message from within a definition begins with a line of it and, if an inner call raised, with
   that call's name. Neither means anything to the user. Gives NULL for any other message. */
static const char *cause_of(const char *message) {
  if (strncmp(message, OWN_PLACE, strlen(OWN_PLACE)) != 0) return NULL;
  const char *cause = strchr(message, ' ');
  if (!cause) return NULL;
  cause++;
  size_t word = strcspn(cause, " ");
  if (word > 0 && cause[word - 1] == ':' && cause[word]) cause += word + 1;
  const char *deeper = cause_of(cause);
  return deeper ? deeper : cause;
}

int define_raise(Frame *f) {
  const char *cause = lua_type(f->L, -1) == LUA_TSTRING ? cause_of(lua_tostring(f->L, -1)) : NULL;
  if (!cause) return lua_error(f->L);
  frame_error(f, "%s", cause);
}

int define_call(Frame *f, const char *file, const char *name) {
  lua_State *L = f->L;
  int count = lua_gettop(L);
  f->shares_arguments = true;
  for (int i = 1; i <= count; i++)
    if (engine_handle(L, f->engine, i)) check_array(f, i);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  define_push_library(f);
  lua_getfield(L, -1, "call");
  lua_remove(L, -2);
  lua_pushstring(L, file);
  lua_pushstring(L, name);
  lua_rotate(L, 1, 3);
  if (lua_pcall(L, count + 2, LUA_MULTRET, 0) == LUA_OK) return lua_gettop(L);
  return define_raise(f);
}

int run_definition(Frame *f) {
  return define_call(f, definition_files[f->binding->variant], f->binding->name);
}
