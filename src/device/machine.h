/* What the files of this folder share about a context's devices. */
#ifndef PN_MACHINE_H
#define PN_MACHINE_H

#include "base/hash.h"
#include "device/driver.h"
#include "device/runtime.h"

enum { GPU_DRIVERS = 2, MAX_DEVICES = 32 /* of one driver */ };

#define ONLY_THE_CPU "the host allows only the CPU"

/* The devices of one driver, listed on first use. */
typedef struct Family {
  const Driver *driver;
  bool listed;
  int count, room; /* those described so far, and those that the driver has */
  Device *devices;
  char absence[256]; /* why there are none */
} Family;

typedef struct Machine {
  Device cpu;
  Family families[GPU_DRIVERS];
  Device *open[1 + GPU_DRIVERS * MAX_DEVICES]; /* the CPU first */
  int open_count;
  Device *preferred;
  char wish[32]; /* the name that it was chosen by, if not $PERILUNE_DEVICE */
  int turn;
  struct Team *team;
  struct Bundles *bundles;
} Machine;

/* A GPU that came through a fork belongs to the parent. Not even a release may reach its driver. */
static inline bool is_inherited(const Device *d) {
  return !is_cpu(d) && d->generation != runtime_generation;
}

static inline bool device_check(Context *cx, const Device *d) {
  return !is_inherited(d) || fail(cx, "%s " AFTER_FORK, d->id);
}

/* pool.c */
bool pool_open(Context *cx, Device *d);
void pool_trim(Context *cx, Device *d);
void pool_age(Device *d);
void pool_close(Device *d);

/* Passes on the status of a call to a driver. If the call lacked memory, this makes room for the
   next. */
bool pool_relieve(Context *cx, Device *d, bool ok);

/* A word that is 0, for a kernel to count its blocks in. If the kernel has been queued whole, it
   leaves the word at 0, and the second call spares the next taker from clearing it. */
Buffer *counter_take(Context *cx, Device *d);
void counter_return(Device *d);

/* profile.c: these bracket a wait. */
double profile_block(const Context *cx);
void profile_unblock(Context *cx, double since);

/* Launches with a timer, whose reading goes to the profiles now in progress. */
bool profile_launch(Context *cx, const Program *p, const Launch *launch);

/* program.c: the name of a source's binary in the disk cache. */
bool program_key(Context *cx, Device *d, const Text *source, Digest *key);

/* threads.c */
void threads_stop(Context *cx);

#endif
