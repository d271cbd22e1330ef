/* Paths that part and meet. */
#ifndef PN_TRANSLATE_PATH_H
#define PN_TRANSLATE_PATH_H

#include "lua/translate/core.h"

/* state.c: states, and paths that part and meet */

State state_save(Translator *t);
void state_resume(Translator *t, const State *s);
const Object *state_object(const State *s, int id);

/* Slots `first` to `end` - 1, which are not copied. Its objects are marked with t->mark. */
State state_part(Translator *t, int first, int end);

/* Replaces each value in the slots and in the objects that they reach. */
typedef Value (*Rewriter)(Translator *t, Value v, void *data);
void state_rewrite(Translator *t, Rewriter rewrite, void *data);

/* Narrows every value by what a flag is now known to be. */
void state_assume(Translator *t, int flag, bool holds);

/* Goes on where the condition holds. Returns the edge for where it does not, or NULL. */
Edge *path_fork(Translator *t, int condition);

/* The same for a slot being of some sorts. */
Edge *path_split(Translator *t, int index, unsigned sorts);

void path_add(Label *label, Edge *edge);
void path_jump(Translator *t, Label *label);
void path_arrive(Translator *t, Label *label);

/* Sends the path to a label, and takes up an edge in its place. Returns whether there was one. */
bool path_switch(Translator *t, Label *label, Edge *edge);

/* [a, b] -> [a where the condition holds, else b] */
void path_choose(Translator *t, int condition);

/* Runs `handle` once for each case of a slot, and joins the paths. */
typedef void (*Handler)(Translator *t, int index, void *data);
void path_dispatch(Translator *t, int index, Handler handle, void *data);

/* join.c */

/* Joins edges where the code now ends, and resumes with the joined state. */
void join_edges(Translator *t, Edge *edges);

/* A state that later edges jump back to, with VARs `first` to `end` - 1. */
typedef struct Head {
  State state;
  int first, end;
  int first_object; /* those from here on stand for different objects at different times */
  const State **pattern;
  bool guessed; /* it was made with no pattern */
  bool reached; /* some path has this state: not so for the returns of a recursion, at first */
  bool fits;    /* it has covered every state that came back */
} Head;

/* Makes a head from a state and a pattern. With no pattern yet, the numbers in the registers that
   `written` holds are taken to vary. */
Head join_head(Translator *t, const State *entry, const State **pattern, const Registers *written);

/* Sets the head's VARs from a state, or else widens the pattern for the next pass. */
void join_back(Translator *t, Head *head, const State *back);

#endif
