#include "lua/translate/translator.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lua/define.h"

/* The effort and the memory are reached in well under a second. */
enum { MAX_EFFORT = 1 << 25, MAX_MEMORY = 128 << 20, SITE_BUCKETS = 2048, MESSAGE_ROOM = 400 };

/* A fault that will refuse the function, unless some path gets through its instruction. */
typedef struct Diagnostic {
  const Instruction *at;
  int message;
  struct Diagnostic *next; /* an earlier one */
} Diagnostic;

static void need_slots(Translator *t, int count) {
  if (count > MAX_SLOTS)
    translator_refuse(t,
                      "the function and its helpers hold more than %d values at once; "
                      "keep them in an array",
                      MAX_SLOTS);
}

void translator_open(Translator *t, Captures *c, const Signature *s, Precision p) {
  lua_State *L = c->f->L;
  luaL_checkstack(L, READ_ROOM, NULL);
  *t = (Translator){c->f, s, p.real, p.result, p.mixed, .captures = c};
  t->reads = (Reads){.real = p.real, .image = NONE};
  t->kept = arena_open(L);
  t->work = arena_open(L);
  t->arena = arena_open(L);
  survey_open(t);
  c->strings = t->kept.anchor;
  c->base = lua_gettop(L) + 1;
}

void stack_push(Translator *t, Value v) {
  need_slots(t, t->top + 1);
  t->stack[t->top++] = v;
}

void stack_resize(Translator *t, int top) {
  need_slots(t, top);
  for (int s = t->top; s < top; s++) t->stack[s] = t->nil;
  t->top = top;
}

/* The user's function that is `level` calls up, from 1. The prelude has no lines to speak of. */
static const Activation *user_frame(const Translator *t, int level) {
  const Activation *a = t->active;
  while (a && (a->proto->internal || --level > 0)) a = a->caller;
  return a;
}

typedef struct Message {
  char at[MESSAGE_ROOM];
} Message;

static Message place_of(const Translator *t, int level) {
  const Activation *a = user_frame(t, level);
  Message m;
  if (level == 0) m.at[0] = '\0';
  else if (a) snprintf(m.at, sizeof m.at, "%s:%d: ", a->proto->source, a->proto->code[a->pc].line);
  else snprintf(m.at, sizeof m.at, "%s: ", t->origin);
  if (!strncmp(m.at, OWN_PLACE, strlen(OWN_PLACE))) m.at[0] = '\0';
  return m;
}

int translator_where(Translator *t) { return translator_name(t, place_of(t, 1).at); }

/* Declares `m`, the message of a function that takes a format, with its place. */
#define LOCATE(m)                                                                                  \
  Message m = place_of(t, 1);                                                                      \
  va_list args;                                                                                    \
  va_start(args, format);                                                                          \
  vsnprintf((m).at + strlen((m).at), sizeof(m).at - strlen((m).at), format, args);                 \
  va_end(args)

void translator_refuse(Translator *t, const char *format, ...) {
  LOCATE(m);
  frame_error(t->f, "%s", m.at);
}

void translator_refuse_size(Translator *t) {
  if (t->program)
    translator_refuse(t, "the program is too large once its calls are inlined; compile its parts "
                         "one by one, and call them from plain Lua");
  translator_refuse(t, "the function is too large once its calls are inlined; split it into "
                       "several maps, or use a loop");
}

/* The template that prints `plain` as it is, and then `rest` as a template. */
static int intern_template(Translator *t, const char *plain, Bytes rest) {
  lua_State *L = t->f->L;
  luaL_gsub(L, plain, "%", "%%");
  lua_pushlstring(L, rest.at, rest.length);
  lua_concat(L, 2);
  int site = translator_intern(t, (Bytes){lua_tostring(L, -1), lua_rawlen(L, -1)});
  lua_pop(L, 1);
  return site;
}

int translator_template(Translator *t, int level, Bytes message) {
  return intern_template(t, place_of(t, level).at, message);
}

int translator_site(Translator *t, const char *format, ...) {
  LOCATE(m);
  return intern_template(t, m.at, (Bytes){"", 0});
}

