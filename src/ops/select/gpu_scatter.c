/*
** Combining many updates into few elements on a GPU. Global atomics on those would wait for each
** other, so each block gathers its share in shared memory first.
*/
#include "ops/select/gpu_scatter.h"

#include <math.h>

#include "array/view.h"
#include "array/write.h"
#include "ir/arith.h"
#include "ops/reduce/lines.h"

enum {
  THREADS = 256,
  BLOCKS_PER_UNIT = 8,
  UPDATES_EACH = 16,   /* for each copy of a bin in a block, on average, to repay clearing it */
  MAX_SHARE = 1 << 18, /* updates for a block, so that long work has pieces */
  MAX_COPIES = 8
};

static const Skeleton skeleton = {"scatter",
                                  {"prelude/atomic.h", "gpu/shared_atomic.h", "prelude/atomic.h",
                                   "gpu/streams.h", "gpu/scatter.c"}};

bool gpu_scatter_suits(const Device *d, const Type *type, int64_t bins) {
  for (int k = 0; k < type->width; k++) {
    int size = scalar_size(type->scalars[k]);
    if (bins > BIN_BYTES / size || (size == 8 && !d->target.atomic64)) return false;
  }
  return !is_cpu(d) && d->target.shared_bytes >= BIN_BYTES;
}

static int mode_of(Op op) {
  switch (op) {
  case OP_ADD: return UPDATE_ADD;
  case OP_MUL: return UPDATE_MUL;
  case OP_MIN: return UPDATE_MIN;
  case OP_MAX: return UPDATE_MAX;
  case OP_AND: return UPDATE_AND;
  case OP_OR: return UPDATE_OR;
  default: return UPDATE_XOR;
  }
}

/* The kernel reads only as many bits as the type has. */
static Word neutral_element(Op op, Scalar type) {
  if (is_float(type)) {
    double v = op == OP_ADD ? -0.0 : op == OP_MUL ? 1 : op == OP_MIN ? INFINITY : -INFINITY;
    return arith_convert_word((Word){.f64 = v}, F64, type);
  }
  uint64_t least = is_signed(type) ? (uint64_t)1 << (8 * scalar_size(type) - 1) : 0;
  if (op == OP_MIN || op == OP_MAX) return (Word){op == OP_MAX ? least : ~least};
  return (Word){op == OP_AND ? UINT64_MAX : op == OP_MUL};
}

bool gpu_scatter(Context *cx, const Array *bins, const Array *updates, Op op) {
  if (!bins || !updates) return false;
  Device *d = bins->storage->buffer->device;
  Scalar type = array_scalar(bins);
  int64_t count = array_count(bins), length = array_count(updates);
  Store results;
  gpu_store(&results, bins);
  Grid g = {.skeleton = &skeleton, .results = &results, .vector = USUAL_VECTOR};
  Plan *p = length ? lower_elements(cx, d, updates, NULL) : NULL;
  if (!p || !grid_open(cx, p, &g)) return length == 0;

  int threads = grid_heap_threads(cx, p, grid_threads(cx, THREADS, g.kernel->program->max_threads));
  int64_t share =
      clamp64(length / (BLOCKS_PER_UNIT * (int64_t)d->units), UPDATES_EACH * count, MAX_SHARE);
  share = round_up(share, (int64_t)threads * g.vector);
  int64_t copies = min64(BIN_BYTES / scalar_size(type), share / UPDATES_EACH) / count;
  if (scalar_size(type) < 4) copies = 1; /* one bin's swaps would touch the copies of the next */
  g.words[W_INNER] = (uint64_t)count;
  g.words[W_LENGTH] = (uint64_t)length;
  g.words[W_PART] = (uint64_t)share;
  g.words[W_ACROSS] = (uint64_t)floor_log2(clamp64(copies, 1, MAX_COPIES));
  g.words[W_SHARE] = neutral_element(op, type).u;
  g.words[W_MODE] = (uint64_t)mode_of(op);
  return grid_run(cx, p, &g, threads, ceil_div(length, share), 1);
}
