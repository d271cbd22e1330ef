/*
** Loans: storages whose memory the host can reach. The memory is the host's, or else the storage's
** own buffer while the host holds it. Either way it keeps its address, so writes go in place.
*/
#ifndef PN_LOAN_H
#define PN_LOAN_H

#include "array/array.h"

/* Elements in memory, as a host sees them. */
typedef struct Memory {
  char *data;
  Device *device;
  const Type *type;
  Shape shape;
  int64_t item_size;
  int64_t strides[MAX_DIMS], offsets[MAX_WIDTH]; /* in bytes; an offset for each scalar */
  bool readonly;
} Memory;

typedef struct Loan {
  Storage *storage;
  struct Region *region; /* shared by all loans that may overlap; NULL once revoked */
  struct Loan *next, **link;
  int holds;     /* by the host, each of which keeps a storage's own buffer in place */
  int exposures; /* those under which the host may write at any time */

  /* The rest is for the host's memory. */
  int64_t unit; /* bytes from a position to the next; 0 for a storage's own buffer */
  int64_t lead; /* bytes of the buffer before position 0 */
  int64_t item_size, offsets[MAX_WIDTH];
  Shape shape;
  Layout layout; /* the positions that were lent. No other may even be read */
  bool readonly;
  int device_type;              /* DLPack's, if it came as a tensor */
  const void *lent_as;          /* the address by which it can be revoked */
  void (*give_back)(void *arg); /* called when the storage ends, if set */
  void *arg;
  Buffer buffer;
  Buffer *owned; /* if the memory is the engine's after all; see loan_interleave */
} Loan;

static inline bool is_lent(const Storage *storage) { return storage->loan && storage->loan->unit; }
static inline bool is_revoked(const Storage *storage) {
  return storage->loan && !storage->loan->region;
}
static inline bool is_exposed(const Storage *storage) {
  return storage->loan && storage->loan->exposures;
}

/* Fails if the storage was revoked. */
bool loan_check(Context *cx, const Storage *storage);

/* Whether the engine's own form of these elements differs from a host's. */
static inline bool has_planes(const Type *t) { return is_tuple(t) && !is_half(t); }

/* Sets the size and the offsets of a number, whose parts are side by side. */
void memory_interleave(Memory *m);

/* Sets the strides of elements that are packed in linear order. */
void memory_pack(Memory *m);

/* Whether two of the elements share bytes, or might. */
bool memory_repeats(const Memory *m);

/* An array over the host's memory, once that is found to be well described. */
Array *loan_new(Context *cx, const Memory *m);

/* Where the elements of a stored array are. The scalars of a tuple must have been lent. */
Memory loan_memory(const Array *x);

/* Moves stored complex numbers, which have no loan, out of their planes and into a host's form. */
bool loan_interleave(Context *cx, Storage *storage);

/* Keeps the stored array `x` at its address until loan_let_go. To expose it, open it first. */
bool loan_hold(Context *cx, const Array *x, bool expose);
void loan_let_go(Context *cx, Storage *storage, bool exposed);

/* The first of the loans that may take in an address, or overlap a loan. `next` gives the rest. */
Loan *loans_at(Context *cx, const void *address);
Loan *loans_near(const Loan *loan);

/* Whether two storages may have memory in common, and whether two arrays over them do. */
static inline bool storage_may_alias(const Storage *a, const Storage *b) {
  return a->loan && b->loan && a->loan->region == b->loan->region;
}
bool loans_overlap(const Array *a, const Array *b);

/* Parts a storage from the host's memory for good. What still reads it will raise. */
void loan_revoke(Context *cx, Loan *loan);

/* For a storage that is ending. It leaves a buffer only if that is the storage's own. */
void loan_end(Context *cx, Storage *storage);

#endif
