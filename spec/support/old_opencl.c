/* Poses as the OpenCL loader, to which it is linked, with every device a GPU of version 1.1. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

static cl_int answer(const void *bytes, size_t n, void *value, size_t *size) {
  if (value) memcpy(value, bytes, n);
  if (size) *size = n;
  return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info which, size_t room, void *value,
                       size_t *size) {
  static const char language[] = "OpenCL C 1.1 ";
  static const cl_device_type type = CL_DEVICE_TYPE_GPU;
  __typeof__(&clGetDeviceInfo) real;
  if (which == CL_DEVICE_OPENCL_C_VERSION) return answer(language, sizeof language, value, size);
  if (which == CL_DEVICE_TYPE) return answer(&type, sizeof type, value, size);
  *(void **)&real = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clGetDeviceInfo");
  return real(id, which, room, value, size);
}
