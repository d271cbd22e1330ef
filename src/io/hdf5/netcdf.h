/*
** What NetCDF-4 adds to HDF5. A variable's attributes say which stored values are gaps, and how the
** others were packed: the value meant is stored * scale_factor + add_offset.
*/
#ifndef PN_IO_HDF5_NETCDF_H
#define PN_IO_HDF5_NETCDF_H

#include "io/hdf5/session.h"

enum { MAX_GAPS = 16 };

/* With no gaps, as in {0}, the values are as they are stored. */
typedef struct Packing {
  double gaps[MAX_GAPS], scale, offset;
  uint64_t exact_gaps[MAX_GAPS]; /* the same, for integers that a double would round */
  int gap_count;
  bool scaled;
  bool single;      /* the result is f32 */
  bool as_unsigned; /* signed integers stand for unsigned ones */
} Packing;

enum { MAX_DIMENSION_IDS = 1024 };

/* The length of each unlimited dimension, by its id. It is that of its longest variable, and the
   others are stored only as far as they were written. */
typedef struct Lengths {
  int64_t of[MAX_DIMENSION_IDS];
} Lengths;

/* Whether a dataset only stands for a dimension. */
bool netcdf_is_dimension(Session *s, hid_t dataset);

bool netcdf_read_packing(Session *s, hid_t dataset, const Type *stored, Packing *p);

/* Reads the ids of a variable's dimensions. False if it has none that Lengths can hold. */
bool netcdf_read_dimensions(Session *s, hid_t dataset, int rank, int *ids);

/* Integers that are not scaled and have no gap stay integers. What `stored` lacks of the `whole`
   shape is gaps. It may change `stored`. */
Array *netcdf_unpack(Context *cx, const Packing *p, Array *stored, const Shape *whole);

#endif
