/* Checks, types and shapes, and the choice of a method. */
#include "ops/product/product.h"

#include "array/builder.h"
#include "array/node.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/make/make.h"
#include "ops/product/methods.h"
#include "ops/reduce/small.h"
#include "ops/sparse/pattern.h"

/* A result of at most FEW elements, each a sum of at least MANY terms, has too few tiles to share
   out. */
enum { FEW = 1 << 12, MANY = 1 << 14 };

/* This many multiplications are done before a library would have begun. */
enum { TINY = 1 << 8 };

typedef struct Product {
  Context *cx;
  Device *device;
  const Type *type;
  Shape shape; /* of the result as a matrix */
  int64_t depth;
} Product;

const Type *product_type(const Array *a, const Array *b) {
  Scalar t = scalar_promote(array_scalar(a), array_scalar(b));
  return type_of(is_float(t) || t == U64 ? t : I64);
}

bool product_check(Context *cx, const Shape *a, const Shape *b) {
  if (a->rank < 2)
    return fail(cx, "the first operand must be a matrix, not of shape %s%s", shape_name(a).at,
                a->rank == 1 ? "; use dot, or :transpose() it" : "");
  if (b->rank == 0)
    return fail(cx, "the second operand must be a vector or a matrix, not of shape %s",
                shape_name(b).at);
  return a->size[1] == b->size[0] ||
         fail(cx,
              "shapes %s and %s do not match: the first needs a column for each row of the second",
              shape_name(a).at, shape_name(b).at);
}

static bool begin(Product *p, Context *cx, const Array *a, const Array *b) {
  const Shape *shape = &a->shape;
  Scalar t = product_type(a, b)->scalars[0];
  *p = (Product){cx,
                 arrays_place(cx, (const Array *[]){a, b}, 2),
                 type_of(t),
                 {2, {shape->size[0], shape_size(&b->shape, 1)}},
                 shape->size[1]};
  return p->device && shape_check(cx, &p->shape) &&
         (t != F64 || p->device->target.f64 ||
          fail(cx, "%s has no f64; use arrays of dtype \"f32\"", p->device->id));
}

static Array *zeros(const Product *p) {
  const Array *zero = zero_of(p->cx, p->type);
  return array_compute(p->cx, array_broadcast(p->cx, zero, &p->shape), p->device);
}

static const Array *as_matrix(Context *cx, const Array *x) {
  if (x->shape.rank == 2) return x;
  Array *y = array_temp(cx, x);
  if (!y) return NULL;
  y->shape = (Shape){2, {x->shape.size[0], 1}};
  y->layout.stride[1] = x->shape.size[0];
  return y;
}

static bool is_here(const Product *p, const Array *x) {
  return x && array_is_plain(x) && x->storage->buffer->device == p->device;
}

static const Array *packed(const Product *p, const Array *x) {
  x = array_convert(p->cx, x, p->type, true);
  return is_here(p, x) && array_is_packed(x) ? x : array_compute(p->cx, x, p->device);
}

static Array *transposed(Context *cx, const Array *x) {
  return array_permute(cx, x, (const int[]){1, 0});
}

static bool is_ready(const Product *p, const Array *x) {
  return is_here(p, x) && x->type == p->type && (runs_along(x, 0) || runs_along(x, 1));
}

/* Whether `x` shows all of a value that has yet to be computed. */
static bool is_whole_value(const Array *x) {
  const Storage *s = x->storage;
  return s->node && !s->node->live && !s->source && s->type == x->type &&
         s->count == array_count(x) && (runs_along(x, 0) || runs_along(x, 1));
}

/* A value keeps what is computed here, for its next product. A copy runs as its original does. */
static const Array *stored_matrix(const Product *p, const Array *x) {
  Context *cx = p->cx;
  if (x->type == p->type && is_whole_value(x) && !storage_store(cx, x->storage, p->device))
    return NULL;
  if (is_ready(p, x)) return x;
  bool by_rows = runs_along(x, 1) && !runs_along(x, 0);
  x = array_convert(cx, by_rows ? transposed(cx, x) : x, p->type, true);
  x = array_compute(cx, x, p->device);
  return x && by_rows ? transposed(cx, x) : x;
}

static bool store_operands(const Product *p, const Array *a, const Array *b, Dense *d) {
  d->a = stored_matrix(p, a);
  if (d->a) d->b = is_transpose(a, b) ? transposed(p->cx, d->a) : stored_matrix(p, b);
  return d->a && d->b;
}

/* A product that tiles do not suit, as a fused reduction. An operand that it reads more than once
   is stored first. */
static Array *sum_terms(const Product *p, const Array *a, const Array *b) {
  Context *cx = p->cx;
  if (p->shape.size[1] > 1 && !(a = stored_matrix(p, a))) return NULL;
  if (p->shape.size[0] > 1) b = stored_matrix(p, b);
  b = array_reshape(cx, b, &(Shape){3, {1, p->depth, p->shape.size[1]}});
  const Array *terms = array_binary(cx, OP_MUL, array_convert(cx, a, p->type, true),
                                    array_convert(cx, b, p->type, true));
  return terms ? reduce_with(cx, terms, 1 << 1, OP_ADD) : NULL;
}

/* The same for a matrix times a vector, as the transposed product if the matrix runs along its
   rows, so that memory is read in order. */
