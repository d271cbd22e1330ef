/* A kernel is the prelude, the definitions that its skeleton expects, its routines,
   and the skeleton. */
#include "codegen/key.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/embedded.h"
#include "codegen/gang.h"
#include "codegen/segments.h"
#include "ir/maths.h"
#include "ir/polling.h"

static void include(Text *t, const char *file) {
  char path[64];
  snprintf(path, sizeof path, "kernels/%s", file);
  text_add(t, embedded_text(path));
}

static void define(Text *t, const char *name, int value) {
  text_format(t, "#define %s %d\n", name, value);
}

static void write_reals(Text *t, Scalar real, Scalar bits) {
  text_format(t, "#define real %s\n#define realbits %s\n#define R(name) name##_%s\n",
              scalar_names[real], scalar_names[bits], scalar_names[real]);
  include(t, "prelude/real.h");
}

static bool uses_atomics(const Ins *code, int count) {
  for (int i = 0; i < count; i++)
    if (is_atomic(code[i].op)) return true;
  return false;
}

static int64_t local_bytes(const KernelKey *r) {
  return max64(code_traits(key_element(r), r->element).local_bytes,
               code_traits(key_combine(r), r->combine).local_bytes);
}

/* `code` is all the routines, and `heaps` the bytes of heap that an element needs. */
static void write_prelude(Text *t, const Ins *code, int count, int64_t heaps,
                          const Target *target) {
  static const char *const dialects[] = {"prelude/c.h", "prelude/opencl.h", "prelude/cuda.h"};
  if (target->dialect == DIALECT_C) {
    Traits traits = code_traits(code, count);
    define(t, "LOOPS", traits.loops);
    define(t, "DETAILS", traits.details);
    define(t, "LOCALS", heaps > 0);
    include(t, "cpu/options.h");
  } else {
    define(t, "HAS_F64", target->f64);
    define(t, "HAS_ATOMIC64", target->atomic64);
  }
  include(t, dialects[target->dialect]);
  include(t, "prelude/integer.h");
  write_reals(t, F32, U32);
  if (target->f64) write_reals(t, F64, U64);
  include(t, "prelude/half.h");
  if (uses_atomics(code, count)) include(t, "prelude/atomic.h");
  if (heaps) {
    text_format(t, "#define LOCAL_BYTES %" PRId64 "\n", heaps);
    include(t, "prelude/heap.h");
  }
}

static void declare_scalar(Text *t, Op op, Scalar type, bool fused) {
  const char *real = scalar_names[type];
  bool binary = op_info[op].arity == 2;
  text_format(t, "%s %s_%s(%s%s%s) __asm__(\"%s\") VECTOR_MATHS;\n", real, op_info[op].name, real,
              real, binary ? ", " : "", binary ? real : "", maths_symbol(op, type, 0, fused).at);
}

/* A compiler calls the vector forms of a function by the names that the processor's vector ABI
   gives them. Each is made to stand for SLEEF's function of that width. */
#ifdef __aarch64__
static void declare_vectors(Text *t, Op op, Scalar type) {
  const char *name = op_info[op].name, *real = scalar_names[type];
  text_format(t, "NEON_MATHS(neon_%s_%s, %s)\n", name, real, maths_symbol(op, type, 128, true).at);
  for (int bytes = 8; bytes <= 16; bytes *= 2)
    text_format(t, "__asm__(\".set _ZGVnN%d%s_%s, neon_%s_%s\");\n", bytes / scalar_size(type),
                op_info[op].arity == 2 ? "vv" : "v", maths_symbol(op, type, 0, true).at, name,
                real);
}
#else
static void declare_vectors(Text *t, Op op, Scalar type) {
  static const struct {
    char letter;
    int bits, needs;
  } sets[] = {{'b', 128, 256}, {'c', 256, 256}, {'d', 256, 256}, {'e', 512, 512}};
  for (int k = 0; k < COUNT_OF(sets); k++)
    text_format(t, "WITH_%d(__asm__(\".set _ZGV%cN%d%s_%s, %s\");)\n", sets[k].needs,
                sets[k].letter, sets[k].bits / 8 / scalar_size(type),
                op_info[op].arity == 2 ? "vv" : "v", maths_symbol(op, type, 0, true).at,
                maths_symbol(op, type, sets[k].bits, true).at);
}
#endif

