/*
** Code for objects in memory, as kernels/prelude/heap.h lays them out. An element's own are in its
** heap. A kernel's captured tables are in the image, a heap that all elements read, which comes as
** two arrays: the words and the tags.
*/
#include "lua/program/program.h"

/* The heap's size, in capacities. One list that grows, with all that it leaves behind, takes at
   most LIST_ROOM. Objects that hold each other may have SHARED_ROOM alive, in all. */
enum { LIST_ROOM = 10, MOST_LISTS = 6, SHARED_ROOM = 40 };

static const char out_of_room[] =
    "the element's lists and objects need more memory; raise the option capacity";

static int the_heap(Translator *t) {
  if (!t->heap) t->heap = code_form(emit_room(t), OP_HEAP, I64, 0, 0, !t->program);
  return t->heap;
}

int memory_peek(Translator *t, int address) {
  return emit_form(t, OP_PEEK, I64, 0, the_heap(t), address);
}

/* The entries of a class's lists are one region, and the fields of one name another. */
static int region_of(Class *c, const Slot *slot) {
  int64_t n =
      slot->key.sort == KEY_INTEGER ? (c ? class_find(c)->number : NONE) : slot->key.n - ORIGIN;
  if (n < 0) return ANY_REGION;
  return FIRST_REGION +
         (int)((n * (KEY_HIDDEN + 1) + slot->key.sort) % (UINT16_MAX - FIRST_REGION));
}

static void poke(Translator *t, int region, int address, int value) {
  Ins ins = {
      OP_POKE, (uint8_t)emitted_type(t, value), (uint16_t)region, {the_heap(t), address, value}};
  if (t->alive) code_add(emit_room(t), ins);
}

static void store(Translator *t, int region, int address, int tag, int word) {
  if (tag != NONE) poke(t, region, address, emit_convert(t, tag, U8));
  if (word != NONE) poke(t, region, address, word);
}

void memory_poke(Translator *t, int address, int tag, int word) {
  store(t, ANY_REGION, address, tag, word);
}

int memory_call(Translator *t, int routine, int a, int b) {
  Ins ins = {OP_CALL, I64, (uint16_t)routine, {the_heap(t), a, b}};
  return t->alive ? code_add(emit_room(t), ins) : emit_integer(t, 0);
}

static int load_from(Translator *t, Kind where, int region, Scalar type, int address) {
  if (where == IS_HEAP) return emit_form(t, OP_PEEK, type, region, the_heap(t), address);
  int array = emit_form(t, OP_ARRAY, I64, t->reads.image + (type == U8), 0, 0);
  int at = emit_form(t, OP_SUBSCRIPT, I64, 0, array, emit_add(t, address, 1));
  return emit_form(t, OP_GET, type, 0, emit_form(t, OP_PLACE, I64, 0, at, 0), 0);
}

static int load(Translator *t, Kind where, Scalar type, int address) {
  return load_from(t, where, ANY_REGION, type, address);
}

int memory_word(Translator *t, const Case *object, int address) {
  return load(t, object->kind, I64, address);
}

static int header_word(Translator *t, const Case *object, int offset) {
  return memory_word(t, object, emit_add(t, object->payload, offset));
}

static int shape_word(Translator *t, const Case *object, int offset) {
  return load_from(t, object->kind, SHAPE_REGION, I64, emit_add(t, object->payload, offset));
}

static int is_tag(Translator *t, int tag, int wanted) {
  return emit_op(t, OP_EQ, tag, emit_constant(t, U8, wanted));
}

static int is_positive(Translator *t, int a) { return emit_op(t, OP_GT, a, emit_integer(t, 0)); }

static void check_room(Translator *t, int condition) {
  translator_check(t, condition, "%s",
                   t->program ? "not enough memory for the program's tables" : out_of_room);
}

