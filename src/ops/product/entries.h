/* The inner loops of lines.c, for elements of type T. R names a function for that type. */

static inline T R(narrow_dot)(const int32_t *indices, const T *values, const T *x, int64_t first,
                              int64_t end) {
  T sum = 0;
  for (int64_t e = first; e < end; e++) {
    __builtin_prefetch(values + e + AHEAD);
    __builtin_prefetch(indices + e + AHEAD);
    sum += values[e] * x[(int64_t)indices[e] - 1];
  }
  return sum;
}

/* The sum over entries first..end-1. `values` starts at the row of the blocks that is wanted. */
static inline T R(dot)(const MergePath *p, const T *values, const T *x, int64_t first,
                       int64_t end) {
  const int64_t block = p->block;
  T sum = 0;
  if (block == 1 && !p->indices.wide) return R(narrow_dot)(p->indices.at, values, x, first, end);
  for (int64_t e = first; e < end; e++)
    for (int64_t j = 0; j < block; j++)
      sum += values[(e * block + j) * block] * x[index_at(p->indices, e) * block + j];
  return sum;
}

/* The whole lines of the usual matrix. They may be short, so nothing is decided for each. */
__attribute__((noinline)) static Stop R(plain_lines)(const MergePath *p, const T *x, T *y, Stop s,
                                                     int64_t last) {
  const int32_t *marks = p->marks.at, *indices = p->indices.at;
  const T *values = p->values;
  for (; s.line < last; s.line++) {
    int64_t end = (int64_t)marks[s.line + 1] - 1;
    y[s.line] = R(narrow_dot)(indices, values, x, s.entry, end);
    s.entry = end;
  }
  return s;
}

static void R(gather)(const MergePath *p, int64_t unit, Stop s, Stop to) {
  const T *values = (const T *)p->values + unit % p->block;
  const T *x = (const T *)p->x + unit / p->block / p->pieces * p->depth;
  if (p->block == 1 && !p->coo && !p->indices.wide && !p->marks.wide)
    s = R(plain_lines)(p, x, (T *)p->y + place(p, unit, 0), s, to.line);
  for (T *y = (T *)p->y + place(p, unit, s.line); s.line < to.line; s.line++, y += p->block) {
    int64_t end = line_end(p, s, to.entry);
    *y = R(dot)(p, values, x, s.entry, end);
    s.entry = end;
  }
  ((T *)p->carries)[unit] = R(dot)(p, values, x, s.entry, to.entry);
  p->carried[unit] = to.line;
}

static void R(add_carries)(const MergePath *p, int64_t units) {
  for (int64_t unit = 0; unit < units; unit++)
    if (p->carried[unit] < p->lines)
      ((T *)p->y)[place(p, unit, p->carried[unit])] += ((const T *)p->carries)[unit];
}

static void R(clear)(const MergePath *p, int64_t unit) {
  T *y = (T *)p->y + unit * p->rows;
  for (int64_t i = 0; i < p->rows; i++) y[i] = 0;
}

static void R(scatter)(const MergePath *p, int64_t unit, Stop s, Stop to) {
  const T *values = p->values, *x = (const T *)p->x + unit / p->pieces * p->depth;
  const IndexVector rows = p->indices;
  T *y = (T *)p->y + unit * p->rows;
  for (; s.entry < to.entry; s.line++) {
    const T factor = x[s.line];
    for (int64_t end = line_end(p, s, to.entry); s.entry < end; s.entry++) {
      __builtin_prefetch(values + s.entry + AHEAD);
      y[index_at(rows, s.entry)] += values[s.entry] * factor;
    }
  }
}

static const Loops R(loops) = {R(gather), R(add_carries), R(clear), R(scatter)};

#undef T
#undef R
