/* The loops of small array statements, over the elements of an expression's arrays. */
#include "lua/program/nest.h"

#include <string.h>

Nest *nest_over(Translator *t, Value array) {
  Nest *n = ARENA_NEW(&t->arena, Nest, 1);
  n->rank = descriptor_kind(array).rank;
  for (int d = 0; d < n->rank; d++) n->sizes[d] = descriptor_size(t, array, d);
  return n;
}

int nest_count(Translator *t, const Nest *n) {
  int count = n->rank ? n->sizes[0] : emit_integer(t, 1);
  for (int d = 1; d < n->rank; d++) count = emit_op(t, OP_MUL, count, n->sizes[d]);
  return count;
}

/* A dimension of size 1 stretches. */
Cursor nest_cursor(Translator *t, const Nest *n, Value array, bool writes) {
  Cursor c = {descriptor_kind(array).type->scalars[0], .start = descriptor_start(t, array, writes)};
  for (int d = 0; d < n->rank; d++) {
    int size = descriptor_size(t, array, d), zero = emit_integer(t, 0);
    int stride =
        d < descriptor_kind(array).rank ? descriptor_part(t, array, ARRAY_STRIDES + d) : zero;
    bool single = size == emit_integer(t, 1);
    c.strides[d] =
        single ? zero : logic_where(t, emit_op(t, OP_EQ, size, n->sizes[d]), stride, zero);
  }
  return c;
}

Cursor nest_packed(Translator *t, const Nest *n, Scalar type, int start) {
  Cursor c = {type, .start = start};
  for (int d = 0; d < n->rank; d++)
    c.strides[d] = d ? emit_op(t, OP_MUL, c.strides[d - 1], n->sizes[d - 1]) : emit_integer(t, 1);
  return c;
}

Cursor nest_scratch(Translator *t, const Nest *n, Scalar type) {
  int size = emit_integer(t, scalar_size(type));
  return nest_packed(t, n, type, memory_call(t, HOST_SCRATCH, size, size));
}

int nest_can_read(Translator *t, Value term) {
  int can = YES;
  for (int k = 0; is_expression(term) && k < op_info[expression_operator(t, term)].arity; k++)
    can = logic_and(t, can, nest_can_read(t, expression_operand(t, term, k)));
  if (!is_term(term) || is_expression(term)) return can;
  int vast = memory_peek(t, emit_add(t, descriptor_part(t, term, ARRAY_OWNER), OWNER_VAST));
  return emit_op(t, OP_EQ, vast, emit_integer(t, 0));
}

void nest_read(Translator *t, Nest *n, Value term) {
  if (!is_term(term)) return;
  if (is_expression(term)) {
    for (int k = 0; k < op_info[expression_operator(t, term)].arity; k++)
      nest_read(t, n, expression_operand(t, term, k));
    return;
  }
  n->cursors[n->count++] = nest_cursor(t, n, term, false);
  int placed = memory_peek(t, emit_add(t, descriptor_part(t, term, ARRAY_OWNER), OWNER_PLACED));
  n->placed = logic_or(t, n->placed, emit_op(t, OP_NE, placed, emit_integer(t, 0)));
}

static bool is_fixed(Translator *t, const Cursor *c) { return c->strides[0] == emit_integer(t, 0); }

static int place_of(Translator *t, const Nest *n, const Cursor *c) {
  int place = c->start;
  for (int d = n->rank - 1; d >= 0; d--) {
    int stride = d == 0 && n->unit && !is_fixed(t, c) ? emit_integer(t, 1) : c->strides[d];
    place = emit_op(t, OP_ADD, place, emit_op(t, OP_MUL, n->indices[d], stride));
  }
  return place;
}

static int load(Translator *t, const Nest *n, const Cursor *c) {
  return emit_form(t, OP_LOAD, c->type, c->type, place_of(t, n, c), 0);
}

static void store(Translator *t, const Nest *n, const Cursor *c, int element) {
  emit_form(t, OP_STORE, c->type, c->type, place_of(t, n, c), emit_convert(t, element, c->type));
}

static int element_of(Translator *t, Nest *n, Value term) {
  int elements[MAX_OPERANDS_OF_OP] = {0};
  if (!is_expression(term)) return load(t, n, &n->cursors[n->next++]);
  for (int k = 0; k < op_info[expression_operator(t, term)].arity; k++) {
    Value operand = expression_operand(t, term, k);
    if (is_term(operand)) elements[k] = element_of(t, n, operand);
  }
  return expression_element(t, term, elements);
}

static int look_up(Translator *t, const Lookup *l, int index) {
  int at = emit_add(t, emit_convert(t, index, I64), -1);
  int misses = emit_op(t, OP_GE, emit_convert(t, at, U64), emit_convert(t, l->size, U64));
  emit_set(t, l->misses, emit_op(t, OP_ADD, l->misses, emit_convert(t, misses, I64)));
  at = emit_op(t, OP_MUL, logic_where(t, misses, emit_integer(t, 0), at), l->stride);
  return emit_form(t, OP_LOAD, l->type, l->type, emit_op(t, OP_ADD, l->start, at), 0);
}

