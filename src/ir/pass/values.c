/*
** Copy propagation and global value numbering. A SET is equal to its operand, and a phi to its
** operands if they are all one, or to a phi with the same ones. A walk of the dominator tree then
** finds instructions that repeat one above them, and conditions that a branch or a check above them
** has settled. Each operand is replaced by whatever holds its leader there, and a SET goes if its
** VAR has that value already.
**
** An entry of a table is found by a branch round a slow path. Two of those with the same table and
** key give the same address, unless a table has changed its shape between them.
*/
#include "ir/pass/values.h"

#include <string.h>

#include "base/hash.h"
#include "ir/calls.h"
#include "ir/pass/passes.h"

enum { FACT_DEPTH = 4, REGIONS = 61 };

/* An instruction with leaders for operands. For a read of memory, `epoch` tells writes apart. */
typedef struct Expression {
  Ins ins;
  int epoch;
  int at; /* where it is computed, or NOWHERE */
} Expression;

/* A condition has this value wherever instruction `since` has been passed. */
typedef struct Fact {
  bool known, truth;
  int since;
} Fact;

/* When a heap's words, or its tags, were last written: anywhere, in ANY_REGION, and in the regions
   of each remainder. */
typedef struct Writes {
  int anywhere, everywhere, region[REGIONS];
} Writes;

/* The walk is in preorder, so an entry that does not dominate the present place never will again,
   and may be overwritten. */
typedef struct ValueWalk {
  Numbering n;
  Expression *table;
  int size;
  Fact *facts;
  Fact *occupied; /* for an address: its tag has been seen not to be nil, so it is not 0 */
  int *tags_seen; /* for a PEEK of a tag: the comparison with a constant that was seen to hold */
  bool writes_buffers;
  int buffer_epoch, heap_epoch;
  Writes words, tags;
} ValueWalk;

int value_leader(const Numbering *n, int value) {
  while (n->equal[value] != value) {
    n->equal[value] = n->equal[n->equal[value]];
    value = n->equal[value];
  }
  return value;
}

int value_holder(const Numbering *n, int leader, int i) {
  int var = ssa_is_phi(n->ssa, leader) ? ssa_phi(n->ssa, leader)->var : leader;
  if (n->r->code[var].op != OP_VAR) return leader < i ? leader : NOWHERE;
  return value_leader(n, ssa_version(n->ssa, var, i)) == leader ? var : NOWHERE;
}

static int operand_count(const Numbering *n, const SsaPhi *phi) {
  return n->r->flow->blocks[phi->block].pred_count;
}

/* The one value that a phi merges, apart from itself; or else the phi. */
static int sole_operand(const Numbering *n, int value) {
  const SsaPhi *phi = ssa_phi(n->ssa, value);
  int sole = value;
  for (int k = 0; k < operand_count(n, phi); k++) {
    int operand = value_leader(n, phi->operands[k]);
    if (operand == value || operand == sole) continue;
    if (sole != value) return value;
    sole = operand;
  }
  return sole;
}

static bool are_congruent(const Numbering *n, const SsaPhi *a, const SsaPhi *b) {
  for (int k = 0; a->block == b->block && k < operand_count(n, a); k++)
    if (value_leader(n, a->operands[k]) != value_leader(n, b->operands[k])) return false;
  return a->block == b->block;
}

/* The first phi in the table that is congruent to this one, which is added if there is none. */
static int find_congruent(const Numbering *n, int value, int *table, int size) {
  const SsaPhi *phi = ssa_phi(n->ssa, value);
  uint64_t hash = (uint64_t)phi->block;
  for (int k = 0; k < operand_count(n, phi); k++) {
    int operand = value_leader(n, phi->operands[k]);
    hash = hash_bytes(&operand, sizeof operand, hash);
  }
  int h = (int)(hash % (uint64_t)size);
  while (table[h] != NOWHERE && !are_congruent(n, phi, ssa_phi(n->ssa, table[h])))
    h = (h + 1) % size;
  if (table[h] == NOWHERE) table[h] = value;
  return table[h];
}

/* Each sweep settles at least one more level of nested loops. */
static void merge_copies(const Numbering *n) {
  const Ssa *s = n->ssa;
  int count = n->r->count, size = 2 * (s->values - count) + 1;
  int *table = ZONE_NEW(n->r->zone, int, size);
  for (int value = 0; value < s->values; value++) {
    bool is_set = value < count && n->r->code[value].op == OP_SET && s->reads[value][1] != NOWHERE;
    n->equal[value] = is_set ? s->reads[value][1] : value;
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (int h = 0; h < size; h++) table[h] = NOWHERE;
    for (int value = count; value < s->values; value++) {
      if (n->equal[value] != value || !ssa_phi(s, value)->operands) continue;
      int same = sole_operand(n, value);
      n->equal[value] = same != value ? same : find_congruent(n, value, table, size);
      changed |= n->equal[value] != value;
    }
  }
}

