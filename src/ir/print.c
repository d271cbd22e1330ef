#include "ir/print.h"

#include <inttypes.h>

#include "ir/flow.h"
#include "ir/message.h"

enum { MAX_INDENT = 16 };

static void print_constant(Text *t, const Ins *ins) {
  Scalar type = ins->type;
  Word w = ins_word(ins);
  message_format(t, "%s", &type, &w, 1);
}

/* Without `code`, every operand is just a number. */
static void print_operand(Text *t, const Ins *code, int i) {
  if (code && code[i].op == OP_CONST) print_constant(t, &code[i]);
  else text_format(t, "%s%d", code && code[i].op == OP_TARGET ? "L" : "v", i);
}

static bool is_numbered(const Ins *ins) {
  return ins->op == OP_INPUT || ins->op == OP_PARAM || ins->op == OP_OUTPUT || ins->op == OP_LOAD ||
         ins->op == OP_STORE || ins->op == OP_DETAIL || ins->n;
}

static void print_instruction(Text *t, const Ins *code, const Ins *ins, int i) {
  if (ins->op >= OP_COUNT || ins->type >= SCALARS) {
    text_format(t, "v%d = ?", i);
    return;
  }
  if (!code || has_value(ins->op) || ins->op == OP_HEAP || ins->op == OP_PLACE)
    text_format(t, "v%d: %s = ", i, scalar_names[ins->type]);
  text_add(t, op_info[ins->op].mnemonic);
  if (is_relaxed(ins)) text_add(t, " fast");
  else if (is_narrowed(ins)) text_add(t, " narrow");
  else if (is_numbered(ins)) text_format(t, " #%d", ins->n);
  if (ins->op == OP_HEAP) text_format(t, " [%d]", heap_length(ins));
  if (ins->op == OP_CONST) {
    text_add(t, " ");
    print_constant(t, ins);
  }
  for (int k = 0; k < op_info[ins->op].arity; k++) {
    text_add(t, k ? ", " : " ");
    print_operand(t, code, ins->arg[k]);
  }
}

void ins_print(Text *t, const Ins *ins, int i) {
  text_add(t, "  ");
  print_instruction(t, NULL, ins, i);
  text_add(t, "\n");
}

static void describe_loop(Text *t, const Flow *f, const Loop *l) {
  const Induction *v = &l->induction;
  int checks = 0;
  for (int i = l->head; i < l->end; i++)
    checks += f->code[i].op == OP_CHECK && flow_loop(f, i) == l;
  text_add(t, l->natural ? "  -- loop" : "  -- loop with several entries");
  if (loop_is_fallback(f, l)) text_add(t, " for when the range test fails");
  if (v->step) {
    text_format(t, ", v%d by %" PRId64 " to ", v->counter, v->step);
    print_operand(t, f->code, v->limit);
  }
  if (checks) text_format(t, ", %d check%s", checks, checks == 1 ? "" : "s");
  else text_add(t, ", no checks");
}

typedef struct Printout {
  Text *t;
  const Ins *code;
  int count;
} Printout;

static void print_all(Zone *z, void *arg) {
  const Printout *p = arg;
  const Flow *f = flow_find(z, p->code, p->count);
  for (int i = 0; i < p->count; i++) {
    const Ins *ins = &p->code[i];
    const Loop *l = flow_loop(f, i);
    int indent = ins->op == OP_LABEL ? 0 : 1;
    if (ins->op == OP_CONST || ins->op == OP_TARGET) continue;
    for (const Loop *up = l; up && indent < MAX_INDENT; up = loop_parent(f, up)) indent++;
    text_format(p->t, "%*s", 2 * indent, "");
    if (ins->op == OP_LABEL) text_format(p->t, "L%d:", ins_target(ins));
    else print_instruction(p->t, p->code, ins, i);
    if (l && l->head == i) describe_loop(p->t, f, l);
    text_add(p->t, "\n");
  }
}

void code_print(Text *t, const Ins *code, int count) {
  if (!zone_run(NULL, print_all, &(Printout){t, code, count})) t->failed = true;
}
