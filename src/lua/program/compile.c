/*
** A compiled function keeps its variants, the last used first. A call takes the first whose guards
** hold, and translates and compiles another if none does.
*/
#include "lua/program/compile.h"

#include <string.h>

#include "codegen/program.h"
#include "device/bundle.h"
#include "device/native.h"
#include "ir/optimise.h"
#include "ir/print.h"
#include "lua/function.h"
#include "lua/program/program.h"
#include "lua/program/run.h"
#include "lua/text.h"

enum { MAX_VARIANTS = 64 };

/* The upvalues of a compiled function. The last two become the first arguments of its binding. */
enum { OWN_ENGINE = 1, OWN_STATE, OWN_FUNCTION };
enum { STATE = 1, FUNCTION };

/* A userdata, whose user value is the list of variants. */
typedef struct Compiled {
  Scalar real;
  bool fastmath;
  bool guessed_wrong;
  bool has_compiler; /* as was found at an earlier call */
} Compiled;

static int release_variant(lua_State *L) {
  Variant *v = lua_touserdata(L, 1);
  Engine *e = lua_touserdata(L, lua_upvalueindex(1));
  function_release(v->function);
  if (e->open) program_release(&e->cx, v->program);
  *v = (Variant){.arguments = NONE};
  return 0;
}

/* Pushes a variant that keeps what the translation has kept. */
static Variant *push_variant(Translator *t, int arguments) {
  lua_State *L = t->f->L;
  Variant *v = lua_newuserdatauv(L, sizeof *v, 1);
  *v = (Variant){.reads = t->reads, .arguments = arguments, .results = t->result_count};
  v->fastmath = t->signature->fastmath;
  lua_pushvalue(L, t->kept.anchor);
  lua_setiuservalue(L, -2, 1);
  lua_createtable(L, 0, 1);
  lua_pushlightuserdata(L, t->f->engine);
  lua_pushcclosure(L, release_variant, 1);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  v->reads.at = memcpy(ARENA_NEW(&t->kept, Read, t->reads.count), t->reads.at,
                       sizeof(Read) * (size_t)t->reads.count);
  v->call_count = t->call_count;
  v->calls = ARENA_NEW(&t->kept, LibraryCall *, t->call_count);
  for (int k = 0; k < t->call_count; k++) v->calls[k] = t->calls[k];
  v->classes = ARENA_NEW(&t->kept, Class *, t->class_count + 1);
  for (Class *c = t->classes; c; c = c->next) {
    v->classes[c->number] = class_find(c);
    if (c->form == FORM_CLOSURE) c->chunk = request_chunk(t, c->proto);
    v->writes |= c->members && c->items.written;
    for (int k = 0; k < c->count; k++) v->writes |= c->members && c->slots[k]->written;
  }
  v->writes |= t->reads.uses_cells;
  v->stack_words =
      (int64_t)t->frame_words * PROGRAM_DEPTH + t->root_words + OWNER_SIZES + 3 * MAX_DIMS;
  return v;
}

/* Samples are computed with no C compiler, and leave no trace in the random stream. */
typedef struct Ambient {
  Jit jit;
  uint64_t seed, draws;
  Counters counters;
} Ambient;

/* Whether a run that is given up leaves no trace. */
static bool can_start_again(const Translator *t) {
  for (const Ins *ins = t->code.at; ins < t->code.at + t->code.count; ins++)
    if (ins->op != OP_CALL && writes_buffers(ins)) return false;
  return t->call_count == 0 && t->reads.generator != NONE;
}

static int translate_protected(lua_State *L) {
  Captures *c = lua_touserdata(L, -1);
  const Compiled *compiled = lua_touserdata(L, STATE);
  lua_pop(L, 1);
  Signature s = {.count = lua_gettop(L) - FUNCTION,
                 .real = compiled->real,
                 .may_draw = true,
                 .fastmath = compiled->fastmath};
  Translator t;
  translator_open(&t, c, &s, (Precision){s.real, s.real, false});
  t.program = true;
  t.reads.on_cpu = is_cpu(device_default(c->f->cx));
  t.reads.is_program = true;
  t.class_count = FIRST_CLASS - 1;
  t.reads.may_guess = !compiled->guessed_wrong;
  entry_translate_program(&t);
  if (t.reads.guesses && !can_start_again(&t)) {
    t.reads.may_guess = t.reads.guesses = false;
    entry_translate_program(&t);
  }
  Variant *v = push_variant(&t, s.count);
  v->function = finish_function(&t);
  return 1;
}

