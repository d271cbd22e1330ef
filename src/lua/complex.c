#include "lua/complex.h"

#include <math.h>

bool is_complex_number(lua_State *L, const Engine *e, int index) {
  if (!lua_istable(L, index) || !lua_getmetatable(L, index)) return false;
  bool ours = lua_topointer(L, -1) == e->complex_metatable;
  lua_pop(L, 1);
  return ours;
}

void push_complex(lua_State *L, const Engine *e, double re, double im) {
  luaL_checkstack(L, 2, NULL);
  lua_createtable(L, 0, 2);
  set_number(L, "re", re);
  set_number(L, "im", im);
  lua_rawgeti(L, LUA_REGISTRYINDEX, e->complex_ref);
  lua_setmetatable(L, -2);
}

static Word read_part(Frame *f, int index, const char *name) {
  if (lua_getfield(f->L, index, name) != LUA_TNUMBER)
    frame_error(f, "the field '%s' of a complex number must be a number, not %s", name,
                luaL_typename(f->L, -1));
  Word w = {.f64 = lua_tonumber(f->L, -1)};
  lua_pop(f->L, 1);
  return w;
}

const Type *read_number(Frame *f, int index, Word *words) {
  lua_State *L = f->L;
  if (lua_isinteger(L, index)) {
    words->i = lua_tointeger(L, index);
    return type_of(I64);
  }
  if (lua_type(L, index) == LUA_TNUMBER) {
    words->f64 = lua_tonumber(L, index);
    return type_of(F64);
  }
  if (lua_isboolean(L, index)) {
    words->i = lua_toboolean(L, index);
    return type_of(BOOL);
  }
  if (!is_complex_number(L, f->engine, index)) return NULL;
  words[0] = read_part(f, index, "re");
  words[1] = read_part(f, index, "im");
  return &type_c128;
}

/* As for any two tables, a value of another kind is unequal. */
static int equal(Frame *f) {
  Word a[2], b[2];
  bool both = read_number(f, 1, a) == &type_c128 && read_number(f, 2, b) == &type_c128;
  lua_pushboolean(f->L, both && a[0].f64 == b[0].f64 && a[1].f64 == b[1].f64);
  return 1;
}

static int refuse_order(Frame *f) {
  frame_error(f, "complex numbers have no order; compare their pn.real or pn.abs");
}

static int tostring(Frame *f) {
  Word z[2];
  if (read_number(f, 1, z) != &type_c128) frame_error(f, "argument 1 must be a complex number");
  bool minus = signbit(z[1].f64) && !isnan(z[1].f64);
  lua_pushfstring(f->L, "%f%s%fi", z[0].f64, minus ? "-" : "+", fabs(z[1].f64));
  return 1;
}

void complex_open(lua_State *L, Engine *e) {
  static const Binding own[] = {{"__eq", equal, OP_EQ},
                                {"__lt", refuse_order, OP_LT},
                                {"__le", refuse_order, OP_LE},
                                {"__tostring", tostring, -1},
                                {0}};
  lua_newtable(L);
  engine_set_bindings(L, e, operator_metamethods);
  engine_set_bindings(L, e, own);
  e->complex_metatable = lua_topointer(L, -1);
  e->complex_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  push_complex(L, e, 0, 1);
  lua_setfield(L, -2, "im");
}
