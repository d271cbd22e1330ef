/* Between Lua's values and the scalars of elements.
   A tuple is a table, and so is a complex number. */
#include <string.h>

#include "lua/translate/heap.h"
#include "lua/translate/library.h"

static const char tuple_site;

Key tuple_key(Translator *t, const Type *type, int k) {
  const char *name = type->fields[k].name;
  return name ? (Key){KEY_NAME, translator_name(t, name)} : (Key){KEY_INTEGER, k + 1};
}

static Value complex_metatable(Translator *t) {
  return captured_value(t, captured_read(t, (Read){.access = BY_COMPLEX}));
}

Value tuple_unpack(Translator *t, const Type *type, const int *scalars, bool element) {
  if (!is_tuple(type)) return value_scalar(t, *scalars);
  if (is_half(type)) return value_scalar(t, half_widen(emit_room(t), type, *scalars));
  Value v = object_new(t, class_at(t, &tuple_site, t->active ? t->active->pc : 0, FORM_TABLE));
  for (int k = 0; k < type->count; scalars += type->fields[k++].type->width)
    object_init(t, v, tuple_key(t, type, k),
                tuple_unpack(t, type->fields[k].type, scalars, element));
  if (is_complex(type)) object_init(t, v, key_hidden(METATABLE), complex_metatable(t));
  object_edit(t, v->cases[0].id)->element = element;
  return v;
}

bool tuple_is_complex(Translator *t, int index) {
  if (value_sorts(t, t->stack[index]) != SORT_TABLE) return false;
  stack_push(t, t->stack[index]);
  table_metatable(t);
  Value metatable = t->stack[--t->top];
  return t->alive && value_may_be(metatable, KIND(IS_CAPTURED)) &&
         value_find(metatable, complex_metatable(t)->cases);
}

static void push_field(Translator *t, int table, Key key) {
  stack_push(t, t->stack[table]);
  stack_push(t, table_key_value(t, key));
  table_get(t);
}

/* For the value at the top of the stack. A field with no name is checked as any value is. */
static void demand_field(Translator *t, const char *name, const char *use) {
  if (name && t->alive && value_may_be(*stack_at(t, -1), ~KIND(IS_NIL)))
    translator_check(t, logic_not(t, value_is(t, *stack_at(t, -1), KIND(IS_NIL))),
                     "attempt to %s nil as the field '%s'; give it a value on every path", use,
                     name);
}

static int pack_boolean(Translator *t, int index, const char *use) {
  if (value_sorts(t, t->stack[index]) == SORT_NUMBER)
    translator_refuse(t, "attempt to store a number as a bool; compare it, as in v ~= 0");
  value_demand(t, index, SORT_BOOLEAN, use);
  return value_is(t, t->stack[index], KIND(IS_TRUE));
}

static int pack_integer(Translator *t, Value v, Scalar type) {
  int stored = NONE, fits = YES;
  number_check_width(t, v);
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    int own = emit_convert(t, c->payload, type);
    bool exact = c->kind == IS_INTEGER && scalar_size(type) == 8;
    fits = logic_where(t, c->when, exact ? YES : emit_op(t, OP_EQ, own, c->payload), fits);
    stored = stored == NONE ? own : logic_where(t, c->when, own, stored);
  }
  translator_check(t, fits, "the number to store does not fit %s", scalar_names[type]);
  return stored;
}

static int pack_scalar(Translator *t, int index, const Type *type, const char *use) {
  Scalar scalar = type->scalars[0];
  if (type == type_of(BOOL)) return pack_boolean(t, index, use);
  if (!value_demand(t, index, SORT_NUMBER, use)) return emit_constant(t, scalar, 0);
  Value v = t->stack[index];
  if (is_integer(scalar) && !is_half(type)) return pack_integer(t, v, scalar);
  int number = number_as(t, v, value_may_be(v, FLOATS) ? number_float_kind(v) : IS_INTEGER);
  return is_half(type) ? half_narrow(emit_room(t), type, number) : emit_convert(t, number, scalar);
}

/* The keys whose values may not be nil. */
static Keys present_keys(Translator *t, int table) {
  Keys keys = keys_list(t, t->stack[table], true);
  int kept = 0;
  if (keys.indexed && !loop_fix_length(t, t->stack[table]))
    translator_refuse(
        t,
        "a list whose length only the run knows cannot be an element; fill it with up to %d items "
        "in a `for` loop with constant or captured bounds, or write to an array in pn.foreach",
        MAX_TUPLE);
  for (int k = 0; k < keys.count && t->alive; k++) {
    push_field(t, table, keys.at[k]);
    if (!value_must_be(t->stack[--t->top], KIND(IS_NIL))) keys.at[kept++] = keys.at[k];
  }
  keys.count = kept;
  return keys;
}

static bool has_keys_of(Translator *t, int table, const Type *type) {
  Keys keys = present_keys(t, table);
  int found = 0;
  for (int k = 0; k < type->count; k++)
    for (int n = 0; n < keys.count; n++) found += key_equal(keys.at[n], tuple_key(t, type, k));
  return !t->alive || t->unsettled || (found == type->count && found == keys.count);
}

