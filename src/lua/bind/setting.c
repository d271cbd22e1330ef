/* Settings, and the choice of device. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "device/threads.h"
#include "lua/argument.h"
#include "lua/bind/assemble.h"
#include "lua/bind/bundle.h"

static const char *const jit_names[] = {"auto", "always", "never", NULL};
static const char *const fusion_names[] = {"rule", "nothing", "everything", NULL};

static int find_name(const char *const *names, const char *name) {
  for (int k = 0; names[k]; k++)
    if (strcmp(names[k], name) == 0) return k;
  return -1;
}

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static bool read_count(Context *cx, const char *name, int64_t most, int64_t *count) {
  const char *text = variable(name);
  char *end;
  if (!text) return true;
  errno = 0;
  *count = strtoll(text, &end, 10);
  return (!errno && !*end && *count >= 1 && *count <= most) ||
         fail(cx, "%s must be a whole number from 1 to %lld, not '%.40s'", name, (long long)most,
              text);
}

static char *duplicate(Context *cx, const char *s) {
  char *copy = context_alloc(cx, strlen(s) + 1);
  return copy ? memcpy(copy, s, strlen(s) + 1) : NULL;
}

/* The folder is made absolute, as the host may change its own.
   An empty name turns the cache off. */
static bool set_cache_dir(Context *cx, const char *folder, const char *under) {
  Path here = {""}, path;
  char *copy = NULL;
  if (*folder && *folder != '/' && !getcwd(here.at, sizeof here.at))
    return fail(cx, "cache_dir: %s", strerror(errno));
  if (!path_format(&path, "%s%s%s%s", here.at, *here.at ? "/" : "", folder, under))
    return fail(cx, "cache_dir: %s", strerror(errno));
  if (*folder && !(copy = duplicate(cx, path.at))) return false;
  free(cx->settings.cache_dir);
  cx->settings.cache_dir = copy;
  return true;
}

static bool default_cache_dir(Context *cx) {
  const char *given = getenv("PERILUNE_CACHE_DIR"), *xdg = variable("XDG_CACHE_HOME"),
             *home = variable("HOME");
  if (given) return set_cache_dir(cx, given, "");
  if (xdg && *xdg == '/') return set_cache_dir(cx, xdg, "/perilune");
  return !home || set_cache_dir(cx, home, "/.cache/perilune");
}

bool settings_open(Context *cx) {
  Settings *s = &cx->settings;
  int64_t threads = threads_available();
  const char *jit = variable("PERILUNE_JIT"), *compiler = variable("PERILUNE_CC");
  if (jit && find_name(jit_names, jit) < 0)
    return fail(cx, "PERILUNE_JIT must be auto, always or never, not '%.40s'", jit);
  if (!read_count(cx, "PERILUNE_THREADS", MAX_WORKERS, &threads) ||
      !read_count(cx, "PERILUNE_MEMORY_LIMIT", INT64_MAX, &s->memory_limit))
    return false;
  s->threads = (int)threads;
  s->jit = jit ? (Jit)find_name(jit_names, jit) : JIT_AUTO;
  s->compiler = duplicate(cx, compiler ? compiler : "cc");
  return s->compiler && default_cache_dir(cx);
}

void settings_close(Context *cx) {
  free(cx->settings.cache_dir);
  free(cx->settings.compiler);
}

static int64_t check_limit(Frame *f, int index) {
  double bytes = check_number(f, index, "memory_limit");
  if (!(bytes >= 1))
    frame_error(f, "memory_limit must be a positive number of bytes, or math.huge for none");
  return bytes >= 0x1p63 ? 0 : check_integer(f, index, "memory_limit");
}

static void push_settings(lua_State *L, const Settings *s) {
  lua_createtable(L, 0, 4);
  set_integer(L, "threads", s->threads);
  if (s->memory_limit) set_integer(L, "memory_limit", s->memory_limit);
  else set_number(L, "memory_limit", HUGE_VAL);
  set_string(L, "cache_dir", s->cache_dir ? s->cache_dir : "");
  set_string(L, "jit", jit_names[s->jit]);
}

