/* Operators and the elementwise functions. */
#include "array/record.h"
#include "array/view.h"
#include "lua/argument.h"
#include "lua/complex.h"
#include "lua/element.h"
#include "ops/sparse/sparse.h"

/* Pushes the result if no operand is an array. Constants fold, by the same rules as arrays.
   `where` takes no plain mask, which would hide a mistaken x == y. */
static bool push_folded(Frame *f, Op op) {
  const Type *types[3];
  Word words[3][2], result[2];
  Rule rule = op_info[op].rule;
  for (int k = 0; k < op_info[op].arity; k++)
    if (op == OP_WHERE || !(types[k] = read_number(f, k + 1, words[k]))) return false;
  for (int k = 0; k < op_info[op].arity; k++) {
    if (types[k] == type_of(BOOL) && rule != COMPARING && rule != CHOOSING)
      frame_error(f, "an operand must be a number, not boolean");
    if (rule == BITWISE && types[k] == type_of(F64)) {
      words[k]->i = check_integer(f, k + 1, "an operand");
      types[k] = type_of(I64);
    }
  }
  const Type *type = typed_result(op, types);
  frame_check(f, type || typed_refuse(f->cx, op, types));
  const char *failure =
      typed_fold(op, types, (const Word *[]){words[0], words[1], words[2]}, type, result);
  if (failure) frame_error(f, "%s", failure);
  push_element(f, type, result);
  return true;
}

/* A complex number takes the width of the float arrays beside it, as a real one does. */
static void check_operands(Frame *f, Op op, const Array **operands) {
  Scalar beside = BOOL;
  for (int k = 0; k < op_info[op].arity; k++) {
    operands[k] = lua_istable(f->L, k + 1) ? NULL : check_operand(f, k + 1);
    if (operands[k] && operands[k]->storage)
      beside = scalar_promote(beside, type_domain(operands[k]->type));
  }
  for (int k = 0; k < op_info[op].arity; k++) {
    if (operands[k]) continue;
    bool narrow = beside == F32 && !is_tuple_table(f, k + 1);
    operands[k] = narrow ? check_value(f, k + 1, &type_c64) : check_operand(f, k + 1);
  }
}

static const Array *apply(Context *cx, Op op, const Array *const *operands, bool live) {
  return sparse_broadcast(cx, array_apply(cx, op, operands, live), operands, op_info[op].arity,
                          !live);
}

static int named(Frame *f) {
  lua_State *L = f->L;
  Op op = (Op)f->binding->variant;
  const Array *operands[3] = {NULL};
  bool alone = lua_isnoneornil(L, 2) || is_tuple_table(f, 2);
  if ((op == OP_MIN || op == OP_MAX) && alone)
    frame_error(f, "takes two operands; to reduce an array, use :%simum()", op_info[op].name);
  if (op == OP_ATAN && !alone) op = OP_ATAN2;
  if (lua_gettop(L) == op_info[op].arity && push_folded(f, op)) return 1;
  check_operands(f, op, operands);
  Options o = check_options(f, op_info[op].arity + 1, PRODUCES);
  if (!o.out && push_folded(f, op)) return 1;
  if ((op == OP_REAL || op == OP_IMAG) && is_complex(operands[0]->type) && !is_sparse(operands[0]))
    return give_value(f, &o, array_field(f->cx, operands[0], op == OP_IMAG));
  return give_value(f, &o, apply(f->cx, op, operands, o.out != NULL));
}

/* Lua asks the left operand first, but one of another kind, such as a distributed array, knows
   better what to do. */
static bool defer(Frame *f) {
  lua_State *L = f->L;
  if (!is_tuple_table(f, 2) || !luaL_getmetafield(L, 2, f->binding->name)) return false;
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return true;
}

static bool holds_records(Frame *f, int index) {
  const Array *x = engine_handle(f->L, f->engine, index);
  return x && is_record(x->type);
}

