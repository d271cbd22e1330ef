/* Running a binding: protection, a second try for want of memory, and the ends of temporaries. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "array/fusion.h"
#include "array/loan.h"
#include "array/tensor.h"
#include "base/guard.h"
#include "base/watch.h"
#include "lua/axes.h"
#include "lua/handle.h"
#include "lua/quick.h"

/* The arguments that are looked at for a last use. */
enum { MAX_EXPIRING = 32 };

static _Noreturn void raise_own(Frame *f, const char *message) {
  luaL_checkstack(f->L, 1, NULL);
  lua_pushstring(f->L, message);
  f->raised = true;
  lua_error(f->L);
  __builtin_unreachable();
}

void frame_error(Frame *f, const char *format, ...) {
  char message[sizeof f->cx->message];
  va_list args;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  raise_own(f, message);
}

void frame_raise(Frame *f) {
  f->out_of_memory = f->cx->out_of_memory;
  frame_error(f, "%s", f->cx->message);
}

const Array *frame_indexed(Frame *f, int index) {
  const Array *x = engine_handle(f->L, f->engine, index);
  if (!x) return NULL;
  if (!x->storage) frame_error(f, "the array has been freed");
  if (x->storage->loan) frame_check(f, loan_check(f->cx, x->storage));
  x = array_temp(f->cx, x);
  frame_check(f, x);
  return x;
}

const Array *frame_array(Frame *f, int index) {
  const Array *x = frame_indexed(f, index);
  if (x && x->first && !f->takes_axes) axes_refuse(f);
  return x;
}

/* It names the innermost line that is the user's. */
void engine_warn(lua_State *L, Engine *e) {
  lua_Debug caller;
  char place[LUA_IDSIZE + 32] = "";
  for (int level = 1; !*place && lua_getstack(L, level, &caller); level++)
    if (lua_getinfo(L, "Sl", &caller) && caller.currentline > 0 &&
        strcmp(caller.source, "=perilune") != 0)
      snprintf(place, sizeof place, "%s:%d: ", caller.short_src, caller.currentline);
  lua_warning(L, "perilune: ", 1);
  lua_warning(L, place, 1);
  lua_warning(L, e->cx.warning, 0);
  e->cx.warning[0] = '\0';
}

static void unpin(Engine *e) {
  e->unpins = false;
  e->stranded = 0;
  fusion_unpin(&e->cx);
}

static int run_binding(lua_State *L) {
  Frame *f = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return f->has_axes ? axes_run(f) : f->binding->run(f);
}

/* Runs on copies of the arguments, which stay for a second try. */
static int attempt(Frame *f, int count) {
  lua_State *L = f->L;
  const struct Temp *mark = f->cx->temps;
  Hints outer = f->cx->hints;
  HostGuard host;
  lua_pushcfunction(L, run_binding);
  for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
  lua_pushlightuserdata(L, f);
  f->cx->hints = (Hints){0};
  f->raised = f->out_of_memory = false;
  f->result = NULL;
  if (f->cx->exports) tensors_reap(f->cx);
  guard_enter(&host);
  if (f->engine->unpins) unpin(f->engine);
  int status = lua_pcall(L, count + 1, LUA_MULTRET, 0);
  guard_leave(&host);
  f->cx->hints = outer;
  temps_release(f->cx, mark);
  return status;
}

/* A metamethod goes by its operator. */
static const char *display_name(const Binding *b) {
  if (b->name[0] != '_') return b->name;
  return b->variant >= 0 ? op_info[b->variant].name : "array";
}

/* Raises for an interrupt, or with the message on top. */
static int raise_named(lua_State *L, Engine *e, const Binding *binding) {
  if (watch_take(&e->cx)) return luaL_error(L, "%s: interrupted", display_name(binding));
  if (lua_topointer(L, 1) == e->module && binding->name[0] != '_')
    return luaL_error(L, "%s: write pn.%s, with a dot and not a colon", binding->name,
                      binding->name);
  return luaL_error(L, "%s: %s", display_name(binding), lua_tostring(L, -1));
}

int engine_fail(lua_State *L, const Binding *binding) {
  Engine *e = lua_touserdata(L, lua_upvalueindex(UP_ENGINE));
  lua_pushstring(L, e->cx.message);
  return raise_named(L, e, binding);
}

static bool has_function(lua_State *L, int count) {
  for (int i = 1; i <= count; i++)
    if (lua_isfunction(L, i)) return true;
  return false;
}

/* Lua's own heap may have run out for what arrays and the pool hold. Only a consumer that was given
   no function is sure to have run none of the user's code by then. */
static bool may_retry(const Frame *f, int status, int count, bool consumes) {
  if (status == LUA_OK || f->cx->watch.stopped) return false;
  return f->out_of_memory ||
         (status == LUA_ERRMEM && consumes && !f->shares_arguments && !has_function(f->L, count) &&
          device_cpu(f->cx)->usage.pooled + f->cx->held > 0);
}

static int run_twice(Frame *f, int count, bool consumes) {
  int status = attempt(f, count);
  if (!may_retry(f, status, count, consumes)) return status;
  lua_settop(f->L, count);
  collector_collect(f->L, f->engine);
  if (status == LUA_ERRMEM) machine_trim(f->cx);
  f->engine->unpins = true;
  return attempt(f, count);
}

/* A bit for each argument that is used for the last time. A table with a metatable may be an
   operand of another kind, whose own code is then given the arrays. */
