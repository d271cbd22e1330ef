/*
** A file holds a banner, comments, a size line, and a line for each entry:
**
**   %%MatrixMarket matrix coordinate real general
**   2 3 1
**   2 1 0.5
**
** In an `array` file the size line has no count, and the entries no indices: they go down each
** column. Symmetric files hold one triangle, and skew ones leave out the diagonal too.
*/
#include "io/mtx.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/watch.h"
#include "io/words.h"

#define BANNER "%%MatrixMarket"

typedef enum Symmetry { GENERAL, SYMMETRIC, HERMITIAN, SKEW } Symmetry;

typedef struct Choice {
  const char *word;
  int meaning;
} Choice;

/* The type of a pattern, whose entries have no value. */
#define PATTERN BOOL
#define COMPLEX SCALARS

/* "double" and "unsigned-integer" are not in the format, but common programs write them. */
static const Choice objects[] = {{"matrix", 0}, {0}};
static const Choice formats[] = {{"coordinate", true}, {"array", false}, {0}};
static const Choice fields[] = {{"real", F64},
                                {"double", F64},
                                {"integer", I64},
                                {"pattern", PATTERN},
                                {"unsigned-integer", U64},
                                {"complex", COMPLEX},
                                {0}};
static const Choice symmetries[] = {{"general", GENERAL},
                                    {"symmetric", SYMMETRIC},
                                    {"hermitian", HERMITIAN},
                                    {"skew-symmetric", SKEW},
                                    {0}};

typedef struct MtxReader {
  Context *cx;
  WordCursor cursor;
  int coordinate, field, symmetry;
  int64_t promised;  /* lines of entries */
  int64_t side_line; /* the first with an entry off the diagonal, or 0 */
  bool upper;        /* whether that entry is above it */
  int64_t count;     /* of the entries that are kept so far */
  int64_t *rows, *columns;
  Word *values;
  double *imaginary; /* or NULL */
  Market *market;
  int64_t entries; /* read so far */
} MtxReader;

PRINTF(2, 3) static bool refuse(MtxReader *r, const char *format, ...) {
  char reason[400];
  va_list args;
  va_start(args, format);
  vsnprintf(reason, sizeof reason, format, args);
  va_end(args);
  return fail(r->cx, "line %" PRId64 ": %s", r->cursor.line, reason);
}

static bool unexpected(MtxReader *r, const char *wanted, Token t) {
  return refuse(r, "expected %s, but found %s%s", wanted, token_name(t).at,
                memchr(t.at, ',', t.length)
                    ? "; numbers are separated by spaces, and have a decimal point"
                    : "");
}

static bool end_line(MtxReader *r) {
  Token t = cursor_take(&r->cursor);
  return t.length == 0 || unexpected(r, "the end of the line", t);
}

static bool take_prefix(MtxReader *r, const char *prefix) {
  bool found = strncmp(r->cursor.at, prefix, strlen(prefix)) == 0;
  if (found) r->cursor.at += strlen(prefix);
  return found;
}

static bool read_magic(MtxReader *r) {
  if (take_prefix(r, "\x1f\x8b"))
    return refuse(r, "the file is compressed; give format = \"mtx.gz\"");
  if (take_prefix(r, "\xff\xfe") || take_prefix(r, "\xfe\xff"))
    return refuse(r, "the file is in UTF-16; save it as ASCII or UTF-8");
  take_prefix(r, "\xef\xbb\xbf");
  cursor_skip_space(&r->cursor);
  while (take_prefix(r, "%")) continue;
  if (r->cursor.at == r->cursor.end) return refuse(r, "the file is empty");
  Token t = cursor_take(&r->cursor);
  return token_is(t, "MatrixMarket") ||
         unexpected(r, "a banner like '" BANNER " matrix coordinate real general'", t);
}

static bool read_choice(MtxReader *r, const Choice *choices, const char *wanted, int *meaning) {
  Token t = cursor_take(&r->cursor);
  for (const Choice *c = choices; c->word; c++)
    if (token_is(t, c->word)) return *meaning = c->meaning, true;
  return unexpected(r, wanted, t);
}

static bool read_banner(MtxReader *r) {
  int object;
  if (!read_magic(r) || !read_choice(r, objects, "'matrix'", &object) ||
      !read_choice(r, formats, "'coordinate' or 'array'", &r->coordinate) ||
      !read_choice(r, fields, "'real', 'complex', 'integer' or 'pattern'", &r->field) ||
      !read_choice(r, symmetries, "'general', 'symmetric' or 'skew-symmetric'", &r->symmetry))
    return false;
  if (r->field == PATTERN && !r->coordinate) return refuse(r, "an array cannot be a pattern");
  if (r->symmetry == SKEW && (r->field == PATTERN || r->field == U64))
    return refuse(r, "a skew-symmetric matrix needs values with a sign");
  cursor_skip_line(&r->cursor);
  return true;
}

