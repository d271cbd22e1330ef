/* Indexing an array in a program. What is not plainly an element or a view goes to the library. */
#include <stdio.h>
#include <string.h>

#include "lua/program/program.h"

enum { TEMPLATE_ROOM = 120 };

static bool is_direct(Value array) {
  return array->count == 1 && array->cases[0].class && array->cases[0].class->form == FORM_ARRAY &&
         descriptor_kind(array).direct;
}

static bool is_offset(Value array) {
  return array->count == 1 && is_array_class(array->cases[0].class) &&
         descriptor_kind(array).offset;
}

/* Whether a view of it can be plain code, with no handle. */
static bool can_view(const Translator *t, Value array) {
  return !t->owns_views && is_direct(array);
}

static bool is_index(Translator *t, int index) {
  unsigned sorts = value_sorts(t, t->stack[index]);
  return sorts & SORT_NUMBER && !(sorts & ~(SORT_NUMBER | SORT_NIL));
}

static int is_below(Translator *t, int a, int size) {
  return emit_op(t, OP_LT, emit_convert(t, a, U64), emit_convert(t, size, U64));
}

static void check_values(Translator *t, int holds, const char *template, const int *values,
                         int count) {
  if (holds == YES) return;
  translator_check_site(t, holds, translator_template(t, 1, (Bytes){template, strlen(template)}),
                        values, count);
}

/* `at` is `index` counted from 0, and `d` is 0 for a linear index. */
static void check_index(Translator *t, int index, int at, int size, int d) {
  char template[TEMPLATE_ROOM] = "index %d is out of range for %d elements";
  if (d)
    snprintf(template, sizeof template, "index %%d is out of range in dimension %d, of size %%d",
             d);
  check_values(t, is_below(t, at, size), template, (int[]){index, size}, 2);
}

static int step(Translator *t, int position, int at, int stride) {
  int64_t known;
  bool unit = emitted_integer(t, stride, &known) && known == 1;
  return emit_op(t, OP_ADD, position, unit ? at : emit_op(t, OP_MUL, at, stride));
}

/* Checks an index of dimension `d`, and counts it from 0. */
static int place_on_axis(Translator *t, Value array, int d, int index) {
  char template[TEMPLATE_ROOM];
  bool offset = descriptor_kind(array).offset;
  int size = descriptor_part(t, array, ARRAY_SIZES + d);
  int first = offset ? descriptor_part(t, array, ARRAY_FIRSTS + d) : NONE;
  int at = offset ? emit_op(t, OP_SUB, index, first) : emit_add(t, index, -1);
  if (!offset) {
    check_index(t, index, at, size, d + 1);
    return at;
  }
  snprintf(template, sizeof template,
           "index %%d is out of range in dimension %d, whose axis is %%d..%%d", d + 1);
  int last = emit_add(t, emit_op(t, OP_ADD, first, size), -1);
  check_values(t, is_below(t, at, size), template, (int[]){index, first, last}, 3);
  return at;
}

/* From the first element to the one whose indices are in the slots from `first`. */
static int distance_by_indices(Translator *t, int array, int first) {
  int position = emit_integer(t, 0);
  for (int d = descriptor_kind(t->stack[array]).rank - 1; d >= 0 && t->alive; d--) {
    int index = demand_integer(t, first + d, "index an array with");
    int at = place_on_axis(t, t->stack[array], d, index);
    position = step(t, position, at, descriptor_part(t, t->stack[array], ARRAY_STRIDES + d));
  }
  return position;
}

