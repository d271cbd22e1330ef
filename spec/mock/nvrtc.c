/* NVRTC's programs and options. These calls share no state, and need no driver. */

#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

/* The values are those of nvrtc.h. */
typedef enum nvrtcResult {
  NVRTC_SUCCESS,
  NVRTC_ERROR_OUT_OF_MEMORY,
  NVRTC_ERROR_PROGRAM_CREATION_FAILURE,
  NVRTC_ERROR_INVALID_INPUT,
  NVRTC_ERROR_INVALID_PROGRAM,
  NVRTC_ERROR_INVALID_OPTION,
  NVRTC_ERROR_COMPILATION
} nvrtcResult;

typedef struct Program {
  char *text, *name, *log, *image;
  size_t size; /* of the image */
  int virtual; /* it is PTX */
} Program;

typedef struct Options {
  int architecture, virtual, unfused;
} Options;

const char *nvrtcGetErrorString(nvrtcResult result) {
  static const char *const names[] = {
      "NVRTC_SUCCESS",
      "NVRTC_ERROR_OUT_OF_MEMORY",
      "NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
      "NVRTC_ERROR_INVALID_INPUT",
      "NVRTC_ERROR_INVALID_PROGRAM",
      "NVRTC_ERROR_INVALID_OPTION",
      "NVRTC_ERROR_COMPILATION",
  };
  return (size_t)result < countof(names) ? names[result] : "NVRTC_ERROR unknown";
}

/* A copy of the library that is called libnvrtc.so.N poses as that release. */
static int release(void) {
  static const char stem[] = "libnvrtc.so.";
  Dl_info info;
  const char *name = dladdr(stem, &info) ? strstr(info.dli_fname, stem) : NULL;
  return name ? atoi(name + strlen(stem)) : VERSION_MAJOR;
}

/* Release 13 dropped the first three of these, and added the last two. */
static const int *architectures(int *count) {
  static const int all[] = {52, 61, 70, 75, 80, 86, 89, 90, 100, 120};
  *count = (int)countof(all) - (release() < 13 ? 2 : 3);
  return release() < 13 ? all : all + 3;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
  if (!count) return NVRTC_ERROR_INVALID_INPUT;
  architectures(count);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *list) {
  int count;
  const int *known = architectures(&count);
  if (!list) return NVRTC_ERROR_INVALID_INPUT;
  memcpy(list, known, (size_t)count * sizeof *list);
  return NVRTC_SUCCESS;
}

static int issupported(int architecture) {
  int count;
  const int *known = architectures(&count);
  for (int i = 0; i < count; i++)
    if (known[i] == architecture) return 1;
  return 0;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
  if (!major || !minor) return NVRTC_ERROR_INVALID_INPUT;
  *major = release();
  *minor = 0;
  return NVRTC_SUCCESS;
}

static void freeprogram(Program *program) {
  free(program->text);
  free(program->name);
  free(program->log);
  free(program->image);
  free(program);
}

/* Kernel texts include nothing, so headers are refused. */
nvrtcResult nvrtcCreateProgram(Program **out, const char *text, const char *name, int count,
                               const char *const *headers, const char *const *names) {
  (void)headers;
  (void)names;
  if (!out) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!text || count != 0) return NVRTC_ERROR_INVALID_INPUT;
  Program *program = calloc(1, sizeof *program);
  if (!program) return NVRTC_ERROR_OUT_OF_MEMORY;
  program->text = strdup(text);
  program->name = strdup(name && *name ? name : "default_program");
  if (!program->text || !program->name) {
    freeprogram(program);
    return NVRTC_ERROR_OUT_OF_MEMORY;
  }
  *out = program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(Program **program) {
  if (!program || !*program) return NVRTC_ERROR_INVALID_PROGRAM;
  freeprogram(*program);
  *program = NULL;
  return NVRTC_SUCCESS;
}

