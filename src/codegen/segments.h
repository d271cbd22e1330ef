/*
** Index arithmetic that is linear only in pieces: `i % n`, a clamp, the test for an edge, an index
** check. A row is cut into segments, in each of which every such value has one slope. Within one,
** reads are contiguous, and no division, comparison or check of an index is left.
*/
#ifndef PN_SEGMENTS_H
#define PN_SEGMENTS_H

#include "codegen/routine.h"

/*
** If a routine gains by it, this defines in C:
**
**   Segment, and SLOPES(X)            the values at one element, and (field, slope) for each
**   begin_segment(PARAMS, in, &at)    fills them in, and gives the length of the segment; or 0
**   within(PARAMS, in, at, &out)      the routine, for an element of a segment
**
** `inputs` has the Variance of each INPUT.
*/
void segments_write(Text *t, const Routine *r, const uint8_t *inputs);

#endif
