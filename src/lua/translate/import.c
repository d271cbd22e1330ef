/*
** Importing is also the guard on the data: each value must be of a case that its slot has. Tables
** wait in a queue, so a long chain takes no more of C's stack than a short one.
*/
#include "lua/translate/import.h"

#include <string.h>

#include "base/watch.h"
#include "lua/peek.h"
#include "lua/program/compile.h"
#include "lua/program/protocol.h"

enum { FIRST_WORDS = 256, FIRST_OBJECTS = 16 };

/* How many keys from 1 on can be read without the API, with none missing. */
static int64_t count_leading(const Frame *f, int table) {
  const LuaValue *entries;
  int64_t count = 0, known = f->engine->peeks ? peek_array_part(f->L, table, &entries) : 0;
  while (count < known && !peek_is_nil(&entries[count])) count++;
  return count;
}

Extent import_extent(const Frame *f, int table) {
  lua_State *L = f->L;
  int64_t length = (int64_t)lua_rawlen(L, table);
  Extent e = {.leading = count_leading(f, table)};
  int64_t count = e.leading, low = 1, high = count, listed = min64(count, length);
  for (push_last_key(L, e.leading); lua_next(L, table); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TNUMBER) continue;
    e.fractions |= !lua_isinteger(L, -2);
    int64_t key = lua_tointeger(L, -2);
    count++;
    listed += key >= 0 && key <= length;
    e.outside += key < 0;
    low = min64(low, key);
    high = max64(high, key);
  }
  e.longest = low >= 1 && high <= MAX_TUPLE ? (int)high : NONE;
  if (high / 4 < count + LEAST_ITEMS) {
    e.size = count ? high + 1 : 0;
  } else {
    e.size = length / 4 < count ? length + 1 : 0;
    e.outside = count - (e.size ? listed : 0);
  }
  return e;
}

void import_push_slot(lua_State *L, int table, const Slot *slot) {
  table = lua_absindex(L, table);
  if (lua_isfunction(L, table)) {
    lua_getupvalue(L, table, (int)slot->key.n + 1);
    return;
  }
  if (slot->key.sort == KEY_HIDDEN) {
    if (slot->key.n != METATABLE || !lua_getmetatable(L, table)) lua_pushnil(L);
    return;
  }
  if (slot->key.sort == KEY_NAME) lua_pushlstring(L, slot->name.at, slot->name.length);
  else lua_pushboolean(L, slot->key.n != 0);
  lua_rawget(L, table);
}

static void reserve(Import *im, int64_t words) {
  Heap old = im->heap;
  int64_t top = old.word ? old.word[HEAP_TOP] : HEAP_STACK;
  if (old.word && words <= old.word[HEAP_END] - top) return;
  if (im->reads->is_program) frame_error(im->c->f, "not enough memory for the program's tables");
  int64_t end = max64(top + words + top / 2, FIRST_WORDS);
  im->heap.word = frame_scratch(im->c->f, (size_t)end * HEAP_WORD_BYTES);
  im->heap.tag = (u8 *)(im->heap.word + end);
  if (old.word) {
    memcpy(im->heap.word, old.word, (size_t)top * sizeof(i64));
    memcpy(im->heap.tag, old.tag, (size_t)top);
  } else {
    for (int k = 0; k < HEAP_STACK; k++) heap_put(im->heap, k, TAG_NIL, 0);
  }
  im->heap.word[HEAP_TOP] = top;
  im->heap.word[HEAP_END] = end;
  lua_replace(im->L, im->memory);
}

/* Words that nothing sets are cleared, so that no run reads what was in the host's memory. */
int64_t import_block(Import *im, int64_t size, int class_number) {
  reserve(im, size);
  int64_t block = heap_new(im->heap, size, class_number);
  memset(im->heap.word + block + 1, 0, (size_t)(size - 1) * sizeof(i64));
  return block;
}

