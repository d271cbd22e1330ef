/* The types of operators on arrays and Lua numbers, and conversions. */
#include <inttypes.h>
#include <math.h>

#include "array/eager.h"
#include "array/node.h"
#include "array/tiny.h"
#include "array/write.h"

Scalar number_beside(Scalar number, Scalar array) {
  if (number == BOOL) return array;
  return is_float(array) || (array == U64 && number == I64) ? array : number;
}

static bool fits(int64_t v, Scalar t) {
  return scalar_size(t) == 8 || (v >= scalar_lowest(t).i && v <= scalar_highest(t).i);
}

static bool is_whole(double v) { return v == floor(v) && v >= -0x1p63 && v < 0x1p63; }

bool number_admit(Context *cx, Scalar from, Word *w, Scalar to) {
  if (to == BOOL && from != BOOL)
    return fail(
        cx, "cannot store a number in a bool array; store true or false, or convert with astype");
  if (from == F64 && is_integer(to)) {
    double v = w->f64;
    if (to == U64 ? v != floor(v) || v < 0 || v >= 0x1p64 : !is_whole(v) || !fits((int64_t)v, to))
      return fail(cx, "%.14g does not fit an array of %s; round it, or convert with astype", v,
                  scalar_names[to]);
  }
  if (from == I64 && is_integer(to) && !fits(w->i, to))
    return fail(cx, "%" PRId64 " does not fit an array of %s; use a wider dtype", w->i,
                scalar_names[to]);
  if (from == F64 && to == F32) *w = word_real(F32, w->f64);
  else if (from == I64 && to == F64) w->f64 = (double)w->i;
  else if (from != I64 || !is_integer(to)) *w = arith_convert_word(*w, from, to);
  return true;
}

/* Whether a Lua integer is one of this type's values, so that comparing can stay in that type. */
static bool is_exact_in(int64_t v, const Type *type) {
  Scalar t = type->scalars[0];
  if (is_half(type)) return v >= -256 && v <= 256;
  return is_float(t) ? v >= -(1 << 24) && v <= 1 << 24 : t != BOOL && fits(v, t);
}

static bool type_mask(Context *cx, Array *number, Scalar beside) {
  int bits = 8 * scalar_size(beside);
  int64_t v = number->number.i;
  if (!is_integer(beside)) return true;
  if (bits < 64 && (v < -((int64_t)1 << (bits - 1)) || v >= (int64_t)1 << bits))
    return fail(cx, "the mask %" PRId64 " is too wide for %s; widen the array with astype", v,
                scalar_names[beside]);
  number->number = arith_convert_word(number->number, I64, beside);
  number->type = type_of(beside);
  return true;
}

/* Gives a Lua number the type that it has beside arrays of type `beside`. */
static bool type_number(Context *cx, Op op, Array *number, const Type *arrays) {
  Rule rule = op_info[op].rule;
  Scalar t = array_scalar(number), beside = type_domain(arrays);
  if (t == BOOL && rule != COMPARING && rule != CHOOSING)
    return fail(cx,
                "an operand is a Lua boolean; x == y compares identity, so use x:eq(y) for a mask");
  if (t != I64 && t != F64) return true;
  if (rule == BITWISE || rule == SHIFTING) {
    if (t == F64 && !is_whole(number->number.f64))
      return fail(cx, "number has no integer representation");
    *number = (Array){.type = type_of(I64), .number = arith_convert_word(number->number, t, I64)};
    return rule == SHIFTING || type_mask(cx, number, beside);
  }
  const Type *to = is_half(arrays) ? arrays : type_of(number_beside(t, beside));
  if (rule == COMPARING && t == I64) {
    const Type *real = is_complex(arrays) ? type_of(beside) : arrays;
    to = is_exact_in(number->number.i, real) ? real : type_of(I64);
  }
  if (to == type_of(F64) && t == I64) number->number.f64 = (double)number->number.i;
  else if (to != number->type)
    typed_convert_words(number->type, &number->number, to, &number->number);
  number->type = to;
  return true;
}

static bool check_mask(Context *cx, const Array *mask) {
  if (mask->type != type_of(BOOL))
    return fail(cx, "the mask must be a bool array, not %s; make one with :ne(0)",
                type_name(mask->type).at);
  return mask->storage ||
         fail(cx, "the mask is a Lua boolean; x == y compares identity, so use x:eq(y)");
}

Array *array_apply(Context *cx, Op op, const Array *const *given, bool live) {
  const Array *operands[3];
  Array numbers[3];
  const Type *types[3], *beside = type_of(BOOL);
  int arity = op_info[op].arity;
  for (int k = 0; k < arity; k++) {
    if (!given[k]) return NULL;
    if (given[k]->storage && is_number(given[k]->type))
      beside = number_promote(beside, given[k]->type);
  }
  if (op == OP_WHERE && is_number(given[0]->type) && !check_mask(cx, given[0])) return NULL;
  for (int k = 0; k < arity; k++) {
    operands[k] = given[k];
    if (!given[k]->storage) {
      numbers[k] = *given[k];
      operands[k] = &numbers[k];
      if (!type_number(cx, op, &numbers[k], beside)) return NULL;
    }
    types[k] = operands[k]->type;
  }
  Array *y;
  if (!live && !tiny_prepare(cx, operands, arity)) return NULL;
  bool at_once = !live && (!cx->hints.device || is_cpu(cx->hints.device));
  if (at_once && eager_apply(cx, op, operands, &y)) return y;
  const Type *result = typed_result(op, types);
  if (!result) {
    typed_refuse(cx, op, types);
    return NULL;
  }
  if (at_once && tiny_apply(cx, op, operands, result, &y)) return y;
  return node_new(cx, &(Formula){.op = op, .type = result, .live = live}, operands, arity);
}

