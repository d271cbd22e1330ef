#include "exec/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "device/background.h"
#include "device/bundle.h"
#include "ir/optimise.h"
#include "ir/polling.h"

enum { MAX_KERNELS = 1024, BUCKETS = 1024 };

typedef struct Kernels {
  Kernel *oldest, *newest;
  int count;
  bool dropped; /* a kernel of the CPU */
  Kernel *buckets[BUCKETS];
} Kernels;

static void leave_queue(Kernels *all, Kernel *k) {
  *(k->older ? &k->older->newer : &all->oldest) = k->newer;
  *(k->newer ? &k->newer->older : &all->newest) = k->older;
}

static Kernel *join_queue(Kernels *all, Kernel *k) {
  k->older = all->newest;
  k->newer = NULL;
  *(all->newest ? &all->newest->newer : &all->oldest) = k;
  return all->newest = k;
}

static void drop_oldest(Context *cx, Kernels *all) {
  Kernel *k = all->oldest, **link = &all->buckets[k->hash % BUCKETS];
  while (*link != k) link = &(*link)->next_in_bucket;
  *link = k->next_in_bucket;
  all->oldest = k->newer;
  *(k->newer ? &k->newer->older : &all->newest) = NULL;
  all->count--;
  all->dropped |= is_cpu(k->device);
  kernel_cancel(k);
  if (k->program) program_release(cx, k->program);
  free(k->interp);
  free(k->optimised);
  free(k);
}

/* Copies a routine to `to`, which has `*count` instructions' room, and optimises it there. */
static bool optimise_routine(Context *cx, Ins *to, int32_t *count, const Ins *from, int length) {
  Code code = {memcpy(to, from, (size_t)length * sizeof(Ins)), length, *count, false};
  bool ok = code_optimise_lowered(cx, &code);
  *count = code.count;
  return ok && (!code.full || fail(cx, "the expression is too large for one kernel"));
}

static void measure_unpolled(Zone *z, void *arg) {
  Kernel *k = arg;
  const KernelKey *r = k->optimised;
  k->unpolled = polling_unpolled_cost(flow_find(z, key_element(r), r->element));
}

/* A key holds its routines as they were lowered, so that finding a kernel takes no passes. */
static bool optimise_kernel(Context *cx, Kernel *k, const KernelKey *key) {
  int32_t element = code_room(key->element), combine = code_room(key->combine);
  size_t args = (size_t)((const char *)key_args(key, LISTS) - (const char *)key_args(key, INPUTS));
  KernelKey *r = context_alloc(cx, sizeof *r + (size_t)(element + combine) * sizeof(Ins) + args);
  k->optimised = r;
  if (!r) return false;
  *r = *key;
  r->element = element;
  r->combine = combine;
  if (!optimise_routine(cx, (Ins *)key_element(r), &r->element, key_element(key), key->element) ||
      !optimise_routine(cx, (Ins *)key_combine(r), &r->combine, key_combine(key), key->combine))
    return false;
  memcpy((KernelArg *)key_args(r, INPUTS), key_args(key, INPUTS), args);
  KernelKey *trimmed = realloc(r, key_size(r));
  if (trimmed) k->optimised = trimmed;
  return zone_run(cx, measure_unpolled, k);
}

static Kernel *add_kernel(Context *cx, Device *device, const KernelKey *key, uint64_t hash) {
  Kernels *all = cx->kernels;
  Kernel *k = context_zalloc(cx, sizeof *k + key_size(key));
  if (!k) return NULL;
  if (!optimise_kernel(cx, k, key)) {
    free(k->optimised);
    free(k);
    return NULL;
  }
  if (all->count == MAX_KERNELS) drop_oldest(cx, all);
  k->hash = hash;
  k->device = device;
  memcpy((char *)k + offsetof(Kernel, key), key, key_size(key));
  k->next_in_bucket = all->buckets[hash % BUCKETS];
  all->buckets[hash % BUCKETS] = k;
  all->count++;
  return join_queue(all, k);
}

Kernel *kernel_find(Context *cx, Device *device, const KernelKey *key) {
  if (!cx->kernels) cx->kernels = context_zalloc(cx, sizeof(Kernels));
  if (!cx->kernels) return NULL;
  size_t size = key_size(key);
  uint64_t hash = hash_bytes(key, size, 0);
  for (Kernel *k = cx->kernels->buckets[hash % BUCKETS]; k; k = k->next_in_bucket) {
    if (k->hash != hash || k->device != device || key_size(&k->key) != size ||
        memcmp(&k->key, key, size) != 0)
      continue;
    leave_queue(cx->kernels, k);
    return join_queue(cx->kernels, k);
  }
  return add_kernel(cx, device, key, hash);
}

bool kernel_source(Context *cx, const Kernel *k, Text *source) {
  key_write(source, k->optimised, &k->device->target);
  return text_check(cx, source);
}

static bool load(Context *cx, Kernel *k, Program *(*obtain)(Context *, Device *, const Text *)) {
  if (k->program) return true;
  Text source = {0};
  if (kernel_source(cx, k, &source)) k->program = obtain(cx, k->device, &source);
  text_free(&source);
  if (k->program) kernel_cancel(k);
  return k->program != NULL;
}

void kernel_unbundle(Context *cx, Kernel *k) {
  if (k->bundled || k->bundles == bundles_loaded(cx)) return;
  Text source = {0};
  Program *p = kernel_source(cx, k, &source) ? bundle_find(cx, &source) : NULL;
  text_free(&source);
  k->bundles = bundles_loaded(cx);
  k->bundled = p != NULL;
  if (!p) return;
  kernel_cancel(k);
  if (k->program) program_release(cx, p);
  else k->program = p;
}

void kernel_seek(Context *cx, Kernel *k) {
  k->sought = true;
  load(cx, k, program_find);
}

bool kernel_build(Context *cx, Kernel *k) { return load(cx, k, program_build); }

void kernel_cancel(Kernel *k) {
  if (k->build) build_cancel(k->build);
  k->build = NULL;
}

bool kernels_list_sources(Context *cx, Text *sources) {
  if (cx->kernels && cx->kernels->dropped)
    return fail(cx,
                "the state has used more than %d kernels, and has dropped some; make a bundle for "
                "each part of the work",
                MAX_KERNELS);
  for (const Kernel *k = cx->kernels ? cx->kernels->oldest : NULL; k; k = k->newer) {
    if (!is_cpu(k->device)) continue;
    key_write(sources, k->optimised, &k->device->target);
    text_bytes(sources, "", 1);
  }
  return text_check(cx, sources);
}

void kernels_close(Context *cx) {
  while (cx->kernels && cx->kernels->oldest) drop_oldest(cx, cx->kernels);
  free(cx->kernels);
}
