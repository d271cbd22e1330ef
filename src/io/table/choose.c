/* What follows from a survey: the columns to keep, the decimal mark, and the report. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/table/labels.h"
#include "io/table/survey.h"

enum { MOST_LISTED = 6 };

#define WAY_OUT "choose others with the option columns, or keep it with categories"

/* A column that is mostly words is text. */
static bool holds_number(const Column *c) {
  return c->words ? c->numbers >= c->words : c->numbers || c->first[SPECIAL];
}

static bool holds_dates(const Column *c) {
  return 2 * c->dates > c->numbers + c->words - c->undated;
}
static bool is_read_as_numbers(const Column *c) { return c->kept && !c->coded && !c->dated; }

static bool is_blank(const Column *c) {
  return !c->name_length && !c->first[WORD] && !holds_number(c);
}

static void list_column(const TableSurvey *s, int j, int listed, Text *t) {
  Token name = column_name(s, j);
  if (listed > MOST_LISTED) return;
  text_add(t, listed ? ", " : "");
  if (listed == MOST_LISTED) text_add(t, "...");
  else if (name.length) text_add(t, token_name(name).at);
  else text_format(t, "%d", j + 1);
}

static bool refuse_name(const TableSurvey *s, Token name) {
  Text list = {0};
  if (!s->form.header_line)
    return fail(s->cx,
                "there is no column %s, as no header was found; give numbers, or the option header",
                token_name(name).at);
  for (int j = 0; j < s->form.width; j++) list_column(s, j, j, &list);
  if (text_check(s->cx, &list))
    context_error(s->cx, "line %" PRId64 ": there is no column %s among %s", s->form.header_line,
                  token_name(name).at, list.at);
  text_free(&list);
  return false;
}

/* The columns by their names, as written or in small letters. */
typedef struct NameIndex {
  bool any_case;
  Labels names;
  Text spelling;
  struct Bearers {
    int count, last;
  } * bearers; /* by a name's code; NULL until it is needed */
} NameIndex;

/* A name that no column has gets a code past theirs. Gives 0 for want of memory. */
static int64_t name_code(Context *cx, NameIndex *index, Token name) {
  Text *t = &index->spelling;
  t->length = 0;
  text_bytes(t, name.at, name.length);
  if (!text_check(cx, t)) return 0;
  for (size_t i = 0; index->any_case && i < t->length; i++)
    if (t->at[i] >= 'A' && t->at[i] <= 'Z') t->at[i] += 'a' - 'A';
  return labels_code(cx, &index->names, (Token){t->at, t->length});
}

static bool index_names(const TableSurvey *s, NameIndex *index) {
  index->bearers = context_zalloc(s->cx, sizeof *index->bearers * ((size_t)s->form.width + 1));
  for (int j = 0; index->bearers && j < s->form.width; j++) {
    int64_t code = name_code(s->cx, index, column_name(s, j));
    if (!code) return false;
    index->bearers[code].count++;
    index->bearers[code].last = j;
  }
  return index->bearers;
}

static void index_free(NameIndex *index) {
  labels_free(&index->names);
  text_free(&index->spelling);
  free(index->bearers);
}

/* Letter case matters only where it tells names apart. */
static bool find_column(const TableSurvey *s, NameIndex indices[2], ColumnKey key, int *j) {
  if (!key.name.at) {
    *j = (int)min64(key.number - 1, s->form.width);
    return *j < s->form.width || fail(s->cx, "there is no column %" PRId64 ", as the table has %d",
                                      key.number, s->form.width);
  }
  for (NameIndex *index = indices; index < indices + 2; index++) {
    int64_t code = index->bearers || index_names(s, index) ? name_code(s->cx, index, key.name) : 0;
    if (!code) return false;
    int count = code <= s->form.width ? index->bearers[code].count : 0;
    if (count == 0) continue;
    *j = index->bearers[code].last;
    return count == 1 || fail(s->cx, "line %" PRId64 ": %d columns are named %s; give a number",
                              s->form.header_line, count, token_name(key.name).at);
  }
  return refuse_name(s, key.name);
}

static void keep(TableSurvey *s, int j) {
  s->columns[j].kept = true;
  s->kept[s->count++] = j;
}

/* A column of dressed numbers is kept, so that it is refused and not dropped. */
static bool is_wanted(const TableSurvey *s, const Column *c) {
  return holds_number(c) || (c->first[WORD] && !c->prose) || (s->rows == 0 && c->name_length);
}

