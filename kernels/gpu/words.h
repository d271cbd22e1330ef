/*
** The words that begin every GPU kernel's arguments. After them come DIVISOR_WORDS for each
** dimension but the last, an offset and strides for each stream, an offset for each plane of the
** results and the carries, and the routines' parameters.
*/
#ifndef PN_WORDS_H
#define PN_WORDS_H

enum {
  W_WIDE,    /* VECTOR neighbours from any index that the kernel starts at are aligned */
  W_INNER,   /* the elements form an inner x length x outer box */
  W_LENGTH,  /* of a line */
  W_PART,    /* each line along the length is cut into parts of this many elements */
  W_PARTS,   /* in a line */
  W_FIRST,   /* this launch does the groups of threads from W_FIRST to before W_END. One group */
  W_END,     /* does one part of some neighbouring lines. A map counts elements instead */
  W_ACROSS,  /* log2 of the lines in a group */
  W_ALONG,   /* log2 of the threads that share a line */
  W_SHARE,   /* a thread starts this far after its neighbour along the line */
  W_START,   /* a serial scan may take several launches. This one does a line from W_START */
  W_STOP,    /* to before W_STOP */
  W_MODE,    /* a skeleton's own */
  FIXED_WORDS
};

enum { DIVISOR_WORDS = 3 }; /* size, multiplier, shift */

/* The bits of a scan's W_MODE. */
enum { SCAN_SEEDED = 1, SCAN_EXCLUSIVE = 2, SCAN_TOTAL = 4, SCAN_WIDE = 8 };

enum { SINGLE_PASS_ROUNDS = 4 }; /* vectors that a thread takes in a single-pass scan */

enum { TRANSPOSE_EDGE = 32 }; /* of a tile */

/* A scatter's W_MODE, and the shared memory for its bins. */
enum { UPDATE_ADD, UPDATE_MIN, UPDATE_MAX, UPDATE_MUL, UPDATE_AND, UPDATE_OR, UPDATE_XOR };
enum { BIN_BYTES = 16 << 10 };

#endif
