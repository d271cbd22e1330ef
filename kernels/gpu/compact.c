/*
** Keeps the elements whose last field is true, in order. A block ranks those of its tile, packs
** them in shared memory, and stores them side by side. SCRATCH holds the counts.
*/

#define DECLARE_STAGE(field, T, buffer)                                                            \
  SHARED T stage_##field[MAX_THREADS * VECTOR * COMPACT_ROUNDS];
#define STAGE(field, T, buffer) stage_##field[rank] = items[r][v].field;
#define UNSTAGE(field, T, buffer) buffer[start + i] = stage_##field[i];
#define COUNTS SCRATCH
#define EACH_ROUND(r) UNROLL for (int r = 0; r < COMPACT_ROUNDS; r++)

#define OR_IF_LAST(field, T, k) || (k == FIELDS_WIDTH - 1 && item->field)

INLINE flag is_kept(const Item *item) { return 0 FIELDS(OR_IF_LAST); }

/* A word holds a count for each round, so that one sum serves them all. */
enum { COUNT_BITS = 64 / COMPACT_ROUNDS };

INLINE u32 count_of(u64 counts, int round) {
  return (u32)(counts >> (COUNT_BITS * round)) & ((1u << COUNT_BITS) - 1);
}

#ifdef WARP
INLINE u64 shuffle_u64(u64 v, u32 from) {
  return (u64)shuffle((u32)(v >> 32), from) << 32 | shuffle((u32)v, from);
}

/* The sum over a warp's threads up to this one. */
INLINE u64 sum_in_warp(u64 v) {
  UNROLL for (u32 far = 1; far < WARP; far *= 2) {
    u64 other = shuffle_u64(v, THREAD % WARP >= far ? THREAD - far : THREAD);
    if (THREAD % WARP >= far) v += other;
  }
  return v;
}

#define SUMS (MAX_THREADS / WARP + 1)

/* Gives the sum over the block's threads before this one, and sets that over them all. */
INLINE u64 sum_before(SHARED_POINTER u64 *sums, u64 own, u64 *all) {
  const u32 lane = THREAD % WARP, warps = (THREADS + WARP - 1) / WARP;
  const u64 within = sum_in_warp(own);
  if (lane == WARP - 1 || THREAD == THREADS - 1) sums[THREAD / WARP] = within;
  BARRIER();
  const u64 across = sum_in_warp(lane < warps ? sums[lane] : 0);
  *all = shuffle_u64(across, warps - 1);
  return shuffle_u64(across, THREAD / WARP) - sums[THREAD / WARP] + within - own;
}

/* Tiles are numbered as they begin, so every tile that one waits for is running. */
INLINE Index claim_tile(PARAMS, SHARED_POINTER Index *shared) {
  if (THREAD == 0) *shared = (Index)fetch_add_u64(COUNTS + WORD(W_PARTS), (u64)1);
  BARRIER();
  return *shared;
}

INLINE void publish(PARAMS, Index tile, u64 count, int kind) {
  if (THREAD == 0) peek_u64(COUNTS + tile) = count << STATE_BITS | kind;
}

/* The first warp adds up earlier counts, a warp's width at a time, until one covers the rest
   (Merrill and Garland, 2016). A tile's state is one word, so no fence is needed. */
INLINE Index look_back(PARAMS, Index tile, u32 kept) {
  u64 before = 0;
  u32 complete = 0;
  for (Index end = tile; !complete; end -= WARP) {
    u64 state = STATE_PREFIX;
    while (THREAD < end && !(state = peek_u64(COUNTS + (end - 1 - THREAD)))) back_off();
    complete = ballot(state & STATE_PREFIX);
    if (!(complete & ((1u << THREAD) - 1))) before += state >> STATE_BITS;
  }
  before = shuffle_u64(sum_in_warp(before), WARP - 1);
  publish(ARGS, tile, before + kept, STATE_PREFIX);
  return (Index)before;
}
#else
#define SUMS MAX_THREADS

INLINE u64 sum_before(SHARED_POINTER u64 *sums, u64 own, u64 *all) {
  u64 sum = own;
  sums[THREAD] = sum;
  BARRIER();
  for (u32 far = 1; far < THREADS; far *= 2) {
    if (THREAD >= far) sum += sums[THREAD - far];
    BARRIER();
    sums[THREAD] = sum;
    BARRIER();
  }
  *all = sums[THREADS - 1];
  return sum - own;
}
#endif

KERNEL run(SIGNATURE) {
  ENTER
  RESULTS(DECLARE_STAGE)
  SHARED u64 sums[SUMS];
  const int mode = (int)WORD(W_MODE);
  Index tile = (Index)WORD(W_FIRST) + BLOCK, start = 0, end = (Index)WORD(W_LENGTH);
#ifdef WARP
  SHARED Index claimed, found;
  if (mode == COMPACT_LOOK_BACK) tile = claim_tile(ARGS, &claimed);
#endif
  if (mode == COMPACT_PLACE && tile > 0) start = (Index)COUNTS[tile - 1];
  if (mode == COMPACT_PLACE && start == COUNTS[tile]) end = 0;

  Item items[COMPACT_ROUNDS][VECTOR];
  const Index first = (tile * COMPACT_ROUNDS * THREADS + THREAD) * VECTOR, gap = THREADS * VECTOR;
  int error = 0;
  /* With no branch between the rounds, all their loads are in flight together. */
  if (WORD(W_WIDE) && first + (COMPACT_ROUNDS - 1) * gap + VECTOR <= end) {
    EACH_ROUND(r) error = highest(error, fetch(ARGS, first + r * gap, 1, VECTOR, items[r]));
  } else {
    EACH_ROUND(r) {
      const Index i = first + r * gap;
      error = highest(error, fetch(ARGS, i, 1, i < end ? present(end - i) : 0, items[r]));
    }
  }

  u64 counts = 0, all;
  u32 kept = 0;
  EACH_ROUND(r) EACH(v) counts += (u64)is_kept(&items[r][v]) << (COUNT_BITS * r);
  const u64 before = sum_before(sums, counts, &all);
#ifdef WARP
  if (mode == COMPACT_LOOK_BACK) {
    u32 total = 0;
    EACH_ROUND(r) total += count_of(all, r);
    publish(ARGS, tile, total, STATE_AGGREGATE);
  }
#endif
  EACH_ROUND(r) {
    u32 rank = kept + count_of(before, r);
    EACH(v) if (is_kept(&items[r][v])) {
      RESULTS(STAGE)
      rank++;
    }
    kept += count_of(all, r);
  }
#ifdef WARP
  if (mode == COMPACT_LOOK_BACK && THREAD < WARP) {
    start = look_back(ARGS, tile, kept);
    if (THREAD == 0) found = start;
  }
#endif
  BARRIER();
#ifdef WARP
  if (mode == COMPACT_LOOK_BACK) start = found;
#endif
  if (mode == COMPACT_COUNT && THREAD == 0) COUNTS[tile] = kept;
  for (u32 i = THREAD; i < kept && mode != COMPACT_COUNT; i += THREADS) {
    RESULTS(UNSTAGE)
  }
  LEAVE(error)
}