static Array *sum_thin(const Product *p, const Array *a, const Array *b) {
  const Array *matrix = p->shape.size[1] == 1 ? a : b;
  if (!runs_along(matrix, 1) || runs_along(matrix, 0)) return sum_terms(p, a, b);
  Product turned = *p;
  turned.shape = (Shape){2, {p->shape.size[1], p->shape.size[0]}};
  const Array *left = transposed(p->cx, b), *right = transposed(p->cx, a);
  return left && right ? sum_terms(&turned, left, right) : NULL;
}

static bool is_tiny(const Product *p, const Array *a, const Array *b) {
  return is_cpu(p->device) && p->depth <= TINY && shape_count(&p->shape) <= TINY / p->depth &&
         is_here(p, a) && is_here(p, b) && a->type == p->type && b->type == p->type;
}

static Array *multiply_tiny(const Product *p, const Array *a, const Array *b) {
  Array *y = array_new(p->cx, p->device, p->type, &p->shape);
  return y && cpu_tiny(p->cx, &(Dense){a, b, y}) ? y : NULL;
}

/* A vector's product reads the matrix once, so one that is not stored is better fused. */
static Array *multiply_dense(const Product *p, const Array *a, const Array *b) {
  Context *cx = p->cx;
  bool cpu = is_cpu(p->device), blas = cpu && is_float(p->type->scalars[0]);
  bool row = p->shape.size[0] == 1, column = p->shape.size[1] == 1, thin = row || column;
  if (is_tiny(p, a, b)) return multiply_tiny(p, a, b);
  if (row && column) return sum_terms(p, a, b);
  if (thin && !(blas && is_ready(p, column ? a : b))) return sum_thin(p, a, b);
  if (!blas && shape_count(&p->shape) <= FEW && p->depth >= MANY) return sum_terms(p, a, b);
  Dense d;
  if (!store_operands(p, a, b, &d)) return NULL;
  const struct Blas *library = blas ? blas_for(cx, &d) : NULL;
  if (thin && !library) return sum_thin(p, d.a, d.b);
  Array *y = array_new(cx, p->device, p->type, &p->shape);
  d.y = y;
  if (!y) return NULL;
  if (library) return blas_dense(cx, library, &d) ? y : NULL;
  return (cpu ? cpu_dense : gpu_dense)(cx, &d) ? y : NULL;
}

/* Adds each entry's term to its row of the result, atomically. */
static Array *scatter_terms(const Product *p, const Sparse *a, const Compressed *c) {
  Context *cx = p->cx;
  const Array *rows, *columns;
  Array *y = zeros(p);
  if (!y || !sparse_coordinates(cx, a, &rows, &columns)) return NULL;
  Builder s;
  build_begin(&s, cx);
  int i = arith_convert(s.code, build_operand(&s, rows), I64);
  int k = arith_convert(s.code, build_operand(&s, columns), I64);
  int j = build_operand(&s, make_range(cx, 1, 1, &(Shape){2, {1, p->shape.size[1]}}));
  int x = build_get(&s, build_place(&s, build_capture(&s, c->x), (int[]){k, j}, 2, NULL), 0);
  int term = build_op(&s, OP_MUL, build_operand(&s, c->values), x);
  build_update(&s, OP_ATOMIC_ADD, build_place(&s, build_capture(&s, y), (int[]){i, j}, 2, NULL),
               term);
  return build_run(&s) ? y : NULL;
}

/* OpenCL adds floats atomically only by trying until it succeeds, which a long row would stall. So
   there CSC is converted. */
static Array *multiply_sparse(const Product *p, const Array *a, const Array *b) {
  if (!a) return NULL;
  Sparse s = sparse_of(a);
  bool by_columns = s.scheme.format == FORMAT_CSC, cpu = is_cpu(p->device);
  if (array_count(s.values) == 0) return zeros(p);
  if (by_columns && p->device->target.dialect == DIALECT_OPENCL)
    return multiply_sparse(p, sparse_convert(p->cx, a, FORMAT_CSR, 1), b);
  Compressed c = {s.rows ? s.rows : s.pointers,
                  s.indices,
                  .coo = s.rows != NULL,
                  .block = s.scheme.block,
                  .lines = scheme_lines(&s.scheme),
                  .shape = p->shape};
  if (!(c.values = packed(p, s.values)) || !(c.x = packed(p, b))) return NULL;
  if (by_columns) return cpu ? cpu_columns(p->cx, &c) : scatter_terms(p, &s, &c);
  return (cpu ? cpu_rows : gpu_rows)(p->cx, &c);
}

static Array *multiply(const Product *p, const Array *a, const Array *b) {
  if (!b) return NULL;
  if (shape_count(&p->shape) == 0 || p->depth == 0) return zeros(p);
  return (is_sparse(a) ? multiply_sparse : multiply_dense)(p, a, b);
}

/* The method, and so the rounding, goes by what is stored. For a small value that is a matter of
   chance, such as whether the program was compiled, so it is always stored. */
static bool store_if_small(const Product *p, const Array *x) {
  Storage *s = x->storage;
  if (!is_cpu(p->device) || !s->node || s->node->live || s->source || s->count > MAX_SMALL_LINES)
    return true;
  return storage_store(p->cx, s, p->device);
}

Array *product(Context *cx, const Array *a, const Array *b) {
  Product p;
  if (!a || !b || !begin(&p, cx, a, b) || !store_if_small(&p, a) || !store_if_small(&p, b))
    return NULL;
  Array *y = multiply(&p, a, as_matrix(cx, b));
  Shape shape = {b->shape.rank, {p.shape.size[0], p.shape.size[1]}};
  return y && shape_equal(&y->shape, &shape) ? y : array_reshape(cx, y, &shape);
}
