/*
** The least and the greatest elements, and where they are. An ordinary minimum passes a NaN on.
** Under `skipnan` it prefers any number, so a NaN is left only where a line has nothing else.
*/
#include <math.h>

#include "array/record.h"
#include "array/view.h"
#include "array/write.h"
#include "ir/arith.h"
#include "ops/reduce/best.h"
#include "ops/sparse/reduce.h"

typedef int ExtremeChoice(Code *code, Op op, int a, int b);

static int choose_number(Code *code, Op op, int a, int b) {
  if (!is_float(code_type(code, a))) return arith_binary(code, op, a, b);
  a = arith_where(code, arith_unary(code, OP_ISNAN, a), b, a);
  b = arith_where(code, arith_unary(code, OP_ISNAN, b), a, b);
  return arith_binary(code, op, a, b);
}

static void each_number(Code *code, Op op, int width, int *a, const int *b) {
  for (int k = 0; k < width; k++) a[k] = choose_number(code, op, a[k], b[k]);
}

/* On pairs of the least and the greatest. */
static void choose_ends(Code *code, ExtremeChoice *choose, int width, int *a, const int *b) {
  for (int k = 0; k < width; k++) a[k] = choose(code, k < width / 2 ? OP_MIN : OP_MAX, a[k], b[k]);
}

static void both_ends(Code *code, Op op, int width, int *a, const int *b) {
  (void)op;
  choose_ends(code, arith_binary, width, a, b);
}

static void both_numbers(Code *code, Op op, int width, int *a, const int *b) {
  (void)op;
  choose_ends(code, choose_number, width, a, b);
}

/* On pairs of a value and its index. The index settles a tie, so the order of the operands does
   not matter. */
static void keep_pair(Code *code, int best, int width, int *a, const int *b) {
  int earlier = arith_binary(code, OP_LT, a[1], b[1]);
  int alone = arith_unary(code, OP_NOT, arith_binary(code, OP_SAME, best, b[0]));
  int keeps = arith_binary(code, OP_AND, arith_binary(code, OP_SAME, best, a[0]),
                           arith_binary(code, OP_OR, earlier, alone));
  for (int k = 0; k < width; k++) a[k] = arith_where(code, keeps, a[k], b[k]);
}

static void best_pair(Code *code, Op op, int width, int *a, const int *b) {
  keep_pair(code, arith_binary(code, op, a[0], b[0]), width, a, b);
}

static void best_number(Code *code, Op op, int width, int *a, const int *b) {
  keep_pair(code, choose_number(code, op, a[0], b[0]), width, a, b);
}

/* Whether the result has elements, but none of them has anything to be made from. */
static bool has_empty_lines(const Sample *s) {
  Shape kept = reduced_shape(&s->x->shape, s->dims);
  return array_count(s->x) == 0 && shape_count(&kept) > 0;
}

/* One NaN for each scalar of a type, as a 0-d array. Integers have none, and become f64. */
static Array *nan_like(Context *cx, const Type *type) {
  const Array *nans[MAX_WIDTH];
  Scalar scalars[MAX_WIDTH];
  for (int k = 0; k < type->width; k++) {
    scalars[k] = type->scalars[k] == F32 ? F32 : F64;
    nans[k] = array_number(cx, scalars[k], word_real(scalars[k], NAN));
  }
  Formula zip = {.op = OP_ZIP, .type = type_like(cx, type, scalars), .live = true};
  return zip.type ? node_new(cx, &zip, nans, type->width) : NULL;
}

/* Settles the type to compare in, and the `init` that stands for nothing. 16-bit floats are
   compared as f32; `given` is then the type to give the result in, and otherwise NULL. */
static const Type *prepare(Context *cx, const Sample *s, const Array **init, const Type **given) {
  const Type *type = s->x->type;
  if (!is_number(type) && !is_record(type))
    return fail_null(cx, "the elements are tuples with no named fields; take one :field");
  type = *given = s->dtype ? s->dtype : extreme_type(cx, type, *init);
  if (!type) return NULL;
  if (type_holds_kind(type, TYPE_COMPLEX)) return fail_null(cx, "complex numbers have no order");
  type = type_widened(cx, type);
  if (type == *given) *given = NULL;
  if (!type || *init || !s->skipnan || !has_empty_lines(s)) return type;
  *init = nan_like(cx, type);
  return *init ? (*init)->type : NULL;
}