static int64_t new_string(Import *im, const Class *c) {
  size_t length;
  const char *text = lua_tolstring(im->L, -1, &length);
  int64_t block = import_block(im, STRING_BYTES + (int64_t)length / 8 + 1, c->number);
  im->heap.word[block + STRING_LENGTH] = (int64_t)length;
  memcpy(im->heap.word + block + STRING_BYTES, text, length);
  return block;
}

/* Where an object's number is in the hash, or would go. The hash is at most half full. */
static uint32_t *find_met(const Import *im, const void *object) {
  for (uint64_t k = (uintptr_t)object * HASH_FACTOR >> HASH_SHIFT;; k++) {
    uint32_t *number = &im->hash[k & (uint64_t)(2 * im->room - 1)];
    if (!*number || im->met[*number - 1].object == object) return number;
  }
}

static void grow_index(Import *im) {
  const Imported *old = im->met;
  if (im->room > INT32_MAX) frame_error(im->c->f, "there are too many tables to copy");
  im->room = im->room ? 4 * im->room : FIRST_OBJECTS;
  size_t hash_size = 2 * (size_t)im->room * sizeof *im->hash;
  im->met = frame_scratch(im->c->f, (size_t)im->room * sizeof *im->met + hash_size);
  im->hash = memset(im->met + im->room, 0, hash_size);
  for (int64_t k = 0; k < im->count; k++) {
    im->met[k] = old[k];
    *find_met(im, old[k].object) = (uint32_t)k + 1;
  }
  lua_replace(im->L, im->index);
}

static void heed_interrupt(const Import *im, int64_t objects) {
  enum { PERIOD = 1 << 10 };
  if (objects % PERIOD == PERIOD - 1) frame_check(im->c->f, watch_check(im->c->f->cx));
}

/* Of the object at a stack index. */
static const Imported *meet(Import *im, int index, const Class *c) {
  const void *object = lua_topointer(im->L, index);
  if (im->count == im->room) grow_index(im);
  heed_interrupt(im, im->count);
  uint32_t *number = find_met(im, object);
  if (*number) return &im->met[*number - 1];
  im->met[im->count] = (Imported){object, c, c ? import_block(im, class_size(c), c->number) : 0};
  *number = (uint32_t)++im->count;
  lua_pushvalue(im->L, index);
  lua_rawseti(im->L, im->objects, im->count);
  return &im->met[im->count - 1];
}

static void need_objects(Import *im) {
  if (!lua_isnil(im->L, im->objects)) return;
  lua_newtable(im->L);
  lua_replace(im->L, im->objects);
  for (int n = 1; n < im->reads->count; n++)
    if (im->reads->at[n].apart && !im->reads->at[n].class) meet(im, im->c->base + n, NULL);
}

static int64_t string_address(Import *im, const Class *c) {
  lua_State *L = im->L;
  lua_pushvalue(L, -1);
  lua_rawget(L, im->objects);
  int64_t address = lua_tointeger(L, -1);
  lua_pop(L, 1);
  if (address) return im->heap.word[address] >> CLASS_SHIFT == c->number ? address : 0;
  address = new_string(im, c);
  lua_pushvalue(L, -1);
  lua_pushinteger(L, address);
  lua_rawset(L, im->objects);
  return address;
}

/* Of the value at the top of the stack; or 0 if it cannot be of this class. */
static int64_t address_of(Import *im, Class *class) {
  const Class *c = class_find(class);
  if (c->form == FORM_ARRAY) return im->new_owner(im, c);
  need_objects(im);
  if (c->form == FORM_STRING) return string_address(im, c);
  const Imported *met = meet(im, -1, c);
  return met->class == c ? met->address : 0;
}

void import_push_origin(const Import *im, int64_t address) {
  int64_t low = 0, high = im->count - 1;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (im->met[middle].address < address) low = middle + 1;
    else high = middle;
  }
  lua_rawgeti(im->L, im->objects, low + 1);
}

