/* The translator's state, its stack, and its messages. */
#ifndef PN_TRANSLATE_CORE_H
#define PN_TRANSLATE_CORE_H

#include "ir/typed.h"
#include "lua/translate/capture.h"
#include "lua/translate/translate.h"

enum {
  MAX_CALLS = 100,  /* functions inlined within each other */
  MAX_LOOPS = 64,   /* loops within each other */
  MAX_SLOTS = 4096, /* registers and varargs of all those functions */
  MAX_ENTRIES = 80, /* of a virtual table; a larger one goes to the heap */
  MAX_DEPTH = 100,  /* of recursion in a kernel */
  PROGRAM_DEPTH = 1 << 19
};

/* A program is translated once for much work, so it may take this many times the effort. */
enum { PROGRAM_SHARE = 8 };

/* The code begins with these two constants. */
enum { NO = 0, YES = 1 };

/* The first slots of the stack hold what belongs to the element as a whole. */
enum {
  SLOT_SP,                                       /* the top of the heap's stack of calls */
  SLOT_DEPTH,                                    /* the calls on it */
  SLOT_GENERATOR,                                /* the state of math.random */
  SLOT_SEEDS = SLOT_GENERATOR + GENERATOR_WORDS, /* the latest seed of a deferred function */
  SLOT_CHANGES, /* changes with each write to what such a function reaches */
  SLOT_WRITES,  /* changes with each write to an array */
  SLOT_SCRATCH, /* a table of the scratch, by the number of its read */
  FIRST_SLOT
};

/* The stack, and the virtual objects that it reaches. */
typedef struct State {
  int count, object_count;
  Value *slots;
  const Object **objects;
} State;

typedef struct Edge {
  struct Edge *next;
  int jump;
  bool unborn; /* as the translator's was */
  State state;
} Edge;

/* Where edges wait to be joined. */
typedef struct Label {
  Edge *edges; /* the newest first */
} Label;

/* A place in the inlined code, and what the passes have learnt of it. */
typedef struct Site {
  struct Site *next, *parent;
  const void *what;
  int which, ordinal;
  int pass, visits; /* how often the latest pass to come here has come */

  Class *class;             /* of the objects that it makes */
  struct LibraryCall *call; /* that a program makes here */

  /* A loop, or a recursive function. */
  int epoch;                   /* the patterns are void if this is not the translator's */
  const State *head, *returns; /* patterns; see join.c */
  bool rolled;                 /* it is too large to unroll */
  bool allocates, calls_library;
  bool recursive;
  int calls; /* the recursive calls that return */
} Site;

/* A function that is being inlined. It stays in `slot`, its varargs lie just below `base`, and its
   registers begin there. */
typedef struct Activation {
  struct Activation *caller;
  Proto *proto;
  Site *site;
  int depth, pc;
  int slot, base, varargs;
  int wanted, returned; /* counts of results */
  bool tail;            /* its caller only returns what it does */
  bool final;           /* its results are those of the whole function */
  const Value *given;   /* the function and its arguments, as they were at the call */
  int given_count;
  Label *labels, *latches, returns; /* by instruction; latches lead back to the head of a loop */
  struct Recursion *recursion;
} Activation;

