/*
** Loops. An iteration can also be translated on its own, ahead of the loop. That unrolls short
** loops, so that their indices are constants, and gives a loop that a goto enters midway one way
** in.
*/
#include <limits.h>

#include "lua/program/program.h"

/* A loop is not unrolled past this many iterations, or instructions of its own, or in all. */
enum { UNROLLED_ITERATIONS = 16, UNROLLED_CODE = 2048, UNROLLING_LIMIT = 16384 };

/* The sites of a loop. That of its first instruction is 0. */
enum { REPEATED = 1, UNROLLED };

/* The registers of a numeric loop. An integer loop keeps its exact last index as the limit. */
enum { FOR_INDEX, FOR_LIMIT, FOR_STEP };

/* Those of a generic loop. */
enum { EACH_FUNCTION, EACH_OBJECT, EACH_CONTROL };

/* Translates one iteration, and leaves alive the path that goes round again. */
typedef void (*Iteration)(Translator *t, int pc);

static Instruction *instruction(const Translator *t, int pc) { return &t->active->proto->code[pc]; }

static Value *registers_of(Translator *t, const Instruction *i) {
  return &t->stack[t->active->base + i->first];
}

static void nest(Translator *t, int by) {
  t->loops += by;
  if (t->loops > MAX_LOOPS)
    translator_refuse(t, "loops nest more than %d deep; join some into one", MAX_LOOPS);
}

Site *loop_site(Translator *t, Site *site) {
  if (site->epoch == t->epoch) return site;
  site->head = site->returns = NULL;
  site->allocates = false; /* what escaped in the loop may now be made before it */
  site->epoch = t->epoch;
  return site;
}

void loop_note_allocations(Translator *t, Site *site, int before) {
  if (t->allocations == before || site->allocates) return;
  site->allocates = t->collects = t->unsettled = true;
}

/* What the sites have learnt has put the list in the heap, so they start again. */
bool loop_fix_length(Translator *t, Value list) {
  for (const Case *c = list->cases; c < list->cases + list->count && !t->program; c++) {
    Instruction *loop = c->class ? class_find(c->class)->filled_in : NULL;
    if (loop && !loop->fixed) t->restarts = loop->fixed = true;
  }
  if (t->restarts) translator_revise(t);
  return t->restarts;
}

/* `head` has the live registers, and `counter` is one that changes beside those of the body. */
static void repeat(Translator *t, Iteration iterate, int pc, int last, int head, int counter) {
  registers_prepare(t, head);
  object_settle(t);
  if (!t->alive) return;
  Registers written = proto_written(t->active->proto, pc, last);
  if (counter != NONE) registers_add(&written, counter);
  Site *site = loop_site(t, translator_visit(t, instruction(t, pc), REPEATED));
  bool in_quiet_loop = t->in_quiet_loop;
  if (t->program && !site->calls_library) descriptor_prepare(t);
  State state = state_save(t);
  if (site->head && site->head->count != state.count) site->head = NULL;
  Head h = join_head(t, &state, &site->head, &written);
  int target = emit_target(t), allocations = t->allocations, calls = t->call_count;
  if (!t->alive) return;
  emit_label(t, target);
  state_resume(t, &h.state);
  if (site->allocates) memory_safepoint(t);
  t->in_quiet_loop = !site->calls_library;
  Instruction *outer = t->loop;
  if (counter != NONE && !instruction(t, pc)->fixed) t->loop = instruction(t, pc);
  iterate(t, pc);
  t->loop = outer;
  t->in_quiet_loop = in_quiet_loop;
  registers_prepare(t, head);
  object_settle(t);
  if (!t->alive) return;
  t->unsettled |= t->call_count > calls && !site->calls_library;
  site->calls_library |= t->call_count > calls;
  loop_note_allocations(t, site, allocations);
  state = state_save(t);
  join_back(t, &h, &state);
  emit_unless(t, NO, target);
  t->alive = false;
}

/* Unrolls for as long as the next iteration is `known`. If that turns out too large, the next pass
   will not try; but the prelude relies on it, and so does a list whose length must be known. */
static void unroll(Translator *t, Iteration iterate, int pc, bool (*known)(Translator *, int)) {
  if (!t->alive || !known(t, pc)) return;
  Site *site = translator_place(t, instruction(t, pc), UNROLLED);
  bool must = instruction(t, pc)->fixed || t->active->proto->internal;
  int end = must ? INT_MAX : t->code.count + UNROLLED_CODE;
  site->rolled |= t->code.count > UNROLLING_LIMIT && !must;
  for (int count = 0; !site->rolled && t->alive && known(t, pc); count++) {
    iterate(t, pc);
    if (t->code.count < end && count <= MAX_NAMES) continue;
    site->rolled = true;
    translator_revise(t);
  }
}

static void plain_iteration(Translator *t, int pc) {
  int last = instruction(t, pc)->loop_end;
  run_range(t, run_step(t, pc), last);
  run_branch(t, NO, last + 1);
  path_arrive(t, &t->active->latches[pc]);
}

