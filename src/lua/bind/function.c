/* Maps and loops. */
#include "lua/function.h"

#include <stdlib.h>
#include <string.h>

#include "array/record.h"
#include "array/view.h"
#include "array/write.h"
#include "lua/define.h"
#include "lua/element.h"
#include "ops/sparse/sparse.h"

Scalar option_precision(Frame *f, const Options *o) {
  if (!GIVEN(o, precision)) return o->dtype == type_of(F64) ? F64 : BOOL;
  const char *name = check_string(f, GIVEN(o, precision), "precision");
  if (strcmp(name, "f32") != 0 && strcmp(name, "f64") != 0)
    frame_error(f, "precision must be \"f32\" or \"f64\", not '%.40s'", name);
  return strcmp(name, "f32") == 0 ? F32 : F64;
}

Signature option_signature(Frame *f, const Options *o, const Array *const *arrays, int count) {
  Signature s = {.real = option_precision(f, o),
                 .fastmath = option_flag(f, o, OPTION_fastmath, false)};
  Device *device;
  if (GIVEN(o, capacity)) {
    int64_t capacity = check_integer(f, GIVEN(o, capacity), "capacity");
    if (capacity < 1 || capacity > MAX_CAPACITY)
      frame_error(f, "capacity must be from 1 to %d", MAX_CAPACITY);
    s.capacity = (int)capacity;
  }
  frame_check(f, arrays_device(f->cx, arrays, count, &device));
  s.lacks_f64 = device && !device->target.f64;
  return s;
}

/* A function that is called for each element of some operands, which broadcast. */
typedef struct Mapping {
  int function; /* its stack index */
  const Options *options;
  bool over_box, writes;
  int count;
  const Array *operands[MAX_ARGUMENTS + DRAW_INPUTS];
} Mapping;

static Mapping mapping_of(Frame *f, int function, const Options *o, const Array *const *operands,
                          int count) {
  Mapping m = {function, o, .count = count};
  check_function(f, function);
  for (int k = 0; k < count; k++) {
    frame_check(f, operands[k]);
    m.operands[k] = operands[k];
  }
  return m;
}

static Shape joint_shape(Frame *f, const Mapping *m) {
  Shape shape = {0};
  for (int k = 0; k < m->count; k++)
    frame_check(f, shape_broadcast(f->cx, &shape, &m->operands[k]->shape));
  return shape;
}

/* A complex one is a node that joins two real ones. */
static bool is_lua_number(const Array *x) {
  const Node *n = x->storage ? x->storage->node : NULL;
  return !x->storage ||
         (is_complex(x->type) && n && n->op == OP_ZIP && !n->operands[0].array.storage);
}

static const Closure *translate_for(Frame *f, const Mapping *m) {
  Signature s = option_signature(f, m->options, m->operands, m->count);
  s.count = m->count;
  s.over_box = m->over_box;
  s.writes = m->writes;
  s.may_draw = true;
  for (int k = 0; k < m->count; k++) {
    s.types[k] = m->operands[k]->type;
    s.weak |= (uint32_t)is_lua_number(m->operands[k]) << k;
  }
  return translate(f, m->function, &s);
}

/* A draw is fixed by the seed and the element's linear index, which become operands. */
static void add_draw_operands(Frame *f, Mapping *m) {
  Shape shape = joint_shape(f, m);
  Word seed = {option_seed(f, m->options)};
  m->operands[m->count + DRAW_SEED] = array_number(f->cx, I64, seed);
  m->operands[m->count + DRAW_INDEX] = make_range(f->cx, 1, 1, &shape);
  m->count += DRAW_INPUTS;
  f->engine->draws += !GIVEN(m->options, seed);
}

