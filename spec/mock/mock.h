/*
** A mock of the CUDA driver and NVRTC, for specs. It runs kernels on the host and refuses
** what a real driver may refuse. It shows nothing of speed, or of the order in which a card's
** memory makes writes visible.
**
** MOCK_DEVICES       how many devices there are (1)
** MOCK_MEMORY        the bytes of memory that each has (4 GiB)
** MOCK_BLOCKS        how many blocks run at once (4)
** MOCK_ARCHITECTURE  the devices' compute capability (90)
** MOCK_VERSION       the driver's version (12000). NVRTC's is 12.0, or N.0 as libnvrtc.so.N
** MOCK_REPORT        a file to receive the counters, as a Lua chunk, when the library is unloaded
** MOCK_SOURCES       a folder to receive the text of each kernel that is compiled
*/
#ifndef mock_h
#define mock_h

#include <stddef.h>
#include <stdint.h>

#include "kernel.h"

/* The values are those of cuda.h. */
typedef enum CUresult {
  CUDA_SUCCESS = 0,
  CUDA_ERROR_INVALID_VALUE = 1,
  CUDA_ERROR_OUT_OF_MEMORY = 2,
  CUDA_ERROR_NOT_INITIALIZED = 3,
  CUDA_ERROR_NO_DEVICE = 100,
  CUDA_ERROR_INVALID_DEVICE = 101,
  CUDA_ERROR_INVALID_IMAGE = 200,
  CUDA_ERROR_INVALID_CONTEXT = 201,
  CUDA_ERROR_NO_BINARY_FOR_GPU = 209,
  CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
  CUDA_ERROR_OPERATING_SYSTEM = 304,
  CUDA_ERROR_INVALID_HANDLE = 400,
  CUDA_ERROR_NOT_FOUND = 500,
  CUDA_ERROR_NOT_READY = 600,
  CUDA_ERROR_ILLEGAL_ADDRESS = 700,
  CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = 701,
  CUDA_ERROR_CONTEXT_IS_DESTROYED = 709,
  CUDA_ERROR_ILLEGAL_INSTRUCTION = 715,
  CUDA_ERROR_MISALIGNED_ADDRESS = 716,
  CUDA_ERROR_LAUNCH_FAILED = 719,
  CUDA_ERROR_NOT_SUPPORTED = 801
} CUresult;

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;

#define VERSION_MAJOR 12 /* the usual one, of both the driver and NVRTC */
#define MAX_RESIDENT 128 /* blocks */
#define MAX_FIBERS 8192  /* the threads of all resident blocks */
#define BARRIER_ODDS 3   /* a block loses its turn at one in this many barriers */
#define ATOMIC_ODDS 8    /* and atomics */
#define MAX_DEVICES 16
#define MULTIPROCESSORS 2
#define MULTIPROCESSOR_THREADS 2048
#define WARP 32
#define MAX_THREADS 1024
#define MAX_BLOCK_Z 64
#define MAX_GRID_X 0x7fffffff
#define MAX_GRID_YZ 65535
#define MAX_SHARED 49152
#define MAX_PARAMETERS 4096 /* bytes */

/* Fills unset memory. Repeated, it is a huge number as either kind of float. */
#define GARBAGE 0xfb

#define countof(a) (sizeof(a) / sizeof *(a))
#define roundup(n, unit) (((n) + (unit)-1) / (unit) * (unit))

/* Returns from the caller if 'call' fails. */
#define TRY(call)                                                                                  \
  do {                                                                                             \
    CUresult failure = (call);                                                                     \
    if (failure != CUDA_SUCCESS) return failure;                                                   \
  } while (0)

/* Holds the library's one lock until the enclosing block ends. */
#define LOCK() __attribute__((cleanup(mock_unlock), unused)) int held = mock_lock()

/* Opens a driver call that needs a current context, and declares 'context' to be it. */
#define ENTER(context)                                                                             \
  LOCK();                                                                                          \
  Context *context;                                                                                \
  TRY(mock_current(&context))

typedef struct Stream Stream;

/* A device's primary context. */
typedef struct Context {
  int retained;
  unsigned life;    /* differs for every context and after every reset */
  size_t used;      /* bytes of device memory */
  CUresult fault;   /* sticky until a reset */
  Stream *stream;   /* the default one, made on first use */
  uint64_t settled; /* the host has waited for all streams up to this ticket */
} Context;

