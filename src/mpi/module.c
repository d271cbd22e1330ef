/*
** Opens perilune.mpi. The parts written in Lua get the functions below, which work on the memory
** that the core's "perilune.rank" functions give. Those that agree return the verdict if it fails.
*/
#include <string.h>

#include "lua/engine.h"
#include "mpi/merge.h"
#include "mpi/transfer.h"
#include "perilune.h"

static const char *const parts[] = {"src/mpi/call.lua",  "src/mpi/split.lua", "src/mpi/move.lua",
                                    "src/mpi/array.lua", "src/mpi/map.lua",   "src/mpi/reduce.lua",
                                    "src/mpi/scan.lua",  "src/mpi/sort.lua",  "src/mpi/file.lua"};

/* The upvalue of each function. The counts are for specs. */
typedef struct Link {
  int limit;
  int64_t agreements, sent;
} Link;

static Link *link_of(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

static const World *check_world(lua_State *L) {
  const char *reason;
  const World *w = world_open(&reason);
  if (!w) luaL_error(L, "perilune.mpi: %s", reason);
  return w;
}

static int give_verdict(lua_State *L, bool agreed, const Verdict *v) {
  link_of(L)->agreements++;
  lua_pushstring(L, agreed ? NULL : v->text);
  return 1;
}

/* agree(call, failure, plan) */
static int agree(lua_State *L) {
  size_t n;
  Verdict v;
  const char *plan = luaL_optlstring(L, 3, "", &n);
  RankReport report = {luaL_checkstring(L, 1), luaL_optstring(L, 2, NULL),
                       .plan = world_hash(plan, n)};
  return give_verdict(L, world_agree(check_world(L), report, &v), &v);
}

static int64_t integer_at(lua_State *L, int table, int key) {
  lua_rawgeti(L, table, key);
  int64_t v = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return v;
}

/* Reads a table from ranks to {skipped, count}, in units of `size` bytes. */
static TransferExtent *read_spans(lua_State *L, const World *w, int index, int64_t size) {
  TransferExtent *spans = lua_newuserdatauv(L, w->size * sizeof *spans, 0);
  for (int rank = 0; rank < w->size; rank++) {
    spans[rank] = (TransferExtent){0};
    if (lua_rawgeti(L, index, rank) == LUA_TTABLE)
      spans[rank] = (TransferExtent){integer_at(L, -1, 1) * size, integer_at(L, -1, 2) * size};
    lua_pop(L, 1);
  }
  return spans;
}

/* The arguments are the call, the size of a unit, two addresses, what is received, and what is
   sent. MPI wants an address even where there are no bytes. */
static Transfer read_transfer(lua_State *L, bool sends) {
  static char nothing[2];
  const World *w = check_world(L);
  int64_t size = luaL_checkinteger(L, 2);
  char *from = lua_touserdata(L, 3), *to = lua_touserdata(L, 4);
  Transfer t = {w, luaL_checkstring(L, 1), .limit = link_of(L)->limit};
  t.from = (Side){from ? from : nothing, sends ? read_spans(L, w, 6, size) : NULL};
  t.to = (Side){to ? to : nothing + 1, read_spans(L, w, 5, size)};
  t.room = lua_newuserdatauv(L, transfer_room(w), 0);
  return t;
}

static int exchange(lua_State *L) {
  Verdict v;
  Transfer t = read_transfer(L, true);
  for (int rank = 0; rank < t.world->size; rank++)
    if (rank != t.world->rank) link_of(L)->sent += t.from.spans[rank].size;
  return give_verdict(L, transfer_exchange(&t, &v), &v);
}

static int gather(lua_State *L) {
  Verdict v;
  Transfer t = read_transfer(L, false);
  link_of(L)->sent += t.to.spans[t.world->rank].size * (t.world->size - 1);
  return give_verdict(L, transfer_gather(&t, &v), &v);
}

/* merge(kind, size, rev, from, to, skipped, na, nb) */
static int merge(lua_State *L) {
  Numbers o = {*luaL_checkstring(L, 1), (int)luaL_checkinteger(L, 2), lua_toboolean(L, 3)};
  char *from = lua_touserdata(L, 4), *to = lua_touserdata(L, 5);
  int64_t start = luaL_checkinteger(L, 6) * o.size;
  merge_runs(o, from + start, luaL_checkinteger(L, 7), luaL_checkinteger(L, 8), to + start);
  return 0;
}

static int set_limit(lua_State *L) {
  link_of(L)->limit = (int)luaL_checkinteger(L, 1);
  return 0;
}

/* Gives the agreements made, and the bytes sent to other ranks, since it was last called. */
static int traffic(lua_State *L) {
  Link *link = link_of(L);
  lua_pushinteger(L, link->agreements);
  lua_pushinteger(L, link->sent);
  link->agreements = link->sent = 0;
  return 2;
}

static void set_number_field(lua_State *L, const char *name, int v) {
  lua_pushinteger(L, v);
  lua_setfield(L, -2, name);
}

static void push_link(lua_State *L, const World *w) {
  static const luaL_Reg functions[] = {{"agree", agree},
                                       {"exchange", exchange},
                                       {"gather", gather},
                                       {"merge", merge},
                                       {"limit", set_limit},
                                       {"traffic", traffic},
                                       {0}};
  lua_newtable(L);
  *(Link *)lua_newuserdatauv(L, sizeof(Link), 0) = (Link){.limit = 1 << 30};
  luaL_setfuncs(L, functions, 1);
  set_number_field(L, "rank", w->rank);
  set_number_field(L, "size", w->size);
  set_number_field(L, "turn", w->turn);
  set_number_field(L, "neighbours", w->neighbours);
  set_number_field(L, "cores", w->cores);
  set_number_field(L, "sharers", w->sharers);
}

/* A host that has opened the core need not have `require`. */
static void push_core(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  bool loaded = lua_getfield(L, -1, "perilune") == LUA_TTABLE;
  lua_remove(L, -2);
  if (loaded) return;
  lua_pop(L, 1);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "perilune");
  lua_call(L, 1, 1);
}

/* The parts share one table, which specs find in the registry. */
PERILUNE_API int luaopen_perilune_mpi(lua_State *L) {
  luaL_checkversion(L);
  lua_settop(L, 0);
  lua_newtable(L);
  push_core(L);
  lua_setfield(L, 1, "pn");
  lua_getfield(L, LUA_REGISTRYINDEX, "perilune.rank");
  lua_setfield(L, 1, "core");
  push_link(L, check_world(L));
  lua_setfield(L, 1, "link");
  for (int k = 0; k < COUNT_OF(parts); k++) {
    lua_pushvalue(L, 1);
    run_part(L, parts[k], 1);
    lua_pop(L, 1);
  }
  lua_pushvalue(L, 1);
  lua_setfield(L, LUA_REGISTRYINDEX, "perilune.mpi");
  lua_getfield(L, 1, "module");
  return 1;
}