/* Pushes a new variant, or else the refusal. */
static bool translate_variant(Frame *f, Captures *c, int arguments) {
  lua_State *L = f->L;
  Engine *e = f->engine;
  Context *cx = f->cx;
  Ambient before = {cx->settings.jit, e->seed, e->draws, cx->counters};
  luaL_checkstack(L, arguments + READ_ROOM, NULL);
  lua_pushcfunction(L, translate_protected);
  for (int k = 1; k <= FUNCTION + arguments; k++) lua_pushvalue(L, k);
  lua_pushlightuserdata(L, c);
  cx->settings.jit = JIT_NEVER;
  int status = lua_pcall(L, FUNCTION + arguments + 1, 1, 0);
  cx->settings.jit = before.jit;
  cx->counters = before.counters;
  e->seed = before.seed;
  e->draws = before.draws;
  return status == LUA_OK;
}

static bool has_compiler(Frame *f, Compiled *compiled) {
  Text identity = {0};
  if (f->cx->limits.no_compiler) return fail(f->cx, "the host allows no compiler");
  if (!compiled->has_compiler) compiled->has_compiler = native_identify(f->cx, NULL, &identity);
  text_free(&identity);
  return compiled->has_compiler;
}

static bool may_build(Frame *f) {
  return f->cx->settings.jit != JIT_NEVER && has_compiler(f, lua_touserdata(f->L, STATE));
}

/* From a bundle, the disk or the compiler. */
static bool build(Frame *f, Variant *v) {
  Context *cx = f->cx;
  Text source = {0};
  program_write(&source, v->function->code, v->function->count);
  if (text_check(cx, &source) && bundle_note(cx, &source)) {
    v->program = bundle_find(cx, &source);
    v->bundled = v->program != NULL;
    if (!v->program && may_build(f)) v->program = program_build(cx, device_cpu(cx), &source);
  }
  text_free(&source);
  v->sought = bundles_loaded(cx) + 1;
  return v->program != NULL;
}

static void promote(lua_State *L, int list, int place) {
  for (; place > 1; place--) {
    lua_rawgeti(L, list, place - 1);
    lua_rawseti(L, list, place);
  }
  lua_pushvalue(L, -1);
  lua_rawseti(L, list, 1);
}

/* Pushes the strings and the captures of the variant at the top of the stack,
   if its guards hold. */
static bool replay(Captures *c, const Variant *v, int arguments) {
  lua_State *L = c->f->L;
  if (v->arguments != arguments || v->reads.on_cpu != is_cpu(device_default(c->f->cx)))
    return false;
  lua_getiuservalue(L, -1, 1);
  lua_pushvalue(L, FUNCTION);
  c->base = lua_gettop(L);
  c->strings = c->base - 1;
  return capture_replay(c, &v->reads);
}

static int call_plainly(Frame *f, int arguments) {
  if (f->cx->settings.jit != JIT_NEVER)
    context_warn(f->cx, WARN_COMPILER,
                 "compiled programs run in plain Lua, which is slower: %.400s", f->cx->message);
  lua_settop(f->L, FUNCTION + arguments);
  f->shares_arguments = true;
  lua_call(f->L, arguments, LUA_MULTRET);
  return lua_gettop(f->L) - STATE;
}

/* What is done with a variant whose guards hold. It gives NONE if its data does not fit. */
typedef int (*Use)(Captures *c, Variant *v);

/* One that guesses wrong is not used again. */
static int run_built(Captures *c, Variant *v) {
  int results = program_run(c, v);
  if (results != WRONG_GUESS) return results;
  ((Compiled *)lua_touserdata(c->f->L, STATE))->guessed_wrong = true;
  v->arguments = NONE;
  return NONE;
}

static int run_variant(Captures *c, Variant *v) {
  Frame *f = c->f;
  if (v->program && (v->bundled || f->cx->settings.jit != JIT_NEVER)) return run_built(c, v);
  if (!program_fits(c, v)) return NONE;
  bool is_new =
      !v->program && (v->sought != bundles_loaded(f->cx) + 1 || (!v->failed && may_build(f)));
  if (is_new && build(f, v)) return run_built(c, v);
  frame_check(f, !f->cx->watch.stopped &&
                     !(is_new && f->cx->settings.jit == JIT_ALWAYS && may_build(f)));
  v->failed |= is_new && may_build(f);
  return call_plainly(f, v->arguments);
}

/* Reading the captures may run Lua, which may change the list,
   so a variant is held on the stack. */
