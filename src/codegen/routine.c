#include "codegen/routine.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"
#include "codegen/sums.h"
#include "ir/calls.h"
#include "ir/polling.h"

/* A flat routine has no jumps. It computes both sides of each branch, and the flag `on` says
   whether the path is the element's own. */
struct RoutineWriter {
  Text *t;
  const Routine *r;
  Dialect dialect;
  bool flat;
  bool hints;         /* it tells the compiler which way a branch seldom goes */
  const bool *serial; /* for each instruction, if set: it is in no loop that could be vectorised */
  Zone *zone;
  const Flow *flow;
  int64_t poll_budget; /* what is left */
};

/* Compilers flatten branches to vectorise them, but not those that call a maths library. */
static bool wants_flattening(const Routine *r) {
  bool maths = false;
  if (r->gathers) return true;
  for (const Ins *ins = r->code; ins < r->code + r->count; ins++) {
    if (ins->op == OP_LOAD || ins->op == OP_STORE || is_atomic(ins->op)) return false;
    if (ins->op == OP_HEAP || (ins->op == OP_LABEL && ins->n)) return false;
    maths |= op_info[ins->op].accuracy != NULL;
  }
  return maths;
}

/* The prelude has integer functions for 64 bits alone. */
static const char *suffix(Scalar t) { return scalar_names[is_float(t) || t == U64 ? t : I64]; }

/* Copies an expression of the operator table, filling in its operands and its R() and M(). */
static void expand(Text *t, const char *s, const Ins *ins, Scalar domain) {
  while (*s) {
    int n = 0;
    while (isalnum((unsigned char)s[n]) || s[n] == '_') n++;
    if (n == 1 && *s >= 'a' && *s <= 'c') {
      text_format(t, "%sv%d", is_narrowed(ins) && (ins->op != OP_WHERE || *s != 'a') ? "(i32)" : "",
                  ins->arg[*s - 'a']);
    } else if (n == 1 && *s == 'M') {
      text_format(t, "STD_%s", suffix(domain));
    } else if (n == 1 && *s == 'R') {
      n = (int)strcspn(s, ")") + 1;
      text_format(t, "%.*s_%s", n - 3, s + 2, suffix(domain));
    } else {
      n += n == 0;
      text_bytes(t, s, (size_t)n);
    }
    s += n;
  }
}

/* A CPU has no vector division of integers, but for narrow ones that of floats is exact enough. */
static const char *small_division(const RoutineWriter *w, const Ins *ins) {
  if (w->dialect != DIALECT_C || (ins->op != OP_IDIV && ins->op != OP_MOD)) return NULL;
  if (ins->n == NARROWED_SHORT || scalar_size(ins->type) < 4)
    return ins->op == OP_MOD ? "small_mod_f32(a, b)" : "small_idiv_f32(a, b)";
  if (ins->n == NARROWED || ins->type == I32)
    return ins->op == OP_MOD ? "small_mod_f64(a, b)" : "small_idiv_f64(a, b)";
  return NULL;
}

/* Whether it reads a word of the heap as a float, or converts it if it holds an integer. */
static bool reads_any_number(const Ins *code, const Ins *ins) {
  const Ins *whole = &code[ins->arg[1]], *real = &code[ins->arg[2]], *bits = &code[real->arg[0]];
  return ins->op == OP_WHERE && whole->op == OP_TO_F64 && code[whole->arg[0]].op == OP_PEEK &&
         real->op == OP_BITS_F64 && bits->op == OP_WRAP && bits->arg[0] == whole->arg[0];
}

