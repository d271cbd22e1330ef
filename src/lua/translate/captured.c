/*
** What the function captures. A value that constant keys lead to is read once, when the function is
** passed: a number becomes a parameter, and anything else is known to the translator. A table that
** the run must look into is imported, with all that the code reaches from it.
*/
#include <string.h>

#include "lua/program/program.h"

static Bytes read_text(Translator *t, const Read *read) {
  lua_State *L = t->f->L;
  if (read->guard.seen == SEEN_STRING)
    return translator_string(t,
                             translator_intern(t, (Bytes){lua_tostring(L, -1), lua_rawlen(L, -1)}));
  if (read->guard.seen != SEEN_FUNCTION) return (Bytes){0};
  size_t length = capture_dump(L, NULL, 0);
  char *dump = arena_alloc(read->internal ? &t->work : &t->kept, length);
  return (Bytes){dump, capture_dump(L, dump, length)};
}

static int take_params(Translator *t, int count) {
  if (t->reads.params + count > MAX_WORDS)
    translator_refuse(t,
                      "the %s captures too many numbers and arrays; put them in a list or an array",
                      t->program ? "program" : "function");
  t->reads.params += count;
  return t->reads.params - count;
}

static int take_arrays(Translator *t, int count) {
  if (t->reads.arrays + count > MAX_CAPTURED)
    translator_refuse(t,
                      "the function captures more than %d arrays; join some with pn.zip or pn.cat",
                      MAX_CAPTURED);
  t->reads.arrays += count;
  return t->reads.arrays - count;
}

static void take_argument(Translator *t, Read *read) {
  Seen seen = read->guard.seen;
  read->param = read->array = NONE;
  if (seen == SEEN_ARRAY && !t->program) read->array = take_arrays(t, 1);
  if (read->internal || (seen != SEEN_INTEGER && seen != SEEN_FLOAT)) return;
  if (++t->numbers > MAX_NUMBERS && !t->program)
    translator_refuse(t, "the function captures more than %d numbers; put them in an array",
                      MAX_NUMBERS);
  read->param = take_params(t, seen == SEEN_FLOAT ? 2 : 1);
}

/* Names are interned, so they compare by address. */
static int find_read(Translator *t, const Read *read) {
  translator_spend(t, t->reads.count / 8);
  for (int n = 0; n < t->reads.count; n++) {
    const Read *r = &t->reads.at[n];
    if (r->from == read->from && r->access == read->access && r->number == read->number &&
        key_equal(r->key, read->key) && r->name.at == read->name.at)
      return n;
  }
  return NONE;
}

int captured_read(Translator *t, Read read) {
  int n = find_read(t, &read);
  if (n != NONE) return n;
  n = t->reads.count;
  if (n == MAX_READS)
    translator_refuse(t, "the function captures more than %d values; split it into several maps",
                      MAX_READS);
  read.internal = read.access == BY_PRELUDE ||
                  (read.access <= BY_KEYS && n > 0 && t->reads.at[read.from].internal);
  capture_push(t->captures, &read);
  read.guard = capture_guard(t->f, &t->reads);
  read.text = read_text(t, &read);
  lua_insert(t->f->L, t->captures->base + n);
  take_argument(t, &read);
  t->reads.at = ARENA_GROW(&t->work, Read, t->reads.at, n);
  t->notes = ARENA_GROW(&t->work, Capture, t->notes, n);
  Read *r = &t->reads.at[t->reads.count++];
  *r = read;
  r->same = capture_same(t->captures, t->reads.at, n);
  r->same_cell = capture_same_cell(t->captures, t->reads.at, n);
  if (r->same != n && r->guard.seen == SEEN_FUNCTION) r->text = (Bytes){0};
  if ((t->program || t->shadows) && r->same == n && r->guard.seen == SEEN_TABLE)
    r->apart = !r->internal && !survey_class(t, n);
  return n;
}

static Value captured_number(Translator *t, int n) {
  const Read *r = &t->reads.at[n];
  int index = t->captures->base + n;
  if (r->guard.seen == SEEN_FLOAT)
    return value_number(t, IS_FLOAT,
                        r->internal ? emit_real(t, t->real, lua_tonumber(t->f->L, index))
                                    : emit_param(t, t->real, r->param));
  return value_integer(t, r->internal || r->exact ? emit_integer(t, lua_tointeger(t->f->L, index))
                                                  : emit_param(t, I64, r->param));
}

bool captured_is_imported(Translator *t, int read) {
  const Capture *note = &t->notes[t->reads.at[read].same];
  if (t->reads.at[read].guard.seen != SEEN_TABLE || note->scratch) return false;
  return note->imported || ((t->program || t->shadows) && survey_class(t, read));
}

