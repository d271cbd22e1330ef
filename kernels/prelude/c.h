/* The dialect of CPU kernels and of the interpreter. It includes nothing, to compile fast. */

typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef float f32;
typedef double f64;
typedef _Bool flag;

#define INLINE static inline __attribute__((always_inline, unused))
#define GLOBAL
#define HAS_F64 1
#define HAS_ATOMIC64 1
#define STD_f32(name) __builtin_##name##f
#define STD_f64(name) __builtin_##name

/* For the maths of real.h. */
#if defined FUSED_MATHS || (defined __AVX2__ && defined __FMA__)
#define FUSES 1
#else
#define FUSES 0
#endif

/* INDEPENDENT marks a loop whose iterations may overlap, and SCALAR a function that is not worth
   vectorising. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#define SCALAR
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#define SCALAR __attribute__((optimize("no-tree-vectorize")))
#endif

INLINE u64 mulhi_u64(u64 a, u64 b) { return (u64)(__extension__(unsigned __int128) a * b >> 64); }

/* AVX2 converts no 64-bit integers, and one cast would keep a whole loop scalar. So each half is
   put in the low bits of a float. Only the last addition rounds, as the cast would. */
#if defined __AVX2__ && !defined __AVX512DQ__
INLINE f64 join_halves(u64 a, u64 bias) {
  union {
    u64 bits;
    f64 number;
  } high = {(a ^ bias) >> 32 | 0x4530000000000000u},
    low = {(a & 0xFFFFFFFFu) | 0x4330000000000000u};
  return high.number - (0x1p84 + 0x1p52 + (f64)bias) + low.number;
}
#define AS_F64(a)                                                                                  \
  _Generic(a, i64 : join_halves(a, (u64)1 << 63), u64 : join_halves(a, 0), default : a)

/* On the way to an f32, the bits that an f64 would round are folded into one that it keeps. */
INLINE f64 join_for_f32(u64 a, u64 bias) {
  u64 large = bias ? (a + ((u64)1 << 53)) >> 54 : a >> 53, low = large ? 0x7FF : 0;
  return join_halves((a | ((a & low) + low)) & ~low, bias);
}
#define AS_F32(a)                                                                                  \
  _Generic(a, i64 : join_for_f32(a, (u64)1 << 63), u64 : join_for_f32(a, 0), default : a)

/* The other way, for a float that fits. Each half is rounded into the low bits of a sum. */
INLINE u64 split_halves(f64 a) {
  union {
    f64 number;
    u64 bits;
  } shifter = {0x1.8p52}, high = {a * 0x1p-32 + 0x1.8p52},
    low = {a - (high.number - 0x1.8p52) * 0x1p32 + 0x1.8p52};
  return (high.bits << 32) + (low.bits - shifter.bits);
}
#define TRUNCATE(T, a) (T) split_halves(__builtin_trunc(a))
#else
#define AS_F64(a) (a)
#endif

#define ATOMIC_BASICS(U)                                                                           \
  INLINE U peek_##U(U *p) { return __atomic_load_n(p, __ATOMIC_RELAXED); }                         \
  INLINE U swap_if_##U(U *p, U old, U with) { return __sync_val_compare_and_swap(p, old, with); }  \
  INLINE U fetch_add_##U(U *p, U v) { return __atomic_fetch_add(p, v, __ATOMIC_RELAXED); }
ATOMIC_BASICS(u32)
ATOMIC_BASICS(u64)
