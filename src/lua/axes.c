/* The policies go by name, so that no binding needs to know of axes unless it indexes. */
#include "lua/axes.h"

#include <inttypes.h>
#include <string.h>

#include "lua/argument.h"
#include "lua/handle.h"
#include "ops/sparse/sparse.h"

/* What a binding does about offset axes. */
typedef enum Policy {
  REFUSES,
  INDEXES,  /* by those of its first argument */
  IGNORES,  /* them */
  REDUCES,  /* ignoring them, if that gives a Lua value */
  PRESERVES /* them in its result, so they must agree */
} Policy;

static const char *const names[] = {
    [INDEXES] = " __index __newindex __call view offset axes tabulate foreach foraxes indices "
                "atomic_add atomic_min atomic_max ",
    [IGNORES] = " __len __tostring shape size ndims dtype device totable fill assign eval isarray "
                "issparse ",
    [REDUCES] =
        " reduce mapreduce fold sum prod minimum maximum extrema mean var std norm dot count "
        "any all findfirst findlast findmin findmax argmin argmax istriu istril median "
        "quantile logsumexp trapz equal isapprox ",
    [PRESERVES] = " copy to astype map mapped "};

static bool is_elementwise(const Binding *b) {
  if (b->name[0] == '_') return b->variant >= 0;
  return b->variant >= FIRST_NAMED && b->variant <= LAST_NAMED &&
         b == operator_binding((Op)b->variant);
}

static bool has_word(const char *words, const char *word) {
  size_t length = strlen(word);
  for (const char *at = words; (at = strstr(at + 1, word));)
    if (at[-1] == ' ' && at[length] == ' ') return true;
  return false;
}

static Policy policy_of(const Binding *b) {
  for (Policy policy = INDEXES; policy <= PRESERVES; policy++)
    if (has_word(names[policy], b->name)) return policy;
  return is_elementwise(b) ? PRESERVES : REFUSES;
}

bool axes_are_ignored(const Binding *binding) {
  return policy_of(binding) == PRESERVES || strcmp(binding->name, "tabulate") == 0;
}

void axes_refuse(Frame *f) {
  frame_error(f, "takes no array with offset axes; give it x:offset(), whose indices begin at 1");
}

static void push_with_axes(Frame *f, const Array *x, const int64_t *first) {
  Array y = *x;
  y.first = NULL;
  for (int d = 0; d < x->shape.rank; d++)
    if (first[d] != 1) y.first = first;
  push_array(f, &y);
}

/* A dimension of size 1 that is stretched has no say. */
static void find_common_axes(Frame *f, int count, int64_t *first) {
  Shape shape = {0};
  bool found[MAX_DIMS] = {false};
  for (int i = 1; i <= count; i++) {
    const Array *x = frame_indexed(f, i);
    frame_check(f, !x || shape_broadcast(f->cx, &shape, &x->shape));
  }
  for (int i = 1; i <= count; i++) {
    const Array *x = frame_indexed(f, i);
    for (int d = 0; x && d < x->shape.rank; d++) {
      if (x->shape.size[d] != shape.size[d]) continue;
      if (found[d] && first[d] != array_first(x, d))
        frame_error(f,
                    "the operands' axes differ: dimension %d begins at %" PRId64 " and at %" PRId64
                    "; align them with :offset",
                    d + 1, first[d], array_first(x, d));
      found[d] = true;
      first[d] = array_first(x, d);
    }
  }
}

static bool has_option(lua_State *L, int count, const char *name) {
  if (!lua_istable(L, count)) return false;
  lua_pushstring(L, name);
  bool given = lua_rawget(L, count) != LUA_TNIL;
  lua_pop(L, 1);
  return given;
}

/* Puts a plain view in the place of each argument from `from` on that has axes. */
static void strip(Frame *f, int from, int count) {
  for (int i = from; i <= count; i++) {
    const Array *x = frame_indexed(f, i);
    if (!x || !x->first) continue;
    Array plain = *x;
    plain.first = NULL;
    push_array(f, &plain);
    lua_replace(f->L, i);
  }
}

static int run_inner(lua_State *L) {
  Frame *f = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return f->binding->run(f);
}

