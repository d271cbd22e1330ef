/* Loading and saving. A file that cannot be read or written gives nil and a message. */
#include <inttypes.h>
#include <strings.h>

#include "array/node.h"
#include "array/transfer.h"
#include "array/view.h"
#include "array/write.h"
#include "io/archive.h"
#include "io/error.h"
#include "lua/bind/file/format.h"
#include "ops/sparse/sparse.h"

#define GZIP ".gz"

/* Each ends with a NULL extension. */
static const FileFormat *const families[] = {array_formats, archive_formats, media_formats};

/* Want of memory raises instead, so that the call is tried again. */
static int give_failure(Frame *f) {
  if (f->cx->out_of_memory) frame_raise(f);
  luaL_pushfail(f->L);
  lua_pushstring(f->L, f->cx->message);
  return 2;
}

/* The option `format` may lack the first dot. */
static bool ends_with(const char *name, size_t length, const char *extension, bool is_option) {
  size_t n = strlen(extension);
  if (is_option && length == n - 1) return strncasecmp(name, extension + 1, length) == 0;
  return (is_option ? length == n : length >= n) &&
         strncasecmp(name + length - n, extension, n) == 0;
}

static void find_format(FileCall *call, const char *name, bool is_option) {
  size_t length = strlen(name);
  call->gzip = ends_with(name, length, GZIP, false);
  if (call->gzip) length -= strlen(GZIP);
  for (int k = 0; k < COUNT_OF(families); k++)
    for (const FileFormat *format = families[k]; format->extension; format++)
      if (ends_with(name, length, format->extension, is_option) &&
          (!call->gzip || format->may_gzip))
        call->format = format;
}

static const char *push_known_formats(lua_State *L) {
  luaL_Buffer list;
  luaL_buffinit(L, &list);
  luaL_addstring(&list, "the formats are ");
  for (int k = 0; k < COUNT_OF(families); k++)
    for (const FileFormat *format = families[k]; format->extension; format++) {
      luaL_addstring(&list, format->extension);
      luaL_addstring(&list, ", ");
    }
  luaL_addstring(&list, "and " GZIP " after .npy, .mtx or a table's");
  luaL_pushresult(&list);
  return lua_tostring(L, -1);
}

/* The options follow the path, and the format says which there may be. */
static bool begin_call(Frame *f, int index, FileCall *call) {
  lua_State *L = f->L;
  int top = lua_gettop(L);
  *call = (FileCall){.f = f, .path = check_string(f, index, "the path")};
  lua_pushliteral(L, "format");
  bool told = top > index && lua_istable(L, index + 1) && lua_rawget(L, index + 1) != LUA_TNIL;
  const char *name = told ? check_string(f, top + 1, "format") : call->path;
  find_format(call, name, told);
  if (!call->format && told)
    frame_error(f, "unknown format '%.40s'; %s", name, push_known_formats(L));
  if (!call->format)
    return fail(f->cx, "%.500s: unknown extension; name one with the option format: %s", name,
                push_known_formats(L));
  lua_settop(L, top);
  return true;
}

/* Arithmetic would wrap an integer that does not fit, but loading only moves it. */
static bool check_fits(Context *cx, const Array *x, Scalar to) {
  Scalar from = array_scalar(x);
  int64_t lowest = scalar_lowest(to).i;
  uint64_t highest = scalar_highest(to).u;
  if (scalar_lowest(from).i >= lowest && scalar_highest(from).u <= highest) return true;
  if (!(x = array_on_host(cx, x))) return false;
  const char *values = array_memory(x, 0);
  for (int64_t k = 0, count = array_count(x); k < count; k++) {
    Word w = word_load(from, values + k * scalar_size(from));
    bool negative = is_signed(from) && w.i < 0;
    if (negative ? w.i < lowest : w.u > highest)
      return fail(cx,
                  "%s%" PRIu64 " does not fit %s; give another dtype, or use :astype to wrap it",
                  negative ? "-" : "", negative ? -w.u : w.u, scalar_names[to]);
  }
  return true;
}

