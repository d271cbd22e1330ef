/*
** What varies is done in stretches: loops over the lanes, with no jump inside, which the compiler
** vectorises. What does not is done once, ahead of its stretch. Value N is vN, as in any routine.
** Between stretches it is kept in aN[l], or if it is LINEAR, as lane 0 has it in aN.
*/
#include "codegen/gang.h"

#include "base/embedded.h"
#include "ir/pass/passes.h"

typedef struct Gang {
  Text *t;
  const Routine *r;
  const uint8_t *inputs;
  const Flow *flow;
  Lanes lanes;
  int16_t stretch[MAX_GANG_CODE];
  bool kept[MAX_GANG_CODE];
} Gang;

static bool is_place(const Ins *ins) { return ins->op == OP_VAR || ins->op == OP_TARGET; }

static bool is_in_stretch(const Gang *g, int i) {
  const Ins *ins = &g->r->code[i];
  return g->lanes.variance[i] == VARYING && !is_place(ins) && ins->op != OP_INPUT &&
         ins->op != OP_OUTPUT && ins->op != OP_DETAIL;
}

/* Whether all lanes must have done all that is before this instruction. */
static bool begins_stretch(const Gang *g, int i) {
  const Ins *ins = &g->r->code[i];
  if (is_in_stretch(g, i)) return ins->op == OP_LABEL && ins->n;
  if (ins->op == OP_LOAD || ins->op == OP_CHECK) return g->lanes.masked[i];
  return op_info[ins->op].rule == EFFECT && ins->op != OP_DETAIL;
}

/* Whether it asks a question of all lanes, which the stretch answers in `any`. */
static bool ends_stretch(const Gang *g, int i) {
  return is_in_stretch(g, i) && (g->r->code[i].op == OP_CHECK || flow_jumps_back(g->flow, i));
}

/* A branch that all lanes take alike. A stretch may hold one, and is then written for each way, so
   that the test at the end of an iteration does not cut that in two. */
static bool is_fork(const Gang *g, int i) {
  return g->r->code[i].op == OP_UNLESS && !is_in_stretch(g, i);
}

static void find_stretches(Gang *g) {
  int16_t stretch = 0;
  bool forked = false;
  for (int i = 0; i < g->r->count; i++) {
    const Ins *ins = &g->r->code[i];
    if (i > 0 && ((is_fork(g, i) ? forked : begins_stretch(g, i)) || ends_stretch(g, i - 1))) {
      stretch++;
      forked = false;
    }
    forked |= is_fork(g, i);
    g->stretch[i] = stretch;
    g->kept[i] = is_place(ins) || ins->op == OP_INPUT;
    for (int k = 0; ins->op != OP_DETAIL && k < op_info[ins->op].arity; k++)
      g->kept[ins->arg[k]] |= g->stretch[ins->arg[k]] != stretch;
  }
}

/* Flags are integers here, as GCC often fails to vectorise logic on booleans. */
static void declare(const Gang *g, int i) {
  const Ins *ins = &g->r->code[i];
  const char *type = scalar_names[ins->op == OP_TARGET || ins->type == BOOL ? I64 : ins->type];
  Variance variance = g->lanes.variance[i];
  if (op_info[ins->op].rule == EFFECT) return;
  text_format(g->t, "  %s v%d = 0;\n", type, i);
  if (variance == LINEAR) text_format(g->t, "  u64 a%d = 0;\n", i);
  if (variance == VARYING && g->kept[i]) text_format(g->t, "  %s a%d[GANG] = {0};\n", type, i);
  if (variance == VARYING && ins->op == OP_INPUT)
    text_format(g->t, "  EACH_LANE a%d[l] = ins[l].f%d;\n", i, ins->n);
}

static void fetch_operands(const Gang *g, const Ins *ins, const char *lane) {
  for (int k = 0; k < op_info[ins->op].arity; k++) {
    int a = ins->arg[k];
    if (g->lanes.variance[a] == LINEAR) text_format(g->t, "  v%d = a%d + %s;\n", a, a, lane);
    else if (g->lanes.variance[a] == VARYING && g->kept[a])
      text_format(g->t, "  v%d = a%d[l];\n", a, a);
  }
}

static void write_for_lane(const Gang *g, int i) {
  const Ins *ins = &g->r->code[i];
  bool masked = g->lanes.masked[i];
  int a = ins->arg[0], place = ins_target(ins);
  fetch_operands(g, ins, "l");
  if (ins->op == OP_LOAD && masked) text_format(g->t, "  v%d = 0;\n  if (on)", i);
  if (ins->op == OP_CHECK) text_format(g->t, "  any |= on & !v%d;\n", a);
  else routine_statement(g->t, g->r, i, masked);
  if (ins->op == OP_LABEL) text_format(g->t, "  a%d[l] = 0;\n", a);
  else if (ins->op == OP_SET || ins->op == OP_JUMP || ins->op == OP_UNLESS)
    text_format(g->t, "  a%d[l] = v%d;\n", place, place);
  else if (g->kept[i]) text_format(g->t, "  a%d[l] = on ? v%d : a%d[l];\n", i, i, i);
  if (flow_jumps_back(g->flow, i)) text_format(g->t, "  any += v%d;\n", a);
}

