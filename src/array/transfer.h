/* Moving elements between devices, and to the host. */
#ifndef PN_TRANSFER_H
#define PN_TRANSFER_H

#include "array/array.h"

/* A stored storage's buffer on another device. A storage that lives nowhere moves there; for any
   other this is a temporary copy. */
Buffer *storage_bring(Context *cx, Storage *storage, Device *device);

/* A stored and independent copy on any device. */
Array *array_to(Context *cx, const Array *x, Device *device);

/* The elements packed in the CPU's memory: `x` itself if they are so already. */
const Array *array_on_host(Context *cx, const Array *x);

/* Sends an array that was just made and filled on the host to its device. */
Array *array_upload(Context *cx, Array *x, Device *device);

/* One element by linear index from 0, as a 0-d array that shares its storage without holding it. It
   is the same element seen through no window. */
Array array_locate(const Array *x, int64_t index);

/* The scalars of one element. */
bool array_get(Context *cx, const Array *x, int64_t index, Word *scalars);

#endif
