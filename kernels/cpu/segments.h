/*
** How far a segment reaches; see codegen/segments.h. Each function takes a value at the segment's
** start and its slope, and gives a number of elements.
*/

enum { LEAST_SEGMENT = 8, LONGEST_SEGMENT = 1 << 30 };

#define DEMAND(condition) length = (condition) ? length : 0
#define LIMIT(count)                                                                               \
  {                                                                                                \
    const i64 most = count;                                                                        \
    length = LESSER(length, most);                                                                 \
  }

/* It is so far from the ends of i64 that neither it nor a difference can wrap. */
INLINE i64 while_small(i64 x, i64 slope) {
  return (u64)x + ((u64)1 << 61) < (u64)1 << 62 ? LONGEST_SEGMENT : 0;
}

/* `x < 0` stays as it is. */
INLINE i64 while_sign_holds(i64 x, i64 slope) {
  if (x < 0) return slope > 0 ? (-1 - x) / slope + 1 : LONGEST_SEGMENT;
  return slope < 0 ? x / -slope + 1 : LONGEST_SEGMENT;
}

/* `x == 0` stays as it is. */
INLINE i64 while_zero_holds(i64 x, i64 slope) {
  if (x == 0) return slope ? 1 : LONGEST_SEGMENT;
  return while_sign_holds(x < 0 ? x : x - 1, slope);
}

INLINE i64 while_natural(i64 x, i64 slope) {
  return x >= 0 && while_small(x, slope) ? while_sign_holds(x, slope) : 0;
}

/* `x // n` stays as it is. */
INLINE i64 while_in_period(i64 x, i64 slope, i64 n) {
  if (n <= 0) return 0;
  i64 rest = mod_i64(x, n);
  return while_sign_holds(slope > 0 ? rest - n : rest, slope);
}

/* The same for a mask of low bits. */
INLINE i64 while_in_mask(i64 x, i64 slope, i64 mask) {
  if (mask < 0 || (mask & (mask + 1))) return 0;
  return while_sign_holds(slope > 0 ? (x & mask) - mask - 1 : x & mask, slope);
}
