/* Loading images, and what the driver says of their kernels. */

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mock.h"

#define BEST_BLOCK 256

typedef struct Module {
  Object object;
  Function function;
  void *library;
} Module;

static CUresult checkimage(const char *bytes, Image *image) {
  if (strncmp(bytes, IMAGE_MAGIC, sizeof image->magic) != 0) return CUDA_ERROR_INVALID_IMAGE;
  memcpy(image, bytes, sizeof *image);
  if (image->checksum != mock_checksum(bytes + sizeof *image, image->size))
    return CUDA_ERROR_INVALID_IMAGE;
  if (image->virtual && image->version > mock_version) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  if (image->version / 1000 > mock_version / 1000) return CUDA_ERROR_INVALID_IMAGE;
  int runs = image->virtual ? image->architecture <= mock_architecture
                            : image->architecture == mock_architecture;
  return runs ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

/* The loader knows a library by its path, so the count of modules keeps each path unique. */
static void *openlibrary(const void *bytes, size_t size) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/mock-%ld-XXXXXX", mock_temporary(), mock_count.modules);
  int file = mkstemp(path);
  if (file < 0) return NULL;
  close(file);
  void *library = mock_write(path, bytes, size) ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  unlink(path);
  return library;
}

CUresult cuModuleLoadData(Module **out, const void *bytes) {
  ENTER(context);
  Image image;
  if (!out || !bytes) return CUDA_ERROR_INVALID_VALUE;
  TRY(checkimage(bytes, &image));
  Module *module = malloc(sizeof *module);
  if (!module) return CUDA_ERROR_OUT_OF_MEMORY;
  module->library = openlibrary((const char *)bytes + sizeof image, image.size);
  if (!module->library) {
    free(module);
    return CUDA_ERROR_OPERATING_SYSTEM;
  }
  module->function.kernel = dlsym(module->library, "mock_entry");
  mock_adopt(context, &module->object, MODULE, module, 1);
  mock_adopt(context, &module->function.object, FUNCTION, &module->function, 1);
  mock_count.modules++;
  mock_count.live_modules++;
  *out = module;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(Module *module) {
  ENTER(context);
  if (!mock_handle(context, MODULE, module)) return CUDA_ERROR_INVALID_HANDLE;
  mock_forget(&module->function.object);
  mock_forget(&module->object);
  dlclose(module->library);
  free(module);
  mock_count.live_modules--;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(Function **function, Module *module, const char *name) {
  ENTER(context);
  if (!function || !name) return CUDA_ERROR_INVALID_VALUE;
  if (!mock_handle(context, MODULE, module)) return CUDA_ERROR_INVALID_HANDLE;
  if (strcmp(name, "run") != 0) return CUDA_ERROR_NOT_FOUND;
  *function = &module->function;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, int attribute, Function *function) {
  ENTER(context);
  if (!mock_handle(context, FUNCTION, function)) return CUDA_ERROR_INVALID_HANDLE;
  const mock_kernel *kernel = function->kernel;
  const int values[] = {
      (int)kernel->max_threads,                   /* MAX_THREADS_PER_BLOCK */
      (int)(kernel->shared_end - kernel->shared), /* SHARED_SIZE_BYTES */
      0,                                          /* CONST_SIZE_BYTES */
      0,                                          /* LOCAL_SIZE_BYTES */
      32,                                         /* NUM_REGS */
      mock_architecture,                          /* PTX_VERSION */
      mock_architecture,                          /* BINARY_VERSION */
  };
  if (!value || (size_t)attribute >= countof(values)) return CUDA_ERROR_INVALID_VALUE;
  *value = values[attribute];
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, Function *function,
                                          size_t (*sharedfor)(int), size_t shared, int limit) {
  ENTER(context);
  if (!mock_handle(context, FUNCTION, function)) return CUDA_ERROR_INVALID_HANDLE;
  if (!grid || !block || limit < 0) return CUDA_ERROR_INVALID_VALUE;
  if (sharedfor || shared != 0) return CUDA_ERROR_NOT_SUPPORTED;
  int most = (int)function->kernel->max_threads;
  if (limit != 0 && limit < most) most = limit;
  *block = most < BEST_BLOCK ? most : BEST_BLOCK;
  *grid = MULTIPROCESSORS * (MULTIPROCESSOR_THREADS / roundup(*block, 2 * WARP));
  return CUDA_SUCCESS;
}
