/*
** Positions in a storage, while lowering. An affine position is known for the whole domain before
** the kernel runs, so it can be checked on the host and read as a stream. Any other is an
** instruction.
*/
#ifndef PN_POSITION_H
#define PN_POSITION_H

#include "exec/plan.h"

enum { AFFINE = -1 };

typedef struct Position {
  int value; /* an i64 instruction, or AFFINE */
  Layout layout;
} Position;

/* One routine of a plan. Only the element has streams. */
typedef struct PlanRoutine {
  Plan *plan;
  Code *code;
} PlanRoutine;

static inline bool has_streams(const PlanRoutine *b) { return b->code == &b->plan->element; }

int routine_param(const PlanRoutine *b, Scalar type, Word w);

/* The instruction for a position. */
int position_value(const PlanRoutine *b, const Position *p);

/* Where a layout puts the element whose linear index is `at`. */
Position position_through(const PlanRoutine *b, const Position *at, const Shape *shape,
                          const Layout *layout);

/* Where it puts the element with these indices, from 1: one for each dimension, or a linear one.
   An index that may be out of range is checked, raising `message`, unless that is NULL.
   A `whole` layout covers its storage from position 0, which saves an argument and a register. */
Position position_indexed(const PlanRoutine *b, const int *indices, int count, const Shape *shape,
                          const Layout *layout, bool whole, const char *message);

/* Raises `message` where `value` is false or zero, unless it is known not to be. */
void routine_check(const PlanRoutine *b, int value, const char *message);

#endif
