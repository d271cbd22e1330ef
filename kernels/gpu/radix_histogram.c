/*
** Counts the digits of the numbers in b0, a part to a block, with atomics in shared memory. It stores
** one pass's counts for each part in b1. For a one-sweep sort it counts for every pass at once, and
** adds to the histograms in SCRATCH.
*/

#ifdef SCRATCH
#define PASSES sizeof(Bits)
#define SHIFT(pass) ((pass)*DIGIT_BITS)
#else
#define PASSES 1
#define SHIFT(pass) (u32) PARAM(P_SHIFT)
#endif
#define EACH_PASS(pass) UNROLL for (u32 pass = 0; pass < PASSES; pass++)

/* Takes the thread's numbers that are less than `left` past its first. */
INLINE void count(PARAMS, SHARED_POINTER u32 *counts, const GLOBAL Bits *from, i32 left) {
  Bits bits[VECTOR];
  EACH(v) bits[v] = v * MAX_THREADS < left ? from[v * MAX_THREADS] : 0;
  EACH(v) if (v * MAX_THREADS < left)
    EACH_PASS(pass) fetch_add_u32(&counts[pass * DIGITS + digit_at(ARGS, bits[v], SHIFT(pass))], 1u);
}

KERNEL run(SIGNATURE) {
  ENTER
  SHARED u32 counts[PASSES * DIGITS];
  const Part p = find_part(ARGS, (Index)WORD(W_FIRST) + BLOCK);
  EACH_PASS(pass) EACH_DIGIT(d) counts[pass * DIGITS + d] = 0;
  BARRIER();
  for (Index first = p.first; first < p.end; first += TILE) {
    const GLOBAL Bits *from = b0 + (Index)PARAM(P_FROM) + first + THREAD;
    const u32 n = tile_size(p, first);
    if (n == TILE) count(ARGS, counts, from, TILE);
    else count(ARGS, counts, from, (i32)(n - THREAD));
  }
  BARRIER();
#ifdef SCRATCH
  for (u32 k = THREAD; k < PASSES * DIGITS; k += MAX_THREADS)
    if (counts[k]) atomicAdd((Type1 *)SCRATCH + k, (Type1)counts[k]);
#else
  EACH_DIGIT(d) b1[p.slot + d * p.gap] = counts[d];
#endif
}
