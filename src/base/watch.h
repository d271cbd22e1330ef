/*
** Interrupts and progress. Long work is a step: it begins, advances as parts are done, and ends.
** An interrupt stays raised until the call from Lua is over, so all later work of that call fails
** too, and the call raises whatever became of the first failure.
*/
#ifndef PN_WATCH_H
#define PN_WATCH_H

#include "base/context.h"

/* An interrupt is used up by the call that it stops. A halt lasts until the host takes it back. */
enum { WATCH_INTERRUPT = 1, WATCH_HALT = 2 };

/* What kernels poll: it is not 0 when the work should stop. */
const atomic_int *watch_flag(const Context *cx);

static inline bool watch_raised(const atomic_int *flag) {
  return atomic_load_explicit(flag, memory_order_relaxed);
}

/* Any worker may ask. */
static inline bool watch_interrupted(const Context *cx) {
  return watch_raised(&cx->watch.interrupt) && !cx->watch.writing;
}

/* Fails if the work should stop. */
static inline bool watch_check(Context *cx) {
  if (!cx->watch.stopped && !watch_interrupted(cx)) return true;
  cx->watch.stopped = true;
  return fail(cx, "interrupted");
}

/* The name is a static string, and `total` is in any unit. A step that is made of other steps
   gives their number, and is reported in their place. */
void watch_begin(Context *cx, const char *step, double total);

/* Counts work as done, and tells whether to go on. Worker 0 is the state's own thread. It reads the
   clock, so the parts should take some microseconds. */
bool watch_advance(Context *cx, int worker, int64_t amount);

/* The same for a serial loop, at each of its turns from 0. It fails as watch_check does. */
static inline bool watch_turn(Context *cx, int64_t turn) {
  enum { TURNS = 1 << 12 };
  return turn % TURNS != TURNS - 1 || watch_advance(cx, 0, TURNS) || watch_check(cx);
}

/* Fails as watch_check does: the step may have left its work undone. */
bool watch_end(Context *cx);

/* These bracket a write in place, which no interrupt may leave half done. If the first fails, the
   write must not start. The second passes on a status. */
bool watch_hold(Context *cx);
bool watch_release(Context *cx, bool ok);

/* Whether the call that has just ended gave up for an interrupt, which is then used up. */
static inline bool watch_take(Context *cx) {
  if (!cx->watch.stopped) return false;
  cx->watch.stopped = false;
  cx->watch.interrupt &= ~WATCH_INTERRUPT;
  return true;
}

#endif