static bool read_count(MtxReader *r, const char *wanted, int64_t *n) {
  Token t = cursor_take(&r->cursor);
  Word w;
  if (!token_number(t, I64, &w) || w.i < 0) return unexpected(r, wanted, t);
  *n = w.i;
  return true;
}

static bool read_sizes(MtxReader *r) {
  Shape *s = &r->market->shape;
  if (!cursor_find_word(&r->cursor)) return refuse(r, "the file ends before its size line");
  if (!read_count(r, "the number of rows", &s->size[0]) ||
      !read_count(r, "the number of columns", &s->size[1]) ||
      (r->coordinate && !read_count(r, "the number of entries", &r->promised)) || !end_line(r))
    return false;
  if (!shape_check(r->cx, s)) return refuse(r, "%s", r->cx->message);
  if (r->symmetry != GENERAL && s->size[0] != s->size[1])
    return refuse(r, "a symmetric or skew matrix is square, not %s", shape_name(s).at);
  if (r->coordinate) return true;
  r->promised = shape_count(s);
  if (r->symmetry != GENERAL)
    r->promised = (r->promised + (r->symmetry == SKEW ? -s->size[0] : s->size[0])) / 2;
  return true;
}

/* The lines are counted first, so that only a true size line leads to an allocation. */
static bool check_promise(MtxReader *r) {
  WordCursor start = r->cursor;
  int64_t found = 0;
  for (; found <= r->promised && cursor_find_word(&r->cursor); found++) {
    if (!watch_check(r->cx)) return false;
    cursor_skip_line(&r->cursor);
  }
  if (found > r->promised)
    return refuse(r, "this is more than the %" PRId64 " entries that line %" PRId64 " promises",
                  r->promised, start.line);
  if (found < r->promised)
    return refuse(r,
                  "the file ends after %" PRId64 " of the %" PRId64 " entries that line %" PRId64
                  " promises, one to a line",
                  found, r->promised, start.line);
  r->cursor = start;
  return true;
}

/* Of a value, or of each of its parts. */
static Scalar value_type(const MtxReader *r) {
  return r->field == PATTERN || r->field == COMPLEX ? F64 : (Scalar)r->field;
}

/* There is room to mirror every entry. */
static bool make_arrays(MtxReader *r) {
  Market *m = r->market;
  Shape s = r->coordinate ? shape_vector(r->promised * (r->symmetry == GENERAL ? 1 : 2)) : m->shape;
  const Type *type = r->field == COMPLEX ? &type_c128 : type_of(value_type(r));
  if (!(m->values = array_new(r->cx, NULL, type, &s))) return false;
  r->values = array_memory(m->values, 0);
  if (r->field == COMPLEX) r->imaginary = array_memory(m->values, 1);
  if (!r->coordinate) return true;
  if (!(m->rows = array_new(r->cx, NULL, type_of(I64), &s)) ||
      !(m->columns = array_new(r->cx, NULL, type_of(I64), &s)))
    return false;
  r->rows = array_memory(m->rows, 0);
  r->columns = array_memory(m->columns, 0);
  return true;
}

static void keep(MtxReader *r, int64_t i, int64_t j, Word w, double imaginary) {
  int64_t at = r->coordinate ? r->count++ : i - 1 + (j - 1) * r->market->shape.size[0];
  r->values[at] = w;
  if (r->imaginary) r->imaginary[at] = imaginary;
  if (!r->coordinate) return;
  r->rows[at] = i;
  r->columns[at] = j;
}

/* Were both triangles mirrored, every entry would be doubled. */
static bool check_side(MtxReader *r, bool upper) {
  if (!r->side_line) {
    r->side_line = r->cursor.line;
    r->upper = upper;
  }
  return upper == r->upper || refuse(r,
                                     "this entry is across the diagonal from that of line %" PRId64
                                     "; give one triangle, or write 'general' in the banner",
                                     r->side_line);
}

static bool mirror(MtxReader *r, int64_t i, int64_t j, Word w, double imaginary) {
  bool real = value_type(r) == F64;
  if (i == j)
    return r->symmetry != SKEW || (real ? w.f64 == 0 && imaginary == 0 : w.i == 0) ||
           refuse(r, "the diagonal of a skew-symmetric matrix must be zero");
  if (r->symmetry == SKEW && !real && w.i == INT64_MIN)
    return refuse(r, "the negative of this value does not fit i64");
  if (r->symmetry == SKEW) w = real ? (Word){.f64 = -w.f64} : (Word){.i = -w.i};
  keep(r, j, i, w, r->symmetry == SYMMETRIC ? imaginary : -imaginary);
  return check_side(r, i < j);
}

static bool read_number(MtxReader *r, Word *w) {
  Token t = cursor_take(&r->cursor);
  return token_number(t, value_type(r), w) ||
         unexpected(r, value_type(r) == F64 ? "a number" : "an integer of 64 bits", t);
}

