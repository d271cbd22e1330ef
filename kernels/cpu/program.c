/* What a program's routine is written in terms of. */

typedef i64 Index;

#define PARAM(k) host->params[k]
#define CLAIM(site) 1
#define RECORD(k, bits) host->values[k] = bits

/* The names keep the compiler from folding them, which it would do to other bits. */
#define DECLARE_ONE(op, name) f64 lua_##name(f64) __asm__(#name) __attribute__((const, nothrow));
#define DECLARE_TWO(op, name)                                                                      \
  f64 lua_##name(f64, f64) __asm__(#name) __attribute__((const, nothrow));
LUA_MATHS(DECLARE_ONE, DECLARE_TWO)

/* The library's order of additions, for up to TILE elements; see leaf.h. */
#define DEFINE_SUM(T)                                                                              \
  ROUTINE T sum_##T(const T *x, i64 n) {                                                           \
    T lanes[LANES], sum = n ? x[0] : 0;                                                            \
    i64 i = LANES;                                                                                 \
    for (i64 k = 1; k < n && n < LANES; k++) sum += x[k];                                          \
    if (n < LANES) return sum;                                                                     \
    for (int l = 0; l < LANES; l++) lanes[l] = x[l];                                               \
    for (; i + LANES <= n; i += LANES)                                                             \
      for (int l = 0; l < LANES; l++) lanes[l] += x[i + l];                                        \
    for (i64 l = LANES - (n - i); l < LANES; l++) lanes[l] += x[n - LANES + l];                    \
    HALVE(32) HALVE(16) HALVE(8) HALVE(4) HALVE(2) HALVE(1) return lanes[0];                       \
  }
#define HALVE(half)                                                                                \
  for (int l = 0; l < (half); l++) lanes[l] += lanes[l + (half)];
DEFINE_SUM(f32)
DEFINE_SUM(f64)

/* Lua's generator is xoshiro256**, by Blackman and Vigna. This draws until the bits that `most`
   needs give a number that is no greater. */
INLINE u64 draw_up_to(u64 *s, u64 most) {
  u64 mask = most ? ~(u64)0 >> __builtin_clzll(most) : 0, drawn;
  do {
    u64 scaled = s[1] * 5, shifted = s[1] << 17;
    drawn = (scaled << 7 | scaled >> 57) * 9 & mask;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= shifted;
    s[3] = s[3] << 45 | s[3] >> 19;
  } while (drawn > most);
  return drawn;
}

INLINE i64 owner_base(Host *host, Heap h, int routine, i64 owner) {
  i64 epoch = h.word[owner + (routine == HOST_READ ? OWNER_READABLE : OWNER_WRITABLE)];
  if (__builtin_expect(epoch != host->epoch, 0)) return host->call(host, routine, owner, 0);
  return h.word[owner + OWNER_BASE];
}

static __attribute__((noinline, unused, pure)) i64 common_tag(const u8 *tags, i64 count) {
  typedef u64 Several __attribute__((vector_size(16), aligned(1)));
  const i64 last = count - sizeof(Several);
  Several first = (Several){0} + tags[0] * 0x0101010101010101u, differing = {0};
  for (i64 k = 0; last < 0 && k < count; k++)
    if (tags[k] != tags[0]) return -1;
  if (last >= 0) differing = *(const Several *)(tags + last) ^ first;
  for (i64 k = 0; k < last; k += sizeof(Several)) differing |= *(const Several *)(tags + k) ^ first;
  return differing[0] | differing[1] ? -1 : tags[0];
}

/* The host has this one ready, which saves much of the time to compile a small program. */
#define list_insert host->insert
