#include "array/position.h"

#include "ir/arith.h"

enum { SEARCH_DEPTH = 8 };

int routine_param(const PlanRoutine *b, Scalar type, Word w) {
  return code_form(b->code, OP_PARAM, type, plan_param(b->plan, w), 0, 0);
}

static int integer(const PlanRoutine *b, int64_t v) {
  return routine_param(b, I64, (Word){.i = v});
}

static int field(const PlanRoutine *b, Scalar type, const int64_t *source) {
  return code_form(b->code, OP_PARAM, type, plan_field(b->plan, source), 0, 0);
}

static bool is_constant(const Shape *domain, const Layout *l) {
  for (int d = 0; d < domain->rank; d++)
    if (l->stride[d]) return false;
  return true;
}

int position_value(const PlanRoutine *b, const Position *p) {
  if (p->value != AFFINE) return p->value;
  if (!has_streams(b)) return integer(b, p->layout.offset);
  return code_form(b->code, OP_INPUT, I64, plan_input(b->plan, I64, NO_BUFFER, &p->layout), 0, 0);
}

/* sum += factor * term */
static void accumulate(const Shape *domain, Layout *sum, const Layout *term, int64_t factor) {
  sum->offset += factor * term->offset;
  for (int d = 0; d < domain->rank; d++) sum->stride[d] += factor * term->stride[d];
}

/* Finds an integer instruction's value as an affine function of the domain's indices. */
static bool find_affine(const PlanRoutine *b, int value, int depth, Layout *l) {
  const Ins *ins = &b->code->at[value];
  const Shape *domain = &b->plan->domain;
  Layout x, y;
  *l = (Layout){0};
  if (!is_integer(ins->type) || depth == 0) return false;
  if (ins->op == OP_CONST || ins->op == OP_PARAM) {
    l->offset = ins->op == OP_CONST ? ins_word(ins).i : (int64_t)b->plan->params[ins->n];
    return true;
  }
  if (ins->op == OP_INPUT && has_streams(b) && b->plan->streams[ins->n].buffer == NO_BUFFER) {
    *l = b->plan->streams[ins->n].layout;
    return true;
  }
  if (ins->type != I64 || (ins->op != OP_ADD && ins->op != OP_SUB && ins->op != OP_MUL))
    return false;
  if (!find_affine(b, ins->arg[0], depth - 1, &x) || !find_affine(b, ins->arg[1], depth - 1, &y))
    return false;
  if (ins->op != OP_MUL) *l = x;
  if (ins->op != OP_MUL) accumulate(domain, l, &y, ins->op == OP_ADD ? 1 : -1);
  else if (is_constant(domain, &x)) accumulate(domain, l, &y, x.offset);
  else if (is_constant(domain, &y)) accumulate(domain, l, &x, y.offset);
  else return false;
  return true;
}

static bool find_span(const PlanRoutine *b, int value, Layout *l, Span *span) {
  return find_affine(b, value, SEARCH_DEPTH, l) && layout_span(&b->plan->domain, l, span);
}

void routine_check(const PlanRoutine *b, int value, const char *message) {
  Layout l;
  Span span;
  if (find_span(b, value, &l, &span) && (span.low > 0 || span.high < 0)) return;
  code_check(b->code, value, plan_site(b->plan, (ErrorSite){.message = message}));
}

/* Adds `index` strides to `sum`. Compilers do better for knowing that a stride is 1. */
static int step(const PlanRoutine *b, int sum, int index, const int64_t *stride) {
  if (*stride != 1) index = arith_binary(b->code, OP_MUL, index, field(b, I64, stride));
  return arith_binary(b->code, OP_ADD, sum, index);
}

Position position_through(const PlanRoutine *b, const Position *at, const Shape *shape,
                          const Layout *layout) {
  Position p = {AFFINE, {0}};
  if (at->value == AFFINE &&
      layout_compose(&b->plan->domain, &at->layout, shape, layout, &p.layout))
    return p;
  Shape merged = *shape;
  Layout l = *layout;
  layouts_merge(&merged, (Layout *[]){&l}, 1);
  int rest = position_value(b, at);
  p.value = integer(b, l.offset);
  for (int d = 0; d + 1 < merged.rank; d++) {
    int size = integer(b, merged.size[d]);
    int next = arith_binary(b->code, OP_IDIV, arith_convert(b->code, rest, U64),
                            arith_convert(b->code, size, U64));
    next = arith_convert(b->code, next, I64);
    p.value = step(b, p.value,
                   arith_binary(b->code, OP_SUB, rest, arith_binary(b->code, OP_MUL, next, size)),
                   &l.stride[d]);
    rest = next;
  }
  p.value = step(b, p.value, rest, &l.stride[merged.rank - 1]);
  return p;
}

/* `index` counts from 0. */
static void check_index(const PlanRoutine *b, int index, const int64_t *size, ErrorSite site) {
  int end = field(b, U64, size);
  int inside = arith_binary(b->code, OP_LT, arith_convert(b->code, index, U64), end);
  code_check_values(b->code, inside, plan_site(b->plan, site), &index, 1);
}

/* An index that stays in range goes into the affine part, and any other is checked and added. */
static Position subscript(const PlanRoutine *b, const int *indices, const Shape *shape,
                          const Layout *layout, bool whole, const char *message) {
  Position affine = {AFFINE, {.offset = layout->offset}};
  bool known[MAX_DIMS], all = true;
  for (int d = 0; d < shape->rank; d++) {
    Layout l;
    Span span;
    known[d] = find_span(b, indices[d], &l, &span) && span.low >= 1 && span.high <= shape->size[d];
    if (known[d]) accumulate(&b->plan->domain, &affine.layout, &l, layout->stride[d]);
    if (known[d]) affine.layout.offset -= layout->stride[d];
    all &= known[d];
    whole &= !known[d];
  }
  if (all) return affine;
  bool constant = is_constant(&b->plan->domain, &affine.layout);
  Position p = {whole      ? code_int(b->code, I64, 0)
                : constant ? integer(b, affine.layout.offset)
                           : position_value(b, &affine),
                {0}};
  for (int d = 0; d < shape->rank; d++) {
    if (known[d]) continue;
    int index = arith_binary(b->code, OP_SUB, indices[d], code_int(b->code, I64, 1));
    if (message)
      check_index(b, index, &shape->size[d],
                  (ErrorSite){message, shape->rank > 1 ? d + 1 : LINEAR_INDEX, shape->size[d], 0});
    p.value = step(b, p.value, index, &layout->stride[d]);
  }
  return p;
}

Position position_indexed(const PlanRoutine *b, const int *indices, int count, const Shape *shape,
                          const Layout *layout, bool whole, const char *message) {
  if (count == shape->rank) return subscript(b, indices, shape, layout, whole, message);
  Shape flat = shape_vector(shape_count(shape));
  Position linear = subscript(b, indices, &flat, &(Layout){0, {1}}, true, message);
  return position_through(b, &linear, shape, layout);
}
