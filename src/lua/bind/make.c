/* Constructors. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/interleave.h"
#include "array/node.h"
#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "base/hash.h"
#include "ir/arith.h"
#include "lua/argument.h"
#include "lua/element.h"
#include "lua/table.h"

#define MAKES (PRODUCES | TAKES(dtype))

static const Type *chosen_type(const Options *o, const Type *otherwise) {
  return o->dtype ? o->dtype : o->out ? o->out->type : otherwise;
}

static int give_uploaded(Frame *f, const Options *o, Array *x) {
  return give_fresh(f, o, array_upload(f->cx, x, arrays_place(f->cx, NULL, 0)));
}

static int array(Frame *f) {
  Options o = check_options(f, 2, MAKES | TAKES(shape));
  Shape shape = GIVEN(&o, shape) ? check_shape(f, GIVEN(&o, shape)) : (Shape){0};
  if (!lua_istable(f->L, 1))
    frame_error(f, "argument 1 must be a table, not %s",
                frame_array(f, 1) ? "an array; use :copy() or :astype" : luaL_typename(f->L, 1));
  return give_uploaded(f, &o, table_to_array(f, 1, o.dtype, GIVEN(&o, shape) ? &shape : NULL));
}

static int filled(Frame *f) {
  Options o = check_options(f, 2, MAKES);
  Shape shape = check_shape(f, 1);
  const Type *type = chosen_type(&o, type_of(F64));
  return give_fresh(f, &o, make_full(f->cx, &shape, array_whole(f->cx, type, f->binding->variant)));
}

static int full(Frame *f) {
  if (lua_type(f->L, 1) == LUA_TNUMBER && lua_type(f->L, 3) == LUA_TNUMBER)
    frame_error(f, "a shape is one list, as in {3, 4}");
  Options o = check_options(f, 3, MAKES);
  Shape shape = check_shape(f, 1);
  if (frame_array(f, 2)) frame_error(f, "the value must be one element, not an array");
  const Array *value = check_value(f, 2, chosen_type(&o, NULL));
  return give_fresh(f, &o, make_full(f->cx, &shape, value));
}

uint64_t option_seed(Frame *f, const Options *o) {
  if (GIVEN(o, seed)) return (uint64_t)check_integer(f, GIVEN(o, seed), "seed");
  return hash_bytes(&f->engine->draws, sizeof f->engine->draws, f->engine->seed);
}

/* The stream moves on only when the call has succeeded. */
int give_random(Frame *f, const Options *o, const Array *x) {
  give_fresh(f, o, x);
  f->engine->draws += !GIVEN(o, seed);
  return 1;
}

static bool has_floats(const Type *t) { return is_number(t) && is_float(type_domain(t)); }

static int random_floats(Frame *f) {
  Options o = check_options(f, 2, MAKES | TAKES(seed));
  Shape shape = check_shape(f, 1);
  const Type *type =
      o.dtype || (o.out && has_floats(o.out->type)) ? chosen_type(&o, NULL) : type_of(F64);
  if (!has_floats(type)) frame_error(f, "dtype must be a float type, not %s", type_name(type).at);
  return give_random(f, &o,
                     make_random(f->cx, (Op)f->binding->variant, &shape, type, option_seed(f, &o)));
}

static int random_integers(Frame *f) {
  Options o = check_options(f, 4, MAKES | TAKES(seed));
  Shape shape = check_shape(f, 1);
  const Type *type = chosen_type(&o, type_of(I64));
  Word low = {.i = check_integer(f, 2, "lo")}, high = {.i = check_integer(f, 3, "hi")}, fitted[2];
  if (!is_number(type) || type == type_of(BOOL))
    frame_error(f, "dtype must be a number type, not %s", type_name(type).at);
  check_element(f, 2, type, fitted);
  check_element(f, 3, type, fitted);
  if (type == type_of(U64) ? low.u > high.u : low.i > high.i)
    frame_error(f, "the interval is empty: lo is above hi");
  return give_random(f, &o,
                     make_random_integers(f->cx, &shape, type, option_seed(f, &o), low.u, high.u));
}

