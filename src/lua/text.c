#include "lua/text.h"

static int free_text(lua_State *L) {
  text_free(lua_touserdata(L, 1));
  return 0;
}

Text *push_text(Frame *f) {
  Text *t = frame_scratch(f, sizeof *t);
  *t = (Text){0};
  lua_createtable(f->L, 0, 1);
  lua_pushcfunction(f->L, free_text);
  lua_setfield(f->L, -2, "__close");
  lua_setmetatable(f->L, -2);
  lua_toclose(f->L, -1);
  return t;
}
