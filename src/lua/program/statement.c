/*
** Statements that write the elements of an array, old or new. Each is a plain loop if the arrays
** are small, and otherwise the library does what it would have done for Lua.
*/
#include "lua/program/nest.h"

/* If the target may overlap what is read, the results go by way of the scratch. */
static void assign_in_loop(Translator *t, int target) {
  Nest *n = nest_over(t, t->stack[target]);
  Source from = {.expression = is_term(t->stack[target + 1]) ? t->stack[target + 1] : NULL,
                 .scalar = NO};
  if (!from.expression)
    tuple_pack(t, target + 1, descriptor_kind(t->stack[target]).type, &from.scalar, "store");
  if (!t->alive) return;
  nest_read(t, n, t->stack[target + 1]);
  Cursor to = nest_cursor(t, n, t->stack[target], true), first = to;
  int clashes = nest_may_clash(t, n, &to);
  Cursor scratch = clashes == NO ? to : nest_scratch(t, n, to.type);
  first.start = logic_where(t, clashes, scratch.start, to.start);
  for (int d = 0; d < n->rank; d++)
    first.strides[d] = logic_where(t, clashes, scratch.strides[d], to.strides[d]);
  nest_fill(t, n, YES, (Sink){&first, NONE}, from);
  nest_fill(t, n, clashes, (Sink){&to, NONE}, (Source){.cursor = &scratch});
}

/* Whether a loop can do the assignment, where the arrays are small and their sizes agree. */
static int suits_loop(Translator *t, Value target, Value v) {
  ArrayKind to = descriptor_kind(target);
  int suits = is_small(t, descriptor_count(t, target));
  if (!is_term(v))
    return value_sorts(t, v) == (to.type == type_of(BOOL) ? SORT_BOOLEAN : SORT_NUMBER) ? suits
                                                                                        : NO;
  ArrayKind from = descriptor_kind(v);
  suits = logic_and(t, suits, nest_can_read(t, v));
  bool widens = is_float(to.type->scalars[0]) && from.type != type_of(BOOL);
  if (from.rank > to.rank || (from.type != to.type && !widens)) return NO;
  for (int d = 0; d < from.rank; d++) {
    int size = descriptor_size(t, v, d);
    suits = logic_and(t, suits,
                      logic_or(t, emit_op(t, OP_EQ, size, descriptor_size(t, target, d)),
                               emit_op(t, OP_EQ, size, emit_integer(t, 1))));
  }
  return suits;
}

/* Parts the path with the expressions among the operands from `first` on still unapplied. */
static Edge *fork_statement(Translator *t, int first, int condition) {
  State below = state_part(t, 0, first);
  for (int n = 0; n < below.object_count; n++)
    if (class_find(below.objects[n]->class)->stored) object_settle(t);
  t->unborn = false;
  return path_fork(t, condition);
}

void statement_assign(Translator *t) {
  int target = t->top - 2;
  Label done = {0};
  statement_settle(t, target);
  Edge *large = fork_statement(t, target, suits_loop(t, t->stack[target], t->stack[target + 1]));
  if (t->alive) assign_in_loop(t, target);
  t->top = target;
  if (path_switch(t, &done, large)) {
    stack_push(t, t->stack[target + 1]);
    t->stack[target + 1] = t->stack[target];
    t->stack[target] = request_function(t, "assign");
    request_send(t, REQUEST_CALL, target, 0);
  }
  path_arrive(t, &done);
  t->top = target;
}

Shortcut shortcut_begin(Translator *t, Value terms, int condition, Scalar result) {
  condition = logic_and(t, condition, nest_can_read(t, terms));
  Shortcut s = {emit_target(t), emit_target(t), emit_var(t, result)};
  emit_unless(t, condition, s.general);
  return s;
}

void shortcut_give(Translator *t, const Shortcut *s, int result) {
  emit_set(t, s->result, result);
  emit_unless(t, NO, s->done);
  emit_label(t, s->general);
  descriptor_forget(t);
}

static void meet(Translator *t, const Shortcut *s, int result) {
  emit_set(t, s->result, result);
  emit_label(t, s->done);
}

