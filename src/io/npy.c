/*
** A file holds the magic string, two bytes of version, the length of the header, the header and the
** elements. The header is a Python dictionary, padded with spaces to a newline:
**
**   {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
**
** A struct's 'descr' lists its fields, each with any shape. Gaps are fields with no name:
**
**   [('id', '|u1'), ('', '|V3'), ('pos', '<f4', (3,)), ('box', [('w', '<f8'), ('h', '<f8')])]
*/
#include "io/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/words.h"

#define MAGIC "\x93NUMPY"

enum { MAGIC_SIZE = sizeof MAGIC - 1, MAX_HEADER = 1 << 20, ALIGNMENT = 64 };

static const struct {
  const char *code, *type;
} codes[] = {{"b1", "bool"}, {"i1", "i8"},  {"i2", "i16"}, {"i4", "i32"},  {"i8", "i64"},
             {"u1", "u8"},   {"u2", "u16"}, {"u4", "u32"}, {"u8", "u64"},  {"f2", "f16"},
             {"f4", "f32"},  {"f8", "f64"}, {"c8", "c64"}, {"c16", "c128"}};

typedef struct NpyReader {
  Context *cx;
  Input *in;
  Dataset *dataset;
  const char *at; /* in the header */
  Text string;    /* the last that was taken, in UTF-8 */
  bool utf8;      /* the header is, and not Latin-1 */
  bool foreign;
  int depth; /* of structs */
} NpyReader;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool damaged(NpyReader *r, const char *wanted) {
  return fail(r->cx, "the header is damaged: expected %s", wanted);
}

static char peek(NpyReader *r) {
  r->at += strspn(r->at, " \t\r\n");
  return *r->at;
}

static bool take(NpyReader *r, const char *word) {
  size_t n = strlen(word);
  if (!peek(r) || strncmp(r->at, word, n) != 0) return false;
  r->at += n;
  return true;
}

static void add_character(Text *t, uint32_t c) {
  int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
  static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  text_bytes(t, &(uint8_t){(uint8_t)(leads[more] | c >> 6 * more)}, 1);
  while (more-- > 0) text_bytes(t, &(uint8_t){0x80 | (c >> 6 * more & 0x3f)}, 1);
}

/* Those that Python's repr writes, after their backslash. */
static bool take_escape(NpyReader *r) {
  char kind = *r->at, digits[9] = {0};
  size_t count = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
  if (!kind || strspn(++r->at, "0123456789abcdefABCDEF") < count) return false;
  uint32_t c = kind == 'n' ? '\n' : kind == 'r' ? '\r' : kind == 't' ? '\t' : (uint8_t)kind;
  if (count) c = (uint32_t)strtoul(memcpy(digits, r->at, count), NULL, 16);
  r->at += count;
  if (c == 0 || c > 0x10ffff) return false;
  add_character(&r->string, c);
  return true;
}

static bool take_string(NpyReader *r, const char *wanted) {
  char quote = peek(r);
  if (quote != '\'' && quote != '"') return damaged(r, wanted);
  r->string.length = 0;
  text_add(&r->string, "");
  for (r->at++; *r->at != quote;) {
    char c = *r->at++;
    if (!c || (c == '\\' && !take_escape(r))) return damaged(r, wanted);
    if (c == '\\') continue;
    if (r->utf8) text_bytes(&r->string, &c, 1);
    else add_character(&r->string, (uint8_t)c);
  }
  r->at++;
  return text_check(r->cx, &r->string);
}

static Name string_name(const NpyReader *r) {
  return r->string.length ? token_name((Token){r->string.at, r->string.length}) : (Name){"''"};
}

/* Passes on the status of a step that fails only for a limit, or for want of memory. */
static bool within_limits(NpyReader *r, bool ok) {
  r->foreign |= !ok;
  return ok;
}

static const char *foreign_kind(const char *code) {
  switch (code[0]) {
  case 'c':
  case 'f': return "long double";
  case 'O': return "object (pickled)";
  case 'S':
  case 'U':
  case 'a': return "string";
  case 'M': return "datetime";
  case 'm': return "timedelta";
  case 'V': return "void";
  default: return "unknown";
  }
}

