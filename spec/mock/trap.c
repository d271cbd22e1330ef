/* Turning a kernel's faults into error codes. The host's handlers are back after each launch. */

#include <pthread.h>
#include <signal.h>

#include "mock.h"

/* The alignment check traps with SIGILL or SIGTRAP, according to the processor. */
static const struct {
  int signal;
  CUresult code;
  const char *reason;
} faults[] = {
    {SIGSEGV, CUDA_ERROR_ILLEGAL_ADDRESS, "access outside device memory"},
    {SIGBUS, CUDA_ERROR_ILLEGAL_ADDRESS, "access outside device memory"},
    {SIGILL, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access"},
    {SIGTRAP, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access"},
    {SIGFPE, CUDA_ERROR_LAUNCH_FAILED, "integer division with no defined result"},
};

static struct sigaction saved[countof(faults)];
static pthread_t launcher;

static void caught(int signal) {
  size_t i = 0;
  while (faults[i].signal != signal) i++;
  if (pthread_equal(pthread_self(), launcher) && mock_running() != mock_host())
    mock_abort(faults[i].code, faults[i].reason);
  sigaction(signal, &saved[i], NULL); /* the host's own fault: it recurs, under its own handler */
}

void mock_trap(void) {
  /* The handler leaves by a jump, which would not unblock the signal. */
  struct sigaction action = {.sa_handler = caught, .sa_flags = SA_NODEFER};
  launcher = pthread_self();
  for (size_t i = 0; i < countof(faults); i++) sigaction(faults[i].signal, &action, &saved[i]);
}

void mock_untrap(void) {
  for (size_t i = 0; i < countof(faults); i++) sigaction(faults[i].signal, &saved[i], NULL);
}
