/*
** The types of a library call's results. The library has many rules for them, and none is repeated
** here: the call is made, while translating, on small samples of its operands. A type never depends
** on an operand's value, but whether the call succeeds does, so several sizes are tried. Where an
** operand is a union, each of its cases is.
**
** If no sample will do, or they disagree, the result may be an opaque array, whose type and rank
** only the run knows. Every use of that is a call of the library, and may give anything plain.
*/
#include <string.h>

#include "base/hash.h"
#include "lua/element.h"
#include "lua/program/program.h"
#include "ops/sparse/sparse.h"

enum {
  MAX_CHOICES = 16,
  MAX_COMBINATIONS = 64,
  MAX_SAMPLE_DEPTH = 8,
  MAX_EXACT = 512,
  MAX_RESULTS = 16
};
enum { PLAIN = KIND(IS_NIL) | BOOLEANS | KIND(IS_INTEGER) | KIND(IS_FLOAT) };
enum { MAX_SAMPLE_ELEMENTS = 1 << 16, GUARDED_DEPTH = 3, SAMPLE_EFFORT = 512 };

/* What stands for what only the run knows. */
typedef struct Trial {
  int size, integer;
  bool exact; /* constants are themselves. If not, only those that are options are */
} Trial;

static const Trial trials[] = {{1, 1, true},  {1, 1, false}, {2, 1, true},
                               {2, 2, true},  {3, 2, true},  {4, 3, true},
                               {2, 2, false}, {16, 2, true}, {MAX_EXACT, 2, true}};

/* The first trial that succeeds may have met a short cut, so one of another size must agree. */
enum { SIZES_WANTED = 2, MOST_OPAQUE_RESULTS = 3 };

typedef struct Sampler {
  Translator *t;
  lua_State *L;
  Trial trial;
  int choices[MAX_CHOICES], limits[MAX_CHOICES]; /* among the cases of unions, in the order met */
  int made;
  int stamp;   /* marks the functions whose captures it has guarded */
  bool unsure; /* the type of the result may depend on more than the samples show */
  bool indirect, offset, opaque; /* some operand is */
  bool failed;
  int depth;
} Sampler;

static int choose(Sampler *s, int count) {
  if (count <= 1 || s->made == MAX_CHOICES) return 0;
  s->limits[s->made] = count;
  return s->choices[s->made++] % count;
}

static bool next_combination(Sampler *s) {
  while (s->made > 0) {
    if (++s->choices[s->made - 1] < s->limits[s->made - 1]) return true;
    s->choices[--s->made] = 0;
  }
  return false;
}

/* A sample that cannot be made fails the trial, and is nil. */
static void call_protected(Sampler *s, int count) {
  if (lua_pcall(s->L, count, 1, 0) == LUA_OK) return;
  s->failed = true;
  lua_pop(s->L, 1);
  lua_pushnil(s->L);
}

/* One of the kinds that stand for an opaque array. */
static ArrayKind choose_kind(Sampler *s) {
  const Type *types[] = {type_of(F64), type_of(I64), type_of(BOOL), type_complex(F64)};
  const Type *type = types[choose(s, COUNT_OF(types))];
  return (ArrayKind){type, .rank = (uint8_t)(1 + choose(s, 3))};
}

static void push_array_sample(Sampler *s, ArrayKind kind) {
  lua_State *L = s->L;
  double elements = 1;
  s->opaque |= !kind.type;
  s->unsure |= kind.format != 0; /* values decide whether the result is sparse too */
  if (!kind.type) kind = choose_kind(s);
  for (int d = 0; d < kind.rank; d++) elements *= s->trial.size;
  s->failed |= elements > MAX_SAMPLE_ELEMENTS;
  s->indirect |= !kind.direct;
  s->offset |= kind.offset;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, trials) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_rawgeti(L, LUA_REGISTRYINDEX, s->t->f->engine->methods_ref);
    run_part(L, "src/lua/program/sample.lua", 1);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, trials);
  }
  push_type(s->t->f, kind.type);
  lua_pushinteger(L, kind.rank);
  lua_pushinteger(L, s->failed ? 1 : s->trial.size);
  lua_pushstring(L, kind.format ? format_names[kind.format] : NULL);
  call_protected(s, 4);
}

