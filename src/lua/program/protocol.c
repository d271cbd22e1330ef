#include "lua/program/protocol.h"

#include "array/loan.h"
#include "array/node.h"

void protocol_operate(Frame *f, Op op) {
  static const int operators[] = {
      [OP_ADD] = LUA_OPADD,   [OP_SUB] = LUA_OPSUB,  [OP_MUL] = LUA_OPMUL,  [OP_DIV] = LUA_OPDIV,
      [OP_IDIV] = LUA_OPIDIV, [OP_MOD] = LUA_OPMOD,  [OP_NEG] = LUA_OPUNM,  [OP_AND] = LUA_OPBAND,
      [OP_OR] = LUA_OPBOR,    [OP_XOR] = LUA_OPBXOR, [OP_NOT] = LUA_OPBNOT, [OP_SHL] = LUA_OPSHL,
      [OP_SHR] = LUA_OPSHR};
  lua_State *L = f->L;
  if ((int)op < FIRST_NAMED || op == OP_POW) {
    lua_arith(L, op == OP_POW ? LUA_OPPOW : operators[op]);
    return;
  }
  lua_rawgeti(L, LUA_REGISTRYINDEX, f->engine->methods_ref);
  lua_getfield(L, -1, op_info[op].name);
  lua_insert(L, -2 - op_info[op].arity);
  lua_pop(L, 1);
  lua_call(L, op_info[op].arity, 1);
}

void protocol_request(lua_State *L, Request request, int first) {
  if (request == REQUEST_CALL) lua_call(L, lua_gettop(L) - first, LUA_MULTRET);
  if (request == REQUEST_GET) lua_gettable(L, first);
  if (request == REQUEST_SET) lua_settable(L, first);
  if (request == REQUEST_GET || request == REQUEST_SET) lua_remove(L, first);
}

/* Whether its elements are in the CPU's memory, or will be once it is stored,
   and may be written. */
static bool is_in_reach(const Array *x) {
  const Storage *s = x->storage;
  const Device *device = array_device(x);
  if (is_tuple(s->type) || s->source || s->format || x->readonly) return false;
  if ((s->node && s->node->window) || (s->loan && s->loan->readonly)) return false;
  if (is_lent(s) && s->loan->unit != scalar_size(array_scalar(x))) return false;
  return !device || is_cpu(device);
}

ArrayKind protocol_array_kind(const Array *x, bool on_cpu) {
  bool reached = on_cpu && is_in_reach(x);
  return (ArrayKind){x->type, (uint8_t)x->shape.rank, x->storage->format, reached && !x->first,
                     reached && x->first};
}
