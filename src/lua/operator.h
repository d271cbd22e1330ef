/* The `op` and `init` of reductions and scans. */
#ifndef PN_OPERATOR_H
#define PN_OPERATOR_H

#include "lua/argument.h"
#include "ops/reduce/reduce.h"

/* NULL if there is none at the index, which may be 0. */
const Array *check_init(Frame *f, int index, const Options *o);

/* Real numbers that broadcast to `x`. */
const Array *check_weights(Frame *f, int index, const Array *x);

/* A name or a function, with its type settled. A function is given `order`. */
Operator check_operator(Frame *f, int index, const Options *o, const Array *x, const Array *init,
                        Order order);

/* The same for a fold, whose accumulator starts from the type of `init` alone. */
Operator check_folder(Frame *f, int index, const Options *o, const Array *x, const Array *init);

/* The same for a scan. Its `init` promotes the elements if it can, and else is as in a fold. */
Operator check_scanner(Frame *f, int index, const Options *o, const Array *x, const Array *init,
                       Order order);

Operator named_operator_for(Frame *f, const Combiner *named, const Options *o, const Array *x,
                            const Array *init);

#endif
