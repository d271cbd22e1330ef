#include "device/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define SUFFIX ".kernel"

/* The folder is measured about once for each SWEEP_EVERY bytes written, and cut back to KEPT_BYTES.
   That leaves room for eight times as much, so it next to never passes 256 MiB. */
enum { SWEEP_EVERY = 4 << 20, KEPT_BYTES = 224 << 20, KEY_DIGITS = 32 };

typedef struct CacheEntry {
  char name[KEY_DIGITS + sizeof SUFFIX];
  int64_t used, bytes;
} CacheEntry;

static bool is_private(const struct stat *s) {
  return s->st_uid == geteuid() && !(s->st_mode & (S_IWGRP | S_IWOTH));
}

static bool locate(const char *folder, Digest key, Path *path) {
  struct stat s;
  return stat(folder, &s) == 0 && is_private(&s) &&
         path_format(path, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, folder, key.high, key.low);
}

/* The open file is checked too, in case the folder was swapped since its own check. */
static bool read_private(const char *path, Text *into) {
  struct stat s;
  int64_t size;
  FILE *f = file_open(NULL, path, &size);
  if (!f) return false;
  bool ok = fstat(fileno(f), &s) == 0 && is_private(&s) && size <= KEPT_BYTES &&
            text_extend(into, (size_t)size) && fread(into->at, 1, (size_t)size, f) == (size_t)size;
  fclose(f);
  return ok;
}

/* It depends on the key, so an entry is good under its own name only. */
static Digest checksum(Digest key, const Text *binary) {
  return hash_digest(binary->at, binary->length, key.high ^ key.low);
}

bool cache_get(const char *folder, Digest key, Text *binary) {
  Path path;
  if (!locate(folder, key, &path) || !read_private(path.at, binary)) return false;
  if (binary->length <= sizeof(Digest)) return false;
  binary->length -= sizeof(Digest);
  Digest sum = checksum(key, binary);
  bool sound = memcmp(&sum, binary->at + binary->length, sizeof sum) == 0;
  binary->at[binary->length] = '\0';
  return sound;
}

/* The draft of a killed process ages out as entries do. Other files are left alone. */
static bool is_entry(const char *name) {
  return is_draft_name(name) ||
         (strspn(name, "0123456789abcdef") == KEY_DIGITS && strcmp(name + KEY_DIGITS, SUFFIX) == 0);
}

static void list_entries(DIR *dir, Text *list) {
  struct stat s;
  for (struct dirent *file; (file = readdir(dir));) {
    if (!is_entry(file->d_name) || fstatat(dirfd(dir), file->d_name, &s, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    CacheEntry e = {.used = max64(s.st_atime, s.st_mtime), .bytes = round_up(s.st_size, 4096)};
    memcpy(e.name, file->d_name, strlen(file->d_name) + 1);
    text_bytes(list, &e, sizeof e);
  }
}

static int newest_first(const void *a, const void *b) {
  int64_t x = ((const CacheEntry *)a)->used, y = ((const CacheEntry *)b)->used;
  return (x < y) - (x > y);
}

static void sweep(const char *folder) {
  DIR *dir = opendir(folder);
  if (!dir) return;
  Text list = {0};
  list_entries(dir, &list);
  CacheEntry *entries = (CacheEntry *)list.at;
  size_t count = list.length / sizeof(CacheEntry);
  if (count) qsort(entries, count, sizeof(CacheEntry), newest_first);
  int64_t total = 0;
  for (size_t i = 0; i < count; i++)
    if ((total += entries[i].bytes) > KEPT_BYTES) unlinkat(dirfd(dir), entries[i].name, 0);
  text_free(&list);
  closedir(dir);
}

bool cache_survey(const char *folder, bool clearing, CacheSize *size) {
  DIR *dir = opendir(folder);
  *size = (CacheSize){0};
  if (!dir) return errno == ENOENT;
  Text list = {0};
  list_entries(dir, &list);
  const CacheEntry *entries = (const CacheEntry *)list.at;
  int error = list.failed ? ENOMEM : 0;
  for (size_t i = 0; i < list.length / sizeof(CacheEntry); i++) {
    if (clearing && unlinkat(dirfd(dir), entries[i].name, 0) != 0 && errno != ENOENT) error = errno;
    size->kernels += !is_draft_name(entries[i].name);
    size->bytes += entries[i].bytes;
  }
  text_free(&list);
  closedir(dir);
  errno = error;
  return !error;
}

/* The key serves as a die, so that processes need no shared count to take turns at sweeping. */
void cache_put(const char *folder, Digest key, Text *binary) {
  Path path;
  Digest sum = checksum(key, binary);
  text_bytes(binary, &sum, sizeof sum);
  if (binary->failed || !file_make_folders(folder) || !locate(folder, key, &path)) return;
  unlink(path.at); /* a bad entry must not pass on its permissions */
  file_replace(path.at, binary->at, binary->length);
  if (key.low % SWEEP_EVERY < binary->length) sweep(folder);
}

void cache_identify(Text *identity, const char *path) {
  struct stat s;
  if (stat(path, &s) != 0) s = (struct stat){0};
  text_format(identity, "%s %jd %jd.%ld\n", path, (intmax_t)s.st_size, (intmax_t)s.st_mtim.tv_sec,
              s.st_mtim.tv_nsec);
}
