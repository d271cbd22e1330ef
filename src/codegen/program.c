/*
** A program as C. A compiler's time grows faster than a function does, so a long program is cut
** into parts, each a function of its own. A part is a range of blocks that is entered only at its
** top. What is left, such as the head of a long loop, stays in the main function.
**
** The values that several functions use are fields of a struct. The main function works on those,
** and a part on copies. A part returns what the whole does, or else the number of its exit, from
** -1.
*/
#include "codegen/program.h"

#include "base/embedded.h"
#include "codegen/key.h"
#include "codegen/routine.h"
#include "ir/polling.h"

/* In instructions. */
enum { MAX_WHOLE = 1500, MAX_PART = 800, LEAST_PART = 60 };

/* The functions are numbered by where they begin. */
enum { MAIN = 0, SHARED = -2 };

/* The heap comes as parameters of its own, so that the compiler knows that no array overlaps it. */
#define PARAMETERS "Host *host, i64 *restrict words, u8 *restrict tags, char *zero, const int *stop"

typedef struct ProgramWriter {
  Text *t;
  Routine routine;
  const Flow *flow;
  RoutineWriter *statements;
  int *first_jump, *last_jump; /* to each LABEL */
  int *part_end;               /* where a part begins; else 0 */
  int *user;                   /* of each value: a function, SHARED, or NOWHERE */
  int *listed;                 /* the last list that each value or TARGET was put in */
  int lists;
  Zone *zone;
} ProgramWriter;

static void find_jumps(ProgramWriter *p) {
  const Flow *f = p->flow;
  p->first_jump = zone_ints(p->zone, f->count, f->count);
  p->last_jump = zone_ints(p->zone, f->count, 0);
  for (int i = 0; i < f->count; i++) {
    if (!is_jump(&f->code[i])) continue;
    int label = flow_landing(f, i);
    p->first_jump[label] = (int)min64(p->first_jump[label], i);
    p->last_jump[label] = i;
  }
}

/* Where the longest part that begins with a block would end.
   One innermost loop may be any length. */
static int find_part_end(const ProgramWriter *p, const BasicBlock *b) {
  const Flow *f = p->flow;
  const Loop *l = flow_loop(f, b->first);
  int first = b->first, end = first, last_jump = 0;
  int limit = (int)max64(first + MAX_PART, l && l->innermost ? l->end + 1 : b->end);
  if (l && l->innermost && l->head != first) return first;
  for (; b < f->blocks + f->block_count && b->end <= limit && p->first_jump[b->first] >= first;
       b++) {
    l = flow_loop(f, b->first);
    last_jump = (int)max64(last_jump, p->last_jump[b->first]);
    if (l && l->head == b->first) last_jump = (int)max64(last_jump, l->end);
    if (last_jump < b->end) end = b->end;
  }
  return end;
}

static bool has_loop(const Flow *f, int first, int end) {
  for (int i = first; i < end; i++)
    if (flow_jumps_back(f, i) && flow_landing(f, i) >= first) return true;
  return false;
}

/* The first block, which has the leaves, is in none. */
static void find_parts(ProgramWriter *p) {
  const Flow *f = p->flow;
  find_jumps(p);
  for (int i = f->blocks[0].end; i < f->count;) {
    int end = find_part_end(p, flow_block(f, i));
    if (end - i >= LEAST_PART || has_loop(f, i, end)) i = p->part_end[i] = end;
    else i = flow_block(f, i)->end;
  }
}

static bool is_variable(const Ins *ins) {
  return has_value(ins->op) && ins->op != OP_CONST && ins->op != OP_PARAM;
}

static void note_use(ProgramWriter *p, int value, int function, bool is_repeated) {
  const Ins *ins = &p->flow->code[value];
  bool is_own = p->user[value] == NOWHERE || p->user[value] == function;
  if (is_variable(ins))
    p->user[value] = is_own && !(is_repeated && ins->op == OP_VAR) ? function : SHARED;
}

/* A VAR may also carry its value from one call of a part to the next. */
static void find_users(ProgramWriter *p) {
  const Flow *f = p->flow;
  for (int i = 0, function = MAIN; i < f->count; i++) {
    if (p->part_end[i]) function = i;
    else if (function != MAIN && i == p->part_end[function]) function = MAIN;
    const Loop *l = flow_loop(f, function);
    bool is_repeated = function != MAIN && l && (l->head < function || loop_parent(f, l));
    if (!is_leaf(&f->code[i])) note_use(p, i, function, false);
    for (int k = 0; k < op_info[f->code[i].op].arity; k++)
      note_use(p, f->code[i].arg[k], function, is_repeated);
  }
}

static void list_once(ProgramWriter *p, IntList **list, int item) {
  if (p->listed[item] != p->lists) list_push(p->zone, list, item);
  p->listed[item] = p->lists;
}

/* What a part computes or uses. */
static IntList *list_values(ProgramWriter *p, int first) {
  const Ins *code = p->flow->code;
  IntList *values = NULL;
  p->lists++;
  for (int i = first; i < p->part_end[first]; i++) {
    if (has_value(code[i].op)) list_once(p, &values, i);
    for (int k = 0; k < op_info[code[i].op].arity; k++)
      if (code[code[i].arg[k]].op != OP_TARGET) list_once(p, &values, code[i].arg[k]);
  }
  return values;
}

