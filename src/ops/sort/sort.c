/* Lays lines out one after another, and chooses how to sort them. */
#include <float.h>

#include "array/view.h"
#include "array/write.h"
#include "base/watch.h"
#include "ops/make/make.h"
#include "ops/sort/methods.h"

enum { BRIEF_SORT = 1 << 20 };

static Coding find_coding(Scalar t, bool rev) {
  uint64_t sign = (uint64_t)1 << (8 * scalar_size(t) - 1), all = sign | (sign - 1);
  Coding c = {.sign = is_signed(t) ? sign : 0, .limit = all, .reverse = rev ? all : 0};
  if (!is_float(t)) return c;
  uint64_t nans = ((uint64_t)1 << ((t == F32 ? FLT_MANT_DIG : DBL_MANT_DIG) - 1)) - 1;
  return (Coding){sign - 1, sign, nans, all - 2 * nans + 1, c.reverse};
}

static void find_order(int rank, Dims dims, int *order) {
  for (int d = 0; d < rank; d++)
    if (dims >> d & 1) *order++ = d;
  for (int d = 0; d < rank; d++)
    if (!(dims >> d & 1)) *order++ = d;
}

Array *lines_first(Context *cx, const Array *x, Dims dims) {
  int order[MAX_DIMS];
  if (x) find_order(x->shape.rank, dims, order);
  return x ? array_permute(cx, x, order) : NULL;
}

/* Undoes lines_first, giving a whole packed array. */
static Array *lines_back(Context *cx, const Array *x, Dims dims) {
  int order[MAX_DIMS], back[MAX_DIMS];
  if (!x) return NULL;
  find_order(x->shape.rank, dims, order);
  for (int d = 0; d < x->shape.rank; d++) back[order[d]] = d;
  Array *y = array_permute(cx, x, back);
  return y && array_is_packed(y) && y->type == y->storage->type ? y : array_copy(cx, y);
}

static Device *find_device(Context *cx, const Array *x, Ordering o) {
  if (!x || !ordering_check(cx, o, x->type, x->type)) return NULL;
  return operator_place(cx, &(Operator){.closure = o.lt}, x, NULL);
}

static bool is_ready(const Array *x, const Device *device) {
  return array_is_packed(x) && x->storage->buffer->device == device;
}

static bool radix(Context *cx, const Array *keys, const Array *out, bool indexed, int64_t length,
                  Ordering o) {
  if (!keys || !out) return false;
  const struct Temp *mark = cx->temps;
  Radix r = {keys, out, indexed, length, find_coding(array_scalar(keys), o.rev), o.wanted};
  bool ok = (is_cpu(out->storage->buffer->device) ? cpu_radix : gpu_radix)(cx, &r);
  temps_release(cx, mark);
  return ok;
}

static Array *radix_values(Context *cx, Device *device, const Array *x, int64_t length,
                           Ordering o) {
  bool ready = is_ready(x, device);
  Array *out = ready ? array_new(cx, device, x->type, &x->shape) : array_compute(cx, x, device);
  return radix(cx, ready ? x : out, out, false, length, o) ? out : NULL;
}

static Array *radix_indices(Context *cx, Device *device, const Array *x, int64_t length,
                            Ordering o) {
  Array *out = x ? array_new(cx, device, type_of(I64), &x->shape) : NULL;
  const struct Temp *mark = cx->temps;
  bool ok = out &&
            radix(cx, is_ready(x, device) ? x : array_compute(cx, x, device), out, true, length, o);
  temps_release(cx, mark);
  return ok ? out : NULL;
}

