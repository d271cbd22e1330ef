/* Lua's basic, table and string functions. Those with no body here are in tables.lua. */
#include <string.h>

#include "lua/program/program.h"

/* The most values that unpack gives from a list of unknown length. */
enum { MAX_UNPACKED = 32 };

static int is_given(const Arguments *a, int k) {
  return value_is(a->t, argument(a, k), ~(KIND(IS_NIL) | KIND(IS_NONE)));
}

/* An integer argument that may be left out. */
static int optional_integer(Arguments *a, int k, int otherwise) {
  Translator *t = a->t;
  int given = is_given(a, k);
  if (given == NO) return otherwise;
  stack_push(t, value_choose(t, given, value_only(t, argument(a, k), ~KIND(IS_NIL)),
                             value_integer(t, otherwise)));
  int whole = demand_integer(t, -1, "do arithmetic on");
  t->top--;
  return whole;
}

static bool push_table(Arguments *a, int k) {
  if (!value_demand(a->t, a->first + k, SORT_TABLE, "use as a table")) return false;
  stack_push(a->t, argument(a, k));
  return true;
}

static int base_error(Arguments *a) {
  int64_t level = 1;
  if (!emitted_integer(a->t, optional_integer(a, 1, emit_integer(a->t, 1)), &level)) level = 1;
  if (a->t->program && !(value_sorts(a->t, argument(a, 0)) & (SORT_STRING | SORT_MESSAGE))) {
    request_send(a->t, REQUEST_CALL, a->first - 1, 0);
    translator_check(a->t, NO, "unreachable");
  }
  stack_push(a->t, argument(a, 0));
  if (a->t->alive)
    message_check(a->t, NO, a->t->top - 1, (int)clamp64(level, !a->t->program, MAX_CALLS));
  return 0;
}

static int base_assert(Arguments *a) {
  static const char failed[] = "assertion failed!";
  Translator *t = a->t;
  stack_push(t, is_given(a, 1) == NO ? value_string(t, (Bytes){failed, sizeof failed - 1})
                                     : value_given(t, argument(a, 1)));
  message_check(t, value_is(t, argument(a, 0), ~(FALSY | KIND(IS_NONE))), t->top - 1, 1);
  t->top--;
  return a->count;
}

static int count_arguments(Arguments *a, int first) {
  Translator *t = a->t;
  int count = emit_integer(t, 0);
  for (int k = first; k < a->count; k++)
    count = emit_op(t, OP_ADD, count,
                    emit_convert(t, value_is(t, argument(a, k), ~KIND(IS_NONE)), I64));
  return count;
}

static int select_at_run_time(Arguments *a, int from) {
  Translator *t = a->t;
  int results = a->wanted == MANY ? a->count - 1 : a->wanted;
  for (int k = 0; k < results; k++) {
    stack_push(t, t->none);
    for (int n = 1; n + k < a->count && t->alive; n++) {
      stack_push(t, argument(a, n + k));
      path_choose(t, emit_op(t, OP_NE, from, emit_integer(t, n)));
    }
  }
  return results;
}

static int base_select(Arguments *a) {
  Translator *t = a->t;
  int count = count_arguments(a, 1);
  int64_t first;
  Key key;
  if (table_key(t, argument(a, 0), &key) && key.sort == KEY_NAME &&
      key.n == translator_name(t, "#"))
    return give(a, value_integer(t, count));
  int n = demand_integer(t, a->first, "do arithmetic on"), zero = emit_integer(t, 0);
  int from =
      logic_where(t, emit_op(t, OP_LT, n, zero), emit_op(t, OP_ADD, n, emit_add(t, count, 1)), n);
  translator_check(t, emit_op(t, OP_GT, from, zero), "the index of select is out of range");
  if (!emitted_integer(t, from, &first)) return select_at_run_time(a, from);
  return (int)(a->count - clamp64(first, 1, a->count));
}

static int base_ipairs(Arguments *a) {
  value_demand(a->t, a->first, SORT_TABLE | SORT_ARRAY, "run ipairs over");
  give(a, library_builtin(a->t, base_builtins, "ipairs_step"));
  give(a, argument(a, 0));
  return 2 + give(a, value_integer(a->t, emit_integer(a->t, 0)));
}

