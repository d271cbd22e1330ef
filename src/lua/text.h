#ifndef PN_LUA_TEXT_H
#define PN_LUA_TEXT_H

#include "base/text.h"
#include "lua/frame.h"

/* Pushes a text that is freed when the binding returns or raises. */
Text *push_text(Frame *f);

#endif
