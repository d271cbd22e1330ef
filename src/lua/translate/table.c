/*
** Raw access to tables of every kind: virtual, captured, and in memory. Each operation first parts
** the paths until it has one table, and a key that is a constant or a number.
*/
#include "lua/translate/heap.h"
#include "lua/translate/library.h"

bool table_key(Translator *t, Value v, Key *key) {
  const Case *c = v->cases;
  int exact = YES;
  if (v->count > 1) return false;
  if (c->kind == IS_STRING) *key = (Key){KEY_NAME, c->id};
  if (KIND(c->kind) & BOOLEANS) *key = (Key){KEY_BOOLEAN, c->kind == IS_TRUE};
  if (!(KIND(c->kind) & NUMBERS)) return c->kind == IS_STRING || KIND(c->kind) & BOOLEANS;
  key->sort = KEY_INTEGER;
  return code_is_const(&t->code, c->payload) &&
         emitted_integer(t, number_whole(t, v, &exact), &key->n) && exact == YES;
}

Value table_key_value(Translator *t, Key key) {
  if (key.sort == KEY_NAME) return value_of(t, (Case){IS_STRING, .id = (int)key.n});
  return key.sort == KEY_BOOLEAN ? t->truths[key.n] : value_integer(t, emit_integer(t, key.n));
}

/* `key` is NULL for a number that only the run knows. */
typedef void (*Accessor)(Translator *t, int table, const Key *key);

typedef struct Indexing {
  int table;
  Accessor access;
  bool writes;
} Indexing;

static void index_by_case(Translator *t, int index, void *data) {
  const Indexing *x = data;
  const Case *c = t->stack[index]->cases;
  Key key;
  if (table_key(t, t->stack[index], &key)) {
    x->access(t, x->table, &key);
  } else if (value_must_be(t->stack[index], NUMBERS)) {
    x->access(t, x->table, NULL);
  } else if (case_sort(t, c) == SORT_STRING) {
    t->spells = true;
    survey_purge(t);
  } else if (!x->writes && (case_sort(t, c) == SORT_NIL || library_is_array(t, x->table))) {
    stack_give(t, x->table, t->nil);
  } else if (case_sort(t, c) == SORT_NIL) {
    value_demand(t, index, SORT_NUMBER, "set the key");
  } else {
    (x->writes ? translator_refuse : translator_fault)(
        t, "attempt to use %s as a key; use an integer or a constant string",
        value_describe(t, t->stack[index]));
  }
}

static void index_table(Translator *t, int table, void *data) {
  Label done = {0};
  Edge *others = path_split(t, table + 1, SORT_NUMBER);
  if (t->alive) index_by_case(t, table + 1, data);
  if (path_switch(t, &done, others)) path_dispatch(t, table + 1, index_by_case, data);
  path_arrive(t, &done);
}

static bool holds_objects(const Object *o) {
  for (int k = 0; k < o->count; k++)
    if (o->entries[k].key.sort == KEY_INTEGER &&
        value_may_be(o->entries[k].value, KIND(IS_VIRTUAL)))
      return true;
  return false;
}

/* Whether a run-time key is this one. */
static int hits(Translator *t, int index, int exact, Key key) {
  int64_t low, high;
  if (key.sort != KEY_INTEGER) return NO;
  if (emitted_range(t, index, &low, &high) && (key.n < low || key.n > high)) return NO;
  return logic_and(t, exact, emit_op(t, OP_EQ, index, emit_integer(t, key.n)));
}

static void pick_entry(Translator *t, int table, int index, int exact) {
  const Object *o = t->objects[t->stack[table]->cases[0].id];
  stack_push(t, t->nil);
  for (int k = 0; k < o->count && t->alive; k++) {
    int hit = hits(t, index, exact, o->entries[k].key);
    if (hit == NO) continue;
    stack_push(t, object_field(t, t->stack[table]->cases, o->entries[k].key));
    path_choose(t, logic_not(t, hit));
  }
}

