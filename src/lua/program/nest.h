/* Expressions, and the loops that statements make of them. */
#ifndef PN_PROGRAM_NEST_H
#define PN_PROGRAM_NEST_H

#include "lua/program/program.h"

/* So many operators and arrays make one loop. */
enum { MAX_TERMS = 128, MAX_OPERANDS_OF_OP = 3 };

static inline bool is_expression(Value v) {
  return v->cases[0].class && v->cases[0].class->form == FORM_EXPRESSION;
}

/* Whether a loop can read it. */
static inline bool is_term(Value v) {
  return v->count == 1 && is_array_class(v->cases[0].class) && descriptor_kind(v).direct;
}

static inline Scalar term_scalar(Value v) { return descriptor_kind(v).type->scalars[0]; }

/* expression.c */

Op expression_operator(Translator *t, Value expression);
Value expression_operand(Translator *t, Value expression, int k);

/* An expression of the operands in the slots from `first`; or NULL if no loop can compute it.
   Unless it `broadcasts`, it has the sizes of the first, and nothing is checked. */
Value expression_new(Translator *t, Op op, int first, bool broadcasts);

/* Its element, from those of its operands that are terms. */
int expression_element(Translator *t, Value expression, int *elements);

/* nest.c */

/* Where the elements of an array are, as a loop goes over them. */
typedef struct Cursor {
  Scalar type;
  int start, strides[MAX_DIMS];
} Cursor;

/* Loops over some sizes, with a cursor for each array of an expression, in the order met. */
typedef struct Nest {
  int rank, sizes[MAX_DIMS], indices[MAX_DIMS];
  Cursor cursors[2 * MAX_TERMS]; /* `dot` takes two expressions */
  int count, next;
  int placed; /* one of those arrays lives on the CPU, where others may live nowhere */
  bool unit;  /* the loops being written take the first strides as 1, unless they are a known 0 */
} Nest;

/* A vector that is not empty, and a VAR that counts the indices which miss it. */
typedef struct Lookup {
  Scalar type;
  int start, size, stride, misses;
} Lookup;

/* What a loop stores: an expression, a scalar that is already made, or what a cursor shows. */
typedef struct Source {
  Value expression;
  int scalar;
  const Cursor *cursor;
  const Lookup *lookup; /* if set, those are indices, of the elements to store */
} Source;

/* Where a loop puts its elements: at a cursor, or else into a running sum. */
typedef struct Sink {
  const Cursor *cursor;
  int sum;
} Sink;

Nest *nest_over(Translator *t, Value array);
int nest_count(Translator *t, const Nest *n);

/* Whether none of the arrays of a term is vast (kernels/cpu/program.h). */
int nest_can_read(Translator *t, Value term);

/* Makes ready the arrays of a term, and adds their cursors. */
void nest_read(Translator *t, Nest *n, Value term);

Cursor nest_cursor(Translator *t, const Nest *n, Value array, bool writes);

/* In linear order from a start; and the same in the scratch. */
Cursor nest_packed(Translator *t, const Nest *n, Scalar type, int start);
Cursor nest_scratch(Translator *t, const Nest *n, Scalar type);

/* Whether a write might reach an element before it has been read. */
int nest_may_clash(Translator *t, const Nest *n, const Cursor *to);

/* Runs the loops if a condition holds, and they are not empty. */
void nest_fill(Translator *t, Nest *n, int condition, Sink to, Source from);

/* statement.c */

/* Code that does a call's work where a condition holds, and leaves the call to the library where it
   does not, or where its terms cannot be read. The two ways meet in one scalar, so the translator's
   own paths never part. */
typedef struct Shortcut {
  int general, done, result;
} Shortcut;

Shortcut shortcut_begin(Translator *t, Value terms, int condition, Scalar result);

/* Ends the short way, and begins the library's. */
void shortcut_give(Translator *t, const Shortcut *s, int result);

/* Each sends the request on the slots from `first`, and leaves the result of either way there. An
   array is a new one, with these sizes. */
void shortcut_end_scalar(Translator *t, const Shortcut *s, int first);
void shortcut_end_array(Translator *t, const Shortcut *s, Request request, int first,
                        ArrayKind kind, const int *sizes);

static inline int is_small(Translator *t, int count) {
  return emit_op(t, OP_LE, count, emit_integer(t, SMALL_ARRAY));
}

/* Has a loop, or else the library, make an array of the expression at the top of the stack. Pops
   it, and gives the array's owner. */
int statement_store(Translator *t);

#endif