/* An array raises past its end, so it goes by its length. */
static int ipairs_step(Arguments *a) {
  Translator *t = a->t;
  Value index =
      value_integer(t, emit_add(t, demand_integer(t, a->first + 1, "do arithmetic on"), 1));
  int top = t->top;
  Label done = {0};
  Edge *beyond = NULL;
  t->stack[a->first + 1] = index;
  if (library_is_array(t, a->first)) {
    stack_push(t, argument(a, 0));
    meta_length(t);
    Value length = t->stack[--t->top];
    if (t->alive) beyond = path_fork(t, number_compare(t, OP_LE, argument(a, 1), length));
  }
  stack_push(t, argument(a, 0));
  stack_push(t, argument(a, 1));
  meta_get(t);
  if (path_switch(t, &done, beyond)) stack_push(t, t->nil);
  path_arrive(t, &done);
  if (!t->alive) return 0;
  Value item = t->stack[top];
  stack_give(t, top, value_choose(t, value_is(t, item, KIND(IS_NIL)), t->nil, argument(a, 1)));
  return 1 + give(a, value_only(t, item, ~KIND(IS_NIL)));
}

static int base_pairs(Arguments *a) {
  Translator *t = a->t;
  int top = t->top;
  Label done = {0};
  if (library_is_array(t, a->first)) return base_ipairs(a);
  if (!value_demand(t, a->first, SORT_TABLE, "run pairs over")) return 0;
  meta_field(t, a->first, "__pairs");
  Edge *plain = path_split(t, top, ~SORT_NIL);
  if (t->alive) {
    stack_push(t, argument(a, 0));
    call_value(t, top, 3, PLAIN_CALL);
  }
  if (path_switch(t, &done, plain)) {
    stack_give(t, top, library_builtin(t, base_builtins, "next"));
    give(a, argument(a, 0));
    give(a, t->nil);
  }
  path_arrive(t, &done);
  return 3;
}

static int base_next(Arguments *a) {
  if (!push_table(a, 0)) return 0;
  stack_push(a->t, argument(a, 1));
  keys_next(a->t);
  return 2;
}

static int base_type(Arguments *a) {
  static const struct {
    unsigned sorts;
    const char *name;
  } types[] = {{SORT_NIL, "nil"},
               {SORT_BOOLEAN, "boolean"},
               {SORT_NUMBER, "number"},
               {SORT_STRING | SORT_MESSAGE, "string"},
               {SORT_TABLE, "table"},
               {SORT_FUNCTION, "function"},
               {SORT_ARRAY | SORT_USERDATA | SORT_OTHER, "userdata"}};
  Translator *t = a->t;
  Case cases[COUNT_OF(types)];
  int count = 0;
  bool is_array = argument(a, 0)->count == 1 && library_is_array(t, a->first);
  for (int k = 0; k < COUNT_OF(types); k++) {
    int when = is_array ? (types[k].sorts & SORT_ARRAY ? YES : NO)
                        : value_is_sort(t, argument(a, 0), types[k].sorts);
    if (when != NO)
      cases[count++] = (Case){IS_STRING, translator_name(t, types[k].name), .when = when};
  }
  return give(a, value_new(t, cases, count));
}

static int base_tostring(Arguments *a) {
  stack_push(a->t, argument(a, 0));
  message_tostring(a->t);
  return 1;
}

static int base_tonumber(Arguments *a) {
  Translator *t = a->t;
  if (a->count > 1) return string_on_constants(a);
  Label done = {0};
  Edge *others = path_split(t, a->first, SORT_STRING | SORT_MESSAGE);
  if (t->alive) string_on_constants(a);
  if (path_switch(t, &done, others)) {
    Value v = argument(a, 0);
    give(a, value_choose(t, value_is(t, v, NUMBERS), value_only(t, v, NUMBERS), t->nil));
  }
  path_arrive(t, &done);
  return 1;
}

static void set_metatable_of(Translator *t, int table, void *data) {
  const Case *c = t->stack[table]->cases;
  (void)data;
  if (c->kind == IS_CAPTURED && t->program) scratch_claim(t, c->id);
  else if (c->kind == IS_CAPTURED || c->kind == IS_IMPORTED)
    translator_refuse(t, "attempt to set the metatable of a captured table; set it outside");
  else object_set_field(t, key_hidden(METATABLE));
}

