/*
** Keeping values as they were, when what they read is about to change. The cost follows what is
** written, and never the size of the array. No user code runs here.
*/
#ifndef PN_PROTECT_H
#define PN_PROTECT_H

#include "array/node.h"

/* What a storage held before a write, kept as an undo record: the elements that were overwritten,
   and the next state, which is the storage itself or another past. Only operands refer to one. */
typedef struct Past {
  Operand next;
  Array saved;
  Array part;      /* where `saved` was. Its storage is not set */
  Array positions; /* if this has a storage, `saved` was only at these places in `part` */
} Past;

/* These bracket a write to the stored array `x`, during which its readers still see its buffer.
   `*past` is set to NULL, or to a temporary. If the write fails, there is nothing to undo.
   `positions` is NULL, or says that it writes only these elements of the storage, from 1. */
bool protect_begin(Context *cx, const Array *x, const Array *positions, Storage **past);
void protect_commit(Context *cx, const Array *x, Storage *past);

/* Both at once. */
bool protect_part(Context *cx, const Array *x);

/* Gives copies to every reader of a loan. */
bool protect_all(Context *cx, Storage *storage);

/* Whether a write to `x` would change some value. */
bool protect_is_needed(const Context *cx, const Array *x);

/* Gives a storage the buffer of `fresh`, which is left empty. Its readers keep what it held. */
bool protect_replace(Context *cx, Storage *storage, Storage *fresh);

/* Until protect_resume, the values that only expiring storages lead to from `x` need no
   protection. */
void protect_waive(Context *cx, const Array *x);
static inline void protect_resume(Context *cx) { cx->waiver++; }

/* Gives a past storage a buffer in place of its record. */
bool past_restore(Context *cx, Storage *storage);

/* Frees a record, and gives the next state, whose reference passes to the caller. */
Storage *past_free(Context *cx, Past *past);

#endif
