/* Sorting, searching what is sorted, and order statistics. */
#include "ops/sort/sort.h"

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "lua/element.h"
#include "lua/function.h"
#include "lua/serial.h"

#define ORDERS (COMPUTES | TAKES(rev) | TAKES(by) | TAKES(lt) | COMBINES)

static const Array *check_vector(Frame *f, int index) {
  const Array *x = check_array(f, index);
  if (!shape_is_vector(&x->shape))
    frame_error(f, "needs a vector, not shape %s; take one with :reshape{-1}",
                shape_name(&x->shape).at);
  return x;
}

static int option_dimension(Frame *f, const Options *o, const Array *x) {
  if (GIVEN(o, dims)) return check_dimension(f, GIVEN(o, dims), MAX_DIMS, "dims");
  if (!shape_is_vector(&x->shape))
    frame_error(f, "shape %s is not a vector, so name a dimension, as in {dims = 1}",
                shape_name(&x->shape).at);
  return 0;
}

static Dims option_line(Frame *f, const Options *o, const Array *x) {
  return (Dims)1 << option_dimension(f, o, x);
}

static void check_callable(Frame *f, int index, const char *what) {
  if (!lua_isfunction(f->L, index))
    frame_error(f, "%s must be a function, not %s", what, luaL_typename(f->L, index));
}

static const Array *option_keys(Frame *f, const Options *o, const Array *x) {
  if (!GIVEN(o, by)) return x;
  check_callable(f, GIVEN(o, by), "by");
  x = map_function(f, GIVEN(o, by), o, NULL, true, &x, 1);
  frame_check(f, x);
  return x;
}

/* The order that tells whether an element of `a` comes before one of `b`. */
static Ordering option_ordering(Frame *f, const Options *o, const Array *a, const Array *b) {
  Ordering order = {.rev = option_flag(f, o, OPTION_rev, false)};
  const Array *left = order.rev ? b : a, *right = order.rev ? a : b;
  if (!GIVEN(o, lt)) return order;
  check_callable(f, GIVEN(o, lt), "lt");
  Signature s = option_signature(f, o, (const Array *[]){a, b}, 2);
  s.count = 2;
  s.types[0] = left->type;
  s.types[1] = right->type;
  s.weak = (uint32_t)!left->storage | (uint32_t)!right->storage << 1;
  order.lt = translate(f, GIVEN(o, lt), &s);
  if (order.lt->function->result != type_of(BOOL))
    frame_error(f, "lt must return a boolean, not %s", type_name(order.lt->function->result).at);
  return order;
}

static const Array *find_indices(Frame *f, const Options *o, const Array *x) {
  const Array *keys = option_keys(f, o, x);
  Dims dims = option_line(f, o, x);
  if (is_serial(f, GIVEN(o, lt), o)) return serial_sort(f, GIVEN(o, lt), o, keys, dims);
  return sort_indices(f->cx, keys, dims, option_ordering(f, o, keys, keys));
}

static int sort(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, ORDERS | TAKES(dims) | TAKES(out));
  if (GIVEN(&o, by) || is_serial(f, GIVEN(&o, lt), &o))
    return give_fresh(f, &o, sort_apply(f->cx, x, find_indices(f, &o, x)));
  Dims dims = option_line(f, &o, x);
  Ordering order = option_ordering(f, &o, x, x);
  if (!o.out || !lua_rawequal(f->L, 1, GIVEN(&o, out)))
    return give_fresh(f, &o, sort_values(f->cx, x, dims, order));
  frame_check(f, sort_in_place(f->cx, x, dims, order));
  lua_pushvalue(f->L, 1);
  return 1;
}

static int sortperm(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, ORDERS | TAKES(dims) | TAKES(out));
  return give_fresh(f, &o, find_indices(f, &o, x));
}

static int sort_by_key(Frame *f) {
  const Array *both[] = {check_array(f, 1), check_array(f, 2)}, *keys = both[0], *values = both[1];
  Options o = check_options(f, 3, ORDERS | TAKES(dims));
  for (int d = 0; d < MAX_DIMS; d++)
    if (shape_size(&keys->shape, d) != shape_size(&values->shape, d))
      frame_error(f, "the keys have shape %s, but the values have shape %s",
                  shape_name(&keys->shape).at, shape_name(&values->shape).at);
  Device *device;
  frame_check(f, arrays_device(f->cx, both, 2, &device));
  keys = array_at(f->cx, keys, device);
  frame_check(f, keys);
  const Array *indices = find_indices(f, &o, keys);
  push_array(f, sort_apply(f->cx, keys, indices));
  return 1 +
         push_array(f, sort_apply(f->cx, values, array_reshape(f->cx, indices, &values->shape)));
}

static int issorted(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, ORDERS | TAKES(dims));
  const Array *keys = option_keys(f, &o, x);
  int d = option_dimension(f, &o, x);
  bool answer;
  if (is_serial(f, GIVEN(&o, lt), &o))
    answer = serial_is_sorted(f, GIVEN(&o, lt), &o, keys, (Dims)1 << d);
  else frame_check(f, array_is_sorted(f->cx, keys, d, option_ordering(f, &o, keys, keys), &answer));
  lua_pushboolean(f->L, answer);
  return 1;
}

/* As in any comparison, a Lua float is rounded to an f32 array's type, and beside a u64 a Lua
   integer is its bits. */
