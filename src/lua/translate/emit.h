/* Adding instructions to the code of a pass. */
#ifndef PN_TRANSLATE_EMIT_H
#define PN_TRANSLATE_EMIT_H

#include "lua/translate/core.h"

/* emit.c: instructions. Those with effects are dropped where no path is alive. */

void emit_begin(Translator *t);
Code *emit_room(Translator *t);
int emit_canonical(Translator *t, int a);
int emit_op(Translator *t, Op op, int a, int b); /* it cannot raise. A unary one ignores `b` */
int emit_constant(Translator *t, Scalar type, int64_t v);
int emit_integer(Translator *t, int64_t v);
int emit_real(Translator *t, Scalar type, double v);
int emit_param(Translator *t, Scalar type, int n);
int emit_convert(Translator *t, int a, Scalar to);
int emit_add(Translator *t, int a, int64_t b);
int emit_form(Translator *t, Op op, Scalar type, int n, int a, int b);
int emit_var(Translator *t, Scalar type);
void emit_set(Translator *t, int var, int from);
int emit_target(Translator *t);
void emit_label(Translator *t, int target);
void emit_unless(Translator *t, int condition, int target); /* NO makes a plain jump */

/* A scalar as an i64 and back, exactly. */
int emit_bits(Translator *t, int a);
int emit_from_bits(Translator *t, int bits, Scalar type);

int logic_not(Translator *t, int a);
int logic_and(Translator *t, int a, int b);
int logic_or(Translator *t, int a, int b);
int logic_where(Translator *t, int condition, int a, int b);

static inline Scalar emitted_type(const Translator *t, int a) { return code_type(&t->code, a); }
bool emitted_integer(const Translator *t, int a, int64_t *v);

/* Whether it has one value throughout an element, wherever it stands in the code. */
bool emitted_leaf(const Translator *t, int a);

/* Bounds on an integer, where its instructions show them. */
bool emitted_range(const Translator *t, int a, int64_t *low, int64_t *high);

#endif
