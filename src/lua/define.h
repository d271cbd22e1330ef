/*
** Functions that are written in Lua, in src/lua/library/; define.lua says how. The build finds
** their names. Each is a binding like any other, whose first call in a state runs its file.
*/
#ifndef PN_DEFINE_H
#define PN_DEFINE_H

#include "lua/frame.h"

/* How Lua begins a message that is raised in an embedded chunk; see run_part. */
#define OWN_PLACE "perilune:"

/* Generated. The variant of a binding is its place among the files. */
extern const Binding defined_bindings[];
extern const char *const definition_files[];
int run_definition(Frame *f);

extern const Binding primitive_bindings[];

/* Hands the call, with the whole stack as its arguments, to what a file defines under a name. A
   name with a dot in it is not the module's, and serves a binding that does its other cases in
   C. */
int define_call(Frame *f, const char *file, const char *name);

/* Raises the error on top as the call's own, if an embedded chunk raised it. What a function of the
   user's has raised is passed on as it is. */
int define_raise(Frame *f);

/* Keeps the table on top, which it pops, as the `pn` of the definitions. */
void define_open(lua_State *L);

/* Pushes the `lib` of define.lua. */
void define_push_library(Frame *f);

#endif