/* What follows 'prefix' in 'text', or NULL. */
static const char *after(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Whether an option, without its dashes, is one that cannot change a kernel's results. */
static int isharmless(const char *option) {
  static const char *const prefixes[] = {"std=c++",          "ftz=false",
                                         "prec-div=true",    "prec-sqrt=true",
                                         "default-device",   "device-as-default-execution-space",
                                         "lineinfo",         "generate-line-info",
                                         "disable-warnings", "diag-suppress=",
                                         "maxrregcount=",    "extra-device-vectorization",
                                         "restrict",         "minimal"};
  for (size_t i = 0; i < countof(prefixes); i++)
    if (after(option, prefixes[i])) return 1;
  return strcmp(option, "w") == 0;
}

static int readoption(Options *options, const char *option) {
  const char *digits;
  if (*option != '-') return 0;
  option += option[1] == '-' ? 2 : 1;
  if ((digits = after(option, "gpu-architecture=compute_"))) options->virtual = 1;
  if (digits || (digits = after(option, "gpu-architecture=sm_"))) {
    size_t n = strlen(digits);
    options->architecture = n <= 3 && strspn(digits, "0123456789") == n ? atoi(digits) : 0;
    return issupported(options->architecture);
  }
  if (strcmp(option, "fmad=false") == 0) return options->unfused = 1;
  return isharmless(option);
}

static nvrtcResult refuse(Program *program, const char *problem, const char *option) {
  if (asprintf(&program->log, "mock driver: %s option %s\n", problem, option) < 0)
    program->log = NULL;
  return NVRTC_ERROR_INVALID_OPTION;
}

/* Leaves a copy of the text for a real compiler to check. */
static void keepsource(const char *text) {
  const char *directory = getenv("MOCK_SOURCES");
  char path[PATH_MAX];
  if (!directory) return;
  snprintf(path, sizeof path, "%s/%016llx.cu", directory,
           (unsigned long long)mock_checksum(text, strlen(text)));
  FILE *file = fopen(path, "we");
  if (!file) return;
  fputs(text, file);
  fclose(file);
}

/* NVIDIA's compiler puts a handler back, but not the flags and the mask that went with it. */
static void disturbsignals(void) {
  struct sigaction action;
  if (sigaction(SIGTERM, NULL, &action) == 0) signal(SIGTERM, action.sa_handler);
}

nvrtcResult nvrtcCompileProgram(Program *program, int count, const char *const *given) {
  Options options = {0};
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (count < 0 || (count > 0 && !given)) return NVRTC_ERROR_INVALID_INPUT;
  free(program->log);
  free(program->image);
  program->log = program->image = NULL;
  for (int i = 0; i < count; i++)
    if (!given[i] || !readoption(&options, given[i]))
      return refuse(program, "unsupported", given[i] ? given[i] : "NULL");
  if (options.architecture == 0) return refuse(program, "missing", "--gpu-architecture=sm_XY");
  if (!options.unfused) return refuse(program, "missing", "--fmad=false");
  keepsource(program->text);
  disturbsignals();
  Image header = {.architecture = options.architecture,
                  .virtual = program->virtual = options.virtual,
                  .version = 1000L * release()};
  program->image =
      mock_compile(program->text, program->name, header, &program->size, &program->log);
  return program->image ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

static nvrtcResult checkquery(const Program *program, const void *out) {
  return !program ? NVRTC_ERROR_INVALID_PROGRAM : !out ? NVRTC_ERROR_INVALID_INPUT : NVRTC_SUCCESS;
}

static const char *logof(const Program *program) { return program->log ? program->log : ""; }

nvrtcResult nvrtcGetProgramLogSize(Program *program, size_t *size) {
  nvrtcResult result = checkquery(program, size);
  if (result == NVRTC_SUCCESS) *size = strlen(logof(program)) + 1;
  return result;
}

nvrtcResult nvrtcGetProgramLog(Program *program, char *log) {
  nvrtcResult result = checkquery(program, log);
  if (result == NVRTC_SUCCESS) strcpy(log, logof(program));
  return result;
}

/* There is no CUBIN for a virtual architecture. */
nvrtcResult nvrtcGetCUBINSize(Program *program, size_t *size) {
  nvrtcResult result = checkquery(program, size);
  if (result == NVRTC_SUCCESS) *size = program->image && !program->virtual ? program->size : 0;
  return result;
}

nvrtcResult nvrtcGetPTXSize(Program *program, size_t *size) {
  nvrtcResult result = checkquery(program, size);
  if (result == NVRTC_SUCCESS) *size = program->image ? program->size : 0;
  return result;
}

nvrtcResult nvrtcGetPTX(Program *program, char *image) {
  nvrtcResult result = checkquery(program, image);
  if (result == NVRTC_SUCCESS && program->image) memcpy(image, program->image, program->size);
  return result;
}

nvrtcResult nvrtcGetCUBIN(Program *program, char *image) {
  return program && program->virtual ? checkquery(program, image) : nvrtcGetPTX(program, image);
}
