/* HDF5, from version 1.10. */
#ifndef PN_IO_API_HDF5_H
#define PN_IO_API_HDF5_H

#include "io/api/declare.h"

typedef int64_t hid_t;
typedef struct H5E_error2_t H5E_error2_t;
typedef int (*H5E_auto2_t)(hid_t, void *);
typedef int (*H5E_walk2_t)(unsigned, const H5E_error2_t *, void *);
typedef int (*H5L_elink_traverse_t)(const char *, const char *, const char *, const char *,
                                    unsigned *, hid_t, void *);

/* clang-format off */
#define HDF5_CONSTANTS(X) \
  X(H5P_DEFAULT, 0) X(H5E_DEFAULT, 0) X(H5S_ALL, 0) X(H5F_ACC_RDONLY, 0) X(H5F_ACC_TRUNC, 2) \
  X(H5F_SCOPE_GLOBAL, 1) X(H5E_WALK_UPWARD, 0) X(H5I_DATASET, 5) X(H5L_TYPE_HARD, 0) \
  X(H5_INDEX_NAME, 0) X(H5_ITER_INC, 0) X(H5S_NULL, 2) X(H5S_SELECT_SET, 0) \
  X(H5D_CHUNKED, 2) X(H5D_VIRTUAL, 3) X(H5T_INTEGER, 0) X(H5T_FLOAT, 1) X(H5T_STRING, 3) \
  X(H5T_COMPOUND, 6) X(H5T_ENUM, 8) X(H5T_ARRAY, 10) X(H5T_ORDER_LE, 0) X(H5T_ORDER_BE, 1) \
  X(H5T_SGN_2, 1) X(H5T_CSET_UTF8, 1)

#define HDF5_ERROR_FIELDS(X) \
  X(hid_t, cls_id) X(hid_t, maj_num) X(hid_t, min_num) X(unsigned, line) \
  X(const char *, func_name) X(const char *, file_name) X(const char *, desc)

/* They are set by H5open. */
#define HDF5_VARIABLES(X) \
  X(H5T_STD_I8LE_g) X(H5T_STD_I16LE_g) X(H5T_STD_I32LE_g) X(H5T_STD_I64LE_g) \
  X(H5T_STD_U8LE_g) X(H5T_STD_U16LE_g) X(H5T_STD_U32LE_g) X(H5T_STD_U64LE_g) \
  X(H5T_IEEE_F32LE_g) X(H5T_IEEE_F64LE_g) X(H5P_CLS_LINK_ACCESS_ID_g) X(H5P_CLS_LINK_CREATE_ID_g)

