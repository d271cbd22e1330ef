/* A host that lets only its main thread call MPI,
   and opens perilune.mpi on another and then on that. */
#include <lauxlib.h>
#include <lualib.h>
#include <mpi.h>
#include <pthread.h>

static void *open_module(void *name) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  int failed = luaL_dostring(L, "require 'perilune' require 'perilune.mpi'");
  printf("%s: %s\n", (const char *)name, failed ? lua_tostring(L, -1) : "opened");
  lua_close(L);
  return NULL;
}

int main(void) {
  int level;
  pthread_t thread;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
  if (pthread_create(&thread, NULL, open_module, "other") == 0) pthread_join(thread, NULL);
  open_module("main");
  return MPI_Finalize();
}
