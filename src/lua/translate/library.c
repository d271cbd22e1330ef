/* Finding builtins: Lua's by their addresses, and the module's by their names. */
#include "lua/translate/library.h"

#include <lualib.h>
#include <string.h>

#include "lua/program/program.h"

/* The id of an IS_BUILTIN is a family and a place in it. The named operators come last. */
static const Builtin *const families[] = {base_builtins, math_builtins, module_builtins,
                                          intrinsic_builtins};
enum { STANDARD_FAMILIES = 2, FAMILY_SIZE = 256, OPERATORS_FAMILY = COUNT_OF(families) };

static int builtin_id(const Builtin *family, const char *name) {
  int number = 0;
  while (families[number] != family) number++;
  for (int k = 0; family[k].name; k++)
    if (!strcmp(family[k].name, name)) return number * FAMILY_SIZE + k;
  return NONE;
}

static Builtin builtin_of(int id) {
  if (id / FAMILY_SIZE < OPERATORS_FAMILY) return families[id / FAMILY_SIZE][id % FAMILY_SIZE];
  Op op = (Op)(id % FAMILY_SIZE);
  return (Builtin){op_info[op].name, builtin_operator, op_info[op].arity, .op = op};
}

static Value builtin_value(Translator *t, int id) {
  return value_of(t, (Case){IS_BUILTIN, .id = id});
}

Value library_builtin(Translator *t, const Builtin *family, const char *name) {
  return builtin_value(t, builtin_id(family, name));
}

/* An intrinsic is a light userdata that points at its Builtin, or at its operator's OpInfo. */
Value library_intrinsic(Translator *t, const void *intrinsic) {
  for (int op = 0; op < OP_COUNT; op++)
    if (intrinsic == &op_info[op]) return builtin_value(t, OPERATORS_FAMILY * FAMILY_SIZE + op);
  return library_builtin(t, intrinsic_builtins, ((const Builtin *)intrinsic)->name);
}

static void push_intrinsics(lua_State *L) {
  lua_newtable(L);
  for (const Builtin *b = intrinsic_builtins; b->name; b++) {
    lua_pushlightuserdata(L, (void *)b);
    lua_setfield(L, -2, b->name);
  }
  for (int op = 0; !is_form((Op)op); op++) {
    lua_pushlightuserdata(L, (void *)&op_info[op]);
    lua_setfield(L, -2, op_info[op].mnemonic);
  }
}

/* These add to what arrays.lua returns. */
static const char *const array_layers[] = {"src/lua/translate/views.lua",
                                           "src/lua/translate/reductions.lua"};

void library_push_prelude(Frame *f, const char *part) {
  lua_State *L = f->L;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, intrinsic_builtins) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, intrinsic_builtins);
  }
  if (lua_getfield(L, -1, part) == LUA_TNIL) {
    const char *path = lua_pushfstring(L, "src/lua/translate/%s.lua", part);
    push_intrinsics(L);
    run_part(L, path, 1);
    for (int k = 0; k < COUNT_OF(array_layers) && !strcmp(part, "arrays"); k++) {
      push_intrinsics(L);
      lua_pushvalue(L, -2);
      run_part(L, array_layers[k], 2);
      lua_pop(L, 1);
    }
    lua_replace(L, -3);
    lua_pop(L, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, part);
  }
  lua_remove(L, -2);
}

/* Runs in a scratch state, since the host's own libraries may be missing or changed. */
static int find_addresses(lua_State *L) {
  static const luaL_Reg libraries[] = {{LUA_MATHLIBNAME, luaopen_math},
                                       {LUA_TABLIBNAME, luaopen_table},
                                       {LUA_STRLIBNAME, luaopen_string},
                                       {LUA_GNAME, luaopen_base}};
  lua_CFunction *addresses = lua_touserdata(L, 1);
  for (int k = 0; k < COUNT_OF(libraries); k++)
    luaL_requiref(L, libraries[k].name, libraries[k].func, true);
  for (int family = 0, top = lua_gettop(L); family < STANDARD_FAMILIES; family++) {
    for (int k = 0; families[family][k].name; k++, lua_settop(L, top)) {
      const char *name = families[family][k].name, *dot = strchr(name, '.');
      if (dot) lua_getglobal(L, lua_pushlstring(L, name, (size_t)(dot - name)));
      lua_getfield(L, -1, dot ? dot + 1 : name);
      addresses[family * FAMILY_SIZE + k] = lua_tocfunction(L, -1);
    }
  }
  return 0;
}

static void push_addresses(Frame *f) {
  size_t bytes = sizeof(lua_CFunction) * STANDARD_FAMILIES * FAMILY_SIZE;
  void *addresses = memset(frame_scratch(f, bytes), 0, bytes);
  lua_State *scratch = luaL_newstate();
  if (!scratch) frame_error(f, "out of memory on the host");
  lua_pushcfunction(scratch, find_addresses);
  lua_pushlightuserdata(scratch, addresses);
  int status = lua_pcall(scratch, 1, 0, 0);
  lua_close(scratch);
  if (status != LUA_OK) frame_error(f, "out of memory on the host");
}

/* By id. */
static const lua_CFunction *standard_addresses(Frame *f) {
  if (lua_rawgetp(f->L, LUA_REGISTRYINDEX, families) == LUA_TNIL) {
    lua_pop(f->L, 1);
    push_addresses(f);
    lua_pushvalue(f->L, -1);
    lua_rawsetp(f->L, LUA_REGISTRYINDEX, families);
  }
  const lua_CFunction *addresses = lua_touserdata(f->L, -1);
  lua_pop(f->L, 1);
  return addresses;
}

