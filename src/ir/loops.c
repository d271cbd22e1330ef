#include "ir/loops.h"

#include <string.h>

#include "ir/dispatch.h"
#include "ir/maths.h"

#include "prelude/c.h"
#include "prelude/integer.h"
#define real f32
#define realbits u32
#define R(name) name##_f32
#include "prelude/real.h"
#define real f64
#define realbits u64
#define R(name) name##_f64
#include "prelude/real.h"

#include "prelude/atomic.h"
#include "prelude/half.h"

/* Unlike a kernel, this text serves processors with FMA and without. */
#undef FUSES
#define FUSES fuses

#define OPERANDS i64 n, void *out, const void *pa, const void *pb, const void *pc

/* The first operand of WHERE and KEEP is a bool, whatever the others are. */
#define LOOP(op, arity, T, Result, expression)                                                     \
  INDEPENDENT for (i64 i = 0; i < n; i++) {                                                        \
    T a =                                                                                          \
        (op) == OP_WHERE || (op) == OP_KEEP ? (T)(((const i64 *)pa)[i] != 0) : ((const T *)pa)[i]; \
    T b = (arity) > 1 ? ((const T *)pb)[i] : 0, c = (arity) > 2 ? ((const T *)pc)[i] : 0;          \
    (void)a, (void)b, (void)c;                                                                     \
    ((Result *)out)[i] = (Result)(expression);                                                     \
  }

#define GIVES_F32(op)                                                                              \
  ((op) == OP_TO_F32 || (op) == OP_BITS_F32 || (op) == OP_OF_F16 || (op) == OP_OF_BF16)

#define CASE(op, arity, rule, T, expression)                                                       \
  case op:                                                                                         \
    if (GIVES_F32(op)) LOOP(op, arity, T, f32, expression)                                         \
    else if ((op) == OP_TO_F64 || (op) == OP_BITS_F64) LOOP(op, arity, T, f64, expression)         \
    else if ((rule) == COMPARING || (rule) == TESTING || (rule) == CONVERTING)                     \
      LOOP(op, arity, T, i64, expression)                                                          \
    else LOOP(op, arity, T, T, expression)                                                         \
    break;

#define ON_INTEGERS(op, name, arity, rule, expression, _) CASE(OP_##op, arity, rule, T, expression)
#define ON_FLOATS(op, name, arity, rule, _, expression) CASE(OP_##op, arity, rule, T, expression)
#define SKIP(...)
#define DOMAIN(name, Lane, ON)                                                                     \
  INLINE void name(Op op, __attribute__((unused)) flag fuses, OPERANDS) {                          \
    typedef Lane T;                                                                                \
    switch (op) {                                                                                  \
      OPERATORS(ON, SKIP, SKIP, SKIP)                                                              \
    default: break;                                                                                \
    }                                                                                              \
  }

#define M R(STD)
#define R(name) name##_i64
DOMAIN(on_i64, i64, ON_INTEGERS)
#undef R
#define R(name) name##_u64
DOMAIN(on_u64, u64, ON_INTEGERS)
#undef R
#define R(name) name##_f32
DOMAIN(on_f32, f32, ON_FLOATS)
#undef R
#define R(name) name##_f64
DOMAIN(on_f64, f64, ON_FLOATS)

INLINE void wrap(Scalar type, i64 n, u64 *lanes) {
  u64 sign = is_signed(type) ? scalar_highest(type).u + 1 : 0;
  u64 mask = scalar_highest(type).u | sign;
  for (i64 i = 0; i < n; i++) lanes[i] = ((lanes[i] & mask) ^ sign) - sign;
}

#define ON_REALS(op)                                                                               \
  (domain == F64 ? on_f64(op, true, n, out, pa, pb, pc) : on_f32(op, true, n, out, pa, pb, pc))