Requirement node_operate(Code *code, const Node *n, const Type *type, const int *inputs, int *out) {
  Typed operands[3] = {{0}};
  if (n->op == OP_ZIP) {
    for (int k = 0; k < type->width; k++) out[k] = arith_convert(code, inputs[k], type->scalars[k]);
    return (Requirement){0};
  }
  for (int k = 0; k < n->arity; k++) {
    const Array *x = &n->operands[k].array;
    operands[k] = (Typed){x->type, inputs, x->storage ? NULL : &x->number};
    inputs += x->type->width;
  }
  return typed_apply(code, n->op, operands, type, out);
}

Array *array_unary(Context *cx, Op op, const Array *a) {
  return array_apply(cx, op, (const Array *[]){a, NULL, NULL}, true);
}

Array *array_binary(Context *cx, Op op, const Array *a, const Array *b) {
  return array_apply(cx, op, (const Array *[]){a, b, NULL}, true);
}

Array *array_where(Context *cx, const Array *mask, const Array *a, const Array *b) {
  return array_apply(cx, OP_WHERE, (const Array *[]){mask, a, b}, true);
}

Array *array_pair(Context *cx, const Array *a, const Array *b) {
  if (!a || !b) return NULL;
  const Type *type = type_tuple(cx, (Field[]){{NULL, a->type}, {NULL, b->type}}, 2);
  return node_new(cx, &(Formula){.op = OP_ZIP, .type = type, .live = true}, (const Array *[]){a, b},
                  2);
}

Array *array_constant(Context *cx, const Type *type, const Word *scalars) {
  const Array *numbers[MAX_WIDTH];
  if (!is_tuple(type)) return array_number(cx, type->scalars[0], *scalars);
  for (int k = 0; k < type->width; k++) numbers[k] = array_number(cx, type->scalars[k], scalars[k]);
  return node_new(cx, &(Formula){.op = OP_ZIP, .type = type}, numbers, type->width);
}

static void spread_whole(const Type *type, int64_t v, Word *scalars) {
  if (is_number(type)) typed_convert_words(type_of(I64), &(Word){.i = v}, type, scalars);
  for (int i = 0; !is_number(type) && i < type->count; i++)
    spread_whole(type->fields[i].type, v, scalars + type_offset(type, i));
}

Array *array_whole(Context *cx, const Type *type, int64_t v) {
  Word scalars[MAX_WIDTH];
  spread_whole(type, v, scalars);
  return array_constant(cx, type, scalars);
}

const Array *array_widened(Context *cx, const Array *x) {
  if (!x || !is_tuple(x->type)) return x;
  const Type *type = type_widened(cx, x->type);
  return type == x->type ? x : array_convert(cx, x, type, true);
}

/* Whether `test` holds for some pair of corresponding numbers in two congruent types. */
static bool any_pair(const Type *from, const Type *to, bool (*test)(const Type *, const Type *)) {
  if (is_number(from)) return test(from, to);
  for (int i = 0; i < from->count; i++)
    if (any_pair(from->fields[i].type, to->fields[i].type, test)) return true;
  return false;
}

static bool loses_part(const Type *from, const Type *to) {
  return is_complex(from) && !is_complex(to);
}

static bool needs_astype(const Type *from, const Type *to) {
  Scalar a = type_domain(from), b = type_domain(to);
  return b == BOOL ? a != BOOL : is_float(a) && !is_float(b);
}

bool type_check_conversion(Context *cx, const Type *from, const Type *to) {
  if (type_congruent(from, to) && !any_pair(from, to, loses_part)) return true;
  return fail(cx, "cannot convert elements of %s to %s%s", type_name(from).at, type_name(to).at,
              type_congruent(from, to) ? "; take their :real(), :imag() or :abs()" : "");
}

Array *array_convert(Context *cx, const Array *x, const Type *type, bool live) {
  if (!x || !type) return NULL;
  if (x->type == type && live) return array_temp(cx, x);
  if (x->type == type && eager_suits(cx, x)) return array_copy(cx, x);
  if (!type_check_conversion(cx, x->type, type)) return NULL;
  if (!x->storage && (live || is_tuple(type))) {
    Word scalars[2];
    typed_convert_words(x->type, &x->number, type, scalars);
    return array_constant(cx, type, scalars);
  }
  Op op = type_same_form(x->type, type) ? OP_ZIP : OP_CONVERT;
  return node_new(cx, &(Formula){.op = op, .type = type, .live = live}, &x, 1);
}

Array *array_admit(Context *cx, const Array *x, const Type *type) {
  if (!x || x->type == type) return array_convert(cx, x, type, true);
  if (!type_check_conversion(cx, x->type, type)) return NULL;
  if (!x->storage && !is_tuple(type)) {
    Word w = x->number;
    return number_admit(cx, array_scalar(x), &w, type->scalars[0])
               ? array_number(cx, type->scalars[0], w)
               : NULL;
  }
  if (any_pair(x->type, type, needs_astype))
    return fail_null(cx, "cannot store %s in an array of %s; convert it first with astype",
                     type_name(x->type).at, type_name(type).at);
  return array_convert(cx, x, type, true);
}
