/*
** The nodes under an array are walked depth first, each at a position in its storage. A position
** stays affine in the domain's indices for as long as layouts compose, and a stored operand is then
** a stream. Where they do not, or a function computes an index, it becomes an instruction and the
** operand a LOAD. A node that is met again at the same position is lowered once.
*/
#include "array/lower.h"

#include <stdlib.h>
#include <string.h>

#include "array/loan.h"
#include "array/position.h"
#include "array/protect.h"
#include "array/transfer.h"
#include "ir/typed.h"

enum { MAX_MEMOS = 512, STACK_ROOM = 4 * MAX_CODE };

/* A node already lowered at a position. Its scalars are on the stack. */
typedef struct Memo {
  const Storage *storage;
  Position at;
  const int *scalars;
} Memo;

typedef struct Place {
  const Array *array;
  Position at;
} Place;

/* The stack holds lists of instructions, and only grows.
   Past any limit, the plan is marked full. */
typedef struct Lowering {
  PlanRoutine b;
  Context *cx;
  bool weighing; /* only counting, with no device */
  bool failed;
  Storage *past; /* that was met, and must be restored before a second try */
  int written_count, memo_count, place_count, top;
  const Storage *written[MAX_CAPTURED];
  Memo memos[MAX_MEMOS];
  Place places[MAX_PLACES];
  int stack[STACK_ROOM];
} Lowering;

static const int no_scalars[MAX_WIDTH];

static bool has_stopped(const Lowering *lw) {
  return lw->failed || lw->b.plan->full || lw->b.code->full;
}

static int *push(Lowering *lw, int count) {
  lw->b.plan->full |= lw->top + count > STACK_ROOM;
  if (lw->b.plan->full) return NULL;
  lw->top += count;
  return lw->stack + lw->top - count;
}

static int find_buffer(Lowering *lw, Storage *storage, Scalar type) {
  Buffer *buffer = storage->buffer;
  if (!lw->weighing && buffer->device != lw->b.plan->device)
    buffer = storage_bring(lw->cx, storage, lw->b.plan->device);
  lw->failed |= !buffer || (!lw->weighing && !loan_check(lw->cx, storage));
  return plan_buffer(lw->b.plan, buffer, type);
}

static bool is_written(const Lowering *lw, const Storage *storage) {
  for (int k = 0; k < lw->written_count; k++)
    if (lw->written[k] == storage || storage_may_alias(lw->written[k], storage)) return true;
  return false;
}

/* The form of a host's struct is a constant, as it would be in the host's own loop. */
static int find_member(const Lowering *lw, const Storage *storage, int plane, int where) {
  Code *code = lw->b.code;
  int64_t size = scalar_size(storage->type->scalars[plane]);
  if (is_tuple(storage->type)) {
    where = arith_binary(code, OP_MUL, where, code_int(code, I64, storage_step(storage, plane)));
    where = arith_binary(code, OP_ADD, where,
                         code_int(code, I64, storage->loan->offsets[plane] / size));
  }
  if (is_cpu(storage->device)) return where;
  return arith_binary(code, OP_ADD, where,
                      routine_param(&lw->b, I64, (Word){.i = storage->loan->lead / size}));
}

/* A LOAD, a STORE or an atomic update. */
static int access(Lowering *lw, Op op, Storage *storage, int plane, const Position *at,
                  int operand) {
  Scalar type = storage->type->scalars[plane];
  int where = position_value(&lw->b, at), buffer = find_buffer(lw, storage, type);
  if (is_lent(storage)) where = find_member(lw, storage, plane, where);
  else if (plane)
    where = arith_binary(lw->b.code, OP_ADD, where,
                         routine_param(&lw->b, I64, (Word){.i = storage_plane(storage, plane)}));
  return code_form(lw->b.code, op, type, buffer, where, operand);
}

/* Streams are read before the element starts, so they will not do for what it may write. */
static int read_plane(Lowering *lw, Storage *storage, int plane, const Position *at) {
  if (at->value != AFFINE || !has_streams(&lw->b) || is_written(lw, storage))
    return access(lw, OP_LOAD, storage, plane, at, 0);
  Scalar type = storage->type->scalars[plane];
  Layout layout = storage_layout(storage, plane, &at->layout);
  int stream = plan_input(lw->b.plan, type, find_buffer(lw, storage, type), &layout);
  return code_form(lw->b.code, OP_INPUT, type, stream, 0, 0);
}

static int write_plane(Lowering *lw, Op op, const Array *x, int k, Position at, int operand) {
  int plane = x->plane + k;
  for (const Node *n; (n = x->storage->node) && n->window; plane += x->plane) {
    x = &n->operands[0].array;
    at = position_through(&lw->b, &at, &n->shape, &x->layout);
  }
  return x->storage->buffer ? access(lw, op, x->storage, plane, &at, operand) : operand;
}

