/* How each kind of device takes the elements that a mask keeps. */
#ifndef PN_MASK_H
#define PN_MASK_H

#include "array/array.h"

/* It is not empty. */
typedef struct Compaction {
  Device *device;
  const Type *type; /* of the elements */
  const Array *elements, *mask;
  const Array *entries; /* the scalars of each element, and then whether it is kept */
} Compaction;

Array *cpu_compact(Context *cx, const Compaction *s);
Array *gpu_compact(Context *cx, const Compaction *s);

enum { WORD_BITS = 64 };

/* Sets a bit for each of `n` flags that is not 0, and gives how many there are. */
int64_t flags_gather(const uint8_t *flags, int64_t n, uint64_t *words);

/* A run of `n` scalars of `size` bytes, with a bit for each. */
typedef struct CompactRun {
  const uint64_t *words;
  const void *from; /* if NULL, they are the i64 from `origin` up */
  void *to;
  int64_t n, origin;
  int64_t room; /* in scalars. What follows those that are kept may be spoilt */
  int size;
} CompactRun;

/* Copies the scalars whose bits are set, and gives how many there are. */
int64_t flags_pack(const CompactRun *p);

#endif
