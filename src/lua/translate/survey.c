/*
** Finding the classes of captured data. The tables that one slot holds, over all the members of a
** class, are the members of another. Only the slots that the code uses are followed, so a table may
** hold anything else, and a table that turns up in two classes makes them one.
*/
#include "lua/program/compile.h"
#include "lua/program/program.h"
#include "lua/translate/import.h"

/* Tables on Lua's stack, from t->survey. They map a member to its class, a member to the table that
   it was first found in, and a class to the list of its members. */
enum { HOMES, PARENTS, MEMBERS, SURVEY_TABLES };

/* So many metatables in one slot are known to the translator. Any more are data like the rest. */
enum { KNOWN_METATABLES = 8, MAX_PATH = 200, MAX_WHOLE_DEPTH = 4 };

void survey_open(Translator *t) {
  t->survey = lua_gettop(t->f->L) + 1;
  for (int k = 0; k < SURVEY_TABLES; k++) lua_newtable(t->f->L);
  t->surveyed = true;
}

static Class *home_of(Translator *t, int index) {
  lua_State *L = t->f->L;
  lua_pushvalue(L, index);
  lua_rawget(L, t->survey + HOMES);
  Class *home = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return home ? class_find(home) : NULL;
}

Class *survey_class(Translator *t, int read) { return home_of(t, t->captures->base + read); }

static bool survey_has_parent(Translator *t, int read) {
  lua_State *L = t->f->L;
  lua_pushvalue(L, t->captures->base + read);
  bool found = lua_rawget(L, t->survey + PARENTS) != LUA_TNIL;
  lua_pop(L, 1);
  return found;
}

static void push_members(Translator *t, const Class *c) {
  lua_State *L = t->f->L;
  if (lua_rawgetp(L, t->survey + MEMBERS, c) != LUA_TNIL) return;
  lua_pop(L, 1);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, t->survey + MEMBERS, c);
}

/* Of the table at the top of the stack. */
static void add_member(Translator *t, Class *c) {
  lua_State *L = t->f->L;
  push_members(t, c);
  lua_pushvalue(L, -2);
  lua_rawseti(L, -2, ++c->members);
  lua_pop(L, 1);
  lua_pushvalue(L, -1);
  lua_pushlightuserdata(L, c);
  lua_rawset(L, t->survey + HOMES);
  t->surveyed = false;
}

static Class *string_class(Translator *t) {
  if (!t->string_class) t->string_class = class_list(t, class_new(t, FORM_STRING));
  return t->string_class;
}

/* One that has been freed is opaque, so that only a use of it raises. */
static Class *array_class(Translator *t, int index) {
  const Array *x = engine_handle(t->f->L, t->f->engine, index);
  if (x && !x->storage) return descriptor_class(t, (ArrayKind){0});
  x = frame_indexed(t->f, lua_absindex(t->f->L, index));
  return x ? descriptor_class(t, protocol_array_kind(x, t->reads.on_cpu)) : NULL;
}

void survey_root(Translator *t, int read) {
  Seen seen = t->reads.at[read].guard.seen;
  Class *c = seen == SEEN_STRING  ? string_class(t)
             : seen == SEEN_ARRAY ? array_class(t, t->captures->base + read)
                                  : survey_class(t, read);
  if (!c) {
    c = closures_class(t, t->captures->base + read);
    if (!c) c = class_list(t, class_new(t, FORM_TABLE));
    lua_pushvalue(t->f->L, t->captures->base + read);
    add_member(t, c);
    lua_pop(t->f->L, 1);
  }
  t->reads.at[read].class = c;
}

void survey_merge(Translator *t, Class *into, Class *from) {
  lua_State *L = t->f->L;
  if (!from->members) return;
  luaL_checkstack(L, READ_ROOM, NULL);
  push_members(t, into);
  push_members(t, from);
  for (int m = 1; m <= from->members; m++) {
    lua_rawgeti(L, -1, m);
    lua_rawseti(L, -3, ++into->members);
  }
  lua_pop(L, 2);
}

/* The step from a table to a value that it holds. They are the top two values of the stack. */
static Read step_to(Translator *t) {
  lua_State *L = t->f->L;
  Read read = {.access = BY_METATABLE};
  if (lua_isfunction(L, -2)) {
    for (read.access = BY_UPVALUE; lua_getupvalue(L, -2, (int)read.number + 1); read.number++) {
      bool found = lua_rawequal(L, -1, -2);
      lua_pop(L, 1);
      if (found) break;
    }
    return read;
  }
  for (lua_pushnil(L); lua_next(L, -3); lua_pop(L, 1)) {
    if (!lua_rawequal(L, -1, -3)) continue;
    if (lua_isinteger(L, -2)) read.key = (Key){KEY_INTEGER, lua_tointeger(L, -2)};
    else if (lua_isboolean(L, -2)) read.key = (Key){KEY_BOOLEAN, lua_toboolean(L, -2)};
    else if (lua_type(L, -2) != LUA_TSTRING) continue;
    else
      read.key =
          (Key){KEY_NAME, translator_intern(t, (Bytes){lua_tostring(L, -2), lua_rawlen(L, -2)})};
    if (read.key.sort == KEY_NAME) read.name = translator_string(t, (int)read.key.n);
    read.access = BY_RAW_KEY;
    lua_pop(L, 2);
    break;
  }
  return read;
}

