/* The parameters of the kernels that sort. */
#ifndef PN_RADIX_H
#define PN_RADIX_H

enum {
  P_NEGATIVE, /* these five make a key of a number's bits; see Coding */
  P_SIGN,
  P_TURN,
  P_LIMIT,
  P_REVERSE,
  P_LENGTH, /* of a line */
  P_ALONG,  /* log2 of the room that a line takes in a network */
  P_FROM,   /* where the numbers begin in their buffer */
  P_TO,     /* and where they go */
  P_PART,   /* each line is cut into parts of this many elements, one for a block */
  P_PARTS,  /* in a line */
  P_SHIFT,  /* the bits of a key below this pass's digit */
  RADIX_PARAMS
};

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

/* A one-sweep sort (Adinets and Merrill, 2022) keeps these in SCRATCH, as offsets that start at 0:
   the histogram of each pass; a count of the tiles that each has begun; and two sets of a state for
   each digit of each tile, which the passes use in turn. A state is a count above two bits, which
   tell whether it is of its own tile or of that and all before. */
enum { MAX_PASSES = 8, TICKETS_AT = MAX_PASSES * DIGITS, STATES_AT = TICKETS_AT + DIGITS };
enum { DIGIT_AGGREGATE = 1, DIGIT_PREFIX = 2, DIGIT_STATE_BITS = 2 };

#endif