void tuple_pack(Translator *t, int index, const Type *type, int *scalars, const char *use) {
  unsigned sorts = value_sorts(t, t->stack[index]);
  for (int k = 0; k < type->width; k++) scalars[k] = emit_constant(t, type->scalars[k], 0);
  if (!t->alive) return;
  if (!is_tuple(type) || is_half(type)) {
    if (tuple_is_complex(t, index))
      translator_refuse(t, "attempt to %s a complex number as %s; take its pn.real or pn.abs", use,
                        type->name);
    *scalars = pack_scalar(t, index, type, use);
    return;
  }
  if (is_complex(type) && sorts & SORT_NUMBER) {
    stack_push(t, captured_prelude(t, "arrays", "as_complex"));
    stack_push(t, t->stack[index]);
    call_value(t, t->top - 2, 1, PLAIN_CALL);
    t->stack[index] = t->stack[--t->top];
    sorts = SORT_TABLE;
  }
  if (sorts & ~SORT_NIL && !(sorts & SORT_TABLE)) sorts = 0;
  if (sorts && !value_demand(t, index, SORT_TABLE, use)) return;
  if (!sorts || !has_keys_of(t, index, type))
    translator_refuse(t, "attempt to store %s as the tuple %s; make a table with just those keys",
                      value_describe(t, t->stack[index]), type_name(type).at);
  for (int k = 0; k < type->count && t->alive; scalars += type->fields[k++].type->width) {
    push_field(t, index, tuple_key(t, type, k));
    demand_field(t, type->fields[k].name, use);
    tuple_pack(t, t->top - 1, type->fields[k].type, scalars, use);
    t->top--;
  }
}

static const Type *type_at_depth(Translator *t, int index, Scalar real, int depth);

static const Type *table_type(Translator *t, int table, Scalar real, int depth) {
  Field fields[MAX_WIDTH];
  if (depth == MAX_NESTING) translator_refuse(t, "tuples nest at most %d deep", MAX_NESTING);
  if (tuple_is_complex(t, table)) return type_complex(real);
  Keys keys = present_keys(t, table);
  if (keys.count > MAX_WIDTH) translator_refuse(t, "a tuple holds 1 to %d numbers", MAX_WIDTH);
  for (int k = 0; k < keys.count; k++) {
    Key key = keys.at[k];
    Bytes name = key.sort == KEY_NAME ? translator_string(t, (int)key.n) : (Bytes){0};
    if (name.at ? strlen(name.at) != name.length : key.sort != KEY_INTEGER || key.n != k + 1)
      translator_refuse(t, "the keys of a returned table must be names, or 1, 2, ... with no gap");
    push_field(t, table, key);
    demand_field(t, name.at, "return");
    fields[k] = (Field){name.at, type_at_depth(t, t->top - 1, real, depth + 1)};
    t->top--;
  }
  if (t->unsettled && keys.count == 0) return type_of(BOOL);
  const Type *type = type_tuple(t->f->cx, fields, keys.count);
  if (!type) translator_refuse(t, "%s", t->f->cx->message);
  return type;
}

/* Whether a value is real on some paths and complex on the others, as a sum that starts at 0 is. */
static bool is_real_or_complex(Translator *t, Value v) {
  if (value_sorts(t, v) != (SORT_NUMBER | SORT_TABLE)) return false;
  stack_push(t, value_only_sort(t, v, SORT_TABLE));
  bool complex = tuple_is_complex(t, t->top - 1);
  t->top--;
  return complex;
}

/* What comes from memory may be whatever its slot ever holds, so there the run checks the rest. */
static bool is_meant_as_number(Translator *t, Value v, unsigned sorts) {
  if (!(sorts & SORT_NUMBER) || sorts & (SORT_BOOLEAN | SORT_ARRAY)) return false;
  if (!(sorts & SORT_TABLE)) return true;
  return value_must_be(value_only_sort(t, v, SORT_TABLE), ADDRESSES) && !is_real_or_complex(t, v);
}

static const Type *type_at_depth(Translator *t, int index, Scalar real, int depth) {
  Value v = t->stack[index];
  unsigned sorts = value_sorts(t, v) & ~SORT_NIL;
  if (!value_may_be(v, KIND(IS_TRUE)) && sorts != SORT_BOOLEAN) sorts &= ~SORT_BOOLEAN;
  if (!sorts && t->unsettled) translator_fault(t, "attempt to return nil");
  if (!t->alive || sorts == SORT_BOOLEAN) return type_of(BOOL);
  if (is_meant_as_number(t, v, sorts)) return type_of(value_may_be(v, FLOATS) ? real : I64);
  if (is_real_or_complex(t, v)) return type_complex(real);
  if (sorts == SORT_TABLE && !library_is_array(t, index))
    return value_demand(t, index, SORT_TABLE, "return") ? table_type(t, index, real, depth)
                                                        : type_of(BOOL);
  unsigned lowest = sorts & -sorts;
  if (sorts != lowest && !(sorts & ~(SORT_BOOLEAN | SORT_NUMBER | SORT_TABLE)))
    translator_refuse(t, "a result is %s on one path and %s on another; give it one type",
                      value_describe(t, value_only_sort(t, v, lowest)),
                      value_describe(t, value_only_sort(t, v, sorts & ~lowest)));
  translator_refuse(t, "attempt to return %s; return numbers, booleans, or a table of them",
                    sorts == SORT_TABLE
                        ? "an array"
                        : value_describe(t, value_only_sort(t, v, ~(SORT_NUMBER | SORT_TABLE))));
}

const Type *tuple_type(Translator *t, int index, Scalar real) {
  return type_at_depth(t, index, real, 0);
}
