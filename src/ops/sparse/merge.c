/*
** Merging patterns: count each line's entries, scan the counts, and fill. A thread merges a line,
** so where lines are long, or the format has none, the keys are merged instead, cut into short
** lines.
*/
#include "ops/sparse/merge.h"

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/scan/scan.h"
#include "ops/select/select.h"
#include "ops/sort/sort.h"

enum {
  MAX_SPARSE_OPERANDS = 24,
  CPU_LONG_LINE = 1 << 14,
  GPU_LONG_LINE = 512,
  CPU_CUT = 1024, /* keys of each operand in a line, at most */
  GPU_CUT = 16,
  SMALL_FUNCTION = 64 /* instructions, which a kernel can afford to hold three times */
};

typedef struct SparseMerge {
  Context *cx;
  Device *device;
  const Node *node;
  const Array *const *operands;
  int count;
  Sparse sparse[MAX_SPARSE_OPERANDS]; /* the sparse operands, in the first one's format */
  Sparse out;
} SparseMerge;

static Closure closure_of(const Node *n, const Array **arrays) {
  for (int k = n->arity; k < n->count; k++) arrays[k - n->arity] = &n->operands[k].array;
  return (Closure){n->function, n->params, arrays, F64};
}

/* A node's numbers have been given their types. */
static const Array *operand_for(Context *cx, const Node *n, const Array *const *given, int k) {
  const Array *own = &n->operands[k].array;
  if (own->storage) return given[k];
  Array *number = array_number(cx, array_scalar(own), own->number);
  if (number) number->type = own->type;
  return number;
}

Array *node_repeat(Context *cx, const Node *n, const Type *type, const Array *const *given) {
  const Array *operands[MAX_OPERANDS], *arrays[MAX_CAPTURED];
  Closure c = closure_of(n, arrays);
  for (int k = 0; k < n->arity; k++) operands[k] = operand_for(cx, n, given, k);
  return node_new(cx, &(Formula){n->op, n->function ? &c : NULL, type, true, NULL}, operands,
                  n->arity);
}

/* What is left of a line, of an operand or of the result: entries first to last. */
typedef struct LineCursor {
  int first, last;
  int indices, values;
} LineCursor;

typedef struct Zipper {
  Builder s;
  const SparseMerge *m;
  bool fills;
  LineCursor in[MAX_SPARSE_OPERANDS], out; /* in counting, out.first is the count */
  int width, inputs[MAX_OPERANDS * 2], slots[MAX_SPARSE_OPERANDS];
} Zipper;

static int constant(Builder *s, int64_t v) { return code_int(s->code, I64, v); }

static LineCursor open_cursor(Builder *s, const Sparse *x) {
  int first = build_operand(s, line_starts(s->cx, x)), end = build_operand(s, line_ends(s->cx, x));
  LineCursor c = {.first = build_var(s, arith_convert(s->code, first, I64))};
  c.last = build_var(s, build_op(s, OP_SUB, end, constant(s, 1)));
  c.indices = build_capture(s, x->indices);
  c.values = build_capture(s, x->values);
  return c;
}

/* Lists the scalars that the node takes, leaving a slot for each sparse operand. */
static void open_inputs(Zipper *z) {
  const SparseMerge *m = z->m;
  for (int k = 0, next = 0; k < m->node->arity; k++) {
    z->s.own.full |= z->width + m->operands[k]->type->width > COUNT_OF(z->inputs);
    if (z->s.own.full) return;
    if (is_sparse(m->operands[k])) z->slots[next++] = z->width;
    int first = is_sparse(m->operands[k])
                    ? 0
                    : build_operand(&z->s, operand_for(m->cx, m->node, m->operands, k));
    for (int j = 0; j < m->operands[k]->type->width; j++) z->inputs[z->width++] = first + j;
  }
}

static void emit(Zipper *z, int at, int index) {
  Builder *s = &z->s;
  const Node *n = z->m->node;
  const Type *type = z->m->out.values->type;
  const Array *arrays[MAX_CAPTURED];
  Closure c = closure_of(n, arrays);
  int returned[MAX_WIDTH], results[MAX_WIDTH];
  if (s->failed || s->own.full) return;
  if (n->function) {
    build_call(s, &c, z->inputs, returned);
    typed_convert(s->code, (Typed){n->function->result, returned, NULL}, type, results);
  } else {
    Requirement r = node_operate(s->code, n, type, z->inputs, results);
    if (r.message) build_check(s, r.holds, r.message);
  }
  index = arith_convert(s->code, index, array_scalar(z->m->out.indices));
  build_store(s, z->out.indices, at, &index);
  build_store(s, z->out.values, at, results);
}

