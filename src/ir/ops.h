/*
** The operator table. The interpreter compiles its expressions, and the emitter prints them.
**
** PURE(op, name, arity, rule, on integers, on floats). Operands are a, b and c. R(f) is the
**   prelude's f for their type, and M(f) the dialect's own. The result is cast to its type.
** MATHS(op, name, arity, accuracy). From the maths library: SLEEF, at that accuracy, on the CPU.
** BUILT(op, name, arity, rule). Made of other instructions by arith.c or typed.c.
** FORM(op, arity, role). The rest of the IR; code.h describes it.
*/
#ifndef PN_OPS_H
#define PN_OPS_H

#include <stdbool.h>

/* clang-format off */
#define OPERATORS(PURE, MATHS, BUILT, FORM) \
  PURE(ADD,      "+",        2, ARITHMETIC, (u64)a + (u64)b,         a + b) \
  PURE(SUB,      "-",        2, ARITHMETIC, (u64)a - (u64)b,         a - b) \
  PURE(MUL,      "*",        2, ARITHMETIC, (u64)a * (u64)b,         a * b) \
  PURE(DIV,      "/",        2, FLOATING,   0,                       a / b) \
  PURE(IDIV,     "//",       2, ARITHMETIC, R(idiv)(a, b),           R(floor)(a / b)) \
  PURE(MOD,      "%",        2, ARITHMETIC, R(mod)(a, b),            R(mod)(a, b)) \
  PURE(REM,      "fmod",     2, ARITHMETIC, R(rem)(a, b),            R(rem)(a, b)) \
  PURE(NEG,      "-",        1, ARITHMETIC, 0 - (u64)a,              -a) \
  PURE(AND,      "&",        2, BITWISE,    a & b,                   0) \
  PURE(OR,       "|",        2, BITWISE,    a | b,                   0) \
  PURE(XOR,      "~",        2, BITWISE,    a ^ b,                   0) \
  BUILT(NOT,     "~",        1, BITWISE) \
  PURE(SHL,      "<<",       2, SHIFTING,   shift(a, b),             0) \
  BUILT(SHR,     ">>",       2, SHIFTING) \
  PURE(LT,       "lt",       2, COMPARING,  a < b,                   a < b) \
  PURE(LE,       "le",       2, COMPARING,  a <= b,                  a <= b) \
  BUILT(GT,      "gt",       2, COMPARING) \
  BUILT(GE,      "ge",       2, COMPARING) \
  PURE(EQ,       "eq",       2, COMPARING,  a == b,                  a == b) \
  PURE(NE,       "ne",       2, COMPARING,  a != b,                  a != b) \
  PURE(MIN,      "min",      2, CHOOSING,   a < b ? a : b,           R(min)(a, b)) \
  PURE(MAX,      "max",      2, CHOOSING,   a > b ? a : b,           R(max)(a, b)) \
  BUILT(CLAMP,   "clamp",    3, CHOOSING) \
  PURE(WHERE,    "where",    3, CHOOSING,   a ? b : c,               a ? b : c) \
  PURE(ABS,      "abs",      1, ARITHMETIC, R(abs)(a),               M(fabs)(a)) \
  PURE(SIGN,     "sign",     1, ARITHMETIC, R(sign)(a),              a > 0 ? 1 : a < 0 ? -1 : a) \
  PURE(FLOOR,    "floor",    1, ARITHMETIC, a,                       R(floor)(a)) \
  PURE(CEIL,     "ceil",     1, ARITHMETIC, a,                       R(ceil)(a)) \
  PURE(ROUND,    "round",    1, ARITHMETIC, a,                       R(rint)(a)) \
  PURE(TRUNC,    "trunc",    1, ARITHMETIC, a,                       R(trunc)(a)) \
  PURE(FMA,      "fma",      3, ARITHMETIC, (u64)a * (u64)b + (u64)c, M(fma)(a, b, c)) \
  PURE(COPYSIGN, "copysign", 2, FLOATING,   0,                       M(copysign)(a, b)) \
  PURE(POPCOUNT, "popcount", 1, BITWISE,    count_bits(a),           0) \
  BUILT(COMPLEX, "complex",  2, FLOATING) \
  BUILT(REAL,    "real",     1, CHOOSING) \
  BUILT(IMAG,    "imag",     1, CHOOSING) \
  BUILT(CONJ,    "conj",     1, CHOOSING) \
  BUILT(ANGLE,   "angle",    1, FLOATING) \
  BUILT(ABS2,    "abs2",     1, ARITHMETIC) \
  PURE(ISNAN,    "isnan",    1, TESTING,    0,                       a != a) \
  PURE(ISINF,    "isinf",    1, TESTING,    0,                       M(fabs)(a) == R(infinity)()) \
  PURE(ISFINITE, "isfinite", 1, TESTING,    1,                       M(fabs)(a) < R(infinity)()) \
  PURE(SQRT,     "sqrt",     1, FLOATING,   0,                       M(sqrt)(a)) \
  MATHS(CBRT,    "cbrt",     1, "u10") \
  MATHS(EXP2,    "exp2",     1, "u10") \
  PURE(EXP,      "exp",      1, FLOATING,   0,                       R(exp)(a, FUSES)) \
  MATHS(EXPM1,   "expm1",    1, "u10") \
  PURE(LOG,      "log",      1, FLOATING,   0,                       R(log)(a, FUSES)) \
  MATHS(LOG1P,   "log1p",    1, "u10") \
  MATHS(LOG2,    "log2",     1, "u10") \
  MATHS(LOG10,   "log10",    1, "u10") \
  MATHS(SIN,     "sin",      1, "u35") \
  MATHS(COS,     "cos",      1, "u35") \
  MATHS(TAN,     "tan",      1, "u10") \
  MATHS(ASIN,    "asin",     1, "u10") \
  MATHS(ACOS,    "acos",     1, "u10") \
  MATHS(ATAN,    "atan",     1, "u10") \
  MATHS(SINH,    "sinh",     1, "u10") \
  MATHS(COSH,    "cosh",     1, "u10") \
  PURE(TANH,     "tanh",     1, FLOATING,   0,                       R(tanh)(a, FUSES)) \
  MATHS(ASINH,   "asinh",    1, "u10") \
  MATHS(ACOSH,   "acosh",    1, "u10") \
  MATHS(ATANH,   "atanh",    1, "u10") \
  BUILT(ERF,     "erf",      1, FLOATING) \
  MATHS(ERFC,    "erfc",     1, "u15") \
  BUILT(GAMMA,   "gamma",    1, FLOATING) \
  MATHS(LGAMMA,  "lgamma",   1, "u10") \
  MATHS(HYPOT,   "hypot",    2, "u05") \
  MATHS(ATAN2,   "atan2",    2, "u10") \
  MATHS(POW,     "pow",      2, "u10") \
  MATHS(TGAMMA,  "tgamma",   1, "u10") \
  PURE(SAME,     "same",     2, COMPARING,  a == b,                  R(same)(a, b)) \
  PURE(KEEP,     "keep",     2, CHOOSING,   (u64)b & (0 - (u64)a),   R(keep)(a, b)) \
  PURE(MAD,      "mad",      3, FLOATING,   0,                       R(mad)(a, b, c, FUSES)) \
  PURE(MULHI,    "mulhi",    2, ARITHMETIC, mulhi_u64(a, b),         0) \
  PURE(PHILOX,   "philox",   3, ARITHMETIC, philox(a, b, c),         0) \
  PURE(TO_I32,   "to_i32",   1, CONVERTING, 0,                       R(to_i32)(a)) \
  PURE(TO_I64,   "to_i64",   1, CONVERTING, 0,                       R(to_i64)(a)) \
  PURE(TO_U64,   "to_u64",   1, CONVERTING, 0,                       R(to_u64)(a)) \
  PURE(TO_F32,   "to_f32",   1, CONVERTING, AS_F32(a),               a) \
  PURE(TO_F64,   "to_f64",   1, CONVERTING, AS_F64(a),               a) \
  PURE(TO_BITS,  "to_bits",  1, CONVERTING, 0,                       R(bits)(a)) \
  PURE(BITS_F32, "bits_f32", 1, CONVERTING, from_bits_f32((u32)a),   0) \
  PURE(BITS_F64, "bits_f64", 1, CONVERTING, from_bits_f64((u64)a),   0) \
  PURE(TO_F16,   "to_f16",   1, CONVERTING, 0,                       narrow_f16((f32)a)) \
  PURE(TO_BF16,  "to_bf16",  1, CONVERTING, 0,                       narrow_bf16((f32)a)) \
  PURE(OF_F16,   "of_f16",   1, CONVERTING, widen_f16((u32)a),       0) \
  PURE(OF_BF16,  "of_bf16",  1, CONVERTING, widen_bf16((u32)a),      0) \
  PURE(WRAP,     "wrap",     1, CONVERTING, a,                       0) \
  BUILT(CONVERT, "astype",   1, CONVERTING) \
  BUILT(ZIP,     "zip",      0, CONVERTING) \
  BUILT(UNIFORM, "rand",     2, CONVERTING) \
  BUILT(NORMAL,  "randn",    2, CONVERTING) \
  BUILT(DRAW,    "randint",  3, CONVERTING) \
  FORM(CONST,      0, VALUE) \
  FORM(INPUT,      0, VALUE) \
  FORM(PARAM,      0, VALUE) \
  FORM(OUTPUT,     1, EFFECT) \
  FORM(VAR,        0, VALUE) \
  FORM(SET,        2, EFFECT) \
  FORM(TARGET,     0, VALUE) \
  FORM(LABEL,      1, EFFECT) \
  FORM(JUMP,       1, EFFECT) \
  FORM(UNLESS,     2, EFFECT) \
  FORM(DETAIL,     1, EFFECT) \
  FORM(CHECK,      1, EFFECT) \
  FORM(HEAP,       0, VALUE) \
  FORM(PEEK,       2, VALUE) \
  FORM(POKE,       3, EFFECT) \
  FORM(CALL,       3, EFFECT) \
  FORM(LOAD,       1, VALUE) \
  FORM(STORE,      2, EFFECT) \
  FORM(ATOMIC_ADD, 2, EFFECT) \
  FORM(ATOMIC_MIN, 2, EFFECT) \
  FORM(ATOMIC_MAX, 2, EFFECT) \
  FORM(ATOMIC_MUL, 2, EFFECT) \
  FORM(ATOMIC_AND, 2, EFFECT) \
  FORM(ATOMIC_OR,  2, EFFECT) \
  FORM(ATOMIC_XOR, 2, EFFECT) \
  FORM(ARRAY,      0, VALUE) \
  FORM(SIZE,       1, VALUE) \
  FORM(SUBSCRIPT,  2, VALUE) \
  FORM(PLACE,      1, EFFECT) \
  FORM(GET,        1, VALUE) \
  FORM(PUT,        2, EFFECT)
