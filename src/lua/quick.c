/*
** Each shortcut reads its arguments straight from the stack, and declines before it changes
** anything. The one step that can raise, making the result's handle, comes before the work.
*/
#include "lua/quick.h"

#include <string.h>

#include "array/eager.h"
#include "array/write.h"
#include "base/guard.h"
#include "base/watch.h"
#include "lua/handle.h"
#include "ops/reduce/small.h"

#define SPARES lua_upvalueindex(UP_SPARES)

/* Keeps a general case from giving the commonest one its large frame. */
#define OUT_OF_LINE __attribute__((noinline))

/* Runs the binding on the first `count` values. */
static int decline(lua_State *L, int count) {
  lua_settop(L, count);
  return engine_consume(L, peek_upvalue(L, UP_BINDING));
}

/* The handle of an array that is not freed, sparse, offset, or in a host's reach; else NULL. */
static inline Handle *to_ordinary(const Engine *e, const LuaValue *v) {
  Handle *h = peek_userdata(v, e->metatable);
  const Storage *s = h && e->open ? h->array.storage : NULL;
  return s && !h->array.first && !s->loan && !s->format && !(s->node && s->node->eager) ? h : NULL;
}

/* Gives the type of a Lua number or boolean, and for any other value SCALARS. */
static inline Scalar to_scalar(const LuaValue *v, Word *w) {
  if (v->tag == PEEK_TRUE || v->tag == PEEK_FALSE) {
    w->i = v->tag == PEEK_TRUE;
    return BOOL;
  }
  if (v->tag != PEEK_INTEGER && v->tag != PEEK_FLOAT) return SCALARS;
  w->i = v->integer;
  return v->tag == PEEK_INTEGER ? I64 : F64;
}

/* Reads {} or {first, last}, as bounds from 0. */
static inline bool read_slice(const LuaValue *v, int64_t size, int64_t *first, int64_t *last) {
  const LuaValue *bounds;
  int64_t count = peek_list(v, &bounds);
  *first = 0;
  *last = size - 1;
  if (count != 2) return count == 0;
  if (!peek_integer(&bounds[0], first) || !peek_integer(&bounds[1], last)) return false;
  *first += *first < 0 ? size : -1;
  *last += *last < 0 ? size : -1;
  if (*last < *first) {
    *first = 0;
    *last = -1;
  }
  return *first >= 0 && *last < size;
}

/* The view by one subscript for each dimension. */
static bool select_view(const Array *x, const LuaValue *subscripts, Array *view) {
  *view = *x;
  view->shape.rank = 0;
  for (int d = 0; d < x->shape.rank; d++) {
    int64_t size = x->shape.size[d], first, last;
    if (peek_integer(&subscripts[d], &first)) {
      first += first < 0 ? size : -1;
      if (first < 0 || first >= size) return false;
    } else {
      if (!read_slice(&subscripts[d], size, &first, &last)) return false;
      view->shape.size[view->shape.rank] = last - first + 1;
      view->layout.stride[view->shape.rank++] = x->layout.stride[d];
    }
    view->layout.offset += first * x->layout.stride[d];
  }
  return true;
}

/* The same by a key in braces. One of integers alone is no view. */
static bool select_by_key(const Array *x, const LuaValue *key, Array *view) {
  const LuaValue *subscripts = NULL;
  return peek_list(key, &subscripts) == x->shape.rank && select_view(x, subscripts, view) &&
         view->shape.rank > 0;
}

/* The position of an element, by one index for each dimension. */
static inline bool locate(const Array *x, const LuaValue *indices, int64_t *position) {
  *position = x->layout.offset;
  for (int d = 0; d < x->shape.rank; d++) {
    int64_t i;
    if (!peek_integer(&indices[d], &i) || i < 1 || i > x->shape.size[d]) return false;
    *position += (i - 1) * x->layout.stride[d];
  }
  return true;
}

