/* Reductions and scans. */
#include "array/view.h"
#include "array/write.h"
#include "lua/element.h"
#include "lua/function.h"
#include "lua/operator.h"
#include "lua/serial.h"
#include "ops/reduce/small.h"
#include "ops/scan/scan.h"

#define REDUCES (PRODUCES | TAKES(dims))
#define ACCUMULATES (REDUCES | TAKES(init) | TAKES(dtype))

/* As in Julia, a dimension past the last has size 1. */
static Dims option_dims(Frame *f, const Options *o, const Array *x) {
  Dims dims = GIVEN(o, dims) ? check_dims(f, GIVEN(o, dims), MAX_DIMS, "dims") : ALL_DIMS;
  if (!o->out) return dims;
  Shape shape = reduced_shape(&x->shape, dims);
  check_out(f, o, &shape);
  return dims;
}

/* The result is stored and fresh. That of everything is a Lua value, unless it goes to `out`. */
static int give_reduced(Frame *f, const Options *o, const Array *result) {
  frame_check(f, result);
  return GIVEN(o, dims) || o->out ? give_fresh(f, o, result) : push_element_of(f, result, 0);
}

static int give_field(Frame *f, const Options *o, const Array *pairs, int field) {
  frame_check(f, pairs);
  const Array *one = array_field(f->cx, pairs, field);
  return give_reduced(f, o, GIVEN(o, dims) || o->out ? array_copy(f->cx, one) : one);
}

static int give_pair(Frame *f, const Options *o, const Array *pairs) {
  give_field(f, o, pairs, 0);
  return 1 + give_field(f, o, pairs, 1);
}

static int run_named(Frame *f, const Options *o, const Array *x, Op kind) {
  const Array *init = check_init(f, GIVEN(o, init), o);
  Operator op = named_operator_for(f, combiner_of(kind), o, x, init);
  return give_reduced(f, o, reduce(f->cx, x, option_dims(f, o, x), &op, init));
}

static int sum_or_product(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, ACCUMULATES | TAKES(skipnan));
  Op kind = (Op)f->binding->variant;
  if (option_flag(f, &o, OPTION_skipnan, false)) x = replace_nan(f->cx, x, kind == OP_MUL);
  return run_named(f, &o, x, kind);
}

/* The array, and the options after it, among which is always `skipnan`. */
static Sample check_sample(Frame *f, Options *o, uint64_t allowed) {
  const Array *x = check_array(f, 1), *weights = NULL;
  *o = check_options(f, 2, allowed | TAKES(skipnan));
  if (GIVEN(o, weights)) weights = check_weights(f, GIVEN(o, weights), x);
  return (Sample){x, option_dims(f, o, x), o->dtype, option_flag(f, o, OPTION_skipnan, false),
                  weights};
}

static int extreme(Frame *f) {
  Options o;
  Sample s = check_sample(f, &o, ACCUMULATES);
  const Array *init = check_init(f, GIVEN(&o, init), &o);
  return give_reduced(f, &o, reduce_extreme(f->cx, &s, (Op)f->binding->variant, init));
}

/* The variant is the index of `op`. */
static int reduce_by(Frame *f) {
  const Array *x = check_array(f, 1);
  int at = f->binding->variant;
  Options o =
      check_options(f, at + 1, ACCUMULATES | (at == 3 ? MAPS : COMBINES) | TAKES(commutative));
  if (at == 3) check_function(f, 2);
  if (at == 3) x = map_function(f, 2, &o, NULL, true, &x, 1);
  const Array *init = check_init(f, GIVEN(&o, init), &o);
  if (is_serial(f, at, &o))
    return give_reduced(f, &o, serial_reduce(f, at, &o, x, option_dims(f, &o, x), init, false));
  Operator op = check_operator(
      f, at, &o, x, init, option_flag(f, &o, OPTION_commutative, false) ? COMMUTES : ASSOCIATES);
  return give_reduced(f, &o, reduce(f->cx, x, option_dims(f, &o, x), &op, init));
}

