/* The methods of sorting. Each takes lines of `length` elements that follow one another. */
#ifndef PN_METHODS_H
#define PN_METHODS_H

#include "ops/sort/sort.h"

/*
** How a number becomes an unsigned key of its own width. Its bits are xored with `negative` if the
** top one is set, and with `sign`; then `turn` is subtracted, which takes negative NaNs round to
** the top. That can be undone. Keys from `limit` up count as equal, and `reverse` is xored in
** last.
*/
typedef struct Coding {
  uint64_t negative, sign, turn, limit, reverse;
} Coding;

/* A radix sort of packed numbers, which are not empty. `out` is packed too, and takes either their
   sorted values, in which case it may be `keys`, or their linear indices from 1. */
typedef struct Radix {
  const Array *keys, *out;
  bool indexed;
  int64_t length;
  Coding coding;
  Ranks wanted;
} Radix;

/* These write to `out` only when nothing more can fail. */
bool cpu_radix(Context *cx, const Radix *r);
bool gpu_radix(Context *cx, const Radix *r);

/* Sorts a packed array by its first `width` scalars, overwriting it. Gives it or another. */
Array *merge_sort(Context *cx, Array *items, int width, int64_t length, Ordering o);

/* A view with the dimensions of the lines first. */
Array *lines_first(Context *cx, const Array *x, Dims dims);

#endif