static void push_sample(Sampler *s, Value v, bool exact);

static int operate(lua_State *L) {
  Frame *f = lua_touserdata(L, -1);
  Op op = (Op)lua_tointeger(L, -2);
  lua_pop(L, 2);
  protocol_operate(f, op);
  return 1;
}

static Op operator_of(Translator *t, const Case *expression) {
  Value number = object_field(t, expression, key_hidden(ARRAY_OPERATOR));
  return (Op)ins_word(&t->code.at[number->cases[0].payload]).i;
}

/* An expression that has no type yet is sampled through its operands. */
static void push_expression(Sampler *s, const Case *c) {
  Translator *t = s->t;
  Op op = operator_of(t, c);
  lua_pushcfunction(s->L, operate);
  for (int k = 0; k < op_info[op].arity; k++)
    push_sample(s, object_field(t, c, key_hidden(ARRAY_OPERANDS + k)), s->trial.exact);
  lua_pushinteger(s->L, op);
  lua_pushlightuserdata(s->L, t->f);
  call_protected(s, op_info[op].arity + 2);
}

static bool is_written(Translator *t, int table, Key key) {
  const Class *c = survey_class(t, table);
  for (int k = 0; c && k < c->count; k++)
    if (key_equal(c->slots[k]->key, key)) return c->slots[k]->written;
  return false;
}

static void guard_captures(Sampler *s, int read, const Proto *user, int depth);

/* Those under the names that a function uses. */
static void guard_entries(Sampler *s, int table, const Proto *user, int depth) {
  Translator *t = s->t;
  for (const Instruction *i = user->code; i < user->code + user->count; i++) {
    const Constant *k = i->y >= FIRST_CONSTANT ? &user->constants[i->y - FIRST_CONSTANT] : NULL;
    if (!k || k->type != LUA_TSTRING || i->action == DO_COMPARE) continue;
    Key key = {KEY_NAME, translator_intern(t, k->text)};
    s->unsure |= is_written(t, table, key);
    lua_rawgeti(s->L, t->kept.anchor, key.n);
    bool has = lua_rawget(s->L, t->captures->base + table) != LUA_TNIL;
    lua_pop(s->L, 1);
    Read entry = {BY_RAW_KEY, table, key, .name = translator_string(t, (int)key.n)};
    if (has) guard_captures(s, captured_read(t, entry), user, depth - 1);
  }
}

/* What a captured function reads decides the type of a map, so a change in it must be noticed. This
   guards its upvalues and their entries, and finds whether the program itself changes any. */
static void guard_captures(Sampler *s, int read, const Proto *user, int depth) {
  Translator *t = s->t;
  Seen seen = t->reads.at[read].guard.seen;
  s->unsure |= t->reads.at[t->reads.at[read].same_cell].assigned;
  read = t->reads.at[read].same;
  if (seen == SEEN_TABLE && user && depth > 0) guard_entries(s, read, user, depth);
  if (seen != SEEN_FUNCTION || t->notes[read].guarded_in == s->stamp) return;
  const Proto *p = captured_proto(t, read);
  t->notes[read].guarded_in = s->stamp;
  for (int k = 0; k < p->upvalue_count; k++)
    guard_captures(s, captured_read(t, (Read){BY_UPVALUE, read, .number = k}), p, GUARDED_DEPTH);
}

static void push_captured(Sampler *s, int read) {
  guard_captures(s, read, NULL, GUARDED_DEPTH);
  lua_pushvalue(s->L, s->t->captures->base + read);
}

