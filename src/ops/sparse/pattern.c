/* Between the parts of each format, coordinates and keys. */
#include "ops/sparse/pattern.h"

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/scan/scan.h"
#include "ops/select/select.h"
#include "ops/sort/sort.h"

const Type *index_type(int64_t most) { return type_of(most < INT32_MAX ? I32 : I64); }

Array *vector_full(Context *cx, Device *device, int64_t n, const Array *element) {
  return array_compute(cx, array_broadcast(cx, element, &(Shape){1, {n}}), device);
}

Array *vector_store(Context *cx, Device *device, const Array *x, const Type *type) {
  return array_compute(cx, array_convert(cx, array_flatten(cx, x), type, true), device);
}

Array *vector_gather(Context *cx, const Array *x, const Array *indices) {
  Builder s;
  int scalars[MAX_WIDTH];
  if (!x) return NULL;
  build_begin(&s, cx);
  int at = arith_convert(s.code, build_operand(&s, indices), I64);
  build_load(&s, build_capture(&s, x), at, scalars);
  return build_map(&s, x->type, scalars, true);
}

bool vector_put(Context *cx, const Array *to, const Array *indices, const Array *values,
                const Array *chosen) {
  Builder s;
  int scalars[MAX_WIDTH];
  if (!to) return false;
  build_begin(&s, cx);
  int at = arith_convert(s.code, build_operand(&s, indices), I64);
  build_operands(&s, array_convert(cx, values, to->type, true), scalars);
  int branch = chosen ? build_if(&s, build_operand(&s, chosen)) : 0;
  build_store(&s, build_capture(&s, to), at, scalars);
  if (chosen) build_end(&s, branch);
  return build_run(&s);
}

int build_index(Builder *s, int array, int at) {
  int index;
  build_load(s, array, at, &index);
  return arith_convert(s->code, index, I64);
}

static Array *apply(Context *cx, Op op, const Array *x, int64_t number) {
  return array_binary(cx, op, x, integer_of(cx, number));
}

/* major * size + minor */
static Array *join(Context *cx, const Array *major, int64_t size, const Array *minor) {
  return array_binary(cx, OP_ADD, apply(cx, OP_MUL, major, size), minor);
}

/* `n` numbers that start at 1, and step up to each chosen mark at its place. Pointers and the lines
   of the entries are both so, and making one from the other this way takes no search. */
static Array *staircase(Context *cx, int64_t n, const Type *type, const Array *places,
                        const Array *marks, const Array *chosen) {
  if (!chosen) return NULL;
  Array *steps =
      vector_full(cx, array_device(chosen), n, array_number(cx, *type->scalars, (Word){1}));
  Operator highest = {combiner_of(OP_MAX), NULL, type, type, COMMUTES};
  return vector_put(cx, steps, places, marks, chosen)
             ? scan(cx, steps, LINEAR, &highest, NULL, false)
             : NULL;
}

Array *line_starts(Context *cx, const Sparse *s) {
  return array_slice(cx, s->pointers, 0, 0, array_count(s->pointers) - 1, 1);
}

Array *line_ends(Context *cx, const Sparse *s) {
  return array_slice(cx, s->pointers, 0, 1, array_count(s->pointers) - 1, 1);
}

bool lines_are_short(Context *cx, const Sparse *all, int count, int64_t limit, bool *answer) {
  const Scheme *m = &all->scheme;
  const Array *lengths = integer_of(cx, 0);
  Word longest;
  *answer = m->format != FORMAT_COO && m->block == 1;
  if (!*answer || scheme_lines(m) == 0 || scheme_span(m) <= limit) return true;
  for (const Sparse *s = all; s < all + count; s++)
    lengths = array_binary(cx, OP_MAX, lengths,
                           array_binary(cx, OP_SUB, line_ends(cx, s), line_starts(cx, s)));
  if (!array_get(cx, reduce_with(cx, lengths, ALL_DIMS, OP_MAX), 0, &longest)) return false;
  *answer = longest.i <= limit;
  return true;
}

static const Array *expand(Context *cx, const Sparse *s) {
  int64_t lines = scheme_lines(&s->scheme);
  if (s->rows) return s->rows;
  if (lines == 1) return make_range(cx, 1, 0, &s->indices->shape);
  const Array *starts = line_starts(cx, s);
  return staircase(cx, array_count(s->indices), index_type(lines), starts,
                   make_range(cx, 1, 1, &(Shape){1, {lines}}),
                   array_binary(cx, OP_LT, starts, line_ends(cx, s)));
}

static Array *compress(Context *cx, const Array *lines, int64_t count) {
  if (!lines) return NULL;
  int64_t n = array_count(lines);
  const Array *next = make_range(cx, 2, 1, &lines->shape);
  const Array *changes =
      array_binary(cx, OP_NE, lines, vector_gather(cx, lines, apply(cx, OP_MIN, next, n)));
  return staircase(cx, count + 1, index_type(n + 1), apply(cx, OP_ADD, lines, 1), next,
                   array_binary(cx, OP_OR, changes, apply(cx, OP_GT, next, n)));
}

