/* DLPack's header, with what releases before 1.0 lack. */
#ifndef PN_DLPACK_H
#define PN_DLPACK_H

#include <dlpack/dlpack.h>

#ifndef DLPACK_FLAG_BITMASK_READ_ONLY
#define DLPACK_FLAG_BITMASK_READ_ONLY 1u

struct DLManagedTensorVersioned {
  struct {
    uint32_t major, minor;
  } version;
  void *manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned *);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

#ifndef DLPACK_FLAG_BITMASK_IS_COPIED
#define DLPACK_FLAG_BITMASK_IS_COPIED 2u
#endif

typedef struct DLManagedTensorVersioned DLManagedTensorVersioned;

#endif
