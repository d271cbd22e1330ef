#include "array/builder.h"

#include <stddef.h>
#include <string.h>

static int form(Builder *s, Op op, Scalar type, int n, int a, int b) {
  return code_form(s->code, op, type, n, a, b);
}

static int add_site(Builder *s, const char *message) {
  text_bytes(&s->sites, message, strlen(message) + 1);
  return s->site_count++;
}

/* Instruction 0 stands in for whatever could not be added. */
void build_begin(Builder *s, Context *cx) {
  memset(s, 0, offsetof(Builder, operands));
  s->cx = cx;
  s->own = (Code){s->room, 0, BUILDER_CODE, false};
  s->code = &s->own;
  code_int(s->code, I64, 0);
  add_site(s, "a built-in function");
}

static bool has_room(Builder *s, int count, int limit) {
  s->code->full |= count >= limit;
  return !s->code->full;
}

int build_argument(Builder *s, const Type *type) {
  int first = s->code->count;
  for (int k = 0; k < type->width; k++) form(s, OP_INPUT, type->scalars[k], s->input_count++, 0, 0);
  return s->code->full ? 0 : first;
}

int build_operand(Builder *s, const Array *x) {
  s->failed |= !x;
  if (!x || !has_room(s, s->operand_count, MAX_OPERANDS)) return 0;
  s->operands[s->operand_count++] = x;
  return build_argument(s, x->type);
}

void build_operands(Builder *s, const Array *x, int *scalars) {
  int first = build_operand(s, x);
  for (int k = 0; k < (x ? x->type->width : MAX_WIDTH); k++) scalars[k] = first ? first + k : 0;
}

int build_param(Builder *s, Scalar type, Word w) {
  if (!has_room(s, s->param_count, BUILDER_PARAMS)) return 0;
  s->params[s->param_count] = w;
  return form(s, OP_PARAM, type, s->param_count++, 0, 0);
}

int build_integer(Builder *s, int64_t v) { return build_param(s, I64, (Word){.i = v}); }

int build_op(Builder *s, Op op, int a, int b) { return arith_binary(s->code, op, a, b); }

void build_check(Builder *s, int a, const char *message) {
  code_check(s->code, a, add_site(s, message));
}

void build_check_value(Builder *s, int a, const char *message, int value) {
  code_check_values(s->code, a, add_site(s, message), &value, 1);
}

int build_capture(Builder *s, const Array *x) {
  int n = 0;
  s->failed |= !x;
  while (n < s->array_count && s->arrays[n] != x) n++;
  if (!x || !has_room(s, n, MAX_CAPTURED)) return 0;
  if (n == s->array_count) s->arrays[s->array_count++] = x;
  return form(s, OP_ARRAY, I64, n, 0, 0);
}

int build_place(Builder *s, int array, const int *indices, int count, const char *message) {
  for (int d = 0; d < count; d++) array = form(s, OP_SUBSCRIPT, I64, 0, array, indices[d]);
  return form(s, OP_PLACE, I64, message ? add_site(s, message) : 0, array, 0);
}

static bool has_stopped(const Builder *s) { return s->failed || s->code->full; }

/* The number of the captured array that a place is in. */
static int owner(const Builder *s, int place) {
  while (s->room[place].op != OP_ARRAY) place = s->room[place].arg[0];
  return s->room[place].n;
}

static int touch(Builder *s, Op op, int place, int k, int value) {
  if (has_stopped(s)) return 0;
  int n = owner(s, place);
  if (op != OP_GET) s->written |= (uint64_t)1 << n;
  return form(s, op, s->arrays[n]->type->scalars[k], k, place, value);
}

int build_get(Builder *s, int place, int k) { return touch(s, OP_GET, place, k, 0); }
void build_put(Builder *s, int place, int k, int value) { touch(s, OP_PUT, place, k, value); }
int build_update(Builder *s, Op op, int place, int value) { return touch(s, op, place, 0, value); }

void build_load(Builder *s, int array, int index, int *scalars) {
  int place = build_place(s, array, &index, 1, NULL);
  int width = array ? s->arrays[s->room[array].n]->type->width : 1;
  for (int k = 0; k < width; k++) scalars[k] = build_get(s, place, k);
}

