/*
** Reductions of small arrays in a program. A sum whose order does not matter is kept as the loop
** goes. For any other, the terms lie in linear order, in the scratch if need be, and are reduced
** there as the library would group them.
*/
#include <string.h>

#include "lua/program/nest.h"
#include "ops/reduce/small.h"

#include "cpu/leaf.h"

static bool sums_freely(const Translator *t, Scalar type) {
  return t->signature->fastmath || !is_float(type);
}

/* -0 changes no number. */
static int sum_freely(Translator *t, Nest *n, Value terms, Scalar type) {
  int sum = emit_var(t, type), zero = emit_convert(t, emit_integer(t, 0), type);
  int any = emit_op(t, OP_GT, nest_count(t, n), emit_integer(t, 0));
  emit_set(t, sum, is_float(type) ? logic_where(t, any, emit_real(t, type, -0.0), zero) : zero);
  nest_fill(t, n, YES, (Sink){NULL, sum}, (Source){.expression = terms});
  return sum;
}

static int sum_in_order(Translator *t, Nest *n, Value terms, Scalar type) {
  Cursor scratch = nest_scratch(t, n, type);
  int count = nest_count(t, n);
  nest_fill(t, n, YES, (Sink){&scratch, NONE}, (Source){.expression = terms});
  return emit_from_bits(t, memory_call(t, type == F32 ? HOST_SUM_F32 : HOST_SUM_F64, count, count),
                        type);
}

/* The call in a slot gives the sum of the terms, where a condition holds. */
static void give_sum(Translator *t, int slot, Value terms, int condition) {
  Nest *n = nest_over(t, terms);
  Scalar type = is_float(term_scalar(terms)) ? term_scalar(terms) : I64;
  int most = emit_integer(t, sums_freely(t, type) ? SMALL_ARRAY : TILE);
  Shortcut s = shortcut_begin(
      t, terms, logic_and(t, condition, emit_op(t, OP_LE, nest_count(t, n), most)), type);
  nest_read(t, n, terms);
  shortcut_give(t, &s, (sums_freely(t, type) ? sum_freely : sum_in_order)(t, n, terms, type));
  shortcut_end_scalar(t, &s, slot);
}

/* The product has the sizes of the first, as the library refuses any others. */
static bool give_dot(Translator *t, int slot) {
  Value x = t->stack[slot + 1], y = t->stack[slot + 2];
  if (!is_term(y) || !is_float(term_scalar(x)) ||
      !array_kinds_equal(descriptor_kind(x), descriptor_kind(y)))
    return false;
  Value terms = expression_new(t, OP_MUL, slot + 1, false);
  int agree = YES;
  for (int d = 0; terms && d < descriptor_kind(x).rank; d++)
    agree =
        logic_and(t, agree, emit_op(t, OP_EQ, descriptor_size(t, x, d), descriptor_size(t, y, d)));
  if (terms) give_sum(t, slot, terms, agree);
  return terms != NULL;
}

/* Where the terms are in linear order, as a type. */
static int line_up(Translator *t, Nest *n, Value terms, Scalar type) {
  Cursor scratch = nest_scratch(t, n, type);
  nest_read(t, n, terms);
  int packed = !is_expression(terms) && term_scalar(terms) == type ? YES : NO;
  for (int d = 0; d < n->rank && packed != NO; d++)
    packed = logic_and(t, packed, emit_op(t, OP_EQ, n->cursors[0].strides[d], scratch.strides[d]));
  nest_fill(t, n, logic_not(t, packed), (Sink){&scratch, NONE}, (Source){.expression = terms});
  return logic_where(t, packed, n->cursors[0].start, scratch.start);
}

/* The type that the terms are reduced in, or SCALARS if it is left to the library. */
static Scalar type_to_reduce(SmallReduction kind, Scalar elements) {
  if (is_float(elements)) return elements;
  if (kind > SMALL_SUM && kind < SMALL_MIN) return F64;
  if (kind == SMALL_SUM) return elements == U64 ? SCALARS : I64;
  return elements == I32 || elements == I64 ? elements : SCALARS;
}

/* Along dimensions that are neighbours; or of everything, to a number. */
static bool give_reduced(Translator *t, int slot, SmallReduction kind, Dims dims) {
  Value x = t->stack[slot + 1];
  Scalar type = type_to_reduce(kind, term_scalar(x));
  if (type == SCALARS) return false;
  Scalar result = kind == SMALL_ARGMIN || kind == SMALL_ARGMAX ? I64 : type;
  Nest *n = nest_over(t, x);
  int count = nest_count(t, n), one = emit_integer(t, 1), sizes[MAX_DIMS], owner = NONE;
  int words[REDUCE_WORDS] = {emit_integer(t, kind), emit_integer(t, type), one, one, one};
  for (int d = 0; d < n->rank; d++) {
    int *size = &words[dims >> d & 1 ? REDUCE_LENGTH : dims >> d ? REDUCE_INNER : REDUCE_OUTER];
    *size = emit_op(t, OP_MUL, *size, n->sizes[d]);
    sizes[d] = dims >> d & 1 ? one : n->sizes[d];
  }
  ArrayKind reduced = {type_of(result), (uint8_t)n->rank, .direct = true};
  Shortcut s = shortcut_begin(t, x, logic_and(t, emit_op(t, OP_GE, count, one), is_small(t, count)),
                              dims == ALL_DIMS ? result : I64);
  words[REDUCE_FROM] = line_up(t, n, x, type);
  if (dims == ALL_DIMS) words[REDUCE_TO] = nest_scratch(t, n, result).start;
  else owner = request_array(t, reduced, sizes, YES, &words[REDUCE_TO]);
  int done = memory_call(t, HOST_REDUCE, request_words(t, words, REDUCE_WORDS), one);
  emit_unless(t, emit_op(t, OP_EQ, done, one), s.general);
  shortcut_give(
      t, &s, dims == ALL_DIMS ? emit_form(t, OP_LOAD, result, result, words[REDUCE_TO], 0) : owner);
  if (dims == ALL_DIMS) shortcut_end_scalar(t, &s, slot);
  else shortcut_end_array(t, &s, REQUEST_CALL, slot, reduced, sizes);
  return true;
}

