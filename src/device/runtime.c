#include "device/runtime.h"

#include <pthread.h>
#include <stdio.h>

#include "device/blas_api.h"
#include "device/cuda_api.h"
#include "device/opencl_api.h"

unsigned runtime_generation;

static void count_fork(void) { runtime_generation++; }

static void add_fork_handler(void) { pthread_atfork(NULL, NULL, count_fork); }

void runtime_watch_forks(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_fork_handler);
}

static Blas blas;
static Cuda cuda;
static OpenCL opencl;

#define CUDA_SYMBOL(result, name, parameters) SYMBOL(Cuda, name),
#define CUDA_LATER_SYMBOL(result, name, parameters) OPTIONAL_SYMBOL(Cuda, name),
#define OPENCL_SYMBOL(result, name, parameters) SYMBOL(OpenCL, name),

static void start_cuda(Library *l) {
  unsigned status = cuda.cuInit(0);
  if (!status) status = cuda.cuDriverGetVersion(&cuda.version);
  if (status)
    snprintf(l->problem, sizeof l->problem, "CUDA did not start: %s", cuda_error(&cuda, status));
}

static Library cuda_library = {.title = "CUDA",
                               .package = "NVIDIA's driver",
                               .variable = "PERILUNE_CUDA_LIBRARY",
                               .files = FILES("libcuda.so.1"),
                               .symbols = (const Symbol[]){CUDA_FUNCTIONS(
                                   CUDA_SYMBOL) CUDA_LATER_FUNCTIONS(CUDA_LATER_SYMBOL){0}},
                               .table = &cuda,
                               .parent_only = true,
                               .start = start_cuda};

/* An error from either query means an empty list. */
static void list_opencl_devices(Library *l) {
  OpenCL *cl = l->table;
  cl_platform_id platforms[MAX_OPENCL_DEVICES];
  cl_uint count = 0, found;
  if (cl->clGetPlatformIDs(MAX_OPENCL_DEVICES, platforms, &count) != CL_SUCCESS) return;
  for (int i = 0; i < min64(count, MAX_OPENCL_DEVICES) && cl->count < MAX_OPENCL_DEVICES; i++) {
    cl_uint room = (cl_uint)(MAX_OPENCL_DEVICES - cl->count);
    if (cl->clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, cl->devices + cl->count,
                           &found) == CL_SUCCESS)
      cl->count += (int)min64(found, room);
  }
}

static Library opencl_library = {.title = "OpenCL",
                                 .package = "ocl-icd-libopencl1 and a driver",
                                 .variable = "PERILUNE_OPENCL_LIBRARY",
                                 .files = FILES("libOpenCL.so.1"),
                                 .symbols = (const Symbol[]){OPENCL_FUNCTIONS(OPENCL_SYMBOL){0}},
                                 .table = &opencl,
                                 .parent_only = true,
                                 .start = list_opencl_devices};

/* A plain libblas is not sought: it may be the reference code, which is slower than having none. */
static Library blas_library = {
    .title = "CBLAS",
    .package = "libopenblas0",
    .variable = "PERILUNE_BLAS_LIBRARY",
    .files = FILES("libopenblas.so.0", "libflexiblas.so.3", "libblis.so.4", "libmkl_rt.so.2"),
    .symbols = (const Symbol[]){SYMBOL(Blas, cblas_sgemm),
                                SYMBOL(Blas, cblas_dgemm),
                                SYMBOL(Blas, cblas_sgemv),
                                SYMBOL(Blas, cblas_dgemv),
                                SYMBOL(Blas, cblas_ssyrk),
                                SYMBOL(Blas, cblas_dsyrk),
                                OPTIONAL_SYMBOL(Blas, openblas_get_num_threads),
                                OPTIONAL_SYMBOL(Blas, openblas_set_num_threads),
                                OPTIONAL_SYMBOL(Blas, blas_memory_alloc),
                                OPTIONAL_SYMBOL(Blas, blas_memory_free),
                                {0}},
    .table = &blas,
    .parent_only = true};

const Blas *runtime_blas(Context *cx) { return library_load(cx, &blas_library) ? &blas : NULL; }

const Cuda *runtime_cuda(Context *cx) { return library_load(cx, &cuda_library) ? &cuda : NULL; }

const OpenCL *runtime_opencl(Context *cx) {
  return library_load(cx, &opencl_library) ? &opencl : NULL;
}
