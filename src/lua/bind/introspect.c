/* Looking inside: profiles, explanations, memory and time. */
#include "array/explain.h"
#include "array/write.h"
#include "device/profile.h"
#include "lua/argument.h"
#include "lua/program/compile.h"
#include "lua/text.h"

static int evaluate(Frame *f) {
  for (int i = 1; i <= lua_gettop(f->L); i++) {
    const Array *x = frame_indexed(f, i);
    if (x) frame_check(f, array_eval(f->cx, x));
  }
  return 0;
}

static int settle(Frame *f) {
  evaluate(f);
  frame_check(f, machine_wait(f->cx));
  return 0;
}

static void push_kernels(lua_State *L, const Profile *p) {
  lua_createtable(L, p->count, 0);
  for (int k = 0; k < p->count; k++) {
    lua_createtable(L, 0, 3);
    set_string(L, "name", p->rows[k].name);
    set_integer(L, "calls", p->rows[k].calls);
    set_number(L, "seconds", p->rows[k].seconds);
    lua_rawseti(L, -2, k + 1);
  }
}

static void push_counts(lua_State *L, const Counters *before, const Counters *after) {
  lua_createtable(L, 0, 10);
  set_integer(L, "launches", after->launches - before->launches);
  set_integer(L, "compiles", after->compiles - before->compiles);
  set_integer(L, "allocations", after->allocations - before->allocations);
  set_integer(L, "bytes", after->bytes - before->bytes);
  set_integer(L, "syncs", after->syncs - before->syncs);
  set_integer(L, "uploads", after->uploads - before->uploads);
  set_integer(L, "downloads", after->downloads - before->downloads);
}

/* Calls the function at index 1, then hands its results to the one at index 2. Being a call of its
   own, that one can be tried again without running the first twice. */
static int call_and_evaluate(lua_State *L) {
  lua_insert(L, 1);
  lua_call(L, 0, LUA_MULTRET);
  lua_call(L, lua_gettop(L) - 1, 0);
  return 0;
}

static int profile(Frame *f) {
  static const Binding finish = {"profile", evaluate, 0};
  lua_State *L = f->L;
  Context *cx = f->cx;
  Profile p;
  check_function(f, 1);
  check_no_more(f, 1);
  lua_pushcfunction(L, call_and_evaluate);
  lua_pushvalue(L, 1);
  engine_push_binding(L, f->engine, &finish);
  profile_begin(cx, &p);
  Counters before = cx->counters;
  double start = clock_now();
  int status = lua_pcall(L, 2, 0, 0);
  double returned = clock_now();
  Counters after = cx->counters;
  bool ended = profile_end(cx, &p);
  double seconds = clock_now() - start;
  if (status != LUA_OK) return lua_error(L);
  if (!ended) frame_error(f, "%s", cx->message);
  push_counts(L, &before, &after);
  set_number(L, "seconds", seconds);
  set_number(L, "host_seconds", returned - start - (after.blocked - before.blocked));
  push_kernels(L, &p);
  lua_setfield(L, -2, "kernels");
  lua_rawgeti(L, LUA_REGISTRYINDEX, f->engine->report_ref);
  lua_setmetatable(L, -2);
  return 1;
}

static int explain(Frame *f) {
  if (lua_isfunction(f->L, 1)) return program_explain(f);
  const Array *x = check_array(f, 1);
  check_options(f, 2, TAKES(device));
  Text *t = push_text(f);
  frame_check(f, array_explain(f->cx, x, t));
  lua_pushlstring(f->L, t->at, t->length);
  return 1;
}

static int memory(Frame *f) {
  check_no_more(f, 1);
  const Device *d = lua_isnoneornil(f->L, 1) ? device_default(f->cx) : check_device(f, 1);
  frame_check(f, d);
  Usage usage = d->usage;
  lua_createtable(f->L, 0, 3);
  set_integer(f->L, "live", usage.live);
  set_integer(f->L, "pooled", usage.pooled);
  set_integer(f->L, "peak", usage.peak);
  return 1;
}

static int read_clock(Frame *f) {
  lua_pushnumber(f->L, clock_now());
  return 1;
}

const Binding introspect_bindings[] = {{"profile", profile, 0},         {"explain", explain, 0},
                                       {"compile", program_compile, 0}, {"memory", memory, 0},
                                       {"clock", read_clock, 0},        {0}};

const Binding private_bindings[] = {{"settle", settle, 0}, {0}};
