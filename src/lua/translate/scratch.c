/*
** Scratch: the captured tables and upvalues that a function writes. Each element has a copy that
** starts empty, so reading what it has not written would need another element's state, and is
** refused. A key that is never written is read from the table outside, which is the copy's ORIGIN.
**
** A table inside imported data, such as a row of a matrix, has a *shadow* instead: a table of what
** the element has written to it, which is found by its address.
**
** A program has no scratch. It keeps here the descriptors of the arrays that it captures, so that
** every loop can see them.
*/
#include "lua/program/program.h"

static const char hint[] = "so one element would hand its state to the next; make it a local, or "
                           "use a reduction or an array in pn.foreach";

static const char inner_write[] =
    "attempt to change a table that is inside a captured list, and not as scratch; return the "
    "value, or write to an array in pn.foreach";

#define UNSTEADY_LENGTH "the length of '%s' depends on what is assigned to it, %s"

enum { MAX_NESTED_SCRATCH = 4 };

/* Upvalues go by negative keys, as one read may be of an assigned upvalue and of a table. */
static Key table_place(int read) { return (Key){KEY_INTEGER, read}; }
static Key upvalue_place(int read) { return (Key){KEY_INTEGER, -read}; }

static const Key shadows_place = {KEY_INTEGER, 0};

static int holder(const Translator *t) { return t->stack[SLOT_SCRATCH]->cases[0].id; }

static void open_table(Translator *t, int read) {
  Value copy = object_new(t, class_at(t, t, read, FORM_TABLE));
  object_put(t, holder(t), table_place(read), copy);
  object_init(t, copy, key_hidden(ORIGIN), value_of(t, (Case){IS_CAPTURED, .id = read}));
  for (int k = 0; k < t->notes[read].key_count; k++)
    object_init(t, copy, t->notes[read].keys[k], t->none);
}

static void open_array(Translator *t, int read) {
  Value owner = value_of(t, captured_import(t, read));
  bool unit = t->reads.at[read].guard.reach & BY_UNIT_STRIDE;
  object_put(t, holder(t), table_place(read), descriptor_load(t, owner, unit));
}

/* From the next pass on, it is opened with the rest. */
Value scratch_find_array(Translator *t, int read) {
  if (!object_entry(t->objects[holder(t)], table_place(read))) {
    t->notes[read].scratch = t->unsettled = true;
    t->epoch++;
    return descriptor_load(t, value_of(t, captured_import(t, read)), false);
  }
  return scratch_find(t, read);
}

/* A metatable may be scratch too, so those are set last. */
void scratch_open(Translator *t) {
  int count = t->reads.count;
  for (int n = 1; n < count && t->program; n++)
    if (t->notes[n].scratch) open_array(t, n);
  if (t->program) return;
  if (t->shadows)
    object_put(t, holder(t), shadows_place, object_new(t, class_at(t, t, 0, FORM_TABLE)));
  for (int n = 1; n < count; n++) {
    if (t->reads.at[n].assigned) object_put(t, holder(t), upvalue_place(n), t->none);
    if (t->notes[n].scratch) open_table(t, n);
  }
  for (int n = 1; n < count; n++)
    if (t->notes[n].scratch)
      object_init(t, scratch_find(t, n), key_hidden(METATABLE),
                  captured_value(t, captured_read(t, (Read){BY_METATABLE, .from = n})));
}

bool scratch_exists(const Translator *t) {
  bool found = t->shadows;
  for (int n = 1; n < t->reads.count && !found; n++)
    found = t->notes[n].scratch || t->reads.at[n].assigned;
  return found;
}

/* A table that became scratch in this pass has no copy until the next. */
Value scratch_find(Translator *t, int read) {
  const Entry *e = object_entry(t->objects[holder(t)], table_place(read));
  return e ? e->value : value_of(t, (Case){IS_CAPTURED, .id = read});
}

