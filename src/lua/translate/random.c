/*
** math.random in a kernel. Each element has its own generator, which is Lua's: xoshiro256**, by
** Blackman and Vigna. Its first state is a hash of the seed and the element's index. So plain Lua
** draws the same numbers once it is given that state, as it is under `translate = false`.
*/
#include <float.h>
#include <math.h>

#include "lua/translate/translator.h"

/* The multipliers of SplitMix64's finaliser, and 2^64 over the golden ratio. */
static const uint64_t mixers[] = {0xBF58476D1CE4E5B9U, 0x94D049BB133111EBU};
static const uint64_t golden_step = 0x9E3779B97F4A7C15U;

static int with(Code *code, Op op, int a, uint64_t b) {
  return arith_binary(code, op, a, code_int(code, I64, (int64_t)b));
}

static int fold_down(Code *code, int a, int bits) {
  return arith_binary(code, OP_XOR, a, with(code, OP_SHR, a, (uint64_t)bits));
}

static int mix(Code *code, int a) {
  a = with(code, OP_MUL, fold_down(code, a, 30), mixers[0]);
  return fold_down(code, with(code, OP_MUL, fold_down(code, a, 27), mixers[1]), 31);
}

static int rotate(Code *code, int a, int bits) {
  int high = with(code, OP_SHL, a, (uint64_t)bits);
  return arith_binary(code, OP_OR, high, with(code, OP_SHR, a, (uint64_t)(64 - bits)));
}

static void first_state(Code *code, int seed, int index, int *s) {
  seed = arith_convert(code, seed, U64);
  index = arith_convert(code, index, U64);
  for (int half = 0; half < 2; half++) {
    int bits = code_op(code, OP_PHILOX, U64, seed, index, code_int(code, U64, half));
    s[half] = arith_convert(code, bits, I64);
    s[2 + half] = mix(code, s[half]);
  }
}

void random_first_state(uint64_t seed, int64_t index, uint64_t *state) {
  Ins room[2 * ARITH_ROOM];
  Code code = {room, 0, COUNT_OF(room), false};
  int s[GENERATOR_WORDS], key = code_int(&code, I64, (int64_t)seed);
  first_state(&code, key, code_int(&code, I64, index), s);
  for (int k = 0; k < GENERATOR_WORDS; k++) state[k] = ins_word(&room[s[k]]).u;
}

/* Moves the state on, and gives 64 bits. */
static int step(Code *code, int *s) {
  int bits = with(code, OP_MUL, rotate(code, with(code, OP_MUL, s[1], 5), 7), 9);
  int shifted = with(code, OP_SHL, s[1], 17);
  s[2] = arith_binary(code, OP_XOR, s[2], s[0]);
  s[3] = arith_binary(code, OP_XOR, s[3], s[1]);
  s[1] = arith_binary(code, OP_XOR, s[1], s[2]);
  s[0] = arith_binary(code, OP_XOR, s[0], s[3]);
  s[2] = arith_binary(code, OP_XOR, s[2], shifted);
  s[3] = rotate(code, s[3], 45);
  return bits;
}

static void get_state(const Translator *t, int *s) {
  for (int k = 0; k < GENERATOR_WORDS; k++) s[k] = t->stack[SLOT_GENERATOR + k]->cases[0].payload;
}

static void set_state(Translator *t, const int *s) {
  for (int k = 0; k < GENERATOR_WORDS; k++) t->stack[SLOT_GENERATOR + k] = value_integer(t, s[k]);
}

void random_begin(Translator *t, int seed, int index) {
  int s[GENERATOR_WORDS];
  first_state(emit_room(t), seed, index, s);
  set_state(t, s);
  t->stack[SLOT_SEEDS] = value_integer(t, s[0]);
}

int random_seed(Translator *t) {
  int seed = emit_add(t, t->stack[SLOT_SEEDS]->cases[0].payload, (int64_t)golden_step);
  if (t->draws) t->stack[SLOT_SEEDS] = value_integer(t, seed);
  return seed;
}

static int random_bits(Translator *t) {
  int s[GENERATOR_WORDS];
  get_state(t, s);
  int bits = step(emit_room(t), s);
  set_state(t, s);
  return bits;
}

/* An f32 is an odd multiple of 2^-24, or else 0 would be common enough to meet. */
int random_float(Translator *t) {
  int digits = t->real == F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
  int bits = emit_op(t, OP_SHR, random_bits(t), emit_integer(t, 64 - digits));
  if (t->real == F32) bits = emit_op(t, OP_OR, bits, emit_integer(t, 1));
  return emit_op(t, OP_MUL, emit_convert(t, bits, t->real),
                 emit_real(t, t->real, ldexp(1, -digits)));
}

/* As Lua does, it draws until the bits that `most` needs give a number that is no greater. */
int random_up_to(Translator *t, int most) {
  int mask = most, s[GENERATOR_WORDS], vars[GENERATOR_WORDS];
  for (int bits = 1; bits < 64; bits *= 2)
    mask = emit_op(t, OP_OR, mask, emit_op(t, OP_SHR, mask, emit_integer(t, bits)));
  if (mask == most) return emit_op(t, OP_AND, random_bits(t), mask);
  int again = emit_target(t), done = emit_target(t);
  get_state(t, s);
  for (int k = 0; k < GENERATOR_WORDS; k++) {
    vars[k] = emit_var(t, I64);
    emit_set(t, vars[k], s[k]);
    s[k] = vars[k];
  }
  emit_label(t, again);
  int drawn = emit_op(t, OP_AND, step(emit_room(t), s), mask);
  for (int k = 0; k < GENERATOR_WORDS; k++) emit_set(t, vars[k], s[k]);
  emit_unless(t, emit_op(t, OP_GT, emit_convert(t, drawn, U64), emit_convert(t, most, U64)), done);
  emit_unless(t, NO, again);
  emit_label(t, done);
  set_state(t, s);
  return drawn;
}
