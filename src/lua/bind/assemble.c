#include "lua/bind/assemble.h"

#include <string.h>

#include "array/node.h"
#include "ir/optimise.h"
#include "lua/argument.h"

enum { OPERAND = 1, INSTRUCTIONS, MESSAGES, OPTIMISE };

/* The stack indices of an instruction's fields, once they are pushed. */
enum { NAME = -6, TYPE, NUMBER, FIRST_OPERAND };

static Scalar find_scalar(Frame *f, const char *name) {
  for (Scalar t = 0; t < SCALARS; t++)
    if (strcmp(scalar_names[t], name) == 0) return t;
  frame_error(f, "no scalar is called '%s'", name);
}

static Op find_op(Frame *f, const char *name) {
  for (Op op = 0; op < OP_COUNT; op++)
    if (strcmp(op_info[op].mnemonic, name) == 0) return op;
  frame_error(f, "no instruction is called '%s'", name);
}

static void add_instruction(Frame *f, Code *code) {
  lua_State *L = f->L;
  Scalar type = find_scalar(f, luaL_checkstring(L, TYPE));
  Ins ins = {find_op(f, luaL_checkstring(L, NAME)), type, (uint16_t)lua_tointeger(L, NUMBER), {0}};
  for (int k = 0; k < 3; k++) ins.arg[k] = (int32_t)lua_tointeger(L, FIRST_OPERAND + k);
  if (ins.op != OP_CONST) code_add(code, ins);
  else if (is_float(type)) code_real(code, type, lua_tonumber(L, FIRST_OPERAND));
  else code_int(code, type, lua_tointeger(L, FIRST_OPERAND));
}

static Code read_code(Frame *f) {
  lua_State *L = f->L;
  int count = (int)luaL_len(L, INSTRUCTIONS);
  Code code = {frame_scratch(f, (size_t)code_room(count) * sizeof(Ins)), 0, code_room(count),
               false};
  for (int top = lua_gettop(L); code.count < count; lua_settop(L, top)) {
    lua_geti(L, INSTRUCTIONS, code.count + 1);
    for (int k = 1; k <= -NAME; k++) lua_geti(L, top + 1, k);
    add_instruction(f, &code);
  }
  return code;
}

static Function *make_function(Frame *f, const Code *code) {
  int count = (int)lua_rawlen(f->L, MESSAGES);
  Text sites = {0};
  text_bytes(&sites, "assembled", sizeof "assembled");
  for (int k = 1; k <= count; k++) {
    const char *message =
        lua_rawgeti(f->L, MESSAGES, k) == LUA_TSTRING ? lua_tostring(f->L, -1) : "";
    text_bytes(&sites, message, strlen(message) + 1);
    lua_pop(f->L, 1);
  }
  Function *function =
      text_check(f->cx, &sites) ? function_new(f->cx, code, &sites, count + 1) : NULL;
  text_free(&sites);
  frame_check(f, function);
  return function;
}

int assemble_map(Frame *f) {
  const Array *x = check_array(f, OPERAND);
  luaL_checktype(f->L, MESSAGES, LUA_TTABLE);
  lua_settop(f->L, OPTIMISE);
  Code code = read_code(f);
  if (lua_toboolean(f->L, OPTIMISE)) frame_check(f, code_optimise(f->cx, &code));
  Function *function = make_function(f, &code);
  function->result = type_of(code_type(&code, code.count - 1));
  Closure closure = {.function = function};
  Array *y = node_new(f->cx, &(Formula){.closure = &closure, .type = function->result}, &x, 1);
  function_release(function);
  return push_array(f, y);
}
