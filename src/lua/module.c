/* Opening and closing the module. */
#include <unistd.h>

#include "array/lower.h"
#include "array/tensor.h"
#include "base/version.h"
#include "exec/job.h"
#include "lua/axes.h"
#include "lua/bind/numerics.h"
#include "lua/complex.h"
#include "lua/define.h"
#include "lua/engine.h"
#include "lua/peek.h"
#include "ops/fourier/planner.h"

/* Stack slots while the module opens. */
enum { ENGINE = 1, METHODS, MODULE };

/* Those of the first list are consumers; see engine.h. */
static const Binding *const consumer_families[] = {
    make_bindings,        array_bindings,    view_bindings,   stride_bindings, axes_bindings,
    elementwise_bindings, function_bindings, reduce_bindings, sort_bindings,   select_bindings,
    sparse_bindings,      product_bindings,  fourier_bindings};
static const Binding *const families[] = {setting_bindings, file_bindings, introspect_bindings,
                                          picture_bindings, help_bindings, defined_bindings};

/* The engine was made before any array, so Lua finalizes it after them all. */
static int close_engine(lua_State *L) {
  Engine *e = lua_touserdata(L, 1);
  Context *cx = &e->cx;
  e->open = false;
  temps_close(cx);
  planner_close(cx);
  lowering_close(cx);
  jobs_close(cx);
  kernels_close(cx);
  plan_close(cx);
  tensors_close(cx);
  type_close(cx);
  settings_close(cx);
  *cx = (Context){0};
  return 0;
}

static Engine *push_engine(lua_State *L) {
  Engine *e = lua_newuserdatauv(L, sizeof *e, 0);
  *e = (Engine){0};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_engine);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  if (!settings_open(&e->cx) || !machine_open(&e->cx)) luaL_error(L, "perilune: %s", e->cx.message);
  if (getentropy(&e->seed, sizeof e->seed) != 0) e->seed = (uint64_t)(clock_now() * 1e9);
  e->open = true;
  e->peeks = peek_is_possible(L);
  return e;
}

static void set_closure(lua_State *L, const char *name, lua_CFunction function) {
  lua_pushvalue(L, ENGINE);
  lua_pushcclosure(L, function, 1);
  lua_setfield(L, -2, name);
}

/* The registry keeps the metatable, and its closures keep the engine. */
static void make_metatable(lua_State *L, Engine *e) {
  lua_newtable(L);
  engine_set_consumers(L, e, array_metamethods);
  engine_set_consumers(L, e, view_metamethods);
  engine_set_consumers(L, e, operator_metamethods);
  set_closure(L, "__gc", engine_free_array);
  set_closure(L, "__close", engine_free_array);
  lua_pushliteral(L, "perilune array");
  lua_setfield(L, -2, "__name");
  e->metatable = lua_topointer(L, -1);
  e->metatable_ref = luaL_ref(L, LUA_REGISTRYINDEX);
}

static void push_functions(lua_State *L, Engine *e, const Binding *list) {
  lua_newtable(L);
  engine_set_bindings(L, e, list);
}

static void make_spares(lua_State *L, Engine *e) {
  lua_createtable(L, MAX_SPARES, 0);
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  e->spares_ref = luaL_ref(L, LUA_REGISTRYINDEX);
}

/* The methods are the module's own functions, in a table that scripts cannot change. */
static void push_module(lua_State *L, Engine *e) {
  lua_newtable(L);
  lua_pushvalue(L, METHODS);
  e->methods_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  lua_newtable(L);
  e->module = lua_topointer(L, MODULE);
  for (int k = 0; k < COUNT_OF(consumer_families); k++)
    engine_set_consumers(L, e, consumer_families[k]);
  for (int k = 0; k < COUNT_OF(families); k++) engine_set_bindings(L, e, families[k]);
  for (int op = FIRST_NAMED; op <= LAST_NAMED; op++) {
    engine_push_consumer(L, e, operator_binding((Op)op));
    lua_setfield(L, MODULE, op_info[op].name);
  }
  for (lua_pushnil(L); lua_next(L, MODULE); lua_rawset(L, METHODS)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
  lua_pushliteral(L, VERSION);
  lua_setfield(L, MODULE, "version");
  lua_pushvalue(L, MODULE);
  complex_open(L, e);
  lua_pop(L, 1);
}

static void run_parts(lua_State *L, Engine *e) {
  lua_pushvalue(L, METHODS);
  define_open(L);
  lua_pushvalue(L, METHODS);
  run_part(L, "src/lua/print.lua", 1);
  e->printer_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  lua_pushvalue(L, MODULE);
  push_functions(L, e, private_bindings);
  run_part(L, "src/lua/measure.lua", 2);
  e->report_ref = luaL_ref(L, LUA_REGISTRYINDEX);
}

void engine_push_module(lua_State *L) { lua_rawgetp(L, LUA_REGISTRYINDEX, families); }

/* A state has one engine, however often the module is required. */
__attribute__((visibility("default"))) int luaopen_perilune(lua_State *L) {
  luaL_checkversion(L);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, families) == LUA_TTABLE) return 1;
  lua_settop(L, 0);
  Engine *e = push_engine(L);
  make_spares(L, e);
  push_module(L, e);
  make_metatable(L, e);
  run_parts(L, e);
  push_functions(L, e, testing_bindings);
  lua_setfield(L, LUA_REGISTRYINDEX, "perilune.testing");
  push_functions(L, e, rank_bindings);
  lua_setfield(L, LUA_REGISTRYINDEX, "perilune.rank");
  lua_settop(L, MODULE);
  lua_pushvalue(L, MODULE);
  lua_rawsetp(L, LUA_REGISTRYINDEX, families);
  engine_register(L, e);
  return 1;
}
