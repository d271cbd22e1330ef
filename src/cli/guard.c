/*
** Running the user's code under Ctrl-C. One press raises one error: in the work that it stops, or
** else in the next line of the user's Lua. If the code catches that and goes on, a second press
** raises in every line. A third ends the program, for what cannot be stopped.
*/
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

enum { MAX_CALLS = 12 /* in a traceback */ };

static lua_State *state;
static perilune_Engine *engine;
static volatile sig_atomic_t running, presses;

static void stop_lua(lua_State *L, lua_Debug *at) {
  lua_getinfo(L, "Sl", at);
  if (strcmp(at->source, OWN_SOURCE) == 0) return;
  bool unused = perilune_cancel_interrupt(engine);
  if (presses < 2) lua_sethook(L, NULL, 0, 0);
  if (!unused && presses < 2) return;
  lua_pushfstring(L, "%s:%d: interrupted", at->short_src, at->currentline);
  lua_error(L);
}

static void say(const char *text) {
  int saved = errno;
  while (write(STDERR_FILENO, text, strlen(text)) < 0 && errno == EINTR) continue;
  errno = saved;
}

static void die(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

/* Lua allows lua_sethook in a handler. */
static void press(int number) {
  presses = running ? presses + 1 : 1;
  if (!running) return;
  if (presses == 2) say("\nStill stopping. Press Ctrl-C again to quit.\n");
  if (presses > 2) die(number);
  perilune_interrupt(engine);
  lua_sethook(state, stop_lua, LUA_MASKCOUNT, 1);
}

/* A job in the background starts with the signal ignored, and stays so. Reads are not restarted. */
void guard_open(lua_State *L, perilune_Engine *e) {
  struct sigaction action = {.sa_handler = press}, old;
  state = L;
  engine = e;
  if (sigaction(SIGINT, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
    sigaction(SIGINT, &action, NULL);
}

void guard_close(void) {
  if (signal(SIGINT, SIG_DFL) == SIG_IGN) signal(SIGINT, SIG_IGN);
}

bool guard_pressed(void) {
  bool pressed = presses > 0;
  presses = 0;
  return pressed;
}

/* A line of Perilune's own Lua would mean nothing to the user. */
static const char *without_own_place(const char *message) {
  int length = 0;
  sscanf(message, OWN_NAME ":%*[0-9]: %n", &length);
  return message + length;
}

static void push_message(lua_State *L) {
  if (lua_isstring(L, 1) || luaL_getmetafield(L, 1, "__tostring") != LUA_TNIL)
    lua_pushstring(L, without_own_place(luaL_tolstring(L, 1, NULL)));
  else lua_pushfstring(L, "an error was raised with a %s value", luaL_typename(L, 1));
}

/* In `u[i][j]` an element is indexed.
   Lua's message names no variable, as the element is in none. */
static void add_hint(lua_State *L) {
  const char *message = lua_tostring(L, -1);
  if (!strstr(message, "attempt to index a number value (field '?')") &&
      !strstr(message, "attempt to index a number value (field 'integer index')"))
    return;
  lua_pushliteral(L, "; of an array, u[i] is one element, so for u[i][j] write u(i, j)");
  lua_concat(L, 2);
}

static void add_call(lua_State *L, const lua_Debug *at) {
  lua_pushfstring(L, "\n  at %s:%d", at->short_src, at->currentline);
  if (at->name && *at->name != '?') lua_pushfstring(L, ", in %s", at->name);
  else lua_pushliteral(L, "");
  lua_concat(L, 3);
}

static bool is_users(lua_State *L, lua_Debug *at) {
  return lua_getinfo(L, "Sln", at) && at->currentline > 0 && strcmp(at->source, OWN_SOURCE) != 0;
}

static bool starts_at(lua_State *L, const char *message, const lua_Debug *at) {
  const char *place = lua_pushfstring(L, "%s:%d:", at->short_src, at->currentline);
  bool found = strncmp(message, place, strlen(place)) == 0;
  lua_pop(L, 1);
  return found;
}

/* The innermost call is left out if the message names it. */
static int explain(lua_State *L) {
  lua_Debug at;
  int calls = 0;
  push_message(L);
  add_hint(L);
  for (int level = 1; calls <= MAX_CALLS && lua_getstack(L, level, &at); level++) {
    if (!is_users(L, &at) || (calls++ == 0 && starts_at(L, lua_tostring(L, -1), &at))) continue;
    if (calls <= MAX_CALLS) add_call(L, &at);
    else lua_pushfstring(L, "%s\n  ...", lua_tostring(L, -1));
  }
  return 1;
}

bool guard_call(lua_State *L, int arguments, int results) {
  int handler = lua_gettop(L) - arguments;
  lua_pushcfunction(L, explain);
  lua_insert(L, handler);
  presses = 0;
  running = true;
  int status = lua_pcall(L, arguments, results, handler);
  running = false;
  if (lua_gethook(L) == stop_lua) lua_sethook(L, NULL, 0, 0);
  perilune_cancel_interrupt(engine);
  lua_remove(L, handler);
  return status == LUA_OK;
}
