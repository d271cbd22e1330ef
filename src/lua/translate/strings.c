/*
** Lua's string functions. No kernel makes a string, so most of them take only constants: they are
** called now, once for each case of their arguments. One character of a string is a choice among
** those that it has, so that may be taken at any position.
*/
#include <string.h>

#include "lua/translate/heap.h"
#include "lua/translate/library.h"

enum { MAX_REPEATED = 1 << 16 };

/* Pushes the byte at a position from 0, or no value outside the string. */
static void push_byte(Translator *t, int index, void *position) {
  Case c = t->stack[index]->cases[0];
  int at = *(const int *)position, zero = emit_integer(t, 0);
  int64_t known;
  if (c.kind == IS_STRING && emitted_integer(t, at, &known)) {
    Bytes text = translator_string(t, c.id);
    bool inside = (uint64_t)known < text.length;
    stack_push(t, inside ? value_integer(t, emit_integer(t, (uint8_t)text.at[known])) : t->none);
    return;
  }
  if (c.kind == IS_STRING) c = captured_text(t, c.id);
  int length = memory_word(t, &c, emit_add(t, c.payload, STRING_LENGTH));
  int inside = emit_op(t, OP_LT, emit_convert(t, at, U64), emit_convert(t, length, U64));
  at = logic_where(t, inside, at, zero);
  int word = emit_op(t, OP_ADD, emit_add(t, c.payload, STRING_BYTES),
                     emit_op(t, OP_SHR, at, emit_integer(t, 3)));
  int shift = emit_op(t, OP_MUL, emit_op(t, OP_AND, at, emit_integer(t, 7)), emit_integer(t, 8));
  int byte =
      emit_op(t, OP_AND, emit_op(t, OP_SHR, memory_word(t, &c, word), shift), emit_integer(t, 255));
  stack_push(t, value_choose(t, inside, value_integer(t, byte), t->none));
}

/* byte_at(s, i), for tables.lua */
int intrinsic_byte(Arguments *a) {
  Translator *t = a->t;
  int position = emit_add(t, demand_integer(t, a->first + 1, "do arithmetic on"), -1);
  if (value_demand(t, a->first, SORT_STRING, "take a byte of"))
    path_dispatch(t, a->first, push_byte, &position);
  return 1;
}

static bool is_constant(const Translator *t, const Case *c) {
  if (KIND(c->kind) & NUMBERS) return code_is_const(&t->code, c->payload);
  return c->kind <= IS_TRUE || c->kind == IS_STRING;
}

static void push_constant(Translator *t, const Case *c) {
  lua_State *L = t->f->L;
  const Ins *number = &t->code.at[c->payload];
  luaL_checkstack(L, READ_ROOM, NULL);
  if (c->kind == IS_STRING) lua_rawgeti(L, t->kept.anchor, c->id);
  else if (c->kind == IS_INTEGER) lua_pushinteger(L, ins_word(number).i);
  else if (KIND(c->kind) & FLOATS)
    lua_pushnumber(L, number->type == F32 ? ins_word(number).f32 : ins_word(number).f64);
  else if (c->kind == IS_NIL) lua_pushnil(L);
  else lua_pushboolean(L, c->kind == IS_TRUE);
}

static Value result_at(Translator *t, int index) {
  lua_State *L = t->f->L;
  Constant k = {.type = lua_type(L, index), .whole = lua_isinteger(L, index)};
  if (k.type == LUA_TSTRING) k.text.at = lua_tolstring(L, index, &k.text.length);
  else if (k.whole) k.word.i = lua_tointeger(L, index);
  else k.word.f64 = lua_tonumber(L, index);
  return value_constant(t, &k);
}

static void check_repeat(Arguments *a, int first) {
  lua_State *L = a->t->f->L;
  double each =
      1 + (double)lua_rawlen(L, first) + (a->count > 2 ? (double)lua_rawlen(L, first + 2) : 0);
  if (lua_tonumber(L, first + 1) * each > MAX_REPEATED)
    translator_refuse(a->t, "string.rep makes too long a string here; make it outside");
}

