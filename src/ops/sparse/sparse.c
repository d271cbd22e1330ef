/* A sparse array's node, which looks up an element. */
#include <inttypes.h>

#include "array/view.h"
#include "ops/make/make.h"
#include "ops/select/select.h"
#include "ops/sparse/pattern.h"

enum { MAX_BLOCK = 1 << 15 };

const char *const format_names[FORMATS] = {"dense", "vector", "csr", "csc", "coo", "bsr"};

int64_t scheme_rows(const Scheme *m) { return reduced_length(&m->shape, ~(Dims)2); }

int64_t scheme_cols(const Scheme *m) { return shape_size(&m->shape, 1); }

int64_t scheme_lines(const Scheme *m) {
  return (runs_down(m) ? scheme_cols(m) : scheme_rows(m)) / m->block;
}

int64_t scheme_span(const Scheme *m) {
  return (runs_down(m) ? scheme_rows(m) : scheme_cols(m)) / m->block;
}

static bool check_block(Context *cx, const Scheme *m) {
  if (m->block < 1 || m->block > MAX_BLOCK)
    return fail(cx, "block must be in 1..%d, not %" PRId64, MAX_BLOCK, m->block);
  return (m->shape.size[0] % m->block == 0 && scheme_cols(m) % m->block == 0) ||
         fail(cx, "block is %" PRId64 ", which does not divide both sizes of shape %s", m->block,
              shape_name(&m->shape).at);
}

bool scheme_fit(Context *cx, Scheme *m) {
  Shape *shape = &m->shape;
  if (shape->rank == 0) return fail(cx, "a sparse array needs at least one dimension");
  if (m->format == FORMAT_VECTOR && !shape_is_vector(shape))
    return fail(cx, "format \"vector\" does not suit shape %s; use \"csr\"", shape_name(shape).at);
  if (m->format == FORMAT_VECTOR) shape->rank = 1;
  else if (shape->rank == 1) *shape = (Shape){2, {shape->size[0], 1}};
  if (shape->rank > 2 && m->format != FORMAT_CSR)
    return fail(cx, "shape %s is a batch of matrices, so its format must be \"csr\", not \"%s\"",
                shape_name(shape).at, format_names[m->format]);
  return shape_check(cx, shape) && check_block(cx, m);
}

/* The node captures the parts in this order. */
Sparse sparse_of(const Array *x) {
  const Node *n = x->storage->node;
  const Operand *parts = n->operands + n->arity;
  Sparse s = {{x->storage->format, x->storage->block, n->shape},
              .indices = &parts[1].array,
              .values = &parts[2].array};
  *(s.scheme.format == FORMAT_COO ? &s.rows : &s.pointers) = &parts[0].array;
  return s;
}

typedef struct EntrySearch {
  Builder s;
  bool coo;
  int lines, indices, values; /* the captured parts; the first is the pointers or the rows */
  int line, index;            /* what is sought */
} EntrySearch;

/* Whether entry `at` is before the one sought (OP_LT), or is that one (OP_EQ). */
static int compare(EntrySearch *l, Op op, int at) {
  Builder *s = &l->s;
  int holds = build_op(s, op, build_index(s, l->indices, at), l->index);
  if (!l->coo) return holds;
  int row = build_index(s, l->lines, at);
  return arith_where(s->code, build_op(s, OP_EQ, row, l->line), holds,
                     build_op(s, op, row, l->line));
}

/* The first entry from `first` that is not before the one sought, or `end`. */
static int bisect(EntrySearch *l, int first, int end) {
  Builder *s = &l->s;
  int one = code_int(s->code, I64, 1), low = build_var(s, first), high = build_var(s, end);
  int loop = build_loop(s);
  build_while(s, loop, build_op(s, OP_LT, low, high));
  int middle = build_op(s, OP_SHR, build_op(s, OP_ADD, low, high), one);
  int before = compare(l, OP_LT, middle);
  build_set(s, low, arith_where(s->code, before, build_op(s, OP_ADD, middle, one), low));
  build_set(s, high, arith_where(s->code, before, high, middle));
  build_repeat(s, loop);
  return low;
}

/* Turns a row or a column into that of its block, and gives its offset there. */
static int enter_block(Builder *s, int *index, int block) {
  int one = code_int(s->code, I64, 1), from_zero = build_op(s, OP_SUB, *index, one);
  int before = build_op(s, OP_IDIV, from_zero, block);
  *index = build_op(s, OP_ADD, before, one);
  return build_op(s, OP_SUB, from_zero, build_op(s, OP_MUL, before, block));
}

static void look_up(EntrySearch *l, const Sparse *parts, int *value) {
  Builder *s = &l->s;
  const Type *type = parts->values->type;
  bool blocked = parts->scheme.block > 1;
  int one = code_int(s->code, I64, 1), block = build_integer(s, parts->scheme.block), stored[2];
  int down = blocked ? enter_block(s, &l->line, block) : 0;
  int across = blocked ? enter_block(s, &l->index, block) : 0;
  int end = l->coo ? build_integer(s, array_count(parts->indices) + 1)
                   : build_index(s, l->lines, build_op(s, OP_ADD, l->line, one));
  int at = bisect(l, l->coo ? one : build_index(s, l->lines, l->line), end);
  for (int k = 0; k < type->width; k++)
    value[k] = build_var(s, code_const(s->code, type->scalars[k], (Word){0}));
  int inside = build_if(s, build_op(s, OP_LT, at, end));
  int found = build_if(s, compare(l, OP_EQ, at));
  if (blocked) {
    at = build_op(s, OP_ADD, build_op(s, OP_MUL, build_op(s, OP_SUB, at, one), block), across);
    at = build_op(s, OP_ADD, build_op(s, OP_MUL, at, block), build_op(s, OP_ADD, down, one));
  }
  build_load(s, l->values, at, stored);
  for (int k = 0; !s->failed && k < type->width; k++) build_set(s, value[k], stored[k]);
  build_end(s, found);
  build_end(s, inside);
}

static Array *stacked_rows(Context *cx, const Shape *shape) {
  Shape column = reduced_shape(shape, 2);
  return array_broadcast(cx, make_range(cx, 1, 1, &column), shape);
}

/* The node is unstorable, and so are the copies that values take of it: they could be huge. */
Array *sparse_wrap(Context *cx, const Sparse *parts) {
  const Scheme *m = &parts->scheme;
  EntrySearch l;
  Builder *s = &l.s;
  if (!parts->values) return NULL;
  build_begin(s, cx);
  l.coo = m->format == FORMAT_COO;
  l.lines = build_capture(s, l.coo ? parts->rows : parts->pointers);
  l.indices = build_capture(s, parts->indices);
  l.values = build_capture(s, parts->values);
  int row = build_operand(s, stacked_rows(cx, &m->shape));
  int col = build_operand(s, array_counter(cx, &m->shape, &(Layout){1, {0, 1}}));
  l.line = runs_down(m) ? col : row;
  l.index = runs_down(m) ? row : col;
  int value[2];
  look_up(&l, parts, value);
  Array *x = build_map(s, parts->values->type, value, true);
  if (!x) return NULL;
  x->storage->source = x->storage->node->unstorable = true;
  x->storage->format = (uint8_t)m->format;
  x->storage->block = (int32_t)m->block;
  return x;
}