static Value load_item(Translator *t, const Case *table, int index, int exact) {
  int address = logic_where(t, exact, memory_find(t, table, index), emit_integer(t, 0));
  return memory_load(t, table, class_items(t, table->class), address);
}

/* Pushes the entry of a virtual table or one in memory. */
static void push_entry(Translator *t, int table, const Key *key) {
  if (!key) object_settle(t);
  const Case *c = t->stack[table]->cases;
  int exact = YES;
  if (key && (c->kind == IS_VIRTUAL || key->sort != KEY_INTEGER)) {
    stack_push(t, object_field(t, c, *key));
    return;
  }
  int index = number_whole(t, t->stack[table + 1], &exact);
  if (c->kind == IS_VIRTUAL) pick_entry(t, table, index, exact);
  else stack_push(t, load_item(t, c, index, exact));
}

Value table_origin(Translator *t, const Case *table) {
  if (table->kind == IS_VIRTUAL) return object_field(t, table, key_hidden(ORIGIN));
  const Class *c = class_find(table->class);
  for (int k = 0; k < c->count; k++)
    if (key_equal(c->slots[k]->key, key_hidden(ORIGIN)))
      return object_field(t, table, key_hidden(ORIGIN));
  return t->nil;
}

/* An unrolled loop could take more parameters than a kernel has, so then a list is imported. */
static bool reads_directly(Translator *t, int table, const Key *key) {
  if (!key) return false;
  if (key->sort != KEY_INTEGER || t->numbers < MAX_NUMBERS / 2) return true;
  for (const Read *r = t->reads.at; r < t->reads.at + t->reads.count; r++)
    if (r->access == BY_RAW_KEY && r->from == table && key_equal(r->key, *key)) return true;
  return false;
}

static void get(Translator *t, int table, const Key *key) {
  const Case *c = t->stack[table]->cases;
  if (c->kind == IS_CAPTURED && reads_directly(t, c->id, key)) {
    stack_give(t, table, captured_get(t, c->id, *key, BY_RAW_KEY));
    return;
  }
  if (c->kind == IS_CAPTURED) t->stack[table] = value_of(t, captured_import(t, c->id));
  if (!t->alive) return;
  if (t->stack[table]->kinds == KIND(IS_IMPORTED) && scratch_get_inner(t, table, key)) return;
  push_entry(t, table, key);
  if (!t->alive) return;
  Value origin = table_origin(t, t->stack[table]->cases);
  if (value_may_be(origin, KIND(IS_CAPTURED))) scratch_resolve(t, origin);
  if (t->alive) stack_give(t, table, *stack_at(t, -1));
}

void table_get(Translator *t) {
  Indexing x = {t->top - 2, get, false};
  path_dispatch(t, x.table, index_table, &x);
  t->top = x.table + 1;
}

/* Sets one of the entries that a virtual table has, if the key can be no other. */
static bool set_among_entries(Translator *t, int table, int index) {
  const Object *o = t->objects[t->stack[table]->cases[0].id];
  Value v = t->stack[table + 2];
  int64_t low, high;
  if (!emitted_range(t, index, &low, &high) || high - low >= o->count) return false;
  if (holds_objects(o) || value_may_be(v, KIND(IS_VIRTUAL))) return false;
  for (int64_t n = low; n <= high; n++)
    if (!object_entry(o, (Key){KEY_INTEGER, n})) return false;
  for (Key key = {KEY_INTEGER, low}; key.n <= high; key.n++)
    object_put(t, o->id, key, value_choose(t, hits(t, index, YES, key), v, object_get(t, o, key)));
  return true;
}

static void set_item(Translator *t, int table) {
  int exact = YES, index = number_whole(t, t->stack[table + 1], &exact);
  translator_check(t, exact, "a key must be an integer or a constant string");
  if (t->stack[table]->cases[0].kind == IS_VIRTUAL && set_among_entries(t, table, index)) return;
  object_escape(t, table);
  object_escape(t, table + 2);
  if (!t->alive) return;
  const Case *c = t->stack[table]->cases;
  class_items(t, c->class)->written = true;
  deferred_note_change(t, c->class);
  memory_set_item(t, c, index, t->stack[table + 2]);
}

