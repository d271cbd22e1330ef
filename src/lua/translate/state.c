/* Saving the state, narrowing it by what a branch shows, and keeping track of paths. */
#include <string.h>

#include "lua/translate/translator.h"

enum { MAX_FACTS = 24, FACT_DEPTH = 8 };

/* Adds to a state the objects among a value's cases that are not yet marked.
   The list of its objects is also the work list. */
static void state_reach(Translator *t, State *s, Value v) {
  if (!value_may_be(v, KIND(IS_VIRTUAL))) return;
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    if (c->kind != IS_VIRTUAL || t->marks[c->id] == t->mark) continue;
    t->marks[c->id] = t->mark;
    s->objects = ARENA_GROW(&t->arena, const Object *, s->objects, s->object_count);
    s->objects[s->object_count++] = t->objects[c->id];
  }
}

State state_part(Translator *t, int first, int end) {
  State s = {.count = end - first, .slots = t->stack + first};
  t->mark++;
  for (int k = 0; k < s.count; k++) state_reach(t, &s, s.slots[k]);
  for (int n = 0; n < s.object_count; n++) {
    const Object *o = s.objects[n];
    for (int k = 0; k < o->count; k++) state_reach(t, &s, o->entries[k].value);
    translator_spend(t, o->count);
  }
  translator_spend(t, s.count / 4);
  return s;
}

State state_save(Translator *t) {
  State s = state_part(t, 0, t->top);
  s.slots = memcpy((void *)ARENA_NEW(&t->arena, Value, s.count), (const void *)s.slots,
                   sizeof(Value) * (size_t)s.count);
  return s;
}

void state_resume(Translator *t, const State *s) {
  memcpy((void *)t->stack, (const void *)s->slots, sizeof(Value) * (size_t)s->count);
  for (int n = 0; n < s->object_count; n++) t->objects[s->objects[n]->id] = s->objects[n];
  t->top = s->count;
  t->alive = true;
}

const Object *state_object(const State *s, int id) {
  for (int n = 0; n < s->object_count; n++)
    if (s->objects[n]->id == id) return s->objects[n];
  return NULL;
}

void state_rewrite(Translator *t, Rewriter rewrite, void *data) {
  State s = state_part(t, 0, t->top);
  for (int k = 0; k < t->top; k++) t->stack[k] = rewrite(t, t->stack[k], data);
  for (int n = 0; n < s.object_count; n++) {
    const Object *o = s.objects[n];
    Object *changed = NULL;
    for (int k = 0; k < o->count; k++) {
      Value v = rewrite(t, o->entries[k].value, data);
      if (v == o->entries[k].value) continue;
      if (!changed) changed = object_edit(t, o->id);
      changed->entries[k].value = v;
    }
  }
}

/* Flags whose values are known. */
typedef struct Facts {
  int count;
  int flags[MAX_FACTS];
  bool holds[MAX_FACTS];
} Facts;

static bool is_negation(const Ins *ins) { return ins->op == OP_XOR && ins->arg[1] == YES; }

static void gather(const Translator *t, Facts *facts, int flag, bool holds) {
  const Ins *ins = &t->code.at[flag];
  if (facts->count == MAX_FACTS) return;
  facts->flags[facts->count] = flag;
  facts->holds[facts->count++] = holds;
  if (is_negation(ins)) {
    gather(t, facts, ins->arg[0], !holds);
  } else if (ins->op == (holds ? OP_AND : OP_OR)) {
    gather(t, facts, ins->arg[0], holds);
    gather(t, facts, ins->arg[1], holds);
  }
}

/* YES, NO or NONE. */
static int known(const Translator *t, const Facts *facts, int flag) {
  const Ins *ins = &t->code.at[flag];
  for (int k = 0; k < facts->count; k++) {
    if (facts->flags[k] == flag) return facts->holds[k] ? YES : NO;
    if (is_negation(ins) && facts->flags[k] == ins->arg[0]) return facts->holds[k] ? NO : YES;
  }
  return NONE;
}

/* Whether a flag is the `or` of some of a value's own. If so, this marks those cases. */
static bool mark_cases(const Translator *t, Value v, int flag, bool *marked, int depth) {
  const Ins *ins = &t->code.at[flag];
  for (int k = 0; k < v->count; k++)
    if (v->cases[k].when == flag) return marked[k] = true;
  return ins->op == OP_OR && depth > 0 && mark_cases(t, v, ins->arg[0], marked, depth - 1) &&
         mark_cases(t, v, ins->arg[1], marked, depth - 1);
}