static int base_setmetatable(Arguments *a) {
  Translator *t = a->t;
  if (!value_demand(t, a->first + 1, SORT_TABLE | SORT_NIL, "use as a metatable") ||
      !push_table(a, 0))
    return 0;
  meta_field(t, -1, "__metatable");
  if (t->alive)
    translator_check(t, value_is(t, *stack_at(t, -1), KIND(IS_NIL)),
                     "cannot change a protected metatable");
  if (!t->alive) return 0;
  t->top--;
  stack_push(t, argument(a, 1));
  path_dispatch(t, -2, set_metatable_of, NULL);
  return give(a, argument(a, 0));
}

static int base_getmetatable(Arguments *a) {
  Translator *t = a->t;
  meta_field(t, a->first, "__metatable");
  stack_push(t, argument(a, 0));
  table_metatable(t);
  if (t->alive) path_choose(t, value_is(t, *stack_at(t, -2), ~KIND(IS_NIL)));
  return 1;
}

static int base_rawget(Arguments *a) {
  if (!push_table(a, 0)) return 0;
  stack_push(a->t, argument(a, 1));
  table_get(a->t);
  return 1;
}

static int base_rawset(Arguments *a) {
  if (!push_table(a, 0)) return 0;
  stack_push(a->t, argument(a, 1));
  stack_push(a->t, argument(a, 2));
  table_set(a->t);
  return give(a, argument(a, 0));
}

static int base_rawequal(Arguments *a) {
  return give(a, value_boolean(a->t, value_raw_equal(a->t, argument(a, 0), argument(a, 1))));
}

static int base_rawlen(Arguments *a) {
  bool is_string = value_sorts(a->t, argument(a, 0)) == SORT_STRING;
  if (is_string) stack_push(a->t, argument(a, 0));
  if (is_string) meta_length(a->t);
  else if (push_table(a, 0)) table_length(a->t);
  return 1;
}

static int string_len(Arguments *a) {
  return value_demand(a->t, a->first, SORT_STRING, "get the length of") ? base_rawlen(a) : 0;
}

/* A captured list that is unpacked has a kernel for each length. */
static int unpacked_length(Arguments *a) {
  Translator *t = a->t;
  const Case *c = argument(a, 0)->cases;
  if (argument(a, 0)->count == 1 && captured_seen(t, c) == SEEN_TABLE)
    captured_exact(t, captured_read(t, (Read){BY_LENGTH, .from = c->id}));
  stack_push(t, argument(a, 0));
  meta_length(t);
  int length = demand_integer(t, -1, "do arithmetic on");
  t->top--;
  return length;
}

/* The most that a whole table can give, or NONE. */
static int most_items(Arguments *a) {
  Translator *t = a->t;
  if (value_sorts(t, argument(a, 0)) != SORT_TABLE || is_given(a, 1) != NO || is_given(a, 2) != NO)
    return NONE;
  meta_field(t, a->first, "__len");
  if (!value_must_be(t->stack[--t->top], KIND(IS_NIL)) || !t->alive) return NONE;
  Keys keys = keys_list(t, argument(a, 0), true);
  return keys.indexed ? NONE : keys.count;
}

/* The instruction that takes the results of this call, as the last of its own operands. */
static const Instruction *receiver_of(const Arguments *a) {
  const Activation *frame = a->t->active;
  const Instruction *i = frame ? &frame->proto->code[frame->pc] : NULL;
  if (!i || i->action != DO_CALL || i->sense || frame->base + i->x != a->first - 1) return NULL;
  return i[1].count == MANY ? &i[1] : NULL;
}

/* Where the results are only to be copied to a list, or to give their least or greatest, a loop
   does that for any number of them. Returns how many are left to give, or NONE. */
static int unpack_by_loop(Arguments *a, int first, int last) {
  Translator *t = a->t;
  const Instruction *next = receiver_of(a);
  if (!next) return NONE;
  int top = t->top, operands = t->active->base + next->first, before = a->first - 1 - operands;
  Value receiver = t->stack[operands - 1];
  bool chooses = next->action == DO_CALL && before == 0 &&
                 (library_is(t, receiver, "math.min") || library_is(t, receiver, "math.max"));
  if (!chooses && next->action != DO_LIST) return NONE;
  if (chooses) stack_push(t, receiver);
  stack_push(t, argument(a, 0));
  stack_push(t, value_integer(t, first));
  stack_push(t, value_integer(t, last));
  if (chooses) return library_delegate(a, "tables", "extreme", top);
  stack_push(t, value_integer(t, emit_integer(t, next->n + before + 1)));
  stack_push(t, receiver);
  library_delegate(a, "tables", "table.move", top);
  return 0;
}

