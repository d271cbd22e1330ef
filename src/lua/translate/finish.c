/* From the code of the last pass to a Function:
   in order, optimised, and with its sites numbered. */
#include <string.h>

#include "ir/optimise.h"
#include "lua/translate/translator.h"

typedef struct Arrangement {
  const Code *raw;
  Code code;
  int *places; /* for each raw instruction, or NONE */
} Arrangement;

/* The SETs of a jump go before it; see join.c. */
static void place(Arrangement *a, int i) {
  Ins ins = a->raw->at[i];
  if (a->places[i] != NONE) return;
  if (is_jump(&ins)) {
    for (int k = 0; k < ins.n; k++) place(a, ins.arg[2] + k);
    ins.n = ins.arg[2] = 0;
  }
  for (int k = 0; k < 3 && op_info[ins.op].arity; k++)
    ins.arg[k] = k < op_info[ins.op].arity ? a->places[ins.arg[k]] : 0;
  a->places[i] = code_add(&a->code, ins);
}

/* What has no operands comes first, and then what prepares the heap. */
static Code arrange(Translator *t) {
  int prologue = t->code.count;
  t->alive = true;
  memory_open(t);
  int count = t->code.count, room = code_room(count);
  Arrangement a = {
      &t->code, {ARENA_NEW(&t->work, Ins, room), 0, room, false}, ARENA_NEW(&t->work, int, count)};
  for (int i = 0; i < count; i++) a.places[i] = NONE;
  for (int i = 0; i < count; i++)
    if (op_info[t->code.at[i].op].arity == 0) place(&a, i);
  for (int i = prologue; i < count; i++) place(&a, i);
  for (int i = 0; i < prologue; i++) place(&a, i);
  return a.code;
}

/* Numbers the sites in order of appearance, and adds their templates to the text. In a program, a
   site also tells the types of its values. */
static int number_sites(Translator *t, Code *code, int *numbers, Text *sites) {
  int count = 1;
  text_bytes(sites, t->origin, strlen(t->origin) + 1);
  for (Ins *ins = code->at; ins < code->at + code->count; ins++) {
    if ((ins->op != OP_CHECK && ins->op != OP_PLACE) || ins->n == 0) continue;
    if (!numbers[ins->n] || (t->program && check_details(ins))) {
      const char *template = translator_string(t, ins->n).at;
      text_bytes(sites, template, strlen(template) + 1);
      numbers[ins->n] = count++;
    }
    ins->n = (uint16_t)numbers[ins->n];
  }
  return count;
}

static int count_places(const Code *code) {
  int count = 0;
  for (int i = 0; i < code->count; i++) count += code->at[i].op == OP_PLACE;
  return count;
}

Function *finish_function(Translator *t) {
  Context *cx = t->f->cx;
  Code code = arrange(t);
  int *numbers = ARENA_NEW(&t->work, int, t->strings + 1);
  if (t->signature->fastmath) code_relax(&code);
  frame_check(t->f, (t->program ? code_optimise_lowered : code_optimise)(cx, &code));
  if (code.full || code.count > MAX_CODE || count_places(&code) > MAX_PLACES)
    translator_refuse_size(t);
  Text sites = {0};
  int count = number_sites(t, &code, numbers, &sites);
  Function *f = text_check(cx, &sites) ? function_new(cx, &code, &sites, count) : NULL;
  text_free(&sites);
  frame_check(t->f, f);
  return f;
}