/* The TARGETs outside a part that it jumps to. Exit -1 is its end, and these follow. */
static IntList *list_exits(ProgramWriter *p, int first) {
  const Flow *f = p->flow;
  IntList *exits = NULL;
  p->lists++;
  for (int i = first, end = p->part_end[first]; i < end; i++)
    if (is_jump(&f->code[i]) && (flow_landing(f, i) < first || flow_landing(f, i) >= end))
      list_once(p, &exits, ins_target(&f->code[i]));
  return exits;
}

static void declare(const ProgramWriter *p, int value, bool is_copy) {
  const Ins *ins = &p->flow->code[value];
  if (ins->op == OP_HEAP) text_format(p->t, "  const Heap v%d = {words, tags};\n", value);
  else if (is_copy)
    text_format(p->t, "  %s v%d = shared->f%d;\n", local_type(ins->type), value, value);
  else
    text_format(p->t, "  %s v%d%s;\n", local_type(ins->type), value,
                ins->op == OP_VAR ? " = 0" : "");
}

static void write_part(ProgramWriter *p, int first) {
  Text *t = p->t;
  const Flow *f = p->flow;
  const IntList *values = list_values(p, first);
  int end = p->part_end[first], exit = -1;
  text_format(t, "\nFUNCTION part%d(" PARAMETERS ", Shared *restrict shared) {\n  int exit = -1;\n",
              first);
  for (const IntList *v = values; v; v = v->next) declare(p, v->item, p->user[v->item] == SHARED);
  for (const IntList *v = values; v; v = v->next)
    if (is_leaf(&f->code[v->item])) routine_write_range(p->statements, v->item, v->item + 1);
  routine_write_range(p->statements, first, end);
  for (const IntList *e = list_exits(p, first); e; e = e->next)
    text_format(t, "  goto leave;\nat%d:\n  exit = %d;\n", e->item, --exit);
  text_add(t, "leave:\n");
  for (const IntList *v = values; v; v = v->next) {
    int value = v->item;
    bool changes =
        f->code[value].op == OP_VAR ? flow_count_sets(f, value, first, end) : value >= first;
    if (changes && p->user[value] == SHARED) text_format(t, "  shared->f%d = v%d;\n", value, value);
  }
  text_add(t, "  return exit;\n}\n");
}

static void write_call(ProgramWriter *p, int first) {
  int exit = -1;
  text_format(p->t,
              "  if ((exit = part%d(host, words, tags, zero, stop, &shared)) >= 0) return exit;\n",
              first);
  for (const IntList *e = list_exits(p, first); e; e = e->next)
    text_format(p->t, "  if (exit == %d) goto at%d;\n", --exit, e->item);
}

static void write_main(ProgramWriter *p) {
  const Flow *f = p->flow;
  text_add(p->t, "\nFUNCTION program(" PARAMETERS ") {\n  Shared shared = {0};\n  int exit;\n");
  for (int i = 0; i < f->count; i++) {
    const Ins *ins = &f->code[i];
    if (p->user[i] == SHARED) text_format(p->t, "#define v%d shared.f%d\n", i, i);
    else if (is_variable(ins) ? p->user[i] == MAIN : has_value(ins->op) || ins->op == OP_HEAP)
      declare(p, i, false);
  }
  for (int i = 0, end; i < f->count; i = end) {
    for (end = i; end < f->count && !p->part_end[end];) end++;
    routine_write_range(p->statements, i, end);
    if (end == f->count) break;
    write_call(p, end);
    end = p->part_end[end];
  }
  text_add(p->t, "  return 0;\n}\n");
}

static void write_functions(Zone *z, void *arg) {
  ProgramWriter *p = arg;
  const Flow *f = p->flow = flow_find(z, p->routine.code, p->routine.count);
  p->zone = z;
  p->statements = routine_open(z, p->t, &p->routine, f);
  p->part_end = zone_ints(z, f->count, 0);
  p->user = zone_ints(z, f->count, NOWHERE);
  p->listed = zone_ints(z, f->count, 0);
  if (f->count > MAX_WHOLE) find_parts(p);
  find_users(p);
  text_add(
      p->t,
      "#define FUNCTION static __attribute__((noinline)) int\n\ntypedef struct {\n  char none;\n");
  for (int i = 0; i < f->count; i++)
    if (p->user[i] == SHARED) text_format(p->t, "  %s f%d;\n", local_type(f->code[i].type), i);
  text_add(p->t, "} Shared;\n");
  for (int i = 0; i < f->count; i++)
    if (p->part_end[i]) write_part(p, i);
  write_main(p);
}

void program_write(Text *t, const Ins *code, int count) {
  key_write_prelude(t, code, count);
  text_add(t, embedded_text("kernels/prelude/heap.h"));
  text_add(t, embedded_text("kernels/cpu/routine.h"));
  text_add(t, embedded_text("kernels/cpu/leaf.h"));
  text_add(t, embedded_text("kernels/cpu/program.h"));
  text_add(t, embedded_text("kernels/cpu/program.c"));
  for (Scalar s = BOOL; s < SCALARS; s++)
    text_format(t, "#define b%d ((%s *)zero)\n", s, kernel_type(s));
  ProgramWriter p = {t, .routine = {NULL, code, count, .poll_budget = ELEMENT_POLL_BUDGET}};
  if (!zone_run(NULL, write_functions, &p)) t->failed = true;
  text_add(t, "\nint run(Host *host) {\n"
              "  return program(host, host->heap.word, host->heap.tag, host->zero, host->stop);\n"
              "}\n");
}
