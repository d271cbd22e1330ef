/*
** Multiplies a sparse matrix by columns, a piece of the merge path to a block. The block puts the
** terms of its entries in shared memory. Each thread then takes VECTOR steps, and hands what it has
** of an unfinished line on to the thread that ends it.
*/

enum { P_PIECES = 7, P_SIDE, P_LINES, P_ENTRIES, P_DEPTH, P_COO };

#define Y ARRAY(0)
#define CARRY ARRAY(1)
#define CARRIED ARRAY(2)
#define MARKS ARRAY(3)
#define INDICES ARRAY(4)
#define VALUES ARRAY(5)
#define X ARRAY(6)
#define EACH(v) UNROLL for (u32 v = 0; v < VECTOR; v++)

/* How many lines end within the first `steps`, if `ends` tells whether `line` ends before `entry`. */
#define LINES_WITHIN(T, steps, lines, entries, ends)                                               \
  T low = 0, high = steps < lines ? steps : lines;                                                 \
  while (low < high) {                                                                             \
    const T line = low + (high - low) / 2, entry = steps - 1 - line;                               \
    if (entry >= entries || (ends)) low = line + 1;                                                \
    else high = line;                                                                              \
  }                                                                                                \
  return low;

INLINE Index find_on_path(PARAMS, Index steps) {
  const Index lines = (Index)PARAM(P_LINES), entries = (Index)PARAM(P_ENTRIES);
  LINES_WITHIN(Index, steps, lines, entries,
               PARAM(P_COO) ? (Index)MARKS[entry] - 1 > line : (Index)MARKS[line + 1] - 1 <= entry)
}

/* A piece counts its lines, entries and marks from its own start. */
typedef struct {
  Index line, entry;
  u32 lines, entries;
  int coo;
} Piece;

INLINE int ends_before(Piece p, SHARED_POINTER const u16 *marks, u32 line, u32 entry) {
  return p.coo ? marks[entry] > line : marks[line] <= entry;
}

INLINE u32 find_in_piece(Piece p, SHARED_POINTER const u16 *marks, u32 steps) {
  LINES_WITHIN(u32, steps, p.lines, p.entries, ends_before(p, marks, line, entry))
}

INLINE Piece find_piece(PARAMS, SHARED_POINTER Index *bounds, Index piece) {
  const Index first = piece * THREADS * VECTOR;
  const Index left = (Index)PARAM(P_LINES) + (Index)PARAM(P_ENTRIES) - first;
  const u32 steps = left < THREADS * VECTOR ? (u32)left : THREADS * VECTOR;
  for (u32 k = THREAD; k < 2; k += THREADS) bounds[k] = find_on_path(ARGS, first + k * steps);
  BARRIER();
  Piece p;
  p.line = bounds[0];
  p.entry = first - p.line;
  p.lines = (u32)(bounds[1] - p.line);
  p.entries = steps - p.lines;
  p.coo = PARAM(P_COO) != 0;
  return p;
}

INLINE void load_marks(PARAMS, Piece p, SHARED_POINTER u16 *marks) {
  const GLOBAL Type3 *from = MARKS + (p.coo ? p.entry : p.line + 1);
  const Index origin = (p.coo ? p.line : p.entry) + 1;
  for (u32 k = THREAD; k < (p.coo ? p.entries : p.lines); k += THREADS)
    marks[k] = (u16)((Index)from[k] - origin);
}

/* With no blocks, all of a thread's loads are issued before any is needed. Those past the end repeat
   the last entry, and so need no branch. */
INLINE void load_terms(PARAMS, Piece p, Index row, Index column, SHARED_POINTER Number *terms) {
  const Index side = (Index)PARAM(P_SIDE);
  const GLOBAL Type4 *indices = INDICES + p.entry;
  const GLOBAL Number *values = VALUES + p.entry * side * side + row;
  const GLOBAL Number *x = X + column * (Index)PARAM(P_DEPTH);
  if (side == 1 && p.entries > 0) {
    Index at[VECTOR];
    Number term[VECTOR];
    EACH(v) {
      const u32 e = THREAD + v * THREADS < p.entries ? THREAD + v * THREADS : p.entries - 1;
      at[v] = (Index)indices[e] - 1;
      term[v] = values[e];
    }
    EACH(v) term[v] *= x[at[v]];
    EACH(v) terms[THREAD + v * THREADS] = term[v];
    return;
  }
  for (u32 e = THREAD; e < p.entries; e += THREADS) {
    const Index at = ((Index)indices[e] - 1) * side;
    Number term = 0;
    for (Index j = 0; j < side; j++) term += values[(e * side + j) * side] * x[at + j];
    terms[e] = term;
  }
}

/* Leaves in `tails` the sum over each thread and those before it that stop in the same line. */
INLINE void scan_tails(SHARED_POINTER Number *tails, SHARED_POINTER u16 *stops, Number sum, u32 line) {
  tails[THREAD] = sum;
  stops[THREAD] = (u16)line;
  BARRIER();
  for (u32 far = 1; far < THREADS; far *= 2) {
    if (THREAD >= far && stops[THREAD - far] == line) sum += tails[THREAD - far];
    BARRIER();
    tails[THREAD] = sum;
    BARRIER();
  }
}

KERNEL run(SIGNATURE) {
  ENTER
  SHARED Number terms[MAX_THREADS * VECTOR], tails[MAX_THREADS];
  SHARED u16 marks[MAX_THREADS * VECTOR], stops[MAX_THREADS];
  SHARED Index bounds[2];
  const Index unit = OWN_UNIT, side = (Index)PARAM(P_SIDE), pieces = (Index)PARAM(P_PIECES);
  const Index row = unit % side, column = unit / side / pieces;
  const Piece p = find_piece(ARGS, bounds, unit / side % pieces);
  GLOBAL Number *y = Y + row + (p.line + column * (Index)PARAM(P_LINES)) * side;
  load_terms(ARGS, p, row, column, terms);
  load_marks(ARGS, p, marks);
  BARRIER();
  const u32 steps = p.lines + p.entries, start = THREAD * VECTOR < steps ? THREAD * VECTOR : steps;
  const u32 first = find_in_piece(p, marks, start);
  u32 line = first, entry = start - first;
  Number head = 0, sum = 0;
  EACH(v) {
    if (line < p.lines && (entry == p.entries || ends_before(p, marks, line, entry))) {
      if (line == first) head = sum;
      else y[line * side] = sum;
      sum = 0;
      line++;
    } else if (entry < p.entries) {
      sum += terms[entry++];
    }
  }
  scan_tails(tails, stops, sum, line);
  if (line > first) y[first * side] = THREAD > 0 ? tails[THREAD - 1] + head : head;
  if (THREAD == THREADS - 1) {
    CARRY[unit] = tails[THREAD];
    CARRIED[unit] = p.line + p.lines;
  }
}
