/*
** Dominators are found as by Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm". All
** else takes a pass or two over the code, and nothing recurses.
*/
#include "ir/flow.h"

/* A larger step could wrap a counter within a strip; see polling.h. */
enum { MAX_STEP = 1 << 10 };

static bool always_raises(const Ins *code, const Ins *ins) {
  const Ins *condition = &code[ins->arg[0]];
  return ins->op == OP_CHECK && condition->op == OP_CONST && !ins_word(condition).u;
}

static bool begins_block(const Ins *code, int i) {
  return i == 0 || code[i].op == OP_LABEL || is_jump(&code[i - 1]) ||
         always_raises(code, &code[i - 1]);
}

static void find_blocks(Zone *z, Flow *f) {
  f->label = zone_ints(z, f->count, NOWHERE);
  f->block_of = ZONE_NEW(z, int, f->count);
  for (int i = 0; i < f->count; i++) {
    if (f->code[i].op == OP_LABEL) f->label[ins_target(&f->code[i])] = i;
    f->block_count += begins_block(f->code, i);
    f->block_of[i] = f->block_count - 1;
  }
  f->blocks = ZONE_NEW(z, BasicBlock, f->block_count);
  for (int i = 0; i < f->count; i++) {
    int number = f->block_of[i];
    BasicBlock *b = &f->blocks[number];
    const Ins *ins = &f->code[i];
    bool falls = ins->op != OP_JUMP && !always_raises(f->code, ins) && i + 1 < f->count;
    if (b->end == 0) b->first = i;
    b->end = i + 1;
    b->next = falls ? number + 1 : NOWHERE;
    b->jump = is_jump(ins) ? f->block_of[flow_landing(f, i)] : NOWHERE;
    b->idom = b->order = b->last = b->loop = NOWHERE;
  }
}

/* Lists the blocks that can be reached, in postorder, and gives each its place in `rank`. */
static int *search(Zone *z, Flow *f, int *rank) {
  int *postorder = ZONE_NEW(z, int, f->block_count), *stack = ZONE_NEW(z, int, f->block_count);
  bool *seen = ZONE_NEW(z, bool, f->block_count);
  seen[0] = true;
  for (int top = 0; top >= 0;) {
    const BasicBlock *b = &f->blocks[stack[top]];
    int to = b->jump != NOWHERE && !seen[b->jump] ? b->jump : b->next;
    if (to != NOWHERE && !seen[to]) {
      seen[to] = true;
      stack[++top] = to;
    } else {
      rank[stack[top]] = f->reached;
      postorder[f->reached++] = stack[top--];
    }
  }
  return postorder;
}

static void find_preds(Zone *z, Flow *f, const int *rank) {
  int *room = ZONE_NEW(z, int, 2 * f->block_count);
  for (const BasicBlock *b = f->blocks; b < f->blocks + f->block_count; b++) {
    if (b->next != NOWHERE) f->blocks[b->next].pred_count++;
    if (b->jump != NOWHERE) f->blocks[b->jump].pred_count++;
  }
  for (BasicBlock *b = f->blocks; b < f->blocks + f->block_count; b++) {
    b->preds = room;
    room += b->pred_count;
    b->pred_count = 0;
  }
  for (int from = 0; from < f->block_count; from++) {
    int successors[] = {f->blocks[from].next, f->blocks[from].jump};
    for (int k = 0; k < 2 && rank[from] != NOWHERE; k++) {
      if (successors[k] == NOWHERE) continue;
      BasicBlock *to = &f->blocks[successors[k]];
      to->preds[to->pred_count++] = from;
    }
  }
}

static int common_dominator(const Flow *f, const int *rank, int a, int b) {
  while (a != b) {
    if (rank[a] < rank[b]) a = f->blocks[a].idom;
    else b = f->blocks[b].idom;
  }
  return a;
}

/* The last pred is taken first, so that a long chain of `elseif` is climbed only once. */
static void find_dominators(Flow *f, const int *postorder, const int *rank) {
  f->blocks[0].idom = 0;
  for (bool changed = true; changed;) {
    changed = false;
    for (int k = f->reached - 2; k >= 0; k--) {
      BasicBlock *b = &f->blocks[postorder[k]];
      int idom = NOWHERE;
      for (int p = b->pred_count - 1; p >= 0; p--) {
        if (f->blocks[b->preds[p]].idom == NOWHERE) continue;
        idom = idom == NOWHERE ? b->preds[p] : common_dominator(f, rank, b->preds[p], idom);
      }
      changed |= idom != b->idom;
      b->idom = idom;
    }
  }
}

