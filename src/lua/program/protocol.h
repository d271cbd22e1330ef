/* What a program's translation tells its runs,
   beyond what its code needs (kernels/cpu/program.h). */
#ifndef PN_PROGRAM_PROTOCOL_H
#define PN_PROGRAM_PROTOCOL_H

#include "array/node.h"
#include "lua/engine.h"
#include "lua/translate/heap.h"

#include "cpu/program.h"

typedef enum Request {
  REQUEST_CALL, /* the first operand, on the others */
  REQUEST_GET,  /* a[b] */
  REQUEST_SET,  /* a[b] = c */
  REQUEST_VALUE /* the one operand, as Lua would hold it */
} Request;

/* A place where the program calls the library. */
typedef struct LibraryCall {
  Request request;
  int place; /* the string that begins its errors */
  int operands;
  bool shares; /* the library may see tables or upvalues that the program has changed */
  int results;
  Slot *types;      /* of the results */
  uint64_t sampled; /* a digest of the operands that those were last found for, or 0 */
  Outlook outlook;
} LibraryCall;

/*
** A virtual object is passed as a block on the stack, with one of these as its class:
**
**   PASSED_TABLE       keys and values in turn, where the key TAG_NONE is the metatable's
**   PASSED_CLOSURE     its chunk, and its cells
**   PASSED_BOX         its contents
**   PASSED_VIEW        the words below; its strides follow its sizes
**   PASSED_EXPRESSION  its operator, and its operands
*/
enum { PASSED_TABLE = 1, PASSED_CLOSURE, PASSED_BOX, PASSED_VIEW, PASSED_EXPRESSION, FIRST_CLASS };
enum { VIEW_OWNER = 1, VIEW_FATE, VIEW_WHOLE, VIEW_RANK, VIEW_OFFSET, VIEW_SIZES };

/* What becomes of the owner of a view that is passed, if it is private; see lifetime.c. */
typedef enum Fate {
  FATE_LIVES,
  FATE_ENDS,   /* with the call */
  FATE_EXPIRES /* with the one operation that takes this view */
} Fate;

/* Under `fastmath`, an array is multiplied by the reciprocal of a divisor that is far from overflow
   and underflow. */
static inline bool has_safe_reciprocal(double divisor) {
  return __builtin_fabs(divisor) > 0x1p-100 && __builtin_fabs(divisor) < 0x1p100;
}

/* Replaces the operands at the top of the stack by what Lua's operator, or the module's, gives. */
void protocol_operate(Frame *f, Op op);

/* Runs a request on the values from a stack index on. Its results replace them. */
void protocol_request(lua_State *L, Request request, int first);

/* `on_cpu` says whether that is the default device. */
ArrayKind protocol_array_kind(const Array *x, bool on_cpu);

#endif
