#include "lua/translate/capture.h"

#include <stdlib.h>
#include <string.h>

#include "array/record.h"
#include "array/view.h"
#include "lua/handle.h"
#include "lua/program/compile.h"
#include "lua/program/protocol.h"
#include "lua/translate/library.h"

static Guard guard_function(Frame *f) {
  if (!lua_iscfunction(f->L, -1)) return (Guard){.seen = SEEN_FUNCTION};
  const Binding *binding = frame_binding(f, lua_gettop(f->L));
  if (binding) return (Guard){.seen = SEEN_BINDING, .binding = binding};
  return (Guard){.seen = SEEN_C_FUNCTION, .function = lua_tocfunction(f->L, -1)};
}

static Guard guard_array(const Array *x, const Reads *reads) {
  const Device *device = array_device(x);
  Guard guard = {SEEN_ARRAY, (int8_t)x->shape.rank, device && !device->target.f64, .type = x->type};
  if (!reads->is_program) return guard;
  ArrayKind kind = protocol_array_kind(x, reads->on_cpu);
  guard.format = kind.format;
  if (is_reachable(kind))
    guard.reach = kind.rank && x->layout.stride[0] == 1 ? BY_UNIT_STRIDE : BY_STRIDES;
  if (kind.offset) guard.reach |= BY_AXES;
  return guard;
}

static Guard guard_userdata(Frame *f, const Reads *reads) {
  const Array *x = engine_handle(f->L, f->engine, -1);
  if (x) return guard_array(x->storage ? x : frame_indexed(f, lua_gettop(f->L)), reads);
  if (luaL_getmetafield(f->L, -1, "__index") == LUA_TNIL) return (Guard){.seen = SEEN_OTHER};
  lua_pop(f->L, 1);
  return (Guard){.seen = SEEN_USERDATA};
}

Guard capture_guard(Frame *f, const Reads *reads) {
  lua_State *L = f->L;
  switch (lua_type(L, -1)) {
  case LUA_TNIL: return (Guard){.seen = SEEN_NIL};
  case LUA_TBOOLEAN: return (Guard){.seen = lua_toboolean(L, -1) ? SEEN_TRUE : SEEN_FALSE};
  case LUA_TNUMBER: return (Guard){.seen = lua_isinteger(L, -1) ? SEEN_INTEGER : SEEN_FLOAT};
  case LUA_TSTRING: return (Guard){.seen = SEEN_STRING};
  case LUA_TTABLE: return (Guard){.seen = SEEN_TABLE};
  case LUA_TFUNCTION: return guard_function(f);
  case LUA_TUSERDATA: return guard_userdata(f, reads);
  case LUA_TLIGHTUSERDATA:
    return (Guard){.seen = SEEN_INTRINSIC, .intrinsic = lua_touserdata(L, -1)};
  default: return (Guard){.seen = SEEN_OTHER};
  }
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The names are sorted, as Lua's own order changes from one process to the next. */
static void push_keys(lua_State *L, int table) {
  const char *names[MAX_NAMES];
  size_t count = 0;
  char found = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : NULL;
    if (name && strlen(name) == lua_rawlen(L, -2) && count < MAX_NAMES) names[count++] = name;
    else found |= lua_isinteger(L, -2) ? KEYS_INTEGERS : KEYS_OTHERS;
  }
  qsort((void *)names, count, sizeof *names, compare_names);
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  luaL_addchar(&text, found);
  for (size_t k = 0; k < count; k++) luaL_addlstring(&text, names[k], strlen(names[k]) + 1);
  luaL_pushresult(&text);
}

static void push_key(lua_State *L, const Read *read) {
  if (read->key.sort == KEY_NAME) lua_pushlstring(L, read->name.at, read->name.length);
  else if (read->key.sort == KEY_BOOLEAN) lua_pushboolean(L, read->key.n != 0);
  else lua_pushinteger(L, read->key.n);
}

void capture_push(Captures *c, const Read *read) {
  Frame *f = c->f;
  lua_State *L = f->L;
  int from = c->base + read->from;
  luaL_checkstack(L, READ_ROOM, "too many captured values");
  switch (read->access) {
  case BY_ARGUMENT: lua_pushvalue(L, c->first_argument + (int)read->number); break;
  case BY_UPVALUE: lua_getupvalue(L, from, (int)read->number + 1); break;
  case BY_RAW_KEY:
    push_key(L, read);
    lua_rawget(L, from);
    break;
  case BY_KEY:
    push_key(L, read);
    lua_gettable(L, from);
    break;
  case BY_METATABLE:
    if (!lua_getmetatable(L, from)) lua_pushnil(L);
    break;
  case BY_LENGTH: lua_pushinteger(L, (lua_Integer)lua_rawlen(L, from)); break;
  case BY_KEYS: push_keys(L, from); break;
  case BY_FIELD:
    push_array(f, array_field(f->cx, frame_indexed(f, from), (int)read->number));
    break;
  case BY_ALIAS:
    lua_pushboolean(
        L, arrays_alias(frame_indexed(f, from), frame_indexed(f, c->base + (int)read->number)));
    break;
  case BY_TEXT: lua_pushlstring(L, read->name.at, read->name.length); break;
  case BY_PRELUDE: library_push_prelude(f, read->name.at); break;
  case BY_COMPLEX: lua_rawgeti(L, LUA_REGISTRYINDEX, f->engine->complex_ref); break;
  case BY_HANDLES: lua_rawgeti(L, LUA_REGISTRYINDEX, f->engine->metatable_ref); break;
  case BY_METHODS: lua_rawgeti(L, LUA_REGISTRYINDEX, f->engine->methods_ref); break;
  }
  program_unwrap(L, -1);
}

