#include "io/archive.h"

#include "io/error.h"
#include "io/words.h"

enum { MOST_LISTED = 8, MOST_EXPLAINED = 2 };

static Name quoted(const char *name) {
  return *name ? token_name((Token){name, strlen(name)}) : (Name){"''"};
}

bool entry_fail(Context *cx, const char *name) {
  name_file(cx, quoted(name).at);
  return false;
}

static void list_name(Text *list, int *count, const char *name) {
  if (*count <= MOST_LISTED)
    text_format(list, "%s%s", *count ? ", " : "", *count < MOST_LISTED ? quoted(name).at : "...");
  ++*count;
}

bool archive_wants(Archive *a, const char *name) {
  if (!a->wanted || strcmp(name, a->wanted) == 0) return true;
  list_name(&a->others, &a->other_count, name);
  return false;
}

static bool append(Archive *a, const char *name, Array *x) {
  size_t size = strlen(name) + 1;
  Shape shape = shape_vector((int64_t)(sizeof(ArchiveEntry) + size));
  Array *room = array_new(a->in->cx, NULL, type_of(U8), &shape);
  if (!room) return false;
  ArchiveEntry *e = array_memory(room, 0);
  *e = (ArchiveEntry){.name = memcpy(e + 1, name, size), .array = x};
  *(a->last ? &a->last->next : &a->entries) = e;
  a->last = e;
  return true;
}

bool archive_add(Archive *a, const char *name, Array *x, bool foreign) {
  Context *cx = a->in->cx;
  if (x) return append(a, name, x);
  if (!foreign || a->wanted || cx->out_of_memory) return entry_fail(cx, name);
  list_name(&a->left_out, &a->left_out_count, name);
  if (a->left_out_count <= MOST_EXPLAINED)
    text_format(&a->left_out, " (%.*s)", (int)strcspn(cx->message, ";"), cx->message);
  return true;
}

static bool check_found(const Archive *a) {
  Context *cx = a->in->cx;
  if (!text_check(cx, &a->others) || !text_check(cx, &a->left_out)) return false;
  if (!a->entries && a->wanted)
    return fail(cx, "there is no array %s%s%s", quoted(a->wanted).at,
                a->other_count ? " among " : "", a->other_count ? a->others.at : "");
  if (a->left_out_count == 0) return true;
  if (!a->entries) return fail(cx, "nothing in it can be an array: %s", a->left_out.at);
  context_warn(cx, WARN_EACH_TIME, "%.200s: left out %s", a->in->path, a->left_out.at);
  return true;
}

bool archive_finish(Archive *a, bool ok) {
  ok = ok && check_found(a);
  text_free(&a->others);
  text_free(&a->left_out);
  return ok;
}
