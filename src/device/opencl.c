/* The OpenCL driver. An open device has a context and one in-order queue of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/signals.h"
#include "device/driver.h"
#include "device/opencl_api.h"
#include "device/runtime.h"

/* OpenCL cannot tell what block size is best; this one suits every vendor's GPUs. Some drivers let
   a queue grow without end, so the host waits when it is MAX_QUEUED launches ahead. */
enum { GOOD_BLOCK = 256, MAX_SHARED = 32 << 10, MAX_QUEUED = 4096 };

typedef struct Queue {
  const OpenCL *cl;
  cl_device_id device;
  cl_context context;
  cl_command_queue commands;
  const char *options;
  int queued; /* launches since the last wait */
  cl_event events[MAX_TIMERS];
} Queue;

/* Drivers allocate late, so any call may be the one that lacks memory. */
static bool check(Context *cx, const Device *d, cl_int status) {
  if (status == CL_SUCCESS) return true;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
    context_out_of_memory(cx, "out of memory on %s", d->id);
  else if (status == CL_OUT_OF_RESOURCES)
    context_out_of_memory(cx, "out of memory or other resources on %s", d->id);
  else context_error(cx, "%s failed with OpenCL error %d", d->id, (int)status);
  return false;
}

static int opencl_count(Context *cx) {
  const OpenCL *cl = runtime_opencl(cx);
  if (cl && !cl->count) context_error(cx, "OpenCL has no device; install a driver, such as PoCL");
  return cl ? cl->count : 0;
}

/* A property of 32 or 64 bits, or the first of a short list of sizes. It is 0 if unknown. */
static int64_t number(const OpenCL *cl, cl_device_id id, cl_uint which) {
  union {
    cl_uint narrow;
    cl_ulong wide[16];
  } value = {.wide = {0}};
  size_t size = 0;
  if (cl->clGetDeviceInfo(id, which, sizeof value, &value, &size) != CL_SUCCESS) return 0;
  return size == sizeof value.narrow ? value.narrow : (int64_t)value.wide[0];
}

/* Adds a string property, with a space after it. */
static void add_string(Text *t, const OpenCL *cl, cl_device_id id, cl_uint which) {
  size_t size = 0;
  if (cl->clGetDeviceInfo(id, which, 0, NULL, &size) != CL_SUCCESS || !size) return;
  char *to = text_extend(t, size);
  if (!to) return;
  cl->clGetDeviceInfo(id, which, size, memset(to, ' ', size), NULL);
  to[size - 1] = ' ';
}

static bool describe_strings(Context *cx, Device *d, const OpenCL *cl, cl_device_id id) {
  Text t = {0};
  add_string(&t, cl, id, CL_DEVICE_NAME);
  size_t name = t.length ? t.length - 1 : 0;
  text_add(&t, " ");
  add_string(&t, cl, id, CL_DEVICE_EXTENSIONS);
  bool ok = text_check(cx, &t);
  if (ok) {
    snprintf(d->name, sizeof d->name, "%.*s", (int)name, t.at);
    d->target.f64 = strstr(t.at + name, " cl_khr_fp64 ");
    d->target.atomic64 = strstr(t.at + name, " cl_khr_int64_base_atomics ");
  }
  text_free(&t);
  return ok;
}

static bool describe_driver(Context *cx, Device *d, const OpenCL *cl, cl_device_id id) {
  Text t = {0};
  add_string(&t, cl, id, CL_DEVICE_VERSION);
  text_add(&t, "driver ");
  add_string(&t, cl, id, CL_DRIVER_VERSION);
  bool ok = text_check(cx, &t);
  if (ok) snprintf(d->driver_version, sizeof d->driver_version, "%.*s", (int)t.length - 1, t.at);
  text_free(&t);
  return ok;
}

/* A simulator claims every type. */
static Grade grade_of(const OpenCL *cl, cl_device_id id) {
  int64_t type = number(cl, id, CL_DEVICE_TYPE);
  if (type & CL_DEVICE_TYPE_CPU || !(type & CL_DEVICE_TYPE_GPU)) return NO_GPU;
  return number(cl, id, CL_DEVICE_HOST_UNIFIED_MEMORY) ? INTEGRATED_GPU : DISCRETE_GPU;
}

