#include "array/gaps.h"

#include <string.h>

#include "device/threads.h"

enum { LONG_RUN = 16, GRAIN_ROWS = 512 };

/* Whether the runs are long, and follow one another in memory. */
static bool runs_ascend(const Shape *s, const Layout *l) {
  int64_t reach = s->size[0];
  for (int d = 1; d < s->rank; d++) {
    if (l->stride[d] < reach) return false;
    reach += (s->size[d] - 1) * l->stride[d];
  }
  return l->stride[0] == 1 && s->size[0] >= LONG_RUN;
}

/* Pieces of a few elements are copied with no call, so that their cache misses overlap. */
#define COPY_ENDS(n)                                                                               \
  for (int64_t at = 0; at < count * pitch; at += pitch) {                                          \
    memcpy(to + at, from + at, n);                                                                 \
    memcpy(to + at + bytes - (n), from + at + bytes - (n), n);                                     \
  }

static void copy_spaced(char *to, const char *from, int64_t bytes, int64_t pitch, int64_t count) {
  if (bytes >= 16 && bytes <= 32) COPY_ENDS(16)
  else if (bytes >= 8 && bytes < 16) COPY_ENDS(8)
  else
    for (int64_t at = 0; at < count * pitch; at += pitch) memcpy(to + at, from + at, (size_t)bytes);
}

/* The part is sheets of rows. Its layout is merged. */
typedef struct Gaps {
  Shape shape;
  Layout layout;
  int64_t size; /* of an element */
  char *to;
  const char *from;
} Gaps;

static Gaps find_gaps(const Array *part) {
  Gaps g = {part->shape, part->layout, .size = scalar_size(array_scalar(part))};
  layouts_merge(&g.shape, (Layout *[]){&g.layout}, 1);
  return g;
}

bool gaps_are_few(const Array *part) {
  const Storage *s = part->storage;
  if (is_tuple(s->type) || array_count(part) < s->count - s->count / 4) return false;
  Gaps g = find_gaps(part);
  return runs_ascend(&g.shape, &g.layout);
}

/* The byte at which an element of the part begins, by its linear index. */
static int64_t byte_of(const Gaps *g, int64_t index) {
  return layout_locate(&g->shape, &g->layout, index) * g->size;
}

/* Copies what is before each sheet, and between its rows. */
static void copy_sheets(void *arg, int worker, int64_t sheet, int64_t end) {
  const Gaps *g = arg;
  int64_t rows = shape_size(&g->shape, 1), count = g->shape.size[0] * rows;
  int64_t length = g->shape.size[0] * g->size, pitch = g->layout.stride[1] * g->size;
  (void)worker;
  for (; sheet < end; sheet++) {
    int64_t done = sheet ? byte_of(g, sheet * count - 1) + g->size : 0;
    int64_t first = byte_of(g, sheet * count);
    memcpy(g->to + done, g->from + done, (size_t)(first - done));
    copy_spaced(g->to + first + length, g->from + first + length, pitch - length, pitch, rows - 1);
  }
}

/* Each thread takes the sheets that it has just computed, whose lines are in its cache. */
bool gaps_copy(Context *cx, const Array *part, Storage *to) {
  Gaps g = find_gaps(part);
  g.to = to->buffer->address;
  g.from = part->storage->buffer->address;
  int64_t rows = shape_size(&g.shape, 1), count = array_count(part);
  int64_t done = byte_of(&g, count - 1) + g.size;
  memcpy(g.to + done, g.from + done, (size_t)(to->count * g.size - done));
  return threads_run(cx, copy_sheets, &g, 0, count / (g.shape.size[0] * rows),
                     ceil_div(GRAIN_ROWS, rows));
}
