/*
** The CUDA driver. It shares the card's primary context with the host, and has a stream of its own.
** Every entry pushes that context and pops it again, so the host's stays as it was.
*/
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/signals.h"
#include "device/driver.h"
#include "device/nvrtc.h"
#include "device/runtime.h"

enum { MAX_SHARED = 48 << 10, SLOT_BYTES = 1 << 20, UPLOAD_SLOTS = 4, DOWNLOAD_SLOTS = 2 };

/* Copies are staged in pinned memory, a slot at a time. So an upload need not wait for the stream,
   and the host fills or empties one slot while the card does another. */
typedef struct CudaSlot {
  char *bytes;
  CUevent done; /* follows the last copy that uses it */
  bool pending; /* that event has not been waited for */
} CudaSlot;

typedef struct Card {
  const Cuda *cu;
  CudaCompiler compiler;
  CUdevice device;
  CUcontext context;
  CUstream stream;
  bool pools;  /* memory is allocated and freed in the stream's order */
  char *stage; /* the slots' memory */
  CudaSlot slots[UPLOAD_SLOTS + DOWNLOAD_SLOTS];
  int filling;    /* the slot that takes the next upload */
  int64_t filled; /* and its bytes that are taken */
  CUevent events[MAX_TIMERS][2];
} Card;

static bool check(Context *cx, const Cuda *cu, const Device *d, unsigned status) {
  if (status == CUDA_SUCCESS) return true;
  if (status == CUDA_ERROR_OUT_OF_MEMORY) context_out_of_memory(cx, "out of memory on %s", d->id);
  else context_error(cx, "%s failed: %s (CUDA error %u)", d->id, cuda_error(cu, status), status);
  return false;
}

static unsigned push(const Card *c) { return c->cu->cuCtxPushCurrent_v2(c->context); }

static void pop(const Card *c) { c->cu->cuCtxPopCurrent_v2(&(CUcontext){NULL}); }

static bool enter(Context *cx, const Device *d) {
  const Card *c = d->state;
  return check(cx, c->cu, d, push(c));
}

static bool leave(Context *cx, const Device *d, unsigned status) {
  const Card *c = d->state;
  pop(c);
  return check(cx, c->cu, d, status);
}

static unsigned drain(Card *c) {
  unsigned status = c->cu->cuStreamSynchronize(c->stream);
  if (status) return status;
  for (int i = 0; i < COUNT_OF(c->slots); i++) c->slots[i].pending = false;
  c->filled = 0;
  return CUDA_SUCCESS;
}

static int cuda_count(Context *cx) {
  const Cuda *cu = runtime_cuda(cx);
  int count = 0;
  if (!cu) return 0;
  unsigned status = cu->cuDeviceGetCount(&count);
  if (status) return fail(cx, "CUDA cannot list its devices: %s", cuda_error(cu, status));
  return count ? count : fail(cx, "CUDA has no device");
}

/* Keeps the first failure in `status`. */
static int attribute(const Cuda *cu, CUdevice device, unsigned which, unsigned *status) {
  int value = 0;
  if (!*status) *status = cu->cuDeviceGetAttribute(&value, which, device);
  return value;
}

static bool cuda_describe(Context *cx, Device *d) {
  const Cuda *cu = runtime_cuda(cx);
  CUdevice card;
  size_t memory;
  if (!cu || !check(cx, cu, d, cu->cuDeviceGet(&card, d->index)) ||
      !check(cx, cu, d, cu->cuDeviceGetName(d->name, sizeof d->name, card)) ||
      !check(cx, cu, d, cu->cuDeviceTotalMem_v2(&memory, card)))
    return false;
  unsigned status = CUDA_SUCCESS;
  int threads = attribute(cu, card, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &status);
  int shared = attribute(cu, card, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &status);
  d->target = (Target){.dialect = DIALECT_CUDA, .f64 = true, .atomic64 = true};
  d->target.max_threads = block_within(max64(threads, 1), 1024);
  d->target.shared_bytes = (int)min64(shared, MAX_SHARED);
  d->target.param_bytes = MAX_PARAM_BYTES;
  snprintf(d->driver_version, sizeof d->driver_version, "CUDA %d.%d", cu->version / 1000,
           cu->version % 1000 / 10);
  d->memory = d->max_buffer = (int64_t)memory;
  d->units = attribute(cu, card, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &status);
  d->grade =
      attribute(cu, card, CU_DEVICE_ATTRIBUTE_INTEGRATED, &status) ? INTEGRATED_GPU : DISCRETE_GPU;
  return check(cx, cu, d, status);
}

