/* The dialect of CUDA C, as NVRTC takes it. */

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef bool flag;

#define INLINE static __device__ __forceinline__
#if MAX_THREADS
#define KERNEL extern "C" __global__ void __launch_bounds__(MAX_THREADS)
#else
#define KERNEL extern "C" __global__ void
#endif
/* A kernel with few enough registers for this many blocks to share a multiprocessor. */
#define KERNEL_FITTING(blocks) extern "C" __global__ void __launch_bounds__(MAX_THREADS, blocks)
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define ALIGNED(n) __align__(n)
#define STD_f32(name) name
#define STD_f64(name) name
#define AS_F64(a) (a)

/* `n` scalars that one access can move, or two if they pass 16 bytes. Narrow ones go as words. */
template <int bytes> struct ALIGNED(bytes < 16 ? bytes : 16) Bytes { u32 words[bytes / 4]; };
template <> struct Bytes<1> { u8 byte; };
template <> struct Bytes<2> { u16 half; };
#define WIDE(T, n) Bytes<sizeof(T) * (n)>

INLINE f32 multiply_add(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
INLINE f64 multiply_add(f64 a, f64 b, f64 c) { return fma(a, b, c); }
INLINE u64 multiply_add(u64 a, u64 b, u64 c) { return a * b + c; }
#define MULTIPLY_ADD(sum, a, b) sum = multiply_add(a, b, sum);

#define THREAD threadIdx.x
#define THREADS blockDim.x
#define BLOCK blockIdx.x
#define BLOCKS gridDim.x
#define BARRIER() __syncthreads()

/* Threads of one warp can read each other's registers. A block is whole warps, or part of one. */
#define WARP 32
#define shuffle(v, thread)                                                                         \
  __shfl_sync(THREADS < WARP ? (1u << THREADS) - 1 : ~0u, v, (thread) % WARP)

/* These are for whole warps. */
#define ballot(test) __ballot_sync(~0u, test)
#define warp_barrier() __syncwarp()

/* The lanes that agree with this one on a bit of `v`. From C, it takes twice the instructions. */
INLINE u32 ballot_alike(u32 v, u32 bit) {
#ifdef __CUDACC_VER_MAJOR__ /* a compiler that knows PTX */
  u32 lanes;
  asm volatile("{ .reg .pred set; .reg .b32 masked;"
               "  and.b32 masked, %1, %2;"
               "  setp.ne.b32 set, masked, 0;"
               "  vote.sync.ballot.b32 %0, set, -1;"
               "  @!set not.b32 %0, %0; }"
               : "=r"(lanes)
               : "r"(v), "r"(bit));
  return lanes;
#else
  return ballot(v & bit) ^ (v & bit ? 0u : ~0u);
#endif
}

#define popcount __popc
#define mulhi_u32 __umulhi
#define mulhi_u64 __umul64hi
#define raise_flag(p, site) atomicMax(p, site)

/* Other blocks see this thread's earlier writes before its later ones. */
#define FENCE() __threadfence()

/* Goes in each iteration of a loop that waits for another block,
   to leave the memory system free. */
#if __CUDA_ARCH__ >= 700
#define back_off() __nanosleep(40)
#else
#define back_off() FENCE()
#endif

#define peek_u32(p) (*(volatile u32 *)(p))
#define peek_u64(p) (*(volatile u64 *)(p))
#define swap_if_u32 atomicCAS
#define swap_if_u64 atomicCAS
#define fetch_add_u32 atomicAdd
#define fetch_add_u64 atomicAdd

/* The updates that the hardware has; see atomic.h. */
#define native_u32(name, Name) atomic##Name
#define native_u64(name, Name) atomic##Name

/* The f32 form flushes subnormal numbers to zero. That changes nothing if the addend is large
   enough to absorb a subnormal element, and to leave no subnormal difference. */
#define fetch_add_f32 atomicAdd
#define adds_exactly_f32(b) (fabsf(b) >= 1e-30f)
#if __CUDA_ARCH__ >= 600
#define fetch_add_f64 atomicAdd
#define adds_exactly_f64(b) true
#endif
