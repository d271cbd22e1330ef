/*
** The carry fix-up of a sparse product in b0. If a block's piece ends a line that began earlier, the
** block adds that line's carries, b1, whose lines are in b2.
*/

enum { P_PIECES = 3, P_SIDE, P_LINES };

KERNEL run(SIGNATURE) {
  ENTER
  SHARED Number sums[MAX_THREADS];
  const Index unit = OWN_UNIT, side = (Index)PARAM(P_SIDE), pieces = (Index)PARAM(P_PIECES);
  const Index piece = unit / side % pieces, column = unit / side / pieces;
  const u64 line = ARRAY(2)[piece > 0 ? unit - side : unit];
  const int ends = line != ARRAY(2)[unit];
  Number sum = 0;
  for (Index back = THREAD + 1; ends && back <= piece && ARRAY(2)[unit - back * side] == line; back += THREADS)
    sum += ARRAY(1)[unit - back * side];
  sums[THREAD] = sum;
  for (u32 far = THREADS / 2; far > 0; far /= 2) {
    BARRIER();
    if (THREAD < far) sums[THREAD] += sums[THREAD + far];
  }
  if (ends && THREAD == 0)
    ARRAY(0)[unit % side + ((Index)line + column * (Index)PARAM(P_LINES)) * side] += sums[0];
}
