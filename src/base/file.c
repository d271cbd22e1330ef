#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static bool refuse(int error) {
  errno = error;
  return false;
}

bool path_format(Path *path, const char *format, ...) {
  va_list args;
  va_start(args, format);
  int n = vsnprintf(path->at, sizeof path->at, format, args);
  va_end(args);
  return n < (int)sizeof path->at || refuse(ENAMETOOLONG);
}

static bool regular(const struct stat *s) {
  return S_ISREG(s->st_mode) || refuse(S_ISDIR(s->st_mode) ? EISDIR : ESPIPE);
}

static bool permitted(const Context *cx) { return !cx || !cx->limits.no_files || refuse(EPERM); }

FILE *file_open(const Context *cx, const char *path, int64_t *size) {
  struct stat s;
  if (!permitted(cx) || stat(path, &s) != 0 || !regular(&s)) return NULL;
  *size = s.st_size;
  return fopen(path, "rbe");
}

bool file_read(Context *cx, const char *path, Text *into) {
  int64_t size;
  FILE *f = file_open(cx, path, &size);
  if (!f) return false;
  char *to = text_extend(into, (size_t)size);
  bool ok = to && (int64_t)fread(to, 1, (size_t)size, f) == size;
  fclose(f);
  return ok;
}

bool file_make_folders(const char *path) {
  Path p;
  if (!path_format(&p, "%s/", path)) return false;
  for (char *slash = strchr(p.at + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (mkdir(p.at, 0700) != 0 && errno != EEXIST) return false;
    *slash = '/';
  }
  return true;
}

#define DRAFT_PREFIX ".perilune-"

bool is_draft_name(const char *name) {
  const char *salt = name + strnlen(name, strlen(DRAFT_PREFIX));
  return strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0 && strlen(salt) == 16 &&
         strspn(salt, "0123456789abcdef") == 16;
}

/* With its last slash. */
static int folder_length(const Path *path) {
  const char *slash = strrchr(path->at, '/');
  return slash ? (int)(slash - path->at) + 1 : 0;
}

static int create_beside(Draft *d, mode_t mode) {
  int folder = folder_length(&d->target);
  unsigned long long salt;
  if (getentropy(&salt, sizeof salt) != 0) return -1;
  if (!path_format(&d->path, "%.*s" DRAFT_PREFIX "%016llx", folder, d->target.at, salt)) return -1;
  return open(d->path.at, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Goes to the end of a chain of symbolic links, where there may be no file yet. */
static bool follow_links(Path *path) {
  Path link;
  for (int hops = 0; hops < MAX_LINKS; hops++) {
    ssize_t n = readlink(path->at, link.at, sizeof link.at - 1);
    if (n < 0) return true;
    link.at[n] = '\0';
    Path from = *path;
    int folder = *link.at == '/' ? 0 : folder_length(&from);
    if (!path_format(path, "%.*s%s", folder, from.at, link.at)) return false;
  }
  return refuse(ELOOP);
}

/* Only root may give a file away, and a user may choose only among their own groups. A group that
   takes the old one's place gets no more than everyone had. */
static void inherit_access(int fd, const char *path, const struct stat *old) {
  static const char list[] = "system.posix_acl_access";
  char entries[4096];
  mode_t mode = old->st_mode & 0777;
  bool same_group =
      fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
  if (!same_group) mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
  ssize_t n = getxattr(path, list, entries, sizeof entries);
  if (n > 0) fsetxattr(fd, list, entries, (size_t)n, 0);
  else fremovexattr(fd, list);
  fchmod(fd, mode);
}

/* The first stat lets the system refuse a link that it would not follow itself. */
bool draft_open(const Context *cx, Draft *d, const char *target, mode_t mode) {
  struct stat old;
  if (!permitted(cx)) return false;
  d->cx = cx;
  bool exists = stat(target, &old) == 0;
  if (exists ? !regular(&old) || access(target, W_OK) != 0 : errno != ENOENT) return false;
  if (!path_format(&d->target, "%s", target) || !follow_links(&d->target)) return false;
  int fd = create_beside(d, exists ? 0600 : mode);
  if (fd < 0) return false;
  d->file = fdopen(fd, "wb");
  if (d->file) return true;
  close(fd);
  draft_discard(d);
  return false;
}

/* A user's old file must not give way to data that a power cut could still lose. The project's own
   files are checked when they are read, and can be made again. */
static bool succeed(const Draft *d) {
  struct stat old;
  if (stat(d->target.at, &old) != 0) return true;
  inherit_access(fileno(d->file), d->target.at, &old);
  return !d->cx || fsync(fileno(d->file)) == 0 || errno == EINVAL;
}

bool draft_commit(Draft *d) {
  bool ok = !ferror(d->file) && (!d->cx || !d->cx->watch.stopped || refuse(EINTR)) &&
            fflush(d->file) == 0 && succeed(d);
  ok = fclose(d->file) == 0 && ok;
  d->file = NULL;
  if (ok && rename(d->path.at, d->target.at) == 0) return true;
  draft_discard(d);
  return false;
}

FILE *draft_join(const Context *cx, const char *path) {
  return permitted(cx) ? fopen(path, "r+be") : NULL;
}

void draft_discard(Draft *d) {
  int error = errno;
  if (d->file) fclose(d->file);
  unlink(d->path.at);
  errno = error;
}

bool file_fits(size_t size) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur || refuse(EFBIG);
}

bool file_replace(const char *path, const void *bytes, size_t n) {
  Draft d;
  if (!file_fits(n) || !draft_open(NULL, &d, path, 0600)) return false;
  fwrite(bytes, 1, n, d.file);
  return draft_commit(&d);
}