static void check_limits(Frame *f, int64_t threads, int64_t memory, Jit jit, const char *folder) {
  const Limits *l = &f->cx->limits;
  if (l->threads && threads > l->threads)
    frame_error(f, "the host allows threads to be at most %d", l->threads);
  if (l->memory && (!memory || memory > l->memory))
    frame_error(f, "the host allows memory_limit to be at most %lld", (long long)l->memory);
  if (l->no_compiler && jit != JIT_NEVER)
    frame_error(f, "the host has switched off the compiler, so jit must be \"never\"");
  if (l->no_files && folder && *folder)
    frame_error(f, "the host has switched off file access, so cache_dir must be \"\"");
}

/* All are checked before any is set. */
static int configure(Frame *f) {
  Settings *s = &f->cx->settings;
  Options o =
      check_options(f, 1, TAKES(threads) | TAKES(memory_limit) | TAKES(cache_dir) | TAKES(jit));
  int64_t threads =
      GIVEN(&o, threads) ? check_integer(f, GIVEN(&o, threads), "threads") : s->threads;
  int64_t limit =
      GIVEN(&o, memory_limit) ? check_limit(f, GIVEN(&o, memory_limit)) : s->memory_limit;
  int jit =
      GIVEN(&o, jit) ? find_name(jit_names, check_string(f, GIVEN(&o, jit), "jit")) : (int)s->jit;
  if (threads < 1 || threads > MAX_WORKERS)
    frame_error(f, "threads must be from 1 to %d", MAX_WORKERS);
  if (jit < 0) frame_error(f, "jit must be \"auto\", \"always\" or \"never\"");
  const char *folder =
      GIVEN(&o, cache_dir) ? check_string(f, GIVEN(&o, cache_dir), "cache_dir") : NULL;
  check_limits(f, threads, limit, (Jit)jit, folder);
  if (folder) frame_check(f, set_cache_dir(f->cx, folder, ""));
  s->threads = (int)threads;
  if (limit && limit != s->memory_limit) machine_trim(f->cx);
  s->memory_limit = limit;
  s->jit = (Jit)jit;
  push_settings(f->L, s);
  return 1;
}

static int devices(Frame *f) {
  lua_State *L = f->L;
  const Device *d;
  check_no_more(f, 0);
  lua_newtable(L);
  for (int i = 0; (d = device_at(f->cx, i)); i++) {
    lua_createtable(L, 0, 4);
    set_string(L, "id", d->id);
    set_string(L, "name", d->name);
    set_string(L, "driver", d->driver_version);
    set_integer(L, "memory", d->memory);
    lua_pushboolean(L, d->target.f64);
    lua_setfield(L, -2, "fp64");
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

/* A default that cannot be opened must not stop another from being chosen. */
static int use(Frame *f) {
  check_no_more(f, 1);
  Device *next = lua_isnoneornil(f->L, 1) ? NULL : check_device(f, 1);
  const Device *previous = device_default(f->cx);
  frame_check(f, previous || next);
  if (next) device_use(f->cx, next, lua_tostring(f->L, 1));
  lua_pushstring(f->L, previous ? previous->id : variable("PERILUNE_DEVICE"));
  return 1;
}

static int synchronise(Frame *f) {
  check_no_more(f, 0);
  frame_check(f, machine_wait(f->cx));
  return 0;
}

static int set_fusion(Frame *f) {
  f->cx->settings.fusion = (Fusion)luaL_checkoption(f->L, 1, NULL, fusion_names);
  return 0;
}

static int set_minimal_limits(Frame *f) {
  f->cx->settings.minimal_limits = lua_toboolean(f->L, 1);
  return 0;
}

static int set_verify(Frame *f) {
  f->cx->settings.verify = lua_toboolean(f->L, 1);
  return 0;
}

const Binding setting_bindings[] = {{"configure", configure, 0},
                                    {"devices", devices, 0},
                                    {"use", use, 0},
                                    {"sync", synchronise, 0},
                                    {"savekernels", save_kernels, 0},
                                    {"loadkernels", load_kernels, 0},
                                    {0}};

const Binding testing_bindings[] = {{"fusion", set_fusion, 0},
                                    {"minimal_limits", set_minimal_limits, 0},
                                    {"verify", set_verify, 0},
                                    {"assemble", assemble_map, 0},
                                    {0}};