static const int *lower_node(Lowering *lw, const Storage *storage, const Position *at);

static void meet_past(Lowering *lw, Storage *storage, int count, int *out) {
  lw->past = storage;
  lw->failed = true;
  memset(out, 0, (size_t)count * sizeof *out);
}

/* Gives scalars first..first+count-1 of an array's element at a position of its storage. */
static void lower_array(Lowering *lw, const Array *x, const Position *at, int first, int count,
                        int *out) {
  Storage *storage = x->storage;
  if (!storage) *out = routine_param(&lw->b, array_scalar(x), x->number);
  else if (storage->node)
    memcpy(out, lower_node(lw, storage, at) + x->plane + first, (size_t)count * sizeof *out);
  else if (storage->past) meet_past(lw, storage, count, out);
  else if (!storage->buffer) *out = position_value(&lw->b, at);
  else
    for (int k = 0; k < count; k++) out[k] = read_plane(lw, storage, x->plane + first + k, at);
}

/* A function being copied into the plan. Its map gives each instruction's new number; or for an
   ARRAY or a SUBSCRIPT its old one, and for a PLACE its number among the places. */
typedef struct Inlining {
  Inliner base;
  Lowering *lw;
  const Word *params;
  const Array *const *arrays;
} Inlining;

static int add_place(Lowering *lw, const Inlining *in, const Ins *place) {
  int indices[MAX_DIMS], count = 0;
  const Ins *code = in->base.f->code, *root = &code[place->arg[0]];
  for (; root->op == OP_SUBSCRIPT; root = &code[root->arg[0]]) count++;
  const Ins *link = &code[place->arg[0]];
  for (int d = count; d-- > 0; link = &code[link->arg[0]]) indices[d] = in->base.map[link->arg[1]];
  const Array *x = in->arrays[root->n];
  bool by_axes = x->first && count == x->shape.rank;
  for (int d = 0; by_axes && d < count; d++)
    indices[d] = arith_binary(lw->b.code, OP_SUB, indices[d],
                              routine_param(&lw->b, I64, (Word){.i = x->first[d] - 1}));
  lw->b.plan->full |= lw->place_count == MAX_PLACES;
  if (lw->b.plan->full) return 0;
  const char *message = place->n ? in->base.f->sites[place->n] : NULL;
  bool whole = x->storage && x->layout.offset == 0 && array_count(x) == x->storage->count;
  ErrorSite *site = &lw->b.plan->sites[lw->b.plan->site_count];
  lw->places[lw->place_count] =
      (Place){x, position_indexed(&lw->b, indices, count, &x->shape, &x->layout, whole, message)};
  for (; by_axes && site < &lw->b.plan->sites[lw->b.plan->site_count]; site++)
    site->shift = x->first[site->dimension > 0 ? site->dimension - 1 : 0] - 1;
  return lw->place_count++;
}

/* What is lowered here may be in a branch, so nothing outside may share it. */
static int get(Lowering *lw, const Place *place, int k) {
  int memos = lw->memo_count, scalar = 0;
  lower_array(lw, place->array, &place->at, k, 1, &scalar);
  lw->memo_count = memos;
  return scalar;
}

static int measure(const Lowering *lw, const Array *x, int d) {
  int64_t v = array_count(x);
  if (d > AXIS_FIRST) v = d - AXIS_FIRST <= x->shape.rank ? array_first(x, d - AXIS_FIRST - 1) : 1;
  else if (d) v = shape_size(&x->shape, d - 1);
  return routine_param(&lw->b, I64, (Word){.i = v});
}

static int use_place(Lowering *lw, const Ins *ins) {
  const Place *place = &lw->places[ins->arg[0]];
  if (ins->op == OP_GET) return get(lw, place, ins->n);
  Op op = ins->op == OP_PUT ? OP_STORE : ins->op;
  return write_plane(lw, op, place->array, ins->n, place->at, ins->arg[1]);
}

static void copy_check(const Lowering *lw, const Inlining *in, int i) {
  const Ins *check = &in->base.f->code[i];
  const char *message = in->base.f->sites[check->n];
  int condition = in->base.map[check->arg[0]], count = check_details(check);
  if (count)
    code_check_values(lw->b.code, condition, plan_site(lw->b.plan, (ErrorSite){.message = message}),
                      &in->base.map[i - count], count);
  else routine_check(&lw->b, condition, message);
}

