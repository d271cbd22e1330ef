/*
** Files of named arrays: .npz, .safetensors, HDF5 and NetCDF-4. A name is only ever a name: none is
** opened as a file.
*/
#ifndef PN_IO_ARCHIVE_H
#define PN_IO_ARCHIVE_H

#include "io/dataset.h"

typedef struct ArchiveEntry {
  const char *name;
  Array *array; /* on the CPU; for saving, packed */
  struct ArchiveEntry *next;
} ArchiveEntry;

/* Loading fills in the entries, which last as temporary arrays do. */
typedef struct Archive {
  Input *in;
  const char *wanted; /* the one name to load, or NULL */
  bool map;
  ArchiveEntry *entries, *last;
  Text others, left_out; /* for messages: names that were not wanted, and what cannot be an array */
  int other_count, left_out_count;
} Archive;

bool npz_load(Archive *a);
bool safetensors_load(Archive *a);
bool hdf5_load(Archive *a);
bool netcdf_load(Archive *a);

/* Each fails if its format cannot hold the name or the type. Saving takes only what has passed. */
bool npz_check(Context *cx, const ArchiveEntry *e);
bool safetensors_check(Context *cx, const ArchiveEntry *e);
bool hdf5_check(Context *cx, const ArchiveEntry *e);

bool npz_save(const ArchiveEntry *entries, Output *out);
bool safetensors_save(const ArchiveEntry *entries, Output *out);
bool hdf5_save(const ArchiveEntry *entries, Output *out);

/* Ends loading, and passes on its status. It fails if nothing that was asked for is there, and
   warns of what is left out. */
bool archive_finish(Archive *a, bool ok);

/* The rest is for the formats. */
bool archive_wants(Archive *a, const char *name);

/* Takes an array, or with NULL the failure to load one. A `foreign` entry is sound, but holds what
   no array can: unless it was asked for by name, loading goes on without it. */
bool archive_add(Archive *a, const char *name, Array *x, bool foreign);

/* Puts the name before the message, and gives false. */
bool entry_fail(Context *cx, const char *name);

#endif
