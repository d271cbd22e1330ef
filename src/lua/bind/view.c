/* Indexing, views and assignment. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "lua/argument.h"
#include "lua/axes.h"
#include "lua/element.h"
#include "ops/select/select.h"
#include "ops/sparse/sparse.h"

static const Array *check_viewable(Frame *f) {
  const Array *x = check_array(f, 1);
  if (is_sparse(x)) frame_error(f, "a sparse array has no views; convert it with :todense()");
  return x;
}

/* Gives the index from 0. `d` counts from 1, and is 0 for a linear index. */
static int64_t check_index(Frame *f, int index, int64_t size, int d, bool from_end) {
  if (lua_isboolean(f->L, index))
    frame_error(f,
                "the index is a Lua boolean; x == y compares identity, so use x:eq(y) for a mask");
  int64_t i = check_integer(f, index, "an index"), at = from_end && i < 0 ? size + i : i - 1;
  const char *hint = i == 0               ? "; indices start at 1"
                     : i < 0 && !from_end ? "; only a view counts from the end"
                                          : "";
  if (at >= 0 && at < size) return at;
  if (d)
    frame_error(f, "index %" PRId64 " is out of range in dimension %d, of size %" PRId64 "%s", i, d,
                size, hint);
  frame_error(f, "index %" PRId64 " is out of range for %" PRId64 " elements%s", i, size, hint);
}

/* The same along a dimension of `x`, from 0. With offset axes nothing counts from the end. */
static int64_t check_along(Frame *f, int index, const Array *x, int d, bool from_end) {
  int64_t size = x->shape.size[d];
  if (!x->first || lua_isboolean(f->L, index)) return check_index(f, index, size, d + 1, from_end);
  int64_t i = check_integer(f, index, "an index"), first = x->first[d];
  if (i < first || i >= first + size)
    frame_error(
        f, "index %" PRId64 " is out of range in dimension %d, whose axis is %" PRId64 "..%" PRId64,
        i, d + 1, first, first + size - 1);
  return i - first;
}

static void check_count(Frame *f, const Array *x, int64_t count) {
  if (count != x->shape.rank)
    frame_error(f, "an array of shape %s takes %d %s, not %" PRId64, shape_name(&x->shape).at,
                x->shape.rank, x->shape.rank == 1 ? "index" : "indices", count);
}

/* The linear index of the element whose indices are on the stack from `first`. */
static int64_t check_indices(Frame *f, const Array *x, int first) {
  int64_t at = 0;
  for (int d = x->shape.rank; d-- > 0;)
    at = at * x->shape.size[d] + check_along(f, first + d, x, d, false);
  return at;
}

typedef struct Slice {
  int64_t first, last, step;
  bool is_all;
} Slice;

static Slice read_slice(Frame *f, int index) {
  lua_State *L = f->L;
  Slice s = {.step = 1};
  int bounds = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    int64_t key = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    bool is_step = lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "step") == 0;
    if (!is_step && key != 1 && key != 2)
      frame_error(f, "a slice is {}, {first, last} or {first, last, step = k}");
    *(is_step    ? &s.step
      : key == 1 ? &s.first
                 : &s.last) = check_integer(f, -1, is_step ? "a slice's step" : "a slice's bound");
    bounds += !is_step;
  }
  if (s.step == 0) frame_error(f, "a slice's step must not be zero");
  if (bounds == 0 && s.step == 1) return (Slice){.is_all = true};
  if (bounds != 2) frame_error(f, "a slice is {}, {first, last} or {first, last, step = k}");
  return s;
}

static _Noreturn void refuse_slice(Frame *f, const Array *x, int d, Slice s) {
  int64_t size = x->shape.size[d];
  if (x->first)
    frame_error(f,
                "slice {%" PRId64 ", %" PRId64
                "} is out of range in dimension %d, whose axis is %" PRId64 "..%" PRId64,
                s.first, s.last, d + 1, x->first[d], x->first[d] + size - 1);
  frame_error(
      f, "slice {%" PRId64 ", %" PRId64 "} is out of range in dimension %d, of size %" PRId64 "%s",
      s.first, s.last, d + 1, size, s.first ? "" : "; indices start at 1");
}

