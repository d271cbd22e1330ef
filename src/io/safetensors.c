/*
** A .safetensors file holds the length of its header in 8 bytes, the header, and the elements, row
** by row. The header is JSON, whose offsets count from its end:
**
**   {"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {...}}
*/
#include <string.h>

#include "io/api/jansson.h"
#include "io/archive.h"
#include "io/words.h"

#define METADATA "__metadata__"

/* The format's own limit. */
enum { MAX_HEADER = 100000000, ALIGNMENT = 8 };

static const struct {
  const char *code, *type;
} codes[] = {{"BOOL", "bool"}, {"I8", "i8"},   {"I16", "i16"}, {"I32", "i32"},  {"I64", "i64"},
             {"U8", "u8"},     {"U16", "u16"}, {"U32", "u32"}, {"U64", "u64"},  {"F16", "f16"},
             {"F32", "f32"},   {"F64", "f64"}, {"C64", "c64"}, {"BF16", "bf16"}};

typedef struct SafetensorsReader {
  Context *cx;
  const Jansson *json;
  Archive *archive;
  int64_t start, left; /* where the elements begin, and the bytes of them not yet taken */
  bool foreign;
} SafetensorsReader;

static bool damaged(const SafetensorsReader *r, const char *what) {
  return fail(r->cx, "the header is damaged: bad %s", what);
}

/* A list of up to MAX_DIMS integers that are not negative. */
static bool read_counts(SafetensorsReader *r, const json_t *entry, const char *key, Shape *s) {
  const json_t *list = r->json->json_object_get(entry, key);
  if (!list || list->type != JSON_ARRAY) return damaged(r, key);
  r->foreign = r->json->json_array_size(list) > MAX_DIMS;
  if (r->foreign) return fail(r->cx, "an array has at most %d dimensions", MAX_DIMS);
  s->rank = (int)r->json->json_array_size(list);
  for (int d = 0; d < s->rank; d++) {
    const json_t *n = r->json->json_array_get(list, (size_t)d);
    s->size[d] = r->json->json_integer_value(n);
    if (n->type != JSON_INTEGER || s->size[d] < 0) return damaged(r, key);
  }
  return true;
}

static bool read_type(SafetensorsReader *r, const json_t *entry, Encoding *e) {
  const char *code = r->json->json_string_value(r->json->json_object_get(entry, "dtype"));
  if (!code || !*code) return damaged(r, "dtype");
  for (int k = 0; k < COUNT_OF(codes); k++) {
    if (strcmp(code, codes[k].code) != 0) continue;
    *e = encoding_packed(type_named(codes[k].type), false);
    return true;
  }
  r->foreign = true;
  return fail(r->cx, "%s elements are not supported", token_name((Token){code, strlen(code)}).at);
}

/* Entries that share bytes could make a small file fill the memory. */
static bool find_elements(SafetensorsReader *r, const json_t *entry, const Dataset *d) {
  Input *in = r->archive->in;
  Shape ends = {0};
  int64_t size;
  if (!read_counts(r, entry, "data_offsets", &ends)) return false;
  if (ends.rank != 2 || __builtin_mul_overflow(shape_count(&d->shape), d->encoding.size, &size) ||
      ends.size[1] - ends.size[0] != size)
    return damaged(r, "data_offsets, for the shape");
  if (ends.size[1] > in->size - r->start) return input_cut_short(in);
  if ((r->left -= size) < 0) return damaged(r, "data_offsets, which overlap others");
  return input_seek(in, r->start + ends.size[0]);
}

static Array *read_entry(SafetensorsReader *r, const json_t *entry) {
  Dataset d = {.row_major = true};
  r->foreign = false;
  if (!read_type(r, entry, &d.encoding) || !read_counts(r, entry, "shape", &d.shape) ||
      !shape_check(r->cx, &d.shape) || !find_elements(r, entry, &d))
    return NULL;
  return (r->archive->map ? dataset_map : dataset_get)(r->archive->in, &d);
}

static bool read_entries(SafetensorsReader *r, json_t *root) {
  const Jansson *json = r->json;
  if (root->type != JSON_OBJECT) return damaged(r, "JSON");
  for (void *at = json->json_object_iter(root); at; at = json->json_object_iter_next(root, at)) {
    const char *name = json->json_object_iter_key(at);
    if (strcmp(name, METADATA) == 0 || !archive_wants(r->archive, name)) continue;
    Array *x = read_entry(r, json->json_object_iter_value(at));
    if (!archive_add(r->archive, name, x, r->foreign)) return false;
  }
  return true;
}

