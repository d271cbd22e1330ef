/*
** The compiler gives each subexpression the next free register, and uses it once. So after a result
** lands in register r, code that only writes higher registers is working out later operands, and
** the first other instruction to read r consumes it. The same code comes of `local t = a * b;
** y = t + c`, which only the scopes of the locals tell apart. Whatever is not understood counts as
** a further use.
*/
#include "lua/lookahead.h"

#include "lua/engine.h"
#include "lua/opcodes.h"

/* How far to look, in instructions and in callers. */
enum { MAX_AHEAD = 512, MAX_LEVELS = 4 };

/* What a read inside a loop is taken to count for. */
enum { LOOP_READS = 1000 };

/* How an instruction uses its operands as registers. RK is one unless the bit k is set. One with no
   entry is not followed. */
enum { SETS_A = 1, READS_A = 2, READS_B = 4, READS_C = 8, READS_RK = 16, SKIPPED = 32 };
enum { UNARY = SETS_A | READS_B, BINARY = UNARY | READS_C, STORE = READS_A | READS_RK };

/* clang-format off */
static const uint8_t uses[OPCODES] = {
  [LOADI] = SETS_A, [LOADF] = SETS_A, [LOADK] = SETS_A, [LOADFALSE] = SETS_A, [LOADTRUE] = SETS_A,
  [LOADNIL] = SETS_A, [GETUPVAL] = SETS_A, [GETTABUP] = SETS_A, [NEWTABLE] = SETS_A,
  [CLOSURE] = SETS_A, [VARARG] = SETS_A, [SETLIST] = SETS_A, [CALL] = SETS_A, [TAILCALL] = SETS_A,
  [MOVE] = UNARY, [GETI] = UNARY, [GETFIELD] = UNARY, [SELF] = UNARY, [GETTABLE] = BINARY,
  [UNM] = UNARY, [BNOT] = UNARY, [NOT] = UNARY, [LEN] = UNARY,
  [ADDI] = UNARY, [ADDK] = UNARY, [SUBK] = UNARY, [MULK] = UNARY, [MODK] = UNARY, [POWK] = UNARY,
  [DIVK] = UNARY, [IDIVK] = UNARY, [BANDK] = UNARY, [BORK] = UNARY, [BXORK] = UNARY,
  [SHRI] = UNARY, [SHLI] = UNARY,
  [ADD] = BINARY, [SUB] = BINARY, [MUL] = BINARY, [MOD] = BINARY, [POW] = BINARY, [DIV] = BINARY,
  [IDIV] = BINARY, [BAND] = BINARY, [BOR] = BINARY, [BXOR] = BINARY, [SHL] = BINARY, [SHR] = BINARY,
  [SETTABLE] = STORE | READS_B, [SETI] = STORE, [SETFIELD] = STORE,
  [MMBIN] = SKIPPED, [MMBINI] = SKIPPED, [MMBINK] = SKIPPED, [EXTRAARG] = SKIPPED};
/* clang-format on */

static inline int count_reads(uint32_t i, int r) {
  int use = uses[opcode_of(i)];
  bool reads_c = use & READS_C || (use & READS_RK && !operand_k(i));
  return (use & READS_A && operand_a(i) == r) + (use & READS_B && operand_b(i) == r) +
         (reads_c && operand_c(i) == r);
}

/* Where a result lands in a Lua function. */
typedef struct Destination {
  const LuaCall *call;
  const uint32_t *pc; /* the next instruction */
  int r;
} Destination;

/* Finds the register that takes what a function is waiting for. */
static inline bool find_in_call(const LuaCall *call, Destination *c) {
  if (!peek_proto(call)) return false;
  uint32_t running = call->pc[-1];
  *c = (Destination){call, call->pc, operand_a(running)};
  switch (opcode_of(running)) {
  case MMBIN:
  case MMBINI:
  case MMBINK: c->r = operand_a(c->pc[-2]); return true;
  case CALL: return operand_c(running) != 1;
  case TAILCALL:
  case GETTABLE:
  case GETI:
  case UNM:
  case BNOT: return true;
  default: return false;
  }
}

/* RETURN1 closes no upvalue, so no closure shares its register. */
static bool is_returned(const Destination *c) {
  return opcode_of(c->pc[-1]) == TAILCALL ||
         (opcode_of(*c->pc) == RETURN1 && operand_a(*c->pc) == c->r);
}

/* Follows the result up to the first caller that does not just return it. */
static inline bool find_destination(lua_State *L, Destination *c) {
  const LuaCall *call = peek_call(L)->caller;
  for (int level = 1; level <= MAX_LEVELS && find_in_call(call, c); level++, call = call->caller)
    if (!is_returned(c)) return true;
  return false;
}

static const LuaValue *register_of(const Destination *c, int r) {
  return c->call->function + 1 + r;
}

static bool holds_consumer(const Destination *c, int r) {
  const LuaValue *v = register_of(c, r);
  return v->tag == PEEK_C_CLOSURE && engine_is_consumer(((const LuaClosure *)v->pointer)->function);
}

/* What another register will hold at an instruction. That is known only if no code runs before
   then, which could assign to an upvalue. Otherwise NULL. */
static const LuaValue *foresee(const Destination *c, const uint32_t *at, int r) {
  const LuaValue *value = register_of(c, r);
  for (const uint32_t *before = c->pc; before < at; before++) {
    Opcode op = opcode_of(*before);
    if (op != GETUPVAL && op > LOADK) return NULL;
    if (operand_a(*before) != r) continue;
    value = op == GETUPVAL ? peek_lua_upvalue(c->call, operand_b(*before)) : NULL;
  }
  return value;
}

