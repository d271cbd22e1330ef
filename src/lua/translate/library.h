/* The functions, other than the user's own, that can be called inside a function. */
#ifndef PN_TRANSLATE_LIBRARY_H
#define PN_TRANSLATE_LIBRARY_H

#include "lua/translate/translator.h"

/* The arguments are the slots from `first`. */
typedef struct Arguments {
  Translator *t;
  const char *name;
  Op op;
  int first, count, wanted;
} Arguments;

/* Pushes its results, and returns how many there are. */
typedef int (*Body)(Arguments *a);

typedef struct Builtin {
  const char
      *name; /* as Lua or the module has it; or an intrinsic's, which only the prelude sees */
  Body body;
  int least; /* arguments */
  Op op;
  bool variadic;    /* it tells a missing argument from nil */
  const char *hint; /* with no body: why it is refused; or NULL if the prelude has it */
} Builtin;

/* Each list ends with a NULL name. */
extern const Builtin base_builtins[], math_builtins[], module_builtins[], intrinsic_builtins[];

/* The body of the named operators, and of the metamethods of complex numbers. */
int builtin_operator(Arguments *a);

/* strings.c */
int string_on_constants(Arguments *a);
int string_gmatch(Arguments *a);
int string_format(Arguments *a);

/* OP_LT or OP_LE, on values that are strings. */
int string_compare(Translator *t, Op op, Value a, Value b);

/* For arithmetic: the numbers that a value spells, if it is a string. */
Value string_coerce(Translator *t, Value v);

int intrinsic_byte(Arguments *a);

/* deferred.c */
int intrinsic_defer(Arguments *a);
int intrinsic_call_deferred(Arguments *a);

static inline Value argument(const Arguments *a, int k) {
  return k < a->count ? a->t->stack[a->first + k] : a->t->nil;
}

static inline int give(Arguments *a, Value v) {
  stack_push(a->t, v);
  return 1;
}

/* Calls a function of the prelude on the slots from `first`,
   and returns the count of its results. */
int library_delegate(Arguments *a, const char *part, const char *name, int first);

/* Calls the function in a slot, which is not written in Lua. The results replace it. */
void library_call(Translator *t, int slot, int wanted);

Value library_builtin(Translator *t, const Builtin *family, const char *name);
Value library_intrinsic(Translator *t, const void *intrinsic);
Value library_string_method(Translator *t, int name);
Value library_array_method(Translator *t, int name);

/* Lua's own function, for one of base_builtins. */
lua_CFunction library_address(Translator *t, const char *name);

/* Of an IS_BUILTIN. */
Op library_operator(const Case *c);

/* Whether a value is the builtin of this name. */
bool library_is(Translator *t, Value v, const char *name);

/* Whether a slot may hold an array: a captured one, or one that the prelude makes of those. */
bool library_is_array(Translator *t, int index);

/* Of a read that is a C function. */
const char *library_name(Translator *t, const Guard *guard);

/* Pushes the table of functions that src/lua/translate/PART.lua returns. */
void library_push_prelude(Frame *f, const char *part);

#endif