static const Array *take_slice(Frame *f, const Array *x, int d, int index) {
  Slice s = read_slice(f, index);
  if (s.is_all) return x;
  int64_t low = array_first(x, d), high = low + x->shape.size[d] - 1;
  int64_t first = s.first < 0 && !x->first ? high + 1 + s.first : s.first;
  int64_t last = s.last < 0 && !x->first ? high + 1 + s.last : s.last;
  if (s.step > 0 ? last < first : last > first) return array_slice(f->cx, x, d, 0, 0, 1);
  uint64_t reach = s.step > 0 ? (uint64_t)last - (uint64_t)first : (uint64_t)first - (uint64_t)last;
  uint64_t stride = s.step > 0 ? (uint64_t)s.step : 0 - (uint64_t)s.step, steps = reach / stride;
  if (first < low || first > high ||
      steps * stride > (uint64_t)(s.step > 0 ? high - first : first - low))
    refuse_slice(f, x, d, s);
  return array_slice(f->cx, x, d, first - low, (int64_t)steps + 1, s.step);
}

/* For an operand whose axes are ignored. */
static const Array *without_axes(Frame *f, const Array *x) {
  Array *y = x->first ? array_temp(f->cx, x) : NULL;
  frame_check(f, y || !x->first);
  if (y) y->first = NULL;
  return y ? y : x;
}

/* The view by the slices on the stack from `first`. An index array leaves its dimension whole. */
static const Array *take_view(Frame *f, const Array *x, int first) {
  for (int d = x->shape.rank; d-- > 0;) {
    if (frame_array(f, first + d)) continue;
    if (lua_istable(f->L, first + d)) x = take_slice(f, x, d, first + d);
    else
      x = array_drop(f->cx, array_slice(f->cx, x, d, check_along(f, first + d, x, d, true), 1, 1),
                     d);
    frame_check(f, x);
  }
  return without_axes(f, x);
}

/* What a key selects. */
typedef struct Selection {
  enum { ELEMENT, VIEW, MASK, PICKS } kind;
  int64_t element;
  const Array *array; /* the view or the mask */
  IndexSet picks;
} Selection;

static void select_by_array(Frame *f, const Array *x, const Array *key, Selection *s) {
  bool picks_nothing = array_count(key) == 0 && array_count(x) > 0 && shape_is_vector(&key->shape);
  if (x->first || key->first) axes_refuse(f);
  s->kind = key->type == type_of(BOOL) && !picks_nothing ? MASK : PICKS;
  s->array = key;
  frame_check(f, s->kind == MASK || indexset_linear(f->cx, &s->picks, x, key));
}

static void select_by_list(Frame *f, const Array *x, Selection *s) {
  const Array *vectors[MAX_DIMS];
  int first = lua_gettop(f->L) + 1, kept = 0;
  bool picks = false;
  check_count(f, x, check_list(f, 2, "the key"));
  for (int d = 0; d < x->shape.rank; d++) {
    bool sliced = lua_rawgeti(f->L, 2, d + 1) == LUA_TTABLE;
    const Array *vector = frame_array(f, -1);
    if (vector && (x->first || vector->first)) axes_refuse(f);
    if (sliced || vector) vectors[kept++] = vector;
    picks |= vector != NULL;
  }
  s->kind = picks ? PICKS : kept ? VIEW : ELEMENT;
  if (kept) s->array = take_view(f, x, first);
  else s->element = check_indices(f, x, first);
  frame_check(f, !picks || indexset_along(f->cx, &s->picks, s->array, vectors));
}

static bool is_offset_vector(const Array *x) { return x->first && x->shape.rank == 1; }

static void select_by_key(Frame *f, const Array *x, Selection *s) {
  const Array *key = frame_array(f, 2);
  s->kind = ELEMENT;
  if (key) select_by_array(f, x, key, s);
  else if (lua_istable(f->L, 2)) select_by_list(f, x, s);
  else if (is_offset_vector(x)) s->element = check_along(f, 2, x, 0, false);
  else s->element = check_index(f, 2, array_count(x), 0, false);
}

/* The name may be another library's. */
static _Noreturn void refuse_method(Frame *f, const Array *x) {
  lua_State *L = f->L;
  const char *name = lua_tostring(L, 2);
  if (!is_number(x->type))
    frame_error(f, "there is no method '%.40s'; a field of its tuples is :field(name)", name);
  run_part(L, "src/lua/foreign.lua", 0);
  if (lua_getfield(L, -1, name) == LUA_TNIL) frame_error(f, "there is no method '%.40s'", name);
  frame_error(f, "there is no method '%s'; write it like %s", name, lua_tostring(L, -1));
}

static bool push_method(Frame *f) {
  lua_rawgeti(f->L, LUA_REGISTRYINDEX, f->engine->methods_ref);
  lua_pushvalue(f->L, 2);
  return lua_rawget(f->L, -2) != LUA_TNIL;
}

