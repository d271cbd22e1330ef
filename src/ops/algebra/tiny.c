/*
** Gaussian elimination with partial pivoting, unrolled for batches of tiny real matrices. Each
** later row in turn changes places with the pivot's if its entry is larger, by selection, so no two
** members of the batch part ways.
*/
#include "array/write.h"
#include "ops/algebra/algebra.h"
#include "ops/product/unrolled.h"

enum { MAX_SIDE = 4 };

/* The matrix and then its right sides, by columns. */
typedef struct Augmented {
  Builder s;
  int side, columns;
  int entries[2 * MAX_SIDE * MAX_SIDE];
  int odd; /* whether rows have changed places an odd number of times */
} Augmented;

bool tiny_suits(const Array *a, const Array *b) {
  int64_t side = a->shape.size[0];
  return !is_complex(a->type) && side <= MAX_SIDE && array_count(a) > side * side &&
         (!b || (b->shape.size[1] <= MAX_SIDE && array_count(b) > 0));
}

static int *entry(Augmented *m, int i, int j) { return &m->entries[i + j * m->side]; }

static int number(Augmented *m, int v) {
  return code_int(m->s.code, code_type(m->s.code, m->entries[0]), v);
}

/* A product with 0 is NaN just where the other factor is not finite. */
static void load_matrix(Augmented *m, Context *cx, Device *device, const Array *a) {
  Builder *s = &m->s;
  build_begin(s, cx);
  m->side = m->columns = (int)a->shape.size[0];
  m->odd = code_int(s->code, BOOL, false);
  unrolled_load(s, device, a, a->type, m->entries);
  int zero = number(m, 0), sum = zero;
  for (int k = 0; k < m->side * m->side; k++)
    sum = build_op(s, OP_ADD, sum, build_op(s, OP_MUL, m->entries[k], zero));
  build_check(s, build_op(s, OP_EQ, sum, zero), NOT_FINITE);
}

static void choose_pivot(Augmented *m, int k) {
  Code *code = m->s.code;
  for (int i = k + 1; i < m->side; i++) {
    int size = arith_unary(code, OP_ABS, *entry(m, k, k));
    int larger = arith_binary(code, OP_LT, size, arith_unary(code, OP_ABS, *entry(m, i, k)));
    m->odd = arith_binary(code, OP_XOR, m->odd, larger);
    for (int j = k; j < m->columns; j++) {
      int upper = *entry(m, k, j), lower = *entry(m, i, j);
      *entry(m, k, j) = arith_where(code, larger, lower, upper);
      *entry(m, i, j) = arith_where(code, larger, upper, lower);
    }
  }
}

static void subtract_product(Augmented *m, int *from, int a, int b) {
  *from = build_op(&m->s, OP_SUB, *from, build_op(&m->s, OP_MUL, a, b));
}

/* Under a zero pivot all is zero already. */
static void eliminate(Augmented *m) {
  Builder *s = &m->s;
  for (int k = 0; k < m->side; k++) {
    choose_pivot(m, k);
    int pivot = *entry(m, k, k), zero = build_op(s, OP_EQ, pivot, number(m, 0));
    pivot = arith_where(s->code, zero, number(m, 1), pivot);
    for (int i = k + 1; i < m->side; i++) {
      int ratio = build_op(s, OP_DIV, *entry(m, i, k), pivot);
      for (int j = k + 1; j < m->columns; j++)
        subtract_product(m, entry(m, i, j), ratio, *entry(m, k, j));
    }
  }
}

static void substitute(Augmented *m) {
  Builder *s = &m->s;
  int regular = code_int(s->code, BOOL, true);
  for (int k = m->side - 1; k >= 0; k--) {
    regular = build_op(s, OP_AND, regular, build_op(s, OP_NE, *entry(m, k, k), number(m, 0)));
    for (int j = m->side; j < m->columns; j++) {
      *entry(m, k, j) = build_op(s, OP_DIV, *entry(m, k, j), *entry(m, k, k));
      for (int i = 0; i < k; i++)
        subtract_product(m, entry(m, i, j), *entry(m, i, k), *entry(m, k, j));
    }
  }
  build_check(s, regular, "a matrix of the batch is singular");
}

Array *tiny_solve(Context *cx, const Array *a, const Array *b) {
  Augmented m;
  Device *device = arrays_place(cx, (const Array *[]){a, b}, 2);
  Array *x = device ? array_new(cx, device, a->type, b ? &b->shape : &a->shape) : NULL;
  if (!x) return NULL;
  load_matrix(&m, cx, device, a);
  int *right = entry(&m, 0, m.side);
  m.columns += (int)x->shape.size[1];
  if (b) unrolled_load(&m.s, device, b, a->type, right);
  for (int k = 0; !b && k < m.side * m.side; k++) right[k] = number(&m, k % (m.side + 1) == 0);
  eliminate(&m);
  substitute(&m);
  unrolled_store(&m.s, x, right);
  return build_run(&m.s) ? x : NULL;
}

/* The first pivots tend to be the largest, so the product is taken from both ends. */
Array *tiny_determinant(Context *cx, const Array *a) {
  Augmented m;
  Builder *s = &m.s;
  Device *device = arrays_place(cx, &a, 1);
  if (!device) return NULL;
  load_matrix(&m, cx, device, a);
  eliminate(&m);
  int product = arith_where(s->code, m.odd, number(&m, -1), number(&m, 1));
  int singular = code_int(s->code, BOOL, false);
  for (int turn = 0; turn < m.side; turn++) {
    int k = turn % 2 ? m.side - 1 - turn / 2 : turn / 2;
    product = build_op(s, OP_MUL, product, *entry(&m, k, k));
    singular = build_op(s, OP_OR, singular, build_op(s, OP_EQ, *entry(&m, k, k), number(&m, 0)));
  }
  product = arith_where(s->code, singular, number(&m, 0), product);
  return array_compute(cx, build_map(s, a->type, &product, true), device);
}