static int fold(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 4, REDUCES | TAKES(dtype) | COMBINES);
  if (lua_isnil(f->L, 3)) frame_error(f, "needs a starting value: x:fold(op, init)");
  const Array *init = check_init(f, 3, &o);
  if (is_serial(f, 2, &o))
    return give_reduced(f, &o, serial_reduce(f, 2, &o, x, option_dims(f, &o, x), init, true));
  Operator op = check_folder(f, 2, &o, x, init);
  return give_reduced(f, &o, reduce(f->cx, x, option_dims(f, &o, x), &op, init));
}

static int option_line(Frame *f, const Options *o) {
  return GIVEN(o, dims) ? check_dimension(f, GIVEN(o, dims), MAX_DIMS, "dims") : LINEAR;
}

static int run_scan(Frame *f, const Options *o, const Array *x, const Operator *op,
                    const Array *init) {
  int d = option_line(f, o);
  check_out(f, o, &x->shape);
  return give_fresh(f, o, scan(f->cx, x, d, op, init, option_flag(f, o, OPTION_exclusive, false)));
}

static int scan_named(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, ACCUMULATES | TAKES(exclusive));
  const Array *init = check_init(f, GIVEN(&o, init), &o);
  Operator op = named_operator_for(f, combiner_of((Op)f->binding->variant), &o, x, init);
  return run_scan(f, &o, x, &op, init);
}

static int accumulate(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 3, ACCUMULATES | TAKES(exclusive) | COMBINES | TAKES(associative));
  const Array *init = check_init(f, GIVEN(&o, init), &o);
  if (is_serial(f, 2, &o)) {
    int d = option_line(f, &o);
    return give_fresh(f, &o, serial_scan(f, 2, &o, x, d == LINEAR ? ALL_DIMS : (Dims)1 << d, init));
  }
  Operator op = check_scanner(
      f, 2, &o, x, init, option_flag(f, &o, OPTION_associative, false) ? ASSOCIATES : SEQUENTIAL);
  return run_scan(f, &o, x, &op, init);
}

static int extrema(Frame *f) {
  Options o;
  Sample s = check_sample(f, &o, ACCUMULATES & ~TAKES(out));
  return give_pair(f, &o, reduce_extrema(f->cx, &s, check_init(f, GIVEN(&o, init), &o)));
}

static int mean(Frame *f) {
  Options o;
  Sample s = check_sample(f, &o, REDUCES | TAKES(dtype) | TAKES(weights));
  return give_reduced(f, &o, reduce_mean(f->cx, &s));
}

/* The variant tells `std` from `var`. */
static int variance(Frame *f) {
  Options o;
  Sample s = check_sample(f, &o, REDUCES | TAKES(dtype) | TAKES(corrected));
  bool corrected = option_flag(f, &o, OPTION_corrected, true);
  return give_reduced(f, &o, reduce_variance(f->cx, &s, corrected, f->binding->variant));
}

static int norm(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, REDUCES | TAKES(dtype) | TAKES(p));
  double p = GIVEN(&o, p) ? check_number(f, GIVEN(&o, p), "p") : 2;
  return give_reduced(f, &o, reduce_norm(f->cx, x, option_dims(f, &o, x), o.dtype, p));
}

static int dot(Frame *f) {
  const Array *x = check_array(f, 1), *y = check_array(f, 2);
  Options o = check_options(f, 3, ACCUMULATES);
  return run_named(f, &o, dot_terms(f->cx, x, y, o.dtype), OP_ADD);
}

static int count(Frame *f) {
  Options o;
  const Array *mask = check_mask(f, &o, ACCUMULATES);
  return run_named(f, &o, mask, OP_ADD);
}