/* The same by a key: a linear index, or a list. */
static inline bool locate_by_key(const Array *x, const LuaValue *key, int64_t *position) {
  const LuaValue *indices = NULL;
  int64_t i;
  if (key->tag == PEEK_TABLE)
    return peek_list(key, &indices) == x->shape.rank && locate(x, indices, position);
  if (x->shape.rank == 1) return locate(x, key, position);
  if (!peek_integer(key, &i) || i < 1 || i > array_count(x)) return false;
  *position = layout_locate(&x->shape, &x->layout, i - 1);
  return true;
}

/* Whether an element can be reached by its address. An f32 has to be converted, which the host's
   floating-point mode could change. */
static inline bool is_addressable(const Array *x) {
  const Storage *s = x->storage;
  return s->buffer && s->device && is_cpu(s->device) && !is_tuple(s->type) &&
         (array_scalar(x) != F32 || guard_mode_is_default());
}

static inline void *address_of(const Array *x, int64_t position) {
  return (char *)x->storage->buffer->address + position * scalar_size(array_scalar(x));
}

static inline void push_scalar_at(lua_State *L, Scalar t, const void *at) {
  if (t == F64) lua_pushnumber(L, *(const double *)at);
  else if (t == I64) lua_pushinteger(L, *(const int64_t *)at);
  else if (t == F32) lua_pushnumber(L, *(const float *)at);
  else if (t == I32) lua_pushinteger(L, *(const int32_t *)at);
  else if (t == U8) lua_pushinteger(L, *(const uint8_t *)at);
  else if (t == BOOL) lua_pushboolean(L, *(const uint8_t *)at);
  else lua_pushinteger(L, word_load(t, at).i);
}

static inline bool set_element(Engine *e, const Array *x, int64_t position, const LuaValue *v) {
  Word w;
  Scalar t = array_scalar(x), given = to_scalar(v, &w);
  if (given == SCALARS || !is_addressable(x) || x->readonly || x->storage->readers) return false;
  if (given != t && (is_float(t) || is_float(given)) && !guard_mode_is_default()) return false;
  if (given != t && !number_admit(&e->cx, given, &w, t)) return false;
  if (scalar_size(t) == sizeof w) *(Word *)address_of(x, position) = w;
  else if (scalar_size(t) == sizeof(uint32_t)) *(uint32_t *)address_of(x, position) = (uint32_t)w.u;
  else memcpy(address_of(x, position), &w, (size_t)scalar_size(t));
  return true;
}

/* For a call that is done with the array at a stack index. */
static inline void finish_with(lua_State *L, Engine *e, Handle *h, int index) {
  if ((h->last_use || h->array.storage->node) && handle_take(L, h))
    handle_drop(L, e, h, index, SPARES);
}

/* This can run finalizers, which may free an argument. A temporary pays for the collector too, as
   it may live on: `eval` returns it. */
static Handle *push_result(lua_State *L, Engine *e, const uint32_t *last_use) {
  collector_pace(L, e);
  return last_use ? handle_reuse(L, e, SPARES) : handle_new(L, e);
}

static int push_view(lua_State *L, Engine *e, Handle *parent, const Array *view, int count) {
  const uint32_t *last_use = lookahead_last_use(L, e);
  Handle *result = push_result(L, e, last_use);
  if (!parent->array.storage) return decline(L, count);
  handle_fill(e, result, view);
  result->last_use = last_use;
  finish_with(L, e, parent, 1);
  return 1;
}

static OUT_OF_LINE int index_any(lua_State *L) {
  const LuaValue *stack = peek_stack(L);
  int count = peek_top(L);
  if (count != 2) return decline(L, count);
  if (stack[2].tag == PEEK_SHORT_STRING) {
    lua_pushvalue(L, 2);
    return lua_rawget(L, lua_upvalueindex(UP_METHODS)) != LUA_TNIL ? 1 : decline(L, count);
  }
  Engine *e = peek_upvalue(L, UP_ENGINE);
  Handle *h = to_ordinary(e, &stack[1]);
  int64_t position;
  Array view;
  if (!h) return decline(L, count);
  if (!locate_by_key(&h->array, &stack[2], &position))
    return select_by_key(&h->array, &stack[2], &view) ? push_view(L, e, h, &view, count)
                                                      : decline(L, count);
  if (!is_addressable(&h->array)) return decline(L, count);
  push_scalar_at(L, array_scalar(&h->array), address_of(&h->array, position));
  finish_with(L, e, h, 1);
  return 1;
}

