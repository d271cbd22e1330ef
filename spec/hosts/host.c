/*
** A host whose every move is made by a spec: the module `host` offers perilune.h to Lua. Addresses
** are integers. A call that fails raises the message that it was given.
*/
#include <dlfcn.h>
#include <lauxlib.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "array/dlpack.h"
#include "device/cuda_api.h"
#include "perilune.h"

enum { MOST = 80 }; /* entries in a list, which is more than Perilune takes */

static Cuda cu;
static CUcontext context;
static CUstream stream;
static int deletions;

static void *address_at(lua_State *L, int index) {
  return (void *)(intptr_t)luaL_checkinteger(L, index);
}

static int push_address(lua_State *L, const void *p) {
  lua_pushinteger(L, (intptr_t)p);
  return 1;
}

static void check(lua_State *L, int status) {
  if (status != LUA_OK) lua_error(L);
}

static void check_cuda(lua_State *L, unsigned status) {
  if (status) luaL_error(L, "CUDA error %d", (int)status);
}

/* Like any user of CUDA's runtime, it works in the primary context, on a stream of its own. */
static void open_cuda(lua_State *L) {
  const char *path = getenv("PERILUNE_CUDA_LIBRARY");
  void *library = dlopen(path && *path ? path : "libcuda.so.1", RTLD_NOW);
  CUdevice device;
  if (!library) luaL_error(L, "%s", dlerror());
#define X(result, name, parameters) *(void **)&cu.name = dlsym(library, #name);
  CUDA_FUNCTIONS(X)
#undef X
  check_cuda(L, cu.cuInit(0));
  check_cuda(L, cu.cuDeviceGet(&device, 0));
  check_cuda(L, cu.cuDevicePrimaryCtxRetain(&context, device));
}