static int parent_of(const Translator *t, int read) {
  const Read *r = &t->reads.at[read];
  int parent = r->access == BY_RAW_KEY ? t->reads.at[r->from].same : 0;
  return t->notes[parent].scratch ? parent : 0;
}

/* Scratch that goes on and on within scratch is a walk through linked tables, which get shadows. */
static bool releases_chain(Translator *t, int read) {
  int depth = 0;
  for (int n = parent_of(t, read); n; n = parent_of(t, n)) depth++;
  if (depth < MAX_NESTED_SCRATCH) return false;
  for (int n = read; n; n = parent_of(t, n)) scratch_release(t, n);
  survey_purge(t);
  return true;
}

void scratch_claim(Translator *t, int read) {
  if (t->program) {
    captured_import(t, read);
    survey_purge(t);
    return;
  }
  if (releases_chain(t, read)) return;
  if (t->notes[read].scratch && !t->unsettled) translator_refuse(t, "%s", inner_write);
  t->notes[read].scratch = t->reads.at[read].apart = true;
  translator_revise(t);
}

/* From now on no table may be both a constant and a part of the imported data. */
static void begin_shadows(Translator *t) {
  for (int n = 1; !t->shadows && n < t->reads.count; n++) {
    Read *r = &t->reads.at[n];
    r->apart |= r->guard.seen == SEEN_TABLE && r->same == n && !r->internal;
  }
  t->shadows = true;
}

void scratch_release(Translator *t, int read) {
  t->notes[read] = (Capture){.imported = true};
  begin_shadows(t);
}

static void note_write(Translator *t, Capture *note) {
  if (note->written_in != t->pass) note->first_write = translator_site(t, "%s", "");
  note->written_in = t->pass;
}

static bool is_written(const Capture *note, const Key *key) {
  if ((!key || key->sort == KEY_INTEGER) && note->takes_indices) return true;
  for (int k = 0; k < note->key_count; k++)
    if (key ? key_equal(note->keys[k], *key) : note->keys[k].sort == KEY_INTEGER) return true;
  return false;
}

void scratch_note_write(Translator *t, Value origin, const Key *key) {
  for (const Case *c = origin->cases; c < origin->cases + origin->count; c++) {
    if (c->kind != IS_CAPTURED) continue;
    Capture *note = &t->notes[c->id];
    note_write(t, note);
    if (!key || key->sort == KEY_INTEGER) note->indexed_in = t->pass;
    if (key ? is_written(note, key) : note->takes_indices) continue;
    if (key && note->key_count < MAX_ENTRIES / 2) {
      note->keys = ARENA_GROW(&t->work, Key, note->keys, note->key_count);
      note->keys[note->key_count++] = *key;
    } else if (!key || key->sort == KEY_INTEGER) {
      note->takes_indices = true;
    } else {
      translator_refuse_size(t);
    }
    t->epoch++;
    t->unsettled = true;
  }
}

static _Noreturn void refuse_read(Translator *t, const char *name) {
  translator_refuse(t, "'%s' is assigned, and may be read before that, %s", name, hint);
}

/* An item that is nil has not been written, so this stands for a nil that has. */
static Value written_nil(Translator *t) {
  static const char name[] = "\0nil";
  return value_string(t, (Bytes){name, sizeof name - 1});
}

void scratch_mark_nil(Translator *t, Value origin) {
  Value v = *stack_at(t, -1);
  int marks = logic_and(t, value_is(t, origin, KIND(IS_CAPTURED)), value_is(t, v, KIND(IS_NIL)));
  if (marks == NO) return;
  for (const Case *c = origin->cases; c < origin->cases + origin->count; c++)
    if (c->kind == IS_CAPTURED && t->notes[c->id].measured)
      translator_check(t, logic_not(t, logic_and(t, marks, c->when)), UNSTEADY_LENGTH,
                       captured_name(t, c->id), hint);
  if (value_must_be(origin, KIND(IS_CAPTURED))) v = value_only(t, v, ~KIND(IS_NIL));
  *stack_at(t, -1) = value_choose(t, marks, written_nil(t), v);
}