static unsigned make_slots(Card *c) {
  unsigned status =
      c->cu->cuMemAllocHost_v2((void **)&c->stage, (size_t)COUNT_OF(c->slots) * SLOT_BYTES);
  for (int i = 0; i < COUNT_OF(c->slots) && !status; i++) {
    c->slots[i].bytes = c->stage + i * SLOT_BYTES;
    status = c->cu->cuEventCreate(&c->slots[i].done, CU_EVENT_DISABLE_TIMING);
  }
  return status;
}

/* Making a context starts threads. */
static unsigned retain(Card *c) {
  CUcontext context = NULL;
  SignalGuard guard;
  signals_save(&guard);
  unsigned status = c->cu->cuDevicePrimaryCtxRetain(&context, c->device);
  signals_restore(&guard);
  if (!status) c->context = context;
  return status;
}

static bool cuda_open(Context *cx, Device *d) {
  Card *c = d->state = context_zalloc(cx, sizeof *c);
  if (!c || !(c->cu = runtime_cuda(cx))) return false;
  const Cuda *cu = c->cu;
  unsigned status = cu->cuDeviceGet(&c->device, d->index);
  int major = attribute(cu, c->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &status);
  int minor = attribute(cu, c->device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &status);
  c->pools = cu->cuMemAllocAsync && cu->cuMemFreeAsync &&
             attribute(cu, c->device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, &status);
  if (!check(cx, cu, d, status) ||
      !nvrtc_choose(cx, 10 * major + minor, cu->version, &c->compiler) ||
      !check(cx, cu, d, retain(c)) || !enter(cx, d))
    return false;
  status = cu->cuStreamCreate(&c->stream, CU_STREAM_NON_BLOCKING);
  return leave(cx, d, status ? status : make_slots(c));
}

static void cuda_close(Device *d) {
  Card *c = d->state;
  if (c->stream && push(c) == CUDA_SUCCESS) {
    drain(c);
    for (int i = 0; i < 2 * MAX_TIMERS; i++)
      if (c->events[i / 2][i % 2]) c->cu->cuEventDestroy_v2(c->events[i / 2][i % 2]);
    for (int i = 0; i < COUNT_OF(c->slots); i++)
      if (c->slots[i].done) c->cu->cuEventDestroy_v2(c->slots[i].done);
    if (c->stage) c->cu->cuMemFreeHost(c->stage);
    c->cu->cuStreamDestroy_v2(c->stream);
    pop(c);
  }
  if (c->context) c->cu->cuDevicePrimaryCtxRelease_v2(c->device);
  free(c);
}

static CUdeviceptr pointer_to(const Buffer *b, int64_t at) {
  return (uintptr_t)b->address + (CUdeviceptr)at;
}

static bool cuda_allocate(Context *cx, Buffer *b) {
  const Card *c = b->device->state;
  CUdeviceptr pointer = 0;
  if (!enter(cx, b->device)) return false;
  unsigned status = c->pools ? c->cu->cuMemAllocAsync(&pointer, (size_t)b->capacity, c->stream)
                             : c->cu->cuMemAlloc_v2(&pointer, (size_t)b->capacity);
  b->address = (void *)(uintptr_t)pointer;
  return leave(cx, b->device, status);
}

