/*
** Real operands go to arith.c and complex ones to complex.c. A 16-bit float is widened to f32, and
** the result is narrowed after each operator, so fused and stored work give the same bits.
*/
#include "ir/typed.h"

#include <string.h>

#include "ir/complex.h"
#include "ir/elementary.h"
#include "ir/shorthand.h"

/* The first operand that takes part in promotion. */
static int first_value(Op op) { return op == OP_WHERE; }

static const Type *promoted(Op op, const Type *const *types) {
  const Type *t = types[first_value(op)];
  for (int k = first_value(op) + 1; k < op_info[op].arity; k++) t = number_promote(t, types[k]);
  return t;
}

const Type *typed_result(Op op, const Type *const *types) {
  Rule rule = op_info[op].rule;
  Scalar domains[3] = {BOOL, BOOL, BOOL};
  for (int k = 0; k < op_info[op].arity; k++) {
    if (!is_number(types[k])) return NULL;
    domains[k] = type_domain(types[k]);
    if ((rule == BITWISE || rule == SHIFTING) && is_float(domains[k])) return NULL;
  }
  const Type *t = promoted(op, types);
  Scalar result = arith_result(op, domains);
  if (is_complex(t)) {
    if (op != OP_WHERE && !complex_takes(op)) return NULL;
    return complex_gives_real(op) ? type_of(result) : t;
  }
  if (op == OP_COMPLEX) return type_complex(result);
  return is_half(t) && result != BOOL ? t : type_of(result);
}

bool typed_refuse(Context *cx, Op op, const Type *const *types) {
  Rule rule = op_info[op].rule;
  for (int k = 0; k < op_info[op].arity; k++)
    if (!is_number(types[k]))
      return fail(cx, "an array of tuples (%s) has no %s; use :field or :map",
                  type_name(types[k]).at, (int)op < FIRST_NAMED ? "arithmetic" : op_info[op].name);
  const char *name = promoted(op, types)->name;
  if (rule == BITWISE || rule == SHIFTING)
    return fail(cx, "a bitwise operator cannot take an array of %s; convert it with astype", name);
  if (rule == COMPARING || rule == CHOOSING)
    return fail(cx, "complex numbers have no order; compare their :real() or :abs()");
  return fail(cx, "it does not take complex numbers (%s); use their :real(), :imag() or :abs()",
              name);
}

int half_widen(Code *code, const Type *half, int bits) {
  return code_op(code, half == &type_f16 ? OP_OF_F16 : OP_OF_BF16, F32, bits, 0, 0);
}

/* Of the two f32 around an inexact number, the one whose last bit is set. That is never a tie at
   fewer bits, so a second rounding gives what one would have. */
static int round_to_odd(Code *code, int a) {
  int nearest = arith_convert(code, a, F32);
  int beyond = arith_where(code, is_below(code, nearest, 0), arith_binary(code, OP_LT, nearest, a),
                           arith_binary(code, OP_LT, a, nearest));
  int bits = arith_reinterpret(code, nearest, U32);
  beyond = same(code, OP_AND, beyond, test(code, OP_NE, nearest, like(code, nearest, 0)));
  bits = same(code, OP_SUB, bits, arith_convert(code, beyond, U32));
  int inexact = arith_convert(code, arith_binary(code, OP_NE, nearest, a), U32);
  return arith_reinterpret(code, same(code, OP_OR, bits, inexact), F32);
}

int half_narrow(Code *code, const Type *half, int a) {
  Scalar from = code_type(code, a);
  /* An integer that f32 cannot hold is infinite in f16. */
  bool exact = from == F32 || scalar_size(from) < 4 || (half == &type_f16 && from != F64);
  a = exact ? arith_convert(code, a, F32) : round_to_odd(code, a);
  return code_op(code, half == &type_f16 ? OP_TO_F16 : OP_TO_BF16, U16, a, 0, 0);
}

/* A real number as one scalar. */
static int value_of(Code *code, Typed x) {
  return is_half(x.type) ? half_widen(code, x.type, x.scalars[0]) : x.scalars[0];
}

