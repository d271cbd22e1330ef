/*
** The cache of translations: a table in the registry, of SETS sets of WAYS entries each, the last
** used first. A key is the signature and the function's dump, and entries with one key differ in
** their guards. A read can run Lua, which can change the cache, so an entry is used only while it
** is on the stack.
*/
#include <string.h>

#include "base/hash.h"
#include "lua/program/compile.h"
#include "lua/translate/import.h"
#include "lua/translate/translator.h"

enum { SETS = 64, WAYS = 16, SHORT_KEY = 2048 };

/* A userdata, whose user value is the anchor of all that it points to. */
typedef struct Translation {
  Function *function;
  uint64_t hash;
  Bytes key;
  Reads reads;
} Translation;

/* How a key begins. The types and the dump follow. */
typedef struct Heading {
  Guard function;
  int count, flags, real, capacity;
  uint64_t weak;
} Heading;

typedef struct Lookup {
  Frame *f;
  Signature signature;
  int cache; /* its stack index */
  Bytes key;
  uint64_t hash;
  Captures captures;
} Lookup;

static const char cache_address, metatable_address;

static int release(lua_State *L) {
  Translation *entry = lua_touserdata(L, 1);
  function_release(entry->function);
  entry->function = NULL;
  return 0;
}

static void push_cache(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &cache_address) != LUA_TNIL) return;
  lua_pop(L, 1);
  lua_createtable(L, SETS * WAYS, 1);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, release);
  lua_setfield(L, -2, "__gc");
  lua_rawsetp(L, -2, &metatable_address);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &cache_address);
}

/* A key too long for `room` gets a userdata, which stays on the stack. */
static void make_key(Lookup *l, char *room) {
  lua_State *L = l->f->L;
  const Signature *s = &l->signature;
  int flags =
      s->over_box | s->writes << 1 | s->may_draw << 2 | s->lacks_f64 << 3 | s->fastmath << 7;
  lua_pushvalue(L, l->captures.first_argument);
  Heading heading = {
      capture_guard(l->f, &(Reads){0}), s->count, flags, s->real, s->capacity, s->weak};
  size_t start = sizeof heading + sizeof(Type *) * (size_t)s->count;
  size_t length = capture_dump(L, room + start, SHORT_KEY - start);
  if (start + length > SHORT_KEY) {
    room = frame_scratch(l->f, start + length);
    lua_pushvalue(L, l->captures.first_argument);
    capture_dump(L, room + start, length);
  }
  memcpy(room, &heading, sizeof heading);
  memcpy(room + sizeof heading, (const void *)s->types, start - sizeof heading);
  l->key = (Bytes){room, start + length};
  l->hash = hash_bytes(room, l->key.length, 0);
}

static int way_index(const Lookup *l, int way) { return (int)(l->hash % SETS) * WAYS + way + 1; }

/* Puts the entry at the top of the stack first in its set, in place of the one at `way`. */
static void promote(Lookup *l, int way) {
  lua_State *L = l->f->L;
  for (; way > 0; way--) {
    lua_rawgeti(L, l->cache, way_index(l, way - 1));
    lua_rawseti(L, l->cache, way_index(l, way));
  }
  lua_pushvalue(L, -1);
  lua_rawseti(L, l->cache, way_index(l, 0));
}

static bool collect(Captures *c, const Reads *reads) {
  capture_collect(c, reads);
  return !reads->imports || import_image(c, reads);
}

/* Of the entry at the top of the stack. */
static bool serves(Lookup *l, const Translation *entry) {
  lua_State *L = l->f->L;
  Captures *c = &l->captures;
  if (entry->hash != l->hash || !entry->function || entry->key.length != l->key.length ||
      memcmp(entry->key.at, l->key.at, l->key.length) != 0)
    return false;
  lua_getiuservalue(L, -1, 1);
  lua_pushvalue(L, c->first_argument);
  c->base = lua_gettop(L);
  c->strings = c->base - 1;
  bool same = capture_replay(c, &entry->reads) && collect(c, &entry->reads);
  lua_settop(L, c->strings - 1);
  return same;
}

/* Pushes the entry, if it finds one. */
static Translation *find(Lookup *l) {
  lua_State *L = l->f->L;
  for (int way = 0; way < WAYS; way++) {
    lua_rawgeti(L, l->cache, way_index(l, way));
    Translation *entry = lua_touserdata(L, -1);
    if (entry && serves(l, entry)) {
      if (way > 0) promote(l, way);
      return entry;
    }
    lua_pop(L, 1);
    if (!entry) break;
  }
  return NULL;
}

