/* The dumps of Lua 5.4. They come straight from lua_dump, so past the header they are trusted. */
#include "lua/translate/bytecode.h"

#include <string.h>

#include "lua/opcodes.h"

enum { TAG_TRUE = 17, TAG_INTEGER = 3, TAG_TYPE = 15, ABSOLUTE_LINE = -128, EVENT_ADD = 6 };
enum { BYTE_BIAS = 127, BX_BIAS = 65535, JUMP_BIAS = 16777215 };

typedef struct Reader {
  const char *at;
  Proto *proto;
  const char *code;
  int constants, instructions;
} Reader;

static const char *read_block(Reader *r, size_t n) {
  r->at += n;
  return r->at - n;
}

static int read_byte(Reader *r) { return (uint8_t)*r->at++; }

static size_t read_size(Reader *r) {
  for (size_t n = 0;;) {
    int byte = read_byte(r);
    n = n << 7 | (byte & 127);
    if (byte & 128) return n;
  }
}

static Bytes read_string(Reader *r) {
  size_t size = read_size(r), length = size ? size - 1 : 0;
  return (Bytes){read_block(r, length), length};
}

static Word read_word(Reader *r) { return word_load(U64, read_block(r, sizeof(Word))); }

static bool read_header(Reader *r) {
  static const char expected[] = "\x1bLua\x54\0\x19\x93\r\n\x1a\n\4\10\10";
  return !memcmp(read_block(r, sizeof expected - 1), expected, sizeof expected - 1) &&
         read_word(r).i == 0x5678 && read_word(r).f64 == 370.5;
}

static Constant read_constant(Reader *r) {
  int tag = read_byte(r);
  Constant k = {.type = tag & TAG_TYPE, .whole = tag == TAG_INTEGER, .word = {tag == TAG_TRUE}};
  if (k.type == LUA_TNUMBER) k.word = read_word(r);
  if (k.type == LUA_TSTRING) k.text = read_string(r);
  return k;
}

/* A stripped function has only the line of its definition. */
static void read_lines(Reader *r, Proto *p) {
  size_t known = read_size(r);
  const int8_t *steps = (const int8_t *)read_block(r, known);
  read_size(r);
  for (int pc = 0, line = p->line; pc < p->count; pc++) {
    if (known && steps[pc] == ABSOLUTE_LINE) {
      read_size(r);
      line = (int)read_size(r);
    } else if (known) {
      line += steps[pc];
    }
    p->code[pc].line = line;
  }
}

typedef struct Fields {
  Opcode opcode;
  int a, b, c, bx, ax;
  bool k;
} Fields;

static Fields fields_at(const Reader *r, int pc) {
  if (pc >= r->proto->count) return (Fields){.opcode = EXTRAARG};
  uint32_t i = (uint32_t)word_load(U32, r->code + sizeof i * (size_t)pc).u;
  return (Fields){i & 127, i >> 7 & 255, i >> 16 & 255, i >> 24, i >> 15, i >> 7, i >> 15 & 1};
}

static int jump_target(const Reader *r, int pc) { return pc + 1 + fields_at(r, pc).ax - JUMP_BIAS; }

/* What an instruction holds in itself joins the constants. */
static int immediate(Reader *r, int type, bool whole, Word w) {
  r->proto->constants[r->constants] = (Constant){.type = type, .whole = whole, .word = w};
  return FIRST_CONSTANT + r->constants++;
}

static int integer(Reader *r, int v) { return immediate(r, LUA_TNUMBER, true, (Word){.i = v}); }
static int boolean(Reader *r, bool v) { return immediate(r, LUA_TBOOLEAN, false, (Word){v}); }
static int constant(int index) { return FIRST_CONSTANT + index; }

static void gives(Instruction *i, Action action, int to, int x, int y) {
  i->action = action;
  i->to = to;
  i->results = to != NONE;
  i->x = x;
  i->y = y;
}

static void takes(Instruction *i, Action action, int first, int count) {
  i->action = action;
  i->first = first;
  i->count = count;
}

