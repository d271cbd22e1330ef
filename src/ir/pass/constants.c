/*
** Sparse conditional constant propagation (Wegman and Zadeck, 1991). Every value is taken to be
** constant, and every edge never to be followed, until shown otherwise. Then constants replace the
** values, branches and checks on them are settled, and the blocks that were never entered go.
*/
#include "ir/loops.h"
#include "ir/pass/passes.h"
#include "ir/ssa.h"

typedef enum Constancy { UNSEEN, KNOWN, UNKNOWN } Constancy;

typedef struct Lattice {
  Constancy state;
  Word word;
} Lattice;

/* A phi's operand, which counts only once its edge has been followed. */
typedef struct PhiUse {
  int phi, operand, edge;
} PhiUse;

/* The edges of block b are numbered 2b, for falling through, and 2b + 1. */
typedef struct Propagation {
  Zone *zone;
  const Flow *flow;
  const Ssa *ssa;
  Lattice *values;
  IntList **users;     /* of each value: instructions, and from flow->count on, phi uses */
  IntList **edge_uses; /* the phi uses on each edge */
  PhiUse *phi_uses;
  bool *followed, *entered;
  IntList *new_edges, *new_values;
} Propagation;

static const Lattice unknown = {UNKNOWN, {0}};

static void list_phi_uses(Propagation *p) {
  const Flow *f = p->flow;
  int count = 0;
  for (const SsaPhi *phi = p->ssa->phis; phi < ssa_phi(p->ssa, p->ssa->values); phi++)
    count += phi->operands ? 2 * f->blocks[phi->block].pred_count : 0;
  p->phi_uses = ZONE_NEW(p->zone, PhiUse, count);
  for (int value = f->count, use = 0; value < p->ssa->values; value++) {
    const SsaPhi *phi = ssa_phi(p->ssa, value);
    const BasicBlock *b = &f->blocks[phi->block];
    for (int k = 0; phi->operands && k < b->pred_count; k++) {
      const BasicBlock *from = &f->blocks[b->preds[k]];
      for (int jumps = 0; jumps < 2; jumps++) {
        if ((jumps ? from->jump : from->next) != phi->block) continue;
        p->phi_uses[use] = (PhiUse){value, phi->operands[k], 2 * b->preds[k] + jumps};
        list_push(p->zone, &p->users[phi->operands[k]], f->count + use);
        list_push(p->zone, &p->edge_uses[p->phi_uses[use].edge], use);
        use++;
      }
    }
  }
}

static void meet(Propagation *p, int value, Lattice with) {
  Lattice *v = &p->values[value];
  if (with.state == UNSEEN || v->state == UNKNOWN) return;
  if (v->state == KNOWN && with.state == KNOWN && v->word.u == with.word.u) return;
  *v = v->state == UNSEEN ? with : unknown;
  list_push(p->zone, &p->new_values, value);
}

static void follow(Propagation *p, int edge) {
  if (!p->followed[edge]) list_push(p->zone, &p->new_edges, edge);
  p->followed[edge] = true;
}

/* Whether one operand alone gives an integer operator's result, which is then that operand. */
static bool absorbs(const Ins *ins, Lattice a) {
  if (a.state != KNOWN || is_float(ins->type)) return false;
  if (ins->op == OP_OR) return ins->type == BOOL && a.word.u;
  return (ins->op == OP_AND || ins->op == OP_MUL) && !a.word.u;
}

static Lattice fold(const Propagation *p, int i) {
  const Ins *ins = &p->flow->code[i];
  Lattice args[3] = {{KNOWN, {0}}, {KNOWN, {0}}, {KNOWN, {0}}}, result = {KNOWN, {0}};
  for (int k = 0; k < op_info[ins->op].arity; k++) args[k] = p->values[p->ssa->reads[i][k]];
  if (ins->op == OP_WHERE && args[0].state == KNOWN) return args[0].word.u ? args[1] : args[2];
  for (int k = 0; k < op_info[ins->op].arity; k++)
    if (args[k].state == UNSEEN || absorbs(ins, args[k])) return args[k];
  if (args[0].state == UNKNOWN || args[1].state == UNKNOWN || args[2].state == UNKNOWN)
    return unknown;
  loops_apply(ins->op, ins->type, ins_domain(p->flow->code, ins), 1, &result.word, &args[0].word,
              &args[1].word, &args[2].word);
  return result;
}

