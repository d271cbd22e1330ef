/*
** Means, variances and norms. Each is right wherever its result fits the type, though a sum or a
** square on the way may not. Such a line is summed again, scaled by a power of two, which changes
** no bit but the exponent. The CPU looks at the first sums, and mostly finds no need for that. A
** GPU would have to be waited for, so there the scaled sums are always made, in the same pass.
*/
#include <math.h>

#include "array/record.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/small.h"

typedef struct Scales {
  double terms;   /* for the terms of a mean, so that no sum of them overflows */
  double least;   /* a smaller sum of squares may have lost terms to underflow */
  double squares; /* this, or its inverse, brings what is to be squared into range */
  double noise;   /* the relative rounding error of a sum of equal terms */
} Scales;

static const Scales *scales_for(const Array *x) {
  static const Scales f32 = {0x1p-64, LEAST_SQUARES_F32, 0x1p90, SUM_NOISE_F32};
  static const Scales f64 = {0x1p-512, LEAST_SQUARES_F64, 0x1p600, SUM_NOISE_F64};
  return array_scalar(x) == F32 ? &f32 : &f64;
}

static Array *real(Context *cx, double v) { return array_number(cx, F64, (Word){.f64 = v}); }

/* A 0-d array, which gives its type to the numbers that it meets. */
static Array *typed_real(Context *cx, const Type *type, double v) {
  const Array *number = array_convert(cx, real(cx, v), type, true);
  return node_new(cx, &(Formula){.op = OP_ZIP, .type = type, .live = true}, &number, 1);
}

static Array *times(Context *cx, const Array *a, const Array *b) {
  return array_binary(cx, OP_MUL, a, b);
}

static Array *over(Context *cx, const Array *a, const Array *b) {
  return array_binary(cx, OP_DIV, a, b);
}

static Array *field(Context *cx, const Array *x, int i) { return x ? array_field(cx, x, i) : NULL; }

static const Array *as_floats(Context *cx, const Array *x, const Type *dtype) {
  if (!x || !(x = array_widened(cx, x))) return NULL;
  if (is_tuple(x->type)) return fail_null(cx, "the elements are tuples; take one :field");
  if (dtype && (is_tuple(dtype) || !is_float(dtype->scalars[0])))
    return fail_null(cx, "dtype must be \"f32\" or \"f64\"");
  if (!dtype) dtype = is_float(array_scalar(x)) ? x->type : type_of(F64);
  return array_convert(cx, x, dtype, true);
}

/* A result of up to this many elements is looked through with no kernel. */
enum { FEW_SUMS = 1 << 14 };

static Array *out_of_range(Context *cx, const Array *v, double least) {
  if (least == 0) return array_unary(cx, OP_NOT, array_unary(cx, OP_ISFINITE, v));
  return array_binary(cx, OP_OR, array_binary(cx, OP_LT, v, real(cx, least)),
                      array_unary(cx, OP_ISINF, v));
}

/* Whether plane k of a fresh result is known, with no wait, to be finite. With a `least` above 0
   it is a sum of squares, which must not be below that, but may be NaN, as no scale mends one. */
static bool is_in_range(Context *cx, const Array *sums, int k, double least) {
  if (!is_cpu(array_device(sums)) || !array_is_packed(sums)) return false;
  int64_t n = array_count(sums);
  bool found;
  if (n > FEW_SUMS)
    return search_any(cx, out_of_range(cx, array_plane(cx, sums, k), least), &found) && !found;
  const void *memory = n ? array_memory(sums, k) : NULL;
  bool single = sums->type->scalars[k] == F32, outside = false;
  for (int64_t i = 0; i < n; i++) {
    double v = fabs(single ? ((const float *)memory)[i] : ((const double *)memory)[i]);
    outside |= (v < least) | (v == INFINITY) | (least == 0 && isnan(v));
  }
  return !outside;
}

/* A sample whose elements and weights have become floats of one type. */
typedef struct Prepared {
  const Array *x, *weights;
  const Array *gaps; /* where an element is left out, or NULL */
  Dims dims;
} Prepared;

static bool prepare(Context *cx, const Sample *s, Prepared *p) {
  *p = (Prepared){as_floats(cx, s->x, s->dtype), NULL, NULL, s->dims};
  if (!p->x) return false;
  bool has_nan = is_float(type_domain(s->x->type));
  if (s->weights) {
    has_nan |= is_float(type_domain(s->weights->type));
    if (!s->dtype && array_scalar(s->weights) == F64) p->x = as_floats(cx, s->x, type_of(F64));
    if (!p->x) return false;
    p->weights = array_broadcast(cx, array_convert(cx, s->weights, p->x->type, true), &s->x->shape);
    if (!p->weights) return false;
  }
  if (!s->skipnan || !has_nan) return true;
  p->gaps = array_unary(cx, OP_ISNAN, p->x);
  if (p->weights) p->gaps = array_binary(cx, OP_OR, p->gaps, array_unary(cx, OP_ISNAN, p->weights));
  return p->gaps != NULL;
}

