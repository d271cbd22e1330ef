/* Short forms for the files that build operators out of others. Nothing here promotes. */
#ifndef PN_SHORTHAND_H
#define PN_SHORTHAND_H

#include "ir/arith.h"

/* An operator whose operands have the type of its result. */
static inline int same(Code *code, Op op, int a, int b) {
  return code_op(code, op, code_type(code, a), a, b, 0);
}

static inline int test(Code *code, Op op, int a, int b) { return code_op(code, op, BOOL, a, b, 0); }

/* A constant of the type that `a` has. */
static inline int like(Code *code, int a, double v) {
  Scalar t = code_type(code, a);
  return is_float(t) ? code_real(code, t, v) : code_int(code, t, (int64_t)v);
}

/* These take a constant as their second operand. */
static inline int with(Code *code, Op op, int a, double v) {
  return same(code, op, a, like(code, a, v));
}

static inline int is_above(Code *code, int a, double v) {
  return test(code, OP_LT, like(code, a, v), a);
}

static inline int is_below(Code *code, int a, double v) {
  return test(code, OP_LT, a, like(code, a, v));
}

static inline int is_exactly(Code *code, int a, double v) {
  return test(code, OP_EQ, a, like(code, a, v));
}

#endif
