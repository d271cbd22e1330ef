/*
** The context: all that one Lua state owns. No function below src/lua/ raises or exits. One that
** fails returns false or NULL and leaves the reason here.
*/
#ifndef PN_CONTEXT_H
#define PN_CONTEXT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef enum Jit { JIT_AUTO, JIT_ALWAYS, JIT_NEVER } Jit;
typedef enum Fusion { FUSE_BY_RULE, FUSE_NOTHING, FUSE_EVERYTHING } Fusion;

typedef struct Settings {
  int threads;
  int64_t memory_limit; /* live bytes on one device */
  bool is_rank;         /* of a job, and so likely to want only a part of what it makes */
  Jit jit;
  char *cache_dir; /* absolute, or NULL for no disk cache */
  char *compiler;
  Fusion fusion;       /* for specs */
  bool verify;         /* for specs: check the IR after each pass */
  bool minimal_limits; /* for specs: open GPUs as if they had the least that OpenCL allows */
} Settings;

/* What the host has fixed, and scripts cannot change. Zero fixes nothing. */
typedef struct Limits {
  int64_t memory;
  int threads;
  bool no_files, no_compiler, no_devices;
} Limits;

/* The common options of the call in progress, as the user gave them. Zero means "not given". Only
   check_options sets them: an algorithm that chooses a device passes it on, by array_at. */
typedef struct Hints {
  struct Device *device;
  int64_t block_size, switch_below;
} Hints;

typedef struct Counters {
  int64_t launches, compiles, allocations, bytes, syncs, uploads, downloads;
  double blocked; /* seconds in CPU kernels or waiting for a device; kept while profiling */
} Counters;

/* See watch.h. */
typedef struct Watch {
  atomic_int interrupt; /* WATCH_ bits; the one field that other threads write at any time */
  bool watched;         /* a host holds the engine, and so may interrupt */
  bool stopped;         /* the call in progress has given up for an interrupt */
  int writing;          /* above 0 while a write in place must run to its end */
  void (*report)(void *data, const char *step, double fraction, double seconds);
  void *data;
  const char *step;
  double start, last;              /* when the step began, and when it was last reported, or 0 */
  int depth;                       /* of the steps in progress */
  double parts, parts_done, total; /* of the outer step, if there is one; and of the inner */
  _Atomic int64_t done;
} Watch;

enum { LOOP_STATES = 8 };

typedef struct Context {
  Settings settings;
  Limits limits;
  Hints hints;
  Counters counters;
  Watch watch;
  int64_t held;       /* bytes that the arrays hold beyond Lua's sight, on all devices */
  int64_t node_bytes; /* and what their nodes take */
  bool out_of_memory; /* the last failure was for want of memory */
  double wasted;      /* seconds spent on compilers that failed */
  unsigned warned;
  char message[1024];
  char warning[512]; /* waiting to be passed to the host, unless empty */

  /* Each later layer keeps its own state here. */
  struct Type *types;
  struct Machine *machine;
  struct Profile *profile;
  struct Kernels *kernels;
  struct Plan *plan;
  struct Workspace *workspace;
  struct Lowering *lowering;
  struct Planner *planner;
  struct Temp *temps, *spare_temps;
  void *regions; /* of loans */
  struct Exports *exports;
  struct Node *watched;             /* see fusion_watch */
  struct Node *states[LOOP_STATES]; /* some values that loops carry */
  uint64_t walks, waiver;           /* stamps for nodes */
} Context;

typedef enum Warning { WARN_EACH_TIME = 0, WARN_COMPILER = 1, WARN_SERIAL = 2 } Warning;

void context_error(Context *cx, const char *format, ...) PRINTF(2, 3);
void context_out_of_memory(Context *cx, const char *format, ...) PRINTF(2, 3);

/* Expressions for `return`, in functions that give a status or a pointer. */
#define fail(cx, ...) (context_error(cx, __VA_ARGS__), false)
#define fail_null(cx, ...) (context_error(cx, __VA_ARGS__), NULL)

/* Each kind of warning but the first is given once. */
void context_warn(Context *cx, Warning kind, const char *format, ...) PRINTF(3, 4);

/* malloc and calloc that report their failure. */
void *context_alloc(Context *cx, size_t bytes);
void *context_zalloc(Context *cx, size_t bytes);

/* Monotonic seconds. */
double clock_now(void);

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t clamp64(int64_t v, int64_t lo, int64_t hi) { return max64(lo, min64(v, hi)); }

/* These take positive numbers, and ceil_div also a zero `a`. */
static inline int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }
static inline int floor_log2(int64_t v) { return 63 - __builtin_clzll((uint64_t)v); }
static inline int ceil_log2(int64_t v) { return v == 1 ? 0 : floor_log2(v - 1) + 1; }

#endif
