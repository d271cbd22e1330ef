/* What can be told from a function's instructions alone: live and shared registers, and loops. */
#include <string.h>

#include "lua/translate/bytecode.h"

static void include(Registers *set, int r) {
  if (r != NONE && r < MAX_REGISTERS) registers_add(set, r);
}

static void exclude(Registers *set, int first, int end) {
  for (int r = first; r < end; r++) set->bits[r / 64] &= ~((uint64_t)1 << r % 64);
}

static void unite(Registers *set, const Registers *other) {
  for (int w = 0; w < COUNT_OF(set->bits); w++) set->bits[w] |= other->bits[w];
}

static int results_end(const Proto *p, const Instruction *i) {
  return i->results == MANY ? p->registers : i->to + i->results;
}

static bool falls_through(const Instruction *i) {
  if (i->action == DO_COMPARE) return i->to == NONE;
  return i->action != DO_JUMP && i->action != DO_RETURN && i->action != DO_EACH;
}

/* Adds the registers that a DO_CLOSURE captures. */
static void include_captured(Registers *set, const Proto *p, const Instruction *i) {
  if (i->action != DO_CLOSURE) return;
  const Proto *inner = &p->inner[i->n];
  for (int k = 0; k < inner->upvalue_count; k++)
    if (inner->upvalues[k].in_register) include(set, inner->upvalues[k].index);
}

static bool spread(Registers *to, const Registers *from) {
  Registers before = *to;
  unite(to, from);
  return memcmp(&before, to, sizeof before) != 0;
}

/* A register is open from a closure that captures it until its variable goes out of scope. */
static void find_open(Proto *p) {
  for (bool changed = p->inner_count > 0; changed;) {
    changed = false;
    for (int pc = 0; pc < p->count; pc++) {
      const Instruction *i = &p->code[pc];
      Registers open = i->open;
      include_captured(&open, p, i);
      if (i->action == DO_CLOSE) exclude(&open, i->n, p->registers);
      if (i->target != NONE) changed |= spread(&p->code[i->target].open, &open);
      if (falls_through(i) && pc + 1 < p->count) changed |= spread(&p->code[pc + 1].open, &open);
    }
  }
}

/* An open range ends in the results of the instruction before, which count as not read. */
static Registers live_before(const Proto *p, int pc) {
  const Instruction *i = &p->code[pc];
  Registers live = i->target == NONE ? (Registers){{0}} : p->code[i->target].live;
  bool goes_on = falls_through(i) && pc + 1 < p->count;
  if (goes_on && i->action != DO_TEST) unite(&live, &i[1].live);
  include_captured(&live, p, i);
  exclude(&live, i->to, results_end(p, i));
  unite(&live, &i->open);
  if (goes_on && i->action == DO_TEST) unite(&live, &i[1].live);
  include(&live, i->x);
  include(&live, i->y);
  include(&live, i->z);
  int end = i->count == MANY ? i[-1].to : i->first + i->count;
  for (int r = i->first; r < end; r++) include(&live, r);
  return live;
}

static void find_live(Proto *p) {
  for (bool changed = true; changed;) {
    changed = false;
    for (int pc = p->count - 1; pc >= 0; pc--) {
      Registers live = live_before(p, pc);
      changed |= memcmp(&live, &p->code[pc].live, sizeof live) != 0;
      p->code[pc].live = live;
    }
  }
}

static bool ends_for(const Instruction *i) {
  return i->action == DO_FOR_NEXT || i->action == DO_EACH_NEXT;
}

/* The last instruction of the outermost loop that begins at `pc`, or `pc` if none does. */
static int extent(const Proto *p, int pc) {
  const Instruction *i = &p->code[pc];
  if (i->loop_end != NONE) return i->loop_end;
  return i->action == DO_FOR ? i->target - 1 : i->action == DO_EACH ? i->target : pc;
}

/* A loop runs to the last jump back to its head, and on to the end of any loop that begins within
   it, so that loops nest however the gotos cross. */
static void find_loops(Proto *p) {
  for (int pc = 0; pc < p->count; pc++) {
    Instruction *i = &p->code[pc];
    i->loop_end = NONE;
    if (i->target != NONE && i->target <= pc && !ends_for(i)) p->code[i->target].loop_end = pc;
  }
  for (int head = p->count - 1; head >= 0; head--) {
    int end = p->code[head].loop_end, pc = head;
    if (end == NONE) continue;
    p->code[head].loop_end = NONE;
    while (pc <= end) pc = extent(p, pc) + 1;
    p->code[head].loop_end = pc - 1;
  }
}

void proto_analyse(Proto *p) {
  find_open(p);
  find_live(p);
  find_loops(p);
  for (int k = 0; k < p->inner_count; k++) proto_analyse(&p->inner[k]);
}

Registers proto_written(const Proto *p, int first, int last) {
  Registers written = {{0}};
  for (const Instruction *i = p->code + first; i <= p->code + last; i++)
    if (i->action != DO_TEST || i->to != i->x)
      for (int r = i->to; r < results_end(p, i); r++) include(&written, r);
  return written;
}

/* It is, if it copies the value, or if the other path replaces the value: at once, or before they
   meet where it is wanted. */
bool proto_selects(const Proto *p, int pc) {
  const Instruction *test = &p->code[pc], *target = &p->code[test->target];
  if (!test->sense) return false;
  if (test->to != test->x || target == test + 2) return true;
  if (!registers_hold(&target->live, test->to)) return target == test + 3 && test[2].to == test->to;
  for (const Instruction *i = test + 1; i != target && i->action != DO_RETURN; i++)
    if (i->to == test->to) return true;
  return false;
}

static bool is_order(const Instruction *i) { return i->action == DO_COMPARE && i->op != OP_EQ; }

int proto_number_use(const Proto *p, int pc) {
  int r = p->code[pc].to;
  if (p->code[pc].action != DO_GET && p->code[pc].action != DO_UPVALUE) return NONE;
  for (const Instruction *i = &p->code[pc + 1]; i < p->code + p->count; i++) {
    if ((i->action == DO_OPERATOR || is_order(i)) && (i->x == r || i->y == r))
      return (int)(i - p->code);
    bool is_quiet = i->action == DO_NOTHING || i->action == DO_MOVE || i->action == DO_UPVALUE ||
                    i->action == DO_GET || i->action == DO_OPERATOR;
    if (!is_quiet || i->x == r || i->y == r || i->to == r) break;
  }
  return NONE;
}
