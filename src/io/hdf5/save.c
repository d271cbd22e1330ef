/*
** Writing HDF5. Each array is a dataset in one piece, and its name makes the groups above it. The
** library cannot close a file that it has failed to write, so the room is reserved beforehand.
*/
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "io/hdf5/session.h"

/* More than a group, or a dataset with the widest type, takes beside its elements. */
enum { OBJECT_ROOM = 16 << 10 };

static int64_t names_room(const Type *type) {
  int64_t room = 0;
  for (const Field *f = type->fields; f < type->fields + type->count; f++)
    room += (f->name ? (int64_t)strlen(f->name) : 0) + names_room(f->type);
  return room;
}

/* A group's heap of names doubles as it grows. */
static bool reserve(Output *out, const ArchiveEntry *entries) {
  int64_t size = OBJECT_ROOM;
  for (const ArchiveEntry *e = entries; e; e = e->next) {
    size += array_count(e->array) * type_size(e->array->type) + names_room(e->array->type) +
            OBJECT_ROOM;
    for (const char *c = e->name; *c; c++) size += *c == '/' ? OBJECT_ROOM : 8;
  }
  int error = posix_fallocate(fileno(out->file), 0, size);
  return error == 0 || fail(out->cx, "%s", strerror(error));
}

static bool write_dataset(Session *s, hid_t file, hid_t links, const ArchiveEntry *e) {
  const Array *x = e->array;
  Dataset d = dataset_of(x, true);
  Hyperslab h = {.s = s, .writing = true};
  const hsize_t *size = (const hsize_t *)x->shape.size;
  return session_has_room(s) && (h.type = hdf5_type(s, x->type)) >= 0 &&
         (h.space = session_hold(s, s->h5->H5Screate_simple(x->shape.rank, size, NULL))) >= 0 &&
         (h.dataset = session_hold(s, s->h5->H5Dcreate2(file, e->name, h.type, h.space, links,
                                                        H5P_DEFAULT, H5P_DEFAULT))) >= 0 &&
         dataset_write(s->cx, &d, x, hyperslab_move, &h);
}

static bool write_datasets(Session *s, hid_t file, const ArchiveEntry *entries) {
  hid_t links = session_hold(s, s->h5->H5Pcreate(*s->h5->H5P_CLS_LINK_CREATE_ID_g));
  if (links < 0 || !session_check(s, s->h5->H5Pset_create_intermediate_group(links, 1)) ||
      !session_check(s, s->h5->H5Pset_char_encoding(links, H5T_CSET_UTF8)))
    return false;
  for (const ArchiveEntry *e = entries; e; e = e->next) {
    int mark = s->count;
    if (!session_release(s, mark, write_dataset(s, file, links, e)))
      return entry_fail(s->cx, e->name);
  }
  return true;
}

/* Creating the file empties it, so the room is first tried, and then taken again. */
static bool write_file(Session *s, const ArchiveEntry *entries, Output *out, hsize_t *size) {
  if (!reserve(out, entries)) return false;
  hid_t file = session_hold(
      s, s->h5->H5Fcreate(out->draft.path.at, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  return file >= 0 && reserve(out, entries) && write_datasets(s, file, entries) &&
         session_check(s, s->h5->H5Fflush(file, H5F_SCOPE_GLOBAL)) &&
         session_check(s, s->h5->H5Fget_filesize(file, size));
}

bool hdf5_check(Context *cx, const ArchiveEntry *e) {
  return type_check_struct(cx, e->array->type);
}

/* The entries are in the order of their names, so those that begin with one follow it. */
static bool check_groups(Context *cx, const ArchiveEntry *entries) {
  for (const ArchiveEntry *e = entries; e; e = e->next) {
    size_t n = strlen(e->name);
    for (const ArchiveEntry *in = e->next; in && !strncmp(in->name, e->name, n); in = in->next)
      if (in->name[n] == '/') {
        context_error(cx, "a group that it is in has the name of an array; rename one of them");
        return entry_fail(cx, in->name);
      }
  }
  return true;
}

bool hdf5_save(const ArchiveEntry *entries, Output *out) {
  Session s;
  hsize_t size = 0;
  if (!check_groups(out->cx, entries) || !session_begin(&s, out->cx) ||
      !session_end(&s, write_file(&s, entries, out, &size)))
    return false;
  return ftruncate(fileno(out->file), (off_t)size) == 0 || fail(out->cx, "%s", strerror(errno));
}