static int any_or_all(Frame *f) {
  Options o;
  Op kind = (Op)f->binding->variant;
  const Array *mask = check_mask(f, &o, REDUCES | TAKES(init));
  bool found;
  if (GIVEN(&o, init) && check_init(f, GIVEN(&o, init), &o)->type != type_of(BOOL))
    frame_error(f, "init must be a boolean");
  if (GIVEN(&o, dims) || GIVEN(&o, init) || o.out) return run_named(f, &o, mask, kind);
  frame_check(f,
              search_any(f->cx, kind == OP_OR ? mask : array_unary(f->cx, OP_NOT, mask), &found));
  lua_pushboolean(f->L, found == (kind == OP_OR));
  return 1;
}

static int find(Frame *f) {
  Options o;
  const Array *mask = check_mask(f, &o, REDUCES | TAKES(linear));
  bool last = f->binding->variant, linear = option_flag(f, &o, OPTION_linear, false);
  int64_t index;
  if (GIVEN(&o, dims) || o.out)
    return give_reduced(f, &o, reduce_find(f->cx, mask, option_dims(f, &o, mask), last, linear));
  frame_check(f, search_index(f->cx, mask, last, &index));
  index ? lua_pushinteger(f->L, index) : lua_pushnil(f->L);
  return 1;
}

/* As a Lua value, no index is nil. */
static int give_index(Frame *f, const Options *o, const Array *pairs) {
  give_field(f, o, pairs, 1);
  if (lua_isinteger(f->L, -1) && lua_tointeger(f->L, -1) == 0) {
    lua_pop(f->L, 1);
    lua_pushnil(f->L);
  }
  return 1;
}

static int best(Frame *f) {
  Options o;
  Sample s = check_sample(f, &o, COMPUTES | TAKES(dims) | TAKES(linear));
  const Array *pairs =
      reduce_best(f->cx, &s, (Op)f->binding->variant, option_flag(f, &o, OPTION_linear, false));
  give_field(f, &o, pairs, 0);
  return 1 + give_index(f, &o, pairs);
}

static int best_index(Frame *f) {
  Options o;
  Sample s = check_sample(f, &o, REDUCES | TAKES(linear));
  Op op = (Op)f->binding->variant;
  bool linear = option_flag(f, &o, OPTION_linear, false);
  bool along_line = s.dims == ALL_DIMS || (!linear && __builtin_popcount(s.dims) == 1);
  Array *small;
  if (along_line && !s.skipnan &&
      small_try(f->cx, s.x, s.dims, op == OP_MIN ? SMALL_ARGMIN : SMALL_ARGMAX, &small))
    return give_reduced(f, &o, small);
  return give_index(f, &o, reduce_best(f->cx, &s, op, linear));
}

static int equal(Frame *f) {
  const Array *a = check_array(f, 1), *b = check_array(f, 2);
  bool answer;
  check_options(f, 3, COMPUTES);
  frame_check(f, arrays_equal(f->cx, a, b, &answer));
  lua_pushboolean(f->L, answer);
  return 1;
}

const Binding reduce_bindings[] = {{"reduce", reduce_by, 2},
                                   {"mapreduce", reduce_by, 3},
                                   {"fold", fold, 0},
                                   {"sum", sum_or_product, OP_ADD},
                                   {"prod", sum_or_product, OP_MUL},
                                   {"minimum", extreme, OP_MIN},
                                   {"maximum", extreme, OP_MAX},
                                   {"accumulate", accumulate, 0},
                                   {"cumsum", scan_named, OP_ADD},
                                   {"cumprod", scan_named, OP_MUL},
                                   {"extrema", extrema, 0},
                                   {"mean", mean, 0},
                                   {"var", variance, false},
                                   {"std", variance, true},
                                   {"norm", norm, 0},
                                   {"dot", dot, 0},
                                   {"count", count, 0},
                                   {"any", any_or_all, OP_OR},
                                   {"all", any_or_all, OP_AND},
                                   {"findfirst", find, false},
                                   {"findlast", find, true},
                                   {"findmin", best, OP_MIN},
                                   {"findmax", best, OP_MAX},
                                   {"argmin", best_index, OP_MIN},
                                   {"argmax", best_index, OP_MAX},
                                   {"equal", equal, 0},

                                   {0}};