static bool stays_virtual(const Translator *t, const Case *table, const Key *key) {
  if (table->kind != IS_VIRTUAL || !key) return false;
  const Object *o = t->objects[table->id];
  return o->count < MAX_ENTRIES || object_entry(o, *key);
}

static void set(Translator *t, int table, const Key *key) {
  const Case *c = t->stack[table]->cases;
  if (c->kind == IS_IMPORTED) {
    scratch_set_inner(t, table, key);
    return;
  }
  if (c->kind == IS_CAPTURED) {
    scratch_claim(t, c->id);
    return;
  }
  Value origin = table_origin(t, c);
  scratch_note_write(t, origin, key);
  if (!key || key->sort == KEY_INTEGER) scratch_mark_nil(t, origin);
  if (stays_virtual(t, c, key)) {
    object_put(t, c->id, *key, t->stack[table + 2]);
  } else if (!key || key->sort == KEY_INTEGER) {
    set_item(t, table);
  } else {
    object_escape(t, table);
    stack_give(t, table + 1, t->stack[table + 2]);
    if (t->alive) object_set_field(t, *key);
  }
  t->top = table;
}

void table_set(Translator *t) {
  Indexing x = {t->top - 3, set, true};
  path_dispatch(t, x.table, index_table, &x);
  t->top = x.table;
}

/* Lua's own answer for a constructor with holes is its last item, if that is not nil. */
static int virtual_length(Translator *t, const Object *o) {
  int length = emit_integer(t, 0);
  for (Key key = {KEY_INTEGER, 1}; object_entry(o, key); key.n++) {
    int absent = value_is(t, object_get(t, o, key), KIND(IS_NIL) | KIND(IS_NONE));
    length = logic_where(t, absent, length, emit_integer(t, key.n));
  }
  return length;
}

static void measure(Translator *t, int table, void *data) {
  const Case *c = t->stack[table]->cases;
  int length;
  (void)data;
  if (c->kind == IS_CAPTURED) {
    stack_give(t, table, captured_value(t, captured_read(t, (Read){BY_LENGTH, .from = c->id})));
    return;
  }
  if (scratch_length(t, table_origin(t, c))) return;
  if (c->kind != IS_VIRTUAL) class_items(t, c->class);
  if (c->kind == IS_IMPORTED) {
    Class *class = class_find(c->class);
    t->unsettled |= class->items.written && !class->sized;
    class->sized = true;
  }
  if (c->kind == IS_VIRTUAL) length = virtual_length(t, t->objects[c->id]);
  else if (c->kind == IS_HEAP) length = memory_call(t, CALL_BORDER, c->payload, c->payload);
  else length = memory_word(t, c, emit_add(t, c->payload, LIST_BORDER));
  stack_give(t, table, value_integer(t, length));
}

void table_length(Translator *t) { path_dispatch(t, -1, measure, NULL); }

static void find_metatable(Translator *t, int index, void *data) {
  const Case *c = t->stack[index]->cases;
  Sort sort = case_sort(t, c);
  (void)data;
  if (sort == SORT_ARRAY && t->program)
    t->stack[index] = captured_value(t, captured_read(t, (Read){.access = BY_HANDLES}));
  else if (sort == SORT_ARRAY) t->stack[index] = captured_prelude(t, "arrays", "metatable");
  else if (sort != SORT_TABLE) t->stack[index] = t->nil;
  else if (c->kind != IS_CAPTURED) t->stack[index] = object_field(t, c, key_hidden(METATABLE));
  else t->stack[index] = captured_value(t, captured_read(t, (Read){BY_METATABLE, .from = c->id}));
}

void table_metatable(Translator *t) {
  int index = t->top - 1;
  Label done = {0};
  Edge *others = path_split(t, index, SORT_TABLE | SORT_ARRAY);
  if (t->alive) path_dispatch(t, index, find_metatable, NULL);
  if (path_switch(t, &done, others)) t->stack[index] = t->nil;
  path_arrive(t, &done);
}