static void declare_maths(Text *t, Op op, Scalar type) {
  text_add(t, "#if FUSED_MATHS\n");
  declare_scalar(t, op, type, true);
  text_add(t, "#else\n");
  declare_scalar(t, op, type, false);
  text_add(t, "#endif\n");
  declare_vectors(t, op, type);
}

static void write_maths(Text *t, const Ins *code, int count) {
  bool declared[OP_COUNT][2] = {{false}};
  for (const Ins *ins = code; ins < code + count; ins++) {
    if (!op_info[ins->op].accuracy || declared[ins->op][ins->type - F32]) continue;
    declared[ins->op][ins->type - F32] = true;
    declare_maths(t, ins->op, ins->type);
  }
}

typedef struct Record {
  int width;
  Scalar types[2 * MAX_WIDTH + NO_BUFFER];
} Record;

/* The types of a routine's INPUTs or OUTPUTs from `first` on. */
static Record gather(const Ins *code, int count, Op op, int first) {
  Record record = {0};
  for (const Ins *ins = code; ins < code + count; ins++) {
    if (ins->op != op || ins->n < first) continue;
    record.types[ins->n - first] = ins->type;
    if (ins->n - first >= record.width) record.width = ins->n - first + 1;
  }
  return record;
}

static void write_struct(Text *t, const char *name, const Record *record) {
  text_add(t, "typedef struct {");
  for (int k = 0; k < record->width; k++)
    text_format(t, " %s f%d;", kernel_type(record->types[k]), k);
  text_format(t, "%s } %s;\n", record->width ? "" : " u8 none;", name);
}

static void write_fields(Text *t, const char *name, const Record *record) {
  text_format(t, "#define %s_WIDTH %d\n#define %s(X)", name, record->width, name);
  for (int k = 0; k < record->width; k++)
    text_format(t, " X(f%d, %s, %d)", k, kernel_type(record->types[k]), k);
  text_add(t, "\n");
}

static const char *source_of(const KernelArg *p, List list) {
  if (p->stride == BESIDE) return "MEMBER";
  return list == INPUTS && p->buffer == NO_BUFFER ? "COUNTER" : "MEMORY";
}

static void write_streams(Text *t, const KernelKey *r, List list) {
  static const char *const stride_classes[] = {"CONTIGUOUS", "CONSTANT", "STRIDED", "STRIDED"};
  const KernelArg *p = key_args(r, list);
  int first = list == INPUTS ? 0 : r->args[INPUTS];
  for (int k = 0; k < r->args[list]; k++)
    if (p[k].stride == BESIDE)
      text_format(t, "#define MEMBER%d(T) BESIDE(T, %d, %d)\n", first + k, p[k].buffer, p[k].gap);
  text_format(t, "#define %s(X)", list == INPUTS ? "INPUTS" : "OUTPUTS");
  for (int k = 0; k < r->args[list]; k++)
    text_format(t, " X(f%d, %s, %s, %s, %d, b%d)", k, kernel_type(p[k].type),
                stride_classes[p[k].stride], source_of(&p[k], list), first + k, p[k].buffer);
  text_add(t, "\n");
}

static void write_planes(Text *t, const KernelKey *r, List list) {
  const KernelArg *p = key_args(r, list);
  text_format(t, "#define %s(X)", list == RESULTS ? "RESULTS" : "CARRIES");
  for (int k = 0; k < r->args[list]; k++)
    text_format(t, " X(f%d, %s, (b%d + (Index)WORD(%d)))", k, kernel_type(p[k].type), p[k].buffer,
                r->words - r->params - r->args[CARRIES] - (list == RESULTS ? r->args[RESULTS] : 0) +
                    k);
  text_add(t, "\n");
}