int memory_new(Translator *t, Class *class) {
  Class *c = class_list(t, class);
  int zero = emit_integer(t, 0);
  int address =
      memory_call(t, CALL_NEW, emit_integer(t, class_size(c)), emit_integer(t, c->number));
  check_room(t, is_positive(t, address));
  for (int k = LIST_ITEMS; c->indexed && k < LIST_END; k++)
    memory_poke(t, emit_add(t, address, k), NONE, zero);
  t->allocations++;
  t->heap_words += class_size(c);
  t->heap_lists += c->indexed;
  return address;
}

static int count_tagged(const Slot *slot, int tag) {
  int count = 0;
  for (int k = 0; k < slot->count; k++) count += kind_tag(slot->cases[k].kind) == tag;
  return count;
}

/* Cases that share a tag differ in their word, or in the class that their header names. */
static int holds_case(Translator *t, const Slot *slot, const Case *c, int tag, int word) {
  int sharing = count_tagged(slot, kind_tag(c->kind));
  int when = sharing == slot->count ? YES : is_tag(t, tag, kind_tag(c->kind));
  if (sharing == 1) return when;
  int64_t wanted = c->class ? class_find(c->class)->number : constant_word(c->kind, c->id);
  if (c->class) {
    int header = load(t, c->kind, I64, logic_where(t, when, word, emit_integer(t, 0)));
    word = emit_op(t, OP_SHR, header, emit_integer(t, CLASS_SHIFT));
  }
  return logic_and(t, when, emit_op(t, OP_EQ, word, emit_integer(t, wanted)));
}

/* A later kind of number also stands for the earlier ones. */
static void load_numbers(Translator *t, Cases *cases, int word) {
  const Case *earlier = NULL;
  int is_earlier = NO;
  for (Kind kind = IS_INTEGER; kind <= IS_SINGLE; kind++) {
    for (Case *c = cases->at; c < cases->at + cases->count; c++) {
      if (c->kind != kind) continue;
      Scalar type = payload_type(t, kind);
      c->payload = emit_from_bits(t, word, type);
      if (earlier)
        c->payload =
            logic_where(t, is_earlier, emit_convert(t, earlier->payload, type), c->payload);
      is_earlier = logic_or(t, is_earlier, c->when);
      earlier = c;
    }
  }
}

/* The integer goes by way of an i32, which shows its bounds. */
static void load_floats(Translator *t, Cases *cases, int word) {
  int number = emit_from_bits(t, word, F64);
  for (Case *c = cases->at; c < cases->at + cases->count; c++) {
    if (c->kind == IS_FLOAT) c->payload = number;
    if (c->kind == IS_INTEGER) c->payload = emit_convert(t, emit_convert(t, number, I32), I64);
  }
}

Value memory_load(Translator *t, const Case *object, const Slot *slot, int address) {
  int region = region_of(object->class, slot);
  int tag = load_from(t, object->kind, region, U8, address);
  int word = load_from(t, object->kind, region, I64, address);
  Cases cases;
  cases.count = slot->count;
  for (int k = 0; k < slot->count; k++) {
    cases.at[k] = slot->cases[k];
    cases.at[k].when = holds_case(t, slot, &slot->cases[k], tag, word);
    cases.at[k].payload = word;
  }
  if (object->kind == IS_IMPORTED && slot_holds_floats(slot, t->real)) load_floats(t, &cases, word);
  else load_numbers(t, &cases, word);
  return descriptor_load(t, value_new(t, cases.at, cases.count), false);
}

static void encode(Translator *t, int region, int address, Value v) {
  int tag = NONE, word = NONE;
  for (const Case *c = v->cases; c < v->cases + v->count; c++) {
    int own_tag = emit_integer(t, kind_tag(c->kind)), own_word = NONE;
    if (has_payload(c->kind)) own_word = emit_bits(t, c->payload);
    if (KIND(c->kind) & CONSTANTS) own_word = emit_integer(t, constant_word(c->kind, c->id));
    tag = tag == NONE ? own_tag : logic_where(t, c->when, own_tag, tag);
    if (own_word != NONE) word = word == NONE ? own_word : logic_where(t, c->when, own_word, word);
  }
  store(t, region, address, tag, word);
}

void memory_encode(Translator *t, int address, Value v) { encode(t, ANY_REGION, address, v); }

