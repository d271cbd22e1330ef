/* Making sparse arrays from triplets, from dense arrays and from each other. */
#include <inttypes.h>

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/select/select.h"
#include "ops/sort/sort.h"
#include "ops/sparse/pattern.h"

bool values_check(Context *cx, const Array *x) {
  return is_number(x->type) || fail(cx, "a sparse array cannot hold tuples; take one :field");
}

bool keys_arrange(Context *cx, Device *device, const Array **keys, const Array **values) {
  bool sorted;
  *keys = array_compute(cx, *keys, device);
  if (!*keys || !array_is_sorted(cx, *keys, 0, (Ordering){0}, &sorted)) return false;
  if (!sorted) {
    const Array *order = sort_indices(cx, *keys, ALL_DIMS, (Ordering){0});
    *keys = sort_apply(cx, *keys, order);
    *values = vector_gather(cx, *values, order);
  }
  *values = array_compute(cx, *values, device);
  return *keys && *values;
}

static bool add_repeats(Context *cx, const Array **keys, const Array **values) {
  const Type *type = (*values)->type;
  Operator sum = {combiner_for(type == type_of(BOOL) ? OP_OR : OP_ADD, type), NULL, type, type,
                  COMMUTES};
  const Array *distinct = runs_keys(cx, *keys);
  if (distinct && array_count(distinct) < array_count(*keys))
    *values = runs_reduce(cx, *keys, *values, &sum);
  *keys = distinct;
  return *keys && *values;
}

static bool check_vector(Context *cx, const Array *x, int64_t n, const char *what) {
  if (!shape_is_vector(&x->shape))
    return fail(cx, "the %s must be a vector, not of shape %s", what, shape_name(&x->shape).at);
  return array_count(x) == n ||
         fail(cx, "there are %" PRId64 " indices, but %" PRId64 " %s", n, array_count(x), what);
}

const Array *indices_admit(Context *cx, const Array *x, int64_t *most, const char *name) {
  Word ends[2] = {{1}, {0}};
  if (x && (is_tuple(x->type) || (!is_integer(array_scalar(x)) && array_count(x) > 0)))
    return fail_null(cx, "%s must be integers, not %s; convert them with astype", name,
                     type_name(x->type).at);
  x = array_convert(cx, array_flatten(cx, x), type_of(I64), true);
  if (!x ||
      (array_count(x) &&
       !array_get(cx, reduce_extrema(cx, &(Sample){.x = x, .dims = ALL_DIMS}, NULL), 0, ends)))
    return NULL;
  if (*most < 0) *most = ends[1].i;
  if (ends[0].i < 1)
    return fail_null(cx, "%" PRId64 " is out of range for %s, which start at 1", ends[0].i, name);
  if (ends[1].i > *most)
    return fail_null(cx, "%" PRId64 " is out of range for %s, which must be in 1..%" PRId64,
                     ends[1].i, name, *most);
  return x;
}

static Array *encode_triplets(Context *cx, Scheme *m, const Array *rows, const Array *cols) {
  bool open = m->shape.rank == 0;
  if (!open && !scheme_fit(cx, m)) return NULL;
  int64_t height = open ? -1 : scheme_rows(m), width = open && cols ? -1 : scheme_cols(m);
  rows = indices_admit(cx, rows, &height, cols ? "rows" : "indices");
  if (rows) cols = cols ? indices_admit(cx, cols, &width, "columns") : integer_of(cx, 1);
  if (open) m->shape = (Shape){2, {height, width}};
  return rows && cols && scheme_fit(cx, m) ? pattern_encode(cx, m, rows, cols) : NULL;
}

Array *sparse_from_triplets(Context *cx, Scheme m, const Array *rows, const Array *cols,
                            const Array *values) {
  if (!rows || !values || !values_check(cx, values)) return NULL;
  int64_t n = array_count(rows);
  if (values->shape.rank == 0) values = array_broadcast(cx, values, &(Shape){1, {n}});
  if (!values || !check_vector(cx, rows, n, cols ? "rows" : "indices") ||
      (cols && !check_vector(cx, cols, n, "columns")) || !check_vector(cx, values, n, "values"))
    return NULL;
  Device *device = arrays_place(cx, (const Array *[]){rows, cols, values}, 3);
  if (!device || !(rows = array_at(cx, rows, device))) return NULL;
  if (cols && !(cols = array_at(cx, cols, device))) return NULL;
  const Array *keys = encode_triplets(cx, &m, rows, cols);
  values = array_flatten(cx, values);
  return keys_arrange(cx, device, &keys, &values) && add_repeats(cx, &keys, &values)
             ? sparse_from_keys(cx, &m, keys, values)
             : NULL;
}