/* The expression to use in place of the operator table's, if there is a better. */
static const char *special_form(const RoutineWriter *w, const Ins *ins) {
  /* The prelude's conversions are made for vectors, and one number at a time a cast is quicker. */
  bool serial = w->serial && w->serial[ins - w->r->code];
  if (serial && ins->op == OP_TO_F64) return "a";
  /* An integer among floats is rare. The volatile keeps all its work out of the floats' way. */
  if (serial && reads_any_number(w->r->code, ins))
    return "SELDOM(a) ? (f64)(i64)bits_f64(*(volatile f64 *)&(f64){c}) : c";
  if (serial && ins->op == OP_TO_I64)
    return "SELDOM(!(M(fabs)(a) < 0x1p63)) ? R(to_i64)(a) : (i64)a";
  /* Small positive integers divide sooner, and need no care for their signs. */
  if (serial && ins->type == I64 && !ins->n && w->r->code[ins->arg[1]].op != OP_CONST) {
    if (ins->op == OP_MOD) return "(a | ((u64)b - 1)) >> 31 ? R(mod)(a, b) : (u32)a % (u32)b";
    if (ins->op == OP_IDIV) return "(a | ((u64)b - 1)) >> 31 ? R(idiv)(a, b) : (u32)a / (u32)b";
  }
  if (ins->op == OP_FMA && is_relaxed(ins) && w->dialect == DIALECT_C)
    return "FUSE(M(fma), a, b, c)";
  switch (is_narrowed(ins) ? ins->op : OP_COUNT) {
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
  case OP_NEG: return op_info[ins->op].on_floats; /* which has no casts to u64 */
  case OP_SHL: return "small_shift(a, b)";
  case OP_ABS: return "a < 0 ? -a : a";
  default: return small_division(w, ins);
  }
}

static void write_operator(const RoutineWriter *w, const Ins *ins) {
  const OpInfo *info = &op_info[ins->op];
  Scalar domain = ins_domain(w->r->code, ins);
  const char *expression = is_float(domain) ? info->on_floats : info->on_integers;
  if (special_form(w, ins)) expression = special_form(w, ins);
  else if (has_reciprocal(ins)) {
    text_format(w->t, "%s_by_%s(v%d, v%d, PARAM(%d), PARAM(%d))",
                ins->op == OP_MOD ? "mod" : "idiv", suffix(domain), ins->arg[0], ins->arg[1],
                ins->n - 1, ins->n);
    return;
  }
  if (info->accuracy) {
    text_format(w->t, w->dialect == DIALECT_C ? "%s_%s" : "%s", info->name, suffix(domain));
    expression = info->arity == 2 ? "(a, b)" : "(a)";
  }
  bool truncates = is_narrowed(ins) && ins->type == I64;
  text_add(w->t, truncates ? "(i32)(" : "");
  expand(w->t, expression, ins, domain);
  text_add(w->t, truncates ? ")" : "");
}

/* Floats are written as their bits, which no locale changes. */
static void write_word(Text *t, const Ins *ins) {
  if (is_float(ins->type)) text_format(t, "from_bits_%s", scalar_names[ins->type]);
  if (ins->op == OP_PARAM) text_format(t, "(PARAM(%d))", ins->n);
  else text_format(t, "(0x%" PRIx64 "u)", ins_word(ins).u);
}

static const char *heap_part(Scalar t) { return t == U8 ? "tag" : "word"; }

static void write_value(const RoutineWriter *w, const Ins *ins) {
  static const char *const updates[] = {"add", "min", "max", "mul", "and", "or", "xor"};
  int later = ins->n - w->r->first_inputs;
  if (ins->op == OP_CONST || ins->op == OP_PARAM) write_word(w->t, ins);
  else if (ins->op == OP_INPUT && later < 0) text_format(w->t, "in.f%d", ins->n);
  else if (ins->op == OP_INPUT) text_format(w->t, "next.f%d", later);
  else if (ins->op == OP_LOAD && w->flat && w->r->gathers)
    text_format(w->t, "b%d[(Index)v%d & -(Index)on]", ins->n, ins->arg[0]);
  else if (ins->op == OP_LOAD) text_format(w->t, "b%d[(Index)v%d]", ins->n, ins->arg[0]);
  else if (ins->op == OP_PEEK)
    text_format(w->t, "v%d.%s[v%d]", ins->arg[0], heap_part(ins->type), ins->arg[1]);
  else if (ins->op == OP_CALL && call_expression(ins)) expand(w->t, call_expression(ins), ins, I64);
  else if (ins->op == OP_CALL)
    text_format(w->t, "host->call(host, %d, v%d, v%d)", ins->n, ins->arg[1], ins->arg[2]);
  else if (is_atomic(ins->op))
    text_format(w->t, "update_%s_%s(b%d + (Index)v%d, v%d)", updates[ins->op - OP_ATOMIC_ADD],
                kernel_type(ins->type), ins->n, ins->arg[0], ins->arg[1]);
  else write_operator(w, ins);
}

