/* Checking parts that come from outside. Kernels trust a pattern, so nothing may slip through. */
#include <inttypes.h>

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/select/select.h"
#include "ops/sparse/pattern.h"

/* Gives a stored copy of `count` integers in 1..most. */
static Array *admit(Context *cx, Device *device, const Array *x, int64_t count, int64_t most,
                    const char *name) {
  if (!shape_is_vector(&x->shape) || array_count(x) != count)
    return fail_null(cx, "%s must be a vector of %" PRId64 " elements, not of shape %s", name,
                     count, shape_name(&x->shape).at);
  x = indices_admit(cx, vector_store(cx, device, x, x->type), &most, name);
  return vector_store(cx, device, x, index_type(most));
}

/* The first element that fails a comparison with the one before it, or 0. */
static bool find_disorder(Context *cx, const Array *x, Op fails, int64_t *at) {
  int64_t pairs = x ? max64(array_count(x) - 1, 0) : 0;
  const Array *wrong = array_binary(cx, fails, array_slice(cx, x, 0, 1, pairs, 1),
                                    array_slice(cx, x, 0, 0, pairs, 1));
  bool ok = search_index(cx, wrong, false, at);
  *at += *at != 0;
  return ok;
}

static bool check_pointers(Context *cx, const Array *pointers, int64_t n) {
  Word first, last;
  int64_t at;
  if (!array_get(cx, pointers, 0, &first) ||
      !array_get(cx, pointers, array_count(pointers) - 1, &last) ||
      !find_disorder(cx, pointers, OP_LT, &at))
    return false;
  if (first.i != 1 || last.i != n + 1)
    return fail(cx,
                "pointers must run from 1 to %" PRId64 ", one past the number of indices, not from "
                "%" PRId64 " to %" PRId64,
                n + 1, first.i, last.i);
  return !at || fail(cx, "pointers must not fall, but element %" PRId64 " does", at);
}

static bool check_order(Context *cx, const Sparse *s) {
  int64_t at, area = s->scheme.block * s->scheme.block;
  const Array *keys = array_slice(cx, pattern_keys(cx, s), 0, 0, array_count(s->indices), area);
  return find_disorder(cx, keys, OP_LE, &at) &&
         (!at || fail(cx,
                      "entry %" PRId64 " repeats the one before it or is out of order; pn.sparse "
                      "takes entries in any order",
                      at));
}

static Array *admit_values(Context *cx, Device *device, const Sparse *s) {
  int64_t n = array_count(s->indices), block = s->scheme.block;
  Shape wanted = s->scheme.format == FORMAT_BSR ? (Shape){3, {block, block, n}} : shape_vector(n);
  for (int d = 0; d < MAX_DIMS; d++)
    if (shape_size(&s->values->shape, d) != shape_size(&wanted, d))
      return fail_null(cx, "with %" PRId64 " indices, values must have shape %s, not %s", n,
                       shape_name(&wanted).at, shape_name(&s->values->shape).at);
  return values_check(cx, s->values) ? vector_store(cx, device, s->values, s->values->type) : NULL;
}

Array *sparse_from_parts(Context *cx, const Sparse *parts) {
  Sparse s = *parts;
  Device *device = arrays_place(cx, (const Array *[]){s.pointers, s.rows, s.indices, s.values}, 4);
  if (!device || !scheme_fit(cx, &s.scheme)) return NULL;
  int64_t n = array_count(s.indices), lines = scheme_lines(&s.scheme);
  bool coo = s.scheme.format == FORMAT_COO;
  if (s.scheme.format == FORMAT_VECTOR) s.pointers = make_range(cx, 1, n, &(Shape){1, {2}});
  if (!(s.indices =
            admit(cx, device, s.indices, n, scheme_span(&s.scheme), coo ? "cols" : "indices")))
    return NULL;
  if (coo) s.rows = admit(cx, device, s.rows, n, lines, "rows");
  else if (s.pointers) s.pointers = admit(cx, device, s.pointers, lines + 1, n + 1, "pointers");
  if (coo ? !s.rows : !check_pointers(cx, s.pointers, n)) return NULL;
  s.values = admit_values(cx, device, &s);
  return s.values && check_order(cx, &s) ? sparse_wrap(cx, &s) : NULL;
}
