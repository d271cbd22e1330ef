/* The dialect of OpenCL C 1.2. HAS_F64 and HAS_ATOMIC64 are defined before it. */

#pragma OPENCL FP_CONTRACT OFF
#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef float f32;
typedef bool flag;

#define INLINE static inline __attribute__((always_inline))
#define KERNEL __kernel void
#define KERNEL_FITTING(blocks) KERNEL
#define GLOBAL __global
#define SHARED __local
#define SHARED_POINTER __local
#define ALIGNED(n) __attribute__((aligned(n)))
#define STD_f32(name) name
#define STD_f64(name) name
#define AS_F64(a) (a)

/* `n` scalars that one access can move. A struct would do, but Mesa miscompiles copies of those. */
#define WIDE(T, n) WIDE_OF(WIDE_##T, n)
#define WIDE_OF(name, n) WIDE_JOIN(name, n)
#define WIDE_JOIN(name, n) WIDE_##n(name)
#define WIDE_1(name) name
#define WIDE_2(name) name##2
#define WIDE_4(name) name##4
#define WIDE_8(name) name##8
#define WIDE_16(name) name##16
#define WIDE_i8 char
#define WIDE_i16 short
#define WIDE_i32 int
#define WIDE_i64 long
#define WIDE_u8 uchar
#define WIDE_u16 ushort
#define WIDE_u32 uint
#define WIDE_u64 ulong
#define WIDE_f32 float
#define WIDE_f64 double

/* Fused where the hardware can: `fma` itself would be emulated where it cannot. */
#define MULTIPLY_ADD(sum, a, b)                                                                    \
  { _Pragma("OPENCL FP_CONTRACT ON") sum += (a) * (b); }

/* PoCL makes garbage of rounding a NaN that it can see when it compiles. */
#define ROUNDED(f, a) (a != a ? a : f(a))

#define THREAD ((u32)get_local_id(0))
#define THREADS ((u32)get_local_size(0))
#define BLOCK ((u32)get_group_id(0))
#define BLOCKS ((u32)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#define mulhi_u32(a, b) mul_hi((u32)(a), (u32)(b))
#define mulhi_u64(a, b) mul_hi((u64)(a), (u64)(b))
#define raise_flag(p, site) atomic_max(p, site)

#define peek_u32(p) atomic_add(p, 0u)
#define swap_if_u32 atomic_cmpxchg
#define fetch_add_u32 atomic_add
#define native_u32(name, Name) atomic##name
#if HAS_ATOMIC64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define peek_u64(p) atom_add(p, 0ul)
#define swap_if_u64 atom_cmpxchg
#define fetch_add_u64 atom_add
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define native_u64(name, Name) atom##name
#endif
#endif
