/*
** How a leaf hands its arguments to its routines. NUMBERS lists the parameters, and BUFFERS lists
** (name, type, number). They are copied to locals, which no store can change.
*/

typedef i64 Index;

#define NUMBER_PARAM(k) , const u64 p##k
#define NUMBER_ARG(k) , p##k
#define NUMBER_BIND(k) const u64 p##k = words[k];
#define BUFFER_PARAM(name, T, k) , T *const name
#define BUFFER_ARG(name, T, k) , name
#define BUFFER_BIND(name, T, k) T *const name = buffers[k];

#define PARAM(k) p##k
#define PARAMS                                                                                     \
  const int *const stop, u64 *const fault, char *restrict const locals                             \
  NUMBERS(NUMBER_PARAM) BUFFERS(BUFFER_PARAM)
#define ARGS stop, fault, locals NUMBERS(NUMBER_ARG) BUFFERS(BUFFER_ARG)
#define BIND(call)                                                                                 \
  const u64 *const words = (call)->words;                                                          \
  void *const *const buffers = (call)->buffers;                                                    \
  const int *const stop = (call)->stop;                                                            \
  u64 *const fault = (call)->faults;                                                               \
  char *const locals = (call)->locals;                                                             \
  NUMBERS(NUMBER_BIND) BUFFERS(BUFFER_BIND)

/* A failing check records its values if CLAIM lets it. */
#define CLAIM(site) (fault[FAULT_SITE] = site, 1)
#define RECORD(k, bits) fault[FAULT_VALUE(k)] = bits

#define OWN_HEAPS ((u8 *)locals)

/* Elements take turns with the same heaps, so then their work must not overlap. */
#if LOCALS
#undef INDEPENDENT
#define INDEPENDENT
#endif