void shortcut_end_scalar(Translator *t, const Shortcut *s, int first) {
  Scalar type = emitted_type(t, s->result);
  const Case cases[] = {{.kind = type == BOOL     ? IS_FALSE
                                 : is_float(type) ? IS_FLOAT
                                                  : IS_INTEGER},
                        {.kind = IS_TRUE}};
  request_send_giving(t, REQUEST_CALL, first, cases, type == BOOL ? 2 : 1);
  if (!t->alive) return;
  Value v = t->stack[first];
  meet(t, s,
       type == BOOL ? value_is(t, v, KIND(IS_TRUE)) : emit_convert(t, v->cases[0].payload, type));
  stack_give(t, first, value_scalar(t, s->result));
}

static int end_with_owner(Translator *t, const Shortcut *s, Request request, int first,
                          ArrayKind kind) {
  request_send_giving(t, request, first, &(Case){IS_HEAP, .class = descriptor_class(t, kind)}, 1);
  if (t->alive) meet(t, s, descriptor_part(t, t->stack[first], ARRAY_OWNER));
  t->top = first;
  return s->result;
}

void shortcut_end_array(Translator *t, const Shortcut *s, Request request, int first,
                        ArrayKind kind, const int *sizes) {
  int owner = end_with_owner(t, s, request, first, kind);
  stack_push(t, descriptor_fresh(t, kind, sizes));
  descriptor_own(t, t->stack[first], owner);
}

/* A loop takes the compiler tens of milliseconds. So after some number of calls, which is greater
   the deeper this one is in loops, the library makes the arrays. */
static bool has_time_for_loop(const Translator *t) {
  enum { CALLS = 24 };
  return t->call_count < CALLS << min64(t->loops, 3);
}

/* Begins a shortcut that gives a new array, with the elements of a term. */
static Shortcut store_if_small(Translator *t, Nest *n, Value term, ArrayKind kind, bool places) {
  Shortcut s =
      shortcut_begin(t, term, has_time_for_loop(t) ? is_small(t, nest_count(t, n)) : NO, I64);
  nest_read(t, n, term);
  int start, owner = request_array(t, kind, n->sizes, places ? YES : n->placed, &start);
  Cursor to = nest_packed(t, n, kind.type->scalars[0], start);
  nest_fill(t, n, YES, (Sink){&to, NONE}, (Source){.expression = term});
  shortcut_give(t, &s, owner);
  return s;
}

int statement_store(Translator *t) {
  Value e = *stack_at(t, -1);
  Shortcut s = store_if_small(t, nest_over(t, e), e, descriptor_kind(e), false);
  return end_with_owner(t, &s, REQUEST_VALUE, t->top - 1, descriptor_kind(e));
}

bool statement_copy(Translator *t, int slot, const Type *type) {
  statement_settle(t, slot);
  Value x = t->stack[slot + 1];
  if (!t->alive || !is_term(x)) return false;
  ArrayKind kind = descriptor_kind(x);
  if (type) kind.type = type;
  Nest *n = nest_over(t, x);
  Shortcut s = store_if_small(t, n, x, kind, !type);
  shortcut_end_array(t, &s, REQUEST_CALL, slot, kind, n->sizes);
  return true;
}

bool statement_zeros(Translator *t, int slot, const Type *type, int value) {
  Nest *n = ARENA_NEW(&t->arena, Nest, 1);
  int suits = YES;
  statement_settle(t, slot);
  n->rank = t->alive && t->reads.on_cpu ? index_integers(t, slot + 1, n->sizes) : 0;
  if (n->rank == 0 || n->rank > 3) return false; /* a longer product of sizes could overflow */
  for (int d = 0; d < n->rank; d++)
    suits = logic_and(
        t, suits,
        logic_and(t, emit_op(t, OP_GE, n->sizes[d], emit_integer(t, 0)), is_small(t, n->sizes[d])));
  ArrayKind kind = {type, (uint8_t)n->rank, .direct = true};
  Shortcut s = shortcut_begin(t, t->nil, logic_and(t, suits, is_small(t, nest_count(t, n))), I64);
  int start, owner = request_array(t, kind, n->sizes, YES, &start);
  Cursor to = nest_packed(t, n, type->scalars[0], start);
  nest_fill(t, n, YES, (Sink){&to, NONE}, (Source){.scalar = emit_integer(t, value)});
  shortcut_give(t, &s, owner);
  shortcut_end_array(t, &s, REQUEST_CALL, slot, kind, n->sizes);
  return true;
}

