/* LEAF_MAP. A leaf that has an operator also has one of the files that define map_and_reduce. */

#define KEEP(field) ins[i - done].field = in.field;

/* The same within the segment that begins at `done`. */
#define MOVE(field, slope) at.field += (i - done) * (u64)(slope);
#define COMPUTE_WITHIN                                                                             \
  Inputs in;                                                                                       \
  Item out = {0};                                                                                  \
  Segment at = start;                                                                              \
  INPUTS(READ)                                                                                     \
  SLOPES(MOVE)                                                                                     \
  int site = within(ARGS, in, at, &out);                                                           \
  error = site > error ? site : error;

/* Computes and writes elements first..end-1 of the row. */
#if DETAILS
#define EACH_ELEMENT(first, end, compute)                                                          \
  for (u64 part = first; part < end; part += FAULT_LANES) {                                        \
    u64 *const faults = fault;                                                                     \
    const u64 lanes = LESSER(end - part, FAULT_LANES);                                             \
    INDEPENDENT for (u64 l = 0; l < lanes; l++) {                                                  \
      const u64 i = part + l;                                                                      \
      u64 *const fault = faults + l;                                                               \
      compute OUTPUTS(WRITE)                                                                       \
    }                                                                                              \
  }
#else
#define EACH_ELEMENT(first, end, compute)                                                          \
  INDEPENDENT for (u64 i = first; i < end; i++) { compute OUTPUTS(WRITE) }
#endif

int run(const Call *call) {
#ifdef COMMUTES
  if (call->leaf != LEAF_MAP) return map_and_reduce(call);
#endif
  BEGIN(call)
#ifdef GANG
  i64 credit = FIRST_CREDIT;
#endif
#ifdef SLOPES
  u64 plain = 1; /* elements to take as usual after a short segment; it doubles with each in a row */
#endif
  for (i64 row = call->rows; row > 0; row--) {
    u64 done = 0;
#ifdef GANG
    for (; done + GANG <= n; done += GANG) {
      Inputs in = {0}, ins[GANG];
      Item outs[GANG];
      for (u64 i = done; i < done + GANG; i++) {
        INPUTS(READ)
        VARYING_INPUTS(KEEP)
      }
      const u64 i = done;
      INPUTS(READ)
      const int apart = (credit += GRANT) < EVEN || gang(ARGS, in, ins, outs, &credit);
      for (u64 i = done; apart && i < done + GANG; i++) {
        COMPUTE
        outs[i - done] = out;
      }
      for (u64 i = done; i < done + GANG; i++) {
        const Item out = outs[i - done];
        OUTPUTS(WRITE)
      }
    }
#endif
#if defined QUARTER && !defined SLOPES
    /* A compiler takes as many elements as fill a vector of the loop's narrowest type. So a counter
       that is a QUARTER as wide as the floats has it interleave four vectors of those. */
    for (; done + 64 <= n; done += 64) {
      QUARTER count = 0, kept = 0;
      INDEPENDENT ROLLED for (u64 l = 0; l < 64; l++) {
        const u64 i = done + l;
        COMPUTE
        OUTPUTS(WRITE)
        kept ^= count++;
      }
      __asm__ volatile("" : : "r"(kept));
    }
#endif
#ifdef SLOPES
    for (u64 length; done < n; done += length) {
      const u64 i = done;
      Inputs in;
      Segment start;
      INPUTS(READ)
      length = n - done < LEAST_SEGMENT ? 0 : begin_segment(ARGS, in, &start);
      if (length >= LEAST_SEGMENT) {
        length = LESSER(length, n - done);
        plain = 1;
        EACH_ELEMENT(done, done + length, COMPUTE_WITHIN)
      } else {
        length = n - done < LEAST_SEGMENT ? n - done : LESSER(GREATER(length, plain), n - done);
        plain = LESSER(2 * plain, LONGEST_SEGMENT);
        EACH_ELEMENT(done, done + length, COMPUTE)
      }
    }
#else
    EACH_ELEMENT(done, n, COMPUTE)
#endif
    INPUTS(ADVANCE)
    OUTPUTS(ADVANCE)
  }
  return error;
}
