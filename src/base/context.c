#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The arguments may include the previous message. */
static void report(Context *cx, bool out_of_memory, const char *format, va_list args) {
  char message[sizeof cx->message];
  vsnprintf(message, sizeof message, format, args);
  memcpy(cx->message, message, sizeof message);
  cx->out_of_memory = out_of_memory;
}

void context_error(Context *cx, const char *format, ...) {
  va_list args;
  va_start(args, format);
  report(cx, false, format, args);
  va_end(args);
}

void context_out_of_memory(Context *cx, const char *format, ...) {
  va_list args;
  va_start(args, format);
  report(cx, true, format, args);
  va_end(args);
}

void context_warn(Context *cx, Warning kind, const char *format, ...) {
  if (cx->warned & kind) return;
  cx->warned |= kind;
  va_list args;
  va_start(args, format);
  vsnprintf(cx->warning, sizeof cx->warning, format, args);
  va_end(args);
}

void *context_alloc(Context *cx, size_t bytes) {
  void *p = malloc(bytes ? bytes : 1);
  if (!p) context_out_of_memory(cx, "out of memory: the host refused %zu bytes", bytes);
  return p;
}

void *context_zalloc(Context *cx, size_t bytes) {
  void *p = context_alloc(cx, bytes);
  return p ? memset(p, 0, bytes) : NULL;
}

double clock_now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}
