/*
** How a leaf with an element goes through memory. INPUTS and OUTPUTS list (field, type, stride,
** source, run) for each stream.
*/

#define CONTIGUOUS(k) at##k + i
#define CONSTANT(k) at##k
#define STRIDED(k) at##k + i *step##k

#define MEMORY(T, k, where) ((T *)base##k)[where]
#define COUNTER(T, k, where) (T)(where)
#define MEMBER(T, k, where) MEMBER##k(T)
#define BESIDE(T, k, gap) (&MEMORY(T, k, STRIDED(k)))[gap]

#define OPEN(field, T, stride, source, k, buffer)                                                    \
  void *const base##k = runs[k].base;                                                              \
  const u64 step##k = (u64)runs[k].step, jump##k = (u64)runs[k].jump;                              \
  u64 at##k = (u64)runs[k].at;
#define READ(field, T, stride, source, k, buffer) in.field = source(T, k, stride(k));
#define WRITE(field, T, stride, source, k, buffer) source(T, k, stride(k)) = out.field;
#define ADVANCE(field, T, stride, source, k, buffer) at##k += jump##k;

#define BEGIN(call)                                                                                \
  BIND(call)                                                                                       \
  const Run *runs = (call)->runs;                                                                  \
  const u64 n = (u64)(call)->n;                                                                    \
  int error = 0;                                                                                   \
  INPUTS(OPEN)                                                                                     \
  OUTPUTS(OPEN)

/* Declares `out`, and puts element i of the row in it. */
#define COMPUTE                                                                                    \
  Inputs in;                                                                                       \
  Item out = {0};                                                                                  \
  INPUTS(READ)                                                                                     \
  int site = element(ARGS, in, &out);                                                              \
  error = site > error ? site : error;
