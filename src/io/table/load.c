#include <math.h>
#include <stdlib.h>

#include "base/watch.h"
#include "io/table/date.h"
#include "io/table/guard.h"
#include "io/table/labels.h"
#include "io/table/survey.h"

/* What gzip makes of a table, for reports of progress. */
enum { USUAL_RATIO = 3 };

typedef struct Loader {
  TableSurvey s;
  Labels *labels; /* for each kept column, if any is coded */
  Text label;
  Scalar type;
  Word markers[MAX_MARKERS]; /* the numbers among the option missing */
  int marker_count;
} Loader;

static bool changed(Loader *l) { return fail(l->s.cx, "the file changed while it was being read"); }

static bool refuse_long(TableSurvey *s) {
  return survey_refuse(
      s, s->columns[s->long_column].long_integer, s->long_column,
      "would be rounded in f64, and no one type of integer holds every cell; give dtype = "
      "\"f64\" to accept that, or load this column apart, with the option columns");
}

static bool refuse_value(Loader *l, int j) {
  TableSurvey *s = &l->s;
  if (s->long_column >= 0) return refuse_long(s);
  return survey_refuse(s, s->records.line, j, "does not fit %s%s", scalar_names[l->type],
                       l->type == F64 ? "" : "; give another dtype, or load f64 and use :astype");
}

static bool read_missing(Loader *l, int j, Word *w) {
  if (!is_float(l->type)) return refuse_value(l, j);
  *w = word_real(l->type, NAN);
  return true;
}

/* As a label, only an empty cell and a bare NA are missing: "null" and "n/a" may be answers. */
static bool read_code(Loader *l, int k, Item item, Word *w) {
  TableSurvey *s = &l->s;
  Scalar type = l->type;
  if (item.text.length == 0 ||
      (!item.quoted && item.text.length == 2 && !memcmp(item.text.at, "NA", 2)))
    return read_missing(l, s->kept[k], w);
  l->label.length = 0;
  item_copy(item, &l->label);
  if (!text_check(s->cx, &l->label)) return false;
  l->label.length = guard_remove(l->label.at, l->label.length);
  int64_t code = labels_code(s->cx, &l->labels[k], (Token){l->label.at, l->label.length});
  uint64_t most = type == F64 ? UINT64_MAX : type == F32 ? 1 << 24 : scalar_highest(type).u;
  *w = is_float(type) ? word_real(type, (double)code) : (Word){.i = code};
  return code && ((uint64_t)code <= most ||
                  survey_refuse(s, s->records.line, s->kept[k],
                                "is one category more than %s can count; give a wider dtype",
                                scalar_names[type]));
}

static bool read_date(Loader *l, int j, Token t, Word *w) {
  TableSurvey *s = &l->s;
  Date date;
  double seconds;
  if (s->long_column >= 0) return refuse_long(s);
  if (!date_scan(t, &date))
    return numeral_content(t) <= MARKER || token_is(t, "NaT") || token_is(t, "NaN")
               ? read_missing(l, j, w)
               : survey_refuse(s, s->records.line, j,
                               "is not a date; mend it, or list it in the option missing");
  if (!date_seconds(&date, s->columns[j].day_first, &seconds))
    return survey_refuse(s, s->records.line, j, "is an impossible date%s",
                         date.unordered && s->o->order ? " with this dayfirst" : "");
  if (l->type == F64) w->f64 = seconds;
  else if (l->type == I64 && date.fraction == 0) w->i = (int64_t)seconds;
  else
    return survey_refuse(s, s->records.line, j, "does not fit %s; dates need dtype = \"f64\"",
                         scalar_names[l->type]);
  return true;
}

/* A marker that is a number matches however it is spelt: -999 is also -999.00. */
static void read_markers(Loader *l) {
  const TokenList *missing = &l->s.o->missing;
  for (int k = 0; k < missing->count; k++)
    l->marker_count += numeral_read(missing->at[k], '.', l->type, &l->markers[l->marker_count]);
}

static bool read_number(Loader *l, int j, Token t, Word *w) {
  if (!numeral_read(t, l->s.decimal, l->type, w)) return refuse_value(l, j);
  for (int k = 0; k < l->marker_count; k++)
    if (w->u == l->markers[k].u) return read_missing(l, j, w);
  return true;
}

