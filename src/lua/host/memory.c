/* Between a host's description of memory and the engine's. */
#include <stdio.h>
#include <string.h>

#include "lua/host/host.h"

_Static_assert(PERILUNE_MAX_DIMS == MAX_DIMS, "a description holds any shape");

enum { MAX_NAME = 128 };

/* The fields, each with what is left of its dotted name as the tuples are entered. */
typedef struct HostMembers {
  Frame *f;
  Memory *m;
  const perilune_Field *fields;
  int count, width; /* of fields, and of their scalars */
  char names[MAX_WIDTH][MAX_NAME];
  char *rest[MAX_WIDTH];
} HostMembers;

static const Type *check_dtype(Frame *f, const char *dtype) {
  if (!dtype) frame_error(f, "needs a dtype such as \"f32\", or the fields of a struct");
  const Type *type = type_named(dtype);
  if (type) return type;
  frame_error(
      f, "unknown dtype '%.40s'; use bool, i8 to i64, u8 to u64, f16, bf16, f32, f64, c64 or c128",
      dtype);
}

static bool is_position(const char *key) { return key[strspn(key, "0123456789")] == '\0'; }

/* Takes the next key off the names of a set of fields. */
static void split_keys(HostMembers *s, uint64_t set, char **keys) {
  for (int k = 0; k < s->count; k++) {
    if (!(set >> k & 1)) continue;
    if (!s->rest[k]) frame_error(s->f, "the field '%s' is named twice", s->fields[k].name);
    keys[k] = strsep(&s->rest[k], ".");
    if (!*keys[k]) frame_error(s->f, "the field name '%s' has an empty part", s->fields[k].name);
  }
}

static uint64_t with_key(const HostMembers *s, uint64_t set, char *const *keys, const char *key) {
  uint64_t found = 0;
  for (int k = 0; k < s->count; k++)
    if (set >> k & 1 && strcmp(keys[k], key) == 0) found |= (uint64_t)1 << k;
  return found;
}

/* The key that comes next in a tuple's order: position `n`, or else the least name. */
static const char *next_key(const HostMembers *s, uint64_t set, char *const *keys, int n) {
  char position[16];
  const char *least = keys[__builtin_ctzll(set)];
  snprintf(position, sizeof position, "%d", n);
  for (int k = 0; k < s->count; k++) {
    if (!(set >> k & 1)) continue;
    if (strcmp(keys[k], position) == 0) return keys[k];
    if (strcmp(keys[k], least) < 0) least = keys[k];
  }
  if (is_position(least))
    frame_error(s->f, "numbered fields must count from 1 with no gap, but there is '%s'", least);
  return least;
}

/* The type of a set of fields. Their offsets are set in its order, from scalar `at`. */
static const Type *read_members(HostMembers *s, uint64_t set, int at) {
  int first = __builtin_ctzll(set), count = 0;
  if (!(set & (set - 1)) && !s->rest[first]) {
    const Type *number = check_dtype(s->f, s->fields[first].dtype);
    for (int k = 0; k < number->width; k++)
      s->m->offsets[at + k] =
          (int64_t)s->fields[first].offset + (int64_t)k * scalar_size(number->scalars[k]);
    return number;
  }
  char *keys[MAX_WIDTH];
  Field fields[MAX_WIDTH];
  split_keys(s, set, keys);
  for (uint64_t part; set; set &= ~part, at += fields[count++].type->width) {
    const char *key = next_key(s, set, keys, count + 1);
    part = with_key(s, set, keys, key);
    fields[count] = (Field){is_position(key) ? NULL : key, read_members(s, part, at)};
  }
  const Type *type = type_tuple(s->f->cx, fields, count);
  frame_check(s->f, type);
  return type;
}

static void add_member(HostMembers *s, const perilune_Field *field, size_t item_size) {
  const Type *type = check_dtype(s->f, field->dtype);
  size_t size = (size_t)type_size(type);
  s->width += type->width;
  if (s->width > MAX_WIDTH)
    frame_error(s->f, "a struct has at most %d fields; end the list with {0}", MAX_WIDTH);
  if (snprintf(s->names[s->count], MAX_NAME, "%s", field->name) >= MAX_NAME)
    frame_error(s->f, "a field's name has at most %d bytes", MAX_NAME - 1);
  if (size > item_size || field->offset > item_size - size)
    frame_error(s->f,
                "the field '%s' ends past itemsize, which is %zu; set it to the struct's size",
                field->name, item_size);
  s->rest[s->count] = s->names[s->count];
  s->count++;
}

