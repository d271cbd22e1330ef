/* Primary contexts, and each host thread's stack of them. */

#include <pthread.h>
#include <stdio.h>

#include "mock.h"

#define MAX_DEPTH 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context contexts[MAX_DEVICES];
static unsigned lives;

static _Thread_local Context *stack[MAX_DEPTH];
static _Thread_local int depth;

int mock_lock(void) { return pthread_mutex_lock(&lock); }

void mock_unlock(int *held) {
  (void)held;
  pthread_mutex_unlock(&lock);
}

CUresult mock_current(Context **context) {
  TRY(mock_started());
  if (depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  *context = stack[depth - 1];
  return (*context)->retained ? (*context)->fault : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* Ruins the context, as a fault on a card does. No code can carry the reason, so it is printed. */
CUresult mock_fault(Context *context, CUresult code, const char *reason) {
  fprintf(stderr, "mock driver: %s\n", reason);
  return context->fault = code;
}

CUresult cuDevicePrimaryCtxRetain(Context **out, CUdevice device) {
  LOCK();
  TRY(mock_checkdevice(device));
  if (!out) return CUDA_ERROR_INVALID_VALUE;
  Context *context = &contexts[device];
  if (context->retained == 0) /* a new life disowns every object of the last */
    *context = (Context){.life = ++lives};
  context->retained++;
  mock_count.retained++;
  *out = context;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  LOCK();
  TRY(mock_checkdevice(device));
  if (contexts[device].retained == 0) return CUDA_ERROR_INVALID_CONTEXT;
  contexts[device].retained--;
  mock_count.retained--;
  return CUDA_SUCCESS;
}

static int isretained(const Context *context) {
  for (int i = 0; i < MAX_DEVICES; i++)
    if (context == &contexts[i]) return context->retained > 0;
  return 0;
}

CUresult cuCtxPushCurrent_v2(Context *context) {
  LOCK();
  TRY(mock_started());
  if (!isretained(context)) return context ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_VALUE;
  if (depth == MAX_DEPTH) return CUDA_ERROR_OUT_OF_MEMORY;
  stack[depth++] = context;
  mock_count.context_depth++;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(Context **out) {
  LOCK();
  TRY(mock_started());
  if (depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  depth--;
  mock_count.context_depth--;
  if (out) *out = stack[depth];
  return CUDA_SUCCESS;
}
