/*
** NumPy's .npy files. Reading takes versions 1 to 3, either storage order and either byte order.
** The elements are numbers or structs of them, in at most MAX_DIMS dimensions, and the header is at
** most 1 MiB. Bytes after the last element are ignored, as NumPy ignores them.
*/
#ifndef PN_NPY_H
#define PN_NPY_H

#include "io/dataset.h"

/* Leaves the input at the elements. On failure, `*foreign` tells that the file is sound, but holds
   what no array can. */
bool npy_read_header(Input *in, Dataset *d, bool *foreign);

Array *npy_load(Input *in, bool map);

/* Some slices of the last dimension, counted from 0. Loading them fills in the file's shape. */
typedef struct Slab {
  int64_t first, count;
  Shape whole;
} Slab;

Array *npy_load_slab(Input *in, Slab *slab);

/* Fails if the format cannot hold the type. */
bool npy_check_type(Context *cx, const Type *type);

/* All that comes before the elements, which are in Fortran order with no gaps. */
bool npy_format_header(Context *cx, const Type *type, const Shape *shape, Text *to);
bool npy_write_header(Context *cx, const Type *type, const Shape *shape, FILE *file);

/* These take a packed array on the CPU. */
bool npy_write_elements(Context *cx, const Array *host, FILE *file);
bool npy_save(Context *cx, const Array *host, FILE *file);

#endif
