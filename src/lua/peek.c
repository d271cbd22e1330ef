/* Each pointer is followed only once the fields around it have been found right. */
#include "lua/peek.h"

#include <lauxlib.h>

#include "lua/opcodes.h"

static const char probe_source[] = "local probe, block = ...\n"
                                   "return (function(a, b) local c = probe({7, 2.5}, {7, k = 1}, "
                                   "block, true, 'k') return c end)()";

static bool is_right_caller(lua_State *L, const LuaCall *call) {
  lua_Debug caller;
  if (!lua_getstack(L, 1, &caller) || (const void *)caller.i_ci != call) return false;
  const LuaProto *p = peek_proto(call);
  if (!p || p->params != 2 || p->first_line != 2 || p->last_line != 2 || p->local_count != 3 ||
      p->line_count != p->code_count || call->pc <= p->code || call->pc >= p->code + p->code_count)
    return false;
  return opcode_of(call->pc[-1]) == CALL && operand_b(call->pc[-1]) == 6 &&
         opcode_of(*call->pc) == RETURN1 && p->locals[2].first == call->pc - p->code &&
         peek_lua_upvalue(call, 1)->pointer == peek_stack(L)[3].pointer;
}

static bool are_right_arguments(lua_State *L, const LuaValue *stack) {
  const LuaValue *list;
  if (stack[1].pointer != lua_topointer(L, 1) || stack[4].tag != PEEK_TRUE ||
      stack[5].tag != PEEK_SHORT_STRING || !lua_getmetatable(L, 3))
    return false;
  return peek_userdata(&stack[3], lua_topointer(L, -1)) == lua_touserdata(L, 3) &&
         peek_list(&stack[2], &list) < 0 && peek_list(&stack[1], &list) == 2 &&
         list[0].tag == PEEK_INTEGER && list[0].integer == 7 && list[1].tag == PEEK_FLOAT &&
         list[1].number == 2.5;
}

static bool is_right_call(lua_State *L, lua_CFunction function) {
  lua_Debug own;
  if (!lua_getstack(L, 0, &own) || (const void *)own.i_ci != peek_call(L) ||
      peek_top(L) != lua_gettop(L) || peek_stack(L)->tag != PEEK_C_CLOSURE)
    return false;
  return ((const LuaClosure *)peek_stack(L)->pointer)->function == function &&
         peek_upvalue(L, 1) == probe_source;
}

static int probe(lua_State *L) {
  lua_pushboolean(L, is_right_call(L, probe) && are_right_arguments(L, peek_stack(L)) &&
                         is_right_caller(L, peek_call(L)->caller));
  return 1;
}

bool peek_is_possible(lua_State *L) {
  if (luaL_loadstring(L, probe_source) != LUA_OK) lua_error(L);
  lua_pushlightuserdata(L, (void *)probe_source);
  lua_pushcclosure(L, probe, 1);
  lua_newuserdatauv(L, 1, 0);
  lua_newtable(L);
  lua_setmetatable(L, -2);
  lua_call(L, 2, 1);
  bool possible = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return possible;
}