static bool parse_size(NpyReader *r, int64_t *n) {
  if (!is_digit(peek(r))) return damaged(r, "a size in the shape");
  for (*n = 0; is_digit(*r->at); r->at++)
    if (__builtin_mul_overflow(*n, 10, n) || __builtin_add_overflow(*n, *r->at - '0', n))
      return damaged(r, "a size below 2^63");
  if (*r->at == 'L') r->at++; /* as Python 2 wrote it */
  return true;
}

static bool parse_sizes(NpyReader *r, Shape *s) {
  if (!take(r, "(")) return damaged(r, "'(' before a shape");
  for (s->rank = 0; !take(r, ")"); s->rank++) {
    int64_t n = 0;
    if (!parse_size(r, &n)) return false;
    if (s->rank == MAX_DIMS)
      return within_limits(r, fail(r->cx, "an array has at most %d dimensions", MAX_DIMS));
    s->size[s->rank] = n;
    if (!take(r, ",") && peek(r) != ')') return damaged(r, "',' or ')' in the shape");
  }
  return shape_check(r->cx, s);
}

/* A gap has no type. */
static bool parse_code(NpyReader *r, Encoding *e, bool may_be_gap) {
  if (!take_string(r, "a type")) return false;
  const char *text = r->string.at, *code = text + (*text && strchr("<>|=", *text));
  for (int k = 0; k < COUNT_OF(codes); k++) {
    if (strcmp(code, codes[k].code) != 0) continue;
    *e = encoding_packed(type_named(codes[k].type), *text == '>');
    return true;
  }
  *e = (Encoding){.size = *code == 'V' ? strtoll(code + 1, NULL, 10) : 0};
  if (may_be_gap && e->size > 0 && e->size <= MAX_ENCODING) return true;
  r->foreign = true;
  return fail(r->cx, "%s elements (%s) are not supported; convert them to numbers before saving",
              foreign_kind(code), string_name(r).at);
}

static bool parse_encoding(NpyReader *r, Encoding *e, bool may_be_gap);

/* A name may come after a title. */
static bool parse_name(NpyReader *r) {
  if (!take(r, "(")) return take_string(r, "a field's name");
  return take_string(r, "a title") && (take(r, ",") || damaged(r, "',' after a title")) &&
         take_string(r, "a field's name") && (take(r, ")") || damaged(r, "')' after a name"));
}

static bool parse_member(NpyReader *r, const char *name, Members *m, int64_t *offset) {
  Encoding e;
  Shape s = {0};
  if (!take(r, ",")) return damaged(r, "',' after a field's name");
  if (!parse_encoding(r, &e, !*name)) return false;
  if (take(r, ",") && peek(r) == '(' && e.type && !parse_sizes(r, &s)) return false;
  if (!take(r, ")")) return damaged(r, "')' after a field");
  for (int d = s.rank - 1; d >= 0; d--)
    if (!within_limits(r, encoding_repeat(r->cx, &e, s.size[d]))) return false;
  *offset += e.size;
  return !e.type || within_limits(r, members_add(r->cx, m, name, &e, *offset - e.size));
}

static bool parse_members(NpyReader *r, Members *m, int64_t *size) {
  while (!take(r, "]")) {
    if (!(take(r, "(") || damaged(r, "'(' before a field")) || !parse_name(r)) return false;
    Text name = r->string;
    r->string = (Text){0};
    bool ok = parse_member(r, name.at, m, size);
    text_free(&name);
    if (!ok) return false;
    if (!take(r, ",") && peek(r) != ']') return damaged(r, "',' or ']' after a field");
  }
  return true;
}

static bool parse_encoding(NpyReader *r, Encoding *e, bool may_be_gap) {
  if (!take(r, "[")) return parse_code(r, e, may_be_gap);
  if (++r->depth > MAX_NESTING)
    return within_limits(r, fail(r->cx, "tuples nest at most %d deep", MAX_NESTING));
  Members m = {0};
  int64_t size = 0;
  bool ok = parse_members(r, &m, &size) && within_limits(r, members_finish(r->cx, &m, size, e));
  members_free(&m);
  r->depth--;
  return ok;
}

static bool parse_type(NpyReader *r) { return parse_encoding(r, &r->dataset->encoding, false); }
static bool parse_shape(NpyReader *r) { return parse_sizes(r, &r->dataset->shape); }

static bool parse_order(NpyReader *r) {
  r->dataset->row_major = take(r, "False");
  return r->dataset->row_major || take(r, "True") ||
         damaged(r, "True or False after 'fortran_order'");
}