void typed_convert(Code *code, Typed from, const Type *to, int *out) {
  if (!is_number(to)) {
    for (int i = 0; i < to->count; i++) {
      const Type *part = from.type->fields[i].type;
      typed_convert(code, (Typed){part, from.scalars, NULL}, to->fields[i].type, out);
      from.scalars += part->width;
      out += to->fields[i].type->width;
    }
  } else if (is_half(to)) {
    *out = from.type == to ? from.scalars[0] : half_narrow(code, to, value_of(code, from));
  } else {
    out[0] = arith_convert(code, value_of(code, from), to->scalars[0]);
    if (is_complex(to))
      out[1] = is_complex(from.type) ? arith_convert(code, from.scalars[1], to->scalars[1])
                                     : like(code, out[0], 0);
  }
}

static double known_value(const Typed *x) {
  Word w;
  typed_convert_words(x->type, x->known, type_of(F64), &w);
  return w.f64;
}

static void apply_complex(Code *code, Op op, const Typed *operands, const Type *type, int *out) {
  Complex z[2] = {{0, NO_PART}, {0, NO_PART}};
  bool exact = op_info[op].rule == COMPARING;
  for (int k = 0; k < op_info[op].arity; k++) {
    int re = value_of(code, operands[k]);
    z[k].re = exact ? re : arith_convert(code, re, type_domain(type));
    if (is_complex(operands[k].type))
      z[k].im = arith_convert(code, operands[k].scalars[1], type_domain(type));
  }
  Complex result = op == OP_POW && operands[1].known
                       ? complex_known_power(code, z[0], z[1].re, known_value(&operands[1]))
                       : complex_apply(code, op, z[0], z[1]);
  out[0] = result.re;
  if (result.im != NO_PART) out[1] = result.im;
}

static void select_typed(Code *code, const Typed *operands, const Type *type, int *out) {
  int a[2], b[2];
  typed_convert(code, operands[1], type, a);
  typed_convert(code, operands[2], type, b);
  for (int k = 0; k < type->width; k++)
    out[k] = arith_where(code, operands[0].scalars[0], a[k], b[k]);
}

/* `min`, `max`, `clamp` or `where` into an unsigned type, of which some operand is signed. Those
   are held at 0, and the same choice is made among the signs. */
static Requirement pick_unsigned(Code *code, Op op, int *v, Scalar t, int *out) {
  int natural[3] = {v[0], 0, 0};
  for (int k = first_value(op); k < op_info[op].arity; k++) {
    natural[k] = code_int(code, BOOL, true);
    if (is_signed(code_type(code, v[k]))) {
      natural[k] = test(code, OP_LE, like(code, v[k], 0), v[k]);
      v[k] = with(code, OP_MAX, v[k], 0);
    }
    v[k] = arith_convert(code, v[k], t);
  }
  *out = arith_apply(code, op, v);
  if (op == OP_MAX) return (Requirement){0};
  return (Requirement){"a negative integer was chosen, which does not fit the unsigned type of the "
                       "result; convert the operands to a signed type with astype",
                       arith_apply(code, op, natural)};
}

static bool mixes_signs(const Code *code, Op op, const int *v, Scalar t) {
  if (op_info[op].rule != CHOOSING || !is_integer(t) || is_signed(t)) return false;
  for (int k = first_value(op); k < op_info[op].arity; k++)
    if (is_signed(code_type(code, v[k]))) return true;
  return false;
}

static const char *division_message(Op op) {
  if (op == OP_IDIV) return "integer division by zero, in //";
  if (op == OP_MOD) return "integer division by zero, in %%";
  return op == OP_REM ? "integer division by zero, in fmod" : NULL;
}

/* A power of two gets code of its own, as vectors have shifts but no high product of 64 bits. */
static bool divides_by_bits(Op op, const Typed *divisor, Scalar t) {
  if ((op != OP_IDIV && op != OP_MOD) || t != I64) return false;
  int64_t d = divisor->known && divisor->type == type_of(I64) ? divisor->known->i : 0;
  return d > 1 && (d & (d - 1)) == 0;
}

