/*
** Loop versioning, to take checks out of innermost loops.
**
** A comparison of a monotonic value with an invariant (recurrence.h) that holds in the first and
** the last iterations holds in all. Those two are tested once, in the preheader. If they pass, a
** copy of the loop runs that has no such checks. Otherwise the loop runs as it was, and raises just
** where it would have.
**
** The branch to the slow way of finding a table's entry is treated like a check, as a key that is
** in the array part stays there. Where a loop goes through a list and checks the type of each
** entry, the preheader demands that their tags are all alike. The tag is then an invariant too.
**
** The element just past an array's end is nil, and few loops read it. So the test for that is
** demanded too, and the copy's elements are plain numbers.
**
** A list that is being filled fails such tests, as does a short loop. So a fallback that looks up
** the same entry each time, like the row of t[i][j], is versioned again, on its invariants alone.
*/
#include "ir/calls.h"
#include "ir/pass/copy.h"
#include "ir/pass/passes.h"
#include "ir/pass/recurrence.h"
#include "ir/pass/shapes.h"

enum { MAX_VERSIONED = 1000, CONDITION_DEPTH = 4, LEAST_SCANNED = 15 };

static bool is_retry(const RangeAnalysis *a) { return loop_is_fallback(a->r->flow, a->loop); }

/* Demands that a comparison of an affine value with an invariant has this truth wherever `check`
   runs. */
static bool demand_comparison(RangeAnalysis *a, int comparison, bool truth, int check) {
  const Ins *ins = &a->r->code[comparison];
  if ((ins->op != OP_LT && ins->op != OP_LE) || !a->loop->induction.step || is_retry(a))
    return false;
  Scalar domain = ins_domain(a->r->code, ins);
  Op op = truth == (ins->op == OP_LT) ? OP_LT : OP_LE;
  Recurrence x = range_examine(a, a->ssa->reads[comparison][truth ? 0 : 1]);
  Recurrence y = range_examine(a, a->ssa->reads[comparison][truth ? 1 : 0]);
  if (x.motion == IRREGULAR || y.motion == IRREGULAR || x.motion == y.motion) return false;
  Recurrence moving = x.motion == AFFINE ? x : y;
  int travel = range_emit(a, OP_MUL, I64, moving.slope, range_last_iteration(a, check));
  int ends[] = {moving.start, range_emit(a, OP_ADD, I64, moving.start, travel)};
  bool bounded = domain == U64 && x.motion == AFFINE; /* then the limit keeps both ends in range */
  range_demand_within(a, moving.slope, -SMALL, SMALL);
  if (bounded) range_demand_within(a, y.start, 0, FAR);
  for (int k = 0; k < 2; k++) {
    int end = range_convert(a, ends[k], domain);
    if (!bounded) range_demand_within(a, ends[k], domain == U64 ? 0 : -FAR, FAR);
    range_demand(a, x.motion == AFFINE ? range_emit(a, op, BOOL, end, y.start)
                                       : range_emit(a, op, BOOL, x.start, end));
  }
  return true;
}

static bool demand_condition(RangeAnalysis *a, int value, int check, int depth) {
  Recurrence x = range_examine(a, value);
  if (x.motion == INVARIANT) {
    Scalar type = rewritten(a->r, x.start).type;
    range_demand(a, range_emit(a, OP_NE, BOOL, x.start, rewrite_constant(a->r, type, (Word){0})));
    return true;
  }
  if (ssa_is_phi(a->ssa, value) || a->r->code[value].type != BOOL || depth == 0) return false;
  if (a->r->code[value].op != OP_AND) return demand_comparison(a, value, true, check);
  return demand_condition(a, a->ssa->reads[value][0], check, depth - 1) &&
         demand_condition(a, a->ssa->reads[value][1], check, depth - 1);
}

/* Whether a branch may be there to keep an index in range, as in `if i > 1`. */
static bool tests_index(RangeAnalysis *a, int value, int depth) {
  Motion motion = range_examine(a, value).motion;
  if (motion != IRREGULAR) return true;
  if (ssa_is_phi(a->ssa, value) || depth == 0) return false;
  const Ins *ins = &a->r->code[value];
  const int *reads = a->ssa->reads[value];
  if (op_info[ins->op].rule == COMPARING)
    return range_examine(a, reads[0]).motion != IRREGULAR &&
           range_examine(a, reads[1]).motion != IRREGULAR;
  if (ins->op != OP_AND && ins->op != OP_OR && ins->op != OP_XOR) return false;
  return tests_index(a, reads[0], depth - 1) || tests_index(a, reads[1], depth - 1);
}

