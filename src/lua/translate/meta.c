/* Lua's operations as the language defines them:
   the raw one where it applies, else a metamethod. */
#include "lua/program/program.h"

enum { MAX_CHAIN = 24, HAS_METAMETHODS = SORT_TABLE | SORT_ARRAY };
enum { TEXTS = SORT_STRING | SORT_NUMBER | SORT_MESSAGE };

static unsigned sorts_at(Translator *t, int index) { return value_sorts(t, *stack_at(t, index)); }

void meta_field(Translator *t, int index, const char *name) {
  Label done = {0};
  int top = t->top;
  stack_push(t, *stack_at(t, index));
  table_metatable(t);
  path_add(&done, path_split(t, top, SORT_TABLE));
  if (t->alive) {
    stack_push(t, value_of(t, (Case){IS_STRING, .id = translator_name(t, name)}));
    table_get(t);
  }
  path_arrive(t, &done);
  t->top = top + 1;
}

/* [operands..., function] -> [result], or nothing if none is wanted. */
static void call_on(Translator *t, int first, int wanted) {
  Value function = *stack_at(t, -1);
  for (int s = t->top - 1; s > first; s--) t->stack[s] = t->stack[s - 1];
  t->stack[first] = function;
  call_value(t, first, wanted, PLAIN_CALL);
}

static void get_at_depth(Translator *t, int depth);

static bool is_assigned_global(const Translator *t, Key key) {
  for (int k = 0; k < t->global_count; k++)
    if (key_equal(t->globals[k], key)) return true;
  return false;
}

/* Notes a name that is assigned through a proxy, or in the table of globals. */
static void note_global(Translator *t, int object, bool by_proxy) {
  lua_State *L = t->f->L;
  const Case *table = value_case(t->stack[object], IS_CAPTURED);
  Key key;
  if (!table || !table_key(t, t->stack[object + 1], &key)) return;
  if (key.sort != KEY_NAME || is_assigned_global(t, key)) return;
  lua_pushglobaltable(L);
  bool is_global = by_proxy || lua_rawequal(L, -1, t->captures->base + table->id);
  lua_pop(L, 1);
  if (!is_global) return;
  t->globals = ARENA_GROW(&t->work, Key, t->globals, t->global_count);
  t->globals[t->global_count++] = key;
  t->unsettled = true;
}

/* Whether the __index function of a captured table, at the top of the stack, is called when a
   kernel is made. It is not if it might see what has been written since. That of an environment is
   often a framework's, and is taken to see only the globals that are assigned. */
static bool is_asked_ahead(Translator *t, int table, Key key) {
  Value function = *stack_at(t, -1);
  bool in_lua = function->count > 1 || captured_seen(t, function->cases) == SEEN_FUNCTION;
  if (t->reads.at[table].internal) return false;
  if (upvalue_reads_global(t)) return !is_assigned_global(t, key);
  return !t->program && (!in_lua || !scratch_exists(t));
}

static void ask_function(Translator *t, int object) {
  const Case *c = t->stack[object]->cases;
  Key key;
  if (t->stack[object]->count == 1 && c->kind == IS_CAPTURED &&
      table_key(t, t->stack[object + 1], &key) && is_asked_ahead(t, c->id, key))
    stack_give(t, object, captured_get(t, c->id, key, BY_KEY));
  else call_on(t, object, 1);
}

static void get_from_table(Translator *t, int object, int depth) {
  Label done = {0};
  stack_push(t, t->stack[object]);
  stack_push(t, t->stack[object + 1]);
  table_get(t);
  if (t->alive && value_may_be(t->stack[object + 2], KIND(IS_NIL))) {
    meta_field(t, object, "__index");
    int missing = value_is(t, t->stack[object + 2], KIND(IS_NIL));
    int asks = logic_and(t, missing, value_is(t, t->stack[object + 3], ~KIND(IS_NIL)));
    Edge *found = t->alive ? path_fork(t, asks) : NULL;
    if (t->alive) {
      stack_give(t, object + 2, value_only(t, t->stack[object + 3], ~KIND(IS_NIL)));
      Edge *tables = path_split(t, -1, SORT_FUNCTION);
      if (t->alive) ask_function(t, object);
      if (path_switch(t, &done, tables)) {
        t->stack[object] = t->stack[--t->top];
        get_at_depth(t, depth + 1);
      }
    }
    if (!path_switch(t, &done, found)) t->stack[object + 2] = t->stack[object];
  }
  stack_give(t, object, t->stack[object + 2]);
  path_arrive(t, &done);
}

