/* Copying scalars between two layouts on the host, as in a transposition. */
#ifndef PN_IO_STRIDED_H
#define PN_IO_STRIDED_H

#include "ir/shape.h"

/* One scalar of each element of a box. The strides are positive, and in bytes. */
typedef struct Strided {
  char *at;
  int64_t stride[MAX_DIMS];
} Strided;

/* Neither need be aligned. `size` is 1, 2, 4 or 8. */
void strided_copy(const Strided *to, const Strided *from, Shape shape, int size);

#endif
