#include "lua/table.h"

#include <inttypes.h>
#include <string.h>

#include "array/transfer.h"
#include "base/watch.h"
#include "lua/argument.h"
#include "lua/complex.h"
#include "lua/element.h"

enum { LUA_SLOT_BYTES = 16 };

/* A walk over nested tables. With no planes it only notes the kinds of the elements. */
typedef struct Rows {
  Frame *f;
  const Type *type;
  Shape shape;
  Layout layout;
  const Type *records; /* the type that takes all those seen, when none was given */
  char *planes[MAX_WIDTH];
  bool seen[LUA_NUMTYPES], floats, complexes;
} Rows;

static void find_planes(Rows *r, const Array *x) {
  for (int k = 0; k < x->type->width; k++) r->planes[k] = array_memory(x, k);
}

static bool is_empty(lua_State *L, int table) {
  table = lua_absindex(L, table);
  lua_pushnil(L);
  if (!lua_next(L, table)) return true;
  lua_pop(L, 2);
  return false;
}

/* How many tables a tuple's first number is inside. A named field ends the way down. */
static int tuple_depth(const Type *t) {
  return !t || is_number(t) ? 0 : t->fields[0].name ? 1 : 1 + tuple_depth(t->fields[0].type);
}

/* Whether the value on top is a table that has only names as keys. */
static bool is_record_table(Frame *f) {
  return is_tuple_table(f, -1) && lua_rawlen(f->L, -1) == 0 && !is_empty(f->L, -1);
}

/* Follows the first entries down. */
static Shape find_shape(Frame *f, int index, const Type *type) {
  lua_State *L = f->L;
  int64_t sizes[MAX_DIMS + MAX_NESTING + 1];
  int depth = 0, own = tuple_depth(type);
  for (lua_pushvalue(L, index); is_tuple_table(f, -1) && depth < COUNT_OF(sizes);
       lua_rawgeti(L, -1, 1), lua_remove(L, -2)) {
    if (!type && depth > 0 && is_record_table(f)) break;
    sizes[depth++] = (int64_t)lua_rawlen(L, -1);
    if (is_empty(L, -1)) own = 0;
  }
  lua_pop(L, 1);
  Shape s = {.rank = (int)max64(depth - own, 0)};
  if (s.rank > MAX_DIMS)
    frame_error(f,
                "the table is nested more than %d deep, which is the most dimensions an array has",
                MAX_DIMS);
  memcpy(s.size, sizes, (size_t)s.rank * sizeof *sizes);
  return s;
}

static void note_record(Rows *r) {
  const Type *own = element_type(r->f), *all = r->records ? r->records : own;
  bool agree = type_congruent(all, own);
  for (int k = 0; agree && all->width == own->width && k < own->width; k++)
    agree = (all->scalars[k] == BOOL) == (own->scalars[k] == BOOL);
  if (!agree)
    frame_error(r->f, "the records must have one form, but there are %s and %s", type_name(all).at,
                type_name(own).at);
  r->records = own == all ? all : type_promote(r->f->cx, all, own);
  frame_check(r->f, r->records);
}

static void take_element(Rows *r, int64_t at) {
  lua_State *L = r->f->L;
  Word scalars[MAX_WIDTH];
  bool complex = is_complex_number(L, r->f->engine, -1);
  int kind = complex ? LUA_TNUMBER : lua_type(L, -1);
  if (!r->type && (r->records || (!r->seen[LUA_TNUMBER] && is_record_table(r->f)))) {
    note_record(r);
    return;
  }
  if (kind == LUA_TTABLE && (!r->type || is_number(r->type)))
    frame_error(r->f, "the table is ragged: there is a table where a number should be");
  if (!r->type) {
    r->seen[kind] = true;
    r->complexes |= complex;
    r->floats |= kind == LUA_TNUMBER && !lua_isinteger(L, -1);
    return;
  }
  check_element(r->f, -1, r->type, scalars);
  r->seen[kind] = true;
  for (int k = 0; k < r->type->width; k++) {
    int size = scalar_size(r->type->scalars[k]);
    memcpy(r->planes[k] + at * size, &scalars[k], (size_t)size);
  }
}

/* The length of a list with a hole may stop short of its last entries, which would be lost. */
static void check_no_hole(Frame *f, int64_t length) {
  for (lua_pushnil(f->L); lua_next(f->L, -2); lua_pop(f->L, 1)) {
    frame_check(f, watch_check(f->cx));
    if (lua_isinteger(f->L, -2) && lua_tointeger(f->L, -2) > length)
      frame_error(f, "the table has a hole: entry %" PRId64 " is nil, but entry %" PRId64 " is not",
                  length + 1, (int64_t)lua_tointeger(f->L, -2));
  }
}