/* A plain free does not promise to wait for the work that uses the memory. */
static void cuda_free(Buffer *b) {
  Card *c = b->device->state;
  if (push(c) != CUDA_SUCCESS) return;
  if (c->pools) {
    c->cu->cuMemFreeAsync(pointer_to(b, 0), c->stream);
  } else {
    drain(c);
    c->cu->cuMemFree_v2(pointer_to(b, 0));
  }
  pop(c);
}

static unsigned seal(const Card *c, CudaSlot *slot) {
  unsigned status = c->cu->cuEventRecord(slot->done, c->stream);
  slot->pending |= !status;
  return status;
}

static unsigned await(const Card *c, CudaSlot *slot) {
  unsigned status = slot->pending ? c->cu->cuEventSynchronize(slot->done) : CUDA_SUCCESS;
  if (!status) slot->pending = false;
  return status;
}

/* Takes at most a slot. Small uploads share one, and the host waits only when all are in use. */
static unsigned upload(Card *c, CUdeviceptr to, const char *bytes, int64_t n) {
  if (c->filled + n > SLOT_BYTES) {
    int next = (c->filling + 1) % UPLOAD_SLOTS;
    unsigned status = seal(c, &c->slots[c->filling]);
    if (!status) status = await(c, &c->slots[next]);
    if (status) return status;
    c->filling = next;
    c->filled = 0;
  }
  char *room = memcpy(c->slots[c->filling].bytes + c->filled, bytes, (size_t)n);
  c->filled += round_up(n, 64);
  return c->cu->cuMemcpyHtoDAsync_v2(to, room, (size_t)n, c->stream);
}

static bool cuda_write(Context *cx, Buffer *b, int64_t at, const void *bytes, int64_t n) {
  unsigned status = CUDA_SUCCESS;
  if (!enter(cx, b->device)) return false;
  for (int64_t done = 0; done < n && !status; done += SLOT_BYTES)
    status = upload(b->device->state, pointer_to(b, at + done), (const char *)bytes + done,
                    min64(n - done, SLOT_BYTES));
  return leave(cx, b->device, status);
}

static CudaSlot *download_slot(Card *c, int64_t done) {
  return &c->slots[UPLOAD_SLOTS + done / SLOT_BYTES % DOWNLOAD_SLOTS];
}

static unsigned request(Card *c, CUdeviceptr from, int64_t done, int64_t n) {
  CudaSlot *slot = download_slot(c, done);
  unsigned status = c->cu->cuMemcpyDtoHAsync_v2(slot->bytes, from + (CUdeviceptr)done,
                                                (size_t)min64(n - done, SLOT_BYTES), c->stream);
  return status || n - done <= SLOT_BYTES ? status : seal(c, slot);
}

/* Each slot is asked for before the one ahead of it is emptied. */
static bool cuda_read(Context *cx, const Buffer *b, int64_t at, void *bytes, int64_t n) {
  Card *c = b->device->state;
  if (!enter(cx, b->device)) return false;
  unsigned status = request(c, pointer_to(b, at), 0, n);
  for (int64_t done = 0; done < n && !status; done += SLOT_BYTES) {
    CudaSlot *slot = download_slot(c, done);
    bool last = n - done <= SLOT_BYTES;
    status = last ? drain(c) : request(c, pointer_to(b, at), done + SLOT_BYTES, n);
    if (!status) status = await(c, slot);
    if (!status) memcpy((char *)bytes + done, slot->bytes, (size_t)min64(n - done, SLOT_BYTES));
  }
  return leave(cx, b->device, status);
}

static bool cuda_identify(Context *cx, Device *d, Text *identity) {
  const Card *c = d->state;
  text_format(identity, "%s\n%d ", d->name, c->cu->version);
  nvrtc_identify(&c->compiler, identity);
  return text_check(cx, identity);
}

static unsigned measure(const Cuda *cu, Program *p) {
  int most = 1, best = 1, blocks;
  unsigned status =
      cu->cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, p->entry);
  if (status) return status;
  p->max_threads = block_within(most, p->device->target.max_threads);
  status = cu->cuOccupancyMaxPotentialBlockSize(&blocks, &best, p->entry, NULL, 0, p->max_threads);
  p->threads = block_within(max64(best, 1), p->max_threads);
  return status;
}

