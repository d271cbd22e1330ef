/*
** Element types. Code and memory know only the eleven scalars, so every other type is a tuple of
** them. A complex number is the tuple {re, im}, and a 16-bit float the tuple of one u16: whatever
** only moves elements needs no case for them, and whatever refuses tuples cannot misread them.
*/
#ifndef PN_TYPE_H
#define PN_TYPE_H

#include "base/text.h"

typedef enum Scalar { BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, SCALARS } Scalar;

/* One scalar. Integers are extended to 64 bits; an f32 leaves the other half zero. */
typedef union Word {
  uint64_t u;
  int64_t i;
  double f64;
  float f32;
} Word;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a scalar is the first bytes of its Word");

extern const char *const scalar_names[SCALARS];

static inline bool is_float(Scalar t) { return t >= F32; }
static inline bool is_signed(Scalar t) { return t >= I8 && t <= I64; }
static inline bool is_integer(Scalar t) { return t >= I8 && t <= U64; }

static inline int scalar_size(Scalar t) {
  static const int sizes[SCALARS] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
  return sizes[t];
}

/* The wider; float over integer; unsigned over signed of equal width; anything over bool. */
Scalar scalar_promote(Scalar a, Scalar b);

/* The ends of an integer type, or of bool. */
Word scalar_lowest(Scalar t);
Word scalar_highest(Scalar t);

Word word_real(Scalar t, double v);
Word word_load(Scalar t, const void *from);

enum { MAX_WIDTH = 64, MAX_NESTING = 8 }; /* scalars in a tuple, and tuples within tuples */

typedef struct Field {
  const char *name; /* NULL in the list part, which comes first. Names are in strcmp order */
  const struct Type *type;
} Field;

typedef enum TypeKind { TYPE_SCALAR, TYPE_TUPLE, TYPE_COMPLEX, TYPE_F16, TYPE_BF16 } TypeKind;

/* Types are interned, so they compare by address. A tuple is handled as its scalars, in order. */
typedef struct Type {
  const char *name; /* NULL for TYPE_TUPLE */
  TypeKind kind;
  int count; /* of fields; 0 for a scalar */
  int width; /* of scalars */
  int depth;
  Scalar scalars[MAX_WIDTH];
  const Field *fields;
  struct Type *next;
} Type;

extern const Type scalar_types[SCALARS], type_c64, type_c128, type_f16, type_bf16;

static inline const Type *type_of(Scalar t) { return &scalar_types[t]; }
static inline const Type *type_complex(Scalar part) { return part == F32 ? &type_c64 : &type_c128; }

/* Whether it has fields, as all but the scalars do. */
static inline bool is_tuple(const Type *t) { return t->count > 0; }

/* Whether users see it as one number or boolean. */
static inline bool is_number(const Type *t) { return t->kind != TYPE_TUPLE; }
static inline bool is_complex(const Type *t) { return t->kind == TYPE_COMPLEX; }
static inline bool is_half(const Type *t) { return t->kind == TYPE_F16 || t->kind == TYPE_BF16; }

/* The scalar that a number is computed in: f32 for a 16-bit float, a part of a complex number. */
static inline Scalar type_domain(const Type *t) { return is_half(t) ? F32 : t->scalars[0]; }

/* NULL if no type has this name. */
const Type *type_named(const char *name);

/* Of two numbers, by Julia's rules. The two 16-bit floats together give f32. */
const Type *number_promote(const Type *a, const Type *b);

/* Whether the two have the same tuples, whatever numbers those hold. */
bool type_congruent(const Type *a, const Type *b);

/* Of two congruent types, number by number. */
const Type *type_promote(Context *cx, const Type *a, const Type *b);

/* With f32 for each 16-bit float. */
const Type *type_widened(Context *cx, const Type *t);

/* Sorts `fields` into their order, and interns the tuple. */
const Type *type_tuple(Context *cx, Field *fields, int count);

/* The type with the form of `form` and these scalars. */
const Type *type_like(Context *cx, const Type *form, const Scalar *scalars);

/* Whether the two are congruent, and their scalars correspond one to one. */
bool type_same_form(const Type *a, const Type *b);

/* Where the scalars of a field begin. */
int type_offset(const Type *t, int field);
int type_size(const Type *t);
bool type_holds(const Type *t, Scalar scalar);
bool type_holds_kind(const Type *t, TypeKind kind);

typedef struct Name {
  char at[200];
} Name;

/* For messages: "f32" or "{i64, mass = f64}". */
Name type_name(const Type *t);
void type_close(Context *cx);

#endif
