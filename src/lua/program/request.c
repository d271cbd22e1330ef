/*
** Calls of the library from a program. The operands go on the heap's stack, with a block for each
** virtual object among them (protocol.h), and the results come back in the same place.
*/
#include <string.h>

#include "lua/program/program.h"

/* The objects that the operands reach, and the offset of each one's block. */
typedef struct Passing {
  State objects;
  int *offsets;
  int sp, first;
} Passing;

static int stack_pointer(const Translator *t) { return t->stack[SLOT_SP]->cases[0].payload; }

static int block_words(Translator *t, const Object *o) {
  switch (o->class->form) {
  case FORM_TABLE: return 1 + 2 * o->count;
  case FORM_CLOSURE: return 2 + o->count;
  case FORM_BOX: return 2;
  case FORM_ARRAY: return VIEW_SIZES + 2 * o->class->array.rank;
  case FORM_EXPRESSION: return 2 + (ARRAY_SIZES - ARRAY_OPERANDS);
  default:
    translator_refuse(t, "a string that is built at run time can only be an error's message");
  }
}

static void put_value(Translator *t, const Passing *p, int offset, Value v) {
  Cases cases;
  for (cases.count = 0; cases.count < v->count; cases.count++) {
    Case *c = &cases.at[cases.count];
    *c = v->cases[cases.count];
    for (int n = 0; c->kind == IS_VIRTUAL; n++)
      if (p->objects.objects[n]->id == c->id)
        *c = (Case){IS_HEAP, 0, c->when, emit_add(t, p->sp, p->offsets[n]), c->class};
  }
  memory_encode(t, emit_add(t, p->sp, offset), value_new(t, cases.at, cases.count));
}

static void put_word(Translator *t, int address, int word) { memory_poke(t, address, NONE, word); }

static void put_header(Translator *t, int address, int class, int size) {
  put_word(t, address, emit_integer(t, size | (int64_t) class << CLASS_SHIFT));
}

static void put_view(Translator *t, const Object *o, int address, int fate) {
  Value array = value_of(t, (Case){IS_VIRTUAL, o->id, .class = o->class});
  int rank = o->class->array.rank;
  put_header(t, address, PASSED_VIEW, block_words(t, o));
  put_word(t, emit_add(t, address, VIEW_OWNER), descriptor_part(t, array, ARRAY_OWNER));
  put_word(t, emit_add(t, address, VIEW_FATE), fate);
  int whole = value_is(t, object_get(t, o, key_hidden(ARRAY_WHOLE)), KIND(IS_TRUE));
  put_word(t, emit_add(t, address, VIEW_WHOLE), emit_convert(t, whole, I64));
  if (whole == YES) return;
  put_word(t, emit_add(t, address, VIEW_RANK), emit_integer(t, rank));
  put_word(t, emit_add(t, address, VIEW_OFFSET), descriptor_part(t, array, ARRAY_OFFSET));
  for (int d = 0; d < rank; d++) {
    put_word(t, emit_add(t, address, VIEW_SIZES + d), descriptor_part(t, array, ARRAY_SIZES + d));
    put_word(t, emit_add(t, address, VIEW_SIZES + rank + d),
             descriptor_part(t, array, ARRAY_STRIDES + d));
  }
}

static void need_words(Translator *t, int words) {
  t->root_words = (int)max64(t->root_words, words);
}

/* It lies beyond the results that a program may be in the midst of giving. */
int request_describe(Translator *t, const Case *view) {
  int address = emit_add(t, stack_pointer(t), MAX_SLOTS);
  need_words(t, MAX_SLOTS + VIEW_SIZES + 2 * MAX_DIMS);
  put_view(t, t->objects[view->id], address, emit_integer(t, FATE_LIVES));
  return address;
}

int request_words(Translator *t, const int *words, int count) {
  int address = emit_add(t, stack_pointer(t), MAX_SLOTS);
  need_words(t, MAX_SLOTS + count);
  for (int k = 0; k < count; k++) put_word(t, emit_add(t, address, k), words[k]);
  return address;
}

int request_array(Translator *t, ArrayKind kind, const int *sizes, int placed, int *start) {
  int words[1 + MAX_DIMS] = {emit_convert(t, placed, I64)};
  memcpy(words + 1, sizes, sizeof *sizes * (size_t)kind.rank);
  int owner = memory_call(t, HOST_NEW, request_words(t, words, 1 + kind.rank),
                          emit_integer(t, descriptor_class(t, kind)->number));
  *start = memory_peek(t, emit_add(t, owner, OWNER_BASE));
  t->allocations++;
  return owner;
}

int request_chunk(Translator *t, Proto *p) {
  lua_State *L = t->f->L;
  char upvalues = (char)p->upvalue_count;
  lua_pushlstring(L, p->header.at, p->header.length);
  lua_pushlstring(L, &upvalues, 1);
  lua_pushlstring(L, p->name.at, p->name.length);
  lua_pushlstring(L, p->dump.at, p->dump.length);
  lua_concat(L, 4);
  int chunk = translator_intern(t, (Bytes){lua_tostring(L, -1), lua_rawlen(L, -1)});
  lua_pop(L, 1);
  return chunk;
}

