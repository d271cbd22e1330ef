/*
** Strings that are built at run time. No kernel makes one: it is a virtual object that holds a
** template (ir/message.h) and its numbers, and all that can be done with it is to raise it.
*/
#include <stdio.h>
#include <string.h>

#include "ir/message.h"
#include "lua/translate/translator.h"

static const char message_site;

static int intern_top(Translator *t) {
  lua_State *L = t->f->L;
  int number = translator_intern(t, (Bytes){lua_tostring(L, -1), lua_rawlen(L, -1)});
  lua_pop(L, 1);
  return number;
}

static Value new_message(Translator *t, int template) {
  Class *class = class_at(t, &message_site, template, FORM_MESSAGE);
  class->message = template;
  return object_new(t, class);
}

static void add_number(Translator *t, Value message, Value number) {
  object_init(t, message, key_hidden(t->objects[message->cases[0].id]->count), number);
}

static Value convert(Translator *t, const char *conversion, Value number) {
  Value message = new_message(t, translator_name(t, conversion));
  add_number(t, message, number);
  return message;
}

/* A number that is a constant becomes a constant string. */
static Value number_text(Translator *t, Value v) {
  const Ins *ins = &t->code.at[v->cases[0].payload];
  if (v->count > 1 || ins->op != OP_CONST || ins->type == F32) return convert(t, "%s", v);
  if (ins->type == F64) lua_pushnumber(t->f->L, ins_word(ins).f64);
  else lua_pushinteger(t->f->L, ins_word(ins).i);
  luaL_tolstring(t->f->L, -1, NULL);
  lua_remove(t->f->L, -2);
  return value_of(t, (Case){IS_STRING, .id = intern_top(t)});
}

static void case_text(Translator *t, int index, void *data) {
  static const char *const words[] = {[IS_NIL] = "nil", [IS_FALSE] = "false", [IS_TRUE] = "true"};
  const Case *c = t->stack[index]->cases;
  Sort sort = case_sort(t, c);
  (void)data;
  if (sort == SORT_STRING && c->class) {
    t->spells = true;
    survey_purge(t);
  } else if (sort != SORT_STRING && sort != SORT_MESSAGE) {
    const char *text = c->kind <= IS_TRUE ? words[c->kind] : value_describe(t, t->stack[index]);
    t->stack[index] = c->kind <= IS_TRUE ? value_string(t, (Bytes){text, strlen(text)})
                                         : new_message(t, translator_name(t, text));
  }
}

static void make_text(Translator *t, int index) {
  Label done = {0};
  Edge *others = path_split(t, index, SORT_NUMBER);
  if (t->alive) t->stack[index] = number_text(t, t->stack[index]);
  if (path_switch(t, &done, others)) path_dispatch(t, index, case_text, NULL);
  path_arrive(t, &done);
}

void message_tostring(Translator *t) {
  int index = t->top - 1;
  Label done = {0};
  if (value_sorts(t, t->stack[index]) & SORT_TABLE) {
    meta_field(t, index, "__tostring");
    Edge *plain = path_split(t, -1, ~SORT_NIL);
    if (t->alive) {
      stack_push(t, t->stack[index]);
      call_value(t, index + 1, 1, PLAIN_CALL);
      stack_give(t, index, t->stack[index + 1]);
    }
    path_switch(t, &done, plain);
    t->top = index + 1;
    path_arrive(t, &done);
  }
  if (t->alive) make_text(t, index);
}

static void push_template(Translator *t, const Case *c) {
  if (c->kind == IS_STRING) luaL_gsub(t->f->L, translator_string(t, c->id).at, "%", "%%");
  else lua_pushstring(t->f->L, translator_string(t, c->class->message).at);
}

static void join_texts(Translator *t, int second, void *data) {
  lua_State *L = t->f->L;
  const Case *parts[] = {t->stack[second - 1]->cases, t->stack[second]->cases};
  bool constant = parts[0]->kind == IS_STRING && parts[1]->kind == IS_STRING;
  (void)data;
  for (int k = 0; k < 2; k++) {
    if (constant) lua_rawgeti(L, t->kept.anchor, parts[k]->id);
    else push_template(t, parts[k]);
  }
  lua_concat(L, 2);
  int text = intern_top(t);
  Value joined = constant ? value_of(t, (Case){IS_STRING, .id = text}) : new_message(t, text);
  for (int k = 0; k < 2; k++)
    for (int n = 0; parts[k]->kind == IS_VIRTUAL && n < t->objects[parts[k]->id]->count; n++)
      add_number(t, joined, object_field(t, parts[k], key_hidden(n)));
  stack_give(t, second - 1, joined);
}

static void join_to_case(Translator *t, int first, void *data) {
  path_dispatch(t, first + 1, join_texts, data);
}

void message_concat(Translator *t) {
  int first = t->top - 2;
  make_text(t, first);
  make_text(t, first + 1);
  if (t->alive) path_dispatch(t, first, join_to_case, NULL);
  t->top = first + 1;
}

