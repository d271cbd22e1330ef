/* A translated function: IR for given argument types, with the messages of its error sites. */
#ifndef PN_FUNCTION_H
#define PN_FUNCTION_H

#include "ir/code.h"

enum { MAX_CAPTURED = 64 }; /* arrays in one function */
enum { MAX_PLACES = 2048 }; /* PLACEs in one kernel */

typedef struct Function {
  int refs;
  const Type *result; /* NULL for the body of a loop */
  int params, arrays; /* captured numbers and arrays */
  uint64_t written;   /* a bit for each captured array that it writes to */
  bool draws;         /* it takes a seed and the element's index, after its arguments */
  Traits traits;
  int count, site_count;
  Ins *code;
  const char **sites; /* site n, from 1, is sites[n]. sites[0] says where the function is defined */
} Function;

/* `sites` holds `site_count` strings, each ending in a zero byte. All but the first are templates
   (see message.h). That of a PLACE takes no values: the index and its bounds are added to it. */
Function *function_new(Context *cx, const Code *code, const Text *sites, int site_count);
void function_release(Function *f);

/* A function being copied into other code. `map` has room for an int for each of its instructions,
   and gives what stands for each one so far. */
typedef struct Inliner {
  const Function *f;
  const int *inputs;
  int *outputs, *map;

  /* Adds instruction `i`, as `ins` with its operands mapped, and gives what stands for it; or gives
     -1 to stop. It is called for all but INPUTs and OUTPUTs. */
  int (*copy)(const struct Inliner *in, Ins ins, int i);
} Inliner;

void function_inline(const Inliner *in);

#endif
