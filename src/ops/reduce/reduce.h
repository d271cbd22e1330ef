/* Reductions. A result keeps the reduced dimensions with size 1,
   or is 0-d if it is of everything. */
#ifndef PN_REDUCE_H
#define PN_REDUCE_H

#include "array/lower.h"

/* Which dimensions, a bit for each; or everything. */
typedef uint32_t Dims;
#define ALL_DIMS ((Dims)-1)

Shape reduced_shape(const Shape *s, Dims dims);
int64_t reduced_length(const Shape *s, Dims dims);

/* The operators that users can name, as "+" or "max". */
const Combiner *combiner_named(const char *name);
const Combiner *combiner_of(Op op);

/* Those go scalar by scalar. This one suits any number that the operator takes. */
const Combiner *combiner_for(Op op, const Type *type);

/* Makes a named operator. Its type is `dtype` if given, else that of the elements, widened for "+"
   and "*", and promoted with `init`, which may be NULL. */
bool operator_named(Context *cx, const Combiner *named, const Type *elements, const Array *init,
                    const Type *dtype, Operator *op);

/* The type that an accumulator starts from, before an operator has its say. */
const Type *accumulator_type(Context *cx, const Type *elements, bool widens, const Array *init);

/* The same for the least or the greatest. Signed integers are never compared as unsigned. */
const Type *extreme_type(Context *cx, const Type *elements, const Array *init);

/* The element that changes nothing, or NULL with no error if the operator has none. */
Array *operator_identity(Context *cx, const Operator *op, bool *has);

/* The device for an operator on `x`. `init` may be NULL. */
Device *operator_place(Context *cx, const Operator *op, const Array *x, const Array *init);

/* `init` may be NULL. An operator that is SEQUENTIAL folds from the left, and needs it. */
Array *reduce(Context *cx, const Array *x, Dims dims, const Operator *op, const Array *init);

/* With a named operator, in the elements' own type. */
Array *reduce_with(Context *cx, const Array *x, Dims dims, Op op);

/* What a statistic is taken of. `dtype` may be NULL, and so may `weights`, which only a mean
   takes. */
typedef struct Sample {
  const Array *x;
  Dims dims;
  const Type *dtype;
  bool skipnan;
  const Array *weights;
} Sample;

/* These treat integers as f64. The root of the variance is the standard deviation. */
Array *reduce_mean(Context *cx, const Sample *s);
Array *reduce_variance(Context *cx, const Sample *s, bool corrected, bool root);
Array *reduce_norm(Context *cx, const Array *x, Dims dims, const Type *dtype, double p);

/* The products that `dot` sums. */
Array *dot_terms(Context *cx, const Array *x, const Array *y, const Type *dtype);

/* A live array with a number in place of each NaN. */
const Array *replace_nan(Context *cx, const Array *x, double by);

/* The OP_MIN or OP_MAX; and pairs of both. `init` may be NULL. */
Array *reduce_extreme(Context *cx, const Sample *s, Op op, const Array *init);
Array *reduce_extrema(Context *cx, const Sample *s, const Array *init);

/* The index of each element, as a search gives it: linear if asked, or if `dims` is not one. */
Array *reduce_indices(Context *cx, const Shape *shape, Dims dims, bool linear);

/* Pairs of the OP_MIN or OP_MAX and its index, which is 0 if all were skipped. */
Array *reduce_best(Context *cx, const Sample *s, Op op, bool linear);

/* The index of the first or last true element, or 0. */
Array *reduce_find(Context *cx, const Array *mask, Dims dims, bool last, bool linear);

/* These wait for their answer, and so can stop early. The first gives a linear index, or 0. */
bool search_index(Context *cx, const Array *mask, bool last, int64_t *index);
bool search_any(Context *cx, const Array *mask, bool *found);

bool arrays_equal(Context *cx, const Array *a, const Array *b, bool *equal);

#endif
