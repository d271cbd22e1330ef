#include "io/hdf5/netcdf.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/watch.h"
#include "io/strided.h"

#define DIMENSION_NOTE "This is a netCDF dimension but not a netCDF variable"

enum { LONGEST_TEXT = 255 };

/* What fills a variable that has no _FillValue. Bytes have none that marks a gap. */
static const double default_fills[SCALARS] = {
    [I8] = NAN,    [I16] = -32767,     [I32] = -2147483647, [I64] = -0x1p63,   [U8] = NAN,
    [U16] = 65535, [U32] = 4294967295, [U64] = 0x1p64,      [F32] = 0x1.ep122, [F64] = 0x1.ep122};

typedef struct Attribute {
  hid_t id, type;
  int64_t count; /* 0 if there is none */
  size_t size;
  int class;
} Attribute;

/* It stays open until the next release. */
static bool open_attribute(Session *s, hid_t dataset, const char *name, Attribute *a) {
  *a = (Attribute){0};
  int exists = s->h5->H5Aexists(dataset, name);
  if (exists <= 0) return session_check(s, exists);
  hid_t space;
  if ((a->id = session_hold(s, s->h5->H5Aopen(dataset, name, H5P_DEFAULT))) < 0 ||
      (a->type = session_hold(s, s->h5->H5Aget_type(a->id))) < 0 ||
      (space = session_hold(s, s->h5->H5Aget_space(a->id))) < 0)
    return false;
  a->count = s->h5->H5Sget_simple_extent_npoints(space);
  a->size = s->h5->H5Tget_size(a->type);
  a->class = s->h5->H5Tget_class(a->type);
  return true;
}

/* `text` is zeros, with room for LONGEST_TEXT. */
static bool read_text(Session *s, const Attribute *a, char *text) {
  char *own = NULL;
  if (s->h5->H5Tis_variable_str(a->type) == 0)
    return a->size <= LONGEST_TEXT && s->h5->H5Aread(a->id, a->type, text) >= 0;
  if (s->h5->H5Aread(a->id, a->type, (void *)&own) < 0 || !own) return false;
  memcpy(text, own, strnlen(own, LONGEST_TEXT));
  return s->h5->H5free_memory(own) >= 0;
}

static bool begins_with(Session *s, hid_t dataset, const char *name, const char *start) {
  char text[LONGEST_TEXT + 1] = {0};
  Attribute a;
  int mark = s->count;
  bool read = open_attribute(s, dataset, name, &a) && a.count == 1 && a.class == H5T_STRING &&
              read_text(s, &a, text);
  return session_release(s, mark, read) && strncasecmp(text, start, strlen(start)) == 0;
}

bool netcdf_is_dimension(Session *s, hid_t dataset) {
  return begins_with(s, dataset, "NAME", DIMENSION_NOTE);
}

bool netcdf_read_dimensions(Session *s, hid_t dataset, int rank, int *ids) {
  Attribute a;
  int mark = s->count;
  bool read = open_attribute(s, dataset, "_Netcdf4Coordinates", &a) && rank > 0 &&
              a.count == rank && a.class == H5T_INTEGER &&
              s->h5->H5Aread(a.id, *s->h5->H5T_STD_I32LE_g, ids) >= 0;
  for (int d = 0; read && d < rank; d++) read = ids[d] >= 0 && ids[d] < MAX_DIMENSION_IDS;
  return session_release(s, mark, read);
}

/* Reads up to `room` numbers, if the attribute is there. */
static bool read_numbers(Session *s, hid_t dataset, const char *name, Attribute *a, double *to,
                         int room) {
  Encoding e;
  if (!open_attribute(s, dataset, name, a)) return false;
  if (a->count == 0) return true;
  s->foreign =
      a->count < 0 || a->count > room || (a->class != H5T_INTEGER && a->class != H5T_FLOAT);
  if (s->foreign)
    return fail(s->cx, "its %s is not a number; give format = \"h5\" for the stored values", name);
  return hdf5_encoding(s, a->type, &e) &&
         session_check(s, s->h5->H5Aread(a->id, *s->h5->H5T_IEEE_F64LE_g, to));
}