static Value unmark_nil(Translator *t, Value v) {
  Cases cases = {.count = 0};
  const Case *mark = value_find(v, written_nil(t)->cases);
  if (!mark) return v;
  for (const Case *c = v->cases; c < v->cases + v->count; c++)
    cases.at[cases.count++] = c == mark ? (Case){IS_NIL, .when = c->when} : *c;
  return value_new(t, cases.at, cases.count);
}

/* What the translator cannot follow is checked by the run. */
static void demand_written(Translator *t, int read, const Key *key, bool is_virtual) {
  const char *name = captured_name(t, read);
  bool indexed = !key || key->sort == KEY_INTEGER;
  Kinds unwritten = KIND(IS_NONE) | (indexed && !(key && is_virtual) ? KIND(IS_NIL) : 0);
  Value v = *stack_at(t, -1);
  t->notes[read].read_in = t->pass;
  if (key && key->sort == KEY_NAME) name = translator_string(t, (int)key->n).at;
  if (indexed && t->notes[read].indexed_in != t->pass) refuse_read(t, name);
  if (key && is_virtual && value_may_be(v, unwritten)) refuse_read(t, name);
  translator_check(t, logic_not(t, value_is(t, v, unwritten)),
                   "an entry of '%s' is read before it is assigned, %s", name, hint);
  *stack_at(t, -1) = unmark_nil(t, value_only(t, *stack_at(t, -1), ~unwritten));
}

static void resolve_case(Translator *t, int index, void *data) {
  const Case *origin = t->stack[index]->cases;
  Key known;
  const Key *key = table_key(t, t->stack[index - 2], &known) ? &known : NULL;
  (void)data;
  t->top = index;
  if (origin->kind != IS_CAPTURED) return;
  if (is_written(&t->notes[origin->id], key)) {
    demand_written(t, origin->id, key, value_may_be(t->stack[index - 3], KIND(IS_VIRTUAL)));
    return;
  }
  stack_give(t, index - 1, value_of(t, *origin));
  stack_push(t, t->stack[index - 2]);
  table_get(t);
}

void scratch_resolve(Translator *t, Value origin) {
  stack_push(t, origin);
  path_dispatch(t, -1, resolve_case, NULL);
}

void scratch_get_upvalue(Translator *t, int read) {
  const Entry *e = object_entry(t->objects[holder(t)], upvalue_place(read));
  t->notes[read].read_in = t->pass;
  stack_push(t, e ? e->value : t->nil);
  if (!e) translator_revise(t);
  else if (value_may_be(e->value, KIND(IS_NONE))) refuse_read(t, captured_name(t, read));
}

void scratch_set_upvalue(Translator *t, int read) {
  note_write(t, &t->notes[read]);
  if (t->reads.at[read].assigned) object_put(t, holder(t), upvalue_place(read), *stack_at(t, -1));
  else translator_revise(t);
  t->reads.at[read].assigned = true;
  t->top--;
}

/* The length is that of the table outside, if the function writes no key that could change it.
   The run checks that it assigns no nil. */
bool scratch_length(Translator *t, Value origin) {
  const Case *c = value_case(origin, IS_CAPTURED);
  if (!c) return false;
  int read = captured_read(t, (Read){BY_LENGTH, .from = c->id});
  const Capture *note = &t->notes[c->id];
  int64_t length = lua_tointeger(t->f->L, t->captures->base + read);
  bool stays = origin->count == 1 && !note->takes_indices;
  for (int k = 0; k < note->key_count; k++)
    stays &= note->keys[k].sort != KEY_INTEGER || note->keys[k].n <= length;
  if (!stays) translator_refuse(t, UNSTEADY_LENGTH, captured_name(t, c->id), hint);
  t->unsettled |= !note->measured;
  t->notes[c->id].measured = true;
  stack_give(t, t->top - 1, captured_exact(t, read));
  return true;
}

