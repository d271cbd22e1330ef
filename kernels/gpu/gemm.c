/*
** Multiplies dense matrices: b0 = b1 b2. A block of SIDE x SIDE threads takes a square tile of the
** result, and a thread keeps SHARE x SHARE of it in registers: 8 x 8 of f32, and 4 x 4 of wider types.
** The block goes through the depth in stages, with a slab of each operand in shared memory. There are
** two buffers, so the next slabs are loaded while these are multiplied, with one barrier to a stage.
**
** The depth may be cut into slices of P_SLICE, each of which has a matrix of b0 to itself.
*/

enum { P_ROWS = 3, P_COLUMNS, P_DEPTH, P_SLICE, P_A_DOWN, P_A_ACROSS, P_B_DOWN, P_B_ACROSS };

#define IF_NARROW(name, T, k) || IS_NARROW_##T
#define IS_NARROW_f32 1
#if 0 BUFFERS(IF_NARROW)
#define PACK 4
#else
#define PACK 2
#endif

#define SIDE VECTOR
#define SHARE (2 * PACK)
#define EDGE (SIDE * SHARE)
#define PITCH (EDGE + PACK)                            /* spreads a column of a slab over the banks */
#define LOADS (EDGE * GEMM_STAGE / PACK / MAX_THREADS) /* packs of a slab, for each thread */
#define UP_TO(v, n) UNROLL for (u32 v = 0; v < (n); v++)

#define NAME_WIDE(name, T, k) typedef WIDE(T, PACK) Wide##k;
BUFFERS(NAME_WIDE)

typedef union {
  Wide0 all;
  Number at[PACK];
} Pack;

/* The part of an operand that a tile needs. One of its strides is 1, and packs lie that way. */
typedef struct {
  const GLOBAL Number *from; /* the start of the next slab */
  Index width, sideways, onward;
  flag aligned;
} Panel;

INLINE Panel open_panel(const GLOBAL Number *buffer, Index start, Index width, Index sideways,
                        Index onward) {
  Panel p;
  p.from = buffer + start;
  p.width = width;
  p.sideways = sideways;
  p.onward = onward;
  p.aligned = (start | (sideways == 1 ? onward : sideways)) % PACK == 0;
  return p;
}

/* Where in a slab the thread's pack `n` begins. */
INLINE void place_pack(const Panel *p, u32 n, u32 *i, u32 *k) {
  const u32 at = (THREAD + n * MAX_THREADS) * PACK;
  *i = p->sideways == 1 ? at % EDGE : at / GEMM_STAGE;
  *k = p->sideways == 1 ? at / EDGE : at % GEMM_STAGE;
}

/* Takes the next slab into registers, with zeros past the operand's width and the depth `left`. */
INLINE void load_slab(Panel *p, Index left, Pack *packs) {
  const flag whole = p->aligned && p->width >= EDGE && left >= GEMM_STAGE;
  UP_TO(n, LOADS) {
    u32 i, k;
    place_pack(p, n, &i, &k);
    const GLOBAL Number *from = p->from + (i * p->sideways + k * p->onward);
    if (whole) packs[n].all = *(const GLOBAL Wide0 *)from;
    else UP_TO(v, PACK) {
      const flag there = p->sideways == 1 ? i + v < p->width && k < left : i < p->width && k + v < left;
      packs[n].at[v] = there ? from[v] : 0;
    }
  }
  p->from += GEMM_STAGE * p->onward;
}

INLINE void store_slab(const Panel *p, const Pack *packs, SHARED_POINTER Number *slab) {
  UP_TO(n, LOADS) {
    u32 i, k;
    place_pack(p, n, &i, &k);
    if (p->sideways == 1) *(SHARED_POINTER Wide0 *)(slab + k * PITCH + i) = packs[n].all;
    else UP_TO(v, PACK) slab[(k + v) * PITCH + i] = packs[n].at[v];
  }
}

/* A thread's two packs are half a tile apart, so that a warp's reads meet in no bank. */
#define OWN(thread, v) ((v) / PACK * (EDGE / 2) + (thread)*PACK + (v) % PACK)

INLINE void multiply_slabs(const SHARED_POINTER Number *a, const SHARED_POINTER Number *b,
                           Number (*sums)[SHARE]) {
  UP_TO(k, GEMM_STAGE) {
    Pack column[2], row[2];
    UP_TO(h, 2) {
      column[h].all = *(const SHARED_POINTER Wide0 *)(a + k * PITCH + OWN(THREAD % SIDE, h * PACK));
      row[h].all = *(const SHARED_POINTER Wide0 *)(b + k * PITCH + OWN(THREAD / SIDE, h * PACK));
    }
    UP_TO(j, SHARE) UP_TO(i, SHARE)
      MULTIPLY_ADD(sums[j][i], column[i / PACK].at[i % PACK], row[j / PACK].at[j % PACK])
  }
}

KERNEL_FITTING(2) run(SIGNATURE) {
  ENTER
  SHARED ALIGNED(PACK_BYTES) Number slabs[2][2][GEMM_STAGE * PITCH];
  const Index rows = (Index)PARAM(P_ROWS), columns = (Index)PARAM(P_COLUMNS);
  const Index a_down = (Index)PARAM(P_A_DOWN), a_across = (Index)PARAM(P_A_ACROSS);
  const Index b_down = (Index)PARAM(P_B_DOWN), b_across = (Index)PARAM(P_B_ACROSS);
  const Index down = (rows - 1) / EDGE + 1, across = (columns - 1) / EDGE + 1;
  const Index top = OWN_UNIT % down * EDGE, left = OWN_UNIT / down % across * EDGE;
  const Index slice = OWN_UNIT / down / across, start = slice * (Index)PARAM(P_SLICE);
  Index depth = (Index)PARAM(P_DEPTH) - start;
  if (depth > (Index)PARAM(P_SLICE)) depth = (Index)PARAM(P_SLICE);

  Panel a = open_panel(b1, (Index)PARAM(1) + top * a_down + start * a_across, rows - top, a_down, a_across);
  Panel b = open_panel(b2, (Index)PARAM(2) + left * b_across + start * b_down, columns - left, b_across, b_down);
  Pack next_a[LOADS], next_b[LOADS];
  Number sums[SHARE][SHARE];
  UP_TO(j, SHARE) UP_TO(i, SHARE) sums[j][i] = 0;
  load_slab(&a, depth, next_a);
  load_slab(&b, depth, next_b);
  for (Index done = 0; done < depth; done += GEMM_STAGE) {
    const u32 buffer = done / GEMM_STAGE % 2;
    store_slab(&a, next_a, slabs[buffer][0]);
    store_slab(&b, next_b, slabs[buffer][1]);
    BARRIER();
    if (done + GEMM_STAGE < depth) {
      load_slab(&a, depth - done - GEMM_STAGE, next_a);
      load_slab(&b, depth - done - GEMM_STAGE, next_b);
    }
    multiply_slabs(slabs[buffer][0], slabs[buffer][1], sums);
  }

  UP_TO(j, SHARE) UP_TO(i, SHARE) {
    const Index row = top + OWN(THREAD % SIDE, i), column = left + OWN(THREAD / SIDE, j);
    if (row < rows && column < columns) ARRAY(0)[row + (column + slice * columns) * rows] = sums[j][i];
  }
}
