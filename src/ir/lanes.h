/*
** How neighbouring elements of a routine can go through its loops together, each in a lane of a
** vector. Compilers vectorise no loop that holds another, so this is worked out here.
**
** A jump that all lanes take alike stays a jump. Where they may part, the code is masked: all of
** it runs, and each lane keeps only what is on its own path.
*/
#ifndef PN_LANES_H
#define PN_LANES_H

#include "ir/flow.h"

/* A few vectors, so that they overlap; with more, all would wait longer for the slowest lane.
   Longer code would take the compiler more than a second. */
enum { GANG = 32, MAX_GANG_CODE = 512 };

/* How a value differs between lanes. One that is LINEAR rises by 1 from each to the next. */
typedef enum Variance { UNIFORM, LINEAR, VARYING } Variance;

/* For each instruction. An effect is VARYING if each lane must do it for itself. */
typedef struct Lanes {
  uint8_t variance[MAX_GANG_CODE];
  bool masked[MAX_GANG_CODE];
} Lanes;

/* `inputs` has the Variance of each INPUT. Gives false if the routine has no loop, if it writes, or
   if its loops would gain nothing. */
bool lanes_find(Lanes *l, const Flow *f, const uint8_t *inputs);

/* Whether instruction `i` is the comparison of an index check that all lanes make, of a LINEAR
   index. A gang gives up if any lane fails, so it is UNIFORM: whether the first and the last both
   pass. */
bool lanes_check_range(const Lanes *l, const Ins *code, int i);

#endif