static void write_buffers(Text *t, const KernelKey *r) {
  const KernelArg *p = key_args(r, BUFFERS);
  text_add(t, "#define BUFFERS(X)");
  for (int k = 0; k < r->args[BUFFERS]; k++)
    text_format(t, " X(b%d, %s, %d)", k, kernel_type(p[k].type), k);
  text_add(t, "\n");
}

static void write_cpu_arguments(Text *t, const KernelKey *r) {
  text_add(t, "#define NUMBERS(X)");
  for (int k = 0; k < r->params; k++) text_format(t, " X(%d)", k);
  text_add(t, "\n");
  include(t, "cpu/leaf.h");
  include(t, "cpu/arguments.h");
  include(t, "cpu/routine.h");
  write_maths(t, key_element(r), r->element + r->combine);
}

static void write_gpu_arguments(Text *t, const KernelKey *r) {
  define(t, "RANK", r->rank);
  define(t, "VECTOR", r->vector);
  define(t, "INDEX_BITS", r->index_bits);
  define(t, "WORDS", r->words);
  define(t, "FIRST_PARAM", r->words - r->params);
  if (r->flag != NO_BUFFER) text_format(t, "#define FLAG b%d\n", r->flag);
  if (r->spill != NO_BUFFER) text_format(t, "#define SPILL b%d\n", r->spill);
  if (r->scratch != NO_BUFFER) text_format(t, "#define SCRATCH b%d\n", r->scratch);
  if (r->locals != NO_BUFFER) text_format(t, "#define LOCALS b%d\n", r->locals);
  write_planes(t, r, RESULTS);
  write_planes(t, r, CARRIES);
  if (r->locals != NO_BUFFER) include(t, "gpu/heaps.h");
  include(t, "gpu/words.h");
  include(t, "gpu/arguments.h");
}

/* Inline maths is one long chain, and with more around it a processor cannot see as far as the next
   vector. This has the leaf take four at a time. */
static void write_interleaving(Text *t, const Routine *element) {
  enum { LEAST_BESIDE = 8, MOST_COST = 400 };
  Traits traits = code_traits(element->code, element->count);
  bool inline_maths = false;
  for (const Ins *ins = element->code; ins < element->code + element->count; ins++) {
    if (op_info[ins->op].accuracy || ins->op == OP_LOAD || ins->op == OP_TARGET) return;
    inline_maths |= ins->op == OP_EXP || ins->op == OP_LOG || ins->op == OP_TANH;
  }
  if (inline_maths && !traits.raises && traits.cost >= op_cost(OP_EXP) + LEAST_BESIDE &&
      traits.cost <= MOST_COST)
    text_format(t, "#define QUARTER %s\n", traits.uses_f64 ? "u16" : "u8");
}

/* The forms of the element that take several neighbours in a row. */
static void write_row_forms(Text *t, const KernelKey *r, const Routine *element) {
  const KernelArg *p = key_args(r, INPUTS);
  uint8_t variances[NO_BUFFER + 1];
  for (int k = 0; k < r->args[INPUTS]; k++) {
    bool counts = p[k].stride == CONTIGUOUS && p[k].buffer == NO_BUFFER && p[k].type == I64;
    variances[k] = p[k].stride == CONSTANT ? UNIFORM : counts ? LINEAR : VARYING;
  }
  gang_write(t, element, variances);
  segments_write(t, element, variances);
  write_interleaving(t, element);
}

/* Whether the element goes straight through, loads only where its data says, and has maths that a
   load under a condition would keep out of vectors. */