static int get(Frame *f) {
  if (lua_type(f->L, 2) == LUA_TSTRING && push_method(f)) return 1;
  const Array *x = check_array(f, 1);
  if (lua_type(f->L, 2) == LUA_TSTRING) refuse_method(f, x);
  if (lua_type(f->L, 2) == LUA_TNUMBER && !is_offset_vector(x) &&
      check_integer(f, 2, "an index") == array_count(x) + 1) {
    lua_pushnil(f->L);
    return 1;
  }
  Selection s;
  select_by_key(f, x, &s);
  switch (s.kind) {
  case ELEMENT: return push_element_of(f, x, s.element);
  case VIEW: check_viewable(f); return push_array(f, s.array);
  case MASK: return push_array(f, mask_take(f->cx, x, s.array));
  default: return push_array(f, indexset_gather(f->cx, &s.picks));
  }
}

static int call(Frame *f) {
  const Array *x = check_array(f, 1);
  check_count(f, x, lua_gettop(f->L) - 1);
  return push_element_of(f, x, check_indices(f, x, 2));
}

static bool write_selected(Context *cx, const Array *x, const Selection *s, const Array *values) {
  switch (s->kind) {
  case ELEMENT: return array_write(cx, array_element(cx, x, s->element), values);
  case VIEW: return array_assign(cx, s->array, values);
  case MASK: return mask_assign(cx, x, s->array, values);
  default: return indexset_assign(cx, &s->picks, values);
  }
}

static int set(Frame *f) {
  const Array *x = check_array(f, 1);
  Word scalars[MAX_WIDTH];
  if (lua_type(f->L, 2) == LUA_TSTRING)
    frame_error(f, "cannot set '%.40s': an array takes only indices", lua_tostring(f->L, 2));
  Selection s;
  select_by_key(f, x, &s);
  if (s.kind == ELEMENT && lua_type(f->L, 3) != LUA_TUSERDATA) {
    check_element(f, 3, x->type, scalars);
    frame_check(f, array_set(f->cx, x, s.element, scalars));
  } else {
    frame_check(f, write_selected(f->cx, without_axes(f, x), &s,
                                  without_axes(f, check_value(f, 3, x->type))));
  }
  return 0;
}

/* Of the two, only `assign` crosses devices. */
static int assign(Frame *f) {
  const Array *x = check_array(f, 1);
  check_options(f, 3, COMPUTES);
  const Array *value = check_value(f, 2, x->type);
  Device *here = array_device(x), *there = array_device(value);
  if (f->binding->variant && here && there && here != there) value = array_to(f->cx, value, here);
  frame_check(f, array_assign(f->cx, x, value));
  lua_settop(f->L, 1);
  return 1;
}

static int view(Frame *f) {
  const Array *x = check_viewable(f);
  check_count(f, x, lua_gettop(f->L) - 1);
  for (int d = 0; d < x->shape.rank; d++)
    if (frame_array(f, 2 + d))
      frame_error(f, "a view takes no index array; gather with x[{indices, {}}]");
  return push_array(f, take_view(f, x, 2));
}

static int reshape(Frame *f) {
  const Array *x = check_viewable(f);
  if (lua_type(f->L, 3) == LUA_TNUMBER) frame_error(f, "a shape is one list, as in {3, 4}");
  check_no_more(f, 2);
  Shape given = check_sizes(f, 2, "shape"), s = given;
  int open = -1;
  for (int d = 0; d < s.rank; d++) {
    if (s.size[d] >= 0) continue;
    if (s.size[d] != -1 || open >= 0)
      frame_error(f, "shape %s has a negative size; only one may be -1", shape_name(&given).at);
    s.size[open = d] = 1;
  }
  frame_check(f, shape_check(f->cx, &s));
  if (open >= 0 && shape_count(&s) == 0)
    frame_error(f, "beside a size of 0, -1 could mean any size");
  if (open >= 0) s.size[open] = array_count(x) / shape_count(&s);
  if (shape_count(&s) != array_count(x))
    frame_error(f, "shape %s does not fit the %" PRId64 " elements of shape %s",
                shape_name(&given).at, array_count(x), shape_name(&x->shape).at);
  return push_array(f, array_reshape(f->cx, x, &s));
}

