/*
** The scalar IR: a list of typed instructions. An operand is the index of an earlier instruction,
** and only a VAR changes its value. Beside the operators of ops.h there are these forms:
**
**   CONST                  a word, kept in b and c
**   INPUT n, PARAM n       an argument that varies by element, and one that does not
**   OUTPUT n, a            a result. These end the code, which has no other exit
**   VAR; SET a, b          a variable, where paths meet
**   TARGET; LABEL n, a     declares a place, and places it. n is 1 at the head of a loop
**   JUMP a; UNLESS a, b    goes to a; goes forward to b unless a is true
**   CHECK n, a             raises at site n if a is false or zero
**   DETAIL n, a            value n of a site's message. These come just before their CHECK
**   HEAP                   b words and their tags, private to the element; see prelude/heap.h.
**                          One of length 0 is the host's, in a compiled program
**   PEEK n, a, b           word b of a HEAP, as an i64, or its tag, as a u8. It is not checked
**   POKE n, a, b, c        likewise sets one of them, by the type of c. Both are in region n
**   CALL n, a, b, c        the i64 that routine n of heap.h gives. It may change all of HEAP a
**
** A translated function reaches its captured arrays through these, which lowering replaces:
**
**   ARRAY n                captured array n
**   SIZE n, a              its size along dimension n, from 1, or for 0 its length; and for
**                          n = AXIS_FIRST + d, its first index along dimension d
**   SUBSCRIPT a, b         an ARRAY or a SUBSCRIPT, with index b added
**   PLACE n, a             the element there, or a raise at site n. With n = 0 it is not checked
**   GET n, a; PUT n, a, b  scalar n of a PLACE
**   ATOMIC_* a, b          updates a PLACE, giving what it held
**
** Lowered code reaches buffer n at offset a, unchecked, by LOAD n, a; STORE n, a, b; and ATOMIC_*
** n, a, b.
**
** On an operator, n is 0 or a hint. One on floats is RELAXED if `fastmath` lets it be fused or
** regrouped. One on i64s is NARROWED if its operands and its result fit i32; a division is
** NARROWED_SHORT if an f32 also holds its dividend with bits to spare. Any other n on an IDIV or a
** MOD says that PARAM n - 1 and the next hold the divisor's reciprocal.
**
** Raw IR, as it is built, may have any flow, and may use a value where it was not computed on every
** path, meaning the one last computed. A VAR or a HEAP holds anything until it is set, and passing
** its declaration again changes nothing. SUBSCRIPTs and their PLACE have no SET between them.
**
** code_optimise gives the normal form, which the back ends take: the leaves come first, every
** operand dominates its use, and a LABEL has n = 1 just if a JUMP goes back to it.
*/
#ifndef PN_CODE_H
#define PN_CODE_H

#include "ir/ops.h"
#include "ir/type.h"

enum {
  MAX_CODE = 1 << 18,
  MAX_CHECK_VALUES = 16,
  MAX_LOCAL_BYTES = 1 << 28, /* in all the heaps of one function */
  FIRST_HOST_CALL = 16       /* a CALL from this number on may also write to buffers */
};

enum { RELAXED = 1, RECIPROCAL_PARAMS = 2, NARROWED_SHORT = UINT16_MAX - 1, NARROWED };

/* The n of a TARGET at the head of a loop, or 0. A fallback runs only if its faster copy cannot. An
   independent loop is brief, and no iteration writes memory that a later one uses. */
enum { FALLBACK_LOOP = 1, INDEPENDENT_LOOP };

/* No word of a heap is in two regions, but ANY_REGION stands for them all. The shape of a table is
   where its array part is, and how long. Once the table is made only a CALL changes that, and the
   length never falls. */
enum { ANY_REGION, SHAPE_REGION, FIRST_REGION };

enum { AXIS_FIRST = 16 };

/* It has no padding and unused operands are 0, so code compares as bytes. */
typedef struct Ins {
  uint8_t op, type;
  uint16_t n;
  int32_t arg[3];
} Ins;

/* Past `limit`, additions are dropped and `full` is set, so a builder checks once, at the end. */
typedef struct Code {
  Ins *at;
  int count, limit;
  bool full;
} Code;

int code_add(Code *code, Ins ins);

