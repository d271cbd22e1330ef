/* Element types, as h5py has them:
   bool is an enumeration, and a complex number a struct of r and i. */
#include "io/hdf5/session.h"

/* The floats, by their size and the bias of their exponent. */
static const struct {
  size_t size, bias, exponent_bits;
  const char *type;
} floats[] = {{2, 15, 5, "f16"}, {2, 127, 8, "bf16"}, {4, 127, 8, "f32"}, {8, 1023, 11, "f64"}};

static bool refuse(Session *s, const char *kind) {
  s->foreign = true;
  return fail(s->cx, "%s elements are not supported", kind);
}

/* Passes on the status of a step that fails only for a limit, or for want of memory. */
static bool within_limits(Session *s, bool ok) {
  s->foreign |= !ok;
  return ok;
}

static const Type *number_type(const Hdf5 *h5, hid_t type, size_t size) {
  if (h5->H5Tget_class(type) == H5T_INTEGER) {
    for (Scalar t = I8; t <= U64; t++)
      if ((size_t)scalar_size(t) == size && is_signed(t) == (h5->H5Tget_sign(type) == H5T_SGN_2))
        return type_of(t);
    return NULL;
  }
  for (int k = 0; k < COUNT_OF(floats); k++)
    if (floats[k].size == size && floats[k].bias == h5->H5Tget_ebias(type))
      return type_named(floats[k].type);
  return NULL;
}

static bool read_number(Session *s, hid_t type, Encoding *e) {
  size_t size = s->h5->H5Tget_size(type);
  int order = s->h5->H5Tget_order(type);
  const Type *found = number_type(s->h5, type, size);
  if (!found || s->h5->H5Tget_precision(type) != 8 * size ||
      (order != H5T_ORDER_LE && order != H5T_ORDER_BE))
    return refuse(s, "long double, or other unusual");
  *e = encoding_packed(found, order == H5T_ORDER_BE);
  return true;
}

static bool has_two_members(const Hdf5 *h5, hid_t type, const char *first, const char *second) {
  return h5->H5Tget_nmembers(type) == 2 && h5->H5Tget_member_index(type, first) == 0 &&
         h5->H5Tget_member_index(type, second) == 1;
}

static bool read_encoding(Session *s, hid_t type, Encoding *e, int depth);

/* Takes over an id. */
static bool read_inner(Session *s, hid_t type, Encoding *e, int depth) {
  int mark = s->count;
  return session_release(s, mark,
                         session_hold(s, type) >= 0 && read_encoding(s, type, e, depth + 1));
}

static bool read_enumeration(Session *s, hid_t type, Encoding *e, int depth) {
  if (!read_inner(s, s->h5->H5Tget_super(type), e, depth)) return false;
  if (e->size == 1 && has_two_members(s->h5, type, "FALSE", "TRUE")) e->type = type_of(BOOL);
  return true;
}

static bool read_list(Session *s, hid_t type, Encoding *e, int depth) {
  hsize_t sizes[MAX_NESTING];
  int rank = s->h5->H5Tget_array_ndims(type);
  if (rank > MAX_NESTING) return refuse(s, "deeply nested");
  if (!session_check(s, s->h5->H5Tget_array_dims2(type, sizes)) ||
      !read_inner(s, s->h5->H5Tget_super(type), e, depth))
    return false;
  for (int d = rank - 1; d >= 0; d--)
    if (!within_limits(s, encoding_repeat(s->cx, e, (int64_t)sizes[d]))) return false;
  return true;
}

static bool read_member(Session *s, hid_t type, unsigned k, Members *m, int depth) {
  Encoding e;
  if (!read_inner(s, s->h5->H5Tget_member_type(type, k), &e, depth)) return false;
  char *name = s->h5->H5Tget_member_name(type, k);
  if (!name) return session_check(s, -1);
  int64_t offset = (int64_t)s->h5->H5Tget_member_offset(type, k);
  bool ok =
      *name ? within_limits(s, members_add(s->cx, m, name, &e, offset)) : refuse(s, "unnamed");
  s->h5->H5free_memory(name);
  return ok;
}

static bool read_struct(Session *s, hid_t type, Encoding *e, int depth) {
  Members m = {0};
  bool ok = true;
  for (int k = 0, count = s->h5->H5Tget_nmembers(type); ok && k < count; k++)
    ok = read_member(s, type, (unsigned)k, &m, depth);
  ok = ok && within_limits(s, members_finish(s->cx, &m, (int64_t)s->h5->H5Tget_size(type), e));
  const Type *part = m.fields[0].type;
  if (ok && has_two_members(s->h5, type, "r", "i") && part == m.fields[1].type &&
      (part == type_of(F32) || part == type_of(F64))) {
    m.all.type = type_complex(part->scalars[0]);
    m.all.size = e->size;
    *e = m.all;
  }
  members_free(&m);
  return ok;
}

