/* Discrete Fourier transforms. They are done on the host, and the result goes where `x` lives. */
#ifndef PN_FOURIER_H
#define PN_FOURIER_H

#include "array/array.h"

/* `dims` has a bit for each dimension to transform. The inverse is scaled. */
Array *fourier_complex(Context *cx, const Array *x, uint32_t dims, bool inverse);

/* Of real numbers. Only the first half of dimension `halved`, which is in `dims`, is given. */
Array *fourier_real(Context *cx, const Array *x, uint32_t dims, int halved);

/* The inverse of that, where `halved` had this length. */
Array *fourier_real_inverse(Context *cx, const Array *x, uint32_t dims, int halved, int64_t length);

#endif