/* The dimensions in a slot, if they are constants and neighbours; or else 0. */
static Dims find_dims(Translator *t, int index, int rank) {
  int given[MAX_DIMS], count = index_integers(t, index, given);
  Dims dims = 0;
  for (int k = 0; k < count; k++) {
    int64_t d;
    if (!emitted_integer(t, given[k], &d) || d < 1 || d > rank || dims >> (d - 1) & 1) return 0;
    dims |= 1U << (d - 1);
  }
  return (dims + (dims & -dims)) & dims ? 0 : dims;
}

/* The same for the options in a slot, or ALL_DIMS. Only `dims` and `corrected` are understood. */
static Dims read_options(Translator *t, int options, int rank, int *kind) {
  const Case *c = t->stack[options]->cases;
  if (t->stack[options]->count > 1 || c->kind != IS_VIRTUAL || c->class->form != FORM_TABLE)
    return 0;
  Value dims = object_field(t, c, (Key){KEY_NAME, translator_name(t, "dims")});
  Value corrected = object_field(t, c, (Key){KEY_NAME, translator_name(t, "corrected")});
  bool has_dims = dims->kinds != KIND(IS_NIL);
  bool biased = corrected->kinds == KIND(IS_FALSE) && (*kind == SMALL_VAR || *kind == SMALL_STD);
  if (t->objects[c->id]->count != has_dims + biased) return 0;
  *kind += biased;
  if (!has_dims) return ALL_DIMS;
  stack_push(t, dims);
  Dims found = find_dims(t, t->top - 1, rank);
  t->top--;
  return (*kind == SMALL_ARGMIN || *kind == SMALL_ARGMAX) && found & (found - 1) ? 0 : found;
}

/* `any` and `all` count, and then compare. */
static void give_test(Translator *t, int slot, bool all) {
  int count = descriptor_count(t, t->stack[slot + 1]);
  Nest *n = nest_over(t, t->stack[slot + 1]);
  Shortcut s = shortcut_begin(t, t->stack[slot + 1], is_small(t, count), BOOL);
  nest_read(t, n, t->stack[slot + 1]);
  int found = sum_freely(t, n, t->stack[slot + 1], I64);
  shortcut_give(
      t, &s, all ? emit_op(t, OP_EQ, found, count) : emit_op(t, OP_GT, found, emit_integer(t, 0)));
  shortcut_end_scalar(t, &s, slot);
}

bool reduction_call(Translator *t, int slot, const char *name) {
  enum { DOT = SMALL_REDUCTIONS, COUNT, ANY, ALL };
  static const char *const names[] = {[SMALL_SUM] = "sum",
                                      [SMALL_MEAN] = "mean",
                                      [SMALL_NORM] = "norm",
                                      [SMALL_MIN] = "minimum",
                                      [SMALL_MAX] = "maximum",
                                      [SMALL_ARGMIN] = "argmin",
                                      [SMALL_ARGMAX] = "argmax",
                                      [SMALL_VAR] = "var",
                                      [SMALL_STD] = "std",
                                      [DOT] = "dot",
                                      [COUNT] = "count",
                                      [ANY] = "any",
                                      [ALL] = "all"};
  int kind = 0, count = t->top - slot - 1;
  while (kind < COUNT_OF(names) && (!names[kind] || strcmp(name, names[kind]) != 0)) kind++;
  if (kind == COUNT_OF(names) || count > 2) return false;
  statement_settle(t, slot);
  Value x = t->stack[slot + 1];
  if (!t->alive || !is_term(x)) return false;
  if (kind == DOT) return count == 2 && give_dot(t, slot);
  Dims dims = count == 2 ? read_options(t, slot + 2, descriptor_kind(x).rank, &kind) : ALL_DIMS;
  if (!dims) return false;
  if (kind >= COUNT && term_scalar(x) != BOOL) return false;
  if (kind == COUNT) kind = SMALL_SUM;
  if (kind >= ANY && dims != ALL_DIMS) return false;
  if (kind >= ANY) give_test(t, slot, kind == ALL);
  else if (kind == SMALL_SUM && dims == ALL_DIMS && term_scalar(x) != U64)
    give_sum(t, slot, x, YES);
  else return give_reduced(t, slot, (SmallReduction)kind, dims);
  return true;
}