static bool is_entered_midway(const Translator *t, int pc, int last) {
  while (++pc <= last)
    if (t->active->labels[pc].edges) return true;
  return false;
}

int loop_plain(Translator *t, int pc) {
  int last = instruction(t, pc)->loop_end;
  nest(t, 1);
  translator_spend(t, (last - pc) / 8);
  if (is_entered_midway(t, pc, last)) plain_iteration(t, pc);
  repeat(t, plain_iteration, pc, last, pc, NONE);
  nest(t, -1);
  return last + 1;
}

static int rises(Translator *t, Value step) {
  return number_compare(t, OP_GT, step, value_integer(t, emit_integer(t, 0)));
}

/* `a op b` in the direction of the step. */
static int onward(Translator *t, Value step, Op op, Value a, Value b) {
  int up = rises(t, step), forward = up == NO ? NO : number_compare(t, op, a, b);
  return up == YES ? forward : logic_where(t, up, forward, number_compare(t, op, b, a));
}

/* A float limit is rounded toward the start and clipped, and NaN lies below every integer. `runs`
   is false if it is beyond the integers on the wrong side. */
static int integer_limit(Translator *t, Value limit, int up, int *runs) {
  int is_whole = value_is(t, limit, KIND(IS_INTEGER));
  *runs = YES;
  if (is_whole == YES) return number_as(t, limit, IS_INTEGER);
  int x = number_as(t, limit, number_float_kind(limit));
  Scalar type = emitted_type(t, x);
  int rounded = logic_where(t, up, emit_op(t, OP_FLOOR, x, 0), emit_op(t, OP_CEIL, x, 0));
  int above = emit_op(t, OP_GE, x, emit_real(t, type, -0x1p63));
  int beyond = emit_op(t, OP_GE, x, emit_real(t, type, 0x1p63));
  *runs = logic_or(t, is_whole, logic_where(t, up, above, logic_not(t, beyond)));
  int whole = logic_where(t, above, emit_convert(t, rounded, I64), emit_integer(t, INT64_MIN));
  return is_whole == NO ? whole : logic_where(t, is_whole, number_as(t, limit, IS_INTEGER), whole);
}

static int last_index(Translator *t, int first, int limit, int step, int up) {
  int64_t known;
  if (emitted_integer(t, step, &known) && (known == 1 || known == -1)) return limit;
  int ahead = emit_op(t, OP_SUB, limit, first);
  int span = emit_convert(t, logic_where(t, up, ahead, emit_op(t, OP_NEG, ahead, 0)), U64);
  int steps = emit_op(t, OP_IDIV, span, emit_convert(t, emit_op(t, OP_ABS, step, 0), U64));
  return emit_op(t, OP_ADD, first, emit_op(t, OP_MUL, emit_convert(t, steps, I64), step));
}

/* Where the loop is one of integers, gives its last index, and whether it runs at all. */
static Value count_integers(Translator *t, const Value *r, int *runs) {
  Value first = value_only(t, r[FOR_INDEX], KIND(IS_INTEGER));
  Value step = value_only(t, r[FOR_STEP], KIND(IS_INTEGER));
  int up = rises(t, step), limit = integer_limit(t, r[FOR_LIMIT], up, runs);
  *runs = logic_and(t, *runs, onward(t, step, OP_LE, first, value_integer(t, limit)));
  return value_integer(t,
                       last_index(t, first->cases[0].payload, limit, step->cases[0].payload, up));
}

static Value as_float(Translator *t, Value v) {
  Kind kind = number_float_kind(v);
  return value_number(t, kind, number_as(t, v, kind));
}

/* The loop is one of integers where its start and its step both are, and else one of floats. */
static void begin_for(Translator *t, const Instruction *i) {
  int base = t->active->base + i->first, runs = NO, floats_run = NO;
  Value *r = &t->stack[base], whole[3], real[3];
  for (int k = 0; k < 3; k++)
    if (!value_demand(t, base + k, SORT_NUMBER, "run a `for` loop with")) return;
  number_check_width(t, r[FOR_LIMIT]);
  translator_check(t, number_compare(t, OP_NE, r[FOR_STEP], value_integer(t, emit_integer(t, 0))),
                   "'for' step is zero");
  int is_whole = logic_and(t, value_is(t, r[FOR_INDEX], KIND(IS_INTEGER)),
                           value_is(t, r[FOR_STEP], KIND(IS_INTEGER)));
  for (int k = 0; k < 3; k++) {
    whole[k] = value_only(t, r[k], KIND(IS_INTEGER));
    real[k] = is_whole == YES ? r[k] : as_float(t, r[k]);
  }
  if (is_whole != NO) whole[FOR_LIMIT] = count_integers(t, r, &runs);
  if (is_whole != YES)
    floats_run = logic_not(t, onward(t, real[FOR_STEP], OP_LT, real[FOR_LIMIT], real[FOR_INDEX]));
  for (int k = 0; k < 3; k++) r[k] = value_choose(t, is_whole, whole[k], real[k]);
  run_branch(t, logic_where(t, is_whole, runs, floats_run), i->target);
}

