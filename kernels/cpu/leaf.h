/*
** How the engine calls a leaf: a small kernel that runs on one thread. Compiled leaves and the
** interpreter take the same call and give the same bits. Both return 0, or the highest number of
** a site that raised.
*/
#ifndef PN_LEAF_H
#define PN_LEAF_H

/* Element i of row r is base[at + i * step + r * jump]. With no base, it is that index itself. */
typedef struct Run {
  void *base;
  __INT64_TYPE__ at, step, jump;
} Run;

typedef enum Leaf {
  LEAF_MAP,   /* outputs = f(inputs), in any order */
  LEAF_ROWS,  /* out = op(a, b), row after row, so `a` may be an earlier row of `out` */
  LEAF_CHAIN, /* each row from the left, starting at its `a`. If `out` has step 0, only the total */
  LEAF_TREE   /* each row of `b` to one `out`. A row has at least LANES elements */
} Leaf;

/*
** The shape of LEAF_TREE. An operator that commutes runs in LANES interleaved lanes, which are then
** halved. Any other takes FAN neighbours at a time, in pairs, level by level, in a row of at
** most TILE.
*/
enum { LANES = 64, FAN = 4, TILE = 2048 };

/*
** A check that carries values leaves them, with its site, in one of FAULT_LANES records that start
** as zeros. The records are interleaved, so that a vector of elements fills them by masked stores.
*/
enum { FAULT_LANES = 256, FAULT_SITE = 0 };
#define FAULT_VALUE(k) (((k) + 1L) * FAULT_LANES)

typedef struct Call {
  Leaf leaf;
  __INT64_TYPE__ n, rows;
  const Run *runs; /* inputs then outputs; for an operator, the fields of a, b and out */
  const __UINT64_TYPE__ *words;
  void *const *buffers;
  const int *stop; /* once this is set, a loop may give up and leave any result */
  __UINT64_TYPE__ *faults;
  char *locals; /* room for one element's, if they are too large for the stack */
} Call;

#endif
