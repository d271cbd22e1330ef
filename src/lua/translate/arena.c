#include "lua/translate/arena.h"

#include <string.h>

#include "base/context.h"

enum { LEAST_BLOCK = 1 << 10, MOST_BLOCK = 1 << 20, ALIGNMENT = 8, LEAST_LIST = 4 };

Arena arena_open(lua_State *L) {
  lua_newtable(L);
  return (Arena){.L = L, .anchor = lua_gettop(L)};
}

void arena_clear(Arena *a) {
  lua_newtable(a->L);
  lua_replace(a->L, a->anchor);
  *a = (Arena){.L = a->L, .anchor = a->anchor};
}

static void *new_block(Arena *a, size_t bytes) {
  void *block = lua_newuserdatauv(a->L, bytes, 0);
  lua_rawsetp(a->L, a->anchor, block);
  a->total += bytes;
  return block;
}

void *arena_alloc(Arena *a, size_t bytes) {
  bytes = (size_t)round_up(max64((int64_t)bytes, 1), ALIGNMENT);
  if (bytes > a->left) {
    size_t block = (size_t)clamp64((int64_t)a->total / 2, LEAST_BLOCK, MOST_BLOCK);
    if (bytes > block / 2) return memset(new_block(a, bytes), 0, bytes);
    a->free = new_block(a, block);
    a->left = block;
  }
  a->left -= bytes;
  a->free += bytes;
  return memset(a->free - bytes, 0, bytes);
}

Bytes arena_copy(Arena *a, Bytes text) {
  char *copy = arena_alloc(a, text.length + 1);
  if (text.length) memcpy(copy, text.at, text.length);
  return (Bytes){copy, text.length};
}

/* The room is always a power of two, so it need not be kept. */
void *arena_grow(Arena *a, void *list, int count, size_t size) {
  if (count == 0) return arena_alloc(a, LEAST_LIST * size);
  if (count < LEAST_LIST || (count & (count - 1)) != 0) return list;
  return memcpy(arena_alloc(a, 2 * (size_t)count * size), list, (size_t)count * size);
}
