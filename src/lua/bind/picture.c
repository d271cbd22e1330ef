/* plot, imshow and spy. They are written in Lua, in src/lua/picture/, which is loaded at the first
   call. This file lends that code what it cannot do in a state with no io or os. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "array/transfer.h"
#include "io/image.h"
#include "lua/argument.h"

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

static int count_colours(void) {
  if (!isatty(STDOUT_FILENO) || *variable("NO_COLOR") || strcmp(variable("TERM"), "dumb") == 0)
    return 0;
  const char *depth = variable("COLORTERM");
  return strcmp(depth, "truecolor") == 0 || strcmp(depth, "24bit") == 0 ? 1 << 24 : 256;
}

static void push_screen(lua_State *L) {
  struct winsize size = {0};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
    size = (struct winsize){.ws_row = 24, .ws_col = 80};
  lua_createtable(L, 0, 3);
  set_integer(L, "columns", size.ws_col);
  set_integer(L, "rows", size.ws_row);
  set_integer(L, "colours", count_colours());
}

/* save_text(path, text) gives what `save` does. */
static int save_text(Frame *f) {
  const char *path = check_string(f, 1, "file"), *text = check_string(f, 2, "the text");
  Output out;
  if (output_open(f->cx, &out, path, false)) {
    fputs(text, out.file);
    if (output_close(&out, true)) {
      lua_pushboolean(f->L, true);
      return 1;
    }
  }
  luaL_pushfail(f->L);
  lua_pushstring(f->L, f->cx->message);
  return 2;
}

/* encode_png(image) gives the bytes of the file.
   Noise makes one a little larger than its pixels. */
static int encode_png(Frame *f) {
  enum { CHUNKS = 4096 };
  const Array *image = array_on_host(f->cx, check_array(f, 1));
  frame_check(f, image);
  size_t room = 2 * (size_t)array_count(image) + CHUNKS;
  char *bytes = frame_scratch(f, room);
  FILE *file = fmemopen(bytes, room, "wb");
  if (!file) frame_error(f, "out of memory on the host");
  bool ok = png_save(f->cx, image, file);
  long length = ftell(file);
  fclose(file);
  frame_check(f, ok);
  lua_pushlstring(f->L, bytes, (size_t)length);
  return 1;
}

/* What the parts get from `need "native"`. */
static const Binding natives[] = {{"save_text", save_text, 0}, {"encode_png", encode_png, 0}, {0}};

/* The `need` of the parts: runs one, once. Its upvalues are the module and the parts so far. */
static int need(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  if (lua_getfield(L, lua_upvalueindex(2), name) != LUA_TNIL) return 1;
  const char *path = lua_pushfstring(L, "src/lua/picture/%s.lua", name);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_rawgetp(L, LUA_REGISTRYINDEX, picture_bindings);
  run_part(L, path, 2);
  lua_pushvalue(L, -1);
  lua_setfield(L, lua_upvalueindex(2), name);
  return 1;
}

static void push_main_part(lua_State *L, Engine *e) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, picture_bindings) == LUA_TNIL) {
    lua_pop(L, 1);
    engine_push_module(L);
    lua_newtable(L);
    lua_newtable(L);
    engine_set_bindings(L, e, natives);
    lua_setfield(L, -2, "native");
    lua_pushcclosure(L, need, 2);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, picture_bindings);
  }
  lua_pushliteral(L, "main");
  lua_call(L, 1, 1);
}

/* A host shows what its scripts print wherever it likes, so the text on top goes that way. */
static int show(lua_State *L) {
  if (lua_getglobal(L, "print") == LUA_TNIL) {
    puts(lua_tostring(L, -2));
    return 0;
  }
  lua_insert(L, -2);
  lua_call(L, 1, 0);
  return 0;
}

static int draw(Frame *f) {
  lua_State *L = f->L;
  int count = lua_gettop(L);
  push_main_part(L, f->engine);
  lua_pushstring(L, f->binding->name);
  push_screen(L);
  lua_rotate(L, 1, 3);
  if (lua_pcall(L, count + 2, LUA_MULTRET, 0) == LUA_OK)
    return lua_type(L, 1) == LUA_TSTRING ? show(L) : lua_gettop(L);
  if (lua_type(L, -1) != LUA_TSTRING) return lua_error(L);
  frame_error(f, "%s", lua_tostring(L, -1));
}

const Binding picture_bindings[] = {{"plot", draw, 0}, {"imshow", draw, 0}, {"spy", draw, 0}, {0}};
