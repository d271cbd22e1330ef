/*
** Functions written in C. An algorithm builds what to do for one element, and then maps or runs
** that over its operands. An `int` here is an instruction; arith.h computes with them, in
** `s->code`. The scalars of a tuple are lists of them.
**
**   Builder s;
**   build_begin(&s, cx);
**   int i = build_operand(&s, indices);
**   int place = build_place(&s, build_capture(&s, x), &i, 1, "index out of range");
**   Array *y = build_map(&s, x->type, (int[]){build_get(&s, place, 0)}, false);
**
** Failures, NULL arrays included, wait for the end of a builder, which must be reached.
*/
#ifndef PN_BUILDER_H
#define PN_BUILDER_H

#include "array/node.h"
#include "array/write.h"
#include "ir/arith.h"

enum { BUILDER_CODE = 4096, BUILDER_PARAMS = 256 };

typedef struct Builder {
  Context *cx;
  Code *code;
  const Shape *shape; /* that the operands stretch to, along with each other; starts as NULL */
  bool failed;
  const Picks *picks; /* for build_run; starts as NULL */
  int operand_count, input_count, param_count, array_count, site_count;
  uint64_t written;
  Text sites;
  Code own;
  const Array *operands[MAX_OPERANDS], *arrays[MAX_CAPTURED];
  Word params[BUILDER_PARAMS];
  Ins room[BUILDER_CODE];
} Builder;

void build_begin(Builder *s, Context *cx);

/* The element of an array that the builder goes over. Scalar k of a tuple is the result plus k. */
int build_operand(Builder *s, const Array *x);

/* The same, as a list. */
void build_operands(Builder *s, const Array *x, int *scalars);

/* Numbers that may differ from call to call with no new kernel. For constants see code_int. */
int build_param(Builder *s, Scalar type, Word w);
int build_integer(Builder *s, int64_t v);

/* arith_binary, for short. */
int build_op(Builder *s, Op op, int a, int b);

/* Raises where `a` is false or zero. A message is a template, so "%%" is a percent sign. */
void build_check(Builder *s, int a, const char *message);

/* The same, with a value for the message. */
void build_check_value(Builder *s, int a, const char *message, int value);

/* An array to index freely. */
int build_capture(Builder *s, const Array *x);

/* An element of a captured array, by i64 indices from 1: one for each dimension, or a linear one.
   With no message they must be in range, and nothing is checked. */
int build_place(Builder *s, int array, const int *indices, int count, const char *message);

/* Scalar k of a place. What is put has that scalar's type, and only build_run may put. */
int build_get(Builder *s, int place, int k);
void build_put(Builder *s, int place, int k, int value);

/* All the scalars of the element at a linear index that is in range. */
void build_load(Builder *s, int array, int index, int *scalars);
void build_store(Builder *s, int array, int index, const int *scalars);

/* An OP_ATOMIC_* on a place that is no tuple. Gives what it held. */
int build_update(Builder *s, Op op, int place, int value);

/* Calls a translated function on the scalars of its arguments. */
void build_call(Builder *s, const Closure *c, const int *inputs, int *outputs);

/* Only a variable carries a value out of a branch, or round a loop. */
int build_var(Builder *s, int initial);
void build_set(Builder *s, int var, int value);

/* branch = build_if(s, c); ...; build_end(s, branch) */
int build_if(Builder *s, int condition);
void build_end(Builder *s, int branch);

/* loop = build_loop(s); ...; build_while(s, loop, c); ...; build_repeat(s, loop) */
int build_loop(Builder *s);
void build_while(Builder *s, int loop, int condition);
void build_repeat(Builder *s, int loop);

/* The lazy array of these scalars, converted to `type`. A live one is for use at once. */
Array *build_map(Builder *s, const Type *type, const int *scalars, bool live);

/* Runs the builder for its writes, now and in no set order. */
bool build_run(Builder *s);

/* For an operator, which has arguments in place of operands. The closure points into the builder,
   and the caller releases its function. */
int build_argument(Builder *s, const Type *type);
bool build_close(Builder *s, const Type *type, const int *scalars, Closure *c);

#endif
