/*
** A merge sort for any comparison, on any device. Each pass merges neighbouring runs, and cuts its
** output into chunks that are made side by side: a binary search finds how much of each run comes
** before a chunk's ends. Neighbours find the same cut, so whatever the comparison says, each
** element is taken once, unless two cuts cross. That raises.
*/
#include "base/watch.h"
#include "ops/sort/methods.h"

/* Powers of two. They depend on the device alone, since a faulty order makes them show. */
enum { CPU_CHUNK = 256, GPU_CHUNK = 8 };

typedef struct MergePass {
  Builder s;
  Ordering order;
  int width, from, one;
  int a, b, end; /* the linear indices where the two runs begin, and where the second ends */
} MergePass;

static int add(MergePass *m, int a, int b) { return build_op(&m->s, OP_ADD, a, b); }
static int sub(MergePass *m, int a, int b) { return build_op(&m->s, OP_SUB, a, b); }
static int least(MergePass *m, int a, int b) { return build_op(&m->s, OP_MIN, a, b); }
static int below(MergePass *m, int a, int b) { return build_op(&m->s, OP_LT, a, b); }

static int is_before(MergePass *m, int i, int j) {
  int a[MAX_WIDTH], b[MAX_WIDTH];
  build_load(&m->s, m->from, i, a);
  build_load(&m->s, m->from, j, b);
  return build_before(&m->s, m->order, a, m->width, b, m->width);
}

/* Where the second run stands when the output is at `at` and the first run at `i`. */
static int opposite(MergePass *m, int at, int i) { return add(m, m->b, sub(m, at, i)); }

/* Where the first run stands when the output is at `at`. */
static int find_cut(MergePass *m, int at) {
  Builder *s = &m->s;
  int low = build_var(s, build_op(s, OP_MAX, m->a, opposite(m, at, m->end)));
  int high = build_var(s, least(m, at, m->b)), loop = build_loop(s);
  build_while(s, loop, below(m, low, high));
  int middle = build_op(s, OP_SHR, add(m, low, high), m->one), next = add(m, middle, m->one);
  int overtaken = is_before(m, opposite(m, at, next), middle);
  build_set(s, high, arith_where(s->code, overtaken, middle, high));
  build_set(s, low, arith_where(s->code, overtaken, low, next));
  build_repeat(s, loop);
  return low;
}

/* Makes the output from `first` to before `end`. It compares even when one side is spent, so as not
   to branch. */
static void merge_chunk(MergePass *m, int to, int first, int end) {
  Builder *s = &m->s;
  int scalars[MAX_WIDTH], i = find_cut(m, first), i_end = find_cut(m, end);
  int j = build_var(s, opposite(m, first, i)), j_end = opposite(m, end, i_end);
  int ordered = build_op(s, OP_LE, i, i_end);
  build_check(s, build_op(s, OP_AND, ordered, build_op(s, OP_LE, j, j_end)),
              "invalid order function: lt must be a strict order, which < is not among NaNs");
  int last = sub(m, m->end, m->one), at = build_var(s, first), loop = build_loop(s);
  build_while(s, loop, below(m, at, end));
  int j_safe = least(m, j, last), overtakes = is_before(m, j_safe, least(m, i, last));
  int second = build_op(s, OP_OR, overtakes, build_op(s, OP_LE, i_end, i));
  second = build_op(s, OP_AND, second, below(m, j, j_end));
  build_load(s, m->from, arith_where(s->code, second, j, i), scalars);
  build_store(s, to, at, scalars);
  build_set(s, i, add(m, i, arith_unary(s->code, OP_NOT, second)));
  build_set(s, j, add(m, j, second));
  build_set(s, at, add(m, at, m->one));
  build_repeat(s, loop);
}

static bool merge_runs(Context *cx, MergePass *m, const Array *from, const Array *to,
                       int64_t length, int64_t run) {
  Builder *s = &m->s;
  int64_t chunk = min64(2 * run, is_cpu(from->storage->device) ? CPU_CHUNK : GPU_CHUNK);
  Shape chunks = {2, {ceil_div(length, chunk), array_count(from) / length}};
  build_begin(s, cx);
  int offset = build_operand(s, array_counter(cx, &chunks, &(Layout){0, {chunk, 0}}));
  int start = build_operand(s, array_counter(cx, &chunks, &(Layout){1, {0, length}}));
  int stop = add(m, start, build_integer(s, length));
  int size = build_integer(s, chunk), run_size = build_integer(s, run);
  m->one = code_int(s->code, I64, 1);
  m->from = build_capture(s, from);
  m->a = add(m, start, build_op(s, OP_AND, offset, build_integer(s, -2 * run)));
  m->b = least(m, add(m, m->a, run_size), stop);
  m->end = least(m, add(m, m->b, run_size), stop);
  int first = add(m, start, offset), end = least(m, add(m, first, size), stop);
  merge_chunk(m, build_capture(s, to), first, end);
  return build_run(s);
}

Array *merge_sort(Context *cx, Array *items, int width, int64_t length, Ordering o) {
  MergePass m = {.order = o, .width = width};
  Array *spare = array_new(cx, items->storage->device, items->type, &items->shape);
  bool ok = spare != NULL;
  watch_begin(cx, "sort", ceil_log2(length));
  for (int64_t run = 1; ok && run < length; run *= 2) {
    Array *from = items;
    ok = merge_runs(cx, &m, from, spare, length, run);
    items = spare;
    spare = from;
  }
  return watch_end(cx) && ok ? items : NULL;
}
