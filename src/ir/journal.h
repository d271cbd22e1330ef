/* An undo log of the memory that a block of lanes writes. It starts from {0}. */
#ifndef PN_JOURNAL_H
#define PN_JOURNAL_H

#include "base/context.h"

typedef struct Journal {
  struct JournalLine *lines, *recent;
  int *table; /* a hash table of lines, numbered from 1 */
  int count, capacity;
} Journal;

/* Keeps what a scalar holds, unless that is done. Gives false if the journal can take no more. */
bool journal_keep(Journal *j, char *address, int size);

/* These empty it, and the first puts back all that was kept. */
void journal_undo(Journal *j);
void journal_clear(Journal *j);

void journal_free(Journal *j);

#endif
