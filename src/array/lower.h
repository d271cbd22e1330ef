/* Lowering: from an array, through all its nodes and views, to a plan. */
#ifndef PN_LOWER_H
#define PN_LOWER_H

#include "array/node.h"
#include "exec/plan.h"

/* An operator of a reduction or a scan: Value = op(Value, Item). */
typedef struct Operator {
  const struct Combiner *named; /* or */
  const Closure *closure;
  const Type *value, *item;
  Order order;
} Operator;

/* Adds the instructions of a built-in operator.
   `a` holds its left operand, and takes the result. */
typedef struct Combiner {
  const char *name;
  Op op;
  void (*build)(Code *code, Op op, int width, int *a, const int *b);
} Combiner;

/* A finished plan whose element is that of `x`. The operator may be NULL. */
Plan *lower_elements(Context *cx, Device *device, const Array *x, const Operator *op);

/* The same for the tuple of some arrays of scalars, which have one shape. */
Plan *lower_together(Context *cx, Device *device, const Array *arrays, int count);

/* A finished plan with no outputs, which stores `x` in a window of its shape and type. */
Plan *lower_stores(Context *cx, Device *device, const Array *x, const Array *window);

/* Counts what lowering `x` would make, leaving the depth alone. */
bool lower_weigh(Context *cx, const Array *x, Weight *weight);

void lowering_close(Context *cx);

#endif
