/*
** One stable pass of a radix sort, from b0 to b2. b1 has the running totals of the parts' counts.
** Each tile is put in order in shared memory, so that neighbouring threads write neighbours.
** Indices, if wanted, go along from b3 to b4: the first pass makes them, and the last writes only
** them, to b5.
**
** In a one-sweep sort, on CUDA, a part is one tile and there are no totals. A block takes the next
** tile, and looks back for each digit at the states of the tiles before it; see radix.h.
*/

#define INDEXED (BUFFER_COUNT > 4)
typedef Type1 Offset;

/* A team takes consecutive numbers of a tile, a row of LANES at a time. On CUDA it is a warp. */
#define LANES (MAX_THREADS < 32 ? MAX_THREADS : 32)
#define TEAMS (MAX_THREADS / LANES)
#define LANE (THREAD % LANES)
#define TEAM (THREAD / LANES)

enum { GROUP = 16, GROUPS = DIGITS / GROUP };

typedef struct ALIGNED(16) {
  u32 totals[DIGITS], group_totals[GROUPS]; /* in the tile */
  u16 counts[TEAMS][DIGITS];                /* and then where each team's go in the tile */
#ifdef SCRATCH
  u32 tile;
#else
  Offset cursors[DIGITS]; /* where the next of each digit goes in the output */
#endif
  Offset moves[DIGITS];                     /* from a place in the tile to one in the output */
#if INDEXED
  Offset indices[TILE];
#endif
  Bits bits[TILE];
#ifndef WARP
  u8 digits[MAX_THREADS];
#endif
} Shared;

/* `peers` gives a bit for each lane of the team that has the same digit. It also parts what the
   team did before from what it does next. */
#ifdef WARP
#define TEAM_BARRIER() warp_barrier()
#define EACH_ROW EACH

INLINE u32 peers(Shared *s, u32 digit) {
  u32 lanes = ~0u;
  UNROLL for (u32 bit = 1; bit < DIGITS; bit *= 2) lanes &= ballot_alike(digit, bit);
  TEAM_BARRIER();
  return lanes;
}
#else
#define TEAM_BARRIER() BARRIER()
#define EACH_ROW(v) for (int v = 0; v < VECTOR; v++)

INLINE u32 peers(SHARED_POINTER Shared *s, u32 digit) {
  u32 lanes = 0;
  s->digits[THREAD] = (u8)digit;
  TEAM_BARRIER();
  UNROLL for (u32 l = 0; l < LANES; l++) lanes |= (u32)(s->digits[TEAM * LANES + l] == digit) << l;
  return lanes;
}
#endif

/* Counts a row, and gives how many of this digit the team has met up to this lane's. */
INLINE u32 count_row(SHARED_POINTER Shared *s, u32 digit) {
  TEAM_BARRIER();
  const u32 earlier = s->counts[TEAM][digit], lanes = peers(s, digit);
  const u32 later = ~1u << LANE, rank = earlier + popcount(lanes & ~later);
  if (!(lanes & later)) s->counts[TEAM][digit] = (u16)rank;
  return rank;
}

INLINE u32 sum_first(const SHARED_POINTER u32 *group, u32 n) {
  u32 sum = 0;
  UNROLL for (u32 k = 0; k < GROUP; k++) sum += k < n ? group[k] : 0;
  return sum;
}

#ifdef SCRATCH
#define PASS ((u32)PARAM(P_SHIFT) / DIGIT_BITS)

/* The states of a tile's digits, in a pass. Each is one word, so no fence is needed. */
INLINE volatile Offset *states_of(PARAMS, u32 pass, Index tile) {
  return (Offset *)SCRATCH + STATES_AT + (pass % 2 * (Index)PARAM(P_PARTS) + tile) * DIGITS;
}

/* Where a tile's first number with digit `d` goes. The first tile adds up the lesser digits. */
INLINE Offset look_back(PARAMS, Index tile, u32 d) {
  Offset before = 0, state = 0;
  for (u32 lesser = 0; tile == 0 && lesser < d; lesser++)
    before += ((const Offset *)SCRATCH)[PASS * DIGITS + lesser];
  while (tile-- > 0 && !(state & DIGIT_PREFIX)) {
    while (!(state = states_of(ARGS, PASS, tile)[d])) back_off();
    before += state >> DIGIT_STATE_BITS;
  }
  return before;
}
#endif

