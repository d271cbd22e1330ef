/* Arrays from and to nested tables, which are read as rows. */
#ifndef PN_TABLE_H
#define PN_TABLE_H

#include "lua/engine.h"

/* An array on the host that lives nowhere.
   The type may be NULL; with a shape, the table is flat. */
Array *table_to_array(Frame *f, int index, const Type *type, const Shape *shape);

void push_table(Frame *f, const Array *x, bool flat);

#endif
