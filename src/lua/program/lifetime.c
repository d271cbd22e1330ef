/*
** When a program is done with an array. One that a call has made, and that has only ever been in
** variables, is private: the descriptors in the state are all that hold it. It can then be freed at
** its last use, as the library frees Lua's temporaries, and later writes need not protect it.
*/
#include "lua/program/program.h"

static int owner_of(Translator *t, const Object *array) {
  return object_get(t, array, key_hidden(ARRAY_OWNER))->cases[0].payload;
}

/* The mark is a tag, so that it does no harm to clear it for the owner 0. */
static void share(Translator *t, int owner) {
  if (!emitted_leaf(t, owner))
    memory_poke(t, emit_add(t, owner, OWNER_PRIVATE), emit_integer(t, TAG_NIL), NONE);
}

void lifetime_share(Translator *t, Value v) {
  for (const Case *c = v->cases; c < v->cases + v->count; c++)
    if (is_array_class(c->class)) share(t, logic_where(t, c->when, c->payload, emit_integer(t, 0)));
}

void lifetime_hide(Translator *t, int first, int end) {
  State s = t->program ? state_part(t, first, end) : (State){0};
  for (int n = 0; n < s.object_count; n++)
    if (s.objects[n]->class->form == FORM_ARRAY) share(t, owner_of(t, s.objects[n]));
}

/* Whether no descriptor of a state but `except` has this owner.
   What is captured is never private. */
static int is_absent(Translator *t, const State *s, int owner, const Object *except) {
  int absent = YES;
  for (int n = 0; n < s->object_count && absent != NO; n++) {
    const Object *o = s->objects[n];
    if (o == except || o->class->form != FORM_ARRAY || emitted_leaf(t, owner_of(t, o))) continue;
    absent = logic_and(t, absent, logic_not(t, emit_op(t, OP_EQ, owner, owner_of(t, o))));
  }
  return absent;
}

static int count_in(Value v, int id) {
  int count = 0;
  for (const Case *c = v->cases; c < v->cases + v->count; c++)
    count += c->kind == IS_VIRTUAL && c->id == id;
  return count;
}

/* Whether just one slot leads to an object, by one way, and through expressions alone. */
static bool is_reached_once(const State *s, int id) {
  int count = 0;
  bool holders_are = true;
  for (int k = 0; k < s->count; k++) count += count_in(s->slots[k], id);
  for (int n = 0; n < s->object_count; n++) {
    const Object *o = s->objects[n];
    int before = count;
    for (int k = 0; k < o->count; k++) count += count_in(o->entries[k].value, id);
    if (count > before)
      holders_are &= o->class->form == FORM_EXPRESSION && is_reached_once(s, o->id);
  }
  return count == 1 && holders_are;
}

int lifetime_fate(Translator *t, const Object *array, int first) {
  int owner = owner_of(t, array), lives = emit_integer(t, FATE_LIVES);
  if (emitted_leaf(t, owner)) return lives;
  State staying = state_part(t, 0, first), going = state_part(t, first, t->top);
  int ends = is_absent(t, &staying, owner, NULL);
  if (ends == NO) return lives;
  int once = is_reached_once(&going, array->id) ? is_absent(t, &going, owner, array) : NO;
  int fate = logic_where(t, once, emit_integer(t, FATE_EXPIRES), emit_integer(t, FATE_ENDS));
  return logic_where(t, ends, fate, lives);
}
