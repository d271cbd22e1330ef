/* Handles: the userdata by which Lua holds arrays. */
#ifndef PN_HANDLE_H
#define PN_HANDLE_H

#include "lua/engine.h"
#include "lua/lookahead.h"

typedef struct Handle {
  Array array;              /* with no storage once it is freed */
  const uint32_t *last_use; /* of a temporary; see lookahead.h */
  bool doomed;              /* while a program collects: only its variables have held this */
  int64_t first[];          /* if it has offset axes */
} Handle;

static inline Handle *handle_at(lua_State *L, const Engine *e, int index) {
  return (Handle *)engine_handle(L, e, index);
}

/* Pushes an empty handle. */
Handle *handle_new(lua_State *L, Engine *e);

/* The same for a temporary, which can take one that another has left in the table at `spares`. */
Handle *handle_reuse(lua_State *L, Engine *e, int spares);

/* Makes an empty handle hold `x`. */
static inline void handle_fill(Engine *e, Handle *h, const Array *x) {
  h->array = *x;
  x->storage->refs++;
  e->handles++;
}

/* The rest is for consumers. This one is for a result that is no temporary, once the binding's own
   references are gone. */
void handle_foresee(lua_State *L, Engine *e, const Handle *h);

/* For an argument of the running binding. True if this is its last use. One of the two below must
   then follow, when the binding has run: the first if it succeeded and kept nothing. */
static inline bool handle_take(lua_State *L, Handle *h) {
  Storage *storage = h->array.storage;
  bool is_last = h->last_use && lookahead_is_due(L, h->last_use);
  h->last_use = NULL;
  if (!storage) return false;
  storage->expiring = is_last && storage->refs == 1;
  if (!is_last && storage->node && storage->node->outlook.reads > 0) storage->node->outlook.reads--;
  return is_last;
}

void handle_drop(lua_State *L, Engine *e, Handle *h, int index, int spares);

static inline void handle_keep(Handle *h) {
  if (h->array.storage) h->array.storage->expiring = false;
}

/* In the place of those, empties the handle for the binding's own result. */
void handle_clear(Engine *e, Handle *h);

#endif