/* clang-format on */

#define OP_NAME(op, ...) OP_##op,
typedef enum Op { OPERATORS(OP_NAME, OP_NAME, OP_NAME, OP_NAME) OP_COUNT } Op;
#undef OP_NAME

/* The operators that users call by name, as pn.lt or x:sqrt(). */
enum { FIRST_NAMED = OP_LT, LAST_NAMED = OP_HYPOT };

/* How an operator types its operands, or what part a form plays. */
typedef enum Rule {
  ARITHMETIC, /* in the promoted type, with bool as i64 */
  FLOATING,   /* likewise, with integers as f64 */
  BITWISE,    /* in the promoted type, which is no float */
  SHIFTING,   /* in the left operand's type */
  COMPARING,  /* exactly, giving bool */
  CHOOSING,   /* in the promoted type */
  TESTING,    /* giving bool */
  CONVERTING, /* to a type that is given */
  VALUE,      /* a form that can go if nothing uses it */
  EFFECT      /* a form that must stay */
} Rule;

typedef struct OpInfo {
  const char *mnemonic; /* in printed IR */
  const char *name;
  int arity;
  Rule rule;
  const char *on_integers, *on_floats;
  const char *accuracy; /* set for MATHS */
} OpInfo;

extern const OpInfo op_info[OP_COUNT];

static inline bool is_form(Op op) { return op >= OP_CONST; }
static inline bool is_atomic(Op op) { return op >= OP_ATOMIC_ADD && op <= OP_ATOMIC_XOR; }

#endif