/* Beside records, a table is one record, such as their mean. */
static int operate_on_records(Frame *f, Op op) {
  const Array *operands[3] = {NULL};
  for (int k = 0; k < op_info[op].arity; k++)
    operands[k] = is_tuple_table(f, k + 1) ? check_value(f, k + 1, NULL) : check_operand(f, k + 1);
  return push_array(f, record_apply(f->cx, op, operands, false));
}

static int operate(Frame *f) {
  if (defer(f)) return 1;
  Op op = (Op)f->binding->variant;
  if (goes_by_field(op) && (holds_records(f, 1) || holds_records(f, 2)))
    return operate_on_records(f, op);
  const Array *operands[3] = {NULL};
  if (push_folded(f, op)) return 1;
  check_operands(f, op, operands);
  return push_array(f, apply(f->cx, op, operands, false));
}

static int compare(Frame *f) {
  const char *name = op_info[f->binding->variant].name;
  frame_error(f, "Lua makes <, <=, > and >= give one boolean; compare elements with x:%s(y)%s",
              name, f->binding->variant == OP_LT ? " or x:gt(y)" : ", x:ge(y) or x:lt(y)");
}

static const Type *type_of_operand(Frame *f, int depth) {
  return is_tuple_table(f, -1) ? check_tuple(f, -1, depth, type_of_operand)
                               : check_operand(f, -1)->type;
}

/* Lists the operands in a table, in the order of its type's scalars. */
static int gather(Frame *f, const Type *type, const Array **operands) {
  int count = 0;
  for (int i = 0; i < type->count; i++) {
    push_field(f, -1, type, i);
    if (is_tuple_table(f, -1)) count += gather(f, type->fields[i].type, operands + count);
    else operands[count++] = check_operand(f, -1);
    lua_pop(f->L, 1);
  }
  return count;
}

static int zip(Frame *f) {
  lua_State *L = f->L;
  const Array *operands[MAX_OPERANDS];
  int count = 0;
  while (count < lua_gettop(L) && !is_tuple_table(f, count + 1)) count++;
  if (lua_gettop(L) == 0) frame_error(f, "needs at least one array");
  Options o = check_options(f, count ? count + 1 : 2, PRODUCES);
  if (count) lua_createtable(L, count, 0);
  else lua_pushvalue(L, 1);
  for (int i = 1; i <= count; i++) {
    check_operand(f, i);
    lua_pushvalue(L, i);
    lua_rawseti(L, -2, i);
  }
  Formula formula = {
      .op = OP_ZIP, .type = check_tuple(f, -1, 0, type_of_operand), .live = o.out != NULL};
  return give_value(f, &o, node_new(f->cx, &formula, operands, gather(f, formula.type, operands)));
}

#define NAMED(op, name, ...) {name, named, OP_##op},
#define SKIPPED(...)

const Binding *operator_binding(Op op) {
  static const Binding all[] = {OPERATORS(NAMED, NAMED, NAMED, SKIPPED)};
  return &all[op];
}

const Binding elementwise_bindings[] = {{"zip", zip, OP_ZIP}, {0}};

const Binding operator_metamethods[] = {{"__add", operate, OP_ADD},
                                        {"__sub", operate, OP_SUB},
                                        {"__mul", operate, OP_MUL},
                                        {"__div", operate, OP_DIV},
                                        {"__idiv", operate, OP_IDIV},
                                        {"__mod", operate, OP_MOD},
                                        {"__pow", operate, OP_POW},
                                        {"__unm", operate, OP_NEG},
                                        {"__band", operate, OP_AND},
                                        {"__bor", operate, OP_OR},
                                        {"__bxor", operate, OP_XOR},
                                        {"__bnot", operate, OP_NOT},
                                        {"__shl", operate, OP_SHL},
                                        {"__shr", operate, OP_SHR},
                                        {"__lt", compare, OP_LT},
                                        {"__le", compare, OP_LE},
                                        {0}};
