#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/watch.h"
#include "io/table/guard.h"
#include "io/table/numeral.h"
#include "io/table/table.h"

typedef struct Writer {
  FILE *file;
  char delimiter, decimal;
  bool quotes;             /* around a fraction, as 1,5 would be a whole line */
  const TokenList *labels; /* for each column, or NULL */
  Text guarded, cell;
} Writer;

/* Whether no reader could take it for a number, a comment, a mark or several cells. */
static bool is_plain(Token name, char delimiter) {
  for (size_t i = 0; i < name.length; i++)
    if ((uint8_t)name.at[i] <= ' ' || name.at[i] == delimiter || strchr(",;|\"#%=", name.at[i]))
      return false;
  return numeral_content(name) == WORD && (*name.at | 32) >= 'a' && (*name.at | 32) <= 'z';
}

static void add_quoted(Token name, Text *to) {
  text_add(to, "\"");
  for (size_t i = 0; i < name.length; i++)
    text_bytes(to, name.at[i] == '"' ? "\"\"" : name.at + i, name.at[i] == '"' ? 2 : 1);
  text_add(to, "\"");
}

/* If one name needs quotes all get them, which marks even names like 2024 as a header. */
static void format_header(const ColumnList *names, char delimiter, Text *to) {
  Text name = {0};
  bool plain = true;
  for (int k = 0; k < names->count; k++) plain &= is_plain(names->at[k].name, delimiter);
  for (int k = 0; k < names->count; k++) {
    name.length = 0;
    guard_add(names->at[k].name, &name);
    if (plain) text_bytes(to, name.at, name.length);
    else add_quoted((Token){name.at, name.length}, to);
    text_bytes(to, k + 1 < names->count ? &delimiter : "\n", 1);
  }
  to->failed |= name.failed;
  text_free(&name);
}

/* Where 1.234 or 1,234 could be read as thousands, it gets a zero. */
static void write_real(const Writer *w, Scalar type, double v) {
  Digits digits = real_digits(type, v);
  char *mark = strchr(digits.at, '.');
  if (mark) *mark = w->decimal;
  Content content = w->delimiter == ';' || w->decimal == ','
                        ? numeral_content((Token){digits.at, strlen(digits.at)})
                        : PLAIN;
  if (mark && w->quotes) fputc('"', w->file);
  fputs(digits.at, w->file);
  if (content >= POINT_OR_GROUP) fputc('0', w->file);
  if (mark && w->quotes) fputc('"', w->file);
}

static void write_value(const Writer *w, Scalar type, Word v) {
  if (is_float(type)) write_real(w, type, type == F32 ? v.f32 : v.f64);
  else if (type == U64) fprintf(w->file, "%" PRIu64, v.u);
  else fprintf(w->file, "%" PRId64, v.i);
}

/* A label is quoted where it could be taken for anything else, as "NA" could. */
static void write_label(Writer *w, Token label) {
  if (is_plain(label, w->delimiter)) {
    fwrite(label.at, 1, label.length, w->file);
    return;
  }
  w->guarded.length = w->cell.length = 0;
  guard_add(label, &w->guarded);
  add_quoted((Token){w->guarded.at, w->guarded.length}, &w->cell);
  w->cell.failed |= w->guarded.failed;
  if (!w->cell.failed) fwrite(w->cell.at, 1, w->cell.length, w->file);
}

static bool write_code(Context *cx, Writer *w, int64_t i, int64_t j, double code) {
  const TokenList *labels = &w->labels[j];
  if (isnan(code)) fputs("NA", w->file);
  else if (code >= 1 && code <= (double)labels->count && code == floor(code))
    write_label(w, labels->at[(int64_t)code - 1]);
  else
    return fail(cx,
                "row %" PRId64 ", column %" PRId64 ": %g is not the code of one of its %" PRId64
                " labels; to save numbers, take the column out of names.categories",
                i + 1, j + 1, code, labels->count);
  return text_check(cx, &w->cell);
}

static double as_real(Scalar type, Word v) {
  return type == F64 ? v.f64 : type == F32 ? v.f32 : (double)v.i;
}

static bool write_row(Context *cx, Writer *w, const Array *x, int64_t i) {
  Scalar type = array_scalar(x);
  int64_t rows = shape_size(&x->shape, 0), columns = shape_size(&x->shape, 1);
  const char *values = array_memory(x, 0);
  for (int64_t j = 0; j < columns; j++) {
    Word v = word_load(type, values + (i + j * rows) * scalar_size(type));
    if (!w->labels || !w->labels[j].at) write_value(w, type, v);
    else if (!write_code(cx, w, i, j, as_real(type, v))) return false;
    fputc(j + 1 < columns ? w->delimiter : '\n', w->file);
  }
  return true;
}

static bool write_rows(Context *cx, Writer *w, const Array *x) {
  int64_t rows = array_count(x) ? shape_size(&x->shape, 0) : 0;
  watch_begin(cx, "save", (double)rows);
  bool ok = true;
  for (int64_t i = 0; ok && i < rows && !ferror(w->file) && watch_advance(cx, 0, 1); i++)
    ok = write_row(cx, w, x, i);
  return watch_end(cx) && ok;
}

bool table_save(Context *cx, const Array *host, const TableOptions *o, FILE *file) {
  Writer w = {.file = file,
              .delimiter = o->delimiter ? o->delimiter : o->usual,
              .decimal = o->decimal ? o->decimal : '.',
              .labels = o->labels};
  Text header = {0};
  if (w.delimiter == w.decimal) w.delimiter = ';';
  w.quotes = w.decimal == ',' && shape_size(&host->shape, 1) == 1;
  locale_t old = locale_enter(cx);
  if (!old) return false;
  format_header(&o->columns, w.delimiter, &header);
  if (header.length) fwrite(header.at, 1, header.length, file);
  bool ok = text_check(cx, &header) && write_rows(cx, &w, host);
  text_free(&header);
  text_free(&w.guarded);
  text_free(&w.cell);
  locale_leave(old);
  return ok;
}
