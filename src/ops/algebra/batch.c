#include "ops/algebra/batch.h"

#include <complex.h>
#include <math.h>

#include "array/interleave.h"
#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "ops/algebra/algebra.h"

static bool adopt(HostBatch *batch, const Type *type, const Shape *shape, Array *parts) {
  if (parts) *batch = (HostBatch){type, *shape, parts, array_memory(parts, 0)};
  return parts != NULL;
}

/* Interleaved, with spare room after the last matrix. */
static Array *new_complex(Context *cx, const Type *type, const Shape *shape) {
  if (!shape_check(cx, shape)) return NULL;
  int64_t count = shape_count(shape);
  Shape room = shape_vector(count ? count + shape_size(shape, 0) + OVERREAD : 0);
  return array_slice(cx, array_new_interleaved(cx, device_cpu(cx), type, &room), 1, 0, count, 1);
}

bool host_batch_new(Context *cx, const Type *type, const Shape *shape, HostBatch *batch) {
  return adopt(batch, type, shape,
               is_complex(type) ? new_complex(cx, type, shape)
                                : array_new(cx, device_cpu(cx), type, shape));
}

bool host_batch_copy(Context *cx, const Array *x, HostBatch *batch) {
  if (!x) return false;
  if (!is_complex(x->type))
    return adopt(batch, x->type, &x->shape, array_to(cx, x, device_cpu(cx)));
  const Device *home = array_device(x);
  if (home && !is_cpu(home) && !(x = array_on_host(cx, x))) return false;
  Array *parts = new_complex(cx, x->type, &x->shape);
  return array_write(cx, parts, array_interleaved(cx, x)) &&
         adopt(batch, x->type, &x->shape, parts);
}

/* Adding to the exponent carries into the sign just where all its bits are set. This vectorises. */
#define ANY_NOT_FINITE(name, Bits, unit)                                                           \
  static bool name(const Bits *numbers, int64_t count) {                                           \
    Bits magnitude = ~(Bits)0 >> 1, seen = 0;                                                      \
    for (int64_t i = 0; i < count; i++) seen |= (numbers[i] & magnitude) + (unit);                 \
    return seen > magnitude;                                                                       \
  }
ANY_NOT_FINITE(any_f32_not_finite, uint32_t, 1u << 23)
ANY_NOT_FINITE(any_f64_not_finite, uint64_t, (uint64_t)1 << 52)

bool host_batch_check(Context *cx, const HostBatch *batch) {
  const void *numbers = batch->data;
  int64_t count = array_count(batch->parts);
  bool found = type_domain(batch->type) == F32 ? any_f32_not_finite(numbers, count)
                                               : any_f64_not_finite(numbers, count);
  return !found || fail(cx, NOT_FINITE);
}

const Array *host_batch_send(Context *cx, const HostBatch *batch, Device *device) {
  const Array *parts = array_upload(cx, batch->parts, device);
  if (!parts || !is_complex(batch->type)) return parts;
  return array_compute(cx, array_deinterleaved(cx, parts, batch->type, &batch->shape), device);
}

void *host_scratch(Context *cx, int64_t count, int64_t size) {
  Shape shape = {2, {size, max64(count, 1)}};
  const Array *bytes = array_new(cx, device_cpu(cx), type_of(U8), &shape);
  return bytes ? array_memory(bytes, 0) : NULL;
}

double _Complex number_get(const Type *type, const void *numbers, int64_t i) {
  if (type == &type_c128) return ((const double _Complex *)numbers)[i];
  if (type == &type_c64) return ((const float _Complex *)numbers)[i];
  return type == type_of(F32) ? ((const float *)numbers)[i] : ((const double *)numbers)[i];
}

void number_set(const Type *type, void *numbers, int64_t i, double _Complex z) {
  if (type == &type_c128) ((double _Complex *)numbers)[i] = z;
  else if (type == &type_c64) ((float _Complex *)numbers)[i] = (float _Complex)z;
  else if (type == type_of(F32)) ((float *)numbers)[i] = (float)creal(z);
  else ((double *)numbers)[i] = creal(z);
}