/* `v` holds the operands as scalars, and `t` is the scalar that the operator gives. */
static Requirement apply_real(Code *code, Op op, const Typed *operands, int *v, Scalar t,
                              int *out) {
  if (mixes_signs(code, op, v, t)) return pick_unsigned(code, op, v, t, out);
  if (op == OP_POW && operands[1].known) {
    int base = arith_convert(code, v[0], t);
    *out =
        elementary_known_power(code, base, arith_convert(code, v[1], t), known_value(&operands[1]));
  } else {
    if (divides_by_bits(op, &operands[1], t)) v[1] = code_const(code, I64, *operands[1].known);
    *out = arith_apply(code, op, v);
  }
  return (Requirement){is_float(t) ? NULL : division_message(op), v[1]};
}

static Requirement apply_numbers(Code *code, Op op, const Typed *operands, const Type *result,
                                 int *out) {
  const Type *types[3] = {type_of(BOOL), type_of(BOOL), type_of(BOOL)};
  int v[3] = {0};
  for (int k = 0; k < op_info[op].arity; k++) types[k] = operands[k].type;
  const Type *common = promoted(op, types);
  if (op == OP_WHERE && is_tuple(common)) {
    select_typed(code, operands, common, out);
    return (Requirement){0};
  }
  if (is_complex(common)) {
    apply_complex(code, op, operands, common, out);
    return (Requirement){0};
  }
  for (int k = 0; k < op_info[op].arity; k++) {
    v[k] = value_of(code, operands[k]);
    if (is_half(result) && types[k] != result)
      v[k] = half_widen(code, result, half_narrow(code, result, v[k]));
  }
  if (op == OP_COMPLEX) {
    for (int k = 0; k < 2; k++) out[k] = arith_convert(code, v[k], type_domain(result));
    return (Requirement){0};
  }
  Requirement r = apply_real(code, op, operands, v, type_domain(result), out);
  if (is_half(result)) *out = half_narrow(code, result, *out);
  return r;
}

Requirement typed_apply(Code *code, Op op, const Typed *operands, const Type *result, int *out) {
  if (op == OP_CONVERT) {
    typed_convert(code, operands[0], result, out);
  } else if (op == OP_UNIFORM || op == OP_NORMAL || op == OP_DRAW) {
    int args[3] = {0};
    for (int k = 0; k < op_info[op].arity; k++) args[k] = operands[k].scalars[0];
    *out =
        arith_convert(code, arith_random(code, op, result->scalars[0], args), result->scalars[0]);
  } else {
    return apply_numbers(code, op, operands, result, out);
  }
  return (Requirement){0};
}

const char *typed_fold(Op op, const Type *const *types, const Word *const *words,
                       const Type *result, Word *out) {
  Ins room[TYPED_ROOM];
  Code code = {.at = room, .limit = TYPED_ROOM};
  Typed operands[3] = {{0}};
  int scalars[3][2], results[2] = {0};
  for (int k = 0; k < op_info[op].arity; k++) {
    for (int j = 0; j < types[k]->width; j++)
      scalars[k][j] = code_const(&code, types[k]->scalars[j], words[k][j]);
    operands[k] = (Typed){types[k], scalars[k], is_complex(types[k]) ? NULL : words[k]};
  }
  Requirement r = typed_apply(&code, op, operands, result, results);
  for (int j = 0; j < result->width; j++) out[j] = ins_word(&room[results[j]]);
  return r.message && !ins_word(&room[r.holds]).u ? r.message : NULL;
}

void typed_convert_words(const Type *from, const Word *words, const Type *to, Word *out) {
  if (from == to) memmove(out, words, (size_t)to->width * sizeof *out);
  else if (is_tuple(from) || is_tuple(to)) typed_fold(OP_CONVERT, &from, &words, to, out);
  else *out = arith_convert_word(*words, from->scalars[0], to->scalars[0]);
}
