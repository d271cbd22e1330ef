/* The passes, each described at the top of its file. optimise.c says in what order they run. */
#ifndef PN_PASSES_H
#define PN_PASSES_H

#include "ir/rewrite.h"

void normalise(Rewriter *r);
void propagate_constants(Rewriter *r);
void number_values(Rewriter *r);
void remove_dead_code(Rewriter *r);
void simplify_jumps(Rewriter *r);
void thread_branches(Rewriter *r);
void form_selects(Rewriter *r);
void narrow_selects(Rewriter *r);

void close_loops(Rewriter *r);
void peel_loops(Rewriter *r);
void hoist_invariants(Rewriter *r);
void version_loops(Rewriter *r);
void version_fallbacks(Rewriter *r);
void keep_shapes(Rewriter *r);
void shorten_carries(Rewriter *r);
void fuse_products(Rewriter *r);

/* Not an optimisation: where a fallback loop would run, the code raises instead. */
void drop_fallbacks(Rewriter *r);

#endif
