#include "io/dataset.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "array/loan.h"
#include "array/node.h"
#include "base/watch.h"
#include "device/threads.h"
#include "io/strided.h"

/* A block should stay in the cache, yet hold enough rows to fill some cache lines of each column.
   It takes at most a share of the array's size. */
enum { SMALL_BLOCK = 256 << 10, DIRECT_BLOCK = 4 << 20, LARGE_BLOCK = 32 << 20 };
enum { COLUMN_RUN = 256, SHARE = 10 };

enum { STRETCH = 1 << 20 };

/* The dimensions in the order of the file, from the one whose index changes fastest. */
static int dimension(const Dataset *d, int k) { return d->row_major ? d->shape.rank - 1 - k : k; }

static void file_strides(const Dataset *d, const Shape *shape, int64_t *strides) {
  int64_t step = d->encoding.size;
  for (int k = 0; k < shape->rank; k++) {
    strides[dimension(d, k)] = step;
    step *= shape->size[dimension(d, k)];
  }
}

static void convert_block(const Dataset *d, const Array *x, const Block *b, bool reading) {
  Strided file, plane;
  file_strides(d, &b->shape, file.stride);
  for (int k = 0; k < x->type->width; k++) {
    int size = scalar_size(x->type->scalars[k]);
    file.at = (char *)b->bytes + d->encoding.offsets[k];
    plane.at = array_memory(x, k);
    for (int e = 0; e < x->shape.rank; e++) {
      plane.stride[e] = x->layout.stride[e] * size;
      plane.at += b->first[e] * plane.stride[e];
    }
    strided_copy(reading ? &plane : &file, reading ? &file : &plane, b->shape, size);
  }
}

static bool is_transposed(const Dataset *d) {
  int long_dimensions = 0;
  for (int e = 0; e < d->shape.rank; e++) long_dimensions += d->shape.size[e] > 1;
  return d->row_major && long_dimensions > 1;
}

/* Whether the file's bytes are the array's. */
static bool is_direct(const Dataset *d) {
  const Encoding *e = &d->encoding;
  return e->type->width == 1 && e->size == scalar_size(e->type->scalars[0]) && !is_transposed(d);
}

/* The elements that a block should have. */
static int64_t block_budget(const Dataset *d) {
  int64_t count = shape_count(&d->shape), size = d->encoding.size;
  int64_t rows = COLUMN_RUN / scalar_size(d->encoding.type->scalars[0]), wanted = 0;
  if (is_direct(d)) wanted = DIRECT_BLOCK / size;
  else if (is_transposed(d)) wanted = min64(count / d->shape.size[0] * rows, count / SHARE);
  return max64(clamp64(wanted, SMALL_BLOCK / size, LARGE_BLOCK / size), 1);
}

/* Starts from one chunk, and takes in whole dimensions until one is too long. */
static Shape block_shape(const Dataset *d) {
  Shape s = {.rank = d->shape.rank};
  int64_t budget = block_budget(d);
  for (int e = 0; e < s.rank; e++) s.size[e] = clamp64(d->chunk[e], 1, d->shape.size[e]);
  for (int k = 0; k < s.rank; k++) {
    int e = dimension(d, k);
    s.size[e] = min64(s.size[e] * max64(budget / shape_count(&s), 1), d->shape.size[e]);
    if (s.size[e] < d->shape.size[e]) break;
  }
  return s;
}

/* One at the edge of the dataset is smaller. */
static void size_block(const Dataset *d, const Shape *step, Block *b) {
  for (int e = 0; e < step->rank; e++)
    b->shape.size[e] = min64(step->size[e], d->shape.size[e] - b->first[e]);
  b->size = shape_count(&b->shape) * d->encoding.size;
}

static bool next_block(const Dataset *d, const Shape *step, Block *b) {
  for (int k = 0; k < step->rank; k++) {
    int e = dimension(d, k);
    b->first[e] += step->size[e];
    if (b->first[e] < d->shape.size[e]) return true;
    b->first[e] = 0;
  }
  return false;
}

static bool move_blocks(Context *cx, const Dataset *d, const Array *x, bool reading,
                        BlockMover *move, void *data) {
  if (array_count(x) == 0) return true;
  Shape step = block_shape(d);
  Buffer *scratch = NULL;
  if (!is_direct(d) &&
      !(scratch = buffer_new(cx, device_cpu(cx), shape_count(&step) * d->encoding.size)))
    return false;
  Block b = {.shape = step, .bytes = scratch ? scratch->address : array_memory(x, 0)};
  bool ok = true;
  watch_begin(cx, reading ? "load" : "save", (double)array_count(x));
  do {
    size_block(d, &step, &b);
    if (scratch && !reading) convert_block(d, x, &b, false);
    ok = move(data, &b);
    if (scratch && reading && ok) convert_block(d, x, &b, true);
    if (!scratch) b.bytes = (char *)b.bytes + b.size;
  } while (ok && watch_advance(cx, 0, shape_count(&b.shape)) && next_block(d, &step, &b));
  buffer_release(cx, scratch);
  return watch_end(cx) && ok;
}

