#include "ir/pass/recurrence.h"

#include <string.h>

#include "base/hash.h"
#include "ir/calls.h"
#include "ir/loops.h"
#include "ir/pass/shapes.h"

enum { SEARCH_DEPTH = 24, REMEMBERED = 1 << 11, PROBES = 4 };

/* What the preheader of a loop has for an instruction. */
typedef struct Emitted {
  Ins ins;
  const Loop *loop;
  int value;
} Emitted;

static const Recurrence irregular = {IRREGULAR, NOWHERE, NOWHERE};

RangeAnalysis range_open(Rewriter *r) {
  RangeAnalysis a = {.r = r, .ssa = ssa_build(r->zone, r->flow)};
  a.values = ZONE_NEW(r->zone, Recurrence, a.ssa->values);
  a.settled = ZONE_NEW(r->zone, bool, r->count);
  a.emitted = ZONE_NEW(r->zone, Emitted, REMEMBERED);
  return a;
}

void range_enter(RangeAnalysis *a, const Loop *l) {
  a->loop = l;
  a->keeps_values = true;
  for (int i = l->head; i < l->end; i++) a->keeps_values &= keeps_values(&a->r->code[i]);
}

static int insert_new(const RangeAnalysis *a, Ins ins) {
  if (ins.op == OP_CONST) return rewrite_constant(a->r, ins.type, ins_word(&ins));
  if (ins.op == OP_PEEK) return peek_safely(a->r, a->loop->head, ins);
  return rewrite_insert(a->r, a->loop->head, ins);
}

int range_insert(const RangeAnalysis *a, Ins ins) {
  Emitted *e = &a->emitted[hash_bytes(&ins, sizeof ins, 0) % (REMEMBERED - PROBES)];
  for (int k = 0; k < PROBES && e->loop == a->loop; k++, e++)
    if (memcmp(&e->ins, &ins, sizeof ins) == 0) return e->value;
  *e = (Emitted){ins, a->loop, insert_new(a, ins)};
  return e->value;
}

int range_integer(const RangeAnalysis *a, int64_t v) {
  return range_insert(a, ins_const(I64, (Word){.i = v}));
}

/* Integers are folded, so that a constant slope is seen to be one. */
int range_emit(const RangeAnalysis *a, Op op, Scalar type, int x, int y) {
  Ins p = rewritten(a->r, x), q = op_info[op].arity == 2 ? rewritten(a->r, y) : p;
  if (p.op != OP_CONST || q.op != OP_CONST || type != I64)
    return range_insert(a, (Ins){(uint8_t)op, (uint8_t)type, 0, {x, y, 0}});
  Word operands[] = {ins_word(&p), ins_word(&q)}, result;
  loops_apply(op, type, q.type, 1, &result, operands, operands + 1, operands);
  return range_integer(a, result.i);
}

static int emit_sum(const RangeAnalysis *a, int x, int64_t y) {
  return range_emit(a, OP_ADD, I64, x, range_integer(a, y));
}

int range_convert(const RangeAnalysis *a, int x, Scalar type) {
  Ins ins = rewritten(a->r, x);
  if (ins.op == OP_WRAP && ins.type == U64 && rewritten(a->r, ins.arg[0]).type == type &&
      type == I64)
    return ins.arg[0];
  return ins.type == type ? x : range_emit(a, OP_WRAP, type, x, 0);
}

void range_demand(RangeAnalysis *a, int condition) {
  for (Ins so_far = rewritten(a->r, a->guard); so_far.op == OP_AND;
       so_far = rewritten(a->r, so_far.arg[0]))
    if (so_far.arg[1] == condition) return;
  a->guard = range_emit(a, OP_AND, BOOL, a->guard, condition);
}

void range_demand_within(RangeAnalysis *a, int x, int64_t low, int64_t high) {
  int width = range_insert(a, ins_const(U64, (Word){(uint64_t)high - (uint64_t)low}));
  int offset = range_convert(a, emit_sum(a, range_convert(a, x, I64), -low), U64);
  range_demand(a, range_emit(a, OP_LT, BOOL, offset, width));
}

static Recurrence examine(RangeAnalysis *a, int value, int depth);

/* Where a slow path joins, which the guard rules out. */
static Recurrence examine_join(RangeAnalysis *a, const SsaPhi *phi, int depth) {
  const Flow *f = a->ssa->flow;
  const BasicBlock *b = &f->blocks[phi->block];
  int branch = f->blocks[b->preds[0]].end - 1;
  if (b->pred_count != 2 || f->code[branch].op != OP_UNLESS || !a->settled[branch] ||
      flow_landing(f, branch) != b->first)
    return irregular;
  return examine(a, phi->operands[0], depth - 1);
}

/* A phi at the head, which each iteration moves on by an invariant. */
static Recurrence examine_phi(RangeAnalysis *a, int value, int depth) {
  const Ssa *s = a->ssa;
  const Ins *code = a->r->code;
  const SsaPhi *phi = ssa_phi(s, value);
  if (phi->block != s->flow->block_of[a->loop->head]) return examine_join(a, phi, depth);
  if (code[phi->var].type != I64 || a->loop->back_jumps != 1) return irregular;
  int set = phi->operands[1];
  if (ssa_is_phi(s, set) || code[set].op != OP_SET) return irregular;
  int next = code[set].arg[1];
  Op op = code[next].op;
  int side = op == OP_ADD && s->reads[next][1] == value ? 0 : 1;
  if ((op != OP_ADD && op != OP_SUB) || s->reads[next][1 - side] != value) return irregular;
  Recurrence by = examine(a, s->reads[next][side], depth - 1);
  if (by.motion != INVARIANT) return irregular;
  return (Recurrence){AFFINE, phi->var,
                      op == OP_ADD ? by.start : range_emit(a, OP_NEG, I64, by.start, 0)};
}

