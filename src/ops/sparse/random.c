/* Random patterns. The gaps between stored elements are geometric, so only those are drawn. */
#include <math.h>

#include "array/transfer.h"
#include "array/write.h"
#include "base/hash.h"
#include "ops/make/make.h"
#include "ops/scan/scan.h"
#include "ops/select/select.h"
#include "ops/sparse/pattern.h"

/* Sums stop just past the largest shape, where they would otherwise overflow. */
static void add_capped(Code *code, Op op, int width, int *a, const int *b) {
  (void)width;
  *a = arith_binary(code, OP_MIN, arith_binary(code, op, *a, *b),
                    code_int(code, U64, MAX_ELEMENTS + 1));
}

/* The positions, from 1, of the first `n` stored elements of an endless line. */
static Array *draw_positions(Context *cx, int64_t n, double p, uint64_t seed) {
  static const Combiner capped = {"+", OP_ADD, add_capped};
  const Type *type = type_of(U64);
  const Array *logs =
      array_unary(cx, OP_LOG, make_random(cx, OP_UNIFORM, &(Shape){1, {n}}, type_of(F64), seed));
  const Array *skipped =
      array_binary(cx, OP_DIV, logs, array_number(cx, F64, (Word){.f64 = log1p(-p)}));
  skipped = array_convert(cx, array_binary(cx, OP_MIN, skipped, integer_of(cx, MAX_ELEMENTS)), type,
                          true);
  return scan(cx, array_binary(cx, OP_ADD, skipped, integer_of(cx, 1)), LINEAR,
              &(Operator){&capped, NULL, type, type, COMMUTES}, NULL, false);
}

/* Four deviations more than the mean nearly always reach the end. */
static Array *draw_keys(Context *cx, int64_t total, double p, uint64_t seed) {
  double mean = p * (double)total;
  if (mean == 0) return array_copy(cx, make_range(cx, 0, 1, &(Shape){1, {0}}));
  for (int64_t n = (int64_t)(mean + 4 * sqrt(mean)) + 2;; n *= 2) {
    Word last;
    const Array *positions = array_convert(cx, draw_positions(cx, n, p, seed), type_of(I64), true);
    if (!array_get(cx, positions, n - 1, &last)) return NULL;
    if (last.i >= total)
      return mask_take(cx, array_binary(cx, OP_SUB, positions, integer_of(cx, 1)),
                       array_binary(cx, OP_LE, positions, integer_of(cx, total)));
  }
}

/* Keys are drawn by rows, so that a seed gives the same elements in every format. */
Array *sparse_random(Context *cx, Scheme m, double p, Scalar type, uint64_t seed) {
  if (!(p >= 0 && p <= 1)) return fail_null(cx, "the density must be from 0 to 1");
  if (!scheme_fit(cx, &m)) return NULL;
  bool by_rows = m.format != FORMAT_CSC && m.format != FORMAT_BSR;
  const Array *keys = draw_keys(cx, shape_count(&m.shape), p, hash_bytes(&seed, sizeof seed, 0));
  if (!keys) return NULL;
  Array *x = sparse_from_keys(cx, by_rows ? &m : &(Scheme){FORMAT_COO, 1, m.shape}, keys,
                              make_random(cx, OP_UNIFORM, &keys->shape, type_of(type), seed));
  return by_rows ? x : sparse_convert(cx, x, m.format, m.block);
}
