/*
** Calls from Lua. Every binding runs protected, so it may raise at any point: its temporary arrays
** are released, its name is put before the message, and if memory ran short it is run once more
** after a collection. Other memory that it holds while it may raise must belong to Lua.
*/
#ifndef PN_FRAME_H
#define PN_FRAME_H

#include <lauxlib.h>
#include <lua.h>

#include "array/array.h"

typedef struct Engine Engine;
typedef struct Frame Frame;

typedef struct Binding {
  const char *name;
  int (*run)(Frame *f);
  int variant; /* for the operators of ops.h, their Op; -1 for any other metamethod */
} Binding;

struct Frame {
  lua_State *L;
  Context *cx;
  Engine *engine;
  const Binding *binding;
  bool raised, out_of_memory; /* the error in flight is this call's own; is for want of memory */
  bool shares_arguments;      /* with Lua code, which may keep them. Whoever does that sets this */
  bool has_axes, takes_axes;  /* an argument has offset axes; the binding indexes by them */
  struct Handle *result;      /* the last that it made */
};

_Noreturn void frame_error(Frame *f, const char *format, ...) PRINTF(2, 3);

/* Raises the failure that the core left on the context. */
_Noreturn void frame_raise(Frame *f);

static inline void frame_check(Frame *f, bool ok) {
  if (!ok) frame_raise(f);
}

/* Memory that lives as long as the value that this pushes. */
static inline void *frame_scratch(Frame *f, size_t bytes) {
  return lua_newuserdatauv(f->L, bytes, 0);
}

/* The array at a stack index, as a temporary, or NULL for any other value. A freed array raises,
   and so does one with offset axes, unless the binding takes those. */
const Array *frame_array(Frame *f, int index);

/* The same for an array that is only indexed, as by a function that captures it:
   any axes will do. */
const Array *frame_indexed(Frame *f, int index);

/* The binding behind a function of the module, or NULL for any other value. */
const Binding *frame_binding(Frame *f, int index);

#endif
