/* Files, processes, threads and libraries. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "faults.h"

static bool fails(int error) {
  if (faults_due(KILL)) raise(SIGKILL);
  return faults_due(SYSTEM) && (errno = error);
}

WRAP(int, open, const char *path, int flags, mode_t mode) {
  return fails(EROFS) ? -1 : __real_open(path, flags, mode);
}

WRAP(FILE *, fopen, const char *path, const char *mode) {
  return fails(EMFILE) ? NULL : __real_fopen(path, mode);
}

WRAP(FILE *, fdopen, int fd, const char *mode) {
  return fails(ENOMEM) ? NULL : __real_fdopen(fd, mode);
}

/* What was written so far stays in the file, and the rest meets a disk that is really full. */
static void fill_disk(FILE *f) {
  int full = __real_open("/dev/full", O_WRONLY, 0);
  fflush(f);
  dup2(full, fileno(f));
  close(full);
}

WRAP(size_t, fwrite, const void *bytes, size_t size, size_t count, FILE *f) {
  size_t half = count / 2, done = __real_fwrite(bytes, size, half, f);
  fflush(f);
  if (fails(ENOSPC)) fill_disk(f);
  return done + __real_fwrite((const char *)bytes + half * size, size, count - half, f);
}

WRAP(int, fclose, FILE *f) {
  bool late = fails(EDQUOT);
  int status = __real_fclose(f);
  return late ? (errno = EDQUOT, EOF) : status;
}

WRAP(ssize_t, write, int fd, const void *bytes, size_t n) {
  return fails(ENOSPC) ? -1 : __real_write(fd, bytes, n);
}

WRAP(ssize_t, pread, int fd, void *bytes, size_t n, off_t at) {
  return fails(EIO) ? -1 : __real_pread(fd, bytes, n, at);
}

WRAP(int, posix_fallocate, int fd, off_t at, off_t n) {
  return fails(ENOSPC) ? ENOSPC : __real_posix_fallocate(fd, at, n);
}

WRAP(int, ftruncate, int fd, off_t n) { return fails(EIO) ? -1 : __real_ftruncate(fd, n); }

WRAP(FILE *, fopencookie, void *cookie, const char *mode, cookie_io_functions_t functions) {
  return fails(ENOMEM) ? NULL : __real_fopencookie(cookie, mode, functions);
}

WRAP(pid_t, fork, void) { return fails(EAGAIN) ? -1 : __real_fork(); }

WRAP(int, rename, const char *from, const char *to) {
  return fails(EIO) ? -1 : __real_rename(from, to);
}

WRAP(int, mkdir, const char *path, mode_t mode) {
  return fails(EROFS) ? -1 : __real_mkdir(path, mode);
}

WRAP(char *, mkdtemp, char *pattern) { return fails(ENOSPC) ? NULL : __real_mkdtemp(pattern); }

WRAP(int, memfd_create, const char *name, unsigned flags) {
  return fails(EMFILE) ? -1 : __real_memfd_create(name, flags);
}

WRAP(int, pipe2, int *ends, int flags) { return fails(EMFILE) ? -1 : __real_pipe2(ends, flags); }

WRAP(int, posix_spawn, pid_t *pid, const char *path, const posix_spawn_file_actions_t *files,
     const posix_spawnattr_t *attributes, char *const *argv, char *const *variables) {
  return fails(EAGAIN) ? EAGAIN : __real_posix_spawn(pid, path, files, attributes, argv, variables);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *arg) {
  int error = fails(EAGAIN) ? EAGAIN : __real_pthread_create(thread, attributes, run, arg);
  faults_held.threads += !error;
  return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
  faults_held.threads--;
  return __real_pthread_join(thread, result);
}

WRAP(void *, dlopen, const char *path, int flags) {
  void *library = __real_dlopen(fails(ENOMEM) ? "/dev/null" : path, flags);
  faults_held.libraries += library != NULL;
  return library;
}

WRAP(int, dlclose, void *library) {
  faults_held.libraries--;
  return __real_dlclose(library);
}

WRAP(uid_t, geteuid, void) { return __real_geteuid() + faults_stranger; }

WRAP(int, clock_gettime, clockid_t clock, struct timespec *t) {
  int status = __real_clock_gettime(clock, t);
  long long nanoseconds = (long long)t->tv_nsec * faults_haste;
  *t = (struct timespec){t->tv_sec * faults_haste + nanoseconds / 1000000000,
                         nanoseconds % 1000000000};
  return status;
}

WRAP(int, poll, struct pollfd *files, nfds_t count, int milliseconds) {
  return __real_poll(files, count,
                     milliseconds > 0 ? milliseconds / faults_haste + 1 : milliseconds);
}
