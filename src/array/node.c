/*
** A node holds its operands already stretched to its shape. Those of a value are listed as readers
** of their storages, so that a write can protect them. A live node's are not, and so a value takes
** a frozen copy of any live operand.
*/
#include "array/node.h"

#include <stdlib.h>
#include <string.h>

#include "array/fusion.h"
#include "array/loan.h"
#include "array/view.h"

static bool is_of_value(const Operand *o) { return !o->node || !o->node->live; }

void operand_attach(Operand *o, const Array *x, Node *node) {
  Storage *storage = x->storage;
  o->array = *x;
  o->node = node;
  o->link = NULL;
  if (!storage) return;
  storage->refs++;
  if (!is_of_value(o)) return;
  storage->value_refs++;
  if (storage->source) return;
  o->next = storage->readers;
  o->link = &storage->readers;
  if (o->next) o->next->link = &o->next;
  storage->readers = o;
}

void operand_detach(Context *cx, Operand *o) {
  Storage *storage = o->array.storage;
  if (!storage) return;
  if (o->link) *o->link = o->next;
  if (o->link && o->next) o->next->link = o->link;
  if (is_of_value(o)) storage->value_refs--;
  storage_release(cx, storage);
}

void operand_move(Context *cx, Operand *o, const Array *to) {
  to->storage->refs++;
  to->storage->value_refs++;
  const int64_t *first = o->array.first;
  operand_detach(cx, o);
  o->array = *to;
  o->array.first = first;
  o->link = NULL;
}

/* After the operands come the function's parameters, and then the first indices of those captured
   arrays that have offset axes. */
static size_t count_bytes(const Node *model, const Array *const *operands) {
  size_t words = model->function ? (size_t)model->function->params : 0;
  for (int k = model->arity; k < model->count; k++) words += operands[k]->first ? MAX_DIMS : 0;
  return sizeof(Node) + (size_t)model->count * sizeof(Operand) + words * sizeof(Word);
}

static void keep_axes(Node *n) {
  int64_t *room = &n->params[n->function->params].i;
  for (Operand *o = n->operands + n->arity; o < n->operands + n->count; o++) {
    if (!o->array.first) continue;
    o->array.first = memcpy(room, o->array.first, (size_t)o->array.shape.rank * sizeof *room);
    room += MAX_DIMS;
  }
}

void node_free(Context *cx, Node *n) {
  if (n->listed) *n->listed = NULL;
  if (n->link) *n->link = n->next;
  if (n->link && n->next) n->next->link = n->link;
  for (int k = 0; k < n->count; k++) operand_detach(cx, &n->operands[k]);
  cx->node_bytes -= n->bytes;
  function_release(n->function);
  free(n);
}

static bool is_eager(const Storage *storage) {
  return storage && (storage->node ? storage->node->eager : is_exposed(storage));
}

/* Gives a blank array a node like `model`, over these operands. */
static Array *install(Context *cx, Array *x, const Node *model, const Array *const *operands) {
  size_t bytes = count_bytes(model, operands);
  Node *n = x ? context_alloc(cx, bytes) : NULL;
  if (!n) return NULL;
  *n = *model;
  n->storage = x->storage;
  n->link = n->listed = NULL;
  n->waiver = 0;
  n->eager = false;
  n->params = (Word *)(n->operands + n->count);
  if (n->function) n->function->refs++;
  if (n->function && n->function->params)
    memcpy(n->params, model->params, (size_t)n->function->params * sizeof(Word));
  for (int k = 0; k < n->count; k++) {
    operand_attach(&n->operands[k], operands[k], n);
    n->eager |= is_eager(operands[k]->storage);
    if (k < n->arity) array_stretch(&n->operands[k].array, &n->shape);
  }
  if (n->function) keep_axes(n);
  n->bytes = (int)bytes;
  cx->node_bytes += n->bytes;
  x->storage->node = n;
  return x;
}

static const Array *freeze(Context *cx, const Array *x);

static bool freeze_all(Context *cx, const Array **operands, int count) {
  for (int k = 0; k < count; k++)
    if (!(operands[k] = freeze(cx, operands[k]))) return false;
  return true;
}

/* A value may not have a live operand. It gets a value of what that shows now. */
static const Array *freeze(Context *cx, const Array *x) {
  const Node *live = x->storage ? x->storage->node : NULL;
  if (!live || !live->live) return x;
  const Array *operands[MAX_OPERANDS + MAX_CAPTURED];
  Node model = *live;
  model.live = model.window = false;
  model.claimed = model.computed = 0; /* what the source cost so far is no reason to store this */
  for (int k = 0; k < live->count; k++) operands[k] = &live->operands[k].array;
  if (!freeze_all(cx, operands, live->count)) return NULL;
  Array *y = install(cx, array_blank(cx, array_device(x), x->storage->type, &live->shape), &model,
                     operands);
  if (!y) return NULL;
  Storage *storage = y->storage;
  *y = *x;
  y->storage = storage;
  return y;
}

Array *node_new(Context *cx, const Formula *formula, const Array *const *given, int count) {
  const Array *operands[MAX_OPERANDS + MAX_CAPTURED];
  const Closure *c = formula->closure;
  Node model = {.op = formula->op, .live = formula->live, .arity = count, .count = count};
  Device *device;
  if (formula->shape) model.shape = *formula->shape;
  for (int k = 0; k < count; k++)
    if (!(operands[k] = given[k]) || !shape_broadcast(cx, &model.shape, &given[k]->shape))
      return NULL;
  for (int k = 0; c && k < c->function->arrays; k++) operands[model.count++] = c->arrays[k];
  if (c) model.function = c->function;
  if (c) model.params = (Word *)c->params;
  if (!arrays_device(cx, operands, model.count, &device)) return NULL;
  if (!model.live && !freeze_all(cx, operands, model.count)) return NULL;
  Array *x = install(cx, array_blank(cx, device, formula->type, &model.shape), &model, operands);
  return x && fusion_admit(cx, x) ? x : NULL;
}
