/* Records: tuples with named fields, as a host's structs are. Arithmetic goes field by field. */
#ifndef PN_RECORD_H
#define PN_RECORD_H

#include "array/node.h"

/* Named fields come last. */
static inline bool is_record(const Type *t) {
  return !is_number(t) && t->fields[t->count - 1].name;
}

/* The tuples that have these arrays as their fields, under the keys of `form`. */
Array *record_join(Context *cx, const Type *form, const Array *const *fields, bool live);

static inline bool goes_by_field(Op op) {
  return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV || op == OP_NEG;
}

/* Operands that are no tuples meet every field. The others must have one form. */
Array *record_apply(Context *cx, Op op, const Array *const *operands, bool live);

/* A live array with the form of `whole`, whose named fields that `part` lacks are those of `whole`.
   A part that has some other form comes back as it is. */
const Array *record_complete(Context *cx, const Array *part, const Array *whole);

#endif
