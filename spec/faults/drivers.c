/* CUDA, NVRTC and OpenCL, whichever library provides them. The engine finds their calls by name. */
#include <stdint.h>
#include <string.h>

#include "faults.h"

/* All their arguments are integers or pointers, so one form of function can pass any of them on. */
enum { MOST_ARGUMENTS = 11 };
typedef intptr_t W;
typedef W Call(W, W, W, W, W, W, W, W, W, W, W);

/* A WAIT fails only after it has waited. What GIVES an object back does not fail. */
enum { GIVES = -1, PLAIN, TAKES, WAIT };

/* The last column is the position of the pointer to the status, if that is not the result. */
/* clang-format off */
#define CALLS(X) \
  X(cuDeviceGetCount, PLAIN, 0) X(cuDeviceGet, PLAIN, 0) X(cuDeviceGetName, PLAIN, 0) \
  X(cuDeviceGetAttribute, PLAIN, 0) X(cuDeviceTotalMem_v2, PLAIN, 0) \
  X(cuDevicePrimaryCtxRetain, TAKES, 0) X(cuDevicePrimaryCtxRelease_v2, GIVES, 0) \
  X(cuStreamCreate, TAKES, 0) X(cuStreamDestroy_v2, GIVES, 0) X(cuStreamSynchronize, WAIT, 0) \
  X(cuEventCreate, TAKES, 0) X(cuEventDestroy_v2, GIVES, 0) X(cuEventRecord, PLAIN, 0) \
  X(cuEventElapsedTime, PLAIN, 0) X(cuMemAlloc_v2, TAKES, 0) X(cuMemFree_v2, GIVES, 0) \
  X(cuMemAllocHost_v2, TAKES, 0) X(cuMemFreeHost, GIVES, 0) X(cuMemcpyHtoDAsync_v2, PLAIN, 0) \
  X(cuMemcpyDtoHAsync_v2, PLAIN, 0) X(cuModuleLoadData, TAKES, 0) X(cuModuleUnload, GIVES, 0) \
  X(cuModuleGetFunction, PLAIN, 0) X(cuFuncGetAttribute, PLAIN, 0) X(cuLaunchKernel, PLAIN, 0) \
  X(cuOccupancyMaxPotentialBlockSize, PLAIN, 0) X(nvrtcCreateProgram, TAKES, 0) \
  X(nvrtcDestroyProgram, GIVES, 0) X(nvrtcCompileProgram, PLAIN, 0) X(nvrtcGetCUBIN, PLAIN, 0) \
  X(nvrtcGetCUBINSize, PLAIN, 0) X(cuMemAllocAsync, TAKES, 0) X(cuMemFreeAsync, GIVES, 0) \
  X(cuEventSynchronize, WAIT, 0) X(cuCtxSynchronize, WAIT, 0) \
  X(clCreateContext, TAKES, 6) X(clReleaseContext, GIVES, 0) X(clCreateCommandQueue, TAKES, 4) \
  X(clReleaseCommandQueue, GIVES, 0) X(clFlush, WAIT, 0) X(clFinish, WAIT, 0) \
  X(clCreateBuffer, TAKES, 5) X(clReleaseMemObject, GIVES, 0) X(clEnqueueWriteBuffer, PLAIN, 0) \
  X(clEnqueueReadBuffer, PLAIN, 0) X(clCreateProgramWithSource, TAKES, 5) \
  X(clCreateProgramWithBinary, TAKES, 7) X(clReleaseProgram, GIVES, 0) \
  X(clBuildProgram, PLAIN, 0) X(clGetProgramInfo, PLAIN, 0) X(clCreateKernel, TAKES, 3) \
  X(clReleaseKernel, GIVES, 0) X(clGetKernelWorkGroupInfo, PLAIN, 0) X(clSetKernelArg, PLAIN, 0) \
  X(clEnqueueNDRangeKernel, PLAIN, 0) X(clGetEventProfilingInfo, PLAIN, 0)
/* clang-format on */

typedef struct Entry {
  const char *name;
  int role, status_at;
  Call *real, *stand_in;
} Entry;

/* The first of each pair is the library's code for want of memory. */
static int32_t failure(const Entry *e) {
  static const int32_t cuda[] = {2, 999}, nvrtc[] = {1, 11}, opencl[] = {-6, -30};
  const int32_t *codes = e->name[0] == 'n' ? nvrtc : e->name[1] == 'u' ? cuda : opencl;
  if (e->role == GIVES) return 0;
  return faults_due(DEVICE) ? codes[0] : faults_due(DRIVER) ? codes[1] : 0;
}

static W pass_on(const Entry *e, const W a[MOST_ARGUMENTS]) {
  int32_t code = failure(e), *status = e->status_at ? (int32_t *)a[e->status_at - 1] : NULL;
  if (code && status) return *status = code, 0;
  if (code && e->role != WAIT) return code;
  W result = e->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
  if (e->role != WAIT && (status ? *status : (int32_t)result) == 0)
    faults_held.driver_objects += e->role;
  return code ? code : result;
}

#define X(name, role, status_at)                                                                   \
  static Call for_##name;                                                                          \
  static Entry name = {#name, role, status_at, NULL, for_##name};                                  \
  static W for_##name(W a, W b, W c, W d, W e, W f, W g, W h, W i, W j, W k) {                     \
    return pass_on(&name, (W[]){a, b, c, d, e, f, g, h, i, j, k});                                 \
  }
CALLS(X)
#undef X

#define X(name, role, status_at) &name,
static Entry *const entries[] = {CALLS(X) NULL};
#undef X

WRAP(void *, dlsym, void *library, const char *name) {
  void *address = __real_dlsym(library, name);
  for (Entry *const *e = entries; address && *e; e++) {
    if (strcmp((*e)->name, name) != 0) continue;
    (*e)->real = (Call *)address;
    return (void *)(*e)->stand_in;
  }
  return address;
}
