/* How a host interrupts work and follows its progress. */
#include "base/watch.h"
#include "lua/engine.h"
#include "perilune.h"

static const char key = 0;

void engine_register(lua_State *L, Engine *e) {
  lua_pushlightuserdata(L, e);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &key);
}

Engine *engine_of(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &key);
  Engine *e = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return e;
}

static Watch *watch_of(perilune_Engine *engine) { return &((Engine *)engine)->cx.watch; }

perilune_Engine *perilune_engine(lua_State *L) {
  Engine *e = engine_of(L);
  if (e) e->cx.watch.watched = true;
  return (perilune_Engine *)e;
}

void perilune_interrupt(perilune_Engine *engine) { watch_of(engine)->interrupt |= WATCH_INTERRUPT; }

void perilune_halt(perilune_Engine *engine) { watch_of(engine)->interrupt |= WATCH_HALT; }

int perilune_cancel_interrupt(perilune_Engine *engine) {
  return atomic_exchange(&watch_of(engine)->interrupt, 0) != 0;
}

void perilune_set_progress(perilune_Engine *engine, perilune_Progress f, void *data) {
  watch_of(engine)->report = f;
  watch_of(engine)->data = data;
}
