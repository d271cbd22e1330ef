#include "io/table/survey.h"

#include <inttypes.h>
#include <stdarg.h>

#include "io/table/date.h"
#include "io/table/guard.h"

bool survey_refuse(TableSurvey *s, int64_t line, int j, const char *format, ...) {
  Records *r = &s->records;
  char rest[400], name[sizeof(Name) + 4] = "";
  va_list args;
  va_start(args, format);
  vsnprintf(rest, sizeof rest, format, args);
  va_end(args);
  records_rewind(r, line);
  Token t = records_next(r) && j < r->count ? r->items[j].text : (Token){"", 0};
  if (column_name(s, j).length)
    snprintf(name, sizeof name, " (%s)", token_name(column_name(s, j)).at);
  return !r->broken && fail(s->cx, "line %" PRId64 ", column %d%s: %s %s", line, j + 1, name,
                            t.length ? token_name(t).at : "an empty cell", rest);
}

static bool read_names(TableSurvey *s) {
  Records *r = &s->records;
  const TableForm *form = &s->form;
  text_add(&s->names, "");
  r->missing.count = 0;
  r->uncomment = form->commented ? form->header_line : 0;
  records_rewind(r, form->header_line);
  bool named = form->header_line && records_next(r);
  for (int j = 0; named && j < r->reach && j + form->shifted < form->width; j++) {
    Column *c = &s->columns[j + form->shifted];
    c->name = s->names.length;
    item_copy(r->items[j], &s->names);
    c->name_length =
        s->names.failed ? 0 : guard_remove(s->names.at + c->name, s->names.length - c->name);
  }
  r->uncomment = 0;
  r->missing = s->o->missing;
  return records_ok(r) && text_check(s->cx, &s->names);
}

static void note_first(int64_t *first, int64_t line) {
  if (!*first) *first = line;
}

static void tally_date(Column *c, const Date *d, int64_t line) {
  c->dates++;
  if (d->short_year) note_first(&c->clues.short_year, line);
  if (!d->unordered || d->day == d->month || (d->day > 12 && d->month > 12)) return;
  if (d->day > 12) note_first(&c->clues.day_first, line);
  else note_first(d->month > 12 ? &c->clues.month_first : &c->clues.either, line);
}

static void tally_word(Column *c, Token t, int64_t line) {
  Date date;
  c->words++;
  if (date_scan(t, &date)) tally_date(c, &date, line);
  c->undated += token_is(t, "NaT");
  c->prose = c->prose || !numeral_is_dressed(t);
}

static void tally_number(Column *c, Token t, Content content, int64_t line) {
  int symbol = numeral_symbol(t);
  if (c->numbers++ == 0) c->symbol = symbol;
  if (symbol != c->symbol) note_first(&c->other_symbol, line);
  Scalar exact = numeral_exact_type(t, content);
  if (exact != F64) note_first(&c->long_integer, line);
  c->past_i64 |= exact == U64;
}

static bool holds_number(const Records *r) {
  for (int j = 0; j < r->reach; j++)
    if (is_numeral(numeral_content(r->items[j].text))) return true;
  return false;
}

static bool tally(TableSurvey *s) {
  Records *r = &s->records;
  if (r->reach > s->form.width)
    return fail(s->cx,
                "line %" PRId64 ": the row has %d cells, but the table has %d columns; a cell that "
                "holds the delimiter needs quotes",
                r->line, r->reach, s->form.width);
  for (; s->shortest > r->count; s->shortest--) s->columns[s->shortest - 1].absent = r->line;
  for (int j = 0; j < r->reach; j++) {
    Column *c = &s->columns[j];
    Content content = numeral_content(r->items[j].text);
    if (content == WORD) tally_word(c, r->items[j].text, r->line);
    else if (content >= PLAIN) tally_number(c, r->items[j].text, content, r->line);
    note_first(&c->first[content], r->line);
  }
  if (s->rows++ == 0) {
    s->first_line = r->line;
    s->opens_with_number = holds_number(r);
  } else if (r->gap && s->form.width == 1) {
    note_first(&r->empty_row, r->line - 1);
  }
  s->last_line = r->line;
  return true;
}

static bool is_total(Token t) {
  static const char *const words[] = {"total", "totals", "grand total", "sum",
                                      "summe", "gesamt", "totale",      "totaal"};
  t.length -= t.at[t.length - 1] == ':';
  for (int k = 0; k < COUNT_OF(words); k++)
    if (token_is(t, words[k])) return true;
  return false;
}

