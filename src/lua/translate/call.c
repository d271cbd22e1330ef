/* Calls. A function that is written in Lua is inlined. */
#include <string.h>

#include "lua/program/program.h"

void call_adjust(Translator *t, int slot, int wanted) {
  if (wanted == MANY) return;
  stack_resize(t, slot + wanted);
  for (int s = slot; s < t->top; s++) t->stack[s] = value_given(t, t->stack[s]);
}

/* The parameters of a vararg function move to above the varargs, as they do in Lua. */
static void open_frame(Translator *t, Activation *a) {
  const Proto *p = a->proto;
  int first = a->slot + 1;
  a->varargs = (int)max64(t->top - first - p->params, 0);
  a->base = a->varargs ? t->top : first;
  for (int s = first; a->varargs && s < first + p->params; s++) {
    stack_push(t, t->stack[s]);
    t->stack[s] = t->nil;
  }
  call_adjust(t, a->base, p->params);
  stack_resize(t, a->base + p->registers);
}

void call_inline(Translator *t, Activation *a) {
  Site *outer = t->site;
  a->labels = ARENA_NEW(&t->arena, Label, 2 * a->proto->count);
  a->latches = a->labels + a->proto->count;
  open_frame(t, a);
  t->active = a;
  t->site = a->site;
  run_range(t, 0, a->proto->count - 1);
  t->active = a->caller;
  t->site = outer;
}

typedef struct CallRequest {
  int wanted;
  CallKind kind;
} CallRequest;

static void call_lua(Translator *t, int slot, Proto *p, const CallRequest *r) {
  if (!p->vararg) call_adjust(t, slot + 1, p->params);
  Activation *repeated = recursion_find(t, slot, p), *caller = t->active;
  if (repeated) {
    recursion_call(t, repeated, slot, r->kind != PLAIN_CALL);
    call_adjust(t, slot, r->wanted);
    return;
  }
  if (caller && caller->depth == MAX_CALLS)
    translator_refuse(t, "calls nest more than %d deep; use fewer layers of helpers", MAX_CALLS);
  Activation a = {caller, p, translator_visit(t, p, caller ? caller->pc : 0), .slot = slot};
  a.depth = caller ? caller->depth + 1 : 1;
  a.wanted = r->wanted;
  a.returned = MANY;
  a.tail = r->kind != PLAIN_CALL;
  a.final = r->kind == FINAL_CALL && !p->internal;
  a.given_count = t->top - slot;
  a.given = memcpy((void *)ARENA_NEW(&t->arena, Value, a.given_count),
                   (const void *)(t->stack + slot), sizeof(Value) * (size_t)a.given_count);
  if (a.site->recursive) {
    recursion_enter(t, &a);
    call_adjust(t, slot, r->wanted);
  } else {
    call_inline(t, &a);
    path_arrive(t, &a.returns);
  }
}

/* Under busted, `assert` is the module luassert. Called, that does what Lua's does. */
static bool is_luassert(Translator *t, const Case *c) {
  lua_State *L = t->f->L;
  int top = lua_gettop(L);
  bool found = c->kind == IS_CAPTURED &&
               lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE &&
               lua_getfield(L, -1, "luassert") == LUA_TTABLE &&
               lua_rawequal(L, -1, t->captures->base + c->id);
  lua_settop(L, top);
  return found;
}

static void call_table(Translator *t, int slot, const CallRequest *r) {
  meta_field(t, slot, "__call");
  if (!t->alive) return;
  if (is_luassert(t, t->stack[slot]->cases)) {
    t->top--;
    t->stack[slot] = library_builtin(t, base_builtins, "assert");
    call_value(t, slot, r->wanted, r->kind);
    return;
  }
  Value function = *stack_at(t, -1);
  if (!(value_sorts(t, function) & SORT_FUNCTION))
    translator_fault(t, "attempt to call a table, with no __call");
  value_demand(t, -1, SORT_FUNCTION, "call");
  function = *stack_at(t, -1);
  for (int s = t->top - 1; s > slot; s--) t->stack[s] = t->stack[s - 1];
  t->stack[slot] = function;
  call_value(t, slot, r->wanted, r->kind);
}

static void call_case(Translator *t, int slot, void *data) {
  const CallRequest *r = data;
  const Case *c = t->stack[slot]->cases;
  Sort sort = case_sort(t, c);
  if (sort == SORT_TABLE) {
    call_table(t, slot, r);
  } else if (sort == SORT_FUNCTION && c->class) {
    call_lua(t, slot, c->class->proto, r);
  } else if (captured_seen(t, c) == SEEN_FUNCTION) {
    call_lua(t, slot, captured_proto(t, c->id), r);
  } else {
    if (sort == SORT_ARRAY) (t->program ? index_call : element_call)(t, slot);
    else library_call(t, slot, r->wanted);
    if (t->alive) call_adjust(t, slot, r->wanted);
  }
}

void call_value(Translator *t, int slot, int wanted, CallKind kind) {
  if (value_demand(t, slot, SORT_FUNCTION | SORT_TABLE | SORT_ARRAY, "call"))
    path_dispatch(t, slot, call_case, &(CallRequest){wanted, kind});
  if (!t->alive) t->top = slot + (int)max64(wanted, 0);
}
