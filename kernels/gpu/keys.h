/*
** What the kernels that sort share. A block always has MAX_THREADS threads, at most DIGITS.
** Numbers move as their bits, and the first buffer holds them. The type of buffer k is Type##k.
*/

#define NAME_TYPE(name, T, k) typedef T Type##k;
#define PLUS_ONE(name, T, k) +1
#define IF_WIDE(name, T, k) || (k == 0 && IS_WIDE_##T)
#define IS_WIDE_u64 1
#define BUFFER_COUNT (0 BUFFERS(PLUS_ONE))

BUFFERS(NAME_TYPE)
typedef Type0 Bits;
#if 0 BUFFERS(IF_WIDE)
typedef u64 Key;
#else
typedef u32 Key;
#endif

#define TILE (MAX_THREADS * VECTOR)
#define UNROLL _Pragma("unroll")
#define EACH(v) UNROLL for (int v = 0; v < VECTOR; v++)
#define EACH_DIGIT(d)                                                                              \
  for (u32 d = THREAD, row = 0; row < DIGITS; row += MAX_THREADS, d += MAX_THREADS)

/* A key, before P_REVERSE. Adding the top bit flips it. */
INLINE Key rising_key(PARAMS, Key bits) {
  Key mirror = (0 - (bits >> (8 * sizeof(Key) - 1))) & (Key)PARAM(P_NEGATIVE);
  Key key = (Bits)((bits ^ mirror) + ((Key)PARAM(P_SIGN) - (Key)PARAM(P_TURN)));
  return key < (Key)PARAM(P_LIMIT) ? key : (Key)PARAM(P_LIMIT);
}

INLINE u32 digit_at(PARAMS, Key bits, u32 shift) {
  return ((u32)(rising_key(ARGS, bits) >> shift) ^ (u32)PARAM(P_REVERSE)) & (DIGITS - 1);
}

INLINE u32 digit_of(PARAMS, Key bits) { return digit_at(ARGS, bits, (u32)PARAM(P_SHIFT)); }

/* A block's part of a line. Counts form a parts x digits x lines box, so that their running total
   in linear order is where each digit of each part ends in the output. */
typedef struct {
  Index first, end;
  Index slot, gap; /* of its count of digit 0, and from one digit to the next */
} Part;

INLINE Part find_part(PARAMS, Index number) {
  const Index length = (Index)PARAM(P_LENGTH), size = (Index)PARAM(P_PART);
  const Index parts = (Index)PARAM(P_PARTS);
  const Index line = number / parts, part = number - line * parts;
  Part p;
  p.first = line * length + part * size;
  p.end = part + 1 < parts ? p.first + size : (line + 1) * length;
  p.slot = line * parts * DIGITS + part;
  p.gap = parts;
  return p;
}

/* The elements in the tile that starts at `first`. */
INLINE u32 tile_size(Part p, Index first) {
  return p.end - first < TILE ? (u32)(p.end - first) : TILE;
}
