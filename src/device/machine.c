/* Listing, naming, choosing and opening devices. */
#include "device/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/bundle.h"

/* The least that OpenCL allows, or that its kernels should count on. */
static void make_minimal(Device *d) {
  d->target.f64 = d->target.atomic64 = false;
  d->target.max_threads = block_within(d->target.max_threads, 64);
  d->target.shared_bytes = (int)min64(d->target.shared_bytes, 16 << 10);
  d->target.param_bytes = (int)min64(d->target.param_bytes, 1024);
  d->max_buffer = min64(d->max_buffer, 128 << 20);
}

static bool describe(Context *cx, Device *d, const Driver *driver, int index) {
  *d = (Device){.driver = driver, .index = index, .generation = runtime_generation};
  snprintf(d->id, sizeof d->id, "%s:%d", driver->name, index);
  if (!driver->describe(cx, d)) return false;
  if (cx->settings.minimal_limits) make_minimal(d);
  return true;
}

/* A failure may be a passing want of memory, so each use takes up where the last stopped. */
static Family *listed(Context *cx, Family *f) {
  if (!f->devices) {
    f->room = (int)min64(f->driver->count(cx), MAX_DEVICES);
    if (f->room) f->devices = context_alloc(cx, (size_t)f->room * sizeof(Device));
  }
  while (f->devices && f->count < f->room &&
         describe(cx, &f->devices[f->count], f->driver, f->count))
    f->count++;
  if (!f->count) snprintf(f->absence, sizeof f->absence, "%.255s", cx->message);
  f->listed = true;
  return f;
}

static void close_device(Device *d) {
  pool_close(d);
  if (is_inherited(d)) free(d->state);
  else if (d->state) d->driver->close(d);
  free(d->timers);
  d->state = NULL;
}

static Device *open_device(Context *cx, Device *d) {
  if (!device_check(cx, d)) return NULL;
  if (d->pool) return d;
  if (cx->settings.minimal_limits && !is_cpu(d)) make_minimal(d);
  if (d->driver->open(cx, d) && pool_open(cx, d))
    return cx->machine->open[cx->machine->open_count++] = d;
  close_device(d);
  return NULL;
}

bool machine_open(Context *cx) {
  Machine *m = cx->machine = context_zalloc(cx, sizeof *m);
  if (!m) return false;
  runtime_watch_forks();
  m->families[0].driver = &cuda_driver;
  m->families[1].driver = &opencl_driver;
  m->cpu = (Device){.id = "cpu", .driver = &cpu_driver};
  if (cpu_driver.describe(cx, &m->cpu) && open_device(cx, &m->cpu)) return true;
  machine_close(cx);
  return false;
}

void machine_close(Context *cx) {
  Machine *m = cx->machine;
  if (!m) return;
  threads_stop(cx);
  bundles_close(cx);
  for (int i = 0; i < m->open_count; i++) close_device(m->open[i]);
  for (int i = 0; i < GPU_DRIVERS; i++) free(m->families[i].devices);
  free(m);
  cx->machine = NULL;
}

void machine_rest(Context *cx) {
  threads_stop(cx);
  machine_trim(cx);
}

Device *device_cpu(Context *cx) { return &cx->machine->cpu; }

const Device *device_at(Context *cx, int i) {
  if (i-- == 0) return device_cpu(cx);
  for (int k = 0; k < GPU_DRIVERS && i >= 0 && !cx->limits.no_devices; k++) {
    const Family *f = listed(cx, &cx->machine->families[k]);
    if (i < f->count) return &f->devices[i];
    i -= f->count;
  }
  return NULL;
}

/* Ends a message with what can be had. It starts no driver, so it names the devices of those that
   have started, and only the kind of the others. */
static Device *offer_others(Context *cx) {
  context_error(cx, "%s; use \"cpu\"", cx->message);
  for (int k = 0; k < GPU_DRIVERS; k++) {
    const Family *f = &cx->machine->families[k];
    if (!f->listed) context_error(cx, "%s, \"%s:N\"", cx->message, f->driver->name);
    for (int i = 0; i < f->count && !is_inherited(&f->devices[i]); i++)
      context_error(cx, "%s, \"%s\"", cx->message, f->devices[i].id);
  }
  return fail_null(cx, "%s or \"auto\" (pn.devices() lists all that are present)", cx->message);
}

static bool qualifies(const Context *cx, const Device *d, Grade grade, bool f64) {
  return d->grade == grade && (!f64 || (d->target.f64 && !cx->settings.minimal_limits));
}

/* The processes of a job take the GPUs of a grade in turn. */
static Device *open_in_turn(Context *cx, Family *f, Grade grade, bool f64) {
  Device *choices[MAX_DEVICES];
  int count = 0;
  for (Device *d = f->devices; d < f->devices + f->count; d++)
    if (qualifies(cx, d, grade, f64)) choices[count++] = d;
  for (int k = 0; k < count; k++) {
    Device *d = open_device(cx, choices[(cx->machine->turn + k) % count]);
    if (d) return d;
  }
  return NULL;
}

