/*
** The elements at given ranks: the first few, and quantiles. Each asks for a sort of only those
** ranks. For quantiles the host lists the ranks, and one kernel reads them and interpolates.
*/
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/sort/methods.h"

Array *sort_top(Context *cx, const Array *x, int64_t k, Ordering o) {
  if (k < 0 || k > array_count(x))
    return fail_null(cx, "k is %" PRId64 ", but must be from 0 to the length, %" PRId64, k,
                     array_count(x));
  o.wanted = (Ranks){&(Span){0, max64(k - 1, 0)}, 1};
  const Array *all = array_flatten(cx, sort_indices(cx, x, ALL_DIMS, o));
  return array_copy(cx, array_slice(cx, all, 0, 0, k, 1));
}

/* The fields of a bracket:
   the two ranks that a quantile lies between, from 0, and their weights. */
enum { LOWER, UPPER, NEAR, FAR, BRACKET_FIELDS };

/* Adding a share of the gap is monotonic. Weighting both ends cannot overflow, and halfway it
   rounds once. */
static int interpolate(Builder *s, int a, int b, int near, int far) {
  int gap = build_op(s, OP_SUB, b, a);
  int stepped = build_op(s, OP_ADD, a, build_op(s, OP_MUL, near, gap));
  int part = build_op(s, OP_MUL, far, a);
  int weighted = build_op(s, OP_ADD, part, build_op(s, OP_MUL, near, b));
  int steps = arith_unary(s->code, OP_ISFINITE, gap);
  steps = build_op(s, OP_AND, steps, build_op(s, OP_NE, near, far));
  int between = arith_where(s->code, steps, stepped, weighted);
  return arith_where(s->code, build_op(s, OP_SAME, a, b), a, between);
}

static void set_weight(const Array *brackets, int field, int64_t at, double weight) {
  if (brackets->type->scalars[field] == F32)
    ((float *)array_memory(brackets, field))[at] = (float)weight;
  else ((double *)array_memory(brackets, field))[at] = weight;
}

/* A bracket for each p and each of `lines` counts of numbers. A line with none gets a NaN. `spans`
   gets the ranks that each p reads in any line. */
static Array *make_brackets(Context *cx, const Quantiles *q, const int64_t *counts, int64_t lines,
                            Scalar t, Span *spans) {
  Field fields[] = {
      {NULL, type_of(I64)}, {NULL, type_of(I64)}, {NULL, type_of(t)}, {NULL, type_of(t)}};
  Array *brackets = array_new(cx, device_cpu(cx), type_tuple(cx, fields, BRACKET_FIELDS),
                              &(Shape){2, {q->count, lines}});
  if (!brackets) return NULL;
  int64_t *lower = array_memory(brackets, LOWER), *upper = array_memory(brackets, UPPER);
  for (int64_t k = 0; k < q->count; k++) spans[k] = (Span){INT64_MAX, 0};
  for (int64_t line = 0, at = 0; line < lines; line++)
    for (int64_t k = 0; k < q->count; k++, at++) {
      int64_t last = max64(counts[line] - 1, 0);
      double position = q->p[k] * (double)last;
      lower[at] = min64((int64_t)position, last);
      double share = position - (double)lower[at];
      upper[at] = lower[at] + (share > 0);
      set_weight(brackets, NEAR, at, share);
      set_weight(brackets, FAR, at, 1 - share);
      spans[k] = (Span){min64(spans[k].low, lower[at]), max64(spans[k].high, upper[at])};
    }
  return brackets;
}

static int by_low(const void *a, const void *b) {
  int64_t left = ((const Span *)a)->low, right = ((const Span *)b)->low;
  return (left > right) - (left < right);
}

/* Orders the spans, and joins those that overlap. */
static Ranks join_spans(Span *spans, int64_t count) {
  int64_t last = 0;
  qsort(spans, (size_t)count, sizeof *spans, by_low);
  for (int64_t k = 1; k < count; k++) {
    if (spans[k].low > spans[last].high) spans[++last] = spans[k];
    else spans[last].high = max64(spans[last].high, spans[k].high);
  }
  return (Ranks){spans, last + 1};
}

/* `start` is the linear index of the line's first element. */
static int at_rank(Builder *s, int sorted, int start, int rank, Scalar t) {
  int index = build_op(s, OP_ADD, start, rank), element;
  build_load(s, sorted, index, &element);
  return arith_convert(s->code, element, t);
}

