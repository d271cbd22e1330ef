/* Building a kernel's text into an image, with g++. */

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mock.h"

/* The paths are relative to the project's root, where the library is built. */
__asm__(".pushsection .rodata\n"
        "mock_prelude:\n"
        ".incbin \"spec/mock/kernel.h\"\n"
        ".incbin \"spec/mock/prelude.hpp\"\n"
        ".byte 0\n"
        ".popsection");
extern const char mock_prelude[] __attribute__((visibility("hidden")));

typedef struct Files {
  char directory[PATH_MAX - 16], source[PATH_MAX], library[PATH_MAX], log[PATH_MAX];
} Files;

static int makefiles(Files *f) {
  snprintf(f->directory, sizeof f->directory, "%s/mock-XXXXXX", mock_temporary());
  if (!mkdtemp(f->directory)) return 0;
  snprintf(f->source, sizeof f->source, "%s/kernel.cpp", f->directory);
  snprintf(f->library, sizeof f->library, "%s/kernel.so", f->directory);
  snprintf(f->log, sizeof f->log, "%s/log", f->directory);
  return 1;
}

static void removefiles(const Files *f) {
  unlink(f->source);
  unlink(f->library);
  unlink(f->log);
  rmdir(f->directory);
}

static int writesource(const char *path, const char *text, const char *name, int architecture) {
  FILE *file = fopen(path, "we");
  if (!file) return 0;
  fprintf(file, "#define __CUDA_ARCH__ %d0\n#line 1 \"prelude\"\n%s", architecture, mock_prelude);
  fprintf(file, "#line 1 \"%.*s\"\n%s\n\nmock_export(run);\n", (int)strcspn(name, "\"\\\n"), name,
          text);
  return fclose(file) == 0;
}

/* The environment without LD_PRELOAD: a sanitizer loaded for the host would fail the compiler. */
static char **environment(void) {
  size_t n = 0, kept = 0;
  while (environ[n]) n++;
  char **copy = calloc(n + 1, sizeof *copy);
  for (size_t i = 0; copy && i < n; i++)
    if (strncmp(environ[i], "LD_PRELOAD=", 11) != 0) copy[kept++] = environ[i];
  return copy;
}

/* Runs a command to its end, with its messages in 'log'. Returns 0 if it could not start. */
static int execute(char **command, const char *log) {
  posix_spawn_file_actions_t actions;
  pid_t child;
  char **variables = environment();
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
  int error =
      variables ? posix_spawnp(&child, *command, &actions, NULL, command, variables) : ENOMEM;
  posix_spawn_file_actions_destroy(&actions);
  free(variables);
  while (error == 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
  errno = error;
  return error == 0;
}

/* Success shows as a library, since a host that ignores SIGCHLD loses the exit status. */
static int build(Files *f) {
  /* clang-format off */
  char *command[] = {
      "g++", "-std=c++17", "-O1", "-w", "-pipe", "-fmax-errors=10", "-nostdinc",
      "-ffp-contract=off", "-fno-strict-aliasing", "-fsigned-char", "-fno-math-errno",
      "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error",
      "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-stack-protector",
      "-fno-gnu-unique", "-fvisibility=hidden", "-fPIC", "-shared", "-nostdlib",
      "-o", f->library, f->source, "-lm", "-lgcc", NULL};
  /* clang-format on */
  return execute(command, f->log);
}

static char *readimage(const char *path, Image image, size_t *size) {
  char *bytes = mock_read(path, sizeof image, size);
  if (!bytes) return NULL;
  memcpy(image.magic, IMAGE_MAGIC, sizeof image.magic);
  image.size = *size;
  image.checksum = mock_checksum(bytes + sizeof image, *size);
  *size += sizeof image;
  return memcpy(bytes, &image, sizeof image);
}

static char *complain(const char *what) {
  char *message;
  return asprintf(&message, "mock driver: cannot %s: %m\n", what) < 0 ? NULL : message;
}

/* Returns an image of 'size' bytes, or NULL. The caller frees it and the log, which may be NULL. */
char *mock_compile(const char *text, const char *name, Image header, size_t *size, char **log) {
  Files files;
  char *image = NULL;
  size_t length;
  if (!makefiles(&files)) {
    *log = complain("make a temporary directory");
    return NULL;
  }
  if (!writesource(files.source, text, name, header.architecture))
    *log = complain("write the source");
  else if (!build(&files)) *log = complain("run g++");
  else {
    *log = mock_read(files.log, 0, &length);
    image = readimage(files.library, header, size);
  }
  removefiles(&files);
  return image;
}
