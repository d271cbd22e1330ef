/* Making values, asking what they are, and choosing between them. */
#include <string.h>

#include "lua/program/program.h"

void cases_refuse(Translator *t) {
  translator_refuse(t,
                    "a value may be any of more than %d functions, arrays or names; pick "
                    "among fewer, or by a number",
                    MAX_CASES);
}

void cases_add(Translator *t, Cases *cases, Case c) {
  if (cases->count == MAX_CASES) cases_refuse(t);
  cases->at[cases->count++] = c;
}

static struct Union *new_union(Translator *t, const Case *cases, int count) {
  struct Union *v = arena_alloc(&t->arena, sizeof *v + sizeof(Case) * (size_t)count);
  translator_spend(t, count);
  for (int k = 0; k < count; k++) {
    if (cases[k].when == NO) continue;
    v->cases[v->count++] = cases[k];
    v->kinds |= KIND(cases[k].kind);
  }
  if (v->count == 1) v->cases[0].when = YES;
  return v;
}

/* No path can have a value with no case, so any will do in its place. */
Value value_new(Translator *t, const Case *cases, int count) {
  Value v = new_union(t, cases, count);
  return v->count ? v : t->nil;
}

Value value_of(Translator *t, Case c) {
  c.when = YES;
  return new_union(t, &c, 1);
}

Value value_boolean(Translator *t, int condition) {
  if (condition == YES || condition == NO) return t->truths[condition == YES];
  Case cases[] = {{IS_TRUE, .when = condition}, {IS_FALSE, .when = logic_not(t, condition)}};
  return value_new(t, cases, 2);
}

Scalar payload_type(const Translator *t, Kind kind) {
  if (kind == IS_FLOAT) return t->real;
  return kind == IS_SINGLE ? F32 : I64;
}

Value value_number(Translator *t, Kind kind, int a) {
  return value_of(t, (Case){kind, .payload = emit_convert(t, a, payload_type(t, kind))});
}

Value value_integer(Translator *t, int a) { return value_number(t, IS_INTEGER, a); }

Value value_scalar(Translator *t, int a) {
  Scalar type = emitted_type(t, a);
  if (type == BOOL) return value_boolean(t, emit_canonical(t, a));
  if (!is_float(type)) return value_integer(t, a);
  return value_number(t, type == F32 && t->mixed ? IS_SINGLE : IS_FLOAT, a);
}

Value value_string(Translator *t, Bytes text) {
  return value_of(t, (Case){IS_STRING, .id = translator_intern(t, text)});
}

Value value_constant(Translator *t, const Constant *k) {
  if (k->type == LUA_TNIL) return t->nil;
  if (k->type == LUA_TBOOLEAN) return t->truths[k->word.u != 0];
  if (k->type == LUA_TSTRING) return value_string(t, k->text);
  if (k->whole) return value_integer(t, emit_integer(t, k->word.i));
  return value_number(t, IS_FLOAT, emit_real(t, t->real, k->word.f64));
}

static bool same_form(const Class *a, const Class *b) {
  return a->form == b->form && a->proto == b->proto && a->message == b->message &&
         array_kinds_equal(a->array, b->array);
}

bool case_matches(const Case *a, const Case *b) {
  if (a->kind != b->kind) return false;
  if (KIND(a->kind) & OBJECTS) return same_form(a->class, b->class);
  return !(KIND(a->kind) & CONSTANTS) || a->id == b->id;
}

const Case *value_find(Value v, const Case *like) {
  if (!value_may_be(v, KIND(like->kind))) return NULL;
  for (const Case *c = v->cases; c < v->cases + v->count; c++)
    if (case_matches(c, like)) return c;
  return NULL;
}

const Case *value_case(Value v, Kind kind) {
  for (const Case *c = v->cases; c < v->cases + v->count; c++)
    if (c->kind == kind) return c;
  return NULL;
}

int value_payload(Value v, const Case *like) {
  const Case *c = value_find(v, like);
  if (KIND(like->kind) & FLOATS)
    for (Kind lower = like->kind - 1; !c && lower >= IS_INTEGER; lower--) c = value_case(v, lower);
  return c ? c->payload : NONE;
}

static Sort captured_sort(Seen seen) {
  switch (seen) {
  case SEEN_TABLE: return SORT_TABLE;
  case SEEN_USERDATA: return SORT_USERDATA;
  case SEEN_ARRAY: return SORT_ARRAY;
  case SEEN_OTHER: return SORT_OTHER;
  default: return SORT_FUNCTION;
  }
}

