/*
** Recursion becomes a loop, as OpenCL has none of its own:
**
**   head:   if a call has just returned, go to its continuation
**           the function's body. A recursive call pushes what is live, and goes to the head
**   return: look at the number of the call on top of the stack. Unless it is 0, go to the head
**
** The state below the function's slot is its callers', which it can reach only through objects.
** That part goes round the loop and comes back with the results, so those objects may stay virtual.
** A tail call pushes nothing, and with only tail calls this is a plain loop.
*/
#include "lua/program/program.h"

/* The most VARs times continuations, which the optimiser gets through in well under a second. */
enum { MAX_TANGLE = 1 << 21 };

typedef struct Recursion {
  Head head, returns;
  int resume;         /* the VAR with the number of the call that has returned, or 0 */
  int again;          /* the TARGET just before the jump back to the head */
  int *continuations; /* a TARGET for each call that the last pass found */
  int calls, words;   /* so far; and in the largest frame */
} Recursion;

/* The same function, or the same kind of table. */
static bool are_alike(const Translator *t, const Case *a, const Case *b) {
  Sort sort = case_sort(t, a);
  if (sort != case_sort(t, b)) return false;
  if (sort == SORT_FUNCTION) return case_matches(a, b);
  return sort != SORT_TABLE || (a->kind == IS_VIRTUAL) == (b->kind == IS_VIRTUAL);
}

static bool overlap(const Translator *t, Value a, Value b) {
  for (const Case *x = a->cases; x < a->cases + a->count; x++)
    for (const Case *y = b->cases; y < b->cases + b->count; y++)
      if (are_alike(t, x, y)) return true;
  return false;
}

/* A call with other types of argument is inlined instead, as when an operator swaps its operands.
   There are few types, so that ends. */
Activation *recursion_find(Translator *t, int slot, const Proto *p) {
  const Case *function = t->stack[slot]->cases;
  for (Activation *a = t->active; a && !p->internal; a = a->caller) {
    if (a->proto != p || a->given_count != t->top - slot) continue;
    const Case *earlier = a->given[0]->cases;
    bool same = !function->class || class_find(function->class) == class_find(earlier->class);
    for (int k = 1; k < a->given_count; k++) same &= overlap(t, a->given[k], t->stack[slot + k]);
    if (same) return a;
  }
  return NULL;
}

static int counter(const Translator *t, int slot) { return t->stack[slot]->cases[0].payload; }

static void advance(Translator *t, int slot, int by) {
  t->stack[slot] = value_integer(t, emit_add(t, counter(t, slot), by));
}

static void push_word(Translator *t, int offset, int is_address, int word) {
  int tag = logic_where(t, is_address, emit_integer(t, TAG_OBJECT), emit_integer(t, TAG_NIL));
  memory_poke(t, emit_add(t, counter(t, SLOT_SP), offset), t->collects ? tag : NONE, word);
}

/* An instruction whose value a call must keep. */
typedef struct Saved {
  int value, is_address, restored;
} Saved;

/* The frames between a recursive function's slot and a call in it. */
typedef struct Frames {
  Value *slots;
  int slot_count, object_count, count;
  const Object **objects;
  int *renamed; /* the new id of each */
  Saved *saved;
} Frames;

static Saved *find_saved(const Frames *f, int value) {
  for (Saved *s = f->saved; s < f->saved + f->count; s++)
    if (s->value == value) return s;
  return NULL;
}

/* What was computed before the recursion began still has its value,
   unless the collector moves it. */
static void save_scalar(Translator *t, Frames *f, int value, int is_address) {
  if (emitted_leaf(t, value) || (value < t->first_recursion && is_address == NO)) return;
  translator_spend(t, f->count / 4);
  Saved *s = find_saved(f, value);
  if (s) {
    s->is_address = logic_or(t, s->is_address, is_address);
    return;
  }
  f->saved = ARENA_GROW(&t->arena, Saved, f->saved, f->count);
  f->saved[f->count++] = (Saved){value, is_address, NONE};
}

/* An object of the callers that stays itself throughout comes back with the results. */
static bool is_shared(const Recursion *r, int id) {
  return state_object(&r->head.state, id) && state_object(&r->returns.state, id);
}

static int find_object(const Frames *f, int id) {
  int n = 0;
  while (n < f->object_count && f->objects[n]->id != id) n++;
  return n;
}

static void save_value(Translator *t, const Recursion *r, Frames *f, Value v) {
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    save_scalar(t, f, c->when, NO);
    if (has_payload(c->kind)) save_scalar(t, f, c->payload, c->kind == IS_HEAP ? c->when : NO);
    if (c->kind != IS_VIRTUAL || is_shared(r, c->id) || find_object(f, c->id) < f->object_count)
      continue;
    f->objects = ARENA_GROW(&t->arena, const Object *, f->objects, f->object_count);
    f->objects[f->object_count++] = t->objects[c->id];
  }
}