static bool follow_options(TableSurvey *s, NameIndex indices[2]) {
  const TableOptions *o = s->o;
  for (int k = 0, j = 0; k < o->categories.count; k++) {
    if (!find_column(s, indices, o->categories.at[k], &j)) return false;
    s->columns[j].coded = true;
  }
  for (int k = 0, j = 0; k < o->dates.count; k++) {
    if (!find_column(s, indices, o->dates.at[k], &j)) return false;
    if (s->columns[j].coded) return fail(s->cx, "column %d is in both dates and categories", j + 1);
    s->columns[j].dated = true;
  }
  for (int k = 0, j = 0; k < o->columns.count; k++) {
    if (!find_column(s, indices, o->columns.at[k], &j)) return false;
    keep(s, j);
  }
  return true;
}

static bool choose_columns(TableSurvey *s) {
  NameIndex indices[2] = {{.any_case = false}, {.any_case = true}};
  int chosen = s->o->columns.count;
  s->kept = context_alloc(s->cx, sizeof *s->kept * ((size_t)s->form.width + (size_t)chosen));
  bool ok = s->kept && follow_options(s, indices);
  index_free(&indices[0]);
  index_free(&indices[1]);
  for (int j = 0; ok && j < s->form.width; j++) {
    Column *c = &s->columns[j];
    bool listed = c->coded || c->dated;
    c->dated |= s->o->all_dates && !c->coded && holds_dates(c);
    if (!c->kept && (listed || (!chosen && (c->dated || is_wanted(s, c))))) keep(s, j);
  }
  return ok;
}

/* The way out of a fault in the first or the last row. */
static Name hint(const TableSurvey *s, int64_t line) {
  Name text = {""};
  if (line == s->first_line && !(s->form.header_line && s->opens_with_number))
    snprintf(text.at, sizeof text.at, "; if the rows begin after this line, give header = %" PRId64,
             line);
  else if (line == s->last_line && s->rows > 1)
    snprintf(text.at, sizeof text.at, "; if it is a footer, give footer = 1");
  return text;
}

/* A row may lack only columns that are empty throughout, as a delimiter at the end makes one. */
static bool check_lengths(const TableSurvey *s) {
  int width = s->form.width;
  while (width > 0 && is_blank(&s->columns[width - 1]) && !s->columns[width - 1].kept) width--;
  int64_t line = width > 0 ? s->columns[width - 1].absent : 0;
  int count = width - 1;
  while (count > 0 && s->columns[count - 1].absent == line) count--;
  return !line ||
         fail(s->cx, "line %" PRId64 ": the row has %d cell%s, but the table has %d columns%s",
              line, count, count == 1 ? "" : "s", width, hint(s, line).at);
}

static bool check_words(TableSurvey *s) {
  int worst = -1;
  for (int j = 0; j < s->form.width; j++) {
    const Column *c = &s->columns[j];
    if (is_read_as_numbers(c) && c->first[WORD] &&
        (worst < 0 || c->first[WORD] < s->columns[worst].first[WORD]))
      worst = j;
  }
  if (worst < 0) return true;
  const Column *c = &s->columns[worst];
  if (holds_dates(c))
    return survey_refuse(s, c->first[WORD], worst, "is not a number; give the option dates");
  const char *cause =
      c->prose ? "is not a number" : "is not a plain number (take off what is around it)";
  return survey_refuse(s, c->first[WORD], worst,
                       "%s; mend it, list it in the option missing, " WAY_OUT "%s", cause,
                       hint(s, c->first[WORD]).at);
}

static bool check_symbols(TableSurvey *s, int j) {
  int64_t line = s->columns[j].other_symbol;
  return !line || survey_refuse(s, line, j,
                                "differs from the numbers above in its currency or percent sign; "
                                "mend it, " WAY_OUT);
}

/* Only 1/13/24 rules out that a short year comes first. */
static bool choose_order(TableSurvey *s, int j) {
  Column *c = &s->columns[j];
  const DateClues *clues = &c->clues;
  c->day_first = s->o->order ? s->o->order == DAY_FIRST : clues->day_first > 0;
  if (s->o->order) return true;
  if (clues->day_first && clues->month_first)
    return survey_refuse(s, clues->day_first, j,
                         "has the day first, but line %" PRId64
                         " has the month first; mend one, as dayfirst holds for all",
                         clues->month_first);
  if (clues->short_year && !clues->month_first)
    return survey_refuse(s, clues->short_year, j,
                         "is ambiguous, as its year has two digits; if that comes last and is "
                         "from 1969 to 2068, give dayfirst = true or false");
  return clues->day_first || clues->month_first || !clues->either ||
         survey_refuse(s, clues->either, j,
                       "is ambiguous, as the day or the month could be first; give dayfirst = "
                       "true or false");
}