/* A saved state is this word, then the seed and the count of draws, each in 16 hex digits. */
#define STATE_TAG "philox:"
enum { STATE_DIGITS = 16 };

static int rngstate(Frame *f) {
  char text[sizeof STATE_TAG + 2 * (size_t)STATE_DIGITS];
  check_no_more(f, 0);
  snprintf(text, sizeof text, STATE_TAG "%016" PRIx64 "%016" PRIx64, f->engine->seed,
           f->engine->draws);
  lua_pushstring(f->L, text);
  return 1;
}

static void restore_state(Frame *f, const char *text) {
  char seed[STATE_DIGITS + 1] = "";
  const char *digits = strncmp(text, STATE_TAG, strlen(STATE_TAG)) ? "" : text + strlen(STATE_TAG);
  size_t length = 2 * (size_t)STATE_DIGITS;
  if (strlen(digits) != length || strspn(digits, "0123456789abcdef") != length)
    frame_error(f, "the seed must be an integer, or a string from pn.rngstate(), not '%.40s'",
                text);
  memcpy(seed, digits, STATE_DIGITS);
  f->engine->seed = strtoull(seed, NULL, 16);
  f->engine->draws = strtoull(digits + STATE_DIGITS, NULL, 16);
}

static int seed(Frame *f) {
  check_no_more(f, 1);
  if (lua_type(f->L, 1) == LUA_TSTRING) {
    restore_state(f, check_string(f, 1, "the seed"));
    return 0;
  }
  f->engine->seed = (uint64_t)check_integer(f, 1, "the seed");
  f->engine->draws = 0;
  return 0;
}

static int random_element(Frame *f) {
  Ins room[4 * ARITH_ROOM];
  Code code = {room, 0, COUNT_OF(room), false};
  check_no_more(f, 2);
  int args[] = {code_int(&code, I64, check_integer(f, 1, "the seed")),
                code_int(&code, I64, check_integer(f, 2, "the index"))};
  lua_pushnumber(f->L,
                 ins_word(&room[arith_random(&code, (Op)f->binding->variant, F64, args)]).f64);
  return 1;
}

static int give_source(Frame *f, const Options *o, Array *x) {
  return give_value(f, o, make_source(f->cx, x, o->dtype));
}

static int64_t check_length(Frame *f, double n) {
  if (!(n <= (double)MAX_ELEMENTS))
    frame_error(f, "the range is too long: an array has at most 2^62 elements");
  return n > 0 ? (int64_t)n : 0;
}

/* A float limit is rounded toward the start, as in a `for`. */
static int64_t integer_length(Frame *f, int64_t first, int limit, int64_t step) {
  double real = lua_tonumber(f->L, limit), whole = step > 0 ? floor(real) : ceil(real);
  if (!lua_isinteger(f->L, limit) && fabs(whole) >= 0x1p63)
    return check_length(f, (whole - (double)first) / (double)step + 1);
  int64_t last = lua_isinteger(f->L, limit) ? lua_tointeger(f->L, limit) : (int64_t)whole;
  if (step > 0 ? last < first : last > first) return 0;
  uint64_t steps = step > 0 ? ((uint64_t)last - (uint64_t)first) / (uint64_t)step
                            : ((uint64_t)first - (uint64_t)last) / (0 - (uint64_t)step);
  check_length(f, (double)steps + 1);
  return (int64_t)steps + 1;
}