static inline int code_form(Code *code, Op op, Scalar type, int n, int a, int b) {
  return code_add(code, (Ins){(uint8_t)op, (uint8_t)type, (uint16_t)n, {a, b, 0}});
}

/* Adds an operator on operands that already have the right types. Constants are folded. */
int code_op(Code *code, Op op, Scalar type, int a, int b, int c);

int code_const(Code *code, Scalar type, Word w);
int code_int(Code *code, Scalar type, int64_t v);
int code_real(Code *code, Scalar type, double v);

/* Raises at `site` if `a` is false or zero. */
void code_check(Code *code, int a, int site);

/* The same, with values for the site's message; see message.h. */
void code_check_values(Code *code, int a, int site, const int *values, int count);

/* The number of DETAILs that the CHECK at `check` has. */
int check_details(const Ins *check);

static inline int heap_length(const Ins *heap) { return heap->arg[1]; }

/* The room for a HEAP's words and then its tags, which keeps the next one aligned. */
static inline int64_t heap_bytes(const Ins *heap) {
  return round_up(9 * (int64_t)heap_length(heap), 8);
}

/* An instruction that does nothing where it stands, and so may stand anywhere before its uses. */
static inline bool is_leaf(const Ins *ins) {
  return ins->op == OP_CONST || ins->op == OP_PARAM || ins->op == OP_VAR || ins->op == OP_TARGET ||
         ins->op == OP_HEAP || ins->op == OP_ARRAY;
}

/* Whether an instruction gives a scalar. */
static inline bool has_value(Op op) {
  return op != OP_TARGET && op != OP_HEAP &&
         (op_info[op].rule != EFFECT || is_atomic(op) || op == OP_CALL);
}

/* Whether it may change what a LOAD or a GET reads.
   Any effect that is not named here is taken to. */
static inline bool writes_buffers(const Ins *ins) {
  Op op = ins->op;
  if (op == OP_CALL) return ins->n >= FIRST_HOST_CALL;
  return op_info[op].rule == EFFECT && op != OP_OUTPUT && op != OP_SET && op != OP_LABEL &&
         op != OP_JUMP && op != OP_UNLESS && op != OP_DETAIL && op != OP_CHECK && op != OP_POKE &&
         op != OP_PLACE;
}

static inline bool is_relaxed(const Ins *ins) {
  return !is_form(ins->op) && is_float(ins->type) && ins->n == RELAXED;
}

static inline bool is_narrowed(const Ins *ins) {
  return !is_form(ins->op) && ins->n >= NARROWED_SHORT;
}

static inline bool has_reciprocal(const Ins *ins) {
  return (ins->op == OP_IDIV || ins->op == OP_MOD) && ins->n && !is_narrowed(ins);
}

static inline bool is_jump(const Ins *ins) { return ins->op == OP_JUMP || ins->op == OP_UNLESS; }

/* The TARGET of a JUMP, an UNLESS or a LABEL. */
static inline int ins_target(const Ins *ins) {
  return ins->op == OP_UNLESS ? ins->arg[1] : ins->arg[0];
}

static inline Scalar code_type(const Code *code, int i) { return (Scalar)code->at[i].type; }
static inline bool code_is_const(const Code *code, int i) { return code->at[i].op == OP_CONST; }

static inline Ins ins_const(Scalar type, Word w) {
  return (Ins){OP_CONST, (uint8_t)type, 0, {0, (int32_t)w.u, (int32_t)(w.u >> 32)}};
}

static inline Word ins_word(const Ins *ins) {
  return (Word){(uint64_t)(uint32_t)ins->arg[2] << 32 | (uint32_t)ins->arg[1]};
}

/* The type that an operator computes in: that of its last operand. */
static inline Scalar ins_domain(const Ins *code, const Ins *ins) {
  return (Scalar)code[ins->arg[op_info[ins->op].arity - 1]].type;
}

/* Drops what nothing uses. `scratch` has room for an int for each instruction. */
void code_prune(Code *code, int *scratch);

/* Roughly, in additions. */
int op_cost(Op op);

typedef struct Traits {
  int cost;
  bool raises, loops, uses_f64, uses_atomic64;
  bool details;        /* some check carries values */
  int64_t local_bytes; /* of one element */
} Traits;

Traits code_traits(const Ins *code, int count);

#endif