static bool cuda_load(Context *cx, Program *p, const Text *binary) {
  const Cuda *cu = ((Card *)p->device->state)->cu;
  CUmodule module;
  CUfunction function = NULL;
  if (!enter(cx, p->device)) return false;
  SignalGuard guard; /* loading PTX runs a compiler */
  signals_save(&guard);
  unsigned status = cu->cuModuleLoadData(&module, binary->at);
  signals_restore(&guard);
  if (status) return leave(cx, p->device, status);
  status = cu->cuModuleGetFunction(&function, module, "run");
  p->handle = module;
  p->entry = function;
  if (!status) status = measure(cu, p);
  if (status) cu->cuModuleUnload(module);
  return leave(cx, p->device, status);
}

static void cuda_unload(Program *p) {
  Card *c = p->device->state;
  if (push(c) != CUDA_SUCCESS) return;
  drain(c);
  c->cu->cuModuleUnload(p->handle);
  pop(c);
}

static bool cuda_build(Context *cx, Program *p, const Text *source, Text *binary, bool wanted) {
  (void)wanted;
  const Card *c = p->device->state;
  return nvrtc_compile(cx, &c->compiler, source, binary) && cuda_load(cx, p, binary);
}

/* Records the start (0) or the end (1) of a launch. Events are made on first use, and kept. */
static unsigned mark(Card *c, int timer, int which) {
  if (timer == UNTIMED) return CUDA_SUCCESS;
  CUevent *events = c->events[timer];
  unsigned status = CUDA_SUCCESS;
  for (int i = 0; i < 2 && !status; i++)
    if (!events[i]) status = c->cu->cuEventCreate(&events[i], CU_EVENT_DEFAULT);
  return status ? status : c->cu->cuEventRecord(events[which], c->stream);
}

_Static_assert(sizeof(void *) == sizeof(CUdeviceptr), "a buffer's address is a kernel's argument");

static bool cuda_launch(Context *cx, const Program *p, const Launch *l, int timer) {
  Card *c = p->device->state;
  void *arguments[MAX_PARAM_BYTES / 8], *null = NULL;
  for (int i = 0; i < l->buffer_count; i++)
    arguments[i] = l->buffers[i] ? &l->buffers[i]->address : &null;
  arguments[l->buffer_count] = (void *)l->words;
  if (!enter(cx, p->device)) return false;
  unsigned status = mark(c, timer, 0);
  if (!status)
    status = c->cu->cuLaunchKernel(p->entry, (unsigned)l->blocks, 1, 1, (unsigned)l->threads, 1, 1,
                                   0, c->stream, arguments, NULL);
  if (!status) mark(c, timer, 1); /* the work is queued, so a failure costs only its time */
  return leave(cx, p->device, status);
}

static bool cuda_wait(Context *cx, Device *d) {
  return enter(cx, d) && leave(cx, d, drain(d->state));
}

static bool cuda_wait_all(Context *cx, Device *d) {
  const Card *c = d->state;
  return enter(cx, d) && leave(cx, d, c->cu->cuCtxSynchronize());
}

static double cuda_elapsed(Device *d, int timer) {
  const Card *c = d->state;
  float milliseconds = 0;
  if (push(c) != CUDA_SUCCESS) return 0;
  c->cu->cuEventElapsedTime(&milliseconds, c->events[timer][0], c->events[timer][1]);
  pop(c);
  return milliseconds > 0 ? milliseconds * 1e-3 : 0;
}

const Driver cuda_driver = {
    .name = "cuda",
    .count = cuda_count,
    .describe = cuda_describe,
    .open = cuda_open,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .free = cuda_free,
    .write = cuda_write,
    .read = cuda_read,
    .identify = cuda_identify,
    .build = cuda_build,
    .load = cuda_load,
    .unload = cuda_unload,
    .launch = cuda_launch,
    .wait = cuda_wait,
    .wait_all = cuda_wait_all,
    .elapsed = cuda_elapsed,
};
