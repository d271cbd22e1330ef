/* Running instructions. */
#include <string.h>

#include "lua/translate/library.h"

enum { INSTRUCTION_EFFORT = 24 };

static Value operand(Translator *t, int o) {
  if (o == NONE) return t->nil;
  if (o < FIRST_CONSTANT) return register_get(t, o);
  return value_constant(t, &t->active->proto->constants[o - FIRST_CONSTANT]);
}

static void push_operand(Translator *t, int o) { stack_push(t, operand(t, o)); }

static int frame_top(const Translator *t) { return t->active->base + t->active->proto->registers; }

static int range_count(const Translator *t, const Instruction *i) {
  return i->count == MANY ? t->top - t->active->base - i->first : i->count;
}

/* An operation may join paths, and the joins would take in what only its operands kept alive. */
static void forget_dead(Translator *t, const Instruction *i) {
  const Activation *a = t->active;
  for (int r = 0; r < a->proto->registers; r++) {
    bool live = registers_hold(&i[1].live, r) ||
                (i->target != NONE && registers_hold(&a->proto->code[i->target].live, r));
    if (!live || (r == i->to && !registers_hold(&i->open, r))) t->stack[a->base + r] = t->nil;
  }
}

static void give_top(Translator *t, int r) {
  Value v = *stack_at(t, -1);
  t->top = frame_top(t);
  register_set(t, r, v);
}

static Label *label_of(Translator *t, int target) {
  Activation *a = t->active;
  return target > a->pc ? &a->labels[target] : &a->latches[target];
}

/* The jump gives register `to` the value of `from`, unless that is NONE. */
static void branch_giving(Translator *t, int condition, int target, int to, int from) {
  const Activation *a = t->active;
  translator_passed(t);
  if (!t->alive || condition == YES) return;
  if (condition != NO && from == NONE && !registers_need_boxes(t, target)) {
    Edge *e = path_fork(t, condition);
    for (int r = 0; e && r < a->proto->registers; r++)
      if (!registers_hold(&a->proto->code[target].live, r)) e->state.slots[a->base + r] = t->nil;
    path_add(label_of(t, target), e);
    return;
  }
  Edge *stays = path_fork(t, logic_not(t, condition));
  if (from != NONE) register_set(t, to, register_get(t, from));
  registers_prepare(t, target);
  if (!path_switch(t, label_of(t, target), stays)) path_jump(t, label_of(t, target));
}

void run_branch(Translator *t, int condition, int target) {
  branch_giving(t, condition, target, NONE, NONE);
}

/* An element that is tested as it came was surely meant to be compared. */
static int condition_of(Translator *t, int r) {
  const Activation *a = t->active;
  Value v = register_get(t, r);
  if (!a->caller && !t->program && r < a->proto->params && r + 1 < a->given_count &&
      value_must_be(v, NUMBERS) && value_must_be(a->given[r + 1], NUMBERS) &&
      v->cases[0].payload == a->given[r + 1]->cases[0].payload)
    translator_refuse(t, "the condition is always a number, and even 0 is true in Lua; compare it, "
                         "as in v ~= 0");
  return value_is(t, v, ~FALSY);
}

static void run_test(Translator *t, const Instruction *i) {
  bool selects = proto_selects(t->active->proto, t->active->pc);
  int truth = selects ? value_is(t, register_get(t, i->x), ~FALSY) : condition_of(t, i->x);
  branch_giving(t, i->sense ? logic_not(t, truth) : truth, i->target, i->to,
                i->to == i->x ? NONE : i->x);
}

static void run_compare(Translator *t, const Instruction *i) {
  push_operand(t, i->x);
  push_operand(t, i->y);
  forget_dead(t, i);
  meta_compare(t, i->op);
  int holds = value_is(t, *stack_at(t, -1), KIND(IS_TRUE)), fails = logic_not(t, holds);
  t->top = frame_top(t);
  if (i->to != NONE) register_set(t, i->to, value_boolean(t, i->sense ? holds : fails));
  run_branch(t, i->to != NONE ? NO : i->sense ? fails : holds, i->target);
}