static bool check_columns(TableSurvey *s) {
  s->long_column = -1;
  for (int k = 0; k < s->count; k++) {
    int j = s->kept[k];
    const Column *c = &s->columns[j];
    if (c->dated && !choose_order(s, j)) return false;
    if (!is_read_as_numbers(c)) continue;
    if (!check_symbols(s, j)) return false;
    if (c->long_integer && !s->o->typed && s->long_column < 0) s->long_column = j;
    s->past_i64 |= c->past_i64;
  }
  return true;
}

typedef struct Spot {
  int64_t line;
  int column;
} Spot;

/* The first cell with this content, among the kept columns or among all that are numeric. */
static Spot find_content(const TableSurvey *s, Content content, bool kept) {
  Spot spot = {0};
  for (int j = 0; j < s->form.width; j++) {
    const Column *c = &s->columns[j];
    if (c->coded || c->dated || c->first[WORD] || (kept && !c->kept) || !c->first[content])
      continue;
    if (!spot.line || c->first[content] < spot.line) spot = (Spot){c->first[content], j};
  }
  return spot;
}

/* With nothing to go by, 1.234 has a decimal point,
   except where semicolons hint at other habits. */
static bool settle_doubt(TableSurvey *s) {
  Spot doubt = find_content(s, COMMA_OR_GROUP, true);
  bool point = find_content(s, POINTED, false).line, comma = find_content(s, COMMAED, false).line;
  if (!doubt.line && (s->records.delimiter == ';' || comma))
    doubt = find_content(s, POINT_OR_GROUP, true);
  s->decimal = comma && !point ? ',' : '.';
  return !doubt.line || point != comma ||
         survey_refuse(s, doubt.line, doubt.column,
                       "is ambiguous, as its mark could be a decimal one or set thousands apart; "
                       "give decimal = \",\" or decimal = \".\"");
}

static bool choose_decimal(TableSurvey *s) {
  Spot point = find_content(s, POINTED, true), comma = find_content(s, COMMAED, true);
  s->decimal = s->o->decimal ? s->o->decimal : comma.line ? ',' : '.';
  Spot odd = s->decimal == '.' ? comma : point;
  if (odd.line && s->o->decimal)
    return survey_refuse(s, odd.line, odd.column, "is not a number with decimal = \"%c\"",
                         s->decimal);
  if (odd.line)
    return survey_refuse(
        s, comma.line, comma.column,
        "has a decimal comma, but line %" PRId64
        ", column %d has a decimal point; mend one, or leave it out with the option columns",
        point.line, point.column + 1);
  return s->o->decimal || point.line || comma.line || settle_doubt(s);
}

/* Among numbers #2 begins a comment, but among labels it would begin a row. */
static bool check_comments(const TableSurvey *s) {
  int64_t line = s->records.doubtful_comment;
  return !line || !s->columns[0].coded || !holds_number(&s->columns[0]) ||
         fail(s->cx,
              "line %" PRId64
              ": this could be a comment or a row; quote its first cell, or delete it",
              line);
}

bool survey_choose(TableSurvey *s) {
  if (!choose_columns(s) || !check_lengths(s) || !check_comments(s)) return false;
  if (s->count == 0)
    return fail(s->cx,
                "line %" PRId64 ": no column holds numbers; check the options delimiter and "
                "header, or keep text with categories and dates with dates",
                s->first_line);
  return check_words(s) && check_columns(s) && choose_decimal(s);
}

static void report_columns(const TableSurvey *s, bool dates, const char *title, Text *t) {
  int listed = 0;
  for (int j = 0; j < s->form.width && !s->o->columns.count; j++) {
    const Column *c = &s->columns[j];
    if (c->kept || is_blank(c) || holds_dates(c) != dates) continue;
    if (!listed) text_add(t, title);
    list_column(s, j, listed++, t);
  }
}

void survey_report(const TableSurvey *s, const char *path) {
  Text t = {0};
  if (s->form.skipped) text_format(&t, "; the text above line %" PRId64, s->first_line);
  if (s->footer_line) text_format(&t, "; the footer from line %" PRId64, s->footer_line);
  if (s->records.doubtful_comment && !holds_number(&s->columns[0]))
    text_format(&t, "; line %" PRId64 " as a comment (if it is a row, quote its first cell)",
                s->records.doubtful_comment);
  if (s->records.empty_row)
    text_format(&t, "; empty rows, from line %" PRId64 " (NA would keep one)",
                s->records.empty_row);
  report_columns(s, true, "; the columns of dates (the option dates reads them): ", &t);
  report_columns(s, false, "; the columns of text or of nothing: ", &t);
  if (s->rows == 0)
    context_warn(s->cx, WARN_EACH_TIME, "%.200s: there is a header, but no rows", path);
  else if (t.length && !t.failed)
    context_warn(s->cx, WARN_EACH_TIME, "%.200s: left out%s", path, t.at + 1);
  text_free(&t);
}
