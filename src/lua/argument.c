#include "lua/argument.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "array/node.h"
#include "lua/complex.h"

static const char *kind_of(Frame *f, int index) {
  if (is_complex_number(f->L, f->engine, index)) return "a complex number";
  return engine_handle(f->L, f->engine, index) ? "an array" : luaL_typename(f->L, index);
}

/* Such as a distributed array, for which pn.array is no way out. */
static void refuse_object(Frame *f, int index) {
  if (lua_istable(f->L, index) && luaL_getmetafield(f->L, index, "__name") == LUA_TSTRING)
    frame_error(f, "argument %d is a %s; call this as a method of that", index,
                lua_tostring(f->L, -1));
}

const Array *check_array(Frame *f, int index) {
  const Array *x = frame_array(f, index);
  if (x) return x;
  refuse_object(f, index);
  if (lua_istable(f->L, index) && !is_complex_number(f->L, f->engine, index))
    frame_error(f, "argument %d must be an array, not a table; make one with pn.array", index);
  frame_error(f, "argument %d must be an array, not %s%s", index, kind_of(f, index),
              index == 1 && lua_isnone(f->L, 1) ? "; call a method with a colon" : "");
}

const Array *check_operand(Frame *f, int index) {
  lua_State *L = f->L;
  const Array *x = frame_array(f, index);
  if (x) return x;
  refuse_object(f, index);
  Word words[2];
  const Type *type = read_number(f, index, words);
  if (!type)
    frame_error(f, "an operand must be an array or a number, not %s%s", kind_of(f, index),
                lua_istable(L, index) ? "; make an array with pn.array" : "");
  x = array_constant(f->cx, type, words);
  frame_check(f, x);
  return x;
}

double check_number(Frame *f, int index, const char *what) {
  if (lua_type(f->L, index) != LUA_TNUMBER)
    frame_error(f, "%s must be a number, not %s", what, kind_of(f, index));
  return lua_tonumber(f->L, index);
}

int64_t check_integer(Frame *f, int index, const char *what) {
  int exact = 0;
  if (lua_type(f->L, index) != LUA_TNUMBER)
    frame_error(f, "%s must be an integer, not %s", what, kind_of(f, index));
  int64_t v = lua_tointegerx(f->L, index, &exact);
  if (!exact && fabs(lua_tonumber(f->L, index)) >= 0x1p63)
    frame_error(f, "%s is too large: %.14g is no 64-bit integer", what, lua_tonumber(f->L, index));
  if (!exact) frame_error(f, "%s must be an integer, not %.14g", what, lua_tonumber(f->L, index));
  return v;
}

const char *check_string(Frame *f, int index, const char *what) {
  size_t length;
  if (lua_type(f->L, index) != LUA_TSTRING)
    frame_error(f, "%s must be a string, not %s", what, kind_of(f, index));
  const char *s = lua_tolstring(f->L, index, &length);
  if (strlen(s) != length) frame_error(f, "%s must not hold a zero byte", what);
  return s;
}

void check_function(Frame *f, int index) {
  if (!lua_isfunction(f->L, index))
    frame_error(f, "argument %d must be a function, not %s", index, kind_of(f, index));
}

void check_no_more(Frame *f, int count) {
  for (int i = count + 1; i <= lua_gettop(f->L); i++)
    if (!lua_isnil(f->L, i)) frame_error(f, "too many arguments: it takes at most %d", count);
}

static int dimension_of(Frame *f, int64_t d, int rank, const char *what) {
  if (d < 1) frame_error(f, "%s is %" PRId64 ", but dimensions count from 1", what, d);
  if (d > MAX_DIMS)
    frame_error(f, "%s is %" PRId64 ", but an array has at most %d dimensions", what, d, MAX_DIMS);
  if (d > rank)
    frame_error(f, "%s is %" PRId64 ", but dimensions count from 1 and there are %d", what, d,
                rank);
  return (int)d - 1;
}

int check_dimension(Frame *f, int index, int rank, const char *what) {
  return dimension_of(f, check_integer(f, index, what), rank, what);
}

