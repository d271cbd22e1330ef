/*
** Reading what a function captures. A translation records each read as a step from an earlier one,
** with a guard on what it saw. To use the translation again is to repeat the reads, check the
** guards, and collect the numbers, arrays and tables that the kernel takes.
*/
#ifndef PN_CAPTURE_H
#define PN_CAPTURE_H

#include "lua/engine.h"
#include "lua/translate/value.h"

enum { MAX_READS = 4096, MAX_NUMBERS = 256, MAX_WORDS = 2048 };

/* Stack slots for one read, and for the work of the translator until the next. */
enum { READ_ROOM = 48 };

/* How a value is reached from an earlier one. */
typedef enum Access {
  BY_ARGUMENT,  /* the function itself, or argument `number` of a program */
  BY_UPVALUE,   /* `number`, from 0 */
  BY_RAW_KEY,   /* `key` */
  BY_KEY,       /* the same, with __index */
  BY_METATABLE, /* the true one, whatever __metatable says */
  BY_LENGTH,    /* raw */
  BY_KEYS,      /* a string that lists a table's keys; see capture_keys */
  BY_FIELD,     /* the view of an array's field `number`, from 0 */
  BY_ALIAS,     /* whether this array and that of read `number` may share elements */
  BY_TEXT,      /* the string `name` */
  BY_PRELUDE,   /* the part of the translator, written in Lua, that has this `name` */
  BY_COMPLEX,   /* the metatable of complex numbers */
  BY_HANDLES,   /* that of arrays */
  BY_METHODS    /* the module's functions */
} Access;

typedef enum Seen {
  SEEN_NIL,
  SEEN_FALSE,
  SEEN_TRUE,
  SEEN_INTEGER,
  SEEN_FLOAT,
  SEEN_STRING,
  SEEN_TABLE,
  SEEN_USERDATA, /* with fields */
  SEEN_FUNCTION,
  SEEN_C_FUNCTION,
  SEEN_BINDING,
  SEEN_INTRINSIC,
  SEEN_ARRAY,
  SEEN_OTHER
} Seen;

/* How a program gets at an array's elements. BY_AXES is a flag beside the others. */
enum { THROUGH_LIBRARY, BY_STRIDES, BY_UNIT_STRIDE, BY_AXES = 4 };

/* All that a translation may depend on, but for the text of a string or a function. It has no
   padding, so it compares as bytes. */
typedef struct Guard {
  Seen seen;
  int8_t rank;
  bool lacks_f64;       /* the array lives on a device that does */
  int8_t format, reach; /* of an array in a program */
  union {
    const Type *type;
    const Binding *binding;
    lua_CFunction function;
    const void *intrinsic;
  };
} Guard;

typedef struct Read {
  Access access;
  int from;
  Key key;
  int64_t number;
  Bytes name; /* also the text of a key that is a name */

  Guard guard;
  Bytes text;    /* a string, or a function's dump */
  int same;      /* the first read of the same table or function */
  int same_cell; /* the first read of the same upvalue */
  bool assigned; /* the function assigns to this upvalue */
  bool internal; /* it is part of the prelude, which never changes */
  bool exact;    /* the code depends on this very `integer` */
  int64_t integer;

  int param;    /* of a number, or of an imported value's or a generator's address; or NONE */
  int array;    /* its place among the arrays, or NONE */
  Class *class; /* what it is imported as, or NULL */
  bool apart;   /* the code would be wrong if imported data held this table */
  Class *box;   /* what holds an upvalue that a program assigns, or NULL */
  int box_param;
} Read;

/* No message has this template. */
#define GUESS_SITE "%"

/* What a translation needs from each call. */
typedef struct Reads {
  Read *at;
  int count, params, arrays;
  Scalar real;     /* of the float parameters, each of which is followed by itself as an f32 */
  bool uses_cells; /* it matters which upvalues are shared */
  bool imports;    /* some have a class */
  int image;       /* the first of the image's two arrays, or NONE */
  bool is_program;
  bool on_cpu; /* that is the program's default device */

  /* A program that changes nothing but its heap may guess that a rounded float is an integer. A
     wrong guess fails a check at GUESS_SITE, and another variant then starts afresh. */
  bool may_guess, guesses;
  int generator; /* the read of math.random's state, which must then be put back; 0, or NONE if
                    several */
} Reads;

/* One call's captured values. That of read n is at stack index base + n. */
typedef struct Captures {
  Frame *f;
  int base;
  int first_argument; /* the stack index of the function, which a program's arguments follow */
  int strings;        /* that of the translation's table of strings */
  Word params[MAX_WORDS];
  const Array *arrays[MAX_CAPTURED];
} Captures;

/* Of the value at the top of the stack. */
Guard capture_guard(Frame *f, const Reads *reads);

/* Pushes the value of a read. */
void capture_push(Captures *c, const Read *read);

/* The first read up to `n` that gave the table or function that read `n` did. */
int capture_same(const Captures *c, const Read *reads, int n);
int capture_same_cell(const Captures *c, const Read *reads, int n);

/* Pushes the values of the reads after the first. Returns whether they pass their guards. */
bool capture_replay(Captures *c, const Reads *reads);

/* Fills in the numbers and the arrays, from the values on the stack. */
void capture_collect(Captures *c, const Reads *reads);

/* Dumps the function at the top of the stack, as far as there is room. Returns the whole length. */
size_t capture_dump(lua_State *L, char *to, size_t room);

/* Whether the value at a stack index is a Lua function with this dump. */
bool capture_has_dump(lua_State *L, int index, Bytes dump);

/* The identity of the upvalue that a read is of, or NULL. */
const void *capture_cell(const Captures *c, const Read *read);

/* The read of an upvalue that is assigned, by its identity; or NONE. */
int capture_assigned(const Captures *c, const Reads *reads, const void *cell);

/* The text of BY_KEYS begins with a byte of these bits. Each name follows, in order, with a zero
   byte after it. */
enum { KEYS_INTEGERS = 1, KEYS_OTHERS = 2, MAX_NAMES = 256 };

#endif
