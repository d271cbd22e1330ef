/*
** Jump simplification. A forward jump goes straight to where a chain of labels and jumps would take
** it, or is dropped if falling through comes to the same, which removes empty branches. A branch
** over a jump becomes one branch. The head of a loop is kept for its back jumps alone, so that what
** is put just before it runs on every way in.
*/
#include "ir/pass/passes.h"

static bool is_plain_label(const Ins *ins) { return ins->op == OP_LABEL && !ins->n; }

static bool jumps_forward(const Rewriter *r, int i) {
  return is_jump(&r->code[i]) && flow_landing(r->flow, i) > i;
}

/* For each instruction, the first from there on that does anything. */
static int *find_destinations(const Rewriter *r) {
  int *destination = zone_ints(r->zone, r->count + 1, r->count);
  for (int i = r->count - 1; i >= 0; i--) {
    int landing = jumps_forward(r, i) ? destination[flow_landing(r->flow, i)] : NOWHERE;
    if (is_plain_label(&r->code[i]) || landing == destination[i + 1])
      destination[i] = destination[i + 1];
    else destination[i] = landing != NOWHERE && r->code[i].op == OP_JUMP ? landing : i;
  }
  return destination;
}

/* The TARGET of a plain label just before `i`, made if need be. */
static int target_before(Rewriter *r, int *made, int i) {
  if (is_plain_label(&r->code[i - 1])) return ins_target(&r->code[i - 1]);
  if (made[i] == NOWHERE) made[i] = rewrite_label(r, i);
  return made[i];
}

static bool branches_over_jump(const Rewriter *r, const int *destination, int i) {
  const Ins *ins = &r->code[i];
  return ins->op == OP_UNLESS && r->code[ins->arg[0]].type == BOOL && ins[1].op == OP_JUMP &&
         jumps_forward(r, i + 1) && destination[flow_landing(r->flow, i)] == destination[i + 2];
}

void simplify_jumps(Rewriter *r) {
  const int *destination = find_destinations(r);
  int *made = zone_ints(r->zone, r->count + 1, NOWHERE);
  for (int i = 0; i < r->count; i++) {
    if (!jumps_forward(r, i)) continue;
    int landing = destination[flow_landing(r->flow, i)];
    if (landing == destination[i + 1]) {
      rewrite_remove(r, i);
    } else if (branches_over_jump(r, destination, i)) {
      int yes = rewrite_constant(r, BOOL, (Word){1});
      rewrite_operand(r, i, 0, rewrite_op(r, i, OP_XOR, BOOL, r->code[i].arg[0], yes));
      rewrite_retarget(r, i, target_before(r, made, destination[i + 1]));
      rewrite_remove(r, ++i);
    } else {
      rewrite_retarget(r, i, target_before(r, made, landing));
    }
  }
}
