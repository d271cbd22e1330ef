/*
** Each integer gets a slope, its rise from one element to the next, or has none. Where the slope of
** a result depends on its operands, as that of MIN(i, n) does, the steeper is taken. The segment
** then ends where that stops being true, and is empty if it is not true at the start.
*/
#include "codegen/segments.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/embedded.h"
#include "ir/lanes.h"
#include "ir/pass/passes.h"

enum { NO_SLOPE = INT32_MIN, MAX_SLOPE = 1 << 10, MAX_SEGMENTED_CODE = 2048 };

/* A constant period that is shorter than this would make segments too short to gain. */
enum { LEAST_PERIOD = 16 };

typedef struct Segmenter {
  Text *t;
  const Routine *r;
  const uint8_t *inputs;
  int *slope;
} Segmenter;

static bool is_wide(Scalar t) { return t == I64 || t == U64; }

static bool divides(Op op) { return op == OP_IDIV || op == OP_MOD || op == OP_REM; }

static bool compares(Op op) { return op == OP_LT || op == OP_LE || op == OP_EQ || op == OP_NE; }

static int steeper(int a, int b) { return abs(a) >= abs(b) ? a : b; }

static int64_t slope_of_product(const Ins *code, const Ins *ins, int slope) {
  int64_t factor = ins_word(&code[ins->arg[1]]).i;
  if (code[ins->arg[1]].op != OP_CONST || factor < -MAX_SLOPE || factor > MAX_SLOPE)
    return NO_SLOPE;
  return factor * slope;
}

/* Of an operator that has a slope for each operand, not all of them 0. */
static int64_t slope_of_operator(const Segmenter *s, const Ins *ins) {
  const Ins *code = s->r->code, *second = &code[ins->arg[1]];
  int a = s->slope[ins->arg[0]], b = s->slope[ins->arg[1]];
  if (compares(ins->op)) return 0;
  if (!is_wide(ins->type)) return NO_SLOPE;
  if (divides(ins->op) || ins->op == OP_AND) {
    if (b != 0 || (second->op == OP_CONST && ins_word(second).i < LEAST_PERIOD - 1))
      return NO_SLOPE;
    return ins->op == OP_IDIV ? 0 : a;
  }
  switch (ins->op) {
  case OP_ADD: return a + b;
  case OP_SUB: return a - b;
  case OP_NEG: return -a;
  case OP_MUL: return slope_of_product(code, ins, a);
  case OP_ABS:
  case OP_WRAP: return a;
  case OP_MIN:
  case OP_MAX: return steeper(a, b);
  case OP_WHERE: return steeper(b, s->slope[ins->arg[2]]);
  default: return NO_SLOPE;
  }
}

static bool is_sloped(const Segmenter *s, const Ins *ins) {
  for (int k = 0; k < op_info[ins->op].arity; k++)
    if (s->slope[ins->arg[k]] != 0) return true;
  return false;
}

static int find_slope(const Segmenter *s, const Ins *ins) {
  if (ins->op == OP_CONST || ins->op == OP_PARAM) return 0;
  if (ins->op == OP_INPUT && s->inputs[ins->n] != VARYING) return s->inputs[ins->n] == LINEAR;
  if (is_form(ins->op)) return NO_SLOPE;
  for (int k = 0; k < op_info[ins->op].arity; k++)
    if (s->slope[ins->arg[k]] == NO_SLOPE) return NO_SLOPE;
  int64_t slope = is_sloped(s, ins) ? slope_of_operator(s, ins) : 0;
  return llabs(slope) <= MAX_SLOPE ? (int)slope : NO_SLOPE;
}

/* Whether instruction `i` can end a segment. */
static bool is_break(const Segmenter *s, int i) {
  const Ins *ins = &s->r->code[i];
  if (s->slope[i] == NO_SLOPE || !is_sloped(s, ins)) return false;
  return ins->op != OP_ADD && ins->op != OP_SUB && ins->op != OP_NEG && ins->op != OP_MUL &&
         ins->op != OP_WRAP;
}

static bool gains(const Segmenter *s) {
  bool breaks = false, streams = false;
  for (int i = 0; i < s->r->count; i++) {
    const Ins *ins = &s->r->code[i];
    if (ins->op == OP_LABEL && ins->n) return false;
    if (ins->op == OP_HEAP) return false;
    breaks |= is_break(s, i);
    streams |= is_break(s, i) && divides(ins->op);
    streams |= (ins->op == OP_LOAD || ins->op == OP_STORE) && s->slope[ins->arg[0]] != NO_SLOPE;
  }
  return breaks && streams;
}

