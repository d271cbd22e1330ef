/*
** What reductions and scans have in common. The elements, in linear order, form an
** inner x length x outer box, and the work is along its middle dimension. Each line is cut into
** parts, which a device does side by side. How operands are grouped follows from these numbers and
** the types alone, never from the threads or from how the elements are made.
*/
#ifndef PN_LINES_H
#define PN_LINES_H

#include "array/lower.h"
#include "exec/grid.h"
#include "exec/job.h"

/* None is 0. */
typedef struct Lines {
  int64_t inner, length, outer;
  int64_t part; /* elements in each part but a line's last */
} Lines;

static inline int64_t lines_parts(const Lines *l) {
  return l->part >= l->length ? 1 : ceil_div(l->length, l->part);
}
static inline int64_t lines_count(const Lines *l) { return l->inner * l->length * l->outer; }

/* Whether the reduced dimensions, a bit for each, are neighbours, leaving aside those of size 1. */
bool reduce_find_lines(const Shape *s, uint32_t dims, Lines *l);

/* Reduces each part of `x`, giving a packed inner x parts x outer vector. */
Array *reduce_parts(Context *cx, Device *device, const Array *x, const Lines *l,
                    const Operator *op);

/* The CPU's side of it. */
Array *cpu_reduce_parts(Context *cx, Device *device, const Array *x, const Lines *l,
                        const Operator *op);

/* Each device says how long a part should be, and fills `out` from a plan with an operator. */
int64_t cpu_reduce_part(const Context *cx, const Lines *l, const Operator *op);
bool cpu_reduce(Context *cx, Plan *p, const Lines *l, const Array *out);
int64_t gpu_reduce_part(const Context *cx, const Device *d, const Lines *l, const Operator *op);
bool gpu_reduce(Context *cx, Plan *p, const Lines *l, const Operator *op, const Array *out);

/* Whether one launch can reduce all the parts of a single line; and that launch. */
bool gpu_can_finish(const Context *cx, const Device *d, const Lines *l, const Operator *op);
Array *gpu_reduce_whole(Context *cx, Device *d, const Array *x, const Lines *l, const Operator *op);

/* On the CPU, a unit of work is one part of a band of neighbouring lines. */
enum { BAND = 1024 };

enum {
  LEAST_TILES = 4, /* in a part, so that a small input needs no second pass */
  WIDE_ROW = 256   /* shorter rows are taken several at a time, if the operator commutes */
};

/* Parts that one call of a leaf can do: if inner is 1, `lanes` parts of one length that follow each
   other, and otherwise one part of `lanes` lines. */
typedef struct Batch {
  int64_t first; /* the linear index of its first element */
  int64_t slot;  /* and of its first part, in an inner x parts x outer box */
  int64_t length, lanes, units;
  bool leading; /* it is at the start of its lines */
} Batch;

/* Whether each line is reduced in one chain, from the left. */
bool cpu_is_left_to_right(const Lines *l, const Operator *op);

int64_t cpu_units(const Lines *l);
Batch cpu_batch(const Lines *l, int64_t unit, int64_t end, int64_t room);

/* `bases` has room for the scalars of a packed array. */
Planes cpu_planes(const Array *x, void **bases);

/* On a GPU, 2^across neighbouring lines and 2^along threads on each make a group. */
typedef struct BlockShape {
  int threads, vector, across, along;
  int declared;     /* the block size that the kernel is compiled to allow */
  int64_t capacity; /* threads that the device runs at once */
} BlockShape;

/* Sets all but `along`. */
BlockShape gpu_block_shape(const Context *cx, const Device *d, const Lines *l, const Operator *op);
void gpu_store(Store *store, const Array *packed);

/* Whether each part starts on a whole vector. */
bool gpu_is_aligned(const Lines *l, const BlockShape *shape);

/* Opens a grid, and shrinks the block if the kernel allows fewer threads. */
bool gpu_open(Context *cx, Plan *p, Grid *g, BlockShape *shape);
bool gpu_run(Context *cx, Plan *p, Grid *g, const Lines *l, const BlockShape *shape);

#endif
