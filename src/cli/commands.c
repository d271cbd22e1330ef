/* `perilune devices`, `perilune check` and `perilune cache`. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "device/cache.h"

static const char *push_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  return lua_tostring(L, -1);
}

static int push_result(lua_State *L, int module, const char *function) {
  lua_getfield(L, module, function);
  lua_call(L, 0, 1);
  return lua_gettop(L);
}

static void print_device(lua_State *L, int device) {
  const char *id = push_field(L, device, "id"), *name = push_field(L, device, "name");
  lua_getfield(L, device, "memory");
  lua_getfield(L, device, "fp64");
  printf("%-9s %7.1f GiB  %-3s  %s\n", id, lua_tonumber(L, -2) / (1 << 30),
         lua_toboolean(L, -1) ? "yes" : "no", name);
}

void list_devices(lua_State *L, int module) {
  int list = push_result(L, module, "devices");
  printf("%-9s %11s  %-3s  %s\n", "device", "memory", "f64", "name");
  for (int i = 1; lua_geti(L, list, i) != LUA_TNIL; i++) {
    print_device(L, list + 1);
    lua_settop(L, list);
  }
}

void check_devices(lua_State *L, int module) {
  const char *text = cli_text("src/cli/check.lua");
  if (luaL_loadbufferx(L, text, strlen(text), "=check", "t") != LUA_OK) lua_error(L);
  lua_pushvalue(L, module);
  lua_call(L, 1, 0);
}

static void survey(lua_State *L, int module, bool clearing) {
  const char *folder = push_field(L, push_result(L, module, "configure"), "cache_dir");
  CacheSize size;
  if (!*folder) puts("the disk cache is off");
  else if (!cache_survey(folder, clearing, &size))
    luaL_error(L, "cannot %s %s: %s", clearing ? "clear" : "read", folder, strerror(errno));
  else
    printf("%s: %s%" PRId64 " kernel%s, %.1f MiB\n", folder, clearing ? "removed " : "",
           size.kernels, size.kernels == 1 ? "" : "s", (double)size.bytes / (1 << 20));
}

void describe_cache(lua_State *L, int module) { survey(L, module, false); }
void clear_cache(lua_State *L, int module) { survey(L, module, true); }
