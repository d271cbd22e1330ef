/* Memory for a translation. It belongs to Lua, so a refusal leaks nothing. */
#ifndef PN_ARENA_H
#define PN_ARENA_H

#include <lua.h>

typedef struct Bytes {
  const char *at;
  size_t length;
} Bytes;

typedef struct Arena {
  lua_State *L;
  int anchor; /* the stack index of the table that keeps the blocks alive */
  char *free;
  size_t left, total;
} Arena;

/* Pushes the anchor. */
Arena arena_open(lua_State *L);

/* Gives up all that was allocated. */
void arena_clear(Arena *a);

/* The bytes are zeros. */
void *arena_alloc(Arena *a, size_t bytes);

/* The copy ends in a zero byte. */
Bytes arena_copy(Arena *a, Bytes text);

/* Makes room for one more in a list of `count` items that only this call has ever grown. */
void *arena_grow(Arena *a, void *list, int count, size_t size);

#define ARENA_NEW(a, T, n) ((T *)arena_alloc(a, sizeof(T) * (size_t)(n)))
#define ARENA_GROW(a, T, list, count) ((T *)arena_grow(a, (void *)(list), count, sizeof(T)))

#endif
