/*
** Keeps the shapes of tables in variables through a loop. A C compiler cannot, as any store to the
** heap might change them, for all that it knows. A shape is read in the preheader, and again after
** each CALL that may change it, which is mostly on a slow path.
*/
#include "ir/pass/shapes.h"

#include "ir/calls.h"
#include "ir/pass/passes.h"

/* For one loop: how many shapes, how many reads after CALLs,
   and how long unless it is innermost. */
enum { MAX_SHAPES = 12, MAX_RELOADS = 64, MAX_OUTER_LOOP = 300 };

typedef struct KeptShapes {
  int calls, count;
  int address[MAX_SHAPES], var[MAX_SHAPES];
} KeptShapes;

int peek_heap_top(Rewriter *r, int place, int heap) {
  return rewrite_op(r, place, OP_PEEK, I64, heap, rewrite_integer(r, heap_top_address()));
}

static int clamp_address(Rewriter *r, int place, Ins peek) {
  int top = rewrite_op(r, place, OP_WRAP, U64, peek_heap_top(r, place, peek.arg[0]), 0);
  int at = rewrite_op(r, place, OP_WRAP, U64, peek.arg[1], 0);
  int inside = rewrite_op(r, place, OP_LT, BOOL, at, top);
  return rewrite_insert(r, place,
                        (Ins){OP_WHERE, I64, 0, {inside, peek.arg[1], rewrite_integer(r, 0)}});
}

int peek_safely(Rewriter *r, int place, Ins peek) {
  peek.arg[1] = clamp_address(r, place, peek);
  return rewrite_insert(r, place, peek);
}

static bool can_keep(const Flow *f, const Loop *l, int address) {
  return l && l->has_preheader && loop_fixes(f, l, address) &&
         (l->innermost || l->end - l->head <= MAX_OUTER_LOOP);
}

/* The VAR that holds what a PEEK gives throughout a loop, or NOWHERE. */
static int keep_shape(Rewriter *r, const Loop *l, KeptShapes *kept, Ins peek) {
  for (int k = 0; k < kept->count; k++)
    if (kept->address[k] == peek.arg[1]) return kept->var[k];
  if (kept->count == MAX_SHAPES || (kept->count + 1) * kept->calls > MAX_RELOADS ||
      !rewrite_afford(r, 2 * kept->calls + 8))
    return NOWHERE;
  int var = kept->var[kept->count] = rewrite_var(r, I64);
  kept->address[kept->count++] = peek.arg[1];
  peek.arg[1] = clamp_address(r, l->head, peek);
  for (int i = l->head; i <= l->end; i++) {
    if (i != l->head && !changes_heap(&r->code[i - 1])) continue;
    rewrite_op(r, i, OP_SET, I64, var, rewrite_insert(r, i, peek));
  }
  return var;
}

void keep_shapes(Rewriter *r) {
  const Flow *f = r->flow;
  KeptShapes *kept = ZONE_NEW(r->zone, KeptShapes, f->loop_count);
  for (int i = 0; i < r->count; i++)
    for (const Loop *l = flow_loop(f, i); l && changes_heap(&r->code[i]); l = loop_parent(f, l))
      kept[l - f->loops].calls++;
  for (int i = 0; i < r->count; i++) {
    const Ins *peek = &r->code[i];
    const Loop *l = flow_loop(f, i);
    if (peek->op != OP_PEEK || peek->n != SHAPE_REGION || !can_keep(f, l, peek->arg[1])) continue;
    while (can_keep(f, loop_parent(f, l), peek->arg[1])) l = loop_parent(f, l);
    int var = keep_shape(r, l, &kept[l - f->loops], *peek);
    if (var != NOWHERE)
      rewrite_change(r, i, (Ins){OP_ADD, I64, 0, {var, rewrite_integer(r, 0), 0}});
  }
}