/* What the translator keeps beside a read. */
typedef struct Capture {
  Proto *proto;
  bool scratch;       /* it writes to this table; or a program has a descriptor for this array */
  bool takes_indices; /* at integer keys that only the run knows */
  int key_count;      /* and at these keys */
  Key *keys;
  bool imported;                       /* the run follows this table */
  bool measured;                       /* its length is taken */
  int indexed_in, read_in, written_in; /* the latest passes to do those things */
  int first_write;                     /* its place, as a string */
  int guarded_in;                      /* see program/sample.c */
} Capture;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is only one, grouped by use */
typedef struct Translator {
  Frame *f;
  const Signature *signature;
  Scalar real;   /* the type of an IS_FLOAT */
  Scalar result; /* and of a float in the result */
  bool mixed;    /* an f32 element is an IS_SINGLE */
  bool program;  /* it is compiling a whole program, not a kernel */
  char origin[LUA_IDSIZE + 16];

  /* What lasts for as long as the translation is kept, while it is being made, and for one pass. */
  Arena kept, work, arena;
  int64_t effort;
  int pass, epoch;
  bool unsettled; /* this pass has learnt something, so its code will not do */

  Captures *captures;
  Reads reads;
  Capture *notes;
  int strings, numbers;
  Key *globals; /* the names of those that are assigned */
  int global_count;
  bool spells;     /* strings in imported tables are constants, as some are used as keys */
  bool eager;      /* an array value must be computed when it is made, as its source is written */
  bool owns_views; /* a program compares or frees arrays, so each view needs a handle */
  bool shadows;    /* a kernel writes to imported tables */
  bool restarts;   /* the next pass is to forget the sites */
  bool collects;   /* the heap has a collector */
  bool draws;      /* the function calls math.random */
  uint64_t read, written; /* a bit for each captured array */
  bool asks_uses;         /* the code depends on those */
  int survey;             /* the stack index of survey.c's tables */
  bool surveyed;          /* every slot covers its class's members */
  Class *classes, *string_class, *owner_class;
  int class_count;
  Site **sites;

  /* The rest is of one pass. */
  Code code;
  int *leaves, leaf_count, leaf_room; /* a hash of the constants and parameters */
  Value nil, none, truths[2];
  Value *stack;
  int top;
  bool alive;     /* whether any path reaches this point */
  int last_label; /* where the latest LABEL is */
  Activation *active;
  Site *site;
  int loops;
  Instruction *loop;      /* the innermost `for` that is not unrolled, and not yet `fixed` */
  const Object **objects; /* by id */
  int *marks, mark, object_count;
  bool unborn; /* some virtual object is of a class that is stored */
  int writes;
  int watches, first_watch; /* deferred functions, in all and before this pass */
  int first_recursion;      /* the first instruction of the outermost one, or 0 */
  int continuations; /* so far in that one, each counted once for every recursion around it */

  /* The HEAP, or 0; and what decides its size. */
  int heap, allocations, heap_words, heap_lists, frame_words, root_words;
  bool nests; /* objects there hold others */

  /* Of a program. */
  struct LibraryCall **calls;
  int call_count, result_count;
  int gave_up_in;     /* the last pass in which a call was taken to give anything; see sample.c */
  bool in_quiet_loop; /* the innermost loop does not call the library */

  struct Diagnostic *diagnostics;
  int last_raise; /* the message of the latest path to end in an error; NONE if it has values */
} Translator;

/* translator.c: the stack, messages and limits */

/* What floats are; see the Translator's fields of these names. */
typedef struct Precision {
  Scalar real, result;
  bool mixed;
} Precision;

/* Pushes what holds its memory. The captures then begin at the top of Lua's stack. */
void translator_open(Translator *t, Captures *c, const Signature *s, Precision p);

void stack_push(Translator *t, Value v);
void stack_resize(Translator *t, int top); /* pads with nil */

/* A negative index counts from the top. */
static inline Value *stack_at(Translator *t, int index) {
  return &t->stack[index < 0 ? t->top + index : index];
}

/* Leaves `v` in place of the slots from `first` on. */
static inline void stack_give(Translator *t, int first, Value v) {
  t->top = first;
  stack_push(t, v);
}

_Noreturn void translator_refuse(Translator *t, const char *format, ...) PRINTF(2, 3);
_Noreturn void translator_refuse_size(Translator *t);

/* Ends the path with an error at run time. A kernel is also refused in the end, unless some other
   path gets through the same instruction. */
void translator_fault(Translator *t, const char *format, ...) PRINTF(2, 3);

/* Refuses for the first fault that no path got round. */
void translator_judge(Translator *t);

/* The string that begins a message from here. */
int translator_where(Translator *t);

/* Sets the flag of the instruction that messages name. */
void translator_passed(Translator *t);

/* A site is the number of a template (ir/message.h) that begins with the place of the call `level`
   frames up, as error's argument counts them. */
int translator_template(Translator *t, int level, Bytes message);
int translator_site(Translator *t, const char *format, ...) PRINTF(2, 3);
void translator_check(Translator *t, int condition, const char *format, ...) PRINTF(3, 4);
void translator_check_site(Translator *t, int condition, int site, const int *values, int count);

/* Equal strings get equal numbers. The text of a number ends in a zero byte. */
int translator_intern(Translator *t, Bytes text);
int translator_name(Translator *t, const char *name);
Bytes translator_string(Translator *t, int number);

/* The site for this visit to a place within the current one. */
Site *translator_visit(Translator *t, const void *what, int which);

/* The same for all visits. */
Site *translator_place(Translator *t, const void *what, int which);

/* Ends the path, as a decision has been made that voids the patterns of the passes so far. */
void translator_revise(Translator *t);
void translator_spend(Translator *t, int64_t effort);

#endif