/* Runs the binding on copies of the plain views. Those are then freed, so that they do not
   keep values alive that a write would have to protect. Returns the number of results. */
static int run_plain(Frame *f, int count) {
  lua_State *L = f->L;
  luaL_checkstack(L, 2 * count + LUA_MINSTACK, NULL);
  for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
  strip(f, 1, count);
  lua_pushcfunction(L, run_inner);
  for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
  lua_pushlightuserdata(L, f);
  lua_call(L, count + 1, LUA_MULTRET);
  for (int i = 1; i <= count; i++) {
    if (lua_rawequal(L, i, count + i) || !engine_handle(L, f->engine, i)) continue;
    for (int k = lua_gettop(L); k > 2 * count; k--)
      if (lua_rawequal(L, k, i)) lua_copy(L, count + i, k);
    if (!f->shares_arguments) engine_release(f->engine, engine_handle(L, f->engine, i));
  }
  return lua_gettop(L) - 2 * count;
}

/* Adds the axes to the first line of the text on top. */
static void add_to_heading(lua_State *L, const Array *x) {
  const char *text = lua_tostring(L, -1);
  size_t length = strcspn(text, "\n");
  luaL_Buffer b;
  luaL_buffinit(L, &b);
  luaL_addlstring(&b, text, length);
  for (int d = 0; d < x->shape.rank; d++) {
    lua_Integer first = x->first[d], last = first + x->shape.size[d] - 1;
    lua_pushfstring(L, "%s%I..%I", d ? " x " : ", with axes ", first, last);
    luaL_addvalue(&b);
  }
  luaL_addstring(&b, text + length);
  luaL_pushresult(&b);
}

int axes_run(Frame *f) {
  lua_State *L = f->L;
  Policy policy = policy_of(f->binding);
  int count = lua_gettop(L);
  int64_t first[MAX_DIMS];
  if (policy == REFUSES || policy == INDEXES) {
    f->takes_axes = policy == INDEXES;
    return f->binding->run(f);
  }
  bool has_out = has_option(L, count, "out");
  if (policy == REDUCES && (has_out || has_option(L, count, "dims"))) axes_refuse(f);
  if (policy == PRESERVES) find_common_axes(f, count, first);
  const Array *x = frame_indexed(f, 1);
  int results = run_plain(f, count);
  if (strcmp(f->binding->name, "__tostring") == 0 && x->first) add_to_heading(L, x);
  Array *result = results ? engine_handle(L, f->engine, -1) : NULL;
  if (result && policy == REDUCES) axes_refuse(f);
  if (!result || policy != PRESERVES || has_out) return results;
  if (is_sparse(result)) axes_refuse(f);
  push_with_axes(f, result, first);
  if (!f->shares_arguments) engine_release(f->engine, result);
  return 1;
}

static int offset(Frame *f) {
  const Array *x = check_array(f, 1);
  check_no_more(f, 2);
  if (is_sparse(x)) frame_error(f, "a sparse array has no views; convert it with :todense()");
  int rank = x->shape.rank;
  Shape given = lua_isnoneornil(f->L, 2) ? shape_vector(1) : check_sizes(f, 2, "the first index");
  if (!lua_istable(f->L, 2))
    for (int d = 1; d < rank; d++) given.size[d] = given.size[0];
  else if (given.rank != rank)
    frame_error(f, "an array of shape %s takes one integer, or a list of %d",
                shape_name(&x->shape).at, rank);
  for (int d = 0; d < rank; d++)
    if (given.size[d] <= -MAX_ELEMENTS || given.size[d] >= MAX_ELEMENTS)
      frame_error(f, "a first index must lie between -2^62 and 2^62");
  push_with_axes(f, x, given.size);
  return 1;
}

static int axes(Frame *f) {
  const Array *x = check_array(f, 1);
  check_no_more(f, 1);
  lua_createtable(f->L, x->shape.rank, 0);
  for (int d = 0; d < x->shape.rank; d++) {
    push_shape(f->L, &(Shape){2, {array_first(x, d), array_first(x, d) + x->shape.size[d] - 1}});
    lua_rawseti(f->L, -2, d + 1);
  }
  return 1;
}

const Binding axes_bindings[] = {{"offset", offset, 0}, {"axes", axes, 0}, {0}};
