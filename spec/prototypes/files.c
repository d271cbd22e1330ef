/* Compiles, with -fsyntax-only -Isrc -Werror and pkg-config's flags for hdf5, only if src/io/api/
   agrees with the libraries. */
#include <hdf5.h>
#include <jansson.h>
#include <sndfile.h>
#include <stddef.h>
#include <turbojpeg.h>
#include <zip.h>
#include <zlib.h>

#include "agree.h"
#include "io/api/hdf5.h"
#include "io/api/jansson.h"
#include "io/api/sndfile.h"
#include "io/api/turbojpeg.h"
#include "io/api/zip.h"
#include "io/api/zlib.h"

/* These make HDF5's constants into calls that start the library. */
#undef H5CHECK
#undef H5OPEN
#define H5CHECK
#define H5OPEN

#define SAME_VARIABLE(name) SAME_FUNCTION(hid_t, name, )
#define SAME_FIELD(type, name)                                                                     \
  _Static_assert(offsetof(Ours, name) == offsetof(Theirs, name) &&                                 \
                     __builtin_types_compatible_p(type, __typeof__(((Theirs *)0)->name)),          \
                 #name);
#define SAME_STRUCT(name, FIELDS)                                                                  \
  void check_##name(void) {                                                                        \
    typedef name Theirs;                                                                           \
    typedef struct {                                                                               \
      FIELDS(DECLARE_FIELD)                                                                        \
    } Ours;                                                                                        \
    _Static_assert(sizeof(Ours) == sizeof(Theirs), #name);                                         \
    FIELDS(SAME_FIELD)                                                                             \
  }

ZLIB_CONSTANTS(SAME_CONSTANT)
ZLIB_FUNCTIONS(SAME_FUNCTION)

ZIP_CONSTANTS(SAME_CONSTANT)
ZIP_FUNCTIONS(SAME_FUNCTION)
SAME_STRUCT(zip_stat_t, ZIP_STAT_FIELDS)
SAME_STRUCT(zip_buffer_fragment_t, ZIP_FRAGMENT_FIELDS)

JANSSON_CONSTANTS(SAME_CONSTANT)
JANSSON_FUNCTIONS(SAME_FUNCTION)
SAME_STRUCT(json_t, JSON_FIELDS)
SAME_STRUCT(json_error_t, JSON_ERROR_FIELDS)

SNDFILE_CONSTANTS(SAME_CONSTANT)
SNDFILE_FUNCTIONS(SAME_FUNCTION)
SAME_STRUCT(SF_INFO, SF_INFO_FIELDS)
SAME_STRUCT(SF_VIRTUAL_IO, SF_VIRTUAL_IO_FIELDS)

TURBOJPEG_CONSTANTS(SAME_CONSTANT)
TURBOJPEG_FUNCTIONS(SAME_FUNCTION)

HDF5_CONSTANTS(SAME_CONSTANT)
HDF5_FUNCTIONS(SAME_FUNCTION)
HDF5_VARIABLES(SAME_VARIABLE)
HDF5_VISIT(SAME_FUNCTION, H5Lvisit)
SAME_STRUCT(H5E_error2_t, HDF5_ERROR_FIELDS)
_Static_assert(sizeof(hsize_t) == 8 && sizeof(hssize_t) == 8 && sizeof(haddr_t) == 8, "hsize_t");
_Static_assert(offsetof(H5L_info_t, type) == 0 && sizeof(H5L_type_t) == sizeof(int), "H5L_info_t");
