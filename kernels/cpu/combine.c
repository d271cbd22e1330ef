/*
** The leaves of one operator: Value = op(Value, Item). VALUE and ITEM list (field, type, number).
** Only a fold has two different types, and it needs no tree. Within a row, all steps are 1.
*/

#define POINTER(field, T, k) T *field;
typedef struct {
  VALUE(POINTER)
} Values;
typedef struct {
  ITEM(POINTER)
} Items;

#define FIND(field, T, k) p.field = (T *)runs[k].base + runs[k].at;
#define GET(field, T, k) v.field = p.field[i];
#define PUT(field, T, k) p.field[i] = v.field;

#define ACCESS(One, Many, LIST)                                                                    \
  INLINE Many find_##One(const Run *runs) {                                                        \
    Many p;                                                                                        \
    LIST(FIND)                                                                                     \
    return p;                                                                                      \
  }                                                                                                \
  INLINE One get_##One(Many p, i64 i) {                                                            \
    One v;                                                                                         \
    LIST(GET)                                                                                      \
    return v;                                                                                      \
  }
ACCESS(Value, Values, VALUE)
ACCESS(Item, Items, ITEM)

INLINE void put(Values p, i64 i, Value v) { VALUE(PUT) }

INLINE Value apply(PARAMS, Value a, Item b, int *error) {
  Value out = a;
  int site = combine(ARGS, a, b, &out);
  *error = site > *error ? site : *error;
  return out;
}

#define OP(a, b) apply(ARGS, a, b, &error)

/* The fields of one operand move together, so the first one's jump stands for all. */
#define OPEN(call)                                                                                 \
  BIND(call)                                                                                       \
  const Run *ra = (call)->runs, *rb = ra + VALUE_WIDTH, *ro = rb + ITEM_WIDTH;                     \
  const Values a = find_Value(ra), out = find_Value(ro);                                           \
  const Items b = find_Item(rb);                                                                   \
  const i64 n = (call)->n, rows = (call)->rows, ja = ra->jump, jb = rb->jump, jo = ro->jump;       \
  int error = 0;

static int by_rows(const Call *call) {
  OPEN(call)
  i64 r = 0;
  /* When all rows fall on one, take several for each visit to it. Tuples would not vectorise. */
  for (; VALUE_WIDTH == 1 && ja == 0 && jo == 0 && r + 4 <= rows; r += 4) {
    INDEPENDENT
    for (i64 i = 0; i < n; i++) {
      Value v = get_Value(a, i);
      for (int k = 0; k < 4; k++) v = OP(v, get_Item(b, (r + k) * jb + i));
      put(out, i, v);
    }
  }
  for (; r < rows; r++) {
    INDEPENDENT
    for (i64 i = 0; i < n; i++)
      put(out, r * jo + i, OP(get_Value(a, r * ja + i), get_Item(b, r * jb + i)));
  }
  return error;
}

#define SPACE(field, T, k) T field[SIZE] __attribute__((aligned(64)));
#define POINT(field, T, k) t.field = space.field;

/* Branches on data are mispredicted, so such chains go side by side in vectors, which have none. */
#define SIZE 32
static __attribute__((noinline)) int by_columns(const Call *call) {
  OPEN(call)
  struct {
    VALUE(SPACE)
  } space;
  Values t;
  VALUE(POINT)
  for (i64 r = 0; r + SIZE <= rows; r += SIZE) {
    for (int l = 0; l < SIZE; l++) put(t, l, get_Value(a, (r + l) * ja));
    for (i64 i = 0; i < n; i++) {
      ROLLED for (int l = 0; l < SIZE; l++) put(t, l, OP(get_Value(t, l), get_Item(b, (r + l) * jb + i)));
      if (ro->step) for (int l = 0; l < SIZE; l++) put(out, (r + l) * jo + i, get_Value(t, l));
    }
    if (!ro->step) for (int l = 0; l < SIZE; l++) put(out, (r + l) * jo, get_Value(t, l));
  }
  return error;
}

/* Several chains at a time hide the latency of the operator. */
#define CHAINS(count, scanning)                                                                    \
  for (; r + (count) <= rows; r += (count)) {                                                      \
    Value v[count];                                                                                \
    for (int k = 0; k < (count); k++) v[k] = get_Value(a, (r + k) * ja);                           \
    for (i64 i = 0; i < n; i++) {                                                                  \
      for (int k = 0; k < (count); k++) {                                                          \
        v[k] = OP(v[k], get_Item(b, (r + k) * jb + i));                                            \
        if (scanning) put(out, (r + k) * jo + i, v[k]);                                            \
      }                                                                                            \
    }                                                                                              \
    for (int k = 0; k < (count) && !(scanning); k++) put(out, (r + k) * jo, v[k]);                 \
  }

