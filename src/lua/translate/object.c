/* Virtual objects, and their escape to the heap. */
#include <string.h>

#include "lua/program/program.h"

int object_number(Translator *t) {
  t->objects = ARENA_GROW(&t->arena, const Object *, t->objects, t->object_count);
  t->marks = ARENA_GROW(&t->arena, int, t->marks, t->object_count);
  return t->object_count++;
}

Value object_new(Translator *t, Class *class) {
  Object *o = ARENA_NEW(&t->arena, Object, 1);
  *o = (Object){.id = object_number(t), .class = class};
  t->objects[o->id] = o;
  t->unborn |= class_find(class)->stored;
  return value_of(t, (Case){IS_VIRTUAL, o->id, .class = class});
}

/* The copy has room for one more entry. */
Object *object_edit(Translator *t, int id) {
  const Object *old = t->objects[id];
  Object *o = ARENA_NEW(&t->arena, Object, 1);
  *o = *old;
  o->entries = ARENA_NEW(&t->arena, Entry, old->count + 1);
  if (old->count) memcpy(o->entries, old->entries, sizeof(Entry) * (size_t)old->count);
  translator_spend(t, old->count / 2);
  t->objects[id] = o;
  return o;
}

const Entry *object_entry(const Object *o, Key key) {
  for (int k = 0; k < o->count; k++)
    if (key_equal(o->entries[k].key, key)) return &o->entries[k];
  return NULL;
}

Value object_get(Translator *t, const Object *o, Key key) {
  const Entry *e = object_entry(o, key);
  return e ? e->value : t->nil;
}

void object_need_identity(Translator *t, int id) {
  if (t->objects[id]->aliased) class_store(t, t->objects[id]->class);
}

void object_put(Translator *t, int id, Key key, Value v) {
  object_need_identity(t, id);
  Object *o = object_edit(t, id);
  deferred_note_change(t, o->class);
  const Entry *e = object_entry(o, key);
  if (e) o->entries[e - o->entries].value = v;
  else o->entries[o->count++] = (Entry){key, v};
}

void object_init(Translator *t, Value object, Key key, Value v) {
  object_put(t, object->cases[0].id, key, v);
}

/* The objects that are escaping, and where each now is. */
typedef struct Escape {
  State objects;
  Case *moved;
} Escape;

static Value replace_case(Translator *t, Value v, int k, Case moved) {
  Cases cases;
  cases.count = v->count;
  memcpy(cases.at, v->cases, sizeof(Case) * (size_t)v->count);
  moved.when = v->cases[k].when;
  if (!value_find(v, &moved)) {
    cases.at[k] = moved;
    return value_new(t, cases.at, cases.count);
  }
  cases.at[k].when = NO;
  return value_choose(t, moved.when, value_of(t, moved), value_new(t, cases.at, cases.count));
}

static Value follow(Translator *t, Value v, void *data) {
  const Escape *e = data;
  for (int n = 0; n < e->objects.object_count && value_may_be(v, KIND(IS_VIRTUAL)); n++)
    for (int k = 0; k < v->count; k++)
      if (v->cases[k].kind == IS_VIRTUAL && v->cases[k].id == e->objects.objects[n]->id)
        v = replace_case(t, v, k, e->moved[n]);
  return v;
}

static void store_field(Translator *t, const Case *object, Key key, Value v) {
  Slot *slot = class_slot(t, object->class, key);
  memory_store(t, slot, emit_add(t, object->payload, class_offset(class_find(object->class), slot)),
               v);
}

/* A new block holds nils, so a slot that the object lacks needs only its type. */
static void fill(Translator *t, const Object *o, const Case *moved) {
  for (const Entry *e = o->entries; e < o->entries + o->count; e++)
    if (e->key.sort != KEY_INTEGER) store_field(t, moved, e->key, e->value);
  memory_fill_items(t, moved, o);
  const Class *c = class_find(moved->class);
  for (int k = 0; k < c->count; k++)
    if (!object_entry(o, c->slots[k]->key)) slot_admit(t, c->slots[k], t->nil->cases);
}

/* A program's arrays stay as they are, and memory gets their owners. */
void object_escape(Translator *t, int index) {
  index = (int)(stack_at(t, index) - t->stack);
  if (!t->alive || !value_may_be(t->stack[index], KIND(IS_VIRTUAL))) return;
  statement_settle(t, t->top);
  Escape e = {state_part(t, index, index + 1), NULL};
  int count = 0;
  for (int n = 0; n < e.objects.object_count; n++)
    if (!is_array_class(e.objects.objects[n]->class))
      e.objects.objects[count++] = e.objects.objects[n];
  e.objects.object_count = count;
  e.moved = ARENA_NEW(&t->arena, Case, count);
  for (int n = 0; n < count; n++) {
    const Object *o = e.objects.objects[n];
    if (o->class->form == FORM_MESSAGE)
      translator_refuse(t, "a string that is built at run time can only be an error's message");
    const Case *metatable = value_case(object_get(t, o, key_hidden(METATABLE)), IS_CAPTURED);
    if (metatable && t->reads.at[metatable->id].internal && !t->restarts)
      translator_refuse(t, "a view or an array value cannot go in a list that grows; keep its "
                           "index or its elements");
    object_need_identity(t, o->id);
    e.moved[n] =
        (Case){IS_HEAP, .when = YES, .payload = memory_new(t, o->class), .class = o->class};
  }
  if (!t->alive) return;
  state_rewrite(t, follow, &e);
  for (int n = 0; n < count; n++) fill(t, t->objects[e.objects.objects[n]->id], &e.moved[n]);
}

void object_settle(Translator *t) {
  statement_settle(t, t->top);
  while (t->unborn && t->alive) {
    State s = state_part(t, 0, t->top);
    int n = 0;
    while (n < s.object_count && !class_find(s.objects[n]->class)->stored) n++;
    if (n == s.object_count) break;
    stack_push(t, value_of(t, (Case){IS_VIRTUAL, s.objects[n]->id, .class = s.objects[n]->class}));
    object_escape(t, -1);
    t->top--;
  }
  t->unborn = false;
}

Value object_field(Translator *t, const Case *object, Key key) {
  if (object->kind == IS_VIRTUAL) return object_get(t, t->objects[object->id], key);
  class_slot(t, object->class, key);
  survey_run(t);
  const Slot *slot = class_slot(t, object->class, key);
  int offset = class_offset(class_find(object->class), slot);
  return memory_load(t, object, slot, emit_add(t, object->payload, offset));
}

void object_set_field(Translator *t, Key key) {
  const Case *object = (*stack_at(t, -2))->cases;
  if (object->kind == IS_VIRTUAL) {
    object_put(t, object->id, key, *stack_at(t, -1));
  } else {
    object_escape(t, -1);
    class_slot(t, object->class, key)->written = true;
    deferred_note_change(t, object->class);
    if (t->alive) store_field(t, object, key, *stack_at(t, -1));
  }
  t->top -= 2;
}
