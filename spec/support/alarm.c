/* A host for interrupt_spec.lua, as a Lua module:
   it interrupts from a thread, and logs progress. */
#include <lauxlib.h>
#include <pthread.h>
#include <time.h>

#include "perilune.h"

enum { MAX_REPORTS = 1000 };

typedef struct Report {
  const char *step;
  double fraction, seconds;
} Report;

static perilune_Engine *engine;
static pthread_t thread;
static clockid_t timer;
static double due, rang;
static Report reports[MAX_REPORTS];
static int count, last_wanted;

static double now(void) {
  struct timespec t;
  clock_gettime(timer, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static void *ring(void *none) {
  while ((rang = now()) < due) nanosleep(&(struct timespec){0, 200000}, NULL);
  perilune_interrupt(engine);
  return none;
}

/* Interrupts after some seconds of the processors' time,
   or with a second argument of the wall's. */
static int after(lua_State *L) {
  timer = lua_toboolean(L, 2) ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
  due = now() + luaL_checknumber(L, 1);
  return pthread_create(&thread, NULL, ring, NULL) ? luaL_error(L, "no thread") : 0;
}

/* Gives the seconds since the interrupt, by the same clock, and whether it is still unused. */
static int finish(lua_State *L) {
  double end = now();
  pthread_join(thread, NULL);
  lua_pushnumber(L, end - rang);
  lua_pushboolean(L, perilune_cancel_interrupt(engine));
  return 2;
}

static int interrupt(lua_State *L) {
  (void)L;
  perilune_interrupt(engine);
  return 0;
}

static int cancel(lua_State *L) {
  lua_pushboolean(L, perilune_cancel_interrupt(engine));
  return 1;
}

static int halt(lua_State *L) {
  (void)L;
  perilune_halt(engine);
  return 0;
}

static void note(void *data, const char *step, double fraction, double seconds) {
  if (count < MAX_REPORTS) reports[count++] = (Report){step, fraction, seconds};
  if (count == last_wanted) perilune_interrupt(data);
}

/* Starts a log, and interrupts when it has that many reports. */
static int follow(lua_State *L) {
  count = 0;
  last_wanted = (int)luaL_optinteger(L, 1, 0);
  perilune_set_progress(engine, note, engine);
  return 0;
}

/* Ends the log, and gives it as a list of {step, fraction, seconds}. */
static int give_log(lua_State *L) {
  perilune_set_progress(engine, NULL, NULL);
  lua_newtable(L);
  for (int k = 0; k < count; k++) {
    lua_newtable(L);
    lua_pushstring(L, reports[k].step);
    lua_pushnumber(L, reports[k].fraction);
    lua_pushnumber(L, reports[k].seconds);
    for (int i = 3; i > 0; i--) lua_rawseti(L, -1 - i, i);
    lua_rawseti(L, -2, k + 1);
  }
  return 1;
}

/* Lends an array to a function, revokes it under an interrupt, and gives the function's result. */
static int borrow(lua_State *L) {
  double lent[200] = {7};
  lua_settop(L, 1);
  if (perilune_lend(L,
                    &(perilune_Memory){.data = lent, .dtype = "f64", .ndims = 1, .shape = {200}}))
    return lua_error(L);
  lua_call(L, 1, 1);
  perilune_interrupt(engine);
  perilune_revoke(L, lent);
  return 1;
}

/* Sets the first of an array of f64, and releases that under an interrupt. */
static int poke(lua_State *L) {
  perilune_Memory m;
  if (perilune_acquire(L, 1, PERILUNE_WRITE | PERILUNE_PACKED, &m)) return lua_error(L);
  *(double *)m.data = lua_tonumber(L, 2);
  perilune_interrupt(engine);
  return perilune_release(L, &m) ? lua_error(L) : 0;
}

int luaopen_alarm(lua_State *L) {
  static const luaL_Reg functions[] = {{"after", after},   {"finish", finish},
                                       {"now", interrupt}, {"cancel", cancel},
                                       {"follow", follow}, {"log", give_log},
                                       {"borrow", borrow}, {"poke", poke},
                                       {"halt", halt},     {0}};
  engine = perilune_engine(L);
  if (!engine) return luaL_error(L, "perilune is not open");
  luaL_newlib(L, functions);
  return 1;
}