/* Opens the family's best GPU, or says why there is none. */
static Device *best_of(Context *cx, Family *f, bool f64) {
  if (!f->count) return fail_null(cx, "%s", f->absence);
  context_error(cx, "no %s device is a GPU", f->driver->name);
  for (Grade grade = DISCRETE_GPU; grade > NO_GPU; grade--) {
    Device *d = open_in_turn(cx, f, grade, f64);
    if (d) return d;
  }
  return NULL;
}

static Device *best_gpu(Context *cx, bool f64) {
  char reasons[GPU_DRIVERS][256];
  for (int k = 0; k < GPU_DRIVERS; k++) {
    Device *d = best_of(cx, listed(cx, &cx->machine->families[k]), f64);
    if (d) return d;
    snprintf(reasons[k], sizeof reasons[k], "%.255s", cx->message);
  }
  context_error(cx, "no GPU is available (%s; %s)", reasons[0], reasons[1]);
  return offer_others(cx);
}

/* The N of "driver:N", 0 for "driver", and otherwise -1. */
static int index_in(const char *name, const char *driver) {
  size_t n = strlen(driver);
  if (strncmp(name, driver, n) != 0) return -1;
  if (name[n] != ':') return name[n] ? -1 : 0;
  const char *number = name + n + 1;
  size_t digits = strspn(number, "0123456789");
  return digits >= 1 && digits <= 9 && !number[digits] ? (int)strtol(number, NULL, 10) : -1;
}

static Device *member(Context *cx, Family *f, int index, const char *name) {
  if (f->count && !strchr(name, ':')) index = cx->machine->turn % f->count;
  if (index < f->count) return open_device(cx, &f->devices[index]);
  if (f->count) context_error(cx, "there is no device \"%s\"", name);
  else context_error(cx, "device \"%s\" is not available: %s", name, f->absence);
  return offer_others(cx);
}

Device *device_find(Context *cx, const char *name) {
  if (strcmp(name, "cpu") == 0) return device_cpu(cx);
  if (strcmp(name, "auto") == 0) {
    Device *d = cx->limits.no_devices || cx->limits.no_compiler ? NULL : best_gpu(cx, true);
    return d ? d : device_cpu(cx);
  }
  if (cx->limits.no_devices) return fail_null(cx, ONLY_THE_CPU ", not \"%.64s\"", name);
  if (strcmp(name, "gpu") == 0) return best_gpu(cx, false);
  for (Family *f = cx->machine->families; f < cx->machine->families + GPU_DRIVERS; f++) {
    int index = index_in(name, f->driver->name);
    if (index >= 0) return member(cx, listed(cx, f), index, name);
  }
  context_error(cx, "unknown device \"%.64s\"", name);
  return offer_others(cx);
}

Device *device_default(Context *cx) {
  Machine *m = cx->machine;
  if (cx->limits.no_devices) return &m->cpu;
  if (m->preferred) return m->preferred;
  if (m->wish[0]) return m->preferred = device_find(cx, m->wish);
  const char *name = getenv("PERILUNE_DEVICE");
  m->preferred = device_find(cx, name && *name ? name : "cpu");
  return m->preferred ? m->preferred : fail_null(cx, "PERILUNE_DEVICE: %s", cx->message);
}

bool device_default_is_cpu(const Context *cx) {
  return cx->limits.no_devices || cx->machine->preferred == &cx->machine->cpu;
}

void device_use(Context *cx, Device *d, const char *name) {
  cx->machine->preferred = d;
  snprintf(cx->machine->wish, sizeof cx->machine->wish, "%s", name);
}

void device_take_turn(Context *cx, int turn) {
  cx->machine->turn = turn;
  cx->machine->preferred = NULL;
}

bool device_wait(Context *cx, Device *d) {
  double since = profile_block(cx);
  bool ok = device_check(cx, d) && d->driver->wait(cx, d);
  profile_unblock(cx, since);
  return ok;
}

bool device_wait_all(Context *cx, Device *d) {
  if (!d->driver->wait_all) return true;
  cx->counters.syncs++;
  double since = profile_block(cx);
  bool ok = device_check(cx, d) && d->driver->wait_all(cx, d);
  profile_unblock(cx, since);
  return ok;
}

/* A forked child has no work on its parent's devices. */
bool machine_wait(Context *cx) {
  bool ok = true;
  for (int i = 1; i < cx->machine->open_count; i++) {
    if (is_inherited(cx->machine->open[i])) continue;
    cx->counters.syncs++;
    ok = device_wait(cx, cx->machine->open[i]) && ok;
  }
  return ok;
}

void machine_trim(Context *cx) {
  for (int i = 0; i < cx->machine->open_count; i++) pool_trim(cx, cx->machine->open[i]);
}

void machine_age(Context *cx) {
  for (int i = 0; i < cx->machine->open_count; i++) pool_age(cx->machine->open[i]);
}