void translator_check_site(Translator *t, int condition, int site, const int *values, int count) {
  if (!t->alive || condition == YES) return;
  code_check_values(emit_room(t), condition, site, values, count);
  if (condition != NO) {
    state_assume(t, condition, true);
    return;
  }
  t->last_raise = count ? NONE : site;
  t->alive = false;
}

void translator_check(Translator *t, int condition, const char *format, ...) {
  if (!t->alive || condition == YES) return;
  LOCATE(m);
  translator_check_site(t, condition, intern_template(t, m.at, (Bytes){"", 0}), NULL, 0);
}

void translator_fault(Translator *t, const char *format, ...) {
  if (!t->alive) return;
  LOCATE(m);
  const Activation *a = user_frame(t, 1);
  if (a && !t->program) {
    Diagnostic *d = ARENA_NEW(&t->arena, Diagnostic, 1);
    *d = (Diagnostic){&a->proto->code[a->pc], translator_name(t, m.at), t->diagnostics};
    t->diagnostics = d;
  }
  translator_check_site(t, NO, intern_template(t, m.at, (Bytes){"", 0}), NULL, 0);
}

void translator_passed(Translator *t) {
  if (t->alive) t->active->proto->code[t->active->pc].passed = t->pass;
}

void translator_judge(Translator *t) {
  int message = 0;
  for (const Diagnostic *d = t->diagnostics; d; d = d->next)
    if (d->at->passed != t->pass) message = d->message;
  if (message) frame_error(t->f, "%s", translator_string(t, message).at);
}

/* The anchor of what is kept maps strings to their numbers, and back. */
int translator_intern(Translator *t, Bytes text) {
  lua_State *L = t->f->L;
  lua_pushlstring(L, text.at, text.length);
  lua_pushvalue(L, -1);
  int number = lua_rawget(L, t->kept.anchor) == LUA_TNIL ? 0 : (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  if (number) {
    lua_pop(L, 1);
    return number;
  }
  if (t->strings == UINT16_MAX) translator_refuse_size(t);
  translator_spend(t, (int64_t)text.length / 8);
  lua_pushvalue(L, -1);
  lua_pushinteger(L, ++t->strings);
  lua_rawset(L, t->kept.anchor);
  lua_rawseti(L, t->kept.anchor, t->strings);
  return t->strings;
}

int translator_name(Translator *t, const char *name) {
  return translator_intern(t, (Bytes){name, strlen(name)});
}

Bytes translator_string(Translator *t, int number) {
  Bytes text;
  lua_rawgeti(t->f->L, t->kept.anchor, number);
  text.at = lua_tolstring(t->f->L, -1, &text.length);
  lua_pop(t->f->L, 1);
  return text;
}

static Site *find_site(Translator *t, const void *what, int which, int ordinal) {
  if (!t->sites) t->sites = ARENA_NEW(&t->work, Site *, SITE_BUCKETS);
  uintptr_t hash = ((uintptr_t)t->site >> 3) * 31 + ((uintptr_t)what >> 3) + 97 * (uintptr_t)which;
  Site **bucket = &t->sites[(hash + (uintptr_t)ordinal) % SITE_BUCKETS];
  for (Site *s = *bucket; s; s = s->next) {
    translator_spend(t, 1);
    if (s->parent == t->site && s->what == what && s->which == which && s->ordinal == ordinal)
      return s;
  }
  Site *s = ARENA_NEW(&t->work, Site, 1);
  *s = (Site){.next = *bucket, .parent = t->site, .what = what, .which = which, .ordinal = ordinal};
  return *bucket = s;
}

Site *translator_place(Translator *t, const void *what, int which) {
  return find_site(t, what, which, 0);
}

Site *translator_visit(Translator *t, const void *what, int which) {
  Site *first = translator_place(t, what, which);
  if (first->pass != t->pass) first->visits = 0;
  first->pass = t->pass;
  int ordinal = first->visits++;
  return ordinal ? find_site(t, what, which, ordinal) : first;
}

void translator_revise(Translator *t) {
  t->epoch++;
  t->unsettled = true;
  t->alive = false;
}

void translator_spend(Translator *t, int64_t effort) {
  t->effort += effort;
  int64_t share = t->program ? PROGRAM_SHARE : 1;
  if (t->effort > MAX_EFFORT * share || t->arena.total + t->work.total > MAX_MEMORY)
    translator_refuse_size(t);
}
