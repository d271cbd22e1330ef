/* Driving Lua's collector, which cannot see the memory that arrays hold. */
#ifndef PN_COLLECTOR_H
#define PN_COLLECTOR_H

#include "lua/frame.h"

/* The burden is what dead arrays could be holding, in bytes. */
typedef struct Collector {
  int64_t paid;  /* the burden up to which steps have been made */
  int64_t due;   /* and at which to make more */
  int64_t base;  /* the least that a cycle has left since the last full one */
  int64_t steps; /* in this cycle */
  uint64_t cycles, seen;
  bool armed;  /* an object waits to count the next cycle */
  double aged; /* when the pool last gave up its idle buffers */
} Collector;

/* Called when a handle is made. It may run finalizers, and raise. */
void collector_pace(lua_State *L, Engine *e);

/* For when memory has run out. */
void collector_collect(lua_State *L, Engine *e);

#endif