/* Likewise for a linear index from 0, which is in range. A packed array needs no division. */
static int distance_by_count(Translator *t, Value array, int at) {
  int rank = descriptor_kind(array).rank, zero = emit_integer(t, 0);
  if (rank < 2) return rank ? step(t, zero, at, descriptor_part(t, array, ARRAY_STRIDES)) : zero;
  int position = emit_var(t, I64), done = emit_target(t), packed = YES, span = emit_integer(t, 1);
  for (int d = 0; d < rank; d++) {
    packed =
        logic_and(t, packed, emit_op(t, OP_EQ, descriptor_part(t, array, ARRAY_STRIDES + d), span));
    span = emit_op(t, OP_MUL, span, descriptor_part(t, array, ARRAY_SIZES + d));
  }
  emit_set(t, position, at);
  emit_unless(t, logic_not(t, packed), done);
  int sum = zero;
  for (int d = 0; d < rank; d++) {
    int size = descriptor_part(t, array, ARRAY_SIZES + d);
    sum = step(t, sum, emit_op(t, OP_MOD, at, size), descriptor_part(t, array, ARRAY_STRIDES + d));
    at = emit_op(t, OP_IDIV, at, size);
  }
  emit_set(t, position, sum);
  emit_label(t, done);
  return position;
}

static int load(Translator *t, Value array, int start, int distance) {
  Scalar type = descriptor_kind(array).type->scalars[0];
  return emit_form(t, OP_LOAD, type, type, emit_op(t, OP_ADD, start, distance), 0);
}

static void give_element(Translator *t, int array, int distance) {
  if (!t->alive) return;
  int start = descriptor_start(t, t->stack[array], false);
  stack_give(t, array, value_scalar(t, load(t, t->stack[array], start, distance)));
}

/* Just past the end is nil. If that is sure to raise at once, it is checked here, which a loop can
   do ahead of time. */
static void get_by_count(Translator *t, int array) {
  int index = demand_integer(t, array + 1, "index an array with"), at = emit_add(t, index, -1);
  if (!t->alive) return;
  Value x = t->stack[array];
  Activation *a = t->active;
  int count = descriptor_count(t, x), pc = a->pc, use = proto_number_use(a->proto, pc);
  int inside = is_below(t, at, count);
  if (use == NONE || a->proto->code[use].line != a->proto->code[pc].line)
    check_values(t, is_below(t, at, emit_add(t, count, 1)),
                 "index %d is out of range for %d elements", (int[]){index, count}, 2);
  if (use != NONE) {
    a->pc = use;
    check_index(t, index, at, count, 0);
    a->pc = pc;
    give_element(t, array, distance_by_count(t, x, at));
    return;
  }
  int start = descriptor_start(t, x, false), done = emit_target(t);
  Scalar type = descriptor_kind(x).type->scalars[0];
  int element = emit_var(t, type);
  emit_set(t, element, emit_constant(t, type, 0));
  emit_unless(t, inside, done);
  emit_set(t, element, load(t, x, start, distance_by_count(t, x, at)));
  emit_label(t, done);
  stack_give(t, array, value_choose(t, inside, value_scalar(t, element), t->nil));
}

static bool is_known_table(Translator *t, int index) {
  Value v = t->stack[index];
  return v->count == 1 && value_sorts(t, v) == SORT_TABLE && !value_may_be(v, ADDRESSES);
}

static void push_entry(Translator *t, int table, Key key) {
  stack_push(t, t->stack[table]);
  stack_push(t, table_key_value(t, key));
  table_get(t);
}

/* Pushes items 1 to `count` of a table, and tells whether it has no others,
   and no names but one. */
static bool push_items(Translator *t, int table, int count, int name) {
  if (!is_known_table(t, table)) return false;
  Keys keys = keys_list(t, t->stack[table], false);
  for (const Key *k = keys.at; k < keys.at + keys.count; k++)
    if (k->sort == KEY_NAME ? k->n != name : k->sort != KEY_INTEGER || k->n < 1 || k->n > count)
      return false;
  for (int n = 1; n <= count + 1; n++) push_entry(t, table, (Key){KEY_INTEGER, n});
  return value_must_be(t->stack[--t->top], KIND(IS_NIL)) && t->alive;
}

/* How a view takes one dimension. */
typedef struct Cut {
  int first, size, step; /* `size` is NONE if the dimension is dropped */
} Cut;

