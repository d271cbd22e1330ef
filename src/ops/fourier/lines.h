/*
** Moves a block of lines between an array's planes and a worker's scratch, where they are
** contiguous and interleaved. fourier.c reads this once for each float type, with `real` that type
** and R(name) adding its suffix.
*/

static void R(gather)(const LinePlanes *s, int64_t first, int count, void *scratch, int64_t pitch) {
  const real *restrict re = s->planes[0], *restrict im = s->planes[1];
  real *restrict to = scratch;
  int64_t starts[MAX_BLOCK], n = s->length, step = s->inner;
  find_starts(s, first, count, starts);
  if (step == 1) {
    for (int l = 0; l < count; l++, to += pitch) {
      if (!im) memcpy(to, re + starts[l], (size_t)n * sizeof *to);
      for (int64_t j = 0; im && j < n; j++) {
        to[2 * j] = re[starts[l] + j];
        to[2 * j + 1] = im[starts[l] + j];
      }
    }
    return;
  }
  for (int64_t j = 0; j < n; j++) {
    prefetch_row(s, sizeof(real), starts[0] + min64(j + AHEAD, n - 1) * step, count);
    for (int l = 0; !im && l < count; l++) to[l * pitch + j] = re[starts[l] + j * step];
    for (int l = 0; im && l < count; l++) {
      to[l * pitch + 2 * j] = re[starts[l] + j * step];
      to[l * pitch + 2 * j + 1] = im[starts[l] + j * step];
    }
  }
}

static void R(scatter)(const LinePlanes *s, int64_t first, int count, const void *scratch,
                       int64_t pitch, double scale) {
  real *restrict re = s->planes[0], *restrict im = s->planes[1], factor = (real)scale;
  const real *restrict from = scratch;
  int64_t starts[MAX_BLOCK], n = s->length, step = s->inner;
  find_starts(s, first, count, starts);
  if (step == 1) {
    for (int l = 0; l < count; l++, from += pitch) {
      for (int64_t j = 0; !im && j < n; j++) re[starts[l] + j] = from[j] * factor;
      for (int64_t j = 0; im && j < n; j++) {
        re[starts[l] + j] = from[2 * j] * factor;
        im[starts[l] + j] = from[2 * j + 1] * factor;
      }
    }
    return;
  }
  for (int64_t j = 0; j < n; j++) {
    prefetch_row(s, sizeof(real), starts[0] + min64(j + AHEAD, n - 1) * step, count);
    for (int l = 0; !im && l < count; l++) re[starts[l] + j * step] = from[l * pitch + j] * factor;
    for (int l = 0; im && l < count; l++) {
      re[starts[l] + j * step] = from[l * pitch + 2 * j] * factor;
      im[starts[l] + j * step] = from[l * pitch + 2 * j + 1] * factor;
    }
  }
}

/* Multiplies element k of a line by root k * `row`. */
static void R(twiddle)(const Twiddles *roots, int64_t row, void *line, int64_t n) {
  real *z = line;
  for (int64_t k = 0, m = 0; k < n; k++, m += row) {
    const double *a = roots->coarse[m >> roots->shift];
    const double *b = roots->fine[m & (((int64_t)1 << roots->shift) - 1)];
    double c = a[0] * b[0] - a[1] * b[1], s = a[0] * b[1] + a[1] * b[0];
    double re = z[2 * k], im = z[2 * k + 1];
    z[2 * k] = (real)(re * c - im * s);
    z[2 * k + 1] = (real)(re * s + im * c);
  }
}

#undef real
#undef R
