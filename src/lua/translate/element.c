/* The elements of captured arrays. */
#include "lua/translate/library.h"
#include "lua/translate/translator.h"

static int read_of(const Translator *t, int array) { return t->stack[array]->cases[0].id; }

static const Guard *guard_of(const Translator *t, int array) {
  return &t->reads.at[read_of(t, array)].guard;
}

static const char *name_of(Translator *t, int array) { return captured_name(t, read_of(t, array)); }

static int emit_array(Translator *t, int array) {
  return emit_form(t, OP_ARRAY, I64, t->reads.at[read_of(t, array)].array, 0, 0);
}

int element_size(Translator *t, int array, int dimension) {
  return emit_form(t, OP_SIZE, I64, dimension, emit_array(t, array), 0);
}

/* The prelude's array code asks which arrays are read and written anywhere in the function. */
static void note_use(Translator *t, uint64_t *uses, int array) {
  uint64_t bit = (uint64_t)1 << t->reads.at[read_of(t, array)].array;
  t->unsettled |= t->asks_uses && !(*uses & bit);
  *uses |= bit;
}

static void push_item(Translator *t, int key, int n) {
  stack_push(t, t->stack[key]);
  stack_push(t, value_integer(t, emit_integer(t, n)));
  table_get(t);
}

/* Pushes the items of a key that is a table. In memory any of them may be nil, so then the array's
   rank says how many there are. */
static void push_items(Translator *t, int key, int rank) {
  bool stored = value_may_be(t->stack[key], ADDRESSES);
  for (int n = 1; n <= (stored ? rank : MAX_DIMS + 1) && t->alive; n++) {
    push_item(t, key, n);
    if (stored || !value_must_be(*stack_at(t, -1), KIND(IS_NIL))) continue;
    t->top--;
    return;
  }
}

bool element_is_key(Translator *t, int key) {
  unsigned sorts = value_sorts(t, t->stack[key]), items = 0;
  if (sorts != SORT_TABLE) return !(sorts & (SORT_TABLE | SORT_ARRAY));
  if (library_is_array(t, key)) return false;
  int top = t->top;
  push_items(t, key, 1);
  for (int s = top; s < t->top; s++) items |= value_sorts(t, t->stack[s]);
  t->top = top;
  return !(items & (SORT_TABLE | SORT_ARRAY));
}

/* The indices are the slots from `first` on. One index is linear, and so reaches the element of a
   0-d array too. */
static int emit_place(Translator *t, int array, int first, int count) {
  int indices[MAX_DIMS];
  for (int d = 0; d < count; d++) indices[d] = demand_integer(t, first + d, "index an array with");
  if (count == 0) indices[count++] = emit_integer(t, 1);
  int site = translator_site(t, "index out of range for '%s'", name_of(t, array));
  int at = emit_array(t, array);
  for (int d = 0; d < count; d++) at = emit_form(t, OP_SUBSCRIPT, I64, 0, at, indices[d]);
  return emit_form(t, OP_PLACE, I64, site, at, 0);
}

static int place_by_indices(Translator *t, int array, int first) {
  int rank = (uint8_t)guard_of(t, array)->rank, count = t->top - first;
  if (count != rank && t->alive)
    translator_refuse(t,
                      "'%s' takes one index for each dimension, so %d, not %d; or a linear "
                      "index, as in A[i]",
                      name_of(t, array), rank, count);
  return t->alive ? emit_place(t, array, first, count) : NO;
}

static int place_by_key(Translator *t, int array) {
  int top = t->top;
  if (value_sorts(t, t->stack[array + 1]) != SORT_TABLE) return emit_place(t, array, array + 1, 1);
  push_items(t, array + 1, guard_of(t, array)->rank);
  int place = place_by_indices(t, array, top);
  t->top = top;
  return place;
}

static void load(Translator *t, int array, int place) {
  const Type *type = guard_of(t, array)->type;
  int scalars[MAX_WIDTH];
  note_use(t, &t->read, array);
  for (int k = 0; k < type->width; k++)
    scalars[k] = emit_form(t, OP_GET, type->scalars[k], k, place, 0);
  stack_give(t, array, tuple_unpack(t, type, scalars, true));
}

void element_get(Translator *t) {
  int array = t->top - 2;
  load(t, array, place_by_key(t, array));
}

void element_call(Translator *t, int slot) { load(t, slot, place_by_indices(t, slot, slot + 1)); }

static void note_write(Translator *t, int array) {
  if (!t->signature->writes)
    translator_refuse(t,
                      "attempt to write to the array '%s'; only pn.foreach, foreachindex and "
                      "foraxes may",
                      name_of(t, array));
  note_use(t, &t->written, array);
  t->stack[SLOT_WRITES] = value_integer(t, emit_integer(t, ++t->writes));
}

/* Every check comes before the first write, so a tuple is stored whole or not at all. */
void element_set(Translator *t) {
  int array = t->top - 3, scalars[MAX_WIDTH];
  const Type *type = guard_of(t, array)->type;
  note_write(t, array);
  int place = place_by_key(t, array);
  tuple_pack(t, array + 2, type, scalars, "store");
  for (int k = 0; k < type->width && t->alive; k++)
    emit_form(t, OP_PUT, type->scalars[k], k, place, scalars[k]);
  t->top = array;
}

/* An addition to a tuple is one atomic for each of its numbers. */
void element_update(Translator *t, Op op) {
  int array = t->top - 3, scalars[MAX_WIDTH];
  const Type *type = guard_of(t, array)->type;
  note_write(t, array);
  for (int k = 0; k < type->width; k++)
    if (scalar_size(type->scalars[k]) < 4 || (is_tuple(type) && op != OP_ATOMIC_ADD))
      translator_refuse(t,
                        "atomics work on 32- and 64-bit numbers, not %s; use a wider dtype, or "
                        "one :field",
                        type_name(type).at);
  int place = place_by_key(t, array);
  tuple_pack(t, array + 2, type, scalars, "store");
  for (int k = 0; k < type->width && t->alive; k++)
    scalars[k] = emit_form(t, op, type->scalars[k], k, place, scalars[k]);
  stack_give(t, array, t->alive ? tuple_unpack(t, type, scalars, false) : t->nil);
}
