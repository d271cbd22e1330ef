/* The module's functions on single elements, and the intrinsics that arrays.lua is built on. */
#include <string.h>

#include "array/node.h"
#include "lua/translate/library.h"

enum { MAX_OPERANDS_OF_OP = 3 };

static Value name_value(Translator *t, const char *name) {
  return value_of(t, (Case){IS_STRING, .id = translator_name(t, name)});
}

/* The type that a constant string names. It is NULL for nil, which stands for a Lua value's own.
   Two expressions that meet in one value may differ in their types and operators; stored, they have
   only their own types. */
static const Type *named_type(Translator *t, Value v) {
  if (v->count > 1 && (deferred_give_up(t) || !t->alive)) return NULL;
  if (v->count > 1 && v->kinds == KIND(IS_STRING))
    translator_refuse(
        t, "an array is %s on one path and %s on another; give it one type with :astype",
        translator_string(t, v->cases[0].id).at, translator_string(t, v->cases[1].id).at);
  if (v->count > 1)
    translator_refuse(
        t, "a value is an array on one path and a number on another; start with an array");
  if (v->kinds != KIND(IS_STRING)) return NULL;
  const char *name = translator_string(t, v->cases[0].id).at;
  const Type *type = type_named(name);
  if (!type) translator_refuse(t, "attempt to compute with elements of type %s", name);
  return t->real == F32 && type == type_of(F64) ? type_of(F32) : type;
}

static Value type_value(Translator *t, const Type *type) {
  return name_value(t, type->name ? type->name : "tuple");
}

/* An operator on slots, each of which is an element of an array's type, or a plain Lua value. */
typedef struct Application {
  Op op;
  int slots[MAX_OPERANDS_OF_OP];
  const Type *types[MAX_OPERANDS_OF_OP];
} Application;

static bool holds_single(Translator *t, int index) {
  const Case *c = value_case(t->stack[index], IS_VIRTUAL);
  bool found = value_may_be(t->stack[index], KIND(IS_SINGLE));
  for (int k = 0; c && k < t->objects[c->id]->count; k++)
    found |= value_may_be(t->objects[c->id]->entries[k].value, KIND(IS_SINGLE));
  return found;
}

/* What the operands that are elements of arrays promote to; bool if there are none. */
static const Type *type_beside(const Application *x) {
  const Type *beside = type_of(BOOL);
  for (int n = x->op == OP_WHERE; n < op_info[x->op].arity; n++)
    if (x->types[n] && is_number(x->types[n])) beside = number_promote(beside, x->types[n]);
  return beside;
}

/* A Lua number takes its type from the arrays that it meets, as in array/apply.c, and from an f32.
 */
static const Type *operand_type(Translator *t, const Application *x, int k) {
  if (x->types[k]) return x->types[k];
  Rule rule = op_info[x->op].rule;
  const Type *arrays = type_beside(x);
  Scalar real = t->real, beside = type_domain(arrays);
  for (int n = x->op == OP_WHERE; n < op_info[x->op].arity; n++)
    if (!x->types[n] && holds_single(t, x->slots[n])) real = F32;
  if (value_sorts(t, t->stack[x->slots[k]]) == SORT_NIL)
    value_demand(t, x->slots[k], SORT_NUMBER, "do arithmetic on");
  const Type *own = tuple_type(t, x->slots[k], beside == F32 ? F32 : real);
  if (is_tuple(own) || own == type_of(BOOL)) return own;
  if ((rule == BITWISE || rule == SHIFTING) && is_integer(beside)) return type_of(I64);
  if (own != type_of(I64)) return is_half(arrays) ? arrays : own;
  if (rule == SHIFTING || (rule == COMPARING && beside != U64)) return own;
  if (beside != BOOL) return is_half(arrays) ? arrays : type_of(number_beside(I64, beside));
  return rule == FLOATING ? type_of(real) : own;
}

