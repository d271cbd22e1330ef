/* Compiles CUDA kernels with the real NVRTC, which needs no GPU: nvrtc FILE...
   The machine code goes to FILE.cubin. */
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const options[] = {"--gpu-architecture=sm_90", "--fmad=false", "-w"};

static char *read_text(const char *path) {
  char *text = NULL;
  size_t capacity = 0;
  FILE *file = fopen(path, "r");
  bool ok = file && getdelim(&text, &capacity, '\0', file) > 0;
  if (file) fclose(file);
  if (ok) return text;
  free(text);
  return NULL;
}

static void print_log(nvrtcProgram program) {
  size_t size;
  char *log = nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS ? malloc(size) : NULL;
  if (log && nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS) fputs(log, stderr);
  free(log);
}

static nvrtcResult save_cubin(nvrtcProgram program, const char *name) {
  char path[4096];
  size_t size = 0;
  snprintf(path, sizeof path, "%s.cubin", name);
  char *cubin = nvrtcGetCUBINSize(program, &size) == NVRTC_SUCCESS ? malloc(size) : NULL;
  FILE *file = cubin && nvrtcGetCUBIN(program, cubin) == NVRTC_SUCCESS ? fopen(path, "wb") : NULL;
  bool ok = file && fwrite(cubin, 1, size, file) == size;
  if (file && fclose(file) != 0) ok = false;
  free(cubin);
  return ok ? NVRTC_SUCCESS : NVRTC_ERROR_INTERNAL_ERROR;
}

static nvrtcResult compile(const char *text, const char *name) {
  nvrtcProgram program;
  nvrtcResult status = nvrtcCreateProgram(&program, text, name, 0, NULL, NULL);
  if (status != NVRTC_SUCCESS) return status;
  status = nvrtcCompileProgram(program, sizeof options / sizeof *options, options);
  if (status != NVRTC_SUCCESS) print_log(program);
  else status = save_cubin(program, name);
  nvrtcDestroyProgram(&program);
  return status;
}

int main(int argc, char **argv) {
  int failed = 0;
  for (int i = 1; i < argc; i++) {
    char *text = read_text(argv[i]);
    nvrtcResult status = text ? compile(text, argv[i]) : NVRTC_ERROR_INVALID_INPUT;
    free(text);
    if (status == NVRTC_SUCCESS) continue;
    fprintf(stderr, "%s: %s\n", argv[i], nvrtcGetErrorString(status));
    failed++;
  }
  return failed > 0;
}
