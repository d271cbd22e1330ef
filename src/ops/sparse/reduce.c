/*
** Reductions of elementwise expressions over sparse arrays. Where none of those stores an entry,
** such an expression has one value for each element of the result: its background. So the stored
** entries are reduced, and the background is combined in as often as it occurs.
*/
#include "ops/sparse/reduce.h"

#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/select/select.h"
#include "ops/sort/methods.h"
#include "ops/sparse/merge.h"

enum {
  MAX_LEAVES = 8,
  SHORT_LINE = 1024 /* entries that one thread may add up in turn, within the bound on rounding */
};

typedef struct Split {
  Context *cx;
  const Shape *shape;
  Dims dims;
  Shape kept;
  int count;
  const Array *leaves[MAX_LEAVES]; /* the sparse arrays */
  Sparse all;                      /* the union of their patterns */
  const Array *slots;              /* for each entry of that, its linear index in the result */
} Split;

static int find_leaf(const Split *p, const Array *x) {
  int k = 0;
  while (k < p->count && p->leaves[k]->storage != x->storage) k++;
  return k;
}

/* Whether it is the same all along the reduced dimensions, as a mean is. */
static bool is_level(const Split *p, const Array *x) {
  for (int d = 0; x->storage && d < x->shape.rank; d++)
    if (p->dims >> d & 1 && x->shape.size[d] > 1 && x->layout.stride[d] != 0) return false;
  return true;
}

static bool survey(Split *p, const Array *x) {
  const Node *n = x->storage ? x->storage->node : NULL;
  if (is_sparse(x)) {
    int k = find_leaf(p, x);
    if (k == p->count && k < MAX_LEAVES) p->leaves[p->count++] = x;
    return k < MAX_LEAVES;
  }
  if (is_level(p, x)) return true;
  if (!n || !n->live || n->window || x->type != x->storage->type ||
      !shape_equal(&x->shape, &n->shape) || !layout_is_dense(&x->shape, &x->layout))
    return false;
  for (int k = 0; k < n->arity; k++)
    if (!survey(p, &n->operands[k].array)) return false;
  return true;
}

static bool split(Split *p, Context *cx, const Array *x, Dims dims) {
  *p = (Split){.cx = cx, .shape = &x->shape, .dims = dims, .kept = reduced_shape(&x->shape, dims)};
  return survey(p, x) && p->count > 0;
}

bool sparse_underlies(const Array *x, Dims dims) {
  Split p;
  return x && x->storage && x->storage->node && x->storage->node->live && array_count(x) > 0 &&
         split(&p, NULL, x, dims);
}

static const Array *find_slots(Split *p) {
  Context *cx = p->cx;
  if (p->slots) return p->slots;
  const Array *slots = array_broadcast(cx, make_range(cx, 1, 1, &p->kept), p->shape);
  slots = vector_gather(cx, slots, pattern_positions(cx, &p->all));
  return p->slots = array_compute(cx, slots, sparse_device(&p->all));
}

/* The expression at the stored entries, or else its background. */
static const Array *restate(Split *p, const Array *x, bool stored) {
  const Array *operands[MAX_OPERANDS];
  if (is_sparse(x) && !stored) return zero_of(p->cx, x->type);
  if (is_sparse(x))
    return p->count == 1 ? p->all.values : array_field(p->cx, p->all.values, find_leaf(p, x));
  if (is_level(p, x)) {
    bool varies = x->storage && shape_count(&p->kept) > 1;
    Array *level = array_temp(p->cx, x);
    if (level) level->shape = varies ? p->kept : (Shape){0};
    return stored && varies ? vector_gather(p->cx, level, find_slots(p)) : level;
  }
  const Node *n = x->storage->node;
  for (int k = 0; k < n->arity; k++) operands[k] = restate(p, &n->operands[k].array, stored);
  return node_repeat(p->cx, n, x->type, operands);
}

static bool unite(Split *p) {
  Field fields[MAX_LEAVES];
  p->all = sparse_of(p->leaves[0]);
  if (p->count == 1) return true;
  for (int k = 0; k < p->count; k++) fields[k] = (Field){NULL, p->leaves[k]->type};
  Formula zip = {.op = OP_ZIP, .type = type_tuple(p->cx, fields, p->count), .live = true};
  const Array *tuples = node_new(p->cx, &zip, p->leaves, p->count);
  return tuples && sparse_merge(p->cx, tuples->storage->node, zip.type, p->leaves, &p->all);
}

/* For each element of the result, the number of its run of entries or 0; and for each run, what it
   reduces to and its length. */
typedef struct ReducedRuns {
  const Array *numbers, *totals, *lengths;
} ReducedRuns;

static ReducedRuns reduce_whole(Split *p, const Array *x, const Operator *op) {
  Context *cx = p->cx;
  int64_t n = array_count(p->all.values);
  const Array *totals = n ? reduce(cx, restate(p, x, true), ALL_DIMS, op, NULL)
                          : array_new(cx, sparse_device(&p->all), op->value, &(Shape){1, {0}});
  return (ReducedRuns){integer_of(cx, n > 0), array_flatten(cx, totals),
                       make_range(cx, n, 0, &(Shape){1, {1}})};
}

