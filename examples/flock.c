/*
** A flock whose behaviour is a script: flock SCRIPT [FRAMES] [BUNDLE]
** Edit the script while it runs, and the next frame uses it. A faulty version is reported, and the
** last good one goes on. It prints the time of each frame.
**
** Given BUNDLE, it ends by saving the kernels that it used. Built with such a file and -DBUNDLED,
** it needs no compiler, and starts none.
*/
#include <lauxlib.h>
#include <lualib.h>
#include <perilune.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { BIRDS = 10000, RATE = 60 };

typedef struct Bird {
  float x, y, vx, vy; /* the sky is the unit square */
} Bird;

#define FIELD(name)                                                                                \
  { #name, "f32", offsetof(Bird, name) }
static const perilune_Field fields[] = {FIELD(x), FIELD(y), FIELD(vx), FIELD(vy), {0}};

/* Stack slots: the module, the array, the function in use, and the one before it. */
enum { MODULE = 1, FLOCK, UPDATE, FALLBACK };

static int report(lua_State *L, int status) {
  if (status == LUA_OK) return 1;
  fprintf(stderr, "%s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "the script failed");
  lua_pop(L, 1);
  return 0;
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static int load_bundle(lua_State *L) {
#ifdef BUNDLED
  extern const unsigned char perilune_kernels[];
  extern const size_t perilune_kernels_size;
  return report(L, perilune_limit(L, PERILUNE_COMPILER, 0)) &&
         report(L, perilune_load_kernels(L, perilune_kernels, perilune_kernels_size));
#else
  (void)L;
  return 1;
#endif
}

static int save_bundle(lua_State *L, const char *path) {
  lua_getfield(L, MODULE, "savekernels");
  lua_pushstring(L, path);
  if (!report(L, lua_pcall(L, 1, 2, 0))) return 0;
  return !lua_isnil(L, -2) || report(L, LUA_ERRRUN);
}

static int open_engine(lua_State *L, Bird *birds) {
  perilune_Memory memory = {
      .data = birds, .fields = fields, .itemsize = sizeof *birds, .ndims = 1, .shape = {BIRDS}};
  luaL_requiref(L, "math", luaopen_math, 1);
  lua_pop(L, 1);
  luaL_requiref(L, "perilune", luaopen_perilune, 0);
  return report(L, perilune_limit(L, PERILUNE_DEVICES, 0)) && load_bundle(L) &&
         report(L, perilune_lend(L, &memory));
}

static void reload_if_changed(lua_State *L, const char *path) {
  static struct stat seen;
  struct stat file;
  if (stat(path, &file) != 0 ||
      (file.st_size == seen.st_size && !memcmp(&file.st_mtim, &seen.st_mtim, sizeof file.st_mtim)))
    return;
  seen = file;
  if (!report(L, luaL_loadfilex(L, path, "t"))) return;
  lua_pushvalue(L, MODULE);
  if (!report(L, lua_pcall(L, 1, 1, 0))) return;
  lua_replace(L, UPDATE);
  printf("loaded %s\n", path);
}

static int update(lua_State *L, long frame) {
  if (lua_isnil(L, UPDATE)) return 0;
  lua_pushvalue(L, UPDATE);
  lua_pushvalue(L, FLOCK);
  lua_pushinteger(L, frame);
  int ok = report(L, lua_pcall(L, 2, 0, 0));
  lua_copy(L, ok ? UPDATE : FALLBACK, ok ? FALLBACK : UPDATE);
  return lua_isfunction(L, UPDATE);
}

/* A game would draw here. */
static int draw(lua_State *L, long frame, double seconds) {
  perilune_Memory m;
  double heading = 0;
  if (!report(L, perilune_acquire(L, FLOCK, PERILUNE_READ, &m))) return 0;
  for (const Bird *b = m.data; b < (const Bird *)m.data + BIRDS; b++) heading += b->vx;
  printf("frame %ld: %.2f ms, mean vx %.7f\n", frame, 1e3 * seconds, heading / BIRDS);
  fflush(stdout);
  return report(L, perilune_release(L, &m));
}

static int play(lua_State *L, const char *script, long frames) {
  lua_settop(L, FALLBACK);
  for (long frame = 1; frame <= frames; frame++) {
    double start = now();
    reload_if_changed(L, script);
    if (!update(L, frame) || !draw(L, frame, now() - start)) return 0;
    double spare = start + 1.0 / RATE - now();
    if (spare > 0) nanosleep(&(struct timespec){0, (long)(1e9 * spare)}, NULL);
  }
  return 1;
}

/* The next of a fixed sequence of numbers in [0, 1). */
static float scatter(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (float)(state >> 8) / (1 << 24);
}

int main(int argc, char **argv) {
  static Bird birds[BIRDS];
  if (argc < 2) {
    fputs("usage: flock SCRIPT [FRAMES] [BUNDLE]\n", stderr);
    return 2;
  }
  for (Bird *b = birds; b < birds + BIRDS; b++) {
    b->x = scatter();
    b->y = scatter();
    b->vx = (scatter() - 0.5f) / 5;
    b->vy = (scatter() - 0.5f) / 5;
  }
  long frames = argc > 2 ? strtol(argv[2], NULL, 10) : 60L * RATE;
  lua_State *L = luaL_newstate();
  int ok =
      open_engine(L, birds) && play(L, argv[1], frames) && (argc < 4 || save_bundle(L, argv[3]));
  lua_close(L);
  return !ok;
}
