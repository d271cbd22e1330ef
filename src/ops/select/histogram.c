/* Bins between ascending edges, and how much falls in each. */
#include <math.h>

#include "array/builder.h"
#include "array/fusion.h"
#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/select/bisect.h"
#include "ops/select/gpu_scatter.h"
#include "ops/select/select.h"

enum { WORTHWHILE = 1 << 12 }; /* elements, below which no shortcut is looked for */

static bool check_edges(Context *cx, const Array *edges) {
  int64_t bins = array_count(edges) - 1;
  const Array *rises = array_binary(cx, OP_LE, array_slice(cx, edges, 0, 0, bins, 1),
                                    array_slice(cx, edges, 0, 1, bins, 1));
  bool falls;
  return search_any(cx, array_unary(cx, OP_NOT, rises), &falls) &&
         (!falls || fail(cx, "the edges must be in ascending order, with no NaN"));
}

static int edge_at(Builder *s, int edges, int index) {
  return build_get(s, build_place(s, edges, &index, 1, NULL), 0);
}

/* Edge k, from 0, is within a quarter of a bin of first + k / scale. A scale of 0 says nothing. */
typedef struct Spacing {
  double first, scale;
} Spacing;

static double host_edge(const Array *edges, int64_t k) {
  Scalar type = array_scalar(edges);
  Word w = word_load(type, (const char *)array_memory(edges, 0) + k * scalar_size(type));
  return arith_convert_word(w, type, F64).f64;
}

/* Looking takes a pass over the edges, which only many elements repay. */
static bool find_spacing(Context *cx, const Array *x, const Array *edges, Spacing *s) {
  enum { FEWEST_BINS = 4, MOST_BINS = 1 << 24 };
  int64_t bins = array_count(edges) - 1;
  *s = (Spacing){0, 0};
  if (bins < FEWEST_BINS || bins > MOST_BINS || array_count(x) < max64(WORTHWHILE, bins) ||
      !edges->storage->buffer->device->target.f64)
    return true;
  if (!(edges = array_on_host(cx, edges))) return false;
  double first = host_edge(edges, 0), last = host_edge(edges, bins);
  double scale = (double)bins / (last - first);
  bool even = fmax(fabs(first), fabs(last)) * scale < 0x1p40;
  for (int64_t k = 0; even && k <= bins; k++)
    even = fabs((host_edge(edges, k) - first) * scale - (double)k) < 0.25;
  if (even) *s = (Spacing){first, scale};
  return true;
}

static int real_param(Builder *s, double v) { return build_param(s, F64, (Word){.f64 = v}); }

/* Among even edges, arithmetic finds the bin of `v` or the one before it. */
static int guess_bin(Builder *s, int v, Spacing spacing, int64_t bins) {
  int past = build_op(s, OP_SUB, arith_convert(s->code, v, F64), real_param(s, spacing.first));
  int place = build_op(s, OP_MUL, past, real_param(s, spacing.scale));
  int guess = arith_convert(s->code, build_op(s, OP_ADD, place, code_real(s->code, F64, 0.5)), I32);
  guess = build_op(s, OP_MAX, guess, code_int(s->code, I32, 1));
  guess = build_op(s, OP_MIN, guess, build_param(s, I32, (Word){.i = bins - 1}));
  return arith_convert(s->code, guess, I64);
}

/* The bin of each element, or the one past the last. */
static Array *find_bins(Context *cx, const Array *x, const Array *given) {
  Spacing spacing;
  if (!find_spacing(cx, x, given, &spacing)) return NULL;
  Builder s;
  build_begin(&s, cx);
  int v = build_operand(&s, x), edges = build_capture(&s, given), one = code_int(s.code, I64, 1);
  int64_t bins = array_count(given) - 1;
  int last = build_integer(&s, bins + 1);
  int bin = spacing.scale > 0 ? build_bisection(&s, v, given, guess_bin(&s, v, spacing, bins), 2)
                              : build_bisection(&s, v, given, one, bins);
  int inside = build_op(&s, OP_AND, build_op(&s, OP_LE, edge_at(&s, edges, one), v),
                        build_op(&s, OP_LE, v, edge_at(&s, edges, last)));
  return build_map(&s, type_of(I64), (int[]){arith_where(s.code, inside, bin, last)}, true);
}