/* For the iterator of gmatch, on top of Lua's stack: pushes how many captures a match has, and then
   those of every match. */
static void push_matches(Translator *t) {
  lua_State *L = t->f->L;
  int iterator = lua_gettop(L), width = t->top;
  stack_push(t, value_integer(t, emit_integer(t, 1)));
  for (;; lua_settop(L, iterator)) {
    lua_pushvalue(L, iterator);
    if (lua_pcall(L, 0, LUA_MULTRET, 0) != LUA_OK) translator_fault(t, "%s", lua_tostring(L, -1));
    if (!t->alive || lua_gettop(L) == iterator) return;
    luaL_checkstack(L, READ_ROOM, NULL);
    t->stack[width] = value_integer(t, emit_integer(t, lua_gettop(L) - iterator));
    for (int index = iterator + 1; index <= lua_gettop(L); index++)
      stack_push(t, result_at(t, index));
  }
}

static void call_now(Arguments *a) {
  Translator *t = a->t;
  lua_State *L = t->f->L;
  int top = lua_gettop(L);
  lua_pushcfunction(L, library_address(t, a->name));
  for (int k = 0; k < a->count; k++) push_constant(t, argument(a, k)->cases);
  translator_spend(t, 64 + (int64_t)lua_rawlen(L, top + 2));
  if (!strcmp(a->name, "string.rep")) check_repeat(a, top + 2);
  if (lua_pcall(L, a->count, LUA_MULTRET, 0) != LUA_OK) {
    translator_fault(t, "%s", lua_tostring(L, -1));
  } else if (lua_isfunction(L, -1) && lua_gettop(L) > top) {
    push_matches(t);
  } else {
    luaL_checkstack(L, READ_ROOM, NULL);
    for (int index = top + 1; index <= lua_gettop(L); index++) stack_push(t, result_at(t, index));
  }
  lua_settop(L, top);
}

/* The path ends if an argument will be a constant in the next pass. */
static void demand_constant(Arguments *a, const Case *c) {
  Translator *t = a->t;
  if (is_constant(t, c) || (c->kind == IS_INTEGER && captured_fix(t, c->payload, INT64_MAX)))
    return;
  if (case_sort(t, c) != SORT_STRING)
    translator_refuse(t,
                      "inside a function '%s' takes only constants, as no kernel makes a string; "
                      "call it outside, or use s:byte(i)",
                      a->name);
  t->spells = true;
  survey_purge(t);
}

static void push_character(Translator *t, int index, int position) {
  Bytes text = translator_string(t, t->stack[index]->cases[0].id);
  bool met[UINT8_MAX + 1] = {false};
  int from_end = emit_op(t, OP_LT, position, emit_integer(t, 0));
  position = logic_where(t, from_end, emit_add(t, position, (int64_t)text.length),
                         emit_add(t, position, -1));
  push_byte(t, index, &position);
  Value byte = t->stack[--t->top];
  int inside = value_is(t, byte, KIND(IS_INTEGER));
  Cases cases = {1, {{IS_STRING, translator_name(t, ""), .when = logic_not(t, inside)}}};
  for (const char *at = text.at; at < text.at + text.length && inside != NO; at++) {
    if (met[(uint8_t)*at]) continue;
    met[(uint8_t)*at] = true;
    int same = emit_op(t, OP_EQ, number_as(t, byte, IS_INTEGER), emit_integer(t, (uint8_t)*at));
    cases_add(t, &cases,
              (Case){IS_STRING, translator_intern(t, (Bytes){at, 1}),
                     .when = logic_and(t, inside, same)});
  }
  stack_push(t, value_new(t, cases.at, cases.count));
}

