/*
** Operators on elements of every kind. Whatever applies an operator for a user comes here: array
** expressions, sparse merges, plain numbers and translated functions.
*/
#ifndef PN_TYPED_H
#define PN_TYPED_H

#include "ir/arith.h"

/* An element in code: an instruction for each scalar of its type. */
typedef struct Typed {
  const Type *type;
  const int *scalars;
  const Word *known; /* if set, the value of a real number, which the code may be specialised on */
} Typed;

/* What an operator needs of its operands. Where `holds` is false or zero the caller must raise;
   the result is then some value, and nothing has trapped. */
typedef struct Requirement {
  const char *message; /* a template that takes no values; NULL if the operator cannot raise */
  int holds;
} Requirement;

/* The type that an operator gives, or NULL if it does not take these. The operands are numbers. */
const Type *typed_result(Op op, const Type *const *types);

/* Fails with the reason why typed_result gave NULL. */
bool typed_refuse(Context *cx, Op op, const Type *const *types);

/* Applies an operator, and sets `out` to the scalars of a `result`. That is what typed_result gave;
   for OP_CONVERT, the type wanted; and for the random operators, the type drawn. */
Requirement typed_apply(Code *code, Op op, const Typed *operands, const Type *result, int *out);

/* To a congruent type, as `astype` converts. A complex number must stay one. `out` may be the
   scalars of `from` if the widths are equal. */
void typed_convert(Code *code, Typed from, const Type *to, int *out);

/* From the bits of a 16-bit float to an f32, and from any scalar to those bits, rounding once. */
int half_widen(Code *code, const Type *half, int bits);
int half_narrow(Code *code, const Type *half, int a);

/* typed_apply for constants, given by `words[k]`. Gives the message of a requirement that fails. */
const char *typed_fold(Op op, const Type *const *types, const Word *const *words,
                       const Type *result, Word *out);

/* typed_convert for a number that is a constant. */
void typed_convert_words(const Type *from, const Word *words, const Type *to, Word *out);

/* Instructions enough for one operator. */
enum { TYPED_ROOM = 1024 };

#endif
