/*
** The parts of the CUDA driver API and of NVRTC that are used, so that building needs no toolkit.
** Their enumerations are `unsigned` here. spec/prototypes/cuda.c checks all this against theirs.
*/
#ifndef PN_CUDA_API_H
#define PN_CUDA_API_H

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct _nvrtcProgram *nvrtcProgram;

/* clang-format off */
#define CUDA_CONSTANTS(X) \
  X(CUDA_SUCCESS, 0) \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1) \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8) \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115) \
  X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
  X(CU_STREAM_NON_BLOCKING, 1) \
  X(CU_EVENT_DEFAULT, 0) \
  X(CU_EVENT_DISABLE_TIMING, 2) \
  X(NVRTC_SUCCESS, 0) \
  X(NVRTC_ERROR_OUT_OF_MEMORY, 1)

#define CUDA_FUNCTIONS(X) \
  X(unsigned, cuInit, (unsigned)) \
  X(unsigned, cuDriverGetVersion, (int *)) \
  X(unsigned, cuGetErrorString, (unsigned, const char **)) \
  X(unsigned, cuDeviceGetCount, (int *)) \
  X(unsigned, cuDeviceGet, (CUdevice *, int)) \
  X(unsigned, cuDeviceGetName, (char *, int, CUdevice)) \
  X(unsigned, cuDeviceGetAttribute, (int *, unsigned, CUdevice)) \
  X(unsigned, cuDeviceTotalMem_v2, (size_t *, CUdevice)) \
  X(unsigned, cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice)) \
  X(unsigned, cuDevicePrimaryCtxRelease_v2, (CUdevice)) \
  X(unsigned, cuCtxPushCurrent_v2, (CUcontext)) \
  X(unsigned, cuCtxPopCurrent_v2, (CUcontext *)) \
  X(unsigned, cuCtxSynchronize, (void)) \
  X(unsigned, cuStreamCreate, (CUstream *, unsigned)) \
  X(unsigned, cuStreamSynchronize, (CUstream)) \
  X(unsigned, cuStreamDestroy_v2, (CUstream)) \
  X(unsigned, cuEventCreate, (CUevent *, unsigned)) \
  X(unsigned, cuEventRecord, (CUevent, CUstream)) \
  X(unsigned, cuEventSynchronize, (CUevent)) \
  X(unsigned, cuEventElapsedTime, (float *, CUevent, CUevent)) \
  X(unsigned, cuEventDestroy_v2, (CUevent)) \
  X(unsigned, cuMemAlloc_v2, (CUdeviceptr *, size_t)) \
  X(unsigned, cuMemFree_v2, (CUdeviceptr)) \
  X(unsigned, cuMemAllocHost_v2, (void **, size_t)) \
  X(unsigned, cuMemFreeHost, (void *)) \
  X(unsigned, cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream)) \
  X(unsigned, cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream)) \
  X(unsigned, cuModuleLoadData, (CUmodule *, const void *)) \
  X(unsigned, cuModuleGetFunction, (CUfunction *, CUmodule, const char *)) \
  X(unsigned, cuModuleUnload, (CUmodule)) \
  X(unsigned, cuFuncGetAttribute, (int *, unsigned, CUfunction)) \
  X(unsigned, cuOccupancyMaxPotentialBlockSize, \
    (int *, int *, CUfunction, size_t (*)(int), size_t, int)) \
  X(unsigned, cuLaunchKernel, \
    (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, \
     void **, void **))

/* Drivers before 11.2 lack these. */
#define CUDA_LATER_FUNCTIONS(X) \
  X(unsigned, cuMemAllocAsync, (CUdeviceptr *, size_t, CUstream)) \
  X(unsigned, cuMemFreeAsync, (CUdeviceptr, CUstream))

#define NVRTC_FUNCTIONS(X) \
  X(unsigned, nvrtcVersion, (int *, int *)) \
  X(unsigned, nvrtcGetNumSupportedArchs, (int *)) \
  X(unsigned, nvrtcGetSupportedArchs, (int *)) \
  X(const char *, nvrtcGetErrorString, (unsigned)) \
  X(unsigned, nvrtcCreateProgram, \
    (nvrtcProgram *, const char *, const char *, int, const char *const *, const char *const *)) \
  X(unsigned, nvrtcCompileProgram, (nvrtcProgram, int, const char *const *)) \
  X(unsigned, nvrtcGetProgramLogSize, (nvrtcProgram, size_t *)) \
  X(unsigned, nvrtcGetProgramLog, (nvrtcProgram, char *)) \
  X(unsigned, nvrtcGetCUBINSize, (nvrtcProgram, size_t *)) \
  X(unsigned, nvrtcGetCUBIN, (nvrtcProgram, char *)) \
  X(unsigned, nvrtcGetPTXSize, (nvrtcProgram, size_t *)) \
  X(unsigned, nvrtcGetPTX, (nvrtcProgram, char *)) \
  X(unsigned, nvrtcDestroyProgram, (nvrtcProgram *))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS

#define X(name, value) name = (value),
enum { CUDA_CONSTANTS(X) };
#undef X

#define X(result, name, parameters) result(*name) parameters;
typedef struct Cuda {
  int version; /* 1000 times the major, plus 10 times the minor */
  CUDA_FUNCTIONS(X)
  CUDA_LATER_FUNCTIONS(X)
} Cuda;

typedef struct Nvrtc {
  const char *path;
  int version; /* counted as the driver's is */
  NVRTC_FUNCTIONS(X)
} Nvrtc;
#undef X

static inline const char *cuda_error(const Cuda *cu, unsigned status) {
  const char *text;
  return cu->cuGetErrorString(status, &text) == CUDA_SUCCESS ? text : "unknown error";
}

#endif
#endif
