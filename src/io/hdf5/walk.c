/*
** The child's side of wire.h. Every dataset is an array, named by its path. Nothing is read from
** another file: not through a link, nor as a dataset's external or virtual storage.
*/
#include <inttypes.h>
#include <string.h>
#include <sys/time.h>

#include "io/hdf5/wire.h"

/* A step is taken to be endless after this much processor time, and a second more for so many
   bytes of the file and of the block that it reads. */
enum { STEP_SECONDS = 1, BYTES_A_SECOND = 4 << 20 };

/* NetCDF puts this before a variable that has the name of a dimension,
   but is not its coordinate. */
#define RENAMED "_nc4_non_coord_"

#define UNLIMITED ((hsize_t)-1)

typedef struct Hdf5Reader {
  Session s;
  Archive *archive;
  FILE *pipe;
  bool netcdf;
  hid_t file, access;
  Hyperslab slab; /* of the present dataset */
  bool left_file; /* a link was refused */
  bool failed;    /* the walk was ended for a reason of ours */
  bool measured;  /* `lengths` has been filled */
  Lengths lengths;
} Hdf5Reader;

static void begin_step(const Hdf5Reader *r, int64_t bytes) {
  time_t seconds = STEP_SECONDS + (r->archive->in->size + bytes) / BYTES_A_SECOND;
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

static void send_string(const Hdf5Reader *r, const char *text) {
  size_t length = strlen(text);
  fwrite(&(int64_t){(int64_t)length}, sizeof(int64_t), 1, r->pipe);
  fwrite(text, 1, length, r->pipe);
}

static void send_note(const Hdf5Reader *r, Note note, const char *name) {
  fwrite(&note, sizeof note, 1, r->pipe);
  send_string(r, name);
  send_string(r, note == NOTE_FOREIGN || note == NOTE_FAULT ? r->s.cx->message : "");
}

static void send_type(const Hdf5Reader *r, const Type *type) {
  int count = is_number(type) ? 0 : type->count;
  fwrite(&count, sizeof count, 1, r->pipe);
  if (count == 0) send_string(r, type->name);
  for (int k = 0; k < count; k++) {
    send_string(r, type->fields[k].name ? type->fields[k].name : "");
    send_type(r, type->fields[k].type);
  }
}

/* The library leaves alone what was never written and has no fill value. */
static bool send_block(void *reader, const Block *b) {
  Hdf5Reader *r = reader;
  begin_step(r, b->size);
  memset(b->bytes, 0, (size_t)b->size);
  if (!hyperslab_move(&r->slab, b)) return false;
  send_note(r, NOTE_BLOCK, "");
  fwrite(b->bytes, 1, (size_t)b->size, r->pipe);
  return true;
}

static int refuse_link(const char *file, const char *group, const char *other_file,
                       const char *object, unsigned *flags, hid_t access, void *reader) {
  (void)file, (void)group, (void)other_file, (void)object, (void)flags, (void)access;
  ((Hdf5Reader *)reader)->left_file = true;
  return -1;
}

static bool refuse(Session *s, const char *reason) {
  s->foreign = true;
  return fail(s->cx, "%s", reason);
}

static bool read_shape(Session *s, hid_t space, Shape *shape) {
  shape->rank = s->h5->H5Sget_simple_extent_ndims(space);
  if (!session_check(s, shape->rank)) return false;
  if (s->h5->H5Sget_simple_extent_type(space) == H5S_NULL) return refuse(s, "it has no shape");
  if (shape->rank > MAX_DIMS) return refuse(s, "an array has at most 8 dimensions");
  if (!session_check(s, s->h5->H5Sget_simple_extent_dims(space, (hsize_t *)shape->size, NULL)))
    return false;
  for (int d = 0; d < shape->rank; d++)
    if (shape->size[d] < 0) return fail(s->cx, "the shape is damaged");
  return shape_check(s->cx, shape);
}

/* A chunk is inflated whole, however little of it is in use. */
static bool read_chunk_shape(Session *s, hid_t properties, Dataset *d) {
  int64_t limit = s->cx->settings.memory_limit;
  double bytes = (double)d->encoding.size;
  if (!session_check(s, s->h5->H5Pget_chunk(properties, d->shape.rank, (hsize_t *)d->chunk)))
    return false;
  for (int k = 0; k < d->shape.rank; k++) bytes *= (double)d->chunk[k];
  return limit <= 0 || bytes <= (double)limit ||
         fail(s->cx, "a chunk inflates to more than memory_limit, which is %" PRId64 " bytes",
              limit);
}

/* What was never written takes no room in the file. */
static bool read_storage(Session *s, hid_t dataset, Description *described) {
  Dataset *d = &described->dataset;
  hid_t properties = session_hold(s, s->h5->H5Dget_create_plist(dataset));
  if (properties < 0) return false;
  int layout = s->h5->H5Pget_layout(properties);
  if (layout == H5D_VIRTUAL || s->h5->H5Pget_external_count(properties) != 0)
    return refuse(s, "its elements are in other files, which are not opened");
  if (layout == H5D_CHUNKED) return read_chunk_shape(s, properties, d);
  hsize_t stored = s->h5->H5Dget_storage_size(dataset);
  if (stored == 0) return true;
  described->offset = (int64_t)s->h5->H5Dget_offset(dataset);
  return (hsize_t)shape_count(&d->shape) <= stored / (hsize_t)d->encoding.size ||
         fail(s->cx, "the file is damaged: it does not hold shape %s", shape_name(&d->shape).at);
}

/* What cannot be read is passed over here, and reported when it is wanted. */
static int measure_link(hid_t group, const char *path, const H5L_info_t *link, void *reader) {
  Hdf5Reader *r = reader;
  Session *s = &r->s;
  int mark = s->count, ids[MAX_DIMS];
  Shape shape;
  hid_t object, space;
  begin_step(r, 0);
  if (link->type == H5L_TYPE_HARD &&
      (object = session_hold(s, s->h5->H5Oopen(group, path, r->access))) >= 0 &&
      s->h5->H5Iget_type(object) == H5I_DATASET &&
      (space = session_hold(s, s->h5->H5Dget_space(object))) >= 0 && read_shape(s, space, &shape) &&
      netcdf_read_dimensions(s, object, shape.rank, ids))
    for (int d = 0; d < shape.rank; d++)
      r->lengths.of[ids[d]] = max64(r->lengths.of[ids[d]], shape.size[d]);
  session_release(s, mark, true);
  return 0;
}

static bool read_whole_shape(Hdf5Reader *r, hid_t dataset, Description *d) {
  Session *s = &r->s;
  hsize_t most[MAX_DIMS];
  int ids[MAX_DIMS];
  d->whole = d->dataset.shape;
  if (!r->netcdf || !netcdf_read_dimensions(s, dataset, d->whole.rank, ids)) return true;
  if (!session_check(s, s->h5->H5Sget_simple_extent_dims(r->slab.space, NULL, most))) return false;
  for (int k = 0; k < d->whole.rank; k++) {
    if (most[k] != UNLIMITED) continue;
    if (!r->measured &&
        !session_check(s, s->h5->H5Lvisit(r->file, H5_INDEX_NAME, H5_ITER_INC, measure_link, r)))
      return false;
    r->measured = true;
    d->whole.size[k] = max64(d->whole.size[k], r->lengths.of[ids[k]]);
  }
  return true;
}

static bool describe(Hdf5Reader *r, hid_t dataset, Description *d) {
  Session *s = &r->s;
  Hyperslab *h = &r->slab;
  *h = (Hyperslab){.s = s, .dataset = dataset};
  *d = (Description){.dataset.row_major = true, .offset = -1};
  return (h->type = session_hold(s, s->h5->H5Dget_type(dataset))) >= 0 &&
         (h->space = session_hold(s, s->h5->H5Dget_space(dataset))) >= 0 &&
         hdf5_encoding(s, h->type, &d->dataset.encoding) &&
         read_shape(s, h->space, &d->dataset.shape) && read_storage(s, dataset, d) &&
         read_whole_shape(r, dataset, d) &&
         (!r->netcdf || netcdf_read_packing(s, dataset, d->dataset.encoding.type, &d->packing));
}

static bool is_array(Hdf5Reader *r, hid_t object) {
  return r->s.h5->H5Iget_type(object) == H5I_DATASET &&
         !(r->netcdf && netcdf_is_dimension(&r->s, object));
}

static hid_t open_object(Hdf5Reader *r, const char *path) {
  begin_step(r, 0);
  r->s.foreign = r->left_file = false;
  hid_t object = session_hold(&r->s, r->s.h5->H5Oopen(r->file, path, r->access));
  if (r->left_file) refuse(&r->s, "it is a link to another file, which is not followed");
  return object;
}

static bool send_failure(Hdf5Reader *r, const char *name) {
  if (!r->s.foreign) return entry_fail(r->s.cx, name);
  send_note(r, NOTE_FOREIGN, name);
  return true;
}

static bool send_dataset(Hdf5Reader *r, hid_t dataset, const char *name) {
  Description d;
  if (!describe(r, dataset, &d)) return send_failure(r, name);
  send_note(r, NOTE_ARRAY, name);
  fwrite(&d, sizeof d, 1, r->pipe);
  send_type(r, d.dataset.encoding.type);
  fflush(r->pipe);
  return d.offset >= 0 || dataset_scan(r->s.cx, &d.dataset, send_block, r);
}

static bool send_link(Hdf5Reader *r, const char *path, const char *name, bool hard) {
  hid_t object = open_object(r, path);
  if (object >= 0 && !is_array(r, object)) return true;
  if (r->archive->wanted && strcmp(name, r->archive->wanted) != 0) {
    send_note(r, NOTE_UNWANTED, name);
    return true;
  }
  if (object >= 0) return send_dataset(r, object, name);
  if (!hard && !r->left_file) refuse(&r->s, "it is a link that leads nowhere");
  return send_failure(r, name);
}

static int visit_link(hid_t group, const char *path, const H5L_info_t *link, void *reader) {
  Hdf5Reader *r = reader;
  const char *renamed = r->netcdf ? strstr(path, RENAMED) : NULL;
  int mark = r->s.count;
  Text name = {0};
  (void)group;
  text_bytes(&name, path, renamed ? (size_t)(renamed - path) : strlen(path));
  if (renamed) text_add(&name, renamed + strlen(RENAMED));
  bool ok = text_check(r->s.cx, &name) && send_link(r, path, name.at, link->type == H5L_TYPE_HARD);
  text_free(&name);
  r->failed = !session_release(&r->s, mark, ok);
  return r->failed;
}

/* A name that is asked for needs no walk, unless it is not there. */
static bool send_arrays(Hdf5Reader *r) {
  Session *s = &r->s;
  const char *wanted = r->archive->wanted;
  hid_t object = wanted ? open_object(r, wanted) : -1;
  if (r->left_file) return entry_fail(s->cx, wanted);
  if (object >= 0 && is_array(r, object)) return send_dataset(r, object, wanted);
  int status = s->h5->H5Lvisit(r->file, H5_INDEX_NAME, H5_ITER_INC, visit_link, r);
  return !r->failed && session_check(s, status);
}

static bool open_file(Hdf5Reader *r) {
  Session *s = &r->s;
  return (r->file = session_hold(
              s, s->h5->H5Fopen(r->archive->in->path, H5F_ACC_RDONLY, H5P_DEFAULT))) >= 0 &&
         (r->access = session_hold(s, s->h5->H5Pcreate(*s->h5->H5P_CLS_LINK_ACCESS_ID_g))) >= 0 &&
         session_check(s, s->h5->H5Pset_elink_cb(r->access, refuse_link, r));
}

/* The process is about to end, so the file is not closed. */
void hdf5_walk(Archive *a, bool netcdf, FILE *pipe) {
  Context *cx = a->in->cx;
  Hdf5Reader r = {
      .s = {.cx = cx, .h5 = hdf5_library(cx)}, .archive = a, .pipe = pipe, .netcdf = netcdf};
  begin_step(&r, 0);
  send_note(&r, open_file(&r) && send_arrays(&r) ? NOTE_END : NOTE_FAULT, "");
}
