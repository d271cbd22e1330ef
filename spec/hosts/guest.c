/* Hosts that would notice a bad guest: guest CASE [ARGUMENT]. Each exits with 0 if all is well. */
#include <dirent.h>
#include <dlpack/dlpack.h>
#include <fenv.h>
#include <lauxlib.h>
#include <locale.h>
#include <lualib.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "perilune.h"

#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))

enum { STATES = 4, COUNT = 1 << 18 };

/* Large enough for two threads. Its sums are exact. */
static const char work[] =
    "pn.configure { threads = 2 }\n"
    "local n = pn.use() == 'cpu' and 1 << 18 or 1 << 12\n"
    "local x = pn.range(n):map(function(i) return i * 7 % 1024 + 0.5 end):eval()\n"
    "assert(x:sum() == n * 512 and x:sort()[n] == 1023.5 and x:cumsum()[2] == 22)\n"
    "assert(#tostring(x) > 0 and not pcall(function() return (pn.range(n) // 0):sum() end))";

static _Noreturn void give_up(const char *why, int line) {
  fprintf(stderr, "guest.c:%d: %s\n", line, why);
  _exit(1);
}

static void check(lua_State *L, int status) {
  if (status != LUA_OK) give_up(lua_tostring(L, -1), 0);
}

static void run(lua_State *L, const char *script) { check(L, luaL_dostring(L, script)); }

/* A sandbox: it has no library but the basic one. */
static lua_State *open_state(void) {
  lua_State *L = luaL_newstate();
  luaL_requiref(L, LUA_GNAME, luaopen_base, 0);
  luaL_requiref(L, "perilune", luaopen_perilune, 0);
  lua_setglobal(L, "pn");
  lua_settop(L, 0);
  return L;
}

static int count_entries(const char *folder) {
  int count = 0;
  DIR *dir = opendir(folder);
  EXPECT(dir);
  while (readdir(dir)) count++;
  closedir(dir);
  return count;
}

/* A thread is listed for a moment after it has been joined. */
static void expect_threads(int count) {
  for (int tries = 0; tries < 5000 && count_entries("/proc/self/task") != count; tries++)
    usleep(1000);
  EXPECT(count_entries("/proc/self/task") == count);
}

static void lend_numbers(lua_State *L, const char *name, double *data, int64_t count) {
  perilune_Memory m = {.data = data, .dtype = "f64", .ndims = 1, .shape = {count}};
  check(L, perilune_lend(L, &m));
  lua_setglobal(L, name);
}

static DLManagedTensor *export(lua_State *L, const char *script) {
  DLManagedTensor *tensor;
  run(L, script);
  check(L, perilune_to_dlpack(L, -1, &tensor));
  lua_pop(L, 1);
  return tensor;
}

static void *delete_tensor(void *tensor) {
  ((DLManagedTensor *)tensor)->deleter(tensor);
  return NULL;
}

static void *live_a_while(void *unused) {
  double *data = calloc(COUNT, sizeof *data);
  for (int round = 1; round <= 3; round++) {
    pthread_t consumer;
    lua_State *L = open_state();
    lend_numbers(L, "lent", data, COUNT);
    run(L, work);
    EXPECT(!pthread_create(&consumer, NULL, delete_tensor,
                           export(L, "return pn.ones(9, {device = 'cpu'})")));
    run(L, "lent:map(function(v) return v + 1 end, {out = lent})");
    lua_close(L);
    pthread_join(consumer, NULL);
    EXPECT(data[0] == round && data[COUNT - 1] == round);
  }
  free(data);
  return unused;
}

static void threads(const char *unused) {
  pthread_t all[STATES];
  for (int k = 0; k < STATES; k++)
    EXPECT(!pthread_create(&all[k], NULL, live_a_while, (void *)unused));
  for (int k = 0; k < STATES; k++) pthread_join(all[k], NULL);
}

/* It leaves all that it can for lua_close: threads, values, a loan, a hold, and tensors. */
static void live_briefly(void) {
  double data[3] = {1, 2, 3};
  perilune_Memory held;
  lua_State *L = open_state();
  lend_numbers(L, "lent", data, 3);
  run(L, "pn.configure { threads = 2 }\n"
         "value = lent:map(function(v) return {v, -v} end)\n"
         "assert(pn.range(1 << 14):sum { switch_below = 1 } == (1 << 13) * ((1 << 14) + 1))\n"
         "pn.range(256):copy { switch_below = 1, block_size = 64 }\n"
         "assert(not pcall(pn.zeros, -1))\n"
         "return value");
  check(L, perilune_acquire(L, -1, PERILUNE_WRITE, &held));
  check(L, perilune_from_dlpack(L, export(L, "return pn.full(2, 0.5)")));
  lua_setglobal(L, "again");
  DLManagedTensor *survivor = export(L, "return again");
  lua_close(L);
  EXPECT(((double *)survivor->dl_tensor.data)[1] == 0.5);
  survivor->deleter(survivor);
}

