/*
** A map whose strided inputs have their neighbours along the second dimension. A block takes a
** square tile of the first two. It copies those inputs to shared memory, with neighbouring threads
** along the second dimension, and then computes with neighbouring threads along the first. So every
** access to global memory is coalesced. W_INNER and W_LENGTH are the two sizes.
*/

/* These keep their text for a strided stream in memory, or for any other. */
#define IF_STAGED(stride, source, yes, no) IF_##stride##_##source(yes, no)
#define IF_STRIDED_MEMORY(yes, no) yes
#define IF_STRIDED_COUNTER(yes, no) no
#define IF_CONTIGUOUS_MEMORY(yes, no) no
#define IF_CONTIGUOUS_COUNTER(yes, no) no
#define IF_CONSTANT_MEMORY(yes, no) no
#define IF_CONSTANT_COUNTER(yes, no) no

/* The spare column spreads each of the others over the banks. */
#define DECLARE_TILE(field, T, stride, source, k, buffer)                                          \
  IF_STAGED(stride, source, SHARED T tile_##field[TRANSPOSE_EDGE][TRANSPOSE_EDGE + 1];, )
#define READ_AHEAD(field, T, stride, source, k, buffer)                                            \
  IF_STAGED(stride, source, in[v].field = MEMORY(buffer, AT(stride, MEMORY, k, 0));, )
#define STAGE(field, T, stride, source, k, buffer)                                                 \
  IF_STAGED(stride, source, tile_##field[ROW(v)][lane] = in[v].field;, )
#define UNSTAGE(field, T, stride, source, k, buffer)                                               \
  in[v].field = IF_STAGED(stride, source, tile_##field[lane][ROW(v)],                              \
                          source(buffer, AT(stride, source, k, 0)));
#define WRITE(field, T, stride, source, k, buffer) MEMORY(buffer, AT(stride, MEMORY, k, 0)) = item.field;

/* A block has MAX_THREADS threads, so each takes this many rows of the tile. */
#define ROWS (TRANSPOSE_EDGE * TRANSPOSE_EDGE / MAX_THREADS)
#define ROW(v) (THREAD / TRANSPOSE_EDGE + (v) * (TRANSPOSE_EDGE / ROWS))
#define EACH_ROW(v) UNROLL for (u32 v = 0; v < ROWS; v++)

/* Moves a point, and tells whether it is still in the domain. */
INLINE flag advance(PARAMS, Point *p, u32 first, u32 second) {
  p->at[0] += first;
  p->at[1] += second;
  return p->at[0] < (Index)WORD(W_INNER) && p->at[1] < (Index)WORD(W_LENGTH);
}

INLINE Point find_corner(PARAMS, Index tile) {
  const Index height = (Index)WORD(W_INNER), width = (Index)WORD(W_LENGTH);
  const Index down = (height - 1) / TRANSPOSE_EDGE + 1, across = (width - 1) / TRANSPOSE_EDGE + 1;
  const Index column = tile / down, outer = column / across;
  return locate(ARGS, (outer * width + (column - outer * across) * TRANSPOSE_EDGE) * height +
                          (tile - column * down) * TRANSPOSE_EDGE);
}

KERNEL run(SIGNATURE) {
  ENTER
  INPUTS(DECLARE_TILE)
  const Point corner = find_corner(ARGS, (Index)WORD(W_FIRST) + BLOCK);
  const u32 lane = THREAD % TRANSPOSE_EDGE;
  Inputs in[ROWS];
  flag there[ROWS];
  int error = 0;
  EACH_ROW(v) {
    Point p = corner;
    there[v] = advance(ARGS, &p, ROW(v), lane);
    if (there[v]) { INPUTS(READ_AHEAD) }
  }
  EACH_ROW(v) if (there[v]) { INPUTS(STAGE) }
  BARRIER();
  EACH_ROW(v) {
    Point p = corner;
    there[v] = advance(ARGS, &p, lane, ROW(v));
    if (there[v]) { INPUTS(UNSTAGE) }
  }
  EACH_ROW(v) if (there[v]) {
    Point p = corner;
    Item item = {0};
    advance(ARGS, &p, lane, ROW(v));
    error = highest(error, element(ARGS, in[v], &item));
    OUTPUTS(WRITE)
  }
  LEAVE(error)
}