void scratch_refuse_walk(Translator *t, Value origin) {
  const Case *c = value_case(origin, IS_CAPTURED);
  if (c)
    translator_refuse(t, "the keys of '%s' depend on what is assigned to it, %s",
                      captured_name(t, c->id), hint);
}

static Slot *slot_of(Translator *t, int table, const Key *key) {
  Class *c = t->stack[table]->cases[0].class;
  return key && key->sort != KEY_INTEGER ? class_slot(t, c, *key) : class_items(t, c);
}

/* [table, key...] -> [results], of a function that takes the shadows, an address and the rest. */
static void call_on_shadow(Translator *t, int table, const char *name, int wanted) {
  int slot = t->top;
  stack_push(t, captured_prelude(t, "tables", name));
  stack_push(t, object_get(t, t->objects[holder(t)], shadows_place));
  stack_push(t, value_integer(t, t->stack[table]->cases[0].payload));
  for (int s = table + 1; s < slot; s++) stack_push(t, t->stack[s]);
  call_value(t, slot, wanted, PLAIN_CALL);
  t->stack[table] = t->stack[slot];
  t->top = table + wanted;
}

bool scratch_get_inner(Translator *t, int table, const Key *key) {
  if (!t->shadows || !slot_of(t, table, key)->written) return false;
  Slot *slot = slot_of(t, table, key);
  if (slot->written_in != t->pass && !t->unsettled)
    translator_refuse(
        t, "a table inside a captured list is assigned to, and may be read before that, %s", hint);
  slot->read_in = t->pass;
  call_on_shadow(t, table, "get_shadow", 1);
  if (!t->alive) return true;
  translator_check(t, value_is(t, t->stack[table], ~KIND(IS_NIL)),
                   "an entry of a table inside a captured list is read before it is assigned, %s",
                   hint);
  t->stack[table] = value_only(t, t->stack[table], ~KIND(IS_NIL));
  return true;
}

/* A length is that of the table outside, so it must not change. */
static void keep_length(Translator *t, int table) {
  const Case *c = t->stack[table]->cases;
  int key = number_integer(t, t->stack[table + 1]);
  int length = memory_word(t, c, emit_add(t, c->payload, LIST_BORDER));
  int stays =
      logic_and(t, emit_op(t, OP_LE, key, length), value_is(t, t->stack[table + 2], ~KIND(IS_NIL)));
  translator_check(
      t, stays,
      "the length of a table inside a captured list depends on what is assigned to it, %s", hint);
}

void scratch_set_inner(Translator *t, int table, const Key *key) {
  Slot *slot = slot_of(t, table, key);
  if (!slot->written) {
    slot->written = true;
    begin_shadows(t);
    survey_purge(t);
    return;
  }
  if (slot->written_in != t->pass) slot->first_write = translator_where(t);
  slot->written_in = t->pass;
  const Class *c = class_find(t->stack[table]->cases[0].class);
  if (slot == &c->items && c->sized) keep_length(t, table);
  call_on_shadow(t, table, "set_shadow", 0);
}

static void judge_inner(Translator *t, const Class *c, const Slot *slot) {
  if (slot->written_in == t->pass && (slot->read_in != t->pass || c->enumerated))
    frame_error(t->f, "%s%s", translator_string(t, slot->first_write).at, inner_write);
}

/* A loop that only writes to a table is meant to fill it, which no element can. */
void scratch_judge(Translator *t) {
  for (int n = 1; n < t->reads.count; n++) {
    const Capture *note = &t->notes[n];
    if (note->written_in != t->pass) continue;
    const char *place = translator_string(t, note->first_write).at;
    if (t->signature->writes && note->read_in != t->pass)
      frame_error(t->f,
                  "%swhat is assigned to '%s' would be lost, as each element has its own copy; "
                  "write to an array",
                  place, captured_name(t, n));
  }
  for (const Class *c = t->classes; c; c = c->next) {
    judge_inner(t, c, &c->items);
    for (int k = 0; k < c->count; k++) judge_inner(t, c, c->slots[k]);
  }
}
