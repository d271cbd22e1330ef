/* NumPy's .npz files: zip archives with a .npy file for each array. */
#include "base/watch.h"
#include "io/api/zip.h"
#include "io/archive.h"
#include "io/error.h"
#include "io/npy.h"

#define SUFFIX ".npy"

static int64_t pull_member(Input *in, void *to, int64_t n) {
  const Zip *z = zip_library(in->cx);
  int64_t got = z->zip_fread(in->source, to, (uint64_t)n);
  if (got < 0)
    context_error(in->cx, "the archive is damaged: %s", z->zip_file_strerror(in->source));
  return got;
}

/* The size that the directory gives is believed only as far as the file could hold it. */
static int64_t member_size(const Input *in, const zip_stat_t *s) {
  uint64_t most = s->comp_size < (uint64_t)in->size ? s->comp_size : (uint64_t)in->size;
  if (s->comp_method == ZIP_CM_DEFLATE) most *= DEFLATE_RATIO;
  else if (s->comp_method != ZIP_CM_STORE) most = INT64_MAX;
  return (int64_t)(s->size < most ? s->size : most);
}

static bool read_member(Archive *a, zip_t *zip, const zip_stat_t *s, const char *name) {
  Context *cx = a->in->cx;
  const Zip *z = zip_library(cx);
  Input in = {.cx = cx,
              .size = member_size(a->in, s),
              .inflated = s->comp_method != ZIP_CM_STORE,
              .source = z->zip_fopen_index(zip, s->index, 0),
              .pull = pull_member};
  if (!in.source) return archive_add(a, name, fail_null(cx, "%s", z->zip_strerror(zip)), false);
  Dataset d;
  bool foreign;
  Array *x = npy_read_header(&in, &d, &foreign) ? dataset_get(&in, &d) : NULL;
  if (x && !input_verify(&in)) x = NULL;
  z->zip_fclose(in.source);
  return archive_add(a, name, x, foreign);
}

static bool load_member(Archive *a, zip_t *zip, uint64_t index) {
  Context *cx = a->in->cx;
  const Zip *z = zip_library(cx);
  zip_stat_t s;
  if (z->zip_stat_index(zip, index, 0, &s) != 0)
    return fail(cx, "the archive is damaged: %s", z->zip_strerror(zip));
  const char *dot = strrchr(s.name, '.');
  if (*s.name && s.name[strlen(s.name) - 1] == '/') return true; /* a folder */
  if (!dot || strcmp(dot, SUFFIX) != 0 || strncmp(s.name, "__MACOSX/", 9) == 0)
    return !archive_wants(a, s.name) ||
           archive_add(a, s.name, fail_null(cx, "this is not a .npy file"), true);
  Text name = {0};
  text_bytes(&name, s.name, (size_t)(dot - s.name));
  bool ok =
      text_check(cx, &name) && (!archive_wants(a, name.at) || read_member(a, zip, &s, name.at));
  text_free(&name);
  return ok;
}

static zip_t *open_zip(Context *cx, const char *path, int flags) {
  const Zip *z = zip_library(cx);
  int error = 0;
  zip_t *zip = z ? z->zip_open(path, flags, &error) : NULL;
  if (zip || !z) return zip;
  if (error == ZIP_ER_MEMORY) context_out_of_memory(cx, "out of memory on the host");
  else if (error == ZIP_ER_NOZIP) context_error(cx, "this is not a zip archive, or is cut short");
  else context_error(cx, "the archive is damaged, or cannot be opened (libzip's error %d)", error);
  return NULL;
}

bool npz_load(Archive *a) {
  Context *cx = a->in->cx;
  zip_t *zip = open_zip(cx, a->in->path, ZIP_RDONLY);
  if (!zip) return false;
  const Zip *z = zip_library(cx);
  bool ok = true;
  for (int64_t k = 0, count = z->zip_get_num_entries(zip, 0); ok && k < count; k++)
    ok = load_member(a, zip, (uint64_t)k);
  z->zip_discard(zip);
  return ok;
}

/* libzip reads its sources only when it closes the archive, so they are kept in temporaries. */
static uint8_t *new_bytes(Context *cx, int64_t size) {
  Shape shape = shape_vector(size);
  Array *x = array_new(cx, NULL, type_of(U8), &shape);
  return x ? array_memory(x, 0) : NULL;
}

static bool gather_block(void *cursor, const Block *b) {
  uint8_t **at = cursor;
  *at = mempcpy(*at, b->bytes, (size_t)b->size);
  return true;
}

static bool make_fragments(Context *cx, const Array *x, zip_buffer_fragment_t parts[2]) {
  Text header = {0};
  bool ok = npy_format_header(cx, x->type, &x->shape, &header) &&
            (parts[0].data = new_bytes(cx, (int64_t)header.length));
  if (ok) memcpy(parts[0].data, header.at, parts[0].length = header.length);
  text_free(&header);
  if (!ok) return false;
  Dataset d = dataset_of(x, false);
  int64_t size = array_count(x) * d.encoding.size;
  uint8_t *at = x->type->width == 1 ? array_memory(x, 0) : new_bytes(cx, size);
  parts[1] = (zip_buffer_fragment_t){at, (uint64_t)size};
  return at && (x->type->width == 1 || dataset_write(cx, &d, x, gather_block, &at));
}

/* Members are not compressed, as with numpy.savez. */
static bool add_member(Context *cx, zip_t *zip, const Array *x, const char *name) {
  const Zip *z = zip_library(cx);
  zip_buffer_fragment_t parts[2];
  if (!make_fragments(cx, x, parts)) return false;
  zip_source_t *source = z->zip_source_buffer_fragment(zip, parts, parts[1].length ? 2 : 1, 0);
  int64_t index = source ? z->zip_file_add(zip, name, source, ZIP_FL_ENC_GUESS) : -1;
  if (index < 0) z->zip_source_free(source);
  return (index >= 0 && z->zip_set_file_compression(zip, (uint64_t)index, ZIP_CM_STORE, 0) == 0) ||
         fail(cx, "%s", z->zip_strerror(zip));
}

static int is_interrupted(zip_t *zip, void *cx) {
  (void)zip;
  return watch_interrupted(cx);
}

static bool write_members(Context *cx, zip_t *zip, const ArchiveEntry *entries) {
  const Zip *z = zip_library(cx);
  for (const ArchiveEntry *e = entries; e; e = e->next) {
    Text name = {0};
    text_format(&name, "%s" SUFFIX, e->name);
    bool ok = text_check(cx, &name) && add_member(cx, zip, e->array, name.at);
    text_free(&name);
    if (!ok) return entry_fail(cx, e->name);
  }
  z->zip_register_cancel_callback_with_state(zip, is_interrupted, NULL, cx);
  return z->zip_close(zip) == 0 || (watch_check(cx) && fail(cx, "%s", z->zip_strerror(zip)));
}

bool npz_check(Context *cx, const ArchiveEntry *e) { return npy_check_type(cx, e->array->type); }

/* libzip puts a file of its own in the draft's place, so the draft is opened again. */
bool npz_save(const ArchiveEntry *entries, Output *out) {
  Context *cx = out->cx;
  Draft *d = &out->draft;
  zip_t *zip = open_zip(cx, d->path.at, ZIP_CREATE | ZIP_TRUNCATE);
  if (!zip) return false;
  if (!write_members(cx, zip, entries)) {
    zip_library(cx)->zip_discard(zip);
    return false;
  }
  fclose(d->file);
  out->file = d->file = draft_join(cx, d->path.at);
  return d->file || fail(cx, "%s", strerror(errno));
}
