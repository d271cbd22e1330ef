/*
** Files. These functions report failure through errno. Those that take a context give EPERM if its
** host has switched files off; the context is NULL for a path that no script chose.
*/
#ifndef PN_FILE_H
#define PN_FILE_H

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/text.h"

typedef struct Path {
  char at[PATH_MAX];
} Path;

bool path_format(Path *path, const char *format, ...) PRINTF(2, 3);

/* Opens a regular file, and gives its size. A pipe or a device is refused, as it could hang. */
FILE *file_open(const Context *cx, const char *path, int64_t *size);
bool file_read(Context *cx, const char *path, Text *into);

/* Makes a folder and its parents, for this user alone. */
bool file_make_folders(const char *path);

/* A file being written under a fresh name, to take the place of `target` whole or not at all. */
typedef struct Draft {
  const Context *cx;
  FILE *file;
  Path path, target;
} Draft;

/* Symbolic links are followed. `mode` is for a new file: an old one passes on its permissions, and
   its owner and group where the system allows. */
bool draft_open(const Context *cx, Draft *d, const char *target, mode_t mode);

/* If the call has given up for an interrupt, this discards the draft and gives EINTR. */
bool draft_commit(Draft *d);
void draft_discard(Draft *d);

/* A process that is killed leaves its draft, which has such a name. */
bool is_draft_name(const char *name);

/* Opens another process's draft, by its fresh name, to write a part of it. */
FILE *draft_join(const Context *cx, const char *path);

/* Whether the process may write a file of this size. Going past its limit would raise SIGXFSZ. */
bool file_fits(size_t size);

/* Replaces a file by a private one that holds these bytes. */
bool file_replace(const char *path, const void *bytes, size_t n);

#endif
