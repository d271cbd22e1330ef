/* Users' functions as arguments. */
#ifndef PN_LUA_FUNCTION_H
#define PN_LUA_FUNCTION_H

#include "lua/argument.h"
#include "lua/translate/translate.h"

/* The options of a call that takes a function; of one whose function has two operands;
   and of one that calls it once for each element. */
#define TRANSLATES (TAKES(precision) | TAKES(capacity) | TAKES(fastmath))
#define COMBINES (TRANSLATES | TAKES(translate))
#define MAPS (COMBINES | TAKES(seed))

/* The float type that the options call for, or BOOL if they leave it to the operands. */
Scalar option_precision(Frame *f, const Options *o);

/* A signature with no arguments yet, for work on these arrays. */
Signature option_signature(Frame *f, const Options *o, const Array *const *arrays, int count);

/* False if functions are to be called in plain Lua. */
bool option_translates(Frame *f, const Options *o);

/* The function at a stack index over these operands. A `dtype` that is NULL leaves its own type. */
Array *map_function(Frame *f, int index, const Options *o, const Type *dtype, bool live,
                    const Array *const *operands, int count);

/* The arguments (x, options) or (x, predicate, options), as a bool array. */
const Array *check_mask(Frame *f, Options *o, uint64_t allowed);

#endif
