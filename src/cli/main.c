/* The `perilune` program: its arguments, and running what they ask for. */
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <lualib.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

enum { FAILED = 1, MISUSED = 2, INTERRUPTED = 128 + SIGINT };

/* Stack slots while the program runs. */
enum { MODULE = 1, PROMPT };

static const char usage[] =
    "usage: perilune [OPTION...] [SCRIPT [ARGUMENT...]]\n"
    "       perilune [OPTION...] bundle OUTPUT SCRIPT [ARGUMENT...]\n"
    "       perilune [--device NAME] check\n"
    "       perilune devices\n"
    "       perilune cache [clear]\n"
    "\n"
    "Runs Lua 5.4 with the array engine loaded as `pn`. With nothing to run, it starts a prompt.\n"
    "\n"
    "  -e CODE          run CODE first; may be repeated\n"
    "  -i               start the prompt afterwards\n"
    "  --device NAME    the default device: cpu, gpu, auto, cuda:N or opencl:N\n"
    "  --target NAME    an instruction set for the bundle; may be repeated. The default is all\n"
    "  -v, --version    print the version\n"
    "  -h, --help       print this\n"
    "  -                as SCRIPT, read the standard input\n"
    "\n"
    "  bundle           run SCRIPT, and save the kernels that it used in OUTPUT\n"
    "  check            compare each device with the CPU, and time it\n"
    "  devices          list the devices\n"
    "  cache            show where compiled kernels are kept, and their size\n"
    "  cache clear      remove them\n";

typedef void Command(lua_State *L, int module);

typedef struct CommandLine {
  char **argv;
  int argc, script; /* the latter is argc if there is none */
  const char **chunks, **targets, *device, *bundle;
  int chunk_count, target_count;
  bool interactive;
  Command *command;
} CommandLine;

static void print_usage(lua_State *L, int module) {
  (void)L, (void)module;
  fputs(usage, stdout);
}

static void print_version(lua_State *L, int module) {
  lua_getfield(L, module, "version");
  printf("Perilune %s (" LUA_RELEASE ")\n", lua_tostring(L, -1));
}

static bool read_options(CommandLine *r) {
  static const struct option longs[] = {{"device", required_argument, NULL, 'd'},
                                        {"target", required_argument, NULL, 't'},
                                        {"version", no_argument, NULL, 'v'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  for (int c; (c = getopt_long(r->argc, r->argv, "+e:ivh", longs, NULL)) != -1;) {
    if (c == 'e') r->chunks[r->chunk_count++] = optarg;
    else if (c == 'i') r->interactive = true;
    else if (c == 'd') r->device = optarg;
    else if (c == 't') r->targets[r->target_count++] = optarg;
    else if (c == 'v') r->command = print_version;
    else if (c == 'h') r->command = print_usage;
    else return false;
  }
  r->script = optind;
  return true;
}

static bool is(const char *word, const char *text) { return word && strcmp(word, text) == 0; }

static bool read_bundle(CommandLine *r) {
  char **words = r->argv + r->script;
  bool bundles = is(words[0], "bundle");
  if (r->command || (!bundles && !r->target_count)) return true;
  if (!bundles || !words[1] || !words[2]) {
    fputs(bundles ? "perilune: bundle takes a file to write, and a script\n"
                  : "perilune: --target is only for bundle\n",
          stderr);
    return false;
  }
  r->bundle = words[1];
  r->script += 2;
  return true;
}

static bool read_command(CommandLine *r) {
  char **words = r->argv + r->script;
  if (r->command || r->bundle) return true;
  bool clearing = is(words[0], "cache") && is(words[1], "clear");
  if (is(words[0], "cache")) r->command = clearing ? clear_cache : describe_cache;
  else if (is(words[0], "devices")) r->command = list_devices;
  else if (is(words[0], "check")) r->command = check_devices;
  else return true;
  const char *extra = words[1 + clearing];
  if (extra) fprintf(stderr, "perilune: '%s' is not an argument of %s\n", extra, words[0]);
  if (!extra && (r->chunk_count || r->interactive))
    fprintf(stderr, "perilune: %s takes neither -e nor -i\n", words[0]);
  return !extra && !r->chunk_count && !r->interactive;
}

static int complain(lua_State *L) {
  const char *message = lua_tostring(L, -1), *name = "perilune: ";
  fflush(stdout);
  fprintf(stderr, "%s%s\n", strncmp(message, name, strlen(name)) == 0 ? "" : name, message);
  return guard_pressed() ? INTERRUPTED : FAILED;
}

/* As in Lua's own program, the script is at index 0. */
static void set_arguments(lua_State *L, const CommandLine *r) {
  int origin = r->script < r->argc ? r->script : 0;
  lua_newtable(L);
  for (int i = 0; i < r->argc; i++) {
    lua_pushstring(L, r->argv[i]);
    lua_rawseti(L, -2, i - origin);
  }
  lua_setglobal(L, "arg");
}

/* Modules that came with the program are beside it, or once installed, under the same prefix. */
static void extend_search(lua_State *L) {
  char path[PATH_MAX] = "";
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0) return;
  const char *folder = dirname(path);
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "cpath");
  lua_pushfstring(L, ";%s/?.so;%s/../lib/lua/5.4/?.so", folder, folder);
  lua_concat(L, 2);
  lua_setfield(L, -2, "cpath");
  lua_pop(L, 1);
}

