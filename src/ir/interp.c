/*
** Each element has a lane. Where paths part, the lanes that jump are parked at their label, and the
** earliest waiting label runs next, so they join up again as soon as they can. Operators cannot
** trap, so they run on parked lanes too; only what a parked lane may still need is masked.
*/
#include "ir/interp.h"

#include <stdlib.h>
#include <string.h>

#include "ir/flow.h"
#include "ir/journal.h"
#include "ir/loops.h"

#include "prelude/c.h"

#include "prelude/heap.h"

enum { BLOCK = 256, RAISED = INT32_MAX, SPARE_SLOT = 0 };

/* A block has fewer lanes if their heaps and slots would take more than this. */
enum { BLOCK_BYTES = 16 << 20 };

enum { HANDOVER_PERIOD = 64 }; /* iterations between two questions */

typedef struct InterpStep {
  Ins ins;
  int slot;    /* for a TARGET, the index of its label */
  int last;    /* the last step after which some lane may need it */
  bool masked; /* it may be computed again while parked lanes need theirs */
  bool copied; /* an input that an output may overwrite before it is used */
  Scalar domain;
} InterpStep;

struct Interp {
  int count, inputs, slots;
  int width;           /* the most lanes in a block */
  int64_t local_bytes; /* of one lane */
  size_t slot_bytes;
  bool masks; /* whether `parked` is ever read */
  InterpStep steps[];
};

/* A value that comes into a loop is needed until the end of that loop. */
static void find_uses(Interp *in, const Flow *f) {
  for (int i = 0; i < in->count; i++) {
    const Ins *ins = &in->steps[i].ins;
    for (int k = 0; k < op_info[ins->op].arity; k++) {
      int last = i, used = ins->arg[k];
      for (const Loop *l = flow_loop(f, i); l && l->head > used; l = loop_parent(f, l))
        last = l->end;
      if (last > in->steps[used].last) in->steps[used].last = last;
    }
    if (ins->op == OP_TARGET) in->steps[i].slot = f->label[i];
    if (ins->op == OP_OUTPUT) in->steps[ins->arg[0]].copied = true;
    in->masks |= ins->op == OP_LABEL || ins->op == OP_CHECK || ins->op == OP_SET;
  }
}

/* Lanes that wait beyond a back jump keep what they had, while others go round to compute it anew.
   The top of `jumps` is the nearest that goes back past step `i`. */
static void find_masked(Zone *z, Interp *in, const Flow *f) {
  IntList *jumps = NULL;
  for (int i = in->count - 1; i >= 0; i--) {
    if (flow_jumps_back(f, i)) list_push(z, &jumps, i);
    while (jumps && flow_landing(f, jumps->item) > i) list_pop(&jumps);
    in->steps[i].masked = jumps && jumps->item < in->steps[i].last;
  }
}

static bool is_uniform(Op op) { return op == OP_CONST || op == OP_PARAM; }

/* A result never shares a slot with its operands, whose lanes may be of another width. */
static void assign_slots(Zone *z, Interp *in) {
  IntList *spare = NULL, **freed = ZONE_NEW(z, IntList *, in->count);
  in->slots = SPARE_SLOT + 1;
  for (int i = 0; i < in->count; i++) {
    InterpStep *s = &in->steps[i];
    bool shares = !is_leaf(&s->ins) && !s->masked;
    if (has_value(s->ins.op)) {
      s->slot = spare && shares ? list_pop(&spare) : in->slots++;
      if (shares) list_push(z, &freed[max64(s->last, i)], s->slot);
    }
    while (freed[i]) list_push(z, &spare, list_pop(&freed[i]));
  }
}

typedef struct InterpSource {
  Interp *in;
  const Ins *code;
} InterpSource;

static void lay_out(Zone *z, void *arg) {
  const InterpSource *source = arg;
  const Flow *f = flow_find(z, source->code, source->in->count);
  find_uses(source->in, f);
  find_masked(z, source->in, f);
  assign_slots(z, source->in);
}

Interp *interp_new(Context *cx, const Ins *code, int count, int inputs) {
  Interp *in = context_zalloc(cx, sizeof *in + (size_t)count * sizeof(InterpStep));
  if (!in) return NULL;
  in->count = count;
  in->inputs = inputs;
  in->local_bytes = code_traits(code, count).local_bytes;
  for (int i = 0; i < count; i++) {
    in->steps[i].ins = code[i];
    if (!is_form(code[i].op)) in->steps[i].domain = ins_domain(code, &code[i]);
  }
  if (!zone_run(cx, lay_out, &(InterpSource){in, code})) {
    free(in);
    return NULL;
  }
  in->width = (int)clamp64(BLOCK_BYTES / (in->local_bytes + 8 * (int64_t)in->slots), 1, BLOCK);
  in->slot_bytes = (size_t)round_up(8 * (int64_t)in->width, 64);
  return in;
}

