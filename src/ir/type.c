#include "ir/type.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const scalar_names[SCALARS] = {"bool", "i8",  "i16", "i32", "i64", "u8",
                                           "u16",  "u32", "u64", "f32", "f64"};

#define ONE(t, text) [t] = {.name = (text), .width = 1, .scalars = {t}}
const Type scalar_types[SCALARS] = {ONE(BOOL, "bool"), ONE(I8, "i8"),   ONE(I16, "i16"),
                                    ONE(I32, "i32"),   ONE(I64, "i64"), ONE(U8, "u8"),
                                    ONE(U16, "u16"),   ONE(U32, "u32"), ONE(U64, "u64"),
                                    ONE(F32, "f32"),   ONE(F64, "f64")};

static const Field c64_parts[] = {{"re", &scalar_types[F32]}, {"im", &scalar_types[F32]}},
                   c128_parts[] = {{"re", &scalar_types[F64]}, {"im", &scalar_types[F64]}},
                   half_bits[] = {{"bits", &scalar_types[U16]}};

const Type type_c64 = {"c64", TYPE_COMPLEX, 2, 2, .scalars = {F32, F32}, .fields = c64_parts},
           type_c128 = {"c128", TYPE_COMPLEX, 2, 2, .scalars = {F64, F64}, .fields = c128_parts},
           type_f16 = {"f16", TYPE_F16, 1, 1, .scalars = {U16}, .fields = half_bits},
           type_bf16 = {"bf16", TYPE_BF16, 1, 1, .scalars = {U16}, .fields = half_bits};

const Type *type_named(const char *name) {
  static const Type *const others[] = {&type_c64, &type_c128, &type_f16, &type_bf16};
  for (Scalar t = BOOL; t < SCALARS; t++)
    if (strcmp(name, scalar_names[t]) == 0) return type_of(t);
  for (int k = 0; k < COUNT_OF(others); k++)
    if (strcmp(name, others[k]->name) == 0) return others[k];
  return NULL;
}

Scalar scalar_promote(Scalar a, Scalar b) {
  if (is_integer(a) && is_integer(b) && scalar_size(a) != scalar_size(b))
    return scalar_size(a) > scalar_size(b) ? a : b;
  return a > b ? a : b;
}

const Type *number_promote(const Type *a, const Type *b) {
  if (a == b || (is_half(a) && !is_float(type_domain(b)))) return a;
  if (is_half(b) && !is_float(type_domain(a))) return b;
  Scalar t = scalar_promote(type_domain(a), type_domain(b));
  return is_complex(a) || is_complex(b) ? type_complex(t) : type_of(t);
}

Word scalar_highest(Scalar t) {
  return (Word){t == BOOL ? 1 : UINT64_MAX >> (64 - 8 * scalar_size(t) + is_signed(t))};
}

Word scalar_lowest(Scalar t) { return (Word){is_signed(t) ? ~scalar_highest(t).u : 0}; }

Word word_real(Scalar t, double v) {
  Word w = {0};
  if (t == F32) w.f32 = (float)v;
  else w.f64 = v;
  return w;
}

Word word_load(Scalar t, const void *from) {
  Word w = {0};
  int spare = 64 - 8 * scalar_size(t);
  memcpy(&w, from, (size_t)scalar_size(t));
  if (is_signed(t)) w.i = (int64_t)(w.u << spare) >> spare;
  return w;
}

static int compare_names(const char *a, const char *b) { return a && b ? strcmp(a, b) : !b - !a; }

/* An insertion sort, since the list part must keep its order. */
static void sort_fields(Field *fields, int count) {
  for (int i = 1; i < count; i++) {
    Field f = fields[i];
    int j = i;
    for (; j > 0 && compare_names(fields[j - 1].name, f.name) > 0; j--) fields[j] = fields[j - 1];
    fields[j] = f;
  }
}

static bool has_fields(const Type *t, const Field *fields, int count) {
  if (t->count != count) return false;
  for (int i = 0; i < count; i++)
    if (t->fields[i].type != fields[i].type || compare_names(t->fields[i].name, fields[i].name))
      return false;
  return true;
}

/* One block holds the type, its fields and their names. */
static Type *new_tuple(Context *cx, const Field *fields, int count) {
  size_t bytes = sizeof(Type) + (size_t)count * sizeof(Field);
  for (int i = 0; i < count; i++) bytes += fields[i].name ? strlen(fields[i].name) + 1 : 0;
  Type *t = context_zalloc(cx, bytes);
  if (!t) return NULL;
  Field *own = (Field *)(t + 1);
  char *names = (char *)(own + count);
  t->kind = TYPE_TUPLE;
  t->count = count;
  t->fields = own;
  for (int i = 0; i < count; i++) {
    const Type *part = fields[i].type;
    own[i] = (Field){fields[i].name ? names : NULL, part};
    if (fields[i].name) names = stpcpy(names, fields[i].name) + 1;
    for (int k = 0; k < part->width; k++) t->scalars[t->width++] = part->scalars[k];
    if (part->depth >= t->depth) t->depth = part->depth + 1;
  }
  t->next = cx->types;
  return cx->types = t;
}

