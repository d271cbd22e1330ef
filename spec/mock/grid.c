/*
** Running a grid. Several blocks are resident at once, and take turns in a random order that is the
** same in every run. A block can lose its turn at a barrier, an atomic or a fence, so later blocks
** overtake earlier ones, look-backs wait, and compare-and-swap loops go round again.
*/

#include "mock.h"

/* With no block ending in this many turns of a spin, none ever will. */
#define MAX_SPINS 10000000

Grid mock_grid;

/* Marsaglia's xorshift. */
static unsigned draw(void) {
  static uint32_t x = 2463534242u;
  x ^= x << 13;
  x ^= x >> 17;
  x ^= x << 5;
  return x >> 8;
}

int mock_chance(unsigned odds) { return draw() % odds == 0; }

/* Ends the launch. From a thread's fiber, it does not return. */
void mock_abort(CUresult code, const char *reason) {
  mock_grid.code = code;
  mock_grid.reason = reason;
  mock_switch(mock_host());
}

static mock_dim place(uint64_t i, mock_dim size) {
  return (mock_dim){i % size.x, i / size.x % size.y, i / size.x / size.y};
}

static void schedule(mock_dim grid, int slots) {
  Grid *g = &mock_grid;
  uint64_t blocks = (uint64_t)grid.x * grid.y * grid.z, started = 0, finished = 0;
  int busy[MAX_RESIDENT] = {0};
  while (finished < blocks && g->code == CUDA_SUCCESS) {
    int slot = (int)(draw() % (unsigned)slots);
    if (!busy[slot] && started == blocks) continue;
    if (!busy[slot]) mock_start(slot, place(started++, grid));
    busy[slot] = !mock_resume(slot);
    if (!busy[slot]) {
      finished++;
      mock_count.spins += g->spins;
      g->spins = 0;
    } else if (g->spins > MAX_SPINS) {
      mock_abort(CUDA_ERROR_LAUNCH_FAILED, "every resident block waits for another");
    }
  }
}

/* Runs the grid that the kernel's state describes. After a failure, 'reason' says why. */
CUresult mock_run(const mock_kernel *kernel, void **arguments, const char **reason) {
  Grid *g = &mock_grid;
  mock_state *state = kernel->state;
  mock_dim block = state->block_size;
  state->barrier = mock_barrier;
  state->exchange = mock_exchange;
  state->yield = mock_yield;
  g->kernel = kernel;
  g->arguments = arguments;
  g->code = CUDA_SUCCESS;
  g->spins = 0;
  g->size = block.x * block.y * block.z;
  int fitting = MAX_FIBERS / (int)g->size;
  for (unsigned id = 0; id < g->size; id++) g->threads[id] = place(id, block);
  schedule(state->grid_size, mock_resident < fitting ? mock_resident : fitting);
  if (g->code != CUDA_SUCCESS) mock_abandon();
  *reason = g->reason;
  return g->code;
}
