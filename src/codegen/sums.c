#include "codegen/sums.h"

#include <inttypes.h>
#include <string.h>

enum { PARTIAL_SUMS = 16, FEW_SUMS = 4, MAX_SUMS = 8, MAX_SUMMING_LOOP = 400 };

/* Whether an instruction carries on a running sum, or a product, that is among its operands. */
static bool carries_on(const Ins *ins, const bool *running, bool product) {
  bool a = running[0], b = running[1], c = running[2];
  if (ins->op == OP_WHERE) return b && c;
  if (!is_relaxed(ins)) return false;
  if (product) return ins->op == OP_MUL && a != b;
  return ins->op == OP_FMA ? !a && !b : ins->op == OP_SUB ? !b : ins->op == OP_ADD && a != b;
}

/* Whether the loop only adds to a VAR, or only multiplies it, and does nothing else with it. */
static bool accumulates(const Flow *f, const Loop *l, int var, bool product, bool *derived) {
  memset(derived, 0, (size_t)(l->end - l->head));
  for (int i = l->head + 1; i < l->end; i++) {
    const Ins *ins = &f->code[i];
    bool running[3] = {false};
    for (int k = 0; k < op_info[ins->op].arity; k++)
      running[k] = ins->arg[k] == var || (ins->arg[k] > l->head && derived[ins->arg[k] - l->head]);
    if (!running[0] && !running[1] && !running[2]) continue;
    if (ins->op == OP_SET ? !running[0] || !running[1] : !carries_on(ins, running, product))
      return false;
    derived[i - l->head] = true;
  }
  return true;
}

static bool is_straight(const Flow *f, const Loop *l) {
  for (int i = l->head + 1; i < l->end; i++)
    if (f->code[i].op == OP_LABEL || (is_jump(&f->code[i]) && i != l->induction.test)) return false;
  return true;
}

typedef struct RunningSum {
  int var;
  bool product;
} RunningSum;

static int find_sums(Zone *z, const Flow *f, const Loop *l, RunningSum *sums) {
  bool *derived = ZONE_NEW(z, bool, l->end - l->head);
  int count = 0;
  for (int i = l->head; i < l->end && count < MAX_SUMS; i++) {
    int var = f->code[i].arg[0];
    if (f->code[i].op != OP_SET || !is_float(f->code[var].type) ||
        flow_count_sets(f, var, l->head, l->end) != 1)
      continue;
    if (accumulates(f, l, var, false, derived)) sums[count++] = (RunningSum){var, false};
    else if (accumulates(f, l, var, true, derived)) sums[count++] = (RunningSum){var, true};
  }
  return count;
}

typedef struct SummingLoop {
  const Loop *loop;
  const char *edge;
  int count;
  RunningSum sums[MAX_SUMS];
} SummingLoop;

static void write_test(Text *t, const char *keyword, const SummingLoop *s, int width) {
  const Induction *v = &s->loop->induction;
  text_format(t, "  %s (HAS_ROUND(v%d, %s, %" PRId64 ", %d))", keyword, v->counter, s->edge,
              v->step, width);
}

static void write_rounds(Text *t, const Routine *r, const SummingLoop *s, int width) {
  const RunningSum *end = s->sums + s->count;
  write_test(t, "ROLLED while", s, width);
  text_format(t, " ROUND_OF_%d {\n", width);
  for (const RunningSum *k = s->sums; k < end; k++)
    text_format(t, "  v%d = sums%d[l];\n", k->var, k->var);
  for (int i = s->loop->head + 1; i < s->loop->end; i++)
    if (i != s->loop->induction.test) routine_statement(t, r, i, false);
  for (const RunningSum *k = s->sums; k < end; k++)
    text_format(t, "  sums%d[l] = v%d;\n", k->var, k->var);
  text_add(t, "  }\n");
}

static void write_each(Text *t, const char *macro, const Flow *f, const SummingLoop *s) {
  for (const RunningSum *k = s->sums; k < s->sums + s->count; k++)
    text_format(t, "  %s(%s, %d, %s)\n", macro, kernel_type(f->code[k->var].type), k->var,
                k->product ? "*, 1" : "+, -0.0");
}

/* A sum starts from -0, which changes no number. */
void sums_write(Zone *z, Text *t, const Routine *r, const Flow *f, const Loop *l,
                const char *edge) {
  SummingLoop s = {.loop = l, .edge = edge};
  if (l->induction.ahead || l->end - l->head > MAX_SUMMING_LOOP || !is_straight(f, l)) return;
  s.count = find_sums(z, f, l, s.sums);
  if (s.count == 0) return;
  bool brief = l->end - l->head <= BRIEF_LOOP;
  write_test(t, "if", &s, brief ? FEW_SUMS : PARTIAL_SUMS);
  text_add(t, " {\n");
  write_each(t, "OPEN_SUM", f, &s);
  write_rounds(t, r, &s, PARTIAL_SUMS);
  write_each(t, "FOLD_SUM", f, &s);
  if (brief) write_rounds(t, r, &s, FEW_SUMS);
  write_each(t, "CLOSE_SUM", f, &s);
  text_add(t, "  }\n");
}
