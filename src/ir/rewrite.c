#include "ir/rewrite.h"

#include <string.h>

#include "base/hash.h"

static int add_edit(Rewriter *r, Ins ins) {
  if (r->total == r->capacity) {
    r->capacity *= 2;
    Edit *more = ZONE_NEW(r->zone, Edit, r->capacity);
    r->edits = memcpy(more, r->edits, (size_t)r->total * sizeof(Edit));
  }
  r->edits[r->total] = (Edit){ins, NOWHERE, false, NOWHERE, NOWHERE, NOWHERE};
  return r->total++;
}

Rewriter *rewrite_begin(Zone *z, const Ins *code, int count) {
  Rewriter *r = ZONE_NEW(z, Rewriter, 1);
  *r = (Rewriter){.zone = z, .flow = flow_find(z, code, count), .code = code, .count = count};
  r->capacity = count + count / 4 + 16;
  r->edits = ZONE_NEW(z, Edit, r->capacity);
  for (int i = 0; i < count; i++) add_edit(r, code[i]);
  return r;
}

const int *rewrite_count_uses(const Rewriter *r) {
  int *uses = ZONE_NEW(r->zone, int, r->count);
  for (int i = 0; i < r->count; i++)
    for (int k = 0; k < op_info[r->code[i].op].arity; k++) uses[r->code[i].arg[k]]++;
  return uses;
}

int rewrite_insert(Rewriter *r, int place, Ins ins) {
  int i = add_edit(r, ins);
  Edit *e = &r->edits[place];
  if (e->first == NOWHERE) e->first = i;
  else r->edits[e->last].next = i;
  e->last = i;
  r->changed = true;
  return i;
}

int rewrite_op(Rewriter *r, int place, Op op, Scalar type, int a, int b) {
  return rewrite_insert(r, place, (Ins){(uint8_t)op, (uint8_t)type, 0, {a, b, 0}});
}

int rewrite_constant(Rewriter *r, Scalar type, Word w) { return add_edit(r, ins_const(type, w)); }
int rewrite_integer(Rewriter *r, int64_t v) { return rewrite_constant(r, I64, (Word){.i = v}); }
int rewrite_var(Rewriter *r, Scalar type) { return add_edit(r, (Ins){OP_VAR, type, 0, {0}}); }
int rewrite_target(Rewriter *r) { return add_edit(r, (Ins){OP_TARGET, BOOL, 0, {0}}); }

int rewrite_label(Rewriter *r, int place) {
  int target = rewrite_target(r);
  rewrite_op(r, place, OP_LABEL, BOOL, target, 0);
  return target;
}

void rewrite_change(Rewriter *r, int i, Ins ins) {
  r->changed |= memcmp(&r->edits[i].ins, &ins, sizeof ins) != 0;
  r->edits[i].ins = ins;
}

void rewrite_operand(Rewriter *r, int i, int k, int operand) {
  Ins ins = rewritten(r, i);
  ins.arg[k] = operand;
  rewrite_change(r, i, ins);
}

void rewrite_retarget(Rewriter *r, int jump, int target) {
  rewrite_operand(r, jump, rewritten(r, jump).op == OP_UNLESS ? 1 : 0, target);
}

void rewrite_remove(Rewriter *r, int i) {
  int details = i < r->count && r->code[i].op == OP_CHECK ? check_details(&r->code[i]) : 0;
  for (int k = i - details; k <= i; k++) r->edits[k].removed = true;
  r->changed = true;
}

void rewrite_discard(Rewriter *r, int i) {
  const Ins *ins = &r->code[i], *operand = &r->code[ins->arg[0]];
  if (is_leaf(ins)) return;
  if (ins->op != OP_OUTPUT) rewrite_remove(r, i);
  else if (operand->op != OP_CONST)
    rewrite_operand(r, i, 0, rewrite_constant(r, operand->type, (Word){0}));
}

void rewrite_replace(Rewriter *r, int i, int with) {
  rewrite_remove(r, i);
  r->edits[i].alias = with;
}

/* Resolves the aliases among an instruction's operands, and marks those as used. */
static void mark_operands(Rewriter *r, Ins *ins, bool *used) {
  for (int k = 0; k < op_info[ins->op].arity; k++) {
    while (r->edits[ins->arg[k]].alias != NOWHERE) ins->arg[k] = r->edits[ins->arg[k]].alias;
    used[ins->arg[k]] |= ins->op != OP_LABEL;
  }
}

/* Two VARs, TARGETs or HEAPs differ though they look alike. */
static void place_leaves(const Rewriter *r, Code *out, const bool *used, int *place) {
  int size = 2 * r->total + 1, *table = zone_ints(r->zone, size, NOWHERE);
  for (int i = 0; i < r->total; i++) {
    const Ins *ins = &r->edits[i].ins;
    if (!used[i] || !is_leaf(ins)) continue;
    if (ins->op == OP_VAR || ins->op == OP_TARGET || ins->op == OP_HEAP) {
      place[i] = code_add(out, *ins);
      continue;
    }
    int h = (int)(hash_bytes(ins, sizeof *ins, 0) % (uint64_t)size);
    while (table[h] != NOWHERE && memcmp(&out->at[table[h]], ins, sizeof *ins) != 0)
      h = (h + 1) % size;
    if (table[h] == NOWHERE) table[h] = code_add(out, *ins);
    place[i] = table[h];
  }
}

/* `label` has the new place of each new TARGET's LABEL, once that has been passed. */
static void place_instruction(const Rewriter *r, Code *out, int i, int *place, int *label) {
  Ins ins = r->edits[i].ins;
  if (r->edits[i].removed || is_leaf(&ins)) return;
  for (int k = 0; k < op_info[ins.op].arity; k++) ins.arg[k] = place[ins.arg[k]];
  if (ins.op == OP_LABEL && ins.arg[0] == NOWHERE) return;
  place[i] = code_add(out, ins);
  if (ins.op == OP_LABEL) {
    label[ins.arg[0]] = place[i];
    out->at[place[i]].n = 0;
  }
  if (ins.op == OP_JUMP && label[ins.arg[0]]) out->at[label[ins.arg[0]]].n = 1;
}

Code rewrite_finish(Rewriter *r) {
  Code out = {ZONE_NEW(r->zone, Ins, r->total), 0, r->total, false};
  bool *used = ZONE_NEW(r->zone, bool, r->total);
  int *place = zone_ints(r->zone, r->total, NOWHERE), *label = ZONE_NEW(r->zone, int, r->total);
  for (int i = 0; i < r->total; i++)
    if (!r->edits[i].removed) mark_operands(r, &r->edits[i].ins, used);
  place_leaves(r, &out, used, place);
  for (int i = 0; i < r->count; i++) {
    for (int k = r->edits[i].first; k != NOWHERE; k = r->edits[k].next)
      place_instruction(r, &out, k, place, label);
    place_instruction(r, &out, i, place, label);
  }
  return out;
}

Code rewrite_with(Zone *z, Code code, void (*pass)(Rewriter *r)) {
  Rewriter *r = rewrite_begin(z, code.at, code.count);
  pass(r);
  return rewrite_finish(r);
}