static bool is_constant(const Import *im, const Case *c) {
  lua_State *L = im->L;
  if (c->kind == IS_CAPTURED) return lua_rawequal(L, -1, im->c->base + c->id);
  if (c->kind != IS_STRING) return false;
  lua_rawgeti(L, im->c->strings, c->id);
  bool same = lua_rawequal(L, -1, -2);
  lua_pop(L, 1);
  return same;
}

static bool is_of_class(const Import *im, const Class *c) {
  if (c->dump.at) return capture_has_dump(im->L, -1, c->dump);
  if (c->form != FORM_ARRAY)
    return c->form == FORM_STRING ? lua_type(im->L, -1) == LUA_TSTRING
                                  : c->form == FORM_TABLE && lua_istable(im->L, -1);
  const Array *x = engine_handle(im->L, im->c->f->engine, -1);
  if (!x || !x->storage || !c->array.type) return x && !c->array.type;
  ArrayKind kind = protocol_array_kind(x, im->reads->on_cpu);
  kind.direct &= c->array.direct;
  kind.offset &= c->array.offset;
  return array_kinds_equal(kind, c->array);
}

/* An array takes the class that knows the most of it. */
static bool put_reference(Import *im, const Slot *slot, int64_t at) {
  Class *class = NULL;
  if (lua_iscfunction(im->L, -1)) program_unwrap(im->L, -1);
  for (const Case *c = slot->cases; c < slot->cases + slot->count; c++) {
    if (is_constant(im, c)) {
      heap_put(im->heap, at, TAG_CONSTANT, constant_word(c->kind, c->id));
      return true;
    }
    if (c->class && (!class || !class->array.type || is_reachable(c->class->array)) &&
        is_of_class(im, c->class))
      class = c->class;
  }
  int64_t address = class ? address_of(im, class) : 0;
  heap_put(im->heap, at, im->reads->is_program ? TAG_OBJECT : TAG_IMPORTED, address);
  return address != 0;
}

static bool holds_floats(const Import *im, const Slot *slot) {
  return !im->reads->is_program && slot_holds_floats(slot, im->reads->real);
}

/* Stores the value at the top of the stack. */
static bool put(Import *im, const Slot *slot, int64_t at) {
  lua_State *L = im->L;
  Kind kind = IS_NIL;
  Word w = {0};
  switch (lua_type(L, -1)) {
  case LUA_TNIL: break;
  case LUA_TBOOLEAN: kind = lua_toboolean(L, -1) ? IS_TRUE : IS_FALSE; break;
  case LUA_TNUMBER:
    kind = lua_isinteger(L, -1) ? IS_INTEGER : IS_FLOAT;
    w = kind == IS_FLOAT ? word_real(im->reads->real, lua_tonumber(L, -1))
                         : (Word){.i = lua_tointeger(L, -1)};
    if (kind == IS_FLOAT || !holds_floats(im, slot)) break;
    if (is_wide(w.i)) return false;
    w.f64 = (double)w.i;
    break;
  default: return put_reference(im, slot, at);
  }
  heap_put(im->heap, at, (int)kind, w.i);
  for (int k = 0; k < slot->count; k++)
    if (slot->cases[k].kind == kind) return true;
  return false;
}

static void make_parts(Import *im, int64_t list, Extent e) {
  int64_t pairs = LEAST_PAIRS;
  while (pairs < 2 * e.outside) pairs *= 2;
  int64_t items = e.size ? import_block(im, 1 + e.size, 0) : 0;
  int64_t hash = e.outside ? import_block(im, HASH_PAIRS + 2 * pairs, 0) : 0;
  heap_put(im->heap, list + LIST_ITEMS, items ? TAG_OBJECT : TAG_NIL, items);
  heap_put(im->heap, list + LIST_HASH, hash ? TAG_OBJECT : TAG_NIL, hash);
  im->heap.word[list + LIST_SIZE] = e.size;
  if (hash) im->heap.word[hash + HASH_MASK] = pairs - 1;
}

