/* Inspecting, copying and freeing arrays. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "array/interleave.h"
#include "array/loan.h"
#include "array/node.h"
#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "lua/argument.h"
#include "lua/element.h"
#include "lua/table.h"
#include "ops/sparse/sparse.h"

static const Array *check_only_array(Frame *f) {
  const Array *x = check_array(f, 1);
  check_no_more(f, 1);
  return x;
}

static int isarray(Frame *f) {
  lua_pushboolean(f->L, engine_handle(f->L, f->engine, 1) != NULL);
  return 1;
}

static int shape(Frame *f) {
  push_shape(f->L, &check_only_array(f)->shape);
  return 1;
}

static int size(Frame *f) {
  const Array *x = check_array(f, 1);
  if (lua_isnoneornil(f->L, 2))
    frame_error(f, "needs a dimension; use #x for the number of elements, or :shape()");
  int64_t d = check_integer(f, 2, "the dimension");
  check_no_more(f, 2);
  if (d < 1) frame_error(f, "dimensions count from 1");
  lua_pushinteger(f->L, d > MAX_DIMS ? 1 : shape_size(&x->shape, (int)d - 1));
  return 1;
}

static int ndims(Frame *f) {
  lua_pushinteger(f->L, check_only_array(f)->shape.rank);
  return 1;
}

static int length(Frame *f) {
  lua_pushinteger(f->L, array_count(check_array(f, 1)));
  return 1;
}

static int dtype(Frame *f) {
  push_type(f, check_only_array(f)->type);
  return 1;
}

static int device(Frame *f) {
  const Device *d = array_device(check_only_array(f));
  lua_pushstring(f->L, d ? d->id : NULL);
  return 1;
}

static int totable(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, COMPUTES | TAKES(flat));
  push_table(f, x, option_flag(f, &o, OPTION_flat, false));
  return 1;
}

static int tobytes(Frame *f) {
  const Array *x = check_array(f, 1);
  check_options(f, 2, COMPUTES);
  if (!is_number(x->type)) frame_error(f, "tuples have no byte form; take each :field");
  x = array_on_host(f->cx, array_interleaved(f->cx, x));
  frame_check(f, x);
  lua_pushlstring(f->L, array_memory(x, 0), (size_t)(array_count(x) * type_size(x->type)));
  return 1;
}

/* What goes to a file or a pipe is given the width of a wide terminal. */
static int line_width(void) {
  enum { WIDE = 160 };
  struct winsize size;
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : WIDE;
}

static int tostring(Frame *f) {
  const Array *x = engine_handle(f->L, f->engine, 1);
  if (x && (!x->storage || is_revoked(x->storage))) {
    lua_pushstring(f->L, x->storage ? "revoked array" : "freed array");
    return 1;
  }
  check_array(f, 1);
  lua_rawgeti(f->L, LUA_REGISTRYINDEX, f->engine->printer_ref);
  lua_pushvalue(f->L, 1);
  lua_pushinteger(f->L, line_width());
  lua_call(f->L, 2, 1);
  return 1;
}

static int copy(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, PRODUCES);
  if (!o.out && is_sparse(x)) return push_array(f, sparse_refill(f->cx, x, sparse_of(x).values));
  return give_value(f, &o, o.out ? x : array_copy(f->cx, x));
}

static int to(Frame *f) {
  const Array *x = check_array(f, 1);
  check_no_more(f, 2);
  return push_array(f, (is_sparse(x) ? sparse_to : array_to)(f->cx, x, check_device(f, 2)));
}

static int eval(Frame *f) {
  const Array *x = check_array(f, 1);
  check_options(f, 2, COMPUTES);
  frame_check(f, array_eval(f->cx, x));
  lua_settop(f->L, 1);
  return 1;
}

static int astype(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 3, PRODUCES);
  const Type *type = check_type(f, 2);
  if (o.out || !is_sparse(x))
    return give_value(f, &o, array_convert(f->cx, x, type, o.out != NULL));
  return push_array(f,
                    sparse_refill(f->cx, x, array_convert(f->cx, sparse_of(x).values, type, true)));
}

static int free_array(Frame *f) {
  Array *x = engine_handle(f->L, f->engine, 1);
  if (!x) check_array(f, 1);
  else engine_release(f->engine, x);
  return 0;
}

static int mightalias(Frame *f) {
  check_no_more(f, 2);
  lua_pushboolean(f->L, arrays_alias(check_array(f, 1), check_array(f, 2)));
  return 1;
}

static int pairs(Frame *f) { frame_error(f, "pairs cannot walk an array; use ipairs"); }

const Binding array_bindings[] = {{"isarray", isarray, 0},
                                  {"shape", shape, 0},
                                  {"size", size, 0},
                                  {"ndims", ndims, 0},
                                  {"dtype", dtype, 0},
                                  {"device", device, 0},
                                  {"totable", totable, 0},
                                  {"tobytes", tobytes, 0},
                                  {"copy", copy, 0},
                                  {"to", to, 0},
                                  {"eval", eval, 0},
                                  {"astype", astype, 0},
                                  {"free", free_array, 0},
                                  {"mightalias", mightalias, 0},
                                  {0}};

const Binding array_metamethods[] = {
    {"__len", length, -1}, {"__tostring", tostring, -1}, {"__pairs", pairs, -1}, {0}};
