/* What a function captures: its constants, its scratch and its imported data. */
#ifndef PN_TRANSLATE_CAPTURED_H
#define PN_TRANSLATE_CAPTURED_H

#include "lua/translate/core.h"

/* captured.c: what the function captures */

int captured_read(Translator *t, Read read);
Value captured_value(Translator *t, int read);
Value captured_exact(Translator *t, int read); /* an integer, as a constant */

/* Ends the path if captured integers, none over `most` in size, decide an instruction. From the
   next pass on it is then a constant, and other integers need another translation. */
bool captured_fix(Translator *t, int a, int64_t most);
int captured_address(Translator *t, int read); /* of a userdata */
Value captured_get(Translator *t, int table, Key key, Access access);
Value captured_cell(Translator *t, int function, int n);
void captured_get_upvalue(Translator *t, int cell); /* [] -> [value] */
void captured_set_upvalue(Translator *t, int cell); /* [value] -> [] */
Value captured_prelude(Translator *t, const char *part, const char *name);
Proto *captured_proto(Translator *t, int read);
Proto *captured_decode(Translator *t, int read); /* a copy of its own */
const char *captured_name(Translator *t, int read);

/* For a case that joins others in a loop's pattern, a slot or a value. Where that shows a walk
   through linked tables, this ends the path and has them imported. */
void captured_note_walk(Translator *t, const Case *cases, int count, const Case *added,
                        bool repeats);

/* Whether a table must be seen in memory, and not as a constant. */
bool captured_is_imported(Translator *t, int read);

/* The same table, string or closure, in memory. */
Case captured_import(Translator *t, int read);
Case captured_text(Translator *t, int string);

static inline Seen captured_seen(const Translator *t, const Case *c) {
  return c->kind == IS_CAPTURED ? t->reads.at[c->id].guard.seen : SEEN_OTHER;
}

/* scratch.c: captured tables and upvalues that the function writes */

void scratch_open(Translator *t);
Value scratch_find(Translator *t, int read);
Value scratch_find_array(Translator *t, int read);
void scratch_claim(Translator *t, int read);
void scratch_release(Translator *t, int read); /* it has turned up inside imported data */
void scratch_note_write(Translator *t, Value origin, const Key *key);

/* [table, key, value] -> the same, where the value was got from the element's own copy. */
void scratch_resolve(Translator *t, Value origin);
void scratch_get_upvalue(Translator *t, int read); /* [] -> [value] */
void scratch_set_upvalue(Translator *t, int read); /* [value] -> [] */
bool scratch_length(Translator *t, Value origin);  /* [table] -> [length], if it is scratch */

/* Whether a kernel writes to anything that it captures. */
bool scratch_exists(const Translator *t);

/* These take the ORIGIN of a table, and do nothing unless that is scratch: before the value at the
   top of the stack becomes an item of it, and before `next` goes through it in memory. */
void scratch_mark_nil(Translator *t, Value origin);
void scratch_refuse_walk(Translator *t, Value origin);

/* For the tables inside imported data: [table, key] -> [value], and [table, key, value] -> []. The
   first returns false, and does nothing, if the function never writes there. */
bool scratch_get_inner(Translator *t, int table, const Key *key);
void scratch_set_inner(Translator *t, int table, const Key *key);
void scratch_judge(Translator *t);

/* survey.c: the classes of captured data */

void survey_open(Translator *t);
Class *survey_class(Translator *t, int read); /* NULL if it is no member */
void survey_root(Translator *t, int read);

/* Adds the value at the top of Lua's stack to a slot's type, and pops it. With `whole`, the classes
   of its tables get a slot for every key. */
void survey_value(Translator *t, Slot *slot, bool whole);

/* Ends a pass: a table that was read as a constant may since have become a member. */
void survey_review(Translator *t);
void survey_merge(Translator *t, Class *into, Class *from);
void survey_run(Translator *t);
void survey_enumerate(Translator *t, Class *c);

/* Starts again on the slots that hold strings or captured values, which are now seen otherwise. */
void survey_purge(Translator *t);

/* closures.c: captured closures that are data */

/* The class of the function at a stack index of Lua's, or NULL if it is a constant. */
Class *closures_class(Translator *t, int index);

/* For the function at the top of Lua's stack, which is about to join a slot. Ends the path if its
   like are to be data from now on. */
bool closures_note(Translator *t, const Slot *slot);

/* Likewise; whether its upvalue for a slot is a constant, which is then added to the slot. */
bool closures_survey_cell(Translator *t, Slot *slot);

/* What stands for an upvalue of such a closure. */
Value closures_cell(Translator *t, Value held);

#endif
