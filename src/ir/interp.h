/* The block interpreter: runs lowered IR over many elements an instruction. */
#ifndef PN_INTERP_H
#define PN_INTERP_H

#include "cpu/leaf.h"
#include "ir/code.h"

typedef struct Interp Interp;

/* The result is one block, to be given to free. */
Interp *interp_new(Context *cx, const Ins *code, int count, int inputs);

/* The bytes that each thread needs to run it, a multiple of 64. */
size_t interp_workspace(const Interp *in);

/*
** A way to leave a call midway, once there is compiled code to finish it. An element with a loop
** may take any time, so the block in progress is given up, and what it wrote is put back. That is
** exact unless other threads update the same memory by atomics.
*/
typedef struct Handover {
  /* Asked now and then. With `insist`, it is the last chance for this block. */
  bool (*is_due)(const struct Handover *h, bool insist);
  bool taken;
  int64_t row, i; /* the first element that was not done */
} Handover;

/* Runs a call as LEAF_MAP does, or with any other leaf one row after another. Any step will do.
   `handover` may be NULL. */
int interp_run(const Interp *in, const Call *call, void *workspace, Handover *handover);

#endif