bool dataset_scan(Context *cx, const Dataset *d, BlockMover *visit, void *data) {
  if (shape_count(&d->shape) == 0) return true;
  Block b = {.shape = block_shape(d)};
  Shape step = b.shape;
  size_block(d, &step, &b);
  bool ok = (b.bytes = context_alloc(cx, (size_t)b.size)) && visit(data, &b);
  while (ok && next_block(d, &step, &b)) {
    size_block(d, &step, &b);
    ok = visit(data, &b);
  }
  free(b.bytes);
  return ok;
}

static void swap_bytes(void *data, int64_t count, int size) {
  uint16_t *two = data;
  uint32_t *four = data;
  uint64_t *eight = data;
  for (int64_t i = 0; size == 2 && i < count; i++) two[i] = __builtin_bswap16(two[i]);
  for (int64_t i = 0; size == 4 && i < count; i++) four[i] = __builtin_bswap32(four[i]);
  for (int64_t i = 0; size == 8 && i < count; i++) eight[i] = __builtin_bswap64(eight[i]);
}

/* Kernels count on a bool being 0 or 1. */
static void normalise_bools(unsigned char *data, int64_t count) {
  for (int64_t i = 0; i < count; i++) data[i] = data[i] != 0;
}

static bool normalise_plane(Context *cx, const Array *x, int k, bool swapped) {
  Scalar type = x->type->scalars[k];
  unsigned char *data = array_memory(x, k);
  for (int64_t at = 0, count = array_count(x); at < count; at += STRETCH) {
    int64_t n = min64(STRETCH, count - at);
    if (!watch_check(cx)) return false;
    if (swapped) swap_bytes(data + at * scalar_size(type), n, scalar_size(type));
    if (type == BOOL) normalise_bools(data + at, n);
  }
  return true;
}

static Array *normalise(Context *cx, const Dataset *d, Array *x) {
  for (int k = 0; k < x->type->width; k++)
    if (!normalise_plane(cx, x, k, d->encoding.swapped >> k & 1)) return NULL;
  return x;
}

Array *dataset_read(Context *cx, const Dataset *d, BlockMover *read, void *data) {
  Array *x = array_new(cx, NULL, d->encoding.type, &d->shape);
  return x && move_blocks(cx, d, x, true, read, data) ? normalise(cx, d, x) : NULL;
}

bool dataset_write(Context *cx, const Dataset *d, const Array *host, BlockMover *write,
                   void *data) {
  return move_blocks(cx, d, host, false, write, data);
}

Dataset dataset_of(const Array *x, bool row_major) {
  return (Dataset){encoding_packed(x->type, false), x->shape, .row_major = row_major};
}

bool dataset_check_size(const Input *in, const Dataset *d) {
  int64_t needed = shape_count(&d->shape), held = (in->size - in->at) / d->encoding.size;
  return needed <= held ||
         fail(in->cx,
              "the file is cut short: shape %s needs %" PRId64 " elements, and it holds %s%" PRId64,
              shape_name(&d->shape).at, needed, in->inflated ? "at most " : "", held);
}

static bool get_block(void *in, const Block *b) { return input_get(in, b->bytes, b->size); }

/* A plain file is read by several threads. Each lane is a stretch of the blocks, and has its own
   part of the scratch. */
typedef struct DatasetLanes {
  const Input *in;
  const Dataset *d;
  const Array *x;
  Shape step;
  int64_t count, blocks, block_size;
  Buffer *scratch;
  atomic_int error; /* errno, or EOF */
} DatasetLanes;

static Block nth_block(const DatasetLanes *l, int64_t n) {
  Block b = {.shape = l->step};
  for (int k = 0; k < b.shape.rank; k++) {
    int e = dimension(l->d, k);
    int64_t across = ceil_div(l->d->shape.size[e], l->step.size[e]);
    b.first[e] = n % across * l->step.size[e];
    n /= across;
  }
  size_block(l->d, &l->step, &b);
  return b;
}

static void read_block(DatasetLanes *l, int64_t lane, Block *b) {
  int64_t strides[MAX_DIMS], at = 0;
  file_strides(l->d, &l->d->shape, strides);
  for (int e = 0; e < b->shape.rank; e++) at += b->first[e] * strides[e];
  b->bytes = l->scratch ? (char *)l->scratch->address + lane * l->block_size
                        : (char *)array_memory(l->x, 0) + at;
  for (int64_t done = 0, got; done < b->size; done += got) {
    got = pread(fileno(l->in->file), (char *)b->bytes + done, (size_t)(b->size - done),
                l->in->at + at + done);
    if (got > 0) continue;
    l->error = got == 0 ? EOF : errno;
    return;
  }
  if (l->scratch) convert_block(l->d, l->x, b, true);
}

static void read_lanes(void *lanes, int worker, int64_t first, int64_t end) {
  DatasetLanes *l = lanes;
  for (int64_t n = first * l->blocks / l->count; n < end * l->blocks / l->count && !l->error; n++) {
    Block b = nth_block(l, n);
    read_block(l, first, &b);
    if (!watch_advance(l->in->cx, worker, 1)) return;
  }
}