static bool holds_integers(const Type *t) { return !is_tuple(t) && is_integer(t->scalars[0]); }

/* An array is converted on the CPU, as its device may lack the file's type. */
static Array *convert(Context *cx, Array *x, const Type *type) {
  const Array *values = is_sparse(x) ? sparse_of(x).values : x;
  if (holds_integers(x->type) && holds_integers(type) && !check_fits(cx, values, type->scalars[0]))
    return NULL;
  Array *converted = array_convert(cx, values, type, true);
  return is_sparse(x) ? sparse_refill(cx, x, converted)
                      : array_compute(cx, converted, device_cpu(cx));
}

int push_loaded(const FileCall *call, Array *x, const char *name) {
  Context *cx = call->f->cx;
  if (call->o.dtype && call->o.dtype != x->type && !(x = convert(cx, x, call->o.dtype))) {
    if (name) entry_fail(cx, name);
    name_file(cx, call->path);
    return 0;
  }
  if (is_sparse(x)) x = is_cpu(call->device) ? x : sparse_to(cx, x, call->device);
  else if (is_cpu(call->device) || array_is_packed(x)) x = array_upload(cx, x, call->device);
  else x = array_to(cx, array_compute(cx, x, device_cpu(cx)), call->device);
  return push_array(call->f, x);
}

static void check_mapping(FileCall *call) {
  Frame *f = call->f;
  if (call->gzip) frame_error(f, "a compressed file cannot be mapped; leave out mmap");
  if (call->o.dtype)
    frame_error(f, "a mapped file keeps its type; leave out dtype, and use :astype");
  if (call->o.device && !is_cpu(call->o.device))
    frame_error(f, "a file is mapped on the CPU; leave out device, and move parts with :to");
  call->o.device = device_cpu(f->cx);
}

static int load(Frame *f) {
  FileCall call;
  if (!begin_call(f, 1, &call)) return give_failure(f);
  call.o = check_transfer_options(
      f, 2, TAKES(device) | TAKES(dtype) | TAKES(format) | call.format->loads);
  if (call.o.dtype && !is_number(call.o.dtype))
    frame_error(f, "dtype cannot be a tuple; use :astype or pn.zip on what is loaded");
  call.map = option_flag(f, &call.o, OPTION_mmap, false);
  if (call.map) check_mapping(&call);
  call.device = call.o.device ? call.o.device : device_default(f->cx);
  frame_check(f, call.device);
  int results = call.format->load(&call);
  return results ? results : give_failure(f);
}

const Array *check_saved(const FileCall *call, int index) {
  const Array *x = array_at(call->f->cx, check_array(call->f, index), call->o.device);
  frame_check(call->f, x);
  return x;
}

const Array *gather_dense(Frame *f, const Array *x) {
  x = array_on_host(f->cx, x && is_sparse(x) ? sparse_to_dense(f->cx, x) : x);
  frame_check(f, x);
  return x;
}

const Array *check_real(const FileCall *call, const Array *x) {
  if (is_half(x->type)) x = array_convert(call->f->cx, x, type_of(F32), true);
  frame_check(call->f, x);
  if (is_tuple(x->type))
    frame_error(call->f, "a %s file cannot hold %s; use .npy", call->format->extension,
                is_complex(x->type) ? "complex numbers" : "tuples");
  return x;
}

static int save(Frame *f) {
  FileCall call;
  if (!lua_istable(f->L, 1)) check_array(f, 1);
  if (!begin_call(f, 2, &call)) return give_failure(f);
  if (!call.format->save) {
    context_error(f->cx, "%.500s: a %s file can only be loaded; save a .h5 file", call.path,
                  call.format->extension);
    return give_failure(f);
  }
  call.o = check_transfer_options(f, 3, COMPUTES | TAKES(format) | call.format->saves);
  if (!call.format->save(&call)) return give_failure(f);
  lua_pushboolean(f->L, true);
  return 1;
}

const Binding file_bindings[] = {{"load", load, 0}, {"save", save, 0}, {0}};
