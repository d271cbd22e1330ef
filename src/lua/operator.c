#include "lua/operator.h"

#include "lua/element.h"
#include "lua/function.h"
#include "lua/translate/translate.h"

const Array *check_init(Frame *f, int index, const Options *o) {
  return index ? check_value(f, index, o->dtype) : NULL;
}

const Array *check_weights(Frame *f, int index, const Array *x) {
  const Array *weights = frame_array(f, index);
  if (!weights && lua_type(f->L, index) == LUA_TNUMBER) weights = check_operand(f, index);
  if (!weights)
    frame_error(f, "weights must be an array, not %s%s", luaL_typename(f->L, index),
                lua_istable(f->L, index) ? "; make one with pn.array" : "");
  if (!is_number(weights->type) || is_complex(weights->type))
    frame_error(f, "weights must be real numbers, not %s", type_name(weights->type).at);
  for (int d = 0; d < weights->shape.rank; d++)
    if (weights->shape.size[d] != 1 && weights->shape.size[d] != shape_size(&x->shape, d))
      frame_error(f, "weights of shape %s do not broadcast to shape %s",
                  shape_name(&weights->shape).at, shape_name(&x->shape).at);
  return weights;
}

Operator named_operator_for(Frame *f, const Combiner *named, const Options *o, const Array *x,
                            const Array *init) {
  Operator op;
  frame_check(f, x && operator_named(f->cx, named, x->type, init, o->dtype, &op));
  return op;
}

static const Combiner *check_name(Frame *f, int index) {
  const Combiner *named =
      lua_type(f->L, index) == LUA_TSTRING ? combiner_named(lua_tostring(f->L, index)) : NULL;
  if (!named)
    frame_error(f,
                "op must be a function or one of \"+\", \"*\", \"min\", \"max\", \"&\", \"|\" and "
                "\"xor\", not %.40s",
                lua_isstring(f->L, index) ? lua_tostring(f->L, index) : luaL_typename(f->L, index));
  return named;
}

/* The result must give each scalar of the accumulator, which a `dtype` fixes. */
static const Type *promote(Frame *f, const Type *value, const Type *result, bool fixed) {
  const Type *type = NULL;
  if (type_congruent(value, result)) {
    type = fixed ? value : type_promote(f->cx, value, result);
    frame_check(f, type);
  }
  bool settles = type && type_same_form(type, result);
  for (int k = 0; settles && k < type->width; k++)
    settles = result->scalars[k] != BOOL || type->scalars[k] == BOOL;
  if (!settles)
    frame_error(
        f, "the type of op never settles: given %s it returns %s, and it must return what it takes",
        type_name(value).at, type_name(result).at);
  return type;
}

/* Promotion only goes up, so this ends. With no `item`, the right operand is a value too. */
static Operator infer_types(Frame *f, int index, const Options *o, const Array *x,
                            const Type *value, const Type *item, Order order) {
  for (;;) {
    Signature s = option_signature(f, o, &x, 1);
    s.count = 2;
    s.types[0] = value;
    s.types[1] = item ? item : value;
    luaL_checkstack(f->L, LUA_MINSTACK, NULL);
    const Closure *closure = translate(f, index, &s);
    const Type *next = promote(f, value, closure->function->result, o->dtype != NULL);
    if (next == value) return (Operator){NULL, closure, value, s.types[1], order};
    value = next;
  }
}

Operator check_operator(Frame *f, int index, const Options *o, const Array *x, const Array *init,
                        Order order) {
  frame_check(f, x);
  if (!lua_isfunction(f->L, index)) return named_operator_for(f, check_name(f, index), o, x, init);
  const Type *value = o->dtype ? o->dtype : accumulator_type(f->cx, x->type, true, init);
  frame_check(f, value);
  return infer_types(f, index, o, x, value, NULL, order);
}

Operator check_folder(Frame *f, int index, const Options *o, const Array *x, const Array *init) {
  if (lua_isfunction(f->L, index))
    return infer_types(f, index, o, x, o->dtype ? o->dtype : init->type, x->type, SEQUENTIAL);
  Operator op = named_operator_for(f, check_name(f, index), o, x, init);
  op.order = SEQUENTIAL;
  return op;
}

typedef struct Attempt {
  Frame *f;
  const Options *o;
  const Array *x, *init;
} Attempt;

static int try_on_booleans(lua_State *L) {
  const Attempt *a = lua_touserdata(L, 2);
  check_folder(a->f, 1, a->o, a->x, a->init);
  return 0;
}

/* Where one of `init` and the elements is boolean and the other a number, promotion would make a
   true 0 of false. So it is only for a function that cannot take booleans, such as a sum. */
static bool takes_booleans(Frame *f, int index, const Options *o, const Array *x,
                           const Array *init) {
  Options own = {.dtype = o->dtype};
  Attempt attempt = {f, &own, x, init};
  lua_pushcfunction(f->L, try_on_booleans);
  lua_pushvalue(f->L, index);
  lua_pushlightuserdata(f->L, &attempt);
  int status = lua_pcall(f->L, 2, 0, 0);
  if (status == LUA_OK) return true;
  if (!f->raised || f->out_of_memory) lua_error(f->L);
  f->raised = false;
  lua_pop(f->L, 1);
  return false;
}

/* Whether the state of a scan cannot be had by promoting the elements. */
static bool is_own_type(Frame *f, int index, const Options *o, const Array *x, const Array *init,
                        Order order) {
  if (!type_congruent(init->type, x->type)) return true;
  bool mixes = false;
  for (int k = 0; init->type->width == x->type->width && k < x->type->width; k++)
    mixes |= (init->type->scalars[k] == BOOL) != (x->type->scalars[k] == BOOL);
  return mixes && order == SEQUENTIAL && takes_booleans(f, index, o, x, init);
}

Operator check_scanner(Frame *f, int index, const Options *o, const Array *x, const Array *init,
                       Order order) {
  if (!init || !lua_isfunction(f->L, index) || !is_own_type(f, index, o, x, init, order))
    return check_operator(f, index, o, x, init, order);
  if (order != SEQUENTIAL)
    frame_error(f,
                "an associative op takes two of one type, but init is %s and the elements are %s",
                type_name(init->type).at, type_name(x->type).at);
  return check_folder(f, index, o, x, init);
}