static int copy_instruction(const Inliner *base, Ins ins, int i) {
  const Inlining *in = (const Inlining *)base;
  Lowering *lw = in->lw;
  if (has_stopped(lw)) return -1;
  switch (ins.op) {
  case OP_PARAM: return routine_param(&lw->b, ins.type, in->params[ins.n]);
  case OP_DETAIL: return ins.arg[0];
  case OP_CHECK: copy_check(lw, in, i); return 0;
  case OP_ARRAY:
  case OP_SUBSCRIPT: return i;
  case OP_SIZE: return measure(lw, in->arrays[in->base.f->code[ins.arg[0]].n], ins.n);
  case OP_PLACE: return add_place(lw, in, &in->base.f->code[i]);
  default:
    return ins.op == OP_GET || ins.op == OP_PUT || is_atomic(ins.op) ? use_place(lw, &ins)
                                                                     : code_add(lw->b.code, ins);
  }
}

static void inline_function(Lowering *lw, Closure c, const int *inputs, int *outputs) {
  int places = lw->place_count, *map = push(lw, c.function->count);
  Inlining in = {{c.function, inputs, outputs, map, copy_instruction}, lw, c.params, c.arrays};
  if (!has_stopped(lw)) function_inline(&in.base);
  lw->place_count = places;
}

static const Storage *root_storage(const Array *x) {
  while (x->storage->node && x->storage->node->window) x = &x->storage->node->operands[0].array;
  return x->storage;
}

static void call_function(Lowering *lw, const Node *n, const int *inputs, int *outputs) {
  const Array *arrays[MAX_CAPTURED];
  for (int k = 0; k < n->function->arrays; k++) {
    arrays[k] = &n->operands[n->arity + k].array;
    if (n->function->written >> k & 1) lw->written[lw->written_count++] = root_storage(arrays[k]);
  }
  inline_function(lw, (Closure){.function = n->function, .params = n->params, .arrays = arrays},
                  inputs, outputs);
}

static void call_operator(const Lowering *lw, const Storage *storage, const int *inputs, int *out) {
  Requirement r = node_operate(lw->b.code, storage->node, storage->type, inputs, out);
  if (r.message) routine_check(&lw->b, r.holds, r.message);
}

static const int *recall(const Lowering *lw, const Storage *storage, const Position *at) {
  for (const Memo *m = lw->memos; m < lw->memos + lw->memo_count; m++)
    if (m->storage == storage && m->at.value == at->value &&
        (at->value != AFFINE || layout_equal(&lw->b.plan->domain, &m->at.layout, &at->layout)))
      return lw->written_count ? NULL : m->scalars;
  return NULL;
}

/* Whether each index of the domain is that index of the node, as it mostly is. An operand's
   position is then its own layout. */
static bool covers_in_order(const Shape *domain, const Position *at, const Shape *shape) {
  if (at->value != AFFINE || at->layout.offset != 0 || domain->rank != shape->rank) return false;
  int64_t stride = 1;
  for (int d = 0; d < shape->rank; stride *= shape->size[d++])
    if (domain->size[d] != shape->size[d] || shape->size[d] < 2 || at->layout.stride[d] != stride)
      return false;
  return true;
}

static int *lower_operands(Lowering *lw, const Node *n, const Position *at) {
  int width = 0;
  for (int k = 0; k < n->arity; k++) width += n->operands[k].array.type->width;
  int *scalars = push(lw, width), *next = scalars;
  bool is_aligned = covers_in_order(&lw->b.plan->domain, at, &n->shape);
  for (int k = 0; k < n->arity && !has_stopped(lw); k++) {
    const Array *x = &n->operands[k].array;
    Position there = {AFFINE, x->layout};
    if (x->storage && !is_aligned) there = position_through(&lw->b, at, &n->shape, &x->layout);
    lower_array(lw, x, &there, 0, x->type->width, next);
    next += x->type->width;
  }
  return scalars;
}

static const int *lower_node(Lowering *lw, const Storage *storage, const Position *at) {
  const Node *n = storage->node;
  const int *known = storage->refs > 1 ? recall(lw, storage, at) : NULL;
  if (known) return known;
  int *inputs = lower_operands(lw, n, at), *out = push(lw, storage->type->width);
  const Type *returned = n->function ? n->function->result : NULL;
  int *results = returned ? push(lw, returned->width) : out;
  if (has_stopped(lw)) return no_scalars;
  if (n->function) call_function(lw, n, inputs, results);
  else call_operator(lw, storage, inputs, out);
  if (has_stopped(lw) || (n->function && !returned)) return no_scalars;
  if (returned) typed_convert(lw->b.code, (Typed){returned, results, NULL}, storage->type, out);
  if (storage->refs > 1 && lw->memo_count < MAX_MEMOS)
    lw->memos[lw->memo_count++] = (Memo){storage, *at, out};
  return out;
}