/* An integer loop tests before it adds, so it cannot overflow. */
static void for_iteration(Translator *t, int pc) {
  const Instruction *i = instruction(t, pc);
  Value *r = registers_of(t, i);
  register_set(t, i->to, r[FOR_INDEX]);
  run_range(t, pc + 1, i->target - 2);
  run_arrive(t, i->target - 1);
  t->active->pc = i->target - 1;
  if (!t->alive) return;
  int is_float = value_is(t, r[FOR_INDEX], FLOATS);
  if (is_float != YES)
    run_branch(t, logic_or(t, is_float, onward(t, r[FOR_STEP], OP_LT, r[FOR_INDEX], r[FOR_LIMIT])),
               i->target);
  if (!t->alive) return;
  r[FOR_INDEX] = number_operate(t, OP_ADD, r[FOR_INDEX], r[FOR_STEP]);
  if (is_float != NO)
    run_branch(t, onward(t, r[FOR_STEP], OP_LE, r[FOR_INDEX], r[FOR_LIMIT]), i->target);
}

static bool is_short(Translator *t, int pc) {
  const Value *r = registers_of(t, instruction(t, pc));
  int64_t v[3];
  for (int k = 0; k < 3; k++)
    if (r[k]->kinds != KIND(IS_INTEGER) || !emitted_integer(t, r[k]->cases[0].payload, &v[k]))
      return false;
  uint64_t span = (uint64_t)v[FOR_LIMIT] - (uint64_t)v[FOR_INDEX], step = (uint64_t)v[FOR_STEP];
  uint64_t most = instruction(t, pc)->fixed ? MAX_TUPLE : UNROLLED_ITERATIONS;
  return step && (v[FOR_STEP] > 0 ? span / step : -span / -step) < most;
}

int loop_for(Translator *t, int pc) {
  const Instruction *i = instruction(t, pc);
  for (int k = 0; k < 3 && i->fixed && t->alive; k++)
    if (registers_of(t, i)[k]->kinds == KIND(IS_INTEGER))
      captured_fix(t, registers_of(t, i)[k]->cases[0].payload, MAX_TUPLE);
  if (!t->alive) return i->target;
  begin_for(t, i);
  nest(t, 1);
  unroll(t, for_iteration, pc, is_short);
  repeat(t, for_iteration, pc, i->target - 1, i->target - 1, i->first + FOR_INDEX);
  nest(t, -1);
  return i->target;
}

static void each_iteration(Translator *t, int pc) {
  int last = instruction(t, pc)->target, top = t->top;
  const Instruction *next = instruction(t, last);
  t->active->pc = pc;
  registers_prepare(t, last);
  for (int k = 0; k < 3; k++) stack_push(t, registers_of(t, next)[k]);
  call_value(t, top, next->results, PLAIN_CALL);
  if (!t->alive) return;
  registers_of(t, next)[EACH_CONTROL] = t->stack[top];
  for (int k = 0; k < next->results; k++) register_set(t, next->to + k, t->stack[top + k]);
  t->top = top;
  run_branch(t, value_is(t, registers_of(t, next)[EACH_CONTROL], ~KIND(IS_NIL)), last + 1);
  run_range(t, pc + 1, last - 1);
  run_arrive(t, last);
}

/* The entries of a table that the translator knows may be of any kinds, which unrolling keeps
   apart. A captured list is unrolled only where its length is that of a result. */
static bool has_known_key(Translator *t, int pc) {
  const Value *r = registers_of(t, instruction(t, pc));
  const Case *object = r[EACH_OBJECT]->cases;
  Key key;
  if (r[EACH_OBJECT]->count > 1 || case_sort(t, object) != SORT_TABLE) return false;
  if (!value_must_be(r[EACH_CONTROL], KIND(IS_NIL)) && !table_key(t, r[EACH_CONTROL], &key))
    return false;
  if (library_is(t, r[EACH_FUNCTION], "ipairs_step"))
    return object->kind == IS_VIRTUAL ||
           (object->kind == IS_CAPTURED && instruction(t, pc)->fixed &&
            lua_rawlen(t->f->L, t->captures->base + object->id) <= MAX_TUPLE);
  return library_is(t, r[EACH_FUNCTION], "next") && !keys_list(t, r[EACH_OBJECT], false).indexed;
}

int loop_each(Translator *t, int pc) {
  const Instruction *i = instruction(t, pc);
  if (!t->alive) return i->target + 1;
  nest(t, 1);
  unroll(t, each_iteration, pc, has_known_key);
  repeat(t, each_iteration, pc, i->target, i->target, i->first + EACH_CONTROL);
  nest(t, -1);
  return i->target + 1;
}
