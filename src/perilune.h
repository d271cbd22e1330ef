/*
** Perilune's interface for hosts. Open the module with
** luaL_requiref(L, "perilune", luaopen_perilune, 0).
**
** Nothing here raises. Unless it says otherwise, a function that gives an int gives LUA_OK, or else
** fails as lua_pcall does, with a message pushed. Later releases only add to this header.
*/
#ifndef PERILUNE_H
#define PERILUNE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <lua.h>

#define PERILUNE_API __attribute__((visibility("default")))

PERILUNE_API int luaopen_perilune(lua_State *L);

#define PERILUNE_MAX_DIMS 8

/* A member of a struct. Dots nest and numbers make lists, as in "position.x" and "colour.1". */
typedef struct perilune_Field {
  const char *name, *dtype;
  size_t offset;
} perilune_Field;

/* Elements in memory. Start from all zeros. */
typedef struct perilune_Memory {
  void *data;        /* the element whose indices are all 1 */
  const char *dtype; /* such as "f32"; NULL for structs */
  int ndims;
  int64_t shape[PERILUNE_MAX_DIMS];
  int64_t strides[PERILUNE_MAX_DIMS]; /* in bytes; all 0 for packed, the first index fastest */
  const perilune_Field *fields;       /* of structs; a NULL name ends the list */
  size_t itemsize;                    /* of one element; only structs need it */
  int readonly;
  int hold;           /* private to perilune_acquire */
  const char *device; /* "cuda:N" for CUDA memory; NULL or "cpu" for the host's */
} perilune_Memory;

/* Pushes an array over the memory, which must last until it is revoked or the state is closed. The
   inline function passes the size of the description, which lets that grow. */
PERILUNE_API int perilune_lend_(lua_State *L, const perilune_Memory *memory, size_t size);
static inline int perilune_lend(lua_State *L, const perilune_Memory *memory) {
  return perilune_lend_(L, memory, sizeof *memory);
}

/* Ends every loan that was made with this `data`, and gives their number. It cannot fail. Their
   arrays and views then raise, while values made from them go on working. */
PERILUNE_API int perilune_revoke(lua_State *L, const void *data);

/* Flags for perilune_acquire. */
enum {
  PERILUNE_READ = 0,
  PERILUNE_WRITE = 1,  /* as well as read */
  PERILUNE_PACKED = 2, /* in linear order, with no gaps */
  PERILUNE_DEVICE = 4  /* an address in CUDA memory will do */
};

/* Describes the elements of the array at a stack index, for direct use until the release. Where
   its own memory will not do, they are a copy, which the release writes back if need be. */
PERILUNE_API int perilune_acquire_(lua_State *L, int index, int flags, perilune_Memory *memory,
                                   size_t size);
static inline int perilune_acquire(lua_State *L, int index, int flags, perilune_Memory *memory) {
  return perilune_acquire_(L, index, flags, memory, sizeof *memory);
}
PERILUNE_API int perilune_release(lua_State *L, perilune_Memory *memory);

struct DLManagedTensor; /* see <dlpack/dlpack.h> */

/* Pushes an array over the tensor, and calls its deleter in the end.
   On failure it takes nothing. */
PERILUNE_API int perilune_from_dlpack(lua_State *L, struct DLManagedTensor *tensor);

/* Shares the array at a stack index. Any thread may call the deleter, even after lua_close. */
PERILUNE_API int perilune_to_dlpack(lua_State *L, int index, struct DLManagedTensor **tensor);

/* The same for the tensors of DLPack 1, which can be marked read-only. */
struct DLManagedTensorVersioned;
PERILUNE_API int perilune_from_dlpack_versioned(lua_State *L,
                                                struct DLManagedTensorVersioned *tensor);
PERILUNE_API int perilune_to_dlpack_versioned(lua_State *L, int index,
                                              struct DLManagedTensorVersioned **tensor);

/* What perilune_limit fixes, so that no script can go past it. */
enum {
  PERILUNE_MEMORY = 1,   /* the most live bytes on one device */
  PERILUNE_THREADS = 2,  /* the most threads */
  PERILUNE_FILES = 3,    /* 0: no loading, no saving and no disk cache */
  PERILUNE_COMPILER = 4, /* 0: no compiler runs, not even a GPU driver's, and no process starts */
  PERILUNE_DEVICES = 5   /* 0: scripts stay on the CPU, and no GPU driver is loaded */
};

PERILUNE_API int perilune_limit(lua_State *L, int what, int64_t value);

/* Makes the kernels of a bundle from pn.savekernels run with no compiler, whatever the limits are.
   It checks and copies the bytes. They are native code, so load only your own. */
PERILUNE_API int perilune_load_kernels(lua_State *L, const void *bundle, size_t size);

/* The module's part of one Lua state, good until that state is closed. */
typedef struct perilune_Engine perilune_Engine;

/* Gives NULL if the module is not open in L. */
PERILUNE_API perilune_Engine *perilune_engine(lua_State *L);

/* Stops the work in progress, or else the next to start: its call raises "NAME: interrupted", which
   uses the interrupt up. Any thread or signal handler may call this. It does not stop Lua's own
   code; lua_sethook does that. */
PERILUNE_API void perilune_interrupt(perilune_Engine *engine);

/* An interrupt that is not used up: all work raises until perilune_cancel_interrupt, so a script's
   pcall cannot outlive it. Any thread or signal handler may call this. */
PERILUNE_API void perilune_halt(perilune_Engine *engine);

/* Takes back a halt, or an interrupt that has stopped nothing, and tells whether there was one.
   Call it on the state's thread, from a hook or between scripts. */
PERILUNE_API int perilune_cancel_interrupt(perilune_Engine *engine);

/* Hears of a long step, such as "reduce", about ten times a second, and then once with a `fraction`
   of 1 when it ends in any way. `seconds` is its time so far. This runs on the state's thread, and
   must not use the state; it may interrupt. */
typedef void (*perilune_Progress)(void *data, const char *step, double fraction, double seconds);

/* NULL stops the reports. */
PERILUNE_API void perilune_set_progress(perilune_Engine *engine, perilune_Progress f, void *data);

#ifdef __cplusplus
}
#endif

#endif
