/* The module's functions in a program. It does a few itself, and the library does the rest. */
#include <string.h>

#include "lua/program/program.h"

static bool is_one_array(Translator *t, int index) {
  return index < t->top && t->stack[index]->count == 1 &&
         is_array_class(t->stack[index]->cases[0].class);
}

static bool own_shape(Translator *t, int slot) {
  Value x = t->stack[slot + 1],
        shape = object_new(t, class_at(t, t->active->proto->code + t->active->pc, 0, FORM_TABLE));
  for (int d = 0; d < descriptor_kind(x).rank; d++)
    object_init(t, shape, (Key){KEY_INTEGER, d + 1},
                object_field(t, x->cases, key_hidden(ARRAY_SIZES + d)));
  stack_give(t, slot, shape);
  return true;
}

static bool own_size(Translator *t, int slot) {
  int dimension = demand_integer(t, slot + 2, "do arithmetic on"), size = emit_integer(t, 1);
  translator_check(t, emit_op(t, OP_GE, dimension, size), "size: dimensions count from 1");
  for (int d = 0; d < descriptor_kind(t->stack[slot + 1]).rank; d++)
    size = logic_where(t, emit_op(t, OP_EQ, dimension, emit_integer(t, d + 1)),
                       descriptor_part(t, t->stack[slot + 1], ARRAY_SIZES + d), size);
  stack_give(t, slot, value_integer(t, size));
  return true;
}

static bool own_rank(Translator *t, int slot) {
  stack_give(t, slot, value_integer(t, emit_integer(t, descriptor_kind(t->stack[slot + 1]).rank)));
  return true;
}

static bool own_assign(Translator *t, int slot) {
  statement_apply(t, slot + 1);
  if (!t->alive || !descriptor_kind(t->stack[slot + 1]).direct) return false;
  t->stack[slot] = t->stack[slot + 1];
  statement_assign(t);
  return true;
}

/* The scalar type that a constant names, or NULL. */
static const Type *scalar_named_by(Translator *t, Value name) {
  if (name->count > 1 || name->cases[0].kind != IS_STRING) return NULL;
  Bytes text = translator_string(t, name->cases[0].id);
  const Type *type = strlen(text.at) == text.length ? type_named(text.at) : NULL;
  return type && !is_tuple(type) ? type : NULL;
}

static bool own_astype(Translator *t, int slot) {
  const Type *type = scalar_named_by(t, t->stack[slot + 2]);
  return type && statement_copy(t, slot, type);
}

/* Its options may only be `dtype`. */
static bool own_zeros(Translator *t, int slot, int value) {
  const Type *type = t->top == slot + 2 ? type_of(F64) : NULL;
  const Case *c = (*stack_at(t, -1))->cases;
  if (t->top == slot + 3 && t->stack[slot + 2]->count == 1 && c->kind == IS_VIRTUAL &&
      c->class->form == FORM_TABLE && t->objects[c->id]->count == 1)
    type = scalar_named_by(t, object_field(t, c, (Key){KEY_NAME, translator_name(t, "dtype")}));
  return type && statement_zeros(t, slot, type, value);
}

/* The result replaces the array, and then moves down. */
static bool own_view(Translator *t, int slot, bool (*take)(Translator *, int)) {
  if (!take(t, slot + 1)) return false;
  stack_give(t, slot, t->stack[slot + 1]);
  return true;
}

/* Does in the program's own code what is quick to do there. */
static bool runs_in_program(Translator *t, int slot, const char *name) {
  int count = t->top - slot - 1;
  if (!strcmp(name, "zeros") || !strcmp(name, "ones"))
    return own_zeros(t, slot, !strcmp(name, "ones"));
  if (!strcmp(name, "array")) return count == 1 && statement_list(t, slot);
  if (!is_one_array(t, slot + 1) || !descriptor_kind(t->stack[slot + 1]).type) return false;
  if (!strcmp(name, "view")) return own_view(t, slot, index_view);
  if (!strcmp(name, "transpose")) return own_view(t, slot, index_transpose);
  if (!strcmp(name, "size") && count == 2 && value_must_be(t->stack[slot + 2], NUMBERS))
    return own_size(t, slot);
  if (!strcmp(name, "ndims") && count == 1) return own_rank(t, slot);
  if (!strcmp(name, "shape") && count == 1) return own_shape(t, slot);
  if ((!strcmp(name, "assign") || !strcmp(name, "fill")) && count == 2) return own_assign(t, slot);
  if (!strcmp(name, "dropdims")) return own_view(t, slot, index_dropdims);
  if (!strcmp(name, "reshape")) return own_view(t, slot, index_reshape);
  if (!strcmp(name, "matmul") && count == 2) return statement_multiply(t, slot);
  if (!strcmp(name, "copy") && count == 1) return statement_copy(t, slot, NULL);
  if (!strcmp(name, "reverse") && count == 1) return statement_reverse(t, slot);
  if (!strcmp(name, "astype") && count == 2) return own_astype(t, slot);
  return reduction_call(t, slot, name);
}

