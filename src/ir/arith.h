/* Operators on scalars of mixed types.
   A user's operator goes through typed.h, which calls these. */
#ifndef PN_ARITH_H
#define PN_ARITH_H

#include "ir/code.h"

/* The type that an operator gives. */
Scalar arith_result(Op op, const Scalar *types);

/* Integers wrap; floats truncate and saturate; bool is `~= 0`. */
int arith_convert(Code *code, int a, Scalar to);
Word arith_convert_word(Word w, Scalar from, Scalar to);

/* The same bits, as another scalar of the same size. */
int arith_reinterpret(Code *code, int a, Scalar to);

/* These promote their operands, and check nothing: an integer division by zero gives 0. */
int arith_apply(Code *code, Op op, const int *args);
int arith_unary(Code *code, Op op, int a);
int arith_binary(Code *code, Op op, int a, int b);
int arith_where(Code *code, int condition, int a, int b);

/* Whether `a` lies in lo..hi, all being i64. */
int arith_within(Code *code, int a, int lo, int hi);

/* OP_UNIFORM, OP_NORMAL or OP_DRAW, from a seed, an index from 1 and for a draw the number of
   choices, which is 0 for all 2^64. */
int arith_random(Code *code, Op op, Scalar type, const int *args);

/* Instructions enough for any one of the above. */
enum { ARITH_ROOM = 128 };

#endif