static void visit(Propagation *p, int i) {
  const Ins *ins = &p->flow->code[i];
  if (ins->op == OP_UNLESS) {
    Lattice condition = p->values[p->ssa->reads[i][0]];
    int edge = 2 * p->flow->block_of[i];
    if (condition.state == UNSEEN) return;
    if (condition.state == UNKNOWN || condition.word.u) follow(p, edge);
    if (condition.state == UNKNOWN || !condition.word.u) follow(p, edge + 1);
  } else if (ins->op == OP_SET) {
    meet(p, i, p->values[p->ssa->reads[i][1]]);
  } else if (!is_leaf(ins)) {
    meet(p, i, is_form(ins->op) ? unknown : fold(p, i));
  }
}

static void enter(Propagation *p, int block) {
  const BasicBlock *b = &p->flow->blocks[block];
  if (p->entered[block]) return;
  p->entered[block] = true;
  for (int i = b->first; i < b->end; i++) visit(p, i);
  if (p->flow->code[b->end - 1].op == OP_UNLESS) return;
  if (b->next != NOWHERE) follow(p, 2 * block);
  if (b->jump != NOWHERE) follow(p, 2 * block + 1);
}

static void visit_phi_use(Propagation *p, const PhiUse *use) {
  if (p->followed[use->edge]) meet(p, use->phi, p->values[use->operand]);
}

static void solve(Propagation *p) {
  const Flow *f = p->flow;
  enter(p, 0);
  while (p->new_values || p->new_edges) {
    if (!p->new_values) {
      int edge = list_pop(&p->new_edges);
      for (const IntList *use = p->edge_uses[edge]; use; use = use->next)
        visit_phi_use(p, &p->phi_uses[use->item]);
      enter(p, edge % 2 ? f->blocks[edge / 2].jump : f->blocks[edge / 2].next);
      continue;
    }
    for (const IntList *user = p->users[list_pop(&p->new_values)]; user; user = user->next) {
      if (user->item >= f->count) visit_phi_use(p, &p->phi_uses[user->item - f->count]);
      else if (p->entered[f->block_of[user->item]]) visit(p, user->item);
    }
  }
}

static void substitute(Rewriter *r, const Propagation *p, int i) {
  const Ins *ins = &r->code[i];
  const int *reads = p->ssa->reads[i];
  for (int k = 0; k < 3; k++) {
    if (reads[k] == NOWHERE || p->values[reads[k]].state != KNOWN) continue;
    const Ins *operand = &r->code[ins->arg[k]];
    if (operand->op != OP_CONST)
      rewrite_operand(r, i, k, rewrite_constant(r, operand->type, p->values[reads[k]].word));
  }
  if ((ins->op != OP_UNLESS && ins->op != OP_CHECK) || p->values[reads[0]].state != KNOWN) return;
  if (p->values[reads[0]].word.u) rewrite_remove(r, i);
  else if (ins->op == OP_UNLESS) rewrite_change(r, i, (Ins){OP_JUMP, BOOL, 0, {ins_target(ins)}});
}

void propagate_constants(Rewriter *r) {
  Zone *z = r->zone;
  const Flow *f = r->flow;
  Propagation p = {.zone = z, .flow = f, .ssa = ssa_build(z, f)};
  p.values = ZONE_NEW(z, Lattice, p.ssa->values);
  p.users = ZONE_NEW(z, IntList *, p.ssa->values);
  p.edge_uses = ZONE_NEW(z, IntList *, 2 * f->block_count);
  p.followed = ZONE_NEW(z, bool, 2 * f->block_count);
  p.entered = ZONE_NEW(z, bool, f->block_count);
  for (int i = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    if (is_leaf(ins)) p.values[i] = ins->op == OP_CONST ? (Lattice){KNOWN, ins_word(ins)} : unknown;
    for (int k = 0; k < 3; k++)
      if (p.ssa->reads[i][k] != NOWHERE) list_push(z, &p.users[p.ssa->reads[i][k]], i);
  }
  list_phi_uses(&p);
  solve(&p);
  for (int i = 0; i < r->count; i++) {
    if (p.entered[f->block_of[i]]) substitute(r, &p, i);
    else rewrite_discard(r, i);
  }
}
