/*
** A handle is freed by `free`, by its finalizer, or at its last use (lookahead.h). In the last case
** the userdata is kept for the next temporary, since making and finalizing one costs as much as a
** small operation. Only temporaries get such a one: it may have grown old, and a generational
** collector would then be slow to find it dead.
*/
#include "lua/handle.h"

#include <string.h>

#include "array/fusion.h"
#include "array/write.h"

/* Fewer stranded elements than this are not worth a search for the values that hold them. */
enum { LEAST_STRANDED = 1 << 14, STRANDED_PER_HANDLE = 16 };

Array *engine_handle(lua_State *L, const Engine *e, int index) {
  if (e->peeks && index > LUA_REGISTRYINDEX) {
    int top = peek_top(L), at = index > 0 ? index : top + 1 + index;
    return at <= top ? peek_userdata(&peek_stack(L)[at], e->metatable) : NULL;
  }
  void *block = lua_touserdata(L, index);
  if (!block || !lua_getmetatable(L, index)) return NULL;
  bool ours = lua_topointer(L, -1) == e->metatable;
  lua_pop(L, 1);
  return ours ? block : NULL;
}

static Handle *push_handle(lua_State *L, Engine *e, size_t more) {
  Handle *h = lua_newuserdatauv(L, sizeof *h + more, 0);
  h->array.storage = NULL;
  h->last_use = NULL;
  h->doomed = false;
  e->newest = h;
  lua_rawgeti(L, LUA_REGISTRYINDEX, e->metatable_ref);
  lua_setmetatable(L, -2);
  return h;
}

Handle *handle_new(lua_State *L, Engine *e) { return push_handle(L, e, 0); }

/* The table is weak, so an entry may be gone. */
Handle *handle_reuse(lua_State *L, Engine *e, int spares) {
  if (e->spare_count == 0) return handle_new(L, e);
  if (lua_rawgeti(L, spares, e->spare_count--) == LUA_TUSERDATA) return lua_touserdata(L, -1);
  lua_pop(L, 1);
  return handle_new(L, e);
}

int push_array(Frame *f, const Array *x) {
  frame_check(f, x && storage_store_if_eager(f->cx, x->storage));
  Array y = *x;
  size_t more = x->first ? (size_t)x->shape.rank * sizeof *x->first : 0;
  f->result = push_handle(f->L, f->engine, more);
  if (more) y.first = memcpy(f->result->first, x->first, more);
  handle_fill(f->engine, f->result, &y);
  fusion_watch(f->cx, x);
  return 1;
}

/* If only values are left to hold the storage, they may now be all that keeps its memory. */
static void note_stranded(Engine *e, const Storage *storage) {
  if (storage->refs == 1 || storage->refs - 1 != storage->value_refs) return;
  e->stranded += (double)storage->count;
  e->unpins |= e->stranded > LEAST_STRANDED + STRANDED_PER_HANDLE * (double)e->handles;
}

static void release(Engine *e, Array *handle) {
  Storage *storage = handle->storage;
  handle->storage = NULL;
  e->handles--;
  storage_release(&e->cx, storage);
}

void engine_release(Engine *e, Array *handle) {
  if (!handle->storage) return;
  note_stranded(e, handle->storage);
  release(e, handle);
}

int engine_free_array(lua_State *L) {
  Engine *e = lua_touserdata(L, lua_upvalueindex(1));
  Array *x = engine_handle(L, e, 1);
  if (x && e->open) engine_release(e, x);
  return 0;
}

void handle_foresee(lua_State *L, Engine *e, const Handle *h) {
  const Storage *storage = h->array.storage;
  if (!storage || storage->refs > 1 || !storage->node) return;
  storage->node->outlook = lookahead_outlook(L);
  fusion_watch(&e->cx, &h->array);
}

/* A lazy temporary strands nothing that it did not hold already. */
void handle_clear(Engine *e, Handle *h) {
  handle_keep(h);
  if (!h->array.storage) return;
  if (h->array.storage->buffer) note_stranded(e, h->array.storage);
  release(e, &h->array);
}

/* The table was made with room for them all, so this allocates nothing. */
void handle_drop(lua_State *L, Engine *e, Handle *h, int index, int spares) {
  handle_clear(e, h);
  if (e->spare_count == MAX_SPARES) return;
  lua_pushvalue(L, index);
  lua_rawseti(L, spares, ++e->spare_count);
}
