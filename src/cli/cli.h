/* What the files of the `perilune` program share. */
#ifndef PN_CLI_H
#define PN_CLI_H

#include <lauxlib.h>
#include <stdbool.h>

#include "perilune.h"

/* Only Lua code from this chunk name is safe from Ctrl-C, and left out of tracebacks. The module's
   own parts have it too. */
#define OWN_NAME "perilune"
#define OWN_SOURCE "=" OWN_NAME

/* The Lua files of this folder, as embedded_text gives those of the module. */
const char *cli_text(const char *path);

/* guard.c: from now on, Ctrl-C interrupts what guard_call runs. */
void guard_open(lua_State *L, perilune_Engine *engine);
void guard_close(void);

/* lua_pcall, for the user's code. An error becomes a string, which lists the calls in Lua. */
bool guard_call(lua_State *L, int arguments, int results);

/* Whether there has been a Ctrl-C since this was last asked, or since guard_call began. */
bool guard_pressed(void);

/* bar.c: shows long work on the standard error, if that is a terminal. */
void bar_open(perilune_Engine *engine);

/* Whether a descriptor is a terminal that should get colour. */
bool wants_colour(int fd);
int screen_columns(int fd);

/* editor.c: pushes a line editor, whose methods are `read` and `remember`. */
int editor_new(lua_State *L);

/* prompt.c: pushes the function that runs the prompt. It keeps the libraries as they are now. */
void prompt_push(lua_State *L);

/* commands.c: these print, and raise if they fail. */
void list_devices(lua_State *L, int module);
void check_devices(lua_State *L, int module);
void describe_cache(lua_State *L, int module);
void clear_cache(lua_State *L, int module);

#endif