static void set_upvalue(Sampler *s, const Case *closure, int k) {
  Translator *t = s->t;
  Value cells = object_field(t, closure, key_hidden(k));
  if (closure->class->dump.at) cells = closures_cell(t, cells);
  const Case *cell = &cells->cases[choose(s, cells->count)];
  if (cell->kind == IS_CELL && !t->reads.at[t->reads.at[cell->id].same_cell].assigned) {
    guard_captures(s, cell->id, closure->class->proto, GUARDED_DEPTH);
    lua_pushvalue(s->L, t->captures->base + cell->id);
  } else {
    if (cell->kind == IS_CELL) captured_get_upvalue(t, cell->id);
    else stack_push(t, cell->class ? object_field(t, cell, key_hidden(0)) : t->nil);
    Value contents = t->stack[--t->top];
    if (contents->count == 1 && case_matches(contents->cases, closure)) lua_pushvalue(s->L, -1);
    else if (contents->count == 1 && captured_seen(t, contents->cases) == SEEN_TABLE)
      push_captured(s, contents->cases[0].id);
    else push_sample(s, contents, true);
  }
  lua_setupvalue(s->L, -2, k + 1);
}

static void push_closure(Sampler *s, const Case *c) {
  Bytes chunk = translator_string(s->t, request_chunk(s->t, c->class->proto));
  if (luaL_loadbufferx(s->L, chunk.at, chunk.length, "=", "b") != LUA_OK) lua_error(s->L);
  for (int k = 0; k < c->class->proto->upvalue_count; k++) set_upvalue(s, c, k);
}

/* Whether an option can change a result's type in a way that samples would miss: `dims` may add to
   its rank, and `skipnan` makes a NaN of no integers. */
static bool decides_type(Translator *t, Value key, Value v) {
  Key name, constant;
  if (!table_key(t, key, &name) || name.sort != KEY_NAME) return false;
  if (name.n == translator_name(t, "skipnan")) return true;
  return name.n == translator_name(t, "dims") && value_may_be(v, NUMBERS) &&
         !table_key(t, v, &constant);
}

/* Sets an entry of the table at the top of Lua's stack, from that of the table in a slot. */
static void set_entry(Sampler *s, int table, Value key, bool exact) {
  Translator *t = s->t;
  stack_push(t, t->stack[table]);
  stack_push(t, key);
  table_get(t);
  Value v = t->stack[--t->top];
  s->unsure |= decides_type(t, key, v);
  push_sample(s, value_may_be(key, NUMBERS) ? value_only(t, v, ~KIND(IS_NIL)) : v, exact);
  lua_rawset(s->L, -3);
}

/* The length of a list that only the run knows. It may be a shape, and so decide a rank. */
static int choose_length(Sampler *s) {
  int choice = choose(s, 3);
  return choice == 2 ? 0 : s->trial.size + choice;
}

/* Samples stay on the default device, so the option `device` is left out. */
static void push_table(Sampler *s, const Case *c, bool exact) {
  Translator *t = s->t;
  int table = t->top, device = translator_name(t, "device"), shape = translator_name(t, "shape");
  stack_push(t, value_of(t, *c));
  Keys keys = keys_list(t, t->stack[table], true);
  lua_newtable(s->L);
  for (const Key *k = keys.at; k < keys.at + keys.count && t->alive; k++) {
    if (key_equal(*k, (Key){KEY_NAME, translator_name(t, "translate")}))
      translator_refuse(t, "the option translate cannot be given inside a compiled program; call "
                           "the function plainly to debug it");
    s->indirect |= key_equal(*k, (Key){KEY_NAME, device});
    if (key_equal(*k, (Key){KEY_NAME, device})) continue;
    push_sample(s, table_key_value(t, *k), true);
    set_entry(s, table, table_key_value(t, *k), exact || (k->sort == KEY_NAME && k->n != shape));
  }
  int count = keys.indexed && t->alive ? choose_length(s) : 0;
  if (count > 0) {
    lua_pushinteger(s->L, 1);
    set_entry(s, table, value_integer(t, emit_var(t, I64)), exact);
  }
  for (int n = 2; n <= count; n++) { /* all the items are alike */
    lua_rawgeti(s->L, -1, 1);
    lua_rawseti(s->L, -2, n);
  }
  table_metatable(t);
  const Case *metatable = value_case(t->stack[table], IS_CAPTURED);
  if (metatable) lua_pushvalue(s->L, t->captures->base + metatable->id);
  if (metatable) lua_setmetatable(s->L, -2);
  t->top = table;
}

