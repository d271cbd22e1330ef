/*
** Combines (index, value) pairs into the few bins of the result, as for a histogram. A block takes
** W_PART of the W_LENGTH pairs, and gathers them in bins of its own in shared memory. Only then does
** it update the result, once for each bin. To ease contention, neighbouring threads use different
** copies of a bin.
**
** There are W_INNER bins, with 2^W_ACROSS copies. W_SHARE holds the bits of the neutral element.
*/

/* Floats have no bitwise updates, and are never asked for one. */
#define BITWISE_f32(prefix, T)
#define BITWISE_f64(prefix, T)
#define BITWISE_i8 BITWISE
#define BITWISE_i16 BITWISE
#define BITWISE_i32 BITWISE
#define BITWISE_i64 BITWISE
#define BITWISE_u8 BITWISE
#define BITWISE_u16 BITWISE
#define BITWISE_u32 BITWISE
#define BITWISE_u64 BITWISE
#define BITWISE(prefix, T)                                                                         \
  else if (mode == UPDATE_AND) prefix##_and_##T(p, b);                                             \
  else if (mode == UPDATE_OR) prefix##_or_##T(p, b);                                               \
  else if (mode == UPDATE_XOR) prefix##_xor_##T(p, b);

#define DEFINE_UPDATE(prefix, SPACE, T)                                                            \
  INLINE void prefix(int mode, SPACE T *p, T b) {                                                  \
    if (mode == UPDATE_ADD) prefix##_add_##T(p, b);                                                \
    else if (mode == UPDATE_MIN) prefix##_min_##T(p, b);                                           \
    else if (mode == UPDATE_MAX) prefix##_max_##T(p, b);                                           \
    else if (mode == UPDATE_MUL) prefix##_mul_##T(p, b);                                           \
    BITWISE_##T(prefix, T)                                                                         \
  }

#define DEFINE_RESULT(field, T, buffer)                                                            \
  typedef T Number;                                                                                \
  DEFINE_UPDATE(update, GLOBAL, T)                                                                 \
  DEFINE_UPDATE(shared_update, SHARED_POINTER, T)                                                  \
  INLINE GLOBAL T *result(PARAMS) { return buffer; }
RESULTS(DEFINE_RESULT)

typedef union {
  u64 bits;
  Number number;
} NumberBits;

INLINE u64 bits_of(Number number) {
  NumberBits pun;
  pun.bits = 0;
  pun.number = number;
  return pun.bits;
}

KERNEL run(SIGNATURE) {
  ENTER
  SHARED ALIGNED(8) Number bins[BIN_BYTES / sizeof(Number)];
  const int mode = (int)WORD(W_MODE), across = (int)WORD(W_ACROSS);
  const u32 count = (u32)WORD(W_INNER), copy = THREAD & ((1u << across) - 1);
  const Index part = (Index)WORD(W_PART), first = ((Index)WORD(W_FIRST) + BLOCK) * part;
  const Index end = (Index)WORD(W_LENGTH) - first < part ? (Index)WORD(W_LENGTH) : first + part;
  NumberBits neutral;
  neutral.bits = WORD(W_SHARE);
  for (u32 k = THREAD; k < count << across; k += THREADS) bins[k] = neutral.number;
  BARRIER();

  /* The index of an element that raised may be anything. */
  int error = 0;
  for (Index i = first + THREAD * VECTOR; i < end && !error; i += THREADS * VECTOR) {
    Item items[VECTOR];
    const int n = present(end - i);
    error = fetch(ARGS, i, 1, n, items);
    EACH(v) if (v < n && !error)
      shared_update(mode, bins + ((u32)items[v].f0 << across) + copy, items[v].f1);
  }
  BARRIER();
  for (u32 k = THREAD; k < count; k += THREADS)
    for (u32 other = 1; other < 1u << across; other++)
      shared_update(mode, bins + (k << across), bins[(k << across) + other]);
  BARRIER();
  for (u32 k = THREAD; k < count; k += THREADS)
    if (bits_of(bins[k << across]) != bits_of(neutral.number))
      update(mode, result(ARGS) + k, bins[k << across]);
  LEAVE(error)
}
