/*
** Deferred calls. An array value inside a function is computed where it is used, so the function of
** a `map` is called later than Lua would call it, and perhaps twice for one element. No one can
** tell, so long as nothing that it reaches changes meanwhile and its draws depend on the element.
**
** So the classes that it reaches are watched, and a change to any of their objects moves
** SLOT_CHANGES on. If a deferred call finds that moved, later passes store values as they are made.
*/
#include "lua/translate/library.h"

/* The arguments of call_deferred. The first three are the results of defer. */
enum { DEFERRED_CHANGES, DEFERRED_TURN, DEFERRED_SEED, DEFERRED_INDEX, DEFERRED_FUNCTION };

static void watch_class(Translator *t, Class *class);

static void watch_cases(Translator *t, const Case *cases, int count) {
  for (int k = 0; k < count; k++)
    if (cases[k].class) watch_class(t, cases[k].class);
}

/* The prelude's own variables, such as the place of a scan, do not change what it gives. */
static void watch_class(Translator *t, Class *class) {
  Class *c = class_find(class);
  if (c->watched == t->watches || (c->internal && c->form == FORM_BOX)) return;
  c->watched = t->watches;
  watch_cases(t, c->items.cases, c->items.count);
  for (int k = 0; k < c->count; k++) watch_cases(t, c->slots[k]->cases, c->slots[k]->count);
}

static void watch_slot(Translator *t, int index) {
  State s = state_part(t, index, index + 1);
  watch_cases(t, t->stack[index]->cases, t->stack[index]->count);
  for (int n = 0; n < s.object_count; n++)
    for (const Entry *e = s.objects[n]->entries; e < s.objects[n]->entries + s.objects[n]->count;
         e++)
      watch_cases(t, e->value->cases, e->value->count);
}

void deferred_note_change(Translator *t, Class *c) {
  if (t->watches > t->first_watch && (!c || class_find(c)->watched > t->first_watch))
    t->stack[SLOT_CHANGES] = value_integer(t, emit_integer(t, ++t->writes));
}

bool deferred_give_up(Translator *t) {
  if (t->eager && !t->restarts) return false;
  t->eager = t->restarts = true;
  translator_revise(t);
  return true;
}

/* defer(f) gives the changes so far, a constant of its own, and a seed. The constant shows whether
   the function has come round a loop, where changes that precede it in the code are not counted. */
int intrinsic_defer(Arguments *a) {
  Translator *t = a->t;
  t->watches++;
  watch_slot(t, a->first);
  watch_slot(t, SLOT_SCRATCH);
  give(a, t->stack[SLOT_CHANGES]);
  give(a, value_integer(t, emit_integer(t, ++t->writes)));
  return 2 + give(a, value_integer(t, random_seed(t)));
}

static bool holds_same(const Translator *t, int a, int b) {
  return t->stack[a]->cases[0].payload == t->stack[b]->cases[0].payload;
}

/* call_deferred(changes, turn, seed, index, f, ...) gives f's first result. With an index, f draws
   from a generator of its own. */
int intrinsic_call_deferred(Arguments *a) {
  Translator *t = a->t;
  Key turn;
  bool stays = table_key(t, argument(a, DEFERRED_TURN), &turn) &&
               holds_same(t, a->first + DEFERRED_CHANGES, SLOT_CHANGES);
  if (!stays && deferred_give_up(t)) return 0;
  bool has_index = t->draws && value_must_be(argument(a, DEFERRED_INDEX), KIND(IS_INTEGER));
  int saved = t->top - SLOT_GENERATOR;
  for (int s = SLOT_GENERATOR; s <= SLOT_CHANGES; s++) stack_push(t, t->stack[s]);
  if (has_index)
    random_begin(t, argument(a, DEFERRED_SEED)->cases[0].payload,
                 argument(a, DEFERRED_INDEX)->cases[0].payload);
  int slot = t->top;
  for (int k = DEFERRED_FUNCTION; k < a->count; k++) stack_push(t, argument(a, k));
  call_value(t, slot, 1, PLAIN_CALL);
  if (!t->alive) return 0;
  for (int s = SLOT_GENERATOR; has_index && s <= SLOT_SEEDS; s++) t->stack[s] = t->stack[saved + s];
  if (!holds_same(t, saved + SLOT_CHANGES, SLOT_CHANGES) ||
      !holds_same(t, saved + SLOT_GENERATOR, SLOT_GENERATOR))
    deferred_give_up(t);
  return 1;
}