static void push_number(Sampler *s, const Case *c, bool exact) {
  const Ins *ins = &s->t->code.at[c->payload];
  Word w = ins_word(ins);
  exact &= ins->op == OP_CONST;
  if (c->kind != IS_INTEGER)
    lua_pushnumber(s->L, exact && ins->type == F64 ? w.f64 : s->trial.integer);
  else
    lua_pushinteger(s->L, exact && w.i >= -MAX_EXACT && w.i <= MAX_EXACT ? w.i : s->trial.integer);
}

static void push_case(Sampler *s, const Case *c, bool exact) {
  Translator *t = s->t;
  Sort sort = case_sort(t, c);
  if (sort == SORT_STRING && c->class && !t->spells) {
    t->spells = true; /* it may be the name of a type */
    survey_purge(t);
  }
  if (sort == SORT_NUMBER) push_number(s, c, exact);
  else if (sort == SORT_BOOLEAN) lua_pushboolean(s->L, c->kind == IS_TRUE);
  else if (c->kind == IS_STRING) lua_rawgeti(s->L, t->kept.anchor, c->id);
  else if (sort == SORT_STRING) lua_pushliteral(s->L, "");
  else if (sort == SORT_TABLE) push_table(s, c, exact);
  else if (c->kind == IS_CAPTURED) push_captured(s, c->id);
  else if (sort == SORT_FUNCTION && c->class) push_closure(s, c);
  else if (sort != SORT_ARRAY) lua_pushnil(s->L);
  else if (c->class->form == FORM_EXPRESSION && !c->class->array.direct) push_expression(s, c);
  else push_array_sample(s, c->class->array);
}

static void push_sample(Sampler *s, Value v, bool exact) {
  luaL_checkstack(s->L, READ_ROOM, NULL);
  translator_spend(s->t, MAX_CHOICES);
  if (++s->depth > MAX_SAMPLE_DEPTH || !s->t->alive) lua_pushnil(s->L);
  else push_case(s, &v->cases[choose(s, v->count)], exact);
  s->depth--;
}

static int run_request(lua_State *L) {
  Request request = (Request)lua_tointeger(L, -1);
  lua_pop(L, 1);
  protocol_request(L, request, 1);
  return lua_gettop(L);
}

static void admit_kind(Translator *t, Slot *slot, ArrayKind kind) {
  slot_admit(t, slot, &(Case){IS_HEAP, .class = descriptor_class(t, kind)});
}

static bool has_other_rank(const Slot *slot, int rank) {
  for (const Case *c = slot->cases; c < slot->cases + slot->count; c++)
    if (is_array_class(c->class) && c->class->array.type && c->class->array.rank != rank)
      return true;
  return false;
}

/* Whether a view has strides depends on the layout that it is of. */
static void admit_array(Sampler *s, Slot *slot, const Array *x, const char *name) {
  ArrayKind kind = protocol_array_kind(x, s->t->reads.on_cpu);
  bool varies = s->opaque || has_other_rank(slot, kind.rank);
  if (varies || s->unsure) admit_kind(s->t, slot, (ArrayKind){0});
  if (varies) return;
  admit_kind(s->t, slot, kind);
  kind.offset = is_reachable(kind) && (s->offset || !strcmp(name, "offset"));
  kind.direct = false;
  if (kind.offset) admit_kind(s->t, slot, kind);
  kind.offset = false;
  if (s->indirect || !strcmp(name, "reshape") || !strcmp(name, "reinterpret"))
    admit_kind(s->t, slot, kind);
}