static Recurrence as_affine(const RangeAnalysis *a, Recurrence x) {
  if (x.motion == AFFINE) return x;
  return (Recurrence){AFFINE, range_convert(a, x.start, I64), range_integer(a, 0)};
}

static Recurrence examine_operator(RangeAnalysis *a, int i, int depth) {
  Ins ins = a->r->code[i];
  Recurrence x[3];
  bool invariant = true;
  for (int k = 0; k < op_info[ins.op].arity; k++) {
    x[k] = examine(a, a->ssa->reads[i][k], depth - 1);
    if (x[k].motion == IRREGULAR) return irregular;
    invariant &= x[k].motion == INVARIANT;
    ins.arg[k] = x[k].start;
  }
  if (invariant) return (Recurrence){INVARIANT, range_insert(a, ins), NOWHERE};
  if (ins.type != I64 && ins.type != U64) return irregular;
  if (ins.op == OP_WRAP) return x[0];
  if (ins.op == OP_NEG)
    return (Recurrence){AFFINE, range_emit(a, OP_NEG, I64, x[0].start, 0),
                        range_emit(a, OP_NEG, I64, x[0].slope, 0)};
  if (ins.op != OP_ADD && ins.op != OP_SUB && ins.op != OP_MUL) return irregular;
  Recurrence p = as_affine(a, x[0]), q = as_affine(a, x[1]);
  if (ins.op == OP_MUL) {
    if (x[0].motion == x[1].motion) return irregular;
    if (x[0].motion == INVARIANT) p.slope = p.start;
    else q.slope = q.start;
  }
  return (Recurrence){AFFINE, range_emit(a, ins.op, I64, p.start, q.start),
                      range_emit(a, ins.op, I64, p.slope, q.slope)};
}

bool may_overwrite(const Ins *code, int i, const Ins *peek) {
  const Ins *ins = &code[i];
  return ins->op == OP_POKE && code[ins->arg[2]].type == peek->type &&
         (ins->n == peek->n || ins->n == ANY_REGION || peek->n == ANY_REGION);
}

static Recurrence examine_peek(RangeAnalysis *a, int value, int depth) {
  Ins peek = a->r->code[value];
  if (!a->keeps_values || peek.n == ANY_REGION) return irregular;
  for (int i = a->loop->head; i < a->loop->end && peek.n != SHAPE_REGION; i++)
    if (may_overwrite(a->r->code, i, &peek)) return irregular;
  Recurrence at = examine(a, a->ssa->reads[value][1], depth - 1);
  if (at.motion != INVARIANT) return irregular;
  peek.arg[1] = at.start;
  return (Recurrence){INVARIANT, range_insert(a, peek), NOWHERE};
}

static Recurrence examine(RangeAnalysis *a, int value, int depth) {
  const Ssa *s = a->ssa;
  const Ins *code = a->r->code;
  bool is_phi = ssa_is_phi(s, value);
  int at = is_phi ? s->flow->blocks[ssa_phi(s, value)->block].first : value;
  if (!loop_holds(a->loop, at)) {
    int var = is_phi                     ? ssa_phi(s, value)->var
              : code[value].op == OP_SET ? code[value].arg[0]
                                         : value;
    return (Recurrence){INVARIANT, var, NOWHERE};
  }
  if (a->values[value].motion != UNEXAMINED) return a->values[value];
  if (depth == 0) return irregular;
  a->values[value] = irregular;
  if (is_phi) a->values[value] = examine_phi(a, value, depth);
  else if (code[value].op == OP_SET) a->values[value] = examine(a, s->reads[value][1], depth - 1);
  else if (code[value].op == OP_PEEK) a->values[value] = examine_peek(a, value, depth);
  else if (!is_form(code[value].op)) a->values[value] = examine_operator(a, value, depth);
  return a->values[value];
}

Recurrence range_examine(RangeAnalysis *a, int value) { return examine(a, value, SEARCH_DEPTH); }

int range_last_iteration(RangeAnalysis *a, int i) {
  const Induction *v = &a->loop->induction;
  int64_t stride = v->step > 0 ? v->step : -v->step;
  int span = v->step > 0 ? range_emit(a, OP_SUB, I64, v->limit, v->counter)
                         : range_emit(a, OP_SUB, I64, v->counter, v->limit);
  range_demand_within(a, v->counter, -FAR, FAR);
  range_demand_within(a, span, v->ahead ? stride - v->inclusive : 0, SMALL);
  span = emit_sum(a, span, v->inclusive + (v->ahead ? -1 : stride - 1));
  int passes = range_emit(a, OP_IDIV, I64, span, range_integer(a, stride));
  return flow_dominates(a->r->flow, v->test, i) ? emit_sum(a, passes, -1) : passes;
}
