/* Running a function: its variables, calls and loops, and the passes. */
#ifndef PN_TRANSLATE_RUN_H
#define PN_TRANSLATE_RUN_H

#include "lua/translate/core.h"

/* register.c: the active function's variables */

Value register_get(Translator *t, int r);
void register_set(Translator *t, int r, Value v);

/* Makes nil of the registers that are dead at an instruction, and boxes those that are open. */
void registers_prepare(Translator *t, int pc);
bool registers_need_boxes(Translator *t, int pc);
void registers_close(Translator *t, int first);

void upvalue_get(Translator *t, int n);   /* [] -> [value] */
void upvalue_set(Translator *t, int n);   /* [value] -> [] */
bool upvalue_reads_global(Translator *t); /* the present instruction does */
void closure_make(Translator *t, const Instruction *i);

/* run.c, call.c, recursion.c and loop.c */

/* Runs instructions `first` to `last`; or one instruction or `for` loop, and returns the next. */
void run_range(Translator *t, int first, int last);
int run_step(Translator *t, int pc);

/* Goes to an instruction unless the condition holds. */
void run_branch(Translator *t, int condition, int target);
void run_arrive(Translator *t, int pc);

/* Calls the value in a slot on those above it. The results replace them. */
typedef enum CallKind { PLAIN_CALL, TAIL_CALL, FINAL_CALL } CallKind;
void call_value(Translator *t, int slot, int wanted, CallKind kind);

/* Runs a function on the arguments above its slot. Its returns wait in a->returns. */
void call_inline(Translator *t, Activation *a);

/* Cuts or pads the values from a slot on. */
void call_adjust(Translator *t, int slot, int wanted);

/* The activation that a call of the function in a slot would repeat, or NULL. */
Activation *recursion_find(Translator *t, int slot, const Proto *p);
void recursion_enter(Translator *t, Activation *a);
void recursion_call(Translator *t, Activation *a, int slot, bool tail);

/* Each runs the loop that begins at `pc`, and returns the instruction after it. */
int loop_plain(Translator *t, int pc);
int loop_for(Translator *t, int pc);
int loop_each(Translator *t, int pc);

/* The site of a loop or a recursive function, with its patterns brought up to date. */
Site *loop_site(Translator *t, Site *site);

/* For a list that must have a known length. Ends the path if a loop that fills it has yet to be
   tried with the captured integers as constants. */
bool loop_fix_length(Translator *t, Value list);

/* Notes whether objects were made in the heap since t->allocations was `before`. */
void loop_note_allocations(Translator *t, Site *site, int before);

/* entry.c and finish.c */

/* Runs passes over read 0 until one is settled, and returns the type of its result. */
const Type *entry_translate(Translator *t);
void entry_translate_program(Translator *t);
Function *finish_function(Translator *t);

#endif
