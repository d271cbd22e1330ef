/*
** Reading elements by linear index. INPUTS and OUTPUTS list (field, type, stride, source, number,
** buffer) for each stream. A thread takes VECTOR elements at a time, in one access if it can.
*/

#define UNROLL _Pragma("unroll")
#define EACH(k) UNROLL for (int k = 0; k < VECTOR; k++)

#define PACK(T)                                                                                    \
  typedef union {                                                                                  \
    WIDE(T, VECTOR) all;                                                                           \
    T at[VECTOR];                                                                                  \
  } Pack_##T;
PACK(i8) PACK(i16) PACK(i32) PACK(i64) PACK(u8) PACK(u16) PACK(u32) PACK(u64) PACK(f32)
#if HAS_F64
PACK(f64)
#endif

typedef struct {
  Index at[RANK];
} Point;

/* Divides by multiplying (Granlund and Montgomery, 1994). The top bit of an index is clear. */
INLINE Point locate(PARAMS, Index i) {
  Point p;
  UNROLL for (int d = 0; d < RANK - 1; d++) {
    int k = FIXED_WORDS + DIVISOR_WORDS * d;
    Index rest = (MULHI(i, (Index)WORD(k + 1)) + i) >> (int)WORD(k + 2);
    p.at[d] = i - rest * (Index)WORD(k);
    i = rest;
  }
  p.at[RANK - 1] = i;
  return p;
}

/* Word 0 of a stream is its offset, and the rest are its strides. */
#define STREAM(k, word) WORD(FIXED_WORDS + DIVISOR_WORDS * (RANK - 1) + (RANK + 1) * (k) + (word))
#define CONTIGUOUS(k) 1
#define CONSTANT(k) 0
#define STRIDED(k) STREAM(k, 1)

/* An offset into memory fits an Index. A counter's value need not. */
#define OFFSET(name, T)                                                                            \
  INLINE T name(PARAMS, Point p, int k, u64 step) {                                                \
    T at = (T)STREAM(k, 0) + (T)p.at[0] * (T)step;                                                 \
    UNROLL for (int d = 1; d < RANK; d++) at += (T)p.at[d] * (T)STREAM(k, d + 1);                  \
    return at;                                                                                     \
  }
OFFSET(offset_MEMORY, Index)
OFFSET(offset_COUNTER, u64)

#define AT(stride, source, k, next) (offset_##source(ARGS, p, k, stride(k)) + (next)*stride(k))
#define MEMORY(buffer, at) buffer[(Index)(at)]
#define COUNTER(buffer, at) (i64)(at)
#define PACKED(T, buffer, at) (*(GLOBAL WIDE(T, VECTOR) *)(buffer + (Index)(at)))
enum { IS_CONTIGUOUS = 1, IS_CONSTANT = 0, IS_STRIDED = 0 };

#define READ(field, T, stride, source, k, buffer) in[v].field = source(buffer, AT(stride, source, k, 0));
#define READ_WIDE(field, T, stride, source, k, buffer) READ_WIDE_##source(field, T, stride, k, buffer)
#define READ_WIDE_COUNTER(field, T, stride, k, buffer) EACH(v) in[v].field = (i64)AT(stride, COUNTER, k, v);
#define READ_WIDE_MEMORY(field, T, stride, k, buffer)                                                \
  if (IS_##stride) {                                                                                 \
    Pack_##T pack;                                                                                   \
    pack.all = PACKED(T, buffer, AT(stride, MEMORY, k, 0));                                          \
    EACH(v) in[v].field = pack.at[v];                                                              \
  } else {                                                                                         \
    EACH(v) in[v].field = MEMORY(buffer, AT(stride, MEMORY, k, v));                                  \
  }

INLINE int highest(int a, int b) { return a > b ? a : b; }

/* How many of VECTOR elements are there, when `left` remain. */
INLINE int present(Index left) { return left < VECTOR ? (int)left : VECTOR; }

/* FIELDS lists (field, type, number) for an Item. */
#define KEEP_FIELD(field, T, k) items[v].field = item.field;

/* Computes `n` elements, `gap` apart. All loads are issued before any is needed. */
INLINE int fetch(PARAMS, Index i, Index gap, int n, Item *items) {
  Inputs in[VECTOR];
  int error = 0;
  if (WORD(W_WIDE) && n == VECTOR) {
    Point p = locate(ARGS, i);
    INPUTS(READ_WIDE)
  } else {
    EACH(v) if (v < n) {
      Point p = locate(ARGS, i + v * gap);
      INPUTS(READ)
    }
  }
  EACH(v) {
    Item item = {0};
    if (v < n) error = highest(error, element(ARGS, in[v], &item));
    FIELDS(KEEP_FIELD) /* Mesa loses some of a whole struct */
  }
  return error;
}
