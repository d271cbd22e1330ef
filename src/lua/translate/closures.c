/*
** Captured closures as data. A function in an imported table is a constant, and a call chooses
** among those of its slot. But a list may hold any number of closures of one prototype. Past a few
** they become the members of a class, with one body and a slot for each upvalue.
**
** Such a slot holds a copy of the upvalue, so the prototype must assign to none. An upvalue that
** the closures share, or that other code assigns to, is held as an IS_CELL instead.
*/
#include "lua/translate/translator.h"

enum { KNOWN_CLOSURES = 8 };

static const char box_site;

Class *closures_class(Translator *t, int index) {
  for (Class *c = t->classes; c && lua_isfunction(t->f->L, index); c = c->next)
    if (c->dump.at && capture_has_dump(t->f->L, index, c->dump)) return c;
  return NULL;
}

/* Whether it assigns to an upvalue, or may do so through an inner function. */
static bool assigns_upvalue(const Proto *p, int n) {
  for (const Instruction *i = p->code; i < p->code + p->count; i++)
    if (i->action == DO_SET_UPVALUE && i->y == NONE && i->n == n) return true;
  for (const Proto *inner = p->inner; inner < p->inner + p->inner_count; inner++)
    for (int k = 0; k < inner->upvalue_count; k++)
      if (!inner->upvalues[k].in_register && inner->upvalues[k].index == n &&
          assigns_upvalue(inner, k))
        return true;
  return false;
}

static bool is_shared(Translator *t, int read, int n) {
  lua_State *L = t->f->L;
  return lua_upvalueid(L, -1, n + 1) == lua_upvalueid(L, t->captures->base + read, n + 1);
}

static bool open_class(Translator *t, int first) {
  const Proto *p = captured_proto(t, first);
  for (int n = 0; n < p->upvalue_count; n++)
    if (assigns_upvalue(p, n)) return false;
  Class *c = class_list(t, class_new(t, FORM_CLOSURE));
  c->proto = captured_decode(t, first);
  c->dump = t->reads.at[first].text;
  for (int n = 0; n < p->upvalue_count; n++)
    if (is_shared(t, first, n))
      slot_admit(t, class_slot(t, c, key_hidden(n)), captured_cell(t, first, n)->cases);
  survey_purge(t);
  return true;
}

bool closures_note(Translator *t, const Slot *slot) {
  lua_State *L = t->f->L;
  int alike = 0, first = NONE;
  if (!lua_isfunction(L, -1) || lua_iscfunction(L, -1)) return false;
  for (const Case *c = slot->cases; c < slot->cases + slot->count; c++)
    if (c->kind == IS_CAPTURED && lua_rawequal(L, -1, t->captures->base + c->id)) return false;
  for (const Case *c = slot->cases; c < slot->cases + slot->count; c++) {
    if (captured_seen(t, c) != SEEN_FUNCTION || t->reads.at[c->id].internal) continue;
    translator_spend(t, (int64_t)t->reads.at[c->id].text.length / 8);
    if (capture_has_dump(L, -1, t->reads.at[c->id].text) && !alike++) first = c->id;
  }
  return alike >= KNOWN_CLOSURES && open_class(t, first);
}

bool closures_survey_cell(Translator *t, Slot *slot) {
  const void *cell = lua_upvalueid(t->f->L, -1, (int)slot->key.n + 1);
  for (const Case *c = slot->cases; c < slot->cases + slot->count; c++)
    if (c->kind == IS_CELL && capture_cell(t->captures, &t->reads.at[c->id]) == cell) return true;
  int read = capture_assigned(t->captures, &t->reads, cell);
  if (read != NONE) slot_admit(t, slot, &(Case){IS_CELL, .id = read});
  return read != NONE;
}

/* A copy gets a box, as any other closure would hold. */
Value closures_cell(Translator *t, Value held) {
  if (value_must_be(held, KIND(IS_CELL))) return held;
  Value box = object_new(t, class_at(t, &box_site, t->active->pc, FORM_BOX));
  object_init(t, box, key_hidden(0), value_only(t, held, ~KIND(IS_CELL)));
  return value_choose(t, value_is(t, held, KIND(IS_CELL)), value_only(t, held, KIND(IS_CELL)), box);
}