INLINE void loops_apply_body(Op op, Scalar type, Scalar domain, OPERANDS) {
  if (op_info[op].accuracy) maths_apply(op, type, n, out, pa, pb);
  else if (op == OP_EXP && maths_vector_bits()) ON_REALS(OP_EXP);
  else if (op == OP_LOG && maths_vector_bits()) ON_REALS(OP_LOG);
  else if (op == OP_TANH && maths_vector_bits()) ON_REALS(OP_TANH);
  else if (op == OP_MAD && maths_vector_bits()) ON_REALS(OP_MAD);
  else if (domain == F64) on_f64(op, false, n, out, pa, pb, pc);
  else if (domain == F32) on_f32(op, false, n, out, pa, pb, pc);
  else if (domain == U64) on_u64(op, false, n, out, pa, pb, pc);
  else on_i64(op, false, n, out, pa, pb, pc);
  if (is_integer(type) && scalar_size(type) < 8) wrap(type, n, out);
}

DISPATCHED(loops_apply, (Op op, Scalar type, Scalar domain, OPERANDS),
           (op, type, domain, n, out, pa, pb, pc))

/* Runs MOVE(type in memory, type of lane). Floats move as their bits. */
#define BY_TYPE(MOVE)                                                                              \
  switch (type) {                                                                                  \
  case I8: MOVE(i8, i64) break;                                                                    \
  case I16: MOVE(i16, i64) break;                                                                  \
  case I32: MOVE(i32, i64) break;                                                                  \
  case BOOL:                                                                                       \
  case U8: MOVE(u8, u64) break;                                                                    \
  case U16: MOVE(u16, u64) break;                                                                  \
  case U32: MOVE(u32, u64) break;                                                                  \
  case F32: MOVE(u32, u32) break;                                                                  \
  default: MOVE(u64, u64) break;                                                                   \
  }

#define LOAD(T, Lane)                                                                              \
  {                                                                                                \
    const T *restrict p = (const T *)base + at;                                                    \
    Lane *restrict to = lanes;                                                                     \
    if (step == 1)                                                                                 \
      for (i64 i = 0; i < n; i++) to[i] = (Lane)p[i];                                              \
    else if (step == 0)                                                                            \
      for (i64 i = 0; i < n; i++) to[i] = (Lane)*p;                                                \
    else                                                                                           \
      for (i64 i = 0; i < n; i++) to[i] = (Lane)p[i * step];                                       \
  }

INLINE void loops_load_body(Scalar type, i64 n, void *lanes, const void *base, i64 at, i64 step) {
  if (base) BY_TYPE(LOAD)
  else
    for (i64 i = 0; i < n; i++, at += step) ((i64 *)lanes)[i] = at;
}

DISPATCHED(loops_load, (Scalar type, i64 n, void *lanes, const void *base, i64 at, i64 step),
           (type, n, lanes, base, at, step))

#define STORE(T, Lane)                                                                             \
  {                                                                                                \
    T *restrict p = (T *)base + at;                                                                \
    const Lane *restrict from = lanes;                                                             \
    if (step == 1)                                                                                 \
      for (i64 i = 0; i < n; i++) p[i] = (T)from[i];                                               \
    else                                                                                           \
      for (i64 i = 0; i < n; i++) p[i * step] = (T)from[i];                                        \
  }

INLINE void loops_store_body(Scalar type, i64 n, const void *lanes, void *base, i64 at,
                             i64 step){BY_TYPE(STORE)}

DISPATCHED(loops_store, (Scalar type, i64 n, const void *lanes, void *base, i64 at, i64 step),
           (type, n, lanes, base, at, step))

#define BLEND(Lane)                                                                                \
  INDEPENDENT for (i64 i = 0; i < n; i++) {                                                        \
    Lane old = ((Lane *)to)[i], new = ((const Lane *)from)[i];                                     \
    ((Lane *)to)[i] = parked[i] ? old : new;                                                       \
  }

    INLINE
    void loops_blend_body(Scalar type, i64 n, void *to, const void *from, const i32 *parked) {
  if (type == F32) BLEND(u32)
  else BLEND(u64)
}

DISPATCHED(loops_blend, (Scalar type, i64 n, void *to, const void *from, const i32 *parked),
           (type, n, to, from, parked))