/* The class matters only for its items. */
static void store_value(Translator *t, Class *c, Slot *slot, int address, Value v) {
  v = descriptor_store(t, v);
  lifetime_share(t, v);
  for (int k = 0; k < v->count; k++) {
    const Case *c = &v->cases[k];
    if (!key_equal(slot->key, key_hidden(METATABLE)))
      captured_note_walk(t, slot->cases, slot->count, c, true);
    if (t->alive || c->kind != IS_CAPTURED) slot_admit(t, slot, c);
  }
  t->nests |= value_may_be(v, KIND(IS_HEAP));
  encode(t, region_of(c, slot), address, v);
}

void memory_store(Translator *t, Slot *slot, int address, Value v) {
  store_value(t, NULL, slot, address, v);
}

static int is_below(Translator *t, int a, int size) {
  return emit_op(t, OP_LT, emit_convert(t, a, U64), emit_convert(t, size, U64));
}

/* hash_probe, for the image, which the heap's routines cannot reach. Sets `found` on a hit. */
static void probe(Translator *t, const Case *object, int key, int found, int done) {
  int hash = header_word(t, object, LIST_HASH), k = emit_var(t, I64), again = emit_target(t);
  emit_unless(t, is_positive(t, hash), done);
  int mask = memory_word(t, object, emit_add(t, hash, HASH_MASK));
  int scrambled = emit_op(t, OP_MUL, key, emit_integer(t, (int64_t)HASH_FACTOR));
  emit_set(t, k, emit_op(t, OP_SHR, scrambled, emit_integer(t, HASH_SHIFT)));
  emit_label(t, again);
  int place = emit_op(t, OP_MUL, emit_op(t, OP_AND, k, mask), emit_integer(t, 2));
  int pair = emit_op(t, OP_ADD, emit_add(t, hash, HASH_PAIRS), place);
  emit_unless(t, logic_not(t, is_tag(t, load(t, object->kind, U8, pair), TAG_NIL)), done);
  int hit = emit_op(t, OP_EQ, memory_word(t, object, pair), key);
  emit_set(t, found, logic_where(t, hit, emit_add(t, pair, 1), emit_integer(t, 0)));
  emit_unless(t, logic_not(t, hit), done);
  emit_set(t, k, emit_add(t, k, 1));
  emit_unless(t, NO, again);
}

/* An entry of the array part is found here, and any other by a routine. */
static int locate(Translator *t, const Case *object, int key, int routine) {
  int inside = is_below(t, key, shape_word(t, object, LIST_SIZE));
  int item = emit_op(t, OP_ADD, emit_add(t, shape_word(t, object, LIST_ITEMS), 1), key);
  bool imported = object->kind == IS_IMPORTED;
  if (imported) item = logic_where(t, inside, item, emit_integer(t, 0));
  if (!t->alive || (imported && !class_find(object->class)->hashed)) return item;
  int found = emit_var(t, I64), done = emit_target(t);
  emit_set(t, found, item);
  emit_unless(t, logic_not(t, inside), done);
  if (imported) probe(t, object, key, found, done);
  else emit_set(t, found, memory_call(t, routine, object->payload, key));
  if (routine == CALL_INSERT) {
    if (!t->program)
      translator_check(t, emit_op(t, OP_NE, found, emit_integer(t, LIST_FULL)),
                       "a local list has more than %d entries; raise the option capacity",
                       t->signature->capacity);
    check_room(t, is_positive(t, found));
  }
  emit_label(t, done);
  return found;
}

int memory_find(Translator *t, const Case *object, int key) {
  class_items(t, object->class);
  survey_run(t);
  return locate(t, object, key, CALL_FIND);
}

/* The slot for an entry that is about to be set. */
static Slot *admit_key(Translator *t, const Case *object, int key) {
  Slot *items = class_items(t, object->class);
  Class *c = class_find(object->class);
  int64_t n;
  bool fixed = emitted_integer(t, key, &n) && n >= 1 && n <= MAX_TUPLE;
  t->unsettled |= c->measured && (fixed ? n > c->longest && c->longest != NONE : !c->grows);
  if (!fixed && t->loop) c->filled_in = t->loop;
  if (!fixed) c->grows = true;
  else if (c->longest != NONE && n > c->longest) c->longest = (int)n;
  return items;
}

