/*
** Phis go on the iterated dominance frontiers of a VAR's SETs (Cytron and others, 1991). One walk
** of the dominator tree then logs each point where a VAR's version changes, so that the version at
** any point is a binary search. Only the phis that some read sees are given operands.
**
** A phi where its VAR is dead still lets a pass know what the VAR holds there, and use it in place
** of a copy. But in a deep nest of loops a short-lived VAR would get very many, and then it is
** pruned: it gets phis only where it is live, and elsewhere nothing is known of it.
*/
#include "ir/ssa.h"

enum { MAX_UNPRUNED_PHIS = 24, MAX_PRUNED_BLOCKS = 256 };

/* A point is a block's place in the walk, and then 0 for its start or i + 1 for after `i`. */
typedef struct VersionChange {
  int64_t point;
  int version;
} VersionChange;

typedef struct VersionLog {
  VersionChange *at;
  int count;
  bool pruned;
  IntList *live; /* then, the blocks that it is live into */
} VersionLog;

/* A version that is hidden until the walk passes the block at `last`. */
typedef struct HiddenVersion {
  int var, version, last;
} HiddenVersion;

static int64_t point(int order, int i) { return (int64_t)order << 32 | i; }

static IntList **find_frontiers(Zone *z, const Flow *f) {
  IntList **frontiers = ZONE_NEW(z, IntList *, f->block_count);
  for (int join = 0; join < f->block_count; join++) {
    const BasicBlock *b = &f->blocks[join];
    for (int p = 0; p < b->pred_count; p++)
      for (int up = b->preds[p]; up != b->idom; up = f->blocks[up].idom) {
        if (frontiers[up] && frontiers[up]->item == join) break;
        list_push(z, &frontiers[up], join);
      }
  }
  return frontiers;
}

/* The marks say which blocks are among a set for the VAR in hand, by holding its `stamp`. */
typedef struct PhiPlacer {
  const Flow *flow;
  IntList **frontiers;
  IntList **readers; /* for each VAR, the blocks that read it before they set it */
  int *joins, *live, *setting, stamp, live_stamp;
  int *found, count; /* the blocks of the latest search */
} PhiPlacer;

static IntList **find_readers(Zone *z, const Flow *f) {
  IntList **readers = ZONE_NEW(z, IntList *, f->count);
  int *met_in = zone_ints(z, f->count, NOWHERE);
  for (int i = 0; i < f->count; i++) {
    const Ins *ins = &f->code[i];
    for (int k = op_info[ins->op].arity - 1; k >= 0; k--) {
      int var = ins->arg[k];
      if (f->code[var].op != OP_VAR || met_in[var] == f->block_of[i]) continue;
      met_in[var] = f->block_of[i];
      if (ins->op != OP_SET || k > 0) list_push(z, &readers[var], f->block_of[i]);
    }
  }
  return readers;
}

/* Gives false if there would be more than `most`. */
static bool add_frontier(PhiPlacer *p, int block, int most, bool pruned) {
  for (const IntList *join = p->frontiers[block]; join; join = join->next) {
    if (p->joins[join->item] == p->stamp || (pruned && p->live[join->item] != p->live_stamp))
      continue;
    if (p->count == most) return false;
    p->joins[join->item] = p->stamp;
    p->found[p->count++] = join->item;
  }
  return true;
}

static bool find_joins(PhiPlacer *p, int var, int most, bool pruned) {
  const Flow *f = p->flow;
  p->stamp++;
  p->count = 0;
  for (int k = f->first_set[var]; k < f->first_set[var + 1]; k++)
    if (!add_frontier(p, f->block_of[f->sets[k]], most, pruned)) return false;
  for (int k = 0; k < p->count; k++)
    if (!add_frontier(p, p->found[k], most, pruned)) return false;
  return true;
}

static void add_live(PhiPlacer *p, int block) {
  if (p->live[block] != p->live_stamp) p->found[p->count++] = block;
  p->live[block] = p->live_stamp;
}

/* Finds the blocks that a VAR is live into, unless they are many. */
static bool find_live_range(PhiPlacer *p, int var) {
  const Flow *f = p->flow;
  p->live_stamp++;
  p->count = 0;
  for (int k = f->first_set[var]; k < f->first_set[var + 1]; k++)
    p->setting[f->block_of[f->sets[k]]] = p->live_stamp;
  for (const IntList *reader = p->readers[var]; reader; reader = reader->next)
    add_live(p, reader->item);
  for (int k = 0; k < p->count && p->count <= MAX_PRUNED_BLOCKS; k++) {
    const BasicBlock *b = &f->blocks[p->found[k]];
    for (int pred = 0; pred < b->pred_count; pred++)
      if (p->setting[b->preds[pred]] != p->live_stamp) add_live(p, b->preds[pred]);
  }
  return p->count <= MAX_PRUNED_BLOCKS;
}

