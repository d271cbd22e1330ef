/* What a host fixes for its scripts. bind/setting.c holds them to it. */
#include <stdlib.h>

#include "device/threads.h"
#include "lua/host/host.h"

typedef struct LimitRequest {
  int what;
  int64_t value;
} LimitRequest;

static int64_t check_positive(Frame *f, int64_t value, const char *name) {
  if (value < 1) frame_error(f, "%s must be at least 1", name);
  return value;
}

static void limit_files(Context *cx, bool allowed) {
  cx->limits.no_files = !allowed;
  if (allowed) return;
  free(cx->settings.cache_dir);
  cx->settings.cache_dir = NULL;
}

static int limit(Frame *f) {
  const LimitRequest *c = host_argument(f);
  Limits *l = &f->cx->limits;
  Settings *s = &f->cx->settings;
  switch (c->what) {
  case PERILUNE_MEMORY:
    s->memory_limit = l->memory = check_positive(f, c->value, "PERILUNE_MEMORY");
    break;
  case PERILUNE_THREADS:
    l->threads = (int)min64(check_positive(f, c->value, "PERILUNE_THREADS"), MAX_WORKERS);
    s->threads = (int)min64(s->threads, l->threads);
    break;
  case PERILUNE_FILES: limit_files(f->cx, c->value); break;
  case PERILUNE_COMPILER:
    l->no_compiler = !c->value;
    if (l->no_compiler) s->jit = JIT_NEVER;
    break;
  case PERILUNE_DEVICES: l->no_devices = !c->value; break;
  default: frame_error(f, "unknown limit %d; upgrade Perilune", c->what);
  }
  return 0;
}

int perilune_limit(lua_State *L, int what, int64_t value) {
  static const Binding binding = {"perilune_limit", limit, 0};
  return host_call(L, &binding, &(LimitRequest){what, value}, 0, 0);
}