/* Whether an instruction that reads the result hands it to a metamethod of arrays. */
static bool calls_metamethod(const Engine *e, const Destination *c, const uint32_t *at) {
  Opcode op = opcode_of(*at);
  bool is_store = op == SETTABLE || op == SETI;
  bool is_arithmetic = (op >= ADDI && op <= SHR) || op == UNM || op == BNOT;
  if (!is_store && !is_arithmetic && op != GETTABLE && op != GETI && op != LEN) return false;
  int first = is_store ? operand_a(*at) : operand_b(*at);
  if (first == c->r) return !is_store;
  const LuaValue *v = foresee(c, at, first);
  return v && (peek_userdata(v, e->metatable) ||
               (is_arithmetic && (v->tag == PEEK_FLOAT || v->tag == PEEK_INTEGER)));
}

/* The locals that are in scope have the lowest registers. */
static bool may_be_variable(const Destination *c, const uint32_t *at) {
  const LuaProto *p = peek_proto(c->call);
  int pc = (int)(at - p->code), in_scope = 0;
  for (int k = 0; k < p->local_count && p->locals[k].first <= pc; k++)
    in_scope += pc < p->locals[k].end;
  return c->r < in_scope || p->line_count == 0;
}

/* A debugger's hook can read any register, and keep what it finds. */
static bool is_debugged(lua_State *L) { return lua_gethookmask(L) & ~LUA_MASKCOUNT; }

const uint32_t *lookahead_last_use(lua_State *L, const Engine *e) {
  Destination c;
  bool is_receiver = false; /* of a method, which is then one of ours */
  if (is_debugged(L) || !find_destination(L, &c)) return NULL;
  for (const uint32_t *at = c.pc; at < c.pc + MAX_AHEAD; at++) {
    uint32_t i = *at;
    Opcode op = opcode_of(i);
    int a = operand_a(i);
    if (uses[op] == SKIPPED || (a > c.r && uses[op] && op != SETTABLE)) continue;
    if (op == SELF && a == c.r && operand_b(i) == c.r) {
      is_receiver = true;
      c.r++;
    } else if (count_reads(i, c.r)) {
      if (!calls_metamethod(e, &c, at) || may_be_variable(&c, at)) break;
      return op >= ADDI && op <= SHR ? at + 2 : at + 1;
    } else if ((op == CALL || op == TAILCALL) && a < c.r) {
      return is_receiver || holds_consumer(&c, a) ? at + 1 : NULL;
    } else if (!uses[op] || a <= c.r) {
      break;
    }
  }
  return NULL;
}

const uint32_t lookahead_any_use = 0;

bool lookahead_is_discarded(lua_State *L) {
  if (!peek_proto(peek_call(L)->caller)) return false;
  uint32_t running = peek_call(L)->caller->pc[-1];
  return opcode_of(running) == CALL && operand_c(running) == 1;
}

/* Where a backward jump goes; or NULL. */
static const uint32_t *loop_start(const uint32_t *at) {
  Opcode op = opcode_of(*at);
  if (op == FORLOOP || op == TFORLOOP) return at + 1 - operand_bx(*at);
  return op == JMP && operand_jump(*at) < 0 ? at + 1 + operand_jump(*at) : NULL;
}

static bool is_store(Opcode op) { return op == SETUPVAL || (op >= SETTABUP && op <= SETFIELD); }

/* Counts the reads in the text that follows, up to a return or the next assignment. At the end of
   an enclosing loop it goes round once, and a read there is one by the next iteration. */
static Outlook count_ahead(const uint32_t *first, int r) {
  Outlook outlook = {0};
  const uint32_t *at = first, *last_read = NULL;
  bool went_round = false;
  for (int n = 0; n < MAX_AHEAD && !(went_round && at == first); n++) {
    uint32_t i = *at;
    Opcode op = opcode_of(i);
    if (uses[op] && operand_a(i) != r && operand_b(i) != r && operand_c(i) != r) {
      at++;
      continue;
    }
    const uint32_t *start = loop_start(at);
    int reads = op == LEN ? 0 : count_reads(i, r);
    if (op == RETURN || op == RETURN1) reads = operand_a(i) == r;
    if (reads) last_read = at;
    outlook.reads += reads;
    outlook.carried |= reads && went_round;
    if ((op >= RETURN && op <= RETURN1) || (uses[op] & SETS_A && operand_a(i) == r)) break;
    bool encloses = start && start < first && !went_round;
    if (start && !encloses && last_read && last_read >= start) outlook.reads += LOOP_READS;
    went_round |= encloses;
    at = encloses ? start : at + 1;
  }
  return outlook;
}

/* The MOVE that takes the result to a variable, if there is one. In a multiple assignment the later
   values are worked out and assigned first. */
static const uint32_t *find_assignment(const Destination *c) {
  for (const uint32_t *at = c->pc; at < c->pc + MAX_AHEAD; at++) {
    Opcode op = opcode_of(*at);
    if (op == MOVE && operand_b(*at) == c->r && operand_a(*at) < c->r)
      return at == c->pc || !may_be_variable(c, at) ? at : NULL;
    if (!uses[op] || count_reads(*at, c->r)) break;
    if (uses[op] & SETS_A && operand_a(*at) <= c->r && (op == CALL || operand_a(*at) == c->r))
      break;
  }
  return NULL;
}

Outlook lookahead_outlook(lua_State *L) {
  Destination c;
  if (!find_destination(L, &c)) return (Outlook){0};
  uint32_t next = *c.pc;
  Opcode op = opcode_of(next);
  if (is_store(op) && (op == SETUPVAL ? operand_a(next) : operand_c(next)) == c.r)
    return (Outlook){-1, true};
  const uint32_t *move = find_assignment(&c);
  return move ? count_ahead(move + 1, operand_a(*move)) : count_ahead(c.pc, c.r);
}