static const Array *zero_in_gaps(Context *cx, const Prepared *p, const Array *terms) {
  return p->gaps ? array_where(cx, p->gaps, real(cx, 0), terms) : terms;
}

/* What a mean sums: the elements, or pairs of a weighted element and its weight. */
static const Array *mean_terms(Context *cx, const Prepared *p, double scale) {
  const Array *x = p->x, *weights = p->weights;
  if (scale != 1) x = times(cx, x, real(cx, scale));
  if (!weights && !p->gaps) return x;
  if (!weights) weights = typed_real(cx, p->x->type, 1);
  else {
    if (scale != 1) weights = times(cx, weights, real(cx, scale));
    x = times(cx, x, weights);
  }
  return array_pair(cx, zero_in_gaps(cx, p, x), zero_in_gaps(cx, p, weights));
}

/* The count, or the weight, that goes with the sums of mean_terms. */
static Array *total_weight(Context *cx, const Prepared *p, const Array *sums) {
  if (p->weights || p->gaps) return field(cx, sums, 1);
  return real(cx, (double)reduced_length(&p->x->shape, p->dims));
}

static Array *quotient(Context *cx, const Prepared *p, const Array *sums) {
  if (!sums) return NULL;
  const Array *weight = total_weight(cx, p, sums);
  Array *mean = over(cx, array_plane(cx, sums, 0), weight);
  if (!p->weights) return mean;
  return array_where(cx, array_binary(cx, OP_EQ, weight, real(cx, 0)), real(cx, NAN), mean);
}

/* Below this total, products with the weights may underflow where the mean does not. */
#define LEAST_WEIGHT 0x1p-20

/* Takes the mean again with larger weights, for the lines whose own are so small. */
static Array *rescue_light(Context *cx, const Prepared *p, const Array *weight, const Array *mean) {
  Prepared heavier = *p;
  heavier.weights = times(cx, p->weights, real(cx, scales_for(p->x)->squares));
  const Array *terms = heavier.weights ? mean_terms(cx, &heavier, 1) : NULL;
  const Array *again = terms ? quotient(cx, p, reduce_with(cx, terms, p->dims, OP_ADD)) : NULL;
  const Array *light =
      array_binary(cx, OP_LT, array_unary(cx, OP_ABS, weight), real(cx, LEAST_WEIGHT));
  return array_where(cx, array_binary(cx, OP_AND, light, array_unary(cx, OP_ISFINITE, again)),
                     again, mean);
}

/* The stored mean. `weight` gets that of each line. */
static Array *find_mean(Context *cx, const Prepared *p, const Array **weight) {
  const Array *terms = mean_terms(cx, p, 1), *sums;
  Device *device = terms ? arrays_place(cx, &terms, 1) : NULL;
  if (!device) return NULL;
  int last = terms->type->width - 1;
  if (is_cpu(device)) {
    if (!(sums = reduce_with(cx, terms, p->dims, OP_ADD))) return NULL;
    *weight = total_weight(cx, p, sums);
    if (is_in_range(cx, sums, 0, 0) && (!p->weights || is_in_range(cx, sums, last, LEAST_WEIGHT)))
      return array_copy(cx, quotient(cx, p, sums));
  }
  double scale = scales_for(p->x)->terms;
  const Array *both =
      reduce_with(cx, array_pair(cx, terms, mean_terms(cx, p, scale)), p->dims, OP_ADD);
  if (!(sums = field(cx, both, 0))) return NULL;
  *weight = total_weight(cx, p, sums);
  const Array *fits =
      array_binary(cx, OP_AND, array_unary(cx, OP_ISFINITE, array_plane(cx, sums, 0)),
                   array_unary(cx, OP_ISFINITE, array_plane(cx, sums, last)));
  const Array *rescued = times(cx, quotient(cx, p, field(cx, both, 1)), real(cx, 1 / scale));
  const Array *mean = array_where(cx, fits, quotient(cx, p, sums), rescued);
  return array_copy(cx, p->weights ? rescue_light(cx, p, *weight, mean) : mean);
}