static int permute(Frame *f) {
  const Array *x = check_viewable(f);
  int order[MAX_DIMS], seen = 0;
  check_no_more(f, 2);
  if (check_list(f, 2, "the order") != x->shape.rank)
    frame_error(f, "the order must list all %d dimensions", x->shape.rank);
  for (int d = 0; d < x->shape.rank; d++) {
    lua_rawgeti(f->L, 2, d + 1);
    order[d] = check_dimension(f, -1, x->shape.rank, "a dimension");
    if (seen >> order[d] & 1) frame_error(f, "the order lists dimension %d twice", order[d] + 1);
    seen |= 1 << order[d];
  }
  return push_array(f, array_permute(f->cx, x, order));
}

static int transpose(Frame *f) {
  const Array *x = check_array(f, 1);
  check_no_more(f, 1);
  if (x->shape.rank != 1 && x->shape.rank != 2)
    frame_error(f, "needs a vector or a matrix, not shape %s; use :permute",
                shape_name(&x->shape).at);
  if (is_sparse(x)) return push_array(f, sparse_transpose(f->cx, x));
  Shape matrix = {2, {x->shape.size[0], shape_size(&x->shape, 1)}};
  return push_array(f, array_permute(f->cx, array_broadcast(f->cx, x, &matrix), (int[]){1, 0}));
}

static int dropdims(Frame *f) {
  const Array *x = check_viewable(f);
  check_no_more(f, 2);
  uint32_t dims = check_dims(f, 2, x->shape.rank, "the dimension");
  for (int d = x->shape.rank; d-- > 0;) {
    if (!(dims >> d & 1)) continue;
    if (x->shape.size[d] != 1)
      frame_error(f, "dimension %d has size %" PRId64 ", not 1", d + 1, x->shape.size[d]);
    x = array_drop(f->cx, x, d);
    frame_check(f, x);
  }
  return push_array(f, x);
}

static int diag(Frame *f) {
  const Array *x = check_array(f, 1);
  check_no_more(f, 1);
  if (x->shape.rank != 2) frame_error(f, "needs a matrix, not shape %s", shape_name(&x->shape).at);
  const Array *diagonal = array_diag(f->cx, x);
  return push_array(f, is_sparse(x) ? array_copy(f->cx, diagonal) : diagonal);
}

/* A path is keys with dots between them, where a number is a place in the list part. A name may
   itself hold a dot. Gives NULL if there is no such field. */
static const Array *follow_path(Frame *f, const Array *x, const char *path) {
  for (int i = 0; i < x->type->count && !is_half(x->type); i++) {
    char place[16];
    snprintf(place, sizeof place, "%d", i + 1);
    const char *key = x->type->fields[i].name ? x->type->fields[i].name : place;
    size_t length = strlen(key);
    if (strncmp(path, key, length) != 0 || (path[length] && path[length] != '.')) continue;
    const Array *found = array_field(f->cx, x, i);
    frame_check(f, found);
    if (path[length]) found = follow_path(f, found, path + length + 1);
    if (found) return found;
  }
  return NULL;
}

static bool is_key_of(Frame *f, const Type *type, int field) {
  const char *name = type->fields[field].name;
  if (lua_type(f->L, 2) == LUA_TSTRING)
    return name && strcmp(name, check_string(f, 2, "the key")) == 0;
  return !name && check_integer(f, 2, "the key") == field + 1;
}

static int field(Frame *f) {
  const Array *x = check_array(f, 1);
  check_no_more(f, 2);
  for (int i = 0; i < x->type->count && !is_half(x->type); i++)
    if (is_key_of(f, x->type, i)) return push_array(f, array_field(f->cx, x, i));
  const char *path = lua_type(f->L, 2) == LUA_TSTRING ? check_string(f, 2, "the key") : "";
  const Array *found = strchr(path, '.') ? follow_path(f, x, path) : NULL;
  if (found) return push_array(f, found);
  if (!lua_isstring(f->L, 2))
    frame_error(f, "the key must be a name or a number, not a %s", luaL_typename(f->L, 2));
  frame_error(f, "elements of %s have no field '%.40s'", type_name(x->type).at,
              luaL_tolstring(f->L, 2, NULL));
}

const Binding view_bindings[] = {{"view", view, 0},         {"assign", assign, true},
                                 {"fill", assign, false},   {"reshape", reshape, 0},
                                 {"permute", permute, 0},   {"transpose", transpose, 0},
                                 {"dropdims", dropdims, 0}, {"diag", diag, 0},
                                 {"field", field, 0},       {0}};

const Binding view_metamethods[] = {
    {"__index", get, -1}, {"__call", call, -1}, {"__newindex", set, -1}, {0}};
