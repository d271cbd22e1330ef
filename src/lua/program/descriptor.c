/*
** Descriptors. Sizes and strides never change, so they are plain instructions. Where the elements
** are may change with any call of the library, so the base is dropped then, and asked for again.
*/
#include "lua/program/program.h"

static const char descriptor_site;

Class *descriptor_class(Translator *t, ArrayKind kind) {
  for (Class *c = t->classes; c; c = c->next)
    if (c->form == FORM_ARRAY && array_kinds_equal(c->array, kind)) return c;
  Class *c = class_list(t, class_new(t, FORM_ARRAY));
  c->array = kind;
  return c;
}

Value descriptor_new(Translator *t, Form form, ArrayKind kind) {
  int which = (int)((uintptr_t)kind.type >> 3) ^ kind.rank << 2 ^ kind.format << 6 ^ kind.direct ^
              (int)form << 9 ^ kind.offset << 1;
  Class *class = class_at(t, &descriptor_site, which, form);
  if (class->array.type && (class->form != form || !array_kinds_equal(class->array, kind)))
    class = class_new(t, form);
  class->array = kind;
  return object_new(t, class);
}

static void set_part(Translator *t, Value array, int key, int part) {
  object_init(t, array, key_hidden(key), value_integer(t, part));
}

static Value owner_of(Translator *t, const Case *array) {
  return object_field(t, array, key_hidden(ARRAY_OWNER));
}

static Value owner_value(Translator *t, int address) {
  if (!t->owner_class) t->owner_class = class_new(t, FORM_OWNER);
  return value_of(t, (Case){IS_HEAP, .payload = address, .class = t->owner_class});
}

static Value load_one(Translator *t, const Case *owner, bool unit) {
  ArrayKind kind = owner->class->array;
  int address = logic_where(t, owner->when, owner->payload, emit_integer(t, 0));
  Value array = descriptor_new(t, FORM_ARRAY, kind);
  object_init(t, array, key_hidden(ARRAY_OWNER), owner_value(t, address));
  object_init(t, array, key_hidden(ARRAY_WHOLE), t->truths[true]);
  set_part(t, array, ARRAY_OFFSET, memory_peek(t, emit_add(t, address, OWNER_OFFSET)));
  for (int d = 0; d < kind.rank; d++) {
    int stride = emit_add(t, address, OWNER_SIZES + kind.rank + d);
    set_part(t, array, ARRAY_SIZES + d, memory_peek(t, emit_add(t, address, OWNER_SIZES + d)));
    set_part(t, array, ARRAY_STRIDES + d,
             unit && d == 0 ? emit_integer(t, 1) : memory_peek(t, stride));
    if (kind.offset)
      set_part(t, array, ARRAY_FIRSTS + d, memory_peek(t, emit_add(t, stride, kind.rank)));
  }
  return array;
}

/* What is known of the base is no part of what the array is, so a copy may differ in it. */
static void note(Translator *t, int id, int key, Value v) {
  Object *o = object_edit(t, id);
  const Entry *e = object_entry(o, key_hidden(key));
  if (e) o->entries[e - o->entries].value = v;
  else o->entries[o->count++] = (Entry){key_hidden(key), v};
}

/* A view gets a handle of its own, which it keeps, so that it is one array wherever it goes. */
static Case store_one(Translator *t, const Case *array) {
  int owner = emit_var(t, I64), done = emit_target(t);
  int whole = value_is(t, object_field(t, array, key_hidden(ARRAY_WHOLE)), KIND(IS_TRUE));
  int is_view = logic_and(t, array->when, logic_not(t, whole));
  emit_set(t, owner, owner_of(t, array)->cases[0].payload);
  if (is_view != NO) {
    emit_unless(t, is_view, done);
    emit_set(t, owner, memory_call(t, HOST_OWN, request_describe(t, array), emit_integer(t, 0)));
    emit_label(t, done);
    t->allocations++;
    note(t, array->id, ARRAY_OWNER, owner_value(t, owner));
    note(t, array->id, ARRAY_WHOLE, value_boolean(t, logic_or(t, whole, array->when)));
  }
  return (Case){IS_HEAP, 0, array->when, owner, descriptor_class(t, array->class->array)};
}