static void decode_load(Reader *r, Instruction *i, Fields f, int pc) {
  gives(i, f.opcode == LFALSESKIP ? DO_JUMP : DO_MOVE, f.a, f.b, NONE);
  switch (f.opcode) {
  case MOVE: break;
  case LOADI: i->x = integer(r, f.bx - BX_BIAS); break;
  case LOADF: i->x = immediate(r, LUA_TNUMBER, false, (Word){.f64 = f.bx - BX_BIAS}); break;
  case LOADK: i->x = constant(f.bx); break;
  case LOADKX: i->x = constant(fields_at(r, pc + 1).ax); break;
  case LOADNIL:
    i->x = immediate(r, LUA_TNIL, false, (Word){0});
    i->results = f.b + 1;
    break;
  default: i->x = boolean(r, f.opcode == LOADTRUE);
  }
  if (f.opcode == LFALSESKIP) i->target = pc + 2;
}

static void decode_access(Reader *r, Instruction *i, Fields f) {
  int stored = f.k ? constant(f.c) : f.c;
  switch (f.opcode) {
  case GETUPVAL: gives(i, DO_UPVALUE, f.a, NONE, NONE); break;
  case GETTABUP: gives(i, DO_UPVALUE, f.a, NONE, constant(f.c)); break;
  case GETTABLE: gives(i, DO_GET, f.a, f.b, f.c); break;
  case GETI: gives(i, DO_GET, f.a, f.b, integer(r, f.c)); break;
  case GETFIELD: gives(i, DO_GET, f.a, f.b, constant(f.c)); break;
  case SETUPVAL: gives(i, DO_SET_UPVALUE, NONE, NONE, NONE); break;
  case SETTABUP: gives(i, DO_SET_UPVALUE, NONE, NONE, constant(f.b)); break;
  case SETTABLE: gives(i, DO_SET, NONE, f.a, f.b); break;
  case SETI: gives(i, DO_SET, NONE, f.a, integer(r, f.b)); break;
  case SETFIELD: gives(i, DO_SET, NONE, f.a, constant(f.b)); break;
  case NEWTABLE: gives(i, DO_TABLE, f.a, NONE, NONE); break;
  default: gives(i, DO_METHOD, f.a, f.b, stored); i->results = 2;
  }
  if (i->to == NONE) i->z = f.opcode == SETUPVAL ? f.a : stored;
  i->n = f.opcode == SETTABUP ? f.a : f.b;
}

/* In the order of the opcodes, which is that of the events too. */
static const Op binary_ops[] = {OP_ADD,  OP_SUB, OP_MUL, OP_MOD, OP_POW, OP_DIV,
                                OP_IDIV, OP_AND, OP_OR,  OP_XOR, OP_SHL, OP_SHR};

/* Lua compiles `v - 1` as an addition, and `2 * v` as `v * 2`. Only the MMBIN that follows tells
   what the source said. */
static void decode_event(Reader *r, Instruction *i, Fields f) {
  int other = f.opcode == MMBINI   ? integer(r, f.b - BYTE_BIAS)
              : f.opcode == MMBINK ? constant(f.b)
                                   : f.b;
  bool flipped = f.opcode != MMBIN && f.k;
  i->event = binary_ops[f.c - EVENT_ADD];
  i->left = flipped ? other : f.a;
  i->right = flipped ? f.a : other;
}

static void decode_binary(Reader *r, Instruction *i, Fields f, int pc) {
  decode_event(r, i, fields_at(r, pc + 1));
  if (f.opcode >= ADD) {
    gives(i, DO_OPERATOR, f.a, f.b, f.c);
    i->op = binary_ops[f.opcode - ADD];
  } else if (f.opcode >= ADDK && f.opcode <= BXORK) {
    gives(i, DO_OPERATOR, f.a, f.b, constant(f.c));
    i->op = binary_ops[f.opcode - ADDK];
  } else {
    int n = integer(r, f.c - BYTE_BIAS);
    gives(i, DO_OPERATOR, f.a, f.opcode == SHLI ? n : f.b, f.opcode == SHLI ? f.b : n);
    i->op = f.opcode == ADDI ? OP_ADD : f.opcode == SHLI ? OP_SHL : OP_SHR;
  }
}

