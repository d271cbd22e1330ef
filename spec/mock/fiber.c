/* A pool of fibers. A context call starts each; later switches make no system call. */

#undef _FORTIFY_SOURCE /* its longjmp refuses to change stacks */

#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "mock.h"

/* The compiler's own jumps are the faster, and sanitizers leave them alone. */
#if defined(__x86_64__)
typedef void *Place[5];
#define mark(place) __builtin_setjmp(place)
#define jump(place) __builtin_longjmp(place, 1)
#else
typedef jmp_buf Place;
#define mark(place) _setjmp(place)
#define jump(place) _longjmp(place, 1)
#endif

#define STACK_SIZE (1 << 20) /* a card gives a thread at most half of this */
#define GUARD_SIZE (1 << 16)

struct Fiber {
  Place place;
  void (*body)(void); /* NULL once it has started */
  char *stack;
};

static Fiber host, fibers[MAX_FIBERS];
static Fiber *running = &host;
static Fiber *idle[MAX_FIBERS];
static int hired, idlers; /* fibers[0..hired) have been given a body */

Fiber *mock_host(void) { return &host; }

Fiber *mock_running(void) { return running; }

static char *newstack(void) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (stack == MAP_FAILED) return NULL;
  mprotect(stack, GUARD_SIZE, PROT_NONE);
  return stack;
}

/* An idle fiber, or a new one that will run 'body', which never returns; NULL without memory. */
Fiber *mock_hire(void (*body)(void)) {
  if (idlers > 0) return idle[--idlers];
  Fiber *fiber = &fibers[hired];
  if (!fiber->stack && !(fiber->stack = newstack())) return NULL;
  fiber->body = body;
  hired++;
  return fiber;
}

void mock_retire(Fiber *fiber) { idle[idlers++] = fiber; }

/* Forgets where every fiber had got to. */
void mock_abandon(void) { hired = idlers = 0; }

/* The stacks' tops are staggered, or they would all compete for the same cache sets. */
__attribute__((noinline)) static void start(Fiber *fiber) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fiber->stack;
  context.uc_stack.ss_size = STACK_SIZE - (size_t)(fiber - fibers) % 256 * 320;
  context.uc_link = NULL;
  makecontext(&context, fiber->body, 0);
  fiber->body = NULL;
  setcontext(&context);
}

/* A built-in jump may not be in the function that holds its mark. */
__attribute__((noinline)) static void resume(Fiber *fiber) {
  running = fiber;
  if (fiber->body) start(fiber);
  jump(fiber->place);
}

void mock_switch(Fiber *to) {
  if (to != running && mark(running->place) == 0) resume(to);
}

__attribute__((destructor)) static void freestacks(void) {
  if (running != &host) /* the process is exiting under another thread's launch */
    return;
  for (int i = 0; i < MAX_FIBERS && fibers[i].stack; i++) {
    munmap(fibers[i].stack, STACK_SIZE);
    fibers[i].stack = NULL;
  }
  mock_abandon();
}