/* Whether the device named at `index` is CUDA's, which leave_cuda must then follow. */
static int enter_cuda(lua_State *L, int index) {
  if (strcmp(luaL_optstring(L, index, "cpu"), "cpu") == 0) return 0;
  if (!context) open_cuda(L);
  check_cuda(L, cu.cuCtxPushCurrent_v2(context));
  if (!stream) check_cuda(L, cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return 1;
}

static void leave_cuda(lua_State *L, unsigned status) {
  if (!status) status = cu.cuStreamSynchronize(stream);
  cu.cuCtxPopCurrent_v2(&(CUcontext){NULL});
  check_cuda(L, status);
}

static int allocate(lua_State *L) {
  size_t bytes = (size_t)luaL_checkinteger(L, 1);
  CUdeviceptr pointer = 0;
  if (!enter_cuda(L, 2)) return push_address(L, malloc(bytes)); /* NOLINT: a spec frees it */
  leave_cuda(L, cu.cuMemAlloc_v2(&pointer, bytes));
  return push_address(L, (void *)(uintptr_t)pointer);
}

static int deallocate(lua_State *L) {
  if (enter_cuda(L, 2)) leave_cuda(L, cu.cuMemFree_v2((uintptr_t)address_at(L, 1)));
  else free(address_at(L, 1));
  return 0;
}

static int poke(lua_State *L) {
  size_t n;
  const char *bytes = luaL_checklstring(L, 2, &n);
  void *to = address_at(L, 1);
  if (enter_cuda(L, 3)) leave_cuda(L, cu.cuMemcpyHtoDAsync_v2((uintptr_t)to, bytes, n, stream));
  else memcpy(to, bytes, n);
  return 0;
}

/* The same on CUDA, but it only queues the copy. */
static int queue_poke(lua_State *L) {
  size_t n;
  const char *bytes = luaL_checklstring(L, 2, &n);
  if (!enter_cuda(L, 3)) return poke(L);
  unsigned status = cu.cuMemcpyHtoDAsync_v2((uintptr_t)address_at(L, 1), bytes, n, stream);
  cu.cuCtxPopCurrent_v2(&(CUcontext){NULL});
  check_cuda(L, status);
  return 0;
}

static int peek(lua_State *L) {
  size_t n = (size_t)luaL_checkinteger(L, 2);
  const void *from = address_at(L, 1);
  lua_settop(L, 3);
  char *bytes = lua_newuserdatauv(L, n, 0);
  if (enter_cuda(L, 3)) leave_cuda(L, cu.cuMemcpyDtoHAsync_v2(bytes, (uintptr_t)from, n, stream));
  else memcpy(bytes, from, n);
  lua_pushlstring(L, bytes, n);
  return 1;
}

/* These read a field of the first argument, and leave it on the stack. */
static lua_Integer integer(lua_State *L, const char *name, lua_Integer otherwise) {
  return lua_getfield(L, 1, name) == LUA_TNIL ? otherwise : lua_tointeger(L, -1);
}

static const char *string(lua_State *L, const char *name) {
  lua_getfield(L, 1, name);
  return lua_tostring(L, -1);
}

static int list(lua_State *L, const char *name, int64_t *to, int room) {
  int n = lua_getfield(L, 1, name) == LUA_TTABLE ? (int)luaL_len(L, -1) : 0;
  for (int k = 0; k < n && k < room; k++, lua_pop(L, 1))
    lua_geti(L, -1, k + 1), to[k] = lua_tointeger(L, -1);
  return n;
}

static const perilune_Field *read_fields(lua_State *L, perilune_Field *to) {
  if (lua_getfield(L, 1, "fields") == LUA_TNIL) return NULL;
  for (int k = 0; k < MOST && lua_geti(L, -1, k + 1) == LUA_TTABLE; k++, lua_pop(L, 4)) {
    for (int i = 1; i <= 3; i++) lua_geti(L, -i, i);
    to[k] =
        (perilune_Field){lua_tostring(L, -3), lua_tostring(L, -2), (size_t)lua_tointeger(L, -1)};
  }
  return to;
}

/* `later` stands for a member that a later release adds. */
static int lend(lua_State *L) {
  perilune_Field fields[MOST + 1] = {{0}};
  struct {
    perilune_Memory m;
    int64_t later;
  } next = {.later = integer(L, "later", 0)};
  perilune_Memory *m = &next.m;
  m->data = (void *)(intptr_t)integer(L, "data", 0);
  m->dtype = string(L, "dtype");
  m->device = string(L, "device");
  m->ndims = (int)integer(L, "ndims", list(L, "shape", m->shape, PERILUNE_MAX_DIMS));
  m->itemsize = (size_t)integer(L, "itemsize", 0);
  m->fields = read_fields(L, fields);
  lua_getfield(L, 1, "readonly");
  m->readonly = lua_toboolean(L, -1);
  list(L, "strides", m->strides, PERILUNE_MAX_DIMS);
  check(L, perilune_lend_(L, m, (size_t)integer(L, "size", sizeof next)));
  return 1;
}

static int revoke_loans(lua_State *L) {
  lua_pushinteger(L, perilune_revoke(L, address_at(L, 1)));
  return 1;
}

static void set_integer(lua_State *L, const char *name, lua_Integer v) {
  lua_pushinteger(L, v);
  lua_setfield(L, -2, name);
}

static void set_string(lua_State *L, const char *name, const char *v) {
  lua_pushstring(L, v);
  lua_setfield(L, -2, name);
}

static void set_list(lua_State *L, const char *name, const int64_t *v, int n) {
  lua_newtable(L);
  for (int k = 0; k < n; k++) lua_pushinteger(L, v[k]), lua_rawseti(L, -2, k + 1);
  lua_setfield(L, -2, name);
}

static void set_fields(lua_State *L, const perilune_Field *fields) {
  lua_newtable(L);
  for (int k = 0; fields[k].name; k++) {
    lua_pushfstring(L, "%s %s %d", fields[k].name, fields[k].dtype, (int)fields[k].offset);
    lua_rawseti(L, -2, k + 1);
  }
  lua_setfield(L, -2, "fields");
}

/* Takes an array and letters for the flags. Gives the description as a table. */
static int acquire(lua_State *L) {
  const char *letters = luaL_optstring(L, 2, "");
  int flags = (strchr(letters, 'w') ? PERILUNE_WRITE : PERILUNE_READ) |
              (strchr(letters, 'p') ? PERILUNE_PACKED : 0) |
              (strchr(letters, 'd') ? PERILUNE_DEVICE : 0) | (strchr(letters, '?') ? 1 << 20 : 0);
  lua_newtable(L);
  perilune_Memory *m = lua_newuserdatauv(L, sizeof *m, 0);
  lua_setfield(L, -2, "memory");
  check(L, perilune_acquire(L, 1, flags, m));
  set_integer(L, "data", (intptr_t)m->data);
  set_integer(L, "itemsize", (lua_Integer)m->itemsize);
  set_string(L, "dtype", m->dtype);
  set_string(L, "device", m->device);
  set_list(L, "shape", m->shape, m->ndims);
  set_list(L, "strides", m->strides, m->ndims);
  if (m->fields) set_fields(L, m->fields);
  return 1;
}

static int release(lua_State *L) {
  lua_getfield(L, 1, "memory");
  check(L, perilune_release(L, lua_touserdata(L, -1)));
  return 0;
}

typedef struct Tensor {
  DLManagedTensor managed;
  int64_t shape[MOST], strides[MOST];
} Tensor;

static void count_deletion(DLManagedTensor *tensor) {
  deletions++;
  free(tensor);
}

/* Gives the address of a new tensor. */
static int make_tensor(lua_State *L) {
  Tensor *t = calloc(1, sizeof *t);
  t->managed.deleter = count_deletion;
  t->managed.dl_tensor = (DLTensor){
      .data = (void *)(intptr_t)integer(L, "data", 0),
      .device = {(DLDeviceType)integer(L, "device_type", kDLCPU), (int)integer(L, "device_id", 0)},
      .ndim = list(L, "shape", t->shape, MOST),
      .dtype = {(uint8_t)integer(L, "code", kDLFloat), (uint8_t)integer(L, "bits", 64),
                (uint16_t)integer(L, "lanes", 1)},
      .shape = t->shape,
      .strides = list(L, "strides", t->strides, MOST) ? t->strides : NULL,
      .byte_offset = (uint64_t)integer(L, "byte_offset", 0)};
  return push_address(L, t);
}

static int read_tensor(lua_State *L) {
  const DLTensor *t = address_at(L, 1);
  lua_newtable(L);
  set_integer(L, "data", (intptr_t)t->data + (lua_Integer)t->byte_offset);
  set_integer(L, "device_type", t->device.device_type);
  set_integer(L, "device_id", t->device.device_id);
  set_integer(L, "code", t->dtype.code);
  set_integer(L, "bits", t->dtype.bits);
  set_integer(L, "lanes", t->dtype.lanes);
  set_list(L, "shape", t->shape, t->ndim);
  set_list(L, "strides", t->strides, t->ndim);
  return 1;
}

static void *run_deleter(void *tensor) {
  ((DLManagedTensor *)tensor)->deleter(tensor);
  return NULL;
}

/* On another thread, as a consumer may. */
static int delete_tensor(lua_State *L) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_deleter, address_at(L, 1))) luaL_error(L, "no thread");
  pthread_join(thread, NULL);
  return 0;
}