static void decode_unary(Instruction *i, Fields f) {
  gives(i, f.opcode == NOT ? DO_NOT : f.opcode == LEN ? DO_LENGTH : DO_OPERATOR, f.a, f.b, NONE);
  i->op = i->event = f.opcode == UNM ? OP_NEG : OP_NOT;
  i->left = i->right = f.b;
}

static bool is_test(Opcode opcode) { return opcode >= EQ && opcode <= TESTSET; }

/* A test takes in the jump that follows it. A comparison that only chooses between loading false
   and loading true gives its outcome instead, and goes past both. */
static void decode_test(Reader *r, Instruction *i, Fields f, int pc) {
  static const Op ops[] = {OP_EQ, OP_LT, OP_LE, OP_EQ, OP_EQ, OP_LT, OP_LE, OP_GT, OP_GE};
  i->sense = f.k;
  i->target = jump_target(r, pc + 1);
  if (f.opcode >= TEST) {
    gives(i, DO_TEST, f.a, f.opcode == TEST ? f.a : f.b, NONE);
    return;
  }
  int y = f.opcode >= EQI ? integer(r, f.b - BYTE_BIAS) : f.opcode == EQK ? constant(f.b) : f.b;
  Fields after = fields_at(r, pc + 2);
  bool loads = after.opcode == LFALSESKIP && i->target == pc + 3;
  gives(i, DO_COMPARE, loads ? after.a : NONE, f.a, y);
  i->op = ops[f.opcode - EQ];
  i->target += loads;
}

static void decode_values(const Reader *r, Instruction *i, Fields f, int pc) {
  switch (f.opcode) {
  case RETURN: takes(i, DO_RETURN, f.a, f.b - 1); break;
  case RETURN0: takes(i, DO_RETURN, f.a, 0); break;
  case RETURN1: takes(i, DO_RETURN, f.a, 1); break;
  case SETLIST:
    takes(i, DO_LIST, f.a + 1, f.b ? f.b : MANY);
    i->x = f.a;
    i->n = f.c + (f.k ? 256 * fields_at(r, pc + 1).ax : 0);
    break;
  case VARARG:
    gives(i, DO_VARARG, f.a, NONE, NONE);
    i->results = f.c - 1;
    break;
  default:
    gives(i, DO_CALL, f.a, f.a, NONE);
    takes(i, DO_CALL, f.a + 1, f.b - 1);
    i->sense = f.opcode == TAILCALL;
    i->results = i->sense ? MANY : f.c - 1;
  }
}

static void decode_loop(const Reader *r, Instruction *i, Fields f, int pc) {
  static const Action actions[] = {DO_FOR_NEXT, DO_FOR, DO_EACH, DO_EACH_NEXT};
  takes(i, actions[f.opcode - FORLOOP], f.a, 3);
  switch (f.opcode) {
  case FORLOOP: i->target = pc + 1 - f.bx; break;
  case FORPREP: i->target = pc + 2 + f.bx; break;
  case TFORPREP:
    i->count = 4; /* with the closing value */
    i->target = pc + 1 + f.bx;
    return;
  default: i->target = pc + 2 - fields_at(r, pc + 1).bx;
  }
  i->to = f.a + (f.opcode == TFORCALL ? 4 : 3);
  i->results = f.opcode == TFORCALL ? f.c : 1;
}

static void decode_other(const Reader *r, Instruction *i, Fields f, int pc) {
  switch (f.opcode) {
  case CONCAT:
    gives(i, DO_CONCAT, f.a, NONE, NONE);
    takes(i, DO_CONCAT, f.a, f.b);
    break;
  case CLOSURE:
    gives(i, DO_CLOSURE, f.a, NONE, NONE);
    i->n = f.bx;
    break;
  case CLOSE:
    i->action = DO_CLOSE;
    i->n = f.a;
    break;
  case TBC: i->action = DO_TO_BE_CLOSED; break;
  case JMP:
    if (pc > 0 && is_test(fields_at(r, pc - 1).opcode)) break;
    i->action = DO_JUMP;
    i->target = jump_target(r, pc);
    break;
  default: break;
  }
}