typedef enum Kind { DEVICE_MEMORY, PINNED_MEMORY, STREAM, EVENT, MODULE, FUNCTION } Kind;

/* The head of everything a context owns. It answers for the addresses in [start, end). */
typedef struct Object {
  Kind kind;
  unsigned life; /* of its context */
  uintptr_t start, end;
} Object;

typedef struct Function {
  Object object;
  const mock_kernel *kernel;
} Function;

/* A "CUBIN" or a "PTX" text is this header, followed by a shared object. */
typedef struct Image {
  char magic[8];
  int32_t architecture, virtual; /* the latter is set for PTX */
  int64_t version;               /* of the compiler, counted as the driver's is */
  uint64_t size, checksum;       /* of the shared object */
} Image;

#define IMAGE_MAGIC "MockDrv2"

/* What a reset takes away still counts as live: its owner never freed it. */
typedef struct Counters {
  long allocations, live_allocations, launches, modules, live_modules;
  long retained, context_depth, waits, uploads, downloads;
  long spins; /* turns of loops that wait for another block */
} Counters;

/* The last work on an allocation. */
typedef struct Use {
  Stream *stream;
  uint64_t ticket;
} Use;

/* The launch in progress. */
typedef struct Grid {
  const mock_kernel *kernel;
  void **arguments;
  CUresult code;
  const char *reason;
  long spins;    /* since a block last ended */
  unsigned size; /* of a block */
  mock_dim threads[MAX_THREADS];
} Grid;

#pragma GCC visibility push(hidden)

/* context.c */
int mock_lock(void);
void mock_unlock(int *held);
CUresult mock_current(Context **context);
CUresult mock_fault(Context *context, CUresult code, const char *reason);

/* device.c */
extern size_t mock_capacity;
extern int mock_architecture, mock_version, mock_resident;
CUresult mock_started(void);
CUresult mock_checkdevice(CUdevice device);

/* object.c */
void mock_adopt(Context *context, Object *object, Kind kind, const void *start, size_t size);
void mock_forget(Object *object);
void *mock_owner(const Context *context, Kind kind, uintptr_t address);
void *mock_handle(const Context *context, Kind kind, const void *handle);

/* memory.c */
void *mock_translate(const Context *context, CUdeviceptr pointer);
int mock_overrun(const Context *context, CUdeviceptr pointer);
CUresult mock_touch(Context *context, Stream *stream, CUdeviceptr pointer);

/* stream.c */
CUresult mock_use(Context *context, Stream *stream, Use *use);
CUresult mock_stream(Context *context, Stream **stream);
CUresult mock_upload(Context *context, Stream *stream, void *to, const void *from, size_t size,
                     int pinned);
CUresult mock_download(Stream *stream, void *to, const void *from, size_t size);
void mock_finish(Context *context, const void *host, size_t size);

/* fiber.c */
typedef struct Fiber Fiber;
Fiber *mock_host(void);
Fiber *mock_hire(void (*body)(void));
void mock_retire(Fiber *fiber);
void mock_switch(Fiber *to);
Fiber *mock_running(void);
void mock_abandon(void);

/* block.c */
void mock_start(int slot, mock_dim index);
int mock_resume(int slot); /* until the block ends, which gives 1, or loses its turn */
void mock_barrier(int site);
unsigned mock_exchange(int operation, unsigned mask, unsigned value, unsigned operand);
void mock_yield(int spinning);

/* grid.c */
extern Grid mock_grid;
int mock_chance(unsigned odds);
CUresult mock_run(const mock_kernel *kernel, void **arguments, const char **reason);
void mock_abort(CUresult code, const char *reason);

/* trap.c */
void mock_trap(void);
void mock_untrap(void);

/* compile.c */
char *mock_compile(const char *text, const char *name, Image header, size_t *size, char **log);

/* file.c */
const char *mock_temporary(void);
int mock_write(const char *path, const void *bytes, size_t size);
char *mock_read(const char *path, size_t margin, size_t *size);
uint64_t mock_checksum(const void *bytes, size_t size);

/* report.c */
extern Counters mock_count;

#pragma GCC visibility pop

#endif
