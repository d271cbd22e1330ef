/* What gathers, assignments and scatters share. */
#ifndef PN_INDEXSET_H
#define PN_INDEXSET_H

#include "array/builder.h"
#include "ops/select/select.h"

/* Begins a builder over an index set, and gives its indices.
   It checks those that may be out of range. */
void indexset_build(Builder *s, Context *cx, const IndexSet *p, int *indices);

/* Readies a set for a write that cannot fail: its indices and the values, which it returns, are
   checked, and no longer depend on the array. */
const Array *indexset_prepare(Context *cx, IndexSet *p, const Array *values);

/* Runs a builder that writes to the picks of a prepared set, and nowhere else. */
bool indexset_write(Builder *s, const IndexSet *p);

/* The values as the array would store them, one for each pick. */
const Array *indexset_fit(Context *cx, const IndexSet *p, const Array *values);

/* Where the array, the indices and the values live. */
Device *indexset_place(Context *cx, const IndexSet *p, const Array *values);

#endif