static void cycles(const char *count) {
  int tasks = count_entries("/proc/self/task"), files = count_entries("/proc/self/fd");
  for (long k = strtol(count, NULL, 10); k > 0; k--) live_briefly();
  expect_threads(tasks);
  EXPECT(count_entries("/proc/self/fd") == files);
}

static void sandbox(const char *unused) {
  lua_State *L = luaL_newstate();
  perilune_Memory m = {.dtype = unused};
  EXPECT(perilune_lend(L, &m) == LUA_ERRRUN && strstr(lua_tostring(L, -1), "not open"));
  luaL_requiref(L, "perilune", luaopen_perilune, 0);
  lua_setglobal(L, "pn");
  run(L, "local x = pn.range(4):map(function(v) return v * v end)\n"
         "return pn.explain(x), pn.profile(function() return x + 1 end), x");
  EXPECT(strstr(luaL_tolstring(L, -1, NULL), "16"));
  EXPECT(strstr(luaL_tolstring(L, -3, NULL), "launch"));
  lua_close(L);
}

static void on_signal(int number) { (void)number; }

static void reap_children(int number) {
  while (waitpid(-1, &number, WNOHANG) > 0) continue;
}

static void expect_handler(int number, void (*handler)(int)) {
  struct sigaction now;
  EXPECT(sigaction(number, NULL, &now) == 0 && now.sa_handler == handler);
}

/* With no SA_RESTART, the timer makes every slow system call fail with EINTR. */
static void signals(const char *how) {
  static const int taken[] = {SIGINT, SIGSEGV, SIGFPE, SIGPIPE, SIGUSR1, SIGALRM};
  void (*on_child)(int) = strcmp(how, "ignore") == 0 ? SIG_IGN : reap_children;
  sigset_t mask;
  for (size_t k = 0; k < sizeof taken / sizeof *taken; k++)
    sigaction(taken[k], &(struct sigaction){.sa_handler = on_signal}, NULL);
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child}, NULL);
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR2);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  struct sigaction term = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK, .sa_mask = mask};
  sigaction(SIGTERM, &term, NULL);
  lua_State *L = open_state();
  ualarm(1000, 1000);
  run(L, "pn.configure { threads = 2, jit = 'always', cache_dir = '' }\n"
         "local function work() assert((pn.range(1 << 18) * 2):eval()[9] == 18) end\n"
         "assert(pn.profile(work).compiles > 0)");
  lua_close(L);
  ualarm(0, 0);
  for (size_t k = 0; k < sizeof taken / sizeof *taken; k++) expect_handler(taken[k], on_signal);
  expect_handler(SIGCHLD, on_child);
  sigaction(SIGTERM, NULL, &term);
  EXPECT((term.sa_flags & (SA_ONSTACK | SA_RESTART)) == SA_ONSTACK &&
         sigismember(&term.sa_mask, SIGUSR2));
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  EXPECT(sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGINT));
}

static void flush_denormals(void) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
}

/* Lua's own arithmetic follows the host's mode, so the script only compares integers and bytes. */
static void float_mode(const char *unused) {
  volatile double tiny = 0x1p-1060, one = 1, three = 3;
  double data[] = {1, 3, 0x1p-1022, 4, 1, 0, 0, 0, 0}, third = one / three;
  (void)unused;
  flush_denormals();
  double flushed = tiny * three;
  fesetround(FE_UPWARD);
  feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  lua_State *L = open_state();
  lend_numbers(L, "x", data, 9);
  run(L, work);
  run(L, "local device = pn.use()\n"
         "local a, b = x[{{1, 5, step = 2}}]:to(device), x[{{2, 6, step = 2}}]:to(device)\n"
         "x[{{7, 9}}] = (a / b):to 'cpu'\n"
         "assert(tostring(x) and pn.explain(a / b) and (b / b):isnan():count() == 1)");
  lua_close(L);
  EXPECT(fegetround() == FE_UPWARD && fegetexcept() == (FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW));
  EXPECT(one / three > third && (tiny * three == 0) == (flushed == 0));
  fesetenv(FE_DFL_ENV);
  EXPECT(data[6] == third && data[7] == 0x1p-1024 && data[8] > 1e308);
}

