/*
** Scans each part, starting from its carry. A line's first part has a carry only if the scan is
** seeded. One thread to a line goes strictly from the left, which also serves folds.
**
** A launch that stops within a line leaves its total where the next one's first result will go.
*/

#define NEXT_RESULT(i) (mode & SCAN_TOTAL ? s.slot : s.first + (i) * inner)

KERNEL run(SIGNATURE) {
  ENTER
  SHARED Value shared[MAX_THREADS];
  const int mode = (int)WORD(W_MODE);
  const u32 sharers = 1u << (int)WORD(W_ALONG);
  const Index inner = (Index)WORD(W_INNER), start = (Index)WORD(W_START), stop = (Index)WORD(W_STOP);
  int error = 0;
  EACH_GROUP(group) {
    const Assignment s = assign(ARGS, group);
    int started = !s.leading || (mode & SCAN_SEEDED);
    Value total = {0};
    if (start > 0 && s.length > 0) total = load_result(ARGS, NEXT_RESULT(start));
    else if (started && s.length > 0) total = load_carry(ARGS, s.slot);
    started |= start > 0;
    /* Every thread of the block iterates as often, for the sake of `exchange`. */
    for (Index done = start; done < stop; done += sharers * VECTOR) {
      const Index i = done + s.y * VECTOR;
      const int n = i < s.length ? present(s.length - i) : 0;
      Item items[VECTOR];
      error = highest(error, fetch(ARGS, s.first + i * inner, inner, n, items));
#if ASSOCIATES
      if (sharers > 1) {
        Value run = items[0];
        EACH(v) if (v > 0 && v < n) run = OP(run, items[v]);
        for (u32 far = 1; far < sharers; far *= 2) {
          Value other = exchange(shared, run, THREAD - far, sharers);
          if (s.y >= far && n > 0) run = OP(other, run);
        }
        Value before = exchange(shared, run, THREAD - 1, sharers);
        if (s.y > 0 && n > 0) total = EXTEND(started, total, before);
        started |= s.y > 0;
      }
#endif
      total = scan_items(ARGS, s.first + i * inner, inner, n, items, started, total, &error);
      started = 1;
#if ASSOCIATES
      if (sharers > 1) total = exchange(shared, total, THREAD | (sharers - 1), sharers);
#endif
    }
    if (mode & SCAN_TOTAL ? s.length > 0 : s.length > stop) store(ARGS, NEXT_RESULT(stop), total);
  }
  LEAVE(error)
}
