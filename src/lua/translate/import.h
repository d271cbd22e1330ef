/* Copying captured tables into a heap, by the classes that a translation gave them. */
#ifndef PN_IMPORT_H
#define PN_IMPORT_H

#include "lua/translate/capture.h"
#include "lua/translate/heap.h"

/* How a table's integer keys lie. */
typedef struct Extent {
  int64_t size;    /* of the array part that suits them */
  int64_t outside; /* the keys that it leaves out */
  int64_t leading; /* those from 1 on that Lua has in its own, as far as is known */
  int longest;     /* as a Class has it */
  bool fractions;  /* there are other numbers among the keys */
} Extent;

Extent import_extent(const Frame *f, int table);

/* Pushes what a table holds for a slot. */
void import_push_slot(lua_State *L, int table, const Slot *slot);

/* A table or a closure. One that must not be imported has no class, and the address 0. */
typedef struct Imported {
  const void *object;
  const Class *class;
  int64_t address;
} Imported;

typedef struct Import {
  Captures *c;
  const Reads *reads;
  lua_State *L;
  Heap heap;

  /* Those that have been met, by rising address; and a hash of their numbers, from 1. */
  Imported *met;
  uint32_t *hash;
  int64_t count, room, filled;

  /* Stack indices: an image's memory; that of `met` and `hash`; and a table from those numbers to
     the objects, and from each string to its address. The last two are nil until they are
     needed. */
  int memory, index, objects;

  /* For a program: makes the block of the array at the top of the stack. */
  int64_t (*new_owner)(struct Import *im, const Class *c);
  void *owner;
} Import;

/* Pushes its three values. A program then sets the heap, which never moves. */
Import import_open(Captures *c, const Reads *reads);

/* Pushes the table or the closure that was imported to an address. */
void import_push_origin(const Import *im, int64_t address);

/* A block of zeros. */
int64_t import_block(Import *im, int64_t size, int class_number);

/* These return false if the data does not fit the classes. The first sets the parameters that say
   where the roots are. The second stores a copy of the value at the top of the stack. */
bool import_roots(Import *im);
bool import_result(Import *im, const Slot *slot, int64_t at);

/* Makes a kernel's image, and sets the parameters that say where its roots are. Returns false if
   the data does not fit the classes. */
bool import_image(Captures *c, const Reads *reads);

#endif
