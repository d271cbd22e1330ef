/* Jansson, for the headers of .safetensors files. */
#ifndef PN_IO_API_JANSSON_H
#define PN_IO_API_JANSSON_H

#include "io/api/declare.h"

typedef struct json_t json_t;
typedef struct json_error_t json_error_t;

/* clang-format off */
#define JANSSON_CONSTANTS(X) \
  X(JSON_OBJECT, 0) X(JSON_ARRAY, 1) X(JSON_INTEGER, 3) X(JSON_REJECT_DUPLICATES, 1) \
  X(JSON_COMPACT, 0x20)

#define JSON_FIELDS(X) X(unsigned, type) X(volatile size_t, refcount)

#define JSON_ERROR_FIELDS(X) \
  X(int, line) X(int, column) X(int, position) X(char[80], source) X(char[160], text)

#define JANSSON_FUNCTIONS(X) \
  X(json_t *, json_loadb, (const char *, size_t, size_t, json_error_t *)) \
  X(void, json_delete, (json_t *)) \
  X(json_t *, json_object_get, (const json_t *, const char *)) \
  X(void *, json_object_iter, (json_t *)) \
  X(void *, json_object_iter_next, (json_t *, void *)) \
  X(const char *, json_object_iter_key, (void *)) \
  X(json_t *, json_object_iter_value, (void *)) \
  X(size_t, json_array_size, (const json_t *)) \
  X(json_t *, json_array_get, (const json_t *, size_t)) \
  X(const char *, json_string_value, (const json_t *)) \
  X(long long, json_integer_value, (const json_t *)) \
  X(json_t *, json_object, (void)) \
  X(json_t *, json_array, (void)) \
  X(json_t *, json_integer, (long long)) \
  X(json_t *, json_pack, (const char *, ...)) \
  X(int, json_array_append_new, (json_t *, json_t *)) \
  X(int, json_object_set_new, (json_t *, const char *, json_t *)) \
  X(size_t, json_dumpb, (const json_t *, char *, size_t, size_t))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS

enum { JANSSON_CONSTANTS(DECLARE_CONSTANT) };

struct json_t {
  JSON_FIELDS(DECLARE_FIELD)
};

struct json_error_t {
  JSON_ERROR_FIELDS(DECLARE_FIELD)
};

typedef struct Jansson {
  JANSSON_FUNCTIONS(DECLARE_FUNCTION)
} Jansson;

/* Each function of the library, or NULL if it cannot be loaded. */
const Jansson *jansson_library(Context *cx);

#endif
#endif
