/* Constructors. Those that store take their device from the hints, else the default. */
#ifndef PN_MAKE_H
#define PN_MAKE_H

#include "array/array.h"

/* A shape whose indices need not start at 1. */
typedef struct Box {
  Shape shape;
  int64_t first[MAX_DIMS];
} Box;

Box box_of(const Shape *shape);

/* The number of elements from `first` to `last`, which may be negative, or too large. */
double float_range_length(double first, double last, double step);

/* Sources. No element of a range passes `last`. */
Array *make_range(Context *cx, int64_t first, int64_t step, const Shape *shape);
Array *make_float_range(Context *cx, double first, double last, double step, int64_t n);
Array *make_linspace(Context *cx, double first, double last, int64_t n);
Array *make_axis(Context *cx, const Box *box, int d);
Array *make_indices(Context *cx, const Box *box);

/* Converts a source that was just made, and places it if the hints name a device. */
Array *make_source(Context *cx, Array *x, const Type *type);

Array *make_full(Context *cx, const Shape *shape, const Array *value);

/* With OP_UNIFORM or OP_NORMAL. */
Array *make_random(Context *cx, Op op, const Shape *shape, const Type *type, uint64_t seed);
Array *make_random_integers(Context *cx, const Shape *shape, const Type *type, uint64_t seed,
                            uint64_t low, uint64_t high);

#endif
