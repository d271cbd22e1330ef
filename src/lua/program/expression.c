/*
** An operator on direct arrays makes an expression, which is only a virtual object. A statement may
** take it into a loop (statement.c). Before any write or any branch it is applied, and becomes an
** array. A loop must give the library's bits and errors, so only what cannot raise is an
** expression.
*/
#include <stdio.h>
#include <string.h>

#include "lua/program/nest.h"

Value expression_operand(Translator *t, Value expression, int k) {
  return object_field(t, expression->cases, key_hidden(ARRAY_OPERANDS + k));
}

Op expression_operator(Translator *t, Value expression) {
  return (Op)ins_word(&t->code.at[descriptor_part(t, expression, ARRAY_OPERATOR)]).i;
}

static int count_terms(Translator *t, Value v) {
  int count = 1;
  for (int k = 0; is_expression(v) && k < op_info[expression_operator(t, v)].arity; k++)
    count += count_terms(t, expression_operand(t, v, k));
  return count;
}

/* An operator's operands, with the types that array_apply would give them. */
typedef struct Operation {
  Op op;
  const Type *types[MAX_OPERANDS_OF_OP];
  int scalars[MAX_OPERANDS_OF_OP];
  Word words[MAX_OPERANDS_OF_OP];
  Typed operands[MAX_OPERANDS_OF_OP];
} Operation;

static bool is_constant(const Translator *t, Value v) {
  return v->count == 1 && value_must_be(v, NUMBERS) && code_is_const(&t->code, v->cases[0].payload);
}

/* NULL if that depends on the run, or if the library checks the number's value. An integer is
   compared exactly, and the library has its own ways with some powers. */
static const Type *type_of_number(Translator *t, Op op, Value v, Scalar beside) {
  Rule rule = op_info[op].rule;
  int64_t known;
  if (rule == BITWISE || rule == SHIFTING || (op == OP_POW && !is_constant(t, v))) return NULL;
  if (v->count > 1) return is_float(beside) && rule != COMPARING ? type_of(beside) : NULL;
  if (v->kinds != KIND(IS_INTEGER)) return type_of(number_beside(F64, beside));
  if (rule != COMPARING || beside == U64) return type_of(number_beside(I64, beside));
  bool is_exact = is_float(beside) && emitted_integer(t, v->cases[0].payload, &known) &&
                  known >= -(1 << 24) && known <= 1 << 24;
  return type_of(is_exact ? beside : I64);
}

static bool find_types(Translator *t, Operation *o, const Value *values) {
  int arity = op_info[o->op].arity;
  const Type *beside = type_of(BOOL);
  for (int k = 0; k < arity; k++) {
    if (!is_term(values[k]) && !value_must_be(values[k], NUMBERS)) return false;
    if (is_term(values[k])) beside = number_promote(beside, descriptor_kind(values[k]).type);
  }
  for (int k = 0; k < arity; k++) {
    Value v = values[k];
    o->types[k] =
        is_term(v) ? descriptor_kind(v).type : type_of_number(t, o->op, v, beside->scalars[0]);
    if (!o->types[k]) return false;
    o->operands[k] = (Typed){o->types[k], &o->scalars[k], is_constant(t, v) ? &o->words[k] : NULL};
    if (!is_constant(t, v)) continue;
    const Ins *number = &t->code.at[v->cases[0].payload];
    o->words[k] = arith_convert_word(ins_word(number), number->type, o->types[k]->scalars[0]);
  }
  return o->op != OP_WHERE || o->types[0] == type_of(BOOL);
}

/* This tries the operator on code that is thrown away. */
static bool can_raise(Operation *o, const Type *result) {
  Ins room[TYPED_ROOM];
  Code code = {room, 0, TYPED_ROOM, false};
  int element;
  for (int k = 0; k < op_info[o->op].arity; k++) {
    Scalar type = o->types[k]->scalars[0];
    o->scalars[k] = o->operands[k].known ? code_const(&code, type, o->words[k])
                                         : code_form(&code, OP_INPUT, type, k, 0, 0);
  }
  Requirement r = typed_apply(&code, o->op, o->operands, result, &element);
  return r.message && !(code_is_const(&code, r.holds) && ins_word(&code.at[r.holds]).i);
}