/* What scalar loops mostly use: the address of `x[i]`, for a stored vector of f64.
   Otherwise NULL. */
static inline double *find_double(lua_State *L, int count, bool writes) {
  const LuaValue *stack = peek_stack(L);
  if (peek_top(L) != count || stack[2].tag != PEEK_INTEGER) return NULL;
  const Engine *e = peek_upvalue(L, UP_ENGINE);
  const Handle *h = peek_userdata(&stack[1], e->metatable);
  const Storage *s = h && e->open ? h->array.storage : NULL;
  if (!s || s->type != type_of(F64) || !s->buffer || s->loan || !s->device || !is_cpu(s->device))
    return NULL;
  const Array *x = &h->array;
  uint64_t i = (uint64_t)stack[2].integer - 1;
  if (x->shape.rank != 1 || i >= (uint64_t)x->shape.size[0] || x->first || h->last_use ||
      (writes && (x->readonly || s->readers)))
    return NULL;
  return (double *)s->buffer->address + x->layout.offset + (int64_t)i * x->layout.stride[0];
}

static int quick_index(lua_State *L) {
  const double *element = find_double(L, 2, false);
  if (!element) return index_any(L);
  lua_pushnumber(L, *element);
  return 1;
}

/* The first argument, if it is an ordinary array and a subscript follows for each dimension. */
static inline Handle *to_subscripted(lua_State *L, const Engine *e, int count) {
  Handle *h = count ? to_ordinary(e, &peek_stack(L)[1]) : NULL;
  return h && h->array.shape.rank == count - 1 ? h : NULL;
}

static int quick_call(lua_State *L) {
  int count = peek_top(L);
  const Handle *h = to_subscripted(L, peek_upvalue(L, UP_ENGINE), count);
  int64_t position;
  if (!h || !is_addressable(&h->array) || !locate(&h->array, &peek_stack(L)[2], &position))
    return decline(L, count);
  push_scalar_at(L, array_scalar(&h->array), address_of(&h->array, position));
  return 1;
}

static int quick_view(lua_State *L) {
  Engine *e = peek_upvalue(L, UP_ENGINE);
  int count = peek_top(L);
  Handle *h = to_subscripted(L, e, count);
  Array view;
  if (!h || !select_view(&h->array, &peek_stack(L)[2], &view)) return decline(L, count);
  return push_view(L, e, h, &view, count);
}

/* `x:size(d)`, and `#x`, which Lua calls with `x` twice. */
static int quick_size(lua_State *L) {
  Engine *e = peek_upvalue(L, UP_ENGINE);
  const Binding *binding = peek_upvalue(L, UP_BINDING);
  const LuaValue *stack = peek_stack(L);
  int count = peek_top(L);
  Handle *h = count == 2 ? to_ordinary(e, &stack[1]) : NULL;
  int64_t d = 0;
  if (!h || (binding->name[0] != '_' && (!peek_integer(&stack[2], &d) || d < 1 || d > MAX_DIMS)))
    return decline(L, count);
  lua_pushinteger(L, d ? shape_size(&h->array.shape, (int)d - 1) : array_count(&h->array));
  if (d || h->last_use) finish_with(L, e, h, 1);
  return 1;
}

/* `x:sum()` and `x:dot(y)`. */
static int quick_sum(lua_State *L) {
  Engine *e = peek_upvalue(L, UP_ENGINE);
  const Binding *binding = peek_upvalue(L, UP_BINDING);
  int count = peek_top(L);
  if (count != (binding->name[0] == 'd' ? 2 : 1)) return decline(L, count);
  Handle *x = to_ordinary(e, &peek_stack(L)[1]), *y = to_ordinary(e, &peek_stack(L)[count]);
  Word total;
  if (!x || !y || e->cx.hints.device || e->cx.hints.block_size || !guard_mode_is_default() ||
      !small_sum(&e->cx, &x->array, count == 2 ? &y->array : NULL, &total))
    return decline(L, count);
  push_scalar_at(L, array_scalar(&x->array), &total);
  finish_with(L, e, x, 1);
  if (y != x) finish_with(L, e, y, count);
  return 1;
}