static bool opencl_describe(Context *cx, Device *d) {
  const OpenCL *cl = runtime_opencl(cx);
  if (!cl) return false;
  cl_device_id id = cl->devices[d->index];
  int64_t threads = min64(number(cl, id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                          number(cl, id, CL_DEVICE_MAX_WORK_ITEM_SIZES));
  d->target.dialect = DIALECT_OPENCL;
  d->target.max_threads = block_within(max64(threads, 1), 1024);
  d->target.shared_bytes = (int)min64(number(cl, id, CL_DEVICE_LOCAL_MEM_SIZE), MAX_SHARED);
  d->target.param_bytes = (int)min64(number(cl, id, CL_DEVICE_MAX_PARAMETER_SIZE), MAX_PARAM_BYTES);
  d->memory = number(cl, id, CL_DEVICE_GLOBAL_MEM_SIZE);
  d->max_buffer = number(cl, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  d->units = (int)max64(number(cl, id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
  d->grade = grade_of(cl, id);
  return describe_strings(cx, d, cl, id) && describe_driver(cx, d, cl, id);
}

static cl_int connect_queue(Queue *q) {
  const OpenCL *cl = q->cl;
  intptr_t properties[] = {CL_CONTEXT_PLATFORM, number(cl, q->device, CL_DEVICE_PLATFORM), 0};
  cl_int status;
  q->context = cl->clCreateContext(properties, 1, &q->device, NULL, NULL, &status);
  if (status) return status;
  q->commands = cl->clCreateCommandQueue(q->context, q->device, CL_QUEUE_PROFILING_ENABLE, &status);
  return status;
}

/* What a device lacks that every kernel needs, or NULL. `strings` has its language, which starts
   "OpenCL C major.minor" from 1.1 on, then its profile and its extensions. */
static const char *find_lack(const Queue *q, const char *strings) {
  int major = 0, minor = 0;
  if (!number(q->cl, q->device, CL_DEVICE_COMPILER_AVAILABLE)) return "a compiler";
  if (sscanf(strings, "OpenCL C %d.%d", &major, &minor) != 2 || 10 * major + minor < 12)
    return "OpenCL C 1.2";
  if (strstr(strings, " EMBEDDED_PROFILE ") && !strstr(strings, " cles_khr_int64 "))
    return "64-bit integers";
  return number(q->cl, q->device, CL_DEVICE_ENDIAN_LITTLE) ? NULL : "little-endian memory";
}

static bool check_usable(Context *cx, const Device *d) {
  const Queue *q = d->state;
  Text t = {0};
  add_string(&t, q->cl, q->device, CL_DEVICE_OPENCL_C_VERSION);
  add_string(&t, q->cl, q->device, CL_DEVICE_PROFILE);
  add_string(&t, q->cl, q->device, CL_DEVICE_EXTENSIONS);
  text_add(&t, " ");
  bool ok = text_check(cx, &t);
  const char *lack = ok ? find_lack(q, t.at) : NULL;
  text_free(&t);
  return lack ? fail(cx, "%s (%s) cannot be used, as it lacks %s", d->id, d->driver_version, lack)
              : ok;
}

static bool opencl_open(Context *cx, Device *d) {
  Queue *q = d->state = context_zalloc(cx, sizeof *q);
  if (!q || !(q->cl = runtime_opencl(cx))) return false;
  q->device = q->cl->devices[d->index];
  if (!check_usable(cx, d)) return false;
  bool exact =
      number(q->cl, q->device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  q->options = exact ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
  SignalGuard guard;
  signals_save(&guard);
  cl_int status = connect_queue(q);
  signals_restore(&guard);
  return check(cx, d, status);
}

/* Mesa 22 finishes only what has not been flushed, so the marker gives it something to wait for. */
static cl_int drain(Queue *q) {
  if (q->queued) q->cl->clEnqueueMarkerWithWaitList(q->commands, 0, NULL, NULL);
  q->queued = 0;
  return q->cl->clFinish(q->commands);
}

static void opencl_close(Device *d) {
  Queue *q = d->state;
  if (q->commands) drain(q);
  for (int i = 0; i < MAX_TIMERS; i++)
    if (q->events[i]) q->cl->clReleaseEvent(q->events[i]);
  if (q->commands) q->cl->clReleaseCommandQueue(q->commands);
  if (q->context) q->cl->clReleaseContext(q->context);
  free(q);
}

static bool opencl_allocate(Context *cx, Buffer *b) {
  const Queue *q = b->device->state;
  cl_int status;
  b->address =
      q->cl->clCreateBuffer(q->context, CL_MEM_READ_WRITE, (size_t)b->capacity, NULL, &status);
  return check(cx, b->device, status);
}

/* Queued work would keep the memory, and the pool frees a buffer because it wants the room. */
static void opencl_free(Buffer *b) {
  Queue *q = b->device->state;
  if (q->queued) drain(q);
  q->cl->clReleaseMemObject(b->address);
}

static bool opencl_write(Context *cx, Buffer *b, int64_t at, const void *bytes, int64_t n) {
  const Queue *q = b->device->state;
  return check(cx, b->device,
               q->cl->clEnqueueWriteBuffer(q->commands, b->address, CL_TRUE, (size_t)at, (size_t)n,
                                           bytes, 0, NULL, NULL));
}

static bool opencl_read(Context *cx, const Buffer *b, int64_t at, void *bytes, int64_t n) {
  Queue *q = b->device->state;
  q->queued = 0;
  return check(cx, b->device,
               q->cl->clEnqueueReadBuffer(q->commands, b->address, CL_TRUE, (size_t)at, (size_t)n,
                                          bytes, 0, NULL, NULL));
}

static bool opencl_identify(Context *cx, Device *d, Text *identity) {
  static const cl_uint strings[] = {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION,
                                    CL_DRIVER_VERSION, CL_DEVICE_EXTENSIONS};
  const Queue *q = d->state;
  for (int i = 0; i < COUNT_OF(strings); i++) add_string(identity, q->cl, q->device, strings[i]);
  text_add(identity, q->options);
  return text_check(cx, identity);
}

static bool fail_build(Context *cx, const Program *p, cl_int status) {
  const Queue *q = p->device->state;
  if (status == CL_OUT_OF_HOST_MEMORY) return check(cx, p->device, status);
  Text log = {0};
  size_t size;
  bool logged =
      !q->cl->clGetProgramBuildInfo(p->handle, q->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) &&
      text_extend(&log, size) &&
      !q->cl->clGetProgramBuildInfo(p->handle, q->device, CL_PROGRAM_BUILD_LOG, size, log.at, NULL);
  context_error(cx, "%s cannot compile a kernel (OpenCL error %d): %.*s", p->device->id,
                (int)status, LOG_HEAD, logged ? log.at : "no log");
  text_free(&log);
  return false;
}

static cl_int make_kernel(const Queue *q, Program *p) {
  cl_int status;
  size_t most = 1;
  p->entry = q->cl->clCreateKernel(p->handle, "run", &status);
  if (status) return status;
  status = q->cl->clGetKernelWorkGroupInfo(p->entry, q->device, CL_KERNEL_WORK_GROUP_SIZE,
                                           sizeof most, &most, NULL);
  p->max_threads = block_within(max64((int64_t)most, 1), p->device->target.max_threads);
  p->threads = block_within(p->max_threads, GOOD_BLOCK);
  return status;
}

/* Queued launches keep what they need. */
static void opencl_unload(Program *p) {
  const Queue *q = p->device->state;
  if (p->entry) q->cl->clReleaseKernel(p->entry);
  q->cl->clReleaseProgram(p->handle);
  p->entry = p->handle = NULL;
}

/* Builds p->handle, or releases it. */
static bool finish(Context *cx, Program *p) {
  const Queue *q = p->device->state;
  cl_int status = q->cl->clBuildProgram(p->handle, 1, &q->device, q->options, NULL, NULL);
  bool ok = status ? fail_build(cx, p, status) : check(cx, p->device, make_kernel(q, p));
  if (!ok) opencl_unload(p);
  return ok;
}

static void fetch_binary(const OpenCL *cl, cl_program program, Text *binary) {
  size_t size = 0;
  cl->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  char *to = size ? text_extend(binary, size) : NULL;
  if (!to || cl->clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof to, &to, NULL))
    text_free(binary);
}

static bool opencl_build(Context *cx, Program *p, const Text *source, Text *binary, bool wanted) {
  const Queue *q = p->device->state;
  const char *text = source->at;
  cl_int status;
  SignalGuard guard;
  signals_save(&guard);
  p->handle = q->cl->clCreateProgramWithSource(q->context, 1, &text, &source->length, &status);
  bool ok = check(cx, p->device, status) && finish(cx, p);
  if (ok && wanted) fetch_binary(q->cl, p->handle, binary);
  signals_restore(&guard);
  return ok;
}

static bool opencl_load(Context *cx, Program *p, const Text *binary) {
  const Queue *q = p->device->state;
  const unsigned char *bytes = (const unsigned char *)binary->at;
  cl_int status;
  SignalGuard guard;
  signals_save(&guard);
  p->handle = q->cl->clCreateProgramWithBinary(q->context, 1, &q->device, &binary->length, &bytes,
                                               NULL, &status);
  bool ok = check(cx, p->device, status) && finish(cx, p);
  signals_restore(&guard);
  return ok;
}

static cl_int set_arguments(const OpenCL *cl, cl_kernel kernel, const Launch *l) {
  for (int i = 0; i < l->buffer_count; i++) {
    cl_mem memory = l->buffers[i] ? l->buffers[i]->address : NULL;
    cl_int status = cl->clSetKernelArg(kernel, (cl_uint)i, sizeof(cl_mem), &memory);
    if (status) return status;
  }
  return cl->clSetKernelArg(kernel, (cl_uint)l->buffer_count, 8 * (size_t)l->word_count, l->words);
}

/* Without the flush, a driver may hold the work back until the next wait. If the flush fails the
   work is still queued, and must not be tried again. */
static bool opencl_launch(Context *cx, const Program *p, const Launch *l, int timer) {
  Queue *q = p->device->state;
  size_t local = (size_t)l->threads, global = local * (size_t)l->blocks;
  cl_int status = q->queued >= MAX_QUEUED ? drain(q) : CL_SUCCESS;
  if (!status) status = set_arguments(q->cl, p->entry, l);
  if (!status)
    status = q->cl->clEnqueueNDRangeKernel(q->commands, p->entry, 1, NULL, &global, &local, 0, NULL,
                                           timer == UNTIMED ? NULL : &q->events[timer]);
  q->queued++;
  if (!status) q->cl->clFlush(q->commands);
  return check(cx, p->device, status);
}

static bool opencl_wait(Context *cx, Device *d) { return check(cx, d, drain(d->state)); }

static double opencl_elapsed(Device *d, int timer) {
  Queue *q = d->state;
  cl_event event = q->events[timer];
  cl_ulong start, end;
  bool known =
      !q->cl->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, 8, &start, NULL) &&
      !q->cl->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &end, NULL);
  q->cl->clReleaseEvent(event);
  q->events[timer] = NULL;
  return known && end > start ? (double)(end - start) * 1e-9 : 0;
}

const Driver opencl_driver = {
    .name = "opencl",
    .count = opencl_count,
    .describe = opencl_describe,
    .open = opencl_open,
    .close = opencl_close,
    .allocate = opencl_allocate,
    .free = opencl_free,
    .write = opencl_write,
    .read = opencl_read,
    .identify = opencl_identify,
    .build = opencl_build,
    .load = opencl_load,
    .unload = opencl_unload,
    .launch = opencl_launch,
    .wait = opencl_wait,
    .elapsed = opencl_elapsed,
};
