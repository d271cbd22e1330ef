/* Running a compiled program: its heap, its calls of the library, and what it gives back to Lua. */
#ifndef PN_PROGRAM_RUN_H
#define PN_PROGRAM_RUN_H

#include "lua/program/protocol.h"
#include "lua/translate/import.h"

/* A program for one combination of types. It is a userdata, whose user value holds all that it
   points to, and its strings. */
typedef struct Variant {
  Function *function;
  Program *program; /* NULL until it is compiled */
  Reads reads;
  int arguments, results;
  int64_t stack_words;
  bool writes; /* to what it imports */
  bool fastmath;
  bool bundled, failed; /* how its program was got, or was not */
  int sought;           /* 1 more than the bundles that had been loaded then, or 0 */
  int call_count;
  LibraryCall **calls;
  Class **classes; /* by number */
} Variant;

enum { MAX_PASSED = 32, LEAST_OWNERS = 32 };

/* One call of a program. */
typedef struct ProgramRun {
  Host host; /* first, so that the one gives the other */
  Frame *f;
  const Variant *variant;
  Import import;
  struct Reservation *reservation;
  const LibraryCall *call;     /* the one in progress */
  int64_t owners, most_owners; /* made since the last collection, and how many bring on the next */
  int handle_count, pinned_handles;
  int64_t highest; /* the most of the heap that a collection has used */
  bool written;    /* back, as the program has returned */
  bool guessed_wrong;

  /* Stack indices. The last three are nil until they are needed. */
  int handles; /* a list of the arrays that have owners */
  int spares;  /* the engine's; see handle_reuse */
  int made;    /* from the address of what has been exported, to that */
  int pending; /* a list of the addresses of what has been made, but is not yet filled */
  int64_t pending_count;
  bool filling; /* one of those */
  int loose;    /* a list of the arrays that were made only for the call in progress */
  int loose_count;
  int64_t passed[MAX_PASSED]; /* the private owners whose handles that call is given */
  int passed_count;
} ProgramRun;

enum { WRONG_GUESS = NONE - 1 };

/* The captures are on the stack, up to its top. Returns the number of results, which it pushes; or
   NONE if the captured data does not fit the variant, and then nothing has run; or WRONG_GUESS, and
   then nothing has changed. */
int program_run(Captures *c, const Variant *v);

/* Whether program_run would run it. */
bool program_fits(Captures *c, const Variant *v);

/* owner.c */

/* Pushes an ordinary array in a spare handle. The program is likely to free it. */
void owner_push_brief(ProgramRun *r, const Array *x);

/* The owner for the handle at the top of the stack. */
int64_t owner_new(Import *im, const Class *c);

/* The routines of kernels/cpu/program.h that are about arrays. */
int64_t owner_serve(ProgramRun *r, int routine, int64_t a, int64_t b);

/* export.c */

/* Pushes the value at an address. A table or a closure is empty until export_finish. */
void export_value(ProgramRun *r, int64_t at);
void export_finish(ProgramRun *r);

/* Pushes the array that a PASSED_VIEW describes. */
void export_view(ProgramRun *r, int64_t view);

/* Gives the caller's tables and upvalues what the program has written to them. */
void export_writes(ProgramRun *r);

/* Forgets what has been exported, as the program is about to go on. */
void export_forget(ProgramRun *r);

#endif
