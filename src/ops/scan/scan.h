/* Scans and folds. A long line is scanned in parts,
   each starting from the total of those before. */
#ifndef PN_SCAN_H
#define PN_SCAN_H

#include "ops/reduce/lines.h"

enum { LINEAR = -1 };

/* Along dimension `d`, from 0, or in LINEAR order. `init` may be NULL. */
Array *scan(Context *cx, const Array *x, int d, const Operator *op, const Array *init,
            bool exclusive);

/* Folds each line from the left. `init` has an element for each, and so has the packed result. */
Array *fold_lines(Context *cx, Device *device, const Array *x, Lines l, const Operator *op,
                  const Array *init);

/* One pass over the parts. `carries` has a packed element for each, and may be NULL if each line
   is one part and the mode is not SCAN_SEEDED. */
typedef struct Pass {
  Lines lines;
  int mode; /* see gpu/words.h */
  const Array *carries, *out;
  const Array
      *states; /* zeros of u64, for a single pass. That has one carry at most, for the whole line */
} Pass;

int64_t cpu_scan_part(const Context *cx, const Lines *l);
bool cpu_scan(Context *cx, Plan *p, const Pass *pass);
int64_t gpu_scan_part(const Context *cx, const Device *d, const Lines *l, const Operator *op);
bool gpu_scan(Context *cx, Plan *p, const Operator *op, const Pass *pass);

/* The part with which a device can scan in a single pass, with no reduction first;
   or 0 if it cannot. */
int64_t gpu_single_pass_tile(const Context *cx, const Device *d, const Lines *l,
                             const Operator *op);
int64_t gpu_state_words(const Lines *l, const Operator *op);

#endif