/* The workspace holds the slots, a pointer for each step, and the heaps. */
static size_t locals_offset(const Interp *in) {
  return (size_t)in->slots * in->slot_bytes + (size_t)round_up(in->count + 1, 8) * sizeof(char *);
}

size_t interp_workspace(const Interp *in) {
  return locals_offset(in) + (size_t)round_up(in->local_bytes * in->width, 64);
}

/* One block of lanes in progress:
   `n` elements from column `i` in each of `rows` rows from `row`. */
typedef struct LaneBlock {
  const Interp *in;
  const Call *call;
  char *slots;
  char **lanes; /* of each step */
  int64_t i, n, row, rows;
  int lo, hi;            /* no lane outside these is running */
  int32_t parked[BLOCK]; /* the step that a lane waits for, or 0 while it runs */
  int error;
  Handover *handover; /* NULL if this block must run to its end */
  Journal journal;
  unsigned iterations;
} LaneBlock;

static char *slot_of(const LaneBlock *b, int slot) {
  return b->slots + (size_t)slot * b->in->slot_bytes;
}

static char *lane(const LaneBlock *b, int step, int l) {
  return b->lanes[step] + (ptrdiff_t)l * lane_size(b->in->steps[step].ins.type);
}

static int64_t run_start(const LaneBlock *b, const Run *r, int64_t row) {
  return r->at + b->i * r->step + (b->row + row) * r->jump;
}

/* Memory that already has the form of lanes is used where it lies. */
static void read_input(LaneBlock *b, int pc) {
  const InterpStep *s = &b->in->steps[pc];
  const Run *r = &b->call->runs[s->ins.n];
  Scalar t = s->ins.type;
  if (r->base && r->step == 1 && b->rows == 1 && scalar_size(t) == lane_size(t) && !s->copied) {
    b->lanes[pc] = (char *)r->base + run_start(b, r, 0) * scalar_size(t);
    return;
  }
  b->lanes[pc] = slot_of(b, s->slot);
  for (int64_t row = 0; row < b->rows; row++)
    loops_load(t, b->n, lane(b, pc, (int)(row * b->n)), r->base, run_start(b, r, row), r->step);
}

static void write_output(const LaneBlock *b, const Ins *ins) {
  const Run *r = &b->call->runs[b->in->inputs + ins->n];
  for (int64_t row = 0; row < b->rows; row++)
    loops_store(ins->type, b->n, lane(b, ins->arg[0], (int)(row * b->n)), r->base,
                run_start(b, r, row), r->step);
}

static void blend(const LaneBlock *b, int to, const char *from) {
  loops_blend(b->in->steps[to].ins.type, b->hi - b->lo, lane(b, to, b->lo), from,
              b->parked + b->lo);
}

static void operate(const LaneBlock *b, int pc) {
  const InterpStep *s = &b->in->steps[pc];
  const int32_t *arg = s->ins.arg;
  char *out = s->masked ? slot_of(b, SPARE_SLOT) : lane(b, pc, b->lo);
  loops_apply(s->ins.op, s->ins.type, s->domain, b->hi - b->lo, out, lane(b, arg[0], b->lo),
              lane(b, arg[1], b->lo), lane(b, arg[2], b->lo));
  if (s->masked) blend(b, pc, out);
}

static bool hands_over(LaneBlock *b, bool insist) {
  b->handover->taken = b->handover->is_due(b->handover, insist);
  return b->handover->taken;
}

/* Notes what a write is about to change. Gives false if the block is given up instead. */
static bool prepare_write(LaneBlock *b, const Ins *ins) {
  const int64_t *at = (const int64_t *)b->lanes[ins->arg[0]];
  char *base = b->call->buffers[ins->n];
  int size = scalar_size(ins->type);
  for (int l = b->lo; b->handover && l < b->hi; l++) {
    if ((b->in->masks && b->parked[l]) || journal_keep(&b->journal, base + at[l] * size, size))
      continue;
    if (hands_over(b, true)) return false;
    b->handover = NULL;
  }
  return true;
}