/* Where floats are f32, Lua's are rounded on the host, so that the kernel needs no f64. */
static const Closure *prepare(Frame *f, Mapping *m) {
  const Closure *closure = translate_for(f, m);
  bool rounded = false;
  for (int k = 0; k < m->count && closure->real == F32; k++) {
    const Array *x = m->operands[k];
    if (!is_lua_number(x) || type_domain(x->type) != F64) continue;
    Word parts[2];
    for (int j = 0; j < x->type->width; j++)
      parts[j] =
          word_real(F32, (x->storage ? &x->storage->node->operands[j].array : x)->number.f64);
    m->operands[k] = array_constant(f->cx, x->storage ? &type_c64 : type_of(F32), parts);
    frame_check(f, m->operands[k]);
    rounded = true;
  }
  if (rounded) closure = translate_for(f, m);
  if (closure->function->draws) add_draw_operands(f, m);
  return closure;
}

bool option_translates(Frame *f, const Options *o) {
  const char *setting = getenv("PERILUNE_TRANSLATE");
  return option_flag(f, o, OPTION_translate, !setting || strcmp(setting, "0") != 0);
}

/* Lua's generator, while it is lent to the elements of a call in plain Lua. */
typedef struct Loan {
  uint64_t *state; /* NULL if the host has no math.random */
  uint64_t before[GENERATOR_WORDS], given[GENERATOR_WORDS], seed;
  uint64_t *stream; /* moves on at the first draw, unless it is NULL */
} Loan;

/* Gives the generator to the element at an index, or with none, back to Lua. */
static int lend_generator(lua_State *L) {
  Loan *loan = lua_touserdata(L, lua_upvalueindex(1));
  if (!loan->state) return 0;
  if (loan->stream && memcmp(loan->state, loan->given, sizeof loan->given) != 0) {
    ++*loan->stream;
    loan->stream = NULL;
  }
  if (lua_isinteger(L, 1)) random_first_state(loan->seed, lua_tointeger(L, 1), loan->given);
  else memcpy(loan->given, loan->before, sizeof loan->given);
  memcpy(loan->state, loan->given, sizeof loan->given);
  return 0;
}

/* The state is the upvalue of math.random, which the closure keeps alive. */
static void push_lender(Frame *f, const Options *o) {
  lua_State *L = f->L;
  Loan *loan = lua_newuserdatauv(L, sizeof *loan, 0);
  int top = lua_gettop(L);
  *loan = (Loan){.seed = option_seed(f, o), .stream = GIVEN(o, seed) ? NULL : &f->engine->draws};
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, "math") == LUA_TTABLE && lua_getfield(L, -1, "random") &&
      translate_is_random(f, -1) && lua_getupvalue(L, -1, 1) &&
      lua_rawlen(L, -1) == sizeof loan->before) {
    loan->state = lua_touserdata(L, -1);
    memcpy(loan->before, loan->state, sizeof loan->before);
    memcpy(loan->given, loan->state, sizeof loan->given);
  }
  lua_copy(L, -1, top + 1);
  lua_settop(L, top + 1);
  lua_pushcclosure(L, lend_generator, 2);
}

/* Calls the function in plain Lua, and gives its results unless it is a loop's. */
static const Array *call_plainly(Frame *f, const Mapping *m) {
  lua_State *L = f->L;
  Shape shape = joint_shape(f, m);
  luaL_checkstack(L, LUA_MINSTACK + MAX_ARGUMENTS, NULL);
  define_push_library(f);
  lua_pushvalue(L, m->function);
  push_lender(f, m->options);
  push_shape(L, &shape);
  Scalar real = option_precision(f, m->options);
  if (m->writes) lua_pushnil(L);
  else lua_pushstring(L, real == BOOL ? "any" : scalar_names[real]);
  for (int k = 0; k < m->count; k++) {
    const Array *x = m->operands[k];
    if (x->storage) push_array(f, array_broadcast(f->cx, x, &shape));
    else push_element(f, x->type, &x->number);
  }
  run_part(L, "src/lua/plain.lua", 5 + m->count);
  if (!lua_isnil(L, -1) && !engine_handle(L, f->engine, -1)) define_raise(f);
  return frame_array(f, lua_gettop(L));
}

/* The registry has this key while a loop runs in plain Lua. */
static const char plain_loop_key;

static int run_plain_loop(lua_State *L) {
  Frame *f = lua_touserdata(L, -1);
  call_plainly(f, lua_touserdata(L, -2));
  return 0;
}

