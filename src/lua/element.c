#include "lua/element.h"

#include "array/node.h"
#include "array/transfer.h"
#include "lua/argument.h"
#include "lua/complex.h"

const Type *check_tuple(Frame *f, int index, int depth,
                        const Type *(*type_of_field)(Frame *, int)) {
  lua_State *L = f->L;
  Field fields[MAX_WIDTH];
  int64_t listed = (int64_t)lua_rawlen(L, index);
  int count = (int)min64(listed, MAX_WIDTH + 1), seen = 0;
  if (depth == MAX_NESTING) frame_error(f, "tuples nest at most %d deep", MAX_NESTING);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), seen++) {
    bool in_list =
        lua_isinteger(L, -2) && lua_tointeger(L, -2) >= 1 && lua_tointeger(L, -2) <= listed;
    if (count + !in_list > MAX_WIDTH) frame_error(f, "a tuple holds at most %d numbers", MAX_WIDTH);
    if (in_list) fields[lua_tointeger(L, -2) - 1] = (Field){NULL, type_of_field(f, depth + 1)};
    else
      fields[count++] = (Field){check_string(f, -2, "a tuple's key"), type_of_field(f, depth + 1)};
  }
  if (seen != count) frame_error(f, "a tuple must have no holes");
  const Type *type = type_tuple(f->cx, fields, count);
  frame_check(f, type);
  return type;
}

static const Type *named_type(Frame *f, int depth) {
  if (lua_istable(f->L, -1)) return check_tuple(f, -1, depth, named_type);
  const char *name = check_string(f, -1, "dtype");
  if (type_named(name)) return type_named(name);
  frame_error(f,
              "unknown dtype '%.40s'; the types are bool, i8, i16, i32, i64, u8, u16, u32, u64, "
              "f16, bf16, f32, f64, c64 and c128",
              name);
}

const Type *check_type(Frame *f, int index) {
  lua_pushvalue(f->L, index);
  const Type *type = named_type(f, 0);
  lua_pop(f->L, 1);
  return type;
}

static void set_field(lua_State *L, const Type *type, int field) {
  if (type->fields[field].name) lua_setfield(L, -2, type->fields[field].name);
  else lua_rawseti(L, -2, field + 1);
}

void push_field(Frame *f, int table, const Type *type, int field) {
  table = lua_absindex(f->L, table);
  if (type->fields[field].name) lua_pushstring(f->L, type->fields[field].name);
  else lua_pushinteger(f->L, field + 1);
  lua_rawget(f->L, table);
}

void push_type(Frame *f, const Type *type) {
  luaL_checkstack(f->L, 2, NULL);
  if (is_number(type)) lua_pushstring(f->L, type->name);
  else lua_newtable(f->L);
  for (int i = 0; !is_number(type) && i < type->count; i++) {
    push_type(f, type->fields[i].type);
    set_field(f->L, type, i);
  }
}

static const Type *check_plain(Frame *f, int index, Word *words) {
  lua_State *L = f->L;
  const Type *type = read_number(f, index, words);
  if (type) return type;
  if (engine_handle(L, f->engine, index))
    frame_error(f, "an element must be a number or a boolean, not an array; use its :totable()");
  frame_error(f, "an element must be a number or a boolean, not %s%s", luaL_typename(L, index),
              lua_istable(L, index) ? "; for several, make an array with pn.array" : "");
}

static int count_keys(lua_State *L, int table, int most) {
  int n = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    if (++n > most) {
      lua_pop(L, 2);
      break;
    }
  return n;
}

static void check_stored_number(Frame *f, int index, const Type *type, Word *scalars) {
  Word words[2];
  const Type *given = check_plain(f, index, words);
  if (is_complex(given) && !is_complex(type))
    frame_error(f, "cannot store a complex number in an array of %s; take its pn.real or pn.abs",
                type->name);
  if (is_tuple(type)) {
    typed_convert_words(given, words, type, scalars);
    return;
  }
  frame_check(f, number_admit(f->cx, given->scalars[0], words, type->scalars[0]));
  *scalars = *words;
}

void check_element(Frame *f, int index, const Type *type, Word *scalars) {
  lua_State *L = f->L;
  if (is_number(type)) {
    check_stored_number(f, index, type, scalars);
    return;
  }
  index = lua_absindex(L, index);
  luaL_checkstack(L, 4, NULL);
  if (!lua_istable(L, index) || count_keys(L, index, type->count) != type->count)
    frame_error(f, "an element must be a table of the form %s", type_name(type).at);
  for (int i = 0; i < type->count; scalars += type->fields[i++].type->width) {
    push_field(f, index, type, i);
    if (lua_isnil(L, -1))
      frame_error(f, "an element must be a table of the form %s", type_name(type).at);
    check_element(f, -1, type->fields[i].type, scalars);
    lua_pop(L, 1);
  }
}

static void push_scalar(lua_State *L, Scalar t, Word w) {
  if (t == BOOL) lua_pushboolean(L, w.i != 0);
  else if (is_float(t)) lua_pushnumber(L, t == F32 ? w.f32 : w.f64);
  else lua_pushinteger(L, w.i);
}

void push_element(Frame *f, const Type *type, const Word *scalars) {
  if (!is_tuple(type)) {
    push_scalar(f->L, type->scalars[0], *scalars);
    return;
  }
  if (is_number(type)) {
    Word wide[2];
    typed_convert_words(type, scalars, is_complex(type) ? &type_c128 : type_of(F64), wide);
    if (is_complex(type)) push_complex(f->L, f->engine, wide[0].f64, wide[1].f64);
    else lua_pushnumber(f->L, wide[0].f64);
    return;
  }
  luaL_checkstack(f->L, 2, NULL);
  lua_createtable(f->L, type->fields[0].name ? 0 : type->count,
                  type->fields[0].name ? type->count : 0);
  for (int i = 0; i < type->count; scalars += type->fields[i++].type->width) {
    push_element(f, type->fields[i].type, scalars);
    set_field(f->L, type, i);
  }
}

bool is_tuple_table(Frame *f, int index) {
  return lua_istable(f->L, index) && !is_complex_number(f->L, f->engine, index);
}

static const Type *own_type(Frame *f, int depth) {
  Word words[2];
  return is_tuple_table(f, -1) ? check_tuple(f, -1, depth, own_type) : check_plain(f, -1, words);
}

const Type *element_type(Frame *f) { return own_type(f, 0); }

const Array *check_value(Frame *f, int index, const Type *type) {
  Word scalars[MAX_WIDTH];
  const Array *x = frame_array(f, index);
  if (x) return x;
  lua_pushvalue(f->L, index);
  if (!type) type = own_type(f, 0);
  check_element(f, -1, type, scalars);
  lua_pop(f->L, 1);
  x = array_constant(f->cx, type, scalars);
  frame_check(f, x);
  return x;
}

int push_element_of(Frame *f, const Array *x, int64_t index) {
  Word scalars[MAX_WIDTH];
  frame_check(f, array_get(f->cx, x, index, scalars));
  push_element(f, x->type, scalars);
  return 1;
}
