/* Fourier transforms. */
#include "ops/fourier/fourier.h"

#include "lua/argument.h"
#include "lua/bind/numerics.h"

static uint32_t option_dims(Frame *f, const Options *o, const Array *x) {
  if (!GIVEN(o, dims)) return (1u << x->shape.rank) - 1;
  return check_dims(f, GIVEN(o, dims), x->shape.rank, "dims");
}

/* The first that `dims` lists. */
static int halved_dimension(Frame *f, const Options *o, uint32_t dims) {
  if (!dims) frame_error(f, "there must be at least one dimension to transform");
  return GIVEN(o, dims) ? (int)check_sizes(f, GIVEN(o, dims), "dims").size[0] - 1 : 0;
}

static int fft(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, PRODUCES | TAKES(dims));
  return give_fresh(f, &o, fourier_complex(f->cx, x, option_dims(f, &o, x), f->binding->variant));
}

static int rfft(Frame *f) {
  const Array *x = check_array(f, 1);
  Options o = check_options(f, 2, PRODUCES | TAKES(dims));
  uint32_t dims = option_dims(f, &o, x);
  return give_fresh(f, &o, fourier_real(f->cx, x, dims, halved_dimension(f, &o, dims)));
}

static int irfft(Frame *f) {
  const Array *x = check_array(f, 1);
  int64_t length = check_integer(f, 2, "n, the length of the result,");
  Options o = check_options(f, 3, PRODUCES | TAKES(dims));
  uint32_t dims = option_dims(f, &o, x);
  return give_fresh(f, &o,
                    fourier_real_inverse(f->cx, x, dims, halved_dimension(f, &o, dims), length));
}

const Binding fourier_bindings[] = {
    {"fft", fft, false}, {"ifft", fft, true}, {"rfft", rfft, 0}, {"irfft", irfft, 0}, {0}};