/* Setting a missing key to nil writes to word 0, which is nil already. */
void memory_set_item(Translator *t, const Case *object, int key, Value v) {
  Slot *items = admit_key(t, object, key);
  int routine = value_must_be(v, KIND(IS_NIL)) ? CALL_FIND : CALL_INSERT;
  store_value(t, object->class, items, locate(t, object, key, routine), v);
}

/* The last of an object's integer keys, if they would fill an array part; or else NONE. */
static int64_t last_dense_key(const Object *o) {
  int64_t last = NONE, count = 0;
  for (const Entry *e = o->entries; e < o->entries + o->count; e++) {
    if (e->key.sort != KEY_INTEGER) continue;
    if (e->key.n < 0) return NONE;
    last = max64(last, e->key.n);
    count++;
  }
  return last <= count ? last : NONE;
}

/* Gives a new table an array part for keys 0 to `last`. Returns where the first is. */
static int new_items(Translator *t, const Case *object, int64_t last) {
  class_items(t, object->class);
  int items = memory_call(t, CALL_NEW, emit_integer(t, last + 2), emit_integer(t, 0));
  check_room(t, is_positive(t, items));
  store(t, SHAPE_REGION, emit_add(t, object->payload, LIST_ITEMS), emit_integer(t, TAG_OBJECT),
        items);
  poke(t, SHAPE_REGION, emit_add(t, object->payload, LIST_SIZE), emit_integer(t, last + 1));
  poke(t, ANY_REGION, emit_add(t, object->payload, LIST_BORDER), emit_integer(t, last));
  return emit_add(t, items, 1);
}

/* A kernel's lists all grow by the routine that enforces their capacity. */
void memory_fill_items(Translator *t, const Case *object, const Object *o) {
  int64_t last = t->program ? last_dense_key(o) : NONE;
  int first = last == NONE ? NONE : new_items(t, object, last);
  for (const Entry *e = o->entries; e < o->entries + o->count; e++) {
    if (e->key.sort != KEY_INTEGER || value_must_be(e->value, KIND(IS_NONE))) continue;
    int key = emit_integer(t, e->key.n);
    Value v = value_given(t, e->value);
    if (first == NONE) memory_set_item(t, object, key, v);
    else store_value(t, object->class, admit_key(t, object, key), emit_add(t, first, e->key.n), v);
  }
}

/* The positions run through the array part, and then through the pairs. */
int memory_next(Translator *t, const Case *object, int first, int *key) {
  int zero = emit_integer(t, 0), two = emit_integer(t, 2), old = memory_find(t, object, *key);
  if (!t->alive) return zero;
  int size = header_word(t, object, LIST_SIZE), hash = header_word(t, object, LIST_HASH);
  int items = emit_add(t, header_word(t, object, LIST_ITEMS), 1);
  int values = emit_add(t, hash, HASH_PAIRS + 1);
  int pairs = emit_add(t, memory_word(t, object, emit_add(t, hash, HASH_MASK)), 1);
  int end = emit_op(t, OP_ADD, size, logic_where(t, is_positive(t, hash), pairs, zero));
  int paired = emit_op(t, OP_ADD, size, emit_op(t, OP_IDIV, emit_op(t, OP_SUB, old, values), two));
  translator_check(t, logic_or(t, first, is_positive(t, old)), "invalid key to 'next'");
  int position = emit_var(t, I64), found = emit_var(t, I64);
  int again = emit_target(t), done = emit_target(t);
  int last = logic_where(t, is_below(t, *key, size), *key, paired);
  emit_set(t, position, logic_where(t, first, emit_integer(t, -1), last));
  emit_label(t, again);
  emit_set(t, position, emit_add(t, position, 1));
  emit_set(t, found, zero);
  emit_unless(t, emit_op(t, OP_LT, position, end), done);
  int beyond = emit_op(t, OP_MUL, emit_op(t, OP_SUB, position, size), two);
  emit_set(t, found,
           logic_where(t, emit_op(t, OP_LT, position, size), emit_op(t, OP_ADD, items, position),
                       emit_op(t, OP_ADD, values, beyond)));
  emit_unless(t, is_tag(t, load(t, object->kind, U8, found), TAG_NIL), done);
  emit_unless(t, NO, again);
  emit_label(t, done);
  int before = emit_op(t, OP_MAX, emit_add(t, found, -1), zero);
  *key =
      logic_where(t, emit_op(t, OP_LT, position, size), position, memory_word(t, object, before));
  return found;
}

