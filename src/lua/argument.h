/* Reading the arguments of a binding. `what` names one in a message. */
#ifndef PN_ARGUMENT_H
#define PN_ARGUMENT_H

#include "lua/engine.h"
#include "ops/make/make.h"

const Array *check_array(Frame *f, int index);
const Array *check_sparse(Frame *f, int index);

/* An array, a number or a boolean. */
const Array *check_operand(Frame *f, int index);

int64_t check_integer(Frame *f, int index, const char *what);
double check_number(Frame *f, int index, const char *what);

/* It holds no zero byte. */
const char *check_string(Frame *f, int index, const char *what);
void check_function(Frame *f, int index);
void check_no_more(Frame *f, int count);

/* A dimension, counted from 1 in Lua and from 0 here. */
int check_dimension(Frame *f, int index, int rank, const char *what);

/* One dimension or a list of them, as a bit for each. */
uint32_t check_dims(Frame *f, int index, int rank, const char *what);

/* The length of a table that has no other keys. */
int64_t check_list(Frame *f, int index, const char *what);

/* An integer or a list of them, which may be negative. */
Shape check_sizes(Frame *f, int index, const char *what);
Shape check_shape(Frame *f, int index);
Box check_box(Frame *f, int index);
Device *check_device(Frame *f, int index);

/* clang-format off */
#define OPTION_NAMES(X) \
  X(out) X(device) X(precision) X(block_size) X(switch_below) X(dtype) X(shape) X(seed) X(flat) X(step) \
  X(dims) X(init) X(commutative) X(associative) X(exclusive) X(corrected) X(p) X(linear) X(rtol) X(atol) \
  X(rev) X(by) X(lt) X(smallest) X(counts) X(format) X(block) X(skipnan) X(weights) X(inverse) \
  X(columns) X(categories) X(delimiter) X(decimal) X(header) X(footer) X(names) X(missing) \
  X(dates) X(dayfirst) X(name) X(mmap) X(depth) X(rate) X(quality) \
  X(capacity) X(translate) X(fastmath) \
  X(threads) X(memory_limit) X(cache_dir) X(jit) X(targets)
/* clang-format on */

#define OPTION_NUMBER(name) OPTION_##name,
typedef enum Option { OPTION_NAMES(OPTION_NUMBER) OPTIONS } Option;
_Static_assert(OPTIONS <= 64, "a set of options is the bits of a uint64_t");

#define TAKES(name) ((uint64_t)1 << OPTION_##name)
#define COMPUTES (TAKES(device) | TAKES(block_size) | TAKES(switch_below))
#define PRODUCES (COMPUTES | TAKES(out))

typedef struct Options {
  int at[OPTIONS]; /* the stack index of each one that was given, else 0 */
  const Array *out;
  const Type *dtype;
  Device *device;
} Options;

#define GIVEN(options, name) ((options)->at[OPTION_##name])

/* Reads the table, if any, that is the last argument, and sets the context's hints. */
Options check_options(Frame *f, int index, uint64_t allowed);

/* The same for a call that moves arrays between the CPU and a device, and so works on both. Its
   `device` option binds nothing: the binding passes it on. */
Options check_transfer_options(Frame *f, int index, uint64_t allowed);

/* What to add to the refusal of an option that another library has; or "". */
const char *option_hint(const char *name);

bool option_flag(Frame *f, const Options *o, Option option, bool otherwise);

/* Refuses an `out` that a result of this shape would not fit, before any work is spent on it. */
void check_out(Frame *f, const Options *o, const Shape *shape);

/* Returns a result, or writes it to `out` and returns that. A fresh one is stored, and is no one
   else's. Each returns 1. */
int give_value(Frame *f, const Options *o, const Array *result);
int give_fresh(Frame *f, const Options *o, const Array *result);

/* The option `seed`, or else the next of the state's stream, which give_random then moves on. */
uint64_t option_seed(Frame *f, const Options *o);
int give_random(Frame *f, const Options *o, const Array *x);

#endif