static int use_variant(Frame *f, Use use, bool refuses) {
  lua_State *L = f->L;
  int arguments = lua_gettop(L) - FUNCTION, list = FUNCTION + arguments + 1, results = NONE,
      count = 0;
  Captures c; /* not cleared: it is large */
  c.f = f;
  c.first_argument = FUNCTION;
  frame_check(f, device_default(f->cx));
  luaL_checkstack(L, READ_ROOM, NULL);
  lua_getiuservalue(L, STATE, 1);
  while (lua_rawgeti(L, list, ++count) != LUA_TNIL) {
    Variant *v = lua_touserdata(L, -1);
    if (replay(&c, v, arguments) && (results = use(&c, v)) != NONE) return results;
    lua_settop(L, list);
  }
  if (!translate_variant(f, &c, arguments))
    return refuses ? lua_error(L) : call_plainly(f, arguments);
  Variant *v = lua_touserdata(L, -1);
  promote(L, list, (int)min64(count, MAX_VARIANTS));
  if (replay(&c, v, arguments) && (results = use(&c, v)) != NONE) return results;
  if (v->arguments != NONE)
    frame_error(f, "what the function captures changes each time that it is read");
  lua_settop(L, FUNCTION + arguments);
  return use_variant(f, use, refuses);
}

static int run_compiled(Frame *f) {
  bool builds = may_build(f);
  if (!builds && !bundles_loaded(f->cx)) return call_plainly(f, lua_gettop(f->L) - FUNCTION);
  return use_variant(f, run_variant, builds);
}

static int finish_plain_call(lua_State *L, int status, lua_KContext context) {
  (void)status;
  (void)context;
  return lua_gettop(L);
}

static int call_compiled(lua_State *L) {
  static const Binding binding = {"compile", run_compiled, 0};
  const Engine *e = lua_touserdata(L, lua_upvalueindex(OWN_ENGINE));
  lua_pushvalue(L, lua_upvalueindex(OWN_FUNCTION));
  lua_insert(L, 1);
  if (e->open && e->cx.settings.jit == JIT_NEVER && !bundles_loaded(&e->cx)) {
    lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, finish_plain_call);
    return lua_gettop(L);
  }
  lua_pushvalue(L, lua_upvalueindex(OWN_STATE));
  lua_insert(L, STATE);
  return engine_call(L, &binding);
}

void program_unwrap(lua_State *L, int index) {
  if (lua_tocfunction(L, index) != call_compiled) return;
  index = lua_absindex(L, index);
  lua_getupvalue(L, index, OWN_FUNCTION);
  lua_replace(L, index);
}

int program_compile(Frame *f) {
  lua_State *L = f->L;
  check_function(f, 1);
  program_unwrap(L, 1);
  Options o = check_options(f, 2, TAKES(fastmath) | TAKES(precision));
  Compiled compiled = {option_precision(f, &o), option_flag(f, &o, OPTION_fastmath, false), false,
                       false};
  if (GIVEN(&o, precision) && !compiled.fastmath)
    frame_error(f, "precision changes the results, so it needs fastmath = true");
  if (compiled.real == BOOL) compiled.real = F64;
  lua_settop(L, 1);
  if (!option_translates(f, &o)) return 1;
  lua_pushlightuserdata(L, f->engine);
  *(Compiled *)lua_newuserdatauv(L, sizeof compiled, 1) = compiled;
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  lua_pushvalue(L, 1);
  lua_pushcclosure(L, call_compiled, OWN_FUNCTION);
  return 1;
}

static int explain_variant(Captures *c, Variant *v) {
  if (!program_fits(c, v)) return NONE;
  Text *t = push_text(c->f);
  text_format(t, "program<%s>, which calls the library at:\n", v->function->sites[0]);
  for (int k = 0; k < v->call_count; k++) {
    lua_rawgeti(c->f->L, c->strings, v->calls[k]->place);
    if (k == 0 || v->calls[k]->place != v->calls[k - 1]->place)
      text_format(t, "  %s\n", lua_tostring(c->f->L, -1));
    lua_pop(c->f->L, 1);
  }
  text_add(t, "\nIR:\n");
  code_print(t, v->function->code, v->function->count);
  text_add(t, "\nC:\n");
  program_write(t, v->function->code, v->function->count);
  frame_check(c->f, text_check(c->f->cx, t));
  lua_pushlstring(c->f->L, t->at, t->length);
  return 1;
}

int program_explain(Frame *f) {
  lua_State *L = f->L;
  if (lua_tocfunction(L, 1) != call_compiled)
    frame_error(f, "takes an array, or a function from pn.compile and its arguments");
  lua_getupvalue(L, 1, OWN_STATE);
  program_unwrap(L, 1);
  lua_insert(L, STATE);
  return use_variant(f, explain_variant, true);
}