static void loop_plainly(Frame *f, Mapping *m) {
  lua_State *L = f->L;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &plain_loop_key);
  lua_pushboolean(L, true);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &plain_loop_key);
  lua_pushcfunction(L, run_plain_loop);
  lua_pushvalue(L, m->function);
  lua_pushlightuserdata(L, m);
  lua_pushlightuserdata(L, f);
  m->function = 1;
  int status = lua_pcall(L, 3, 1, 0);
  lua_insert(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &plain_loop_key);
  if (status != LUA_OK) lua_error(L);
}

static void check_result(Frame *f, const Type *dtype, const Type *result) {
  if (dtype && !type_congruent(dtype, result))
    frame_error(f, "dtype is %s, but the function returns %s", type_name(dtype).at,
                type_name(result).at);
  frame_check(f, !dtype || type_check_conversion(f->cx, result, dtype));
}

static Array *map_over(Frame *f, Mapping *m, const Type *dtype, bool live) {
  if (!option_translates(f, m->options)) {
    const Array *results = call_plainly(f, m);
    check_result(f, dtype, results->type);
    return array_convert(f->cx, results, dtype ? dtype : results->type, false);
  }
  const Closure *closure = prepare(f, m);
  const Type *result = closure->function->result;
  check_result(f, dtype, result);
  bool converts_here = dtype && type_same_form(dtype, result) && !is_half(dtype);
  Formula formula = {.closure = closure, .type = converts_here ? dtype : result, .live = live};
  Array *x = node_new(f->cx, &formula, m->operands, m->count);
  return dtype && !converts_here ? array_convert(f->cx, x, dtype, live) : x;
}

Array *map_function(Frame *f, int index, const Options *o, const Type *dtype, bool live,
                    const Array *const *operands, int count) {
  Mapping m = mapping_of(f, index, o, operands, count);
  return map_over(f, &m, dtype, live);
}

const Array *check_mask(Frame *f, Options *o, uint64_t allowed) {
  const Array *x = check_array(f, 1);
  bool tests = lua_isfunction(f->L, 2);
  *o = check_options(f, 2 + tests, allowed | (tests ? MAPS : 0));
  if (tests) x = map_function(f, 2, o, NULL, true, &x, 1);
  frame_check(f, x);
  if (x->type == type_of(BOOL)) return x;
  if (tests) frame_error(f, "the predicate must return a boolean, not %s", type_name(x->type).at);
  frame_error(
      f, "needs a bool array or a predicate, but the elements are %s; compare first, as in x:ne(0)",
      type_name(x->type).at);
}

/* Those before the function. Returns how many there are. */
static int check_operands(Frame *f, const Array **operands) {
  int count = 0;
  while (count < lua_gettop(f->L) && !lua_isfunction(f->L, count + 1)) count++;
  if (count == lua_gettop(f->L)) frame_error(f, "needs a function after its operands");
  if (count == 0)
    frame_error(f, "the operands come first, then the function: x:%s(f)", f->binding->name);
  if (count > MAX_ARGUMENTS) frame_error(f, "takes at most %d operands", MAX_ARGUMENTS);
  for (int k = 0; k < count; k++) operands[k] = check_operand(f, k + 1);
  return count;
}

/* A result may leave out named fields of `out`. */
static const Array *complete(Frame *f, const Options *o, const Array *result) {
  if (!result || !o->out) return result;
  check_out(f, o, &result->shape);
  return record_complete(f->cx, result, o->out);
}

static int map(Frame *f) {
  const Array *operands[MAX_ARGUMENTS];
  bool wrapper = f->binding->variant;
  int count = check_operands(f, operands);
  Options o =
      check_options(f, count + 2, COMPUTES | MAPS | TAKES(dtype) | (wrapper ? 0 : TAKES(out)));
  Mapping m = mapping_of(f, count + 1, &o, operands, count);
  Array *result = map_over(f, &m, o.dtype, wrapper || o.out);
  if (result && wrapper) result->storage->source = true;
  const Array *whole = wrapper || !option_translates(f, &o)
                           ? result
                           : sparse_broadcast(f->cx, result, m.operands, m.count, !o.out);
  return give_value(f, &o, complete(f, &o, whole));
}

