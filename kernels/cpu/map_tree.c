/*
** LEAF_TREE, of elements that are computed on the way: each row to an output of its own, or if that
** has no jump, all its rows as one. Several rows that go as one each have whole LANES.
*/

#define COUNT(...) +1
#define INPUT_COUNT (0 INPUTS(COUNT))
#define PLANE(field, T, k) T field[LANES];
#define GET(field, T, k) item.field = lanes->field[l];
#define PUT(field, T, k) lanes->field[l] = item.field;

typedef struct {
  ITEM(PLANE)
} Lanes;

INLINE Item get(const Lanes *lanes, int l) {
  Item item;
  ITEM(GET)
  return item;
}

INLINE void put(Lanes *lanes, int l, Item item) { ITEM(PUT) }

INLINE Item joined(PARAMS, Item a, Item b) {
  combine(ARGS, a, b, &a);
  return a;
}

#define JOIN(l, item) put(&lanes, l, joined(ARGS, get(&lanes, l), item));
#define UNLESS_DONE(field, T, k) both.field = l < done ? old.field : both.field;
#define HALVE(half) ROLLED for (int l = 0; l < (half); l++) JOIN(l, get(&lanes, l + (half)))

/* The lanes stay in registers, and the elements never reach memory. */
static int map_and_reduce(const Call *call) {
  BEGIN(call)
  const i64 rows = call->rows, together = runs[INPUT_COUNT].jump ? 1 : rows;
  for (i64 first = 0; first < rows; first += together) {
    Lanes lanes;
    for (u64 i = 0; i < LANES; i++) {
      COMPUTE
      put(&lanes, (int)i, out);
    }
    u64 start = LANES;
    for (i64 row = together; row > 0; row--, start = 0) {
      for (; start + LANES <= n; start += LANES) {
        for (int l = 0; l < LANES; l++) {
          const u64 i = start + l;
          COMPUTE
          JOIN(l, out)
        }
      }
      /* As in combine.c, the elements left over go to the last lanes. */
      const int done = LANES - (int)(n - start);
      if (done < LANES) {
        ROLLED for (int l = 0; l < LANES; l++) {
          const u64 i = n - LANES + l;
          const Item old = get(&lanes, l);
          COMPUTE
          Item both = joined(ARGS, old, out);
          ITEM(UNLESS_DONE)
          put(&lanes, l, both);
        }
      }
      INPUTS(ADVANCE)
    }
    HALVE(32) HALVE(16) HALVE(8) HALVE(4) HALVE(2) HALVE(1) const u64 i = 0;
    const Item out = get(&lanes, 0);
    OUTPUTS(WRITE)
    OUTPUTS(ADVANCE)
  }
  return error;
}
