/*
** What reductions and scans share: groups of threads that each take one part of some lines.
** RESULTS and CARRIES list (field, type, buffer).
*/

INLINE Value apply(PARAMS, Value a, Item b, int *error) {
  Value out = a;
  *error = highest(*error, combine(ARGS, a, b, &out));
  return out;
}

#define OP(a, b) apply(ARGS, a, b, &error)
#define STORE(field, T, buffer) buffer[at] = value.field;

INLINE void store(PARAMS, Index at, Value value) { RESULTS(STORE) }

/* The value that thread `from` holds. The whole block calls this together. `reach` is a power of
   two, and no thread that uses the answer asks outside its aligned set of that many. */
INLINE Value exchange(SHARED_POINTER Value *shared, Value value, u32 from, u32 reach) {
#ifdef WARP
  if (reach <= WARP) {
    union {
      Value value;
      u32 words[(sizeof(Value) + 3) / 4];
    } pun;
    pun.value = value;
    UNROLL for (u32 k = 0; k < (sizeof(Value) + 3) / 4; k++) pun.words[k] = shuffle(pun.words[k], from);
    return pun.value;
  }
#endif
  BARRIER();
  shared[THREAD] = value;
  BARRIER();
  return shared[from & (THREADS - 1)];
}

/* A thread's place in its group, and the part that the group has. */
typedef struct {
  u32 y;        /* along the line */
  Index first;  /* the linear index of the part's first element, in this thread's line */
  Index length; /* of the part; 0 for a thread with no line */
  Index slot;   /* the linear index of the part, in an inner x parts x outer box */
  int leading;  /* whether it is the first part of its line */
} Assignment;

INLINE u32 groups_in_block(PARAMS) { return THREADS >> (int)(WORD(W_ACROSS) + WORD(W_ALONG)); }

/* A thread's assignment, given its block's first group. Neighbouring threads get neighbouring lines. */
INLINE Assignment assign(PARAMS, Index group) {
  const int across = (int)WORD(W_ACROSS), along = (int)WORD(W_ALONG);
  const Index inner = (Index)WORD(W_INNER), length = (Index)WORD(W_LENGTH);
  const Index part = (Index)WORD(W_PART), parts = (Index)WORD(W_PARTS);
  const Index bands = ((inner - 1) >> across) + 1;
  group += THREAD >> (across + along);
  Index row = group / bands, outer = row / parts, start = (row - outer * parts) * part;
  Index x = ((group - row * bands) << across) + (THREAD & ((1u << across) - 1));
  Assignment s;
  s.y = (THREAD >> across) & ((1u << along) - 1);
  s.first = (outer * length + start) * inner + x;
  s.length = length - start < part ? length - start : part;
  if (group >= (Index)WORD(W_END) || x >= inner) s.length = 0;
  s.slot = row * inner + x;
  s.leading = start == 0;
  return s;
}

#define EACH_GROUP(group)                                                                           \
  for (Index group = (Index)WORD(W_FIRST) + (Index)BLOCK * groups_in_block(ARGS); group < (Index)WORD(W_END);          \
       group += (Index)BLOCKS * groups_in_block(ARGS))
