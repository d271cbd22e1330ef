/*
** Classes, and the types of their slots. This is a unification-based analysis, after Steensgaard:
** a slot's type is the union of all that any path stores there, and classes that meet are merged.
*/
#include "lua/translate/heap.h"
#include "lua/translate/translator.h"

Class *class_new(Translator *t, Form form) {
  Class *c = ARENA_NEW(&t->kept, Class, 1);
  c->form = form;
  return c;
}

Class *class_at(Translator *t, const void *what, int which, Form form) {
  Site *site = translator_visit(t, what, which);
  if (site->class) return class_find(site->class);
  site->class = class_new(t, form);
  site->class->internal = t->active && t->active->proto->internal;
  return site->class;
}

void class_store(Translator *t, Class *c) {
  class_find(c)->stored = true;
  translator_revise(t);
}

Class *class_list(Translator *t, Class *c) {
  c = class_find(c);
  if (c->listed) return c;
  c->listed = true;
  c->number = ++t->class_count;
  c->next = t->classes;
  return t->classes = c;
}

/* The layout has changed, or what the members must be asked. */
static void unsettle(Translator *t) {
  t->unsettled = true;
  t->surveyed = false;
}

Slot *class_slot(Translator *t, Class *c, Key key) {
  c = class_list(t, c);
  translator_spend(t, c->count / 4);
  for (int k = 0; k < c->count; k++)
    if (key_equal(c->slots[k]->key, key)) return c->slots[k];
  Slot *slot = ARENA_NEW(&t->kept, Slot, 1);
  slot->key = key;
  if (key.sort == KEY_NAME) slot->name = translator_string(t, (int)key.n);
  c->slots = ARENA_GROW(&t->kept, Slot *, c->slots, c->count);
  unsettle(t);
  return c->slots[c->count++] = slot;
}

Slot *class_items(Translator *t, Class *c) {
  c = class_list(t, c);
  if (c->indexed) return &c->items;
  c->indexed = true;
  unsettle(t);
  slot_admit(t, &c->items, &(Case){.kind = IS_NIL});
  return &c->items;
}

void slot_admit(Translator *t, Slot *slot, const Case *c) {
  for (int k = 0; k < slot->count; k++) {
    if (!case_matches(&slot->cases[k], c)) continue;
    if (c->class) class_unify(t, slot->cases[k].class, c->class);
    return;
  }
  if (slot->count == MAX_CASES) cases_refuse(t);
  slot->cases = ARENA_GROW(&t->kept, Case, slot->cases, slot->count);
  slot->cases[slot->count++] = (Case){c->kind, c->kind == IS_NIL ? 0 : c->id, .class = c->class};
  t->unsettled = true;
}

/* Admitting a case may merge `into` with yet another class, so its slot is looked up each time. */
static void merge_slot(Translator *t, Class *into, const Slot *from, bool items) {
  for (int k = -1; k < from->count; k++) {
    Slot *slot = items ? class_items(t, into) : class_slot(t, into, from->key);
    slot->written |= from->written;
    if (k >= 0) slot_admit(t, slot, &from->cases[k]);
  }
}

Class *class_unify(Translator *t, Class *a, Class *b) {
  a = class_find(a);
  b = class_find(b);
  if (a == b) return a;
  if (b->listed && !a->listed) return class_unify(t, b, a);
  b->parent = a;
  a->stored |= b->stored;
  a->watched = (int)max64(a->watched, b->watched);
  t->unsettled |= a->use != b->use;
  if (b->use > a->use) a->use = b->use;
  if (!b->listed) return a;
  unsettle(t);
  a->hashed |= b->hashed;
  a->grows |= b->grows;
  a->sized |= b->sized;
  if (b->filled_in && !b->filled_in->fixed) a->filled_in = b->filled_in;
  a->enumerated |= b->enumerated;
  a->measured |= b->measured;
  a->longest = a->longest == NONE || b->longest == NONE ? NONE : (int)max64(a->longest, b->longest);
  survey_merge(t, a, b);
  if (b->indexed) merge_slot(t, a, &b->items, true);
  for (int k = 0; k < b->count; k++) merge_slot(t, a, b->slots[k], false);
  return class_find(a);
}

int class_offset(const Class *c, const Slot *slot) {
  int k = 0;
  while (k < c->count && !key_equal(c->slots[k]->key, slot->key)) k++;
  return (c->indexed ? LIST_END : 1) + k;
}
