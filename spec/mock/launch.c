/* Checking a launch and passing its parameters. */

#include <stdio.h>
#include <string.h>

#include "mock.h"

/* The parameters of the one launch in progress, laid out as on a card. */
static _Alignas(256) char buffer[MAX_PARAMETERS];
static void *arguments[MAX_PARAMETERS];

static int within(mock_dim d, unsigned x, unsigned y, unsigned z) {
  return d.x >= 1 && d.x <= x && d.y >= 1 && d.y <= y && d.z >= 1 && d.z <= z;
}

static CUresult checkshape(const mock_kernel *kernel, mock_dim grid, mock_dim block,
                           unsigned shared) {
  if (!within(grid, MAX_GRID_X, MAX_GRID_YZ, MAX_GRID_YZ) ||
      !within(block, MAX_THREADS, MAX_THREADS, MAX_BLOCK_Z))
    return CUDA_ERROR_INVALID_VALUE;
  unsigned threads = block.x * block.y * block.z;
  if (threads > MAX_THREADS || threads > kernel->max_threads) return CUDA_ERROR_INVALID_VALUE;
  ptrdiff_t spare = MAX_SHARED - (kernel->shared_end - kernel->shared);
  if (spare < 0) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  return shared <= (size_t)spare ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUdeviceptr pointerat(const void *value) {
  CUdeviceptr pointer;
  memcpy(&pointer, value, sizeof pointer);
  return pointer;
}

static CUresult pack(const Context *context, const mock_parameter *p, void **values) {
  size_t offset = 0;
  for (int i = 0; p[i].size != 0; offset += p[i++].size) {
    offset = roundup(offset, p[i].alignment);
    if (offset + p[i].size > MAX_PARAMETERS || !values || !values[i])
      return CUDA_ERROR_INVALID_VALUE;
    void *pointer = p[i].pointer ? mock_translate(context, pointerat(values[i])) : NULL;
    arguments[i] = memcpy(buffer + offset, p[i].pointer ? &pointer : values[i], p[i].size);
  }
  return CUDA_SUCCESS;
}

static CUresult checkbounds(Context *context, const mock_parameter *p, void **values) {
  for (int i = 0; p[i].size != 0; i++)
    if (p[i].pointer && mock_overrun(context, pointerat(values[i])))
      return mock_fault(context, CUDA_ERROR_ILLEGAL_ADDRESS, "write past an allocation's end");
  return CUDA_SUCCESS;
}

static CUresult execute(Context *context, const mock_kernel *kernel) {
  const char *reason;
  char message[200];
  mock_trap();
  CUresult code = mock_run(kernel, arguments, &reason);
  mock_untrap();
  if (code == CUDA_SUCCESS) return code;
  snprintf(message, sizeof message, "%s (block %u, thread %u)", reason, kernel->state->block.x,
           kernel->state->thread.x);
  return mock_fault(context, code, message);
}

CUresult cuLaunchKernel(Function *function, unsigned gridx, unsigned gridy, unsigned gridz,
                        unsigned blockx, unsigned blocky, unsigned blockz, unsigned shared,
                        Stream *stream, void **values, void **extra) {
  ENTER(context);
  TRY(mock_stream(context, &stream));
  if (!mock_handle(context, FUNCTION, function)) return CUDA_ERROR_INVALID_HANDLE;
  if (extra) return values ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_NOT_SUPPORTED;
  const mock_kernel *kernel = function->kernel;
  mock_dim grid = {gridx, gridy, gridz}, block = {blockx, blocky, blockz};
  TRY(checkshape(kernel, grid, block, shared));
  TRY(pack(context, kernel->parameters, values));
  for (int i = 0; kernel->parameters[i].size != 0; i++)
    if (kernel->parameters[i].pointer) TRY(mock_touch(context, stream, pointerat(values[i])));
  kernel->state->grid_size = grid;
  kernel->state->block_size = block;
  mock_count.launches++;
  TRY(execute(context, kernel));
  return checkbounds(context, kernel->parameters, values);
}