/* The real and the imaginary parts of a sample. A gap in either is one in both. */
static bool split_parts(Context *cx, const Sample *s, Sample *parts) {
  const Array *x = s->x;
  if (s->dtype && !is_number(s->dtype)) return fail(cx, "dtype must be a float type");
  for (int k = 0; k < 2; k++) {
    parts[k] = *s;
    parts[k].x = array_unary(cx, k ? OP_IMAG : OP_REAL, x);
    if (s->skipnan)
      parts[k].x = array_where(cx, array_unary(cx, OP_ISNAN, x), real(cx, NAN), parts[k].x);
    if (s->dtype) parts[k].dtype = type_of(type_domain(s->dtype));
  }
  return parts[0].x && parts[1].x;
}

static Array *complex_mean(Context *cx, const Sample *s) {
  Sample parts[2];
  if (s->dtype && !type_check_conversion(cx, s->x->type, s->dtype)) return NULL;
  const Array *re = split_parts(cx, s, parts) ? reduce_mean(cx, &parts[0]) : NULL;
  return re ? array_copy(cx, array_binary(cx, OP_COMPLEX, re, reduce_mean(cx, &parts[1]))) : NULL;
}

static Array *mean_of_fields(Context *cx, Sample s) {
  const Array *x = s.x, *means[MAX_WIDTH], *weight;
  Prepared p;
  if (!x) return NULL;
  if (is_complex(x->type)) return complex_mean(cx, &s);
  if (is_number(x->type)) return prepare(cx, &s, &p) ? find_mean(cx, &p, &weight) : NULL;
  for (int i = 0; i < x->type->count; i++) {
    s.x = array_field(cx, x, i);
    if (!(means[i] = mean_of_fields(cx, s))) return NULL;
  }
  return array_copy(cx, record_join(cx, x->type, means, true));
}

Array *reduce_mean(Context *cx, const Sample *s) {
  Array *small;
  if (!s->weights && !s->skipnan && !s->dtype && small_try(cx, s->x, s->dims, SMALL_MEAN, &small))
    return small;
  if (!is_number(s->x->type) && !is_record(s->x->type))
    return fail_null(cx, "the elements are tuples with no named fields; take one :field");
  return mean_of_fields(cx, *s);
}

/* For each line, one of three by its plain sum of squares: for when that is in range, is too small,
   or has overflowed. */
static Array *by_range(Context *cx, const Array *squares, const Array *const *three) {
  if (!squares) return NULL;
  const Array *small = array_binary(cx, OP_LT, squares, real(cx, scales_for(squares)->least));
  return array_where(cx, array_unary(cx, OP_ISINF, squares), three[2],
                     array_where(cx, small, three[1], three[0]));
}

/* What to scale by before squaring, in those three cases. */
static void list_scales(Context *cx, const Array *x, const Array **three) {
  double up = scales_for(x)->squares;
  for (int k = 0; k < 3; k++) three[k] = typed_real(cx, x->type, k == 0 ? 1 : k == 1 ? up : 1 / up);
}

static Array *choose_scale(Context *cx, const Array *squares) {
  const Array *scales[3];
  if (!squares) return NULL;
  list_scales(cx, squares, scales);
  return by_range(cx, squares, scales);
}

/* Replaces three arrays of terms by their sums, in one pass (Blue, 1978). */
static bool sum_three(Context *cx, const Array **three, Dims dims) {
  const Array *all = array_pair(cx, three[0], array_pair(cx, three[1], three[2]));
  if (!(all = reduce_with(cx, all, dims, OP_ADD))) return false;
  three[0] = field(cx, all, 0);
  for (int k = 0; k < 2; k++) three[1 + k] = field(cx, field(cx, all, 1), k);
  return three[0] && three[1] && three[2];
}

static bool is_on_gpu(Context *cx, const Array *x) {
  const Device *device = arrays_place(cx, &x, 1);
  return device && !is_cpu(device);
}

/* Pairs of a squared deviation and the deviation. A scale below 1 applies before the
   subtraction and one above 1 after it, so that neither overflows. */
static Array *deviation_terms(Context *cx, const Prepared *p, const Array *mean,
                              const Array *scale) {
  const Array *x = p->x;
  if (scale) {
    const Array *down = array_binary(cx, OP_MIN, scale, real(cx, 1));
    x = times(cx, x, down);
    mean = times(cx, mean, down);
  }
  x = array_binary(cx, OP_SUB, x, mean);
  if (scale) x = times(cx, x, array_binary(cx, OP_MAX, scale, real(cx, 1)));
  x = zero_in_gaps(cx, p, x);
  return array_pair(cx, times(cx, x, x), x);
}

