/* What compact.c and its caller agree on. */
#ifndef PN_COMPACT_H
#define PN_COMPACT_H

/* A thread takes this many vectors, a block's width apart. */
enum { COMPACT_ROUNDS = 4 };

/* W_MODE, by what the kernel does with the counts, of which each tile has one. */
enum {
  COMPACT_COUNT,    /* sets each to how many its tile keeps, and stores no element */
  COMPACT_PLACE,    /* takes each as where its tile ends in the result */
  COMPACT_LOOK_BACK /* finds those ends as it goes, from zeros. W_PARTS is the number of tiles */
};

/* While looking back, a tile's state is a count with one of these below it: of its own tile, or of that
   and all before. */
enum { STATE_AGGREGATE = 1, STATE_PREFIX = 2, STATE_BITS = 2 };

#endif