/* One value may be any of so many captured tables, as constants. */
enum { KNOWN_TABLES = 16 };

static bool is_known_table(const Translator *t, const Case *c) {
  return captured_seen(t, c) == SEEN_TABLE && !t->reads.at[c->id].internal &&
         !t->notes[c->id].scratch;
}

static bool lies_within(const Translator *t, int read, int table) {
  while (t->reads.at[read].access == BY_RAW_KEY) {
    read = t->reads.at[t->reads.at[read].from].same;
    if (read == table) return true;
  }
  return false;
}

void captured_note_walk(Translator *t, const Case *cases, int count, const Case *added,
                        bool repeats) {
  if (!is_known_table(t, added) || t->notes[added->id].imported) return;
  int known = 0;
  bool descends = false;
  for (const Case *c = cases; c < cases + count; c++) {
    if (!is_known_table(t, c)) continue;
    if (c->id == added->id) return;
    known++;
    descends |= repeats && lies_within(t, added->id, c->id);
  }
  if (!descends && known < KNOWN_TABLES) return;
  for (const Case *c = cases; c < cases + count; c++)
    if (is_known_table(t, c)) t->notes[c->id].imported = true;
  t->notes[added->id].imported = true;
  survey_purge(t);
}

Value captured_value(Translator *t, int read) {
  const Read *r = &t->reads.at[read];
  switch (r->guard.seen) {
  case SEEN_NIL: return value_of(t, (Case){IS_NIL, .id = r->internal ? 0 : read});
  case SEEN_FALSE: return t->truths[false];
  case SEEN_TRUE: return t->truths[true];
  case SEEN_INTEGER:
  case SEEN_FLOAT: return captured_number(t, read);
  case SEEN_STRING: return value_string(t, r->text);
  case SEEN_INTRINSIC:
    if (r->internal) return library_intrinsic(t, r->guard.intrinsic);
    break;
  case SEEN_TABLE:
    if (t->notes[r->same].scratch) return scratch_find(t, r->same);
    if (captured_is_imported(t, read)) return value_of(t, captured_import(t, r->same));
    break;
  case SEEN_ARRAY:
    if (t->program) return scratch_find_array(t, read);
    break;
  default: break;
  }
  return value_of(t, (Case){IS_CAPTURED, .id = r->same});
}

Value captured_get(Translator *t, int table, Key key, Access access) {
  Read read = {access, table, key, .number = 0};
  if (key.sort == KEY_NAME) read.name = translator_string(t, (int)key.n);
  return captured_value(t, captured_read(t, read));
}

Value captured_cell(Translator *t, int function, int n) {
  return value_of(
      t, (Case){IS_CELL, .id = captured_read(t, (Read){BY_UPVALUE, function, .number = n})});
}

/* In a program, an upvalue that is assigned is a box in the heap. */
static Value box_of(Translator *t, int read) {
  Read *r = &t->reads.at[read];
  if (!r->box) {
    r->box = class_list(t, class_new(t, FORM_BOX));
    r->box_param = take_params(t, 1);
  }
  Case box = {IS_HEAP, .payload = emit_param(t, I64, r->box_param), .class = r->box};
  lua_pushvalue(t->f->L, t->captures->base + read);
  survey_value(t, class_slot(t, box.class, key_hidden(0)), false);
  return value_of(t, box);
}

static void set_box(Translator *t, int read) {
  t->reads.at[read].assigned = true;
  stack_push(t, *stack_at(t, -1));
  *stack_at(t, -2) = box_of(t, read);
  object_set_field(t, key_hidden(0));
}

/* Each function has its own read of an upvalue, unless that is assigned and so must be one. */
void captured_get_upvalue(Translator *t, int cell) {
  int shared = t->reads.at[cell].same_cell;
  if (!t->reads.at[shared].assigned) stack_push(t, captured_value(t, cell));
  else if (t->program) stack_push(t, object_field(t, box_of(t, shared)->cases, key_hidden(0)));
  else scratch_get_upvalue(t, shared);
}

void captured_set_upvalue(Translator *t, int cell) {
  int shared = t->reads.at[cell].same_cell;
  if (!t->reads.at[shared].assigned) survey_purge(t);
  t->reads.uses_cells = true;
  (t->program ? set_box : scratch_set_upvalue)(t, shared);
}