/* From the rows (d = 0) or the columns of blocks to those of their values. */
static Array *open_blocks(Context *cx, const Array *blocks, int64_t block, int d) {
  if (!blocks) return NULL;
  Box box = box_of(&(Shape){3, {block, block, array_count(blocks)}});
  blocks = array_reshape(cx, blocks, &(Shape){3, {1, 1, array_count(blocks)}});
  return array_flatten(cx, join(cx, apply(cx, OP_SUB, blocks, 1), block, make_axis(cx, &box, d)));
}

bool sparse_coordinates(Context *cx, const Sparse *s, const Array **rows, const Array **cols) {
  const Scheme *m = &s->scheme;
  *(runs_down(m) ? cols : rows) = expand(cx, s);
  *(runs_down(m) ? rows : cols) = s->indices;
  if (m->block > 1) *rows = open_blocks(cx, *rows, m->block, 0);
  if (m->block > 1) *cols = open_blocks(cx, *cols, m->block, 1);
  return *rows && *cols;
}

Array *pattern_encode(Context *cx, const Scheme *m, const Array *rows, const Array *cols) {
  int64_t block = m->block;
  const Array *line = apply(cx, OP_SUB, runs_down(m) ? cols : rows, 1);
  const Array *index = apply(cx, OP_SUB, runs_down(m) ? rows : cols, 1);
  if (block == 1) return join(cx, line, scheme_span(m), index);
  const Array *columns = join(cx, apply(cx, OP_IDIV, line, block), scheme_cols(m), index);
  return join(cx, columns, block, apply(cx, OP_MOD, line, block));
}

Array *pattern_keys(Context *cx, const Sparse *s) {
  const Array *rows, *cols;
  return sparse_coordinates(cx, s, &rows, &cols) ? pattern_encode(cx, &s->scheme, rows, cols)
                                                 : NULL;
}

Array *pattern_positions(Context *cx, const Sparse *s) {
  const Array *rows, *cols;
  const Shape *shape = &s->scheme.shape;
  int64_t height = shape->size[0];
  if (!sparse_coordinates(cx, s, &rows, &cols)) return NULL;
  cols = apply(cx, OP_SUB, cols, 1);
  if (shape->rank <= 2) return join(cx, cols, height, rows);
  const Array *matrices = apply(cx, OP_IDIV, apply(cx, OP_SUB, rows, 1), height);
  return join(cx, join(cx, matrices, shape->size[1] - 1, cols), height, rows);
}

/* The keys are those of the indices, so for BSR they count blocks. */
static bool decode(Context *cx, Sparse *s, const Array *keys) {
  int64_t count = scheme_lines(&s->scheme), span = scheme_span(&s->scheme);
  Device *device = keys ? array_device(keys) : NULL;
  const Array *lines = vector_store(
      cx, device, apply(cx, OP_ADD, apply(cx, OP_IDIV, keys, span), 1), index_type(count));
  s->indices = vector_store(cx, device, apply(cx, OP_ADD, apply(cx, OP_MOD, keys, span), 1),
                            index_type(span));
  s->rows = s->scheme.format == FORMAT_COO ? lines : NULL;
  s->pointers = s->scheme.format == FORMAT_COO ? NULL : compress(cx, lines, count);
  return s->indices && (s->rows || s->pointers);
}

bool pattern_from_keys(Context *cx, Sparse *s, const Array *keys) {
  int64_t area = s->scheme.block * s->scheme.block;
  if (keys && area > 1)
    keys = apply(cx, OP_IDIV, array_slice(cx, keys, 0, 0, array_count(keys) / area, area), area);
  return decode(cx, s, keys);
}

/* Pads the values to whole blocks, and gives the keys of those. */
static const Array *fill_blocks(Context *cx, Sparse *s, const Array *keys) {
  int64_t area = s->scheme.block * s->scheme.block;
  const Array *own = apply(cx, OP_IDIV, keys, area), *blocks = runs_keys(cx, own);
  if (!blocks) return NULL;
  const Array *padded =
      vector_full(cx, array_device(keys), array_count(blocks) * area, zero_of(cx, s->values->type));
  const Array *before = apply(cx, OP_SUB, search_sorted(cx, blocks, own, false, (Ordering){0}), 1);
  const Array *at = join(cx, before, area, apply(cx, OP_ADD, apply(cx, OP_MOD, keys, area), 1));
  if (!vector_put(cx, padded, at, s->values, NULL)) return NULL;
  s->values = padded;
  return blocks;
}

Array *sparse_from_keys(Context *cx, const Scheme *m, const Array *keys, const Array *values) {
  Sparse s = {*m, .values = values};
  if (!keys || !values) return NULL;
  if (m->block > 1) keys = fill_blocks(cx, &s, keys);
  return decode(cx, &s, keys) ? sparse_wrap(cx, &s) : NULL;
}
