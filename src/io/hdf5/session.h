/*
** One use of the HDF5 library. Most builds of it serve one thread at a time, so a session holds a
** lock. It also keeps the library from printing its errors, and closes what has been opened.
*/
#ifndef PN_IO_HDF5_SESSION_H
#define PN_IO_HDF5_SESSION_H

#include "io/api/hdf5.h"
#include "io/archive.h"

/* A few for the file and a dataset, and two for each level of a type. */
enum { MAX_OPEN = 64 };

typedef struct Session {
  Context *cx;
  const Hdf5 *h5;
  H5E_auto2_t printer; /* the host's, to put back */
  void *printer_data;
  hid_t open[MAX_OPEN];
  int count;
  bool foreign; /* the last failure was for sound data that no array can hold */
} Session;

bool session_begin(Session *s, Context *cx);

/* Passes on a status. */
bool session_end(Session *s, bool ok);

/* The library can crash when an allocation fails, so this goes before each stretch of its work. */
bool session_has_room(Session *s);

/* Takes the result of a call: if that is negative, it fails with the library's reason. */
bool session_check(Session *s, int64_t result);

/* The same for a call that opens something, which stays open until a release. Gives the id. */
hid_t session_hold(Session *s, hid_t id);

/* Closes all but the first `count`, and passes on a status. */
bool session_release(Session *s, int count, bool ok);

/* Moves a block of a dataset.
   Its bytes have the file's own type, so the library converts nothing. */
typedef struct Hyperslab {
  Session *s;
  hid_t dataset, type, space;
  bool writing;
} Hyperslab;

BlockMover hyperslab_move;

/* Between the library's types and ours, in types.c. The new type is held. */
bool hdf5_encoding(Session *s, hid_t type, Encoding *e);
hid_t hdf5_type(Session *s, const Type *type);

#endif
