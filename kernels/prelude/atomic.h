/*
** Atomic updates, for every dialect. Each returns the old element. Where a dialect has no
** instruction for one, it is a compare-and-swap loop.
**
** A GPU swaps nothing narrower than 32 bits, so there a narrow element is swapped with the aligned
** word that holds it, whose other bytes are never changed. The CPU touches only the element, as the
** rest of the word may not be ours.
*/
#ifndef ATOMIC_SPACE
#define ATOMIC_SPACE GLOBAL
#define ATOMIC_NAME(name) name
#endif

/* Replaces element `a` by `result`, by swapping the aligned U that holds it. An update that changes
   nothing needs no write. */
#define BY_SWAPPING(name, T, U, result)                                                            \
  INLINE T ATOMIC_NAME(name)(ATOMIC_SPACE T * p, T b) {                                            \
    union {                                                                                        \
      T numbers[sizeof(U) / sizeof(T)];                                                            \
      U bits;                                                                                      \
    } old, with;                                                                                   \
    const u32 k = sizeof(T) < sizeof(U) ? (u32)((u64)p % sizeof(U) / sizeof(T)) : 0;               \
    ATOMIC_SPACE U *word = (ATOMIC_SPACE U *)(p - k);                                              \
    for (old.bits = peek_##U(word);;) {                                                            \
      T a = old.numbers[k];                                                                        \
      with.bits = old.bits;                                                                        \
      with.numbers[k] = (T)(result);                                                               \
      if (with.bits == old.bits) return a;                                                         \
      U seen = swap_if_##U(word, old.bits, with.bits);                                             \
      if (seen == old.bits) return a;                                                              \
      old.bits = seen;                                                                             \
    }                                                                                              \
  }

/* The instruction works on the element as an A. */
#define BY_INSTRUCTION(name, T, A, instruction)                                                    \
  INLINE T ATOMIC_NAME(name)(ATOMIC_SPACE T * p, T b) {                                            \
    return (T)instruction((ATOMIC_SPACE A *)p, (A)b);                                              \
  }

#define SWAPPED_LOGIC(T, U)                                                                        \
  BY_SWAPPING(update_min_##T, T, U, a < b ? a : b)                                                 \
  BY_SWAPPING(update_max_##T, T, U, a > b ? a : b)                                                 \
  BY_SWAPPING(update_and_##T, T, U, a &b)                                                          \
  BY_SWAPPING(update_or_##T, T, U, a | b)                                                          \
  BY_SWAPPING(update_xor_##T, T, U, a ^ b)

#define NATIVE_LOGIC(T, U)                                                                         \
  BY_INSTRUCTION(update_min_##T, T, T, native_##U(_min, Min))                                      \
  BY_INSTRUCTION(update_max_##T, T, T, native_##U(_max, Max))                                      \
  BY_INSTRUCTION(update_and_##T, T, U, native_##U(_and, And))                                      \
  BY_INSTRUCTION(update_or_##T, T, U, native_##U(_or, Or))                                         \
  BY_INSTRUCTION(update_xor_##T, T, U, native_##U(_xor, Xor))

#define NARROW_ATOMICS(T, U)                                                                       \
  BY_SWAPPING(update_add_##T, T, U, a + b)                                                         \
  BY_SWAPPING(update_mul_##T, T, U, (u32)a *(u32)b)                                                \
  SWAPPED_LOGIC(T, U)

#define INTEGER_ATOMICS(T, U, LOGIC)                                                               \
  BY_INSTRUCTION(update_add_##T, T, U, fetch_add_##U)                                              \
  BY_SWAPPING(update_mul_##T, T, U, (U)a *(U)b)                                                    \
  LOGIC(T, U)

#define SWAPPED_ADD(T, U) BY_SWAPPING(update_add_##T, T, U, a + b)

#define NATIVE_ADD(T, U)                                                                           \
  BY_SWAPPING(swapped_add_##T, T, U, a + b)                                                        \
  INLINE T ATOMIC_NAME(update_add_##T)(ATOMIC_SPACE T * p, T b) {                                  \
    return adds_exactly_##T(b) ? fetch_add_##T(p, b) : ATOMIC_NAME(swapped_add_##T)(p, b);         \
  }

#define REAL_ATOMICS(T, U, ADD)                                                                    \
  ADD(T, U)                                                                                        \
  BY_SWAPPING(update_mul_##T, T, U, a *b)                                                          \
  BY_SWAPPING(update_min_##T, T, U, min_##T(a, b))                                                 \
  BY_SWAPPING(update_max_##T, T, U, max_##T(a, b))

#ifdef THREAD /* a GPU */
NARROW_ATOMICS(i8, u32)
NARROW_ATOMICS(u8, u32)
NARROW_ATOMICS(i16, u32)
NARROW_ATOMICS(u16, u32)
INTEGER_ATOMICS(i32, u32, NATIVE_LOGIC)
INTEGER_ATOMICS(u32, u32, NATIVE_LOGIC)
#else
ATOMIC_BASICS(u8)
ATOMIC_BASICS(u16)
NARROW_ATOMICS(i8, u8)
NARROW_ATOMICS(u8, u8)
NARROW_ATOMICS(i16, u16)
NARROW_ATOMICS(u16, u16)
INTEGER_ATOMICS(i32, u32, SWAPPED_LOGIC)
INTEGER_ATOMICS(u32, u32, SWAPPED_LOGIC)
#endif

#ifdef fetch_add_f32
REAL_ATOMICS(f32, u32, NATIVE_ADD)
#else
REAL_ATOMICS(f32, u32, SWAPPED_ADD)
#endif

#if HAS_ATOMIC64 && defined native_u64
INTEGER_ATOMICS(i64, u64, NATIVE_LOGIC)
INTEGER_ATOMICS(u64, u64, NATIVE_LOGIC)
#elif HAS_ATOMIC64
INTEGER_ATOMICS(i64, u64, SWAPPED_LOGIC)
INTEGER_ATOMICS(u64, u64, SWAPPED_LOGIC)
#endif

#ifdef fetch_add_f64
REAL_ATOMICS(f64, u64, NATIVE_ADD)
#elif HAS_ATOMIC64 && HAS_F64
REAL_ATOMICS(f64, u64, SWAPPED_ADD)
#endif