/* Turns the teams' counts into places in the tile, and advances the cursors past it. */
INLINE void find_places(PARAMS, SHARED_POINTER Shared *s) {
  BARRIER();
  EACH_DIGIT(d) {
    u32 total = 0;
    UNROLL for (u32 t = 0; t < TEAMS; t++) total += s->counts[t][d];
    s->totals[d] = total;
#ifdef SCRATCH
    if (s->tile > 0) states_of(ARGS, PASS, s->tile)[d] = total << DIGIT_STATE_BITS | DIGIT_AGGREGATE;
    states_of(ARGS, PASS + 1, s->tile)[d] = 0;
#endif
  }
  BARRIER();
  for (u32 g = THREAD, row = 0; row < GROUPS; row += MAX_THREADS, g += MAX_THREADS)
    if (g < GROUPS) s->group_totals[g] = sum_first(s->totals + g * GROUP, GROUP);
  BARRIER();
  EACH_DIGIT(d) {
    u32 place =
        sum_first(s->group_totals, d / GROUP) + sum_first(s->totals + d / GROUP * GROUP, d % GROUP);
#ifdef SCRATCH
    s->moves[d] = (Offset)PARAM(P_TO) - place;
#else
    s->moves[d] = s->cursors[d] - place;
    s->cursors[d] += s->totals[d];
#endif
    UNROLL for (u32 t = 0; t < TEAMS; t++) {
      const u32 count = s->counts[t][d];
      s->counts[t][d] = (u16)place;
      place += count;
    }
  }
  BARRIER();
}

/* Places past the end of a short tile take the last digit, so they stay past its end. */
INLINE void order_tile(PARAMS, SHARED_POINTER Shared *s, Index first, u32 n) {
  const u32 own = TEAM * LANES * VECTOR + LANE;
  const GLOBAL Bits *from = b0 + (Index)PARAM(P_FROM) + first + own;
  const i32 left = (i32)(n - own);
  Bits bits[VECTOR];
  u32 marks[VECTOR]; /* each is a rank above a digit */
  EACH(v) bits[v] = v * LANES < left ? from[v * LANES] : 0;
  UNROLL for (u32 d = 0; d < DIGITS; d += LANES) s->counts[TEAM][d + LANE] = 0;
  EACH_ROW(v) {
    const u32 digit = digit_of(ARGS, bits[v]) | (v * LANES < left ? 0 : DIGITS - 1);
    marks[v] = count_row(s, digit) * DIGITS + digit;
  }
#if INDEXED
  const GLOBAL Offset *carried = b3 + first + own;
  Offset indices[VECTOR];
  EACH(v) indices[v] = first + own + v * LANES;
  if (PARAM(P_SHIFT)) EACH(v) indices[v] = v * LANES < left ? carried[v * LANES] : 0;
#endif
  find_places(ARGS, s);
  EACH(v) { /* as two loops, this spills registers */
    marks[v] = s->counts[TEAM][marks[v] % DIGITS] + marks[v] / DIGITS - 1;
    s->bits[marks[v]] = bits[v];
  }
#if INDEXED
  EACH(v) s->indices[marks[v]] = indices[v];
#endif
#ifdef SCRATCH
  EACH_DIGIT(d) {
    const Offset before = look_back(ARGS, s->tile, d);
    states_of(ARGS, PASS, s->tile)[d] = (before + s->totals[d]) << DIGIT_STATE_BITS | DIGIT_PREFIX;
    s->moves[d] += before;
  }
#endif
  BARRIER();
}

/* Writes the thread's places that are less than `left` past its first. */
INLINE void write_places(PARAMS, SHARED_POINTER Shared *s, i32 left, flag last) {
  EACH(v) if (v * MAX_THREADS < left) {
    const u32 i = THREAD + v * MAX_THREADS;
    const Bits bits = s->bits[i];
    const Offset at = s->moves[digit_of(ARGS, bits)] + i;
    if (!last) b2[at] = bits;
#if INDEXED
    if (last) b5[at] = (u64)s->indices[i] + 1;
    else b4[at] = s->indices[i];
#endif
  }
}

/* With constant arguments the usual cases have no branch, and their reads overlap. */
INLINE void write_tile(PARAMS, SHARED_POINTER Shared *s, u32 n) {
  const flag last = INDEXED && (u32)PARAM(P_SHIFT) == 8 * sizeof(Bits) - DIGIT_BITS;
  if (n < TILE) write_places(ARGS, s, (i32)(n - THREAD), last);
  else if (last) write_places(ARGS, s, TILE, 1);
  else write_places(ARGS, s, TILE, 0);
}

#ifdef SCRATCH
#define FITTING 3
#else
#define FITTING (INDEXED || sizeof(Bits) == 8 ? 3 : 4)
#endif

KERNEL_FITTING(FITTING) run(SIGNATURE) {
  ENTER
  SHARED Shared shared;
#ifdef SCRATCH
  if (THREAD == 0) shared.tile = (u32)atomicAdd((Offset *)SCRATCH + TICKETS_AT + PASS, (Offset)1);
  BARRIER();
  const Part p = find_part(ARGS, shared.tile);
  order_tile(ARGS, &shared, p.first, tile_size(p, p.first));
  write_tile(ARGS, &shared, tile_size(p, p.first));
#else
  const Part p = find_part(ARGS, (Index)WORD(W_FIRST) + BLOCK);
  EACH_DIGIT(d) {
    const Offset before = p.slot || d ? b1[p.slot + d * p.gap - 1] : 0;
    shared.cursors[d] = (Offset)PARAM(P_TO) + before;
  }
  for (Index first = p.first; first < p.end; first += TILE) {
    order_tile(ARGS, &shared, first, tile_size(p, first));
    write_tile(ARGS, &shared, tile_size(p, first));
  }
#endif
}
