#include "ir/lanes.h"

#include <string.h>

static Variance variance_of(const Lanes *l, const Ins *ins, bool masked) {
  int sum = 0;
  for (int k = 0; k < op_info[ins->op].arity; k++) sum += l->variance[ins->arg[k]];
  bool shifts = ins->op == OP_ADD || (ins->op == OP_SUB && l->variance[ins->arg[1]] == UNIFORM);
  if (sum == LINEAR && shifts && ins->type == I64) return LINEAR;
  if (sum == LINEAR && ins->op == OP_WRAP && (ins->type == I64 || ins->type == U64)) return LINEAR;
  return sum || (masked && (ins->op == OP_SET || is_jump(ins))) ? VARYING : UNIFORM;
}

bool lanes_check_range(const Lanes *l, const Ins *code, int i) {
  const Ins *ins = &code[i], *check = ins + 1;
  if (ins->op != OP_LT || ins_domain(code, ins) != U64 || l->masked[i]) return false;
  while (check->op == OP_DETAIL) check++;
  return check->op == OP_CHECK && check->arg[0] == i && l->variance[ins->arg[0]] == LINEAR &&
         l->variance[ins->arg[1]] == UNIFORM;
}

/* Once one jump to a label is masked its target is VARYING, and so all the others are. */
static void propagate(Lanes *l, const Flow *f, const uint8_t *inputs) {
  for (int i = 0; i < f->count; i++) {
    const Ins *ins = &f->code[i];
    if (ins->op == OP_VAR || ins->op == OP_TARGET) continue;
    l->variance[i] = ins->op == OP_INPUT ? inputs[ins->n] : variance_of(l, ins, l->masked[i]);
    if (lanes_check_range(l, f->code, i)) l->variance[i] = UNIFORM;
    if (ins->op == OP_LABEL && l->masked[i]) l->variance[ins->arg[0]] = VARYING;
    if (ins->op == OP_SET && l->variance[i] == VARYING) l->variance[ins->arg[0]] = VARYING;
    if (!is_jump(ins) || l->variance[i] != VARYING) continue;
    int label = flow_landing(f, i);
    for (int k = i < label ? i : label; k <= i || k <= label; k++) l->masked[k] = true;
  }
}

static bool has_vector_form(const Lanes *l, const Ins *ins) {
  switch (ins->op) {
  case OP_LOAD: return l->variance[ins->arg[0]] == LINEAR;
  case OP_IDIV: return is_float(ins->type);
  case OP_MOD:
  case OP_REM:
  case OP_MULHI:
  case OP_PHILOX: return false;
  default: return true;
  }
}

static bool loops_gain(const Lanes *l, const Flow *f) {
  for (int i = 0; i < f->count; i++)
    if (flow_loop(f, i) && l->variance[i] == VARYING && !has_vector_form(l, &f->code[i]))
      return false;
  return true;
}

bool lanes_find(Lanes *l, const Flow *f, const uint8_t *inputs) {
  Lanes before;
  if (f->count > MAX_GANG_CODE || !f->loop_count) return false;
  for (int i = 0; i < f->count; i++)
    if (writes_buffers(&f->code[i]) || f->code[i].op == OP_HEAP) return false;
  for (int k = 0; k < f->loop_count; k++)
    if (!f->loops[k].natural) return false;
  memset(l, 0, sizeof *l);
  do {
    before = *l;
    propagate(l, f, inputs);
  } while (memcmp(&before, l, sizeof before) != 0);
  return loops_gain(l, f);
}
