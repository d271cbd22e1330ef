/* A plan running on a GPU.
   An algorithm describes its grid, opens it, sets its words and runs it. */
#ifndef PN_GRID_H
#define PN_GRID_H

#include "exec/kernel.h"
#include "exec/plan.h"
#include "gpu/words.h"

/* Stored tuples that a skeleton indexes by itself. Offsets count the scalars of their own plane. */
typedef struct Store {
  Buffer *buffer;
  const Type *type;
  int64_t offsets[MAX_WIDTH];
} Store;

typedef struct Grid {
  const Skeleton *skeleton;
  const Store *results, *carries; /* either may be NULL */
  Buffer *scratch;                /* of u64; may be NULL */
  int vector;                     /* elements that a thread takes at a time */
  int most_threads;               /* that the text must allow for in a block, or 0 for any */
  int64_t cost;                   /* that the skeleton adds to an element, in additions */
  uint64_t words[FIXED_WORDS];    /* grid_open clears them, and sets W_WIDE if the streams allow */
  Kernel *kernel;
} Grid;

enum { USUAL_VECTOR = 4, MAX_PLAIN_ARGUMENTS = 32 };

bool grid_open(Context *cx, Plan *plan, Grid *g);

/* What a skeleton with no element takes: its buffers b0, b1 and so on, and its PARAMs. */
typedef struct GridArguments {
  int64_t work; /* counts about as a map's elements do */
  int buffer_count, param_count;
  Buffer *buffers[MAX_PLAIN_ARGUMENTS];
  Scalar types[MAX_PLAIN_ARGUMENTS];
  uint64_t params[MAX_PLAIN_ARGUMENTS];
} GridArguments;

static inline void grid_add_buffer(GridArguments *a, Buffer *buffer, Scalar type) {
  a->buffers[a->buffer_count] = buffer;
  a->types[a->buffer_count++] = type;
}

static inline void grid_add_param(GridArguments *a, uint64_t param) {
  a->params[a->param_count++] = param;
}

/* Opens the grid of such a skeleton, and gives the plan to run it with. */
Plan *grid_open_plain(Context *cx, const GridArguments *a, Grid *g);

/* Adds the text of the kernel that grid_open would find. */
bool grid_text(Context *cx, Plan *plan, const Grid *g, Text *t);

/* Does `units` groups or elements, `per_block` of them to a block of `threads`. */
bool grid_run(Context *cx, Plan *plan, Grid *g, int threads, int64_t units, int64_t per_block);

/* The block size: the caller's hint rounded down to a power of two, else `usual`;
   at most `limit`. */
int grid_threads(const Context *cx, int usual, int limit);

/* Halves a block until its threads' heaps fit. */
int grid_heap_threads(const Context *cx, const Plan *plan, int threads);

/* The elements that fill the widest load of a light plan's streams, and at least USUAL_VECTOR. */
int grid_vector(const Plan *plan);

/* Whether a plan will be one short launch. */
bool grid_is_brief(const Plan *plan);

/* Runs the whole plan, to its outputs. */
bool grid_map(Context *cx, Plan *plan);

/* Adds the text of the kernel that grid_map would run. */
bool grid_map_text(Context *cx, Plan *plan, Text *t);

#endif
