/* Stores every element. */

#define WRITE(field, T, stride, source, k, buffer)                                                   \
  MEMORY(buffer, AT(stride, MEMORY, k, 0)) = items[v].field;
#define WRITE_WIDE(field, T, stride, source, k, buffer)                                              \
  if (IS_##stride) {                                                                                 \
    Pack_##T pack;                                                                                 \
    EACH(v) pack.at[v] = items[v].field;                                                           \
    PACKED(T, buffer, AT(stride, MEMORY, k, 0)) = pack.all;                                          \
  } else {                                                                                         \
    EACH(v) MEMORY(buffer, AT(stride, MEMORY, k, v)) = items[v].field;                               \
  }

INLINE void deposit(PARAMS, Index i, Index gap, int n, const Item *items) {
  if (WORD(W_WIDE) && n == VECTOR) {
    Point p = locate(ARGS, i);
    OUTPUTS(WRITE_WIDE)
  } else {
    EACH(v) if (v < n) {
      Point p = locate(ARGS, i + v * gap);
      OUTPUTS(WRITE)
    }
  }
}

/* A thread takes neighbours when they make one access. Otherwise it takes elements a block's width
   apart, so that each access of the block is still coalesced. */
KERNEL run(SIGNATURE) {
  ENTER
  const Index count = (Index)WORD(W_END), tile = (Index)THREADS * VECTOR;
  const Index gap = WORD(W_WIDE) ? 1 : THREADS, first = WORD(W_WIDE) ? THREAD * VECTOR : THREAD;
  int error = 0;
  for (Index i = (Index)WORD(W_FIRST) + BLOCK * tile + first; i < count; i += BLOCKS * tile) {
    Item items[VECTOR];
    int n = 0;
    EACH(v) n += i + v * gap < count;
    error = highest(error, fetch(ARGS, i, gap, n, items));
    deposit(ARGS, i, gap, n, items);
  }
  LEAVE(error)
}
