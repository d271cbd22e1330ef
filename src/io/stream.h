/*
** What every format reads from and writes to: a file, through gzip or not, or a member of an
** archive. Whoever opens a stream puts the path before a failure's message, by closing it.
*/
#ifndef PN_IO_STREAM_H
#define PN_IO_STREAM_H

#include "base/file.h"

/* Deflate makes at most so many bytes of one. */
enum { DEFLATE_RATIO = 1032 };

typedef struct Input {
  Context *cx;
  const char *path;
  FILE *file;
  int64_t at, size; /* if it is inflated, `size` is only a bound */
  bool inflated;
  void *source; /* for `pull`, which gives a count, 0 at the end, or -1 with a message */
  int64_t (*pull)(struct Input *in, void *to, int64_t n);
} Input;

bool input_open(Context *cx, Input *in, const char *path, bool gzip);

/* Passes on a status. */
bool input_close(Input *in, bool ok);

/* Gives the count, which is short only at the end, or else -1. */
int64_t input_read(Input *in, void *to, int64_t n);

/* Reads exactly `n` bytes. */
bool input_get(Input *in, void *to, int64_t n);
bool input_cut_short(Input *in);

/* Adds all that is left. */
bool input_get_rest(Input *in, Text *to);

/* Reads to the end, where compressed data has its checksum. */
bool input_verify(Input *in);

/* Of a file. One through gzip can only go back to 0. */
bool input_seek(Input *in, int64_t at);

/* A writer leaves its errors on `file`, where closing finds them. */
typedef struct Output {
  Context *cx;
  const char *path;
  FILE *file;
  Draft draft;
  void *gzip;
} Output;

bool output_open(Context *cx, Output *out, const char *path, bool gzip);

/* If all went well, the file replaces any old one. If not, that is left as it was. */
bool output_close(Output *out, bool ok);

#endif
