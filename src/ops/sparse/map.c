/* Elementwise work with sparse operands. */
#include <string.h>

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/sparse/merge.h"

static bool stretches(const Shape *a, const Shape *b) {
  for (int d = 0; d < MAX_DIMS; d++)
    if (shape_size(a, d) != shape_size(b, d)) return true;
  return false;
}

/* The trial runs on the CPU, which saves a GPU a kernel and a wait, unless it reads other arrays
   or the call names a device. */
static bool try_zeros(Context *cx, const Array *dense, const Array *const *given, bool *keeps) {
  const Node *n = dense->storage->node;
  const Array *operands[MAX_OPERANDS];
  Word result[2] = {{0}}, wide[2];
  for (int k = 0; k < n->arity; k++)
    operands[k] = is_sparse(given[k]) ? zero_of(cx, given[k]->type) : given[k];
  const Array *trial = node_repeat(cx, n, dense->type, operands);
  Device *device = trial ? array_device(trial) : NULL;
  bool ok = array_get(cx, array_compute(cx, trial, device ? device : device_cpu(cx)), 0, result);
  typed_convert_words(dense->type, result, &type_c128, wide);
  *keeps = ok && wide[0].f64 == 0 && wide[1].f64 == 0;
  return ok;
}

static Array *refuse_trial(Context *cx) {
  char cause[sizeof cx->message / 2] = "";
  if (cx->out_of_memory) return NULL;
  memcpy(cause, cx->message, strnlen(cx->message, sizeof cause - 1));
  return fail_null(cx,
                   "%s, on the zeros that are not stored; :mapnz visits only the stored entries, "
                   "and pn.matmul is the matrix product",
                   cause);
}

const Array *sparse_broadcast(Context *cx, const Array *dense, const Array *const *operands,
                              int count, bool may_keep) {
  const Array *first = NULL;
  for (int k = 0; k < count && !first; k++) first = is_sparse(operands[k]) ? operands[k] : NULL;
  if (!first) return dense;
  for (int k = 0; k < count; k++) {
    const Shape *shape = &operands[k]->shape;
    if (shape->rank == 0) continue;
    if (stretches(shape, &first->shape))
      return fail_null(
          cx,
          "shapes %s and %s differ, and nothing stretches beside a sparse array; scale "
          "rows or columns with :mapnz, or multiply with pn.matmul",
          shape_name(&first->shape).at, shape_name(shape).at);
    may_keep &= is_sparse(operands[k]) && shape->rank == first->shape.rank;
  }
  Sparse result;
  if (!dense || !may_keep || !is_number(dense->type)) return dense;
  if (!try_zeros(cx, dense, operands, &may_keep)) return refuse_trial(cx);
  if (!may_keep) return dense;
  return sparse_merge(cx, dense->storage->node, dense->type, operands, &result)
             ? sparse_wrap(cx, &result)
             : NULL;
}

bool sparse_align(Context *cx, const Array **operands, int count) {
  Sparse s = sparse_of(operands[0]);
  const Array *positions = NULL;
  operands[0] = s.values;
  for (int k = 1; k < count; k++) {
    if (operands[k]->shape.rank == 0) continue;
    if (!positions) positions = pattern_positions(cx, &s);
    operands[k] = vector_gather(cx, array_broadcast(cx, operands[k], &s.scheme.shape), positions);
    if (!operands[k]) return false;
  }
  return true;
}
