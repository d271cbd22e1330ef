/* Reductions of a few stored numbers, which end before a kernel would have been found. */
#ifndef PN_SMALL_H
#define PN_SMALL_H

#include "ops/reduce/reduce.h"

/* The sum of `x`, or of its products with `y`, with the bits that a reduction gives. It does
   nothing and gives false unless the arrays suit it. It also gives false for an interrupt. */
bool small_sum(Context *cx, const Array *x, const Array *y, Word *total);

typedef enum SmallReduction {
  SMALL_SUM,
  SMALL_MEAN,
  SMALL_NORM,
  SMALL_VAR, /* this and SMALL_STD are each followed by the uncorrected form */
  SMALL_BIASED_VAR,
  SMALL_STD,
  SMALL_BIASED_STD,
  SMALL_MIN,
  SMALL_MAX,
  SMALL_ARGMIN,
  SMALL_ARGMAX,
  SMALL_REDUCTIONS
} SmallReduction;

enum { MAX_SMALL_LINES = 1 << 15 };

/* A smaller sum of squares may have lost terms to underflow. */
#define LEAST_SQUARES_F32 0x1p-80
#define LEAST_SQUARES_F64 0x1p-800

/* The relative rounding error of a sum of equal terms. */
#define SUM_NOISE_F32 0x1p-19
#define SUM_NOISE_F64 0x1p-48

/* A packed box of 1 to MAX_SMALL_LINES elements, to be reduced along its middle; a sum with `inner`
   above 1 may have more. They are floats; or for a sum, i64; or for the extremes, i32 or i64. */
typedef struct SmallLines {
  SmallReduction kind;
  Scalar type;
  int64_t inner, length, outer;
} SmallLines;

static inline Scalar small_result(const SmallLines *l) {
  return l->kind >= SMALL_ARGMIN ? I64 : l->type;
}

/* Gives the bits that the library's function of that name does. It gives false for a statistic
   that has to be rescaled. A single result may go where the elements are. */
bool small_reduce(const SmallLines *l, const void *from, void *to);

/* The same for an array, with the shape that a reduction gives. It does nothing and gives false
   unless that is the quicker way; `*y` is NULL after a failure. */
bool small_try(Context *cx, const Array *x, Dims dims, SmallReduction kind, Array **y);

/* Only the extremes, for lines of under 2^31 elements. */
void small_extremes(const SmallLines *l, const void *from, void *to);

#endif
