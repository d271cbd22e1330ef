/* This lays the elements out as lists, line after line, and serial.lua goes through them. */
#include "lua/serial.h"

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "lua/define.h"
#include "lua/function.h"
#include "lua/table.h"
#include "ops/sort/methods.h"

bool is_serial(Frame *f, int index, const Options *o) {
  return index && lua_isfunction(f->L, index) && !option_translates(f, o);
}

/* Pushes a function of serial.lua and its first argument, and gives the former's stack index. */
static int begin_call(Frame *f, const char *name, int index) {
  lua_State *L = f->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  define_push_library(f);
  run_part(L, "src/lua/serial.lua", 1);
  lua_getfield(L, -1, name);
  lua_pushvalue(L, index);
  return lua_gettop(L) - 1;
}

/* The result of the call, which is an array on the CPU, in a shape and on a device. */
static const Array *end_call(Frame *f, int call, const Shape *shape, Device *device) {
  lua_call(f->L, lua_gettop(f->L) - call, 1);
  frame_check(f, device);
  const Array *y = array_to(f->cx, array_reshape(f->cx, frame_array(f, -1), shape), device);
  frame_check(f, y);
  return y;
}

static void push_list(Frame *f, const Array *x) {
  if (x && !x->storage) x = array_convert(f->cx, x, x->type, false);
  frame_check(f, x);
  push_table(f, x, true);
}

/* The linear index of each element of each line. */
static void push_order(Frame *f, const Shape *shape, Dims dims) {
  const Array *indices = make_range(f->cx, 1, 1, shape);
  frame_check(f, indices);
  push_list(f, lines_first(f->cx, indices, dims));
}

/* What `op` gave are Lua's numbers, and promote the accumulator as those do. */
static const Array *convert_results(Frame *f, const Options *o, const Array *y, const Type *start) {
  Scalar scalars[MAX_WIDTH], real = option_precision(f, o);
  const Type *type = o->dtype ? o->dtype : y->type;
  if (!o->dtype && type_same_form(start, y->type)) {
    for (int k = 0; k < start->width; k++) {
      Scalar t =
          scalar_promote(start->scalars[k], number_beside(y->type->scalars[k], start->scalars[k]));
      scalars[k] = is_float(t) && real != BOOL ? real : t;
    }
    type = type_like(f->cx, start, scalars);
  }
  return array_copy(f->cx, array_convert(f->cx, y, type, true));
}

static const Type *start_type(Frame *f, const Options *o, const Array *x, const Array *init,
                              bool own) {
  const Type *type = o->dtype ? o->dtype
                     : own    ? init->type
                              : accumulator_type(f->cx, x->type, true, init);
  frame_check(f, type);
  return type;
}

/* Pushes the first operand of each of the lines, or nil. */
static void push_starts(Frame *f, const Array *init, const Type *type, int64_t lines) {
  Shape shape = shape_vector(lines);
  if (!init) {
    lua_pushnil(f->L);
    return;
  }
  if (init->shape.rank > 0 && array_count(init) != lines)
    frame_error(f, "init has shape %s, but there are %s results", shape_name(&init->shape).at,
                shape_name(&shape).at);
  init = array_convert(f->cx, init, type, false);
  push_list(f, init && init->shape.rank > 0 ? init : array_broadcast(f->cx, init, &shape));
}

const Array *serial_reduce(Frame *f, int index, const Options *o, const Array *x, Dims dims,
                           const Array *init, bool folds) {
  frame_check(f, x);
  const Type *start = start_type(f, o, x, init, folds);
  if (array_count(x) == 0)
    return reduce(f->cx, x, dims, &(Operator){NULL, NULL, start, x->type, SEQUENTIAL}, init);
  Shape kept = reduced_shape(&x->shape, dims);
  Device *device = arrays_place(f->cx, (const Array *[]){x, init}, 2);
  frame_check(f, device);
  int call = begin_call(f, "reduce", index);
  push_list(f, lines_first(f->cx, folds ? x : array_convert(f->cx, x, start, true), dims));
  lua_pushinteger(f->L, reduced_length(&x->shape, dims));
  push_starts(f, init, start, shape_count(&kept));
  return convert_results(f, o, end_call(f, call, &kept, device), start);
}

const Array *serial_runs(Frame *f, int index, const Options *o, const Array *x,
                         const Array *lengths) {
  frame_check(f, x && lengths);
  const Type *start = start_type(f, o, x, NULL, false);
  x = array_convert(f->cx, x, start, true);
  if (!x || array_count(x) == 0) return array_copy(f->cx, x);
  int call = begin_call(f, "reduce", index);
  push_list(f, x);
  push_list(f, lengths);
  return convert_results(f, o, end_call(f, call, &lengths->shape, array_device(lengths)), start);
}

/* Booleans stay as they are, as a function that tests one would take 0 for true. */
const Array *serial_scan(Frame *f, int index, const Options *o, const Array *x, Dims dims,
                         const Array *init) {
  bool exclusive = option_flag(f, o, OPTION_exclusive, false);
  bool own = init && (!type_congruent(init->type, x->type) || type_holds(init->type, BOOL) ||
                      type_holds(x->type, BOOL));
  const Type *start = start_type(f, o, x, init, own);
  if (exclusive && !init)
    frame_error(f, "an exclusive scan needs init, as this operator has no identity");
  if (init && init->shape.rank > 0)
    frame_error(f, "init must be one element, not an array of shape %s",
                shape_name(&init->shape).at);
  Device *device = arrays_place(f->cx, (const Array *[]){x, init}, 2);
  frame_check(f, device);
  if (array_count(x) == 0) return array_new(f->cx, device, start, &x->shape);
  int64_t length = reduced_length(&x->shape, dims);
  int call = begin_call(f, "scan", index);
  push_list(f, own ? x : array_convert(f->cx, x, start, true));
  push_order(f, &x->shape, dims);
  lua_pushinteger(f->L, length);
  push_starts(f, init, start, array_count(x) / length);
  lua_pushboolean(f->L, exclusive);
  return convert_results(f, o, end_call(f, call, &x->shape, device), start);
}

static int begin_lines(Frame *f, const char *name, int index, const Options *o, const Array *keys,
                       Dims dims) {
  int call = begin_call(f, name, index);
  lua_pushboolean(f->L, option_flag(f, o, OPTION_rev, false));
  push_list(f, keys);
  push_order(f, &keys->shape, dims);
  lua_pushinteger(f->L, max64(reduced_length(&keys->shape, dims), 1));
  return call;
}

const Array *serial_sort(Frame *f, int index, const Options *o, const Array *keys, Dims dims) {
  return end_call(f, begin_lines(f, "sortperm", index, o, keys, dims), &keys->shape,
                  arrays_place(f->cx, &keys, 1));
}

bool serial_is_sorted(Frame *f, int index, const Options *o, const Array *keys, Dims dims) {
  int call = begin_lines(f, "issorted", index, o, keys, dims);
  lua_call(f->L, lua_gettop(f->L) - call, 1);
  return lua_toboolean(f->L, -1);
}

const Array *serial_search(Frame *f, int index, const Options *o, const Array *sorted,
                           const Array *probes, bool last) {
  Device *device = arrays_place(f->cx, (const Array *[]){sorted, probes}, 2);
  frame_check(f, device);
  int call = begin_call(f, "search", index);
  lua_pushboolean(f->L, option_flag(f, o, OPTION_rev, false));
  push_list(f, sorted);
  push_list(f, probes);
  lua_pushboolean(f->L, last);
  return end_call(f, call, &probes->shape, device);
}