static Array *read_in_lanes(Input *in, DatasetLanes *l) {
  Context *cx = in->cx;
  Array *x = array_new(cx, NULL, l->d->encoding.type, &l->d->shape);
  if (!(l->x = x)) return NULL;
  if (!is_direct(l->d) && !(l->scratch = buffer_new(cx, device_cpu(cx), l->count * l->block_size)))
    return NULL;
  watch_begin(cx, "load", (double)l->blocks);
  bool ok = threads_run(cx, read_lanes, l, 0, l->count, 1);
  buffer_release(cx, l->scratch);
  if (!watch_end(cx) || !ok) return NULL;
  if (l->error == EOF) input_cut_short(in);
  else if (l->error) context_error(cx, "%s", strerror(l->error));
  return l->error ? NULL : normalise(cx, l->d, x);
}

static DatasetLanes plan_lanes(const Input *in, const Dataset *d) {
  DatasetLanes l = {.in = in, .d = d, .step = block_shape(d), .blocks = 1};
  for (int e = 0; e < d->shape.rank; e++) l.blocks *= ceil_div(d->shape.size[e], l.step.size[e]);
  l.block_size = shape_count(&l.step) * d->encoding.size;
  l.count = min64(in->cx->settings.threads, is_direct(d) ? l.blocks : l.blocks / SHARE);
  return l;
}

Array *dataset_get(Input *in, const Dataset *d) {
  if (!dataset_check_size(in, d)) return NULL;
  if (in->file && !in->inflated && shape_count(&d->shape) > 0) {
    DatasetLanes l = plan_lanes(in, d);
    if (l.count > 1) return read_in_lanes(in, &l);
  }
  return dataset_read(in->cx, d, get_block, in);
}

typedef struct DatasetSink {
  Context *cx;
  FILE *file;
} DatasetSink;

static bool put_block(void *data, const Block *b) {
  const DatasetSink *sink = data;
  return fwrite(b->bytes, (size_t)b->size, 1, sink->file) == 1 ||
         fail(sink->cx, "%s", strerror(errno));
}

bool dataset_put(Context *cx, const Dataset *d, const Array *host, FILE *file) {
  return dataset_write(cx, d, host, put_block, &(DatasetSink){cx, file});
}

typedef struct FileMapping {
  void *address;
  size_t length;
} FileMapping;

static void unmap(void *arg) {
  FileMapping *m = arg;
  munmap(m->address, m->length);
  free(m);
}

/* Kernels read a mapping as it is. */
static bool check_mappable(const Input *in, const Dataset *d) {
  const Encoding *e = &d->encoding;
  for (int k = 0; k < e->type->width; k++) {
    int size = scalar_size(e->type->scalars[k]);
    const char *flaw = size > 1 && e->swapped >> k & 1                    ? "are big-endian"
                       : (in->at | e->size | e->offsets[k]) % size        ? "are not aligned"
                       : is_tuple(e->type) && e->type->scalars[k] == BOOL ? "have a bool field"
                                                                          : NULL;
    if (flaw)
      return fail(in->cx, "the elements %s, so they cannot be mapped; leave out mmap", flaw);
  }
  return dataset_check_size(in, d);
}

static FileMapping *map_bytes(const Input *in, int64_t lead, int64_t size) {
  FileMapping *m = context_alloc(in->cx, sizeof *m);
  if (!m) return NULL;
  m->length = (size_t)(lead + size);
  m->address = mmap(NULL, m->length, PROT_READ, MAP_SHARED, fileno(in->file), in->at - lead);
  if (m->address != MAP_FAILED) return m;
  context_error(in->cx, "it cannot be mapped: %s", strerror(errno));
  free(m);
  return NULL;
}

/* The mapping is a read-only loan. Bools are lent as bytes, as they might not be 0 or 1. */
Array *dataset_map(Input *in, const Dataset *d) {
  const Encoding *e = &d->encoding;
  if (shape_count(&d->shape) == 0) return dataset_get(in, d);
  if (!check_mappable(in, d)) return NULL;
  int64_t lead = in->at % sysconf(_SC_PAGESIZE);
  FileMapping *mapping = map_bytes(in, lead, shape_count(&d->shape) * e->size);
  if (!mapping) return NULL;
  Memory m = {.data = (char *)mapping->address + lead,
              .device = device_cpu(in->cx),
              .type = e->type == type_of(BOOL) ? type_of(U8) : e->type,
              .shape = d->shape,
              .item_size = e->size,
              .readonly = true};
  file_strides(d, &d->shape, m.strides);
  memcpy(m.offsets, e->offsets, sizeof m.offsets);
  Array *x = loan_new(in->cx, &m);
  if (!x) {
    unmap(mapping);
    return NULL;
  }
  x->storage->loan->give_back = unmap;
  x->storage->loan->arg = mapping;
  if (x->type != e->type && (x = array_convert(in->cx, x, e->type, true))) x->readonly = true;
  return x;
}
