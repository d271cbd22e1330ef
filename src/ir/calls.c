#include "ir/calls.h"

#include "prelude/c.h"

#include "prelude/heap.h"

#include "cpu/program.h"

#define ONE_REAL(op, name) [HOST_##op] = "bits_f64(lua_" #name "(from_bits_f64(b)))",
#define TWO_REALS(op, name)                                                                        \
  [HOST_##op] = "bits_f64(lua_" #name "(from_bits_f64(b), from_bits_f64(c)))",

const char *call_expression(const Ins *ins) {
  static const char *const expressions[] = {
      [CALL_NEW] = "heap_new(a, b, c)",
      [CALL_FIND] = "list_find(a, b, c)",
      [CALL_INSERT] = "list_insert(a, b, c)",
      [CALL_BORDER] = "list_border(a, b)",
      [CALL_COLLECT] = "heap_collect(a, b)",
      [HOST_READ] = "owner_base(host, a, HOST_READ, b)",
      [HOST_WRITE] = "owner_base(host, a, HOST_WRITE, b)",
      [HOST_RANDOM] = "draw_up_to((u64 *)(host->zero + b), c)",
      [HOST_SCRATCH] = "(u64)host->scratch / b",
      [HOST_SUM_F32] = "bits_f32(sum_f32((const f32 *)(host->zero + host->scratch), b))",
      [HOST_SUM_F64] = "bits_f64(sum_f64((const f64 *)(host->zero + host->scratch), b))",
      [HOST_COMMON_TAG] = "common_tag(a.tag + b, c)",
      LUA_MATHS(ONE_REAL, TWO_REALS)};
  return ins->n < COUNT_OF(expressions) ? expressions[ins->n] : NULL;
}

static bool calls(const Ins *ins, int routine) { return ins->op == OP_CALL && ins->n == routine; }

#define OR_CALLS(op, name) || calls(ins, HOST_##op)

bool is_pure_call(const Ins *ins) { return false LUA_MATHS(OR_CALLS, OR_CALLS); }

/* CALL_BORDER also leaves a hint for the next, which changes no result. */
bool is_lookup(const Ins *ins) {
  return is_pure_call(ins) || calls(ins, CALL_FIND) || calls(ins, CALL_BORDER) ||
         calls(ins, HOST_COMMON_TAG);
}

bool changes_heap(const Ins *ins) {
  return ins->op == OP_CALL && !is_lookup(ins) && !calls(ins, HOST_RANDOM);
}

bool locates_entry(const Ins *ins) { return calls(ins, CALL_FIND) || calls(ins, CALL_INSERT); }

bool adds_entry(const Ins *ins) { return calls(ins, CALL_INSERT); }

bool skips_slow_path(const Flow *f, int i) {
  return f->code[i].op == OP_UNLESS && locates_entry(&f->code[i + 1]) &&
         flow_block(f, i + 1)->end == flow_landing(f, i);
}

bool is_slow_path(const Ins *ins) {
  return locates_entry(ins) || calls(ins, CALL_COLLECT) || calls(ins, HOST_COLLECT);
}

bool keeps_values(const Ins *ins) {
  return !changes_heap(ins) || calls(ins, CALL_INSERT) || calls(ins, CALL_NEW);
}

Ins common_tag_call(int heap, int first, int count) {
  return (Ins){OP_CALL, I64, HOST_COMMON_TAG, {heap, first, count}};
}

int64_t heap_top_address(void) { return HEAP_TOP; }
