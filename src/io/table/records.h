/*
** A text file as records of items. A record is a line, unless quotes carry it further. Lines end in
** LF, CRLF or CR. Comments, rules and records with nothing in them are passed over.
*/
#ifndef PN_RECORDS_H
#define PN_RECORDS_H

#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "io/table/table.h"

enum { MAX_COLUMNS = 1 << 20, MAX_RECORD = 64 << 20 };

/* A cell without the spaces and quotes around it. Quotes within it are still doubled. */
typedef struct Item {
  Token text;
  bool quoted;
} Item;

typedef struct Records {
  Context *cx;
  Input *in;
  iconv_t decoder; /* from UTF-16, or NULL */
  long start;      /* of the text, after any byte order mark */
  Text buffer;     /* a line feed and a zero follow it, so that scans need no bound */
  size_t at;
  char pending[4]; /* the start of a UTF-16 character that the last chunk cut */
  size_t pending_count;
  bool drained;
  bool malformed, broken;   /* why reading stopped: the text under this delimiter, or the host */
  char delimiter, declared; /* the latter by a line such as sep=; */
  int64_t first_line, next_line;
  int64_t last_comment, uncomment; /* lines: the latest comment, and one to read as a record */
  int64_t doubtful_comment;        /* the first that is like a row, as #a,oops is */
  int64_t empty_row;               /* the first line of delimiters alone */
  TokenList missing;               /* cells that are to read as NA */

  /* Once the form is known, a line that begins like a comment is split and shown to `is_row`. */
  const struct TableForm *form;
  bool (*is_row)(const struct Records *r);

  /* The present record, which lasts until the next. */
  int64_t line;
  Token whole;
  Item *items;
  int count, room;
  int reach; /* the count without the empty items at the end */
  bool gap;  /* an empty line or a rule is before it */
} Records;

/* None could be taken for a sign, a quote or a comment. */
#define DELIMITERS " \t,;|:!$&*/@\\^~"
static inline bool is_delimiter(char c) { return c && strchr(DELIMITERS, c); }

bool records_open(Records *r, Input *in);
void records_close(Records *r);

/* Starts again, from a line. */
void records_rewind(Records *r, int64_t line);

/* False at the end, and on failure. */
bool records_next(Records *r);
static inline bool records_ok(const Records *r) { return !r->malformed && !r->broken; }

/* Adds an item's text, with its quotes single again. */
void item_copy(Item item, Text *to);

#endif
