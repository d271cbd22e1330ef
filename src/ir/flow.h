/*
** The control flow of a routine: its basic blocks, their dominators, its loops and their counters.
** Whatever needs one of these asks here.
**
** A loop is a stretch of the code, from a LABEL that is jumped back to, to the last such JUMP. If
** two would overlap, the earlier is lengthened to hold the later, so loops always form a tree.
*/
#ifndef PN_FLOW_H
#define PN_FLOW_H

#include "base/zone.h"
#include "ir/code.h"

enum { NOWHERE = -1 };

/* A block ends at a jump, before a label, or at a CHECK that always fails. */
typedef struct BasicBlock {
  int first, end;
  int next, jump;         /* its successors, by falling through and by jumping, or NOWHERE */
  int *preds, pred_count; /* those that can be reached, in order */
  int idom;               /* its immediate dominator */
  int order, last;        /* in a preorder of the dominator tree: its place, and that of the last
                             block that it dominates. NOWHERE if it cannot be reached */
  int loop;               /* the innermost that holds it, or NOWHERE */
} BasicBlock;

/* Each iteration of a counted loop passes `test`, an UNLESS that leaves the loop unless the counter
   is below `limit` (above it, for a negative step), and `update`, the counter's only SET in the
   loop. The counter and the limit are i64, and the limit does not change in the loop. */
typedef struct Induction {
  int counter, limit, test, update;
  int start;      /* what was SET in the counter on the way in, or NOWHERE */
  int64_t step;   /* 0 if the loop is not counted */
  bool inclusive; /* the test also passes at the limit */
  bool ahead;     /* the test is of the value that the next iteration will have */
} Induction;

typedef struct Loop {
  int head, end; /* its LABEL, and its last JUMP */
  int parent;    /* or NOWHERE */
  int back_jumps;
  bool natural; /* it is entered only at its head, and its end jumps there */
  bool innermost;
  bool has_preheader; /* it is natural, and entered only by falling into it */
  Induction induction;
} Loop;

typedef struct Flow {
  const Ins *code;
  int count;
  int *label;    /* for each TARGET, its LABEL or NOWHERE */
  int *block_of; /* for each instruction */
  BasicBlock *blocks;
  int block_count;
  int *preorder; /* the blocks that can be reached; but for back jumps, each after its preds */
  int reached;
  Loop *loops; /* in the order of their heads */
  int loop_count;
  int *sets, *first_set; /* the SETs of VAR v are sets[first_set[v] .. first_set[v + 1] - 1] */
} Flow;

/* The code must outlive the result. */
const Flow *flow_find(Zone *z, const Ins *code, int count);

static inline const BasicBlock *flow_block(const Flow *f, int i) {
  return &f->blocks[f->block_of[i]];
}

static inline bool flow_reaches(const Flow *f, int i) { return flow_block(f, i)->order != NOWHERE; }

/* The LABEL that a jump goes to. */
static inline int flow_landing(const Flow *f, int jump) {
  return f->label[ins_target(&f->code[jump])];
}

static inline bool flow_jumps_back(const Flow *f, int i) {
  return is_jump(&f->code[i]) && flow_landing(f, i) < i;
}

static inline bool block_dominates(const BasicBlock *a, const BasicBlock *b) {
  return a->order <= b->order && b->order <= a->last;
}

/* Whether every path to instruction `b` has passed `a`. */
static inline bool flow_dominates(const Flow *f, int a, int b) {
  if (f->block_of[a] == f->block_of[b]) return a < b;
  return block_dominates(flow_block(f, a), flow_block(f, b));
}

/* The innermost loop that holds an instruction, or NULL. */
static inline const Loop *flow_loop(const Flow *f, int i) {
  int loop = flow_block(f, i)->loop;
  return loop == NOWHERE ? NULL : &f->loops[loop];
}

static inline const Loop *loop_parent(const Flow *f, const Loop *l) {
  return l->parent == NOWHERE ? NULL : &f->loops[l->parent];
}

static inline bool loop_holds(const Loop *l, int i) { return l->head <= i && i <= l->end; }

static inline bool loop_is_fallback(const Flow *f, const Loop *l) {
  return f->code[ins_target(&f->code[l->head])].n == FALLBACK_LOOP;
}

/* How many SETs of a VAR lie in first..end-1. */
int flow_count_sets(const Flow *f, int var, int first, int end);

/* Whether an operand has one value throughout a natural loop. */
bool loop_fixes(const Flow *f, const Loop *l, int operand);

/* How often the head of a loop is passed at most, or INT64_MAX if no constants say. */
int64_t loop_trips(const Flow *f, const Loop *l);

#endif