static void get_from_other(Translator *t, int object, void *data) {
  const Case *c = t->stack[object]->cases;
  Sort sort = case_sort(t, c);
  Key key;
  bool known = table_key(t, t->stack[object + 1], &key), named = known && key.sort == KEY_NAME;
  (void)data;
  if (sort == SORT_USERDATA && !known)
    translator_refuse(t, "a userdata can only be indexed with constants; copy it to a table");
  if (sort == SORT_USERDATA) {
    stack_give(t, object, captured_get(t, c->id, key, BY_KEY));
  } else if (sort == SORT_STRING) {
    stack_give(t, object, named ? library_string_method(t, (int)key.n) : t->nil);
  } else if (t->program) {
    index_get(t);
  } else if (named) {
    stack_give(t, object, library_array_method(t, (int)key.n));
  } else if (element_is_key(t, object + 1)) {
    element_get(t);
  } else {
    stack_push(t, captured_prelude(t, "arrays", "index"));
    call_on(t, object, 1);
  }
}

static void get_at_depth(Translator *t, int depth) {
  int object = t->top - 2;
  Label done = {0};
  if (sorts_at(t, object) == SORT_NUMBER &&
      t->code.at[t->stack[object]->cases[0].payload].op == OP_GET)
    translator_fault(t, "attempt to index a number; for an element of a matrix write u(i, j)");
  if (depth == MAX_CHAIN) translator_check(t, NO, "'__index' chain too long; possible loop");
  if (value_demand(t, object, SORT_TABLE | SORT_ARRAY | SORT_STRING | SORT_USERDATA, "index")) {
    Edge *others = path_split(t, object, SORT_TABLE);
    if (t->alive) get_from_table(t, object, depth);
    if (path_switch(t, &done, others)) path_dispatch(t, object, get_from_other, NULL);
    path_arrive(t, &done);
  }
  t->top = object + 1;
}

void meta_get(Translator *t) { get_at_depth(t, 0); }

static void set_at_depth(Translator *t, int depth);

static void set_in_table(Translator *t, int object, int depth) {
  Label done = {0};
  meta_field(t, object, "__newindex");
  if (t->alive && value_may_be(t->stack[object + 3], ~KIND(IS_NIL))) {
    stack_push(t, t->stack[object]);
    stack_push(t, t->stack[object + 1]);
    table_get(t);
    int missing = value_is(t, t->stack[object + 4], KIND(IS_NIL));
    t->top = object + 4;
    int asks = logic_and(t, missing, value_is(t, t->stack[object + 3], ~KIND(IS_NIL)));
    if (asks != NO) note_global(t, object, true);
    Edge *raw = t->alive ? path_fork(t, asks) : NULL;
    Edge *tables = path_split(t, -1, SORT_FUNCTION);
    if (t->alive) call_on(t, object, 0);
    if (path_switch(t, &done, tables)) {
      t->stack[object] = t->stack[--t->top];
      set_at_depth(t, depth + 1);
    }
    path_jump(t, &done);
    path_switch(t, &done, raw);
  }
  t->top = object + 3;
  if (t->alive) note_global(t, object, false);
  if (t->alive) table_set(t);
  path_arrive(t, &done);
}

static void set_in_array(Translator *t, int object, void *data) {
  (void)data;
  if (t->program) {
    index_set(t);
  } else if (element_is_key(t, object + 1) && !library_is_array(t, object + 2)) {
    element_set(t);
  } else {
    stack_push(t, captured_prelude(t, "arrays", "newindex"));
    call_on(t, object, 0);
  }
}

static void set_at_depth(Translator *t, int depth) {
  int object = t->top - 3;
  Label done = {0};
  if (depth == MAX_CHAIN) translator_check(t, NO, "'__newindex' chain too long; possible loop");
  if (value_demand(t, object, SORT_TABLE | SORT_ARRAY, "index")) {
    Edge *arrays = path_split(t, object, SORT_TABLE);
    if (t->alive) set_in_table(t, object, depth);
    if (path_switch(t, &done, arrays)) path_dispatch(t, object, set_in_array, NULL);
    path_arrive(t, &done);
  }
  t->top = object;
}

void meta_set(Translator *t) { set_at_depth(t, 0); }

static void measure_other(Translator *t, int index, void *data) {
  const Case *c = t->stack[index]->cases;
  int length;
  (void)data;
  if (is_array_class(c->class) && !c->class->array.type) {
    meta_field(t, index, "__len");
    call_on(t, index, 1);
    return;
  }
  if (is_array_class(c->class)) length = descriptor_count(t, t->stack[index]);
  else if (case_sort(t, c) == SORT_ARRAY) length = element_size(t, index, 0);
  else if (c->kind == IS_STRING)
    length = emit_integer(t, (int64_t)translator_string(t, c->id).length);
  else length = memory_word(t, c, emit_add(t, c->payload, STRING_LENGTH));
  t->stack[index] = value_integer(t, length);
}

