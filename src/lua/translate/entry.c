/* One whole translation: its passes, and in each the arguments, the call and the results. */
#include <stdio.h>

#include "lua/program/program.h"

enum { MAX_PASSES = 1000 };

static void name_origin(Translator *t) {
  if (t->reads.at[0].guard.seen != SEEN_FUNCTION) {
    snprintf(t->origin, sizeof t->origin, "%s", library_name(t, &t->reads.at[0].guard));
    return;
  }
  const Proto *p = captured_proto(t, 0);
  snprintf(t->origin, sizeof t->origin, "%s:%d", p->source, p->line);
}

static void check_box(Translator *t) {
  const Proto *p = t->notes[0].proto;
  int rank = t->signature->count;
  if (p && p->params && (p->vararg ? p->params > rank : p->params != rank))
    translator_refuse(t,
                      "the function has %d parameter%s, but its box has %d dimension%s; take "
                      "one index for each, and write a range as {{first, last}}",
                      p->params, p->params == 1 ? "" : "s", rank, rank == 1 ? "" : "s");
}

static void begin_pass(Translator *t) {
  if (++t->pass > MAX_PASSES) translator_refuse_size(t);
  if (t->restarts) t->sites = NULL;
  t->restarts = false;
  arena_clear(&t->arena);
  emit_begin(t);
  t->unsettled = t->unborn = t->nests = false;
  t->alive = true;
  t->top = t->last_label = t->object_count = t->writes = t->last_raise = 0;
  t->heap = t->allocations = t->heap_words = t->heap_lists = t->frame_words = t->root_words = 0;
  t->call_count = t->result_count = 0;
  t->first_watch = t->watches;
  t->diagnostics = NULL;
  t->nil = value_of(t, (Case){.kind = IS_NIL});
  t->none = value_of(t, (Case){.kind = IS_NONE});
  t->truths[false] = value_of(t, (Case){.kind = IS_FALSE});
  t->truths[true] = value_of(t, (Case){.kind = IS_TRUE});
  for (int s = 0; s < MAX_SLOTS; s++) t->stack[s] = t->nil;
  translator_spend(t, MAX_SLOTS / 8);
  for (int s = 0; s < SLOT_SCRATCH; s++)
    stack_push(t, value_integer(t, emit_integer(t, s == SLOT_SP ? HEAP_STACK : 0)));
  stack_push(t, object_new(t, class_at(t, t, 0, FORM_TABLE)));
}

/* A Lua float is an f64 until it meets an f32, like any other number that is no element. */
static void pass_arguments(Translator *t) {
  const Signature *s = t->signature;
  int inputs = 0;
  for (int k = 0; k < s->count; k++) {
    int scalars[MAX_WIDTH];
    for (int n = 0; n < s->types[k]->width; n++)
      scalars[n] = emit_form(t, OP_INPUT, s->types[k]->scalars[n], inputs++, 0, 0);
    if (s->weak >> k & 1 && s->types[k] == type_of(F32))
      stack_push(t, value_number(t, IS_FLOAT, *scalars));
    else stack_push(t, tuple_unpack(t, s->types[k], scalars, false));
  }
  if (!t->draws) return;
  int seed = emit_form(t, OP_INPUT, I64, inputs + DRAW_SEED, 0, 0);
  random_begin(t, seed, emit_form(t, OP_INPUT, I64, inputs + DRAW_INDEX, 0, 0));
}

/* Several results make a tuple. */
static const Type *give_results(Translator *t) {
  int count = t->top - FIRST_SLOT, scalars[MAX_WIDTH];
  for (int s = FIRST_SLOT + 1; s < t->top; s++)
    if (value_may_be(t->stack[s], KIND(IS_NONE)))
      translator_refuse(t, "one path returns fewer values than another; return as many on each");
  if (count == 0) translator_refuse(t, "a path returns nothing; return a value on every path");
  call_adjust(t, FIRST_SLOT, count);
  if (count > 1) {
    Value tuple = object_new(t, class_at(t, t, -1, FORM_TABLE));
    for (int k = 0; k < count; k++)
      object_init(t, tuple, (Key){KEY_INTEGER, k + 1}, t->stack[FIRST_SLOT + k]);
    stack_give(t, FIRST_SLOT, tuple);
  }
  const Type *type = tuple_type(t, FIRST_SLOT, t->result);
  tuple_pack(t, FIRST_SLOT, type, scalars, "return");
  for (int s = 0; s < type->width; s++) emit_form(t, OP_OUTPUT, type->scalars[s], s, scalars[s], 0);
  return type;
}

static const Type *run_pass(Translator *t) {
  const Signature *s = t->signature;
  begin_pass(t);
  scratch_open(t);
  stack_push(t, captured_value(t, 0));
  pass_arguments(t);
  call_value(t, FIRST_SLOT, s->writes ? 0 : MANY, s->writes ? PLAIN_CALL : FINAL_CALL);
  survey_run(t);
  survey_review(t);
  if (t->unsettled) return NULL;
  translator_judge(t);
  const Type *result = t->alive && !s->writes ? give_results(t) : NULL;
  survey_run(t);
  return result;
}

/* A program's results are left at the bottom of the heap's stack. */
static void run_program_pass(Translator *t) {
  begin_pass(t);
  scratch_open(t);
  for (int k = 0; k <= t->signature->count; k++)
    stack_push(t, captured_value(t, captured_read(t, (Read){BY_ARGUMENT, .number = k})));
  call_value(t, FIRST_SLOT, MANY, PLAIN_CALL);
  for (int s = FIRST_SLOT; s < t->top; s++) object_escape(t, s);
  for (int s = FIRST_SLOT; s < t->top && t->alive; s++)
    memory_encode(t, emit_integer(t, HEAP_STACK + t->result_count++),
                  descriptor_store(t, t->stack[s]));
  t->root_words = (int)max64(t->root_words, t->result_count);
  survey_run(t);
  survey_review(t);
}

static void open_entry(Translator *t) {
  t->stack = ARENA_NEW(&t->work, Value, MAX_SLOTS);
  captured_read(t, (Read){.access = BY_ARGUMENT});
  name_origin(t);
}

void entry_translate_program(Translator *t) {
  open_entry(t);
  do run_program_pass(t);
  while (t->unsettled);
}

const Type *entry_translate(Translator *t) {
  const Type *result;
  open_entry(t);
  if (t->signature->over_box) check_box(t);
  do result = run_pass(t);
  while (t->unsettled);
  scratch_judge(t);
  if (t->alive || t->signature->writes) return result;
  if (t->last_raise == NONE) {
    code_form(emit_room(t), OP_OUTPUT, t->result, 0, emit_constant(t, t->result, 0), 0);
    return type_of(t->result);
  }
  if (t->last_raise)
    frame_error(t->f, "%s", luaL_gsub(t->f->L, translator_string(t, t->last_raise).at, "%%", "%"));
  translator_refuse(t, "the function never returns; give its loop a way out");
}