static void access_memory(const LaneBlock *b, int pc) {
  const Ins *ins = &b->in->steps[pc].ins;
  const int64_t *at = (const int64_t *)b->lanes[ins->arg[0]] + b->lo;
  const int32_t *parked = b->in->masks ? b->parked + b->lo : NULL;
  char *base = b->call->buffers[ins->n];
  int n = b->hi - b->lo;
  if (ins->op == OP_LOAD) loops_fetch(ins->type, n, lane(b, pc, b->lo), base, at, parked);
  if (ins->op == OP_STORE) loops_put(ins->type, n, lane(b, ins->arg[1], b->lo), base, at, parked);
  for (int l = 0; is_atomic(ins->op) && l < n; l++) {
    if (parked && parked[l]) continue;
    void *operand = memcpy(lane(b, pc, b->lo + l), lane(b, ins->arg[1], b->lo + l),
                           (size_t)lane_size(ins->type));
    loops_update(ins->op, ins->type, base + at[l] * scalar_size(ins->type), operand);
  }
}

/* The heaps of a lane lie together. */
static Heap heap_of(const LaneBlock *b, int step, int l) {
  i64 *words = (i64 *)(b->lanes[step] + l * b->in->local_bytes);
  return (Heap){words, (u8 *)(words + heap_length(&b->in->steps[step].ins))};
}

static void access_heap(const LaneBlock *b, int pc) {
  const Ins *ins = &b->in->steps[pc].ins;
  const i64 *at = (const i64 *)b->lanes[ins->arg[1]], *operand = (const i64 *)b->lanes[ins->arg[2]];
  i64 *out = (i64 *)b->lanes[pc];
  bool tags = (ins->op == OP_POKE ? b->in->steps[ins->arg[2]].ins.type : ins->type) == U8;
  for (int l = b->lo; l < b->hi; l++) {
    if (b->in->masks && b->parked[l]) continue;
    Heap h = heap_of(b, ins->arg[0], l);
    if (ins->op == OP_CALL) out[l] = heap_call(h, ins->n, at[l], operand[l]);
    else if (ins->op == OP_PEEK) out[l] = tags ? h.tag[at[l]] : h.word[at[l]];
    else if (tags) h.tag[at[l]] = (u8)operand[l];
    else h.word[at[l]] = operand[l];
  }
}

/* Keeps the values of the first running lane that fails the CHECK at `pc`. */
static void record_fault(const LaneBlock *b, int pc) {
  const Ins *check = &b->in->steps[pc].ins;
  const int64_t *condition = (const int64_t *)b->lanes[check->arg[0]];
  int l = b->lo;
  while (l < b->hi && (b->parked[l] || condition[l])) l++;
  for (const InterpStep *s = &b->in->steps[pc - 1]; l < b->hi && s->ins.op == OP_DETAIL; s--) {
    Word w = {0};
    memcpy(&w, lane(b, s->ins.arg[0], l), (size_t)lane_size(s->ins.type));
    b->call->faults[FAULT_VALUE(s->ins.n)] = w.u;
    b->call->faults[FAULT_SITE] = check->n;
  }
}

/* Parks the running lanes whose condition is false, or all of them. Returns whether any went. */
static bool park(LaneBlock *b, const int64_t *condition, int32_t place) {
  int went = 0;
  for (int l = b->lo, hi = b->hi; l < hi; l++) {
    int goes = (b->parked[l] == 0) & (!condition || (condition[l] == 0));
    b->parked[l] = goes ? place : b->parked[l];
    went |= goes;
  }
  return went;
}

static void narrow(LaneBlock *b) {
  while (b->lo < b->hi && b->parked[b->lo]) b->lo++;
  while (b->lo < b->hi && b->parked[b->hi - 1]) b->hi--;
}

static void wake(LaneBlock *b, int pc) {
  int n = (int)(b->n * b->rows);
  for (int l = 0; l < n; l++) b->parked[l] = b->parked[l] == pc ? 0 : b->parked[l];
  b->lo = 0;
  b->hi = n;
  narrow(b);
}

/* The step to run after some lanes were parked. */
static int resume(LaneBlock *b, int pc) {
  narrow(b);
  if (b->lo < b->hi) return pc + 1;
  int32_t first = RAISED;
  for (int l = 0, n = (int)(b->n * b->rows); l < n; l++)
    first = b->parked[l] < first ? b->parked[l] : first;
  return first;
}

