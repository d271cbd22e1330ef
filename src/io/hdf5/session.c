#include "io/hdf5/session.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/library.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool session_has_room(Session *s) {
  enum { WORKING_BYTES = 4 << 20 };
  return library_has_room(s->cx, WORKING_BYTES);
}

bool session_begin(Session *s, Context *cx) {
  *s = (Session){.cx = cx, .h5 = hdf5_library(cx)};
  if (!s->h5 || !session_has_room(s)) return false;
  pthread_mutex_lock(&lock);
  if (s->h5->H5open() < 0) {
    pthread_mutex_unlock(&lock);
    return fail(cx, "the HDF5 library cannot start");
  }
  s->h5->H5Eget_auto2(H5E_DEFAULT, &s->printer, &s->printer_data);
  s->h5->H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
  return true;
}

bool session_end(Session *s, bool ok) {
  ok = session_release(s, 0, ok);
  s->h5->H5Eset_auto2(H5E_DEFAULT, s->printer, s->printer_data);
  pthread_mutex_unlock(&lock);
  return ok;
}

/* The walk starts with the deepest cause. A failure to find a plugin says less than the next. */
static int take_reason(unsigned depth, const H5E_error2_t *error, void *reason) {
  Name *to = reason;
  (void)depth;
  if (*to->at || !error->desc || strncmp(error->func_name, "H5PL", 4) == 0) return 0;
  const char *number = strstr(error->desc, "errno = ");
  snprintf(to->at, sizeof to->at, "%s",
           number ? strerror((int)strtol(number + strlen("errno = "), NULL, 10)) : error->desc);
  for (char *c = to->at; *c; c++)
    if (*c < ' ' || *c > '~') *c = '?';
  return 0;
}

bool session_check(Session *s, int64_t result) {
  Name reason = {""};
  if (result >= 0) return true;
  s->h5->H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_reason, &reason);
  if (strstr(reason.at, "truncated file")) return fail(s->cx, "the file is cut short");
  if (strstr(reason.at, "file signature not found")) return fail(s->cx, "this is not an HDF5 file");
  return fail(s->cx, "HDF5 failed: %s", *reason.at ? reason.at : "it gave no reason");
}

hid_t session_hold(Session *s, hid_t id) {
  if (session_check(s, id)) s->open[s->count++] = id;
  return id;
}

bool session_release(Session *s, int count, bool ok) {
  while (s->count > count) {
    int status = s->h5->H5Idec_ref(s->open[--s->count]);
    ok = ok && session_check(s, status);
  }
  return ok;
}

bool hyperslab_move(void *data, const Block *b) {
  const Hyperslab *h = data;
  Session *s = h->s;
  const hsize_t *first = (const hsize_t *)b->first, *size = (const hsize_t *)b->shape.size;
  int mark = s->count;
  if (!session_has_room(s)) return false;
  hid_t memory = session_hold(s, s->h5->H5Screate_simple(b->shape.rank, size, NULL));
  bool ok = memory >= 0 && (b->shape.rank == 0 ||
                            session_check(s, s->h5->H5Sselect_hyperslab(h->space, H5S_SELECT_SET,
                                                                        first, NULL, size, NULL)));
  if (ok && h->writing)
    ok = session_check(
        s, s->h5->H5Dwrite(h->dataset, h->type, memory, h->space, H5P_DEFAULT, b->bytes));
  else if (ok)
    ok = session_check(
        s, s->h5->H5Dread(h->dataset, h->type, memory, h->space, H5P_DEFAULT, b->bytes));
  return session_release(s, mark, ok);
}