const Type *type_tuple(Context *cx, Field *fields, int count) {
  int width = 0;
  for (int i = 0; i < count; i++) {
    if (!fields[i].type) return NULL;
    if (fields[i].type->depth == MAX_NESTING)
      return fail_null(cx, "tuples nest at most %d deep", MAX_NESTING);
    width += fields[i].type->width;
  }
  if (width == 0 || width > MAX_WIDTH)
    return fail_null(cx, "a tuple holds 1 to %d numbers, not %d", MAX_WIDTH, width);
  sort_fields(fields, count);
  for (const Type *t = cx->types; t; t = t->next)
    if (has_fields(t, fields, count)) return t;
  return new_tuple(cx, fields, count);
}

const Type *type_like(Context *cx, const Type *form, const Scalar *scalars) {
  if (is_half(form)) return form;
  if (is_number(form)) return is_complex(form) ? type_complex(*scalars) : type_of(*scalars);
  Field fields[MAX_WIDTH];
  for (int i = 0; i < form->count; i++) {
    fields[i] = (Field){form->fields[i].name, type_like(cx, form->fields[i].type, scalars)};
    scalars += form->fields[i].type->width;
  }
  return type_tuple(cx, fields, form->count);
}

static bool have_one_form(const Type *a, const Type *b, bool any_numbers) {
  if (is_number(a) && is_number(b)) return any_numbers || a->kind == b->kind;
  if (a->kind != b->kind || a->count != b->count) return false;
  for (int i = 0; i < a->count; i++) {
    const Field *f = &a->fields[i], *g = &b->fields[i];
    if (compare_names(f->name, g->name) || !have_one_form(f->type, g->type, any_numbers))
      return false;
  }
  return true;
}

bool type_same_form(const Type *a, const Type *b) { return have_one_form(a, b, false); }
bool type_congruent(const Type *a, const Type *b) { return have_one_form(a, b, true); }

const Type *type_promote(Context *cx, const Type *a, const Type *b) {
  if (is_number(a)) return number_promote(a, b);
  Field fields[MAX_WIDTH];
  for (int i = 0; i < a->count; i++)
    fields[i] = (Field){a->fields[i].name, type_promote(cx, a->fields[i].type, b->fields[i].type)};
  return type_tuple(cx, fields, a->count);
}

const Type *type_widened(Context *cx, const Type *t) {
  if (is_number(t)) return is_half(t) ? type_of(F32) : t;
  Field fields[MAX_WIDTH];
  for (int i = 0; i < t->count; i++)
    fields[i] = (Field){t->fields[i].name, type_widened(cx, t->fields[i].type)};
  return type_tuple(cx, fields, t->count);
}

int type_offset(const Type *t, int field) {
  int offset = 0;
  for (int i = 0; i < field; i++) offset += t->fields[i].type->width;
  return offset;
}

int type_size(const Type *t) {
  int size = 0;
  for (int k = 0; k < t->width; k++) size += scalar_size(t->scalars[k]);
  return size;
}

bool type_holds(const Type *t, Scalar scalar) {
  for (int k = 0; k < t->width; k++)
    if (t->scalars[k] == scalar) return true;
  return false;
}

bool type_holds_kind(const Type *t, TypeKind kind) {
  for (int i = 0; !is_number(t) && i < t->count; i++)
    if (type_holds_kind(t->fields[i].type, kind)) return true;
  return t->kind == kind;
}

static void append(Name *name, const char *s) {
  size_t used = strlen(name->at);
  snprintf(name->at + used, sizeof name->at - used, "%s", s);
}

static void describe(Name *name, const Type *t) {
  append(name, is_number(t) ? t->name : "{");
  for (int i = 0; !is_number(t) && i < t->count; i++) {
    if (t->fields[i].name) {
      append(name, t->fields[i].name);
      append(name, " = ");
    }
    describe(name, t->fields[i].type);
    append(name, i + 1 < t->count ? ", " : "}");
  }
}

Name type_name(const Type *t) {
  Name name = {""};
  describe(&name, t);
  return name;
}

void type_close(Context *cx) {
  while (cx->types) {
    Type *next = cx->types->next;
    free(cx->types);
    cx->types = next;
  }
}