static void read_value(Zipper *z, int k, int at, int present) {
  Builder *s = &z->s;
  int value[2] = {0};
  build_load(s, z->in[k].values, at, value);
  for (int j = 0; !s->own.full && j < z->m->sparse[k].values->type->width; j++)
    z->inputs[z->slots[k] + j] =
        code_op(s->code, OP_KEEP, code_type(s->code, value[j]), present, value[j], 0);
}

typedef enum Step { FRONT, BACK, WARY /* at the front, where some lines may be used up */ } Step;

/* Takes the least index that is left, or the greatest, with no branch to mispredict. */
static void step(Zipper *z, Step kind) {
  Builder *s = &z->s;
  Op onward = kind == BACK ? OP_SUB : OP_ADD;
  int places[MAX_SPARSE_OPERANDS], heads[MAX_SPARSE_OPERANDS], next = 0;
  for (int k = 0; k < z->m->count; k++) {
    const LineCursor *c = &z->in[k];
    int left = build_op(s, OP_LE, c->first, c->last);
    places[k] = kind == BACK ? c->last : c->first;
    if (kind == WARY) places[k] = arith_where(s->code, left, places[k], constant(s, 1));
    heads[k] = build_index(s, c->indices, places[k]);
    if (kind == WARY) heads[k] = arith_where(s->code, left, heads[k], constant(s, INT64_MAX));
    next = k ? build_op(s, kind == BACK ? OP_MAX : OP_MIN, next, heads[k]) : heads[k];
  }
  for (int k = 0; k < z->m->count; k++) {
    int present = build_op(s, OP_EQ, heads[k], next);
    int cursor = kind == BACK ? z->in[k].last : z->in[k].first;
    if (z->fills) read_value(z, k, places[k], present);
    build_set(s, cursor, build_op(s, onward, cursor, arith_convert(s->code, present, I64)));
  }
  int out = z->fills && kind == BACK ? z->out.last : z->out.first;
  if (z->fills) emit(z, out, next);
  build_set(s, out, build_op(s, z->fills ? onward : OP_ADD, out, constant(s, 1)));
}

/* With OP_AND, whether every line has two entries left; with OP_OR, whether any has one. */
static int has_entries(Zipper *z, Op op) {
  int answer = 0;
  for (int k = 0; k < z->m->count; k++) {
    int has = build_op(&z->s, op == OP_AND ? OP_LT : OP_LE, z->in[k].first, z->in[k].last);
    answer = k ? build_op(&z->s, op, answer, has) : has;
  }
  return answer;
}

/* Each step waits for the loads of the one before, so a CPU works from both ends at once. */
static void zip_line(Zipper *z) {
  const Function *f = z->m->node->function;
  if (is_cpu(z->m->device) && !(z->fills && f && f->count > SMALL_FUNCTION)) {
    int loop = build_loop(&z->s);
    build_while(&z->s, loop, has_entries(z, OP_AND));
    step(z, FRONT);
    step(z, BACK);
    build_repeat(&z->s, loop);
  }
  int loop = build_loop(&z->s);
  build_while(&z->s, loop, has_entries(z, OP_OR));
  step(z, WARY);
  build_repeat(&z->s, loop);
}

static void begin_zip(Zipper *z, const SparseMerge *m, bool fills) {
  build_begin(&z->s, m->cx);
  z->m = m;
  z->fills = fills;
  z->width = 0;
  for (int k = 0; k < m->count; k++) z->in[k] = open_cursor(&z->s, &m->sparse[k]);
}

static Array *count_lines(const SparseMerge *m, const Type *type) {
  Zipper z;
  Context *cx = m->cx;
  int64_t n = array_count(m->sparse[0].pointers);
  const Array *counts = vector_full(cx, m->device, n, array_number(cx, *type->scalars, (Word){1}));
  begin_zip(&z, m, false);
  z.out.first = build_var(&z.s, constant(&z.s, 0));
  zip_line(&z);
  const Array *lengths = build_map(&z.s, type, &z.out.first, true);
  if (!array_write(cx, array_slice(cx, counts, 0, 1, n - 1, 1), lengths)) return NULL;
  return scan(cx, counts, LINEAR, &(Operator){combiner_of(OP_ADD), NULL, type, type, COMMUTES},
              NULL, false);
}

static bool fill_lines(const SparseMerge *m) {
  Zipper z;
  begin_zip(&z, m, true);
  z.out = open_cursor(&z.s, &m->out);
  open_inputs(&z);
  zip_line(&z);
  return build_run(&z.s);
}

