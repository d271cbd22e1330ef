/* The heap's layout and routines, as kernels have them, and what the translator adds. */
#ifndef PN_TRANSLATE_HEAP_H
#define PN_TRANSLATE_HEAP_H

#include "lua/translate/value.h"
#include "prelude/c.h"
#include "prelude/heap.h"

_Static_assert((int)IS_NONE == (int)TAG_NONE, "the first kinds are their own tags");

/* A word and its tag. */
enum { HEAP_WORD_BYTES = sizeof(i64) + sizeof(u8) };

/* A string is its length, and then its bytes, eight to a word. */
enum { STRING_LENGTH = 1, STRING_BYTES };

/* A table with no integer key past this can be a tuple, or be unpacked. */
enum { MAX_TUPLE = 64 };

static inline int class_size(const Class *c) { return (c->indexed ? LIST_END : 1) + c->count; }

/* Data that mixes 1 with 0.5 is nearly always computed with as floats. So where that loses nothing,
   the word of an integer in a kernel's image is that of its f64. */
static inline bool slot_holds_floats(const Slot *slot, Scalar real) {
  Kinds kinds = 0;
  for (int k = 0; k < slot->count; k++) kinds |= KIND(slot->cases[k].kind);
  return real == F64 && !slot->wide && kinds & KIND(IS_INTEGER) && kinds & KIND(IS_FLOAT);
}

static inline bool is_wide(int64_t n) { return n < INT32_MIN || n > INT32_MAX; }

enum { CONSTANT_KINDS = IS_CELL - IS_STRING + 1 };

/* The word that goes with TAG_CONSTANT. */
static inline int64_t constant_word(Kind kind, int id) {
  return (int64_t)id * CONSTANT_KINDS + (kind - IS_STRING);
}

static inline int kind_tag(Kind kind) {
  if (kind <= IS_NONE) return (int)kind;
  if (KIND(kind) & CONSTANTS) return TAG_CONSTANT;
  return kind == IS_HEAP ? TAG_OBJECT : TAG_IMPORTED;
}

#endif