static int range(Frame *f) {
  lua_State *L = f->L;
  int count = 1;
  while (count < 3 && lua_type(L, count + 1) == LUA_TNUMBER) count++;
  Options o = check_options(
      f, count + 1 + (count < 3 && lua_isnil(L, count + 1) && lua_istable(L, count + 2)), MAKES);
  double first = count > 1 ? check_number(f, 1, "first") : 1,
         step = count > 2 ? lua_tonumber(L, 3) : 1;
  int limit = count > 1 ? 2 : 1;
  double last = check_number(f, limit, "last");
  if (step == 0) frame_error(f, "the step is zero");
  if (!isfinite(first) || !isfinite(step) || isnan(last))
    frame_error(f, "first and step must be finite, and last not NaN");
  if ((count > 1 && !lua_isinteger(L, 1)) || (count > 2 && !lua_isinteger(L, 3))) {
    int64_t n = check_length(f, float_range_length(first, last, step));
    return give_source(f, &o, make_float_range(f->cx, first, last, step, n));
  }
  int64_t start = count > 1 ? lua_tointeger(L, 1) : 1, stride = count > 2 ? lua_tointeger(L, 3) : 1;
  Shape shape = shape_vector(integer_length(f, start, limit, stride));
  return give_source(f, &o, make_range(f->cx, start, stride, &shape));
}

static int linspace(Frame *f) {
  Options o = check_options(f, 4, MAKES);
  double first = check_number(f, 1, "first"), last = check_number(f, 2, "last");
  int64_t n = check_integer(f, 3, "n");
  if (n < 0) frame_error(f, "n must not be negative");
  if (n == 1 && first != last)
    frame_error(f, "one element cannot be both ends; n must be at least 2");
  if (!isfinite(first) || !isfinite(last)) frame_error(f, "first and last must be finite");
  return give_source(f, &o, make_linspace(f->cx, first, last, check_length(f, (double)n) ? n : 0));
}

static int indices(Frame *f) {
  Options o = check_options(f, 2, MAKES);
  Box box = check_box(f, 1);
  if (box.shape.rank == 0) frame_error(f, "the box must have at least one dimension");
  return give_source(f, &o, make_indices(f->cx, &box));
}

static int eachindex(Frame *f) {
  Options o = check_options(f, 2, MAKES);
  return give_source(f, &o, make_range(f->cx, 1, 1, &check_array(f, 1)->shape));
}

static int frombytes(Frame *f) {
  lua_State *L = f->L;
  Options o = check_options(f, 4, PRODUCES);
  if (lua_type(L, 1) != LUA_TSTRING)
    frame_error(f, "argument 1 must be a string, not %s", luaL_typename(L, 1));
  const Type *type = check_type(f, 2);
  if (!is_number(type)) frame_error(f, "tuples have no byte form; read each field and pn.zip them");
  int64_t bytes = (int64_t)lua_rawlen(L, 1), size = type_size(type);
  Shape shape = lua_isnil(L, 3) ? shape_vector(bytes / size) : check_shape(f, 3);
  if (bytes % size || bytes / size != shape_count(&shape))
    frame_error(f, "%" PRId64 " bytes do not make an array of %s of shape %s", bytes,
                type_name(type).at, shape_name(&shape).at);
  Array *x = array_new_interleaved(f->cx, NULL, type, &shape);
  frame_check(f, x);
  uint8_t *memory = memcpy(array_memory(x, 0), lua_tostring(L, 1), (size_t)bytes);
  for (int64_t i = 0; type == type_of(BOOL) && i < bytes; i++) memory[i] = memory[i] != 0;
  if (!is_tuple(type)) return give_uploaded(f, &o, x);
  x = array_upload(f->cx, x, arrays_place(f->cx, NULL, 0));
  return give_fresh(f, &o, array_copy(f->cx, array_deinterleaved(f->cx, x, type, &shape)));
}

const Binding make_bindings[] = {{"array", array, 0},
                                 {"zeros", filled, 0},
                                 {"ones", filled, 1},
                                 {"full", full, 0},
                                 {"rand", random_floats, OP_UNIFORM},
                                 {"randn", random_floats, OP_NORMAL},
                                 {"randint", random_integers, 0},
                                 {"seed", seed, 0},
                                 {"rngstate", rngstate, 0},
                                 {"random", random_element, OP_UNIFORM},
                                 {"randomn", random_element, OP_NORMAL},
                                 {"range", range, 0},
                                 {"linspace", linspace, 0},
                                 {"indices", indices, 0},
                                 {"eachindex", eachindex, 0},
                                 {"frombytes", frombytes, 0},
                                 {0}};