static bool holds_at(const ValueWalk *w, const Fact *fact, int i) {
  return fact->known && (fact->since == i || flow_dominates(w->n.r->flow, fact->since, i));
}

static bool is_known(const ValueWalk *w, int value, int i) {
  return holds_at(w, &w->facts[value], i);
}

/* The instruction that is a value, if it has this operator. */
static const Ins *as_op(const Numbering *n, int value, Op op) {
  value = value_leader(n, value);
  return !ssa_is_phi(n->ssa, value) && n->r->code[value].op == op ? &n->r->code[value] : NULL;
}

/* From a comparison that has found two values equal, or unequal. */
static void learn_tag(ValueWalk *w, int comparison, bool equal, int since) {
  const Numbering *n = &w->n;
  const Ins *peek = as_op(n, n->ssa->reads[comparison][0], OP_PEEK);
  const Ins *tag = as_op(n, n->ssa->reads[comparison][1], OP_CONST);
  if (!peek || !tag || peek->type != U8 || peek->n < FIRST_REGION) return;
  Fact *occupied = &w->occupied[value_leader(n, n->ssa->reads[peek - n->r->code][1])];
  if (equal != (ins_word(tag).u == 0) && !holds_at(w, occupied, since))
    *occupied = (Fact){true, true, since};
  if (n->r->code[comparison].op == OP_EQ && equal) w->tags_seen[peek - n->r->code] = comparison;
}

/* Notes what a condition is from instruction `since` on, and what follows for its operands. */
static void learn(ValueWalk *w, int value, bool truth, int since, int depth) {
  const Numbering *n = &w->n;
  value = value_leader(n, value);
  if (is_known(w, value, since)) return;
  w->facts[value] = (Fact){true, truth, since};
  if (ssa_is_phi(n->ssa, value) || depth == 0) return;
  const Ins *ins = &n->r->code[value], *second = &n->r->code[ins->arg[1]];
  const int *reads = n->ssa->reads[value];
  if (ins->op == (truth ? OP_AND : OP_OR)) {
    learn(w, reads[0], truth, since, depth - 1);
    learn(w, reads[1], truth, since, depth - 1);
  } else if (ins->op == OP_EQ || ins->op == OP_NE) {
    learn_tag(w, value, truth == (ins->op == OP_EQ), since);
  } else if (ins->op == OP_XOR && second->op == OP_CONST) {
    learn(w, reads[0], truth != (ins_word(second).u != 0), since, depth - 1);
  }
}

static void learn_condition(ValueWalk *w, int test, bool truth, int since) {
  const Ins *code = w->n.r->code;
  if (code[code[test].arg[0]].type == BOOL)
    learn(w, w->n.ssa->reads[test][0], truth, since, FACT_DEPTH);
}

static void replace_operands(const ValueWalk *w, int i) {
  const Numbering *n = &w->n;
  for (int k = 0; k < 3; k++) {
    if (n->ssa->reads[i][k] == NOWHERE) continue;
    const Ins *operand = &n->r->code[n->r->code[i].arg[k]];
    if (operand->op == OP_SUBSCRIPT || operand->op == OP_CONST) continue;
    int leader = value_leader(n, n->ssa->reads[i][k]);
    int holder = is_known(w, leader, i)
                     ? rewrite_constant(n->r, BOOL, (Word){w->facts[leader].truth})
                     : value_holder(n, leader, i);
    if (holder != NOWHERE) rewrite_operand(n->r, i, k, holder);
  }
}

static bool commutes(const Ins *ins) {
  if (ins->op == OP_ADD || ins->op == OP_MUL) return !is_float(ins->type); /* NaNs keep an order */
  return ins->op == OP_AND || ins->op == OP_OR || ins->op == OP_XOR || ins->op == OP_EQ ||
         ins->op == OP_NE;
}

static int last_write(const ValueWalk *w, Scalar type, int region) {
  const Writes *writes = type == U8 ? &w->tags : &w->words;
  return region == ANY_REGION ? writes->anywhere
                              : (int)max64(writes->everywhere, writes->region[region % REGIONS]);
}

static void note_write(ValueWalk *w, Scalar type, int region) {
  Writes *writes = type == U8 ? &w->tags : &w->words;
  writes->anywhere = ++w->heap_epoch;
  if (region == ANY_REGION) writes->everywhere = w->heap_epoch;
  else writes->region[region % REGIONS] = w->heap_epoch;
}

