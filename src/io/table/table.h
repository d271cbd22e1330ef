/*
** Tables of numbers in text files. A file is never in memory whole. It is read three times: its
** opening, to find its form (form.c); all of it, to learn what each column holds (survey.c); and
** all of it again, into the array (load.c).
*/
#ifndef PN_TABLE_FILE_H
#define PN_TABLE_FILE_H

#include "array/array.h"
#include "io/stream.h"
#include "io/words.h"

/* As a count of lines or rows: it is to be found from the file. A header may also be known to be
   there, but not where. */
enum { UNTOLD = -1, SOMEWHERE = -2 };

enum { MAX_MARKERS = 100 };

/* A column by its name, or else by its number from 1. */
typedef struct ColumnKey {
  Token name;
  int64_t number;
} ColumnKey;

typedef struct ColumnList {
  const ColumnKey *at;
  int count;
} ColumnList;

typedef struct TokenList {
  const Token *at;
  int64_t count;
} TokenList;

typedef enum DateOrder { ORDER_UNKNOWN, DAY_FIRST, MONTH_FIRST } DateOrder;

/* A space as delimiter stands for any run of spaces and tabs. */
typedef struct TableOptions {
  char usual;              /* the delimiter that the extension suggests */
  char delimiter, decimal; /* 0 if not given */
  int64_t header, footer;  /* lines before the rows, and rows to leave out at the end */
  ColumnList columns, categories, dates;
  bool all_dates; /* every column that holds dates is read as such */
  DateOrder order;
  TokenList missing;
  Scalar type;
  bool typed; /* the user chose the type, and so accepts its rounding */
  bool names;
  const TokenList *labels; /* in saving, those of each column; `at` is NULL for one of numbers */
} TableOptions;

/* Both are packed on the CPU. `names` is there if it was asked for, and holds for each column its
   name, the count of its labels or UNTOLD, and those labels. A count is an i64, and a string is a
   count and that many bytes. */
typedef struct Table {
  Array *values, *names;
} Table;

/* What is left out is reported by a warning. */
bool table_load(Input *in, const TableOptions *o, Table *t);

/* Writes a packed array on the CPU, of up to two dimensions, under the names in `columns`. */
bool table_save(Context *cx, const Array *host, const TableOptions *o, FILE *file);

#endif
