/* Making sparse arrays, and taking them apart. */
#include "ops/sparse/sparse.h"

#include <string.h>

#include "array/view.h"
#include "array/write.h"
#include "lua/argument.h"
#include "lua/complex.h"
#include "lua/element.h"
#include "lua/table.h"

#define SCHEMES (COMPUTES | TAKES(format) | TAKES(block))

const Array *check_sparse(Frame *f, int index) {
  const Array *x = check_array(f, index);
  if (!is_sparse(x)) frame_error(f, "needs a sparse array; make one with :tosparse()");
  return x;
}

static Sparse check_only_sparse(Frame *f) {
  const Array *x = check_sparse(f, 1);
  check_no_more(f, 1);
  return sparse_of(x);
}

static Format check_format(Frame *f, int index) {
  const char *name = check_string(f, index, "format");
  for (Format format = FORMAT_VECTOR; format < FORMATS; format++)
    if (strcmp(name, format_names[format]) == 0) return format;
  frame_error(f, "unknown format '%.40s'; the formats are vector, csr, csc, coo and bsr", name);
}

/* `format` and `block` are stack indices, or 0. */
static Scheme check_scheme(Frame *f, int format, int block, Shape shape) {
  Scheme m = {shape.rank == 1 ? FORMAT_VECTOR : FORMAT_CSR, 1, shape};
  if (format) m.format = check_format(f, format);
  if (m.format == FORMAT_BSR && !block)
    frame_error(f, "format \"bsr\" needs block, as in block = 2");
  if (m.format != FORMAT_BSR && block) frame_error(f, "block goes only with format = \"bsr\"");
  if (block) m.block = check_integer(f, block, "block");
  return m;
}

/* An array, or a list that becomes one. */
static const Array *check_listed(Frame *f, int index, const Type *type, const char *what) {
  const Array *x =
      lua_istable(f->L, index) ? table_to_array(f, index, type, NULL) : frame_array(f, index);
  if (!x) frame_error(f, "%s must be an array or a list, not %s", what, luaL_typename(f->L, index));
  return x;
}

static const Array *check_values(Frame *f, int index, const Type *dtype) {
  Word words[2];
  bool lone = read_number(f, index, words) != NULL;
  const Array *x =
      lone ? check_value(f, index, dtype) : check_listed(f, index, dtype, "the values");
  return dtype ? array_convert(f->cx, x, dtype, true) : x;
}

/* The variant is the number of lists of indices. */
static int from_triplets(Frame *f) {
  bool matrix = f->binding->variant == 2;
  Options o =
      check_options(f, 3 + matrix, (matrix ? SCHEMES : COMPUTES) | TAKES(shape) | TAKES(dtype));
  Shape shape = GIVEN(&o, shape) ? check_shape(f, GIVEN(&o, shape)) : (Shape){0};
  if (GIVEN(&o, shape) && shape.rank == 0) frame_error(f, "shape needs at least one dimension");
  Scheme m = matrix ? check_scheme(f, GIVEN(&o, format), GIVEN(&o, block), shape)
                    : (Scheme){FORMAT_VECTOR, 1, shape};
  const Array *rows = check_listed(f, 1, type_of(I64), matrix ? "the rows" : "the indices");
  const Array *cols = matrix ? check_listed(f, 2, type_of(I64), "the columns") : NULL;
  return push_array(
      f, sparse_from_triplets(f->cx, m, rows, cols, check_values(f, 2 + matrix, o.dtype)));
}

static int sprand(Frame *f) {
  Options o = check_options(f, 3, SCHEMES | TAKES(dtype) | TAKES(seed));
  Scheme m = check_scheme(f, GIVEN(&o, format), GIVEN(&o, block), check_shape(f, 1));
  double p = check_number(f, 2, "the density");
  const Type *type = o.dtype ? o.dtype : type_of(F64);
  if (is_tuple(type) || !is_float(type->scalars[0]))
    frame_error(f, "dtype must be \"f32\" or \"f64\", not %s", type_name(type).at);
  return give_random(f, &o, sparse_random(f->cx, m, p, type->scalars[0], option_seed(f, &o)));
}

static int tosparse(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, SCHEMES);
  Scheme m = check_scheme(f, GIVEN(&o, format), GIVEN(&o, block), x->shape);
  return push_array(f, sparse_convert(f->cx, x, m.format, m.block));
}

static int todense(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, PRODUCES);
  return give_fresh(f, &o, sparse_to_dense(f->cx, x));
}

