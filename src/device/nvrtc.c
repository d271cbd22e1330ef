/*
** Machine code (a CUBIN) is for one architecture, and loads under any driver whose major version is
** at least its compiler's. PTX also runs on later cards, but needs a driver as new as its compiler
** in the minor version too. So machine code is sought first, and PTX serves a card that is newer
** than every release.
*/
#include "device/nvrtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/library.h"
#include "base/signals.h"
#include "device/cache.h"
#include "device/driver.h"

enum { RELEASES = 4, MAX_ARCHITECTURES = 256, OPTION_BYTES = 48 };

static const char *const flags[] = {"--fmad=false", "-w"};

/* NVRTC opens its built-in functions by their bare name when it first compiles, which fails if
   their folder is not on the loader's path, unless they are loaded already. */
static void start(Library *l) {
  Nvrtc *rtc = l->table;
  const char *slash = strrchr(l->path, '/');
  char name[PATH_MAX];
  int major = 0, minor = 0;
  rtc->nvrtcVersion(&major, &minor);
  rtc->path = l->path;
  rtc->version = 1000 * major + 10 * minor;
  if (!slash) return;
  snprintf(name, sizeof name, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - l->path), l->path,
           major, minor);
  (void)dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

#define X(result, name, parameters) SYMBOL(Nvrtc, name),
static const Symbol symbols[] = {NVRTC_FUNCTIONS(X){0}};
#undef X

#define RELEASE(suffix)                                                                            \
  {                                                                                                \
    .title = "NVRTC", .package = "the CUDA toolkit", .variable = "PERILUNE_NVRTC_LIBRARY",         \
    .files = FILES("libnvrtc.so" suffix, "/usr/local/cuda/lib64/libnvrtc.so" suffix),              \
    .symbols = symbols, .table = &(Nvrtc){0}, .start = start                                       \
  }
static Library releases[RELEASES] = {RELEASE(".12"), RELEASE(".13"), RELEASE(".11.2"), RELEASE("")};

/* The latest architecture that a release knows, up to the card's; or 0. Its list ascends. */
static int nearest(const Nvrtc *rtc, int architecture) {
  int count = 0, known[MAX_ARCHITECTURES];
  if (rtc->nvrtcGetNumSupportedArchs(&count) || count > MAX_ARCHITECTURES ||
      rtc->nvrtcGetSupportedArchs(known))
    return 0;
  while (count > 0 && known[count - 1] > architecture) count--;
  return count > 0 ? known[count - 1] : 0;
}

static bool refuse(Context *cx, const Nvrtc *rtc, int architecture, int driver) {
  bool too_new = !nearest(rtc, architecture);
  return fail(cx,
              "NVRTC %d.%d cannot compile for a card of compute capability %d.%d under "
              "a driver for CUDA %d.%d; "
              "install %s, or set PERILUNE_NVRTC_LIBRARY",
              rtc->version / 1000, rtc->version % 1000 / 10, architecture / 10, architecture % 10,
              driver / 1000, driver % 1000 / 10,
              too_new ? "an older CUDA toolkit" : "a newer driver or an older CUDA toolkit");
}

bool nvrtc_choose(Context *cx, int architecture, int driver, CudaCompiler *compiler) {
  const Nvrtc *found = NULL;
  *compiler = (CudaCompiler){0};
  for (Library *l = releases; l < releases + RELEASES; l++) {
    if (!library_load(cx, l)) continue;
    const Nvrtc *rtc = found = l->table;
    int known = nearest(rtc, architecture);
    if (known == architecture && rtc->version / 1000 <= driver / 1000) {
      *compiler = (CudaCompiler){rtc, known, false};
      return true;
    }
    if (known > compiler->architecture && rtc->version <= driver)
      *compiler = (CudaCompiler){rtc, known, true};
  }
  return compiler->rtc || (found && refuse(cx, found, architecture, driver));
}

static const char *architecture_option(const CudaCompiler *c, char *option) {
  snprintf(option, OPTION_BYTES, "--gpu-architecture=%s_%d", c->ptx ? "compute" : "sm",
           c->architecture);
  return option;
}

void nvrtc_identify(const CudaCompiler *c, Text *identity) {
  char option[OPTION_BYTES];
  text_format(identity, "%d %s\n", c->rtc->version, architecture_option(c, option));
  for (int i = 0; i < COUNT_OF(flags); i++) text_add(identity, flags[i]);
  cache_identify(identity, c->rtc->path);
}

static void fail_nvrtc(Context *cx, const Nvrtc *rtc, nvrtcProgram program, unsigned status) {
  Text log = {0};
  size_t size;
  bool logged = program && !rtc->nvrtcGetProgramLogSize(program, &size) &&
                text_extend(&log, size) && !rtc->nvrtcGetProgramLog(program, log.at);
  if (status == NVRTC_ERROR_OUT_OF_MEMORY) context_out_of_memory(cx, "out of memory in NVRTC");
  else
    context_error(cx, "NVRTC cannot compile a kernel (%s): %.*s", rtc->nvrtcGetErrorString(status),
                  LOG_HEAD, logged ? log.at : "no log");
  text_free(&log);
}

static unsigned fetch(const CudaCompiler *c, nvrtcProgram program, Text *binary) {
  const Nvrtc *rtc = c->rtc;
  size_t size = 0;
  unsigned status = (c->ptx ? rtc->nvrtcGetPTXSize : rtc->nvrtcGetCUBINSize)(program, &size);
  if (status || !text_extend(binary, size)) return status;
  return (c->ptx ? rtc->nvrtcGetPTX : rtc->nvrtcGetCUBIN)(program, binary->at);
}

bool nvrtc_compile(Context *cx, const CudaCompiler *c, const Text *source, Text *binary) {
  const Nvrtc *rtc = c->rtc;
  char option[OPTION_BYTES];
  const char *options[1 + COUNT_OF(flags)] = {architecture_option(c, option)};
  memcpy(options + 1, flags, sizeof flags);
  nvrtcProgram program = NULL;
  SignalGuard guard;
  signals_save(&guard);
  unsigned status = rtc->nvrtcCreateProgram(&program, source->at, "kernel.cu", 0, NULL, NULL);
  if (!status) status = rtc->nvrtcCompileProgram(program, COUNT_OF(options), options);
  if (!status) status = fetch(c, program, binary);
  if (status) fail_nvrtc(cx, rtc, program, status);
  if (program) rtc->nvrtcDestroyProgram(&program);
  signals_restore(&guard);
  return !status && text_check(cx, binary);
}
