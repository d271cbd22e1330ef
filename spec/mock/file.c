/* The files that images pass through. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "mock.h"

const char *mock_temporary(void) {
  const char *directory = getenv("TMPDIR");
  return directory && *directory ? directory : "/tmp";
}

int mock_write(const char *path, const void *bytes, size_t size) {
  FILE *file = fopen(path, "wbe");
  if (!file) return 0;
  size_t written = fwrite(bytes, 1, size, file);
  return fclose(file) == 0 && written == size;
}

/* A new block of 'margin' zeros, the file's 'size' bytes and a terminator; NULL on failure. */
char *mock_read(const char *path, size_t margin, size_t *size) {
  struct stat status;
  FILE *file = fopen(path, "rbe");
  if (!file) return NULL;
  char *block = fstat(fileno(file), &status) == 0 ? calloc(margin + status.st_size + 1, 1) : NULL;
  if (block) *size = fread(block + margin, 1, (size_t)status.st_size, file);
  fclose(file);
  return block;
}

/* FNV-1a */
uint64_t mock_checksum(const void *bytes, size_t size) {
  uint64_t hash = 0xcbf29ce484222325u;
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3u;
  return hash;
}