/* Stable sorts by each scalar in turn, from the last. */
static Array *natural_indices(Context *cx, Device *device, const Array *x, int64_t length,
                              Ordering o) {
  int k = x->type->width - 1;
  if (k > 0) o.wanted.count = 0;
  Array *indices = radix_indices(cx, device, array_plane(cx, x, k), length, o);
  while (indices && k-- > 0) {
    const struct Temp *mark = cx->temps;
    const Array *keys = sort_apply(cx, array_plane(cx, x, k), indices);
    const Array *next = sort_apply(cx, indices, radix_indices(cx, device, keys, length, o));
    if (!array_deliver(cx, indices, next)) return NULL;
    temps_release(cx, mark);
  }
  return indices;
}

static Array *merged_indices(Context *cx, Device *device, const Array *x, int64_t length,
                             Ordering o) {
  Array *pairs = array_compute(cx, array_pair(cx, x, make_range(cx, 1, 1, &x->shape)), device);
  pairs = pairs ? merge_sort(cx, pairs, x->type->width, length, o) : NULL;
  return pairs ? array_field(cx, pairs, 1) : NULL;
}

Array *sort_indices(Context *cx, const Array *keys, Dims dims, Ordering o) {
  if (!o.lt) keys = array_widened(cx, keys);
  Device *device = find_device(cx, keys, o);
  if (!device) return NULL;
  if (array_count(keys) == 0) return array_new(cx, device, type_of(I64), &keys->shape);
  int64_t length = reduced_length(&keys->shape, dims);
  const Array *lines = lines_first(cx, keys, dims);
  const Array *origins = lines_first(cx, make_range(cx, 1, 1, &keys->shape), dims);
  if (!lines || !origins) return NULL;
  Array *indices = o.lt ? merged_indices(cx, device, lines, length, o)
                        : natural_indices(cx, device, lines, length, o);
  if (!layout_is_dense(&origins->shape, &origins->layout))
    indices = sort_apply(cx, origins, indices);
  return lines_back(cx, indices, dims);
}

Array *sort_values(Context *cx, const Array *x, Dims dims, Ordering o) {
  Device *device = find_device(cx, x, o);
  if (!device) return NULL;
  if (array_count(x) == 0) return array_new(cx, device, x->type, &x->shape);
  if (is_tuple(x->type) && !o.lt) return sort_apply(cx, x, sort_indices(cx, x, dims, o));
  int64_t length = reduced_length(&x->shape, dims);
  const Array *lines = lines_first(cx, x, dims);
  if (!lines) return NULL;
  if (!o.lt) return lines_back(cx, radix_values(cx, device, lines, length, o), dims);
  Array *items = array_compute(cx, lines, device);
  return items ? lines_back(cx, merge_sort(cx, items, x->type->width, length, o), dims) : NULL;
}

/* A sort in place cannot be interrupted, so a long one goes to scratch if there is room. On a GPU
   it always does, as any pass could fail. */
static bool prefers_scratch(const Context *cx, const Device *device, const Array *x) {
  return !is_cpu(device) || (cx->watch.watched && array_count(x) > BRIEF_SORT &&
                             device_has_room(cx, device, 2 * array_count(x) * type_size(x->type)));
}

bool sort_in_place(Context *cx, const Array *x, Dims dims, Ordering o) {
  Device *device = find_device(cx, x, o);
  const Array *lines = device ? lines_first(cx, x, dims) : NULL;
  if (!lines) return false;
  if (o.lt || is_tuple(x->type) || array_count(x) == 0 || !is_ready(lines, device) ||
      prefers_scratch(cx, device, x))
    return array_deliver(cx, x, sort_values(cx, x, dims, o));
  return array_open(cx, x, device) && watch_hold(cx) &&
         watch_release(cx, radix(cx, lines, lines, false, reduced_length(&x->shape, dims), o));
}

Array *sort_apply(Context *cx, const Array *x, const Array *indices) {
  int scalars[MAX_WIDTH];
  Builder s;
  if (!x || !indices) return NULL;
  build_begin(&s, cx);
  int index = build_operand(&s, indices);
  build_load(&s, build_capture(&s, x), index, scalars);
  return array_copy(cx, build_map(&s, x->type, scalars, true));
}
