/* libzip, for .npz files. */
#ifndef PN_IO_API_ZIP_H
#define PN_IO_API_ZIP_H

#include "io/api/declare.h"

#include <time.h>

typedef struct zip zip_t;
typedef struct zip_file zip_file_t;
typedef struct zip_source zip_source_t;
typedef struct zip_stat zip_stat_t;
typedef struct zip_buffer_fragment zip_buffer_fragment_t;

/* clang-format off */
#define ZIP_CONSTANTS(X) \
  X(ZIP_CREATE, 1) X(ZIP_TRUNCATE, 8) X(ZIP_RDONLY, 16) X(ZIP_FL_ENC_GUESS, 0) \
  X(ZIP_CM_STORE, 0) X(ZIP_CM_DEFLATE, 8) X(ZIP_ER_MEMORY, 14) X(ZIP_ER_NOZIP, 19)

#define ZIP_STAT_FIELDS(X) \
  X(uint64_t, valid) X(const char *, name) X(uint64_t, index) X(uint64_t, size) \
  X(uint64_t, comp_size) X(time_t, mtime) X(uint32_t, crc) X(uint16_t, comp_method) \
  X(uint16_t, encryption_method) X(uint32_t, flags)

#define ZIP_FRAGMENT_FIELDS(X) X(uint8_t *, data) X(uint64_t, length)

#define ZIP_FUNCTIONS(X) \
  X(zip_t *, zip_open, (const char *, int, int *)) \
  X(int, zip_close, (zip_t *)) \
  X(void, zip_discard, (zip_t *)) \
  X(const char *, zip_strerror, (zip_t *)) \
  X(int64_t, zip_get_num_entries, (zip_t *, uint32_t)) \
  X(int, zip_stat_index, (zip_t *, uint64_t, uint32_t, zip_stat_t *)) \
  X(zip_file_t *, zip_fopen_index, (zip_t *, uint64_t, uint32_t)) \
  X(int64_t, zip_fread, (zip_file_t *, void *, uint64_t)) \
  X(const char *, zip_file_strerror, (zip_file_t *)) \
  X(int, zip_fclose, (zip_file_t *)) \
  X(zip_source_t *, zip_source_buffer_fragment, \
    (zip_t *, const zip_buffer_fragment_t *, uint64_t, int)) \
  X(void, zip_source_free, (zip_source_t *)) \
  X(int64_t, zip_file_add, (zip_t *, const char *, zip_source_t *, uint32_t)) \
  X(int, zip_set_file_compression, (zip_t *, uint64_t, int32_t, uint32_t)) \
  X(int, zip_register_cancel_callback_with_state, \
    (zip_t *, int (*)(zip_t *, void *), void (*)(void *), void *))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS

enum { ZIP_CONSTANTS(DECLARE_CONSTANT) };

struct zip_stat {
  ZIP_STAT_FIELDS(DECLARE_FIELD)
};

struct zip_buffer_fragment {
  ZIP_FRAGMENT_FIELDS(DECLARE_FIELD)
};

typedef struct Zip {
  ZIP_FUNCTIONS(DECLARE_FUNCTION)
} Zip;

/* Each function of the library, or NULL if it cannot be loaded. */
const Zip *zip_library(Context *cx);

#endif
#endif