lua_CFunction library_address(Translator *t, const char *name) {
  return standard_addresses(t->f)[builtin_id(base_builtins, name)];
}

static int find_standard(Frame *f, lua_CFunction function) {
  const lua_CFunction *addresses = standard_addresses(f);
  for (int id = 0; id < STANDARD_FAMILIES * FAMILY_SIZE; id++)
    if (addresses[id] == function) return id;
  return NONE;
}

bool translate_is_random(Frame *f, int index) {
  lua_CFunction function = lua_tocfunction(f->L, index);
  return function && find_standard(f, function) == builtin_id(math_builtins, "math.random");
}

static int find_in_module(const char *name) {
  for (int op = FIRST_NAMED; op <= LAST_NAMED; op++)
    if (!strcmp(name, op_info[op].name)) return OPERATORS_FAMILY * FAMILY_SIZE + op;
  return builtin_id(module_builtins, name);
}

/* The binding of a metamethod has its operator. */
static int find_binding(const Binding *b) {
  if (!strcmp(b->name, "__eq")) return OPERATORS_FAMILY * FAMILY_SIZE + OP_EQ;
  if (b->name[0] == '_' && b->variant >= 0) return OPERATORS_FAMILY * FAMILY_SIZE + b->variant;
  return find_in_module(b->name);
}

static int find_case(Translator *t, const Case *c) {
  if (c->kind == IS_BUILTIN) return c->id;
  Seen seen = captured_seen(t, c);
  if (seen == SEEN_BINDING) return find_binding(t->reads.at[c->id].guard.binding);
  return seen == SEEN_C_FUNCTION ? find_standard(t->f, t->reads.at[c->id].guard.function) : NONE;
}

bool library_is(Translator *t, Value v, const char *name) {
  int id = v->count == 1 ? find_case(t, v->cases) : NONE;
  return id != NONE && !strcmp(builtin_of(id).name, name);
}

Op library_operator(const Case *c) { return builtin_of(c->id).op; }

const char *library_name(Translator *t, const Guard *guard) {
  if (guard->seen == SEEN_BINDING) return guard->binding->name;
  int id = find_standard(t->f, guard->function);
  return id == NONE ? "[C]" : builtin_of(id).name;
}

Value library_string_method(Translator *t, int name) {
  const char *method = translator_string(t, name).at;
  int id = builtin_id(base_builtins, lua_pushfstring(t->f->L, "string.%s", method));
  lua_pop(t->f->L, 1);
  if (id == NONE)
    translator_refuse(
        t, "'%s' cannot be called inside a function; call it outside, and capture the result",
        method);
  return builtin_value(t, id);
}

Value library_array_method(Translator *t, int name) {
  const char *text = translator_string(t, name).at;
  int id = find_in_module(text);
  if (id != NONE) return builtin_value(t, id);
  Value methods = captured_prelude(t, "arrays", "methods");
  Value method = captured_get(t, methods->cases[0].id, (Key){KEY_NAME, name}, BY_RAW_KEY);
  if (value_must_be(method, KIND(IS_NIL)))
    translator_refuse(
        t, "'%s' cannot be called inside a function; do it outside, and capture the result", text);
  return method;
}

bool library_is_array(Translator *t, int index) {
  Value v = t->stack[index];
  const Case *c = value_case(v, IS_VIRTUAL);
  if (value_sorts(t, v) & SORT_ARRAY) return true;
  if (!c) return false;
  c = value_case(object_field(t, c, key_hidden(METATABLE)), IS_CAPTURED);
  return c && t->reads.at[c->id].internal;
}

int library_delegate(Arguments *a, const char *part, const char *name, int first) {
  Translator *t = a->t;
  int slot = t->top;
  stack_push(t, captured_prelude(t, part, name));
  for (int s = first; s < slot; s++) stack_push(t, t->stack[s]);
  call_value(t, slot, MANY, PLAIN_CALL);
  return t->top - slot;
}

static _Noreturn void refuse_unknown(Translator *t, const Case *c) {
  translator_refuse(
      t,
      "'%s' cannot be called inside a function, which has no I/O, coroutines or other "
      "C functions; call it outside, and capture the result",
      captured_name(t, c->id));
}

void library_call(Translator *t, int slot, int wanted) {
  const Case *c = t->stack[slot]->cases;
  int id = find_case(t, c);
  if (id == NONE && captured_seen(t, c) != SEEN_BINDING) refuse_unknown(t, c);
  if (t->program && captured_seen(t, c) == SEEN_BINDING &&
      binding_call(t, slot, wanted, id == NONE ? NULL : (Builtin[]){builtin_of(id)}))
    return;
  if (id == NONE) {
    t->stack[slot] =
        library_array_method(t, translator_name(t, t->reads.at[c->id].guard.binding->name));
    call_value(t, slot, wanted, PLAIN_CALL);
    return;
  }
  Builtin b = builtin_of(id);
  Arguments a = {t, b.name, b.op, slot + 1, t->top - slot - 1, wanted};
  if (b.hint) translator_refuse(t, "'%s' cannot be called inside a function; %s", b.name, b.hint);
  if (a.count < b.least)
    translator_refuse(t, "%s needs %d argument%s, and has %d", b.name, b.least,
                      b.least == 1 ? "" : "s", a.count);
  if (!b.variadic) call_adjust(t, a.first, a.count);
  int results = b.body ? b.body(&a) : library_delegate(&a, "tables", b.name, a.first);
  if (!t->alive) return;
  for (int k = 0; k < results; k++) t->stack[slot + k] = t->stack[t->top - results + k];
  t->top = slot + results;
}