void build_store(Builder *s, int array, int index, const int *scalars) {
  int place = build_place(s, array, &index, 1, NULL);
  for (int k = 0; !has_stopped(s) && k < s->arrays[s->room[array].n]->type->width; k++)
    build_put(s, place, k, scalars[k]);
}

typedef struct BuilderCall {
  Inliner inliner;
  Builder *s;
  const Closure *closure;
} BuilderCall;

static int copy_instruction(const Inliner *in, Ins ins, int i) {
  const BuilderCall *call = (const BuilderCall *)in;
  Builder *s = call->s;
  (void)i;
  if (ins.op == OP_PARAM) return build_param(s, ins.type, call->closure->params[ins.n]);
  if (ins.op == OP_ARRAY) return build_capture(s, call->closure->arrays[ins.n]);
  if (ins.op == OP_CHECK || (ins.op == OP_PLACE && ins.n))
    ins.n = (uint16_t)add_site(s, in->f->sites[ins.n]);
  return code_add(s->code, ins);
}

void build_call(Builder *s, const Closure *c, const int *inputs, int *outputs) {
  const Function *f = c->function;
  int map[BUILDER_CODE];
  BuilderCall call = {{f, inputs, outputs, map, copy_instruction}, s, c};
  for (int k = 0; f->result && k < f->result->width; k++) outputs[k] = 0;
  if (has_room(s, f->count - 1, BUILDER_CODE)) function_inline(&call.inliner);
}

int build_var(Builder *s, int initial) {
  int var = form(s, OP_VAR, code_type(s->code, initial), 0, 0, 0);
  build_set(s, var, initial);
  return var;
}

void build_set(Builder *s, int var, int value) {
  form(s, OP_SET, code_type(s->code, var), 0, var, value);
}

static int target(Builder *s) { return form(s, OP_TARGET, BOOL, 0, 0, 0); }

int build_if(Builder *s, int condition) {
  int end = target(s);
  form(s, OP_UNLESS, BOOL, 0, condition, end);
  return end;
}

void build_end(Builder *s, int branch) { form(s, OP_LABEL, BOOL, 0, branch, 0); }

/* A loop is the target at its head. The one at its end comes just before. */
int build_loop(Builder *s) {
  target(s);
  int head = target(s);
  form(s, OP_LABEL, BOOL, 1, head, 0);
  return head;
}

void build_while(Builder *s, int loop, int condition) {
  form(s, OP_UNLESS, BOOL, 0, condition, loop - 1);
}

void build_repeat(Builder *s, int loop) {
  form(s, OP_JUMP, BOOL, 0, loop, 0);
  build_end(s, loop - 1);
}

static bool check_size(Builder *s) {
  return !s->code->full ||
         fail(s->cx,
              "the function is too large for this operation, which takes %d instructions, "
              "%d numbers and %d arrays",
              BUILDER_CODE, BUILDER_PARAMS, MAX_CAPTURED);
}

static Function *finish(Builder *s, const Type *result) {
  bool ok = !s->failed && check_size(s) && text_check(s->cx, &s->sites);
  Function *f = ok ? function_new(s->cx, s->code, &s->sites, s->site_count) : NULL;
  text_free(&s->sites);
  if (!f) return NULL;
  f->result = result;
  f->params = s->param_count;
  f->arrays = s->array_count;
  f->written = s->written;
  return f;
}

bool build_close(Builder *s, const Type *type, const int *scalars, Closure *c) {
  s->failed |= !type;
  for (int k = 0; !has_stopped(s) && k < type->width; k++)
    form(s, OP_OUTPUT, code_type(s->code, scalars[k]), k, scalars[k], 0);
  *c = (Closure){finish(s, type), s->params, s->arrays, F64};
  return c->function != NULL;
}

Array *build_map(Builder *s, const Type *type, const int *scalars, bool live) {
  Closure c;
  if (!build_close(s, type, scalars, &c)) return NULL;
  Formula formula = {.closure = &c, .type = type, .live = live, .shape = s->shape};
  Array *y = node_new(s->cx, &formula, s->operands, s->operand_count);
  function_release(c.function);
  return y;
}

bool build_run(Builder *s) {
  Closure c = {finish(s, NULL), s->params, s->arrays, F64};
  bool ok = c.function && array_loop(s->cx, &c, s->shape, s->operands, s->operand_count, s->picks);
  function_release(c.function);
  return ok;
}
