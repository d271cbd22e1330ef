/* Files of named arrays, which in Lua are a table of them. */
#include <stdlib.h>
#include <string.h>

#include "io/archive.h"
#include "io/words.h"
#include "lua/bind/file/format.h"

enum { NPZ, SAFETENSORS, HDF5, NETCDF };

static const struct {
  bool (*load)(Archive *a);
  bool (*save)(const ArchiveEntry *entries, Output *out);
  bool (*check)(Context *cx, const ArchiveEntry *e);
} kinds[] = {[NPZ] = {npz_load, npz_save, npz_check},
             [SAFETENSORS] = {safetensors_load, safetensors_save, safetensors_check},
             [HDF5] = {hdf5_load, hdf5_save, hdf5_check},
             [NETCDF] = {netcdf_load, NULL, NULL}};

static int load_archive(const FileCall *call) {
  Frame *f = call->f;
  Input in;
  Archive a = {.in = &in, .map = call->map};
  if (GIVEN(&call->o, name)) a.wanted = check_string(f, GIVEN(&call->o, name), "name");
  if (!call_input(call, &in)) return 0;
  if (!input_close(&in, archive_finish(&a, kinds[call->format->variant].load(&a)))) return 0;
  if (a.wanted) return push_loaded(call, a.last->array, a.wanted);
  lua_newtable(f->L);
  for (const ArchiveEntry *e = a.entries; e; e = e->next) {
    if (!push_loaded(call, e->array, e->name)) return 0;
    lua_setfield(f->L, -2, e->name);
  }
  return 1;
}

/* Pushes a table of the arrays by name, which nothing else can change, and gives their count. */
static size_t push_named_arrays(const FileCall *call) {
  Frame *f = call->f;
  lua_State *L = f->L;
  int name = GIVEN(&call->o, name);
  size_t count = 0;
  if (lua_istable(L, 1) == (name != 0))
    frame_error(f,
                "a %s file holds named arrays; give either a table of them, as in "
                "pn.save({x = x}, path), or one array and the option name",
                call->format->extension);
  lua_newtable(L);
  if (name) {
    lua_pushvalue(L, 1);
    lua_setfield(L, -2, check_string(f, name, "name"));
    return 1;
  }
  for (lua_pushnil(L); lua_next(L, 1); count++) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, -4);
  }
  if (count == 0) frame_error(f, "the table holds no arrays");
  return count;
}

/* The name and the array are on top. */
static ArchiveEntry check_entry(const FileCall *call) {
  Frame *f = call->f;
  int top = lua_gettop(f->L);
  const char *name = check_string(f, top - 1, "an array's name");
  Token text = {name, strlen(name)};
  if (!*name || !token_is_printable(text))
    frame_error(f, "a name must be printable UTF-8, and not empty");
  if (!frame_array(f, top))
    frame_error(f, "%s must be an array, not %s", token_name(text).at,
                lua_istable(f->L, top) ? "a table; groups are names like \"run/x\""
                                       : luaL_typename(f->L, top));
  ArchiveEntry e = {.name = name, .array = (Array *)check_saved(call, top)};
  frame_check(f, kinds[call->format->variant].check(f->cx, &e) || entry_fail(f->cx, name));
  e.array = (Array *)gather_dense(f, e.array);
  return e;
}

static int compare_entries(const void *a, const void *b) {
  return strcmp(((const ArchiveEntry *)a)->name, ((const ArchiveEntry *)b)->name);
}

/* They are written in the order of their names,
   so that the file does not depend on Lua's hashes. */
static bool save_archive(const FileCall *call) {
  lua_State *L = call->f->L;
  size_t count = push_named_arrays(call), k = 0;
  int arrays = lua_gettop(L);
  ArchiveEntry *entries = frame_scratch(call->f, sizeof *entries * count);
  for (lua_pushnil(L); lua_next(L, arrays); lua_pop(L, 1)) entries[k++] = check_entry(call);
  qsort(entries, count, sizeof *entries, compare_entries);
  for (k = 1; k < count; k++) entries[k - 1].next = &entries[k];
  Output out;
  return call_output(call, &out) &&
         output_close(&out, kinds[call->format->variant].save(entries, &out));
}

const FileFormat archive_formats[] = {
    {".npz", load_archive, save_archive, TAKES(name), TAKES(name), NPZ, false},
    {".safetensors", load_archive, save_archive, TAKES(name) | TAKES(mmap), TAKES(name),
     SAFETENSORS, false},
    {".h5", load_archive, save_archive, TAKES(name), TAKES(name), HDF5, false},
    {".hdf5", load_archive, save_archive, TAKES(name), TAKES(name), HDF5, false},
    {".nc", load_archive, NULL, TAKES(name), 0, NETCDF, false},
    {0}};
