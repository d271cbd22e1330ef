/* FFTW's plans for one line, which a context keeps for its next transforms. */
#ifndef PN_PLANNER_H
#define PN_PLANNER_H

#include "ir/type.h"

/* Complex numbers are interleaved here. Half a spectrum is its first n / 2 + 1 numbers. */
typedef enum LineKind { COMPLEX_FORWARD, REAL_TO_HALF, HALF_TO_REAL } LineKind;

typedef struct LinePlan {
  LineKind kind;
  Scalar real;
  int64_t length;
  void *handle;
} LinePlan;

/* `in` and `out` are distinct lines, aligned to 64, which are not touched. The plan lasts until the
   next call. */
const LinePlan *planner_find(Context *cx, LinePlan wanted, void *in, void *out);

/* On any such lines, from any thread. It may destroy `in`, and does not scale. */
void planner_execute(const LinePlan *plan, void *in, void *out);

void planner_close(Context *cx);

#endif
