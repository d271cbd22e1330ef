/* The live objects, by address, so that no handle or pointer is trusted before it is found. */

#include <search.h>
#include <stdlib.h>

#include "mock.h"

static void *objects;

/* Live ranges never overlap, so an overlap is a match. */
static int compare(const void *left, const void *right) {
  const Object *a = left, *b = right;
  return a->end <= b->start ? -1 : a->start >= b->end;
}

void mock_adopt(Context *context, Object *object, Kind kind, const void *start, size_t size) {
  *object = (Object){kind, context->life, (uintptr_t)start, (uintptr_t)start + size};
  if (!tsearch(object, &objects, compare)) abort();
}

void mock_forget(Object *object) { tdelete(object, &objects, compare); }

/* The object of this kind and context that answers for 'address', or NULL. */
void *mock_owner(const Context *context, Kind kind, uintptr_t address) {
  Object key = {.start = address, .end = address + 1};
  Object **found = tfind(&key, &objects, compare);
  return found && (*found)->kind == kind && (*found)->life == context->life ? *found : NULL;
}

/* The same for a handle, which is the address of its object. */
void *mock_handle(const Context *context, Kind kind, const void *handle) {
  void *object = mock_owner(context, kind, (uintptr_t)handle);
  return object == handle ? object : NULL;
}
