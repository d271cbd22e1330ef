/* Computing into memory. Every change to an array's elements goes through here. */
#ifndef PN_WRITE_H
#define PN_WRITE_H

#include "array/array.h"

/* Computes a lazy storage, which then holds a buffer in place of its node. */
bool storage_store(Context *cx, Storage *storage, Device *device);

/* Stores the values in a storage that read memory which the host may change unannounced. */
bool storage_store_if_eager(Context *cx, Storage *storage);

/* Stores the value that `x` is or shows, and places it. A source stays as it is. */
bool array_eval(Context *cx, const Array *x);

/* A stored and independent copy, where `x` lives;
   and for algorithms, on a device already chosen. */
Array *array_copy(Context *cx, const Array *x);
Array *array_compute(Context *cx, const Array *x, Device *device);

/* The same for work that fusion_settle has counted already. */
Array *array_compute_settled(Context *cx, const Array *x, Device *device);

/* Makes `x` ready to be written on a device: stored, and read by no value. */
bool array_open(Context *cx, const Array *x, Device *device);

/* Broadcasts and stores `from`, as it was before the write. A failure leaves `to` as it was. */
bool array_write(Context *cx, const Array *to, const Array *from);

/* The same, as the last thing that a call does. Expiring values in `from` may then be spoilt. */
bool array_assign(Context *cx, const Array *to, const Array *from);

/* The same, for a result that nothing else will use: its buffer may be taken over. */
bool array_deliver(Context *cx, const Array *to, const Array *result);

/* Stores the scalars of one element, by linear index from 0. */
bool array_set(Context *cx, const Array *x, int64_t index, const Word *scalars);

/* A write to some elements of `x`, which no interrupt may leave half done. */
typedef struct Picks {
  const Array *x;
  const Array *positions; /* theirs in its storage, from 1; NULL unless picks_are_few */
} Picks;

/* Whether values read `x`, and a record of so many elements costs less than a copy for them. */
bool picks_are_few(const Context *cx, const Array *x, int64_t count);

/* Runs a function that writes, once for each element of its operands. With `picks` it writes only
   those. Without, an interrupt may stop it midway. */
bool array_loop(Context *cx, const Closure *body, const Shape *shape, const Array *const *operands,
                int count, const Picks *picks);

#endif