/* The addresses that the state holds, which go on the stack for the collector to update. */
typedef struct Roots {
  int sp, count;
  bool reloading;
} Roots;

static Value pass_roots(Translator *t, Value v, void *data) {
  Roots *roots = data;
  Cases cases;
  if (!value_may_be(v, KIND(IS_HEAP))) return v;
  for (cases.count = 0; cases.count < v->count; cases.count++) {
    Case *c = &cases.at[cases.count];
    *c = v->cases[cases.count];
    if (c->kind != IS_HEAP || emitted_leaf(t, c->payload)) continue;
    int address = emit_add(t, roots->sp, roots->count++);
    int tag = logic_where(t, c->when, emit_integer(t, TAG_OBJECT), emit_integer(t, TAG_NIL));
    if (roots->reloading) c->payload = memory_peek(t, address);
    else memory_poke(t, address, tag, c->payload);
  }
  return roots->reloading ? value_new(t, cases.at, cases.count) : v;
}

void memory_safepoint(Translator *t) {
  int top = memory_peek(t, emit_integer(t, HEAP_TOP));
  Label done = {0};
  path_add(&done, path_fork(t, emit_op(t, OP_GT, top, memory_peek(t, emit_integer(t, HEAP_DUE)))));
  Roots roots = {t->stack[SLOT_SP]->cases[0].payload, 0, false};
  state_rewrite(t, pass_roots, &roots);
  t->root_words = (int)max64(t->root_words, roots.count);
  int end = emit_add(t, roots.sp, roots.count);
  check_room(t, is_positive(t, memory_call(t, t->program ? HOST_COLLECT : CALL_COLLECT, end, end)));
  state_rewrite(t, pass_roots, &(Roots){roots.sp, 0, true});
  path_arrive(t, &done);
}

/* A collector needs as much again for its copies, and as much again to be worth running. */
static int64_t object_words(const Translator *t) {
  int64_t capacity = max64(t->signature->capacity, LEAST_ITEMS * LEAST_ITEMS);
  int64_t words = t->heap_words + min64(t->heap_lists, MOST_LISTS) * LIST_ROOM * capacity;
  if (!t->collects) return words + (int64_t)t->heap_lists * 2 * MAX_TUPLE;
  if (t->nests || t->frame_words) words = max64(words, SHARED_ROOM * capacity);
  return 3 * (words + LEAST_GARBAGE);
}

void memory_open(Translator *t) {
  if (!t->heap || t->program) return;
  int64_t stack_end = HEAP_STACK + (int64_t)t->frame_words * MAX_DEPTH + t->root_words;
  int64_t most = MAX_LOCAL_BYTES / HEAP_WORD_BYTES;
  int64_t end = max64(min64(stack_end + object_words(t), most), stack_end);
  const int64_t registers[HEAP_STACK] = {[HEAP_TOP] = stack_end,
                                         [HEAP_END] = end,
                                         [HEAP_DUE] = stack_end + LEAST_GARBAGE,
                                         [HEAP_PINNED] = stack_end,
                                         [HEAP_MOVABLE] = stack_end,
                                         [HEAP_CAPACITY] = t->signature->capacity};
  t->code.at[t->heap].arg[1] = (int32_t)min64(end, INT32_MAX);
  for (int k = 0; k < HEAP_STACK && t->allocations; k++)
    memory_poke(t, emit_integer(t, k), k ? NONE : emit_integer(t, TAG_NIL),
                emit_integer(t, registers[k]));
}
