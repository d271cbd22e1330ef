/*
** The order of the passes. Each takes time nearly in proportion to the code, and one often opens
** the way for another, so they go round until none changes anything, up to a fixed limit.
*/
#include "ir/optimise.h"

#include <string.h>

#include "ir/calls.h"
#include "ir/pass/passes.h"
#include "ir/verify.h"

enum { MAX_ROUNDS = 12, MAX_PEELED_DEPTH = 3 };

typedef struct Optimiser {
  Context *cx;
  Text code; /* of Ins */
  int limit;
  void (*pass)(Rewriter *r); /* in progress */
  bool changed, failed;
} Optimiser;

static const Ins *instructions(const Optimiser *o) { return (const Ins *)o->code.at; }
static int length(const Optimiser *o) { return (int)(o->code.length / sizeof(Ins)); }

static void apply(Zone *z, void *arg) {
  Optimiser *o = arg;
  Rewriter *r = rewrite_begin(z, instructions(o), length(o));
  r->room = (o->limit - length(o)) / 2; /* the rest is for what copying brings with it */
  o->pass(r);
  o->changed = r->changed;
  if (!r->changed) return;
  Code result = rewrite_finish(r);
  o->code.length = 0;
  text_bytes(&o->code, result.at, (size_t)result.count * sizeof(Ins));
}

/* Gives whether the pass changed anything. */
static bool run_pass(Optimiser *o, void (*pass)(Rewriter *), const char *name) {
  Context *cx = o->cx;
  if (o->failed || length(o) == 0) return false;
  o->pass = pass;
  o->failed = !zone_run(cx, apply, o) || !text_check(cx, &o->code);
  if (!o->failed && o->changed && cx->settings.verify)
    o->failed = !code_verify(cx, instructions(o), length(o), name);
  return !o->failed && o->changed;
}

#define RUN(o, pass) run_pass(o, pass, #pass)

static bool has_any(const Optimiser *o, bool (*test)(const Ins *)) {
  for (int i = 0; i < length(o); i++)
    if (test(&instructions(o)[i])) return true;
  return false;
}

static bool is_head(const Ins *ins) { return ins->op == OP_LABEL && ins->n; }

/* Selects come last, as a branch that is kept may yet be settled or bypassed. */
static void simplify(Optimiser *o) {
  for (int round = 0; round < MAX_ROUNDS; round++) {
    bool changed = RUN(o, propagate_constants);
    changed |= RUN(o, number_values);
    RUN(o, remove_dead_code);
    if (has_any(o, is_jump)) {
      bool moved = RUN(o, simplify_jumps);
      moved |= RUN(o, thread_branches);
      changed |= moved || RUN(o, form_selects);
    }
    if (!changed) return;
  }
  RUN(o, remove_dead_code);
}

/* Unrolling the innermost loops makes those around them innermost. */
static void transform_loops(Optimiser *o) {
  for (int depth = 0; depth < MAX_PEELED_DEPTH; depth++) {
    RUN(o, close_loops);
    if (!RUN(o, peel_loops)) break;
    simplify(o);
  }
  RUN(o, close_loops);
  if (RUN(o, version_loops) && has_any(o, locates_entry)) RUN(o, version_fallbacks);
  simplify(o);
  if (RUN(o, hoist_invariants)) simplify(o);
  if (RUN(o, keep_shapes)) {
    simplify(o);
    if (RUN(o, hoist_invariants)) simplify(o);
  }
  if (RUN(o, shorten_carries)) RUN(o, remove_dead_code);
}

/* Tells whether the code fits. */
static bool deliver(const Optimiser *o, Code *code) {
  if (o->failed || length(o) > code->limit) return false;
  code->count = length(o);
  if (code->count) memcpy(code->at, o->code.at, o->code.length);
  return true;
}

static bool optimise(Context *cx, Code *code, bool lowered) {
  Optimiser o = {.cx = cx, .limit = code->limit};
  if (code->full) return true;
  if (cx->settings.verify && !code_verify_raw(cx, code->at, code->count)) return false;
  text_bytes(&o.code, code->at, (size_t)code->count * sizeof(Ins));
  o.failed = !text_check(cx, &o.code);
  RUN(&o, normalise);
  simplify(&o);
  code->full = !deliver(&o, code);
  if (lowered && !code->full) {
    if (RUN(&o, narrow_selects)) simplify(&o);
    if (has_any(&o, is_head)) transform_loops(&o);
    if (has_any(&o, is_relaxed)) RUN(&o, fuse_products);
    deliver(&o, code);
  }
  text_free(&o.code);
  return !o.failed;
}

bool code_optimise(Context *cx, Code *code) { return optimise(cx, code, false); }
bool code_optimise_lowered(Context *cx, Code *code) { return optimise(cx, code, true); }
