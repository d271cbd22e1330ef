#include "exec/tier.h"

#include <math.h>

#include "base/watch.h"
#include "device/background.h"
#include "device/bundle.h"

#define SEEK_SECONDS 0.3e-3  /* to find a kernel on disk and load it */
#define LOOK_SECONDS 0.2e-3  /* between two reviews */
#define WASTED_SECONDS 60.0  /* on compilers that failed, after which none is run */
#define BACKGROUND_SHARE 0.2 /* of the time to compile, after which that is begun */

/* Measured with GCC 12 at -O3. Its time grows faster than the code. */
static double guess_compile_seconds(const Kernel *k) {
  double size = k->optimised->element + k->optimised->combine;
  return 0.2 + size * 0.3e-3 * (1 + size / 4000);
}

static void refuse(Context *cx, Kernel *k) {
  k->refused = true;
  context_warn(cx, WARN_COMPILER, "%s interpreted, which is slower: %.400s",
               bundles_loaded(cx) ? "this work is in no bundle, and is" : "kernels are",
               cx->message);
}

static void start_build(Context *cx, Kernel *k, bool urgent) {
  Text source = {0};
  if (cx->wasted > WASTED_SECONDS) {
    k->refused = true;
    return;
  }
  if (cx->limits.no_compiler) context_error(cx, "the host allows no compiler");
  else if (kernel_source(cx, k, &source)) k->build = build_start(cx, &source, urgent);
  text_free(&source);
  if (!k->build) refuse(cx, k);
}

/* An interrupt ends the build that is being waited for, and does not count against the compiler. */
static void await_build(Context *cx, Kernel *k, double seconds) {
  if (!build_wait(cx, k->build, seconds)) {
    if (seconds > 0 && watch_interrupted(cx)) kernel_cancel(k);
    return;
  }
  double age = build_age(k->build);
  k->program = build_finish(cx, k->build);
  k->build = NULL;
  if (k->program) return;
  cx->wasted += age;
  refuse(cx, k);
}

static void advance(Context *cx, Tiering *t, Kernel *k, double ahead) {
  double cost = guess_compile_seconds(k), likely = k->spent + ahead;
  if (k->build && build_is_inherited(k->build)) kernel_cancel(k);
  if (!k->sought && likely > SEEK_SECONDS && !cx->limits.no_compiler) kernel_seek(cx, k);
  if (!may_compile(cx, k) || watch_interrupted(cx)) return;
  bool urgent = ahead > cost;
  if (!k->build && (urgent || (likely > BACKGROUND_SHARE * cost && build_has_room())))
    start_build(cx, k, urgent);
  if (!k->build) return;
  double start = clock_now();
  await_build(cx, k, urgent ? ahead - t->waited : 0);
  t->waited += clock_now() - start;
}

bool tier_choose(Context *cx, Tiering *t, Kernel *k, double ahead) {
  kernel_unbundle(cx, k);
  if (cx->settings.jit == JIT_ALWAYS) return kernel_build(cx, k);
  if (!may_compile(cx, k)) return true;
  if (!t->start) t->start = clock_now();
  advance(cx, t, k, ahead);
  return true;
}

/* Work of unknown length is taken to be half done. */
bool tier_review(Context *cx, Tiering *t, Kernel *k, bool insist) {
  if (k->program || (!insist && clock_now() < t->next_look)) return k->program != NULL;
  pthread_mutex_lock(&t->lock);
  if (may_compile(cx, k)) advance(cx, t, k, insist ? INFINITY : clock_now() - t->start - t->waited);
  t->next_look = clock_now() + LOOK_SECONDS;
  pthread_mutex_unlock(&t->lock);
  return k->program != NULL;
}