static int push_indices(Frame *f, const Sparse *s, const Array *x) {
  return push_array(f, array_compute(f->cx, array_convert(f->cx, x, type_of(I64), true),
                                     array_device(s->values)));
}

static void set_indices(Frame *f, const Sparse *s, const char *name, const Array *x) {
  push_indices(f, s, x);
  lua_setfield(f->L, -2, name);
}

static int parts(Frame *f) {
  Sparse s = check_only_sparse(f);
  const Scheme *m = &s.scheme;
  Shape blocks = {3, {m->block, m->block, array_count(s.indices)}};
  lua_createtable(f->L, 0, 6);
  set_string(f->L, "format", format_names[m->format]);
  push_shape(f->L, &m->shape);
  lua_setfield(f->L, -2, "shape");
  if (m->format == FORMAT_BSR) set_integer(f->L, "block", m->block);
  if (s.rows) set_indices(f, &s, "rows", s.rows);
  else if (m->format != FORMAT_VECTOR) set_indices(f, &s, "pointers", s.pointers);
  set_indices(f, &s, s.rows ? "cols" : "indices", s.indices);
  push_array(f, array_copy(f->cx, m->format == FORMAT_BSR ? array_reshape(f->cx, s.values, &blocks)
                                                          : s.values));
  lua_setfield(f->L, -2, "values");
  return 1;
}

/* Pushes a field of the parts, and gives its stack index; or 0 if it is nil and may be. */
static int find_part(Frame *f, const char *name, bool needed) {
  if (lua_getfield(f->L, 1, name) != LUA_TNIL) return lua_gettop(f->L);
  if (needed) frame_error(f, "the parts lack '%s'", name);
  return 0;
}

static const Array *check_part(Frame *f, const char *name, const Type *type) {
  return check_listed(f, find_part(f, name, true), type, name);
}

static int fromparts(Frame *f) {
  check_options(f, 2, COMPUTES);
  if (!lua_istable(f->L, 1))
    frame_error(f, "needs a table like that of s:parts(), not %s", luaL_typename(f->L, 1));
  luaL_checkstack(f->L, 2 * LUA_MINSTACK, NULL);
  int format = find_part(f, "format", true), block = find_part(f, "block", false);
  Sparse s = {.scheme =
                  check_scheme(f, format, block, check_shape(f, find_part(f, "shape", true)))};
  if (s.scheme.format == FORMAT_COO) s.rows = check_part(f, "rows", type_of(I64));
  else if (s.scheme.format != FORMAT_VECTOR) s.pointers = check_part(f, "pointers", type_of(I64));
  s.indices = check_part(f, s.rows ? "cols" : "indices", type_of(I64));
  s.values = check_part(f, "values", NULL);
  return push_array(f, sparse_from_parts(f->cx, &s));
}

static int findnz(Frame *f) {
  Sparse s = check_only_sparse(f);
  const Array *rows, *cols;
  frame_check(f, sparse_coordinates(f->cx, &s, &rows, &cols));
  int count = push_indices(f, &s, rows);
  if (s.scheme.format != FORMAT_VECTOR) count += push_indices(f, &s, cols);
  return count + push_array(f, array_copy(f->cx, s.values));
}

static int nnz(Frame *f) {
  lua_pushinteger(f->L, array_count(check_only_sparse(f).values));
  return 1;
}

static int nonzeros(Frame *f) { return push_array(f, check_only_sparse(f).values); }

static int format(Frame *f) {
  lua_pushstring(f->L, format_names[check_only_sparse(f).scheme.format]);
  return 1;
}

static int dropzeros(Frame *f) {
  const Array *x = check_sparse(f, 1);
  check_options(f, 2, COMPUTES);
  frame_check(f, arrays_place(f->cx, &x, 1));
  return push_array(f, sparse_drop_zeros(f->cx, x));
}

static int issparse(Frame *f) {
  lua_pushboolean(f->L, is_sparse(engine_handle(f->L, f->engine, 1)));
  return 1;
}

const Binding sparse_bindings[] = {{"sparse", from_triplets, 2},
                                   {"sparsevec", from_triplets, 1},
                                   {"sprand", sprand, 0},
                                   {"tosparse", tosparse, 0},
                                   {"todense", todense, 0},
                                   {"parts", parts, 0},
                                   {"fromparts", fromparts, 0},
                                   {"findnz", findnz, 0},
                                   {"nnz", nnz, 0},
                                   {"nonzeros", nonzeros, 0},
                                   {"format", format, 0},
                                   {"dropzeros", dropzeros, 0},
                                   {"issparse", issparse, 0},
                                   {0}};