static const Type *result_of(Translator *t, Op op, const Value *values) {
  Operation o = {.op = op};
  if (!find_types(t, &o, values)) return NULL;
  const Type *result = typed_result(op, o.types);
  return result && !is_tuple(result) && !can_raise(&o, result) ? result : NULL;
}

static int number_in(Translator *t, Value v, Scalar type) {
  if (v->count == 1) return emit_convert(t, v->cases[0].payload, type);
  const Case *whole = value_case(v, IS_INTEGER);
  return logic_where(t, whole->when, emit_convert(t, whole->payload, type),
                     emit_convert(t, number_as(t, v, IS_FLOAT), type));
}

static bool has_reciprocal_form(Translator *t, int divisor) {
  if (!code_is_const(&t->code, divisor)) return false;
  Word w = arith_convert_word(ins_word(&t->code.at[divisor]), emitted_type(t, divisor), F64);
  return has_safe_reciprocal(w.f64);
}

int expression_element(Translator *t, Value expression, int *elements) {
  Operation o = {.op = expression_operator(t, expression)};
  Value values[MAX_OPERANDS_OF_OP] = {0};
  const Type *type = descriptor_kind(expression).type;
  int arity = op_info[o.op].arity, result;
  for (int k = 0; k < arity; k++) values[k] = expression_operand(t, expression, k);
  find_types(t, &o, values);
  for (int k = 0; k < arity; k++)
    o.scalars[k] =
        is_term(values[k]) ? elements[k] : number_in(t, values[k], o.types[k]->scalars[0]);
  if (o.op == OP_DIV && t->signature->fastmath && o.types[0] == type && o.types[1] == type &&
      has_reciprocal_form(t, o.scalars[1]))
    return emit_op(t, OP_MUL, o.scalars[0],
                   emit_op(t, OP_DIV, emit_real(t, type->scalars[0], 1), o.scalars[1]));
  typed_apply(emit_room(t), o.op, o.operands, type, &result);
  return result;
}

static int broadcast_size(Translator *t, int a, int b, int d) {
  char template[80];
  if (a == b || b == emit_integer(t, 1)) return a;
  if (a == emit_integer(t, 1)) return b;
  int one = emit_integer(t, 1), a_stretches = emit_op(t, OP_EQ, a, one);
  int agree =
      logic_or(t, emit_op(t, OP_EQ, a, b), logic_or(t, a_stretches, emit_op(t, OP_EQ, b, one)));
  snprintf(template, sizeof template, "sizes %%d and %%d do not broadcast, in dimension %d", d + 1);
  if (agree != YES)
    translator_check_site(t, agree, translator_template(t, 1, (Bytes){template, strlen(template)}),
                          (int[]){a, b}, 2);
  return logic_where(t, a_stretches, b, a);
}

static Value new_object(Translator *t, Op op, int first, ArrayKind kind) {
  Value e = descriptor_new(t, FORM_EXPRESSION, kind);
  object_init(t, e, key_hidden(ARRAY_OPERATOR), value_integer(t, emit_integer(t, op)));
  for (int k = 0; k < op_info[op].arity; k++)
    object_init(t, e, key_hidden(ARRAY_OPERANDS + k), t->stack[first + k]);
  return e;
}

Value expression_new(Translator *t, Op op, int first, bool broadcasts) {
  const Value *operands = &t->stack[first];
  ArrayKind kind = {result_of(t, op, operands), .direct = true};
  int sizes[MAX_DIMS];
  if (!kind.type) return NULL;
  for (int k = 0; k < (broadcasts ? op_info[op].arity : 1); k++) {
    for (int d = 0; is_term(operands[k]) && d < descriptor_kind(operands[k]).rank; d++) {
      int size = descriptor_size(t, operands[k], d);
      sizes[d] = d < kind.rank ? broadcast_size(t, sizes[d], size, d) : size;
      if (d == kind.rank) kind.rank++;
    }
  }
  Value e = new_object(t, op, first, kind);
  for (int d = 0; d < kind.rank; d++)
    object_init(t, e, key_hidden(ARRAY_SIZES + d), value_integer(t, sizes[d]));
  return e;
}