static bool read_class(Session *s, hid_t type, Encoding *e, int depth) {
  switch (s->h5->H5Tget_class(type)) {
  case H5T_INTEGER:
  case H5T_FLOAT: return read_number(s, type, e);
  case H5T_ENUM: return read_enumeration(s, type, e, depth);
  case H5T_ARRAY: return read_list(s, type, e, depth);
  case H5T_COMPOUND: return read_struct(s, type, e, depth);
  case H5T_STRING: return refuse(s, "string");
  default: return refuse(s, "opaque, reference or variable-length");
  }
}

/* The library will write as many bytes as it says that an element has. */
static bool read_encoding(Session *s, hid_t type, Encoding *e, int depth) {
  if (depth > MAX_NESTING + 1) return refuse(s, "deeply nested");
  return read_class(s, type, e, depth) &&
         ((size_t)e->size == s->h5->H5Tget_size(type) || fail(s->cx, "a type is damaged"));
}

bool hdf5_encoding(Session *s, hid_t type, Encoding *e) { return read_encoding(s, type, e, 0); }

static hid_t make_scalar(Session *s, Scalar t) {
  const Hdf5 *h5 = s->h5;
  const hid_t *const ids[SCALARS] = {
      [I8] = h5->H5T_STD_I8LE_g,   [I16] = h5->H5T_STD_I16LE_g, [I32] = h5->H5T_STD_I32LE_g,
      [I64] = h5->H5T_STD_I64LE_g, [U8] = h5->H5T_STD_U8LE_g,   [U16] = h5->H5T_STD_U16LE_g,
      [U32] = h5->H5T_STD_U32LE_g, [U64] = h5->H5T_STD_U64LE_g, [F32] = h5->H5T_IEEE_F32LE_g,
      [F64] = h5->H5T_IEEE_F64LE_g};
  if (t != BOOL) return session_hold(s, h5->H5Tcopy(*ids[t]));
  hid_t id = session_hold(s, h5->H5Tenum_create(*ids[I8]));
  bool ok = id >= 0 && session_check(s, h5->H5Tenum_insert(id, "FALSE", &(int8_t){0})) &&
            session_check(s, h5->H5Tenum_insert(id, "TRUE", &(int8_t){1}));
  return ok ? id : -1;
}

static hid_t make_half(Session *s, const Type *type) {
  int k = type == type_named(floats[0].type) ? 0 : 1;
  size_t fraction = 15 - floats[k].exponent_bits;
  hid_t id = make_scalar(s, F32);
  bool ok = id >= 0 &&
            session_check(
                s, s->h5->H5Tset_fields(id, 15, fraction, floats[k].exponent_bits, 0, fraction)) &&
            session_check(s, s->h5->H5Tset_size(id, 2)) &&
            session_check(s, s->h5->H5Tset_ebias(id, floats[k].bias));
  return ok ? id : -1;
}

static hid_t make_list(Session *s, const Type *type) {
  hsize_t sizes[MAX_NESTING];
  unsigned rank = 0;
  for (; type_is_list(type); type = type->fields[0].type) sizes[rank++] = (hsize_t)type->count;
  hid_t item = hdf5_type(s, type);
  return item < 0 ? -1 : session_hold(s, s->h5->H5Tarray_create2(item, rank, sizes));
}

static hid_t make_struct(Session *s, const Type *type) {
  hid_t id = session_hold(s, s->h5->H5Tcreate(H5T_COMPOUND, (size_t)type_size(type)));
  size_t offset = 0;
  for (int k = 0, mark = s->count; id >= 0 && k < type->count; k++) {
    const Field *field = &type->fields[k];
    const char *name = !is_complex(type) ? field->name : k == 0 ? "r" : "i";
    hid_t member = hdf5_type(s, field->type);
    bool ok = member >= 0 && session_check(s, s->h5->H5Tinsert(id, name, offset, member));
    if (!session_release(s, mark, ok)) return -1;
    offset += (size_t)type_size(field->type);
  }
  return id;
}

hid_t hdf5_type(Session *s, const Type *type) {
  if (!is_tuple(type)) return make_scalar(s, type->scalars[0]);
  if (is_half(type)) return make_half(s, type);
  return type_is_list(type) ? make_list(s, type) : make_struct(s, type);
}