static Frames save_frames(Translator *t, const Recursion *r, int first, int end) {
  Frames f = {state_save(t).slots + first, .slot_count = end - first};
  for (int s = 0; s < f.slot_count; s++) save_value(t, r, &f, f.slots[s]);
  for (int n = 0; n < f.object_count; n++)
    for (int k = 0; k < f.objects[n]->count; k++)
      save_value(t, r, &f, f.objects[n]->entries[k].value);
  return f;
}

/* An object that is saved and is also passed on is now two. */
static void note_copies(Translator *t, Frames *f) {
  state_part(t, 0, t->top);
  for (int n = 0; n < f->object_count; n++) {
    if (t->marks[f->objects[n]->id] != t->mark) continue;
    Object *o = object_edit(t, f->objects[n]->id);
    o->aliased = true;
    f->objects[n] = o;
  }
}

static int restored(const Frames *f, int value) {
  const Saved *s = find_saved(f, value);
  return s ? s->restored : value;
}

static Value restore_value(Translator *t, const Frames *f, Value v) {
  Cases cases;
  for (cases.count = 0; cases.count < v->count; cases.count++) {
    Case *c = &cases.at[cases.count];
    *c = v->cases[cases.count];
    c->when = restored(f, c->when);
    if (has_payload(c->kind)) c->payload = restored(f, c->payload);
    int n = c->kind == IS_VIRTUAL ? find_object(f, c->id) : f->object_count;
    if (n < f->object_count) c->id = f->renamed[n];
  }
  return value_new(t, cases.at, cases.count);
}

/* Puts the frames back, below the results. */
static void restore_frames(Translator *t, Frames *f, int first) {
  for (int k = 0; k < f->count; k++) {
    int word = memory_peek(t, emit_add(t, counter(t, SLOT_SP), k));
    f->saved[k].restored = emit_from_bits(t, word, emitted_type(t, f->saved[k].value));
  }
  f->renamed = ARENA_NEW(&t->arena, int, f->object_count);
  for (int n = 0; n < f->object_count; n++) f->renamed[n] = object_number(t);
  for (int n = 0; n < f->object_count; n++) {
    t->objects[f->renamed[n]] = f->objects[n];
    Object *o = object_edit(t, f->renamed[n]);
    o->id = f->renamed[n];
    for (int k = 0; k < o->count; k++)
      o->entries[k].value = restore_value(t, f, o->entries[k].value);
  }
  int results = t->top - first;
  stack_resize(t, t->top + f->slot_count);
  for (int k = results - 1; k >= 0; k--) t->stack[first + f->slot_count + k] = t->stack[first + k];
  for (int s = 0; s < f->slot_count; s++) t->stack[first + s] = restore_value(t, f, f->slots[s]);
}

/* Leaves the function and its arguments where the first call had them. */
static void move_call(Translator *t, const Activation *a, int slot) {
  for (int k = 0; k < a->given_count; k++) t->stack[a->slot + k] = t->stack[slot + k];
  t->top = a->slot + a->given_count;
}

static void go_to_head(Translator *t, Recursion *r) {
  if (!t->alive) return;
  State back = state_save(t);
  join_back(t, &r->head, &back);
  emit_set(t, r->resume, emit_integer(t, 0));
  emit_unless(t, NO, r->again);
  t->alive = false;
}

/* The calls that are waiting for this one, back to the recursive function's. */
static int count_waiting(const Translator *t, const Activation *a, bool tail) {
  int waiting = !tail;
  for (const Activation *inner = t->active; inner != a; inner = inner->caller)
    waiting += !inner->tail || (inner->recursion && inner->site->calls);
  return waiting;
}

void recursion_call(Translator *t, Activation *a, int slot, bool tail) {
  Recursion *r = a->recursion;
  if (!r) {
    a->site->recursive = true;
    translator_revise(t);
    return;
  }
  int waiting = count_waiting(t, a, tail);
  object_settle(t);
  deferred_note_change(t, NULL);
  if (waiting) descriptor_forget(t);
  if (waiting) lifetime_hide(t, a->slot, slot);
  Frames f = waiting ? save_frames(t, r, a->slot, slot) : (Frames){0};
  move_call(t, a, slot);
  if (!waiting || !t->alive) {
    go_to_head(t, r);
    return;
  }
  int number = ++r->calls, limit = t->program ? PROGRAM_DEPTH : MAX_DEPTH;
  note_copies(t, &f);
  advance(t, SLOT_DEPTH, waiting);
  translator_check(t, emit_op(t, OP_LT, counter(t, SLOT_DEPTH), emit_integer(t, limit)),
                   "stack overflow: recursion goes at most %d calls deep", limit);
  for (int k = 0; k < f.count; k++)
    push_word(t, k, f.saved[k].is_address, emit_bits(t, f.saved[k].value));
  push_word(t, f.count, NO, emit_integer(t, number));
  advance(t, SLOT_SP, f.count + 1);
  r->words = (int)max64(r->words, f.count + 1);
  go_to_head(t, r);
  if (number > a->site->calls || !r->returns.reached) return;
  emit_label(t, r->continuations[number - 1]);
  state_resume(t, &r->returns.state);
  advance(t, SLOT_SP, -(f.count + 1));
  advance(t, SLOT_DEPTH, -waiting);
  restore_frames(t, &f, a->slot);
  r->continuations[number - 1] = NONE;
}