/* The stored values of `s` in another scheme, with rows and columns changing places if `turned`. */
static Array *rebuild(Context *cx, const Sparse *s, Scheme m, bool turned) {
  const Array *rows, *cols, *values = s->values;
  if (!scheme_fit(cx, &m) || !sparse_coordinates(cx, s, &rows, &cols)) return NULL;
  const Array *keys = pattern_encode(cx, &m, turned ? cols : rows, turned ? rows : cols);
  return keys_arrange(cx, sparse_device(s), &keys, &values) ? sparse_from_keys(cx, &m, keys, values)
                                                            : NULL;
}

/* Leaves out the keys whose values are zero. */
static Array *keep_nonzeros(Context *cx, const Scheme *m, const Array *keys, const Array *values) {
  const Array *nonzero = array_binary(cx, OP_NE, values, integer_of(cx, 0));
  const Array *kept = mask_take(cx, array_pair(cx, keys, values), nonzero);
  return kept ? sparse_from_keys(cx, m, array_field(cx, kept, 0),
                                 array_copy(cx, array_field(cx, kept, 1)))
              : NULL;
}

/* In the order of the keys, the linear index is the key. That order has no blocks. */
static Array *from_dense(Context *cx, const Array *x, const Scheme *m) {
  if (m->block > 1)
    return sparse_convert(cx, sparse_convert(cx, x, FORMAT_COO, 1), FORMAT_BSR, m->block);
  x = array_reshape(cx, x, &m->shape);
  if (!runs_down(m)) x = array_permute(cx, x, (int[]){1, 0, 2, 3, 4, 5, 6, 7});
  return x ? keep_nonzeros(cx, m, make_range(cx, 0, 1, &x->shape), x) : NULL;
}

Array *sparse_convert(Context *cx, const Array *x, Format format, int64_t block) {
  if (!x || !values_check(cx, x) || !arrays_place(cx, &x, 1)) return NULL;
  Scheme m = {format, block, x->shape};
  if (!is_sparse(x)) return scheme_fit(cx, &m) ? from_dense(cx, x, &m) : NULL;
  Sparse s = sparse_of(x);
  return s.scheme.format == format && s.scheme.block == block ? sparse_refill(cx, x, s.values)
                                                              : rebuild(cx, &s, m, false);
}

Array *sparse_to_dense(Context *cx, const Array *x) {
  if (!is_sparse(x)) return array_copy(cx, x);
  Sparse s = sparse_of(x);
  Array *y = array_compute(cx, array_broadcast(cx, zero_of(cx, x->type), &x->shape),
                           arrays_place(cx, &x, 1));
  return y && vector_put(cx, y, pattern_positions(cx, &s), s.values, NULL) ? y : NULL;
}

Array *sparse_refill(Context *cx, const Array *x, const Array *values) {
  Sparse s = sparse_of(x);
  if (!values || !values_check(cx, values)) return NULL;
  s.values = array_compute(cx, values, arrays_place(cx, (const Array *[]){x, values}, 2));
  return sparse_wrap(cx, &s);
}

Array *sparse_to(Context *cx, const Array *x, Device *device) {
  Sparse s = sparse_of(x);
  if (device == sparse_device(&s)) return sparse_refill(cx, x, s.values);
  s.pointers = array_to(cx, s.pointers, device);
  s.rows = array_to(cx, s.rows, device);
  s.indices = array_to(cx, s.indices, device);
  s.values = array_to(cx, s.values, device);
  return sparse_wrap(cx, &s);
}

Array *sparse_transpose(Context *cx, const Array *x) {
  Sparse s = sparse_of(x);
  Scheme m = {s.scheme.format == FORMAT_VECTOR ? FORMAT_CSR : s.scheme.format,
              s.scheme.block,
              {2, {scheme_cols(&s.scheme), scheme_rows(&s.scheme)}}};
  return rebuild(cx, &s, m, true);
}

Array *sparse_drop_zeros(Context *cx, const Array *x) {
  Sparse s = sparse_of(x);
  return keep_nonzeros(cx, &s.scheme, pattern_keys(cx, &s), s.values);
}
