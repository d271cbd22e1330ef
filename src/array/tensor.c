#include "array/tensor.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/dlpack.h"
#include "array/loan.h"
#include "array/protect.h"
#include "array/write.h"

enum { MAJOR_VERSION = 1 };
enum { DL_BOOL = 6 }; /* kDLBool, which headers before 0.8 lack */

typedef struct Export {
  union {
    DLManagedTensor plain;
    DLManagedTensorVersioned versioned;
  } tensor;
  struct Exports *all;
  Storage *storage;
  int64_t shape[MAX_DIMS], strides[MAX_DIMS];
  struct Export *next;
} Export;

/* A deleter only lists its export, for the context's own thread to release. Once the context has
   closed, what is left of it moves here, and the deleters take turns to do that themselves. */
typedef struct Exports {
  pthread_mutex_t lock;
  Export *_Atomic deleted;
  int64_t count; /* not yet released */
  bool orphaned, reaping;
  Context remains;
} Exports;

static uint8_t type_code(const Type *type) {
  Scalar t = type_domain(type);
  if (is_complex(type)) return kDLComplex;
  if (type == &type_bf16) return kDLBfloat;
  return t == BOOL ? DL_BOOL : is_float(t) ? kDLFloat : is_signed(t) ? kDLInt : kDLUInt;
}

static DLDataType data_type(const Type *type) {
  return (DLDataType){type_code(type), (uint8_t)(8 * type_size(type)), 1};
}

static const Type *find_type(Context *cx, DLDataType given) {
  const Type *others[] = {&type_f16, &type_bf16, &type_c64, &type_c128};
  for (int k = 0; k < SCALARS + COUNT_OF(others); k++) {
    const Type *t = k < SCALARS ? type_of((Scalar)k) : others[k - SCALARS];
    if (given.code == data_type(t).code && given.bits == data_type(t).bits && given.lanes == 1)
      return t;
  }
  return fail_null(cx,
                   "no dtype has DLPack's code %d with %d bits and %d lanes; convert the tensor to "
                   "bool, an integer type, a float of 16 to 64 bits, c64 or c128",
                   given.code, given.bits, given.lanes);
}

static Device *find_device(Context *cx, DLDevice given) {
  char name[24];
  if (given.device_type == kDLCPU || given.device_type == kDLCUDAHost) return device_cpu(cx);
  if (given.device_type != kDLCUDA && given.device_type != kDLCUDAManaged)
    return fail_null(cx, "DLPack's device type %d is neither host nor CUDA memory",
                     (int)given.device_type);
  snprintf(name, sizeof name, "cuda:%d", given.device_id);
  return device_find(cx, name);
}

/* With no strides, a tensor is packed with its last index running fastest. */
static bool read_layout(Context *cx, const DLTensor *t, Memory *m) {
  int64_t size = type_size(m->type), packed = 1;
  if (t->ndim < 0 || t->ndim > MAX_DIMS)
    return fail(cx, "an array has 0 to %d dimensions, not %d", MAX_DIMS, t->ndim);
  if (t->ndim && !t->shape) return fail(cx, "the tensor's shape is NULL");
  m->shape.rank = t->ndim;
  for (int d = t->ndim; d-- > 0;) {
    m->shape.size[d] = t->shape[d];
    if (__builtin_mul_overflow(t->strides ? t->strides[d] : packed, size, &m->strides[d]))
      return fail(cx, "the tensor's shape and strides reach past all memory");
    if (__builtin_mul_overflow(packed, t->shape[d], &packed)) packed = INT64_MAX;
  }
  return true;
}

/* Its owner knows nothing of acquiring, so it stays exposed. */
static Array *import(Context *cx, const DLTensor *t, bool readonly) {
  Memory m = {.data = t->data ? (char *)t->data + t->byte_offset : NULL};
  if (!(m.type = find_type(cx, t->dtype)) || !read_layout(cx, t, &m) ||
      !(m.device = find_device(cx, t->device)))
    return NULL;
  memory_interleave(&m);
  m.readonly = readonly || memory_repeats(&m);
  Array *x = loan_new(cx, &m);
  if (!x || !loan_hold(cx, x, true)) return NULL;
  x->storage->loan->device_type = (int)t->device.device_type;
  return x;
}

/* Another major version may have another layout after the deleter. */
Array *tensor_import(Context *cx, Tensor tensor) {
  if (!tensor.managed) return fail_null(cx, "the tensor is NULL");
  if (!tensor.versioned) return import(cx, &((DLManagedTensor *)tensor.managed)->dl_tensor, false);
  const DLManagedTensorVersioned *t = tensor.managed;
  if (t->version.major != MAJOR_VERSION)
    return fail_null(cx, "the tensor is of DLPack %u.%u, but only version %d is known",
                     t->version.major, t->version.minor, MAJOR_VERSION);
  return import(cx, &t->dl_tensor, t->flags & DLPACK_FLAG_BITMASK_READ_ONLY);
}

static void delete_import(void *arg) {
  DLManagedTensor *tensor = arg;
  if (tensor->deleter) tensor->deleter(tensor);
}

static void delete_versioned_import(void *arg) {
  DLManagedTensorVersioned *tensor = arg;
  if (tensor->deleter) tensor->deleter(tensor);
}

void tensor_adopt(const Array *x, Tensor tensor) {
  x->storage->loan->give_back = tensor.versioned ? delete_versioned_import : delete_import;
  x->storage->loan->arg = tensor.managed;
}

