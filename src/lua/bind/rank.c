/*
** What an engine does as one rank of a job. perilune.mpi finds these in the registry, so neither
** module links to the other. Scripts do not see them.
*/
#include <stdlib.h>
#include <string.h>

#include "array/transfer.h"
#include "device/threads.h"
#include "io/error.h"
#include "io/npy.h"
#include "lua/argument.h"
#include "lua/define.h"
#include "lua/element.h"
#include "perilune.h"

#define DRAFT "perilune draft"

/* join(turn, neighbours, cores, sharers): the rank's place among those of its node, and how many
   of them may run on the cores that it may. Fewer threads than cores means a quota on the node. */
static int join(Frame *f) {
  Settings *s = &f->cx->settings;
  const char *chosen = getenv("PERILUNE_THREADS");
  bool has_quota = s->threads < check_integer(f, 3, "cores");
  device_take_turn(f->cx, (int)check_integer(f, 1, "the turn"));
  s->is_rank = true;
  if (!(chosen && *chosen) && s->threads == threads_available())
    s->threads = (int)max64(s->threads / check_integer(f, has_quota ? 2 : 4, "ranks"), 1);
  return 0;
}

/* stream(seed, draws) sets the random stream, and stream() gives it. */
static int stream(Frame *f) {
  Engine *e = f->engine;
  if (lua_gettop(f->L) > 0) {
    e->seed = (uint64_t)check_integer(f, 1, "the seed");
    e->draws = (uint64_t)check_integer(f, 2, "the draws");
  }
  lua_pushinteger(f->L, (lua_Integer)e->seed);
  lua_pushinteger(f->L, (lua_Integer)e->draws);
  return 2;
}

/* library(): the `lib` of define.lua. */
static int library(Frame *f) {
  define_push_library(f);
  return 1;
}

/* Gives a packed array on the CPU, the address of its elements, and the size of one. */
static int give_memory(Frame *f, const Array *x) {
  push_array(f, x);
  lua_pushlightuserdata(f->L, array_count(x) ? array_memory(x, 0) : NULL);
  lua_pushinteger(f->L, type_size(x->type));
  return 3;
}

/* readable(x): the memory of x itself, if that will do. */
static int readable(Frame *f) { return give_memory(f, array_on_host(f->cx, check_array(f, 1))); }

/* writable(count, dtype): a vector whose elements are not yet set. */
static int writable(Frame *f) {
  Shape shape = check_shape(f, 1);
  return give_memory(f, array_new(f->cx, device_cpu(f->cx), check_type(f, 2), &shape));
}

/* As in pn.load, a fault of the file is a result, and want of memory raises. */
static int give_fault(Frame *f) {
  if (f->cx->out_of_memory) frame_raise(f);
  luaL_pushfail(f->L);
  lua_pushstring(f->L, f->cx->message);
  return 2;
}

static int give_outcome(Frame *f, bool ok, const char *path) {
  if (!ok) return fail_errno(f->cx, path), give_fault(f);
  lua_pushboolean(f->L, true);
  return 1;
}

/* read(path, first, count): those slices of a .npy file on the CPU, and the file's shape. */
static int read_slab(Frame *f) {
  Slab slab = {.first = check_integer(f, 2, "first"), .count = check_integer(f, 3, "count")};
  Input in;
  if (!input_open(f->cx, &in, check_string(f, 1, "the path"), false)) return give_fault(f);
  Array *x = npy_load_slab(&in, &slab);
  if (!input_close(&in, x)) return give_fault(f);
  push_array(f, array_upload(f->cx, x, device_cpu(f->cx)));
  push_shape(f->L, &slab.whole);
  return 2;
}

static int close_draft(lua_State *L) {
  Draft *d = luaL_checkudata(L, 1, DRAFT);
  if (d->file) draft_discard(d);
  d->file = NULL;
  return 0;
}

static Draft *push_draft(lua_State *L) {
  static const luaL_Reg methods[] = {{"__close", close_draft}, {"__gc", close_draft}, {0}};
  Draft *d = lua_newuserdatauv(L, sizeof *d, 0);
  d->file = NULL;
  if (luaL_newmetatable(L, DRAFT)) luaL_setfuncs(L, methods, 0);
  lua_setmetatable(L, -2);
  return d;
}

/* begin(path, dtype, shape): a draft of a .npy file, its name, and the size of its header. Closing
   it discards it, unless it has been committed. */
static int begin(Frame *f) {
  const char *path = check_string(f, 1, "the path");
  const Type *type = check_type(f, 2);
  Shape shape = check_shape(f, 3);
  Draft *d = push_draft(f->L);
  if (!draft_open(f->cx, d, path, 0666)) return give_outcome(f, false, path);
  frame_check(f, npy_write_header(f->cx, type, &shape, d->file));
  if (fflush(d->file) != 0) return give_outcome(f, false, path);
  lua_pushstring(f->L, d->path.at);
  lua_pushinteger(f->L, ftello(d->file));
  return 3;
}

/* write(path, name, offset, x): puts the elements into the draft of that name. */
static int write_slab(Frame *f) {
  const char *path = check_string(f, 1, "the path"), *name = check_string(f, 2, "the name");
  int64_t offset = check_integer(f, 3, "the offset");
  const Array *x = array_on_host(f->cx, check_array(f, 4));
  frame_check(f, x);
  FILE *file = draft_join(f->cx, name);
  bool ok = file && fseeko(file, offset, SEEK_SET) == 0 && npy_write_elements(f->cx, x, file);
  return give_outcome(f, file && fclose(file) == 0 && ok, path);
}

/* commit(path, draft) */
static int commit(Frame *f) {
  const char *path = check_string(f, 1, "the path");
  return give_outcome(f, draft_commit(luaL_checkudata(f->L, 2, DRAFT)), path);
}

const Binding rank_bindings[] = {{"join", join, 0},         {"stream", stream, 0},
                                 {"library", library, 0},   {"readable", readable, 0},
                                 {"writable", writable, 0}, {"read", read_slab, 0},
                                 {"begin", begin, 0},       {"write", write_slab, 0},
                                 {"commit", commit, 0},     {0}};

/* Where there is no perilune/mpi.so, require asks the core's file. In a build folder the program
   has that folder's name, so the module is in a file beside the core. */
PERILUNE_API int luaopen_perilune_mpi(lua_State *L) {
  lua_getglobal(L, "require");
  lua_pushliteral(L, "perilune_mpi");
  if (lua_pcall(L, 1, 1, 0) == LUA_OK) return 1;
  const char *why = luaL_tolstring(L, -1, NULL);
  if (!strstr(why, "'perilune_mpi' not found")) return lua_error(L);
  return luaL_error(L, "perilune.mpi was not built; install MPI (libopenmpi-dev), and run make");
}
