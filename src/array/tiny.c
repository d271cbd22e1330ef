/*
** The operator's code is built as it is for a kernel, and each instruction is run over all the
** elements by the interpreter's loops. That spares the node, the plan and the kernel's key, and no
** loop of tiny statements waits for a compiler. Code that can raise is left to a kernel.
*/
#include "array/tiny.h"

#include "array/eager.h"
#include "array/fusion.h"
#include "array/node.h"
#include "array/view.h"
#include "ir/loops.h"

enum { MAX_TINY = 512, MAX_STEPS = 12 };

typedef Word TinyLanes[MAX_TINY];

/* Specs test each operator's compiled code on a few elements. */
static bool is_allowed(const Context *cx) {
  return cx->settings.fusion != FUSE_EVERYTHING &&
         !(cx->settings.verify && cx->settings.jit == JIT_ALWAYS);
}

/* A constant, such as a state's first zeros, or the state itself. */
static bool is_lasting(const Storage *s) {
  const Node *n = s->node;
  return n && !n->live && !s->source && !s->expiring && !n->unstorable && s->count <= MAX_TINY &&
         (n->outlook.carried || (n->weight.streams == 0 && n->outlook.reads > 0));
}

static bool is_for_cpu(const Context *cx, const Storage *s) {
  return s->device ? is_cpu(s->device) : device_default_is_cpu(cx);
}

bool tiny_prepare(Context *cx, const Array *const *operands, int count) {
  for (int k = 0; k < count; k++) {
    Storage *s = operands[k]->storage;
    if (s && is_lasting(s) && is_for_cpu(cx, s) && is_allowed(cx) &&
        !fusion_store(cx, s, device_cpu(cx), "it is tiny"))
      return false;
  }
  return true;
}

/* Fails unless some operands are stored on the CPU, and the rest are numbers. */
static bool find_shape(Context *cx, const Array *const *operands, int arity, Shape *shape) {
  bool has_array = false;
  shape->rank = 0;
  for (int k = 0; k < arity; k++) {
    const Array *x = operands[k];
    if (is_tuple(x->type)) return false;
    if (!x->storage) continue;
    if (!eager_takes(cx, x) || !shape_broadcast(cx, shape, &x->shape)) return false;
    has_array = true;
  }
  return has_array && shape_count(shape) <= MAX_TINY;
}

/* The first instructions are the operands. Gives the result's, or -1. */
static int build(Code *code, Op op, const Array *const *operands, const Type *result) {
  int arity = op_info[op].arity, inputs[3], out;
  Typed typed[3] = {{0}};
  for (int k = 0; k < arity; k++) {
    const Array *x = operands[k];
    inputs[k] = code_form(code, OP_INPUT, array_scalar(x), k, 0, 0);
    typed[k] = (Typed){x->type, &inputs[k], x->storage ? NULL : &x->number};
  }
  if (typed_apply(code, op, typed, result, &out).message || code->count > MAX_STEPS) return -1;
  for (int i = arity; i < code->count; i++)
    if (is_form(code->at[i].op) && code->at[i].op != OP_CONST) return -1;
  return out;
}

static void load(const Array *x, const Shape *shape, void *lanes) {
  int64_t count = shape_count(shape);
  TinyLanes packed;
  if (!x->storage) {
    loops_load(array_scalar(x), count, lanes, &x->number, 0, 0);
  } else if (shape_equal(&x->shape, shape) && array_is_packed(x)) {
    loops_load(array_scalar(x), count, lanes, array_memory(x, 0), 0, 1);
  } else {
    eager_pack(x, shape, packed);
    loops_load(array_scalar(x), count, lanes, packed, 0, 1);
  }
}

static void run(const Code *code, const Array *const *operands, int out, const Array *y) {
  _Alignas(64) TinyLanes lanes[MAX_STEPS];
  int64_t count = array_count(y);
  for (int i = 0; i < code->count; i++) {
    const Ins *ins = &code->at[i];
    Word constant = ins_word(ins);
    if (ins->op == OP_INPUT) load(operands[ins->n], &y->shape, lanes[i]);
    else if (ins->op == OP_CONST) loops_load(ins->type, count, lanes[i], &constant, 0, 0);
    else
      loops_apply(ins->op, ins->type, ins_domain(code->at, ins), count, lanes[i],
                  lanes[ins->arg[0]], lanes[ins->arg[1]], lanes[ins->arg[2]]);
  }
  loops_store(array_scalar(y), count, lanes[out], array_memory(y, 0), 0, 1);
}

bool tiny_apply(Context *cx, Op op, const Array *const *operands, const Type *result, Array **y) {
  Shape shape;
  Device *device;
  int arity = op_info[op].arity;
  if (!find_shape(cx, operands, arity, &shape) || is_tuple(result) || !is_allowed(cx) ||
      !arrays_device(cx, operands, arity, &device))
    return false;
  Ins room[TYPED_ROOM];
  Code code = {room, 0, TYPED_ROOM, false};
  int out = build(&code, op, operands, result);
  if (out < 0) return false;
  if (!(*y = array_new(cx, device, result, &shape))) return true;
  run(&code, operands, out, *y);
  (*y)->storage->reason = "it is tiny";
  return true;
}