/* While a block's children are being numbered, its `last` is the last number given out. */
static void number_tree(Zone *z, Flow *f, const int *postorder) {
  int *size = zone_ints(z, f->block_count, 1);
  for (int k = 0; k < f->reached - 1; k++) size[f->blocks[postorder[k]].idom] += size[postorder[k]];
  f->preorder = ZONE_NEW(z, int, f->reached);
  f->blocks[0].order = f->blocks[0].last = 0;
  for (int k = f->reached - 2; k >= 0; k--) {
    BasicBlock *b = &f->blocks[postorder[k]], *parent = &f->blocks[b->idom];
    b->order = b->last = parent->last + 1;
    parent->last += size[postorder[k]];
    f->preorder[b->order] = postorder[k];
  }
}

static void list_loops(Zone *z, Flow *f) {
  int *loop_at = zone_ints(z, f->block_count, NOWHERE);
  for (int i = 0; i < f->count; i++)
    if (flow_jumps_back(f, i)) loop_at[flow_block(f, i)->jump] = 0;
  for (int b = 0; b < f->block_count; b++)
    if (loop_at[b] != NOWHERE) loop_at[b] = f->loop_count++;
  f->loops = ZONE_NEW(z, Loop, f->loop_count);
  for (int i = 0; i < f->count; i++) {
    if (!flow_jumps_back(f, i)) continue;
    Loop *l = &f->loops[loop_at[flow_block(f, i)->jump]];
    *l = (Loop){flow_landing(f, i), i, NOWHERE, l->back_jumps + 1, true, true, false, {0}};
  }
}

/* From the last loop to the first: each adopts those after it that begin inside it. */
static void nest_loops(Zone *z, Flow *f) {
  IntList *roots = NULL;
  for (int k = f->loop_count - 1; k >= 0; k--) {
    Loop *l = &f->loops[k];
    while (roots && f->loops[roots->item].head < l->end) {
      Loop *child = &f->loops[list_pop(&roots)];
      child->parent = k;
      l->innermost = false;
      l->natural &= child->end < l->end;
      if (child->end > l->end) l->end = child->end;
    }
    list_push(z, &roots, k);
  }
  for (int b = 0, next = 0, loop = NOWHERE; b < f->block_count; b++) {
    int first = f->blocks[b].first;
    while (loop != NOWHERE && f->loops[loop].end < first) loop = f->loops[loop].parent;
    if (next < f->loop_count && f->loops[next].head == first) loop = next++;
    f->blocks[b].loop = loop;
  }
}

static void find_side_entries(Flow *f) {
  for (int i = 0; i < f->count; i++) {
    if (!is_jump(&f->code[i])) continue;
    int label = flow_landing(f, i), k = flow_block(f, label)->loop;
    for (; k != NOWHERE && !loop_holds(&f->loops[k], i); k = f->loops[k].parent)
      f->loops[k].natural &= f->loops[k].head == label;
  }
}

static bool is_only_fallen_into(const Flow *f, const Loop *l) {
  int head = f->block_of[l->head];
  const BasicBlock *b = &f->blocks[head];
  return b->pred_count > 1 && b->preds[0] == head - 1 && f->blocks[head - 1].jump != head &&
         b->preds[1] >= head;
}

static void list_sets(Zone *z, Flow *f) {
  f->first_set = ZONE_NEW(z, int, f->count + 1);
  for (int i = 0; i < f->count; i++)
    if (f->code[i].op == OP_SET) f->first_set[f->code[i].arg[0]]++;
  for (int i = 0; i < f->count; i++) f->first_set[i + 1] += f->first_set[i];
  f->sets = ZONE_NEW(z, int, f->first_set[f->count]);
  for (int i = f->count - 1; i >= 0; i--)
    if (f->code[i].op == OP_SET) f->sets[--f->first_set[f->code[i].arg[0]]] = i;
}

/* The place in f->sets of a VAR's first SET at or after instruction `i`. */
static int seek_set(const Flow *f, int var, int i) {
  int low = f->first_set[var], high = f->first_set[var + 1];
  while (low < high) {
    int middle = (low + high) / 2;
    if (f->sets[middle] < i) low = middle + 1;
    else high = middle;
  }
  return low;
}

int flow_count_sets(const Flow *f, int var, int first, int end) {
  return seek_set(f, var, end) - seek_set(f, var, first);
}

bool loop_fixes(const Flow *f, const Loop *l, int operand) {
  const Ins *ins = &f->code[operand];
  if (ins->op == OP_VAR) return flow_count_sets(f, operand, l->head, l->end) == 0;
  return operand < l->head || is_leaf(ins);
}

static bool runs_once_each_iteration(const Flow *f, const Loop *l, int i) {
  return flow_loop(f, i) == l && flow_dominates(f, i, l->end);
}

