/* The Lua module "faults". */
#include <dirent.h>
#include <lauxlib.h>
#include <linux/capability.h>
#include <lualib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "faults.h"
#include "perilune.h"

Held faults_held;
int faults_haste = 1;
bool faults_stranger;

/* Calls of `kind` fail from the `first` to the `last`. */
static struct {
  Kind kind;
  lua_Integer first, last;
  atomic_long calls;
  perilune_Engine *engine; /* to interrupt */
} plan;

/* An interrupt comes at an allocation or a system call, which itself succeeds. */
bool faults_due(Kind kind) {
  bool interrupts = plan.kind == INTERRUPT && kind != KILL;
  if ((kind != plan.kind && !interrupts) || !plan.last) return false;
  long call = ++plan.calls;
  bool due = call >= plan.first && call <= plan.last;
  if (due && interrupts) perilune_interrupt(plan.engine);
  return due && !interrupts;
}

static lua_Alloc plain_allocator;

static void *allocate(void *data, void *block, size_t old, size_t n) {
  bool grows = n > (block ? old : 0);
  return grows && faults_due(LUA) ? NULL : plain_allocator(data, block, old, n);
}

/* try(kind, first, last, f) gives whether any call failed, then what pcall(f) gives. */
static int try(lua_State *L) {
  static const char *const kinds[] = {"host",   "lua",    "system",    "kill",
                                      "device", "driver", "interrupt", NULL};
  plan.kind = (Kind)luaL_checkoption(L, 1, NULL, kinds);
  plan.engine = plan.kind == INTERRUPT ? perilune_engine(L) : NULL;
  if (plan.kind == INTERRUPT && !plan.engine) return luaL_error(L, "perilune is not open");
  plan.first = luaL_checkinteger(L, 2);
  plan.last = luaL_checkinteger(L, 3);
  plan.calls = 0;
  lua_settop(L, 4);
  bool ok = lua_pcall(L, 0, LUA_MULTRET, 0) == LUA_OK;
  plan.last = 0;
  if (plan.engine) perilune_cancel_interrupt(plan.engine);
  lua_pushboolean(L, plan.calls >= plan.first);
  lua_replace(L, 2);
  lua_pushboolean(L, ok);
  lua_replace(L, 3);
  return lua_gettop(L) - 1;
}

/* Lua passes over a finalizer that it has no memory to call, with a warning. */
static lua_Integer lost_finalizers;

static void hear(void *data, const char *message, int more) {
  (void)data, (void)more;
  lost_finalizers += strstr(message, "not enough memory") != NULL;
}

static int lost(lua_State *L) {
  lua_pushinteger(L, lost_finalizers);
  return 1;
}

int luaopen_faults(lua_State *L);

static void copy_values(lua_State *from, int first, lua_State *to) {
  for (int k = first; k <= lua_gettop(from); k++) {
    if (lua_isinteger(from, k)) lua_pushinteger(to, lua_tointeger(from, k));
    else if (lua_isboolean(from, k)) lua_pushboolean(to, lua_toboolean(from, k));
    else lua_pushstring(to, lua_tostring(from, k));
  }
}

/* run(chunk, ...) is pcall in a state of its own, which has this module as a global, and is then
   closed. Only integers, booleans and text cross. */
static int run(lua_State *L) {
  size_t length;
  void *data;
  const char *chunk = luaL_checklstring(L, 1, &length);
  int given = lua_gettop(L);
  plain_allocator = lua_getallocf(L, &data);
  lua_State *inner = lua_newstate(allocate, data);
  lua_setwarnf(inner, hear, NULL);
  luaL_openlibs(inner);
  luaL_requiref(inner, "faults", luaopen_faults, true);
  lua_settop(inner, 0);
  int status = luaL_loadbuffer(inner, chunk, length, "=chunk");
  if (status == LUA_OK) copy_values(L, 2, inner);
  if (status == LUA_OK) status = lua_pcall(inner, given - 1, LUA_MULTRET, 0);
  lua_pushboolean(L, status == LUA_OK);
  copy_values(inner, 1, L);
  lua_close(inner);
  return lua_gettop(L) - given;
}

static int count_descriptors(void) {
  int count = 0;
  DIR *dir = opendir("/proc/self/fd");
  while (dir && readdir(dir)) count++;
  if (dir) closedir(dir);
  return count;
}

static int held(lua_State *L) {
  const Held *h = &faults_held;
  lua_pushfstring(L, "%I blocks, %I mapped bytes, %I threads, %I libraries, %I objects, %d files",
                  (lua_Integer)h->blocks, (lua_Integer)h->mapped_bytes, (lua_Integer)h->threads,
                  (lua_Integer)h->libraries, (lua_Integer)h->driver_objects, count_descriptors());
  return 1;
}

static int hurry(lua_State *L) {
  faults_haste = (int)luaL_checkinteger(L, 1);
  return 0;
}

static int pose_as_stranger(lua_State *L) {
  (void)L;
  faults_stranger = true;
  return 0;
}

/* Gives up all capabilities, so that permissions bind even root. */
static int obey_permissions(lua_State *L) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
  return syscall(SYS_capset, &header, none) == 0 ? 0 : luaL_error(L, "capset failed");
}

/* From here on `require "perilune"` gives the engine that is linked in. */
__attribute__((visibility("default"))) int luaopen_faults(lua_State *L) {
  static const luaL_Reg functions[] = {{"try", try},
                                       {"run", run},
                                       {"held", held},
                                       {"lost", lost},
                                       {"hurry", hurry},
                                       {"pose_as_stranger", pose_as_stranger},
                                       {"obey_permissions", obey_permissions},
                                       {NULL, NULL}};
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, luaopen_perilune);
  lua_setfield(L, -2, "perilune");
  luaL_newlib(L, functions);
  return 1;
}