static const Type *read_type(Frame *f, const perilune_Memory *given, Memory *m) {
  if (!given->fields) return check_dtype(f, given->dtype);
  if (given->dtype) frame_error(f, "give a dtype or fields, but not both");
  HostMembers s = {.f = f, .m = m, .fields = given->fields};
  while (s.fields[s.count].name) add_member(&s, &s.fields[s.count], given->itemsize);
  if (s.count == 0) frame_error(f, "the list of fields is empty");
  return read_members(&s, UINT64_MAX >> (MAX_WIDTH - s.count), 0);
}

static void read_layout(Frame *f, const perilune_Memory *given, Memory *m) {
  bool strided = false;
  if (given->ndims < 0 || given->ndims > MAX_DIMS)
    frame_error(f, "ndims must be from 0 to %d, not %d", MAX_DIMS, given->ndims);
  if (given->ndims < MAX_DIMS && given->shape[given->ndims])
    frame_error(f, "ndims is %d, but the shape has more sizes", given->ndims);
  m->shape.rank = given->ndims;
  for (int d = 0; d < given->ndims; d++) {
    m->shape.size[d] = given->shape[d];
    strided |= (m->strides[d] = given->strides[d]) != 0;
  }
  if (!given->fields && given->itemsize && given->itemsize != (size_t)type_size(m->type))
    frame_error(f, "itemsize is %zu, which is not the size of %s; use strides to leave gaps",
                given->itemsize, given->dtype);
  if (given->fields) m->item_size = (int64_t)given->itemsize;
  else memory_interleave(m);
  if (!strided) memory_pack(m);
}

/* Members are only ever added at the end, where zero keeps the earlier meaning. */
void memory_check_size(Frame *f, const void *given, size_t size) {
  if (!given) frame_error(f, "the description is NULL");
  if (size < sizeof(perilune_Memory))
    frame_error(f, "a perilune_Memory has at least %zu bytes, not %zu", sizeof(perilune_Memory),
                size);
}

static Device *read_device(Frame *f, const char *name) {
  Device *d = name ? device_find(f->cx, name) : device_cpu(f->cx);
  frame_check(f, d);
  if (d->target.dialect == DIALECT_OPENCL) frame_error(f, "only host and CUDA memory can be lent");
  return d;
}

Memory memory_read(Frame *f, const perilune_Memory *given, size_t size) {
  memory_check_size(f, given, size);
  for (size_t at = sizeof *given; at < size; at++)
    if (((const char *)given)[at])
      frame_error(f, "the description sets a member that this release lacks; upgrade Perilune");
  Memory m = {.data = given->data, .readonly = given->readonly};
  m.type = read_type(f, given, &m);
  read_layout(f, given, &m);
  m.device = read_device(f, given->device);
  return m;
}

int64_t memory_struct(Memory *m) {
  int64_t end = 0, widest = 1;
  for (int k = 0; k < m->type->width; k++) {
    int size = scalar_size(m->type->scalars[k]);
    m->offsets[k] = round_up(end, size);
    end = m->offsets[k] + size;
    widest = max64(widest, size);
  }
  return round_up(end, widest);
}

/* Pushes the dotted name of the number that holds scalar `k`, and gives its type. */
static const Type *push_name(lua_State *L, const Type *type, int k) {
  int parts = 0;
  for (int i = 0; !is_number(type); type = type->fields[i].type, parts++) {
    for (i = 0; k >= type->fields[i].type->width; i++) k -= type->fields[i].type->width;
    const char *dot = parts ? "." : "";
    if (type->fields[i].name) lua_pushfstring(L, "%s%s", dot, type->fields[i].name);
    else lua_pushfstring(L, "%s%d", dot, i + 1);
  }
  lua_concat(L, parts);
  return type;
}

static const perilune_Field *push_fields(lua_State *L, const Memory *m) {
  int width = m->type->width;
  luaL_checkstack(L, MAX_NESTING + 2, NULL);
  perilune_Field *fields = lua_newuserdatauv(L, (size_t)(width + 1) * sizeof *fields, width);
  int count = 0;
  for (int k = 0; k < width;) {
    const Type *number = push_name(L, m->type, k);
    fields[count++] = (perilune_Field){lua_tostring(L, -1), number->name, (size_t)m->offsets[k]};
    lua_setiuservalue(L, -2, count);
    k += number->width;
  }
  fields[count] = (perilune_Field){0};
  return fields;
}

void memory_write(Frame *f, const Memory *m, perilune_Memory *to) {
  *to = (perilune_Memory){.data = m->data,
                          .ndims = m->shape.rank,
                          .itemsize = (size_t)m->item_size,
                          .readonly = m->readonly,
                          .device = m->device->id};
  for (int d = 0; d < m->shape.rank; d++) {
    to->shape[d] = m->shape.size[d];
    to->strides[d] = m->strides[d];
  }
  to->dtype = m->type->name;
  if (is_number(m->type)) lua_pushnil(f->L);
  else to->fields = push_fields(f->L, m);
}
