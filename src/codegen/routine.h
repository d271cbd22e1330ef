/* IR as a function in any of the dialects. It returns 0, or the number of the site that raised. */
#ifndef PN_ROUTINE_H
#define PN_ROUTINE_H

#include "codegen/target.h"
#include "ir/flow.h"

typedef struct Routine {
  const char *heading;
  const Ins *code;
  int count;
  int first_inputs; /* INPUTs below this are fields of `in`, and the others of `next` */
  int poll_budget;  /* see ir/polling.h */
  bool gathers;     /* its LOADs are made whether or not a check has failed, but then at 0 */
} Routine;

/* Heaps are kept in memory that the launch provides, so no thread's stack, and no device's private
   memory, limits them. */
static inline bool spills_locals(const Traits *traits) { return traits->local_bytes > 0; }

void routine_write(Text *t, const Routine *r, Dialect dialect);

/* Instruction `i` in C. If `flat` it does not jump, and heeds and sets the flag `on`. */
void routine_statement(Text *t, const Routine *r, int i, bool flat);

/* For C in several functions. A range holds the whole of any innermost loop that begins in it. */
typedef struct RoutineWriter RoutineWriter;
RoutineWriter *routine_open(Zone *z, Text *t, const Routine *r, const Flow *f);
void routine_write_range(RoutineWriter *w, int first, int end);

/* The type of a value's variable. */
static inline const char *local_type(Scalar t) { return t == BOOL ? "flag" : scalar_names[t]; }

/* The name of a scalar type in kernel text. */
static inline const char *kernel_type(Scalar t) { return scalar_names[t == BOOL ? U8 : t]; }

#endif