bool statement_reverse(Translator *t, int slot) {
  statement_apply(t, slot + 1);
  statement_settle(t, slot);
  Value x = t->stack[slot + 1];
  if (!t->alive || !is_term(x)) return false;
  ArrayKind kind = descriptor_kind(x);
  Nest *n = nest_over(t, x);
  Shortcut s = store_if_small(t, n, index_reversed(t, x), kind, false);
  shortcut_end_array(t, &s, REQUEST_CALL, slot, kind, n->sizes);
  return true;
}

/* Item `k`, from 0, of the list that is the argument of the call in a slot. */
static Value item_of(Translator *t, int slot, int k) {
  return object_field(t, t->stack[slot + 1]->cases, (Key){KEY_INTEGER, k + 1});
}

static void give_items(Translator *t, int slot, int count, const Type *type) {
  ArrayKind kind = {type, 1, .direct = true};
  int size = emit_integer(t, count), start, owner = request_array(t, kind, &size, YES, &start);
  for (int k = 0; k < count; k++) {
    int element;
    stack_push(t, value_only(t, item_of(t, slot, k), NUMBERS));
    tuple_pack(t, t->top - 1, type, &element, "store");
    t->top--;
    emit_form(t, OP_STORE, type->scalars[0], type->scalars[0], emit_add(t, start, k), element);
  }
  stack_give(t, slot, descriptor_fresh(t, kind, &size));
  descriptor_own(t, t->stack[slot], owner);
}

/* The library takes the list if an item turns out to be no number, or the array of another type. */
bool statement_list(Translator *t, int slot) {
  statement_settle(t, t->top);
  Value list = t->stack[slot + 1];
  if (!t->alive || !t->reads.on_cpu || list->count > 1 || list->cases[0].kind != IS_VIRTUAL ||
      list->cases[0].class->form != FORM_TABLE)
    return false;
  int count = t->objects[list->cases[0].id]->count, numbers = YES, floats = NO;
  for (int k = 0; k < count; k++) {
    numbers = logic_and(t, numbers, value_is(t, item_of(t, slot, k), NUMBERS));
    floats = logic_or(t, floats, value_is(t, item_of(t, slot, k), KIND(IS_FLOAT)));
  }
  if (count == 0 || count > MAX_TERMS || numbers == NO) return false;
  Label done = {0};
  Edge *other = fork_statement(t, slot, floats == NO ? numbers : logic_and(t, numbers, floats));
  if (t->alive) give_items(t, slot, count, type_of(floats == NO ? I64 : F64));
  if (path_switch(t, &done, other)) {
    request_send(t, REQUEST_CALL, slot, 1);
    if (t->alive) descriptor_know_packed(t, t->stack[slot]);
  }
  path_arrive(t, &done);
  t->top = slot + 1;
  return true;
}

/* The library deals with an index that is out of range. */
bool statement_gather(Translator *t) {
  int array = t->top - 2;
  statement_settle(t, array + 1);
  Value x = t->stack[array], indices = t->stack[array + 1];
  if (!t->alive || !is_term(x) || descriptor_kind(x).rank != 1 || !is_term(indices) ||
      !is_integer(term_scalar(indices)) || descriptor_kind(indices).rank == 0)
    return false;
  Nest *n = nest_over(t, indices), *whole = nest_over(t, x);
  ArrayKind kind = {descriptor_kind(x).type, (uint8_t)n->rank, .direct = true};
  int zero = emit_integer(t, 0), start;
  int is_table = logic_and(t, emit_op(t, OP_GT, whole->sizes[0], zero), nest_can_read(t, x));
  Shortcut s =
      shortcut_begin(t, indices, logic_and(t, is_small(t, nest_count(t, n)), is_table), I64);
  nest_read(t, whole, x);
  nest_read(t, n, indices);
  const Cursor *c = whole->cursors;
  Lookup lookup = {c->type, c->start, whole->sizes[0], c->strides[0], emit_var(t, I64)};
  emit_set(t, lookup.misses, zero);
  int owner = request_array(t, kind, n->sizes, logic_or(t, n->placed, whole->placed), &start);
  Cursor to = nest_packed(t, n, c->type, start);
  nest_fill(t, n, YES, (Sink){&to, NONE}, (Source){.expression = indices, .lookup = &lookup});
  emit_unless(t, emit_op(t, OP_EQ, lookup.misses, zero), s.general);
  shortcut_give(t, &s, owner);
  shortcut_end_array(t, &s, REQUEST_GET, array, kind, n->sizes);
  return true;
}

