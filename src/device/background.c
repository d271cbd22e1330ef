#include "device/background.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/watch.h"
#include "device/cache.h"
#include "device/machine.h"
#include "device/native.h"
#include "device/threads.h"

enum { CORES_PER_BUILD = 4, STACK_BYTES = 512 << 10, NAP_NANOSECONDS = 250000 };

/* From the start of the thread until it sets `ended`, only that may write the fields below. */
struct Build {
  struct Build *next, **link;
  unsigned generation;
  pthread_t thread;
  double start;
  Digest key;
  Path cache; /* empty for none */
  atomic_bool ended;
  Context context; /* the thread's own, for its message. Its interrupt cancels the build */
  Compilation compilation;
  Text binary;
  bool ok;
  double seconds;
};

/* All the builds of the process, so that none outlives it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Build *builds;
static atomic_int running;

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }

static void disown_builds(void) {
  builds = NULL;
  running = 0;
  drop_lock();
}

static void add_fork_handlers(void) { pthread_atfork(take_lock, drop_lock, disown_builds); }

static void nap(void) { nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL); }

/* A host may exit without closing its states. */
__attribute__((destructor)) static void end_builds(void) {
  take_lock();
  for (Build *b = builds; b; b = b->next) b->context.watch.interrupt = 1;
  for (const Build *b = builds; b; b = b->next)
    while (!b->ended) nap();
  drop_lock();
}

static void enlist(Build *b) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_fork_handlers);
  take_lock();
  b->next = builds;
  b->link = &builds;
  if (builds) builds->link = &b->next;
  builds = b;
  drop_lock();
}

static void release(Build *b) {
  pthread_join(b->thread, NULL);
  take_lock();
  *b->link = b->next;
  if (b->next) b->next->link = b->link;
  drop_lock();
  text_free(&b->binary);
  free(b);
}

/* The cache gets a copy, as cache_put adds to what it is given. */
static void *attend(void *arg) {
  Build *b = arg;
  Text copy = {0};
  b->ok = native_finish(&b->context, &b->compilation, &b->binary);
  if (b->ok && b->cache.at[0]) {
    text_bytes(&copy, b->binary.at, b->binary.length);
    cache_put(b->cache.at, b->key, &copy);
    text_free(&copy);
  }
  b->seconds = clock_now() - b->start;
  running--;
  b->ended = true;
  return NULL;
}

/* The thread inherits the mask, so the host's signals never go to it. */
static int start_thread(Build *b) {
  pthread_attr_t attributes;
  sigset_t all, old;
  sigfillset(&all);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  int error = pthread_create(&b->thread, &attributes, attend, b);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}

bool build_has_room(void) {
  return running == 0 || running < threads_available() / CORES_PER_BUILD;
}

Build *build_start(Context *cx, const Text *source, bool urgent) {
  Build *b = context_zalloc(cx, sizeof *b);
  if (!b) return NULL;
  b->generation = runtime_generation;
  b->start = clock_now();
  if (cx->settings.cache_dir && !path_format(&b->cache, "%s", cx->settings.cache_dir))
    b->cache.at[0] = '\0';
  if (!program_key(cx, device_cpu(cx), source, &b->key) ||
      !native_start(cx, &b->compilation, source, NULL, !urgent)) {
    free(b);
    return NULL;
  }
  cx->counters.compiles++;
  running++;
  int error = start_thread(b);
  if (error) {
    b->context.watch.interrupt = 1;
    attend(b);
    text_free(&b->binary);
    free(b);
    return fail_null(cx, "cannot start a thread to wait for the compiler: %s", strerror(error));
  }
  enlist(b);
  return b;
}

double build_age(const Build *b) { return b->ended ? b->seconds : clock_now() - b->start; }

bool build_is_inherited(const Build *b) { return b->generation != runtime_generation; }

bool build_wait(const Context *cx, const Build *b, double seconds) {
  double deadline = clock_now() + seconds;
  while (!b->ended && clock_now() < deadline && !watch_interrupted(cx)) nap();
  return b->ended;
}

Program *build_finish(Context *cx, Build *b) {
  Program *p = b->ok ? native_program(cx, &b->binary) : fail_null(cx, "%s", b->context.message);
  release(b);
  return p;
}

/* In a forked child the binary is left, as the parent's thread may have been moving it. */
void build_cancel(Build *b) {
  if (build_is_inherited(b)) {
    free(b);
    return;
  }
  b->context.watch.interrupt = 1;
  release(b);
}