static Value narrow(Translator *t, Value v, void *data) {
  const Facts *facts = data;
  bool keeps[MAX_CASES], marked[MAX_CASES];
  if (v->count == 1) return v;
  translator_spend(t, v->count * facts->count / 4);
  for (int k = 0; k < v->count; k++) keeps[k] = known(t, facts, v->cases[k].when) != NO;
  for (int n = 0; n < facts->count; n++) {
    memset(marked, 0, (size_t)v->count);
    if (!facts->holds[n] || !mark_cases(t, v, facts->flags[n], marked, FACT_DEPTH)) continue;
    for (int k = 0; k < v->count; k++) keeps[k] &= marked[k];
  }
  return value_narrow(t, v, keeps);
}

void state_assume(Translator *t, int flag, bool holds) {
  Facts facts = {0};
  if (flag == YES || flag == NO) return;
  gather(t, &facts, flag, holds);
  state_rewrite(t, narrow, &facts);
}

/* The jump gets its target, and the SETs that go before it, when the edge is joined. */
Edge *path_fork(Translator *t, int condition) {
  if (condition != YES && condition != NO) object_settle(t);
  if (!t->alive || condition == YES) return NULL;
  Edge *e = ARENA_NEW(&t->arena, Edge, 1);
  e->jump = emit_form(t, condition == NO ? OP_JUMP : OP_UNLESS, BOOL, 0, condition, 0);
  e->state = state_save(t);
  e->unborn = t->unborn;
  if (condition == NO) {
    t->alive = false;
    return e;
  }
  State before = e->state;
  state_assume(t, condition, false);
  e->state = state_save(t);
  state_resume(t, &before);
  state_assume(t, condition, true);
  return e;
}

Edge *path_split(Translator *t, int index, unsigned sorts) {
  index = (int)(stack_at(t, index) - t->stack);
  Edge *rest = t->alive ? path_fork(t, value_is_sort(t, t->stack[index], sorts)) : NULL;
  if (!rest) return NULL;
  t->stack[index] = value_only_sort(t, t->stack[index], sorts);
  rest->state.slots[index] = value_only_sort(t, rest->state.slots[index], ~sorts);
  return rest;
}

/* As path_split, for the slot being one of its cases. */
static Edge *path_split_case(Translator *t, int index) {
  bool first[MAX_CASES], others[MAX_CASES];
  index = (int)(stack_at(t, index) - t->stack);
  if (t->stack[index]->count > 1) object_settle(t);
  Value v = t->stack[index];
  Edge *rest = path_fork(t, v->cases[0].when);
  if (!rest) return NULL;
  for (int k = 0; k < v->count; k++) {
    first[k] = k == 0;
    others[k] = k > 0;
  }
  if (t->stack[index]->count > 1) t->stack[index] = value_narrow(t, v, first);
  if (rest->state.slots[index]->count == v->count)
    rest->state.slots[index] = value_narrow(t, v, others);
  return rest;
}

void path_add(Label *label, Edge *edge) {
  if (!edge) return;
  edge->next = label->edges;
  label->edges = edge;
}

void path_jump(Translator *t, Label *label) { path_add(label, path_fork(t, NO)); }

/* Objects that are bound for the heap go there before they can be joined. */
static Edge *settle_edges(Translator *t, Edge *edges) {
  Label settled = {0};
  for (Edge *e = edges, *next; e; e = next) {
    next = e->next;
    e->next = NULL;
    if (e->unborn) {
      join_edges(t, e);
      object_settle(t);
      e = path_fork(t, NO);
    }
    path_add(&settled, e);
  }
  return settled.edges;
}

void path_arrive(Translator *t, Label *label) {
  if (!label->edges) return;
  object_settle(t);
  path_jump(t, label);
  Edge *edges = label->edges->next ? settle_edges(t, label->edges) : label->edges;
  label->edges = NULL;
  if (edges) join_edges(t, edges);
}

bool path_switch(Translator *t, Label *label, Edge *edge) {
  if (!edge) return false;
  path_jump(t, label);
  edge->next = NULL;
  join_edges(t, edge);
  return true;
}

/* A select will do, but between virtual objects, which must be joined. */
void path_choose(Translator *t, int condition) {
  int first = t->top - 2;
  Label done = {0};
  if (!(t->stack[first]->kinds & t->stack[first + 1]->kinds & KIND(IS_VIRTUAL))) {
    stack_give(t, first, value_choose(t, condition, t->stack[first], t->stack[first + 1]));
    return;
  }
  Edge *other = path_fork(t, condition);
  t->top = first + 1;
  if (path_switch(t, &done, other)) stack_give(t, first, t->stack[first + 1]);
  path_arrive(t, &done);
}

void path_dispatch(Translator *t, int index, Handler handle, void *data) {
  Label done = {0};
  Edge *rest;
  index = (int)(stack_at(t, index) - t->stack);
  do {
    rest = path_split_case(t, index);
    if (t->alive) handle(t, index, data);
  } while (path_switch(t, &done, rest));
  path_arrive(t, &done);
}
