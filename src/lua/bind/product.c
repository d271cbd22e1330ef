/* Matrix products. */
#include "ops/product/product.h"

#include "lua/argument.h"
#include "lua/define.h"
#include "ops/sparse/sparse.h"

static int matmul(Frame *f) {
  const Array *a = check_array(f, 1), *b = check_array(f, 2);
  bool batched = a->shape.rank > 2 || b->shape.rank > 2;
  if (!is_number(a->type) || !is_number(b->type))
    frame_error(f, "the elements are tuples; take one :field");
  frame_check(f, product_check(f->cx, &a->shape, &b->shape));
  if (is_tuple(a->type) || is_tuple(b->type) || is_sparse(b) || (batched && is_sparse(a)))
    return define_call(f, "products", "matmul");
  Options o = check_options(f, 3, PRODUCES);
  return give_fresh(f, &o, (batched ? batch_product : product)(f->cx, a, b));
}

const Binding product_bindings[] = {{"matmul", matmul, 0}, {0}};