/* Whether the block from `ins` on is the slow way to a table's entry, or runs the collector. */
static bool is_cold(const Ins *ins) {
  for (; ins->op != OP_LABEL && !is_jump(ins); ins++)
    if (is_slow_path(ins)) return true;
  return false;
}

/* Without the hints a compiler takes each check to fail a third of the time. It then thinks little
   of the loop that holds them, and keeps its values in memory for the sake of the calls. */
static void write_jumping(const RoutineWriter *w, const Ins *ins) {
  Text *t = w->t;
  int a = ins->arg[0], b = ins->arg[1];
  if (w->hints && ins->op == OP_CHECK) {
    text_format(t, "  if (SELDOM(!v%d)) return %d;\n", a, ins->n);
    return;
  }
  if (w->hints && ins->op == OP_UNLESS && is_cold(ins + 1)) {
    text_format(t, "  if (!SELDOM(v%d)) goto at%d;\n", a, b);
    return;
  }
  switch (ins->op) {
  case OP_SET: text_format(t, "  v%d = v%d;\n", a, b); break;
  case OP_LABEL: text_format(t, "at%d:;\n", a); break;
  case OP_JUMP: text_format(t, "  goto at%d;\n", a); break;
  case OP_UNLESS: text_format(t, "  if (!v%d) goto at%d;\n", a, b); break;
  default: text_format(t, "  if (!v%d) return %d;\n", a, ins->n);
  }
}

/* A target is a flag here: whether the element is waiting there. */
static void write_flat(Text *t, const Ins *ins) {
  int a = ins->arg[0], b = ins->arg[1];
  switch (ins->op) {
  case OP_SET: text_format(t, "  v%d = on ? v%d : v%d;\n", a, b, a); break;
  case OP_LABEL: text_format(t, "  on |= v%d;\n", a); break;
  case OP_JUMP: text_format(t, "  v%d |= on, on = 0;\n", a); break;
  case OP_UNLESS: text_format(t, "  v%d |= on & !v%d, on &= v%d;\n", b, a, a); break;
  default: text_format(t, "  site = on & !v%d ? %d : site, on &= v%d != 0;\n", a, ins->n, a);
  }
}

static void write_details(const RoutineWriter *w, const Ins *check) {
  text_format(w->t, "  if (%s(!v%d) && CLAIM(%d)) {\n",
              w->flat    ? "on & "
              : w->hints ? "SELDOM"
                         : "",
              check->arg[0], check->n);
  for (const Ins *ins = check - check_details(check); ins < check; ins++) {
    if (is_float(ins->type))
      text_format(w->t, "    RECORD(%d, bits_%s(v%d));\n", ins->n, scalar_names[ins->type],
                  ins->arg[0]);
    else text_format(w->t, "    RECORD(%d, (u64)v%d);\n", ins->n, ins->arg[0]);
  }
  text_add(w->t, "  }\n");
}

