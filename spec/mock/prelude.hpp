/*
** CUDA C's built-ins for g++. A module is kernel.h, this text, the kernel's text and a use of
** 'mock_export'. Macros here expand among the kernel's own, so they use only reserved words.
*/

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __global__
#define __device__
#define __forceinline__ inline __attribute__((__always_inline__))
#define __noinline__ __attribute__((__noinline__))
#define __align__(n) __attribute__((__aligned__(n)))

/* The library swaps each block's copy in and out. The linker marks the section's ends. */
#define __shared__ static __attribute__((__section__("mock_shared")))
extern "C" char __start_mock_shared[] __attribute__((weak, visibility("hidden")));
extern "C" char __stop_mock_shared[] __attribute__((weak, visibility("hidden")));

#define mock_inline static __forceinline__

typedef __SIZE_TYPE__ size_t;

static mock_state mock_now;
static const mock_dim &threadIdx = mock_now.thread;
static const mock_dim &blockIdx = mock_now.block;
static const mock_dim &blockDim = mock_now.block_size;
static const mock_dim &gridDim = mock_now.grid_size;

/* Barriers and warps */

#define __syncthreads() mock_barrier(__COUNTER__)

mock_inline void mock_barrier(int site) { mock_now.barrier(site); }
mock_inline void __threadfence() { mock_now.yield(0); }
mock_inline void __nanosleep(unsigned) { mock_now.yield(1); }
mock_inline void __syncwarp(unsigned mask = ~0u) { mock_now.exchange(mock_sync, mask, 0, 0); }

/* Values of other types are refused, where a conversion would lose bits silently. */
#define mock_shuffler(name, operation)                                                             \
  template <class T> void name(unsigned, T, unsigned) = delete;                                    \
  mock_inline unsigned name(unsigned mask, unsigned value, unsigned operand) {                     \
    return mock_now.exchange(operation, mask, value, operand);                                     \
  }                                                                                                \
  mock_inline int name(unsigned mask, int value, unsigned operand) {                               \
    return mock_now.exchange(operation, mask, value, operand);                                     \
  }
mock_shuffler(__shfl_sync, mock_shuffle);
mock_shuffler(__shfl_down_sync, mock_shuffle_down);
mock_shuffler(__shfl_up_sync, mock_shuffle_up);

mock_inline unsigned __ballot_sync(unsigned mask, int test) {
  return mock_now.exchange(mock_ballot, mask, test != 0, 0);
}
mock_inline int __any_sync(unsigned mask, int test) { return __ballot_sync(mask, test) != 0; }
mock_inline int __all_sync(unsigned mask, int test) {
  return mock_now.exchange(mock_all, mask, test != 0, 0);
}
template <class T> mock_inline unsigned __match_any_sync(unsigned mask, T value) {
  unsigned halves[2] = {0, 0};
  auto promoted = +value;
  __builtin_memcpy(halves, &promoted, sizeof promoted);
  return mock_now.exchange(mock_match, mask, halves[0], halves[1]);
}

/* Bits */

mock_inline int __popc(unsigned x) { return __builtin_popcount(x); }
mock_inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
mock_inline int __ffs(int x) { return __builtin_ffs(x); }
mock_inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
mock_inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned __int128)x * y >> 64;
}

#define mock_cast(name, From, To)                                                                  \
  mock_inline To name(From x) {                                                                    \
    To y;                                                                                          \
    __builtin_memcpy(&y, &x, sizeof y);                                                            \
    return y;                                                                                      \
  }
mock_cast(__float_as_uint, float, unsigned);
mock_cast(__uint_as_float, unsigned, float);
mock_cast(__float_as_int, float, int);
mock_cast(__int_as_float, int, float);
mock_cast(__double_as_longlong, double, long long);
mock_cast(__longlong_as_double, long long, double);

/* Atomics: a thread gives way before one and never within it, so plain accesses will do. */

#define mock_atomic(name, T, result)                                                               \
  mock_inline T name(T *p, T x) {                                                                  \
    mock_now.yield(0);                                                                             \
    T old = *p;                                                                                    \
    *p = result;                                                                                   \
    return old;                                                                                    \
  }
mock_atomic(atomicAdd, int, (unsigned)old + x);
mock_atomic(atomicAdd, unsigned, old + x);
mock_atomic(atomicAdd, unsigned long long, old + x);

/* As on a card, this addition flushes subnormal numbers to zero. */
mock_inline float mock_flush(float x) { return __builtin_fabsf(x) < __FLT_MIN__ ? x * 0 : x; }
mock_atomic(atomicAdd, float, mock_flush(mock_flush(old) + mock_flush(x)));
#if __CUDA_ARCH__ >= 600
mock_atomic(atomicAdd, double, old + x);
#endif