/* The arguments of work that is done outside a Frame. */
typedef struct Operands {
  int count, first;   /* they are neighbours on the stack */
  Handle *handles[3]; /* NULL for a number */
  const Array *arrays[3];
  Array numbers[3];
  bool expiring[3];
  const struct Temp *mark;
  HostGuard host;
} Operands;

static inline bool read_operands(lua_State *L, const Engine *e, Operands *o, int first, int count) {
  static const Array number = {0};
  const LuaValue *values = &peek_stack(L)[first];
  o->first = first;
  o->count = count;
  for (int k = 0; k < count; k++) {
    Word w;
    Scalar t = to_scalar(&values[k], &w);
    o->handles[k] = t == SCALARS ? to_ordinary(e, &values[k]) : NULL;
    o->arrays[k] = o->handles[k] ? &o->handles[k]->array : &o->numbers[k];
    if (t == SCALARS && (!o->handles[k] || is_tuple(o->arrays[k]->type))) return false;
    if (t == SCALARS) continue;
    o->numbers[k] = number;
    o->numbers[k].type = type_of(t);
    o->numbers[k].number = w;
  }
  return true;
}

/* Inside a definition the hints are the outer call's, and only a Frame puts them aside. */
static inline bool begin_work(lua_State *L, Engine *e, Operands *o) {
  const Context *cx = &e->cx;
  if (cx->hints.device || cx->hints.block_size || cx->hints.switch_below || cx->exports ||
      e->unpins || watch_interrupted(cx))
    return false;
  for (int k = 0; k < o->count; k++)
    if (o->handles[k] && !o->handles[k]->array.storage) return false;
  for (int k = 0; k < o->count; k++)
    o->expiring[k] = o->handles[k] && handle_take(L, o->handles[k]);
  o->mark = cx->temps;
  guard_enter(&o->host);
  return true;
}

static inline bool end_work(lua_State *L, Engine *e, Operands *o, bool ok) {
  guard_leave(&o->host);
  temps_release(&e->cx, o->mark);
  for (int k = 0; k < o->count; k++) {
    if (o->expiring[k] && ok) handle_drop(L, e, o->handles[k], o->first + k, SPARES);
    else if (o->expiring[k]) handle_keep(o->handles[k]);
  }
  if (e->cx.warning[0]) engine_warn(L, e);
  return ok;
}

/* After a failure that running the binding would only repeat, and may be slow to. */
static int fail_or_decline(lua_State *L, Engine *e, int count) {
  if (e->cx.out_of_memory) return decline(L, count);
  lua_settop(L, count);
  return engine_fail(L, peek_upvalue(L, UP_BINDING));
}

/* An operand whose handle can go on to hold the result, or -1. */
static inline int find_heir(lua_State *L, const Operands *o) {
  for (int k = 0; k < o->count; k++) {
    const Handle *h = o->handles[k];
    if (h && h->last_use && lookahead_is_due(L, h->last_use)) return k;
  }
  return -1;
}

static int quick_operator(lua_State *L) {
  Engine *e = peek_upvalue(L, UP_ENGINE);
  const Binding *binding = peek_upvalue(L, UP_BINDING);
  Op op = (Op)binding->variant;
  int count = peek_top(L), arity = op_info[op].arity;
  Operands o;
  if (count != (binding->name[0] == '_' ? 2 : arity) || !read_operands(L, e, &o, 1, arity))
    return decline(L, count);
  bool has_array = false;
  for (int k = 0; k < arity; k++) has_array |= o.handles[k] != NULL;
  if (!has_array) return decline(L, count);
  const uint32_t *last_use = lookahead_last_use(L, e);
  int heir = last_use ? find_heir(L, &o) : -1;
  Handle *result = heir < 0 ? push_result(L, e, last_use) : o.handles[heir];
  if (!begin_work(L, e, &o)) return decline(L, count);
  const Array *y = array_apply(&e->cx, op, o.arrays, false);
  if (y && heir >= 0) {
    o.expiring[heir] = false;
    handle_clear(e, result);
    lua_pushvalue(L, heir + 1);
  }
  if (y) handle_fill(e, result, y);
  if (!end_work(L, e, &o, y != NULL)) return fail_or_decline(L, e, count);
  result->last_use = last_use;
  if (!last_use) handle_foresee(L, e, result);
  return 1;
}

