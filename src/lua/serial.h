/*
** The option `translate = false`, for functions of two elements: an `op` or an `lt` is called in
** plain Lua, from left to right. Each of these takes the stack index of that function, and gives a
** stored array on the device of the call.
*/
#ifndef PN_SERIAL_H
#define PN_SERIAL_H

#include "lua/argument.h"
#include "ops/reduce/reduce.h"

/* Whether there is a function at the index, which may be 0, and it is not to be translated. */
bool is_serial(Frame *f, int index, const Options *o);

/* `init` may be NULL. A fold's accumulator starts from its type alone. */
const Array *serial_reduce(Frame *f, int index, const Options *o, const Array *x, Dims dims,
                           const Array *init, bool folds);
const Array *serial_scan(Frame *f, int index, const Options *o, const Array *x, Dims dims,
                         const Array *init);

/* Reduces stretches of a vector that have these lengths. */
const Array *serial_runs(Frame *f, int index, const Options *o, const Array *x,
                         const Array *lengths);

/* As sort_indices, array_is_sorted and search_sorted. They read option `rev`. */
const Array *serial_sort(Frame *f, int index, const Options *o, const Array *keys, Dims dims);
bool serial_is_sorted(Frame *f, int index, const Options *o, const Array *keys, Dims dims);
const Array *serial_search(Frame *f, int index, const Options *o, const Array *sorted,
                           const Array *probes, bool last);

#endif