Sort case_sort(const Translator *t, const Case *c) {
  static const Sort forms[] = {
      [FORM_TABLE] = SORT_TABLE,      [FORM_BOX] = SORT_OTHER,     [FORM_CLOSURE] = SORT_FUNCTION,
      [FORM_MESSAGE] = SORT_MESSAGE,  [FORM_STRING] = SORT_STRING, [FORM_ARRAY] = SORT_ARRAY,
      [FORM_EXPRESSION] = SORT_ARRAY, [FORM_OWNER] = SORT_OTHER};
  if (KIND(c->kind) & OBJECTS) return forms[c->class->form];
  if (KIND(c->kind) & NUMBERS) return SORT_NUMBER;
  if (KIND(c->kind) & BOOLEANS) return SORT_BOOLEAN;
  switch (c->kind) {
  case IS_STRING: return SORT_STRING;
  case IS_CAPTURED: return captured_sort(captured_seen(t, c));
  case IS_BUILTIN: return SORT_FUNCTION;
  default: return SORT_NIL;
  }
}

unsigned value_sorts(const Translator *t, Value v) {
  unsigned sorts = 0;
  for (int k = 0; k < v->count; k++) sorts |= case_sort(t, &v->cases[k]);
  return sorts;
}

const char *value_describe(Translator *t, Value v) {
  unsigned sorts = value_sorts(t, v);
  if (v->kinds == FALSY) return "nil or false";
  if (sorts & SORT_TABLE) return "a table";
  if (sorts & SORT_ARRAY) return "an array";
  if (sorts & SORT_FUNCTION) return "a function";
  if (sorts & SORT_MESSAGE) return "a string that is built at run time";
  if (sorts & SORT_STRING) return "a string";
  if (sorts & SORT_NUMBER) return "a number";
  if (sorts & SORT_BOOLEAN) return "a boolean";
  return sorts & SORT_NIL ? "nil" : "a userdata or thread";
}

/* Some of a value's cases. */
typedef struct Subset {
  int count;
  bool holds[MAX_CASES];
} Subset;

static Subset by_kinds(Value v, Kinds kinds) {
  Subset s = {0};
  for (int k = 0; k < v->count; k++) s.count += s.holds[k] = KIND(v->cases[k].kind) & kinds;
  return s;
}

static Subset by_sorts(const Translator *t, Value v, unsigned sorts) {
  Subset s = {0};
  for (int k = 0; k < v->count; k++) s.count += s.holds[k] = case_sort(t, &v->cases[k]) & sorts;
  return s;
}

/* Exactly one flag is set, so this goes by the smaller side. */
static int is_among(Translator *t, Value v, const Subset *s) {
  bool inside = 2 * s->count <= v->count;
  int flag = NO;
  for (int k = 0; k < v->count; k++)
    if (s->holds[k] == inside) flag = logic_or(t, flag, v->cases[k].when);
  return inside ? flag : logic_not(t, flag);
}

int value_is(Translator *t, Value v, Kinds kinds) {
  if (!value_may_be(v, kinds)) return NO;
  if (value_must_be(v, kinds)) return YES;
  Subset s = by_kinds(v, kinds);
  return is_among(t, v, &s);
}

int value_is_sort(Translator *t, Value v, unsigned sorts) {
  Subset s = by_sorts(t, v, sorts);
  return is_among(t, v, &s);
}

Value value_narrow(Translator *t, Value v, const bool *keeps) {
  Cases kept;
  kept.count = 0;
  for (int k = 0; k < v->count; k++)
    if (keeps[k]) kept.at[kept.count++] = v->cases[k];
  if (kept.count == v->count || kept.count == 0) return v;
  struct Union *narrow = new_union(t, kept.at, kept.count);
  if (!value_may_be(v, KIND(IS_VIRTUAL) | KIND(IS_HEAP))) narrow->wider = v;
  return narrow;
}

Value value_only(Translator *t, Value v, Kinds kinds) {
  return value_must_be(v, kinds) ? v : value_narrow(t, v, by_kinds(v, kinds).holds);
}

Value value_only_sort(Translator *t, Value v, unsigned sorts) {
  return value_narrow(t, v, by_sorts(t, v, sorts).holds);
}

Value value_given(Translator *t, Value v) {
  if (!value_may_be(v, KIND(IS_NONE))) return v;
  return value_choose(t, value_is(t, v, KIND(IS_NONE)), t->nil, value_only(t, v, ~KIND(IS_NONE)));
}

static Case choose_case(Translator *t, int condition, Value a, Value b, Case c) {
  const Case *x = value_find(a, &c), *y = value_find(b, &c);
  c.when = logic_where(t, condition, x ? x->when : NO, y ? y->when : NO);
  if (x && y && c.class) c.class = class_unify(t, x->class, y->class);
  if (x && y && x->id != y->id) c.id = 0;
  if (!has_payload(c.kind)) return c;
  int first = value_payload(a, &c), second = value_payload(b, &c);
  if (first == NONE || second == NONE) return c;
  Scalar type = payload_type(t, c.kind);
  first = emit_convert(t, first, type);
  c.payload = logic_where(t, condition, first, emit_convert(t, second, type));
  return c;
}