/* Converts the first field, or both, back to `given`. */
static Array *narrow_pair(Context *cx, Array *pairs, const Type *given, bool both) {
  if (!pairs || !given) return pairs;
  const Array *second = array_field(cx, pairs, 1);
  return array_copy(cx, array_pair(cx, array_convert(cx, array_field(cx, pairs, 0), given, true),
                                   both ? array_convert(cx, second, given, true) : second));
}

Array *reduce_extreme(Context *cx, const Sample *s, Op op, const Array *init) {
  static const Combiner least = {"min", OP_MIN, each_number},
                        greatest = {"max", OP_MAX, each_number};
  const Type *given = NULL, *type = prepare(cx, s, &init, &given);
  const Combiner *c = !s->skipnan ? combiner_of(op) : op == OP_MIN ? &least : &greatest;
  if (!type) return NULL;
  Array *result = reduce(cx, s->x, s->dims, &(Operator){c, NULL, type, type, COMMUTES}, init);
  return given ? array_copy(cx, array_convert(cx, result, given, true)) : result;
}

Array *reduce_extrema(Context *cx, const Sample *s, const Array *init) {
  static const Combiner plain = {"extrema", OP_MIN, both_ends},
                        skipping = {"extrema", OP_MIN, both_numbers};
  const Type *given = NULL;
  const Array *x = array_convert(cx, s->x, prepare(cx, s, &init, &given), true);
  x = array_pair(cx, x, x);
  if (!x || (init && !(init = array_pair(cx, init, init)))) return NULL;
  Operator op = {s->skipnan ? &skipping : &plain, NULL, x->type, x->type, COMMUTES};
  return narrow_pair(cx, reduce(cx, x, s->dims, &op, init), given, true);
}

static Array *forget_nan_indices(Context *cx, const Array *pairs) {
  if (!pairs) return NULL;
  const Array *values = array_field(cx, pairs, 0);
  const Array *indices = array_where(cx, array_unary(cx, OP_ISNAN, values),
                                     array_number(cx, I64, (Word){0}), array_field(cx, pairs, 1));
  return array_copy(cx, array_pair(cx, values, indices));
}

/* `pairs` is each element of `x` with its index. */
static Array *choose_best(Context *cx, const Array *x, const Array *pairs, Dims dims,
                          const Operator *op, bool linear, bool skips) {
  if (sparse_underlies(x, dims)) return sparse_choose(cx, x, pairs, dims, op);
  Device *device = arrays_place(cx, &x, 1);
  if (!device) return NULL;
  if (skips || !best_suits(device, x, dims)) return reduce(cx, pairs, dims, op, NULL);
  Array *found = best_of_parts(cx, device, x, dims, op, linear || __builtin_popcount(dims) > 1);
  if (found && found->shape.size[0] > 1) found = reduce(cx, found, 1, op, NULL);
  Shape shape = reduced_shape(&x->shape, dims);
  return array_reshape(cx, found, &shape);
}

Array *reduce_best(Context *cx, const Sample *s, Op op, bool linear) {
  static const Combiner least = {"findmin", OP_MIN, best_pair},
                        greatest = {"findmax", OP_MAX, best_pair},
                        least_number = {"findmin", OP_MIN, best_number},
                        greatest_number = {"findmax", OP_MAX, best_number};
  const Array *x = array_widened(cx, s->x);
  if (!x) return NULL;
  if (is_complex(x->type)) return fail_null(cx, "complex numbers have no order");
  if (is_tuple(x->type)) return fail_null(cx, "the elements are tuples; take one :field");
  if (has_empty_lines(s)) {
    if (!s->skipnan) return fail_null(cx, "the array is empty");
    const Array *none = array_number(cx, I64, (Word){0});
    return array_copy(cx, array_pair(cx, reduce_extreme(cx, s, op, NULL), none));
  }
  const Array *pairs = array_pair(cx, x, reduce_indices(cx, &x->shape, s->dims, linear));
  if (!pairs) return NULL;
  bool skips = s->skipnan && is_float(array_scalar(x));
  Operator best = {op == OP_MIN ? &least : &greatest, NULL, pairs->type, pairs->type, COMMUTES};
  if (skips) best.named = op == OP_MIN ? &least_number : &greatest_number;
  Array *found = choose_best(cx, x, pairs, s->dims, &best, linear, skips);
  if (skips) found = forget_nan_indices(cx, found);
  return narrow_pair(cx, found, is_half(s->x->type) ? s->x->type : NULL, false);
}