#define HDF5_FUNCTIONS(X) \
  X(int, H5open, (void)) \
  X(int, H5free_memory, (void *)) \
  X(int, H5Eget_auto2, (hid_t, H5E_auto2_t *, void **)) \
  X(int, H5Eset_auto2, (hid_t, H5E_auto2_t, void *)) \
  X(int, H5Ewalk2, (hid_t, unsigned, H5E_walk2_t, void *)) \
  X(int, H5Idec_ref, (hid_t)) \
  X(int, H5Iget_type, (hid_t)) \
  X(hid_t, H5Fopen, (const char *, unsigned, hid_t)) \
  X(hid_t, H5Fcreate, (const char *, unsigned, hid_t, hid_t)) \
  X(int, H5Fflush, (hid_t, unsigned)) \
  X(int, H5Fget_filesize, (hid_t, hsize_t *)) \
  X(hid_t, H5Oopen, (hid_t, const char *, hid_t)) \
  X(hid_t, H5Pcreate, (hid_t)) \
  X(int, H5Pset_elink_cb, (hid_t, H5L_elink_traverse_t, void *)) \
  X(int, H5Pset_create_intermediate_group, (hid_t, unsigned)) \
  X(int, H5Pset_char_encoding, (hid_t, int)) \
  X(int, H5Pget_layout, (hid_t)) \
  X(int, H5Pget_external_count, (hid_t)) \
  X(int, H5Pget_chunk, (hid_t, int, hsize_t *)) \
  X(hid_t, H5Dcreate2, (hid_t, const char *, hid_t, hid_t, hid_t, hid_t, hid_t)) \
  X(hid_t, H5Dget_type, (hid_t)) \
  X(hid_t, H5Dget_space, (hid_t)) \
  X(hid_t, H5Dget_create_plist, (hid_t)) \
  X(haddr_t, H5Dget_offset, (hid_t)) \
  X(hsize_t, H5Dget_storage_size, (hid_t)) \
  X(int, H5Dread, (hid_t, hid_t, hid_t, hid_t, hid_t, void *)) \
  X(int, H5Dwrite, (hid_t, hid_t, hid_t, hid_t, hid_t, const void *)) \
  X(hid_t, H5Screate_simple, (int, const hsize_t *, const hsize_t *)) \
  X(int, H5Sget_simple_extent_type, (hid_t)) \
  X(int, H5Sget_simple_extent_ndims, (hid_t)) \
  X(int, H5Sget_simple_extent_dims, (hid_t, hsize_t *, hsize_t *)) \
  X(hssize_t, H5Sget_simple_extent_npoints, (hid_t)) \
  X(int, H5Sselect_hyperslab, \
    (hid_t, int, const hsize_t *, const hsize_t *, const hsize_t *, const hsize_t *)) \
  X(int, H5Aexists, (hid_t, const char *)) \
  X(hid_t, H5Aopen, (hid_t, const char *, hid_t)) \
  X(hid_t, H5Aget_type, (hid_t)) \
  X(hid_t, H5Aget_space, (hid_t)) \
  X(int, H5Aread, (hid_t, hid_t, void *)) \
  X(int, H5Tget_class, (hid_t)) \
  X(size_t, H5Tget_size, (hid_t)) \
  X(size_t, H5Tget_precision, (hid_t)) \
  X(size_t, H5Tget_ebias, (hid_t)) \
  X(int, H5Tget_order, (hid_t)) \
  X(int, H5Tget_sign, (hid_t)) \
  X(hid_t, H5Tget_super, (hid_t)) \
  X(int, H5Tis_variable_str, (hid_t)) \
  X(int, H5Tget_nmembers, (hid_t)) \
  X(char *, H5Tget_member_name, (hid_t, unsigned)) \
  X(size_t, H5Tget_member_offset, (hid_t, unsigned)) \
  X(hid_t, H5Tget_member_type, (hid_t, unsigned)) \
  X(int, H5Tget_member_index, (hid_t, const char *)) \
  X(int, H5Tget_array_ndims, (hid_t)) \
  X(int, H5Tget_array_dims2, (hid_t, hsize_t *)) \
  X(hid_t, H5Tcopy, (hid_t)) \
  X(hid_t, H5Tcreate, (int, size_t)) \
  X(int, H5Tinsert, (hid_t, const char *, size_t, hid_t)) \
  X(hid_t, H5Tarray_create2, (hid_t, unsigned, const hsize_t *)) \
  X(hid_t, H5Tenum_create, (hid_t)) \
  X(int, H5Tenum_insert, (hid_t, const char *, const void *)) \
  X(int, H5Tset_fields, (hid_t, size_t, size_t, size_t, size_t, size_t)) \
  X(int, H5Tset_size, (hid_t, size_t)) \
  X(int, H5Tset_ebias, (hid_t, size_t))

/* From 1.12 it is H5Lvisit2. The struct that it passes on has changed, but for its first field. */
#define HDF5_VISIT(X, name) \
  X(int, name, (hid_t, int, int, int (*)(hid_t, const char *, const H5L_info_t *, void *), void *))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS

typedef uint64_t hsize_t, haddr_t;
typedef int64_t hssize_t;

typedef struct H5L_info_t {
  int type;
} H5L_info_t;

enum { HDF5_CONSTANTS(DECLARE_CONSTANT) };

struct H5E_error2_t {
  HDF5_ERROR_FIELDS(DECLARE_FIELD)
};

#define DECLARE_VARIABLE(name) const hid_t *name;
typedef struct Hdf5 {
  HDF5_FUNCTIONS(DECLARE_FUNCTION)
  HDF5_VISIT(DECLARE_FUNCTION, H5Lvisit)
  HDF5_VISIT(DECLARE_FUNCTION, H5Lvisit2)
  HDF5_VARIABLES(DECLARE_VARIABLE)
} Hdf5;

/* Each function of the library, or NULL if it cannot be loaded. */
const Hdf5 *hdf5_library(Context *cx);

#endif
#endif
