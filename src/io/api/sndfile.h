/* libsndfile, for sound. */
#ifndef PN_IO_API_SNDFILE_H
#define PN_IO_API_SNDFILE_H

#include "io/api/declare.h"

typedef struct SF_INFO SF_INFO;
typedef struct SF_VIRTUAL_IO SF_VIRTUAL_IO;

/* clang-format off */
#define SNDFILE_CONSTANTS(X) \
  X(SFM_READ, 0x10) X(SFM_WRITE, 0x20) X(SF_FORMAT_WAV, 0x10000) X(SF_FORMAT_RF64, 0x220000) \
  X(SF_FORMAT_FLAC, 0x170000) X(SF_FORMAT_OGG, 0x200000) X(SF_FORMAT_TYPEMASK, 0xfff0000) \
  X(SF_FORMAT_PCM_16, 2) X(SF_FORMAT_PCM_24, 3) X(SF_FORMAT_FLOAT, 6) X(SF_FORMAT_VORBIS, 0x60) \
  X(SFC_SET_ADD_PEAK_CHUNK, 0x1050)

#define SF_INFO_FIELDS(X) \
  X(int64_t, frames) X(int, samplerate) X(int, channels) X(int, format) X(int, sections) \
  X(int, seekable)

#define SF_VIRTUAL_IO_FIELDS(X) \
  X(int64_t (*)(void *), get_filelen) \
  X(int64_t (*)(int64_t, int, void *), seek) \
  X(int64_t (*)(void *, int64_t, void *), read) \
  X(int64_t (*)(const void *, int64_t, void *), write) \
  X(int64_t (*)(void *), tell)

#define SNDFILE_FUNCTIONS(X) \
  X(SNDFILE *, sf_open_virtual, (SF_VIRTUAL_IO *, int, SF_INFO *, void *)) \
  X(int, sf_close, (SNDFILE *)) \
  X(int, sf_error, (SNDFILE *)) \
  X(const char *, sf_strerror, (SNDFILE *)) \
  X(int, sf_command, (SNDFILE *, int, void *, int)) \
  X(int64_t, sf_seek, (SNDFILE *, int64_t, int)) \
  X(int64_t, sf_readf_float, (SNDFILE *, float *, int64_t)) \
  X(int64_t, sf_writef_float, (SNDFILE *, const float *, int64_t)) \
  X(int64_t, sf_writef_int, (SNDFILE *, const int *, int64_t))
/* clang-format on */

#ifndef PN_VENDOR_HEADERS

typedef struct SNDFILE SNDFILE;

enum { SNDFILE_CONSTANTS(DECLARE_CONSTANT) };

struct SF_INFO {
  SF_INFO_FIELDS(DECLARE_FIELD)
};

struct SF_VIRTUAL_IO {
  SF_VIRTUAL_IO_FIELDS(DECLARE_FIELD)
};

typedef struct Sndfile {
  SNDFILE_FUNCTIONS(DECLARE_FUNCTION)
} Sndfile;

/* Each function of the library, or NULL if it cannot be loaded. */
const Sndfile *sndfile_library(Context *cx);

#endif
#endif