static int table_unpack(Arguments *a) {
  Translator *t = a->t;
  int first = optional_integer(a, 1, emit_integer(t, 1));
  int last = optional_integer(a, 2, is_given(a, 2) == YES ? NO : unpacked_length(a));
  if (!t->alive) return 0;
  int count = emit_add(t, emit_op(t, OP_SUB, last, first), 1), most = a->wanted;
  int64_t low, high;
  if (emitted_range(t, count, &low, &high) && high <= MAX_SLOTS) most = (int)max64(high, 0);
  if (most == MANY) most = most_items(a);
  if (most == NONE) {
    int left = t->alive ? unpack_by_loop(a, first, last) : 0;
    if (left != NONE) return left;
    most = MAX_UNPACKED;
    translator_check(t, emit_op(t, OP_LE, count, emit_integer(t, most)),
                     "table.unpack gives at most %d values here; loop over the list instead", most);
  }
  for (int k = 0; k < most && t->alive; k++) {
    Label done = {0};
    Edge *beyond = path_fork(t, emit_op(t, OP_GT, count, emit_integer(t, k)));
    stack_push(t, argument(a, 0));
    stack_push(t, value_integer(t, emit_add(t, first, k)));
    meta_get(t);
    if (path_switch(t, &done, beyond)) stack_push(t, t->none);
    path_arrive(t, &done);
  }
  return most;
}

#define REFUSED(called, why)                                                                       \
  { called, .hint = why }

const Builtin base_builtins[] = {
    {"error", .body = base_error},
    {"assert", base_assert, 1, .variadic = true},
    {"select", base_select, 1, .variadic = true},
    {"ipairs", base_ipairs, .least = 1},
    {"ipairs_step", ipairs_step, .least = 2},
    {"pairs", base_pairs, .least = 1},
    {"next", base_next, .least = 1},
    {"type", base_type, .least = 1},
    {"tostring", base_tostring, .least = 1},
    {"tonumber", base_tonumber, .least = 1},
    {"setmetatable", base_setmetatable, .least = 2},
    {"getmetatable", base_getmetatable, .least = 1},
    {"rawget", base_rawget, .least = 2},
    {"rawset", base_rawset, .least = 3},
    {"rawequal", base_rawequal, .least = 2},
    {"rawlen", base_rawlen, .least = 1},
    {"table.unpack", table_unpack, .least = 1},
    {"table.pack", .variadic = true},
    {"table.insert", .least = 2, .variadic = true},
    {"table.remove", .least = 1},
    {"table.move", .least = 4},
    {"table.sort", .least = 1},
    {"string.len", string_len, .least = 1},
    {"string.byte", .least = 1},
    {"string.format", string_format, .least = 1},
    {"string.sub", string_on_constants, .least = 2},
    {"string.upper", string_on_constants, .least = 1},
    {"string.lower", string_on_constants, .least = 1},
    {"string.reverse", string_on_constants, .least = 1},
    {"string.rep", string_on_constants, .least = 2},
    {"string.char", string_on_constants, .least = 0},
    {"string.find", string_on_constants, .least = 2},
    {"string.match", string_on_constants, .least = 2},
    {"string.gmatch", string_gmatch, .least = 2},
    {"string.gsub", string_on_constants, .least = 3},
    {"string.pack", string_on_constants, .least = 1},
    {"string.unpack", string_on_constants, .least = 2},
    REFUSED("table.concat", "no kernel makes a string; build an error's message with .."),
    REFUSED("print", "there is no I/O here. To debug, pass translate = false, which runs the "
                     "function in plain Lua, or leave out pn.compile"),
    REFUSED("pcall", "an error cannot be caught here, so test for its cause, or return nil"),
    REFUSED("xpcall", "an error cannot be caught here, so test for its cause, or return nil"),
    {0}};
