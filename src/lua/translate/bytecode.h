/*
** A Lua function as the translator reads it. Lua's opcodes come down to a few actions, and nothing
** outside bytecode.c knows the format of a dump.
*/
#ifndef PN_BYTECODE_H
#define PN_BYTECODE_H

#include "ir/ops.h"
#include "ir/type.h"
#include "lua/translate/arena.h"

enum { MAX_INSTRUCTIONS = 1 << 14, MAX_REGISTERS = 256 };

/* An operand is a register, a constant from FIRST_CONSTANT on, or NONE. */
enum { NONE = -1, FIRST_CONSTANT = MAX_REGISTERS };

/* As a count of values: as many as there are. */
enum { MANY = -1 };

/* x, y and z are operands; "range" is `count` registers from `first`; results go to `to`. */
typedef enum Action {
  DO_NOTHING,
  DO_MOVE,        /* x into each result */
  DO_UPVALUE,     /* upvalue n, indexed by y if there is one */
  DO_GET,         /* x[y] */
  DO_METHOD,      /* x[y], x */
  DO_SET,         /* x[y] = z */
  DO_TABLE,       /* {} */
  DO_LIST,        /* x[n + 1], ... = range */
  DO_OPERATOR,    /* op on x and any y; or the metamethod for `event`, on `left` and `right` */
  DO_NOT,         /* not x */
  DO_LENGTH,      /* #x */
  DO_JUMP,        /* gives x if there is one, and goes to the target */
  DO_COMPARE,     /* goes to the target if (x op y) == sense; or gives that, if it has a result */
  DO_TEST,        /* goes to the target if x's truth == sense, and then gives x */
  DO_CALL,        /* x(range); `sense` marks a tail call, which a DO_RETURN follows */
  DO_RETURN,      /* range */
  DO_VARARG,      /* ... */
  DO_FOR,         /* begins a numeric loop over range; the target follows its DO_FOR_NEXT */
  DO_FOR_NEXT,    /* the target is the body */
  DO_EACH,        /* begins a generic loop over range; the target is its DO_EACH_NEXT */
  DO_EACH_NEXT,   /* the target is the body */
  DO_SET_UPVALUE, /* assigns z to upvalue n, or to its field y */
  DO_CONCAT,      /* range */
  DO_CLOSURE,     /* of inner function n */
  DO_CLOSE,       /* the registers from n on go out of scope */
  DO_TO_BE_CLOSED
} Action;

typedef struct Registers {
  uint64_t bits[MAX_REGISTERS / 64];
} Registers;

static inline bool registers_hold(const Registers *set, int r) {
  return set->bits[r / 64] >> r % 64 & 1;
}

static inline void registers_add(Registers *set, int r) {
  set->bits[r / 64] |= (uint64_t)1 << r % 64;
}

typedef struct Instruction {
  Action action;
  Op op, event;
  bool sense;
  int x, y, z, n, left, right;
  int first, count, to, results;
  int target, line;

  /* Found by proto_analyse. */
  Registers live; /* what this or a later instruction may read */
  Registers open; /* what a closure may share */
  int loop_end;   /* where the `while`, `repeat` or `goto` loop that begins here ends, or NONE */

  bool fixed; /* of a `for`: it fills a list whose length must be known, so it is unrolled */
  int passed; /* the last pass of the translator in which a path got through it */
} Instruction;

typedef struct Constant {
  int type;   /* LUA_TNIL and so on */
  bool whole; /* of a number: it is an integer */
  Word word;
  Bytes text;
} Constant;

/* Where a closure finds an upvalue: in a register of the enclosing function, or in its upvalues. */
typedef struct Upvalue {
  bool in_register;
  int index;
} Upvalue;

typedef struct Proto {
  const char *source;
  int line, params, registers, count, upvalue_count, inner_count;
  bool vararg;
  bool internal; /* part of the translator's prelude */
  Instruction *code;
  Constant *constants;
  Upvalue *upvalues;
  struct Proto *inner;
  Bytes header, name, dump; /* as lua_dump would give them for this function alone */
} Proto;

/* Reads what lua_dump gave, into a Proto whose `source` and `internal` are set. Returns NULL, or
   what is wrong. */
const char *proto_read(Proto *p, Arena *arena, Bytes dump);

/* Analyses the inner functions too. */
void proto_analyse(Proto *p);

/* The registers that instructions `first` to `last` may write. */
Registers proto_written(const Proto *p, int first, int last);

/* The instruction that takes the result of the one at `pc` as a number, if only loads and
   arithmetic come between them; or NONE. */
int proto_number_use(const Proto *p, int pc);

/* Whether the DO_TEST at `pc` is the `or` of an expression, and so wants a value, not a truth. */
bool proto_selects(const Proto *p, int pc);

#endif
