/*
** Direct access by the host. It gets the array's own memory where it can use that, and else a copy
** that is written back. A hold is a table in the registry, so closing the state ends it.
*/
#include <string.h>

#include "array/transfer.h"
#include "array/write.h"
#include "lua/host/host.h"

enum { ALL_FLAGS = PERILUNE_WRITE | PERILUNE_PACKED | PERILUNE_DEVICE };

/* The entries of a hold. Its handles are its own, so no script can free them. */
enum { ARRAY = 1, FLAGS, FIELDS, COPY, BYTES };

typedef struct Acquisition {
  int flags;
  perilune_Memory *memory;
  size_t size;
} Acquisition;

static bool is_packed(const Memory *m) {
  Memory packed = *m;
  memory_pack(&packed);
  for (int d = 0; d < m->shape.rank; d++)
    if (m->shape.size[d] > 1 && m->strides[d] != packed.strides[d]) return false;
  return true;
}

/* The engine keeps its own tuples a field at a time, which no description can show. */
static bool suits_host(const Array *x, int flags) {
  const Storage *storage = x->storage;
  if (!storage->buffer || (has_planes(x->type) && !is_lent(storage))) return false;
  Dialect dialect = storage->buffer->device->target.dialect;
  if (dialect == DIALECT_OPENCL || (dialect == DIALECT_CUDA && !(flags & PERILUNE_DEVICE)))
    return false;
  Memory m = loan_memory(x);
  return !(flags & PERILUNE_PACKED) || is_packed(&m);
}

static void keep(Frame *f, int entry, const Array *x) {
  push_array(f, x);
  lua_rawseti(f->L, -2, entry);
}

/* Structs are filled through a loan of the engine's own bytes. */
static const Array *copy_as_structs(Frame *f, const Array *x) {
  Context *cx = f->cx;
  Memory m = {.device = device_cpu(cx), .type = x->type, .shape = x->shape};
  m.item_size = memory_struct(&m);
  const Array *bytes =
      array_new(cx, m.device, type_of(U8), &(Shape){2, {m.item_size, array_count(x)}});
  keep(f, BYTES, bytes);
  m.data = memset(array_memory(bytes, 0), 0, (size_t)array_count(bytes));
  memory_pack(&m);
  const Array *copy = loan_new(cx, &m);
  const Device *home = array_device(x);
  if (home && !is_cpu(home)) x = array_to(cx, x, m.device);
  return array_write(cx, copy, x) ? copy : NULL;
}

static const Array *make_copy(Frame *f, const Array *x) {
  const Array *copy =
      has_planes(x->type) ? copy_as_structs(f, x) : array_to(f->cx, x, device_cpu(f->cx));
  keep(f, COPY, copy);
  return copy;
}

static void make_ready(Frame *f, const Array *x, int flags) {
  Context *cx = f->cx;
  frame_check(f, x->storage->source || array_eval(cx, x));
  if (flags & PERILUNE_WRITE) frame_check(f, array_open(cx, x, array_device(x)));
  if (x->storage->buffer && !is_cpu(x->storage->device)) frame_check(f, machine_wait(cx));
}

static int acquire(Frame *f) {
  lua_State *L = f->L;
  const Acquisition *r = host_argument(f);
  const Array *x = host_array(f);
  perilune_Memory description;
  memory_check_size(f, r->memory, r->size);
  if (r->flags & ~ALL_FLAGS) frame_error(f, "unknown flags %d; upgrade Perilune", r->flags);
  make_ready(f, x, r->flags);
  lua_createtable(L, BYTES, 0);
  keep(f, ARRAY, x);
  lua_pushinteger(L, r->flags);
  lua_rawseti(L, -2, FLAGS);
  bool direct = suits_host(x, r->flags);
  Memory m = loan_memory(direct ? x : make_copy(f, x));
  m.readonly = !(r->flags & PERILUNE_WRITE);
  memory_write(f, &m, &description);
  lua_rawseti(L, -2, FIELDS);
  description.hold = luaL_ref(L, LUA_REGISTRYINDEX);
  if (direct && !loan_hold(f->cx, x, !m.readonly)) {
    luaL_unref(L, LUA_REGISTRYINDEX, description.hold);
    frame_raise(f);
  }
  *r->memory = description;
  return 0;
}

int perilune_acquire_(lua_State *L, int index, int flags, perilune_Memory *memory, size_t size) {
  static const Binding binding = {"perilune_acquire", acquire, 0};
  if (memory) memset(memory, 0, size);
  return host_call(L, &binding, &(Acquisition){flags, memory, size}, index, 0);
}

/* These read the hold on top. */
static Array *held(lua_State *L, const Engine *e, int entry) {
  lua_rawgeti(L, -1, entry);
  Array *x = engine_handle(L, e, -1);
  lua_pop(L, 1);
  return x;
}

static bool held_to_write(lua_State *L) {
  lua_rawgeti(L, -1, FLAGS);
  bool writes = lua_tointeger(L, -1) & PERILUNE_WRITE;
  lua_pop(L, 1);
  return writes;
}

/* Pushes one value in any case. */
static bool push_hold(lua_State *L, const Engine *e, const perilune_Memory *memory) {
  return lua_rawgeti(L, LUA_REGISTRYINDEX, memory ? memory->hold : 0) == LUA_TTABLE &&
         held(L, e, ARRAY);
}

static int write_back(Frame *f) {
  if (!push_hold(f->L, f->engine, host_argument(f)))
    frame_error(f, "this memory was not acquired, or has been released already");
  const Array *x = held(f->L, f->engine, ARRAY), *copy = held(f->L, f->engine, COPY);
  if (!copy || !held_to_write(f->L)) return 0;
  if (!is_cpu(array_device(x))) copy = array_to(f->cx, copy, array_device(x));
  frame_check(f, array_write(f->cx, x, copy));
  return 0;
}

static void end_hold(lua_State *L, Engine *e, perilune_Memory *memory) {
  static const int handles[] = {ARRAY, COPY, BYTES};
  if (!held(L, e, COPY)) loan_let_go(&e->cx, held(L, e, ARRAY)->storage, held_to_write(L));
  for (int k = 0; k < COUNT_OF(handles); k++)
    if (held(L, e, handles[k])) engine_release(e, held(L, e, handles[k]));
  luaL_unref(L, LUA_REGISTRYINDEX, memory->hold);
  memory->hold = 0;
  memory->data = NULL;
}

/* The hold ends even if the copy cannot be written back. */
int perilune_release(lua_State *L, perilune_Memory *memory) {
  static const Binding binding = {"perilune_release", write_back, 0};
  int status = host_finish(L, &binding, memory);
  Engine *e = engine_of(L);
  if (!e || !e->open) return status;
  if (push_hold(L, e, memory)) end_hold(L, e, memory);
  lua_pop(L, 1);
  return status;
}
