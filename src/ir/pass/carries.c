/*
** A loop that reads what its last iteration wrote, as Gauss-Seidel or a table of dynamic
*programming
** does, goes no faster than the chain of operators from that read to the next write. So where the
** grouping is free, what is carried goes in last: (carried + a) + b becomes carried + (a + b).
**
** A read is taken as carried if its address, one step on, is that of a write. Addresses are
** polynomials, and are compared by their values at an arbitrary point. A wrong guess changes only
** the grouping.
*/
#include "base/hash.h"
#include "ir/pass/passes.h"

enum { LONGEST_LOOP = 400 };

/* What an integer would be in an iteration, and in the next. */
typedef struct Probe {
  uint64_t now, next;
} Probe;

static Probe probe(const Ins *ins, int i, const Probe *probes, int64_t step) {
  Probe a = {0}, b = {0};
  if (op_info[ins->op].arity == 2) {
    a = probes[ins->arg[0]];
    b = probes[ins->arg[1]];
  }
  uint64_t arbitrary = hash_bytes(&i, sizeof i, 0);
  switch (ins->op) {
  case OP_CONST: return (Probe){ins_word(ins).u, ins_word(ins).u};
  case OP_ADD: return (Probe){a.now + b.now, a.next + b.next};
  case OP_SUB: return (Probe){a.now - b.now, a.next - b.next};
  case OP_MUL: return (Probe){a.now * b.now, a.next * b.next};
  default: return (Probe){arbitrary, arbitrary + (uint64_t)step};
  }
}

static const Probe *find_probes(const Rewriter *r) {
  Probe *probes = ZONE_NEW(r->zone, Probe, r->count);
  int64_t *steps = ZONE_NEW(r->zone, int64_t, r->count);
  for (const Loop *l = r->flow->loops; l < r->flow->loops + r->flow->loop_count; l++)
    if (l->innermost && l->induction.step) steps[l->induction.counter] = l->induction.step;
  for (int i = 0; i < r->count; i++) probes[i] = probe(&r->code[i], i, probes, steps[i]);
  return probes;
}

static bool reads_last_write(const Rewriter *r, const Loop *l, const Probe *probes, int i) {
  const Ins *load = &r->code[i];
  for (int k = i + 1; load->op == OP_LOAD && k < l->end; k++) {
    const Ins *store = &r->code[k];
    if (store->op == OP_STORE && store->n == load->n &&
        probes[store->arg[0]].now == probes[load->arg[0]].next)
      return true;
  }
  return false;
}

static bool regroups_freely(const Ins *ins) {
  if (is_float(ins->type)) return ins->op == OP_ADD && is_relaxed(ins);
  return (ins->op == OP_MIN || ins->op == OP_MAX) && ins->n == 0;
}

/* Which operand alone depends on what is carried, or NOWHERE. New instructions never do. */
static int late_side(const Rewriter *r, const bool *late, Ins ins) {
  bool first = ins.arg[0] < r->count && late[ins.arg[0]];
  bool second = ins.arg[1] < r->count && late[ins.arg[1]];
  return first == second ? NOWHERE : second;
}

/* The inner operator's operands must hold until the outer one. */
static void regroup(Rewriter *r, const int *uses, const bool *late, int i, int last_change) {
  Ins outer = r->code[i];
  int side = regroups_freely(&outer) ? late_side(r, late, outer) : NOWHERE;
  if (side == NOWHERE || outer.arg[side] < last_change || uses[outer.arg[side]] != 1) return;
  Ins inner = rewritten(r, outer.arg[side]);
  int within =
      inner.op == outer.op && regroups_freely(&inner) ? late_side(r, late, inner) : NOWHERE;
  if (within == NOWHERE) return;
  Ins early = outer;
  early.arg[side] = inner.arg[1 - within];
  rewrite_operand(r, i, 1 - side, rewrite_insert(r, i, early));
  rewrite_operand(r, i, side, inner.arg[within]);
}

void shorten_carries(Rewriter *r) {
  const Probe *probes = find_probes(r);
  const int *uses = rewrite_count_uses(r);
  bool *late = ZONE_NEW(r->zone, bool, r->count);
  for (const Loop *l = r->flow->loops; l < r->flow->loops + r->flow->loop_count; l++) {
    if (!l->innermost || !l->induction.step || l->end - l->head > LONGEST_LOOP) continue;
    for (int i = l->head, last_change = i; i < l->end; i++) {
      const Ins *ins = &r->code[i];
      if (ins->op == OP_SET || ins->op == OP_LABEL) last_change = i;
      late[i] = reads_last_write(r, l, probes, i);
      for (int k = 0; !is_form(ins->op) && k < op_info[ins->op].arity; k++)
        late[i] |= late[ins->arg[k]];
      if (late[i]) regroup(r, uses, late, i, last_change);
    }
  }
}