static int known_read(const Translator *t, int index) {
  for (int n = 0; n < t->reads.count; n++)
    if (lua_rawequal(t->f->L, index, t->captures->base + n)) return n;
  return NONE;
}

/* A read of the value at the top of the stack, which the member below it holds. It goes by the way
   that the survey came, so that a later call finds whatever stands in the same place. */
static int path_to(Translator *t, int depth) {
  lua_State *L = t->f->L;
  int known = known_read(t, -1);
  translator_spend(t, t->reads.count / 4);
  if (known != NONE) return known;
  if (depth == MAX_PATH) translator_refuse_size(t);
  if (lua_isnil(L, -2))
    translator_refuse(t,
                      "this call gives a %s, which a compiled program cannot hold; make it outside",
                      luaL_typename(L, -1));
  luaL_checkstack(L, READ_ROOM, NULL);
  Read read = step_to(t);
  lua_pushvalue(L, -2);
  lua_rawget(L, t->survey + PARENTS);
  lua_pushvalue(L, -3);
  read.from = path_to(t, depth + 1);
  lua_pop(L, 2);
  return captured_read(t, read);
}

/* Of a table, or with its class, of a closure. */
static Case member_case(Translator *t, const Slot *slot, Class *closures) {
  lua_State *L = t->f->L;
  Case c = {.kind = t->program ? IS_HEAP : IS_IMPORTED, .class = home_of(t, -1)};
  lua_pushvalue(L, -1);
  bool found_before = lua_rawget(L, t->survey + PARENTS) != LUA_TNIL;
  lua_pop(L, 1);
  if (!found_before) {
    lua_pushvalue(L, -1);
    lua_pushvalue(L, -3);
    lua_rawset(L, t->survey + PARENTS);
  }
  if (c.class) return c;
  c.class = closures;
  for (const Case *other = slot->cases; !closures && other < slot->cases + slot->count; other++)
    if (other->kind == c.kind && other->class->form == FORM_TABLE) c.class = other->class;
  c.class = class_list(t, c.class ? c.class : class_new(t, FORM_TABLE));
  add_member(t, c.class);
  return c;
}

static bool is_known_metatable(Translator *t, const Slot *slot) {
  int known = 0;
  if (!key_equal(slot->key, key_hidden(METATABLE)) ||
      ((t->program || t->shadows) && home_of(t, -1)))
    return false;
  int read = known_read(t, -1);
  if (read != NONE && t->notes[read].imported) return false;
  for (const Case *c = slot->cases; c < slot->cases + slot->count; c++) {
    if (c->kind != IS_CAPTURED) continue;
    if (lua_rawequal(t->f->L, -1, t->captures->base + c->id)) return true;
    known++;
  }
  return known < KNOWN_METATABLES;
}

/* Of the value at the top of the stack, which the member below it holds in this slot. */
static Case case_of(Translator *t, const Slot *slot) {
  lua_State *L = t->f->L;
  switch (lua_type(L, -1)) {
  case LUA_TNIL: return (Case){.kind = IS_NIL};
  case LUA_TBOOLEAN: return (Case){.kind = lua_toboolean(L, -1) ? IS_TRUE : IS_FALSE};
  case LUA_TNUMBER: return (Case){.kind = lua_isinteger(L, -1) ? IS_INTEGER : IS_FLOAT};
  case LUA_TSTRING:
    if (t->spells)
      return value_string(t, (Bytes){lua_tostring(L, -1), lua_rawlen(L, -1)})->cases[0];
    return (Case){.kind = t->program ? IS_HEAP : IS_IMPORTED, .class = string_class(t)};
  case LUA_TTABLE:
    if (!is_known_metatable(t, slot)) return member_case(t, slot, NULL);
    break;
  case LUA_TUSERDATA:
    if (t->program && array_class(t, -1)) return (Case){IS_HEAP, .class = array_class(t, -1)};
    break;
  default:
    program_unwrap(L, -1);
    if (closures_class(t, -1) || closures_note(t, slot))
      return member_case(t, slot, closures_class(t, -1));
  }
  return (Case){IS_CAPTURED, .id = path_to(t, 0)};
}

/* Pops the value. */
static void admit(Translator *t, Slot *slot) {
  Case c = case_of(t, slot);
  slot_admit(t, slot, &c);
  if (c.kind == IS_INTEGER && !slot->wide && is_wide(lua_tointeger(t->f->L, -1)))
    slot->wide = t->unsettled = true;
  lua_pop(t->f->L, 1);
}

static void survey_items(Translator *t, Class *c) {
  lua_State *L = t->f->L;
  Extent extent = import_extent(t->f, lua_gettop(L));
  if (extent.fractions)
    translator_refuse(t, "a captured table that is indexed at run time has keys that are "
                         "fractions; use integers");
  int longest =
      c->longest == NONE || extent.longest == NONE ? NONE : (int)max64(c->longest, extent.longest);
  t->unsettled |= (extent.outside && !c->hashed) || longest != c->longest;
  c->hashed |= extent.outside > 0;
  c->longest = longest;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2)) continue;
    lua_pushvalue(L, -3);
    lua_pushvalue(L, -2);
    admit(t, &c->items);
    lua_pop(L, 1);
  }
}