/* The guard would fail every time for a check that such a branch protects, so that one stays. */
static bool is_protected(RangeAnalysis *a, int check) {
  const Flow *f = a->r->flow;
  for (const BasicBlock *b = flow_block(f, check); b->first != a->loop->head;) {
    if (block_dominates(b, flow_block(f, a->loop->end))) return false;
    b = &f->blocks[b->idom];
    int last = b->end - 1;
    if (f->code[last].op == OP_UNLESS && !skips_slow_path(f, last) &&
        tests_index(a, a->ssa->reads[last][0], 3))
      return true;
  }
  return false;
}

static bool demand_fast_path(RangeAnalysis *a, int branch) {
  int condition = a->ssa->reads[branch][0];
  Recurrence x = range_examine(a, condition);
  if (x.motion != INVARIANT)
    return !ssa_is_phi(a->ssa, condition) && demand_comparison(a, condition, false, branch);
  Scalar type = rewritten(a->r, x.start).type;
  range_demand(a, range_emit(a, OP_EQ, BOOL, x.start, rewrite_constant(a->r, type, (Word){0})));
  return true;
}

/* Whether every iteration comes to an instruction, unless one raises or the count is up. */
static bool always_runs(const RangeAnalysis *a, int i) {
  return flow_dominates(a->r->flow, i, a->loop->end);
}

/* Otherwise a scan could take far longer than the loop. */
static bool runs_to_its_limit(const RangeAnalysis *a) {
  const Loop *l = a->loop;
  for (int i = l->head; i < l->end; i++)
    if (is_jump(&a->r->code[i]) && flow_landing(a->r->flow, i) > l->end && i != l->induction.test)
      return false;
  return l->induction.step != 0;
}

static bool depends_on(const RangeAnalysis *a, int value, int operand, int depth) {
  if (value == operand) return true;
  if (depth == 0 || ssa_is_phi(a->ssa, value) || is_form(a->r->code[value].op)) return false;
  for (int k = 0; k < op_info[a->r->code[value].op].arity; k++)
    if (depends_on(a, a->ssa->reads[value][k], operand, depth - 1)) return true;
  return false;
}

/* Whether a tag is always checked, and the loop stores only constant ones in its region. */
static bool is_worth_scanning(const RangeAnalysis *a, int peek) {
  const Ins *code = a->r->code;
  bool checked = false;
  if (code[peek].type != U8 || code[peek].n == ANY_REGION ||
      heap_length(&code[code[peek].arg[0]]) || !a->keeps_values || is_retry(a) ||
      !always_runs(a, peek) || !runs_to_its_limit(a))
    return false;
  for (int i = a->loop->head; i < a->loop->end; i++) {
    if (may_overwrite(code, i, &code[peek]) && code[code[i].arg[2]].op != OP_CONST) return false;
    checked |= code[i].op == OP_CHECK && always_runs(a, i) &&
               depends_on(a, a->ssa->reads[i][0], peek, CONDITION_DEPTH);
  }
  return checked;
}

static bool is_integer_constant(const RangeAnalysis *a, int value, int64_t v) {
  Ins ins = rewritten(a->r, value);
  return ins.op == OP_CONST && ins_word(&ins).i == v;
}

/* The tag that a PEEK gives in every iteration, or -1. Nothing is read unless the guard has held so
   far, and the words are in the heap. */
static int scan_tags(RangeAnalysis *a, int peek, Recurrence at) {
  int heap = a->r->code[peek].arg[0], one = range_integer(a, 1);
  int last = range_last_iteration(a, peek), first = at.start;
  if (is_integer_constant(a, at.slope, -1)) first = range_emit(a, OP_SUB, I64, first, last);
  int count = range_emit(a, OP_ADD, I64, last, one);
  int top = peek_heap_top(a->r, a->loop->head, heap);
  range_demand(
      a, range_emit(a, OP_LE, BOOL, range_integer(a, 0), range_emit(a, OP_OR, I64, first, last)));
  range_demand(a, range_emit(a, OP_LT, BOOL, last, range_emit(a, OP_SUB, I64, top, first)));
  first = range_insert(a, (Ins){OP_WHERE, I64, 0, {a->guard, first, one}});
  count = range_insert(a, (Ins){OP_WHERE, I64, 0, {a->guard, count, one}});
  return range_insert(a, common_tag_call(heap, first, count));
}

