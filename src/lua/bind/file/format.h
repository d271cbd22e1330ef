/*
** The file formats, as `load` and `save` see them. A stream must be closed, so nothing may raise
** while one is open: a format checks its arguments first, and pushes its results last.
*/
#ifndef PN_FILE_FORMAT_H
#define PN_FILE_FORMAT_H

#include "io/stream.h"
#include "lua/argument.h"

typedef struct FileCall FileCall;

typedef struct FileFormat {
  const char *extension;
  int (*load)(const FileCall *call);  /* gives the count of results, or 0 for a fault of the file */
  bool (*save)(const FileCall *call); /* what to save is at index 1 */
  uint64_t loads, saves;              /* the options that each takes */
  int variant;
  bool may_gzip;
} FileFormat;

struct FileCall {
  Frame *f;
  const char *path;
  const FileFormat *format;
  bool gzip, map;
  Options o;
  Device *device; /* where a loaded array goes */
};

static inline bool call_input(const FileCall *call, Input *in) {
  return input_open(call->f->cx, in, call->path, call->gzip);
}

static inline bool call_output(const FileCall *call, Output *out) {
  return output_open(call->f->cx, out, call->path, call->gzip);
}

/* Pushes a loaded array in the wanted type, on the wanted device. Gives 1, or 0 if one of its
   integers does not fit. `name` is its name within the file, or NULL. */
int push_loaded(const FileCall *call, Array *x, const char *name);

/* An array to save, on the device that the options give. */
const Array *check_saved(const FileCall *call, int index);

/* Dense and packed on the CPU. */
const Array *gather_dense(Frame *f, const Array *x);

/* Refuses an array whose elements are not real numbers. 16-bit floats become f32. */
const Array *check_real(const FileCall *call, const Array *x);

extern const FileFormat array_formats[], archive_formats[], media_formats[];

#endif
