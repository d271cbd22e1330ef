/* The instructions of Lua 5.4's virtual machine, which Lua's public headers leave out. */
#ifndef PN_OPCODES_H
#define PN_OPCODES_H

#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
typedef enum Opcode {
  MOVE, LOADI, LOADF, LOADK, LOADKX, LOADFALSE, LFALSESKIP, LOADTRUE, LOADNIL, GETUPVAL, SETUPVAL,
  GETTABUP, GETTABLE, GETI, GETFIELD, SETTABUP, SETTABLE, SETI, SETFIELD, NEWTABLE, SELF, ADDI,
  ADDK, SUBK, MULK, MODK, POWK, DIVK, IDIVK, BANDK, BORK, BXORK, SHRI, SHLI,
  ADD, SUB, MUL, MOD, POW, DIV, IDIV, BAND, BOR, BXOR, SHL, SHR, MMBIN, MMBINI, MMBINK,
  UNM, BNOT, NOT, LEN, CONCAT, CLOSE, TBC, JMP, EQ, LT, LE, EQK, EQI, LTI, LEI, GTI, GEI,
  TEST, TESTSET, CALL, TAILCALL, RETURN, RETURN0, RETURN1, FORLOOP, FORPREP,
  TFORPREP, TFORCALL, TFORLOOP, SETLIST, CLOSURE, VARARG, VARARGPREP, EXTRAARG, OPCODES
} Opcode;
/* clang-format on */

static inline Opcode opcode_of(uint32_t i) { return (Opcode)(i & 0x7f); }
static inline int operand_a(uint32_t i) { return (int)(i >> 7 & 0xff); }
static inline bool operand_k(uint32_t i) { return i >> 15 & 1; }
static inline int operand_b(uint32_t i) { return (int)(i >> 16 & 0xff); }
static inline int operand_c(uint32_t i) { return (int)(i >> 24); }
static inline int operand_bx(uint32_t i) { return (int)(i >> 15); }
static inline int operand_jump(uint32_t i) { return (int)(i >> 7) - 0xffffff; }

#endif