Value captured_prelude(Translator *t, const char *part, const char *name) {
  Bytes text = translator_string(t, translator_name(t, part));
  int table = captured_read(t, (Read){BY_PRELUDE, .name = text});
  return captured_get(t, table, (Key){KEY_NAME, translator_name(t, name)}, BY_RAW_KEY);
}

Proto *captured_decode(Translator *t, int read) {
  Proto *p = ARENA_NEW(&t->work, Proto, 1);
  lua_Debug info;
  lua_pushvalue(t->f->L, t->captures->base + read);
  lua_getinfo(t->f->L, ">S", &info);
  p->source = arena_copy(&t->work, (Bytes){info.short_src, strlen(info.short_src)}).at;
  p->internal = t->reads.at[read].internal;
  const char *fault = proto_read(p, &t->work, t->reads.at[read].text);
  if (fault)
    frame_error(t->f, "%s:%d: cannot translate the function: %s", p->source, info.linedefined,
                fault);
  proto_analyse(p);
  return p;
}

Proto *captured_proto(Translator *t, int read) {
  if (!t->notes[read].proto) t->notes[read].proto = captured_decode(t, read);
  return t->notes[read].proto;
}

const char *captured_name(Translator *t, int read) {
  const Read *r = &t->reads.at[read];
  lua_State *L = t->f->L;
  const char *name;
  if (r->access == BY_UPVALUE) {
    name = lua_getupvalue(L, t->captures->base + r->from, (int)r->number + 1);
  } else if (r->access == BY_ARGUMENT && read) {
    name = lua_pushfstring(L, "argument #%d", (int)r->number);
  } else if (r->access == BY_FIELD) {
    return captured_name(t, r->from);
  } else if (r->access != BY_RAW_KEY && r->access != BY_KEY) {
    return read ? "?" : t->origin;
  } else if (r->key.sort == KEY_NAME) {
    return r->name.at;
  } else {
    name = lua_pushfstring(L, "%s[%I]", captured_name(t, r->from), (lua_Integer)r->key.n);
  }
  name = translator_string(t, translator_name(t, name)).at;
  lua_pop(L, 1);
  return name;
}

Case captured_import(Translator *t, int read) {
  if (!t->reads.at[read].class) {
    if (!t->reads.imports && !t->program) t->reads.image = take_arrays(t, 2);
    t->reads.imports = true;
    t->reads.at[read].param = take_params(t, 1);
    survey_root(t, read);
    if (t->program || t->shadows) survey_review(t);
  }
  const Read *r = &t->reads.at[read];
  return (Case){t->program ? IS_HEAP : IS_IMPORTED, 0, YES, emit_param(t, I64, r->param),
                class_find(r->class)};
}

Case captured_text(Translator *t, int string) {
  return captured_import(t,
                         captured_read(t, (Read){BY_TEXT, .name = translator_string(t, string)}));
}

Value captured_exact(Translator *t, int read) {
  t->reads.at[read].exact = true;
  t->reads.at[read].integer = lua_tointeger(t->f->L, t->captures->base + read);
  return captured_value(t, read);
}

int captured_address(Translator *t, int read) {
  if (t->reads.at[read].param == NONE) t->reads.at[read].param = take_params(t, 1);
  return emit_param(t, I64, t->reads.at[read].param);
}

enum { FIXED_DEPTH = 8 };

static int read_of_param(const Translator *t, const Ins *ins) {
  for (int n = 0; n < t->reads.count; n++)
    if (t->reads.at[n].param == ins->n && t->reads.at[n].guard.seen == SEEN_INTEGER) return n;
  return NONE;
}

/* Whether it is arithmetic on constants and such integers. With `fixes`, it makes them exact. */
static bool is_fixable(Translator *t, int a, int64_t most, int depth, bool fixes) {
  const Ins *ins = &t->code.at[a];
  if (ins->op == OP_PARAM) {
    int read = read_of_param(t, ins);
    int64_t v = read == NONE ? 0 : lua_tointeger(t->f->L, t->captures->base + read);
    if (read == NONE || v > most || v < -most) return false;
    if (fixes) captured_exact(t, read);
    return true;
  }
  if (is_form(ins->op) || depth == 0) return ins->op == OP_CONST;
  for (int k = 0; k < op_info[ins->op].arity; k++)
    if (!is_fixable(t, t->code.at[a].arg[k], most, depth - 1, fixes)) return false;
  return true;
}

bool captured_fix(Translator *t, int a, int64_t most) {
  if (code_is_const(&t->code, a) || !is_fixable(t, a, most, FIXED_DEPTH, false)) return false;
  is_fixable(t, a, most, FIXED_DEPTH, true);
  translator_revise(t);
  return true;
}
