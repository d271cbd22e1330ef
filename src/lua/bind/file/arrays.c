/* Files of one array: .npy, Matrix Market and tables. */
#include "array/node.h"
#include "array/transfer.h"
#include "array/write.h"
#include "io/mtx.h"
#include "io/npy.h"
#include "lua/bind/file/columns.h"
#include "lua/bind/file/format.h"
#include "ops/sparse/sparse.h"

static int load_npy(const FileCall *call) {
  Input in;
  if (!call_input(call, &in)) return 0;
  Array *x = npy_load(&in, call->map);
  return input_close(&in, x) ? push_loaded(call, x, NULL) : 0;
}

static bool save_npy(const FileCall *call) {
  Frame *f = call->f;
  Output out;
  const Array *x = check_saved(call, 1);
  frame_check(f, npy_check_type(f->cx, x->type));
  x = gather_dense(f, x);
  return call_output(call, &out) && output_close(&out, npy_save(f->cx, x, out.file));
}

static int load_matrix(const FileCall *call) {
  Context *cx = call->f->cx;
  Input in;
  Market m;
  if (!call_input(call, &in) || !input_close(&in, mtx_load(&in, &m))) return 0;
  Array *x = m.rows ? sparse_from_triplets(cx, (Scheme){FORMAT_CSR, 1, m.shape}, m.rows, m.columns,
                                           array_upload(cx, m.values, device_cpu(cx)))
                    : m.values;
  return x ? push_loaded(call, x, NULL) : 0;
}

static Array *on_cpu_as(Context *cx, const Array *x, const Type *type) {
  return array_compute(cx, array_convert(cx, x, type, true), device_cpu(cx));
}

static const Type *market_type(const Type *t) {
  if (is_complex(t)) return &type_c128;
  return type_of(is_float(type_domain(t)) ? F64 : type_domain(t) == U64 ? U64 : I64);
}

/* Brings `x` to the CPU, in the types of the file. */
static Market gather_matrix(Frame *f, const Array *x) {
  Context *cx = f->cx;
  Market m = {.shape = x->shape};
  if (!is_number(x->type)) frame_error(f, "a .mtx file cannot hold tuples; use .npy");
  if (x->shape.rank > 2)
    frame_error(f, "a .mtx file holds a matrix, not shape %s; use .npy", shape_name(&x->shape).at);
  x = is_sparse(x) ? sparse_to(cx, x, device_cpu(cx)) : array_on_host(cx, x);
  frame_check(f, x);
  if (is_sparse(x)) {
    const Array *rows, *columns;
    Sparse s = sparse_of(x);
    frame_check(f, sparse_coordinates(cx, &s, &rows, &columns) &&
                       (m.rows = on_cpu_as(cx, rows, type_of(I64))) &&
                       (m.columns = on_cpu_as(cx, columns, type_of(I64))));
    x = s.values;
  }
  m.values = on_cpu_as(cx, x, market_type(x->type));
  frame_check(f, m.values);
  return m;
}

static bool save_matrix(const FileCall *call) {
  Output out;
  Market m = gather_matrix(call->f, check_saved(call, 1));
  return call_output(call, &out) && output_close(&out, mtx_save(call->f->cx, &m, out.file));
}

static int load_table(const FileCall *call) {
  TableOptions o = check_table_load(call->f, &call->o, (char)call->format->variant);
  Input in;
  Table t;
  if (!call_input(call, &in) || !input_close(&in, table_load(&in, &o, &t))) return 0;
  if (!push_loaded(call, t.values, NULL)) return 0;
  if (o.names) push_column_names(call->f, &t);
  return 1 + o.names;
}

static bool save_table(const FileCall *call) {
  Frame *f = call->f;
  Output out;
  const Array *x = check_real(call, check_saved(call, 1));
  if (x->shape.rank > 2)
    frame_error(f, "a table holds a matrix, not shape %s; use .npy", shape_name(&x->shape).at);
  TableOptions o =
      check_table_save(f, &call->o, (char)call->format->variant, shape_size(&x->shape, 1));
  x = gather_dense(f, x);
  return call_output(call, &out) && output_close(&out, table_save(f->cx, x, &o, out.file));
}

/* The variant of a table is its usual delimiter. */
const FileFormat array_formats[] = {
    {".npy", load_npy, save_npy, TAKES(mmap), 0, 0, true},
    {".mtx", load_matrix, save_matrix, 0, 0, 0, true},
    {".csv", load_table, save_table, TABLE_LOADS, TABLE_SAVES, ',', true},
    {".tsv", load_table, save_table, TABLE_LOADS, TABLE_SAVES, '\t', true},
    {".txt", load_table, save_table, TABLE_LOADS, TABLE_SAVES, ' ', true},
    {".dat", load_table, save_table, TABLE_LOADS, TABLE_SAVES, ' ', true},
    {0}};