static Value convert(Translator *t, Value v, Kind from, bool unit) {
  Cases cases;
  if (!value_may_be(v, KIND(from)) || !(value_sorts(t, v) & SORT_ARRAY) || !t->alive) return v;
  for (cases.count = 0; cases.count < v->count; cases.count++) {
    const Case *c = &v->cases[cases.count];
    Case *converted = &cases.at[cases.count];
    *converted = *c;
    if (c->kind != from || !is_array_class(c->class)) continue;
    *converted = from == IS_HEAP ? load_one(t, c, unit)->cases[0] : store_one(t, c);
    converted->when = c->when;
  }
  return value_new(t, cases.at, cases.count);
}

Value descriptor_load(Translator *t, Value v, bool unit) { return convert(t, v, IS_HEAP, unit); }
Value descriptor_store(Translator *t, Value v) { return convert(t, v, IS_VIRTUAL, false); }

int descriptor_part(Translator *t, Value array, int key) {
  return object_field(t, array->cases, key_hidden(key))->cases[0].payload;
}

int descriptor_size(Translator *t, Value array, int d) {
  return d < descriptor_kind(array).rank ? descriptor_part(t, array, ARRAY_SIZES + d)
                                         : emit_integer(t, 1);
}

int descriptor_count(Translator *t, Value array) {
  int count = emit_integer(t, 1);
  for (int d = 0; d < descriptor_kind(array).rank; d++) {
    int size = descriptor_part(t, array, ARRAY_SIZES + d);
    count = d ? emit_op(t, OP_MUL, count, size) : size;
  }
  return count;
}

void descriptor_know_packed(Translator *t, Value v) {
  const Case *c = v->cases;
  if (v->count == 1 && c->kind == IS_VIRTUAL && c->class->form == FORM_ARRAY &&
      c->class->array.direct && c->class->array.rank > 0)
    note(t, c->id, ARRAY_STRIDES, value_integer(t, emit_integer(t, 1)));
}

void descriptor_know_sizes(Translator *t, Value v, const int *sizes, int rank) {
  int64_t known;
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    if (c->kind != IS_VIRTUAL || c->class->form != FORM_ARRAY || c->class->array.rank != rank)
      continue;
    for (int d = 0; d < rank; d++)
      if (emitted_integer(t, sizes[d], &known) && known >= 0)
        note(t, c->id, ARRAY_SIZES + d, value_integer(t, sizes[d]));
  }
}

int descriptor_next_stride(Translator *t, int stride, int size) {
  int one = emit_integer(t, 1);
  return stride == one ? size : size == one ? stride : emit_op(t, OP_MUL, stride, size);
}

Value descriptor_fresh(Translator *t, ArrayKind kind, const int *sizes) {
  Value array = descriptor_new(t, FORM_ARRAY, kind);
  object_init(t, array, key_hidden(ARRAY_OWNER), owner_value(t, emit_integer(t, 0)));
  object_init(t, array, key_hidden(ARRAY_WHOLE), t->truths[true]);
  set_part(t, array, ARRAY_OFFSET, emit_integer(t, 0));
  for (int d = 0, stride = emit_integer(t, 1); d < kind.rank; d++) {
    set_part(t, array, ARRAY_SIZES + d, sizes[d]);
    set_part(t, array, ARRAY_STRIDES + d, stride);
    stride = descriptor_next_stride(t, stride, sizes[d]);
  }
  return array;
}