#define mock_extremes(T)                                                                           \
  mock_atomic(atomicMin, T, x < old ? x : old);                                                    \
  mock_atomic(atomicMax, T, x > old ? x : old)
mock_extremes(int);
mock_extremes(unsigned);
mock_extremes(long long);
mock_extremes(unsigned long long);

#define mock_swaps(T)                                                                              \
  mock_atomic(atomicExch, T, x);                                                                   \
  mock_atomic(atomicAnd, T, old &x);                                                               \
  mock_atomic(atomicXor, T, old ^ x);                                                              \
  mock_atomic(atomicOr, T, old | x);                                                               \
  mock_inline T atomicCAS(T *p, T expected, T x) {                                                 \
    mock_now.yield(0);                                                                             \
    T old = *p;                                                                                    \
    if (old == expected) *p = x;                                                                   \
    return old;                                                                                    \
  }
mock_swaps(int);
mock_swaps(unsigned);
mock_swaps(unsigned long long);

/* Maths, from the C library */

#define mock_unary(name)                                                                           \
  extern "C" double name(double) noexcept;                                                         \
  extern "C" float name##f(float) noexcept;                                                        \
  mock_inline float name(float x) { return name##f(x); }
mock_unary(sqrt);
mock_unary(fabs);
mock_unary(floor);
mock_unary(ceil);
mock_unary(rint);
mock_unary(trunc);
mock_unary(exp);
mock_unary(expm1);
mock_unary(log);
mock_unary(log1p);
mock_unary(log2);
mock_unary(log10);
mock_unary(sin);
mock_unary(cos);
mock_unary(tan);
mock_unary(asin);
mock_unary(acos);
mock_unary(atan);
mock_unary(sinh);
mock_unary(cosh);
mock_unary(tanh);
mock_unary(asinh);
mock_unary(acosh);
mock_unary(atanh);
mock_unary(cbrt);
mock_unary(exp2);
mock_unary(erfc);
mock_unary(lgamma);
mock_unary(tgamma);

#define mock_binary(name)                                                                          \
  extern "C" double name(double, double) noexcept;                                                 \
  extern "C" float name##f(float, float) noexcept;                                                 \
  mock_inline float name(float x, float y) { return name##f(x, y); }
mock_binary(fmod);
mock_binary(copysign);
mock_binary(atan2);
mock_binary(hypot);
mock_binary(pow);
mock_binary(fmin);
mock_binary(fmax);

extern "C" double fma(double, double, double) noexcept;
extern "C" float fmaf(float, float, float) noexcept;
mock_inline float fma(float x, float y, float z) { return fmaf(x, y, z); }

/*
** Launch bounds stand where only an attribute can. Naming 'mock_bound<n>' in one defines the
** friend 'mock_limit' to return n; without it that function has no type, and the default holds.
*/

struct mock_tag {
  friend constexpr auto mock_limit(mock_tag);
};
template <unsigned n, unsigned... rest> struct mock_bound {
  friend constexpr auto mock_limit(mock_tag) { return n; }
};
#define __launch_bounds__(...) __align__(16 * sizeof(mock_bound<__VA_ARGS__>))

template <class T> constexpr auto mock_threads(T tag, int) -> decltype(mock_limit(tag)) {
  return mock_limit(tag);
}
template <class T> constexpr unsigned mock_threads(T, long) { return 1024; }

/* The entry */

template <class T> constexpr bool mock_is_pointer = false;
template <class T> constexpr bool mock_is_pointer<T *> = true;

template <auto entry> struct mock_signature;
template <class... T, void (*entry)(T...)> struct mock_signature<entry> {
  static constexpr mock_parameter parameters[] = {{sizeof(T), alignof(T), mock_is_pointer<T>}...,
                                                  {0, 0, 0}};
  template <unsigned... i> mock_inline void spread(void **arguments) {
    if constexpr (sizeof...(i) < sizeof...(T)) spread<i..., sizeof...(i)>(arguments);
    else entry(*(T *)arguments[i]...);
  }
  static void call(void **arguments) { spread<>(arguments); }
};

template <auto entry, class Tag = mock_tag> constexpr mock_kernel mock_describe() {
  typedef mock_signature<entry> S;
  return {S::call,  S::parameters, mock_threads(Tag(), 0), __start_mock_shared, __stop_mock_shared,
          &mock_now};
}

#define mock_export(entry)                                                                         \
  extern "C" __attribute__((__visibility__("default"))) const mock_kernel mock_entry =             \
      mock_describe<entry>()