/* A Lua integer as a mask for an array keeps that array's type, whose width it must fit. */
static void narrow_mask(Translator *t, const Type *beside, const Type **type, int *scalar) {
  if (is_tuple(beside) || !is_integer(beside->scalars[0])) return;
  int bits = 8 * scalar_size(beside->scalars[0]);
  if (bits < 64) {
    int low = emit_op(t, OP_GE, *scalar, emit_integer(t, -((int64_t)1 << (bits - 1))));
    int high = emit_op(t, OP_LT, *scalar, emit_integer(t, (int64_t)1 << bits));
    translator_check(t, logic_and(t, low, high),
                     "the mask is too wide for %s; widen the array with astype", beside->name);
  }
  *scalar = emit_convert(t, *scalar, beside->scalars[0]);
  *type = beside;
}

static void apply_to_case(Translator *t, int index, void *data);

/* Pushes the result and the name of its type. */
static void apply(Translator *t, Application *x) {
  int arity = op_info[x->op].arity, scalars[MAX_OPERANDS_OF_OP][MAX_WIDTH], out[MAX_WIDTH];
  const Type *types[MAX_OPERANDS_OF_OP];
  Typed operands[MAX_OPERANDS_OF_OP];
  for (int k = 0; k < arity; k++) {
    Value v = t->stack[x->slots[k]];
    if (value_may_be(v, KIND(IS_INTEGER)) && value_may_be(v, FLOATS) && !x->types[k] &&
        op_info[x->op].rule != FLOATING) {
      path_dispatch(t, x->slots[k], apply_to_case, x);
      return;
    }
  }
  for (int k = 0; k < arity && t->alive; k++) {
    types[k] = operand_type(t, x, k);
    if (!is_number(types[k])) translator_refuse(t, "attempt to do arithmetic on a table");
    tuple_pack(t, x->slots[k], types[k], scalars[k], "do arithmetic on");
    if (op_info[x->op].rule == BITWISE && !x->types[k] && types[k] == type_of(I64))
      narrow_mask(t, type_beside(x), &types[k], scalars[k]);
    operands[k] = (Typed){types[k], scalars[k], NULL};
  }
  if (!t->alive) return;
  if (x->op == OP_WHERE && types[0] != type_of(BOOL))
    translator_refuse(t, "the mask of where must be a boolean; compare it, as in v ~= 0");
  const Type *result = typed_result(x->op, types);
  if (!result && !typed_refuse(t->f->cx, x->op, types))
    translator_refuse(t, "%s", t->f->cx->message);
  Requirement r = typed_apply(emit_room(t), x->op, operands, result, out);
  if (r.message)
    translator_check_site(t, emit_convert(t, r.holds, BOOL),
                          translator_template(t, 1, (Bytes){r.message, strlen(r.message)}), NULL,
                          0);
  stack_push(t, tuple_unpack(t, result, out, false));
  stack_push(t, type_value(t, result));
}

static void apply_to_case(Translator *t, int index, void *data) {
  (void)index;
  apply(t, data);
}

int builtin_operator(Arguments *a) {
  Translator *t = a->t;
  Application x = {.op = a->op == OP_ATAN && a->count == 2 ? OP_ATAN2 : a->op};
  bool arrays = false;
  if (a->count > op_info[x.op].arity && a->op > OP_SHR)
    translator_refuse(t, "%s takes no options or further arguments inside a function", a->name);
  for (int k = 0; k < op_info[x.op].arity; k++) {
    x.slots[k] = a->first + k;
    arrays |= library_is_array(t, a->first + k);
  }
  if (arrays) {
    int first = t->top;
    stack_push(t, library_intrinsic(t, &op_info[x.op]));
    for (int k = 0; k < op_info[x.op].arity; k++) stack_push(t, argument(a, k));
    return library_delegate(a, "arrays", "elementwise", first);
  }
  apply(t, &x);
  t->top--;
  return 1;
}

static int module_random(Arguments *a) {
  Translator *t = a->t;
  int args[2];
  for (int k = 0; k < 2; k++) args[k] = demand_integer(t, a->first + k, "do arithmetic on");
  return give(a, value_scalar(t, arith_random(emit_room(t), a->op, t->result, args)));
}

static bool has_array(Arguments *a) {
  Translator *t = a->t;
  if (!(value_sorts(t, argument(a, 0)) & (SORT_ARRAY | SORT_NIL)))
    translator_refuse(t, "%s takes a captured array first, not %s", a->name,
                      value_describe(t, argument(a, 0)));
  return value_demand(t, a->first, SORT_ARRAY, "use as an array");
}

static const Read *array_read(const Translator *t, int index) {
  return &t->reads.at[t->stack[index]->cases[0].id];
}

