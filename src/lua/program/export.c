/*
** From a program's heap to Lua's values. What was imported is the same table again. Anything else
** is made once, so sharing and cycles survive, and is filled from a list, so depth does not matter.
*/
#include <limits.h>
#include <string.h>

#include "lua/handle.h"
#include "lua/peek.h"
#include "lua/program/run.h"

static int class_number(Heap h, int64_t block) { return (int)(h.word[block] >> CLASS_SHIFT); }

static void need_table(lua_State *L, int index) {
  if (!lua_isnil(L, index)) return;
  lua_newtable(L);
  lua_replace(L, index);
}

static void push_constant(ProgramRun *r, int64_t word) {
  const Captures *c = r->import.c;
  Kind kind = (Kind)(IS_STRING + word % CONSTANT_KINDS);
  int id = (int)(word / CONSTANT_KINDS);
  if (kind == IS_STRING) lua_rawgeti(r->f->L, c->strings, id);
  else if (kind == IS_CAPTURED) lua_pushvalue(r->f->L, c->base + id);
  else frame_error(r->f, "an iterator of ipairs or pairs cannot leave a compiled program");
}

/* An array that only this call sees is freed once the call is over. */
static void note_loose(ProgramRun *r) {
  lua_State *L = r->f->L;
  need_table(L, r->loose);
  lua_pushvalue(L, -1);
  lua_rawseti(L, r->loose, ++r->loose_count);
}

/* Makes the array at the top of the stack a temporary, whose next use is its last. */
static void expire(ProgramRun *r) {
  Handle *h = handle_at(r->f->L, r->f->engine, -1);
  Node *node = h->array.storage ? h->array.storage->node : NULL;
  h->last_use = &lookahead_any_use;
  if (node) node->outlook.reads = 0;
}

/* For the array at the top of the stack, which a variable will still hold after the call. The call
   counts off its own read. */
static void foresee_read(ProgramRun *r) {
  const Storage *s = handle_at(r->f->L, r->f->engine, -1)->array.storage;
  Outlook *o = s && s->node ? &s->node->outlook : NULL;
  if (o && o->reads >= 0) o->reads = (int)clamp64(o->reads, 1, INT_MAX - 1) + 1;
}

/* The call may give the handle back, and then it has two owners. */
static void note_passed(ProgramRun *r, int64_t owner) {
  if (r->passed_count < MAX_PASSED) r->passed[r->passed_count++] = owner;
  else r->host.heap.tag[owner + OWNER_PRIVATE] = TAG_NIL;
}

void export_view(ProgramRun *r, int64_t view) {
  lua_State *L = r->f->L;
  Heap h = r->host.heap;
  const i64 *words = h.word + view;
  int64_t owner = words[VIEW_OWNER];
  bool is_private = r->call && h.tag[owner + OWNER_PRIVATE] == TAG_TRUE;
  Fate fate = is_private ? (Fate)words[VIEW_FATE] : FATE_LIVES;
  lua_rawgeti(L, r->handles, h.word[owner + OWNER_HANDLE]);
  if (fate != FATE_LIVES) note_loose(r);
  else if (is_private) foresee_read(r);
  if (fate != FATE_LIVES) h.tag[owner + OWNER_PRIVATE] = TAG_NIL; /* the handle may be reused */
  if (words[VIEW_WHOLE]) {
    if (is_private) note_passed(r, owner);
    if (fate == FATE_EXPIRES) expire(r);
    return;
  }
  Array x = *frame_array(r->f, lua_gettop(L));
  x.shape = (Shape){.rank = (int)words[VIEW_RANK]};
  x.layout = (Layout){.offset = words[VIEW_OFFSET]};
  for (int d = 0; d < x.shape.rank; d++) {
    x.shape.size[d] = words[VIEW_SIZES + d];
    x.layout.stride[d] = words[VIEW_SIZES + x.shape.rank + d];
  }
  if (r->call) owner_push_brief(r, &x);
  else push_array(r->f, &x);
  lua_remove(L, -2);
  if (r->call) note_loose(r);
}

/* Replaces a number that divides an array of floats by its reciprocal, if that is safe. */
static bool invert_divisor(const ProgramRun *r) {
  lua_State *L = r->f->L;
  double divisor = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
  const Array *x = engine_handle(L, r->f->engine, -2);
  if (!has_safe_reciprocal(divisor) || !x || is_tuple(x->type) || !is_float(array_scalar(x)))
    return false;
  lua_pop(L, 1);
  lua_pushnumber(L, 1 / divisor);
  return true;
}

/* An expression is made afresh for each of its uses. */
static void push_expression(ProgramRun *r, int64_t block) {
  Op op = (Op)r->host.heap.word[block + 1];
  for (int k = 0; k < op_info[op].arity; k++) export_value(r, block + 2 + k);
  export_finish(r);
  protocol_operate(r->f, op == OP_DIV && r->variant->fastmath && invert_divisor(r) ? OP_MUL : op);
  if (!engine_handle(r->f->L, r->f->engine, -1)) return;
  note_loose(r);
  if (!r->filling) expire(r);
}

