/*
** What a compiled kernel and the library know of each other. This text is both C and C++.
** A change to it needs a new IMAGE_MAGIC, as images outlive the library in disk caches.
*/
#ifndef mock_kernel_h
#define mock_kernel_h

typedef struct mock_dim {
  unsigned x, y, z;
} mock_dim;

/* What the lanes of a warp can do together. */
enum {
  mock_sync,
  mock_shuffle,
  mock_shuffle_down,
  mock_shuffle_up,
  mock_ballot,
  mock_all,
  mock_match
};

typedef struct mock_parameter {
  unsigned size, alignment, pointer;
} mock_parameter;

/* The library sets these for the thread that is running. */
typedef struct mock_state {
  mock_dim thread, block, block_size, grid_size;
  void (*barrier)(int site);
  unsigned (*exchange)(int operation, unsigned mask, unsigned value, unsigned operand);
  void (*yield)(int spinning);
} mock_state;

/* A module exports one of these, named 'mock_entry'. */
typedef struct mock_kernel {
  void (*call)(void **arguments);
  const mock_parameter *parameters; /* ends with one of size 0 */
  unsigned max_threads;
  char *shared, *shared_end;
  mock_state *state;
} mock_kernel;

#endif