static void measure_table(Translator *t, int object) {
  Label done = {0};
  meta_field(t, object, "__len");
  Edge *raw = path_split(t, -1, ~SORT_NIL);
  if (t->alive) call_on(t, object, 1);
  if (path_switch(t, &done, raw)) {
    t->top = object + 1;
    table_length(t);
  }
  path_arrive(t, &done);
}

void meta_length(Translator *t) {
  int object = t->top - 1;
  Label done = {0};
  if (!value_demand(t, object, SORT_TABLE | SORT_ARRAY | SORT_STRING, "get the length of")) return;
  Edge *others = path_split(t, object, SORT_TABLE);
  if (t->alive) measure_table(t, object);
  if (path_switch(t, &done, others)) path_dispatch(t, object, measure_other, NULL);
  path_arrive(t, &done);
  t->top = object + 1;
}

/* [a, b] -> [a, b, the metamethod of either, or nil] */
static void find_binary(Translator *t, const char *event) {
  int first = t->top - 2;
  Label done = {0};
  meta_field(t, first, event);
  path_add(&done, path_split(t, -1, SORT_NIL));
  if (t->alive) {
    t->top--;
    meta_field(t, first + 1, event);
  }
  path_arrive(t, &done);
  t->top = first + 3;
}

static void call_binary(Translator *t, const char *event, unsigned sorts, const char *use) {
  int first = t->top - 2;
  find_binary(t, event);
  if (!t->alive) return;
  Value culprit = t->stack[sorts_at(t, first) & ~sorts ? first : first + 1];
  const char *what = value_describe(t, value_only_sort(t, culprit, ~sorts));
  int found = value_is(t, *stack_at(t, -1), ~KIND(IS_NIL));
  if (found == NO) translator_fault(t, "attempt to %s %s, with no %s", use, what, event);
  translator_check(t, found, "attempt to %s %s, with no %s", use, what, event);
  if (t->alive) call_on(t, first, 1);
}

/* Parts the path where both operands are of some sorts. Where neither can have a metamethod, that
   is only a check. */
static Edge *split_binary(Translator *t, unsigned sorts, const char *use) {
  int first = t->top - 2;
  if (!((sorts_at(t, first) | sorts_at(t, first + 1)) & HAS_METAMETHODS)) {
    value_demand(t, first, sorts, use);
    value_demand(t, first + 1, sorts, use);
    return NULL;
  }
  Edge *others = path_fork(t, logic_and(t, value_is_sort(t, t->stack[first], sorts),
                                        value_is_sort(t, t->stack[first + 1], sorts)));
  for (int s = first; s < t->top; s++) t->stack[s] = value_only_sort(t, t->stack[s], sorts);
  return others;
}

static const char *event_of(Op op) {
  static const char *const events[] = {
      [OP_ADD] = "__add",   [OP_SUB] = "__sub", [OP_MUL] = "__mul",  [OP_DIV] = "__div",
      [OP_IDIV] = "__idiv", [OP_MOD] = "__mod", [OP_POW] = "__pow",  [OP_NEG] = "__unm",
      [OP_AND] = "__band",  [OP_OR] = "__bor",  [OP_XOR] = "__bxor", [OP_NOT] = "__bnot",
      [OP_SHL] = "__shl",   [OP_SHR] = "__shr", [OP_LT] = "__lt",    [OP_LE] = "__le"};
  return events[op];
}

void meta_operate(Translator *t, Op op) {
  int first = t->top - 2;
  bool bitwise = op_info[op].rule == BITWISE || op_info[op].rule == SHIFTING;
  const char *use = bitwise ? "do bitwise arithmetic on" : "do arithmetic on";
  Label done = {0};
  if (!bitwise && !((sorts_at(t, first) | sorts_at(t, first + 1)) & HAS_METAMETHODS))
    for (int s = first; s < t->top; s++) t->stack[s] = string_coerce(t, t->stack[s]);
  Edge *others = split_binary(t, SORT_NUMBER, use);
  if (t->alive) stack_give(t, first, number_operate(t, op, t->stack[first], t->stack[first + 1]));
  if (path_switch(t, &done, others)) call_binary(t, event_of(op), SORT_NUMBER, use);
  path_arrive(t, &done);
  t->top = first + 1;
}