/* The tag of the kind of number or boolean that a value is, or TAG_NIL. */
static int plain_tag(const LuaValue *v) {
  return v->tag == PEEK_FLOAT     ? TAG_FLOAT
         : v->tag == PEEK_INTEGER ? TAG_INTEGER
         : v->tag == PEEK_TRUE    ? TAG_TRUE
         : v->tag == PEEK_FALSE   ? TAG_FALSE
                                  : TAG_NIL;
}

/* Copies the numbers and booleans that a list begins with, while they fit its slot, up to `most` of
   them. Gives how many. */
static int64_t copy_plain(Import *im, const Slot *slot, int64_t list, int64_t most) {
  const LuaValue *entries = NULL;
  Heap h = im->heap;
  Scalar real = im->reads->real;
  Kinds kinds = 0;
  bool floats = holds_floats(im, slot);
  int64_t first = h.word[list + LIST_ITEMS] + 2, count = 0;
  for (int k = 0; k < slot->count; k++) kinds |= KIND(slot->cases[k].kind) & (NUMBERS | BOOLEANS);
  if (most > 0) most = min64(most, peek_array_part(im->L, -1, &entries));
  for (; count < most; count++) {
    const LuaValue *v = &entries[count];
    int tag = plain_tag(v);
    Word w = {0};
    if (!(KIND(tag) & kinds) || (tag == TAG_INTEGER && floats && is_wide(v->integer))) break;
    if (tag == TAG_FLOAT) w = real == F64 ? (Word){.f64 = v->number} : word_real(real, v->number);
    if (tag == TAG_INTEGER)
      w = floats ? (Word){.f64 = (double)v->integer} : (Word){.i = v->integer};
    heap_put(h, first + count, tag, w.i);
  }
  return count;
}

/* A finalizer may change the table meanwhile, so no more keys are taken than were counted. */
static bool fill_items(Import *im, const Class *c, int64_t list) {
  lua_State *L = im->L;
  int table = lua_gettop(L);
  Extent e = import_extent(im->c->f, table);
  if (e.fractions || (e.outside && !c->hashed && !im->reads->is_program)) return false;
  if (c->measured && (e.longest == NONE || e.longest > c->longest)) return false;
  make_parts(im, list, e);
  im->heap.word[list + LIST_BORDER] = (int64_t)lua_rawlen(L, table);
  int64_t copied = copy_plain(im, &c->items, list, min64(e.leading, e.size - 1));
  for (push_last_key(L, copied); lua_next(L, table); lua_pop(L, 1)) {
    if (!lua_isinteger(L, -2)) continue;
    int64_t key = lua_tointeger(L, -2);
    if ((uint64_t)key >= (uint64_t)e.size && e.outside-- == 0) return false;
    if (!put(im, &c->items, list_place(im->heap, list, key))) return false;
  }
  return true;
}

static int64_t count_keys(lua_State *L, bool integers) {
  int64_t count = 0;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) count += integers || !lua_isinteger(L, -2);
  return count;
}

/* An upvalue of the closure at the top of the stack is a constant or a copy; see closures.c. */
static bool put_upvalue(Import *im, const Slot *slot, int64_t at) {
  const void *cell = lua_upvalueid(im->L, -1, (int)slot->key.n + 1);
  for (const Case *c = slot->cases; c < slot->cases + slot->count; c++) {
    if (c->kind != IS_CELL || capture_cell(im->c, &im->reads->at[c->id]) != cell) continue;
    heap_put(im->heap, at, TAG_CONSTANT, constant_word(IS_CELL, c->id));
    return true;
  }
  import_push_slot(im->L, -1, slot);
  bool fits = capture_assigned(im->c, im->reads, cell) == NONE && put(im, slot, at);
  lua_pop(im->L, 1);
  return fits;
}

