/*
** A job is cut into pieces, and each worker is dealt a stretch of them. It takes its own from the
** front, then the others' from the back. The caller waits only for the workers that joined in, so
** one that is asleep or has no processor delays nothing.
**
** pthreadpool is no faster, spins for tens of milliseconds when idle, and hangs if the system
** refuses it a thread.
*/
#include "device/threads.h"

#include <fenv.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/watch.h"
#include "device/host.h"
#include "device/machine.h"

/* Long enough to span the Lua code between two kernels. Waking a sleeper takes tens of µs. */
#define SPIN_SECONDS 200e-6

/* The gate counts the workers inside, below these flags. They read the job only if it was OPEN as
   they entered, and the caller changes the job only after closing it and seeing it empty. */
enum { OPEN = 1 << 30, AWAITED = 1 << 29, APART = 128 /* bytes: lines are fetched in pairs */ };

typedef struct ParallelLoop {
  Task *task;
  void *arg;
  int64_t first, end, grain;
  const atomic_int *stop;
  int workers;
} ParallelLoop;

/* Whoever lowers `left` from above zero owns one piece, so the two ends never cross. */
typedef struct PoolThread {
  alignas(APART) _Atomic int64_t left, back;
  int64_t front;
  struct Team *team;
  pthread_t thread;
} PoolThread;

typedef struct Team {
  int wanted, count;
  unsigned generation;
  bool spins;
  atomic_bool stopping;
  atomic_uint round, sleepers;
  alignas(APART) atomic_uint gate;
  ParallelLoop job;
  PoolThread workers[];
} Team;

int threads_available(void) { return (int)min64(host_processors(), MAX_WORKERS); }

static void sleep_while(atomic_uint *word, unsigned value) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

static void wake_all(atomic_uint *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* Whether the word changed within a microsecond or so. */
static bool changes_soon(atomic_uint *word, unsigned value) {
  for (int i = 0; i < 64; i++, relax())
    if (atomic_load(word) != value) return true;
  return false;
}

static void do_piece(const ParallelLoop *job, int worker, int64_t piece) {
  int64_t first = job->first + piece * job->grain;
  job->task(job->arg, worker, first, first + min64(job->grain, job->end - first));
}

static bool claim(const ParallelLoop *job, PoolThread *w) {
  return w->left > 0 && !watch_raised(job->stop) && w->left-- > 0;
}

static void work(Team *t, int self) {
  const ParallelLoop job = t->job;
  if (self >= job.workers) return;
  for (PoolThread *w = &t->workers[self]; claim(&job, w);) do_piece(&job, self, w->front++);
  for (int i = 1; i < job.workers; i++)
    for (PoolThread *w = &t->workers[(self + i) % job.workers]; claim(&job, w);)
      do_piece(&job, self, --w->back);
}

/* Yielding matters when a worker was woken on the caller's processor. */
static unsigned await_round(Team *t, unsigned seen) {
  for (double until = clock_now() + SPIN_SECONDS; t->spins && clock_now() < until; sched_yield())
    if (changes_soon(&t->round, seen)) return t->round;
  t->sleepers++;
  while (t->round == seen) sleep_while(&t->round, seen);
  t->sleepers--;
  return t->round;
}

static void *serve(void *arg) {
  Team *t = ((PoolThread *)arg)->team;
  fesetenv(FE_DFL_ENV);
  for (unsigned seen = 0;;) {
    seen = await_round(t, seen);
    if (t->stopping) return NULL;
    if (t->gate++ & OPEN) work(t, (int)((PoolThread *)arg - t->workers));
    if (--t->gate == AWAITED) wake_all(&t->gate);
  }
}

static void start_round(Team *t) {
  t->round++;
  if (t->sleepers) wake_all(&t->round);
}

static void close_gate(Team *t) {
  unsigned inside = atomic_fetch_and(&t->gate, ~OPEN) & ~OPEN;
  if (!inside) return;
  for (double until = clock_now() + SPIN_SECONDS; t->spins && clock_now() < until;)
    if (changes_soon(&t->gate, inside) && !(inside = t->gate)) return;
  t->gate |= AWAITED;
  while ((inside = t->gate) != AWAITED) sleep_while(&t->gate, inside);
  t->gate &= ~AWAITED;
}

/* Threads inherit the mask, so the host's signals never go to a worker. */
static void hire(Team *t) {
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  for (t->count = 1; t->count < t->wanted; t->count++) {
    PoolThread *w = &t->workers[t->count];
    w->team = t;
    if (pthread_create(&w->thread, NULL, serve, w) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static Team *team_for(Context *cx, int wanted) {
  Team *t = cx->machine->team;
  if (t && t->wanted == wanted && t->generation == runtime_generation) return t;
  threads_stop(cx);
  size_t bytes = sizeof(Team) + (size_t)wanted * sizeof(PoolThread);
  if (!(t = aligned_alloc(APART, bytes))) return NULL;
  memset(t, 0, bytes);
  t->wanted = wanted;
  t->generation = runtime_generation;
  t->spins = wanted <= threads_available();
  hire(t);
  return cx->machine->team = t;
}

/* A forked child has the team's memory, but not its threads. */
void threads_stop(Context *cx) {
  Team *t = cx->machine->team;
  if (t && t->generation == runtime_generation) {
    t->stopping = true;
    start_round(t);
    for (int i = 1; i < t->count; i++) pthread_join(t->workers[i].thread, NULL);
  }
  free(t);
  cx->machine->team = NULL;
}

static void deal(Team *t, int64_t pieces) {
  int64_t each = pieces / t->job.workers, extra = pieces % t->job.workers, front = 0;
  for (int i = 0; i < t->job.workers; i++) {
    PoolThread *w = &t->workers[i];
    int64_t share = each + (i < extra);
    w->front = front;
    atomic_store_explicit(&w->left, share, memory_order_relaxed);
    atomic_store_explicit(&w->back, front += share, memory_order_relaxed);
  }
}

bool threads_run(Context *cx, Task *task, void *arg, int64_t first, int64_t end, int64_t grain) {
  ParallelLoop job = {task, arg, first, end, max64(grain, 1), watch_flag(cx), 1};
  int64_t pieces = ceil_div(max64(end - first, 0), job.grain);
  int wanted = (int)min64(cx->settings.threads, MAX_WORKERS);
  if (wanted <= 1 && cx->machine->team) threads_stop(cx);
  Team *t = pieces > 1 && wanted > 1 ? team_for(cx, wanted) : NULL;
  if (!t) {
    for (int64_t i = 0; i < pieces && !watch_raised(job.stop); i++) do_piece(&job, 0, i);
    return watch_check(cx);
  }
  job.workers = (int)min64(t->count, pieces);
  t->job = job;
  deal(t, pieces);
  t->gate |= OPEN;
  start_round(t);
  work(t, 0);
  close_gate(t);
  return watch_check(cx);
}