static bool are_same(const Translator *t, int a, int b, int depth) {
  const Ins *x = &t->code.at[a], *y = &t->code.at[b];
  if (a == b) return true;
  if (x->op != y->op || x->type != y->type || is_form(x->op) || depth == 0) return false;
  for (int k = 0; k < op_info[x->op].arity; k++)
    if (!are_same(t, x->arg[k], y->arg[k], depth - 1)) return false;
  return true;
}

/* Whether the call is s:sub(i, i), for an i that only the run knows. */
static bool takes_character(Arguments *a) {
  enum { DEPTH = 6 };
  Value first = argument(a, 1), last = argument(a, 2);
  return !strcmp(a->name, "string.sub") && argument(a, 0)->kinds == KIND(IS_STRING) &&
         (first->kinds | last->kinds) == KIND(IS_INTEGER) && !is_constant(a->t, first->cases) &&
         are_same(a->t, first->cases[0].payload, last->cases[0].payload, DEPTH);
}

/* Parts the paths until the arguments from a slot on are constants. */
static void call_on_cases(Translator *t, int index, void *data) {
  Arguments *a = data;
  for (; index < a->first + a->count && t->alive; index++) {
    if (index == a->first + 1 && takes_character(a)) {
      push_character(t, a->first, argument(a, 1)->cases[0].payload);
      return;
    }
    if (t->stack[index]->count > 1) {
      path_dispatch(t, index, call_on_cases, a);
      return;
    }
    demand_constant(a, t->stack[index]->cases);
  }
  if (t->alive) call_now(a);
}

int string_on_constants(Arguments *a) {
  call_on_cases(a->t, a->first, a);
  return a->t->top - a->first - a->count;
}

int string_gmatch(Arguments *a) {
  string_on_constants(a);
  return a->t->alive ? library_delegate(a, "tables", "matches", a->first + a->count) : 0;
}

/* Whether the strings that a value may hold are constants.
   If not, they will be in the next pass. */
static bool are_spelled(Translator *t, Value v) {
  if (value_must_be(value_only_sort(t, v, SORT_STRING), KIND(IS_STRING))) return true;
  t->spells = true;
  survey_purge(t);
  return false;
}

int string_compare(Translator *t, Op op, Value a, Value b) {
  lua_State *L = t->f->L;
  int holds = NO;
  if (!are_spelled(t, a) || !are_spelled(t, b)) return NO;
  translator_spend(t, (int64_t)a->count * b->count * 8);
  for (const Case *x = a->cases; x < a->cases + a->count; x++) {
    int later = NO;
    push_constant(t, x);
    for (const Case *y = b->cases; y < b->cases + b->count; y++, lua_pop(L, 1)) {
      push_constant(t, y);
      if (lua_compare(L, -2, -1, op == OP_LT ? LUA_OPLT : LUA_OPLE))
        later = logic_or(t, later, y->when);
    }
    lua_pop(L, 1);
    holds = logic_or(t, holds, logic_and(t, x->when, later));
  }
  return holds;
}

Value string_coerce(Translator *t, Value v) {
  unsigned sorts = value_sorts(t, v) & ~SORT_NIL;
  if (sorts != SORT_STRING || !are_spelled(t, v)) return v;
  Value coerced = v;
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    Bytes text = c->kind == IS_STRING ? translator_string(t, c->id) : (Bytes){"", 0};
    Value own = value_of(t, *c);
    size_t read = lua_stringtonumber(t->f->L, text.at);
    if (read == text.length + 1) own = result_at(t, -1);
    if (read) lua_pop(t->f->L, 1);
    coerced = c == v->cases ? own : value_choose(t, c->when, own, coerced);
  }
  return coerced;
}

/* With any value that the run computes, it can only make a message. */
int string_format(Arguments *a) {
  for (int k = 0; k < a->count; k++) {
    if (argument(a, k)->count == 1 && is_constant(a->t, argument(a, k)->cases)) continue;
    message_printf(a->t, a->first);
    return 1;
  }
  return string_on_constants(a);
}
