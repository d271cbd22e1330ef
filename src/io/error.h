/* Messages that name a file. */
#ifndef PN_IO_ERROR_H
#define PN_IO_ERROR_H

#include <errno.h>
#include <string.h>

#include "base/context.h"

static inline bool fail_errno(Context *cx, const char *path) {
  if (cx->limits.no_files) return fail(cx, "%s: the host has switched off file access", path);
  return fail(cx, "%s: %s", path, errno == ESPIPE ? "not a regular file" : strerror(errno));
}

/* Puts the path before the message, which keeps its kind. */
static inline void name_file(Context *cx, const char *path) {
  if (cx->out_of_memory) context_out_of_memory(cx, "%s: %s", path, cx->message);
  else context_error(cx, "%s: %s", path, cx->message);
}

#endif
