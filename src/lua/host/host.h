/* What the functions of perilune.h share.
   Each runs as a binding, whose first argument is its own. */
#ifndef PN_HOST_H
#define PN_HOST_H

#include "array/loan.h"
#include "lua/argument.h"
#include "perilune.h"

/* Runs a binding on `arg` and, unless `index` is 0, a value of the stack. It raises nothing: as
   lua_pcall does, it pushes the results or a message. */
int host_call(lua_State *L, const Binding *binding, void *arg, int index, int results);

/* The same for a call that would lose data if it stopped,
   and so leaves an interrupt to the next. */
int host_finish(lua_State *L, const Binding *binding, void *arg);

static inline void *host_argument(Frame *f) { return lua_touserdata(f->L, 1); }

/* The value of the stack that was passed, which must be an array. */
const Array *host_array(Frame *f);

/* Reads a description of `size` bytes, from this release's header or another's. */
Memory memory_read(Frame *f, const perilune_Memory *given, size_t size);

/* Describes memory to the host. It pushes the value that owns the fields. */
void memory_write(Frame *f, const Memory *m, perilune_Memory *to);

/* Sets the offsets of a C struct of the scalars in order, and gives its size. */
int64_t memory_struct(Memory *m);

/* Refuses a size that no release's perilune_Memory has had. */
void memory_check_size(Frame *f, const void *given, size_t size);

#endif
