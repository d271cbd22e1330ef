/* What a routine over GANG elements at once is written with. */

#define EACH_LANE _Pragma("omp simd") for (u64 l = 0; l < GANG; l++)

/* An iteration of the gang takes about as long as EVEN of one element. Credit is the iterations
   saved. Each gang is granted a little, so that one is tried now and then after a loss. */
enum { EVEN = 8, FIRST_CREDIT = 256, GRANT = 16 };

#define REPEAT(head)                                                                                 \
  if (any) {                                                                                       \
    if ((*credit += any - EVEN) < 0) return 1;                                                     \
    goto head;                                                                                     \
  }

INLINE int is_any(const i64 *flags) {
  i64 any = 0;
  EACH_LANE any |= flags[l];
  return any != 0;
}