static void push_size(Translator *t, int array, void *dimension) {
  int size = emit_integer(t, 1);
  for (int d = 1; d <= array_read(t, array)->guard.rank; d++) {
    int meant = emit_op(t, OP_EQ, *(const int *)dimension, emit_integer(t, d));
    if (meant != NO) size = logic_where(t, meant, element_size(t, array, d), size);
  }
  stack_push(t, value_integer(t, size));
}

/* Whether the first argument may be an array that the prelude has made. */
static bool is_computed(Arguments *a) {
  Translator *t = a->t;
  if (!(value_sorts(t, argument(a, 0)) & SORT_TABLE)) return false;
  stack_push(t, value_only_sort(t, argument(a, 0), SORT_TABLE));
  bool computed = library_is_array(t, t->top - 1);
  t->top--;
  return computed;
}

static int module_size(Arguments *a) {
  Translator *t = a->t;
  if (is_computed(a)) return library_delegate(a, "arrays", "size", a->first);
  if (!has_array(a)) return 0;
  int dimension = demand_integer(t, a->first + 1, "do arithmetic on");
  translator_check(t, emit_op(t, OP_GE, dimension, emit_integer(t, 1)), "dimensions count from 1");
  path_dispatch(t, a->first, push_size, &dimension);
  return 1;
}

static void push_rank(Translator *t, int array, void *data) {
  (void)data;
  stack_push(t, value_integer(t, emit_integer(t, array_read(t, array)->guard.rank)));
}

static int module_ndims(Arguments *a) {
  if (is_computed(a)) return library_delegate(a, "arrays", "ndims", a->first);
  if (has_array(a)) path_dispatch(a->t, a->first, push_rank, NULL);
  return 1;
}

static void update_case(Translator *t, int array, void *op) {
  t->top = array + 3;
  element_update(t, *(const Op *)op);
}

static int module_atomic(Arguments *a) {
  if (has_array(a)) path_dispatch(a->t, a->first, update_case, &a->op);
  return 1;
}

static int module_isarray(Arguments *a) {
  unsigned sorts = SORT_ARRAY | (is_computed(a) ? SORT_TABLE : 0);
  return give(a, value_boolean(a->t, value_is_sort(a->t, argument(a, 0), sorts)));
}

const Builtin module_builtins[] = {{"random", module_random, 2, .op = OP_UNIFORM},
                                   {"randomn", module_random, 2, .op = OP_NORMAL},
                                   {"size", module_size, .least = 2},
                                   {"ndims", module_ndims, .least = 1},
                                   {"isarray", module_isarray, .least = 1},
                                   {"atomic_add", module_atomic, 3, .op = OP_ATOMIC_ADD},
                                   {"atomic_min", module_atomic, 3, .op = OP_ATOMIC_MIN},
                                   {"atomic_max", module_atomic, 3, .op = OP_ATOMIC_MAX},
                                   {0}};

/* apply(operator, a, its type, b, its type, ...) gives the result and its type. */
static int intrinsic_apply(Arguments *a) {
  if (argument(a, 0)->count > 1 && deferred_give_up(a->t)) return 0;
  if (argument(a, 0)->kinds != KIND(IS_BUILTIN) || argument(a, 0)->count > 1)
    translator_refuse(a->t, "the operator of an array must be the same on every path");
  Application x = {.op = library_operator(argument(a, 0)->cases)};
  for (int k = 0; k < op_info[x.op].arity; k++) {
    x.slots[k] = a->first + 1 + 2 * k;
    x.types[k] = named_type(a->t, argument(a, 2 + 2 * k));
  }
  apply(a->t, &x);
  return 2;
}

/* convert(v, type, its own type), as astype does. A tuple stays as it is. Only a u64 needs its own
   type, as it is held in a Lua integer. */
static int intrinsic_convert(Arguments *a) {
  Translator *t = a->t;
  int from[MAX_WIDTH], to[MAX_WIDTH];
  const Type *own = tuple_type(t, a->first, holds_single(t, a->first) ? F32 : t->real);
  if (!is_number(own) || !t->alive) return give(a, argument(a, 0));
  const Type *type = named_type(t, argument(a, 1));
  if (own == type_of(I64) && named_type(t, argument(a, 2)) == type_of(U64)) own = type_of(U64);
  if (!t->alive) return 0;
  if (is_complex(own) && !is_complex(type))
    translator_refuse(t, "a complex number cannot become a real one; take its pn.real");
  tuple_pack(t, a->first, own, from, "convert");
  typed_convert(emit_room(t), (Typed){own, from, NULL}, type, to);
  return give(a, tuple_unpack(t, type, to, false));
}