static bool read_value(MtxReader *r, int64_t i, int64_t j) {
  Word w = {.f64 = 1}, imaginary = {.f64 = 0};
  if (r->field != PATTERN && !read_number(r, &w)) return false;
  if (r->field == COMPLEX && !read_number(r, &imaginary)) return false;
  keep(r, i, j, w, imaginary.f64);
  return watch_turn(r->cx, r->entries++) && end_line(r) &&
         (r->symmetry == GENERAL || mirror(r, i, j, w, imaginary.f64));
}

static bool read_index(MtxReader *r, int d, int64_t *i) {
  int64_t size = r->market->shape.size[d];
  if (!read_count(r, d == 0 ? "a row index" : "a column index", i)) return false;
  return (*i >= 1 && *i <= size) || refuse(r, "%s %" PRId64 " is out of range 1..%" PRId64,
                                           d == 0 ? "row" : "column", *i, size);
}

static bool read_coordinates(MtxReader *r) {
  Market *m = r->market;
  for (int64_t i = 0, j = 0; cursor_find_word(&r->cursor);)
    if (!read_index(r, 0, &i) || !read_index(r, 1, &j) || !read_value(r, i, j)) return false;
  m->rows->shape = m->columns->shape = m->values->shape = shape_vector(r->count);
  return true;
}

static bool read_columns(MtxReader *r) {
  const int64_t *size = r->market->shape.size;
  for (int64_t j = 1; j <= size[1] && size[0] > 0; j++) {
    if (r->symmetry == SKEW) keep(r, j, j, (Word){0}, 0);
    for (int64_t i = r->symmetry == GENERAL ? 1 : j + (r->symmetry == SKEW); i <= size[0]; i++)
      if (!cursor_find_word(&r->cursor) || !read_value(r, i, j)) return false;
  }
  return true;
}

static bool read_entries(MtxReader *r) {
  watch_begin(r->cx, "load", (double)r->promised);
  bool ok = r->coordinate ? read_coordinates(r) : read_columns(r);
  return watch_end(r->cx) && ok;
}

/* Text that was copied from a web page has no-break spaces. */
static void plain_spaces(Text *text) {
  for (char *at = text->at; (at = strstr(at, "\xc2\xa0"));) memset(at, ' ', 2);
}

static bool read_text(Context *cx, Text *text, Market *m) {
  MtxReader r = {cx, {text->at, text->at + text->length, 1}, .market = m};
  locale_t old = locale_enter(cx);
  if (!old) return false;
  plain_spaces(text);
  *m = (Market){.shape.rank = 2};
  bool ok =
      read_banner(&r) && read_sizes(&r) && check_promise(&r) && make_arrays(&r) && read_entries(&r);
  locale_leave(old);
  return ok;
}

bool mtx_load(Input *in, Market *m) {
  Text text = {0};
  bool ok = input_get_rest(in, &text) && read_text(in->cx, &text, m);
  text_free(&text);
  return ok;
}

/* Unsigned values are written as plain integers wherever they fit. */
static const char *field_for(const Array *values) {
  const int64_t *v = array_memory(values, 0);
  for (int64_t k = 0; array_scalar(values) == U64 && k < array_count(values); k++)
    if (v[k] < 0) return "unsigned-integer";
  if (is_complex(values->type)) return "complex";
  return array_scalar(values) == F64 ? "real" : "integer";
}

static bool write_text(Context *cx, FILE *file, const Market *m) {
  const int64_t *rows = m->rows ? array_memory(m->rows, 0) : NULL;
  const int64_t *columns = m->rows ? array_memory(m->columns, 0) : NULL;
  const Word *values = array_memory(m->values, 0);
  const double *imaginary = is_complex(m->values->type) ? array_memory(m->values, 1) : NULL;
  int64_t count = array_count(m->values);
  fprintf(file, "%s matrix %s %s general\n%" PRId64 " %" PRId64, BANNER,
          m->rows ? "coordinate" : "array", field_for(m->values), shape_size(&m->shape, 0),
          shape_size(&m->shape, 1));
  if (m->rows) fprintf(file, " %" PRId64, count);
  fputc('\n', file);
  watch_begin(cx, "save", (double)count);
  for (int64_t k = 0; k < count && !ferror(file) && watch_turn(cx, k); k++) {
    if (m->rows) fprintf(file, "%" PRId64 " %" PRId64 " ", rows[k], columns[k]);
    if (imaginary)
      fprintf(file, "%s %s\n", real_digits(F64, values[k].f64).at,
              real_digits(F64, imaginary[k]).at);
    else if (array_scalar(m->values) == F64)
      fprintf(file, "%s\n", real_digits(F64, values[k].f64).at);
    else if (array_scalar(m->values) == U64) fprintf(file, "%" PRIu64 "\n", values[k].u);
    else fprintf(file, "%" PRId64 "\n", values[k].i);
  }
  return watch_end(cx);
}

bool mtx_save(Context *cx, const Market *m, FILE *file) {
  locale_t old = locale_enter(cx);
  if (!old) return false;
  bool ok = write_text(cx, file, m);
  locale_leave(old);
  return ok;
}