/* Lua does `x - 0` by adding, which makes -0.0 positive. [x, the constant] -> the same. */
static void add_zero(Translator *t, Value added) {
  Value x = *stack_at(t, -2);
  if (added->cases[0].payload != emit_integer(t, 0) || !value_may_be(x, FLOATS)) return;
  Value sum = number_operate(t, OP_ADD, value_only(t, x, NUMBERS), added);
  *stack_at(t, -2) = value_choose(t, value_is(t, x, NUMBERS), sum, value_only(t, x, ~NUMBERS));
}

static void run_operator(Translator *t, const Instruction *i) {
  Value x = operand(t, i->x), y = i->y == NONE ? x : operand(t, i->y);
  if (value_must_be(x, NUMBERS) && value_must_be(y, NUMBERS)) {
    register_set(t, i->to, number_operate(t, i->op, x, y));
    return;
  }
  push_operand(t, i->left);
  push_operand(t, i->right);
  if (i->op != i->event && i->event == OP_SUB) add_zero(t, y);
  forget_dead(t, i);
  meta_operate(t, i->event);
  give_top(t, i->to);
}

static void run_concat(Translator *t, const Instruction *i) {
  for (int k = 0; k < i->count; k++) push_operand(t, i->first + k);
  forget_dead(t, i);
  for (int k = 1; k < i->count && t->alive; k++) meta_concat(t);
  give_top(t, i->to);
}

/* The object is on the stack. */
static void run_get(Translator *t, const Instruction *i) {
  push_operand(t, i->y);
  forget_dead(t, i);
  if (t->alive) meta_get(t);
  give_top(t, i->to);
}

static void run_set(Translator *t, const Instruction *i) {
  const Case *object = (*stack_at(t, -1))->cases;
  bool is_copy = object->kind == IS_VIRTUAL && t->objects[object->id]->element;
  push_operand(t, i->y);
  push_operand(t, i->z);
  forget_dead(t, i);
  if (is_copy && t->alive) state_part(t, 0, frame_top(t));
  if (is_copy && t->alive && t->marks[object->id] != t->mark)
    translator_refuse(t, "setting a field of an element's copy has no effect; store the whole "
                         "element, or capture A:field(key) and write to that");
  if (t->alive) meta_set(t);
}

static void run_list(Translator *t, const Instruction *i) {
  int count = range_count(t, i), first = t->active->base + i->first;
  for (int k = 0; k < count && t->alive; k++) {
    stack_push(t, t->stack[first - 1]);
    stack_push(t, value_integer(t, emit_integer(t, i->n + k + 1)));
    stack_push(t, value_given(t, t->stack[first + k]));
    table_set(t);
  }
  t->top = first;
}

static void check_final(Translator *t, int first, int count) {
  Activation *a = t->active;
  if (count == 0) translator_refuse(t, "a path returns nothing; return a value on every path");
  for (int s = first; s < first + count; s++) {
    unsigned sorts = value_sorts(t, t->stack[s]);
    if (value_must_be(t->stack[s], KIND(IS_NIL)) && !t->reads.imports && !t->heap)
      translator_fault(t, "attempt to return nil; return a value on every path");
    if (sorts & (SORT_NIL | SORT_BOOLEAN | SORT_NUMBER | SORT_TABLE) && !library_is_array(t, s))
      continue;
    translator_fault(t, "attempt to return %s; return numbers, booleans, or a table of them",
                     library_is_array(t, s) ? "an array" : value_describe(t, t->stack[s]));
  }
  if (!t->alive) return;
  if (a->returned != MANY && a->returned != count)
    translator_refuse(t, "one path returns %d values and another %d; return as many on each",
                      a->returned, count);
  a->returned = count;
}

static void run_return(Translator *t, const Instruction *i) {
  Activation *a = t->active;
  int count = range_count(t, i), first = a->base + i->first;
  for (int k = 0; k < count && i->count != MANY; k++)
    t->stack[first + k] = register_get(t, i->first + k);
  if (a->final) check_final(t, first, count);
  translator_passed(t);
  for (int s = first; t->program && !a->caller && s < first + count; s++) object_escape(t, s);
  memmove((void *)(t->stack + a->slot), (const void *)(t->stack + first),
          sizeof(Value) * (size_t)count);
  t->top = a->slot + count;
  call_adjust(t, a->slot, a->wanted);
  path_jump(t, &a->returns);
}

