/*
** Scans one line in a single pass, on CUDA: a decoupled look-back (Merrill and Garland, 2016) over a
** fixed tree. A block takes the next tile, so it waits only for blocks that have started. Tiles
** publish their totals in SCRATCH, and so does each full set of WARP tiles, of WARP such sets, and so
** on. A tile's carry is made of its earlier siblings at each level, so the grouping, and with it
** every rounding, is the same in every run.
*/

#define PIECES ((sizeof(Value) + 3) / 4)

typedef union {
  Value value;
  u32 pieces[PIECES];
} TileState;

/* SCRATCH starts as zeros. Each word carries its own mark, so no fence is needed. */
INLINE void publish(volatile u64 *slot, Value value) {
  TileState p;
  p.value = value;
  UNROLL for (u32 k = 0; k < PIECES; k++) slot[k] = (u64)1 << 32 | p.pieces[k];
}

INLINE Value await(volatile u64 *slot) {
  TileState p;
  UNROLL for (u32 k = 0; k < PIECES; k++) {
    u64 word;
    while ((word = slot[k]) == 0) back_off();
    p.pieces[k] = (u32)word;
  }
  return p.value;
}

#define PASS(value, from) exchange((Value *)0, value, from, WARP)

/* An inclusive scan across a warp. The lanes that are there come first. */
INLINE Value scan_warp(PARAMS, Value value, int there, int *site) {
  int error = *site;
  UNROLL for (u32 far = 1; far < WARP; far *= 2) {
    Value other = PASS(value, THREAD - far);
    if (THREAD % WARP >= far && there) value = OP(other, value);
  }
  *site = error;
  return value;
}

/* Publishes a tile's total, and gives that of all the tiles before it. One warp calls this. */
INLINE Value look_back(PARAMS, Index tile, Value total, int *site) {
  volatile u64 *level = SCRATCH + 1;
  Value carry = total;
  int error = *site, started = 0, last = 1;
  for (Index count = (Index)WORD(W_PARTS);; count = (count + WARP - 1) / WARP, tile /= WARP) {
    const u32 earlier = tile % WARP;
    if (last && THREAD == 0) publish(level + tile * PIECES, total);
    if (tile == 0) break;
    Value before = total;
    if (THREAD < earlier) before = await(level + (tile - earlier + THREAD) * PIECES);
    before = PASS(scan_warp(ARGS, before, THREAD < earlier, &error), earlier - 1);
    if (earlier) carry = started ? OP(before, carry) : before;
    started |= earlier;
    last &= earlier == WARP - 1 && tile + 1 < count;
    if (last) total = OP(before, total);
    level += count * PIECES;
  }
  *site = error;
  return carry;
}

KERNEL run(SIGNATURE) {
  ENTER
  SHARED Value totals[MAX_THREADS / WARP], carries[MAX_THREADS / WARP];
  SHARED Index ticket;
  const Index length = (Index)WORD(W_LENGTH), stretch = WARP * VECTOR;
  const u32 lane = THREAD % WARP, warp = THREAD / WARP, warps = THREADS / WARP;
  const int mode = (int)WORD(W_MODE);
  int error = 0;
  if (THREAD == 0) ticket = (Index)fetch_add_u64(SCRATCH, (u64)1);
  BARRIER();
  const Index tile = ticket, start = (tile * warps + warp) * SINGLE_PASS_ROUNDS * stretch;

  /* Each warp scans its own range. `ahead` is what comes before a thread's items within it. */
  Item items[SINGLE_PASS_ROUNDS][VECTOR];
  Value ahead[SINGLE_PASS_ROUNDS], total = {0};
#define FIRST(t) (start + (t)*stretch + lane * VECTOR)
#define COUNT(t) (FIRST(t) < length ? present(length - FIRST(t)) : 0)
  UNROLL for (int t = 0; t < SINGLE_PASS_ROUNDS; t++) error =
      highest(error, fetch(ARGS, FIRST(t), 1, COUNT(t), items[t]));
  UNROLL for (int t = 0; t < SINGLE_PASS_ROUNDS; t++) {
    Value run = items[t][0];
    EACH(v) if (v > 0 && v < COUNT(t)) run = OP(run, items[t][v]);
    run = scan_warp(ARGS, run, COUNT(t) > 0, &error);
    if (t > 0 && COUNT(t) > 0) run = OP(total, run);
    ahead[t] = PASS(run, THREAD - 1);
    if (lane == 0) ahead[t] = total;
    total = PASS(run, WARP - 1);
  }

  /* Nothing needs a total that is not full, so those of the last tile are left out. */
  if (lane == 0) totals[warp] = total;
  BARRIER();
  if (warp == 0) {
    const int full = lane < warps && (tile * warps + lane + 1) * SINGLE_PASS_ROUNDS * stretch <= length;
    const Value upto = scan_warp(ARGS, totals[lane < warps ? lane : 0], full, &error);
    Value carry = look_back(ARGS, tile, PASS(upto, warps - 1), &error),
          before = PASS(upto, lane - 1);
    if (mode & SCAN_SEEDED) carry = tile ? OP(load_carry(ARGS, 0), carry) : load_carry(ARGS, 0);
    if (lane > 0 && lane < warps && (tile * warps + lane) * SINGLE_PASS_ROUNDS * stretch < length)
      carry = tile || (mode & SCAN_SEEDED) ? OP(carry, before) : before;
    if (lane < warps) carries[lane] = carry;
  }
  BARRIER();

  const Value carry = carries[warp];
  const int carried = start > 0 || (mode & SCAN_SEEDED);
  UNROLL for (int t = 0; t < SINGLE_PASS_ROUNDS; t++) {
    Value before = carry;
    if ((t > 0 || lane > 0) && COUNT(t) > 0) before = EXTEND(carried, carry, ahead[t]);
    scan_items(ARGS, FIRST(t), 1, COUNT(t), items[t], carried || t > 0 || lane > 0, before, &error);
  }
  LEAVE(error)
}