/* Gives, for each block, the VARs that need a phi there. */
static IntList **place_phis(Zone *z, Ssa *s) {
  const Flow *f = s->flow;
  IntList **vars = ZONE_NEW(z, IntList *, f->block_count);
  PhiPlacer p = {.flow = f, .frontiers = find_frontiers(z, f)};
  p.joins = ZONE_NEW(z, int, f->block_count);
  p.live = ZONE_NEW(z, int, f->block_count);
  p.setting = ZONE_NEW(z, int, f->block_count);
  p.found = ZONE_NEW(z, int, f->block_count);
  for (int var = 0; var < f->count; var++) {
    VersionLog *log = &s->logs[var];
    if (f->code[var].op != OP_VAR) continue;
    if (!find_joins(&p, var, MAX_UNPRUNED_PHIS, false)) {
      if (!p.readers) p.readers = find_readers(z, f);
      log->pruned = find_live_range(&p, var);
      for (int k = 0; log->pruned && k < p.count; k++) list_push(z, &log->live, p.found[k]);
      find_joins(&p, var, f->block_count, log->pruned);
    }
    for (int k = 0; k < p.count; k++) list_push(z, &vars[p.found[k]], var);
    s->values += p.count;
    log->at = ZONE_NEW(z, VersionChange, 2 * (p.count + flow_count_sets(f, var, 0, f->count)) + 1);
    log->at[log->count++] = (VersionChange){0, var};
  }
  return vars;
}

static int current_version(const Ssa *s, int var) {
  return s->logs[var].at[s->logs[var].count - 1].version;
}

static void log_version(Ssa *s, int var, int version, int64_t at) {
  s->logs[var].at[s->logs[var].count++] = (VersionChange){at, version};
}

static void note_reads(Ssa *s, int i) {
  const Ins *code = s->flow->code, *ins = &code[i];
  for (int k = ins->op == OP_SET ? 1 : 0; k < op_info[ins->op].arity; k++) {
    int operand = ins->arg[k];
    s->reads[i][k] = code[operand].op == OP_VAR ? current_version(s, operand) : operand;
  }
}

static void walk_dominators(Zone *z, Ssa *s, const int *first_phi) {
  const Flow *f = s->flow;
  HiddenVersion *hidden = ZONE_NEW(z, HiddenVersion, s->values);
  for (int order = 0, top = 0; order < f->reached; order++) {
    int number = f->preorder[order];
    const BasicBlock *b = &f->blocks[number];
    for (; top > 0 && hidden[top - 1].last < order; top--)
      log_version(s, hidden[top - 1].var, hidden[top - 1].version, point(order, 0));
    for (int phi = first_phi[number]; phi < first_phi[number + 1]; phi++) {
      int var = ssa_phi(s, phi)->var;
      hidden[top++] = (HiddenVersion){var, current_version(s, var), b->last};
      log_version(s, var, phi, point(order, 0));
    }
    for (int i = b->first; i < b->end; i++) {
      note_reads(s, i);
      if (f->code[i].op != OP_SET) continue;
      int var = f->code[i].arg[0];
      hidden[top++] = (HiddenVersion){var, current_version(s, var), b->last};
      log_version(s, var, i, point(order, i + 1));
    }
  }
}

static int version_at(const Ssa *s, int var, int64_t at) {
  const VersionLog *log = &s->logs[var];
  int low = 0, high = log->count - 1;
  while (low < high) {
    int middle = (low + high + 1) / 2;
    if (log->at[middle].point <= at) low = middle;
    else high = middle - 1;
  }
  return log->at[low].version;
}

/* The version before instruction `i` of a block, or at its end. */
static int known_version(const Ssa *s, int var, const BasicBlock *b, int i) {
  const IntList *live = s->logs[var].live;
  while (live && live->item != b - s->flow->blocks) live = live->next;
  bool known = !s->logs[var].pruned || live || flow_count_sets(s->flow, var, b->first, i) > 0;
  return known ? version_at(s, var, point(b->order, i)) : var;
}

int ssa_version(const Ssa *s, int var, int i) {
  return known_version(s, var, flow_block(s->flow, i), i);
}

int ssa_final_version(const Ssa *s, int var, const BasicBlock *b) {
  return known_version(s, var, b, b->end);
}

/* Gives operands to a value that is a phi, and to all the phis among those. */
static void complete_phis(Zone *z, Ssa *s, int value) {
  IntList *work = NULL;
  if (ssa_is_phi(s, value)) list_push(z, &work, value);
  while (work) {
    SsaPhi *phi = &s->phis[list_pop(&work) - s->flow->count];
    const BasicBlock *b = &s->flow->blocks[phi->block];
    if (phi->operands) continue;
    phi->operands = ZONE_NEW(z, int, b->pred_count);
    for (int p = 0; p < b->pred_count; p++) {
      const BasicBlock *pred = &s->flow->blocks[b->preds[p]];
      phi->operands[p] = version_at(s, phi->var, point(pred->order, pred->end));
      if (ssa_is_phi(s, phi->operands[p])) list_push(z, &work, phi->operands[p]);
    }
  }
}

const Ssa *ssa_build(Zone *z, const Flow *f) {
  Ssa *s = ZONE_NEW(z, Ssa, 1);
  *s = (Ssa){.flow = f, .values = f->count, .logs = ZONE_NEW(z, VersionLog, f->count)};
  s->reads = (int(*)[3])zone_ints(z, 3 * f->count, NOWHERE);
  IntList **vars = place_phis(z, s);
  int *first_phi = zone_ints(z, f->block_count + 1, s->values);
  s->phis = ZONE_NEW(z, SsaPhi, s->values - f->count);
  for (int b = 0, k = 0; b < f->block_count; b++) {
    first_phi[b] = f->count + k;
    while (vars[b]) s->phis[k++] = (SsaPhi){list_pop(&vars[b]), b, NULL};
  }
  walk_dominators(z, s, first_phi);
  for (int i = 0; i < f->count; i++)
    for (int k = 0; k < 3; k++) complete_phis(z, s, s->reads[i][k]);
  return s;
}