static uint32_t take_arguments(Frame *f, int count) {
  uint32_t expiring = 0;
  for (int i = 1; i <= count; i++) {
    Handle *h = handle_at(f->L, f->engine, i);
    f->has_axes |= h && h->array.storage && h->array.first;
    if (h && handle_take(f->L, h)) {
      if (i <= MAX_EXPIRING) expiring |= (uint32_t)1 << (i - 1);
      else handle_keep(h);
    } else if (!h && lua_istable(f->L, i) && lua_getmetatable(f->L, i)) {
      lua_pop(f->L, 1);
      f->shares_arguments = true;
    }
  }
  return expiring;
}

static bool is_returned(lua_State *L, int index, int count) {
  for (int i = lua_gettop(L); i > count; i--)
    if (lua_rawequal(L, i, index)) return true;
  return false;
}

static void end_arguments(const Frame *f, int count, uint32_t expiring, bool drops) {
  lua_State *L = f->L;
  for (; expiring; expiring &= expiring - 1) {
    int index = __builtin_ctz(expiring) + 1;
    Handle *h = lua_touserdata(L, index);
    if (!drops || is_returned(L, index, count)) handle_keep(h);
    else handle_drop(L, f->engine, h, index, lua_upvalueindex(UP_SPARES));
  }
}

/* Only a call that has made an array pays for the collector, so a write never starts it. */
static int call(lua_State *L, const Binding *binding, bool consumes) {
  Engine *e = lua_touserdata(L, lua_upvalueindex(UP_ENGINE));
  Frame f = {.L = L, .cx = &e->cx, .engine = e, .binding = binding};
  int count = lua_gettop(L);
  if (!e->open) return luaL_error(L, "%s: the Lua state is closing", binding->name);
  if (count + 2 > LUA_MINSTACK) luaL_checkstack(L, count + 2, "too many arguments");
  uint32_t expiring = take_arguments(&f, count);
  if (!consumes || f.shares_arguments) end_arguments(&f, count, expiring, false);
  int status = run_twice(&f, count, consumes), results = lua_gettop(L) - count;
  bool ok = status == LUA_OK && !e->cx.watch.stopped;
  bool has_room = lua_checkstack(L, 4);
  bool is_private = ok && has_room && consumes && !f.shares_arguments;
  end_arguments(&f, count, expiring, is_private);
  if (e->cx.warning[0]) engine_warn(L, e);
  if (!ok) return f.raised || e->cx.watch.stopped ? raise_named(L, e, binding) : lua_error(L);
  if (!f.result || !has_room) return results;
  if (is_private && results == 1 && lua_touserdata(L, -1) == f.result) {
    f.result->last_use = lookahead_last_use(L, e);
    if (!f.result->last_use) handle_foresee(L, e, f.result);
  }
  collector_pace(L, e);
  return results;
}

int engine_call(lua_State *L, const Binding *binding) { return call(L, binding, false); }
int engine_consume(lua_State *L, const Binding *binding) { return call(L, binding, true); }

static int call_binding(lua_State *L) {
  return engine_call(L, lua_touserdata(L, lua_upvalueindex(UP_BINDING)));
}

static int call_consumer(lua_State *L) {
  return engine_consume(L, lua_touserdata(L, lua_upvalueindex(UP_BINDING)));
}

bool engine_is_consumer(lua_CFunction function) {
  return function == call_consumer || is_quick_entry(function);
}

const Binding *frame_binding(Frame *f, int index) {
  lua_CFunction function = lua_tocfunction(f->L, index);
  if (function != call_binding && !engine_is_consumer(function)) return NULL;
  lua_getupvalue(f->L, index, UP_BINDING);
  const Binding *binding = lua_touserdata(f->L, -1);
  lua_pop(f->L, 1);
  return binding;
}

void engine_push_binding(lua_State *L, Engine *e, const Binding *binding) {
  lua_pushlightuserdata(L, e);
  lua_pushlightuserdata(L, (void *)binding);
  lua_pushcclosure(L, call_binding, UP_BINDING);
}

void engine_push_consumer(lua_State *L, Engine *e, const Binding *binding) {
  if (!e->peeks) {
    engine_push_binding(L, e, binding);
    return;
  }
  lua_CFunction quick = quick_entry(binding);
  lua_pushlightuserdata(L, e);
  lua_pushlightuserdata(L, (void *)binding);
  lua_rawgeti(L, LUA_REGISTRYINDEX, e->spares_ref);
  lua_rawgeti(L, LUA_REGISTRYINDEX, e->methods_ref);
  lua_pushcclosure(L, quick ? quick : call_consumer, UP_METHODS);
}

void engine_set_bindings(lua_State *L, Engine *e, const Binding *list) {
  for (; list->name; list++) {
    engine_push_binding(L, e, list);
    lua_setfield(L, -2, list->name);
  }
}

void engine_set_consumers(lua_State *L, Engine *e, const Binding *list) {
  for (; list->name; list++) {
    engine_push_consumer(L, e, list);
    lua_setfield(L, -2, list->name);
  }
}

void push_shape(lua_State *L, const Shape *shape) {
  lua_createtable(L, shape->rank, 0);
  for (int d = 0; d < shape->rank; d++) {
    lua_pushinteger(L, shape->size[d]);
    lua_rawseti(L, -2, d + 1);
  }
}

void set_integer(lua_State *L, const char *name, int64_t v) {
  lua_pushinteger(L, v);
  lua_setfield(L, -2, name);
}

void set_number(lua_State *L, const char *name, double v) {
  lua_pushnumber(L, v);
  lua_setfield(L, -2, name);
}

void set_string(lua_State *L, const char *name, const char *v) {
  lua_pushstring(L, v);
  lua_setfield(L, -2, name);
}