/* The lock is held, but not while a storage goes: that may run the deleter of another export. */
static void reap(Exports *all, Context *cx) {
  all->reaping = true;
  for (Export *e; (e = all->deleted); all->count--) {
    all->deleted = e->next;
    pthread_mutex_unlock(&all->lock);
    loan_let_go(cx, e->storage, true);
    storage_release(cx, e->storage);
    free(e);
    pthread_mutex_lock(&all->lock);
  }
  all->reaping = false;
}

static void unlock(Exports *all) {
  if (all->orphaned && !all->reaping) reap(all, &all->remains);
  bool last = all->orphaned && all->count == 0;
  pthread_mutex_unlock(&all->lock);
  if (!last) return;
  machine_close(&all->remains);
  pthread_mutex_destroy(&all->lock);
  free(all);
}

static void delete_export(Export *e) {
  Exports *all = e->all;
  pthread_mutex_lock(&all->lock);
  e->next = all->deleted;
  all->deleted = e;
  unlock(all);
}

static void delete_plain(DLManagedTensor *tensor) { delete_export(tensor->manager_ctx); }

static void delete_versioned(DLManagedTensorVersioned *tensor) {
  delete_export(tensor->manager_ctx);
}

void tensors_reap(Context *cx) {
  Exports *all = cx->exports;
  if (!all || !all->deleted) return;
  pthread_mutex_lock(&all->lock);
  reap(all, cx);
  pthread_mutex_unlock(&all->lock);
}

void tensors_close(Context *cx) {
  Exports *all = cx->exports;
  if (!all) return machine_close(cx);
  machine_rest(cx);
  pthread_mutex_lock(&all->lock);
  all->remains = (Context){.machine = cx->machine, .regions = cx->regions};
  all->orphaned = true;
  unlock(all);
}

static bool open_exports(Context *cx) {
  if (cx->exports) return true;
  cx->exports = context_zalloc(cx, sizeof(Exports));
  if (cx->exports) pthread_mutex_init(&cx->exports->lock, NULL);
  return cx->exports != NULL;
}

static bool check_shareable(Context *cx, const Array *x) {
  if (!x->storage->buffer)
    return fail(cx, "no strides describe this reshaped view; export a :copy() of it");
  return x->storage->device->target.dialect != DIALECT_OPENCL ||
         fail(cx, "only host and CUDA memory can be exported; move the array with :to(\"cpu\")");
}

static bool is_readonly(const Array *x) {
  return x->readonly || (x->storage->loan && x->storage->loan->readonly);
}

/* Only a versioned tensor can be marked read-only. Otherwise what may not be written is copied. */
static bool needs_copy(const Array *x, bool versioned) {
  return x->storage->source || (is_readonly(x) && !versioned);
}

/* A tensor's strides count whole complex numbers. */
static bool join_parts(Context *cx, const Array *x) {
  Storage *storage = x->storage;
  if (!storage->loan && storage->type == x->type && !loan_interleave(cx, storage)) return false;
  bool whole = is_lent(storage);
  for (int d = 0; whole && d < x->shape.rank; d++)
    whole = x->shape.size[d] <= 1 ||
            x->layout.stride[d] * storage->loan->unit % type_size(x->type) == 0;
  return whole || fail(cx, "no tensor describes these complex numbers in place; export a :copy()");
}

static const Array *make_shareable(Context *cx, const Array *x, bool copy) {
  if (!is_number(x->type)) return fail_null(cx, "DLPack has no tuples; export each :field");
  if (copy) x = array_copy(cx, x);
  if (!x || !array_eval(cx, x) || !check_shareable(cx, x) || !protect_part(cx, x)) return NULL;
  if (is_complex(x->type) && !join_parts(cx, x)) return NULL;
  return is_cpu(x->storage->device) || machine_wait(cx) ? x : NULL;
}

/* Managed and pinned memory go out as what they came in as. */
static DLDevice describe_device(const Loan *loan, const Device *d) {
  DLDeviceType plain = is_cpu(d) ? kDLCPU : kDLCUDA;
  return (DLDevice){loan->device_type ? (DLDeviceType)loan->device_type : plain, d->index};
}

static DLTensor describe(Export *e, const Array *x) {
  Memory m = loan_memory(x);
  for (int d = 0; d < m.shape.rank; d++) {
    e->shape[d] = m.shape.size[d];
    e->strides[d] = m.strides[d] / type_size(m.type);
  }
  return (DLTensor){.data = m.data,
                    .device = describe_device(x->storage->loan, m.device),
                    .ndim = m.shape.rank,
                    .dtype = data_type(x->type),
                    .shape = e->shape,
                    .strides = e->strides};
}

void *tensor_export(Context *cx, const Array *x, bool versioned) {
  bool copy = needs_copy(x, versioned);
  x = open_exports(cx) ? make_shareable(cx, x, copy) : NULL;
  Export *e = x ? context_alloc(cx, sizeof *e) : NULL;
  if (!e || !loan_hold(cx, x, true)) return free(e), NULL;
  *e = (Export){.all = cx->exports, .storage = x->storage};
  DLTensor t = describe(e, x);
  uint64_t flags = (copy ? DLPACK_FLAG_BITMASK_IS_COPIED : 0) |
                   (is_readonly(x) ? DLPACK_FLAG_BITMASK_READ_ONLY : 0);
  if (versioned)
    e->tensor.versioned =
        (DLManagedTensorVersioned){{MAJOR_VERSION, 0}, e, delete_versioned, flags, t};
  else e->tensor.plain = (DLManagedTensor){t, e, delete_plain};
  x->storage->refs++;
  pthread_mutex_lock(&cx->exports->lock);
  cx->exports->count++;
  pthread_mutex_unlock(&cx->exports->lock);
  return &e->tensor;
}
