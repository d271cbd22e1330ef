/*
** Hands libFuzzer's inputs to a Lua function. $PERILUNE_FUZZ names a script of this folder, which
** writes its seeds and returns that function. An error that escapes it is a finding.
*/
#include <lauxlib.h>
#include <lualib.h>
#include <stdint.h>
#include <stdlib.h>

#include "perilune.h"

static lua_State *L;

static void check(int status) {
  if (status == LUA_OK) return;
  fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  abort();
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
  (void)count, (void)arguments;
  L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "perilune", luaopen_perilune, 0);
  check(luaL_dostring(L, "return dofile('spec/fuzz/' .. os.getenv 'PERILUNE_FUZZ' .. '.lua')"));
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  lua_pushvalue(L, -1);
  lua_pushlstring(L, (const char *)data, size);
  check(lua_pcall(L, 1, 0, 0));
  return 0;
}

/* libsndfile loses this when the headers of a Vorbis stream are damaged. */
const char *__lsan_default_suppressions(void) { /* NOLINT(bugprone-reserved-identifier) */
  return "leak:vorbis_info_init\n";
}

const char *__lsan_default_options(void) { /* NOLINT(bugprone-reserved-identifier) */
  return "print_suppressions=0";
}