int capture_same(const Captures *c, const Read *reads, int n) {
  Seen seen = reads[n].guard.seen;
  if (seen < SEEN_TABLE || seen > SEEN_BINDING) return n;
  for (int k = 0; k < n; k++)
    if (reads[k].guard.seen == seen && reads[k].same == k &&
        lua_rawequal(c->f->L, c->base + k, c->base + n))
      return k;
  return n;
}

const void *capture_cell(const Captures *c, const Read *read) {
  if (read->access != BY_UPVALUE) return NULL;
  return lua_upvalueid(c->f->L, c->base + read->from, (int)read->number + 1);
}

int capture_same_cell(const Captures *c, const Read *reads, int n) {
  const void *cell = capture_cell(c, &reads[n]);
  for (int k = 0; cell && k < n; k++)
    if (capture_cell(c, &reads[k]) == cell) return k;
  return n;
}

int capture_assigned(const Captures *c, const Reads *reads, const void *cell) {
  for (int n = 1; reads->uses_cells && n < reads->count; n++)
    if (reads->at[n].assigned && capture_cell(c, &reads->at[n]) == cell) return n;
  return NONE;
}

typedef struct Dump {
  char *to;
  size_t room, length;
} Dump;

static int write_piece(lua_State *L, const void *piece, size_t n, void *state) {
  Dump *d = state;
  (void)L;
  if (d->length + n <= d->room) memcpy(d->to + d->length, piece, n);
  d->length += n;
  return 0;
}

size_t capture_dump(lua_State *L, char *to, size_t room) {
  Dump d = {to, room, 0};
  lua_dump(L, write_piece, &d, false);
  return d.length;
}

static int match_piece(lua_State *L, const void *piece, size_t n, void *state) {
  Bytes *rest = state;
  (void)L;
  if (n > rest->length || memcmp(rest->at, piece, n) != 0) return 1;
  *rest = (Bytes){rest->at + n, rest->length - n};
  return 0;
}

bool capture_has_dump(lua_State *L, int index, Bytes dump) {
  lua_pushvalue(L, index);
  bool same = lua_isfunction(L, -1) && !lua_dump(L, match_piece, &dump, false);
  lua_pop(L, 1);
  return same;
}

/* Compares what a guard does not hold, for the value at the top of the stack. */
static bool same_contents(lua_State *L, const Read *read) {
  Bytes rest = read->text;
  switch (read->guard.seen) {
  case SEEN_INTEGER: return !read->exact || lua_tointeger(L, -1) == read->integer;
  case SEEN_FUNCTION: return !rest.at || !lua_dump(L, match_piece, &rest, false);
  case SEEN_STRING:
    return lua_rawlen(L, -1) == rest.length && !memcmp(lua_tostring(L, -1), rest.at, rest.length);
  default: return true;
  }
}

bool capture_replay(Captures *c, const Reads *reads) {
  for (int n = 1; n < reads->count; n++) {
    const Read *read = &reads->at[n];
    capture_push(c, read);
    Guard guard = capture_guard(c->f, reads);
    if (memcmp(&guard, &read->guard, sizeof guard) != 0) return false;
    if (!read->internal && !same_contents(c->f->L, read)) return false;
    if (capture_same(c, reads->at, n) != read->same) return false;
    if (reads->uses_cells && capture_same_cell(c, reads->at, n) != read->same_cell) return false;
  }
  return true;
}

void capture_collect(Captures *c, const Reads *reads) {
  lua_State *L = c->f->L;
  for (int n = 1; n < reads->count; n++) {
    const Read *read = &reads->at[n];
    if (read->array != NONE) c->arrays[read->array] = frame_indexed(c->f, c->base + n);
    if (read->param == NONE || read->class) continue;
    if (read->guard.seen == SEEN_INTEGER) {
      c->params[read->param].i = lua_tointeger(L, c->base + n);
    } else if (read->guard.seen == SEEN_FLOAT) {
      c->params[read->param] = word_real(reads->real, lua_tonumber(L, c->base + n));
      c->params[read->param + 1] = word_real(F32, lua_tonumber(L, c->base + n));
    } else {
      c->params[read->param].i = (intptr_t)lua_touserdata(L, c->base + n);
    }
  }
}
