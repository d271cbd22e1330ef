/*
** Bundles: CPU kernels that were compiled ahead of time, for several instruction sets. A kernel is
** found by the digest of its source, which takes no compiler to work out.
*/
#ifndef PN_BUNDLE_H
#define PN_BUNDLE_H

#include "device/device.h"

/* Keeps the source of code that is no kernel, so that it goes in every bundle made from now on. */
bool bundle_note(Context *cx, const Text *source);

/* Fails unless each is the name of an instruction set. */
bool bundle_check_sets(Context *cx, const char *const *sets, int count);

/* Compiles the noted sources and `sources` for the named instruction sets, or for all if `count` is
   0. Each of `sources` ends in a zero byte. Gives the number of different ones, or -1. */
int bundle_make(Context *cx, const Text *sources, const char *const *sets, int count, Text *bundle);

/* Adds C that defines a bundle as `perilune_kernels` and `perilune_kernels_size`. */
void bundle_write_c(Text *t, const Text *bundle);

/* Whether these bytes begin as a bundle does. */
enum { BUNDLE_MAGIC_BYTES = 16 };
bool bundle_has_magic(const void *bytes, size_t size);

/* Checks a whole bundle, and then copies what this machine can use best. Gives the number of
   kernels that it has for this machine, or -1. */
int bundle_load(Context *cx, const void *bytes, size_t size);

/* How many have been loaded. */
int bundles_loaded(const Context *cx);

/* A program from a bundle, or NULL. */
Program *bundle_find(Context *cx, const Text *source);

void bundles_close(Context *cx);

#endif
