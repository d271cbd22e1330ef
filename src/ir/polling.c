#include "ir/polling.h"

static int64_t cost_of(const Ins *code, int first, int end) {
  int64_t cost = 1;
  for (int i = first; i < end; i++) cost += op_cost(code[i].op);
  return cost;
}

Polling polling_choose(const Flow *f, const Loop *l, int64_t *budget) {
  const Induction *v = &l->induction;
  if (!l->innermost || !v->step) return POLL_EACH_ITERATION;
  int64_t trips = loop_trips(f, l), cost = cost_of(f->code, l->head, l->end);
  if (trips <= *budget / cost) {
    *budget -= trips * cost;
    return POLL_NEVER;
  }
  bool straight = f->block_of[v->test + 1] == f->block_of[l->end];
  return straight && !v->ahead ? POLL_EACH_STRIP : POLL_EACH_ITERATION;
}

int64_t polling_unpolled_cost(const Flow *f) {
  int64_t budget = ELEMENT_POLL_BUDGET;
  for (int k = 0; k < f->loop_count; k++) polling_choose(f, &f->loops[k], &budget);
  return cost_of(f->code, 0, f->count) + ELEMENT_POLL_BUDGET - budget;
}