/* Gives false for an instruction that must be done however often it is repeated. */
static bool describe(const ValueWalk *w, int i, Expression *e) {
  *e = (Expression){w->n.r->code[i], 0, i};
  for (int k = 0; k < op_info[e->ins.op].arity; k++)
    if (w->n.ssa->reads[i][k] != NOWHERE)
      e->ins.arg[k] = value_leader(&w->n, w->n.ssa->reads[i][k]);
  if (commutes(&e->ins) && e->ins.arg[0] > e->ins.arg[1])
    e->ins = (Ins){e->ins.op, e->ins.type, e->ins.n, {e->ins.arg[1], e->ins.arg[0], 0}};
  switch (e->ins.op) {
  case OP_LOAD:
  case OP_GET: e->epoch = w->writes_buffers ? w->buffer_epoch : 0; return true;
  case OP_PEEK: e->epoch = last_write(w, e->ins.type, e->ins.n); return true;
  case OP_CALL: e->epoch = is_pure_call(&e->ins) ? 0 : w->heap_epoch; return is_lookup(&e->ins);
  case OP_CHECK:
  case OP_PLACE: e->ins.n = e->ins.n != 0; return true; /* the first site is the one to raise */
  case OP_INPUT:
  case OP_SIZE:
  case OP_SUBSCRIPT: return true;
  default: return !is_form(e->ins.op);
  }
}

static Expression *find_entry(const ValueWalk *w, const Expression *e) {
  size_t bytes = offsetof(Expression, at);
  int h = (int)(hash_bytes(e, bytes, 0) % (uint64_t)w->size);
  while (w->table[h].at != NOWHERE && memcmp(&w->table[h], e, bytes) != 0) h = (h + 1) % w->size;
  return &w->table[h];
}

/* The instruction above `i` that computes the same, or else `i`. */
static int find_repeated(ValueWalk *w, int i) {
  Expression e;
  if (!describe(w, i, &e)) return i;
  Expression *above = find_entry(w, &e);
  if (above->at != NOWHERE && above->at < i && flow_dominates(w->n.r->flow, above->at, i))
    return above->at;
  *above = e;
  return i;
}

static void forget_heaps(ValueWalk *w) {
  note_write(w, I64, ANY_REGION);
  note_write(w, U8, ANY_REGION);
}

/* Whether a POKE stores a tag that the word is known to have. */
static bool has_tag_already(const ValueWalk *w, int i) {
  const Numbering *n = &w->n;
  const int *reads = n->ssa->reads[i];
  uint16_t region = n->r->code[i].n;
  if (n->r->code[n->r->code[i].arg[2]].type != U8) return false;
  Expression e = {{OP_PEEK, U8, region, {reads[0], value_leader(n, reads[1]), 0}},
                  last_write(w, U8, region),
                  i};
  int peek = find_entry(w, &e)->at, comparison = peek == NOWHERE ? NOWHERE : w->tags_seen[peek];
  return comparison != NOWHERE && is_known(w, comparison, i) && w->facts[comparison].truth &&
         value_leader(n, n->ssa->reads[comparison][1]) == value_leader(n, reads[2]);
}

/* A POKE is equal to what it stores, and is entered as the PEEK that would give that back. */
static void note_poke(ValueWalk *w, int i) {
  const Numbering *n = &w->n;
  const int *reads = n->ssa->reads[i];
  Scalar type = n->r->code[n->r->code[i].arg[2]].type;
  uint16_t region = n->r->code[i].n;
  note_write(w, type, region);
  Expression e = {
      {OP_PEEK, type, region, {reads[0], value_leader(n, reads[1]), 0}}, w->heap_epoch, i};
  *find_entry(w, &e) = e;
  n->equal[i] = reads[2];
}

/* The slow path is a CALL and then a SET of the VAR that holds the address. */
static bool is_lookup_branch(const Flow *f, int i) {
  return skips_slow_path(f, i) && f->code[i + 2].op == OP_SET && f->code[i + 2].arg[1] == i + 1;
}

static Expression describe_lookup(const ValueWalk *w, int branch) {
  const int *reads = w->n.ssa->reads[branch + 1];
  Ins ins = {
      OP_UNLESS, I64, 0, {reads[0], value_leader(&w->n, reads[1]), value_leader(&w->n, reads[2])}};
  return (Expression){ins, last_write(w, I64, SHAPE_REGION), branch};
}

/* If a lookup ends at this LABEL, enters its branch. */
static void note_lookup(ValueWalk *w, int label) {
  const Flow *f = w->n.r->flow;
  const BasicBlock *b = flow_block(f, label);
  int branch = b->pred_count == 2 ? f->blocks[b->preds[0]].end - 1 : NOWHERE;
  if (branch == NOWHERE || !is_lookup_branch(f, branch) || flow_landing(f, branch) != label) return;
  Expression e = describe_lookup(w, branch), *above = find_entry(w, &e);
  if (above->at == NOWHERE || !flow_dominates(f, above->at, branch)) *above = e;
}