/* The first call has the number 0, and no frame. */
static void open_returns(Translator *t, Activation *a) {
  Recursion *r = a->recursion;
  push_word(t, 0, NO, emit_integer(t, 0));
  advance(t, SLOT_SP, 1);
  State callers = state_save(t);
  callers.count = a->slot;
  r->returns = join_head(t, &callers, &a->site->returns, NULL);
  r->returns.reached = a->site->returns != NULL;
}

static void dispatch_returns(Translator *t, Recursion *r, int calls) {
  r->continuations = ARENA_NEW(&t->arena, int, calls);
  for (int k = 0; k < calls && r->returns.reached; k++) {
    r->continuations[k] = emit_target(t);
    emit_unless(t, emit_op(t, OP_NE, r->resume, emit_integer(t, k + 1)), r->continuations[k]);
  }
}

/* Returns to a continuation, or else gives the edge that leaves the recursion. */
static Edge *close_returns(Translator *t, Recursion *r) {
  object_settle(t);
  if (!t->alive) return NULL;
  State back = state_save(t);
  join_back(t, &r->returns, &back);
  if (r->returns.fits) state_resume(t, &r->returns.state);
  emit_set(t, r->resume, memory_peek(t, emit_add(t, counter(t, SLOT_SP), -1)));
  emit_unless(t, emit_op(t, OP_EQ, r->resume, emit_integer(t, 0)), r->again);
  advance(t, SLOT_SP, -1);
  return path_fork(t, NO);
}

/* A copy of the function and its arguments stays with the callers, so that the objects which every
   level passes on are among theirs. */
static void keep_arguments(Translator *t, Activation *a) {
  for (int k = 0; k < a->given_count; k++) stack_push(t, t->stack[a->slot + k]);
  a->slot += a->given_count;
  a->wanted = MANY;
  a->final = false;
}

/* Any continuation may follow any other, so the optimiser takes each VAR through all of them. */
static void check_tangle(Translator *t) {
  int64_t vars = 0;
  for (int i = t->first_recursion; i < t->code.count; i++) vars += t->code.at[i].op == OP_VAR;
  if (vars * t->continuations > (t->program ? PROGRAM_SHARE * MAX_TANGLE : MAX_TANGLE))
    translator_refuse(t, "the recursion is too large once its calls are inlined; use fewer "
                         "functions that call each other, or fewer calls in them");
}

void recursion_enter(Translator *t, Activation *a) {
  Site *site = loop_site(t, a->site);
  Recursion r = {.resume = emit_var(t, I64), .again = emit_target(t)};
  int first = a->slot, outer = t->first_recursion, allocations = t->allocations;
  int head = emit_target(t);
  a->recursion = &r;
  keep_arguments(t, a);
  object_settle(t);
  if (site->head && site->head->count != t->top) site->head = site->returns = NULL;
  if (!outer) t->first_recursion = t->code.count;
  if (!outer) t->continuations = 0;
  if (site->calls) open_returns(t, a);
  State entry = state_save(t);
  r.head = join_head(t, &entry, &site->head, NULL);
  emit_set(t, r.resume, emit_integer(t, 0));
  emit_label(t, head);
  dispatch_returns(t, &r, site->calls);
  if (t->alive) state_resume(t, &r.head.state);
  if (site->allocates) memory_safepoint(t);
  call_inline(t, a);
  path_arrive(t, &a->returns);
  Label done = {0};
  path_add(&done, site->calls ? close_returns(t, &r) : path_fork(t, NO));
  emit_label(t, r.again);
  code_form(emit_room(t), OP_JUMP, BOOL, 0, head, 0);
  for (int k = 0; k < site->calls && r.returns.reached; k++)
    t->unsettled |= r.continuations[k] != NONE;
  t->unsettled |= r.calls != site->calls;
  site->calls = r.calls;
  loop_note_allocations(t, site, allocations);
  t->frame_words += r.calls ? r.words + 1 : 0;
  for (const Activation *around = a; around; around = around->caller)
    t->continuations += around->recursion ? r.calls : 0;
  if (!outer) check_tangle(t);
  t->first_recursion = outer;
  a->recursion = NULL;
  path_arrive(t, &done);
  int results = t->alive ? t->top - a->slot : 0;
  for (int k = 0; k < results; k++) t->stack[first + k] = t->stack[a->slot + k];
  t->top = first + results;
}
