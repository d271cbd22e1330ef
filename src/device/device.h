/*
** Devices: memory, programs and launches. This layer sees text and bytes, never arrays. Each
** context opens its own devices. All work on one device runs in the order it was asked for.
*/
#ifndef PN_DEVICE_H
#define PN_DEVICE_H

#include "base/text.h"
#include "codegen/target.h"

typedef struct Usage {
  int64_t live, pooled, peak;
} Usage;

typedef enum Grade { NO_GPU, INTEGRATED_GPU, DISCRETE_GPU } Grade;

typedef struct Device {
  char id[24]; /* "cpu", "opencl:0", "cuda:1" */
  char name[128];
  char driver_version[96]; /* empty for the CPU */
  Target target;
  int64_t memory;
  int units; /* multiprocessors or compute units */
  Usage usage;
  const struct Driver *driver;
  struct Pool *pool;
  void *state; /* the driver's */
  int64_t max_buffer;
  Grade grade;
  int index;             /* among its driver's devices */
  unsigned generation;   /* of the process that may use it, if it is not the CPU */
  struct Timers *timers; /* of the launches that a profile still waits for */
} Device;

static inline bool is_cpu(const Device *d) { return d->target.dialect == DIALECT_C; }

/* Setting up touches no GPU and starts no thread. Closing comes after every buffer and program. */
bool machine_open(Context *cx);
void machine_close(Context *cx);

/* Stops the threads and empties the pools, of a machine that only buffers keep open. */
void machine_rest(Context *cx);

Device *device_cpu(Context *cx);

/* Opens a device by any name that users may give. */
Device *device_find(Context *cx, const char *name);

/* The device last given to device_use, else that of $PERILUNE_DEVICE, else the CPU. */
Device *device_default(Context *cx);
void device_use(Context *cx, Device *d, const char *name);

/* It opens no device, so it is false until the default has been found. */
bool device_default_is_cpu(const Context *cx);

/* From now on a name with no number, even one that chose the default, stands for this one of the
   like GPUs, counting round from 0. */
void device_take_turn(Context *cx, int turn);

/* Describes device i of all that are present, the CPU first, or gives NULL past the last. The
   description holds before the device is opened. */
const Device *device_at(Context *cx, int i);

/* Waits for the work of every open device. */
bool machine_wait(Context *cx);

/* Waits for one GPU, without counting a sync. The second waits for all that the process has queued
   there, through any library. */
bool device_wait(Context *cx, Device *d);
bool device_wait_all(Context *cx, Device *d);

/* These give pooled memory back: all of it; and what has lain unused since the last such call. */
void machine_trim(Context *cx);
void machine_age(Context *cx);

typedef struct Buffer {
  Device *device;
  int64_t bytes; /* as asked for */
  void *address; /* on the CPU a pointer, aligned to 64; elsewhere the driver's handle */
  int64_t capacity;
  struct Buffer *next;
  int64_t struct_size; /* if it holds a host's structs */
  int sharers;         /* other libraries that may use it at any time, from their own queues */
} Buffer;

/* Whether the memory limit, and half of the device, leave room for that much more. */
bool device_has_room(const Context *cx, const Device *d, int64_t bytes);

/* The contents are unset. A buffer may be released while queued work still uses it. */
Buffer *buffer_new(Context *cx, Device *d, int64_t bytes);
void buffer_release(Context *cx, Buffer *b);

/* When these return, the host's bytes may be reused, or have arrived. */
bool buffer_write(Context *cx, Buffer *b, int64_t at, const void *bytes, int64_t n);
bool buffer_read(Context *cx, const Buffer *b, int64_t at, void *bytes, int64_t n);

/* A loaded kernel. Its one entry point is called `run`. */
typedef struct Program {
  Device *device;
  void *entry;     /* on the CPU, the function */
  int max_threads; /* in a block of this kernel, rounded down to a power of two */
  int threads;     /* the block size that fills the device best, likewise */
  void *handle;
} Program;

/* From the disk cache alone, or NULL. It starts no process. */
Program *program_find(Context *cx, Device *d, const Text *source);

/* From the disk cache, or else from the compiler. */
Program *program_build(Context *cx, Device *d, const Text *source);
void program_release(Context *cx, Program *p);

/* A GPU kernel takes a pointer for each buffer, then one struct of 64-bit words by value. */
typedef struct Launch {
  const char *name; /* a static string, for the profile */
  int64_t blocks;   /* 1 to 2^31 - 1 */
  int threads;
  Buffer *const *buffers;
  int buffer_count;
  const uint64_t *words;
  int word_count; /* at least 1 */
} Launch;

bool program_launch(Context *cx, const Program *p, const Launch *launch);

#endif
