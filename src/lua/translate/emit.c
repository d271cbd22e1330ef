/*
** Adding instructions. Equal constants and parameters are one instruction, and the logic of flags
** is simplified as it is made, because the translator tells what it knows by comparing numbers.
*/
#include <string.h>

#include "lua/translate/translator.h"

enum { FIRST_CODE = 2 * TYPED_ROOM, MAX_RAW_CODE = 1 << 17, FIRST_LEAVES = 64, RANGE_DEPTH = 6 };

/* No bound is so large that adding two could overflow. */
#define MAX_BOUND ((int64_t)1 << 40)

Code *emit_room(Translator *t) {
  Code *code = &t->code;
  if (code->count + TYPED_ROOM <= code->limit) return code;
  if (code->limit >= MAX_RAW_CODE) translator_refuse_size(t);
  code->limit = code->limit ? 4 * code->limit : FIRST_CODE;
  Ins *at = ARENA_NEW(&t->work, Ins, code->limit);
  code->at = code->count ? memcpy(at, code->at, sizeof *at * (size_t)code->count) : at;
  return code;
}

/* Where a leaf is in the hash, or would go. An entry is its number plus 1. */
static int *find_leaf(const Translator *t, const Ins *ins) {
  uint64_t hash = (ins_word(ins).u + ins->n + ins->type) * 0x9E3779B97F4A7C15U;
  for (unsigned k = (unsigned)(hash >> 40);; k++) {
    int *entry = &t->leaves[k % (unsigned)t->leaf_room];
    if (!*entry || !memcmp(&t->code.at[*entry - 1], ins, sizeof *ins)) return entry;
  }
}

static void grow_leaves(Translator *t) {
  const int *old = t->leaves;
  int room = t->leaf_room;
  t->leaf_room = room ? 4 * room : FIRST_LEAVES;
  t->leaves = ARENA_NEW(&t->arena, int, t->leaf_room);
  for (int k = 0; k < room; k++)
    if (old[k]) *find_leaf(t, &t->code.at[old[k] - 1]) = old[k];
}

int emit_canonical(Translator *t, int a) {
  const Ins *ins = &t->code.at[a];
  if (ins->op != OP_CONST && ins->op != OP_PARAM) return a;
  if (2 * t->leaf_count >= t->leaf_room) grow_leaves(t);
  int *entry = find_leaf(t, ins);
  if (!*entry) {
    *entry = a + 1;
    t->leaf_count++;
  }
  if (*entry - 1 != a && a == t->code.count - 1) t->code.count--;
  return *entry - 1;
}

void emit_begin(Translator *t) {
  t->code.count = t->leaf_count = t->leaf_room = 0;
  emit_canonical(t, code_int(emit_room(t), BOOL, false));
  emit_canonical(t, code_int(emit_room(t), BOOL, true));
}

bool emitted_integer(const Translator *t, int a, int64_t *v) {
  *v = ins_word(&t->code.at[a]).i;
  return code_is_const(&t->code, a) && !is_float(emitted_type(t, a));
}

bool emitted_leaf(const Translator *t, int a) {
  Op op = (Op)t->code.at[a].op;
  return op == OP_CONST || op == OP_PARAM || op == OP_INPUT;
}

int emit_op(Translator *t, Op op, int a, int b) {
  if (a == b && !is_float(emitted_type(t, a)) && (op == OP_EQ || op == OP_LE)) return YES;
  return emit_canonical(t, arith_binary(emit_room(t), op, a, b));
}

int emit_constant(Translator *t, Scalar type, int64_t v) {
  return emit_canonical(t, code_int(emit_room(t), type, v));
}

int emit_integer(Translator *t, int64_t v) { return emit_constant(t, I64, v); }

int emit_real(Translator *t, Scalar type, double v) {
  return emit_canonical(t, code_real(emit_room(t), type, v));
}

int emit_param(Translator *t, Scalar type, int n) {
  return emit_canonical(t, code_form(emit_room(t), OP_PARAM, type, n, 0, 0));
}

/* A captured float is rounded on the host, so that a kernel in f32 needs no f64 for it. */
int emit_convert(Translator *t, int a, Scalar to) {
  const Ins *ins = &t->code.at[a];
  if (ins->op == OP_PARAM && ins->type == F64 && to == F32) return emit_param(t, F32, ins->n + 1);
  return emit_canonical(t, arith_convert(emit_room(t), a, to));
}

int emit_add(Translator *t, int a, int64_t b) {
  return b ? emit_op(t, OP_ADD, a, emit_integer(t, b)) : a;
}

int emit_form(Translator *t, Op op, Scalar type, int n, int a, int b) {
  if (!t->alive && op_info[op].arity > 0) return emit_constant(t, type, 0);
  return code_form(emit_room(t), op, type, n, a, b);
}

