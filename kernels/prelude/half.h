/*
** Conversions between f32 and the bits of 16-bit floats, for every dialect. They round to nearest
** even, and have no branch. None computes with a subnormal f32, which a device may flush to zero.
*/

INLINE f32 widen_bf16(u32 h) { return from_bits_f32(h << 16); }

INLINE u32 narrow_bf16(f32 a) {
  u32 bits = bits_f32(a);
  return a != a ? bits >> 16 | 0x40u : (bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16;
}

/* The exponent's bias goes from 15 to 127. A subnormal is a count of 2^-24. */
INLINE f32 widen_f16(u32 h) {
  u32 size = h & 0x7FFFu;
  u32 normal = (size << 13) + (size >= 0x7C00u ? 224u << 23 : 112u << 23);
  u32 subnormal = bits_f32((f32)(i32)size * 5.9604644775390625e-8f);
  return from_bits_f32((size < 0x400u ? subnormal : normal) | (h & 0x8000u) << 16);
}

/* Adding 0.5 rounds a small number to a multiple of 2^-24, and leaves the count in the low bits. */
INLINE u32 narrow_f16(f32 a) {
  u32 bits = bits_f32(a), size = bits & 0x7FFFFFFFu;
  u32 normal = (size - (112u << 23) + 0xFFFu + (size >> 13 & 1u)) >> 13;
  u32 subnormal = bits_f32(from_bits_f32(size) + 0.5f) - 0x3F000000u;
  u32 finite = size < 113u << 23 ? subnormal : normal;
  u32 beyond = size > 0x7F800000u ? 0x7E00u : 0x7C00u;
  return (size < 143u << 23 ? finite : beyond) | (bits >> 16 & 0x8000u);
}
