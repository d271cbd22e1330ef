/*
** To Lua an array is a small userdata, so dead buffers would pile up. Arrays therefore pay for the
** collector's work as Lua's own objects do: a cycle is spread, in basic steps, over an allowance of
** new bytes. The allowance grows with the heap, so that collecting takes a small share of the time.
**
** In generational mode one step is a whole young collection, which leaves the old objects alone. If
** dead arrays gather among those, only a full collection can find them. One is run when the burden
** has grown by half, and by more than the allowance, which pays for it likewise.
*/
#include "lua/collector.h"

#include "lua/engine.h"

enum { LEAST_ALLOWANCE = 4 << 20, MOST_ALLOWANCE = 128 << 20, ALLOWANCE_PER_HEAP_BYTE = 32 };

/* What a basic step gets through, with the collector's default settings. */
enum { HEAP_PER_STEP = 512 << 10 };

/* A GPU has more room to spare, and its work is too quick to hide many steps. */
enum { GPU_DISCOUNT = 8, HANDLE_BYTES = 1024 };

#define IDLE_SECONDS 2.0

static int64_t burden(Engine *e) {
  int64_t host = device_cpu(&e->cx)->usage.live;
  return e->cx.node_bytes + e->handles * HANDLE_BYTES + host + (e->cx.held - host) / GPU_DISCOUNT;
}

static void arm(lua_State *L, Engine *e);

/* The finalizer of an object that nothing holds. Cycles go on while Lua's heap grows, so this is
   also where the pool gives back what arrays have stopped using. */
static int count_cycle(lua_State *L) {
  Engine *e = lua_touserdata(L, lua_upvalueindex(1));
  if (!e->open) return 0;
  Collector *c = &e->collector;
  double now = clock_now();
  c->cycles++;
  c->armed = false;
  if (now - c->aged >= IDLE_SECONDS) {
    machine_age(&e->cx);
    c->aged = now;
  }
  arm(L, e);
  return 0;
}

static void arm(lua_State *L, Engine *e) {
  lua_newuserdatauv(L, 0, 0);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &e->collector) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_createtable(L, 0, 1);
    lua_pushlightuserdata(L, e);
    lua_pushcclosure(L, count_cycle, 1);
    lua_setfield(L, -2, "__gc");
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &e->collector);
  }
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  e->collector.armed = true;
}

static void begin_cycle(Engine *e, int64_t pause) {
  Collector *c = &e->collector;
  c->paid = c->due = burden(e) + pause;
  c->steps = 0;
  c->seen = c->cycles;
}

void collector_collect(lua_State *L, Engine *e) {
  lua_gc(L, LUA_GCCOLLECT);
  begin_cycle(e, LEAST_ALLOWANCE);
  e->collector.base = burden(e);
}

/* A cycle of one step cannot be spread, so a pause takes the place of that. */
static void end_cycle(lua_State *L, Engine *e, int64_t allowance) {
  Collector *c = &e->collector;
  bool at_once = c->steps == 1;
  int64_t left = burden(e);
  c->base = min64(c->base, left);
  if (at_once && left - c->base > max64(allowance + allowance / 2, c->base / 2))
    collector_collect(L, e);
  begin_cycle(e, at_once ? allowance : 0);
}

/* Steps come faster in a cycle that outlasts its estimate, as under a host's smaller steps. */
static void pay(lua_State *L, Engine *e, int64_t now) {
  Collector *c = &e->collector;
  int64_t heap = (int64_t)lua_gc(L, LUA_GCCOUNT) << 10, estimate = 1 + heap / HEAP_PER_STEP;
  int64_t allowance = clamp64(heap * ALLOWANCE_PER_HEAP_BYTE, LEAST_ALLOWANCE, MOST_ALLOWANCE);
  allowance = max64(allowance, c->base / 4);
  if (!c->armed) arm(L, e);
  c->seen = c->cycles;
  while (c->paid < now && c->seen == c->cycles) {
    c->paid += max64(allowance / estimate >> min64(c->steps / estimate, 16), 1);
    c->steps++;
    if (lua_gc(L, LUA_GCSTEP, 0)) c->cycles++;
  }
  c->due = c->paid;
  if (c->seen != c->cycles) end_cycle(L, e, allowance);
}

void collector_pace(lua_State *L, Engine *e) {
  Collector *c = &e->collector;
  int64_t now = burden(e);
  if (now > c->due && lua_gc(L, LUA_GCISRUNNING) == 1) pay(L, e, now);
  else if (c->due - now > 2 * (int64_t)MOST_ALLOWANCE + c->base / 4)
    c->paid = c->due = now + MOST_ALLOWANCE;
}
