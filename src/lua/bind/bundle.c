#include "lua/bind/bundle.h"

#include <errno.h>
#include <string.h>

#include "base/file.h"
#include "device/bundle.h"
#include "exec/kernel.h"
#include "lua/argument.h"
#include "lua/text.h"

enum { MAX_TARGETS = 16 };

/* Want of memory raises instead, so that the call is tried again. */
static int give_failure(Frame *f, const char *path) {
  if (f->cx->out_of_memory) frame_raise(f);
  luaL_pushfail(f->L);
  lua_pushfstring(f->L, "%s: %s", path, f->cx->message);
  return 2;
}

static int give_errno(Frame *f, const char *path) {
  context_error(f->cx, "%s",
                f->cx->limits.no_files ? "the host has switched files off" : strerror(errno));
  return give_failure(f, path);
}

/* The names stay on the stack. */
static int read_targets(Frame *f, int index, const char **names) {
  int64_t count = check_list(f, index, "targets");
  if (count < 1 || count > MAX_TARGETS)
    frame_error(f, "targets must name from 1 to %d instruction sets", MAX_TARGETS);
  luaL_checkstack(f->L, MAX_TARGETS + LUA_MINSTACK, NULL);
  for (int k = 0; k < count; k++) {
    lua_rawgeti(f->L, index, k + 1);
    names[k] = check_string(f, lua_gettop(f->L), "a target");
  }
  return (int)count;
}

static bool write_file(Context *cx, const char *path, const Text *t) {
  Draft d;
  if (!file_fits(t->length) || !draft_open(cx, &d, path, 0666)) return false;
  fwrite(t->at, 1, t->length, d.file);
  return draft_commit(&d);
}

int save_kernels(Frame *f) {
  const char *path = check_string(f, 1, "the path"), *targets[MAX_TARGETS];
  Options o = check_options(f, 2, TAKES(targets));
  int named = GIVEN(&o, targets) ? read_targets(f, GIVEN(&o, targets), targets) : 0;
  frame_check(f, bundle_check_sets(f->cx, targets, named));
  if (f->cx->limits.no_files) return give_errno(f, path);
  Text *sources = push_text(f), *bundle = push_text(f), *file = bundle;
  if (!kernels_list_sources(f->cx, sources)) return give_failure(f, path);
  int count = bundle_make(f->cx, sources, targets, named, bundle);
  if (count < 0) return give_failure(f, path);
  const char *extension = strrchr(path, '.');
  if (extension && strcmp(extension, ".c") == 0) bundle_write_c(file = push_text(f), bundle);
  frame_check(f, text_check(f->cx, file));
  if (!write_file(f->cx, path, file)) return give_errno(f, path);
  lua_pushinteger(f->L, count);
  return 1;
}

/* The heading is read first, so that a large file of another kind is refused at once. */
static bool read_bundle(Context *cx, const char *path, Text *into) {
  char heading[BUNDLE_MAGIC_BYTES];
  int64_t size;
  FILE *file = file_open(cx, path, &size);
  if (!file) return false;
  size_t length = fread(heading, 1, sizeof heading, file);
  fclose(file);
  return !bundle_has_magic(heading, length) || file_read(cx, path, into);
}

int load_kernels(Frame *f) {
  const char *path = check_string(f, 1, "the path");
  check_no_more(f, 1);
  Text *bundle = push_text(f);
  bool read = read_bundle(f->cx, path, bundle);
  frame_check(f, text_check(f->cx, bundle));
  if (!read) return give_errno(f, path);
  int count = bundle_load(f->cx, bundle->at, bundle->length);
  if (count < 0) return give_failure(f, path);
  lua_pushinteger(f->L, count);
  return 1;
}
