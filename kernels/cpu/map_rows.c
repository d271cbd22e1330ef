/* LEAF_ROWS, of elements that are computed on the way: all the rows fall on one, the output. */

#define FIND_BELOW(field, T, stride, source, k, buffer) const u64 below##k = at##k + down * jump##k;
#define GO_BELOW(field, T, stride, source, k, buffer) const u64 at##k = below##k;
#define RECALL(field, T, stride, source, k, buffer) out.field = source(T, k, stride(k));

#define JOIN_ROW(number)                                                                           \
  {                                                                                                \
    const u64 down = number;                                                                       \
    Item *const total = &out;                                                                      \
    INPUTS(FIND_BELOW) {                                                                           \
      INPUTS(GO_BELOW)                                                                             \
      COMPUTE                                                                                      \
      combine(ARGS, *total, out, total);                                                           \
    }                                                                                              \
  }

#define EACH_TOTAL(joins)                                                                          \
  INDEPENDENT for (u64 i = 0; i < n; i++) {                                                        \
    Item out;                                                                                      \
    OUTPUTS(RECALL)                                                                                \
    joins OUTPUTS(WRITE)                                                                           \
  }

/* Four rows to a visit spare most of the loads and stores, and keep several reads of memory going. */
static int map_and_reduce(const Call *call) {
  BEGIN(call)
  i64 rows = call->rows;
  for (; rows >= 4; rows -= 4) {
    EACH_TOTAL(JOIN_ROW(0) JOIN_ROW(1) JOIN_ROW(2) JOIN_ROW(3))
    INPUTS(ADVANCE) INPUTS(ADVANCE) INPUTS(ADVANCE) INPUTS(ADVANCE)
  }
  for (; rows > 0; rows--) {
    EACH_TOTAL(JOIN_ROW(0))
    INPUTS(ADVANCE)
  }
  return error;
}
