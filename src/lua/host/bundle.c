/* A bundle of kernels that the host holds in memory. */
#include "device/bundle.h"

#include "lua/host/host.h"

typedef struct HostBundle {
  const void *bytes;
  size_t size;
} HostBundle;

static int load(Frame *f) {
  const HostBundle *b = host_argument(f);
  if (!b->bytes) frame_error(f, "the bundle is NULL");
  frame_check(f, bundle_load(f->cx, b->bytes, b->size) >= 0);
  return 0;
}

int perilune_load_kernels(lua_State *L, const void *bundle, size_t size) {
  static const Binding binding = {"perilune_load_kernels", load, 0};
  return host_call(L, &binding, &(HostBundle){bundle, size}, 0, 0);
}