/* A line that holds a NaN ends in one, which is the answer if NaNs `propagate`. */
static Array *read_brackets(Context *cx, const Array *sorted, const Shape *matrix,
                            const Array *brackets, bool propagate) {
  int64_t length = matrix->size[0];
  Scalar t = brackets->type->scalars[NEAR];
  Builder s;
  build_begin(&s, cx);
  int bracket = build_operand(&s, brackets), all = build_capture(&s, sorted);
  int start = build_operand(&s, make_range(cx, 1, length, &(Shape){2, {1, matrix->size[1]}}));
  int a = at_rank(&s, all, start, bracket + LOWER, t),
      b = at_rank(&s, all, start, bracket + UPPER, t);
  int result = interpolate(&s, a, b, bracket + NEAR, bracket + FAR);
  if (propagate) {
    int top = at_rank(&s, all, start, build_integer(&s, length - 1), t);
    result = arith_where(s.code, arith_unary(s.code, OP_ISNAN, top), top, result);
  }
  return array_copy(cx, build_map(&s, type_of(t), &result, true));
}

/* Gives a column for each line. `lines` has the dimensions `leading` first, and is not empty. */
static Array *find_quantiles(Context *cx, const Array *lines, Dims leading, const Shape *matrix,
                             const Quantiles *q, Scalar t) {
  bool floats = is_float(array_scalar(lines));
  const int64_t *counts = &matrix->size[0];
  if (floats && q->skipnan) {
    const Array *numbers = array_binary(cx, OP_EQ, lines, lines);
    numbers = reduce_with(cx, array_convert(cx, numbers, type_of(I64), true), leading, OP_ADD);
    if (!(numbers = array_on_host(cx, numbers))) return NULL;
    counts = array_memory(numbers, 0);
  }
  Shape room = shape_vector((q->count + 1) * (int64_t)sizeof(Span));
  const Array *scratch = array_new(cx, device_cpu(cx), type_of(U8), &room);
  if (!scratch) return NULL;
  Span *spans = array_memory(scratch, 0);
  Array *brackets =
      make_brackets(cx, q, counts, floats && q->skipnan ? matrix->size[1] : 1, t, spans);
  if (!brackets) return NULL;
  bool propagate = floats && !q->skipnan;
  spans[q->count] = (Span){matrix->size[0] - 1, matrix->size[0] - 1};
  const Array *sorted = sort_values(cx, lines, leading,
                                    (Ordering){.wanted = join_spans(spans, q->count + propagate)});
  if (!sorted || !(brackets = array_upload(cx, brackets, sorted->storage->buffer->device)))
    return NULL;
  return read_brackets(cx, sorted, matrix, brackets, propagate);
}

/* The shape of a reduction, but with the quantiles along the first of the dimensions. */
static Shape result_shape(const Shape *s, Dims dims, const Quantiles *q) {
  Shape kept = reduced_shape(s, dims);
  int d = __builtin_ctz(dims | 1U << (MAX_DIMS - 1));
  while (q->listed && kept.rank <= d) kept.size[kept.rank++] = 1;
  if (q->listed) kept.size[d] = q->count;
  return kept;
}

/* Moves the quantiles from the first dimension of `columns` to dimension `d` of the shape. */
static Array *lay_along(Context *cx, const Array *columns, const Shape *shape, int d) {
  int64_t inner = 1;
  for (int k = 0; k < d && k < shape->rank; k++) inner *= shape->size[k];
  if (columns && inner > 1 && columns->shape.size[0] > 1) {
    Shape box = {3, {columns->shape.size[0], inner, columns->shape.size[1] / inner}};
    columns = array_reshape(cx, columns, &box);
    columns = array_copy(cx, array_permute(cx, columns, (const int[]){1, 0, 2}));
  }
  return array_reshape(cx, columns, shape);
}

Array *sort_quantiles(Context *cx, const Array *x, Dims dims, const Quantiles *q) {
  if (!(x = array_widened(cx, x))) return NULL;
  if (is_complex(x->type)) return fail_null(cx, "complex numbers have no order");
  Shape kept = reduced_shape(&x->shape, dims), shape = result_shape(&x->shape, dims, q);
  Shape matrix = {2, {reduced_length(&x->shape, dims), shape_count(&kept)}};
  Scalar t = array_scalar(x) == F32 ? F32 : F64;
  if (is_tuple(x->type)) return fail_null(cx, "the elements are tuples; take one :field");
  if (!shape_check(cx, &shape)) return NULL;
  if (matrix.size[0] == 0 && matrix.size[1] > 0 && !q->skipnan)
    return fail_null(cx, "the array is empty");
  if (matrix.size[0] == 0 || shape_count(&shape) == 0) {
    const Array *nan = array_number(cx, t, word_real(t, NAN));
    return array_compute(cx, array_broadcast(cx, nan, &shape), arrays_place(cx, &x, 1));
  }
  Dims leading = ((Dims)1 << __builtin_popcount(dims & ((1U << x->shape.rank) - 1))) - 1;
  const Array *lines = lines_first(cx, x, dims);
  const Array *columns = lines ? find_quantiles(cx, lines, leading, &matrix, q, t) : NULL;
  return lay_along(cx, columns, &shape, __builtin_ctz(dims | 1U << (MAX_DIMS - 1)));
}