static const Array *type_probe(Frame *f, const Array *probe, const Type *beside) {
  Scalar scalars[MAX_WIDTH];
  if (is_half(beside) && probe->type == type_of(F64)) {
    probe = array_convert(f->cx, probe, beside, true);
    frame_check(f, probe);
  }
  if (!type_same_form(probe->type, beside)) return probe;
  for (int k = 0; k < beside->width; k++) {
    Scalar own = probe->type->scalars[k], other = beside->scalars[k];
    scalars[k] = (own == F64 && other == F32) || (own == I64 && other == U64) ? other : own;
  }
  probe = array_convert(f->cx, probe, type_like(f->cx, beside, scalars), true);
  frame_check(f, probe);
  return probe;
}

static const Array *find_sorted(Frame *f, const Options *o, const Array *x, const Array *probes,
                                bool last) {
  if (is_serial(f, GIVEN(o, lt), o)) return serial_search(f, GIVEN(o, lt), o, x, probes, last);
  Ordering order = last ? option_ordering(f, o, probes, x) : option_ordering(f, o, x, probes);
  return search_sorted(f->cx, x, probes, last, order);
}

static int searchsorted(Frame *f) {
  const Array *x = check_vector(f, 1);
  if (lua_isnoneornil(f->L, 2)) frame_error(f, "needs a value to look for, or an array of them");
  const Array *probes = check_value(f, 2, NULL);
  bool last = f->binding->variant, single = !frame_array(f, 2);
  Options o = check_options(f, 3, ORDERS | TAKES(out));
  probes = option_keys(f, &o, single ? type_probe(f, probes, x->type) : probes);
  x = option_keys(f, &o, x);
  const Array *found = find_sorted(f, &o, x, probes, last);
  return single && !o.out ? push_element_of(f, found, 0) : give_value(f, &o, found);
}

static int topk(Frame *f) {
  const Array *x = check_vector(f, 1);
  int64_t k = check_integer(f, 2, "k");
  Options o = check_options(f, 3, COMPUTES | TAKES(smallest));
  const Array *indices =
      sort_top(f->cx, x, k, (Ordering){.rev = !option_flag(f, &o, OPTION_smallest, false)});
  push_array(f, sort_apply(f->cx, x, indices));
  return 1 + push_array(f, indices);
}

static int give_quantiles(Frame *f, const Array *x, Quantiles q, int options) {
  Options o = check_options(f, options, PRODUCES | TAKES(dims) | TAKES(skipnan));
  Dims dims = GIVEN(&o, dims) ? check_dims(f, GIVEN(&o, dims), MAX_DIMS, "dims") : ALL_DIMS;
  if (q.listed && !dims) frame_error(f, "dims names no dimension for the quantiles to lie along");
  q.skipnan = option_flag(f, &o, OPTION_skipnan, false);
  const Array *result = sort_quantiles(f->cx, x, dims, &q);
  return GIVEN(&o, dims) || o.out || q.listed ? give_fresh(f, &o, result)
                                              : push_element_of(f, result, 0);
}

static int median(Frame *f) {
  return give_quantiles(f, check_array(f, 1), (Quantiles){.p = &(double){0.5}, .count = 1}, 2);
}

/* A list or a vector of numbers, as f64 on the host. */
static const Array *check_shares(Frame *f, int index) {
  const Array *p = frame_array(f, index);
  if (p) {
    if (is_tuple(p->type) || array_scalar(p) == BOOL || !shape_is_vector(&p->shape))
      frame_error(f, "p must be a number, or a list or vector of numbers");
    p = array_convert(f->cx, array_on_host(f->cx, p), type_of(F64), true);
    p = array_compute(f->cx, p, device_cpu(f->cx));
    frame_check(f, p);
    return p;
  }
  Shape shape = shape_vector(check_list(f, index, "p"));
  p = array_new(f->cx, device_cpu(f->cx), type_of(F64), &shape);
  frame_check(f, p);
  for (int64_t k = 0; k < shape.size[0]; k++, lua_pop(f->L, 1)) {
    lua_rawgeti(f->L, index, k + 1);
    ((double *)array_memory(p, 0))[k] = check_number(f, -1, "each p");
  }
  return p;
}

static int quantile(Frame *f) {
  const Array *x = check_array(f, 1);
  double one;
  Quantiles q = {.p = &one, .count = 1};
  if (lua_istable(f->L, 2) || frame_array(f, 2)) {
    const Array *p = check_shares(f, 2);
    q = (Quantiles){.p = array_memory(p, 0), .count = array_count(p), .listed = p->shape.rank > 0};
  } else {
    one = check_number(f, 2, "p");
  }
  for (int64_t k = 0; k < q.count; k++)
    if (!(q.p[k] >= 0 && q.p[k] <= 1)) frame_error(f, "p must be from 0 to 1");
  return give_quantiles(f, x, q, 3);
}

const Binding sort_bindings[] = {{"sort", sort, 0},
                                 {"sortperm", sortperm, 0},
                                 {"sort_by_key", sort_by_key, 0},
                                 {"issorted", issorted, 0},
                                 {"searchsortedfirst", searchsorted, false},
                                 {"searchsortedlast", searchsorted, true},
                                 {"topk", topk, 0},
                                 {"median", median, 0},
                                 {"quantile", quantile, 0},
                                 {0}};
