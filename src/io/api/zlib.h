/* zlib, for .gz files. */
#ifndef PN_IO_API_ZLIB_H
#define PN_IO_API_ZLIB_H

#include "io/api/declare.h"

typedef struct gzFile_s *gzFile;

/* clang-format off */
#define ZLIB_CONSTANTS(X) X(Z_OK, 0) X(Z_ERRNO, -1) X(Z_MEM_ERROR, -4) X(Z_BUF_ERROR, -5)

#define ZLIB_FUNCTIONS(X) \
  X(gzFile, gzdopen, (int, const char *)) \
  X(int, gzbuffer, (gzFile, unsigned)) \
  X(int, gzread, (gzFile, void *, unsigned)) \
  X(int, gzwrite, (gzFile, const void *, unsigned)) \
  X(int, gzrewind, (gzFile)) \
  X(const char *, gzerror, (gzFile, int *)) \
  X(int, gzclose, (gzFile))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS

enum { ZLIB_CONSTANTS(DECLARE_CONSTANT) };

typedef struct Zlib {
  ZLIB_FUNCTIONS(DECLARE_FUNCTION)
} Zlib;

/* Each function of the library, or NULL if it cannot be loaded. */
const Zlib *zlib_library(Context *cx);

#endif
#endif
