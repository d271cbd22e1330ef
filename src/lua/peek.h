/*
** Reading Lua's own objects. The API cannot tell which instruction a function is at, and calling it
** for each tag and number takes more time than the work of a small statement. These are the leading
** fields of structs that are the same in every release of 5.4. They are only ever read, and only
** after peek_is_possible has compared them with what the API says.
**
** A pointer into a stack is good until the next call of the API that can allocate.
*/
#ifndef PN_PEEK_H
#define PN_PEEK_H

#include <lua.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  PEEK_FALSE = 1,
  PEEK_INTEGER = 3,
  PEEK_TRUE = 17,
  PEEK_FLOAT = 19,
  PEEK_SHORT_STRING = 68,
  PEEK_TABLE = 69,
  PEEK_LUA_CLOSURE = 70,
  PEEK_USERDATA = 71,
  PEEK_C_CLOSURE = 102
};

typedef struct LuaValue {
  union {
    void *pointer;
    lua_Integer integer;
    lua_Number number;
  };
  uint8_t tag;
} LuaValue;

typedef struct LuaTable {
  const void *next;
  uint8_t tag, marked, flags, hash_bits;
  unsigned length; /* of the array part, unless the top bit of `marked` or `flags` is set */
  const LuaValue *array;
  const void *hash, *hash_free; /* the latter is NULL if there is no hash part */
} LuaTable;

/* With no user values. */
typedef struct LuaUserdata {
  const void *next;
  uint8_t tag, marked;
  unsigned short values;
  size_t size;
  const void *metatable;
  lua_Integer block[];
} LuaUserdata;

typedef struct LuaLocal {
  const void *name;
  int first, end; /* the instructions at which it is in scope */
} LuaLocal;

typedef struct LuaProto {
  const void *next;
  uint8_t tag, marked, params, is_vararg, registers;
  int upvalue_count, constant_count, code_count, line_count, proto_count, local_count, anchor_count;
  int first_line, last_line;
  const void *constants;
  const uint32_t *code;
  const void *protos, *upvalues, *lines, *anchors;
  const LuaLocal *locals; /* by where they begin. A stripped function has neither these nor lines */
} LuaProto;

typedef struct LuaClosure {
  const void *next;
  uint8_t tag, marked, upvalue_count;
  const void *gray;
  union {
    const LuaProto *proto;
    lua_CFunction function;
  };
  LuaValue upvalues[]; /* of a C closure. A Lua one has pointers to LuaUpvalue here */
} LuaClosure;

typedef struct LuaUpvalue {
  const void *next;
  uint8_t tag, marked;
  const LuaValue *value;
} LuaUpvalue;

typedef struct LuaCall {
  const LuaValue *function; /* its arguments, or its registers, follow */
  const LuaValue *top;
  const struct LuaCall *caller, *callee;
  const uint32_t *pc; /* of a Lua function: just past the instruction that is running */
} LuaCall;

typedef struct LuaThread {
  const void *next;
  uint8_t tag, marked, status, hooks;
  unsigned short calls;
  const LuaValue *top;
  const void *global;
  const LuaCall *call;
} LuaThread;

/* It may raise for want of memory. */
bool peek_is_possible(lua_State *L);

static inline const LuaCall *peek_call(lua_State *L) { return ((const LuaThread *)L)->call; }

/* Entry i is the value at stack index i, and entry 0 the running function. */
static inline const LuaValue *peek_stack(lua_State *L) { return peek_call(L)->function; }

static inline int peek_top(lua_State *L) {
  return (int)(((const LuaThread *)L)->top - peek_stack(L)) - 1;
}

/* A light userdata among the upvalues of the running C closure, from 1. */
static inline void *peek_upvalue(lua_State *L, int n) {
  return ((const LuaClosure *)peek_stack(L)->pointer)->upvalues[n - 1].pointer;
}

/* The block of a userdata that has this metatable and no user values; else NULL. */
static inline void *peek_userdata(const LuaValue *v, const void *metatable) {
  LuaUserdata *u = v->pointer;
  return v->tag == PEEK_USERDATA && u->metatable == metatable && !u->values ? u->block : NULL;
}

/* The length of a table that is all array part, whose entries may be nil; else -1. */
static inline int64_t peek_list(const LuaValue *v, const LuaValue **entries) {
  const LuaTable *t = v->pointer;
  if (v->tag != PEEK_TABLE || t->hash_free || (t->flags | t->marked) & 0x80) return -1;
  *entries = t->array;
  return t->length;
}

/* How many entries of the table at a stack index are known to be in its array part. They may be
   nil, and are good until the next call of the API that can allocate. */
static inline int64_t peek_array_part(lua_State *L, int index, const LuaValue **entries) {
  const LuaTable *t = lua_topointer(L, index);
  *entries = t->array;
  return t->length;
}

/* Pushes the key from which lua_next passes over so many of those entries. */
static inline void push_last_key(lua_State *L, int64_t count) {
  if (count) lua_pushinteger(L, count);
  else lua_pushnil(L);
}

static inline bool peek_is_nil(const LuaValue *v) { return (v->tag & 0x0F) == LUA_TNIL; }

/* Whether it is an integer, or a float with the value of one. */
static inline bool peek_integer(const LuaValue *v, int64_t *i) {
  if (v->tag == PEEK_INTEGER) *i = v->integer;
  else if (v->tag == PEEK_FLOAT && v->number > -0x1p53 && v->number < 0x1p53)
    *i = (int64_t)v->number;
  else return false;
  return v->tag == PEEK_INTEGER || (double)*i == v->number;
}

/* An upvalue, from 0, of the Lua function that a call is of. */
static inline const LuaValue *peek_lua_upvalue(const LuaCall *call, int n) {
  const void *upvalues = ((const LuaClosure *)call->function->pointer)->upvalues;
  return ((const LuaUpvalue *const *)upvalues)[n]->value;
}

/* NULL unless the call is of a Lua function. */
static inline const LuaProto *peek_proto(const LuaCall *call) {
  const LuaValue *f = call->function;
  return f->tag == PEEK_LUA_CLOSURE ? ((const LuaClosure *)f->pointer)->proto : NULL;
}

#endif