Value value_choose(Translator *t, int condition, Value a, Value b) {
  if (condition == YES || a == b) return a;
  if (condition == NO) return b;
  Cases cases;
  cases.count = 0;
  for (int k = 0; k < a->count; k++)
    cases_add(t, &cases, choose_case(t, condition, a, b, a->cases[k]));
  for (int k = 0; k < b->count; k++)
    if (!value_find(a, &b->cases[k]))
      cases_add(t, &cases, choose_case(t, condition, a, b, b->cases[k]));
  return value_new(t, cases.at, cases.count);
}

/* A constant string, or a captured table or closure, may also be in memory. */
static int same_as_stored(Translator *t, const Case *known, const Case *stored) {
  if (case_sort(t, known) != case_sort(t, stored)) return NO;
  if (stored->class->form == FORM_CLOSURE) {
    if (known->kind != IS_CAPTURED ||
        closures_class(t, t->captures->base + known->id) != stored->class)
      return NO;
    return emit_op(t, OP_EQ, captured_import(t, known->id).payload, stored->payload);
  }
  if (known->kind == IS_STRING)
    return emit_op(t, OP_EQ, captured_text(t, known->id).payload, stored->payload);
  if (known->kind != IS_CAPTURED || stored->kind != IS_IMPORTED) return NO;
  return emit_op(t, OP_EQ, captured_import(t, known->id).payload, stored->payload);
}

/* Whether two cases that are not numbers are equal, given that both hold. */
static int same_thing(Translator *t, const Case *a, const Case *b) {
  if (case_sort(t, a) == SORT_MESSAGE && case_sort(t, b) & (SORT_MESSAGE | SORT_STRING))
    translator_refuse(t, "a string that is built at run time can only be an error's message");
  if (a->kind != b->kind) {
    if (KIND(a->kind) & CONSTANTS && KIND(b->kind) & ADDRESSES) return same_as_stored(t, a, b);
    bool swapped = KIND(b->kind) & CONSTANTS && KIND(a->kind) & OBJECTS;
    return swapped || case_sort(t, b) == SORT_MESSAGE ? same_thing(t, b, a) : NO;
  }
  if (is_array_class(a->class) && is_array_class(b->class)) return descriptor_equal(t, a, b);
  if (!case_matches(a, b)) {
    if (captured_seen(t, a) == SEEN_ARRAY && captured_seen(t, b) == SEEN_ARRAY)
      translator_refuse(t, "== on arrays compares identity; compare them outside, and capture the "
                           "answer");
    return NO;
  }
  if (has_payload(a->kind)) return emit_op(t, OP_EQ, a->payload, b->payload);
  if (a->kind != IS_VIRTUAL || a->id == b->id) return YES;
  if (t->objects[a->id]->aliased) object_need_identity(t, b->id);
  return NO;
}

int value_raw_equal(Translator *t, Value a, Value b) {
  int equal = NO;
  if (value_may_be(a, NUMBERS) && value_may_be(b, NUMBERS)) {
    equal = number_compare(t, OP_EQ, value_only(t, a, NUMBERS), value_only(t, b, NUMBERS));
    equal = logic_and(t, logic_and(t, value_is(t, a, NUMBERS), value_is(t, b, NUMBERS)), equal);
  }
  translator_spend(t, a->count * b->count);
  for (const Case *x = a->cases; x < a->cases + a->count; x++) {
    for (const Case *y = b->cases; y < b->cases + b->count; y++) {
      int same = (KIND(x->kind) | KIND(y->kind)) & NUMBERS ? NO : same_thing(t, x, y);
      if (same != NO)
        equal = logic_or(t, equal, logic_and(t, logic_and(t, x->when, y->when), same));
    }
  }
  return equal;
}

static const char *hint_for(unsigned found, unsigned wanted) {
  if (found & SORT_MESSAGE) return "; it can only be an error's message";
  if (!(wanted & SORT_NUMBER)) return "";
  if (found == SORT_BOOLEAN) return "; make it a number with `c and 1 or 0`";
  if (found == SORT_ARRAY) return "; read one element, as in A[i], or reduce it";
  return "";
}

/* A nil that came from data is no fault of the function, which other data may never bring here. */
bool value_demand(Translator *t, int index, unsigned sorts, const char *use) {
  Value v = *stack_at(t, index);
  unsigned found = value_sorts(t, v);
  if (!t->alive || !(found & ~sorts)) return t->alive;
  const char *what = value_describe(t, value_only_sort(t, v, ~sorts));
  if (found == SORT_MESSAGE)
    translator_refuse(t, "attempt to %s %s%s", use, what, hint_for(found, sorts));
  if (found & sorts || (found == SORT_NIL && !v->cases[0].id))
    translator_check(t, value_is_sort(t, v, sorts), "attempt to %s %s", use, what);
  else if (found == SORT_NIL)
    translator_fault(t, "attempt to %s '%s', which is nil", use, captured_name(t, v->cases[0].id));
  else translator_fault(t, "attempt to %s %s%s", use, what, hint_for(found, sorts));
  *stack_at(t, index) = value_only_sort(t, *stack_at(t, index), sorts);
  return t->alive;
}