/* By the options, the arguments and the captured arrays. */
static Precision precision_of(const Signature *s, const Reads *reads) {
  bool narrow = false, wide = false, lacks_f64 = s->lacks_f64;
  if (s->real != BOOL) return (Precision){s->real, s->real, false};
  for (int k = 0; k < s->count + reads->count; k++) {
    const Guard *guard = k < s->count ? NULL : &reads->at[k - s->count].guard;
    if (guard ? guard->seen != SEEN_ARRAY : s->weak >> k & 1) continue;
    const Type *type = guard ? guard->type : s->types[k];
    narrow |= type_holds(type, F32) || type_holds_kind(type, TYPE_F16) ||
              type_holds_kind(type, TYPE_BF16);
    wide |= type_holds(type, F64);
    lacks_f64 |= guard && guard->lacks_f64;
  }
  if (!narrow || wide) return (Precision){F64, F64, false};
  return (Precision){lacks_f64 ? F32 : F64, F32, true};
}

static const Type *attempt(Lookup *l, Translator *t, Precision p) {
  translator_open(t, &l->captures, &l->signature, p);
  return entry_translate(t);
}

static Translation *push_entry(Lookup *l, Translator *t) {
  lua_State *L = l->f->L;
  size_t bytes = sizeof(Read) * (size_t)t->reads.count;
  Translation *entry = lua_newuserdatauv(L, sizeof *entry + bytes + l->key.length, 1);
  char *key = (char *)(entry + 1) + bytes;
  *entry = (Translation){
      NULL, l->hash, {memcpy(key, l->key.at, l->key.length), l->key.length}, t->reads};
  entry->reads.at = memcpy(entry + 1, t->reads.at, bytes);
  lua_pushvalue(L, t->kept.anchor);
  lua_setiuservalue(L, -2, 1);
  lua_rawgetp(L, l->cache, &metatable_address);
  lua_setmetatable(L, -2);
  return entry;
}

/* Pushes a new entry. Only translating shows which arrays are captured, so the precision is a guess
   at first. */
static Translation *create(Lookup *l) {
  Translator t;
  const Type *result = attempt(l, &t, precision_of(&l->signature, &(Reads){0}));
  Precision p = precision_of(&l->signature, &t.reads);
  if (p.real != t.real || p.mixed != t.mixed) result = attempt(l, &t, p);
  if (!collect(&l->captures, &t.reads))
    frame_error(l->f, "%s: a captured table changed while it was being read", t.origin);
  Translation *entry = push_entry(l, &t);
  Function *function = entry->function = finish_function(&t);
  function->result = result;
  function->params = t.reads.params;
  function->arrays = t.reads.arrays;
  function->written = t.written;
  function->draws = t.draws;
  promote(l, WAYS - 1);
  return entry;
}

/* Replaces the entry at the top of the stack by a closure that keeps it alive. */
static const Closure *close_over(const Captures *c, const Translation *entry) {
  lua_State *L = c->f->L;
  size_t params = sizeof(Word) * (size_t)entry->reads.params;
  size_t arrays = sizeof(Array *) * (size_t)entry->reads.arrays;
  Closure *closure = lua_newuserdatauv(L, sizeof *closure + params + arrays, 1);
  char *rest = (char *)(closure + 1);
  *closure = (Closure){entry->function, memcpy(rest, c->params, params),
                       memcpy(rest + params, (const void *)c->arrays, arrays), entry->reads.real};
  lua_insert(L, -2);
  lua_setiuservalue(L, -2, 1);
  return closure;
}

const Closure *translate(Frame *f, int index, const Signature *signature) {
  lua_State *L = f->L;
  char room[SHORT_KEY];
  Lookup l; /* not cleared: the captures are large */
  if (!lua_isfunction(L, index))
    frame_error(f, "expected a function, got %s", luaL_typename(L, index));
  luaL_checkstack(L, READ_ROOM, NULL);
  l.f = l.captures.f = f;
  l.signature = *signature;
  if (!signature->capacity) l.signature.capacity = DEFAULT_CAPACITY;
  lua_pushvalue(L, index);
  program_unwrap(L, -1);
  l.captures.first_argument = lua_gettop(L);
  push_cache(L);
  l.cache = lua_gettop(L);
  make_key(&l, room);
  Translation *entry = find(&l);
  const Closure *closure = close_over(&l.captures, entry ? entry : create(&l));
  lua_replace(L, l.captures.first_argument);
  lua_settop(L, l.captures.first_argument);
  return closure;
}
