/*
** Device memory, pinned host memory, and copies. Each allocation is a mapping between two guard
** pages, and ends as near to the second as its alignment allows.
*/

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mock.h"

#define ALIGNMENT 256

/* A device pointer is a host address with this bit set, which makes it fault on the host. */
#define DEVICE_BIT (1ull << 54)

typedef struct Allocation {
  Object object; /* spans the mapping, with its guards */
  unsigned char *bytes;
  size_t size;
  Use use;
} Allocation;

static Allocation *allocate(Context *context, Kind kind, size_t size) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t padded = roundup(size, ALIGNMENT), inner = roundup(size, page), outer = inner + 2 * page;
  if (size >= DEVICE_BIT) return NULL;
  unsigned char *mapping = mmap(NULL, outer, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return NULL;
  Allocation *a = malloc(sizeof *a);
  if (!a || mprotect(mapping + page, inner, PROT_READ | PROT_WRITE) != 0) {
    free(a);
    munmap(mapping, outer);
    return NULL;
  }
  memset(mapping + page, GARBAGE, inner);
  a->bytes = mapping + page + inner - padded;
  a->size = size;
  a->use = (Use){0};
  mock_adopt(context, &a->object, kind, mapping, outer);
  return a;
}

static void release(Allocation *a) {
  mock_forget(&a->object);
  munmap((void *)a->object.start, a->object.end - a->object.start);
  free(a);
}

static Allocation *ondevice(const Context *context, CUdeviceptr pointer) {
  return mock_owner(context, DEVICE_MEMORY, pointer ^ DEVICE_BIT);
}

static Allocation *pinned(const Context *context, const void *pointer) {
  return mock_owner(context, PINNED_MEMORY, (uintptr_t)pointer);
}

static int holds(const Allocation *a, uintptr_t address, size_t size) {
  uintptr_t offset = address - (uintptr_t)a->bytes;
  return offset <= a->size && size <= a->size - offset;
}

/* What a kernel gets for a pointer. One that a card could not follow faults when it is used. */
void *mock_translate(const Context *context, CUdeviceptr pointer) {
  if (ondevice(context, pointer)) return (void *)(pointer ^ DEVICE_BIT);
  if (pointer == 0 || pinned(context, (void *)pointer)) return (void *)pointer;
  return (void *)(pointer | DEVICE_BIT);
}

/* Whether anything was written between the end of the pointer's allocation and its guard. */
int mock_overrun(const Context *context, CUdeviceptr pointer) {
  const Allocation *a = ondevice(context, pointer);
  if (!a) return 0;
  for (size_t i = a->size; i % ALIGNMENT != 0; i++)
    if (a->bytes[i] != GARBAGE) return 1;
  return 0;
}

CUresult mock_touch(Context *context, Stream *stream, CUdeviceptr pointer) {
  Allocation *a = ondevice(context, pointer);
  return a ? mock_use(context, stream, &a->use) : CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *pointer, size_t size) {
  ENTER(context);
  if (!pointer || size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (size > mock_capacity - context->used) return CUDA_ERROR_OUT_OF_MEMORY;
  Allocation *a = allocate(context, DEVICE_MEMORY, size);
  if (!a) return CUDA_ERROR_OUT_OF_MEMORY;
  context->used += size;
  mock_count.allocations++;
  mock_count.live_allocations++;
  *pointer = (uintptr_t)a->bytes | DEVICE_BIT;
  return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr pointer) {
  ENTER(context);
  if (pointer == 0) return CUDA_SUCCESS;
  Allocation *a = ondevice(context, pointer);
  if (!a || (uintptr_t)a->bytes != (pointer ^ DEVICE_BIT)) return CUDA_ERROR_INVALID_VALUE;
  context->used -= a->size;
  mock_count.live_allocations--;
  release(a);
  return CUDA_SUCCESS;
}

/* These two are ordered as any other use of the memory is. */
CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t size, Stream *stream) {
  TRY(cuMemAlloc_v2(pointer, size));
  ENTER(context);
  TRY(mock_stream(context, &stream));
  return mock_touch(context, stream, *pointer);
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, Stream *stream) {
  {
    ENTER(context);
    TRY(mock_stream(context, &stream));
    TRY(mock_touch(context, stream, pointer));
  }
  return cuMemFree_v2(pointer);
}

CUresult cuMemAllocHost_v2(void **pointer, size_t size) {
  ENTER(context);
  if (!pointer || size == 0) return CUDA_ERROR_INVALID_VALUE;
  Allocation *a = allocate(context, PINNED_MEMORY, size);
  if (!a) return CUDA_ERROR_OUT_OF_MEMORY;
  *pointer = a->bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *pointer) {
  ENTER(context);
  if (!pointer) return CUDA_SUCCESS;
  Allocation *a = pinned(context, pointer);
  if (!a || a->bytes != pointer) return CUDA_ERROR_INVALID_VALUE;
  mock_finish(context, a->bytes, a->size);
  release(a);
  return context->fault;
}

static CUresult checkcopy(const Context *context, CUdeviceptr device, const void *host,
                          size_t size) {
  const Allocation *d = ondevice(context, device), *h = pinned(context, host);
  if (!d || !holds(d, device ^ DEVICE_BIT, size)) return CUDA_ERROR_INVALID_VALUE;
  if (!host || (uintptr_t)host & DEVICE_BIT || (h && !holds(h, (uintptr_t)host, size)))
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, Stream *stream) {
  ENTER(context);
  TRY(mock_stream(context, &stream));
  if (size == 0) return CUDA_SUCCESS;
  TRY(checkcopy(context, to, from, size));
  TRY(mock_touch(context, stream, to));
  mock_count.uploads++;
  return mock_upload(context, stream, mock_translate(context, to), from, size,
                     pinned(context, from) != NULL);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, Stream *stream) {
  ENTER(context);
  TRY(mock_stream(context, &stream));
  if (size == 0) return CUDA_SUCCESS;
  TRY(checkcopy(context, from, to, size));
  TRY(mock_touch(context, stream, from));
  mock_count.downloads++;
  return mock_download(stream, to, mock_translate(context, from), size);
}