static void run_call(Translator *t, const Instruction *i) {
  const Activation *a = t->active;
  t->top = a->base + i->first + range_count(t, i);
  for (int r = 0; r < i->x; r++)
    if (!registers_hold(&i[1].live, r)) t->stack[a->base + r] = t->nil;
  if (i->sense) call_value(t, a->base + i->x, a->wanted, a->final ? FINAL_CALL : TAIL_CALL);
  else call_value(t, a->base + i->x, i->results, PLAIN_CALL);
}

static void run_vararg(Translator *t, const Instruction *i) {
  const Activation *a = t->active;
  if (i->results == MANY) t->top = a->base + i->to;
  for (int k = 0; k < (i->results == MANY ? a->varargs : i->results); k++) {
    Value v = k < a->varargs ? t->stack[a->base - a->varargs + k] : t->nil;
    if (i->results == MANY) stack_push(t, v);
    else register_set(t, i->to + k, value_given(t, v));
  }
}

static void execute(Translator *t, const Instruction *i) {
  switch (i->action) {
  case DO_MOVE:
  case DO_JUMP:
    for (int k = 0; k < i->results; k++) register_set(t, i->to + k, operand(t, i->x));
    if (i->action == DO_JUMP) run_branch(t, NO, i->target);
    break;
  case DO_UPVALUE:
    upvalue_get(t, i->n);
    if (i->y == NONE) give_top(t, i->to);
    else run_get(t, i);
    break;
  case DO_SET_UPVALUE:
    if (i->y == NONE) push_operand(t, i->z);
    else upvalue_get(t, i->n);
    if (i->y == NONE) upvalue_set(t, i->n);
    else run_set(t, i);
    break;
  case DO_METHOD:
    push_operand(t, i->x);
    push_operand(t, i->y);
    register_set(t, i->to + 1, *stack_at(t, -2));
    forget_dead(t, i);
    meta_get(t);
    give_top(t, i->to);
    break;
  case DO_GET:
    push_operand(t, i->x);
    run_get(t, i);
    break;
  case DO_SET:
    push_operand(t, i->x);
    run_set(t, i);
    break;
  case DO_LENGTH:
    push_operand(t, i->x);
    forget_dead(t, i);
    meta_length(t);
    give_top(t, i->to);
    break;
  case DO_TABLE: register_set(t, i->to, object_new(t, class_at(t, i, 0, FORM_TABLE))); break;
  case DO_NOT: register_set(t, i->to, value_boolean(t, logic_not(t, condition_of(t, i->x)))); break;
  case DO_LIST: run_list(t, i); break;
  case DO_OPERATOR: run_operator(t, i); break;
  case DO_CONCAT: run_concat(t, i); break;
  case DO_COMPARE: run_compare(t, i); break;
  case DO_TEST: run_test(t, i); break;
  case DO_CALL: run_call(t, i); break;
  case DO_RETURN: run_return(t, i); break;
  case DO_VARARG: run_vararg(t, i); break;
  case DO_CLOSURE: closure_make(t, i); break;
  case DO_CLOSE: registers_close(t, i->n); break;
  case DO_TO_BE_CLOSED: translator_refuse(t, "<close> is not translated; use a plain local");
  default: break;
  }
}

int run_step(Translator *t, int pc) {
  const Instruction *i = &t->active->proto->code[pc];
  t->active->pc = pc;
  translator_spend(t, t->alive ? INSTRUCTION_EFFORT : 1);
  if (i->action == DO_FOR) return loop_for(t, pc);
  if (i->action == DO_EACH && t->alive && value_may_be(register_get(t, i->first + 3), ~FALSY))
    translator_refuse(t, "a `for` loop's closing value is not translated; leave it out");
  if (i->action == DO_EACH) return loop_each(t, pc);
  if (!t->alive) return pc + 1;
  execute(t, i);
  translator_passed(t);
  if (i->results != MANY) stack_resize(t, frame_top(t));
  return pc + 1;
}

void run_arrive(Translator *t, int pc) {
  Label *label = &t->active->labels[pc];
  if (!label->edges) return;
  registers_prepare(t, pc);
  path_arrive(t, label);
}

void run_range(Translator *t, int first, int last) {
  for (int pc = first; pc <= last;) {
    run_arrive(t, pc);
    pc = t->active->proto->code[pc].loop_end == NONE ? run_step(t, pc) : loop_plain(t, pc);
  }
}
