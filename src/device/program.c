/* Programs: from the disk cache or a compiler, to a launch. */
#include <inttypes.h>
#include <stdlib.h>

#include "device/cache.h"
#include "device/machine.h"

bool program_key(Context *cx, Device *d, const Text *source, Digest *key) {
  Text identity = {0};
  Digest digest = hash_digest(source->at, source->length, 0);
  text_add(&identity, d->driver->name);
  text_bytes(&identity, &digest, sizeof digest);
  bool ok = d->driver->identify(cx, d, &identity) && text_check(cx, &identity);
  if (ok) *key = hash_digest(identity.at, identity.length, 0);
  text_free(&identity);
  return ok;
}

static bool load(Context *cx, Program *p, Digest key) {
  Text binary = {0};
  const char *folder = cx->settings.cache_dir;
  bool ok = folder && cache_get(folder, key, &binary) && p->device->driver->load(cx, p, &binary);
  text_free(&binary);
  return ok;
}

static bool build(Context *cx, Program *p, const Text *source, Digest key) {
  Text binary = {0};
  const char *folder = cx->settings.cache_dir;
  cx->counters.compiles++;
  bool ok = p->device->driver->build(cx, p, source, &binary, folder != NULL);
  if (ok && folder && binary.length) cache_put(folder, key, &binary);
  text_free(&binary);
  return pool_relieve(cx, p->device, ok);
}

static Program *obtain(Context *cx, Device *d, const Text *source, bool may_build) {
  Digest key;
  /* Even loading a GPU's binary may run its driver's compiler. */
  if (!is_cpu(d) && cx->limits.no_compiler)
    return fail_null(cx, "the host allows no compiler, and %s needs one; use the CPU", d->id);
  if (!text_check(cx, source) || !device_check(cx, d) || !program_key(cx, d, source, &key))
    return NULL;
  Program *p = context_alloc(cx, sizeof *p);
  if (!p) return NULL;
  *p = (Program){.device = d, .max_threads = 1, .threads = 1};
  if (load(cx, p, key) || (may_build && build(cx, p, source, key))) return p;
  free(p);
  return NULL;
}

Program *program_find(Context *cx, Device *d, const Text *source) {
  return cx->settings.cache_dir ? obtain(cx, d, source, false) : NULL;
}

Program *program_build(Context *cx, Device *d, const Text *source) {
  return obtain(cx, d, source, true);
}

void program_release(Context *cx, Program *p) {
  (void)cx;
  if (p && !is_inherited(p->device)) p->device->driver->unload(p);
  free(p);
}

/* Some drivers accept what others refuse, so the limits are checked here for all. */
static bool fits(Context *cx, const Program *p, const Launch *l) {
  const Device *d = p->device;
  int bytes = 8 * (l->buffer_count + l->word_count);
  if (l->blocks < 1 || l->blocks > INT32_MAX || l->threads < 1 || l->threads > p->max_threads)
    return fail(cx, "%s cannot run %" PRId64 " blocks of %d threads; %s allows %d in a block",
                d->id, l->blocks, l->threads, l->name, p->max_threads);
  return bytes <= d->target.param_bytes ||
         fail(cx, "%s needs %d bytes of parameters, but %s allows %d; store an input with eval",
              l->name, bytes, d->id, d->target.param_bytes);
}

static bool has_sharers(const Launch *l) {
  for (int i = 0; i < l->buffer_count; i++)
    if (l->buffers[i] && l->buffers[i]->sharers) return true;
  return false;
}

/* Work on memory that another library shares follows all that it has queued, and ends before it can
   queue more. */
bool program_launch(Context *cx, const Program *p, const Launch *launch) {
  Device *d = p->device;
  if (cx->limits.no_devices)
    return fail(cx, ONLY_THE_CPU "; move stored arrays there with :to(\"cpu\")");
  if (!device_check(cx, d) || !fits(cx, p, launch)) return false;
  bool shared = has_sharers(launch);
  if (shared && !device_wait_all(cx, d)) return false;
  cx->counters.launches++;
  bool ok = cx->profile ? profile_launch(cx, p, launch) : d->driver->launch(cx, p, launch, UNTIMED);
  return pool_relieve(cx, d, ok) && (!shared || device_wait(cx, d));
}