/* Makes an invariant of the tags of consecutive words. */
static bool demand_common_tag(RangeAnalysis *a, int peek) {
  const Ins *code = a->r->code;
  Recurrence at = range_examine(a, a->ssa->reads[peek][1]);
  if (at.motion != AFFINE ||
      (!is_integer_constant(a, at.slope, 1) && !is_integer_constant(a, at.slope, -1)))
    return false;
  int common = scan_tags(a, peek, at), tag = range_convert(a, common, U8);
  range_demand(a, range_emit(a, OP_LE, BOOL, range_integer(a, 0), common));
  for (int i = a->loop->head; i < a->loop->end; i++) {
    if (!may_overwrite(code, i, &code[peek])) continue;
    tag = code[i].arg[2];
    range_demand(a, range_emit(a, OP_EQ, BOOL, common, range_convert(a, tag, I64)));
  }
  a->values[peek] = (Recurrence){INVARIANT, tag, NOWHERE};
  return true;
}

static bool is_range_test(const Ins *code, const Ins *ins) {
  return ins->op == OP_LT && ins_domain(code, ins) == U64;
}

/* The branch that takes a range test of an index which another test has checked; or NOWHERE. */
static int find_branch_to_nil(const RangeAnalysis *a, int test) {
  const Ins *code = a->r->code;
  bool checked = false;
  for (int i = a->loop->head; i < a->loop->end; i++) {
    const Ins *condition = &code[code[i].arg[0]];
    if (code[i].op == OP_UNLESS && condition == &code[test]) return checked ? i : NOWHERE;
    checked |= code[i].op == OP_CHECK && is_range_test(code, condition) &&
               condition->arg[0] == code[test].arg[0];
  }
  return NOWHERE;
}

static bool settle(RangeAnalysis *a, int i) {
  const Ins *code = a->r->code;
  if (is_range_test(code, &code[i])) {
    int branch = find_branch_to_nil(a, i);
    return branch != NOWHERE && !is_protected(a, branch) && demand_condition(a, i, i, 1);
  }
  if (code[i].op == OP_PEEK) return is_worth_scanning(a, i) && demand_common_tag(a, i);
  if (code[i].op == OP_CHECK)
    return code[code[i].arg[0]].op != OP_CONST && !is_protected(a, i) &&
           demand_condition(a, a->ssa->reads[i][0], i, CONDITION_DEPTH);
  return skips_slow_path(a->r->flow, i) && !is_protected(a, i) && demand_fast_path(a, i);
}

/* Marks what a copy of the loop can do without, and gives the condition for that; or NOWHERE. */
static int find_guard(RangeAnalysis *a) {
  int guard = NOWHERE, yes = rewrite_constant(a->r, BOOL, (Word){1});
  for (int i = a->loop->head; i < a->loop->end; i++) {
    a->guard = guard == NOWHERE ? yes : guard;
    if (!settle(a, i)) continue;
    a->settled[i] = true;
    guard = a->guard;
  }
  return guard;
}

static bool is_invariant_read(RangeAnalysis *a, int i) {
  const Ins *ins = &a->r->code[i];
  return ins->op == OP_PEEK && ins->n != SHAPE_REGION && range_examine(a, i).motion == INVARIANT;
}

/* Whether it stores a tag in a word that was scanned, and so has that tag already. */
static bool is_needless_store(RangeAnalysis *a, int store) {
  const Ins *code = a->r->code;
  for (int i = a->loop->head; i < store && code[store].op == OP_POKE; i++) {
    if (code[i].op != OP_PEEK || !a->settled[i] || !may_overwrite(code, store, &code[i])) continue;
    Recurrence from = range_examine(a, a->ssa->reads[i][1]);
    Recurrence to = range_examine(a, a->ssa->reads[store][1]);
    if (to.motion == AFFINE && to.start == from.start && to.slope == from.slope) return true;
  }
  return false;
}

/* A short loop would not repay a scan.
   Gives the branch that it takes past the guard, or NOWHERE. */
static int bypass_if_short(RangeAnalysis *a, int fallback) {
  const Induction *v = &a->loop->induction;
  for (int i = a->loop->head; i < a->loop->end; i++) {
    if (a->r->code[i].op != OP_PEEK || !is_worth_scanning(a, i)) continue;
    int span = v->step > 0 ? range_emit(a, OP_SUB, I64, v->limit, v->counter)
                           : range_emit(a, OP_SUB, I64, v->counter, v->limit);
    int is_long = range_emit(a, OP_LE, BOOL, range_integer(a, LEAST_SCANNED), span);
    return rewrite_op(a->r, a->loop->head, OP_UNLESS, BOOL, is_long, fallback);
  }
  return NOWHERE;
}

