/*
** A damaged file can crash the HDF5 library, or send it into an endless loop. So a child process
** walks the file (walk.c), and sends notes down a pipe to its parent, which makes the arrays
** (load.c). The walk ends with NOTE_END, or with a NOTE_FAULT.
*/
#ifndef PN_IO_HDF5_WIRE_H
#define PN_IO_HDF5_WIRE_H

#include "io/archive.h"
#include "io/hdf5/netcdf.h"

/* Each is followed by two strings, a name and a message. A string is an i64 and that many bytes. */
typedef enum Note {
  NOTE_ARRAY,    /* then its Description, its type, and perhaps its blocks */
  NOTE_BLOCK,    /* then its bytes */
  NOTE_UNWANTED, /* another name was asked for */
  NOTE_FOREIGN,  /* see archive_add */
  NOTE_FAULT,
  NOTE_END
} Note;

/* A type is a count of fields, each a name and a type; or 0, and the name of a number. */
typedef struct Description {
  Dataset dataset;
  int64_t offset; /* of its elements in the file, or -1 if its blocks follow */
  Packing packing;
  Shape whole; /* of a NetCDF variable, which may be stored only in part */
} Description;

/* The child's whole work. The library is loaded, and no other thread was using it. */
void hdf5_walk(Archive *a, bool netcdf, FILE *pipe);

#endif