static SCALAR int by_chains(const Call *call) {
  OPEN(call)
  i64 r = CHOOSES ? rows - rows % SIZE : 0;
  if (r) error = by_columns(call);
  if (ro->step) {
    CHAINS(4, 1)
    CHAINS(1, 1)
  } else {
    CHAINS(4, 0)
    CHAINS(1, 0)
  }
  return error;
}

#undef SIZE

#if COMMUTES

#define SIZE LANES

/* Memory would otherwise idle while a row's lanes are halved. */
enum { CACHE_LINE = 64, AHEAD = 2048 };
#define FETCH_AHEAD(field, T, k)                                                                   \
  for (u64 at = 0; at < LANES * sizeof(T); at += CACHE_LINE)                                       \
    __builtin_prefetch((char *)(b.field + i) + AHEAD + at);

#define HALVE(half)                                                                                \
  ROLLED for (int l = 0; l < (half); l++) put(t, l, OP(get_Value(t, l), get_Value(t, l + (half))));

static int by_trees(const Call *call) {
  OPEN(call)
  for (i64 r = 0; r < rows; r++) {
    struct {
      VALUE(SPACE)
    } space;
    Values t;
    VALUE(POINT)
    i64 i = r * jb, end = i + n;
    for (int l = 0; l < LANES; l++) put(t, l, get_Item(b, i + l));
    for (i += LANES; i + LANES <= end; i += LANES) {
      ITEM(FETCH_AHEAD)
      for (int l = 0; l < LANES; l++) put(t, l, OP(get_Value(t, l), get_Item(b, i + l)));
    }
    /* The elements left over go to the last lanes, so that whole vectors can be read. */
    int done = LANES - (int)(end - i);
    if (done < LANES) {
      for (int l = 0; l < LANES; l++) {
        Value v = get_Value(t, l);
        Item item = get_Item(b, end - LANES + l);
        put(t, l, l < done ? v : OP(v, item));
      }
    }
    HALVE(32) HALVE(16) HALVE(8) HALVE(4) HALVE(2) HALVE(1)
    put(out, r * jo, get_Value(t, 0));
  }
  return error;
}

#elif ASSOCIATES

#define SIZE (TILE / FAN)

/* AVX2 is slow to shuffle across its halves, which for a lone scalar would be most of the work. */
#if defined __AVX2__ && !defined __AVX512F__ && !defined __clang__ && VALUE_WIDTH == 1
#define IN_HALVES __attribute__((noinline, target("prefer-vector-width=128")))
#else
#define IN_HALVES
#endif

/* One level. Elements left over join the last result. Writing trails reading, so `t` may be `p`. */
#define LEVEL(get, p, first)                                                                       \
  {                                                                                                \
    i64 groups = m / FAN;                                                                          \
    INDEPENDENT                                                                                    \
    for (i64 g = 0; g < groups; g++) {                                                             \
      i64 i = (first) + g * FAN;                                                                   \
      put(t, g, OP(OP(get(p, i), get(p, i + 1)), OP(get(p, i + 2), get(p, i + 3))));               \
    }                                                                                              \
    for (int k = 0; k < m % FAN; k++)                                                              \
      put(t, groups - 1, OP(get_Value(t, groups - 1), get(p, (first) + groups * FAN + k)));        \
    m = groups;                                                                                    \
  }

static IN_HALVES int by_trees(const Call *call) {
  OPEN(call)
  struct {
    VALUE(SPACE)
  } space;
  Values t;
  VALUE(POINT)
  for (i64 r = 0; r < rows; r++) {
    i64 m = n;
    LEVEL(get_Item, b, r * jb)
    while (m >= FAN) LEVEL(get_Value, t, 0)
    Value v = get_Value(t, 0);
    for (int k = 1; k < FAN; k++)
      if (k < m) v = OP(v, get_Value(t, k));
    put(out, r * jo, v);
  }
  return error;
}

#endif

int run(const Call *call) {
#if COMMUTES || ASSOCIATES
  if (call->leaf == LEAF_TREE) return by_trees(call);
#endif
  return call->leaf == LEAF_ROWS ? by_rows(call) : by_chains(call);
}