static bool has_scan(const RangeAnalysis *a) {
  for (int i = a->loop->head; i < a->loop->end; i++)
    if (a->r->code[i].op == OP_PEEK && a->settled[i]) return true;
  return false;
}

/* The test's opposite may follow it. */
static void pass_range_test(const RangeAnalysis *a, int test, const int *copy) {
  Rewriter *r = a->r;
  const int *reads = a->ssa->reads[test];
  rewrite_replace(r, copy[test], rewrite_constant(r, BOOL, (Word){1}));
  for (int i = test + 1; i < a->loop->end; i++)
    if (r->code[i].op == OP_LE && a->ssa->reads[i][0] == reads[1] &&
        a->ssa->reads[i][1] == reads[0] && flow_dominates(r->flow, test, i))
      rewrite_replace(r, copy[i], rewrite_constant(r, BOOL, (Word){0}));
}

static void version_loop(RangeAnalysis *a, int guard, int fallback, int *copy) {
  Rewriter *r = a->r;
  const Loop *l = a->loop;
  for (int i = l->head; i < l->end; i++)
    a->settled[i] |= is_invariant_read(a, i) || is_needless_store(a, i);
  rewrite_op(r, l->head, OP_UNLESS, BOOL, guard, fallback);
  copy_loop(r, l, false, copy);
  rewrite_op(r, l->head, OP_LABEL, BOOL, fallback, 0);
  rewrite_change(r, ins_target(&r->code[l->head]), (Ins){OP_TARGET, BOOL, FALLBACK_LOOP, {0}});
  for (int i = l->head; i < l->end; i++) {
    const Ins *ins = &r->code[i];
    if (!a->settled[i]) continue;
    if (ins->op == OP_PEEK) rewrite_replace(r, copy[i], a->values[i].start);
    else if (ins->op == OP_POKE) rewrite_remove(r, copy[i]);
    else if (ins->op == OP_LT) pass_range_test(a, i, copy);
    else if (ins->op == OP_UNLESS)
      rewrite_operand(r, copy[i], 0, rewrite_constant(r, BOOL, (Word){0}));
    else
      for (int k = i - check_details(ins); k <= i; k++) rewrite_remove(r, copy[k]);
  }
}

static bool finds_entries(const Flow *f, const Loop *l) {
  for (int i = l->head; i < l->end; i++)
    if (skips_slow_path(f, i)) return true;
  return false;
}

/* Whether a counted loop has both a lookup that never changes and one that does. */
static bool repays_retry(const RangeAnalysis *a) {
  bool has[2] = {false, false};
  for (int i = a->loop->head; i < a->loop->end; i++)
    if (skips_slow_path(a->r->flow, i)) has[a->settled[i]] = true;
  return has[false] && has[true] && a->loop->induction.step;
}

static void version_each(Rewriter *r, bool fallbacks) {
  const Flow *f = r->flow;
  RangeAnalysis a = range_open(r);
  int *copy = ZONE_NEW(r->zone, int, r->count);
  for (const Loop *l = f->loops; l < f->loops + f->loop_count; l++) {
    if (!l->innermost || !l->has_preheader || l->end - l->head > MAX_VERSIONED ||
        loop_is_fallback(f, l) != fallbacks || (fallbacks && !finds_entries(f, l)))
      continue;
    range_enter(&a, l);
    int fallback = rewrite_target(r), bypass = bypass_if_short(&a, fallback);
    int guard = find_guard(&a);
    bool versions =
        guard != NOWHERE && (!fallbacks || repays_retry(&a)) && rewrite_afford(r, l->end - l->head);
    if (bypass != NOWHERE && !(versions && has_scan(&a))) rewrite_remove(r, bypass);
    if (versions) version_loop(&a, guard, fallback, copy);
  }
}

void version_loops(Rewriter *r) { version_each(r, false); }
void version_fallbacks(Rewriter *r) { version_each(r, true); }

void drop_fallbacks(Rewriter *r) {
  const Flow *f = r->flow;
  for (const Loop *l = f->loops; l < f->loops + f->loop_count; l++) {
    const BasicBlock *preheader = flow_block(f, l->head - 1);
    if (!loop_is_fallback(f, l) || preheader->pred_count != 1) continue;
    int branch = f->blocks[preheader->preds[0]].end - 1;
    if (r->code[branch].op == OP_UNLESS && flow_landing(f, branch) == preheader->first)
      rewrite_change(r, branch, (Ins){OP_CHECK, BOOL, 1, {r->code[branch].arg[0]}});
  }
}
