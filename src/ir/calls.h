/* What the passes know of the routines that a CALL can name. */
#ifndef PN_CALLS_H
#define PN_CALLS_H

#include "ir/flow.h"

/* A CALL as C, written like an expression of the operator table; or NULL if the host serves it. */
const char *call_expression(const Ins *ins);

/* Whether it is a CALL whose result depends on its operands alone. */
bool is_pure_call(const Ins *ins);

/* Whether it is one that may also read the heap, and so is like a PEEK. */
bool is_lookup(const Ins *ins);

/* Whether it is one that may change a word or a tag of the heap. */
bool changes_heap(const Ins *ins);

/* Whether every entry of a table has the same value after an instruction, unless it is a POKE. The
   entry may have moved. */
bool keeps_values(const Ins *ins);

/* Gives the tag that all of `count` words have, or -1. It is for the host's heap only. */
Ins common_tag_call(int heap, int first, int count);

/* Whether it is one that code makes only when its quick way fails. */
bool is_slow_path(const Ins *ins);

/* Whether it is one that finds the place of key c in table b,
   for a key that the array part lacks. */
bool locates_entry(const Ins *ins);

/* Whether instruction `i` branches round one block, which finds a table's entry the slow way. */
bool skips_slow_path(const Flow *f, int i);

/* Whether it is a CALL that gives a key a place, if it has none. */
bool adds_entry(const Ins *ins);

/* The address of the word that holds the first address not in use. */
int64_t heap_top_address(void);

#endif