static bool read_header(Input *in, Text *header) {
  uint64_t length;
  if (!input_get(in, &length, sizeof length)) return false;
  if (memcmp(&length, "version ", sizeof length) == 0)
    return fail(in->cx, "this is a pointer of Git LFS; fetch the file itself");
  if (length > MAX_HEADER)
    return fail(in->cx, "this is not a .safetensors file, whose header has at most 100 MB");
  if ((int64_t)length > in->size - in->at) return input_cut_short(in);
  char *to = text_extend(header, length);
  return text_check(in->cx, header) && input_get(in, to, (int64_t)length);
}

static json_t *parse_header(const SafetensorsReader *r, const Text *header) {
  json_error_t error;
  json_t *root = r->json->json_loadb(header->at, header->length, JSON_REJECT_DUPLICATES, &error);
  if (!root)
    context_error(r->cx, "the header is damaged, at byte %d: %s", error.position,
                  token_name((Token){error.text, strlen(error.text)}).at);
  return root;
}

bool safetensors_load(Archive *a) {
  SafetensorsReader r = {.cx = a->in->cx, .json = jansson_library(a->in->cx), .archive = a};
  Text header = {0};
  json_t *root = r.json && read_header(a->in, &header) ? parse_header(&r, &header) : NULL;
  text_free(&header);
  if (!root) return false;
  r.start = a->in->at;
  r.left = a->in->size - r.start;
  bool ok = read_entries(&r, root);
  r.json->json_delete(root);
  return ok;
}

static const char *code_of(const Type *type) {
  for (int k = 0; k < COUNT_OF(codes); k++)
    if (type == type_named(codes[k].type)) return codes[k].code;
  return NULL;
}

/* Wider elements come first, so that each array is aligned and can be mapped. */
static const ArchiveEntry *next_entry(const ArchiveEntry *entries, const ArchiveEntry *e) {
  for (int size = e ? type_size(e->array->type) : ALIGNMENT; size > 0; size /= 2)
    for (e = e ? e->next : entries; e; e = e->next)
      if (type_size(e->array->type) == size) return e;
  return NULL;
}

/* Jansson passes a NULL on, and frees what it was given when it fails. */
static json_t *describe(const Jansson *json, const Array *x, long long *offset) {
  json_t *shape = json->json_array();
  int failed = 0;
  for (int d = 0; d < x->shape.rank; d++)
    failed |= json->json_array_append_new(shape, json->json_integer(x->shape.size[d]));
  long long first = *offset;
  *offset += array_count(x) * type_size(x->type);
  return json->json_pack("{s:s, s:o, s:[I, I]}", "dtype", failed ? NULL : code_of(x->type), "shape",
                         shape, "data_offsets", first, *offset);
}

static bool format_header(Context *cx, const Jansson *json, const ArchiveEntry *entries,
                          Text *header) {
  json_t *root = json->json_object();
  long long offset = 0;
  int failed = !root;
  for (const ArchiveEntry *e = NULL; !failed && (e = next_entry(entries, e));)
    failed = json->json_object_set_new(root, e->name, describe(json, e->array, &offset));
  size_t length = failed ? 0 : json->json_dumpb(root, NULL, 0, JSON_COMPACT);
  char *to = length ? text_extend(header, length) : NULL;
  header->failed = !to || json->json_dumpb(root, to, length, JSON_COMPACT) != length;
  if (root) json->json_delete(root);
  text_format(header, "%*s", (int)(-length % ALIGNMENT), "");
  return text_check(cx, header);
}

bool safetensors_check(Context *cx, const ArchiveEntry *e) {
  if (strcmp(e->name, METADATA) == 0) return fail(cx, "the format keeps this name for itself");
  return code_of(e->array->type) ||
         fail(cx, "the format has no %s elements; use a .npz or .h5 file",
              type_name(e->array->type).at);
}

bool safetensors_save(const ArchiveEntry *entries, Output *out) {
  Context *cx = out->cx;
  const Jansson *json = jansson_library(cx);
  if (!json) return false;
  Text header = {0};
  bool ok = format_header(cx, json, entries, &header);
  if (ok) {
    fwrite(&(uint64_t){header.length}, sizeof(uint64_t), 1, out->file);
    fwrite(header.at, 1, header.length, out->file);
  }
  text_free(&header);
  for (const ArchiveEntry *e = NULL; ok && (e = next_entry(entries, e));) {
    Dataset d = dataset_of(e->array, true);
    ok = dataset_put(cx, &d, e->array, out->file);
  }
  return ok;
}