/* These do something other than to make, view, compute or assign arrays. */
static bool is_refused(const char *name) {
  static const char *const names[] = {
      "load",   "save", "plot",    "imshow",    "help",    "explain",     "profile",     "timeit",
      "memory", "use",  "devices", "configure", "compile", "savekernels", "loadkernels", "tobytes"};
  for (int k = 0; k < COUNT_OF(names); k++)
    if (!strcmp(name, names[k])) return true;
  return false;
}

/* These write to what their function captures, so they must never be tried on samples. */
static bool is_loop(const char *name) {
  return !strncmp(name, "foreach", strlen("foreach")) || !strcmp(name, "foraxes");
}

static bool assigns_upvalue(const Proto *p) {
  for (int pc = 0; pc < p->count; pc++)
    if (p->code[pc].action == DO_SET_UPVALUE) return true;
  return false;
}

static void check_callbacks_in(Translator *t, Value v) {
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    const Proto *p = captured_seen(t, c) == SEEN_FUNCTION ? captured_proto(t, c->id)
                     : c->class                           ? c->class->proto
                                                          : NULL;
    if (p && assigns_upvalue(p))
      translator_refuse(t, "a solver calls its functions in plain Lua, so inside a compiled "
                           "program they cannot assign to upvalues; call it outside");
  }
}

static void check_callbacks(Translator *t, int slot) {
  State s = state_part(t, slot + 1, t->top);
  for (int k = 0; k < s.count; k++) check_callbacks_in(t, s.slots[k]);
  for (int n = 0; n < s.object_count; n++)
    for (int k = 0; k < s.objects[n]->count; k++)
      check_callbacks_in(t, s.objects[n]->entries[k].value);
}

/* Whether the call in a slot gives a new array in linear order: one of these, with no `out`. */
static bool gives_packed(Translator *t, int slot, const char *name) {
  static const struct {
    const char *name;
    int arguments;
  } makers[] = {{"array", 1}, {"copy", 1}, {"full", 2}, {"ones", 1}, {"zeros", 1}};
  for (int k = 0; k < COUNT_OF(makers); k++) {
    if (strcmp(name, makers[k].name) != 0) continue;
    if (t->top - slot - 1 <= makers[k].arguments) return true;
    Value options = t->stack[slot + 1 + makers[k].arguments];
    return options->count == 1 && options->cases[0].kind == IS_VIRTUAL &&
           !object_entry(t->objects[options->cases[0].id],
                         (Key){KEY_NAME, translator_name(t, "out")});
  }
  return false;
}

typedef struct BindingCall {
  const Binding *binding;
  const Builtin *builtin;
  int slot, wanted;
} BindingCall;

/* A metamethod of one operand is given it twice. */
static bool is_operator(const BindingCall *b, int count) {
  if (!b->builtin || b->builtin->body != builtin_operator) return false;
  if (b->binding->name[0] == '_') return op_info[b->builtin->op].rule != COMPARING;
  return count == op_info[b->builtin->op].arity;
}

/* Loops are better for knowing what the call shows of its result's layout. */
static void call_library(Translator *t, const BindingCall *b) {
  const char *name = b->binding->name;
  bool packed = gives_packed(t, b->slot, name);
  bool reshapes = !strcmp(name, "reshape") && t->top == b->slot + 3;
  int sizes[MAX_DIMS], rank = reshapes ? index_integers(t, b->slot + 2, sizes) : 0;
  request_send(t, REQUEST_CALL, b->slot, is_loop(name) ? 0 : b->wanted);
  if (t->alive) call_adjust(t, b->slot, b->wanted);
  if (!t->alive || t->top <= b->slot) return;
  if (packed) descriptor_know_packed(t, t->stack[b->slot]);
  if (rank) descriptor_know_sizes(t, t->stack[b->slot], sizes, rank);
}