/* A masked load or check is sound only if some lane is there. */
static void write_for_all(const Gang *g, int i) {
  const Ins *ins = &g->r->code[i];
  Variance variance = g->lanes.variance[i];
  if (ins->op == OP_OUTPUT) {
    text_add(g->t, "  EACH_LANE {\n");
    fetch_operands(g, ins, "l");
    text_format(g->t, "  outs[l].f%d = v%d;\n  }\n", ins->n, ins->arg[0]);
  } else if (variance != VARYING && !is_place(ins) && ins->op != OP_DETAIL) {
    bool guarded = g->lanes.masked[i] && (ins->op == OP_LOAD || ins->op == OP_CHECK);
    fetch_operands(g, ins, "0");
    if (guarded) text_add(g->t, "  if (is_any(ons))");
    if (ins->op == OP_CHECK) text_format(g->t, "  if (!v%d) return 1;\n", ins->arg[0]);
    else routine_statement(g->t, g->r, i, false);
    if (lanes_check_range(&g->lanes, g->r->code, i))
      text_format(g->t, "  v%d &= v%d - v%d >= GANG;\n", i, ins->arg[1], ins->arg[0]);
    if (variance == LINEAR) text_format(g->t, "  a%d = v%d;\n", i, i);
    if (ins->op == OP_LABEL && ins->n) text_add(g->t, "  POLL;\n");
  }
}

static void write_lanes(const Gang *g, int first, int end) {
  bool masked = false, empty = true;
  for (int i = first; i < end; i++) {
    masked |= g->lanes.masked[i];
    empty &= !is_in_stretch(g, i);
  }
  if (empty) return;
  text_format(g->t, "  any = 0;\n  EACH_LANE {\n  i64 on = %s;\n", masked ? "ons[l]" : "1");
  for (int i = first; i < end; i++)
    if (is_in_stretch(g, i)) write_for_lane(g, i);
  text_add(g->t, masked ? "  ons[l] = on;\n  }\n" : "  }\n");
}

static void write_fork(const Gang *g, int first, int fork) {
  text_format(g->t, "  if (!v%d) {\n", g->r->code[fork].arg[0]);
  write_lanes(g, first, fork);
  text_format(g->t, "  goto at%d;\n  }\n", g->r->code[fork].arg[1]);
}

static void write_stretch(const Gang *g, int first, int end) {
  const Ins *head = &g->r->code[first], *last = &g->r->code[end - 1];
  if (is_in_stretch(g, first) && begins_stretch(g, first))
    text_format(g->t, "at%d:\n  POLL;\n", head->arg[0]);
  for (int i = first; i < end; i++) {
    if (is_fork(g, i)) write_fork(g, first, i);
    else if (!is_in_stretch(g, i)) write_for_all(g, i);
  }
  write_lanes(g, first, end);
  if (!ends_stretch(g, end - 1)) return;
  if (last->op == OP_CHECK) text_add(g->t, "  if (any) return 1;\n");
  else text_format(g->t, "  REPEAT(at%d);\n", last->arg[0]);
}

/* A gang gives up at a check, so it needs no loop to fall back on. */
static void write_gang(Zone *z, void *arg) {
  Gang *g = arg;
  Routine r = *g->r;
  if (r.count > 2 * MAX_GANG_CODE || !code_traits(r.code, r.count).loops) return;
  Code code = rewrite_with(z, (Code){.at = (Ins *)r.code, .count = r.count}, drop_fallbacks);
  void (*const tidying[])(Rewriter *) = {remove_dead_code, number_values, remove_dead_code,
                                         simplify_jumps};
  for (int k = 0; k < COUNT_OF(tidying); k++) code = rewrite_with(z, code, tidying[k]);
  r.code = code.at;
  r.count = code.count;
  g->r = &r;
  int count = r.count;
  g->flow = flow_find(z, g->r->code, count);
  if (!lanes_find(&g->lanes, g->flow, g->inputs)) return;
  find_stretches(g);
  text_format(g->t, "\n#ifdef __AVX2__\n#define GANG %d\n%s", GANG,
              embedded_text("kernels/cpu/gang.h"));
  text_add(g->t, "#define VARYING_INPUTS(X)");
  for (const Ins *ins = r.code; ins < r.code + count; ins++)
    if (ins->op == OP_INPUT && g->inputs[ins->n] == VARYING) text_format(g->t, " X(f%d)", ins->n);
  text_add(g->t,
           "\n\nINLINE int gang(PARAMS, Inputs in, const Inputs *ins, Item *outs, i64 *credit) {\n"
           "  i64 any, ons[GANG];\n  EACH_LANE ons[l] = 1;\n");
  for (int i = 0; i < count; i++) declare(g, i);
  for (int first = 0, end = 0; first < count; first = end) {
    while (end < count && g->stretch[end] == g->stretch[first]) end++;
    write_stretch(g, first, end);
  }
  text_add(g->t, "  return 0;\n}\n#endif\n");
}

void gang_write(Text *t, const Routine *r, const uint8_t *inputs) {
  if (!zone_run(NULL, write_gang, &(Gang){.t = t, .r = r, .inputs = inputs})) t->failed = true;
}
