/* The named operators, and the types that they accumulate in. */
#include <string.h>

#include "ir/typed.h"
#include "ops/reduce/reduce.h"

static void by_field(Code *code, Op op, int width, int *a, const int *b) {
  for (int k = 0; k < width; k++) a[k] = arith_binary(code, op, a[k], b[k]);
}

/* The type of a number is not among a combiner's arguments, so each has one of its own. */
static void on_numbers(Code *code, Op op, const Type *type, int *a, const int *b) {
  int left[2] = {a[0], a[type->width - 1]};
  typed_apply(code, op, (Typed[]){{type, left, NULL}, {type, b, NULL}}, type, a);
}

static void on_complex(Code *code, Op op, int width, int *a, const int *b) {
  (void)width;
  on_numbers(code, op, type_complex(code_type(code, *a)), a, b);
}

static void on_f16(Code *code, Op op, int width, int *a, const int *b) {
  (void)width;
  on_numbers(code, op, &type_f16, a, b);
}

static void on_bf16(Code *code, Op op, int width, int *a, const int *b) {
  (void)width;
  on_numbers(code, op, &type_bf16, a, b);
}

#define ON_FLOATS(build)                                                                           \
  {                                                                                                \
    {"+", OP_ADD, build}, {"*", OP_MUL, build}, {"min", OP_MIN, build}, { "max", OP_MAX, build }   \
  }

/* These follow the order of `named`. */
static const Combiner for_f16[] = ON_FLOATS(on_f16), for_bf16[] = ON_FLOATS(on_bf16),
                      complex_product = {"*", OP_MUL, on_complex};

static const Combiner named[] = {{"+", OP_ADD, by_field},   {"*", OP_MUL, by_field},
                                 {"min", OP_MIN, by_field}, {"max", OP_MAX, by_field},
                                 {"&", OP_AND, by_field},   {"|", OP_OR, by_field},
                                 {"xor", OP_XOR, by_field}};

const Combiner *combiner_named(const char *name) {
  for (int k = 0; k < COUNT_OF(named); k++)
    if (strcmp(named[k].name, name) == 0) return &named[k];
  return NULL;
}

const Combiner *combiner_of(Op op) {
  const Combiner *c = named;
  while (c->op != op) c++;
  return c;
}

const Combiner *combiner_for(Op op, const Type *type) {
  if (is_half(type)) return (type == &type_f16 ? for_f16 : for_bf16) + (combiner_of(op) - named);
  return is_complex(type) && op == OP_MUL ? &complex_product : combiner_of(op);
}

/* The scalars of a tuple that was written in Lua are Lua numbers too. */
static bool is_lua_value(const Array *x) {
  const Node *n = x->storage ? x->storage->node : NULL;
  for (int k = 0; n && k < n->count; k++)
    if (n->op != OP_ZIP || !is_lua_value(&n->operands[k].array)) return false;
  return !x->storage || n;
}

/* The type that a Lua number takes beside elements. */
static const Type *adapted(const Type *number, const Type *elements) {
  Scalar domain = type_domain(elements);
  if (is_complex(number)) return type_complex(domain == F32 ? F32 : F64);
  return is_half(elements) ? elements : type_of(number_beside(number->scalars[0], domain));
}

/* `start` is the type of `init`, or NULL; it is `weak` if that was written in Lua. */
static const Type *accumulate_in(Context *cx, const Type *t, bool widens, const Type *start,
                                 bool weak) {
  if (!is_number(t)) {
    Field fields[MAX_WIDTH];
    for (int i = 0; i < t->count; i++)
      fields[i] =
          (Field){t->fields[i].name, accumulate_in(cx, t->fields[i].type, widens,
                                                   start ? start->fields[i].type : NULL, weak)};
    return type_tuple(cx, fields, t->count);
  }
  if (widens && is_half(t)) t = type_of(F32);
  if (widens && is_integer(type_domain(t)) && t != type_of(U64)) t = type_of(I64);
  if (start) t = number_promote(t, weak ? adapted(start, t) : start);
  return widens && is_half(t) ? type_of(F32) : t;
}

const Type *accumulator_type(Context *cx, const Type *elements, bool widens, const Array *init) {
  if (init && !type_congruent(init->type, elements))
    return fail_null(cx, "init is %s, but the elements are %s", type_name(init->type).at,
                     type_name(elements).at);
  return accumulate_in(cx, elements, widens, init ? init->type : NULL, init && is_lua_value(init));
}

static const Type *without_bool(Context *cx, const Type *type) {
  Scalar scalars[MAX_WIDTH];
  if (!type || !type_holds(type, BOOL)) return type;
  for (int k = 0; k < type->width; k++)
    scalars[k] = type->scalars[k] == BOOL ? I64 : type->scalars[k];
  return type_like(cx, type, scalars);
}

const Type *extreme_type(Context *cx, const Type *elements, const Array *init) {
  const Type *type = accumulator_type(cx, elements, false, init);
  if (!type || !init || is_tuple(type) || !is_integer(type->scalars[0]) ||
      is_signed(type->scalars[0]))
    return type;
  if (!is_signed(elements->scalars[0]) && (is_lua_value(init) || !is_signed(array_scalar(init))))
    return type;
  if (type != type_of(U64)) return type_of(I64);
  return fail_null(cx, "init is %s, but the elements are %s; convert one with astype",
                   init->type->name, elements->name);
}

bool operator_named(Context *cx, const Combiner *c, const Type *elements, const Array *init,
                    const Type *dtype, Operator *op) {
  Rule rule = op_info[c->op].rule;
  if (!is_number(elements) && c->op != OP_ADD)
    return fail(cx, "\"%s\" does not work on tuples; give a function, or take one :field", c->name);
  const Type *type = dtype              ? dtype
                     : rule == CHOOSING ? extreme_type(cx, elements, init)
                                        : accumulator_type(cx, elements, rule == ARITHMETIC, init);
  if (!dtype && rule == ARITHMETIC) type = without_bool(cx, type);
  if (!type) return false;
  if (rule == BITWISE && is_float(type_domain(type)))
    return fail(cx, "\"%s\" does not work on floats; convert them with astype", c->name);
  if (rule == CHOOSING && is_complex(type)) return fail(cx, "complex numbers have no order");
  if (!is_number(type) && (type_holds_kind(type, TYPE_F16) || type_holds_kind(type, TYPE_BF16)))
    return fail(cx, "the fields of a tuple cannot be summed in 16-bit floats; use f32");
  if (is_tuple(type) && is_number(type)) c = combiner_for(c->op, type);
  *op = (Operator){.named = c, .value = type, .item = type, .order = COMMUTES};
  return true;
}

Array *operator_identity(Context *cx, const Operator *op, bool *has) {
  Op kind = op->named ? op->named->op : OP_MIN;
  *has = kind != OP_MIN && kind != OP_MAX;
  if (!*has) return NULL;
  const Array *identity = array_whole(cx, op->value, kind == OP_AND ? -1 : kind == OP_MUL);
  return node_new(cx, &(Formula){.op = OP_ZIP, .type = op->value, .live = true}, &identity, 1);
}

Device *operator_place(Context *cx, const Operator *op, const Array *x, const Array *init) {
  const Array *arrays[2 + MAX_CAPTURED] = {x, init};
  int count = 2;
  for (int k = 0; op->closure && k < op->closure->function->arrays; k++)
    arrays[count++] = op->closure->arrays[k];
  return arrays_place(cx, arrays, count);
}
