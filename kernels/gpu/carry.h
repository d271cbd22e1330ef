/* What the scans share: carries coming in, and a thread's results going out. */

#define LOAD(field, T, buffer) value.field = buffer[at];
#define STORE_WIDE(field, T, buffer)                                                               \
  {                                                                                                \
    Pack_##T pack;                                                                                 \
    EACH(v) pack.at[v] = values[v].field;                                                          \
    PACKED(T, buffer, at) = pack.all;                                                              \
  }

INLINE Value load_carry(PARAMS, Index at) {
  Value value;
  CARRIES(LOAD)
  return value;
}

INLINE Value load_result(PARAMS, Index at) {
  Value value;
  RESULTS(LOAD)
  return value;
}

INLINE void store_all(PARAMS, Index at, Index gap, int n, const Value *values) {
  if ((WORD(W_MODE) & SCAN_WIDE) && n == VECTOR) {
    RESULTS(STORE_WIDE)
  } else {
    EACH(v) if (v < n) store(ARGS, at + v * gap, values[v]);
  }
}

#if ONE_TYPE
#define EXTEND(started, a, b) ((started) ? OP(a, b) : (b))
#else
#define EXTEND(started, a, b) OP(a, b)
#endif

/* Scans `n` items from `total`, which counts only if `started`, and gives the new total. */
INLINE Value scan_items(PARAMS, Index at, Index gap, int n, const Item *items, int started, Value total, int *site) {
  const int mode = (int)WORD(W_MODE);
  int error = *site;
  Value results[VECTOR];
  EACH(v) {
    results[v] = total;
    if (v < n) total = EXTEND(started || v > 0, total, items[v]);
    if (!(mode & SCAN_EXCLUSIVE)) results[v] = total;
  }
  if (!(mode & SCAN_TOTAL)) store_all(ARGS, at, gap, n, results);
  *site = error;
  return total;
}
