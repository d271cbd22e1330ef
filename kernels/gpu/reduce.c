/*
** Reduces each part to one value, with no neutral element. If a thread's share is VECTOR, the
** threads of a line take turns along it, and the operator must commute. With a longer share each
** has one run of neighbours, and order is kept.
**
** With a SCRATCH counter there is one line, and the last block to end reduces the parts' results to
** the first of the CARRIES. Which block that is changes nothing in the grouping.
*/

/* A tree over 2^along threads that are 2^across apart. Thread y has a value if y * share is less than
   `length`, and the first gets the total. */
INLINE Value reduce_threads(PARAMS, SHARED_POINTER Value *shared, Value total, u32 y, int across,
                            int along, Index share, Index length, int *site) {
  int error = *site;
  for (u32 far = 1; far < 1u << along; far *= 2) {
    Value other = exchange(shared, total, THREAD + (far << across), 2 * far << across);
    if ((y & (2 * far - 1)) == 0 && (y + far) * share < length) total = OP(total, other);
  }
  *site = error;
  return total;
}

#ifdef SCRATCH
#define LOAD_FRESH(field, T, buffer) value.field = ((volatile T *)buffer)[at];

/* The fence comes between a block's results and its count. The counter is left at 0. */
INLINE flag ends_last(PARAMS, SHARED_POINTER flag *last) {
  const u32 blocks = ((u32)WORD(W_PARTS) - 1) / groups_in_block(ARGS) + 1;
  FENCE();
  BARRIER();
  if (THREAD == 0) {
    *last = fetch_add_u32((u32 *)SCRATCH, 1u) == blocks - 1;
    if (*last) *SCRATCH = 0;
    FENCE();
  }
  BARRIER();
  return *last;
}

INLINE void finish(PARAMS, SHARED_POINTER Value *shared, int *site) {
  const u32 parts = (u32)WORD(W_PARTS), share = (parts - 1) / THREADS + 1, start = THREAD * share;
  int error = *site;
  Value value = {0}, total = {0};
  for (u32 at = start; at < start + share && at < parts; at++) {
    RESULTS(LOAD_FRESH)
    total = at == start ? value : OP(total, value);
  }
  value = reduce_threads(ARGS, shared, total, THREAD, 0, popcount(THREADS - 1), share, parts, &error);
  const Index at = 0;
  if (THREAD == 0) { CARRIES(STORE) }
  *site = error;
}
#endif

KERNEL run(SIGNATURE) {
  ENTER
  SHARED Value shared[MAX_THREADS];
  const int across = (int)WORD(W_ACROSS), along = (int)WORD(W_ALONG);
  const Index inner = (Index)WORD(W_INNER), share = (Index)WORD(W_SHARE);
  const Index step = share == VECTOR ? VECTOR << along : VECTOR;
  int error = 0;
  EACH_GROUP(group) {
    const Assignment s = assign(ARGS, group);
    const Index start = s.y * share;
    const Index end = share == VECTOR || start + share > s.length ? s.length : start + share;
    Value total = {0};
    for (Index i = start; i < end; i += step) {
      Item items[VECTOR];
      int n = present(end - i);
      error = highest(error, fetch(ARGS, s.first + i * inner, inner, n, items));
      total = i == start ? items[0] : OP(total, items[0]);
      EACH(v) if (v > 0 && v < n) total = OP(total, items[v]);
    }
    total = reduce_threads(ARGS, shared, total, s.y, across, along, share, s.length, &error);
    if (s.y == 0 && s.length > 0) store(ARGS, s.slot, total);
  }
#ifdef SCRATCH
  SHARED flag last;
  if (ends_last(ARGS, &last)) finish(ARGS, shared, &error);
#endif
  LEAVE(error)
}