static void admit_text(Translator *t, Slot *slot, const char *text) {
  slot_admit(t, slot, &(Case){IS_STRING, .id = translator_name(t, text)});
}

static void admit_kinds(Translator *t, Slot *slot, Kinds kinds) {
  for (Kind kind = IS_NIL; kind <= IS_NONE; kind++)
    if (kinds & KIND(kind)) slot_admit(t, slot, &(Case){.kind = kind});
}

/* A search may find nothing, as may an index, which has no name. An array may live nowhere. */
static void admit_result(Sampler *s, Slot *slot, int index, const char *name) {
  Translator *t = s->t;
  const Array *x = engine_handle(s->L, t->f->engine, index);
  if (x) {
    admit_array(s, slot, x, name);
  } else if (!strcmp(name, "device")) {
    admit_kinds(t, slot, KIND(IS_NIL));
    admit_text(t, slot, device_cpu(t->f->cx)->id);
    admit_text(t, slot, device_default(t->f->cx)->id);
  } else if (lua_type(s->L, index) == LUA_TSTRING) {
    admit_text(t, slot, lua_tostring(s->L, index));
    for (Scalar k = BOOL; s->opaque && k < SCALARS; k++) admit_text(t, slot, scalar_names[k]);
  } else {
    if (lua_isboolean(s->L, index)) admit_kinds(t, slot, BOOLEANS);
    if (lua_isnil(s->L, index)) admit_kinds(t, slot, KIND(IS_INTEGER));
    if (lua_type(s->L, index) == LUA_TNUMBER || !*name) admit_kinds(t, slot, KIND(IS_NIL));
    if (s->opaque || s->unsure) admit_kinds(t, slot, PLAIN);
    lua_pushvalue(s->L, index);
    survey_value(t, slot, true);
  }
}

static void expect_results(Translator *t, LibraryCall *call, int count) {
  if (!call->types) call->types = ARENA_NEW(&t->kept, Slot, MAX_RESULTS);
  call->results = (int)clamp64(count, call->results, MAX_RESULTS);
  for (int k = count; k < call->results; k++) admit_kinds(t, &call->types[k], KIND(IS_NONE));
}

/* They are at the top of Lua's stack. */
static void admit_results(Sampler *s, LibraryCall *call, int count, const char *name) {
  expect_results(s->t, call, count);
  for (int k = 0; k < count && k < call->results; k++)
    admit_result(s, &call->types[k], k - count, name);
}

static void admit_anything(Translator *t, LibraryCall *call, int wanted) {
  expect_results(t, call, wanted == MANY ? MOST_OPAQUE_RESULTS : wanted);
  for (int k = 0; k < call->results; k++) {
    admit_kind(t, &call->types[k], (ArrayKind){0});
    if (call->request != REQUEST_VALUE) admit_kinds(t, &call->types[k], PLAIN | KIND(IS_NONE));
  }
}

static const char *binding_name(const Translator *t, Value callee) {
  const Case *c = callee->cases;
  return captured_seen(t, c) == SEEN_BINDING ? t->reads.at[c->id].guard.binding->name : "";
}

/* Tries each combination of cases, and tells whether any gave more than a nil, which may only mean
   that the sample was too small. If there are too many, those that are left may give anything. */
