/* Starting the driver, and what it says of its devices. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mock.h"

size_t mock_capacity;
int mock_architecture, mock_version, mock_resident;

static int devices;
static pid_t starter; /* the process that called cuInit; a forked child cannot use its driver */

static unsigned long long setting(const char *name, unsigned long long absent) {
  const char *text = getenv(name);
  return text && *text ? strtoull(text, NULL, 10) : absent;
}

CUresult mock_started(void) {
  return starter == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult mock_checkdevice(CUdevice device) {
  TRY(mock_started());
  return device >= 0 && device < devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuInit(unsigned flags) {
  LOCK();
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (starter != 0) return mock_started();
  unsigned long long count = setting("MOCK_DEVICES", 1);
  if (count == 0) return CUDA_ERROR_NO_DEVICE;
  devices = count < MAX_DEVICES ? (int)count : MAX_DEVICES;
  mock_capacity = setting("MOCK_MEMORY", 4ull << 30);
  mock_architecture = (int)setting("MOCK_ARCHITECTURE", 90);
  mock_version = (int)setting("MOCK_VERSION", VERSION_MAJOR * 1000);
  unsigned long long blocks = setting("MOCK_BLOCKS", 4);
  mock_resident = blocks < 1 ? 1 : blocks < MAX_RESIDENT ? (int)blocks : MAX_RESIDENT;
  starter = getpid();
  return CUDA_SUCCESS;
}

static CUresult answer(int *out, int value) {
  if (!out) return CUDA_ERROR_INVALID_VALUE;
  *out = value;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return answer(version, mock_version); }

CUresult cuDeviceGetCount(int *count) {
  TRY(mock_started());
  return answer(count, devices);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  TRY(mock_checkdevice(ordinal));
  return answer(device, ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  TRY(mock_checkdevice(device));
  if (!name || size <= 0) return CUDA_ERROR_INVALID_VALUE;
  snprintf(name, (size_t)size, "Mock driver");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  TRY(mock_checkdevice(device));
  if (!bytes) return CUDA_ERROR_INVALID_VALUE;
  *bytes = mock_capacity;
  return CUDA_SUCCESS;
}

static const struct {
  int attribute, value;
} attributes[] = {
    {1, MAX_THREADS},             /* MAX_THREADS_PER_BLOCK */
    {2, MAX_THREADS},             /* MAX_BLOCK_DIM_X */
    {3, MAX_THREADS},             /* MAX_BLOCK_DIM_Y */
    {4, MAX_BLOCK_Z},             /* MAX_BLOCK_DIM_Z */
    {5, MAX_GRID_X},              /* MAX_GRID_DIM_X */
    {6, MAX_GRID_YZ},             /* MAX_GRID_DIM_Y */
    {7, MAX_GRID_YZ},             /* MAX_GRID_DIM_Z */
    {8, MAX_SHARED},              /* MAX_SHARED_MEMORY_PER_BLOCK */
    {10, WARP},                   /* WARP_SIZE */
    {12, 65536},                  /* MAX_REGISTERS_PER_BLOCK */
    {13, 1000000},                /* CLOCK_RATE */
    {16, MULTIPROCESSORS},        /* MULTIPROCESSOR_COUNT */
    {18, 0},                      /* INTEGRATED */
    {20, 0},                      /* COMPUTE_MODE */
    {38, 1 << 20},                /* L2_CACHE_SIZE */
    {39, MULTIPROCESSOR_THREADS}, /* MAX_THREADS_PER_MULTIPROCESSOR */
    {41, 1},                      /* UNIFIED_ADDRESSING */
    {81, 2 * MAX_SHARED},         /* MAX_SHARED_MEMORY_PER_MULTIPROCESSOR */
    {97, MAX_SHARED},             /* MAX_SHARED_MEMORY_PER_BLOCK_OPTIN */
    {106, 32},                    /* MAX_BLOCKS_PER_MULTIPROCESSOR */
    {115, 1},                     /* MEMORY_POOLS_SUPPORTED */
};

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device) {
  TRY(mock_checkdevice(device));
  if (attribute == 75) return answer(value, mock_architecture / 10); /* COMPUTE_CAPABILITY_MAJOR */
  if (attribute == 76) return answer(value, mock_architecture % 10); /* and MINOR */
  for (size_t i = 0; i < countof(attributes); i++)
    if (attributes[i].attribute == attribute) return answer(value, attributes[i].value);
  return CUDA_ERROR_INVALID_VALUE;
}
