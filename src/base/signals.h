/*
** Libraries that hold a compiler, such as NVRTC and most OpenCL drivers, replace the host's signal
** actions, and many libraries start threads. These functions bracket calls into such code. They may
** nest, and overlap between threads.
*/
#ifndef PN_BASE_SIGNALS_H
#define PN_BASE_SIGNALS_H

#include <signal.h>

typedef struct SignalGuard {
  sigset_t mask;
  stack_t stack;
} SignalGuard;

/* Until the guard is left, the calling thread takes only the signals of faults. Threads that it
   starts meanwhile inherit that. */
void signals_save(SignalGuard *guard);
void signals_restore(const SignalGuard *guard);

#endif
