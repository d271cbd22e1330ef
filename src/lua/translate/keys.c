/* All the keys of a table, for `next`, `unpack` and tuples. The order is integers, then names. */
#include <stdlib.h>
#include <string.h>

#include "lua/translate/heap.h"
#include "lua/translate/translator.h"

static void add_key(Translator *t, Keys *keys, Key key) {
  if (key.sort == KEY_HIDDEN) return;
  for (int k = 0; k < keys->count; k++)
    if (key_equal(keys->at[k], key)) return;
  translator_spend(t, keys->count / 4);
  keys->at = ARENA_GROW(&t->arena, Key, keys->at, keys->count);
  keys->at[keys->count++] = key;
}

static void list_class(Translator *t, Keys *keys, Class *class, bool bounded) {
  survey_enumerate(t, class);
  Class *c = class_find(class);
  for (int k = 0; k < c->count; k++) add_key(t, keys, c->slots[k]->key);
  if (!c->indexed) return;
  bounded &= !c->grows && c->longest != NONE;
  c->measured |= bounded;
  keys->indexed |= !bounded;
  for (int n = 1; bounded && n <= c->longest; n++) add_key(t, keys, (Key){KEY_INTEGER, n});
}

static void list_captured(Translator *t, Keys *keys, int table, bool bounded) {
  int read = captured_read(t, (Read){BY_KEYS, .from = table});
  Bytes text = t->reads.at[read].text;
  if (text.at[0] & KEYS_OTHERS)
    translator_refuse(t, "the keys of '%s' must be integers, or at most %d names",
                      captured_name(t, table), MAX_NAMES);
  for (const char *name = text.at + 1; name < text.at + text.length; name += strlen(name) + 1)
    add_key(t, keys, (Key){KEY_NAME, translator_name(t, name)});
  if (!(text.at[0] & KEYS_INTEGERS)) return;
  if (bounded) list_class(t, keys, captured_import(t, table).class, true);
  else keys->indexed = true;
}

static void list_virtual(Translator *t, Keys *keys, const Object *o) {
  const Case *origin = value_case(object_get(t, o, key_hidden(ORIGIN)), IS_CAPTURED);
  if (origin) list_captured(t, keys, origin->id, true);
  for (int k = 0; k < o->count; k++)
    if (!value_must_be(o->entries[k].value, KIND(IS_NIL))) add_key(t, keys, o->entries[k].key);
}

static int compare_keys(const void *a, const void *b) {
  const Key *x = a, *y = b;
  return x->sort != y->sort ? (int)x->sort - (int)y->sort : (x->n > y->n) - (x->n < y->n);
}

Keys keys_list(Translator *t, Value table, bool bounded) {
  Keys keys = {0};
  for (const Case *c = table->cases; c < table->cases + table->count; c++) {
    if (c->kind == IS_VIRTUAL) list_virtual(t, &keys, t->objects[c->id]);
    else if (c->kind == IS_CAPTURED) list_captured(t, &keys, c->id, bounded);
    else list_class(t, &keys, c->class, bounded);
  }
  if (keys.count) qsort(keys.at, (size_t)keys.count, sizeof(Key), compare_keys);
  return keys;
}

/* Goes to `done` with the next integer key and its value, if there is one. */
static void next_item(Translator *t, int table, int applies, Label *done) {
  Label on = {0};
  Case c = t->stack[table]->cases[0];
  if (c.kind == IS_CAPTURED) c = captured_import(t, c.id);
  path_add(&on, path_fork(t, applies));
  if (t->alive && c.kind != IS_VIRTUAL) {
    Value old = t->stack[table + 1];
    int key =
        value_may_be(old, KIND(IS_INTEGER)) ? number_as(t, old, IS_INTEGER) : emit_integer(t, 0);
    int address = memory_next(t, &c, value_is(t, old, KIND(IS_NIL)), &key);
    path_add(&on, path_fork(t, emit_op(t, OP_GT, address, emit_integer(t, 0))));
    Value item = memory_load(t, &c, class_items(t, c.class), address);
    stack_give(t, table, value_integer(t, key));
    stack_push(t, value_only(t, item, ~KIND(IS_NIL)));
    path_jump(t, done);
  }
  path_arrive(t, &on);
}

/* Whether the last key comes before another. It need not be listed, as it may have been cleared. */
static int precedes(Translator *t, Value last, Key key) {
  int before = NO;
  for (const Case *c = last->cases; c < last->cases + last->count; c++) {
    Key own;
    int holds = NO;
    if (c->kind == IS_INTEGER)
      holds = key.sort == KEY_INTEGER ? emit_op(t, OP_LT, c->payload, emit_integer(t, key.n)) : YES;
    else if (table_key(t, value_of(t, *c), &own)) holds = compare_keys(&own, &key) < 0 ? YES : NO;
    before = logic_or(t, before, logic_and(t, c->when, holds));
  }
  return before;
}

static void next_in_case(Translator *t, int table, void *data) {
  Keys keys = keys_list(t, t->stack[table], false);
  Label done = {0};
  (void)data;
  if (t->stack[table]->kinds == KIND(IS_HEAP))
    scratch_refuse_walk(t, table_origin(t, t->stack[table]->cases));
  int passed =
      value_is(t, t->stack[table + 1], KIND(IS_NIL) | (keys.indexed ? KIND(IS_INTEGER) : 0));
  if (keys.indexed) next_item(t, table, passed, &done);
  for (int k = 0; k < keys.count && t->alive; k++) {
    Value key = table_key_value(t, keys.at[k]);
    passed = logic_or(t, passed, precedes(t, t->stack[table + 1], keys.at[k]));
    if (passed != NO) {
      stack_push(t, t->stack[table]);
      stack_push(t, key);
      table_get(t);
      Edge *on = path_fork(t, logic_and(t, passed, value_is(t, *stack_at(t, -1), ~KIND(IS_NIL))));
      Value v = value_only(t, *stack_at(t, -1), ~KIND(IS_NIL));
      stack_give(t, table, key);
      stack_push(t, v);
      path_jump(t, &done);
      if (!path_switch(t, &done, on)) break;
      t->top = table + 2;
    }
    passed = logic_or(t, passed, value_raw_equal(t, t->stack[table + 1], key));
  }
  stack_give(t, table, t->nil);
  stack_push(t, t->none);
  path_arrive(t, &done);
}

void keys_next(Translator *t) {
  int table = t->top - 2;
  object_settle(t);
  path_dispatch(t, table, next_in_case, NULL);
  t->top = table + 2;
}