void statement_operate(Translator *t, Op op, int first) {
  t->top = first + op_info[op].arity;
  int terms = 1;
  for (int s = first; s < t->top; s++) terms += count_terms(t, t->stack[s]);
  for (int s = first; s < t->top && terms > MAX_TERMS; s++) statement_apply(t, s);
  if (!t->alive) {
    t->top = first + 1;
    return;
  }
  Value e = expression_new(t, op, first, true);
  t->unborn |= e != NULL;
  stack_give(t, first,
             e ? e : new_object(t, op, first, (ArrayKind){type_of(BOOL), .direct = false}));
  if (!e) request_send(t, REQUEST_VALUE, first, 1);
}

typedef struct Replacement {
  int id;
  Value by;
} Replacement;

static Value replace(Translator *t, Value v, void *data) {
  const Replacement *r = data;
  const Case *c = value_case(v, IS_VIRTUAL);
  if (!c || c->id != r->id) return v;
  return v->count == 1 ? r->by
                       : value_choose(t, c->when, r->by, value_only(t, v, ~KIND(IS_VIRTUAL)));
}

static bool holds(Value v, int id) {
  for (const Case *c = v->cases; c < v->cases + v->count; c++)
    if (c->kind == IS_VIRTUAL && c->id == id) return true;
  return false;
}

typedef struct Holders {
  int expressions, others;
} Holders;

/* The slots and the objects that hold an object. */
static Holders count_holders(Translator *t, int id) {
  State s = state_part(t, 0, t->top);
  Holders h = {0, 0};
  for (int k = 0; k < s.count; k++) h.others += holds(s.slots[k], id);
  for (int n = 0; n < s.object_count; n++) {
    const Object *o = s.objects[n];
    bool found = false;
    for (int k = 0; k < o->count; k++) found |= holds(o->entries[k].value, id);
    if (o->class->form == FORM_EXPRESSION) h.expressions += found;
    else h.others += found;
  }
  return h;
}

static void apply(Translator *t, int id);

/* A part that something else holds too is applied first, so that a loop computes it once, or the
   library gets one value for both uses and can decide whether to store it. */
static void apply_shared_parts(Translator *t, int id) {
  for (int k = 0; k < MAX_OPERANDS_OF_OP && t->alive; k++) {
    const Entry *e = object_entry(t->objects[id], key_hidden(ARRAY_OPERANDS + k));
    if (!e || !is_expression(e->value)) continue;
    int part = e->value->cases[0].id;
    Holders h = count_holders(t, part);
    if (h.expressions + h.others > 1) apply(t, part);
    else apply_shared_parts(t, part);
    if (t->alive && h.expressions > 1 && h.others == 0) /* no variable has it, to read it later */
      t->calls[t->call_count - 1]->outlook = (Outlook){0};
  }
}

/* Its holders get the array before that is made, so that the operands can end with the call. */
static void apply(Translator *t, int id) {
  apply_shared_parts(t, id);
  if (!t->alive) return;
  Value e = value_of(t, (Case){IS_VIRTUAL, id, .class = t->objects[id]->class});
  Replacement r = {id, descriptor_fresh(t, descriptor_kind(e), nest_over(t, e)->sizes)};
  state_rewrite(t, replace, &r);
  stack_push(t, e);
  descriptor_own(t, r.by, statement_store(t));
}

void statement_apply(Translator *t, int index) {
  if (t->alive && is_expression(t->stack[index])) apply(t, t->stack[index]->cases[0].id);
}

void statement_settle(Translator *t, int end) {
  while (t->program && t->alive && t->unborn) {
    State s = state_part(t, 0, end);
    int n = 0;
    while (n < s.object_count && s.objects[n]->class->form != FORM_EXPRESSION) n++;
    if (n == s.object_count) return;
    apply(t, s.objects[n]->id);
  }
}