/* A wary step reads entry 1 of a line that is used up, so there must be one. */
static bool pad_if_empty(const SparseMerge *m, Sparse *x) {
  if (array_count(x->indices) > 0) return true;
  x->indices = vector_full(m->cx, m->device, 1, zero_of(m->cx, x->indices->type));
  x->values = vector_full(m->cx, m->device, 1, zero_of(m->cx, x->values->type));
  return x->indices && x->values;
}

static bool merge_lines(SparseMerge *m, const Type *type) {
  int64_t most = 1;
  Word end;
  for (int k = 0; k < m->count; k++) {
    most += array_count(m->sparse[k].indices);
    if (!pad_if_empty(m, &m->sparse[k])) return false;
  }
  m->out.pointers = count_lines(m, index_type(most));
  if (!array_get(m->cx, m->out.pointers, array_count(m->sparse[0].pointers) - 1, &end))
    return false;
  Shape shape = shape_vector(end.i - 1);
  m->out.indices = array_new(m->cx, m->device, m->sparse[0].indices->type, &shape);
  m->out.values = array_new(m->cx, m->device, type, &shape);
  return m->out.indices && m->out.values && (end.i == 1 || fill_lines(m));
}

/* Gives each operand its keys as indices,
   and starts a line at every so many keys of any of them. */
static bool cut_keys(SparseMerge *m) {
  Context *cx = m->cx;
  const Array *samples[MAX_SPARSE_OPERANDS + 1] = {integer_of(cx, INT64_MAX)};
  int64_t cut = is_cpu(m->device) ? CPU_CUT : GPU_CUT;
  for (int k = 0; k < m->count; k++) {
    Sparse *x = &m->sparse[k];
    int64_t n = ceil_div(array_count(x->values), cut);
    x->indices = array_compute(cx, pattern_keys(cx, x), m->device);
    if (!samples[0] || !(samples[k + 1] = array_slice(cx, x->indices, 0, 0, n, cut))) return false;
  }
  const Array *starts =
      sort_values(cx, array_cat(cx, samples, m->count + 1, 0), ALL_DIMS, (Ordering){0});
  for (int k = 0; starts && k < m->count; k++) {
    Sparse *x = &m->sparse[k];
    x->pointers = array_copy(cx, search_sorted(cx, x->indices, starts, false, (Ordering){0}));
    if (!x->pointers) return false;
  }
  return starts != NULL;
}

static bool has_short_lines(const SparseMerge *m, bool *answer) {
  return lines_are_short(m->cx, m->sparse, m->count,
                         is_cpu(m->device) ? CPU_LONG_LINE : GPU_LONG_LINE, answer);
}

static bool add_sparse_operand(SparseMerge *m, const Array *x) {
  const Scheme *first = &m->sparse[0].scheme;
  if (m->count == MAX_SPARSE_OPERANDS)
    return fail(m->cx, "at most %d operands may be sparse; combine some first",
                MAX_SPARSE_OPERANDS);
  if (m->count && (x->storage->format != first->format || x->storage->block != first->block))
    x = sparse_convert(m->cx, x, first->format, first->block);
  if (x) m->sparse[m->count++] = sparse_of(x);
  return x != NULL;
}

static bool shares_pattern(const SparseMerge *m) {
  for (int k = 1; k < m->count; k++)
    if (m->sparse[k].indices->storage != m->sparse[0].indices->storage) return false;
  return true;
}

static bool map_values(SparseMerge *m, const Type *type) {
  const Array *operands[MAX_OPERANDS];
  for (int k = 0, next = 0; k < m->node->arity; k++)
    operands[k] = is_sparse(m->operands[k]) ? m->sparse[next++].values : m->operands[k];
  m->out.values = array_compute(m->cx, node_repeat(m->cx, m->node, type, operands), m->device);
  return m->out.values != NULL;
}

static bool merge(SparseMerge *m, const Type *type) {
  bool by_lines;
  if (shares_pattern(m)) return map_values(m, type);
  if (!has_short_lines(m, &by_lines)) return false;
  if (by_lines) return merge_lines(m, type);
  return cut_keys(m) && merge_lines(m, type) && pattern_from_keys(m->cx, &m->out, m->out.indices);
}

bool sparse_merge(Context *cx, const Node *node, const Type *type, const Array *const *operands,
                  Sparse *result) {
  SparseMerge m = {.cx = cx, .node = node, .operands = operands};
  for (int k = 0; k < node->arity; k++)
    if (is_sparse(operands[k]) && !add_sparse_operand(&m, operands[k])) return false;
  m.out = m.sparse[0];
  m.device = sparse_device(&m.out);
  if (!merge(&m, type)) return false;
  *result = m.out;
  return true;
}