/* The limits are those of kernels/cpu/segments.h. */
static void write_limits(const Segmenter *s, int i) {
  const Ins *ins = &s->r->code[i];
  int x = ins->arg[0], y = ins->arg[1], a = s->slope[x], b = s->slope[y];
  if (ins->op == OP_WHERE) {
    if (b != s->slope[ins->arg[2]])
      text_format(s->t, "  DEMAND(v%d == %d);\n", x, s->slope[i] == b);
    return;
  }
  bool natural = ins_domain(s->r->code, ins) == U64 || ins->op == OP_REM || ins->op == OP_ABS;
  for (int k = 0; k < op_info[ins->op].arity; k++)
    text_format(s->t, "  LIMIT(while_%s(v%d, %d));\n", natural ? "natural" : "small", ins->arg[k],
                s->slope[ins->arg[k]]);
  if (divides(ins->op)) text_format(s->t, "  LIMIT(while_in_period(v%d, %d, v%d));\n", x, a, y);
  if (ins->op == OP_AND) text_format(s->t, "  LIMIT(while_in_mask(v%d, %d, v%d));\n", x, a, y);
  if (ins->op == OP_MIN || ins->op == OP_MAX) {
    if (a != b) text_format(s->t, "  DEMAND(v%d == v%d);\n", i, s->slope[i] == a ? x : y);
    int sign = (s->slope[i] == a) == (ins->op == OP_MAX) ? 1 : -1;
    text_format(s->t, "  LIMIT(while_sign_holds(%d * (i64)(v%d - v%d), %d));\n", sign, x, y,
                sign * (a - b));
  }
  if (compares(ins->op))
    text_format(s->t, "  LIMIT(while_%s_holds(v%d - v%d - %d, %d));\n",
                ins->op == OP_LT || ins->op == OP_LE ? "sign" : "zero", x, y, ins->op == OP_LE,
                a - b);
}

static bool is_settled_check(const Segmenter *s, const Ins *ins) {
  return ins->op == OP_CHECK && s->slope[ins->arg[0]] == 0 &&
         s->r->code[ins->arg[0]].op != OP_CONST;
}

/* Operators cannot trap, so all with a slope are computed, whatever branch they are in. */
static void write_beginning(const Segmenter *s, const int *field) {
  const Routine *r = s->r;
  text_add(s->t, "\nINLINE u64 begin_segment(PARAMS, Inputs in, Segment *at) {\n"
                 "  i64 length = LONGEST_SEGMENT;\n");
  for (int i = 0; i < r->count; i++) {
    if (is_settled_check(s, &r->code[i])) text_format(s->t, "  DEMAND(v%d);\n", r->code[i].arg[0]);
    if (s->slope[i] == NO_SLOPE) continue;
    text_format(s->t, "  %s v%d;\n", kernel_type(r->code[i].type), i);
    routine_statement(s->t, r, i, false);
    if (is_break(s, i)) write_limits(s, i);
    if (field[i] != NOWHERE) text_format(s->t, "  at->f%d = v%d;\n", field[i], i);
  }
  text_add(s->t, "  return length;\n}\n");
}

/* The rest of the routine takes each operator with a slope as an INPUT of its own. */
static Code separate(Zone *z, const Segmenter *s, int *field) {
  const Routine *r = s->r;
  Rewriter *w = rewrite_begin(z, r->code, r->count);
  for (int i = 0, fields = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i], *check = ins;
    while (check->op == OP_DETAIL) check++;
    if (s->slope[i] != NO_SLOPE || is_settled_check(s, check)) {
      if (!is_leaf(ins) && ins->op != OP_INPUT) rewrite_remove(w, i);
      continue;
    }
    for (int k = 0; k < op_info[ins->op].arity; k++) {
      int a = ins->arg[k];
      if (s->slope[a] == NO_SLOPE || is_form(r->code[a].op) || field[a] != NOWHERE) continue;
      field[a] = fields++;
      Ins input = {OP_INPUT, r->code[a].type, (uint16_t)(r->first_inputs + field[a]), {0}};
      rewrite_replace(w, a, rewrite_insert(w, 0, input));
    }
  }
  return rewrite_finish(w);
}

static void write_fields(const Segmenter *s, const int *field) {
  text_add(s->t, "\ntypedef struct {");
  for (int i = 0; i < s->r->count; i++)
    if (field[i] != NOWHERE)
      text_format(s->t, " %s f%d;", kernel_type(s->r->code[i].type), field[i]);
  text_add(s->t, " u8 none; } Segment;\n#define SLOPES(X)");
  for (int i = 0; i < s->r->count; i++)
    if (field[i] != NOWHERE && s->slope[i]) text_format(s->t, " X(f%d, %d)", field[i], s->slope[i]);
  text_format(s->t, "\n%s", embedded_text("kernels/cpu/segments.h"));
}

static void write_segments(Zone *z, void *arg) {
  Segmenter *s = arg;
  const Routine *r = s->r;
  s->slope = ZONE_NEW(z, int, r->count);
  for (int i = 0; i < r->count; i++) s->slope[i] = find_slope(s, &r->code[i]);
  if (!gains(s)) return;
  int *field = zone_ints(z, r->count, NOWHERE);
  Code rest = separate(z, s, field);
  write_fields(s, field);
  write_beginning(s, field);
  Routine within = {"within(PARAMS, Inputs in, Segment next, Item *out)",
                    rest.at,
                    rest.count,
                    r->first_inputs,
                    r->poll_budget,
                    false};
  routine_write(s->t, &within, DIALECT_C);
}

void segments_write(Text *t, const Routine *r, const uint8_t *inputs) {
  if (r->count > MAX_SEGMENTED_CODE) return;
  if (!zone_run(NULL, write_segments, &(Segmenter){t, r, inputs, NULL})) t->failed = true;
}