#define EACH_RUNNING(statement)                                                                    \
  for (i64 i = 0; i < n; i++)                                                                      \
    if (!parked || !parked[i]) statement;
#define FETCH(T, Lane) EACH_RUNNING(((Lane *)lanes)[i] = (Lane)((const T *)base)[at[i]])
#define PUT(T, Lane) EACH_RUNNING(((T *)base)[at[i]] = (T)((const Lane *)lanes)[i])

void loops_fetch(Scalar type, int64_t n, void *lanes, const void *base, const int64_t *at,
                 const int32_t *parked) {
  BY_TYPE(FETCH)
}

void loops_put(Scalar type, int64_t n, const void *lanes, void *base, const int64_t *at,
               const int32_t *parked) {
  BY_TYPE(PUT)
}

#define UPDATE(NAME, name, T, Lane)                                                                \
  if (op == OP_ATOMIC_##NAME)                                                                      \
    *(Lane *)lane = (Lane)update_##name##_##T(element, (T) * (Lane *)lane);
#define NUMBER_UPDATES(T, Lane)                                                                    \
  UPDATE(ADD, add, T, Lane)                                                                        \
  UPDATE(MIN, min, T, Lane) UPDATE(MAX, max, T, Lane) UPDATE(MUL, mul, T, Lane)
#define INTEGER_UPDATES(T, Lane)                                                                   \
  NUMBER_UPDATES(T, Lane)                                                                          \
  UPDATE(AND, and, T, Lane) UPDATE(OR, or, T, Lane) UPDATE(XOR, xor, T, Lane)

void loops_update(Op op, Scalar type, void *element, void *lane) {
  switch (type) {
  case I8: INTEGER_UPDATES(i8, i64) break;
  case I16: INTEGER_UPDATES(i16, i64) break;
  case I32: INTEGER_UPDATES(i32, i64) break;
  case I64: INTEGER_UPDATES(i64, i64) break;
  case U16: INTEGER_UPDATES(u16, u64) break;
  case U32: INTEGER_UPDATES(u32, u64) break;
  case U64: INTEGER_UPDATES(u64, u64) break;
  case F32: NUMBER_UPDATES(f32, f32) break;
  case F64: NUMBER_UPDATES(f64, f64) break;
  default: INTEGER_UPDATES(u8, u64) break;
  }
}

#define SCATTER(NAME, T, result)                                                                   \
  for (int64_t i = 0; op == OP_##NAME && i < n; i++) {                                             \
    T a = ((T *)base)[at[i]], b = ((const T *)operands)[i];                                        \
    ((T *)base)[at[i]] = (T)(result);                                                              \
  }
#define SCATTER_REALS(T)                                                                           \
  SCATTER(ADD, T, a + b)                                                                           \
  SCATTER(MUL, T, (a * b)) SCATTER(MIN, T, min_##T(a, b)) SCATTER(MAX, T, max_##T(a, b))
#define SCATTER_INTEGERS(T)                                                                        \
  SCATTER(ADD, T, a + b)                                                                           \
  SCATTER(MUL, T, (a * b))                                                                         \
  SCATTER(MIN, T, a < b ? a : b)                                                                   \
  SCATTER(MAX, T, a > b ? a : b)                                                                   \
  SCATTER(AND, T, (a & b)) SCATTER(OR, T, a | b) SCATTER(XOR, T, a ^ b)

void loops_scatter(Op op, Scalar type, int64_t n, void *base, const int64_t *at,
                   const void *operands) {
  switch (type) {
  case I8: SCATTER_INTEGERS(i8) break;
  case I16: SCATTER_INTEGERS(i16) break;
  case I32: SCATTER_INTEGERS(i32) break;
  case I64: SCATTER_INTEGERS(i64) break;
  case U16: SCATTER_INTEGERS(u16) break;
  case U32: SCATTER_INTEGERS(u32) break;
  case U64: SCATTER_INTEGERS(u64) break;
  case F32: SCATTER_REALS(f32) break;
  case F64: SCATTER_REALS(f64) break;
  default: SCATTER_INTEGERS(u8) break;
  }
}
