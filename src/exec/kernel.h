/* The kernels that a context has met, by key and device. The least recently used go first. */
#ifndef PN_KERNEL_H
#define PN_KERNEL_H

#include "codegen/key.h"
#include "device/device.h"
#include "ir/interp.h"

typedef struct Kernel {
  struct Kernel *next_in_bucket, *older, *newer;
  uint64_t hash;
  Device *device;
  KernelKey *optimised;     /* the key, with its routines as they are run */
  int64_t unpolled;         /* the cost of an element between polls; see ir/polling.h */
  Program *_Atomic program; /* once compiled; a worker may set it while others interpret */
  Interp *interp;           /* once interpreted */
  struct Build *build;      /* while it is being compiled in the background */
  double spent;             /* seconds of interpreting */
  int bundles;              /* how many had been loaded when it was last sought in them */
  bool bundled;             /* its program is from one */
  bool sought;              /* on disk */
  bool refused;             /* by the compiler */
  double block_seconds;     /* on a GPU, as last measured; see pace.c */
  uint64_t measured_in;
  KernelKey key; /* runs on past the struct */
} Kernel;

/* Finds or adds a kernel, compiling nothing. It stays until many others have been asked for. */
Kernel *kernel_find(Context *cx, Device *device, const KernelKey *key);

bool kernel_source(Context *cx, const Kernel *k, Text *source);

/* These set k->program. The first two look only in bundles and on disk, and may find nothing. */
void kernel_unbundle(Context *cx, Kernel *k);
void kernel_seek(Context *cx, Kernel *k);
bool kernel_build(Context *cx, Kernel *k);

/* Ends its build, if it has one. */
void kernel_cancel(Kernel *k);

/* Lists the sources of all the CPU's kernels, as bundle.h has them. Fails if some have been dropped
   to make room. */
bool kernels_list_sources(Context *cx, Text *sources);

void kernels_close(Context *cx);

#endif