static void open_state(lua_State *L, const CommandLine *r) {
  luaL_openlibs(L);
  extend_search(L);
  luaL_requiref(L, "perilune", luaopen_perilune, 0);
  lua_pushvalue(L, MODULE);
  lua_setglobal(L, "pn");
  set_arguments(L, r);
  lua_gc(L, LUA_GCGEN, 0, 0);
  lua_warning(L, "@on", 0);
}

static void use_device(lua_State *L, const char *name) {
  lua_getfield(L, MODULE, "use");
  lua_pushstring(L, name);
  lua_call(L, 1, 0);
}

static bool run_chunk(lua_State *L, const char *code) {
  return luaL_loadbuffer(L, code, strlen(code), "=-e") == LUA_OK && guard_call(L, 0, 0);
}

static bool run_script(lua_State *L, char **words, int count) {
  if (luaL_loadfile(L, is(words[0], "-") ? NULL : words[0]) != LUA_OK) return false;
  luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments");
  for (int i = 1; i < count; i++) lua_pushstring(L, words[i]);
  return guard_call(L, count - 1, 0);
}

static bool run_code(lua_State *L, const CommandLine *r) {
  for (int k = 0; k < r->chunk_count; k++)
    if (!run_chunk(L, r->chunks[k])) return false;
  if (r->script < r->argc) return run_script(L, r->argv + r->script, r->argc - r->script);
  return r->chunk_count || r->interactive || run_script(L, (char *[]){"-"}, 1);
}

static bool save_bundle(lua_State *L, const CommandLine *r) {
  lua_getfield(L, MODULE, "savekernels");
  lua_pushstring(L, r->bundle);
  lua_newtable(L);
  if (r->target_count) {
    lua_newtable(L);
    for (int k = 0; k < r->target_count; k++) {
      lua_pushstring(L, r->targets[k]);
      lua_rawseti(L, -2, k + 1);
    }
    lua_setfield(L, -2, "targets");
  }
  if (!guard_call(L, 2, 2) || lua_isnil(L, -2)) return false;
  lua_Integer count = lua_tointeger(L, -2);
  printf("%s: %lld kernel%s\n", r->bundle, count, count == 1 ? "" : "s");
  return true;
}

/* The prompt starts even after an error, to look into it. */
static int run_session(lua_State *L, const CommandLine *r) {
  perilune_Engine *engine = perilune_engine(L);
  if (r->device) use_device(L, r->device);
  if (r->interactive) prompt_push(L);
  bar_open(engine);
  guard_open(L, engine);
  int status = run_code(L, r) && (!r->bundle || save_bundle(L, r)) ? EXIT_SUCCESS : complain(L);
  if (!r->interactive) return status;
  lua_settop(L, PROMPT);
  lua_call(L, 0, 0);
  return EXIT_SUCCESS;
}

static int serve(lua_State *L) {
  const CommandLine *r = lua_touserdata(L, 1);
  lua_pop(L, 1);
  open_state(L, r);
  if (r->command == check_devices && r->device) use_device(L, r->device);
  if (r->command) r->command(L, MODULE);
  lua_pushinteger(L, r->command ? EXIT_SUCCESS : run_session(L, r));
  return 1;
}

static int run(CommandLine *r) {
  lua_State *L = luaL_newstate();
  if (!L) return fputs("perilune: not enough memory\n", stderr), FAILED;
  r->interactive |= r->script == r->argc && !r->chunk_count && isatty(STDIN_FILENO);
  lua_pushcfunction(L, serve);
  lua_pushlightuserdata(L, r);
  int status = lua_pcall(L, 1, 1, 0) == LUA_OK ? (int)lua_tointeger(L, -1) : complain(L);
  guard_close();
  lua_close(L);
  return status;
}

/* A shell stops its own loop only for a program that the signal ended. */
int main(int argc, char **argv) {
  CommandLine r = {argv, argc, .chunks = calloc((size_t)argc + 1, sizeof *r.chunks)};
  r.targets = calloc((size_t)argc + 1, sizeof *r.targets);
  bool understood =
      r.chunks && r.targets && read_options(&r) && read_bundle(&r) && read_command(&r);
  int status = understood ? run(&r) : MISUSED;
  free(r.chunks);
  free(r.targets);
  if (!understood) fputs("Try 'perilune --help'.\n", stderr);
  if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS)
    return fputs("perilune: cannot write to the standard output\n", stderr), FAILED;
  if (status == INTERRUPTED) raise(SIGINT);
  return status;
}