static bool try_all(Sampler *s, LibraryCall *call, int first) {
  Translator *t = s->t;
  bool succeeded = false;
  int end = t->top, combinations = 0;
  do {
    int above = lua_gettop(s->L) - t->reads.count, count = 1;
    s->made = 0;
    s->failed = false;
    translator_spend(t, SAMPLE_EFFORT);
    lua_pushcfunction(s->L, run_request);
    for (int slot = first; slot < end; slot++, count++)
      push_sample(s, t->stack[slot], s->trial.exact);
    lua_pushinteger(s->L, call->request);
    if (!s->failed && t->alive && lua_pcall(s->L, count, LUA_MULTRET, 0) == LUA_OK) {
      admit_results(s, call, lua_gettop(s->L) - t->reads.count - above,
                    binding_name(t, t->stack[first]));
      succeeded |= !lua_isnil(s->L, above + t->reads.count + 1);
    }
    lua_settop(s->L, above + t->reads.count);
  } while (t->alive && next_combination(s) && ++combinations < MAX_COMBINATIONS);
  if (combinations == MAX_COMBINATIONS) admit_anything(t, call, (int)max64(call->results, 1));
  return succeeded;
}

/* Mixes into a digest all that the samples of a value go by. It fails for a table or a function,
   which must be looked into again. */
static bool digest_value(Translator *t, Value v, uint64_t *digest) {
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    Sort sort = case_sort(t, c);
    uint64_t facts[] = {(uint64_t)v->count, sort, c->kind, 0, 0};
    if (sort == SORT_NUMBER && code_is_const(&t->code, c->payload)) {
      facts[3] = 1 + t->code.at[c->payload].type;
      facts[4] = ins_word(&t->code.at[c->payload]).u;
    } else if (is_array_class(c->class)) {
      facts[3] = (uint64_t)descriptor_class(t, c->class->array)->number;
    } else if (c->kind == IS_STRING || captured_seen(t, c) == SEEN_BINDING) {
      facts[3] = (uint64_t)c->id;
    } else if (!(sort & (SORT_NUMBER | SORT_BOOLEAN | SORT_NIL))) {
      return false;
    }
    bool is_untyped = c->class && c->class->form == FORM_EXPRESSION && !c->class->array.direct;
    if (is_untyped) facts[4] = 1 + operator_of(t, c);
    *digest = hash_bytes(facts, sizeof facts, *digest);
    for (int k = 0; is_untyped && k < op_info[operator_of(t, c)].arity; k++)
      if (!digest_value(t, object_field(t, c, key_hidden(ARRAY_OPERANDS + k)), digest))
        return false;
  }
  return true;
}

/* Of the operands from a slot on; or 0. */
static uint64_t digest_operands(Translator *t, int first, int wanted) {
  uint64_t digest = (uint64_t)wanted;
  for (int slot = first; slot < t->top; slot++)
    if (!digest_value(t, t->stack[slot], &digest)) return 0;
  return digest;
}

/* The loads that looking into the operands makes are in a part of the code that no run reaches. A
   call that no sample suits waits until all else has settled, as its operands may yet widen. Then
   all such calls give up in one pass. */
void sample_call(Translator *t, LibraryCall *call, int first, int wanted) {
  int epoch = t->epoch, size = 0, sizes = 0;
  uint64_t digest = digest_operands(t, first, wanted);
  if (digest && digest == call->sampled) return;
  Edge *real = path_fork(t, NO);
  emit_label(t, emit_target(t));
  t->alive = true;
  t->unborn = false;
  captured_read(t, (Read){.access = BY_COMPLEX});
  for (const Trial *trial = trials; trial < trials + COUNT_OF(trials) && t->alive; trial++) {
    bool is_dear = trial->size == MAX_EXACT;
    if (trial->size == size || sizes == SIZES_WANTED || (sizes && is_dear)) continue;
    if (!try_all(&(Sampler){t, t->f->L, .trial = *trial, .stamp = (int)t->effort}, call, first))
      continue;
    size = trial->size;
    sizes++;
  }
  bool gives_up = !sizes && t->alive && (!t->unsettled || t->gave_up_in == t->pass);
  if (gives_up) {
    t->gave_up_in = t->pass;
    admit_anything(t, call, wanted);
  }
  if (t->alive && t->epoch == epoch && (sizes || gives_up)) call->sampled = digest;
  translator_check(t, NO, "unreachable");
  join_edges(t, real);
  t->alive = t->epoch == epoch;
}