static bool read_value(Loader *l, int k, Word *w) {
  TableSurvey *s = &l->s;
  int j = s->kept[k];
  if (j >= s->records.count) return changed(l);
  const Item *item = &s->records.items[j];
  if (l->labels && s->columns[j].coded) return read_code(l, k, *item, w);
  return (s->columns[j].dated ? read_date : read_number)(l, j, item->text, w);
}

static bool read_rows(Loader *l, char *values) {
  TableSurvey *s = &l->s;
  int size = scalar_size(l->type);
  read_markers(l);
  records_rewind(&s->records, s->form.first_line);
  for (int64_t i = 0; i < s->rows; i++) {
    if (!records_next(&s->records)) return records_ok(&s->records) && changed(l);
    for (int k = 0; k < s->count; k++) {
      Word w;
      char *to = values + (i + k * s->rows) * size;
      if (!read_value(l, k, &w)) return false;
      if (size == sizeof w) memcpy(to, &w, sizeof w);
      else memcpy(to, &w, (size_t)size);
    }
  }
  return true;
}

static void add_count(Text *t, int64_t count) { text_bytes(t, &count, sizeof count); }

/* A column with no name goes by its number in the file. */
static void describe_column(const Loader *l, int k, Text *t) {
  int j = l->s.kept[k];
  char number[16];
  Token name = column_name(&l->s, j);
  if (!name.length) name = (Token){number, (size_t)snprintf(number, sizeof number, "%d", j + 1)};
  add_count(t, (int64_t)name.length);
  text_bytes(t, name.at, name.length);
  const Labels *labels = l->labels && l->s.columns[j].coded ? &l->labels[k] : NULL;
  add_count(t, labels ? labels->count : UNTOLD);
  if (labels) text_bytes(t, labels->texts.at, labels->texts.length);
}

/* They are an array so that they are released however the call ends. */
static Array *pack_names(const Loader *l) {
  Text t = {0};
  for (int k = 0; k < l->s.count; k++) describe_column(l, k, &t);
  Shape shape = shape_vector((int64_t)t.length);
  Array *x = text_check(l->s.cx, &t) ? array_new(l->s.cx, NULL, type_of(U8), &shape) : NULL;
  if (x && t.at) memcpy(array_memory(x, 0), t.at, t.length);
  text_free(&t);
  return x;
}

static bool read_table(Loader *l, Table *t) {
  TableSurvey *s = &l->s;
  if (!form_find(&s->records, s->o, &s->form) || !survey_rows(s) || !survey_choose(s)) return false;
  if (s->o->categories.count &&
      !(l->labels = context_zalloc(s->cx, sizeof(Labels) * (size_t)s->count)))
    return false;
  Shape shape = {2, {s->rows, s->count}};
  l->type = s->long_column < 0 ? s->o->type : s->past_i64 ? U64 : I64;
  if (!(t->values = array_new(s->cx, NULL, type_of(l->type), &shape))) return false;
  if (s->rows > 0 && !read_rows(l, array_memory(t->values, 0))) return false;
  return !s->o->names || (t->names = pack_names(l));
}

static void release(Loader *l) {
  for (int k = 0; l->labels && k < l->s.count; k++) labels_free(&l->labels[k]);
  free(l->labels);
  text_free(&l->label);
  free(l->s.form.votes);
  free(l->s.kept);
  free(l->s.columns);
  text_free(&l->s.names);
  records_close(&l->s.records);
}

bool table_load(Input *in, const TableOptions *o, Table *t) {
  Context *cx = in->cx;
  Loader l = {.s = {.cx = cx, .o = o}};
  *t = (Table){0};
  if (!records_open(&l.s.records, in)) return false;
  l.s.records.missing = o->missing;
  watch_begin(cx, "load",
              2 * (double)(in->inflated ? in->size / DEFLATE_RATIO * USUAL_RATIO : in->size));
  bool ok = read_table(&l, t);
  ok = watch_end(cx) && ok;
  if (ok) survey_report(&l.s, in->path);
  release(&l);
  return ok;
}