static void write_statement(const RoutineWriter *w, const Ins *ins) {
  if (ins->op == OP_VAR || ins->op == OP_TARGET || ins->op == OP_HEAP || ins->op == OP_DETAIL)
    return;
  if (ins->op == OP_CHECK && check_details(ins)) write_details(w, ins);
  if (has_value(ins->op)) {
    text_format(w->t, "  v%d = (%s)(", (int)(ins - w->r->code), local_type(ins->type));
    write_value(w, ins);
    text_add(w->t, ");\n");
  } else if (ins->op == OP_OUTPUT) {
    text_format(w->t, "  out->f%d = v%d;\n", ins->n, ins->arg[0]);
  } else if (ins->op == OP_STORE) {
    text_format(w->t, "  b%d[(Index)v%d] = v%d;\n", ins->n, ins->arg[0], ins->arg[1]);
  } else if (ins->op == OP_POKE) {
    text_format(w->t, "  v%d.%s[v%d] = v%d;\n", ins->arg[0],
                heap_part(w->r->code[ins->arg[2]].type), ins->arg[1], ins->arg[2]);
  } else {
    if (w->flat) write_flat(w->t, ins);
    else write_jumping(w, ins);
  }
}

void routine_statement(Text *t, const Routine *r, int i, bool flat) {
  write_statement(&(RoutineWriter){t, r, DIALECT_C, .flat = flat}, &r->code[i]);
}

static void write_range(const RoutineWriter *w, int first, int end) {
  for (int i = first; i < end; i++) write_statement(w, &w->r->code[i]);
}

/* Within a strip the test is known to pass. At its end comes the true test, and a copy of the rest
   of the iteration. */
static void write_strips(Zone *z, const RoutineWriter *w, const Flow *f, const Loop *l) {
  const Ins *code = w->r->code;
  const Induction *v = &l->induction;
  int h = l->head;
  char edge[16];
  snprintf(edge, sizeof edge, "edge%d", h);
  write_statement(w, &code[h]);
  text_format(w->t, "  POLL;\n  i64 %s = STRIP_%s(v%d, v%d);\n", edge, v->step > 0 ? "UP" : "DOWN",
              v->counter, v->limit);
  sums_write(z, w->t, w->r, f, l, edge);
  text_format(w->t, "strip%d:;\n", h);
  write_range(w, h + 1, v->test);
  text_format(w->t, "  if (v%d %s edge%d) goto test%d;\n", v->counter, v->step > 0 ? ">=" : "<=", h,
              h);
  write_range(w, v->test + 1, l->end);
  text_format(w->t, "  goto strip%d;\ntest%d:;\n", h, h);
  write_statement(w, &code[code[v->test].arg[0]]);
  write_range(w, v->test, l->end + 1);
}

static void write_short_sums(Zone *z, const RoutineWriter *w, const Flow *f, const Loop *l) {
  char limit[16];
  snprintf(limit, sizeof limit, "v%d", l->induction.limit);
  if (l->has_preheader) sums_write(z, w->t, w->r, f, l, limit);
}

/* Whether it is marked so, and its last act is to test and step its counter. */
static bool is_independent(const Flow *f, const Loop *l) {
  const Induction *v = &l->induction;
  if (f->code[ins_target(&f->code[l->head])].n != INDEPENDENT_LOOP || !l->has_preheader ||
      v->step != 1 || v->ahead || v->inclusive || l->end != v->test + 3)
    return false;
  for (int i = l->head + 1; i < v->test; i++)
    if (f->code[i].op == OP_LABEL || is_jump(&f->code[i])) return false;
  return true;
}

/* As a plain `for`, with no poll, which is the form that compilers vectorise best. */
static void write_independent(Zone *z, const RoutineWriter *w, const Flow *f, const Loop *l) {
  const Induction *v = &l->induction;
  text_format(w->t, "  {\n  const i64 end = GREATER(v%d, v%d) + 1;\n", v->counter, v->limit);
  sums_write(z, w->t, w->r, f, l, "end");
  text_format(w->t, "  INDEPENDENT TWICE for (i64 i = v%d; i < end; i++) {\n  v%d = i;\n",
              v->counter, v->counter);
  write_range(w, l->head + 1, v->test);
  text_format(w->t, "  }\n  }\n  goto at%d;\n", ins_target(&f->code[v->test]));
}

/* A compiler vectorises only an innermost loop with no call and no second way out. One that goes
   through tables seldom gains as much from that as it loses if it fails. */