static bool gathers_for_maths(const KernelKey *r) {
  enum { LONGEST = 1024 };
  bool from_data[LONGEST], loads = false, maths = false;
  for (int i = 0; i < r->element && r->element <= LONGEST; i++) {
    const Ins *ins = &key_element(r)[i];
    const KernelArg *input = ins->op == OP_INPUT ? &key_args(r, INPUTS)[ins->n] : NULL;
    if (ins->op == OP_TARGET || ins->op == OP_HEAP || ins->op == OP_STORE || is_atomic(ins->op))
      return false;
    from_data[i] = input && input->stride != CONSTANT && input->buffer != NO_BUFFER;
    for (int k = 0; k < op_info[ins->op].arity; k++) from_data[i] |= from_data[ins->arg[k]];
    if (ins->op == OP_LOAD && !from_data[i]) return false;
    loads |= ins->op == OP_LOAD;
    maths |= op_cost(ins->op) > op_cost(OP_DIV) || ins->op == OP_TO_I64 || ins->op == OP_SQRT;
  }
  return loads && maths;
}

static void write_element(Text *t, const KernelKey *r, Dialect dialect) {
  Record inputs = gather(key_element(r), r->element, OP_INPUT, 0);
  Record item = gather(key_element(r), r->element, OP_OUTPUT, 0);
  write_struct(t, "Inputs", &inputs);
  write_struct(t, "Item", &item);
  if (dialect != DIALECT_C) write_fields(t, "FIELDS", &item);
  write_streams(t, r, INPUTS);
  write_streams(t, r, OUTPUTS);
  Routine element = {"element(PARAMS, Inputs in, Item *out)",
                     key_element(r),
                     r->element,
                     inputs.width,
                     ELEMENT_POLL_BUDGET,
                     dialect == DIALECT_C && gathers_for_maths(r)};
  routine_write(t, &element, dialect);
  if (dialect == DIALECT_C) write_row_forms(t, r, &element);
}

/* Whether scalar code for the operator would branch on its operands. */
static bool chooses(const Ins *code, int count) {
  for (const Ins *ins = code; ins < code + count; ins++) {
    if (ins->op == OP_UNLESS || ins->op == OP_WHERE) return true;
    if ((ins->op == OP_MIN || ins->op == OP_MAX) && is_float(ins->type)) return true;
  }
  return false;
}

/* This routine names all its inputs, used or not. Unless it is a fold's, an Item is a Value. */
static void write_combine(Text *t, const KernelKey *r, Dialect dialect) {
  Record value = gather(key_combine(r), r->combine, OP_OUTPUT, 0);
  Record item = gather(key_combine(r), r->combine, OP_INPUT, value.width);
  bool one_type = memcmp(&value, &item, sizeof value) == 0;
  if (!r->element) write_struct(t, "Item", &item);
  if (one_type) text_add(t, "typedef Item Value;\n");
  else write_struct(t, "Value", &value);
  write_fields(t, "VALUE", &value);
  write_fields(t, "ITEM", &item);
  define(t, "ONE_TYPE", one_type);
  define(t, "ASSOCIATES", r->order >= ASSOCIATES);
  define(t, "COMMUTES", r->order == COMMUTES);
  if (dialect == DIALECT_C) define(t, "CHOOSES", chooses(key_combine(r), r->combine));
  routine_write(t,
                &(Routine){"combine(PARAMS, Value in, Item next, Value *out)", key_combine(r),
                           r->combine, value.width, COMBINE_POLL_BUDGET, false},
                dialect);
}

void key_write_prelude(Text *t, const Ins *code, int count) {
  const Target cpu = {.dialect = DIALECT_C, .f64 = true, .atomic64 = true};
  write_prelude(t, code, count, code_traits(code, count).local_bytes, &cpu);
  write_maths(t, code, count);
}

void key_write(Text *t, const KernelKey *r, const Target *target) {
  if (target->dialect != DIALECT_C) define(t, "MAX_THREADS", r->threads);
  write_prelude(t, key_element(r), r->element + r->combine, local_bytes(r), target);
  write_buffers(t, r);
  (target->dialect == DIALECT_C ? write_cpu_arguments : write_gpu_arguments)(t, r);
  if (r->element) write_element(t, r, target->dialect);
  if (r->combine) write_combine(t, r, target->dialect);
  for (int k = 0; k < COUNT_OF(r->skeleton->files) && r->skeleton->files[k]; k++) {
    text_add(t, "\n");
    include(t, r->skeleton->files[k]);
  }
}
