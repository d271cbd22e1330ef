/* Whether to fuse a value into what reads it, or to store it. Results are the same either way. */
#ifndef PN_FUSION_H
#define PN_FUSION_H

#include "array/array.h"

/* Weighs a new node, and stores those of its operands that should not be fused into it. */
bool fusion_admit(Context *cx, const Array *x);

/* Called before `x` is computed on a device: stores the parts of it that would else be computed
   too often. */
void fusion_settle(Context *cx, const Array *x, Device *device);

/* Values of one shape that one kernel stores. The others are parts of the first, or share some
   with it. */
enum { MAX_SIBLINGS = 8 };
typedef struct Siblings {
  int count;
  Storage *storages[MAX_SIBLINGS];
} Siblings;

/* The same before the one value of `siblings` is stored. Parts that can be stored along with it are
   added instead, each with a reference. */
void fusion_settle_siblings(Context *cx, Siblings *siblings, Device *device);

/* Stores a value unasked. If that fails the value stays lazy, and the error waits for whoever needs
   its elements. Only an interrupt gives false. */
bool fusion_store(Context *cx, Storage *storage, Device *device, const char *reason);

/* Notes a value that the program holds: as a loop's state, or to be watched if it reads far more
   than its own size. */
void fusion_watch(Context *cx, const Array *x);

/* Stores the watched values that are all that keeps much larger buffers alive. */
void fusion_unpin(Context *cx);

#endif