static void locale(const char *name) {
  EXPECT(setlocale(LC_ALL, name) && *localeconv()->decimal_point == ',');
  lua_State *L = open_state();
  run(L, work);
  run(L, "local x = pn.array { { 0.25, 1.5 } }\n"
         "for _, file in ipairs { 'x.mtx', 'x.npy' } do\n"
         "  assert(x:save(file) and pn.equal(x, assert(pn.load(file))))\n"
         "end\n"
         "return tostring(x)");
  EXPECT(strstr(lua_tostring(L, -1), "0.25"));
  lua_close(L);
  EXPECT(strcmp(setlocale(LC_ALL, NULL), name) == 0 && *localeconv()->decimal_point == ',');
}

/* The host moves to a folder, which is then removed. */
static void folder(const char *unused) {
  char before[4096], after[4096];
  (void)unused;
  lua_State *L = open_state();
  EXPECT(getcwd(before, sizeof before));
  run(L,
      "pn.configure { jit = 'always', cache_dir = 'cache' }; assert(pn.range(4):copy()[4] == 4)");
  EXPECT(getcwd(after, sizeof after) && strcmp(before, after) == 0);
  int kernels = count_entries("cache");
  EXPECT(mkdtemp(strcpy(after, "gone-XXXXXX")) && !chdir(after)); /* NOLINT: it fits */
  EXPECT(getcwd(after, sizeof after) && !rmdir(after));
  run(L, "assert(pn.range(0, 3):exp():copy()[1] == 1)");
  lua_close(L);
  EXPECT(!chdir(before) && count_entries("cache") > kernels);
}

static void forked(const char *unused) {
  int status;
  (void)unused;
  lua_State *L = open_state();
  run(L, work);
  run(L, "before = pn.ones(5)");
  pid_t child = fork();
  if (child == 0) {
    run(L, "local ok, message = pcall(pn.sum, before)\n"
           "assert(ok == (pn.use 'cpu' == 'cpu'))\n"
           "print(message)");
    run(L, work);
    lua_close(L);
    fflush(stdout);
    _exit(0);
  }
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
  run(L, "assert(before:sum() == 5)");
  lua_close(L);
}

static void refuse_warning(void *data, const char *message, int more) {
  (void)data;
  if (!more) give_up(message, 0);
}

static const char start_compiling[] =
    "pn.configure { jit = 'auto', cache_dir = '' }\n"
    "function frame() return pn.range(50000):sin():maximum() end\n"
    "first = frame()\n"
    "repeat until pn.profile(frame).compiles > 0";

/* The child compiles for itself, and its closing must not end the parent's compiler. */
static void fork_compiling(const char *unused) {
  int status;
  (void)unused;
  lua_State *L = open_state();
  run(L, start_compiling);
  pid_t child = fork();
  if (child == 0) {
    run(L, "repeat until pn.profile(frame).compiles > 0 assert(frame() == first)");
    lua_close(L);
    _exit(0);
  }
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
  lua_setwarnf(L, refuse_warning, NULL);
  run(L, "assert(pn.range(2e8):sin():maximum() >= first and frame() == first)");
  lua_close(L);
  EXPECT(waitpid(-1, &status, WNOHANG) == -1);
}

/* Scripts make the bundle in one state. In the next, only the host may load it. */
static void bundled(const char *unused) {
  static char bytes[1 << 20];
  const char *sum = "assert(pn.range(3e8):map(function(v) return v * v & 1 end):sum() == 1.5e8)";
  (void)unused;
  lua_State *L = open_state();
  run(L, sum);
  run(L, "assert(pn.savekernels 'bundle')");
  lua_close(L);
  FILE *file = fopen("bundle", "rb");
  EXPECT(file);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  L = open_state();
  check(L, perilune_limit(L, PERILUNE_FILES, 0));
  check(L, perilune_limit(L, PERILUNE_COMPILER, 0));
  run(L, "assert(not pn.loadkernels 'bundle' and not pn.savekernels 'other')");
  EXPECT(perilune_load_kernels(L, bytes, size - 1) != LUA_OK);
  check(L, perilune_load_kernels(L, bytes, size));
  lua_setwarnf(L, refuse_warning, NULL);
  run(L, sum);
  lua_close(L);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(const char *argument);
  } cases[] = {{"threads", threads}, {"cycles", cycles},    {"sandbox", sandbox},
               {"signals", signals}, {"float", float_mode}, {"locale", locale},
               {"folder", folder},   {"fork", forked},      {"fork_compiling", fork_compiling},
               {"bundle", bundled}};
  for (size_t k = 0; argc > 1 && k < sizeof cases / sizeof *cases; k++)
    if (strcmp(argv[1], cases[k].name) == 0) return cases[k].run(argv[2]), 0;
  give_up("unknown case", __LINE__);
}