static void take_rows(Rows *r, int d, int64_t at) {
  lua_State *L = r->f->L;
  if (d == r->shape.rank) {
    take_element(r, at);
    return;
  }
  int64_t n = r->shape.size[d];
  if (!is_tuple_table(r->f, -1) || (int64_t)lua_rawlen(L, -1) != n)
    frame_error(r->f, "the table is ragged: at depth %d every entry must be a list of %" PRId64,
                d + 1, n);
  if (n == 0) check_list(r->f, -1, "the table");
  else if (r->type) check_no_hole(r->f, n);
  for (int64_t i = 0; i < n; i++) {
    frame_check(r->f, watch_check(r->f->cx));
    lua_rawgeti(L, -1, i + 1);
    take_rows(r, d + 1, at + i * r->layout.stride[d]);
    lua_pop(L, 1);
  }
}

/* Tables can share their rows, so a small one can describe more than could ever be walked. */
static void check_room(Frame *f, const Shape *s, int64_t bytes_each) {
  frame_check(f, shape_check(f->cx, s));
  double entries = 1;
  for (int d = 0; d < s->rank && s->size[d] > 0; d++) entries *= (double)s->size[d];
  if (entries * (double)bytes_each > (double)device_cpu(f->cx)->memory || entries > INT32_MAX)
    frame_error(f, "out of memory: shape %s is too large for Lua tables", shape_name(s).at);
}

Array *table_to_array(Frame *f, int index, const Type *type, const Shape *shape) {
  Rows r = {.f = f, .shape = find_shape(f, index, type)};
  luaL_checkstack(f->L, MAX_DIMS + LUA_MINSTACK, NULL);
  check_room(f, &r.shape, 8);
  if (shape && (r.shape.rank != 1 || r.shape.size[0] != shape_count(shape)))
    frame_error(f, "shape %s needs a flat list of %" PRId64 " elements", shape_name(shape).at,
                shape_count(shape));
  r.layout = layout_dense(&r.shape);
  lua_pushvalue(f->L, index);
  if (!type) take_rows(&r, 0, 0);
  if (r.complexes) type = &type_c128;
  if (r.records) type = r.records;
  r.type = type ? type
                : type_of(r.seen[LUA_TNUMBER]    ? (r.floats ? F64 : I64)
                          : r.seen[LUA_TBOOLEAN] ? BOOL
                                                 : F64);
  Array *x = array_new(f->cx, NULL, r.type, shape ? shape : &r.shape);
  frame_check(f, x);
  find_planes(&r, x);
  take_rows(&r, 0, 0);
  lua_pop(f->L, 1);
  if (r.seen[LUA_TNUMBER] && r.seen[LUA_TBOOLEAN])
    frame_error(f, "the table mixes booleans with numbers");
  return x;
}

static void push_rows(const Rows *r, int d, int64_t at);

static void fill_rows(const Rows *r, int d, int64_t at) {
  for (int64_t i = 0; i < r->shape.size[d]; i++) {
    frame_check(r->f, watch_check(r->f->cx));
    push_rows(r, d + 1, at + i * r->layout.stride[d]);
    lua_rawseti(r->f->L, -2, i + 1);
  }
}

static void push_rows(const Rows *r, int d, int64_t at) {
  if (d == r->shape.rank) {
    Word scalars[MAX_WIDTH];
    for (int k = 0; k < r->type->width; k++)
      scalars[k] =
          word_load(r->type->scalars[k], r->planes[k] + at * scalar_size(r->type->scalars[k]));
    push_element(r->f, r->type, scalars);
    return;
  }
  lua_createtable(r->f->L, (int)r->shape.size[d], 0);
  fill_rows(r, d, at);
}

/* Making a table can run a finalizer, which could replace an array's buffer. So the elements are
   read from a copy, unless they go into one list, which can be made first. */
void push_table(Frame *f, const Array *x, bool flat) {
  Rows r = {.f = f, .type = x->type, .shape = flat ? shape_vector(array_count(x)) : x->shape};
  check_room(f, &r.shape, LUA_SLOT_BYTES * (int64_t)x->type->width);
  luaL_checkstack(f->L, MAX_DIMS + LUA_MINSTACK, NULL);
  bool is_list = r.shape.rank == 1 && !is_tuple(x->type);
  frame_check(f, watch_check(f->cx));
  if (is_list) lua_createtable(f->L, (int)r.shape.size[0], 0);
  else x = array_to(f->cx, x, array_device(x) ? device_cpu(f->cx) : arrays_place(f->cx, &x, 1));
  x = array_on_host(f->cx, x);
  frame_check(f, x);
  r.layout = layout_dense(&r.shape);
  find_planes(&r, x);
  (is_list ? fill_rows : push_rows)(&r, 0, 0);
}
