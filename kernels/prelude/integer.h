/*
** Lua's integer arithmetic, for every dialect. No operand makes any of it trap: a zero divisor,
** which the caller reports, gives 0.
*/

INLINE i64 idiv_i64(i64 a, i64 b) {
  if (b == 0 || b == -1) return (i64)((u64)a * (u64)b);
  return a / b - (a % b != 0 && (a ^ b) < 0);
}

INLINE i64 rem_i64(i64 a, i64 b) { return b == 0 || b == -1 ? 0 : a % b; }

INLINE i64 mod_i64(i64 a, i64 b) {
  i64 r = rem_i64(a, b);
  return r != 0 && (r ^ b) < 0 ? r + b : r;
}

INLINE u64 idiv_u64(u64 a, u64 b) { return b == 0 ? 0 : a / b; }
INLINE u64 rem_u64(u64 a, u64 b) { return b == 0 ? 0 : a % b; }
INLINE u64 mod_u64(u64 a, u64 b) { return rem_u64(a, b); }

INLINE i64 abs_i64(i64 a) { return a < 0 ? (i64)(0 - (u64)a) : a; }
INLINE u64 abs_u64(u64 a) { return a; }
INLINE i64 sign_i64(i64 a) { return (a > 0) - (a < 0); }
INLINE u64 sign_u64(u64 a) { return a != 0; }

/* A logical shift left by any count. A negative one shifts right. */
INLINE u64 shift(u64 a, u64 n) { return n < 64 ? a << n : 0 - n < 64 ? a >> (0 - n) : 0; }

/* By adding neighbouring fields of 2, 4 and 8 bits, which vectorises. */
INLINE u64 count_bits(u64 a) {
  a -= a >> 1 & 0x5555555555555555u;
  a = (a & 0x3333333333333333u) + (a >> 2 & 0x3333333333333333u);
  return ((a + (a >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u >> 56;
}

/* The low or the high 64 bits of Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). */
INLINE u64 philox(u64 key, u64 counter, u64 high) {
  u32 k0 = (u32)key, k1 = (u32)(key >> 32);
  u32 c0 = (u32)counter, c1 = (u32)(counter >> 32), c2 = 0, c3 = 0;
  for (int pass = 0; pass < 10; pass++) {
    u64 p = (u64)0xD2511F53u * c0, q = (u64)0xCD9E8D57u * c2;
    c0 = (u32)(q >> 32) ^ c1 ^ k0;
    c1 = (u32)q;
    c2 = (u32)(p >> 32) ^ c3 ^ k1;
    c3 = (u32)p;
    k0 += 0x9E3779B9u;
    k1 += 0xBB67AE85u;
  }
  return high ? (u64)c3 << 32 | c2 : (u64)c1 << 32 | c0;
}
