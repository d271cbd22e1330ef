#include "array/explain.h"

#include <ctype.h>
#include <inttypes.h>

#include "array/lower.h"
#include "exec/grid.h"
#include "exec/job.h"
#include "ir/optimise.h"
#include "ir/print.h"
#include "ir/typed.h"

enum { MAX_NAMED = 1024 };

/* Each storage gets one line, and is then called by its number. */
typedef struct Listing {
  Text *t;
  int count;
  const Storage *storages[MAX_NAMED];
} Listing;

static int number_of(const Listing *l, const Storage *storage) {
  for (int k = 0; k < l->count; k++)
    if (l->storages[k] == storage) return k + 1;
  return 0;
}

static void write_operand(const Listing *l, const Array *x) {
  Word w;
  if (!x->storage) typed_convert_words(x->type, &x->number, type_of(F64), &w);
  if (!x->storage && is_float(type_domain(x->type))) text_format(l->t, "%.14g", w.f64);
  else if (!x->storage) text_format(l->t, "%" PRId64, x->number.i);
  else if (holds_nothing(x->storage)) text_add(l->t, "range");
  else if (x->type == x->storage->type && array_count(x) == x->storage->count &&
           layout_is_dense(&x->shape, &x->layout))
    text_format(l->t, "a%d", number_of(l, x->storage));
  else text_format(l->t, "view(a%d)", number_of(l, x->storage));
}

static void write_node(const Listing *l, const Node *n) {
  const char *name = n->op != OP_ZIP ? op_info[n->op].name
                     : n->window     ? "reshape"
                     : n->arity == 1 ? "astype"
                                     : "zip";
  bool infix = !n->function && n->arity == 2 && !isalpha((unsigned char)*name);
  if (n->function) text_format(l->t, "function<%s>(", n->function->sites[0]);
  else if (!infix) text_format(l->t, "%s(", name);
  for (int k = 0; k < n->count; k++) {
    if (infix && k) text_format(l->t, " %s ", name);
    else if (k) text_add(l->t, k == n->arity ? "; captures " : ", ");
    write_operand(l, &n->operands[k].array);
  }
  if (!infix) text_add(l->t, ")");
}

static void list_storage(Listing *l, const Storage *storage) {
  if (!storage || holds_nothing(storage) || number_of(l, storage)) return;
  for (int k = 0; storage->node && k < storage->node->count && l->count < MAX_NAMED; k++)
    list_storage(l, storage->node->operands[k].array.storage);
  if (l->count == MAX_NAMED) return;
  l->storages[l->count++] = storage;
  text_format(l->t, "  a%d: %s = ", l->count, type_name(storage->type).at);
  if (storage->node) write_node(l, storage->node);
  else text_format(l->t, "%" PRId64 " stored elements", storage->count);
  if (storage->reason) text_format(l->t, ", stored because %s", storage->reason);
  text_add(l->t, "\n");
}

/* The outputs need no memory, only a buffer of their own to be numbered by. */
static bool write_source(Context *cx, Device *device, const Array *x, Text *t) {
  Buffer result = {.device = device};
  Layout dense = layout_dense(&x->shape);
  Plan *p = lower_elements(cx, device, x, NULL);
  if (!p || !code_optimise_lowered(cx, &p->element) || !plan_check(cx, p)) return false;
  text_add(t, "\n\nIR of one element:\n");
  code_print(t, p->element.at, p->element.count);
  text_format(t, "\nkernel for %s:\n", device->id);
  for (int k = 0; k < x->type->width; k++)
    plan_output(p, x->type->scalars[k], plan_buffer(p, &result, x->type->scalars[k]), &dense);
  return is_cpu(device) ? job_map_text(cx, p, t) : grid_map_text(cx, p, t);
}

bool array_explain(Context *cx, const Array *x, Text *t) {
  Listing l = {.t = t};
  Device *device = arrays_place(cx, &x, 1);
  if (!device) return false;
  text_format(t, "shape %s of %s, fused as:\n", shape_name(&x->shape).at, type_name(x->type).at);
  list_storage(&l, x->storage);
  text_add(t, "  result = ");
  write_operand(&l, x);
  return write_source(cx, device, x, t) && text_check(cx, t);
}
