#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *text_extend(Text *t, size_t n) {
  if (t->failed) return NULL;
  if (t->length + n >= t->capacity) {
    size_t capacity = 2 * t->capacity + n + 256;
    char *at = realloc(t->at, capacity);
    t->failed = !at;
    if (!at) return NULL;
    t->at = at;
    t->capacity = capacity;
  }
  t->length += n;
  t->at[t->length] = '\0';
  return t->at + t->length - n;
}

void text_bytes(Text *t, const void *bytes, size_t n) {
  char *to = text_extend(t, n);
  if (to && n) memcpy(to, bytes, n);
}

void text_add(Text *t, const char *s) { text_bytes(t, s, strlen(s)); }

void text_format(Text *t, const char *format, ...) {
  va_list args, again;
  va_start(args, format);
  va_copy(again, args);
  size_t n = (size_t)vsnprintf(NULL, 0, format, args);
  char *to = text_extend(t, n);
  if (to) vsnprintf(to, n + 1, format, again);
  va_end(again);
  va_end(args);
}

bool text_check(Context *cx, const Text *t) {
  if (t->failed) context_out_of_memory(cx, "out of memory on the host");
  return !t->failed;
}

void text_free(Text *t) {
  free(t->at);
  *t = (Text){0};
}
