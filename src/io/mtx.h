/* Matrix Market files of real, complex, integer or pattern matrices. */
#ifndef PN_MTX_H
#define PN_MTX_H

#include "array/array.h"
#include "io/stream.h"

/* A file's contents, in packed arrays on the CPU. Values are f64, c128, i64 or u64. A coordinate
   file has vectors of them and of their i64 indices, from 1. An array file has no indices, and its
   values have the shape. */
typedef struct Market {
  Shape shape;
  Array *rows, *columns, *values;
} Market;

/* The arrays live nowhere. A symmetric or skew matrix comes whole; repeats stay, in the file's
   order. The whole text is in memory while it is being read. */
bool mtx_load(Input *in, Market *m);

/* Writes a general matrix. */
bool mtx_save(Context *cx, const Market *m, FILE *file);

#endif