/* Sorting by slot, where atomic updates would do, keeps the bits of a float sum repeatable. */
static ReducedRuns reduce_slots(Split *p, const Array *x, const Operator *op) {
  Context *cx = p->cx;
  Device *device = sparse_device(&p->all);
  const Shape *kept = &p->kept;
  const Array *slots = find_slots(p), *values = slots ? restate(p, x, true) : NULL;
  const Array *filled = keys_arrange(cx, device, &slots, &values) ? runs_keys(cx, slots) : NULL;
  if (!filled) return (ReducedRuns){0};
  const Array *numbers = array_reshape(
      cx, vector_full(cx, device, shape_count(kept), zero_of(cx, index_type(array_count(filled)))),
      kept);
  if (!vector_put(cx, numbers, filled, make_range(cx, 1, 1, &filled->shape), NULL))
    return (ReducedRuns){0};
  return (ReducedRuns){numbers, runs_reduce(cx, slots, values, op), runs_lengths(cx, slots)};
}

/* to = op(to, other), where `chosen`. */
static void combine(Builder *s, const Operator *op, int chosen, const int *to, const int *other) {
  int joined[MAX_WIDTH], width = op->value->width;
  for (int k = 0; k < width; k++) joined[k] = to[k];
  op->named->build(s->code, op->named->op, width, joined, other);
  for (int k = 0; k < width; k++)
    joined[k] = arith_where(s->code, chosen,
                            arith_convert(s->code, joined[k], op->value->scalars[k]), to[k]);
  for (int k = 0; k < width; k++) build_set(s, to[k], joined[k]);
}

/* For the lines that are not empty. */
static Array *fold_entries(Split *p, const Array *entries, const Operator *op) {
  Builder builder, *s = &builder;
  int total[MAX_WIDTH], next[MAX_WIDTH];
  if (!entries) return NULL;
  build_begin(s, p->cx);
  int values = build_capture(s, entries), end = build_operand(s, line_ends(p->cx, &p->all));
  int at = build_var(s, arith_convert(s->code, build_operand(s, line_starts(p->cx, &p->all)), I64));
  build_load(s, values, at, total);
  for (int k = 0; k < op->value->width; k++) total[k] = build_var(s, total[k]);
  int loop = build_loop(s);
  build_set(s, at, build_op(s, OP_ADD, at, code_int(s->code, I64, 1)));
  build_while(s, loop, build_op(s, OP_LT, at, end));
  build_load(s, values, at, next);
  combine(s, op, code_int(s->code, BOOL, true), total, next);
  build_repeat(s, loop);
  return build_map(s, op->value, total, true);
}

/* Along the lines of the format, the runs are already there. */
static ReducedRuns reduce_lines(Split *p, const Array *x, const Operator *op) {
  Context *cx = p->cx;
  const Array *lengths = array_binary(cx, OP_SUB, line_ends(cx, &p->all), line_starts(cx, &p->all));
  const Array *filled =
      array_reshape(cx, array_convert(cx, lengths, type_of(BOOL), true), &p->kept);
  return (ReducedRuns){array_binary(cx, OP_MUL, filled, make_range(cx, 1, 1, &p->kept)),
                       fold_entries(p, restate(p, x, true), op), lengths};
}

static ReducedRuns reduce_entries(Split *p, const Array *x, const Operator *op) {
  bool by_lines = p->dims == (runs_down(&p->all.scheme) ? 1 : 2);
  if (shape_count(&p->kept) == 1) return reduce_whole(p, x, op);
  if (by_lines && !lines_are_short(p->cx, &p->all, 1, SHORT_LINE, &by_lines))
    return (ReducedRuns){0};
  return by_lines ? reduce_lines(p, x, op) : reduce_slots(p, x, op);
}

/* Makes variables hold their element combined `times` times, by squaring. */
static void raise_to(Builder *s, const Operator *op, const int *element, int times) {
  int power[MAX_WIDTH], one = code_int(s->code, I64, 1);
  int left = build_var(s, build_op(s, OP_SUB, times, one));
  for (int k = 0; k < op->value->width; k++) power[k] = build_var(s, element[k]);
  int loop = build_loop(s), more = arith_convert(s->code, left, BOOL);
  build_while(s, loop, more);
  combine(s, op, arith_convert(s->code, build_op(s, OP_AND, left, one), BOOL), element, power);
  combine(s, op, more, power, power);
  build_set(s, left, build_op(s, OP_SHR, left, one));
  build_repeat(s, loop);
}