/* The sums of those. If they are scaled, `scale` says how. */
static const Array *sum_deviations(Context *cx, const Prepared *p, const Array *mean,
                                   const Array **scale) {
  if (is_on_gpu(cx, mean)) {
    const Array *three[3];
    list_scales(cx, mean, three);
    for (int k = 0; k < 3; k++)
      if (!three[k] || !(three[k] = deviation_terms(cx, p, mean, k ? three[k] : NULL))) return NULL;
    const Array *squares = sum_three(cx, three, p->dims) ? field(cx, three[0], 0) : NULL;
    if (!(*scale = choose_scale(cx, squares))) return NULL;
    const Array *chosen[2];
    for (int i = 0; i < 2; i++) {
      const Array *fields[] = {field(cx, three[0], i), field(cx, three[1], i),
                               field(cx, three[2], i)};
      chosen[i] = by_range(cx, squares, fields);
    }
    return array_pair(cx, chosen[0], chosen[1]);
  }
  const Array *sums = reduce_with(cx, deviation_terms(cx, p, mean, NULL), p->dims, OP_ADD);
  if (!sums || is_in_range(cx, sums, 0, scales_for(sums)->least)) return sums;
  if (!(*scale = array_copy(cx, choose_scale(cx, field(cx, sums, 0))))) return NULL;
  return reduce_with(cx, deviation_terms(cx, p, mean, *scale), p->dims, OP_ADD);
}

/* The corrected two-pass formula: the sum of the deviations makes up for rounding in the mean.
   Where that leaves no more than its own rounding, the elements are equal. */
static Array *spread_of(Context *cx, const Array *sums, const Array *n) {
  if (!sums) return NULL;
  const Array *squares = field(cx, sums, 0), *drift = field(cx, sums, 1);
  const Array *spread = array_binary(cx, OP_SUB, squares, times(cx, drift, over(cx, drift, n)));
  const Array *noise = times(cx, squares, real(cx, scales_for(sums)->noise));
  return array_where(cx, array_binary(cx, OP_LT, spread, noise), real(cx, 0), spread);
}

/* The variances of the two parts add up. */
static Array *complex_variance(Context *cx, const Sample *s, bool corrected, bool root) {
  Sample parts[2];
  if (!split_parts(cx, s, parts)) return NULL;
  const Array *re = reduce_variance(cx, &parts[0], corrected, root);
  const Array *im = re ? reduce_variance(cx, &parts[1], corrected, root) : NULL;
  return array_copy(cx, array_binary(cx, root ? OP_HYPOT : OP_ADD, re, im));
}

Array *reduce_variance(Context *cx, const Sample *s, bool corrected, bool root) {
  if (is_complex(s->x->type)) return complex_variance(cx, s, corrected, root);
  SmallReduction kind = (root ? SMALL_STD : SMALL_VAR) + !corrected;
  Array *small;
  if (!s->weights && !s->skipnan && !s->dtype && small_try(cx, s->x, s->dims, kind, &small))
    return small;
  Prepared p;
  const Array *n = NULL, *scale = NULL, *mean = prepare(cx, s, &p) ? find_mean(cx, &p, &n) : NULL;
  const Array *sums = mean && n ? sum_deviations(cx, &p, mean, &scale) : NULL;
  if (!sums) return NULL;
  const Array *freedom = n->storage ? array_binary(cx, OP_SUB, n, real(cx, corrected))
                                    : real(cx, n->number.f64 - corrected);
  const Array *result = over(cx, spread_of(cx, sums, n), freedom);
  if (root) result = array_unary(cx, OP_SQRT, result);
  if (scale) result = over(cx, result, scale);
  if (scale && !root) result = over(cx, result, scale);
  return array_copy(cx, result);
}

static Array *euclidean_in_one_pass(Context *cx, const Array *x, Dims dims) {
  const Array *three[3];
  list_scales(cx, x, three);
  for (int k = 0; k < 3; k++) {
    const Array *scaled = times(cx, x, three[k]);
    three[k] = times(cx, scaled, scaled);
  }
  if (!sum_three(cx, three, dims)) return NULL;
  return over(cx, array_unary(cx, OP_SQRT, by_range(cx, three[0], three)),
              choose_scale(cx, three[0]));
}

static Array *euclidean(Context *cx, const Array *x, Dims dims) {
  if (x && is_on_gpu(cx, x)) return euclidean_in_one_pass(cx, x, dims);
  const Array *sum = reduce_with(cx, times(cx, x, x), dims, OP_ADD);
  if (!sum || is_in_range(cx, sum, 0, scales_for(x)->least)) return array_unary(cx, OP_SQRT, sum);
  const Array *scale = array_copy(cx, choose_scale(cx, sum)), *scaled = times(cx, x, scale);
  sum = reduce_with(cx, times(cx, scaled, scaled), dims, OP_ADD);
  return over(cx, array_unary(cx, OP_SQRT, sum), scale);
}

