#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/watch.h"

enum { BLOCK = 4096, MAX_BLOCKS = 16, MAX_OUTPUT = BLOCK * MAX_BLOCKS, POLL_MS = 10 };

/* A process at this level gets a quarter of a core that it shares, so it is never starved. */
enum { NICENESS = 5 };

#define GRACE_SECONDS 0.02

bool process_find(const char *name, Path *found) {
  if (strchr(name, '/')) return path_format(found, "%s", name) && access(name, X_OK) == 0;
  const char *list = getenv("PATH");
  for (const char *p = list ? list : "/usr/bin:/bin"; *p;) {
    int n = (int)strcspn(p, ":");
    if (n && path_format(found, "%.*s/%s", n, p, name) && access(found->at, X_OK) == 0) return true;
    p += n + (p[n] == ':');
  }
  return false;
}

/* This process's environment with one variable replaced. The caller frees the list. */
static const char **environment_with(Context *cx, const char *variable) {
  size_t count = 0, kept = 0, name = strcspn(variable, "=") + 1;
  while (environ && environ[count]) count++;
  const char **list = (const char **)context_zalloc(cx, (count + 2) * sizeof *list);
  for (size_t k = 0; list && k < count; k++)
    if (strncmp(environ[k], variable, name) != 0) list[kept++] = environ[k];
  if (list) list[kept] = variable;
  return list;
}

/* The child leads a process group, so that its own children can be killed with it. */
static int spawn(pid_t *pid, const char *const *argv, const char *const *variables, int output) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  int error =
      posix_spawn(pid, argv[0], &files, &attributes, (char *const *)argv, (char *const *)variables);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

typedef struct Child {
  pid_t pid;
  int fd, status; /* `fd` is -1 once the output has ended */
  Text *output;
} Child;

/* Waits a while for output, and tells whether there was any. */
static bool listen_to(Child *c, int milliseconds) {
  char block[BLOCK];
  if (poll(&(struct pollfd){.fd = c->fd, .events = POLLIN}, 1, milliseconds) <= 0) return false;
  ssize_t n = read(c->fd, block, sizeof block);
  if (n == 0 || (n < 0 && errno != EINTR)) c->fd = -1;
  if (n > 0 && c->output->length < MAX_OUTPUT) text_bytes(c->output, block, (size_t)n);
  return n > 0;
}

/* A host that reaps children itself hides the status. That counts as success: the caller goes on
   to look for what the program should have made. */
static bool has_ended(Child *c, int options) {
  pid_t found = waitpid(c->pid, &c->status, options);
  return found > 0 || (found < 0 && errno != EINTR);
}

/* The end of the output is no guide: a child may close it early, or pass it to a server. */
static bool await(Context *cx, Child *c, double deadline) {
  const atomic_int *stop = watch_flag(cx);
  while (!has_ended(c, WNOHANG)) {
    if (clock_now() >= deadline || (stop && watch_raised(stop))) return false;
    listen_to(c, c->fd < 0 ? 1 : POLL_MS);
  }
  for (int k = 0; k < MAX_BLOCKS && listen_to(c, 0); k++) continue;
  return true;
}

/* A compiler removes its temporary files if it is asked first. */
static void end_group(Child *c) {
  double deadline = clock_now() + GRACE_SECONDS;
  kill(-c->pid, SIGTERM);
  while (c->fd >= 0 && clock_now() < deadline) listen_to(c, POLL_MS);
  kill(-c->pid, SIGKILL);
  while (!has_ended(c, 0)) continue;
}

static int spawn_piped(Process *p, const char *const *argv, const char *const *variables) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return errno;
  *p = (Process){.pipe = ends[0], .start = clock_now()};
  int error = spawn(&p->pid, argv, variables, ends[1]);
  close(ends[1]);
  if (error) close(ends[0]);
  return error;
}

bool process_start(Context *cx, Process *p, const char *const *argv, const Path *folder,
                   bool low_priority) {
  char temporary[sizeof "TMPDIR=" + sizeof folder->at];
  snprintf(temporary, sizeof temporary, "TMPDIR=%s", folder->at);
  const char **variables = environment_with(cx, temporary);
  if (!variables) return false;
  int error = spawn_piped(p, argv, variables);
  free((void *)variables);
  if (error) return fail(cx, "cannot run %s: %s", argv[0], strerror(error));
  if (low_priority) setpriority(PRIO_PGRP, (id_t)p->pid, getpriority(PRIO_PROCESS, 0) + NICENESS);
  return true;
}

bool process_finish(Context *cx, const Process *p, const char *name, double seconds, Text *output) {
  Child c = {.pid = p->pid, .fd = p->pipe, .output = output};
  bool ended = await(cx, &c, p->start + seconds);
  if (!ended) end_group(&c);
  close(p->pipe);
  if (!ended && watch_interrupted(cx)) return fail(cx, "interrupted");
  if (!ended) return fail(cx, "%s did not finish within %d seconds", name, (int)seconds);
  return c.status == 0 ||
         fail(cx, "%s failed: %.700s", name, output->at ? output->at : "no output");
}