/* The library's routine does the work either way, but a small product is spared Lua's values. */
bool statement_multiply(Translator *t, int slot) {
  statement_settle(t, t->top);
  Value a = t->stack[slot + 1], b = t->stack[slot + 2];
  if (!t->alive || !is_term(a) || !is_term(b)) return false;
  ArrayKind kind = descriptor_kind(b);
  if (descriptor_kind(a).rank != 2 || kind.rank < 1 || kind.rank > 2 ||
      descriptor_kind(a).type != kind.type || !is_float(term_scalar(a)))
    return false;
  int sizes[] = {descriptor_size(t, a, 0), descriptor_size(t, b, 1)}, words[2 * FACTOR_WORDS];
  int suits = emit_op(t, OP_EQ, descriptor_size(t, a, 1), descriptor_size(t, b, 0));
  for (int k = 0; k < 2; k++) {
    Value x = k ? b : a;
    int *factor = k ? words + FACTOR_WORDS : words;
    suits = logic_and(t, suits, is_small(t, descriptor_count(t, x)));
    factor[FACTOR_OWNER] = descriptor_part(t, x, ARRAY_OWNER);
    factor[FACTOR_OFFSET] = descriptor_part(t, x, ARRAY_OFFSET);
    for (int d = 0; d < 2; d++) {
      factor[FACTOR_SIZES + d] = descriptor_size(t, x, d);
      factor[FACTOR_STRIDES + d] =
          descriptor_part(t, x, ARRAY_STRIDES + (d < descriptor_kind(x).rank ? d : 0));
    }
  }
  Shortcut s = shortcut_begin(t, t->nil, suits, I64);
  shortcut_give(t, &s,
                memory_call(t, HOST_PRODUCT, request_words(t, words, COUNT_OF(words)),
                            emit_integer(t, descriptor_class(t, kind)->number)));
  shortcut_end_array(t, &s, REQUEST_CALL, slot, kind, sizes);
  return true;
}

/* It is an assignment of where(mask, number, target), if the mask has the target's shape. */
bool statement_assign_masked(Translator *t) {
  int target = t->top - 3;
  statement_settle(t, target + 1);
  Value x = t->stack[target], mask = t->stack[target + 1], number = t->stack[target + 2];
  if (!t->alive || !is_term(x) || !is_float(term_scalar(x)) || !is_term(mask) ||
      term_scalar(mask) != BOOL || descriptor_kind(mask).rank != descriptor_kind(x).rank ||
      descriptor_kind(x).rank == 0 || !value_must_be(number, NUMBERS))
    return false;
  int suits = is_small(t, descriptor_count(t, x));
  for (int d = 0; d < descriptor_kind(x).rank; d++)
    suits = logic_and(t, suits,
                      emit_op(t, OP_EQ, descriptor_size(t, x, d), descriptor_size(t, mask, d)));
  Shortcut s = shortcut_begin(t, mask, suits, BOOL);
  stack_push(t, x);
  Value chosen = expression_new(t, OP_WHERE, target + 1, false);
  stack_push(t, chosen);
  assign_in_loop(t, target + 3);
  t->top = target + 3;
  shortcut_give(t, &s, YES);
  request_send(t, REQUEST_SET, target, 0);
  meet(t, &s, NO);
  return true;
}
