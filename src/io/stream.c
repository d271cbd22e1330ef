#include "io/stream.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/watch.h"
#include "io/api/zlib.h"
#include "io/error.h"

/* An interrupt waits for one piece. */
enum { PIECE = 1 << 20, GZIP_BUFFER = 64 << 10 };

static int64_t pull_file(Input *in, void *to, int64_t n) {
  size_t got = fread(to, 1, (size_t)n, in->file);
  if (!ferror(in->file)) return (int64_t)got;
  context_error(in->cx, "%s", strerror(errno));
  return -1;
}

static int64_t pull_gzip(Input *in, void *to, int64_t n) {
  const Zlib *z = zlib_library(in->cx);
  int status, got = z->gzread(in->source, to, (unsigned)n);
  const char *reason = z->gzerror(in->source, &status), *colon = strrchr(reason, ':');
  if (status == Z_OK) return got;
  if (status == Z_BUF_ERROR) input_cut_short(in);
  else if (status == Z_MEM_ERROR) context_out_of_memory(in->cx, "out of memory on the host");
  else if (status == Z_ERRNO) context_error(in->cx, "%s", strerror(errno));
  else context_error(in->cx, "the compressed data is damaged%s", colon ? colon : "");
  return -1;
}

/* zlib closes the descriptor that it is given. */
static gzFile open_gzip(Context *cx, FILE *file, const char *mode) {
  const Zlib *z = zlib_library(cx);
  if (!z) return NULL;
  int fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
  if (fd < 0) return fail_null(cx, "%s", strerror(errno));
  gzFile gzip = z->gzdopen(fd, mode);
  if (gzip) {
    z->gzbuffer(gzip, GZIP_BUFFER);
    return gzip;
  }
  close(fd);
  context_out_of_memory(cx, "out of memory on the host");
  return NULL;
}

/* zlib passes on as it is a file that a browser has already inflated. */
bool input_open(Context *cx, Input *in, const char *path, bool gzip) {
  *in = (Input){.cx = cx, .path = path, .pull = gzip ? pull_gzip : pull_file, .inflated = gzip};
  if (!(in->file = file_open(cx, path, &in->size))) return fail_errno(cx, path);
  if (!gzip) return true;
  in->size = min64(in->size, INT64_MAX / DEFLATE_RATIO) * DEFLATE_RATIO;
  return (in->source = open_gzip(cx, in->file, "rb")) || input_close(in, false);
}

bool input_close(Input *in, bool ok) {
  if (in->source) zlib_library(in->cx)->gzclose(in->source);
  fclose(in->file);
  if (!ok) name_file(in->cx, in->path);
  return ok;
}

static bool within_limit(Input *in) {
  int64_t limit = in->cx->settings.memory_limit;
  return !in->inflated || limit <= 0 || in->at <= limit ||
         fail(in->cx, "it inflates to more than memory_limit, which is %" PRId64 " bytes", limit);
}

int64_t input_read(Input *in, void *to, int64_t n) {
  int64_t done = 0;
  for (int64_t got = 1; got > 0 && done < n; done += got) {
    if (!watch_check(in->cx)) return -1;
    if ((got = in->pull(in, (char *)to + done, min64(n - done, PIECE))) < 0) return -1;
    in->at += got;
    if (!within_limit(in)) return -1;
  }
  return done;
}

bool input_cut_short(Input *in) { return fail(in->cx, "the file is cut short"); }

bool input_get(Input *in, void *to, int64_t n) {
  int64_t got = input_read(in, to, n);
  return got == n || (got >= 0 && input_cut_short(in));
}

bool input_get_rest(Input *in, Text *to) {
  int64_t room = in->inflated ? GZIP_BUFFER : max64(in->size - in->at, 0) + 1;
  for (;; room = GZIP_BUFFER) {
    char *at = text_extend(to, (size_t)room);
    int64_t got = text_check(in->cx, to) ? input_read(in, at, room) : -1;
    if (got < 0) return false;
    to->length -= (size_t)(room - got);
    to->at[to->length] = '\0';
    if (got < room) return true;
  }
}

bool input_verify(Input *in) {
  char rest[4096];
  int64_t got = in->pull != pull_file;
  while (got > 0) got = input_read(in, rest, sizeof rest);
  return got == 0;
}

bool input_seek(Input *in, int64_t at) {
  in->at = at;
  int status =
      in->source ? zlib_library(in->cx)->gzrewind(in->source) : fseeko(in->file, at, SEEK_SET);
  return status == 0 || fail(in->cx, "%s", strerror(errno));
}

static ssize_t push_gzip(void *cookie, const char *bytes, size_t n) {
  const Output *out = cookie;
  for (size_t at = 0; at < n; at += PIECE) {
    unsigned piece = (unsigned)min64((int64_t)(n - at), PIECE);
    if (watch_interrupted(out->cx) || !zlib_library(out->cx)->gzwrite(out->gzip, bytes + at, piece))
      return 0;
  }
  return (ssize_t)n;
}

bool output_open(Context *cx, Output *out, const char *path, bool gzip) {
  *out = (Output){.cx = cx, .path = path};
  if (!draft_open(cx, &out->draft, path, 0666)) return fail_errno(cx, path);
  if (!gzip) {
    out->file = out->draft.file;
    return true;
  }
  if (!(out->gzip = open_gzip(cx, out->draft.file, "wb"))) return output_close(out, false);
  if ((out->file = fopencookie(out, "w", (cookie_io_functions_t){.write = push_gzip}))) return true;
  context_out_of_memory(cx, "out of memory on the host");
  return output_close(out, false);
}

/* Gives false with errno. */
static bool close_gzip(Output *out) {
  bool ok = out->file && !ferror(out->file);
  if (out->file) ok = fclose(out->file) == 0 && ok;
  int error = errno;
  bool closed = zlib_library(out->cx)->gzclose(out->gzip) == Z_OK;
  if (!ok) errno = error;
  return ok && closed;
}

bool output_close(Output *out, bool ok) {
  bool written = !out->gzip || close_gzip(out);
  if (ok && !written && watch_check(out->cx)) context_error(out->cx, "%s", strerror(errno));
  if (ok && written) return draft_commit(&out->draft) || fail_errno(out->cx, out->path);
  draft_discard(&out->draft);
  name_file(out->cx, out->path);
  return false;
}
