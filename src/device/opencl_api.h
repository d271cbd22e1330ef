/*
** The parts of OpenCL 1.2 that are used, so that building needs no headers of Khronos.
** spec/prototypes/opencl.c checks all this against theirs.
*/
#ifndef PN_OPENCL_API_H
#define PN_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;

#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF

/* clang-format off */
#define OPENCL_CONSTANTS(X) \
  X(CL_SUCCESS, 0) \
  X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4) \
  X(CL_OUT_OF_RESOURCES, -5) \
  X(CL_OUT_OF_HOST_MEMORY, -6) \
  X(CL_TRUE, 1) \
  X(CL_DEVICE_TYPE_CPU, 1 << 1) \
  X(CL_DEVICE_TYPE_GPU, 1 << 2) \
  X(CL_DEVICE_TYPE, 0x1000) \
  X(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002) \
  X(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) \
  X(CL_DEVICE_MAX_WORK_ITEM_SIZES, 0x1005) \
  X(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) \
  X(CL_DEVICE_MAX_PARAMETER_SIZE, 0x1017) \
  X(CL_DEVICE_SINGLE_FP_CONFIG, 0x101B) \
  X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F) \
  X(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023) \
  X(CL_DEVICE_ENDIAN_LITTLE, 0x1026) \
  X(CL_DEVICE_COMPILER_AVAILABLE, 0x1028) \
  X(CL_DEVICE_NAME, 0x102B) \
  X(CL_DEVICE_VENDOR, 0x102C) \
  X(CL_DRIVER_VERSION, 0x102D) \
  X(CL_DEVICE_PROFILE, 0x102E) \
  X(CL_DEVICE_VERSION, 0x102F) \
  X(CL_DEVICE_EXTENSIONS, 0x1030) \
  X(CL_DEVICE_PLATFORM, 0x1031) \
  X(CL_DEVICE_HOST_UNIFIED_MEMORY, 0x1035) \
  X(CL_DEVICE_OPENCL_C_VERSION, 0x103D) \
  X(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7) \
  X(CL_CONTEXT_PLATFORM, 0x1084) \
  X(CL_QUEUE_PROFILING_ENABLE, 1 << 1) \
  X(CL_MEM_READ_WRITE, 1 << 0) \
  X(CL_PROGRAM_BINARY_SIZES, 0x1165) \
  X(CL_PROGRAM_BINARIES, 0x1166) \
  X(CL_PROGRAM_BUILD_LOG, 0x1183) \
  X(CL_KERNEL_WORK_GROUP_SIZE, 0x11B0) \
  X(CL_PROFILING_COMMAND_START, 0x1282) \
  X(CL_PROFILING_COMMAND_END, 0x1283)

#define OPENCL_FUNCTIONS(X) \
  X(cl_int, clGetPlatformIDs, (cl_uint, cl_platform_id *, cl_uint *)) \
  X(cl_int, clGetDeviceIDs, (cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *)) \
  X(cl_int, clGetDeviceInfo, (cl_device_id, cl_uint, size_t, void *, size_t *)) \
  X(cl_context, clCreateContext, \
    (const intptr_t *, cl_uint, const cl_device_id *, \
     void (*)(const char *, const void *, size_t, void *), void *, cl_int *)) \
  X(cl_int, clReleaseContext, (cl_context)) \
  X(cl_command_queue, clCreateCommandQueue, (cl_context, cl_device_id, cl_ulong, cl_int *)) \
  X(cl_int, clReleaseCommandQueue, (cl_command_queue)) \
  X(cl_int, clFlush, (cl_command_queue)) \
  X(cl_int, clEnqueueMarkerWithWaitList, (cl_command_queue, cl_uint, const cl_event *, cl_event *)) \
  X(cl_int, clFinish, (cl_command_queue)) \
  X(cl_mem, clCreateBuffer, (cl_context, cl_ulong, size_t, void *, cl_int *)) \
  X(cl_int, clReleaseMemObject, (cl_mem)) \
  X(cl_int, clEnqueueWriteBuffer, \
    (cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void *, cl_uint, const cl_event *, \
     cl_event *)) \
  X(cl_int, clEnqueueReadBuffer, \
    (cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *, cl_uint, const cl_event *, \
     cl_event *)) \
  X(cl_program, clCreateProgramWithSource, \
    (cl_context, cl_uint, const char **, const size_t *, cl_int *)) \
  X(cl_program, clCreateProgramWithBinary, \
    (cl_context, cl_uint, const cl_device_id *, const size_t *, const unsigned char **, cl_int *, \
     cl_int *)) \
  X(cl_int, clBuildProgram, \
    (cl_program, cl_uint, const cl_device_id *, const char *, void (*)(cl_program, void *), \
     void *)) \
  X(cl_int, clGetProgramInfo, (cl_program, cl_uint, size_t, void *, size_t *)) \
  X(cl_int, clGetProgramBuildInfo, (cl_program, cl_device_id, cl_uint, size_t, void *, size_t *)) \
  X(cl_int, clReleaseProgram, (cl_program)) \
  X(cl_kernel, clCreateKernel, (cl_program, const char *, cl_int *)) \
  X(cl_int, clGetKernelWorkGroupInfo, \
    (cl_kernel, cl_device_id, cl_uint, size_t, void *, size_t *)) \
  X(cl_int, clSetKernelArg, (cl_kernel, cl_uint, size_t, const void *)) \
  X(cl_int, clReleaseKernel, (cl_kernel)) \
  X(cl_int, clEnqueueNDRangeKernel, \
    (cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, const size_t *, \
     cl_uint, const cl_event *, cl_event *)) \
  X(cl_int, clGetEventProfilingInfo, (cl_event, cl_uint, size_t, void *, size_t *)) \
  X(cl_int, clReleaseEvent, (cl_event))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS

#define X(name, value) name = (value),
enum { OPENCL_CONSTANTS(X) };
#undef X

enum { MAX_OPENCL_DEVICES = 32 };

#define X(result, name, parameters) result(*name) parameters;
typedef struct OpenCL {
  int count;
  cl_device_id devices[MAX_OPENCL_DEVICES]; /* of all platforms */
  OPENCL_FUNCTIONS(X)
} OpenCL;
#undef X

#endif
#endif