/* It stops if the class becomes part of another, which will then be surveyed in its place. */
static void survey_slot(Translator *t, Class *c, Slot *slot) {
  lua_State *L = t->f->L;
  if (slot->surveyed >= c->members) return;
  luaL_checkstack(L, READ_ROOM, NULL);
  push_members(t, c);
  while (slot->surveyed < c->members && !c->parent) {
    lua_rawgeti(L, -1, ++slot->surveyed);
    if (slot == &c->items) {
      survey_items(t, c);
    } else if (!c->dump.at || !closures_survey_cell(t, slot)) {
      import_push_slot(L, -1, slot);
      admit(t, slot);
    }
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

static void survey_names(Translator *t, Class *c) {
  lua_State *L = t->f->L;
  push_members(t, c);
  for (; c->named < c->members; lua_pop(L, 1)) {
    lua_rawgeti(L, -1, ++c->named);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
      if (lua_isinteger(L, -2)) class_items(t, c);
      else if (lua_isboolean(L, -2)) class_slot(t, c, (Key){KEY_BOOLEAN, lua_toboolean(L, -2)});
      else if (lua_type(L, -2) == LUA_TSTRING && c->count < MAX_NAMES)
        class_slot(
            t, c,
            (Key){KEY_NAME, translator_intern(t, (Bytes){lua_tostring(L, -2), lua_rawlen(L, -2)})});
      else
        translator_refuse(t, "the keys of a captured table must be integers, or at most %d names",
                          MAX_NAMES);
    }
  }
  lua_pop(L, 1);
}

void survey_run(Translator *t) {
  while (!t->surveyed) {
    t->surveyed = true;
    for (Class *c = t->classes; c; c = c->next) {
      translator_spend(t, 1);
      if (c->parent || !c->members) continue;
      if (c->enumerated) survey_names(t, c);
      if (c->indexed) survey_slot(t, c, &c->items);
      for (int k = 0; k < c->count; k++) survey_slot(t, c, c->slots[k]);
    }
  }
}

void survey_enumerate(Translator *t, Class *c) {
  c = class_list(t, c);
  t->surveyed &= c->enumerated;
  c->enumerated = true;
  survey_run(t);
}

/* The value is a sample, so others may have lists of any length, and either boolean. */
static void survey_whole(Translator *t, Slot *slot, int depth) {
  for (int k = 0; k < slot->count && depth > 0; k++) {
    Class *c = slot->cases[k].class;
    if (KIND(slot->cases[k].kind) & BOOLEANS)
      slot_admit(t, slot, t->truths[slot->cases[k].kind == IS_FALSE]->cases);
    if (!c || c->form != FORM_TABLE) continue;
    class_slot(t, c, key_hidden(METATABLE));
    survey_enumerate(t, c);
    class_find(c)->grows = true;
    survey_whole(t, &class_find(c)->items, depth - 1);
    for (int n = 0; n < class_find(c)->count; n++)
      survey_whole(t, class_find(c)->slots[n], depth - 1);
  }
}

void survey_value(Translator *t, Slot *slot, bool whole) {
  lua_pushnil(t->f->L);
  lua_insert(t->f->L, -2);
  admit(t, slot);
  lua_pop(t->f->L, 1);
  if (whole) survey_whole(t, slot, MAX_WHOLE_DEPTH);
}

void survey_review(Translator *t) {
  bool moved = false;
  for (int n = 0; n < t->reads.count; n++) {
    bool is_copied = !t->program && t->notes[n].scratch;
    if (!t->reads.at[n].apart ||
        !(is_copied ? survey_has_parent(t, n) : survey_class(t, n) != NULL))
      continue;
    if (is_copied) scratch_release(t, n);
    t->reads.at[n].apart = false;
    moved = true;
  }
  if (moved) survey_purge(t);
}

static bool is_stale(Translator *t, const Case *c) {
  if (c->class) return c->class->form == FORM_STRING && t->spells;
  if (c->kind != IS_CAPTURED) return false;
  return captured_is_imported(t, c->id) || closures_class(t, t->captures->base + c->id);
}

static void purge_slot(Translator *t, Slot *slot) {
  int kept = 0;
  for (int k = 0; k < slot->count; k++)
    if (!is_stale(t, &slot->cases[k])) slot->cases[kept++] = slot->cases[k];
  if (kept < slot->count) slot->surveyed = 0;
  slot->count = kept;
}

void survey_purge(Translator *t) {
  for (Class *c = t->classes; c; c = c->next) {
    purge_slot(t, &c->items);
    for (int k = 0; k < c->count; k++) {
      purge_slot(t, c->slots[k]);
      if (c->dump.at) c->slots[k]->surveyed = 0;
    }
  }
  t->surveyed = false;
  translator_revise(t);
}