/* Pushes a slice's first, last and step, and tells whether each is plainly given or not. */
static bool push_slice(Translator *t, int slice) {
  int name = translator_name(t, "step"), top = t->top;
  if (!push_items(t, slice, 2, name)) return false;
  push_entry(t, slice, (Key){KEY_NAME, name});
  if (value_must_be(t->stack[top + 2], KIND(IS_NIL)))
    t->stack[top + 2] = value_integer(t, emit_integer(t, 1));
  else if (value_must_be(t->stack[top], KIND(IS_NIL))) return false;
  if ((t->stack[top]->kinds | t->stack[top + 1]->kinds) == KIND(IS_NIL)) return true;
  return value_must_be(t->stack[top], NUMBERS) && value_must_be(t->stack[top + 1], NUMBERS) &&
         value_must_be(t->stack[top + 2], NUMBERS);
}

/* An index from 0, where a negative one counts from the end. */
static int resolve(Translator *t, int index, int size) {
  int negative = emit_op(t, OP_LT, index, emit_integer(t, 0));
  return logic_where(t, negative, emit_op(t, OP_ADD, size, index), emit_add(t, index, -1));
}

/* The slice's three numbers are at the top of the stack. */
static Cut cut_by_slice(Translator *t, int size, int d) {
  int zero = emit_integer(t, 0), one = emit_integer(t, 1), bounds[3];
  char template[TEMPLATE_ROOM];
  if (value_must_be(*stack_at(t, -3), KIND(IS_NIL))) return (Cut){zero, size, one};
  for (int k = 0; k < 2; k++) bounds[k] = demand_integer(t, k - 3, "slice with");
  int stride = demand_integer(t, -1, "slice with");
  int first = resolve(t, bounds[0], size), last = resolve(t, bounds[1], size);
  translator_check(t, emit_op(t, OP_NE, stride, zero), "a slice's step must not be zero");
  int up = emit_op(t, OP_GT, stride, zero), steps = emit_op(t, OP_SUB, last, first);
  int empty = logic_where(t, up, emit_op(t, OP_LT, last, first), emit_op(t, OP_GT, last, first));
  if (stride != one) {
    steps = emit_op(t, OP_IDIV, steps, stride);
    last = step(t, first, steps, stride);
  }
  bounds[2] = size;
  snprintf(template, sizeof template,
           "slice {%%d, %%d} is out of range in dimension %d, of size %%d", d);
  int inside = logic_and(t, is_below(t, first, size), is_below(t, last, size));
  check_values(t, logic_or(t, empty, inside), template, bounds, 3);
  return (Cut){logic_where(t, empty, zero, first),
               logic_where(t, empty, zero, emit_add(t, steps, 1)), stride};
}

static Cut cut_by(Translator *t, int subscript, int size, int d) {
  int top = t->top;
  if (is_index(t, subscript)) {
    int index = demand_integer(t, subscript, "index an array with"), at = resolve(t, index, size);
    check_index(t, index, at, size, d);
    return (Cut){at, NONE, NONE};
  }
  push_slice(t, subscript);
  Cut cut = cut_by_slice(t, size, d);
  t->top = top;
  return cut;
}

static Value new_view(Translator *t, Value parent, int rank, int offset) {
  ArrayKind kind = descriptor_kind(parent);
  kind.rank = (uint8_t)rank;
  Value view = descriptor_new(t, FORM_ARRAY, kind);
  const int inherited[] = {ARRAY_OWNER, ARRAY_BASE, ARRAY_WRITABLE};
  for (int k = 0; k < COUNT_OF(inherited); k++)
    object_init(t, view, key_hidden(inherited[k]),
                object_field(t, parent->cases, key_hidden(inherited[k])));
  object_init(t, view, key_hidden(ARRAY_WHOLE), t->truths[false]);
  object_init(t, view, key_hidden(ARRAY_OFFSET), value_integer(t, offset));
  return view;
}

static void set_dimension(Translator *t, Value view, int d, int size, int stride) {
  object_init(t, view, key_hidden(ARRAY_SIZES + d), value_integer(t, size));
  object_init(t, view, key_hidden(ARRAY_STRIDES + d), value_integer(t, stride));
}

static bool are_subscripts(Translator *t, int first, int count) {
  bool plain = true;
  for (int s = first, top = t->top; s < first + count && plain; s++, t->top = top)
    plain = is_index(t, s) || push_slice(t, s);
  return plain;
}

