/*
** Operators run the interpreter's own loops over the operands' memory, so their bits are those of a
** kernel. Each function here first tests whether its case is the simple one, and else does nothing.
*/
#include "array/eager.h"

#include <string.h>

#include "array/loan.h"
#include "array/view.h"
#include "ir/loops.h"

/* Making a node and lowering it costs more than a pass over this many elements in the cache.
   An operand that has to be gathered first does best with fewer, or in a few runs. */
enum { MAX_EAGER = 896, MAX_GATHERED = 384, FEW_RUNS = 8 };

/* Larger copies gain from threads, and scattered ones from a kernel's tiles. */
enum { MAX_COPY_BYTES = 1 << 18, MAX_SCATTERED = 1 << 11, LONG_RUN = 16 };

static bool has_long_runs(const Array *x) {
  return x->shape.rank && x->shape.size[0] >= LONG_RUN && (x->layout.stride[0] == 1 || !x->storage);
}

bool eager_can_copy(const Array *x) {
  if (is_tuple(x->type)) return false;
  if (x->storage && (!array_is_plain(x) || !is_cpu(x->storage->buffer->device))) return false;
  int64_t count = array_count(x);
  return count <= MAX_SCATTERED ||
         (x->storage && has_long_runs(x) && count <= MAX_COPY_BYTES / scalar_size(array_scalar(x)));
}

#define COPY(T)                                                                                    \
  for (int64_t i = 0; i < n; i++) ((T *)to)[i * to_step] = ((const T *)from)[i * from_step]

static void copy_run(int size, int64_t n, char *to, int64_t to_step, const char *from,
                     int64_t from_step) {
  if (to_step == 1 && from_step == 1) memcpy(to, from, (size_t)(n * size));
  else if (size == 8) COPY(uint64_t);
  else if (size == 4) COPY(uint32_t);
  else if (size == 2) COPY(uint16_t);
  else COPY(uint8_t);
}

/* Moves to the next run along the first dimension, in two layouts. False after the last. */
static bool next_run(const Shape *s, int64_t *index, Layout *a, Layout *b) {
  for (int d = 1; d < s->rank; d++) {
    int64_t steps = ++index[d] < s->size[d] ? 1 : 1 - s->size[d];
    a->offset += steps * a->stride[d];
    b->offset += steps * b->stride[d];
    if (steps == 1) return true;
    index[d] = 0;
  }
  return false;
}

void eager_copy(const Array *to, const Array *from) {
  int size = scalar_size(array_scalar(to));
  char *target = array_memory(to, 0);
  const char *source = from->storage ? array_memory(from, 0) : (const char *)&from->number;
  if (to->shape.rank == 1) {
    copy_run(size, to->shape.size[0], target, to->layout.stride[0], source, from->layout.stride[0]);
    return;
  }
  Shape shape = to->shape;
  Layout a = to->layout, b = from->layout;
  int64_t index[MAX_DIMS] = {0};
  a.offset = b.offset = 0;
  layouts_merge(&shape, (Layout *[]){&a, &b}, 2);
  do
    copy_run(size, shape.size[0], target + a.offset * size, a.stride[0], source + b.offset * size,
             b.stride[0]);
  while (next_run(&shape, index, &a, &b));
}

bool eager_write(const Array *to, const Array *from) {
  const Storage *s = to->storage;
  if (to->type != from->type || to->readonly || s->readers || s->loan || !s->buffer || !s->device ||
      !is_cpu(s->device) || array_count(to) == 0)
    return false;
  if (!from->storage) {
    Array repeated = *from;
    array_stretch(&repeated, &to->shape);
    if (eager_can_copy(&repeated)) eager_copy(to, &repeated);
    return eager_can_copy(&repeated);
  }
  if (!shape_equal(&to->shape, &from->shape) || from->storage->device != s->device ||
      !eager_can_copy(from) || (from->storage == s && arrays_meet(from, to)))
    return false;
  eager_copy(to, from);
  return true;
}

static bool is_at_hand(const Array *x) {
  const Storage *s = x->storage;
  return s && s->device && is_cpu(s->device) && array_is_plain(x) && !is_tuple(x->type);
}

/* What lives nowhere will do only if a kernel would have computed with it on the CPU too. */
static bool is_readable(const Context *cx, const Array *x) {
  if (x->storage->device) return is_at_hand(x);
  return array_is_plain(x) && !is_tuple(x->type) && is_cpu(x->storage->buffer->device) &&
         device_default_is_cpu(cx);
}

bool eager_takes(const Context *cx, const Array *x) {
  if (!x->storage || !is_readable(cx, x) || cx->settings.fusion == FUSE_EVERYTHING) return false;
  int64_t count = array_count(x);
  return count > 0 && count <= MAX_EAGER;
}

bool eager_suits(const Context *cx, const Array *x) {
  return eager_takes(cx, x) && x->storage->device;
}

