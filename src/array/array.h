/*
** Arrays. An array shows a storage through a layout, and views share their storage. A storage holds
** a buffer, a node that computes its elements, an undo record, or nothing, when each element is its
** own position.
**
** A function that returns an array returns a temporary, which lives until temps_release. Given a
** NULL array it returns NULL, so calls can nest and be checked once.
*/
#ifndef PN_ARRAY_H
#define PN_ARRAY_H

#include "device/device.h"
#include "ir/function.h"
#include "ir/shape.h"

typedef struct Storage {
  int64_t refs;
  int64_t value_refs; /* those of the references that the operands of values hold */
  const Type *type;
  int64_t count;
  Device *device; /* NULL if it lives nowhere; a buffer then moves to wherever it is needed */
  Buffer *buffer; /* one plane for each scalar of the type */
  struct Node *node;
  struct Past *past;       /* see protect.h */
  int64_t logged;          /* elements that its pasts have saved */
  struct Loan *loan;       /* set while the host can reach the buffer */
  struct Operand *readers; /* values that must not see a later write */
  bool source;             /* read-only, and never stored */
  bool expiring;           /* nothing will read it once the call in progress has succeeded */
  uint8_t format;          /* not 0 if the node is that of a sparse array */
  int32_t block;           /* and then the side of its blocks */
  const char *reason;      /* why fusion stored it, if it did */
} Storage;

/* An array with no storage is a Lua number or boolean, which takes its type from what it meets. */
typedef struct Array {
  Storage *storage;
  const Type *type;
  int plane;     /* where its scalars begin among the storage's */
  bool readonly; /* a view that may repeat elements, or a view of one */
  Word number;
  const int64_t *first; /* the first index in each dimension, or NULL for 1; see lua/axes.h */
  Shape shape;
  Layout layout;
} Array;

/* A function with what it captured. */
typedef struct Closure {
  Function *function;
  const Word *params;
  const Array *const *arrays;
  Scalar real; /* the type of its floats */
} Closure;

static inline int64_t array_count(const Array *x) { return shape_count(&x->shape); }
static inline int64_t array_first(const Array *x, int d) { return x->first ? x->first[d] : 1; }
static inline Scalar array_scalar(const Array *x) { return x->type->scalars[0]; }

static inline bool holds_nothing(const Storage *storage) {
  return !storage->buffer && !storage->node && !storage->past;
}

/* NULL if it lives nowhere. */
Device *array_device(const Array *x);

/* An array over the whole of a new storage that holds nothing yet. */
Array *array_blank(Context *cx, Device *device, const Type *type, const Shape *shape);
void storage_release(Context *cx, Storage *storage);

/* Another reference to the same elements. */
Array *array_temp(Context *cx, const Array *x);

/* Drops the temporaries made since `mark`, an earlier value of cx->temps. */
void temps_release(Context *cx, const struct Temp *mark);
void temps_close(Context *cx);

Array *array_number(Context *cx, Scalar type, Word value);

/* A stored array whose elements are unset.
   With no device it lives nowhere, and starts on the CPU. */
Array *array_new(Context *cx, Device *device, const Type *type, const Shape *shape);

/* A source of i64 whose elements are the positions that the layout gives. */
Array *array_counter(Context *cx, const Shape *shape, const Layout *layout);

/* Where a plane begins in the storage's buffer, counted in its own elements. */
int64_t storage_plane(const Storage *storage, int plane);

/* How many of its own elements a plane moves for each position: 1, but in a host's structs. */
int64_t storage_step(const Storage *storage, int plane);

/* Where a layout of positions puts a plane in the buffer, likewise. */
Layout storage_layout(const Storage *storage, int plane, const Layout *positions);

/* Where scalar `k` of the first element of a stored array is in its buffer, likewise. */
static inline int64_t array_start(const Array *x, int k) {
  return storage_plane(x->storage, x->plane + k) +
         x->layout.offset * storage_step(x->storage, x->plane + k);
}

/* The memory of scalar `k` of the first element of an array that is stored on the CPU. */
void *array_memory(const Array *x, int k);

/* Whether it is stored, and its layout alone finds its elements from array_start. */
bool array_is_plain(const Array *x);

/* Whether it is stored, in linear order with no gaps. */
bool array_is_packed(const Array *x);

/* Fails unless work is on the device where one of its operands lives. */
bool device_agrees(Context *cx, const Device *work, const Device *home);

/* The device for an operation, by its operands and the hints. Entries may be NULL. `*found` is left
   NULL if nothing decides it. */
bool arrays_device(Context *cx, const Array *const *arrays, int count, Device **found);

/* The same, falling back on the default. */
Device *arrays_place(Context *cx, const Array *const *arrays, int count);

#endif
