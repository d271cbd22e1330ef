#include "base/signals.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* The actions are the host's only while no thread is inside a guard, so the first to enter saves
   them for all. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction host_actions[NSIG];
static int inside;

static void before_fork(void) { pthread_mutex_lock(&lock); }

static void in_parent(void) { pthread_mutex_unlock(&lock); }

/* The threads that were inside do not exist in the child. */
static void in_child(void) {
  inside = 0;
  pthread_mutex_unlock(&lock);
}

static void watch_forks(void) { pthread_atfork(before_fork, in_parent, in_child); }

void signals_save(SignalGuard *guard) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT};
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);

  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &guard->mask);
  sigaltstack(NULL, &guard->stack);

  pthread_mutex_lock(&lock);
  if (inside++ == 0)
    for (int s = 1; s < NSIG; s++) sigaction(s, NULL, &host_actions[s]);
  pthread_mutex_unlock(&lock);
}

static bool same_action(const struct sigaction *a, const struct sigaction *b) {
  if (a->sa_handler != b->sa_handler || a->sa_flags != b->sa_flags) return false;
  for (int s = 1; s < NSIG; s++)
    if (sigismember(&a->sa_mask, s) != sigismember(&b->sa_mask, s)) return false;
  return true;
}

/* Setting an action can discard a pending signal, so only those that changed are set. */
void signals_restore(const SignalGuard *guard) {
  pthread_mutex_lock(&lock);
  for (int s = 1; s < NSIG; s++) {
    struct sigaction now;
    if (sigaction(s, NULL, &now) == 0 && !same_action(&now, &host_actions[s]))
      sigaction(s, &host_actions[s], NULL);
  }
  inside--;
  pthread_mutex_unlock(&lock);

  sigaltstack(&guard->stack, NULL);
  pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
}
