/*
** Sorting, and searching what is sorted. Every sort is stable. Numbers order as -inf ... -0.0,
** 0.0 ... inf, NaN, and list tuples field by field. Each line along `dims` is sorted by itself;
** with ALL_DIMS the one line is the linear order.
*/
#ifndef PN_SORT_H
#define PN_SORT_H

#include "array/builder.h"
#include "ops/reduce/reduce.h"

/* Places in a sorted line, from 0, as ascending spans that do not overlap. None stands for all. */
typedef struct Ranks {
  const Span *spans;
  int64_t count;
} Ranks;

/* {0} is ascending. A key function is no part of it: the caller maps the elements to their keys. */
typedef struct Ordering {
  const Closure *lt; /* in place of the natural order */
  bool rev;          /* the operands of each comparison change places */
  Ranks wanted;      /* the other elements of a result may be left unset */
} Ordering;

/* These give stored arrays of the shape of their input. The second gives linear indices from 1. */
Array *sort_values(Context *cx, const Array *x, Dims dims, Ordering o);
Array *sort_indices(Context *cx, const Array *keys, Dims dims, Ordering o);

/* Sorts `x` where it is. A failure leaves it as it was. */
bool sort_in_place(Context *cx, const Array *x, Dims dims, Ordering o);

/* The stored elements of `x` at linear indices that are all in range. */
Array *sort_apply(Context *cx, const Array *x, const Array *indices);

/* Whether the order is defined between elements of two types. */
bool ordering_check(Context *cx, Ordering o, const Type *a, const Type *b);

/* Whether `a` comes strictly before `b`. Each is a list of scalars, of these widths. */
int build_before(Builder *s, Ordering o, const int *a, int a_width, const int *b, int b_width);

/* A lazy value: for each of `probes`, the first index of `sorted` whose element is not before it,
   or the last whose element is not after it. An `lt` takes (element, probe) if `last` equals `rev`,
   and otherwise (probe, element). */
Array *search_sorted(Context *cx, const Array *sorted, const Array *probes, bool last, Ordering o);

/* Along dimension `d`, from 0. */
bool array_is_sorted(Context *cx, const Array *keys, int d, Ordering o, bool *answer);

/* The indices of the first `k` of a vector in this order. */
Array *sort_top(Context *cx, const Array *x, int64_t k, Ordering o);

typedef struct Quantiles {
  const double *p; /* each from 0 to 1 */
  int64_t count;
  bool listed; /* they lie along the first of the reduced dimensions. If not, there is one */
  bool skipnan;
} Quantiles;

/* Interpolates between ranks, treating integers as f64. It has the shape of a reduction. */
Array *sort_quantiles(Context *cx, const Array *x, Dims dims, const Quantiles *q);

#endif