/* Gives a constant string the width and the precision of a conversion, which have two digits. */
static void pad_case(Translator *t, int index, void *conversion) {
  const Case *c = t->stack[index]->cases;
  char padded[128];
  if (c->kind != IS_STRING) return;
  int length = snprintf(padded, sizeof padded, conversion, translator_string(t, c->id).at);
  if (length >= 0 && length < (int)sizeof padded)
    t->stack[index] = value_string(t, (Bytes){padded, (size_t)length});
}

/* Pushes the text of one conversion, whose argument is in a slot. */
static void push_conversion(Translator *t, const char *conversion, int index) {
  char letter = conversion[strlen(conversion) - 1];
  if (letter == 's' && conversion[2] && value_must_be(t->stack[index], NUMBERS)) {
    stack_push(t, convert(t, conversion, t->stack[index]));
  } else if (letter == 's') {
    stack_push(t, t->stack[index]);
    message_tostring(t);
    if (conversion[2] && t->alive) path_dispatch(t, -1, pad_case, (void *)conversion);
  } else if (strchr("dioxXc", letter)) {
    Value whole = value_integer(t, demand_integer(t, index, "format"));
    stack_push(t, strcmp(conversion, "%d") ? convert(t, conversion, whole) : whole);
  } else if (strchr("eEfFgGaA", letter)) {
    Kind kind =
        value_demand(t, index, SORT_NUMBER, "format") ? number_float_kind(t->stack[index]) : IS_NIL;
    stack_push(t, kind == IS_NIL
                      ? t->nil
                      : convert(t, conversion,
                                value_number(t, kind, number_as(t, t->stack[index], kind))));
  } else {
    translator_refuse(t, "string.format takes no '%s' inside a function", conversion);
  }
}

void message_printf(Translator *t, int first) {
  int next = first + 1, end = t->top;
  if (t->stack[first]->count > 1 || t->stack[first]->kinds != KIND(IS_STRING))
    translator_refuse(t, "string.format takes a constant format here");
  const char *format = translator_string(t, t->stack[first]->cases[0].id).at;
  stack_push(t, value_string(t, (Bytes){"", 0}));
  for (size_t length; *format && t->alive; format += length) {
    bool escaped = format[0] == '%' && format[1] == '%';
    length = *format == '%' ? 2 + strspn(format + 1, "-+ #0123456789.") : strcspn(format, "%");
    if (*format != '%' || escaped)
      stack_push(t, value_string(t, (Bytes){format, length - escaped}));
    else if (!format[length - 1] || next == end)
      translator_refuse(t, "string.format has a conversion with no letter, or no value");
    else push_conversion(t, arena_copy(&t->arena, (Bytes){format, length}).at, next++);
    if (t->alive) message_concat(t);
  }
}

/* The template and the values of a check. A number of several kinds prints the one that holds. */
typedef struct Report {
  luaL_Buffer template;
  int values[MAX_CHECK_VALUES], count;
} Report;

static void report_number(Translator *t, Report *r, Bytes conversion, Value v) {
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    if (r->count + 1 + (v->count > 1) > MAX_CHECK_VALUES)
      translator_refuse(t, "the message holds too many numbers; leave some out");
    if (v->count > 1) {
      luaL_addstring(&r->template, "%?");
      r->values[r->count++] = c->when;
    }
    luaL_addlstring(&r->template, conversion.at, conversion.length);
    r->values[r->count++] = c->payload;
  }
}

static void check_case(Translator *t, int condition, const Case *c, int level) {
  lua_State *L = t->f->L;
  Report r = {.count = 0};
  push_template(t, c);
  const char *text = translator_string(t, intern_top(t)).at;
  luaL_buffinit(L, &r.template);
  for (int n = 0; *text;) {
    size_t length = *text == '%' ? 2 + strspn(text + 1, "-+ #0123456789.") : 1;
    if (*text != '%' || text[1] == '%') luaL_addlstring(&r.template, text, length);
    else report_number(t, &r, (Bytes){text, length}, object_field(t, c, key_hidden(n++)));
    text += length;
  }
  luaL_pushresult(&r.template);
  int site = translator_template(t, level, translator_string(t, intern_top(t)));
  translator_check_site(t, condition, site, r.values, r.count);
}

static void raise_case(Translator *t, int index, void *level) {
  check_case(t, NO, t->stack[index]->cases, *(const int *)level);
}

void message_check(Translator *t, int condition, int index, int level) {
  Label passed = {0};
  if (condition == YES) return;
  make_text(t, index);
  if (t->alive && t->stack[index]->count == 1) {
    check_case(t, condition, t->stack[index]->cases, level);
    return;
  }
  path_add(&passed, path_fork(t, logic_not(t, condition)));
  if (t->alive) path_dispatch(t, index, raise_case, &level);
  path_arrive(t, &passed);
}
