/* The TurboJPEG interface of libjpeg-turbo. */
#ifndef PN_IO_API_TURBOJPEG_H
#define PN_IO_API_TURBOJPEG_H

#include "io/api/declare.h"

/* clang-format off */
#define TURBOJPEG_CONSTANTS(X) \
  X(TJPF_RGB, 0) X(TJPF_GRAY, 6) X(TJSAMP_444, 0) X(TJSAMP_420, 2) X(TJSAMP_GRAY, 3) \
  X(TJCS_GRAY, 2) X(TJCS_CMYK, 3) X(TJCS_YCCK, 4) X(TJFLAG_ACCURATEDCT, 4096) \
  X(TJFLAG_STOPONWARNING, 8192) X(TJFLAG_LIMITSCANS, 32768)

#define TURBOJPEG_FUNCTIONS(X) \
  X(void *, tjInitDecompress, (void)) \
  X(int, tjDecompressHeader3, \
    (void *, const unsigned char *, unsigned long, int *, int *, int *, int *)) \
  X(int, tjDecompress2, \
    (void *, const unsigned char *, unsigned long, unsigned char *, int, int, int, int, int)) \
  X(void *, tjInitCompress, (void)) \
  X(int, tjCompress2, \
    (void *, const unsigned char *, int, int, int, int, unsigned char **, unsigned long *, int, \
     int, int)) \
  X(char *, tjGetErrorStr2, (void *)) \
  X(void, tjFree, (unsigned char *)) \
  X(int, tjDestroy, (void *))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS

enum { TURBOJPEG_CONSTANTS(DECLARE_CONSTANT) };

typedef struct TurboJpeg {
  TURBOJPEG_FUNCTIONS(DECLARE_FUNCTION)
} TurboJpeg;

/* Each function of the library, or NULL if it cannot be loaded. */
const TurboJpeg *turbojpeg_library(Context *cx);

#endif
#endif