/* probe(f, ...) gives the type of what f returns: its second result, or that of its first. The call
   is translated where no run can reach it. */
static int intrinsic_probe(Arguments *a) {
  Translator *t = a->t;
  int slot = t->top, epoch = t->epoch;
  Value type = name_value(t, "f64");
  object_settle(t);
  Edge *real = path_fork(t, NO);
  if (!real) return 0;
  emit_label(t, emit_target(t));
  t->alive = true;
  for (int k = 0; k < a->count; k++) stack_push(t, argument(a, k));
  call_value(t, slot, 2, PLAIN_CALL);
  if (t->alive && t->stack[slot + 1]->kinds == KIND(IS_STRING)) type = t->stack[slot + 1];
  else if (t->alive)
    type = type_value(t, tuple_type(t, slot, holds_single(t, slot) ? F32 : t->real));
  translator_check(t, NO, "unreachable");
  join_edges(t, real);
  t->alive = t->epoch == epoch;
  return give(a, type);
}

/* An integer of which nothing is known, for a probe. */
static int intrinsic_unknown(Arguments *a) {
  return give(a, value_integer(a->t, emit_var(a->t, I64)));
}

static void push_type(Translator *t, int array, void *data) {
  (void)data;
  stack_push(t, type_value(t, array_read(t, array)->guard.type));
}

static int intrinsic_dtype(Arguments *a) {
  if (has_array(a)) path_dispatch(a->t, a->first, push_type, NULL);
  return 1;
}

static void push_origin(Translator *t, int array, void *dimension) {
  stack_push(t, value_integer(t, element_size(t, array, AXIS_FIRST + *(const int *)dimension)));
}

/* first_index(array, d), for a constant d. */
static int intrinsic_first_index(Arguments *a) {
  int dimension = (int)ins_word(&a->t->code.at[argument(a, 1)->cases[0].payload]).i;
  if (has_array(a)) path_dispatch(a->t, a->first, push_origin, &dimension);
  return 1;
}

static void push_field(Translator *t, int array, void *data) {
  const Key *key = data;
  const Type *type = array_read(t, array)->guard.type;
  int k = 0, count = is_half(type) ? 0 : type->count;
  while (k < count && !key_equal(tuple_key(t, type, k), *key)) k++;
  if (k == count) translator_refuse(t, "elements of %s have no such field", type_name(type).at);
  Read read = {BY_FIELD, t->stack[array]->cases[0].id, .number = k};
  stack_push(t, captured_value(t, captured_read(t, read)));
}

/* field(array, key) gives a view that is captured too. */
static int intrinsic_field(Arguments *a) {
  Key key;
  if (!table_key(a->t, argument(a, 1), &key))
    translator_refuse(a->t, "inside a function, the key of a field must be a constant");
  if (has_array(a)) path_dispatch(a->t, a->first, push_field, &key);
  return 1;
}

/* split_path("a.b.c") gives "a" and "b.c". Any other key is given back. */
static int intrinsic_split_path(Arguments *a) {
  Translator *t = a->t;
  Key key;
  bool named = table_key(t, argument(a, 0), &key) && key.sort == KEY_NAME;
  const char *path = named ? translator_string(t, (int)key.n).at : "", *dot = strchr(path, '.');
  if (!dot) return give(a, argument(a, 0));
  give(a, value_string(t, (Bytes){path, (size_t)(dot - path)}));
  return 1 + give(a, name_value(t, dot + 1));
}

static bool may_alias(Translator *t, int a, int b) {
  if (a == b) return true;
  int read = captured_read(t, (Read){BY_ALIAS, a, .number = b});
  return t->reads.at[read].guard.seen == SEEN_TRUE;
}