/* The library may have put it where a dead operand was, at any offset. */
void descriptor_own(Translator *t, Value fresh, int owner) {
  note(t, fresh->cases[0].id, ARRAY_OWNER, owner_value(t, owner));
  note(t, fresh->cases[0].id, ARRAY_OFFSET,
       value_integer(t, memory_peek(t, emit_add(t, owner, OWNER_OFFSET))));
}

static bool is_ready(Translator *t, const Object *o, bool writes) {
  return object_get(t, o, key_hidden(ARRAY_BASE))->kinds == KIND(IS_INTEGER) &&
         (!writes || object_get(t, o, key_hidden(ARRAY_WRITABLE))->kinds == KIND(IS_TRUE));
}

static int owner_address(Translator *t, const Object *o) {
  return object_get(t, o, key_hidden(ARRAY_OWNER))->cases[0].payload;
}

/* An array that is no case of this path has the owner 0, which the host passes over. */
static void acquire(Translator *t, int id, bool writes) {
  int owner = owner_address(t, t->objects[id]);
  Value base = value_integer(t, memory_call(t, writes ? HOST_WRITE : HOST_READ, owner, owner));
  State s = state_part(t, 0, t->top);
  for (int n = -1; n < s.object_count; n++) {
    const Object *o = t->objects[n < 0 ? id : s.objects[n]->id];
    if (o->class->form != FORM_ARRAY || owner_address(t, o) != owner) continue;
    note(t, o->id, ARRAY_BASE, base);
    if (writes) note(t, o->id, ARRAY_WRITABLE, t->truths[true]);
  }
}

int descriptor_start(Translator *t, Value array, bool writes) {
  int id = array->cases[0].id;
  Class *c = class_find(array->cases[0].class);
  ElementUse use = writes ? USED_TO_WRITE : USED_TO_READ;
  if (t->in_quiet_loop && c->use < use) {
    c->use = use;
    t->unsettled = true;
    t->epoch++; /* the heads of loops have learnt that the base may be unknown; now it is known */
  }
  if (!is_ready(t, t->objects[id], writes)) acquire(t, id, writes);
  return emit_op(t, OP_ADD, descriptor_part(t, array, ARRAY_BASE),
                 descriptor_part(t, array, ARRAY_OFFSET));
}

void descriptor_forget(Translator *t) {
  if (!t->program) return;
  State s = state_part(t, 0, t->top);
  for (int n = 0; n < s.object_count; n++) {
    const Object *o = s.objects[n];
    if (o->class->form != FORM_ARRAY || !object_entry(o, key_hidden(ARRAY_BASE))) continue;
    note(t, o->id, ARRAY_BASE, t->nil);
    note(t, o->id, ARRAY_WRITABLE, t->nil);
  }
}

void descriptor_prepare(Translator *t) {
  State s = state_part(t, 0, t->top);
  for (int n = 0; n < s.object_count; n++) {
    const Object *o = t->objects[s.objects[n]->id];
    const Class *c = class_find(o->class);
    if (c->form == FORM_ARRAY && c->use && !is_ready(t, o, c->use == USED_TO_WRITE))
      acquire(t, o->id, c->use == USED_TO_WRITE);
  }
}

void descriptor_need_handles(Translator *t) {
  if (!t->owns_views) translator_revise(t);
  t->owns_views = true;
}

int descriptor_equal(Translator *t, const Case *a, const Case *b) {
  int same = YES, identities[2];
  if (a->id == b->id) return YES;
  descriptor_need_handles(t);
  if (a->class->form != FORM_ARRAY || b->class->form != FORM_ARRAY) return NO;
  for (int k = 0; k < 2; k++) {
    const Case *c = k ? b : a;
    identities[k] = memory_peek(t, emit_add(t, owner_of(t, c)->cases[0].payload, OWNER_IDENTITY));
    same =
        logic_and(t, same, value_is(t, object_field(t, c, key_hidden(ARRAY_WHOLE)), KIND(IS_TRUE)));
  }
  return logic_and(t, same, emit_op(t, OP_EQ, identities[0], identities[1]));
}
