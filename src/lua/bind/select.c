/* Selecting, rearranging and grouping. */
#include "ops/select/select.h"

#include "array/view.h"
#include "array/write.h"
#include "lua/define.h"
#include "lua/element.h"
#include "lua/function.h"
#include "lua/operator.h"
#include "lua/serial.h"
#include "ops/sort/sort.h"

static int findall(Frame *f) {
  Options o;
  return push_array(f, mask_find(f->cx, check_mask(f, &o, COMPUTES)));
}

static int filter(Frame *f) {
  Options o;
  const Array *x = check_array(f, 1);
  if (frame_array(f, 2)) frame_error(f, "takes a function; with a mask, write x[mask]");
  check_function(f, 2);
  return push_array(f, mask_take(f->cx, x, check_mask(f, &o, COMPUTES)));
}

static int reverse(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, PRODUCES | TAKES(dims));
  Dims dims = GIVEN(&o, dims) ? check_dims(f, GIVEN(&o, dims), MAX_DIMS, "dims") : ALL_DIMS;
  return give_value(f, &o, array_reverse(f->cx, x, dims));
}

static int circshift(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 3, PRODUCES);
  Shape shifts = check_sizes(f, 2, "the shift");
  return give_value(f, &o, array_circshift(f->cx, x, &shifts));
}

static int cat(Frame *f) {
  if (frame_array(f, 1)) frame_error(f, "takes one list of arrays, as in pn.cat{a, b}");
  Options o = check_options(f, 2, PRODUCES | TAKES(dims) | TAKES(format) | TAKES(block));
  if (GIVEN(&o, format)) {
    lua_settop(f->L, 2);
    return define_call(f, "sparse", "sparse.cat");
  }
  if (GIVEN(&o, block)) frame_error(f, "block goes only with format = \"bsr\"");
  int d = GIVEN(&o, dims) ? check_dimension(f, GIVEN(&o, dims), MAX_DIMS, "dims") : 0;
  int64_t count = check_list(f, 1, "the arrays");
  if (count == 0) frame_error(f, "needs at least one array");
  const Array **parts = frame_scratch(f, (size_t)count * sizeof(Array *));
  for (int64_t k = 0; k < count; k++) {
    int kind = lua_rawgeti(f->L, 1, k + 1);
    parts[k] =
        kind == LUA_TNUMBER || kind == LUA_TBOOLEAN ? check_value(f, -1, NULL) : frame_array(f, -1);
    if (!parts[k])
      frame_error(f, "the list must hold arrays or numbers, not %s", luaL_typename(f->L, -1));
    lua_pop(f->L, 1);
  }
  return give_fresh(f, &o, array_cat(f->cx, parts, count, d));
}

static Op check_named(Frame *f, int index) {
  const Combiner *named =
      lua_type(f->L, index) == LUA_TSTRING ? combiner_named(lua_tostring(f->L, index)) : NULL;
  if (!named)
    frame_error(
        f, "op must be one of \"+\", \"*\", \"min\", \"max\", \"&\", \"|\" and \"xor\", not %.40s",
        lua_isstring(f->L, index) ? lua_tostring(f->L, index) : luaL_typename(f->L, index));
  return named->op;
}

static int scatter(Frame *f) {
  const Array *x = check_array(f, 1), *indices = check_array(f, 2), *vectors[MAX_DIMS] = {NULL};
  Options o = check_options(f, 5, COMPUTES | TAKES(dims));
  IndexSet p;
  Op op = check_named(f, 4);
  if (GIVEN(&o, dims))
    vectors[check_dimension(f, GIVEN(&o, dims), x->shape.rank, "dims")] = indices;
  frame_check(f, GIVEN(&o, dims) ? indexset_along(f->cx, &p, x, vectors)
                                 : indexset_linear(f->cx, &p, x, indices));
  /* An integer that is only compared need not fit. */
  bool compares =
      (op == OP_MIN || op == OP_MAX) && lua_isinteger(f->L, 3) && is_integer(array_scalar(x));
  frame_check(
      f, indexset_combine(f->cx, &p,
                          check_value(f, 3, compares && !is_tuple(x->type) ? NULL : x->type), op));
  lua_settop(f->L, 1);
  return 1;
}

/* The keys are searched where the values and the operator's arrays live. */
static int reduce_by_key(Frame *f) {
  const Array *keys = check_array(f, 1), *values = check_value(f, 2, NULL);
  Options o = check_options(f, 4, COMPUTES | TAKES(dtype) | COMBINES);
  if (!shape_is_vector(&keys->shape))
    frame_error(f, "the keys must be a vector, not of shape %s", shape_name(&keys->shape).at);
  bool serial = is_serial(f, 3, &o);
  Operator op = serial ? (Operator){0} : check_operator(f, 3, &o, values, NULL, ASSOCIATES);
  Device *device = operator_place(f->cx, &op, keys, values);
  frame_check(f, device);
  keys = array_at(f->cx, array_flatten(f->cx, keys), device);
  values = array_at(f->cx, values, device);
  frame_check(f, keys && values);
  const Array *results = serial
                             ? serial_runs(f, 3, &o, array_broadcast(f->cx, values, &keys->shape),
                                           runs_lengths(f->cx, keys))
                             : runs_reduce(f->cx, keys, values, &op);
  push_array(f, runs_keys(f->cx, keys));
  return 1 + push_array(f, results);
}

static int unique(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, COMPUTES | TAKES(counts) | TAKES(inverse));
  bool counts = option_flag(f, &o, OPTION_counts, false);
  if (option_flag(f, &o, OPTION_inverse, false)) {
    lua_settop(f->L, 2);
    return define_call(f, "groups", "unique.inverse");
  }
  frame_check(f, ordering_check(f->cx, (Ordering){0}, x->type, x->type));
  const Array *sorted = array_flatten(f->cx, sort_values(f->cx, x, ALL_DIMS, (Ordering){0}));
  push_array(f, runs_keys(f->cx, sorted));
  return counts ? 1 + push_array(f, runs_lengths(f->cx, sorted)) : 1;
}

static int histogram(Frame *f) {
  if (lua_type(f->L, 2) == LUA_TNUMBER) return define_call(f, "groups", "histogram.even");
  const Array *x = check_array(f, 1), *edges = check_array(f, 2);
  Options o = check_options(f, 3, PRODUCES | TAKES(weights));
  const Array *weights = GIVEN(&o, weights) ? check_weights(f, GIVEN(&o, weights), x) : NULL;
  return give_fresh(f, &o, array_histogram(f->cx, x, edges, weights));
}

const Binding select_bindings[] = {{"findall", findall, 0},
                                   {"filter", filter, 0},
                                   {"reverse", reverse, 0},
                                   {"circshift", circshift, 0},
                                   {"cat", cat, 0},
                                   {"scatter", scatter, 0},
                                   {"reduce_by_key", reduce_by_key, 0},
                                   {"unique", unique, 0},
                                   {"histogram", histogram, 0},
                                   {0}};