/* The operators that are left out here change nothing by repeating. */
static void repeat(Builder *s, const Operator *op, const int *element, int times) {
  Op kind = op->named->op;
  bool scales = kind == OP_ADD && !is_half(op->value);
  if (!scales && (kind == OP_ADD || kind == OP_MUL || kind == OP_XOR))
    raise_to(s, op, element, times);
  for (int k = 0; scales && k < op->value->width; k++) {
    Scalar type = op->value->scalars[k];
    int product = build_op(s, OP_MUL, element[k], arith_convert(s->code, times, type));
    build_set(s, element[k], arith_convert(s->code, product, type));
  }
}

static void load_into(Builder *s, const Array *x, int at, const int *variables) {
  int scalars[MAX_WIDTH];
  build_load(s, build_capture(s, x), at, scalars);
  for (int k = 0; !s->failed && k < x->type->width; k++) build_set(s, variables[k], scalars[k]);
}

/* The background is computed only where it occurs, as it may raise. */
static Array *complete(const Split *p, ReducedRuns runs, const Array *background,
                       const Operator *op) {
  Builder builder, *s = &builder;
  int value[MAX_WIDTH], total[MAX_WIDTH];
  if (!background) return NULL;
  build_begin(s, p->cx);
  int slot = build_operand(s, make_range(p->cx, 1, 1, &background->shape));
  int run = arith_convert(s->code, build_operand(s, runs.numbers), I64);
  int missing = build_var(s, build_integer(s, reduced_length(p->shape, p->dims)));
  for (int k = 0; k < op->value->width; k++) {
    value[k] = build_var(s, code_const(s->code, op->value->scalars[k], (Word){0}));
    total[k] = build_var(s, value[k]);
  }
  int stores = arith_convert(s->code, run, BOOL), branch = build_if(s, stores);
  load_into(s, runs.totals, run, total);
  int length = build_index(s, build_capture(s, runs.lengths), run);
  build_set(s, missing, build_op(s, OP_SUB, missing, length));
  build_end(s, branch);
  branch = build_if(s, arith_convert(s->code, missing, BOOL));
  load_into(s, background, slot, value);
  repeat(s, op, value, missing);
  combine(s, op, stores, value, total);
  for (int k = 0; k < op->value->width; k++) build_set(s, total[k], value[k]);
  build_end(s, branch);
  return build_map(s, op->value, total, true);
}

Array *sparse_reduce(Context *cx, const Array *x, Dims dims, const Operator *op) {
  Split p;
  if (!split(&p, cx, x, dims) || !unite(&p)) return NULL;
  ReducedRuns runs = reduce_entries(&p, x, op);
  if (!runs.numbers || !runs.totals || !runs.lengths) return NULL;
  const Array *background = array_broadcast(cx, restate(&p, x, false), &p.kept);
  return array_compute(cx, complete(&p, runs, background, op), sparse_device(&p.all));
}

/* The inverse of lines_first: each element's linear index there. */
static Array *line_order(Context *cx, const Shape *shape, Dims dims) {
  Layout layout = {.offset = 1};
  int64_t along = 1, across = reduced_length(shape, dims);
  for (int d = 0; d < shape->rank; d++) {
    int64_t *stride = dims >> d & 1 ? &along : &across;
    layout.stride[d] = *stride;
    *stride *= shape->size[d];
  }
  return array_counter(cx, shape, &layout);
}

/* The first or last element of the background is at an end of its line, or next to an entry. */
static Array *find_candidates(const Split *p) {
  Context *cx = p->cx;
  int64_t count = shape_count(p->shape), length = reduced_length(p->shape, p->dims);
  const Array *entries = array_compute(
      cx, vector_gather(cx, line_order(cx, p->shape, p->dims), pattern_positions(cx, &p->all)),
      sparse_device(&p->all));
  const Array *near = array_binary(cx, OP_ADD, entries, make_range(cx, -1, 1, &(Shape){2, {1, 3}}));
  near = array_apply(cx, OP_CLAMP,
                     (const Array *[]){near, integer_of(cx, 1), integer_of(cx, count)}, true);
  const Array *ends =
      array_counter(cx, &(Shape){2, {2, count / length}}, &(Layout){1, {length - 1, length}});
  const Array *parts[] = {array_flatten(cx, near), array_flatten(cx, ends)};
  if (!parts[0] || !parts[1]) return NULL;
  return sort_values(cx, array_cat(cx, parts, 2, 0), ALL_DIMS, (Ordering){0});
}

Array *sparse_choose(Context *cx, const Array *x, const Array *keys, Dims dims,
                     const Operator *op) {
  Split p;
  if (!keys || !arrays_place(cx, &x, 1) || !split(&p, cx, x, dims) || !unite(&p)) return NULL;
  const Array *candidates = find_candidates(&p);
  const Array *chosen = vector_gather(cx, lines_first(cx, keys, dims), candidates);
  const Array *slots =
      array_binary(cx, OP_IDIV, array_binary(cx, OP_SUB, candidates, integer_of(cx, 1)),
                   integer_of(cx, reduced_length(&x->shape, dims)));
  return chosen && slots ? array_reshape(cx, runs_reduce(cx, slots, chosen, op), &p.kept) : NULL;
}
