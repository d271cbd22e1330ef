/*
** How a pass changes a routine. It reads the code as it was, with its flow, and notes its changes
** here. New instructions are numbered on from the old ones. Nothing moves until the pass is over.
*/
#ifndef PN_REWRITE_H
#define PN_REWRITE_H

#include "ir/flow.h"

typedef struct Edit {
  Ins ins;
  int alias; /* what stands for it, or NOWHERE */
  bool removed;
  int first, last; /* of the new instructions that go before an old one, */
  int next;        /* which are linked by this */
} Edit;

typedef struct Rewriter {
  Zone *zone;
  const Flow *flow;
  const Ins *code; /* as it was */
  int count;
  int room; /* how many instructions a pass that copies code may add */
  Edit *edits;
  int total, capacity;
  bool changed;
} Rewriter;

Rewriter *rewrite_begin(Zone *z, const Ins *code, int count);

/* For each old instruction, how many operands name it. */
const int *rewrite_count_uses(const Rewriter *r);

/* Takes room for that many instructions, if it is there. */
static inline bool rewrite_afford(Rewriter *r, int count) {
  if (count > r->room) return false;
  r->room -= count;
  return true;
}

/* An instruction, old or new, as it now is. */
static inline Ins rewritten(const Rewriter *r, int i) { return r->edits[i].ins; }

/* Adds an instruction just before the old one at `place`, after any that were put there earlier. */
int rewrite_insert(Rewriter *r, int place, Ins ins);
int rewrite_op(Rewriter *r, int place, Op op, Scalar type, int a, int b);

/* These need no place. */
int rewrite_constant(Rewriter *r, Scalar type, Word w);
int rewrite_integer(Rewriter *r, int64_t v);
int rewrite_var(Rewriter *r, Scalar type);
int rewrite_target(Rewriter *r);

/* Adds a new TARGET's LABEL before `place`, and gives the TARGET. */
int rewrite_label(Rewriter *r, int place);

void rewrite_change(Rewriter *r, int i, Ins ins);
void rewrite_operand(Rewriter *r, int i, int k, int operand);
void rewrite_retarget(Rewriter *r, int jump, int target);

/* An old CHECK takes its DETAILs along. */
void rewrite_remove(Rewriter *r, int i);

/* Removes an old instruction that is not needed or not reached. But a leaf goes only with its last
   use, and an OUTPUT stays, as it gives the routine its type. */
void rewrite_discard(Rewriter *r, int i);

/* Removes `i`, and makes all its uses those of `with`. */
void rewrite_replace(Rewriter *r, int i, int with);

/* Gives the new code, in the zone. Its leaves come first, each once and only if it is used. Labels
   that nothing jumps to are gone, and those of loops are marked. */
Code rewrite_finish(Rewriter *r);

/* Gives the code after one pass, in the zone. */
Code rewrite_with(Zone *z, Code code, void (*pass)(Rewriter *r));

#endif