static const struct {
  const char *key;
  bool (*parse)(NpyReader *r);
} entries[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static bool parse_entry(NpyReader *r, bool *seen) {
  if (!take_string(r, "a key")) return false;
  if (!take(r, ":")) return damaged(r, "':' after a key");
  for (int k = 0; k < COUNT_OF(entries); k++)
    if (strcmp(r->string.at, entries[k].key) == 0) return seen[k] = entries[k].parse(r);
  return fail(r->cx, "the header is damaged: unknown key %s", string_name(r).at);
}

static bool parse_header(NpyReader *r, const Text *header) {
  bool seen[COUNT_OF(entries)] = {false};
  r->at = header->at;
  if (!take(r, "{")) return damaged(r, "'{'");
  while (!take(r, "}")) {
    if (!parse_entry(r, seen)) return false;
    if (!take(r, ",") && peek(r) != '}') return damaged(r, "',' or '}'");
  }
  for (int k = 0; k < COUNT_OF(entries); k++)
    if (!seen[k]) return fail(r->cx, "the header is damaged: '%s' is missing", entries[k].key);
  return !peek(r) || damaged(r, "nothing after '}'");
}

static bool read_magic(NpyReader *r) {
  char magic[MAGIC_SIZE] = {0};
  if (input_read(r->in, magic, MAGIC_SIZE) < 0) return false;
  if (memcmp(magic, "PK\3\4", 4) == 0)
    return fail(r->cx, "this is a zip archive, not a .npy file; give format = \"npz\"");
  if (memcmp(magic, "\x1f\x8b", 2) == 0)
    return fail(r->cx, "the file is compressed; give format = \"npy.gz\"");
  return memcmp(magic, MAGIC, MAGIC_SIZE) == 0 || fail(r->cx, "this is not a .npy file");
}

static bool read_length(NpyReader *r, uint32_t *length) {
  unsigned char version[2];
  if (!input_get(r->in, version, sizeof version)) return false;
  if (version[0] < 1 || version[0] > 3 || version[1] != 0)
    return fail(r->cx, "format version %d.%d is not supported, only 1.0, 2.0 and 3.0", version[0],
                version[1]);
  r->utf8 = version[0] == 3;
  if (!input_get(r->in, length, version[0] == 1 ? 2 : 4)) return false;
  if (*length > r->in->size - r->in->at) return input_cut_short(r->in);
  return *length <= MAX_HEADER || fail(r->cx, "the header is longer than the limit of 1 MiB");
}

bool npy_read_header(Input *in, Dataset *d, bool *foreign) {
  NpyReader r = {.cx = in->cx, .in = in, .dataset = d};
  Text header = {0};
  uint32_t length = 0;
  *d = (Dataset){0};
  *foreign = false;
  if (!read_magic(&r) || !read_length(&r, &length)) return false;
  char *to = text_extend(&header, length);
  bool ok = text_check(r.cx, &header) && input_get(in, to, length) && parse_header(&r, &header);
  text_free(&header);
  text_free(&r.string);
  *foreign = r.foreign;
  return ok;
}

Array *npy_load(Input *in, bool map) {
  Dataset d;
  if (!npy_read_header(in, &d, &(bool){false})) return NULL;
  Array *x = map ? dataset_map(in, &d) : dataset_get(in, &d);
  return x && input_verify(in) ? x : NULL;
}

/* The wanted slices are one run of the file, or in C order a run for each element of a slice. */
typedef struct Runs {
  Input *in;
  int64_t length, gap, left; /* in bytes: of each, between two, and of the present one */
} Runs;

static bool read_runs(void *data, const Block *b) {
  Runs *runs = data;
  for (int64_t at = 0, n; at < b->size; at += n) {
    if (runs->left == 0) {
      if (!input_seek(runs->in, runs->in->at + runs->gap)) return false;
      runs->left = runs->length;
    }
    n = min64(runs->left, b->size - at);
    if (!input_get(runs->in, (char *)b->bytes + at, n)) return false;
    runs->left -= n;
  }
  return true;
}

Array *npy_load_slab(Input *in, Slab *slab) {
  Dataset d;
  if (!npy_read_header(in, &d, &(bool){false}) || !dataset_check_size(in, &d)) return NULL;
  slab->whole = d.shape;
  if (d.shape.rank == 0) return fail_null(in->cx, "a 0-d array has no dimension to split");
  int64_t *last = &d.shape.size[d.shape.rank - 1], slices = *last, step = d.encoding.size;
  if (slab->first + slab->count > slices)
    return fail_null(in->cx, "the file changed while it was being read");
  if (!d.row_major) step *= shape_count(&d.shape) / max64(slices, 1);
  *last = slab->count;
  Runs runs = {in, *last * step, (slices - *last) * step, *last * step};
  if (!input_seek(in, in->at + slab->first * step)) return NULL;
  return dataset_read(in->cx, &d, read_runs, &runs);
}

static void format_sizes(const Shape *s, Text *t) {
  text_add(t, "(");
  for (int d = 0; d < s->rank; d++) text_format(t, "%s%" PRId64, d ? ", " : "", s->size[d]);
  text_add(t, s->rank == 1 ? ",)" : ")");
}

static void format_string(const char *s, Text *t) {
  text_add(t, "'");
  for (; *s; s++)
    if ((uint8_t)*s < ' ' || *s == '\'' || *s == '\\') text_format(t, "\\x%02x", *s);
    else text_bytes(t, s, 1);
  text_add(t, "'");
}

static void format_type(const Type *type, Text *t);

static void format_member(const Field *field, Text *t) {
  Shape s = {0};
  const Type *type = field->type;
  for (; type_is_list(type); type = type->fields[0].type) s.size[s.rank++] = type->count;
  text_add(t, "(");
  format_string(field->name, t);
  text_add(t, ", ");
  format_type(type, t);
  text_add(t, s.rank ? ", " : "");
  if (s.rank) format_sizes(&s, t);
  text_add(t, ")");
}

static void format_type(const Type *type, Text *t) {
  for (int k = 0; k < COUNT_OF(codes); k++)
    if (type == type_named(codes[k].type))
      text_format(t, "'%c%s'", type_size(type) == 1 ? '|' : '<', codes[k].code);
  if (is_number(type)) return;
  for (int k = 0; k < type->count; k++) {
    text_add(t, k ? ", " : "[");
    format_member(&type->fields[k], t);
  }
  text_add(t, "]");
}

/* Only version 3 has room for a long header, and takes UTF-8. */
static bool needs_version_3(const Text *dictionary) {
  for (size_t i = 0; i < dictionary->length; i++)
    if (dictionary->at[i] & 0x80) return true;
  return dictionary->length > UINT16_MAX - ALIGNMENT;
}

static void wrap_dictionary(const Text *dictionary, Text *to) {
  bool wide = needs_version_3(dictionary);
  int64_t start = MAGIC_SIZE + (wide ? 6 : 4), used = start + (int64_t)dictionary->length + 1;
  uint32_t length = (uint32_t)(round_up(used, ALIGNMENT) - start);
  text_bytes(to, wide ? MAGIC "\3\0" : MAGIC "\1\0", MAGIC_SIZE + 2);
  text_bytes(to, &length, wide ? 4 : 2);
  text_format(to, "%-*s\n", (int)length - 1, dictionary->at);
}

bool npy_check_type(Context *cx, const Type *type) {
  if (type_holds_kind(type, TYPE_BF16))
    return fail(cx, "NumPy has no bf16; use :astype \"f32\", or a .safetensors file");
  return type_check_struct(cx, type);
}

bool npy_format_header(Context *cx, const Type *type, const Shape *shape, Text *to) {
  if (!npy_check_type(cx, type)) return false;
  Text t = {0};
  text_add(&t, "{'descr': ");
  format_type(type, &t);
  text_format(&t, ", 'fortran_order': %s, 'shape': ", shape->rank > 1 ? "True" : "False");
  format_sizes(shape, &t);
  text_add(&t, ", }");
  bool ok = text_check(cx, &t);
  if (ok) wrap_dictionary(&t, to);
  text_free(&t);
  return ok && text_check(cx, to);
}

bool npy_write_header(Context *cx, const Type *type, const Shape *shape, FILE *file) {
  Text header = {0};
  bool ok = npy_format_header(cx, type, shape, &header);
  if (ok) fwrite(header.at, 1, header.length, file);
  text_free(&header);
  return ok;
}

bool npy_write_elements(Context *cx, const Array *host, FILE *file) {
  Dataset d = dataset_of(host, false);
  return dataset_put(cx, &d, host, file);
}

bool npy_save(Context *cx, const Array *host, FILE *file) {
  return npy_write_header(cx, host->type, &host->shape, file) && npy_write_elements(cx, host, file);
}
