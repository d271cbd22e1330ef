/*
** What the translator knows of a Lua value. A value is a union of cases, of which the run picks
** one. Each case has a kind, a flag that says whether it is the one, and perhaps a payload. Flags
** and payloads are instructions of the IR, so a case that nothing uses costs nothing.
**
** An object is a table, a closure, the box of a local that a closure shares, or a message. It is
** virtual while the translator can follow it: its entries are then values too, and the run never
** builds it. Otherwise it lives in memory, and its class says what each of its slots may hold.
*/
#ifndef PN_TRANSLATE_VALUE_H
#define PN_TRANSLATE_VALUE_H

#include "lua/translate/bytecode.h"

enum { MAX_CASES = 128 };

/* The first seven are also the tags of the heap. */
typedef enum Kind {
  IS_NIL, /* `id` is the read that gave it, for messages, or 0 */
  IS_FALSE,
  IS_TRUE,
  IS_INTEGER,
  IS_FLOAT,
  IS_SINGLE,   /* a float computed from an f32 element, where other floats are wider */
  IS_NONE,     /* no value: past the end of a call's results, or scratch that is not yet written */
  IS_STRING,   /* `id` is its number from translator_intern */
  IS_CAPTURED, /* a table, function or array that read `id` gave */
  IS_BUILTIN,  /* function `id` of library.c */
  IS_CELL,     /* in place of a box: the upvalue of a captured function that read `id` reads */
  IS_VIRTUAL,  /* object `id` */
  IS_HEAP,     /* the payload is its address in the element's heap */
  IS_IMPORTED  /* likewise in the image of the captured data */
} Kind;

/* A set of kinds. */
typedef unsigned Kinds;
#define KIND(k) (1U << (k))

enum {
  FALSY = KIND(IS_NIL) | KIND(IS_FALSE),
  BOOLEANS = KIND(IS_FALSE) | KIND(IS_TRUE),
  FLOATS = KIND(IS_FLOAT) | KIND(IS_SINGLE),
  NUMBERS = KIND(IS_INTEGER) | FLOATS,
  CONSTANTS = KIND(IS_STRING) | KIND(IS_CAPTURED) | KIND(IS_BUILTIN) | KIND(IS_CELL),
  ADDRESSES = KIND(IS_HEAP) | KIND(IS_IMPORTED),
  OBJECTS = KIND(IS_VIRTUAL) | ADDRESSES
};

/* Where a value has several kinds of number, the payload of a later kind is also right when the
   value is of an earlier kind. So a sum that starts as the integer 0 needs only its float. */
typedef struct Case {
  Kind kind;
  int id;
  int when, payload;
  struct Class *class; /* of an object */
} Case;

static inline bool has_payload(Kind k) { return KIND(k) & (NUMBERS | ADDRESSES); }

/* It never changes once it is made. No two of its cases match; see case_matches. */
typedef const struct Union {
  int count;
  Kinds kinds;
  const struct Union *wider; /* what a test narrowed it from, if that holds no object */
  Case cases[];
} * Value;

static inline bool value_may_be(Value v, Kinds kinds) { return v->kinds & kinds; }
static inline bool value_must_be(Value v, Kinds kinds) { return !(v->kinds & ~kinds); }

typedef enum KeySort { KEY_INTEGER, KEY_NAME, KEY_BOOLEAN, KEY_HIDDEN } KeySort;

/* A constant key. A name is the number of a string. */
typedef struct Key {
  KeySort sort;
  int64_t n;
} Key;

/* The hidden keys from 0 are a closure's boxes, a box's contents, or a message's numbers. */
enum { METATABLE = -1, ORIGIN = -2 /* of scratch: the captured table that it stands for */ };

static inline Key key_hidden(int n) { return (Key){KEY_HIDDEN, n}; }
static inline bool key_equal(Key a, Key b) { return a.sort == b.sort && a.n == b.n; }

typedef enum Form {
  FORM_TABLE,
  FORM_BOX,
  FORM_CLOSURE,
  FORM_MESSAGE,
  FORM_STRING,
  FORM_ARRAY, /* this and the rest are only in programs; see program/program.h */
  FORM_EXPRESSION,
  FORM_OWNER
} Form;

/* What a program's code knows of an array. */
typedef struct ArrayKind {
  const Type *type; /* NULL if it is opaque, and nothing is known */
  uint8_t rank, format;
  bool direct; /* the code can reach its elements by itself */
  bool offset; /* it would be direct but for its axes, so only single elements are reached */
} ArrayKind;

static inline bool is_reachable(ArrayKind kind) { return kind.direct || kind.offset; }

static inline bool array_kinds_equal(ArrayKind a, ArrayKind b) {
  return a.type == b.type && a.rank == b.rank && a.format == b.format && a.direct == b.direct &&
         a.offset == b.offset;
}

/* What the loops that call no library do with the elements of some arrays. */
typedef enum ElementUse { NOT_USED, USED_TO_READ, USED_TO_WRITE } ElementUse;

/* What one word of a class's objects may hold, on any path. Its cases have no IR. */
typedef struct Slot {
  Key key;
  Bytes name;
  int count;
  Case *cases;
  int surveyed; /* how many of the class's members it covers */
  bool written;
  bool wide;               /* some member has an integer here that does not fit an i32 */
  int read_in, written_in; /* the latest passes to do so, if it is a kernel's and imported */
  int first_write;         /* its place, as a string */
} Slot;

/* The objects that are made at one site, or found at one place in the captured data. Two classes
   become one when their objects meet in a value, so a value needs only one case for its tables. */
typedef struct Class {
  struct Class *parent; /* what it has become part of */
  struct Class *next;   /* among those that are in memory */
  int number;
  Form form;
  Proto *proto; /* of a closure */
  Bytes dump;   /* of one that is imported */
  int message;  /* the template of a message */
  int chunk;    /* the string that Lua loads as a program's closure */
  ArrayKind array;
  ElementUse use;
  bool internal; /* the prelude makes it */
  int watched;   /* the latest deferred function to reach it */
  bool stored;   /* its objects are made in the heap */
  bool listed;   /* it is among those that are in memory */

  /* In memory, an object is a header, the words of a list if it is `indexed`, and the slots. */
  bool indexed;
  bool hashed;     /* a member has integer keys outside its array part */
  bool grows;      /* it is given integer keys that only the run knows */
  bool enumerated; /* its slots cover every name that a member has */
  bool measured;   /* the code relies on `longest` */
  int longest;     /* no integer key lies outside 1..longest, unless it `grows` or this is NONE */
  Instruction *filled_in; /* a loop in which it `grows` */
  bool sized;             /* the code takes the length of imported members */
  Slot items, **slots;
  int count;

  int members; /* the captured tables in it, which survey.c lists */
  int named;   /* how many of them its names cover */
} Class;

static inline Class *class_find(Class *c) {
  while (c->parent) c = c->parent;
  return c;
}

typedef struct Entry {
  Key key;
  Value value;
} Entry;

/* One state of a virtual object. A write makes another with the same `id`. */
typedef struct Object {
  int id;
  Class *class;
  bool aliased; /* on some path, another virtual object is this one too */
  bool element; /* it is a copy of an array's tuple */
  int count;
  Entry *entries;
} Object;

#endif
