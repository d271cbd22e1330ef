/* Reductions that look for something. */
#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/reduce/reduce.h"
#include "ops/sparse/reduce.h"

/* A search goes through slabs that grow,
   so it does a bounded multiple of the work that it needs. */
enum {
  FIRST_CPU_SLAB = 1 << 14,
  FIRST_GPU_SLAB = 1 << 22,
  SLAB_GROWTH = 4,
  MAX_SLAB = 1 << 30,
  MAX_LAYER = 1 << 24
};

static Array *integer(Context *cx, int64_t v) { return array_number(cx, I64, (Word){.i = v}); }

Array *reduce_indices(Context *cx, const Shape *shape, Dims dims, bool linear) {
  if (linear || dims == ALL_DIMS || __builtin_popcount(dims) != 1)
    return make_range(cx, 1, 1, shape);
  Box box = box_of(shape);
  int d = __builtin_ctz(dims);
  return d < shape->rank ? make_axis(cx, &box, d) : make_range(cx, 1, 0, shape);
}

/* The first index is the greatest of the negated ones, read as unsigned; 0 is less than any. */
static Array *find_among(Context *cx, const Array *mask, const Array *indices, Dims dims,
                         bool last) {
  if (!mask) return NULL;
  const Array *keys =
      array_convert(cx, last ? indices : array_unary(cx, OP_NEG, indices), type_of(U64), true);
  Operator op = {combiner_of(OP_MAX), NULL, type_of(U64), type_of(U64), COMMUTES};
  const Array *none = array_count(mask) ? NULL : integer(cx, 0);
  keys = array_where(cx, mask, keys, integer(cx, 0));
  Array *found = sparse_underlies(mask, dims) ? sparse_choose(cx, mask, keys, dims, &op)
                                              : reduce(cx, keys, dims, &op, none);
  found = array_convert(cx, found, type_of(I64), true);
  return last ? found : array_unary(cx, OP_NEG, found);
}

Array *reduce_find(Context *cx, const Array *mask, Dims dims, bool last, bool linear) {
  return array_copy(
      cx, find_among(cx, mask, reduce_indices(cx, &mask->shape, dims, linear), dims, last));
}

typedef struct Search {
  const Array *mask, *indices;
  int d; /* the dimension that is cut */
  bool last;
} Search;

static bool search_slab(Context *cx, const Search *s, int64_t first, int64_t n, Word *found) {
  const struct Temp *mark = cx->temps;
  const Array *slab = array_slice(cx, s->mask, s->d, first, n, 1);
  const Array *answer =
      s->indices
          ? find_among(cx, slab, array_slice(cx, s->indices, s->d, first, n, 1), ALL_DIMS, s->last)
          : reduce_with(cx, slab, ALL_DIMS, OP_OR);
  bool ok = array_get(cx, answer, 0, found);
  temps_release(cx, mark);
  return ok;
}

/* Slabs are cut along the last dimension, which keeps indexing cheap,
   unless its layers are huge. */
static bool search(Context *cx, const Array *mask, bool indexed, bool last, Word *found) {
  Device *device = mask ? arrays_place(cx, &mask, 1) : NULL;
  found->i = 0;
  if (!device || array_count(mask) == 0) return device != NULL;
  if (sparse_underlies(mask, ALL_DIMS))
    return array_get(cx,
                     indexed ? reduce_find(cx, mask, ALL_DIMS, last, true)
                             : reduce_with(cx, mask, ALL_DIMS, OP_OR),
                     0, found);
  int d = mask->shape.rank - 1;
  while (d > 0 && mask->shape.size[d] == 1) d--;
  if (d < 0 || array_count(mask) / mask->shape.size[d] > MAX_LAYER)
    mask = array_flatten(cx, mask), d = 0;
  Search s = {mask, mask && indexed ? make_range(cx, 1, 1, &mask->shape) : NULL, d, last};
  if (!mask || (indexed && !s.indices)) return false;
  int64_t size = mask->shape.size[d], layer = array_count(mask) / size;
  int64_t slab = is_cpu(device) ? FIRST_CPU_SLAB : FIRST_GPU_SLAB;
  for (int64_t done = 0, n; done < size && !found->i;
       done += n, slab = min64(slab * SLAB_GROWTH, MAX_SLAB)) {
    n = min64(ceil_div(slab, layer), size - done);
    if (!search_slab(cx, &s, last ? size - done - n : done, n, found)) return false;
  }
  return true;
}

bool search_index(Context *cx, const Array *mask, bool last, int64_t *index) {
  Word found;
  bool ok = search(cx, mask, true, last, &found);
  *index = found.i;
  return ok;
}

bool search_any(Context *cx, const Array *mask, bool *any) {
  Word found;
  bool ok = search(cx, mask, false, false, &found);
  *any = found.i != 0;
  return ok;
}

static bool search_none(Context *cx, const Array *mask, bool *none) {
  bool ok = search_any(cx, mask, none);
  *none = !*none;
  return ok;
}

/* Where some number of the one differs from that of the other. */
static const Array *differences(Context *cx, const Array *a, const Array *b) {
  const Array *differs = NULL;
  if (!a || !b) return NULL;
  if (is_number(a->type)) return array_binary(cx, OP_NE, a, b);
  for (int i = 0; i < a->type->count; i++) {
    const Array *here = differences(cx, array_field(cx, a, i), array_field(cx, b, i));
    differs = i ? array_binary(cx, OP_OR, differs, here) : here;
  }
  return differs;
}

bool arrays_equal(Context *cx, const Array *a, const Array *b, bool *equal) {
  *equal = false;
  if (!shape_equal(&a->shape, &b->shape) || !type_congruent(a->type, b->type)) return true;
  return search_none(cx, differences(cx, a, b), equal);
}
