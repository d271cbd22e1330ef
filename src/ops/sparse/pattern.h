/*
** Patterns. An entry's key is its position, from 0, if every element were stored in the order of
** its format. So in any format the keys ascend, and algorithms on keys serve them all.
*/
#ifndef PN_PATTERN_H
#define PN_PATTERN_H

#include "array/builder.h"
#include "ops/sparse/sparse.h"

static inline bool runs_down(const Scheme *m) {
  return m->format == FORMAT_CSC || m->format == FORMAT_VECTOR;
}

/* Stacked rows and columns; lines, and the indices that a line has room for. */
int64_t scheme_rows(const Scheme *m);
int64_t scheme_cols(const Scheme *m);
int64_t scheme_lines(const Scheme *m);
int64_t scheme_span(const Scheme *m);

/* The narrower of i32 and i64 that holds numbers up to `most`. */
const Type *index_type(int64_t most);

static inline Array *integer_of(Context *cx, int64_t v) {
  return array_number(cx, I64, (Word){.i = v});
}

static inline Array *zero_of(Context *cx, const Type *type) { return array_whole(cx, type, 0); }

static inline Device *sparse_device(const Sparse *s) { return array_device(s->values); }

/* Stored vectors: `n` times one element, and `x` converted. */
Array *vector_full(Context *cx, Device *device, int64_t n, const Array *element);
Array *vector_store(Context *cx, Device *device, const Array *x, const Type *type);

/* For use at once: the elements of `x` at linear indices that are in range. */
Array *vector_gather(Context *cx, const Array *x, const Array *indices);

/* to[indices] = values, where `chosen` is true or is NULL. The indices are in range and differ. */
bool vector_put(Context *cx, const Array *to, const Array *indices, const Array *values,
                const Array *chosen);

/* Checks that indices are in 1..most, or finds that if it is negative. Gives a vector of i64. */
const Array *indices_admit(Context *cx, const Array *x, int64_t *most, const char *name);
bool values_check(Context *cx, const Array *x);

/* The element of a captured vector of integers, as i64. */
int build_index(Builder *s, int array, int at);

/* For use at once: the first entry of each line, and the one past its last. */
Array *line_starts(Context *cx, const Sparse *s);
Array *line_ends(Context *cx, const Sparse *s);

/* Whether arrays of one scheme all have lines of single values, with at most `limit` in each. */
bool lines_are_short(Context *cx, const Sparse *all, int count, int64_t limit, bool *answer);

/* For use at once: keys of rows and columns, and keys and linear indices of the stored values. */
Array *pattern_encode(Context *cx, const Scheme *m, const Array *rows, const Array *cols);
Array *pattern_keys(Context *cx, const Sparse *s);
Array *pattern_positions(Context *cx, const Sparse *s);

/* Stores keys in ascending order, and their values likewise. Repeats keep their order. */
bool keys_arrange(Context *cx, Device *device, const Array **keys, const Array **values);

/* Takes ascending keys and their values, both stored. The values become the array's own. */
Array *sparse_from_keys(Context *cx, const Scheme *m, const Array *keys, const Array *values);

/* Sets the pattern of `s` from ascending keys that make whole blocks. */
bool pattern_from_keys(Context *cx, Sparse *s, const Array *keys);

#endif