static void decode(Reader *r, Instruction *i, int pc) {
  Fields f = fields_at(r, pc);
  Opcode o = f.opcode;
  *i = (Instruction){.x = NONE, .y = NONE, .z = NONE, .to = NONE, .target = NONE};
  if (o <= LOADNIL) decode_load(r, i, f, pc);
  else if (o <= SELF) decode_access(r, i, f);
  else if (o <= SHR) decode_binary(r, i, f, pc);
  else if (o >= UNM && o <= LEN) decode_unary(i, f);
  else if (is_test(o)) decode_test(r, i, f, pc);
  else if ((o >= CALL && o <= RETURN1) || o == SETLIST || o == VARARG) decode_values(r, i, f, pc);
  else if (o >= FORLOOP && o <= TFORCALL) decode_loop(r, i, f, pc);
  else decode_other(r, i, f, pc);
}

/* An inner function has no name of its own if that of the outer one will do. */
static void read_heading(Reader *r, Proto *p) {
  const char *start = r->at;
  if (read_string(r).length || !p->name.at) p->name = (Bytes){start, (size_t)(r->at - start)};
  p->dump.at = r->at;
  p->line = (int)read_size(r);
  read_size(r);
  p->params = read_byte(r);
  p->vararg = read_byte(r);
  p->registers = read_byte(r);
  p->count = (int)read_size(r);
}

static void read_code(Reader *r, Proto *p, Arena *arena) {
  r->proto = p;
  r->code = read_block(r, sizeof(uint32_t) * (size_t)p->count);
  r->constants = (int)read_size(r);
  p->constants = ARENA_NEW(arena, Constant, r->constants + p->count);
  for (int k = 0; k < r->constants; k++) p->constants[k] = read_constant(r);
  p->code = ARENA_NEW(arena, Instruction, p->count);
  for (int pc = 0; pc < p->count; pc++) decode(r, &p->code[pc], pc);
}

static void read_upvalues(Reader *r, Proto *p, Arena *arena) {
  p->upvalue_count = (int)read_size(r);
  p->upvalues = ARENA_NEW(arena, Upvalue, p->upvalue_count);
  for (int k = 0; k < p->upvalue_count; k++) {
    const char *bytes = read_block(r, 3);
    p->upvalues[k] = (Upvalue){bytes[0], (uint8_t)bytes[1]};
  }
}

static void skip_names(Reader *r) {
  for (size_t locals = read_size(r); locals > 0; locals--) {
    read_string(r);
    read_size(r);
    read_size(r);
  }
  for (size_t upvalues = read_size(r); upvalues > 0; upvalues--) read_string(r);
}

/* Returns false once the function and those inside it have too many instructions. */
static bool read_function(Reader *r, Proto *p, Arena *arena) {
  read_heading(r, p);
  r->instructions += p->count;
  if (r->instructions > MAX_INSTRUCTIONS) return false;
  read_code(r, p, arena);
  read_upvalues(r, p, arena);
  p->inner_count = (int)read_size(r);
  p->inner = ARENA_NEW(arena, Proto, p->inner_count);
  for (int k = 0; k < p->inner_count; k++) {
    p->inner[k] =
        (Proto){.source = p->source, .internal = p->internal, .header = p->header, .name = p->name};
    if (!read_function(r, &p->inner[k], arena)) return false;
  }
  read_lines(r, p);
  skip_names(r);
  p->dump.length = (size_t)(r->at - p->dump.at);
  return true;
}

const char *proto_read(Proto *p, Arena *arena, Bytes dump) {
  Reader r = {.at = dump.at};
  if (!read_header(&r)) return "its bytecode is not that of Lua 5.4 with 64-bit numbers";
  p->header = (Bytes){dump.at, (size_t)(r.at - dump.at)};
  read_byte(&r);
  return read_function(&r, p, arena) ? NULL : "it is too long; split it into several maps";
}
