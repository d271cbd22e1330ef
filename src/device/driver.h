/*
** What each kind of device supplies. Pooling, caching, counting and the check for forks are written
** once, above this. The CPU's driver leaves out what only a queue needs.
*/
#ifndef PN_DRIVER_H
#define PN_DRIVER_H

#include "device/device.h"

/* A launch may be timed by one of a device's timers. */
enum { MAX_TIMERS = 256, UNTIMED = -1 };

enum { MAX_PARAM_BYTES = 4096, LOG_HEAD = 800 };

typedef struct Driver {
  const char *name;

  /* Starts the driver and counts its devices. Zero comes with a reason. */
  int (*count)(Context *cx);

  /* Fills in the name, target, sizes and grade of device d->index. */
  bool (*describe)(Context *cx, Device *d);

  /* Sets d->state. Unless that is left NULL, `close` follows, even after a failure. */
  bool (*open)(Context *cx, Device *d);
  void (*close)(Device *d);

  /* Sets b->address to b->capacity bytes, which is a positive multiple of 64. */
  bool (*allocate)(Context *cx, Buffer *b);
  void (*free)(Buffer *b);

  /* `n` is positive. */
  bool (*write)(Context *cx, Buffer *b, int64_t at, const void *bytes, int64_t n);
  bool (*read)(Context *cx, const Buffer *b, int64_t at, void *bytes, int64_t n);

  /* Adds all that a binary depends on, besides its source. */
  bool (*identify)(Context *cx, Device *d, Text *identity);

  /* Compiles and loads. It also gives the binary, if that is `wanted` and can be had. */
  bool (*build)(Context *cx, Program *p, const Text *source, Text *binary, bool wanted);
  bool (*load)(Context *cx, Program *p, const Text *binary);
  void (*unload)(Program *p);

  bool (*launch)(Context *cx, const Program *p, const Launch *launch, int timer);
  bool (*wait)(Context *cx, Device *d);
  bool (*wait_all)(Context *cx, Device *d); /* NULL if its memory is never shared */

  /* Reads a timer after a wait, which frees it for another launch. */
  double (*elapsed)(Device *d, int timer);
} Driver;

extern const Driver cpu_driver, opencl_driver, cuda_driver;

/* The greatest power of two within both of two positive limits. */
static inline int block_within(int64_t a, int64_t b) { return 1 << floor_log2(min64(a, b)); }

#endif
