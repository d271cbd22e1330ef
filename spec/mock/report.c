/* The counters, and the file that gives them to a spec. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mock.h"

Counters mock_count;

static pid_t loader; /* a forked child must not write over its parent's report */

__attribute__((constructor)) static void load(void) { loader = getpid(); }

__attribute__((destructor)) static void report(void) {
  const Counters *c = &mock_count;
  const char *path = getenv("MOCK_REPORT");
  FILE *file = path && loader == getpid() ? fopen(path, "w") : NULL;
  if (!file) return;
  fprintf(file,
          "return {allocations=%ld, live_allocations=%ld, launches=%ld, modules=%ld, "
          "live_modules=%ld, retained=%ld, context_depth=%ld, waits=%ld, uploads=%ld, "
          "downloads=%ld, spins=%ld}\n",
          c->allocations, c->live_allocations, c->launches, c->modules, c->live_modules,
          c->retained, c->context_depth, c->waits, c->uploads, c->downloads, c->spins);
  fclose(file);
}