int64_t check_list(Frame *f, int index, const char *what) {
  lua_State *L = f->L;
  index = lua_absindex(L, index);
  if (!lua_istable(L, index)) frame_error(f, "%s must be a list, not %s", what, kind_of(f, index));
  int64_t n = (int64_t)lua_rawlen(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    if (!lua_isinteger(L, -2) || lua_tointeger(L, -2) < 1 || lua_tointeger(L, -2) > n)
      frame_error(f, "%s must be a plain list, but has the key '%.40s'", what,
                  luaL_tolstring(L, -2, NULL));
  return n;
}

static int check_rank(Frame *f, int index, const char *what) {
  int64_t rank = check_list(f, index, what);
  if (rank > MAX_DIMS)
    frame_error(f, "%s has %" PRId64 " entries, but an array has at most %d dimensions", what, rank,
                MAX_DIMS);
  return (int)rank;
}

static int64_t integer_at(Frame *f, int table, int i, const char *what) {
  lua_rawgeti(f->L, table, i);
  int64_t v = check_integer(f, -1, what);
  lua_pop(f->L, 1);
  return v;
}

Shape check_sizes(Frame *f, int index, const char *what) {
  if (lua_type(f->L, index) == LUA_TNUMBER) return shape_vector(check_integer(f, index, what));
  if (!lua_istable(f->L, index))
    frame_error(f, "%s must be an integer or a list of integers, not %s", what, kind_of(f, index));
  Shape s = {.rank = check_rank(f, index, what)};
  for (int d = 0; d < s.rank; d++) s.size[d] = integer_at(f, index, d + 1, what);
  return s;
}

uint32_t check_dims(Frame *f, int index, int rank, const char *what) {
  Shape list = check_sizes(f, index, what);
  uint32_t dims = 0;
  for (int k = 0; k < list.rank; k++) {
    int d = dimension_of(f, list.size[k], rank, what);
    if (dims >> d & 1) frame_error(f, "%s lists dimension %d twice", what, d + 1);
    dims |= 1u << d;
  }
  return dims;
}

static void check_extent(Frame *f, const Shape *s) {
  for (int d = 0; d < s->rank; d++)
    if (s->size[d] < 0) frame_error(f, "shape %s has a negative size", shape_name(s).at);
  frame_check(f, shape_check(f->cx, s));
}

Shape check_shape(Frame *f, int index) {
  Shape s = check_sizes(f, index, "shape");
  check_extent(f, &s);
  return s;
}

static void read_bounds(Frame *f, Box *box, int d) {
  if (check_list(f, -1, "a box's entry") != 2)
    frame_error(f, "a box's entry must be a size or {first, last}");
  int64_t first = integer_at(f, -1, 1, "a bound"), last = integer_at(f, -1, 2, "a bound");
  uint64_t gap = (uint64_t)last - (uint64_t)first;
  box->first[d] = first;
  box->shape.size[d] = last < first                   ? 0
                       : gap < (uint64_t)MAX_ELEMENTS ? (int64_t)gap + 1
                                                      : INT64_MAX;
}

Box check_box(Frame *f, int index) {
  const Array *x = frame_array(f, index);
  if (x || !lua_istable(f->L, index)) {
    Shape s = x ? x->shape : check_shape(f, index);
    Box box = box_of(&s);
    for (int d = 0; x && d < s.rank; d++) box.first[d] = array_first(x, d);
    return box;
  }
  Box box = box_of(&(Shape){.rank = check_rank(f, index, "the box")});
  for (int d = 0; d < box.shape.rank; d++) {
    if (lua_rawgeti(f->L, index, d + 1) == LUA_TTABLE) read_bounds(f, &box, d);
    else box.shape.size[d] = check_integer(f, -1, "a size");
    lua_pop(f->L, 1);
  }
  check_extent(f, &box.shape);
  return box;
}

Device *check_device(Frame *f, int index) {
  Device *d = device_find(f->cx, check_string(f, index, "device"));
  frame_check(f, d);
  return d;
}