static void load_chunk(ProgramRun *r, int64_t chunk) {
  lua_State *L = r->f->L;
  lua_rawgeti(L, r->import.c->strings, chunk);
  if (luaL_loadbufferx(L, lua_tostring(L, -1), lua_rawlen(L, -1), "=", "b") != LUA_OK) lua_error(L);
  lua_remove(L, -2);
}

/* How many of a table's keys from 1 on are in its array part, with none missing. */
static int64_t count_leading(Heap h, int64_t list) {
  const u8 *first = h.tag + h.word[list + LIST_ITEMS] + 2;
  int64_t most = max64(h.word[list + LIST_SIZE] - 1, 0);
  const u8 *hole = memchr(first, TAG_NIL, (size_t)most);
  return hole ? hole - first : most;
}

/* With room for what it will hold, if it has a class. */
static void push_table(ProgramRun *r, int64_t block, const Class *c) {
  Heap h = r->host.heap;
  int fields = 0;
  for (int k = 0; c && k < c->count; k++)
    fields += c->slots[k]->key.sort != KEY_HIDDEN &&
              h.tag[block + class_size(c) - c->count + k] != TAG_NIL;
  lua_createtable(r->f->L, c && c->indexed ? (int)min64(count_leading(h, block), INT_MAX) : 0,
                  fields);
}

/* `chunk` is 0 for a table. */
static void push_made(ProgramRun *r, int64_t block, const Class *c, int64_t chunk) {
  lua_State *L = r->f->L;
  need_table(L, r->made);
  need_table(L, r->pending);
  if (lua_rawgeti(L, r->made, block) != LUA_TNIL) return;
  lua_pop(L, 1);
  if (chunk) load_chunk(r, chunk);
  else push_table(r, block, c);
  lua_pushvalue(L, -1);
  lua_rawseti(L, r->made, block);
  lua_pushinteger(L, block);
  lua_rawseti(L, r->pending, ++r->pending_count);
}

static void push_object(ProgramRun *r, int64_t block) {
  lua_State *L = r->f->L;
  Heap h = r->host.heap;
  int number = class_number(h, block);
  const Class *c = number >= FIRST_CLASS ? r->variant->classes[number] : NULL;
  if (number == PASSED_VIEW) export_view(r, block);
  else if (number == PASSED_EXPRESSION) push_expression(r, block);
  else if (!c) push_made(r, block, NULL, number == PASSED_CLOSURE ? h.word[block + 1] : 0);
  else if (c->form == FORM_ARRAY) lua_rawgeti(L, r->handles, h.word[block + OWNER_HANDLE]);
  else if (c->form == FORM_STRING)
    lua_pushlstring(L, (const char *)&h.word[block + STRING_BYTES],
                    (size_t)h.word[block + STRING_LENGTH]);
  else if (block < h.word[HEAP_MOVABLE]) import_push_origin(&r->import, block);
  else push_made(r, block, c, c->chunk);
}

static inline void push_value(ProgramRun *r, int64_t at) {
  lua_State *L = r->f->L;
  Word w = {.i = r->host.heap.word[at]};
  switch (r->host.heap.tag[at]) {
  case TAG_FALSE:
  case TAG_TRUE: lua_pushboolean(L, r->host.heap.tag[at] == TAG_TRUE); break;
  case TAG_INTEGER: lua_pushinteger(L, w.i); break;
  case TAG_FLOAT: lua_pushnumber(L, r->variant->reads.real == F32 ? w.f32 : w.f64); break;
  case TAG_CONSTANT: push_constant(r, w.i); break;
  case TAG_OBJECT: push_object(r, w.i); break;
  default: lua_pushnil(L);
  }
}

void export_value(ProgramRun *r, int64_t at) {
  luaL_checkstack(r->f->L, READ_ROOM, NULL);
  push_value(r, at);
}

static inline void set_item(ProgramRun *r, int64_t key, int64_t at) {
  if (r->host.heap.tag[at] == TAG_NIL) return;
  push_value(r, at);
  lua_rawseti(r->f->L, -2, key);
}

/* These fill the table at the top of the stack. */
static void fill_items(ProgramRun *r, int64_t list) {
  Heap h = r->host.heap;
  int64_t hash = h.word[list + LIST_HASH], first = h.word[list + LIST_ITEMS] + 1;
  luaL_checkstack(r->f->L, READ_ROOM, NULL);
  for (int64_t k = 0; k < h.word[list + LIST_SIZE]; k++) set_item(r, k, first + k);
  for (int64_t pair = hash + HASH_PAIRS; pair < hash_end(h, hash); pair += 2)
    set_item(r, h.word[pair], pair + 1);
}