static bool read_exactly(Session *s, const Attribute *a, Scalar stored, uint64_t *to) {
  if (a->count == 0 || (stored != I64 && stored != U64)) return true;
  hid_t type = stored == I64 ? *s->h5->H5T_STD_I64LE_g : *s->h5->H5T_STD_U64LE_g;
  return session_check(s, s->h5->H5Aread(a->id, type, to));
}

/* As the CF conventions have it, the result has the type of the scale. */
bool netcdf_read_packing(Session *s, hid_t dataset, const Type *type, Packing *p) {
  Attribute fill, missing, scale, offset;
  Scalar stored = type->scalars[0];
  if (is_tuple(type) || stored == BOOL) return true;
  p->scale = 1;
  p->gaps[0] = default_fills[stored];
  /* The default fills of the 64-bit integers, which no double holds. */
  p->exact_gaps[0] = stored == I64 ? (uint64_t)INT64_MIN + 2 : UINT64_MAX - 1;
  if (!read_numbers(s, dataset, "_FillValue", &fill, p->gaps, 1) ||
      !read_numbers(s, dataset, "missing_value", &missing, p->gaps + 1, MAX_GAPS - 1) ||
      !read_numbers(s, dataset, "scale_factor", &scale, &p->scale, 1) ||
      !read_numbers(s, dataset, "add_offset", &offset, &p->offset, 1) ||
      !read_exactly(s, &fill, stored, p->exact_gaps) ||
      !read_exactly(s, &missing, stored, p->exact_gaps + 1))
    return false;
  p->gap_count = 1 + (int)missing.count;
  for (int k = 0; k < p->gap_count && stored == F32; k++) p->gaps[k] = (float)p->gaps[k];
  p->scaled = scale.count || offset.count;
  p->single = scale.size <= 4 && offset.size <= 4 &&
              (stored == F32 || (p->scaled && scalar_size(stored) <= 2));
  p->as_unsigned = is_signed(stored) && begins_with(s, dataset, "_Unsigned", "true");
  return true;
}

/* Loops over a whole run have a constant length, which lets them be vectorised. */
enum { RUN = 512 };

typedef struct StoredRun {
  double values[RUN];
  double gaps[RUN]; /* 1 where the value is one, and else 0 */
} StoredRun;

#define WIDEN(T)                                                                                   \
  for (int64_t i = 0; i < n; i++) run->values[i] = (double)((const T *)values)[first + i];         \
  break

/* Gives how many there are from `first`, up to RUN. */
static int64_t read_run(const Packing *p, const Array *x, int64_t first, StoredRun *restrict run) {
  const void *values = array_memory(x, 0);
  int64_t n = min64(RUN, array_count(x) - first);
  switch (array_scalar(x)) {
  case I8: WIDEN(int8_t);
  case I16: WIDEN(int16_t);
  case I32: WIDEN(int32_t);
  case I64: WIDEN(int64_t);
  case U16: WIDEN(uint16_t);
  case U32: WIDEN(uint32_t);
  case U64: WIDEN(uint64_t);
  case F32: WIDEN(float);
  case F64: WIDEN(double);
  default: WIDEN(uint8_t);
  }
  for (int64_t i = n; i < RUN; i++) run->values[i] = 0;
  memset(run->gaps, 0, sizeof run->gaps);
  for (int k = 0; k < p->gap_count; k++) {
    double gap = p->gaps[k];
    bool rounded = is_integer(array_scalar(x)) && scalar_size(array_scalar(x)) == 8;
    for (int64_t i = 0; rounded && i < n; i++)
      if (run->values[i] == gap && ((const uint64_t *)values)[first + i] == p->exact_gaps[k])
        run->gaps[i] = 1;
    if (rounded) continue;
    for (int i = 0; i < RUN; i++) run->gaps[i] = run->values[i] == gap ? 1 : run->gaps[i];
  }
  return n;
}

