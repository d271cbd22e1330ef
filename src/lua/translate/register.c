/*
** The variables of the function that is running. A register that a closure shares holds a box, from
** the first point where some path may have made that closure.
*/
#include <string.h>

#include "lua/translate/translator.h"

static Value *slot_of(Translator *t, int r) { return &t->stack[t->active->base + r]; }

static bool is_box(Value v) { return v->cases[0].class && v->cases[0].class->form == FORM_BOX; }

Value register_get(Translator *t, int r) {
  Value v = *slot_of(t, r);
  return is_box(v) ? object_field(t, v->cases, key_hidden(0)) : v;
}

void register_set(Translator *t, int r, Value v) {
  if (!t->alive) return;
  if (!is_box(*slot_of(t, r))) {
    *slot_of(t, r) = v;
    return;
  }
  stack_push(t, *slot_of(t, r));
  stack_push(t, v);
  object_set_field(t, key_hidden(0));
}

static Value box_of(Translator *t, int r) {
  Value *slot = slot_of(t, r);
  if (is_box(*slot)) return *slot;
  Value box = object_new(t, class_at(t, t->active->proto, r, FORM_BOX));
  object_init(t, box, key_hidden(0), *slot);
  return *slot = box;
}

bool registers_need_boxes(Translator *t, int pc) {
  const Proto *p = t->active->proto;
  for (int r = 0; p->inner_count && r < p->registers; r++)
    if (registers_hold(&p->code[pc].open, r) && !is_box(*slot_of(t, r))) return true;
  return false;
}

void registers_prepare(Translator *t, int pc) {
  const Proto *p = t->active->proto;
  for (int r = 0; t->alive && r < p->registers; r++) {
    if (registers_hold(&p->code[pc].open, r)) box_of(t, r);
    else if (!registers_hold(&p->code[pc].live, r)) *slot_of(t, r) = t->nil;
  }
}

void registers_close(Translator *t, int first) {
  for (int r = first; r < t->active->proto->registers; r++) *slot_of(t, r) = register_get(t, r);
}

/* A box, or the upvalue of a captured function. */
static Value cell_of(Translator *t, int n) {
  const Case *function = t->stack[t->active->slot]->cases;
  if (function->kind == IS_CAPTURED) return captured_cell(t, function->id, n);
  Value held = object_field(t, function, key_hidden(n));
  return function->class->dump.at ? closures_cell(t, held) : held;
}

static void get_from_cell(Translator *t, int index, void *data) {
  const Case *cell = t->stack[index]->cases;
  (void)data;
  t->top = index;
  if (cell->kind == IS_CELL) captured_get_upvalue(t, cell->id);
  else stack_push(t, cell->class ? object_field(t, cell, key_hidden(0)) : t->nil);
}

void upvalue_get(Translator *t, int n) {
  stack_push(t, cell_of(t, n));
  path_dispatch(t, -1, get_from_cell, NULL);
}

bool upvalue_reads_global(Translator *t) {
  const Instruction *i = &t->active->proto->code[t->active->pc];
  if (i->action != DO_UPVALUE) return false;
  const Case *cell = cell_of(t, i->n)->cases;
  return cell->kind == IS_CELL && !strcmp(captured_name(t, cell->id), "_ENV");
}

static void set_in_cell(Translator *t, int index, void *data) {
  const Case *cell = t->stack[index]->cases;
  (void)data;
  if (cell->kind == IS_CELL) captured_set_upvalue(t, cell->id);
  else if (cell->class) object_set_field(t, key_hidden(0));
  t->top = index;
}

void upvalue_set(Translator *t, int n) {
  int index = t->top - 1;
  stack_push(t, t->stack[index]);
  t->stack[index] = cell_of(t, n);
  path_dispatch(t, index, set_in_cell, NULL);
  t->top = index;
}

void closure_make(Translator *t, const Instruction *i) {
  Proto *inner = &t->active->proto->inner[i->n];
  Class *class = class_at(t, i, 0, FORM_CLOSURE);
  class->proto = inner;
  Value closure = object_new(t, class);
  for (int k = 0; k < inner->upvalue_count; k++) {
    Upvalue u = inner->upvalues[k];
    object_init(t, closure, key_hidden(k),
                u.in_register ? box_of(t, u.index) : cell_of(t, u.index));
  }
  register_set(t, i->to, closure);
}