static const bool *find_serial(Zone *z, const Flow *f) {
  bool *serial = ZONE_NEW(z, bool, f->count), *blocked = ZONE_NEW(z, bool, f->loop_count);
  for (int i = 0; i < f->count; i++)
    if (flow_loop(f, i) &&
        (f->code[i].op == OP_CHECK || f->code[i].op == OP_CALL || f->code[i].op == OP_PEEK))
      blocked[flow_block(f, i)->loop] = true;
  for (int i = 0; i < f->count; i++) {
    const Loop *l = flow_loop(f, i);
    serial[i] = l && (!l->innermost || !l->induction.step || blocked[l - f->loops]);
  }
  return serial;
}

/* Only the CPU's loops can be interrupted. */
void routine_write_range(RoutineWriter *w, int first, int end) {
  Zone *z = w->zone;
  const Flow *f = w->flow;
  for (int i = first; i < end; i++) {
    const Loop *l = flow_loop(f, i);
    bool polls = w->dialect == DIALECT_C && l && l->head == i;
    if (polls && is_independent(f, l)) {
      write_independent(z, w, f, l);
      i = l->end;
      continue;
    }
    Polling polling = polls ? polling_choose(f, l, &w->poll_budget) : POLL_NEVER;
    if (polling == POLL_EACH_STRIP) {
      write_strips(z, w, f, l);
      i = l->end;
    } else {
      if (polls && polling == POLL_NEVER) write_short_sums(z, w, f, l);
      write_statement(w, &f->code[i]);
      if (polling == POLL_EACH_ITERATION) text_add(w->t, "  POLL;\n");
    }
  }
}

static void analyse(RoutineWriter *w, Zone *z, const Flow *f) {
  w->zone = z;
  w->flow = f;
  w->poll_budget = w->r->poll_budget;
  w->hints = w->dialect == DIALECT_C && f->loop_count > 0;
  if (w->hints) w->serial = find_serial(z, f);
}

RoutineWriter *routine_open(Zone *z, Text *t, const Routine *r, const Flow *f) {
  RoutineWriter *w = ZONE_NEW(z, RoutineWriter, 1);
  *w = (RoutineWriter){t, r, .dialect = DIALECT_C};
  analyse(w, z, f);
  return w;
}

static void write_body(Zone *z, void *arg) {
  RoutineWriter *w = arg;
  analyse(w, z, flow_find(z, w->r->code, w->r->count));
  routine_write_range(w, 0, w->r->count);
}

static void declare_heaps(Text *t, const Routine *r) {
  int64_t offset = 0;
  for (int i = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    if (ins->op != OP_HEAP) continue;
    text_format(t,
                "  const Heap v%d = {(GLOBAL i64 *)(OWN_HEAPS + %" PRId64 "), OWN_HEAPS + %" PRId64
                "};\n",
                i, offset, offset + 8 * (int64_t)heap_length(ins));
    offset += heap_bytes(ins);
  }
}

/* Variables come first, as C++ lets no jump pass one. */
void routine_write(Text *t, const Routine *r, Dialect dialect) {
  RoutineWriter w = {t, r, dialect, .flat = dialect == DIALECT_C && wants_flattening(r)};
  for (int i = 0; i < r->count; i++)
    if (has_reciprocal(&r->code[i])) {
      text_add(t, embedded_text("kernels/prelude/divide.h"));
      break;
    }
  text_format(t, "\nINLINE int %s {\n%s", r->heading,
              w.flat ? "  flag on = 1;\n  int site = 0;\n" : "");
  for (int i = 0; i < r->count; i++) {
    const Ins *ins = &r->code[i];
    if (ins->op == OP_TARGET && w.flat) text_format(t, "  flag v%d = 0;\n", i);
    else if (has_value(ins->op))
      text_format(t, "  %s v%d%s;\n", local_type(ins->type), i, ins->op == OP_VAR ? " = 0" : "");
  }
  declare_heaps(t, r);
  if (!zone_run(NULL, write_body, &w)) t->failed = true;
  text_format(t, "  return %s;\n}\n", w.flat ? "site" : "0");
}