static int branch(LaneBlock *b, int pc) {
  const Ins *ins = &b->in->steps[pc].ins;
  const int64_t *condition = ins->op == OP_JUMP ? NULL : (const int64_t *)b->lanes[ins->arg[0]];
  int32_t place = ins->op == OP_CHECK ? RAISED : b->in->steps[ins_target(ins)].slot;
  if (ins->op == OP_CHECK && b->in->steps[pc - 1].ins.op == OP_DETAIL) record_fault(b, pc);
  if (!park(b, condition, place)) return pc + 1;
  if (ins->op == OP_CHECK && ins->n > b->error) b->error = ins->n;
  return resume(b, pc);
}

static bool is_stopped(const Call *call) { return __atomic_load_n(call->stop, __ATOMIC_RELAXED); }

static bool gives_up(LaneBlock *b) {
  if (is_stopped(b->call)) return true;
  return b->handover && b->iterations++ % HANDOVER_PERIOD == 0 && hands_over(b, false);
}

static int step(LaneBlock *b, int pc) {
  const Ins *ins = &b->in->steps[pc].ins;
  switch (ins->op) {
  case OP_CONST:
  case OP_PARAM:
  case OP_VAR:
  case OP_HEAP:
  case OP_DETAIL:
  case OP_TARGET: break;
  case OP_PEEK:
  case OP_POKE:
  case OP_CALL: access_heap(b, pc); break;
  case OP_INPUT: read_input(b, pc); break;
  case OP_OUTPUT: write_output(b, ins); break;
  case OP_SET: blend(b, ins->arg[0], lane(b, ins->arg[1], b->lo)); break;
  case OP_LABEL: wake(b, pc); return ins->n && gives_up(b) ? RAISED : pc + 1;
  case OP_JUMP:
  case OP_UNLESS:
  case OP_CHECK: return branch(b, pc);
  case OP_LOAD: access_memory(b, pc); break;
  default:
    if (!is_form(ins->op)) operate(b, pc);
    else if (prepare_write(b, ins)) access_memory(b, pc);
    else return RAISED;
  }
  return pc + 1;
}

/* Gives false if the block was handed over. */
static bool run_block(LaneBlock *b, Handover *handover) {
  b->lo = 0;
  b->hi = (int)(b->n * b->rows);
  b->handover = handover;
  if (b->in->masks) memset(b->parked, 0, (size_t)b->hi * sizeof *b->parked);
  for (int pc = 0; pc < b->in->count;) pc = step(b, pc);
  if (!handover) return true;
  if (handover->taken) journal_undo(&b->journal);
  else journal_clear(&b->journal);
  handover->row = b->row;
  handover->i = b->i;
  return !handover->taken;
}

static void fill_uniforms(LaneBlock *b, int64_t n) {
  char *locals = b->slots + locals_offset(b->in);
  for (int pc = 0; pc < b->in->count; pc++) {
    const InterpStep *s = &b->in->steps[pc];
    b->lanes[pc] = slot_of(b, has_value(s->ins.op) ? s->slot : SPARE_SLOT);
    if (s->ins.op == OP_HEAP) {
      b->lanes[pc] = locals;
      locals += heap_bytes(&s->ins);
    }
    if (!is_uniform(s->ins.op)) continue;
    Word w = s->ins.op == OP_CONST ? ins_word(&s->ins) : (Word){b->call->words[s->ins.n]};
    loops_load(s->ins.type == F32 ? F32 : U64, n, b->lanes[pc], &w, 0, 0);
  }
}

int interp_run(const Interp *in, const Call *call, void *workspace, Handover *handover) {
  LaneBlock b; /* not cleared: `parked` is large */
  b.in = in;
  b.call = call;
  b.slots = workspace;
  b.lanes = (char **)slot_of(&b, in->slots);
  b.error = 0;
  b.journal = (Journal){0};
  b.iterations = 0;
  bool going = true;
  int64_t together = call->leaf == LEAF_MAP ? clamp64(in->width / call->n, 1, call->rows) : 1;
  fill_uniforms(&b, min64(call->n * together, in->width));
  for (b.row = 0; going && b.row < call->rows && !b.error && !is_stopped(call); b.row += together) {
    b.rows = min64(together, call->rows - b.row);
    for (b.i = 0; going && b.i < call->n && !is_stopped(call); b.i += in->width) {
      b.n = min64(in->width, call->n - b.i);
      going = run_block(&b, handover);
    }
  }
  if (handover) journal_free(&b.journal);
  return b.error;
}
