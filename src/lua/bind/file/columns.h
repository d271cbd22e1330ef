/* The options of table files, and the names of their columns. */
#ifndef PN_COLUMNS_H
#define PN_COLUMNS_H

#include "io/table/table.h"
#include "lua/argument.h"

#define TABLE_SAVES (TAKES(names) | TAKES(delimiter) | TAKES(decimal))
#define TABLE_LOADS                                                                                \
  (TABLE_SAVES | TAKES(columns) | TAKES(categories) | TAKES(header) | TAKES(footer) |              \
   TAKES(missing) | TAKES(dates) | TAKES(dayfirst))

/* The results point into values that these leave on the stack. */
TableOptions check_table_load(Frame *f, const Options *o, char usual);
TableOptions check_table_save(Frame *f, const Options *o, char usual, int64_t columns);

/* Pushes the list of names,
   with their numbers in its field `column` and any labels in `categories`. */
void push_column_names(Frame *f, const Table *t);

#endif