/* As import_push_slot, but a name need not be hashed again. */
static void push_field(const Import *im, const Slot *slot) {
  if (slot->key.sort != KEY_NAME) {
    import_push_slot(im->L, -1, slot);
    return;
  }
  lua_rawgeti(im->L, im->c->strings, slot->key.n);
  lua_rawget(im->L, -2);
}

/* Of the table or the closure at the top of the stack. */
static bool fill(Import *im, const Class *c, int64_t object) {
  int64_t named = 0;
  for (int k = 0; c->dump.at && k < c->count; k++)
    if (!put_upvalue(im, c->slots[k], object + 1 + k)) return false;
  if (c->dump.at) return true;
  for (int k = 0; k < c->count; k++) {
    const Slot *slot = c->slots[k];
    push_field(im, slot);
    named += slot->key.sort != KEY_HIDDEN && !lua_isnil(im->L, -1);
    if (!put(im, slot, object + class_size(c) - c->count + k)) return false;
    lua_pop(im->L, 1);
  }
  if (c->enumerated && named != count_keys(im->L, !c->indexed)) return false;
  return !c->indexed || fill_items(im, c, object);
}

static bool fill_queued(Import *im) {
  lua_State *L = im->L;
  while (im->filled < im->count) {
    heed_interrupt(im, im->filled);
    Imported next = im->met[im->filled++];
    lua_rawgeti(L, im->objects, im->filled);
    if (next.class && !fill(im, next.class, next.address)) return false;
    lua_pop(L, 1);
  }
  return true;
}

Import import_open(Captures *c, const Reads *reads) {
  lua_State *L = c->f->L;
  int top = lua_gettop(L);
  luaL_checkstack(L, READ_ROOM, NULL);
  lua_settop(L, top + 3);
  return (Import){c, reads, L, .memory = top + 1, .index = top + 2, .objects = top + 3};
}

bool import_roots(Import *im) {
  Word *params = im->c->params;
  for (int n = 1; n < im->reads->count; n++) {
    const Read *r = &im->reads->at[n];
    if (!r->class && !r->box) continue;
    lua_pushvalue(im->L, im->c->base + n);
    if (r->class && !(params[r->param].i = address_of(im, r->class))) return false;
    if (r->box) {
      const Class *box = class_find(r->box);
      params[r->box_param].i = import_block(im, class_size(box), box->number);
      if (!put(im, box->slots[0], params[r->box_param].i + 1)) return false;
    }
    lua_pop(im->L, 1);
  }
  return fill_queued(im);
}

/* Its tables are new, and may move, so the roots' own map and queue take no note of them. */
bool import_result(Import *im, const Slot *slot, int64_t at) {
  lua_State *L = im->L;
  if (!lua_istable(L, -1)) return put(im, slot, at);
  int top = lua_gettop(L);
  Import own = import_open(im->c, im->reads);
  own.heap = im->heap;
  own.new_owner = im->new_owner;
  own.owner = im->owner;
  lua_pushvalue(L, top);
  bool fits = put(&own, slot, at) && fill_queued(&own);
  lua_settop(L, top);
  return fits;
}

static const Array *copy_out(Frame *f, Scalar type, const void *from, int64_t count) {
  Shape shape = shape_vector(count);
  Array *x = array_new(f->cx, NULL, type_of(type), &shape);
  frame_check(f, x);
  memcpy(array_memory(x, 0), from, (size_t)count * (size_t)scalar_size(type));
  return x;
}

bool import_image(Captures *c, const Reads *reads) {
  lua_State *L = c->f->L;
  int top = lua_gettop(L);
  Import im = import_open(c, reads);
  reserve(&im, 0);
  bool fits = import_roots(&im);
  if (fits) {
    c->arrays[reads->image] = copy_out(c->f, I64, im.heap.word, im.heap.word[HEAP_TOP]);
    c->arrays[reads->image + 1] = copy_out(c->f, U8, im.heap.tag, im.heap.word[HEAP_TOP]);
  }
  lua_settop(L, top);
  return fits;
}
