/* From a Lua function to IR. */
#ifndef PN_TRANSLATE_H
#define PN_TRANSLATE_H

#include "lua/frame.h"

enum { MAX_ARGUMENTS = 32, DEFAULT_CAPACITY = 1024, MAX_CAPACITY = 1 << 18 };

/* The INPUTs that follow the arguments of a function that `draws`. */
enum { DRAW_SEED, DRAW_INDEX, DRAW_INPUTS };

/* Whether the value at a stack index is Lua's own math.random. */
bool translate_is_random(Frame *f, int index);

/* The state with which Lua's own generator makes the draws of the element at a linear index. */
enum { GENERATOR_WORDS = 4 };
void random_first_state(uint64_t seed, int64_t index, uint64_t *state);

typedef struct Signature {
  int count;
  const Type *types[MAX_ARGUMENTS];
  uint32_t weak; /* a bit for each argument that is a Lua number, and has no say in the precision */
  bool over_box; /* the arguments are a box's indices, and the parameters must match them */
  bool writes;   /* the body of a loop: it may write to captured arrays, and has no result */
  bool may_draw; /* it is called once for each element, so math.random can tell them apart */
  bool lacks_f64; /* the device that the arguments or the options call for */
  bool fastmath;  /* its floats may be fused and regrouped */
  Scalar real;    /* F32 or F64; or BOOL to go by the arguments and the captured arrays */
  int capacity;   /* of a local list; 0 for the default */
} Signature;

/* Translates the function at a stack index, or finds it translated, and reads what it captures.
   Its INPUTs are the scalars of the arguments, in order and in their own types. A refusal raises.
   This pushes one value, and the closure lives as long as that value and the call in progress. */
const Closure *translate(Frame *f, int index, const Signature *signature);

#endif