/* By the subscripts in the slots from `first`. */
static Value take_view(Translator *t, int array, int first) {
  int rank = descriptor_kind(t->stack[array]).rank, kept = 0;
  int offset = descriptor_part(t, t->stack[array], ARRAY_OFFSET);
  Cut cuts[MAX_DIMS];
  for (int d = rank - 1; d >= 0; d--) {
    cuts[d] = cut_by(t, first + d, descriptor_part(t, t->stack[array], ARRAY_SIZES + d), d + 1);
    offset = step(t, offset, cuts[d].first, descriptor_part(t, t->stack[array], ARRAY_STRIDES + d));
    kept += cuts[d].size != NONE;
  }
  Value view = new_view(t, t->stack[array], kept, offset);
  for (int d = 0, own = 0; d < rank; d++) {
    int stride = descriptor_part(t, t->stack[array], ARRAY_STRIDES + d);
    if (cuts[d].size == NONE) continue;
    if (cuts[d].step != emit_integer(t, 1)) stride = emit_op(t, OP_MUL, stride, cuts[d].step);
    set_dimension(t, view, own++, cuts[d].size, stride);
  }
  return view;
}

bool index_view(Translator *t, int array) {
  statement_apply(t, array);
  int count = t->top - array - 1;
  if (!can_view(t, t->stack[array]) || count != descriptor_kind(t->stack[array]).rank ||
      !are_subscripts(t, array + 1, count))
    return false;
  stack_give(t, array, take_view(t, array, array + 1));
  return true;
}

bool index_transpose(Translator *t, int array) {
  statement_apply(t, array);
  Value x = t->stack[array];
  if (t->top != array + 1 || !can_view(t, x)) return false;
  int rank = descriptor_kind(x).rank, one = emit_integer(t, 1);
  if (rank != 1 && rank != 2) return false;
  Value view = new_view(t, x, 2, descriptor_part(t, x, ARRAY_OFFSET));
  set_dimension(t, view, 1, descriptor_part(t, x, ARRAY_SIZES),
                descriptor_part(t, x, ARRAY_STRIDES));
  set_dimension(t, view, 0, rank == 1 ? one : descriptor_part(t, x, ARRAY_SIZES + 1),
                rank == 1 ? one : descriptor_part(t, x, ARRAY_STRIDES + 1));
  stack_give(t, array, view);
  return true;
}

Value index_reversed(Translator *t, Value x) {
  int rank = descriptor_kind(x).rank, offset = descriptor_part(t, x, ARRAY_OFFSET);
  for (int d = 0; d < rank; d++)
    offset = step(t, offset, emit_add(t, descriptor_size(t, x, d), -1),
                  descriptor_part(t, x, ARRAY_STRIDES + d));
  Value view = new_view(t, x, rank, offset);
  for (int d = 0; d < rank; d++)
    set_dimension(t, view, d, descriptor_size(t, x, d),
                  emit_op(t, OP_SUB, emit_integer(t, 0), descriptor_part(t, x, ARRAY_STRIDES + d)));
  return view;
}

int index_integers(Translator *t, int index, int *integers) {
  int top = t->top, count = 1;
  if (t->stack[index]->kinds == KIND(IS_INTEGER)) stack_push(t, t->stack[index]);
  else
    while (count <= MAX_DIMS && !push_items(t, index, count, NONE)) t->top = top, count++;
  for (int k = 0; k < count; k++) {
    if (count > MAX_DIMS || t->stack[top + k]->kinds != KIND(IS_INTEGER)) count = 0;
    else integers[k] = t->stack[top + k]->cases[0].payload;
  }
  t->top = top;
  return count;
}

/* Only for a dimension whose size is known to be 1, as that of a reduction is. */
bool index_dropdims(Translator *t, int array) {
  int dims[MAX_DIMS];
  int64_t dim;
  statement_apply(t, array);
  Value x = t->stack[array];
  if (t->top != array + 2 || !can_view(t, x) || index_integers(t, array + 1, dims) != 1)
    return false;
  int rank = descriptor_kind(x).rank;
  if (!emitted_integer(t, dims[0], &dim) || dim < 1 || dim > rank ||
      descriptor_size(t, x, (int)dim - 1) != emit_integer(t, 1))
    return false;
  Value view = new_view(t, x, rank - 1, descriptor_part(t, x, ARRAY_OFFSET));
  for (int d = 0; d < rank; d++)
    if (d != dim - 1)
      set_dimension(t, view, d - (d >= dim), descriptor_size(t, x, d),
                    descriptor_part(t, x, ARRAY_STRIDES + d));
  stack_give(t, array, view);
  return true;
}

