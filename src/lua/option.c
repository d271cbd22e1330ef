/* Tables of options, and the `out` that many functions take. */
#include <string.h>

#include "array/view.h"
#include "array/write.h"
#include "lua/argument.h"
#include "lua/axes.h"
#include "lua/element.h"

#define OPTION_STRING(name) #name,
static const char *const names[OPTIONS] = {OPTION_NAMES(OPTION_STRING)};

static const char *const habits[][2] = {
    {"axis", "; use dims, which counts from 1"},
    {"dim", "; use dims"},
    {"keepdims", "; reduced dimensions always stay, and :dropdims removes them"},
    {"initial", "; use init"},
    {"type", "; use dtype"},
    {"skipna", "; use skipnan"},
    {"ddof", "; use corrected"}};

const char *option_hint(const char *name) {
  for (int k = 0; k < COUNT_OF(habits); k++)
    if (strcmp(name, habits[k][0]) == 0) return habits[k][1];
  return "";
}

static _Noreturn void refuse_option(Frame *f, uint64_t allowed) {
  char list[256] = "";
  const char *name = luaL_tolstring(f->L, -2, NULL), *hint = option_hint(name);
  for (Option o = 0; o < OPTIONS; o++)
    if (allowed >> o & 1)
      snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "",
               names[o]);
  frame_error(f, "unknown option '%.40s'%s (it takes %s)", name, hint, *list ? list : "none");
}

static Option find_option(Frame *f, uint64_t allowed) {
  const char *name = lua_type(f->L, -2) == LUA_TSTRING ? lua_tostring(f->L, -2) : "";
  for (uint64_t rest = allowed; rest; rest &= rest - 1)
    if (strcmp(name, names[__builtin_ctzll(rest)]) == 0) return (Option)__builtin_ctzll(rest);
  refuse_option(f, allowed);
}

static _Noreturn void refuse_options(Frame *f, int index, uint64_t allowed) {
  const char *hint = "";
  if (lua_type(f->L, index) == LUA_TNUMBER && allowed & TAKES(dims))
    hint = "; name a dimension as {dims = 1}";
  else if (lua_type(f->L, index) == LUA_TNUMBER && allowed & TAKES(dtype) && index == 2 &&
           lua_type(f->L, 1) == LUA_TNUMBER)
    hint = "; a shape is one list, as in {3, 4}";
  else if (lua_type(f->L, index) == LUA_TSTRING && allowed & TAKES(dtype))
    hint = "; name a type as {dtype = \"f32\"}";
  frame_error(f, "argument %d must be a table of options, not %s%s", index,
              luaL_typename(f->L, index), hint);
}

static int64_t read_hint(Frame *f, const Options *o, Option option, int64_t least) {
  int64_t v = o->at[option] ? check_integer(f, o->at[option], names[option]) : 0;
  if (o->at[option] && v < least)
    frame_error(f, "%s must be at least %d", names[option], (int)least);
  return o->at[option] ? clamp64(v, 1, MAX_ELEMENTS) : 0;
}

static void read_common(Frame *f, Options *o) {
  Hints *hints = &f->cx->hints;
  hints->block_size = read_hint(f, o, OPTION_block_size, 1);
  hints->switch_below = read_hint(f, o, OPTION_switch_below, 0);
  if (GIVEN(o, device)) o->device = check_device(f, GIVEN(o, device));
  if (GIVEN(o, dtype)) o->dtype = check_type(f, GIVEN(o, dtype));
  if (!GIVEN(o, out)) return;
  o->out = frame_indexed(f, GIVEN(o, out));
  if (o->out && o->out->first && !axes_are_ignored(f->binding)) axes_refuse(f);
  if (!o->out) frame_error(f, "out must be an array, not %s", luaL_typename(f->L, GIVEN(o, out)));
  Device *home = array_device(o->out);
  frame_check(f, !home || !o->device || device_agrees(f->cx, o->device, home));
  if (home) o->device = home;
}

Options check_transfer_options(Frame *f, int index, uint64_t allowed) {
  lua_State *L = f->L;
  Options o = {0};
  if (lua_gettop(L) < index) {
    lua_settop(L, index);
    return o;
  }
  if (!lua_isnil(L, index) && !lua_istable(L, index)) refuse_options(f, index, allowed);
  check_no_more(f, index);
  if (lua_isnil(L, index)) return o;
  luaL_checkstack(L, OPTIONS + LUA_MINSTACK, NULL);
  for (lua_pushnil(L); lua_next(L, index); lua_insert(L, -2))
    o.at[find_option(f, allowed)] = lua_gettop(L) - 1;
  read_common(f, &o);
  return o;
}

Options check_options(Frame *f, int index, uint64_t allowed) {
  Options o = check_transfer_options(f, index, allowed);
  if (o.device) f->cx->hints.device = o.device;
  return o;
}

bool option_flag(Frame *f, const Options *o, Option option, bool otherwise) {
  int at = o->at[option];
  if (at && !lua_isboolean(f->L, at))
    frame_error(f, "%s must be true or false, not %s", names[option], luaL_typename(f->L, at));
  return at ? lua_toboolean(f->L, at) : otherwise;
}

/* Dimensions of size 1 at the end make no difference. */
void check_out(Frame *f, const Options *o, const Shape *shape) {
  for (int d = 0; o->out && d < MAX_DIMS; d++)
    if (shape_size(&o->out->shape, d) != shape_size(shape, d))
      frame_error(f, "out has shape %s, but the result has shape %s", shape_name(&o->out->shape).at,
                  shape_name(shape).at);
}

static int give(Frame *f, const Options *o, const Array *result,
                bool (*write)(Context *, const Array *, const Array *)) {
  if (!o->out) return push_array(f, result);
  frame_check(f, result);
  check_out(f, o, &result->shape);
  frame_check(f, write(f->cx, o->out, array_broadcast(f->cx, result, &o->out->shape)));
  lua_pushvalue(f->L, GIVEN(o, out));
  return 1;
}

int give_value(Frame *f, const Options *o, const Array *result) {
  return give(f, o, result, array_assign);
}
int give_fresh(Frame *f, const Options *o, const Array *result) {
  return give(f, o, result, array_deliver);
}
