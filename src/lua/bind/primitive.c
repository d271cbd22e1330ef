/* What the functions of src/lua/library/ are built on, besides the module's own. */
#include <string.h>

#include "array/view.h"
#include "array/write.h"
#include "lua/argument.h"
#include "lua/define.h"
#include "lua/element.h"
#include "ops/select/bisect.h"
#include "ops/select/select.h"

/* extend(x, mode, shape, before, fill): see array_extend. */
static int extend(Frame *f) {
  static const char *const modes[] = {"constant", "edge", "reflect", "wrap", "stretch", NULL};
  const Array *x = check_array(f, 1);
  Extension mode = (Extension)luaL_checkoption(f->L, 2, NULL, modes);
  Shape shape = check_shape(f, 3), before = check_sizes(f, 4, "the widths");
  const Array *fill = NULL;
  if (mode == EXTEND_CONSTANT) {
    fill = lua_isnoneornil(f->L, 5) ? array_whole(f->cx, x->type, 0) : check_value(f, 5, x->type);
    frame_check(f, fill);
  }
  return push_array(f, array_extend(f->cx, x, mode, &shape, before.size, fill));
}

/* strided(x, shape, strides, offset): the view whose element at indices i, from 0, is element
   offset + sum of i[d] * strides[d] of a packed array. One that overlaps itself must not be
   written. */
static int strided(Frame *f) {
  const Array *x = check_array(f, 1);
  Shape shape = check_shape(f, 2), strides = check_sizes(f, 3, "the strides");
  Layout layout = {.offset = check_integer(f, 4, "the offset")};
  Span span;
  memcpy(layout.stride, strides.size, (size_t)strides.rank * sizeof *strides.size);
  if (!array_is_packed(x) || !layout_span(&shape, &layout, &span) || span.low < 0 ||
      span.high >= array_count(x))
    frame_error(f, "the view is outside its array");
  Array view = *x;
  view.shape = shape;
  view.layout = layout;
  view.layout.offset += x->layout.offset;
  return push_array(f, &view);
}

/* bisect(x, edges, starts, span): a value; see array_bisect. */
static int bisect(Frame *f) {
  const Array *x = check_array(f, 1), *edges = check_array(f, 2), *starts = check_array(f, 3);
  return push_array(f, array_bisect(f->cx, x, edges, starts, check_integer(f, 4, "the span")));
}

/* take(x, indices): x[indices], for indices that are known to be in range. With no check to leave
   by, its kernel has no branch. */
static int take(Frame *f) {
  IndexSet set;
  frame_check(f, indexset_linear(f->cx, &set, check_array(f, 1), check_array(f, 2)));
  set.unsure = 0;
  return push_array(f, indexset_gather(f->cx, &set));
}

/* option_hint(name) */
static int hint(Frame *f) {
  lua_pushstring(f->L, option_hint(luaL_tolstring(f->L, 1, NULL)));
  return 1;
}

const Binding primitive_bindings[] = {{"extend", extend, 0},    {"strided", strided, 0},
                                      {"bisect", bisect, 0},    {"take", take, 0},
                                      {"option_hint", hint, 0}, {0}};