/* The loops of dimensions `d` and below, none of which is empty. */
static void fill(Translator *t, Nest *n, int d, Sink to, Source from) {
  if (d < 0) {
    n->next = 0;
    int element = from.cursor       ? load(t, n, from.cursor)
                  : from.expression ? element_of(t, n, from.expression)
                                    : from.scalar;
    if (from.lookup) element = look_up(t, from.lookup, element);
    if (to.cursor) store(t, n, to.cursor, element);
    else
      emit_set(t, to.sum,
               emit_op(t, OP_ADD, to.sum, emit_convert(t, element, emitted_type(t, to.sum))));
    return;
  }
  int last = emit_add(t, n->sizes[d], -1), done = emit_target(t);
  int again = emit_form(t, OP_TARGET, BOOL, d == 0 && n->unit ? INDEPENDENT_LOOP : 0, 0, 0);
  n->indices[d] = emit_var(t, I64);
  emit_set(t, n->indices[d], emit_integer(t, 0));
  emit_label(t, again);
  fill(t, n, d - 1, to, from);
  emit_unless(t, emit_op(t, OP_LT, n->indices[d], last), done);
  emit_set(t, n->indices[d], emit_add(t, n->indices[d], 1));
  emit_unless(t, NO, again);
  emit_label(t, done);
}

static int is_unit(Translator *t, const Cursor *c) {
  return !c || is_fixed(t, c) ? YES : emit_op(t, OP_EQ, c->strides[0], emit_integer(t, 1));
}

static int follows_on(Translator *t, const Cursor *c, int d, int span) {
  return !c ? YES : emit_op(t, OP_EQ, c->strides[d], is_fixed(t, c) ? c->strides[0] : span);
}

/* Rows that follow on from each other in every array are taken as one. Short rows of a constant
   length are left as they are, unless that too is a constant. */
static void join_rows(Translator *t, Nest *n, Sink to, Source from) {
  for (int d = 1, joins = YES; d < n->rank; d++) {
    int span = n->sizes[0];
    joins = logic_and(t, joins, follows_on(t, to.cursor, d, span));
    joins = logic_and(t, joins, follows_on(t, from.cursor, d, span));
    for (int k = 0; from.expression && k < n->count; k++)
      joins = logic_and(t, joins, follows_on(t, &n->cursors[k], d, span));
    if (joins != YES && code_is_const(&t->code, span)) return;
    n->sizes[0] = logic_where(t, joins, emit_op(t, OP_MUL, span, n->sizes[d]), span);
    n->sizes[d] = logic_where(t, joins, emit_integer(t, 1), n->sizes[d]);
  }
}

static void fill_as(Translator *t, Nest *n, int condition, bool unit, Sink to, Source from) {
  if (condition == NO || !t->alive) return;
  int done = emit_target(t), sizes[MAX_DIMS];
  emit_unless(t, condition, done);
  n->unit = unit;
  memcpy(sizes, n->sizes, sizeof sizes);
  if (unit) join_rows(t, n, to, from);
  fill(t, n, n->rank - 1, to, from);
  memcpy(n->sizes, sizes, sizeof sizes);
  emit_label(t, done);
}

/* Only loops that are known to be contiguous are vectorised, so those get a copy of their own. */
void nest_fill(Translator *t, Nest *n, int condition, Sink to, Source from) {
  condition = logic_and(t, condition, emit_op(t, OP_GT, nest_count(t, n), emit_integer(t, 0)));
  int unit = n->rank ? logic_and(t, is_unit(t, to.cursor), is_unit(t, from.cursor)) : NO;
  for (int k = 0; from.expression && k < n->count; k++)
    unit = logic_and(t, unit, is_unit(t, &n->cursors[k]));
  fill_as(t, n, logic_and(t, condition, unit), true, to, from);
  fill_as(t, n, logic_and(t, condition, logic_not(t, unit)), false, to, from);
}

static void find_span(Translator *t, const Nest *n, const Cursor *c, int *low, int *high) {
  int zero = emit_integer(t, 0);
  *low = *high = c->start;
  for (int d = 0; d < n->rank; d++) {
    int reach = emit_op(t, OP_MUL, emit_add(t, n->sizes[d], -1), c->strides[d]);
    *low = emit_op(t, OP_ADD, *low, emit_op(t, OP_MIN, reach, zero));
    *high = emit_op(t, OP_ADD, *high, emit_op(t, OP_MAX, reach, zero));
  }
}

int nest_may_clash(Translator *t, const Nest *n, const Cursor *to) {
  int clashes = NO, low, high, from_low, from_high;
  find_span(t, n, to, &low, &high);
  for (const Cursor *c = n->cursors; c < n->cursors + n->count; c++) {
    if (c->type != to->type) continue;
    int same = emit_op(t, OP_EQ, c->start, to->start);
    for (int d = 0; d < n->rank; d++)
      same = logic_and(t, same, emit_op(t, OP_EQ, c->strides[d], to->strides[d]));
    find_span(t, n, c, &from_low, &from_high);
    int meets = logic_and(t, emit_op(t, OP_LE, from_low, high), emit_op(t, OP_LE, low, from_high));
    clashes = logic_or(t, clashes, logic_and(t, meets, logic_not(t, same)));
  }
  return clashes;
}