static Lowering *begin(Context *cx, Device *device, const Shape *domain) {
  if (!cx->lowering) cx->lowering = context_alloc(cx, sizeof(Lowering));
  Lowering *lw = cx->lowering;
  Plan *p = lw ? plan_begin(cx, device, domain) : NULL;
  if (!p) return NULL;
  lw->b = (PlanRoutine){p, &p->element};
  lw->cx = cx;
  lw->weighing = !device;
  lw->failed = false;
  lw->past = NULL;
  lw->written_count = lw->memo_count = lw->place_count = lw->top = 0;
  return lw;
}

void lowering_close(Context *cx) { free(cx->lowering); }

static void add_outputs(const Lowering *lw, const Type *type, const int *scalars) {
  int converted[MAX_WIDTH];
  if (has_stopped(lw)) return;
  for (int k = 0; k < type->width; k++)
    converted[k] = arith_convert(lw->b.code, scalars[k], type->scalars[k]);
  for (int k = 0; k < type->width; k++)
    code_form(lw->b.code, OP_OUTPUT, type->scalars[k], k, converted[k], 0);
}

/* The operator comes first, so that the numbers of its parameters and buffers, and with them its
   CPU leaf, are the same for every expression. */
static void lower_operator(Lowering *lw, const Operator *op) {
  Plan *p = lw->b.plan;
  int scalars[2 * MAX_WIDTH], results[MAX_WIDTH], width = op->value->width;
  const Closure *c = op->closure;
  lw->b.code = &p->combine;
  for (int k = 0; k < width + op->item->width; k++)
    scalars[k] =
        code_form(&p->combine, OP_INPUT,
                  k < width ? op->value->scalars[k] : op->item->scalars[k - width], k, 0, 0);
  if (c) inline_function(lw, *c, scalars, results);
  else op->named->build(&p->combine, op->named->op, width, scalars, scalars + width);
  add_outputs(lw, op->value, c ? results : scalars);
  p->order = op->order;
  lw->b.code = &p->element;
}

static bool is_loop(const Array *x) {
  const Node *n = x->storage ? x->storage->node : NULL;
  return n && n->function && !n->function->result;
}

static void lower_root(Lowering *lw, const Array *x) {
  int scalars[MAX_WIDTH];
  lower_array(lw, x, &(Position){AFFINE, x->layout}, 0, x->type->width, scalars);
  if (!is_loop(x)) add_outputs(lw, x->type, scalars);
}

static Plan *finish(const Lowering *lw) {
  return !lw->failed && plan_finish(lw->cx, lw->b.plan) ? lw->b.plan : NULL;
}

/* Restoring a past takes the context's plan, so it comes between two tries. */
Plan *lower_elements(Context *cx, Device *device, const Array *x, const Operator *op) {
  for (Lowering *lw; (lw = begin(cx, device, &x->shape));) {
    if (op) lower_operator(lw, op);
    lower_root(lw, x);
    if (!lw->past) return finish(lw);
    if (!past_restore(cx, lw->past)) break;
  }
  return NULL;
}

Plan *lower_together(Context *cx, Device *device, const Array *arrays, int count) {
  int scalars[MAX_WIDTH];
  for (Lowering *lw; (lw = begin(cx, device, &arrays->shape));) {
    for (int k = 0; k < count; k++)
      lower_array(lw, &arrays[k], &(Position){AFFINE, arrays[k].layout}, 0, 1, &scalars[k]);
    for (int k = 0; k < count && !has_stopped(lw); k++)
      code_form(lw->b.code, OP_OUTPUT, array_scalar(&arrays[k]), k, scalars[k], 0);
    if (!lw->past) return finish(lw);
    if (!past_restore(cx, lw->past)) break;
  }
  return NULL;
}

Plan *lower_stores(Context *cx, Device *device, const Array *x, const Array *window) {
  int scalars[MAX_WIDTH];
  for (Lowering *lw; (lw = begin(cx, device, &x->shape));) {
    lower_array(lw, x, &(Position){AFFINE, x->layout}, 0, x->type->width, scalars);
    for (int k = 0; k < x->type->width && !has_stopped(lw); k++)
      write_plane(lw, OP_STORE, window, k, (Position){AFFINE, window->layout}, scalars[k]);
    if (!lw->past) return finish(lw);
    if (!past_restore(cx, lw->past)) break;
  }
  return NULL;
}

static double pinned_elements(const Plan *p) {
  double n = 0;
  for (int k = 0; k < p->buffer_count; k++)
    n += (double)p->buffers[k]->bytes / scalar_size(p->buffer_types[k]);
  return n;
}

bool lower_weigh(Context *cx, const Array *x, Weight *weight) {
  Lowering *lw = begin(cx, NULL, &x->shape);
  if (!lw) return false;
  lower_root(lw, x);
  const Plan *p = lw->b.plan;
  if (has_stopped(lw)) return true;
  *weight = (Weight){p->element.count, p->inputs, weight->depth,
                     code_traits(p->element.at, p->element.count).cost, pinned_elements(p)};
  return true;
}