static int mapnz(Frame *f) {
  const Array *operands[MAX_ARGUMENTS];
  int count = check_operands(f, operands);
  const Array *x = check_sparse(f, 1);
  Options o = check_options(f, count + 2, COMPUTES | MAPS | TAKES(dtype));
  frame_check(f, sparse_align(f->cx, operands, count));
  const Array *values = map_function(f, count + 1, &o, o.dtype, true, operands, count);
  return push_array(f, sparse_refill(f->cx, x, values));
}

static int tabulate(Frame *f) {
  const Array *axes[MAX_DIMS];
  Options o = check_options(f, 3, COMPUTES | MAPS | TAKES(dtype) | TAKES(out));
  Box box = check_box(f, 1);
  for (int d = 0; d < box.shape.rank; d++) axes[d] = make_axis(f->cx, &box, d);
  Mapping m = mapping_of(f, 2, &o, axes, box.shape.rank);
  m.over_box = true;
  return give_value(f, &o, complete(f, &o, map_over(f, &m, o.dtype, o.out != NULL)));
}

/* A loop over an array runs where that lives, even if the body captures nothing there. */
static int run_loop(Frame *f, int index, const Options *o, const Box *box) {
  const Array *axes[MAX_DIMS], *x = frame_array(f, 1);
  Device *device;
  frame_check(f, arrays_device(f->cx, &x, 1, &device));
  for (int d = 0; d < box->shape.rank; d++)
    axes[d] = array_at(f->cx, make_axis(f->cx, box, d), device);
  Mapping m = mapping_of(f, index, o, axes, box->shape.rank);
  m.over_box = m.writes = true;
  if (!option_translates(f, o)) {
    loop_plainly(f, &m);
    return 0;
  }
  const Closure *body = prepare(f, &m);
  frame_check(f, array_loop(f->cx, body, &box->shape, m.operands, m.count, NULL));
  return 0;
}

static int foreach_in_box(Frame *f) {
  Options o = check_options(f, 3, COMPUTES | MAPS);
  Box box = check_box(f, 1);
  return run_loop(f, 2, &o, &box);
}

static int foreachindex(Frame *f) {
  Options o = check_options(f, 3, COMPUTES | MAPS);
  Box box = box_of(&(Shape){1, {array_count(check_array(f, 1))}});
  return run_loop(f, 2, &o, &box);
}

static int foraxes(Frame *f) {
  Options o = check_options(f, 4, COMPUTES | MAPS);
  const Array *x = check_array(f, 1);
  int d = check_dimension(f, 2, x->shape.rank, "the dimension");
  Box box = {shape_vector(x->shape.size[d]), {array_first(x, d)}};
  return run_loop(f, 3, &o, &box);
}

/* Only a loop under `translate = false` calls this, one element at a time. */
static int atomic(Frame *f) {
  lua_State *L = f->L;
  Op op = f->binding->variant == OP_ATOMIC_MIN ? OP_MIN : OP_MAX;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &plain_loop_key) == LUA_TNIL)
    frame_error(f, "works only inside foreach, foreachindex and foraxes");
  const Array *x = check_array(f, 1), *v = check_value(f, 3, x->type);
  lua_pushvalue(L, 2);
  lua_gettable(L, 1);
  const Array *old = check_value(f, lua_gettop(L), x->type);
  lua_pushvalue(L, 2);
  push_element_of(
      f, array_binary(f->cx, f->binding->variant == OP_ATOMIC_ADD ? OP_ADD : op, old, v), 0);
  lua_settable(L, 1);
  return 1;
}

const Binding function_bindings[] = {{"map", map, false},
                                     {"mapped", map, true},
                                     {"mapnz", mapnz, 0},
                                     {"tabulate", tabulate, 0},
                                     {"foreach", foreach_in_box, 0},
                                     {"foreachindex", foreachindex, 0},
                                     {"foraxes", foraxes, 0},
                                     {"atomic_add", atomic, OP_ATOMIC_ADD},
                                     {"atomic_min", atomic, OP_ATOMIC_MIN},
                                     {"atomic_max", atomic, OP_ATOMIC_MAX},
                                     {0}};