/* What instruction `i` adds to its first operand, or 0. */
static int64_t increment(const Flow *f, int i) {
  const Ins *ins = &f->code[i], *by = &f->code[ins->arg[1]];
  if ((ins->op != OP_ADD && ins->op != OP_SUB) || by->op != OP_CONST) return 0;
  int64_t step = ins_word(by).i;
  if (step < -MAX_STEP || step > MAX_STEP) return 0;
  return ins->op == OP_ADD ? step : -step;
}

static int find_start(const Flow *f, const Loop *l, int counter) {
  int k = seek_set(f, counter, l->head) - 1;
  if (k < f->first_set[counter]) return NOWHERE;
  int set = f->sets[k];
  for (const Loop *outer = loop_parent(f, l); outer; outer = loop_parent(f, outer))
    if (!outer->natural) return NOWHERE;
  bool fresh = flow_block(f, set)->loop == l->parent && flow_dominates(f, set, l->head);
  return fresh ? f->code[set].arg[1] : NOWHERE;
}

/* Tries operand `side` of a test's comparison as the counter, and the other as the limit. */
static bool find_counter(const Flow *f, Loop *l, int test, int side) {
  int comparison = f->code[test].arg[0];
  const Ins *compare = &f->code[comparison];
  int tested = compare->arg[side], limit = compare->arg[1 - side];
  int counter = increment(f, tested) ? f->code[tested].arg[0] : tested;
  if (f->code[counter].op != OP_VAR || f->code[counter].type != I64 || !loop_fixes(f, l, limit) ||
      flow_count_sets(f, counter, l->head, l->end) != 1)
    return false;
  int update = f->sets[seek_set(f, counter, l->head)], next = f->code[update].arg[1];
  int64_t step = increment(f, next);
  if (next < l->head || f->code[next].arg[0] != counter || (side == 0 ? step <= 0 : step >= 0) ||
      !runs_once_each_iteration(f, l, update))
    return false;
  bool updated = flow_dominates(f, update, comparison);
  if (tested != counter && tested != next) return false;
  l->induction = (Induction){.counter = counter,
                             .limit = limit,
                             .test = test,
                             .update = update,
                             .start = find_start(f, l, counter),
                             .step = step,
                             .inclusive = compare->op == OP_LE,
                             .ahead = tested == next || updated};
  return true;
}

/* The candidates are the ends of the blocks that dominate the back jump, the last first. */
static void find_induction(const Flow *f, Loop *l) {
  if (!l->natural || l->back_jumps != 1 || !flow_reaches(f, l->end)) return;
  for (const BasicBlock *b = flow_block(f, l->end); b->first != l->head;) {
    b = &f->blocks[b->idom];
    int test = b->end - 1, comparison = f->code[test].arg[0];
    if (f->code[test].op != OP_UNLESS || flow_landing(f, test) < l->end) continue;
    Op op = f->code[comparison].op;
    if (flow_loop(f, test) != l || comparison < l->head || (op != OP_LT && op != OP_LE)) continue;
    if (find_counter(f, l, test, 0) || find_counter(f, l, test, 1)) return;
  }
}

/* Ends that fit 32 bits cannot make the counter wrap. */
int64_t loop_trips(const Flow *f, const Loop *l) {
  const Induction *v = &l->induction;
  if (!v->step || v->start == NOWHERE || f->code[v->start].op != OP_CONST ||
      f->code[v->limit].op != OP_CONST)
    return INT64_MAX;
  int64_t start = ins_word(&f->code[v->start]).i, limit = ins_word(&f->code[v->limit]).i;
  if (start != (int32_t)start || limit != (int32_t)limit) return INT64_MAX;
  int64_t stride = v->step > 0 ? v->step : -v->step;
  int64_t span = (v->step > 0 ? limit - start : start - limit) + v->inclusive;
  if (v->ahead) span -= stride;
  return ceil_div(max64(span, 0), stride) + 1;
}

const Flow *flow_find(Zone *z, const Ins *code, int count) {
  Flow *f = ZONE_NEW(z, Flow, 1);
  f->code = code;
  f->count = count;
  if (count == 0) return f;
  find_blocks(z, f);
  int *rank = zone_ints(z, f->block_count, NOWHERE);
  const int *postorder = search(z, f, rank);
  find_preds(z, f, rank);
  find_dominators(f, postorder, rank);
  number_tree(z, f, postorder);
  list_loops(z, f);
  nest_loops(z, f);
  find_side_entries(f);
  list_sets(z, f);
  for (Loop *l = f->loops; l < f->loops + f->loop_count; l++) {
    l->has_preheader = l->natural && is_only_fallen_into(f, l);
    find_induction(f, l);
  }
  return f;
}
