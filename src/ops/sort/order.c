/* Comparing two elements, and the searches that need no more than that. */
#include <string.h>

#include "array/view.h"
#include "ops/sort/sort.h"

static bool has_names(const Type *t) {
  for (int k = 0; !is_number(t) && k < t->count; k++)
    if (t->fields[k].name || has_names(t->fields[k].type)) return true;
  return false;
}

bool ordering_check(Context *cx, Ordering o, const Type *a, const Type *b) {
  if (o.lt) return true;
  if (type_holds_kind(a, TYPE_COMPLEX) || type_holds_kind(b, TYPE_COMPLEX))
    return fail(cx,
                "complex numbers have no order; give by or lt, or take their :real() or :abs()");
  if (has_names(a))
    return fail(cx, "tuples with named fields (%s) have no order; give by or lt, or take a :field",
                type_name(a).at);
  return type_same_form(a, b) ||
         fail(cx, "cannot compare %s with %s", type_name(a).at, type_name(b).at);
}

static int and_not(Builder *s, int a, int b) {
  return build_op(s, OP_AND, a, arith_unary(s->code, OP_NOT, b));
}

static int is_nan(Builder *s, int a) { return build_op(s, OP_NE, a, a); }

static int is_negative_zero(Builder *s, int a) {
  Scalar t = code_type(s->code, a);
  return is_float(t) ? build_op(s, OP_SAME, a, code_real(s->code, t, -0.0))
                     : code_int(s->code, BOOL, false);
}

/* An unsigned integer that orders as the float does. */
static int order_key(Builder *s, int a) {
  Scalar t = code_type(s->code, a) == F32 ? U32 : U64;
  int top = 8 * scalar_size(t) - 1, bits = arith_reinterpret(s->code, a, t);
  int sign = build_op(s, OP_SHR, bits, code_int(s->code, I64, top));
  int flips = build_op(s, OP_OR, arith_unary(s->code, OP_NEG, sign),
                       code_const(s->code, t, (Word){.u = (uint64_t)1 << top}));
  int last = arith_unary(s->code, OP_NEG, arith_convert(s->code, is_nan(s, a), t));
  return build_op(s, OP_OR, build_op(s, OP_XOR, bits, flips), last);
}

/* A compiler makes branches of several tests, which a search cannot predict. So floats of one type
   take a single test. */
static int is_less(Builder *s, int a, int b) {
  if (is_float(code_type(s->code, a)) && code_type(s->code, a) == code_type(s->code, b)) {
    int key = order_key(s, a);
    return build_op(s, OP_LT, key, order_key(s, b));
  }
  int less = build_op(s, OP_LT, a, b);
  if (!is_float(code_type(s->code, a)) && !is_float(code_type(s->code, b))) return less;
  int a_signed = is_negative_zero(s, a), a_nan = is_nan(s, a);
  int by_sign = and_not(s, a_signed, is_negative_zero(s, b));
  int by_nan = and_not(s, is_nan(s, b), a_nan);
  by_sign = build_op(s, OP_AND, by_sign, build_op(s, OP_EQ, a, b));
  return build_op(s, OP_OR, less, build_op(s, OP_OR, by_sign, by_nan));
}

int build_before(Builder *s, Ordering o, const int *a, int a_width, const int *b, int b_width) {
  int inputs[2 * MAX_WIDTH], before;
  if (o.rev) return build_before(s, (Ordering){.lt = o.lt}, b, b_width, a, a_width);
  if (o.lt) {
    memcpy(inputs, a, (size_t)a_width * sizeof *a);
    memcpy(inputs + a_width, b, (size_t)b_width * sizeof *b);
    build_call(s, o.lt, inputs, &before);
    return before;
  }
  before = is_less(s, a[a_width - 1], b[a_width - 1]);
  for (int k = a_width - 2; k >= 0; k--) {
    int by_rest = and_not(s, before, is_less(s, b[k], a[k]));
    before = build_op(s, OP_OR, is_less(s, a[k], b[k]), by_rest);
  }
  return before;
}

/* Whether the answer for a probe lies past the element at `index`. */
static int lies_past(Builder *s, const Array *sorted, int index, const int *probe, int width,
                     bool last, Ordering o) {
  int element[MAX_WIDTH];
  build_load(s, build_capture(s, sorted), index, element);
  if (!last) return build_before(s, o, element, sorted->type->width, probe, width);
  return arith_unary(s->code, OP_NOT,
                     build_before(s, o, probe, width, element, sorted->type->width));
}

/* Every probe takes the same number of steps, and none of them branches. */
Array *search_sorted(Context *cx, const Array *sorted, const Array *probes, bool last, Ordering o) {
  int probe[MAX_WIDTH];
  Builder s;
  if (!o.lt) sorted = array_widened(cx, sorted);
  if (!o.lt) probes = array_widened(cx, probes);
  if (!sorted || !probes || !ordering_check(cx, o, sorted->type, probes->type)) return NULL;
  build_begin(&s, cx);
  build_operands(&s, probes, probe);
  int zero = code_int(s.code, I64, 0), one = code_int(s.code, I64, 1);
  int passed = build_var(&s, zero), left = build_var(&s, build_integer(&s, array_count(sorted)));
  int loop = build_loop(&s);
  build_while(&s, loop, build_op(&s, OP_LT, zero, left));
  int half = build_op(&s, OP_SHR, left, one);
  int index = build_op(&s, OP_ADD, passed, build_op(&s, OP_SUB, left, half));
  int past = lies_past(&s, sorted, index, probe, probes->type->width, last, o);
  build_set(&s, passed, arith_where(s.code, past, index, passed));
  build_set(&s, left, half);
  build_repeat(&s, loop);
  int found = build_op(&s, OP_ADD, passed, build_integer(&s, !last));
  return build_map(&s, type_of(I64), &found, false);
}

bool array_is_sorted(Context *cx, const Array *keys, int d, Ordering o, bool *answer) {
  int earlier[MAX_WIDTH], later[MAX_WIDTH];
  Builder s;
  *answer = true;
  if (!o.lt) keys = array_widened(cx, keys);
  if (!keys || !ordering_check(cx, o, keys->type, keys->type)) return false;
  int64_t pairs = shape_size(&keys->shape, d) - 1;
  if (pairs <= 0) return true;
  build_begin(&s, cx);
  build_operands(&s, array_slice(cx, keys, d, 0, pairs, 1), earlier);
  build_operands(&s, array_slice(cx, keys, d, 1, pairs, 1), later);
  int descends = build_before(&s, o, later, keys->type->width, earlier, keys->type->width);
  bool found, ok = search_any(cx, build_map(&s, type_of(BOOL), &descends, true), &found);
  *answer = ok && !found;
  return ok;
}