/* Whether each stride is seen to be descriptor_next_stride of the one before. */
static bool is_evenly_spaced(Translator *t, Value x) {
  for (int d = 1; d < descriptor_kind(x).rank; d++) {
    int stride = descriptor_part(t, x, ARRAY_STRIDES + d), size = descriptor_size(t, x, d - 1);
    int before = descriptor_part(t, x, ARRAY_STRIDES + d - 1), one = emit_integer(t, 1);
    const Ins *ins = &t->code.at[stride];
    if (!(before == one && stride == size) && !(size == one && stride == before) &&
        !(ins->op == OP_MUL && ins->arg[0] == before && ins->arg[1] == size))
      return false;
  }
  return descriptor_kind(x).rank > 0;
}

/* Works out a size of -1. The product is also taken in floats, which do not wrap. */
static void fit_sizes(Translator *t, int *sizes, int rank, int count) {
  int zero = emit_integer(t, 0), one = emit_integer(t, 1), open[MAX_DIMS];
  int fits = YES, has_open = NO, product = one, rough = emit_real(t, F64, 1);
  for (int d = 0; d < rank; d++) {
    open[d] = emit_op(t, OP_EQ, sizes[d], emit_integer(t, -1));
    fits = logic_and(
        t, fits,
        logic_where(t, open[d], logic_not(t, has_open), emit_op(t, OP_GE, sizes[d], zero)));
    has_open = logic_or(t, has_open, open[d]);
    int size = logic_where(t, open[d], one, sizes[d]);
    product = emit_op(t, OP_MUL, product, size);
    rough = emit_op(t, OP_MUL, rough, emit_convert(t, emit_op(t, OP_MAX, size, one), F64));
  }
  int rest = has_open == NO ? one : emit_op(t, OP_IDIV, count, emit_op(t, OP_MAX, product, one));
  int total = logic_where(t, has_open, emit_op(t, OP_MUL, product, rest), product);
  fits = logic_and(t, fits, emit_op(t, OP_LT, rough, emit_real(t, F64, 0x1p62)));
  fits = logic_and(t, fits, logic_or(t, logic_not(t, has_open), emit_op(t, OP_GT, product, zero)));
  check_values(t, logic_and(t, fits, emit_op(t, OP_EQ, total, count)),
               "reshape: the shape does not fit the %d elements", &count, 1);
  for (int d = 0; d < rank; d++) sizes[d] = logic_where(t, open[d], rest, sizes[d]);
}

/* Only of an array that any shape can show by strides. */
bool index_reshape(Translator *t, int array) {
  int sizes[MAX_DIMS];
  statement_apply(t, array);
  Value x = t->stack[array];
  if (t->top != array + 2 || !can_view(t, x) || !is_evenly_spaced(t, x)) return false;
  int rank = index_integers(t, array + 1, sizes), stride = descriptor_part(t, x, ARRAY_STRIDES);
  if (rank == 0) return false;
  fit_sizes(t, sizes, rank, descriptor_count(t, x));
  Value view = new_view(t, x, rank, descriptor_part(t, x, ARRAY_OFFSET));
  for (int d = 0; d < rank; d++) {
    set_dimension(t, view, d, sizes[d], stride);
    stride = descriptor_next_stride(t, stride, sizes[d]);
  }
  stack_give(t, array, view);
  return true;
}

typedef enum Selected { SELECTS_BY_COUNT, SELECTS_ELEMENT, SELECTS_VIEW, SELECTS_OTHER } Selected;