bool eager_gather(Context *cx, const Array *x, const Array *indices, Array **y) {
  if (x->shape.rank != 1 || !is_at_hand(x) || indices->type != type_of(I64) ||
      !eager_suits(cx, indices) || !array_is_packed(indices))
    return false;
  const int64_t *index = array_memory(indices, 0);
  int64_t count = array_count(indices), size = scalar_size(array_scalar(x));
  for (int64_t i = 0; i < count; i++)
    if (index[i] < 1 || index[i] > x->shape.size[0]) return false;
  *y = array_new(cx, x->storage->device, x->type, &indices->shape);
  if (!*y) return true;
  char *to = array_memory(*y, 0);
  const char *from = array_memory(x, 0);
  for (int64_t i = 0; i < count; i++) {
    const char *element = from + (index[i] - 1) * x->layout.stride[0] * size;
    if (size == sizeof(Word)) memcpy(to + i * size, element, sizeof(Word));
    else memcpy(to + i * size, element, (size_t)size);
  }
  return true;
}

/* Whether the operator is one instruction, that cannot raise, on lanes that are like memory. */
static bool is_one_instruction(Op op, Scalar t) {
  switch (op) {
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
  case OP_NEG:
  case OP_ABS:
  case OP_MIN:
  case OP_MAX: return scalar_size(t) == lane_size(t);
  case OP_DIV:
  case OP_SQRT:
  case OP_EXP:
  case OP_LOG:
  case OP_SIN:
  case OP_COS:
  case OP_TANH: return is_float(t);
  default: return false;
  }
}

/* The operands of an operator, as far as they are ready for it. */
typedef struct Eager {
  const Array *model; /* one that has the result's shape */
  Device *device;     /* where the result lives, or NULL */
  int64_t count;
  const Array *operands[2];
  const void *lanes[2]; /* NULL for one that has to be gathered */
} Eager;

static bool broadcasts_to(const Shape *s, const Shape *to) {
  for (int d = 0; d < s->rank; d++)
    if (s->size[d] != 1 && s->size[d] != shape_size(to, d)) return false;
  return s->rank <= to->rank;
}

static bool add_operand(const Context *cx, Eager *e, int k, const Array *x) {
  const Array *model = e->model;
  e->operands[k] = x;
  e->lanes[k] = NULL;
  if (x->type != model->type) return false;
  if (!x->storage) return true;
  if (x != model && !is_readable(cx, x)) return false;
  if (x->storage->device) e->device = x->storage->device;
  bool fills = x == model || shape_equal(&x->shape, &model->shape);
  if (fills && layout_is_dense(&x->shape, &x->layout)) {
    e->lanes[k] = array_memory(x, 0);
    return true;
  }
  if (!fills && !broadcasts_to(&x->shape, &model->shape)) return false;
  return e->count <= MAX_GATHERED ||
         (x->layout.stride[0] == 1 && x->shape.size[0] * FEW_RUNS >= e->count);
}

void eager_pack(const Array *x, const Shape *shape, void *memory) {
  Buffer buffer = {.address = memory};
  Storage storage = {.type = x->type, .buffer = &buffer};
  Array from = *x, to = {.storage = &storage, .type = x->type, .shape = *shape};
  to.layout = layout_dense(shape);
  array_stretch(&from, shape);
  eager_copy(&to, &from);
}

static void gather(const Eager *e, const Array *x, void *lanes) {
  if (x->storage) eager_pack(x, &e->model->shape, lanes);
  else loops_load(array_scalar(x), e->count, lanes, &x->number, 0, 0);
}

/* An operand that only its caller's handle holds, for the last time. */
static bool is_spare(const Eager *e, int k) {
  const Storage *s = e->operands[k]->storage;
  return e->lanes[k] && s->expiring && s->refs == 1 && !s->loan && s->count == e->count &&
         s->type == e->model->type && s->device == e->device && !e->operands[k]->readonly;
}

/* A square is a product, as it is in a kernel. */
static bool is_square(Op op, const Array *const *operands) {
  const Array *exponent = operands[1];
  if (op != OP_POW || exponent->storage || exponent->type != operands[0]->type) return false;
  return exponent->type == type_of(F64)
             ? exponent->number.f64 == 2
             : exponent->type == type_of(F32) && exponent->number.f32 == 2;
}

static const Array *find_model(const Array *a, const Array *b) {
  if (!b->storage || a == b) return a;
  return a->storage && a->shape.rank >= b->shape.rank && array_count(a) >= array_count(b) ? a : b;
}

bool eager_apply(Context *cx, Op op, const Array *const *operands, Array **y) {
  int arity = op_info[op].arity;
  const Array *a = operands[0], *b = operands[arity > 1];
  if (is_square(op, operands)) {
    op = OP_MUL;
    b = a;
  }
  Eager e;
  e.model = find_model(a, b);
  e.device = cx->hints.device;
  if (!eager_takes(cx, e.model)) return false;
  Scalar t = array_scalar(e.model);
  e.count = array_count(e.model);
  if (!is_one_instruction(op, t) || !add_operand(cx, &e, 0, a) || !add_operand(cx, &e, 1, b))
    return false;
  int spare = is_spare(&e, 0) ? 0 : is_spare(&e, 1) ? 1 : -1;
  *y = spare >= 0 ? array_temp(cx, e.operands[spare])
                  : array_new(cx, e.device, e.model->type, &e.model->shape);
  if (!*y) return true;
  _Alignas(64) Word room[2][MAX_EAGER];
  for (int k = 0; k < arity; k++) {
    if (e.lanes[k]) continue;
    gather(&e, e.operands[k], room[k]);
    e.lanes[k] = room[k];
  }
  loops_apply(op, t, t, e.count, (*y)->storage->buffer->address, e.lanes[0], e.lanes[1], NULL);
  (*y)->storage->reason = "it is tiny";
  return true;
}