/* Ends the paths on which an operator cannot succeed: where an operand is nil, as a list's entry
   may be, or where an array's metamethod has no array. Left to the library they would fail on every
   sample, and the result would pass for an array of any type. */
static void check_operands(Translator *t, const BindingCall *b) {
  enum { NILS = KIND(IS_NIL) | KIND(IS_NONE) };
  unsigned sorts = 0;
  for (int s = b->slot + 1; s < t->top && t->alive; s++) {
    translator_check(t, value_is(t, t->stack[s], ~NILS),
                     "an operand is nil, not an array or a number");
    if (t->alive) t->stack[s] = value_only(t, t->stack[s], ~NILS);
    sorts |= value_sorts(t, t->stack[s]);
  }
  if (b->binding->name[0] == '_' && sorts == SORT_NUMBER)
    translator_check(t, NO, "no operand is an array");
}

/* Parts the paths until each array among the arguments is of one kind. */
static void call_on_cases(Translator *t, int index, void *data) {
  const BindingCall *b = data;
  for (; index < t->top; index++) {
    if (t->stack[index]->count == 1 || !(value_sorts(t, t->stack[index]) & SORT_ARRAY)) continue;
    path_dispatch(t, index, call_on_cases, data);
    return;
  }
  bool has_array = false, operates = is_operator(b, t->top - b->slot - 1);
  if (operates) check_operands(t, b);
  if (!t->alive) return;
  for (int s = b->slot + 1; s < t->top; s++) has_array |= is_one_array(t, s);
  if (has_array && operates) {
    statement_operate(t, b->builtin->op, b->slot + 1);
    stack_give(t, b->slot, t->stack[b->slot + 1]);
  } else if (!runs_in_program(t, b->slot, b->binding->name)) {
    call_library(t, b);
  }
  if (t->alive) call_adjust(t, b->slot, b->wanted);
}

/* Whether it is a call on numbers, which is the same as in a kernel. */
static bool is_scalar_call(Translator *t, const BindingCall *b) {
  int count = t->top - b->slot - 1;
  if (!b->builtin) return false;
  if (!strcmp(b->builtin->name, "isarray")) return count == 1;
  bool draws = b->builtin->op == OP_UNIFORM || b->builtin->op == OP_NORMAL;
  if (draws ? count != 2 : !is_operator(b, count) && b->builtin->op != OP_EQ) return false;
  for (int s = b->slot + 1; s < t->top; s++) {
    if (value_sorts(t, t->stack[s]) & SORT_ARRAY) return false;
    if (value_sorts(t, t->stack[s]) & SORT_TABLE && (draws || !tuple_is_complex(t, s)))
      return false;
  }
  return true;
}

/* Whether parting the paths would make many calls, of which the library takes most anyway. */
static bool has_many_cases(Translator *t, int slot) {
  enum { MANY_PATHS = 8 };
  double paths = 1;
  bool opaque = false;
  for (int s = slot + 1; s < t->top; s++) {
    Value v = t->stack[s];
    if (value_sorts(t, v) & SORT_ARRAY) paths *= v->count;
    for (const Case *c = v->cases; c < v->cases + v->count; c++)
      opaque |= is_array_class(c->class) && !c->class->array.type;
  }
  return opaque && paths > MANY_PATHS;
}

bool binding_call(Translator *t, int slot, int wanted, const Builtin *builtin) {
  BindingCall b = {t->reads.at[t->stack[slot]->cases[0].id].guard.binding, builtin, slot, wanted};
  if (is_refused(b.binding->name))
    translator_refuse(t, "'%s' cannot be called inside a compiled program; call it outside",
                      b.binding->name);
  if (!strcmp(b.binding->name, "cg") || !strcmp(b.binding->name, "gmres")) check_callbacks(t, slot);
  if (!strcmp(b.binding->name, "free")) descriptor_need_handles(t);
  if (!t->alive) return true;
  if (is_scalar_call(t, &b)) return false;
  if (has_many_cases(t, slot)) call_library(t, &b);
  else call_on_cases(t, slot + 1, &b);
  return true;
}