/* Whether an array may share elements with any of a set. */
static bool meets(Translator *t, Value v, uint64_t arrays) {
  bool found = false;
  for (int n = 0, count = t->reads.count; n < count; n++) {
    if (t->reads.at[n].array == NONE || !(arrays >> t->reads.at[n].array & 1)) continue;
    for (int k = 0; k < v->count; k++) found |= may_alias(t, v->cases[k].id, n);
  }
  return found;
}

static uint64_t arrays_in(const Translator *t, Value v) {
  uint64_t arrays = 0;
  for (int k = 0; k < v->count; k++) arrays |= (uint64_t)1 << t->reads.at[v->cases[k].id].array;
  return arrays;
}

static int intrinsic_may_alias(Arguments *a) {
  return give(a, a->t->truths[meets(a->t, argument(a, 0), arrays_in(a->t, argument(a, 1)))]);
}

static int intrinsic_is_same(Arguments *a) {
  uint64_t first = arrays_in(a->t, argument(a, 0));
  return give(a,
              a->t->truths[argument(a, 0)->count == 1 && first == arrays_in(a->t, argument(a, 1))]);
}

/* Whether an array is read anywhere in the function. */
static int intrinsic_is_read(Arguments *a) {
  Translator *t = a->t;
  t->asks_uses = true;
  return give(a, t->truths[meets(t, argument(a, 0), t->read)]);
}

/* stamp() tells the writes so far. It is nil if values are computed as they are made. */
static int intrinsic_stamp(Arguments *a) {
  return give(a, a->t->eager ? a->t->nil : a->t->stack[SLOT_WRITES]);
}

/* A value that is used after a write might see it, so then all are computed as they are made. */
static int intrinsic_use_stamp(Arguments *a) {
  Translator *t = a->t;
  Value stamp = argument(a, 0);
  if (!t->signature->writes || !value_may_be(stamp, KIND(IS_INTEGER))) return 0;
  if (number_as(t, stamp, IS_INTEGER) != t->stack[SLOT_WRITES]->cases[0].payload)
    deferred_give_up(t);
  return 0;
}

static int intrinsic_method(Arguments *a) {
  if (argument(a, 0)->count > 1) translator_refuse(a->t, "the name of a method must be a constant");
  return give(a, library_array_method(a->t, argument(a, 0)->cases[0].id));
}

static int intrinsic_is_computed(Arguments *a) {
  return give(a, value_boolean(a->t, value_is_sort(a->t, argument(a, 0), SORT_TABLE)));
}

/* Whether the translator knows the integer, so that it can decide the form of an array. One that is
   captured becomes known. */
static int intrinsic_is_constant(Arguments *a) {
  Key key;
  if (argument(a, 0)->kinds == KIND(IS_INTEGER))
    captured_fix(a->t, argument(a, 0)->cases[0].payload, INT64_MAX);
  return give(a, a->t->truths[table_key(a->t, argument(a, 0), &key)]);
}

static int intrinsic_refuse(Arguments *a) {
  translator_refuse(a->t, "%s", translator_string(a->t, argument(a, 0)->cases[0].id).at);
}

const Builtin intrinsic_builtins[] = {{"apply", .body = intrinsic_apply},
                                      {"convert", .body = intrinsic_convert},
                                      {"probe", .body = intrinsic_probe},
                                      {"unknown", .body = intrinsic_unknown},
                                      {"dtype", .body = intrinsic_dtype},
                                      {"size", .body = module_size},
                                      {"ndims", .body = module_ndims},
                                      {"isarray", .body = module_isarray},
                                      {"is_computed", .body = intrinsic_is_computed},
                                      {"first_index", .body = intrinsic_first_index},
                                      {"may_alias", .body = intrinsic_may_alias},
                                      {"is_same", .body = intrinsic_is_same},
                                      {"is_read", .body = intrinsic_is_read},
                                      {"stamp", .body = intrinsic_stamp},
                                      {"use_stamp", .body = intrinsic_use_stamp},
                                      {"method", .body = intrinsic_method},
                                      {"is_constant", .body = intrinsic_is_constant},
                                      {"refuse", .body = intrinsic_refuse},
                                      {"field", .body = intrinsic_field},
                                      {"split_path", .body = intrinsic_split_path},
                                      {"defer", .body = intrinsic_defer},
                                      {"call_deferred", .body = intrinsic_call_deferred},
                                      {"byte_at", .body = intrinsic_byte},
                                      {0}};
