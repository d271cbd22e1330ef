/*
** Sorts short lines of b0 with a bitonic network, as many to a block as fit a tile. It writes their
** numbers to b1, or their indices to b2 if there is one. Each line is padded to a power of two.
** Equal keys go by their first places, which keeps the sort stable and the padding last.
*/

typedef struct {
  Key keys[TILE];
  Bits bits[TILE];
  u16 places[TILE];
} Shared;

/* Orders each place that lacks the bit `step` with the one that differs from it by `mask`. */
INLINE void exchange(SHARED_POINTER Shared *s, u32 step, u32 mask) {
  for (u32 pair = THREAD; pair < TILE / 2; pair += MAX_THREADS) {
    const u32 i = 2 * pair - (pair & (step - 1)), j = i ^ mask;
    const Key a = s->keys[i], b = s->keys[j];
    const u16 from_a = s->places[i], from_b = s->places[j];
    if (a > b || (a == b && from_a > from_b)) {
      s->keys[i] = b, s->places[i] = from_b;
      s->keys[j] = a, s->places[j] = from_a;
    }
  }
}

/* The linear index of a place in the tile. False for padding. */
INLINE flag locate(PARAMS, u32 place, Index *at) {
  const u32 along = (u32)PARAM(P_ALONG), i = place & ((1u << along) - 1);
  const Index line = (Index)WORD(W_FIRST) + (Index)BLOCK * (TILE >> along) + (place >> along);
  *at = line * (Index)PARAM(P_LENGTH) + i;
  return line < (Index)WORD(W_END) && i < (Index)PARAM(P_LENGTH);
}

KERNEL run(SIGNATURE) {
  ENTER
  SHARED Shared shared;
  Index at;
  for (u32 i = THREAD; i < TILE; i += MAX_THREADS) {
    const flag used = locate(ARGS, i, &at);
    shared.bits[i] = used ? b0[(Index)PARAM(P_FROM) + at] : 0;
    shared.keys[i] = used ? rising_key(ARGS, shared.bits[i]) ^ (Key)PARAM(P_REVERSE) : ~(Key)0;
    shared.places[i] = (u16)i;
  }
  BARRIER();
  for (u32 size = 2, step = 1; size <= 1u << (u32)PARAM(P_ALONG);) {
    exchange(&shared, step, 2 * step == size ? size - 1 : step);
    BARRIER();
    if (step > 1) step /= 2;
    else step = size, size *= 2;
  }
  for (u32 i = THREAD; i < TILE; i += MAX_THREADS) {
    if (!locate(ARGS, i, &at)) continue;
#if BUFFER_COUNT > 2
    b2[at] = (u64)at - i + shared.places[i] + 1;
#else
    b1[(Index)PARAM(P_TO) + at] = shared.bits[shared.places[i]];
#endif
  }
}
