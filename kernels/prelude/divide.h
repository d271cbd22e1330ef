/*
** Lua's // and % by an integer whose reciprocal the host has worked out: a multiplier, and the
** number of bits in the divisor's size less one. See exec/divisors.c.
*/
#ifndef PN_DIVIDE_H
#define PN_DIVIDE_H

INLINE u64 idiv_by_u64(u64 a, u64 d, u64 multiplier, u64 bits) {
  u64 high = mulhi_u64(multiplier, a);
  u32 first = bits > 0;
  return (high + ((a - high) >> first)) >> ((u32)bits - first);
}

/* A quotient below zero is the complement of one that is not. */
INLINE i64 idiv_by_i64(i64 a, i64 d, u64 multiplier, u64 bits) {
  u64 below = 0 - (u64)(d < 0 ? a > 0 : a < 0), size = d < 0 ? 0 - (u64)a : (u64)a;
  return (i64)(idiv_by_u64(size ^ below, 0, multiplier, bits) ^ below);
}

INLINE u64 mod_by_u64(u64 a, u64 d, u64 multiplier, u64 bits) {
  return a - d * idiv_by_u64(a, d, multiplier, bits);
}

INLINE i64 mod_by_i64(i64 a, i64 d, u64 multiplier, u64 bits) {
  return (i64)((u64)a - (u64)d * (u64)idiv_by_i64(a, d, multiplier, bits));
}

#endif