static Array *root_of_powers(Context *cx, const Array *sizes, Dims dims, double p) {
  const Array *sum = reduce_with(cx, array_binary(cx, OP_POW, sizes, real(cx, p)), dims, OP_ADD);
  return array_binary(cx, OP_POW, sum, real(cx, 1 / p));
}

/* Measured against the magnitude that counts most, no power overflows. Near p = 0 none does
   anyway, and it is the root of the measured sum that would. */
static Array *any_power(Context *cx, const Array *sizes, Dims dims, double p) {
  if (fabs(p) < 0.25) return root_of_powers(cx, sizes, dims, p);
  Array *extreme = reduce_with(cx, sizes, dims, p > 0 ? OP_MAX : OP_MIN);
  if (isinf(p)) return extreme;
  const Array *usable = array_binary(cx, OP_AND, array_unary(cx, OP_ISFINITE, extreme),
                                     array_binary(cx, OP_GT, extreme, real(cx, 0)));
  const Array *scale = array_where(cx, usable, extreme, real(cx, 1));
  return times(cx, root_of_powers(cx, over(cx, sizes, scale), dims, p), scale);
}

/* The Euclidean norm needs no root for each element. */
static Array *complex_norm(Context *cx, const Array *x, Dims dims, const Type *dtype, double p) {
  Sample parts[2];
  if (!split_parts(cx, &(Sample){.x = x, .dtype = dtype}, parts)) return NULL;
  if (p != 2) return reduce_norm(cx, array_unary(cx, OP_ABS, x), dims, parts[0].dtype, p);
  const Array *re = reduce_norm(cx, parts[0].x, dims, parts[0].dtype, p);
  const Array *im = re ? reduce_norm(cx, parts[1].x, dims, parts[1].dtype, p) : NULL;
  return array_copy(cx, array_binary(cx, OP_HYPOT, re, im));
}

Array *reduce_norm(Context *cx, const Array *x, Dims dims, const Type *dtype, double p) {
  if (x && is_complex(x->type)) return complex_norm(cx, x, dims, dtype, p);
  x = as_floats(cx, x, dtype);
  if (!x) return NULL;
  if (isnan(p)) return fail_null(cx, "p must not be NaN");
  if (p == 1 || array_count(x) == 0)
    return reduce_with(cx, array_unary(cx, OP_ABS, x), dims, OP_ADD);
  Array *small;
  if (p == 2 && small_try(cx, x, dims, SMALL_NORM, &small)) return small;
  if (p == 2) return array_copy(cx, euclidean(cx, x, dims));
  if (p != 0) return array_copy(cx, any_power(cx, array_unary(cx, OP_ABS, x), dims, p));
  const Array *nonzero = array_binary(cx, OP_NE, x, real(cx, 0));
  const Array *count =
      reduce_with(cx, array_convert(cx, nonzero, type_of(I64), true), dims, OP_ADD);
  return array_copy(cx, array_convert(cx, count, x->type, true));
}

Array *dot_terms(Context *cx, const Array *x, const Array *y, const Type *dtype) {
  if (!is_number(x->type) || !is_number(y->type))
    return fail_null(cx, "the elements are tuples; take one :field");
  for (int d = 0; d < MAX_DIMS; d++)
    if (shape_size(&x->shape, d) != shape_size(&y->shape, d))
      return fail_null(cx, "shapes %s and %s differ", shape_name(&x->shape).at,
                       shape_name(&y->shape).at);
  const Type *common = number_promote(x->type, y->type);
  if (!dtype)
    dtype = common == type_of(BOOL) ? type_of(I64) : accumulator_type(cx, common, true, NULL);
  if (is_complex(x->type)) x = array_unary(cx, OP_CONJ, x);
  return times(cx, array_convert(cx, x, dtype, true), array_convert(cx, y, dtype, true));
}

const Array *replace_nan(Context *cx, const Array *x, double by) {
  const Array *fields[MAX_WIDTH];
  if (!x || (is_number(x->type) && !is_float(type_domain(x->type)))) return x;
  if (is_number(x->type)) return array_where(cx, array_unary(cx, OP_ISNAN, x), real(cx, by), x);
  for (int i = 0; i < x->type->count; i++) fields[i] = replace_nan(cx, array_field(cx, x, i), by);
  return record_join(cx, x->type, fields, true);
}
