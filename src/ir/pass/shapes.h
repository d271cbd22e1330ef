/* Reading the heap ahead of a loop. Both add instructions just before the old one at `place`. */
#ifndef PN_SHAPES_H
#define PN_SHAPES_H

#include "ir/rewrite.h"

/* The first address that is not in use. */
int peek_heap_top(Rewriter *r, int place, int heap);

/* The loop may never come to a PEEK, and then its address can be anything. */
int peek_safely(Rewriter *r, int place, Ins peek);

#endif
