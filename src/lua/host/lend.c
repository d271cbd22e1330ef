/* Lending and revoking, and DLPack. */
#include "array/protect.h"
#include "array/tensor.h"
#include "lua/host/host.h"

typedef struct Offer {
  const perilune_Memory *memory;
  size_t size;
} Offer;

static int lend(Frame *f) {
  const Offer *offer = host_argument(f);
  Memory m = memory_read(f, offer->memory, offer->size);
  const Array *x = loan_new(f->cx, &m);
  if (x) x->storage->loan->lent_as = m.data;
  return push_array(f, x);
}

int perilune_lend_(lua_State *L, const perilune_Memory *memory, size_t size) {
  static const Binding binding = {"perilune_lend", lend, 0};
  return host_call(L, &binding, &(Offer){memory, size}, 0, 1);
}

static Loan *next_lent_as(Loan *loan, const void *data) {
  while (loan && loan->lent_as != data) loan = loan->next;
  return loan;
}

static int protect_values(Frame *f) {
  const void *data = host_argument(f);
  for (Loan *loan = loans_at(f->cx, data); (loan = next_lent_as(loan, data)); loan = loan->next)
    frame_check(f, protect_all(f->cx, loan->storage));
  return 0;
}

/* The host is about to free the memory, so nothing may stop this: values that got no copy raise. */
int perilune_revoke(lua_State *L, const void *data) {
  static const Binding binding = {"perilune_revoke", protect_values, 0};
  Engine *e = engine_of(L);
  int count = 0;
  if (!e || !e->open || !data) return 0;
  if (host_finish(L, &binding, (void *)data) != LUA_OK) lua_pop(L, 1);
  for (Loan *loan = next_lent_as(loans_at(&e->cx, data), data), *next; loan; loan = next, count++) {
    next = next_lent_as(loan->next, data);
    loan_revoke(&e->cx, loan);
  }
  return count;
}

static int import(Frame *f) {
  return push_array(f, tensor_import(f->cx, *(Tensor *)host_argument(f)));
}

static int from_dlpack(lua_State *L, const Binding *binding, Tensor tensor) {
  int status = host_call(L, binding, &tensor, 0, 1);
  if (status == LUA_OK) tensor_adopt(lua_touserdata(L, -1), tensor);
  return status;
}

int perilune_from_dlpack(lua_State *L, struct DLManagedTensor *tensor) {
  static const Binding binding = {"perilune_from_dlpack", import, 0};
  return from_dlpack(L, &binding, (Tensor){tensor, false});
}

int perilune_from_dlpack_versioned(lua_State *L, struct DLManagedTensorVersioned *tensor) {
  static const Binding binding = {"perilune_from_dlpack_versioned", import, 0};
  return from_dlpack(L, &binding, (Tensor){tensor, true});
}

static int export(Frame *f) {
  Tensor *tensor = host_argument(f);
  if (!tensor) frame_error(f, "the place for the tensor is NULL");
  tensor->managed = tensor_export(f->cx, host_array(f), tensor->versioned);
  frame_check(f, tensor->managed);
  return 0;
}

int perilune_to_dlpack(lua_State *L, int index, struct DLManagedTensor **tensor) {
  static const Binding binding = {"perilune_to_dlpack", export, 0};
  Tensor made = {NULL, false};
  int status = host_call(L, &binding, tensor ? &made : NULL, index, 0);
  if (tensor) *tensor = made.managed;
  return status;
}

int perilune_to_dlpack_versioned(lua_State *L, int index,
                                 struct DLManagedTensorVersioned **tensor) {
  static const Binding binding = {"perilune_to_dlpack_versioned", export, 0};
  Tensor made = {NULL, true};
  int status = host_call(L, &binding, tensor ? &made : NULL, index, 0);
  if (tensor) *tensor = made.managed;
  return status;
}