int emit_var(Translator *t, Scalar type) { return emit_form(t, OP_VAR, type, 0, 0, 0); }

void emit_set(Translator *t, int var, int from) {
  code_form(emit_room(t), OP_SET, emitted_type(t, var), 0, var, from);
}

int emit_target(Translator *t) { return emit_form(t, OP_TARGET, BOOL, 0, 0, 0); }

void emit_label(Translator *t, int target) {
  t->last_label = code_form(emit_room(t), OP_LABEL, BOOL, 0, target, 0);
}

void emit_unless(Translator *t, int condition, int target) {
  if (condition == NO) emit_form(t, OP_JUMP, BOOL, 0, target, 0);
  else if (condition != YES) emit_form(t, OP_UNLESS, BOOL, 0, condition, target);
}

static Scalar bits_type(Scalar real) { return real == F32 ? U32 : U64; }

int emit_bits(Translator *t, int a) {
  Scalar type = emitted_type(t, a);
  if (is_float(type)) a = arith_reinterpret(emit_room(t), a, bits_type(type));
  return emit_convert(t, a, I64);
}

int emit_from_bits(Translator *t, int bits, Scalar type) {
  if (!is_float(type)) return emit_convert(t, bits, type);
  bits = emit_convert(t, bits, bits_type(type));
  return emit_canonical(t, arith_reinterpret(emit_room(t), bits, type));
}

static bool is_negation(const Translator *t, int a, int b) {
  const Ins *ins = &t->code.at[a];
  return ins->op == OP_XOR && ins->arg[1] == YES && ins->arg[0] == b;
}

static bool are_opposite(const Translator *t, int a, int b) {
  return is_negation(t, a, b) || is_negation(t, b, a);
}

int logic_not(Translator *t, int a) {
  int operand = t->code.at[a].arg[0];
  return is_negation(t, a, operand) ? operand : emit_op(t, OP_XOR, a, YES);
}

int logic_and(Translator *t, int a, int b) {
  if (a == NO || b == YES || a == b) return a;
  if (a == YES || b == NO) return b;
  return are_opposite(t, a, b) ? NO : emit_op(t, OP_AND, a, b);
}

int logic_or(Translator *t, int a, int b) {
  if (a == YES || b == NO || a == b) return a;
  if (a == NO || b == YES) return b;
  return are_opposite(t, a, b) ? YES : emit_op(t, OP_OR, a, b);
}

int logic_where(Translator *t, int condition, int a, int b) {
  if (a == b || condition == YES) return a;
  if (condition == NO) return b;
  if (a == YES) return logic_or(t, condition, b);
  if (b == NO) return logic_and(t, condition, a);
  if (a == NO) return logic_and(t, logic_not(t, condition), b);
  return arith_where(emit_room(t), condition, a, b);
}

typedef struct Bounds {
  bool known;
  int64_t low, high;
} Bounds;

static Bounds bounds_of(const Translator *t, int a, int depth) {
  const Ins *ins = &t->code.at[a];
  int64_t v;
  if (emitted_integer(t, a, &v)) return (Bounds){v > -MAX_BOUND && v < MAX_BOUND, v, v};
  Scalar from = ins->op == OP_WRAP ? emitted_type(t, ins->arg[0]) : I64;
  if (ins->type == I64 && is_integer(from) && scalar_size(from) < scalar_size(I64))
    return (Bounds){true, scalar_lowest(from).i, scalar_highest(from).i};
  if (depth == 0 || ins->type != I64 || is_form(ins->op) || op_info[ins->op].arity < 2)
    return (Bounds){0};
  int first = ins->op == OP_WHERE;
  Bounds x = bounds_of(t, ins->arg[first], depth - 1);
  Bounds y = bounds_of(t, ins->arg[first + 1], depth - 1);
  bool both = x.known && y.known;
  switch (ins->op) {
  case OP_ADD: return (Bounds){both, both ? x.low + y.low : 0, both ? x.high + y.high : 0};
  case OP_SUB: return (Bounds){both, both ? x.low - y.high : 0, both ? x.high - y.low : 0};
  case OP_MOD: return (Bounds){y.known && y.low > 0, 0, y.known ? y.high - 1 : 0};
  case OP_AND: return (Bounds){y.known && y.low >= 0, 0, y.high};
  case OP_WHERE: return (Bounds){both, min64(x.low, y.low), max64(x.high, y.high)};
  default: return (Bounds){0};
  }
}

bool emitted_range(const Translator *t, int a, int64_t *low, int64_t *high) {
  Bounds b = bounds_of(t, a, RANGE_DEPTH);
  *low = b.low;
  *high = b.high;
  return b.known;
}
