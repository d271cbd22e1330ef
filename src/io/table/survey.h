/* A reading of all the rows, which settles what is kept and how its numbers are written. */
#ifndef PN_SURVEY_H
#define PN_SURVEY_H

#include "io/table/form.h"
#include "io/table/numeral.h"

/* The first line with each kind of date that begins with two numbers, or 0. */
typedef struct DateClues {
  int64_t day_first, month_first, either, short_year;
} DateClues;

typedef struct Column {
  int64_t first[CONTENTS];       /* the first line with each kind of content, or 0 */
  int64_t absent;                /* the first that ends before this column */
  int64_t other_symbol;          /* the first whose number has not the symbol of the first number */
  int64_t long_integer;          /* the first with an integer that f64 would round */
  int64_t numbers, words, dates; /* counts: of finite numbers, and of the words that are dates */
  int64_t undated;               /* words that mark a gap among dates */
  DateClues clues;
  size_t name, name_length; /* within the survey's names */
  int symbol;
  bool past_i64; /* one of those is a u64 */
  bool prose;    /* some word is more than a dressed number */
  bool kept, coded, dated, day_first;
} Column;

typedef struct TableSurvey {
  Context *cx;
  const TableOptions *o;
  Records records;
  TableForm form;
  Text names;
  Column *columns;
  int shortest; /* the least count of items in a row */
  int64_t rows, first_line, last_line, footer_line, totals_line;
  int summaries;          /* rows from that of totals on */
  bool opens_with_number; /* there is one in the first row */
  int *kept, count;       /* columns, in the order of the result */
  char decimal;
  int long_column; /* the one that makes it a table of integers, or -1 */
  bool past_i64;
} TableSurvey;

/* The records must be open, and the form found. */
bool survey_rows(TableSurvey *s);

/* Chooses the columns, the decimal mark, the order of dates, and whether to keep integers. */
bool survey_choose(TableSurvey *s);

/* Warns of what is left out. */
void survey_report(const TableSurvey *s, const char *path);

static inline Token column_name(const TableSurvey *s, int j) {
  return (Token){s->names.at + s->columns[j].name, s->columns[j].name_length};
}

/* Fails with "line 3, column 2 ('mass'): '7 kg' " and the rest. It may move the records. */
bool survey_refuse(TableSurvey *s, int64_t line, int j, const char *format, ...) PRINTF(4, 5);

#endif