static int count_deletions(lua_State *L) {
  lua_pushinteger(L, deletions);
  return 1;
}

static int from_dlpack(lua_State *L) {
  check(L, perilune_from_dlpack(L, address_at(L, 1)));
  return 1;
}

static int to_dlpack(lua_State *L) {
  DLManagedTensor *tensor;
  check(L, perilune_to_dlpack(L, 1, &tensor));
  return push_address(L, tensor);
}

static void delete_versioned(DLManagedTensorVersioned *tensor) {
  count_deletion(tensor->manager_ctx);
  free(tensor);
}

/* Takes a tensor, a major version and flags. It deletes a tensor that is refused. */
static int from_versioned(lua_State *L) {
  DLManagedTensor *plain = address_at(L, 1);
  DLManagedTensorVersioned *t = malloc(sizeof *t);
  *t = (DLManagedTensorVersioned){{(uint32_t)lua_tointeger(L, 2), 3},
                                  plain,
                                  delete_versioned,
                                  (uint64_t)lua_tointeger(L, 3),
                                  plain->dl_tensor};
  int status = perilune_from_dlpack_versioned(L, t);
  if (status != LUA_OK) t->deleter(t);
  check(L, status);
  return 1;
}

/* Exports an array and imports it again. Gives that, and the tensor's version, flags and data. */
static int through_versioned(lua_State *L) {
  DLManagedTensorVersioned *t;
  check(L, perilune_to_dlpack_versioned(L, 1, &t));
  check(L, perilune_from_dlpack_versioned(L, t));
  lua_pushinteger(L, t->version.major);
  lua_pushinteger(L, (lua_Integer)t->flags);
  return 3 + push_address(L, t->dl_tensor.data);
}

static int limit(lua_State *L) {
  static const char *const names[] = {"memory",  "threads", "files", "compiler",
                                      "devices", "unknown", NULL};
  static const int codes[] = {PERILUNE_MEMORY,   PERILUNE_THREADS, PERILUNE_FILES,
                              PERILUNE_COMPILER, PERILUNE_DEVICES, 99};
  check(L, perilune_limit(L, codes[luaL_checkoption(L, 1, NULL, names)], luaL_checkinteger(L, 2)));
  return 0;
}

int luaopen_host(lua_State *L) {
  static const luaL_Reg functions[] = {{"allocate", allocate},
                                       {"free", deallocate},
                                       {"poke", poke},
                                       {"queue_poke", queue_poke},
                                       {"peek", peek},
                                       {"lend", lend},
                                       {"revoke", revoke_loans},
                                       {"acquire", acquire},
                                       {"release", release},
                                       {"tensor", make_tensor},
                                       {"describe", read_tensor},
                                       {"delete", delete_tensor},
                                       {"deletions", count_deletions},
                                       {"from_dlpack", from_dlpack},
                                       {"to_dlpack", to_dlpack},
                                       {"from_versioned", from_versioned},
                                       {"through_versioned", through_versioned},
                                       {"limit", limit},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
