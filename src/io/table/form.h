/* The form of a table, as its opening shows it: its delimiter, its header and its first row. */
#ifndef PN_FORM_H
#define PN_FORM_H

#include "io/table/records.h"
#include "io/table/table.h"

/* Of a column's cells in the opening. A styled number is a date, or has a currency or percent sign:
   above plain numbers, 25% or 2024-01-31 is a name. */
typedef struct Votes {
  int numbers, styled, words;
} Votes;

typedef struct TableForm {
  int width, reach;    /* the items of a row, with and without those that seem always to be empty */
  int64_t first_line;  /* the one after the header, or whatever else is above the rows */
  int64_t header_line; /* or 0 */
  bool commented;      /* that line is a comment */
  bool shifted;        /* it has no name for the first column, as R writes it */
  int skipped;         /* the other records before the first row */
  bool dated;          /* dates count as numbers */
  Votes *votes;        /* the caller frees them. NULL until they are counted */
} TableForm;

/* It also sets the delimiter of the records, and their test of comments. */
bool form_find(Records *r, const TableOptions *o, TableForm *form);

static inline bool form_fits(const TableForm *form, int count, int reach) {
  return count >= form->reach && reach <= form->width;
}

#endif
