/*
** Whether a CPU kernel is interpreted or compiled. Under jit = "auto" it is sought on disk, and
** then compiled in the background, once interpreting has cost a fair part of what each would. A job
** waits for the compiler only if it looks set to take longer than that, and never for longer than
** it looks set to take. So it takes at most about twice as long as under "always" or under "never".
*/
#ifndef PN_TIER_H
#define PN_TIER_H

#include <pthread.h>

#include "exec/kernel.h"

/* One job's dealings with the compiler. Its workers take turns at them, under the lock. */
typedef struct Tiering {
  pthread_mutex_t lock;
  double start;  /* of the job, once it has been timed */
  double waited; /* since then */
  _Atomic double next_look;
} Tiering;

static inline bool is_compiled(const Context *cx, const Kernel *k) {
  return k->program && (cx->settings.jit != JIT_NEVER || k->bundled);
}

/* Whether a kernel is interpreted now, but may yet be compiled. If the host allows no compiler,
   that ends in the same warning as if there were none. */
static inline bool may_compile(const Context *cx, const Kernel *k) {
  return k && !k->program && !k->refused &&
         (cx->settings.jit == JIT_AUTO || cx->limits.no_compiler);
}

/* Takes what steps are due, given the seconds that interpreting the rest of the job should take. It
   fails only under jit = "always". */
bool tier_choose(Context *cx, Tiering *t, Kernel *k, double ahead);

/* The same from a worker in the midst of a slice, which it has no way to measure. Tells whether the
   kernel is now compiled. With `insist` it waits for the compiler, however long that takes. */
bool tier_review(Context *cx, Tiering *t, Kernel *k, bool insist);

#endif