static bool is_statistic(Token t) {
  static const char *const words[] = {"average", "mean", "median", "sd",
                                      "std",     "min",  "max",    "count"};
  for (int k = 0; k < COUNT_OF(words); k++)
    if (token_is(t, words[k])) return true;
  return false;
}

/* Notes a row that may be of totals, unless others than statistics follow it. */
static void note_totals(TableSurvey *s, int j) {
  const Records *r = &s->records;
  if (j >= 0 && s->totals_line && is_statistic(r->items[j].text)) {
    s->summaries++;
    return;
  }
  s->totals_line = j >= 0 && is_total(r->items[j].text) && holds_number(r) ? r->line : 0;
  s->summaries = 1;
}

static bool is_remark(Token t) {
  return *t.at == '(' || *t.at == '*' || t.at[t.length - 1] == ':' ||
         memmem(t.at, t.length, ": ", 2);
}

/* A record that begins with the word in column j must differ from a row in more than that, so that
   neither a slip nor a row that is cut short passes for a footer. */
static bool is_footer(const TableSurvey *s, int j) {
  const Records *r = &s->records;
  Token t = r->items[j].text;
  bool numeric = j < s->form.width && s->columns[j].numbers > 0 &&
                 s->columns[j].numbers >= s->columns[j].words;
  bool alone = r->reach == j + 1, fits = form_fits(&s->form, r->count, r->reach);
  if (memchr(t.at, '\0', t.length)) return false; /* what a crash leaves of the last rows */
  if (numeric && is_total(t) && s->form.reach > 1) return true;
  if (!fits)
    return r->gap || is_remark(t) ? alone || numeric || r->delimiter == ' ' || !holds_number(r)
                                  : numeric && !holds_number(r);
  if (!alone || j > 0) return false;
  if (s->form.reach == 1) return numeric && (r->gap || is_remark(t)) && memchr(t.at, ' ', t.length);
  return (r->gap && memchr(t.at, ' ', t.length)) || is_remark(t) ||
         (numeric && memchr(t.at, ' ', t.length));
}

/* The column of the word that the record begins with, or -1. */
static int leading_word(const Records *r) {
  int j = 0;
  while (j < r->reach && r->items[j].text.length == 0) j++;
  Content content = j < r->reach ? numeral_content(r->items[j].text) : MISSING;
  return content == WORD || (content == MARKER && r->count == 1) ? j : -1;
}

/* Tallies all but what looks like a footer. Gives the count of records up to the last row. */
static bool tally_guessing(TableSurvey *s, int64_t *rows) {
  Records *r = &s->records;
  for (int64_t seen = 1; records_next(r); seen++) {
    int j = s->rows > 0 ? leading_word(r) : -1;
    if (j >= 0 && is_footer(s, j)) {
      if (!s->footer_line) s->footer_line = r->line;
      continue;
    }
    if (!tally(s)) return false;
    note_totals(s, j);
    s->footer_line = 0;
    *rows = seen;
  }
  return records_ok(r);
}

static bool tally_exactly(TableSurvey *s, int64_t rows) {
  Records *r = &s->records;
  for (Column *c = s->columns; c < s->columns + s->form.width; c++)
    *c = (Column){.name = c->name, .name_length = c->name_length};
  s->shortest = s->form.width;
  records_rewind(r, s->form.first_line);
  for (s->rows = 0; s->rows < rows && records_next(r);)
    if (!tally(s)) return false;
  return records_ok(r);
}

static bool count_records(Records *r, int64_t *count) {
  while (records_next(r)) ++*count;
  return records_ok(r);
}

/* What looked like a footer but has rows after it is a row too, so the tally is then made again. */
bool survey_rows(TableSurvey *s) {
  int64_t rows = 0;
  s->shortest = s->form.width;
  s->columns = context_zalloc(s->cx, sizeof *s->columns * (size_t)s->form.width);
  if (!s->columns || !read_names(s)) return false;
  records_rewind(&s->records, s->form.first_line);
  s->records.doubtful_comment = s->records.empty_row = 0;
  s->first_line = s->form.first_line;
  if (s->o->footer != UNTOLD)
    return count_records(&s->records, &rows) && tally_exactly(s, rows - s->o->footer);
  if (!tally_guessing(s, &rows) || (rows > s->rows && !tally_exactly(s, rows))) return false;
  return !s->totals_line ||
         fail(s->cx,
              "line %" PRId64 ": this could be a row of totals; give footer = %d "
              "to leave it out, or footer = 0 to keep it",
              s->totals_line, s->summaries);
}