static void put_object(Translator *t, const Passing *p, const Object *o, int at) {
  static const int classes[] = {[FORM_TABLE] = PASSED_TABLE,
                                [FORM_CLOSURE] = PASSED_CLOSURE,
                                [FORM_BOX] = PASSED_BOX,
                                [FORM_EXPRESSION] = PASSED_EXPRESSION};
  Form form = o->class->form;
  if (form == FORM_ARRAY) {
    put_view(t, o, emit_add(t, p->sp, at), lifetime_fate(t, o, p->first));
    return;
  }
  put_header(t, emit_add(t, p->sp, at), classes[form], block_words(t, o));
  if (form == FORM_CLOSURE)
    put_word(t, emit_add(t, p->sp, at + 1), emit_integer(t, request_chunk(t, o->class->proto)));
  for (int k = 0; k < o->count; k++) {
    Entry e = o->entries[k];
    if (form == FORM_TABLE) {
      put_value(t, p, at + 1 + 2 * k,
                e.key.sort == KEY_HIDDEN ? t->none : table_key_value(t, e.key));
      put_value(t, p, at + 2 + 2 * k, e.value);
    } else if (form != FORM_EXPRESSION) {
      put_value(t, p, at + 1 + (form == FORM_CLOSURE) + (int)e.key.n, e.value);
    } else if (e.key.n < ARRAY_SIZES) {
      put_value(t, p, at + 1 + (int)e.key.n - ARRAY_OPERATOR, e.value);
    }
  }
}

static bool is_shared(const Translator *t, Value v) {
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    Seen seen = captured_seen(t, c);
    if (seen == SEEN_TABLE || seen == SEEN_FUNCTION || c->kind == IS_CELL) return true;
    if (c->kind == IS_HEAP && c->class->form != FORM_OWNER && c->class->form != FORM_STRING)
      return true;
  }
  return false;
}

static void put_operands(Translator *t, LibraryCall *call, int first) {
  Passing p = {state_part(t, first, t->top), NULL, stack_pointer(t), first};
  int words = call->operands = t->top - first;
  p.offsets = ARENA_NEW(&t->arena, int, p.objects.object_count);
  for (int n = 0; n < p.objects.object_count; n++) {
    const Object *o = p.objects.objects[n];
    p.offsets[n] = words;
    words += block_words(t, o);
    for (int k = 0; k < o->count; k++) call->shares |= is_shared(t, o->entries[k].value);
  }
  need_words(t, words + call->results);
  for (int s = first; s < t->top; s++) {
    put_value(t, &p, s - first, t->stack[s]);
    call->shares |= is_shared(t, t->stack[s]);
  }
  for (int n = 0; n < p.objects.object_count; n++)
    put_object(t, &p, p.objects.objects[n], p.offsets[n]);
}

static void emit_call(Translator *t, LibraryCall *call, int first) {
  call->place = translator_where(t);
  put_operands(t, call, first);
  t->calls = ARENA_GROW(&t->arena, LibraryCall *, t->calls, t->call_count);
  t->calls[t->call_count] = call;
  memory_call(t, HOST_LIBRARY, emit_integer(t, t->call_count++), stack_pointer(t));
  t->top = first;
  descriptor_forget(t);
  survey_run(t);
  for (int k = 0; k < call->results && t->alive; k++) {
    stack_push(t, memory_load(t, &(Case){.kind = IS_HEAP}, &call->types[k],
                              emit_add(t, stack_pointer(t), k)));
    t->allocations += value_may_be(*stack_at(t, -1), OBJECTS);
  }
}

/* Its types only grow from pass to pass, like any other slot's. */
static LibraryCall *call_here(Translator *t, Request request) {
  Site *site = translator_visit(t, t->active ? t->active->proto->code + t->active->pc : NULL,
                                HOST_LIBRARY + (int)request);
  if (!site->call) site->call = ARENA_NEW(&t->kept, LibraryCall, 1);
  site->call->request = request;
  return site->call;
}

void request_send(Translator *t, Request request, int first, int wanted) {
  if (request != REQUEST_VALUE) statement_settle(t, first);
  if (!t->alive) return;
  LibraryCall *call = call_here(t, request);
  if (wanted != 0) sample_call(t, call, first, wanted);
  if (t->alive) emit_call(t, call, first);
  if (t->alive) call_adjust(t, first, wanted);
}

/* An expression that is applied here is in a variable, and likely to be carried round. */
static bool is_at_branch_of_loop(const Translator *t) {
  return t->loops > 0 && t->active->proto->code[t->active->pc].target != NONE;
}

void request_send_giving(Translator *t, Request request, int first, const Case *results,
                         int count) {
  LibraryCall *call = ARENA_NEW(&t->kept, LibraryCall, 1);
  *call = (LibraryCall){request, .results = 1, .types = ARENA_NEW(&t->kept, Slot, 1)};
  if (request == REQUEST_VALUE && is_at_branch_of_loop(t)) call->outlook = (Outlook){1, true};
  call->types->count = count;
  call->types->cases =
      memcpy(ARENA_NEW(&t->kept, Case, count), results, sizeof(Case) * (size_t)count);
  emit_call(t, call, first);
  t->top = first + 1;
}

Value request_function(Translator *t, const char *name) {
  int functions = captured_read(t, (Read){.access = BY_METHODS});
  return captured_get(t, functions, (Key){KEY_NAME, translator_name(t, name)}, BY_RAW_KEY);
}

#define MATHS_CASE(op, name)                                                                       \
  case OP_##op: return HOST_##op;

static int maths_routine(Op op) {
  switch (op) {
    LUA_MATHS(MATHS_CASE, MATHS_CASE)
  default: return NONE;
  }
}

/* Lua squares by a product. */
int request_maths(Translator *t, Op op, int a, int b) {
  int routine = maths_routine(op);
  if (routine == NONE) return emit_op(t, op, a, b);
  int squares = op == OP_POW ? emit_op(t, OP_EQ, b, emit_real(t, F64, 2)) : NO;
  if (squares == YES) return emit_op(t, OP_MUL, a, a);
  int bits = memory_call(t, routine, emit_bits(t, a), emit_bits(t, op_info[op].arity == 2 ? b : a));
  int result = emit_from_bits(t, bits, F64);
  return squares == NO ? result : logic_where(t, squares, emit_op(t, OP_MUL, a, a), result);
}