static bool add_to_bins(Context *cx, const Array *totals, const Array *bins, const Array *amounts) {
  IndexSet p;
  if (!totals || !bins || !amounts) return false;
  if (gpu_scatter_suits(array_device(totals), totals->type, array_count(totals))) {
    const Array *from_zero = array_binary(cx, OP_SUB, bins, array_whole(cx, type_of(I64), 1));
    return gpu_scatter(cx, totals, array_pair(cx, from_zero, amounts), OP_ADD);
  }
  if (!indexset_linear(cx, &p, totals, bins)) return false;
  p.unsure = 0;
  return indexset_combine(cx, &p, amounts, OP_ADD);
}

/* Counts are narrow if they can be, as not every device has 64-bit atomics. */
static const Type *count_type(const Array *x) {
  return type_of(array_count(x) <= UINT32_MAX ? U32 : I64);
}

/* The amounts have the type to add in. */
static Array *fill_bins(Context *cx, Device *device, const Array *x, const Array *edges,
                        const Array *amounts, const Type *result) {
  if (!x || !amounts) return NULL;
  const Array *zero = array_whole(cx, amounts->type, 0);
  const Array *totals = array_compute(cx, array_broadcast(cx, zero, &edges->shape), device);
  if (!add_to_bins(cx, totals, find_bins(cx, x, edges), amounts)) return NULL;
  totals = array_slice(cx, totals, 0, 0, array_count(edges) - 1, 1);
  return array_compute(cx, array_convert(cx, totals, result, true), device);
}

/* Many bytes are counted by value, and then only the 256 counts are put into bins. */
static Array *fill_from_bytes(Context *cx, Device *device, const Array *x, const Array *edges) {
  enum { VALUES = 256 };
  Shape shape = shape_vector(VALUES);
  int64_t lowest = scalar_lowest(array_scalar(x)).i;
  const Type *type = count_type(x);
  const Array *counts =
      array_compute(cx, array_broadcast(cx, array_whole(cx, type, 0), &shape), device);
  const Array *places = array_binary(cx, OP_ADD, x, array_whole(cx, type_of(I64), 1 - lowest));
  if (!add_to_bins(cx, counts, places, array_whole(cx, type, 1))) return NULL;
  return fill_bins(cx, device, make_range(cx, lowest, 1, &shape), edges, counts, type_of(I64));
}

Array *array_histogram(Context *cx, const Array *x, const Array *edges, const Array *weights) {
  if (!(x = array_widened(cx, x)) || !(edges = array_widened(cx, edges))) return NULL;
  if (is_complex(x->type) || is_complex(edges->type))
    return fail_null(cx, "complex numbers have no order");
  if (is_tuple(x->type) || is_tuple(edges->type))
    return fail_null(cx, "the elements are tuples; take one :field");
  if (!shape_is_vector(&edges->shape) || array_count(edges) < 2)
    return fail_null(cx, "the edges must be a vector of two or more, not of shape %s",
                     shape_name(&edges->shape).at);
  Device *device = arrays_place(cx, (const Array *[]){x, edges, weights}, 3);
  edges = array_flatten(cx, edges);
  if (edges && (!array_is_packed(edges) || array_device(edges) != device))
    edges = array_compute(cx, edges, device);
  if (!edges || !check_edges(cx, edges)) return NULL;
  fusion_settle(cx, x, device);
  if (weights)
    return fill_bins(cx, device, x, edges, array_convert(cx, weights, type_of(F64), true),
                     type_of(F64));
  if (is_integer(array_scalar(x)) && type_size(x->type) == 1 && array_count(x) >= WORTHWHILE)
    return fill_from_bytes(cx, device, x, edges);
  return fill_bins(cx, device, x, edges, array_whole(cx, count_type(x), 1), type_of(I64));
}