/* A second lookup needs its slow path only to add a key that the first did not find. */
static void reuse_lookup(ValueWalk *w, int branch) {
  const Numbering *n = &w->n;
  Rewriter *r = n->r;
  if (n->ssa->reads[branch + 1][1] == NOWHERE) return;
  Expression e = describe_lookup(w, branch);
  int first = find_entry(w, &e)->at;
  if (first == NOWHERE || !flow_dominates(r->flow, flow_landing(r->flow, first), branch)) return;
  int version = ssa_version(n->ssa, r->code[first + 2].arg[0], flow_landing(r->flow, first) + 1);
  int address = value_leader(n, version), holder = value_holder(n, address, branch);
  if (!ssa_is_phi(n->ssa, version) || holder == NOWHERE) return;
  int missing = rewrite_constant(r, BOOL, (Word){0});
  if (adds_entry(&r->code[branch + 1]) && !adds_entry(&r->code[first + 1]) &&
      !holds_at(w, &w->occupied[address], branch)) {
    const Ins *test = as_op(n, n->ssa->reads[branch][0], OP_LE);
    if (!test || ins_domain(r->code, test) != U64) return; /* it is no longer a test of the key */
    missing = rewrite_op(r, branch, OP_LE, BOOL, holder, rewrite_integer(r, 0));
  }
  rewrite_op(r, branch, OP_SET, I64, r->code[branch + 2].arg[0], holder);
  rewrite_operand(r, branch, 0, missing);
}

/* Whether a SET's VAR has its value already, as does a flag that is set after it was checked. */
static bool changes_nothing(const ValueWalk *w, int set) {
  const Numbering *n = &w->n;
  int new = value_leader(n, set),
      old = value_leader(n, ssa_version(n->ssa, n->r->code[set].arg[0], set));
  if (new == old) return true;
  if (old == n->r->code[set].arg[0]) return false;
  return !ssa_is_phi(n->ssa, new) && n->r->code[new].op == OP_CONST && is_known(w, old, set) &&
         w->facts[old].truth == ins_word(&n->r->code[new]).u;
}

static void number_instruction(ValueWalk *w, int i) {
  const Numbering *n = &w->n;
  const Ins *ins = &n->r->code[i];
  replace_operands(w, i);
  if (ins->op == OP_SET && changes_nothing(w, i)) rewrite_remove(n->r, i);
  int same = is_form(ins->op) ? NOWHERE : apply_identities(n, i);
  if (same == NOWHERE) same = find_repeated(w, i);
  if (same != i) n->equal[i] = same;
  if (same != i && (ins->op == OP_CHECK || ins->op == OP_PLACE || ins->op == OP_INPUT))
    rewrite_replace(n->r, i, same);
  if (ins->op == OP_CHECK) learn_condition(w, i, true, i);
  if (ins->op == OP_POKE && has_tag_already(w, i)) rewrite_remove(n->r, i);
  else if (ins->op == OP_POKE) note_poke(w, i);
  if (ins->op == OP_LABEL) note_lookup(w, i);
  if (is_lookup_branch(n->r->flow, i)) reuse_lookup(w, i);
  if (changes_heap(ins)) forget_heaps(w);
  w->buffer_epoch += writes_buffers(ins) && !is_pure_call(ins);
}

/* The walk has seen every write on the way to a block, unless it is entered from a later one. */
static void number_block(ValueWalk *w, const BasicBlock *b) {
  const Flow *f = w->n.r->flow;
  const BasicBlock *from = b->pred_count == 1 ? &f->blocks[b->preds[0]] : NULL;
  for (int k = 0; k < b->pred_count; k++) {
    if (f->blocks[b->preds[k]].order < b->order) continue;
    w->buffer_epoch++;
    forget_heaps(w);
  }
  if (from && f->code[from->end - 1].op == OP_UNLESS)
    learn_condition(w, from->end - 1, from->next == b - f->blocks, b->first);
  for (int i = b->first; i < b->end; i++) number_instruction(w, i);
}

void number_values(Rewriter *r) {
  Zone *z = r->zone;
  const Ssa *s = ssa_build(z, r->flow);
  ValueWalk w = {.n = {r, s, ZONE_NEW(z, int, s->values)}, .size = 2 * r->count + 1};
  w.table = ZONE_NEW(z, Expression, w.size);
  w.facts = ZONE_NEW(z, Fact, s->values);
  w.occupied = ZONE_NEW(z, Fact, s->values);
  w.tags_seen = zone_ints(z, r->count, NOWHERE);
  for (int h = 0; h < w.size; h++) w.table[h].at = NOWHERE;
  for (int i = 0; i < r->count; i++) w.writes_buffers |= writes_buffers(&r->code[i]);
  merge_copies(&w.n);
  for (int k = 0; k < r->flow->reached; k++)
    number_block(&w, &r->flow->blocks[r->flow->preorder[k]]);
}