/* Removes the integer keys that the program has removed. */
static void clear_items(ProgramRun *r, int64_t list) {
  lua_State *L = r->f->L;
  const LuaValue *entries;
  int64_t known = r->f->engine->peeks ? peek_array_part(L, -1, &entries) : 0;
  for (push_last_key(L, min64(known, count_leading(r->host.heap, list))); lua_next(L, -2);
       lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2) || list_holds(r->host.heap, list, lua_tointeger(L, -2))) continue;
    lua_pushnil(L);
    lua_rawseti(L, -4, lua_tointeger(L, -3));
  }
}

static void fill_slot(ProgramRun *r, const Slot *slot, int64_t at) {
  lua_State *L = r->f->L;
  if (slot->key.sort == KEY_NAME) lua_rawgeti(L, r->import.c->strings, slot->key.n);
  if (slot->key.sort == KEY_BOOLEAN) lua_pushboolean(L, slot->key.n != 0);
  export_value(r, at);
  if (slot->key.sort == KEY_HIDDEN) lua_setmetatable(L, -2);
  else lua_rawset(L, -3);
}

/* One that was imported takes only what may have been written. */
static void fill_table(ProgramRun *r, const Class *c, int64_t block, bool imported) {
  if (imported && c->items.written) clear_items(r, block);
  if (c->indexed && (!imported || c->items.written)) fill_items(r, block);
  for (int k = 0; k < c->count; k++)
    if (!imported || c->slots[k]->written)
      fill_slot(r, c->slots[k], block + class_size(c) - c->count + k);
}

static void fill_passed_table(ProgramRun *r, int64_t block) {
  Heap h = r->host.heap;
  for (int64_t at = block + 1; at < block + block_size(h, block); at += 2) {
    if (h.tag[at] != TAG_NONE) export_value(r, at);
    export_value(r, at + 1);
    if (h.tag[at] != TAG_NONE) lua_rawset(r->f->L, -3);
    else lua_setmetatable(r->f->L, -2);
  }
}

/* The first closure to hold a box is noted under the box's address,
   and later ones share its upvalue. */
static void set_upvalue(ProgramRun *r, int n, int64_t at) {
  lua_State *L = r->f->L;
  Heap h = r->host.heap;
  int64_t box = h.word[at];
  if (h.tag[at] == TAG_CONSTANT) {
    const Read *read = &r->variant->reads.at[box / CONSTANT_KINDS];
    lua_upvaluejoin(L, -1, n, r->import.c->base + read->from, (int)read->number + 1);
    return;
  }
  if (h.tag[at] != TAG_OBJECT) return;
  if (lua_rawgeti(L, r->made, box) == LUA_TFUNCTION) {
    lua_rawgeti(L, r->made, -box);
    lua_upvaluejoin(L, -3, n, -2, (int)lua_tointeger(L, -1));
    lua_pop(L, 2);
    return;
  }
  lua_copy(L, -2, -1);
  lua_rawseti(L, r->made, box);
  lua_pushinteger(L, n);
  lua_rawseti(L, r->made, -box);
  export_value(r, box + 1);
  lua_setupvalue(L, -2, n);
}

static void fill(ProgramRun *r, int64_t block) {
  Heap h = r->host.heap;
  int number = class_number(h, block);
  const Class *c = number >= FIRST_CLASS ? r->variant->classes[number] : NULL;
  if (number == PASSED_TABLE) fill_passed_table(r, block);
  else if (c && c->form == FORM_TABLE) fill_table(r, c, block, false);
  else if (c)
    for (int k = 0; k < c->count; k++) set_upvalue(r, (int)c->slots[k]->key.n + 1, block + 1 + k);
  else
    for (int n = 1; n < block_size(h, block) - 1; n++) set_upvalue(r, n, block + 1 + n);
}

void export_finish(ProgramRun *r) {
  lua_State *L = r->f->L;
  bool filling = r->filling;
  r->filling = true;
  while (r->pending_count > 0) {
    lua_rawgeti(L, r->pending, r->pending_count--);
    int64_t block = lua_tointeger(L, -1);
    lua_rawgeti(L, r->made, block);
    fill(r, block);
    lua_pop(L, 2);
  }
  r->filling = filling;
}

static bool is_written(const Class *c) {
  bool written = c->items.written;
  for (int k = 0; k < c->count; k++) written |= c->slots[k]->written;
  return written;
}

void export_writes(ProgramRun *r) {
  lua_State *L = r->f->L;
  const Captures *captures = r->import.c;
  for (int64_t k = 0; k < r->import.count; k++) {
    const Imported *met = &r->import.met[k];
    if (!met->class || !is_written(met->class)) continue;
    lua_rawgeti(L, r->import.objects, k + 1);
    fill_table(r, met->class, met->address, true);
    lua_pop(L, 1);
  }
  for (const Read *read = r->variant->reads.at;
       read < r->variant->reads.at + r->variant->reads.count; read++) {
    if (!read->box) continue;
    export_value(r, captures->params[read->box_param].i + 1);
    lua_setupvalue(L, captures->base + read->from, (int)read->number + 1);
  }
  export_finish(r);
}

void export_forget(ProgramRun *r) {
  lua_pushnil(r->f->L);
  lua_replace(r->f->L, r->made);
}