void meta_concat(Translator *t) {
  int first = t->top - 2;
  Label done = {0};
  Edge *others = split_binary(t, TEXTS, "concatenate");
  if (t->alive) message_concat(t);
  if (path_switch(t, &done, others)) call_binary(t, "__concat", TEXTS, "concatenate");
  path_arrive(t, &done);
  t->top = first + 1;
}

static void give_truth(Translator *t, int index) {
  if (t->alive) stack_give(t, index, value_boolean(t, value_is(t, t->stack[index], ~FALSY)));
}

static void compare_equal(Translator *t) {
  int first = t->top - 2;
  Label done = {0};
  bool tables = sorts_at(t, first) & sorts_at(t, first + 1) & SORT_TABLE;
  if (tables) find_binary(t, "__eq");
  if (!t->alive) return;
  int equal = value_raw_equal(t, t->stack[first], t->stack[first + 1]), asks = NO;
  if (tables) {
    asks = logic_and(t, logic_not(t, equal), value_is(t, *stack_at(t, -1), ~KIND(IS_NIL)));
    for (int s = first; s < first + 2; s++)
      asks = logic_and(t, asks, value_is_sort(t, t->stack[s], SORT_TABLE));
  }
  Edge *settled = asks == NO ? NULL : path_fork(t, asks);
  if (asks != NO && t->alive) {
    call_on(t, first, 1);
    give_truth(t, first);
  }
  if (asks == NO || path_switch(t, &done, settled)) stack_give(t, first, value_boolean(t, equal));
  path_arrive(t, &done);
}

static void swap_operands(Translator *t) {
  Value a = *stack_at(t, -2);
  *stack_at(t, -2) = *stack_at(t, -1);
  *stack_at(t, -1) = a;
}

static int is_less(lua_State *L) { return lua_gettop(L); }

static int compare_by_less(lua_State *L) {
  lua_newtable(L);
  lua_newtable(L);
  lua_pushcfunction(L, is_less);
  lua_setfield(L, -2, "__lt");
  lua_setmetatable(L, -2);
  lua_compare(L, -1, -1, LUA_OPLE);
  return 0;
}

/* A Lua that was built with 5.3's ways, as Debian's is, takes `a <= b` with no __le as
   `not (b < a)`. */
static bool falls_back_to_less(Translator *t) {
  lua_State *L = t->f->L;
  find_binary(t, "__le");
  if (!value_must_be(t->stack[--t->top], KIND(IS_NIL)) || !t->alive) return false;
  lua_pushcfunction(L, compare_by_less);
  if (lua_pcall(L, 0, 0, 0) == LUA_OK) return true;
  lua_pop(L, 1);
  return false;
}

static void compare_by_metamethod(Translator *t, Op op) {
  int first = t->top - 2;
  bool turned = op == OP_LE && falls_back_to_less(t);
  if (turned) swap_operands(t);
  if (t->alive) call_binary(t, turned ? "__lt" : event_of(op), SORT_NUMBER, "compare");
  if (t->alive)
    stack_give(t, first, value_boolean(t, value_is(t, t->stack[first], turned ? FALSY : ~FALSY)));
}

static void compare_order(Translator *t, Op op) {
  int first = t->top - 2;
  Label done = {0};
  if (sorts_at(t, first) & sorts_at(t, first + 1) & SORT_STRING) {
    Edge *rest = path_fork(t, logic_and(t, value_is_sort(t, t->stack[first], SORT_STRING),
                                        value_is_sort(t, t->stack[first + 1], SORT_STRING)));
    int holds = t->alive ? string_compare(t, op, value_only_sort(t, t->stack[first], SORT_STRING),
                                          value_only_sort(t, t->stack[first + 1], SORT_STRING))
                         : NO;
    stack_give(t, first, value_boolean(t, holds));
    if (!path_switch(t, &done, rest)) return;
  }
  Edge *others = split_binary(t, SORT_NUMBER, "compare");
  if (t->alive)
    stack_give(t, first,
               value_boolean(t, number_compare(t, op, t->stack[first], t->stack[first + 1])));
  if (path_switch(t, &done, others)) compare_by_metamethod(t, op);
  path_arrive(t, &done);
}

void meta_compare(Translator *t, Op op) {
  int first = t->top - 2;
  if (op == OP_GT || op == OP_GE) {
    swap_operands(t);
    op = op == OP_GT ? OP_LT : OP_LE;
  }
  if (op == OP_EQ) compare_equal(t);
  else compare_order(t, op);
  t->top = first + 1;
}
