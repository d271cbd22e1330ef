/*
** Cutting a GPU's work into launches. A kernel cannot be stopped, and one that runs for seconds on
** a card with a display is killed, along with the host's context. So long work goes in pieces of
** about 60 ms, and an interrupt gets through between them.
*/
#ifndef PN_PACE_H
#define PN_PACE_H

#include "exec/kernel.h"
#include "exec/plan.h"

typedef struct Pace {
  /* The caller sets these. Pieces are counted in blocks. */
  Plan *plan;
  Kernel *kernel;
  int64_t blocks, most; /* in all, and in a piece */
  double work;          /* of one block, in additions, if no loop decides it */

  double block_seconds; /* an estimate, or 0 if there is none yet */
  double queued;        /* estimated seconds since the last wait */
  double since;         /* when the piece began, if it is being timed */
  bool timing;
  int64_t piece;
} Pace;

/* These bracket the launches, and the second passes on their status. */
bool pace_begin(Context *cx, Pace *pace, const char *name);
bool pace_end(Context *cx, const Pace *pace, bool ok);

/* Comes between two launches. pace->piece is then the size of the next. */
bool pace_next(Context *cx, Pace *pace);

/* How many additions one piece may hold. */
double pace_work(const Device *d);

#endif
