/*
** The threads of one block. A thread keeps its fiber only while it waits, so a kernel with no
** barrier, exchange or atomic runs on one fiber, with no switch between its threads.
*/

#include <stdlib.h>
#include <string.h>

#include "mock.h"

#define UNDEFINED (GARBAGE * 0x01010101u)

#define lowest(lanes) ((unsigned)__builtin_ctz(lanes))
#define eachlane(rest, lanes) for (unsigned rest = (lanes); rest != 0; rest &= rest - 1)

typedef struct Thread {
  Fiber *fiber;
  int operation; /* this and the rest describe the exchange it waits at */
  unsigned mask, value, operand, result;
} Thread;

typedef struct Warp {
  unsigned live;    /* the lanes that exist and have not returned */
  unsigned waiting; /* those at an exchange */
} Warp;

typedef struct Block {
  mock_dim index;
  unsigned started, finished; /* threads */
  unsigned current;
  unsigned arrived; /* threads at the barrier */
  int site;         /* which barrier of the text that is */
  unsigned head, tail, ready[MAX_THREADS];
  Warp warps[MAX_THREADS / WARP];
  Thread threads[MAX_THREADS];
  char shared[MAX_SHARED]; /* kept here while another block runs */
} Block;

static Block blocks[MAX_RESIDENT];
static Block *b; /* the one that is running */

static void work(void);

static void wake(unsigned id) { b->ready[b->tail++ % MAX_THREADS] = id; }

static Thread *enter(unsigned id) {
  b->current = id;
  mock_grid.kernel->state->thread = mock_grid.threads[id];
  return &b->threads[id];
}

/* Gives way to a woken thread, else to a new one, else to the host: the block is done or stuck. */
static void dispatch(void) {
  Fiber *next = mock_host();
  if (b->head != b->tail) next = enter(b->ready[b->head++ % MAX_THREADS])->fiber;
  else if (b->started < mock_grid.size && !(next = mock_hire(work)))
    mock_abort(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "no memory for a thread's stack");
  mock_switch(next);
}

/* Lets other blocks run. The thread goes on when its own block next does. */
static void preempt(void) { mock_switch(mock_host()); }

/* At an atomic or a fence, other threads may get in first. One that spins must let them. */
void mock_yield(int spinning) {
  if (!spinning && !mock_chance(ATOMIC_ODDS)) return;
  mock_grid.spins += spinning;
  wake(b->current);
  preempt();
}

/* Every thread of the block must reach the same barrier, even where a card would not insist. */
void mock_barrier(int site) {
  if (b->arrived > 0 && site != b->site)
    mock_abort(CUDA_ERROR_LAUNCH_FAILED, "threads wait at different barriers");
  b->site = site;
  if (++b->arrived == mock_grid.size) {
    b->arrived = 0;
    for (unsigned id = 0; id < mock_grid.size; id++) wake(id);
    if (mock_chance(BARRIER_ODDS)) {
      preempt();
      return;
    }
  }
  dispatch();
}

static unsigned fetch(const Thread *lanes, unsigned group, unsigned lane) {
  return group >> lane & 1 ? lanes[lane].value : UNDEFINED;
}

static unsigned matches(const Thread *lanes, unsigned group, const Thread *t) {
  unsigned same = 0;
  eachlane(rest, group) {
    const Thread *other = &lanes[lowest(rest)];
    same |= (unsigned)(other->value == t->value && other->operand == t->operand) << lowest(rest);
  }
  return same;
}

static unsigned outcome(const Thread *lanes, unsigned group, unsigned votes, unsigned lane) {
  const Thread *t = &lanes[lane];
  unsigned n = t->operand % WARP;
  switch (t->operation) {
  case mock_shuffle: return fetch(lanes, group, n);
  case mock_shuffle_down: return lane + n < WARP ? fetch(lanes, group, lane + n) : t->value;
  case mock_shuffle_up: return n <= lane ? fetch(lanes, group, lane - n) : t->value;
  case mock_all: return votes == group;
  case mock_match: return matches(lanes, group, t);
  default: return votes;
  }
}

/* Completes the exchange that 't' waits at, if all the live lanes of its mask wait there too. */
static void meet(unsigned w, const Thread *t) {
  Thread *lanes = &b->threads[w * WARP];
  unsigned group = t->mask & b->warps[w].live, votes = 0;
  if (group & ~b->warps[w].waiting) return;
  eachlane(rest, group) {
    const Thread *other = &lanes[lowest(rest)];
    if (other->mask != t->mask || other->operation != t->operation) return;
    votes |= (other->value & 1) << lowest(rest);
  }
  eachlane(rest, group) {
    lanes[lowest(rest)].result = outcome(lanes, group, votes, lowest(rest));
    wake(w * WARP + lowest(rest));
  }
  b->warps[w].waiting &= ~group;
}

unsigned mock_exchange(int operation, unsigned mask, unsigned value, unsigned operand) {
  Thread *t = &b->threads[b->current];
  unsigned w = b->current / WARP, self = 1u << b->current % WARP;
  if (!(mask & self))
    mock_abort(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a lane is missing from its own mask");
  t->operation = operation;
  t->mask = mask;
  t->value = value;
  t->operand = operand;
  b->warps[w].waiting |= self;
  meet(w, t);
  dispatch();
  return t->result;
}

/* A lane that returns may be the last that others were waiting for. */
static void leave(unsigned id) {
  unsigned w = id / WARP;
  b->finished++;
  b->warps[w].live &= ~(1u << id % WARP);
  eachlane(rest, b->warps[w].waiting) {
    if (b->warps[w].waiting >> lowest(rest) & 1) meet(w, &b->threads[w * WARP + lowest(rest)]);
  }
}

/* The life of a fiber. */
static void work(void) {
  for (;;) {
    while (b->started < mock_grid.size) {
      unsigned id = b->started++;
      enter(id)->fiber = mock_running();
      mock_grid.kernel->call(mock_grid.arguments);
      leave(id);
    }
    mock_retire(mock_running());
    dispatch();
  }
}

void mock_start(int slot, mock_dim index) {
  Block *block = &blocks[slot];
  unsigned size = mock_grid.size;
  block->index = index;
  block->started = block->finished = block->arrived = block->head = block->tail = 0;
  for (unsigned first = 0; first < size; first += WARP)
    block->warps[first / WARP] = (Warp){size - first < WARP ? (1u << (size - first)) - 1 : ~0u, 0};
}

/* A kernel has one copy of its shared memory, which the blocks take turns to fill. */
int mock_resume(int slot) {
  const mock_kernel *kernel = mock_grid.kernel;
  size_t bytes = (size_t)(kernel->shared_end - kernel->shared);
  b = &blocks[slot];
  kernel->state->block = b->index;
  if (bytes && b->started) memcpy(kernel->shared, b->shared, bytes);
  else if (bytes) memset(kernel->shared, GARBAGE, bytes);
  dispatch();
  if (b->finished == mock_grid.size) return 1;
  if (b->head == b->tail && mock_grid.code == CUDA_SUCCESS)
    mock_abort(CUDA_ERROR_LAUNCH_FAILED,
               "some threads never reach a barrier or an exchange that others wait at");
  if (bytes) memcpy(b->shared, kernel->shared, bytes);
  return 0;
}