/* For the two that go by a list, this pushes its items. An offset vector's index is such a list. */
static Selected classify(Translator *t, int array) {
  statement_apply(t, array);
  bool offset = t->alive && is_offset(t->stack[array]);
  if (!t->alive || (!offset && !is_direct(t->stack[array]))) return SELECTS_OTHER;
  int rank = descriptor_kind(t->stack[array]).rank, top = t->top, indices = 0;
  if (is_index(t, array + 1)) {
    if (!offset || rank > 1) return offset ? SELECTS_OTHER : SELECTS_BY_COUNT;
    stack_push(t, t->stack[array + 1]);
    return SELECTS_ELEMENT;
  }
  if (!push_items(t, array + 1, rank, NONE) || !are_subscripts(t, top, rank)) {
    t->top = top;
    return SELECTS_OTHER;
  }
  for (int s = top; s < t->top; s++) indices += is_index(t, s);
  if (indices == rank) return SELECTS_ELEMENT;
  if (offset) t->top = top;
  return offset ? SELECTS_OTHER : SELECTS_VIEW;
}

void index_get(Translator *t) {
  int array = t->top - 2;
  Key key;
  if (table_key(t, t->stack[array + 1], &key) && key.sort == KEY_NAME) {
    Value method = request_function(t, translator_string(t, (int)key.n).at);
    if (!value_must_be(method, KIND(IS_NIL))) {
      stack_give(t, array, method);
      return;
    }
  }
  Selected selected = classify(t, array);
  if (selected == SELECTS_VIEW && t->owns_views) {
    t->top = array + 2;
    selected = SELECTS_OTHER;
  }
  switch (selected) {
  case SELECTS_BY_COUNT: get_by_count(t, array); break;
  case SELECTS_ELEMENT: give_element(t, array, distance_by_indices(t, array, array + 2)); break;
  case SELECTS_VIEW: stack_give(t, array, take_view(t, array, array + 2)); break;
  default:
    if (!statement_gather(t)) request_send(t, REQUEST_GET, array, 1);
  }
}

void index_call(Translator *t, int slot) {
  statement_apply(t, slot);
  bool plain = (is_direct(t->stack[slot]) || is_offset(t->stack[slot])) &&
               t->top - slot - 1 == descriptor_kind(t->stack[slot]).rank;
  for (int s = slot + 1; s < t->top; s++) plain &= is_index(t, s);
  if (plain) give_element(t, slot, distance_by_indices(t, slot, slot + 1));
  else request_send(t, REQUEST_CALL, slot, 1);
}

static void set_element(Translator *t, int array, Selected selected) {
  const Type *type = descriptor_kind(t->stack[array]).type;
  int distance, scalar;
  if (selected == SELECTS_ELEMENT) {
    distance = distance_by_indices(t, array, array + 3);
  } else {
    int index = demand_integer(t, array + 1, "index an array with"), at = emit_add(t, index, -1);
    check_index(t, index, at, descriptor_count(t, t->stack[array]), 0);
    distance = distance_by_count(t, t->stack[array], at);
  }
  tuple_pack(t, array + 2, type, &scalar, "store");
  statement_settle(t, array);
  if (!t->alive) return;
  int place = emit_op(t, OP_ADD, descriptor_start(t, t->stack[array], true), distance);
  emit_form(t, OP_STORE, type->scalars[0], type->scalars[0], place, scalar);
}

void index_set(Translator *t) {
  int array = t->top - 3;
  Selected selected = classify(t, array);
  bool is_bool =
      selected != SELECTS_OTHER && descriptor_kind(t->stack[array]).type == type_of(BOOL);
  bool is_scalar =
      (value_sorts(t, t->stack[array + 2]) & ~SORT_NIL) == (is_bool ? SORT_BOOLEAN : SORT_NUMBER);
  if (selected == SELECTS_VIEW) {
    stack_give(t, array, take_view(t, array, array + 3));
    stack_push(t, t->stack[array + 2]);
    if (t->alive) statement_assign(t);
  } else if (selected != SELECTS_OTHER && is_scalar) {
    set_element(t, array, selected);
  } else {
    t->top = array + 3;
    if (!statement_assign_masked(t)) request_send(t, REQUEST_SET, array, 0);
  }
  t->top = array;
}