static bool has_gap(Context *cx, const Packing *p, const Array *x) {
  StoredRun run;
  for (int64_t first = 0; first < array_count(x) && watch_turn(cx, first + RUN - 1); first += RUN) {
    for (int64_t i = 0, n = read_run(p, x, first, &run); i < n; i++)
      if (run.gaps[i] != 0) return true;
  }
  return false;
}

static bool is_rounded(const StoredRun *run) {
  for (int i = 0; i < RUN; i++)
    if (fabs(run->values[i]) > 0x1p53 && run->gaps[i] == 0) return true;
  return false;
}

#define SCALE(T)                                                                                   \
  {                                                                                                \
    T results[RUN];                                                                                \
    for (int i = 0; i < RUN; i++) results[i] = (T)run.values[i] * (T)scale + (T)offset;            \
    memcpy((T *)array_memory(to, 0) + first, results, (size_t)n * sizeof(T));                      \
  }

/* The two may be one array. Adding -0 changes no number. */
static bool unpack(Context *cx, const Packing *p, const Array *from, const Array *to) {
  Scalar stored = array_scalar(from);
  double wrap = p->as_unsigned ? ldexp(1, 8 * scalar_size(stored)) : -0.0;
  double scale = p->scaled ? p->scale : 1, offset = p->scaled ? p->offset : -0.0;
  StoredRun run;
  for (int64_t first = 0; first < array_count(from) && watch_turn(cx, first + RUN - 1);
       first += RUN) {
    int64_t n = read_run(p, from, first, &run);
    if (!is_float(stored) && !p->scaled && is_rounded(&run))
      return fail(cx, "it has gaps, and integers that f64 would round; give format = \"h5\" for "
                      "the stored values");
    for (int i = 0; i < RUN; i++) {
      double v = run.values[i] + (run.values[i] < 0 ? wrap : -0.0);
      run.values[i] = run.gaps[i] != 0 ? NAN : v;
    }
    if (p->single) SCALE(float)
    else SCALE(double)
  }
  return watch_check(cx);
}

static Strided strided_of(const Array *x) {
  Strided s = {.at = array_memory(x, 0)};
  for (int d = 0; d < x->shape.rank; d++) s.stride[d] = x->layout.stride[d] * type_size(x->type);
  return s;
}

static Array *among_gaps(Context *cx, const Array *part, const Shape *whole) {
  Array *x = array_new(cx, NULL, part->type, whole);
  if (!x || array_count(x) == 0) return x;
  Strided to = strided_of(x), from = strided_of(part);
  for (int64_t i = 0, count = array_count(x); i < count && watch_turn(cx, i); i++) {
    if (x->type == type_of(F32)) ((float *)to.at)[i] = NAN;
    else ((double *)to.at)[i] = NAN;
  }
  if (array_count(part) > 0) strided_copy(&to, &from, part->shape, (int)type_size(x->type));
  return watch_check(cx) ? x : NULL;
}

Array *netcdf_unpack(Context *cx, const Packing *p, Array *stored, const Shape *whole) {
  bool is_short = !shape_equal(&stored->shape, whole);
  if (p->gap_count <= 0) return stored;
  if (!p->scaled && !is_short && !has_gap(cx, p, stored)) {
    if (p->as_unsigned && is_signed(array_scalar(stored)))
      stored->type = stored->storage->type = type_of(array_scalar(stored) + U8 - I8);
    return watch_check(cx) ? stored : NULL;
  }
  const Type *type = type_of(p->single ? F32 : F64);
  Array *x = type == stored->type ? stored : array_new(cx, NULL, type, &stored->shape);
  if (!x || !unpack(cx, p, stored, x)) return NULL;
  return is_short ? among_gaps(cx, x, whole) : x;
}