/* Only `assign` crosses devices, which is left to its binding. */
static bool begin_write(lua_State *L, Engine *e, Operands *o, const Array *to, int index) {
  if (is_tuple(to->type) || !read_operands(L, e, o, index, 1)) return false;
  const Storage *from = o->arrays[0]->storage;
  return (!from || from->device == to->storage->device) && begin_work(L, e, o);
}

static bool end_write(lua_State *L, Engine *e, Operands *o, const Array *to) {
  const Array *from = o->arrays[0];
  return end_work(L, e, o, eager_write(to, from) || array_assign(&e->cx, to, from));
}

static OUT_OF_LINE int newindex_any(lua_State *L) {
  Engine *e = peek_upvalue(L, UP_ENGINE);
  const LuaValue *stack = peek_stack(L);
  int count = peek_top(L);
  const Handle *h = count == 3 ? to_ordinary(e, &stack[1]) : NULL;
  int64_t position;
  Array view;
  Operands o;
  if (!h) return decline(L, count);
  if (locate_by_key(&h->array, &stack[2], &position))
    return set_element(e, &h->array, position, &stack[3]) ? 0 : decline(L, count);
  if (!select_by_key(&h->array, &stack[2], &view) || !begin_write(L, e, &o, &view, 3))
    return decline(L, count);
  return end_write(L, e, &o, &view) ? 0 : fail_or_decline(L, e, count);
}

static int quick_newindex(lua_State *L) {
  double *element = find_double(L, 3, true);
  if (!element || peek_stack(L)[3].tag != PEEK_FLOAT) return newindex_any(L);
  *element = peek_stack(L)[3].number;
  return 0;
}

/* The target is returned, so it ends here only if the caller wants no result. */
static int quick_assign(lua_State *L) {
  Engine *e = peek_upvalue(L, UP_ENGINE);
  int count = peek_top(L);
  Handle *h = count == 2 ? to_ordinary(e, &peek_stack(L)[1]) : NULL;
  Operands o;
  if (!h || !begin_write(L, e, &o, &h->array, 2)) return decline(L, count);
  bool ends = handle_take(L, h) && lookahead_is_discarded(L);
  handle_keep(h);
  if (!end_write(L, e, &o, &h->array)) return fail_or_decline(L, e, count);
  if (ends) handle_drop(L, e, h, 1, SPARES);
  lua_settop(L, 1);
  return 1;
}

static const luaL_Reg entries[] = {{"__index", quick_index}, {"__newindex", quick_newindex},
                                   {"__call", quick_call},   {"__len", quick_size},
                                   {"size", quick_size},     {"view", quick_view},
                                   {"assign", quick_assign}, {"fill", quick_assign},
                                   {"sum", quick_sum},       {"dot", quick_sum}};

/* A comparison's metamethod only raises. */
static bool is_operator(const Binding *b) {
  if (b->variant >= FIRST_NAMED && b->variant <= LAST_NAMED)
    return b == operator_binding((Op)b->variant);
  return b->name[0] == '_' && b->variant >= 0;
}

lua_CFunction quick_entry(const Binding *binding) {
  for (int k = 0; k < COUNT_OF(entries); k++)
    if (strcmp(binding->name, entries[k].name) == 0) return entries[k].func;
  return is_operator(binding) ? quick_operator : NULL;
}

bool is_quick_entry(lua_CFunction function) {
  for (int k = 0; k < COUNT_OF(entries); k++)
    if (function == entries[k].func) return true;
  return function == quick_operator;
}
