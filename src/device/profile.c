#include "device/profile.h"

#include <string.h>

#include "base/watch.h"
#include "device/machine.h"

/* Timer i belongs to launch i. All are read before any profile ends, so no pointer dangles. */
typedef struct Timers {
  int count;
  struct {
    const char *name;
    Profile *profile;
  } launches[MAX_TIMERS];
} Timers;

/* Kernels beyond the table's room share its last row. */
static ProfileRow *row_for(Profile *p, const char *name) {
  for (int i = 0; i < p->count; i++)
    if (strcmp(p->rows[i].name, name) == 0) return &p->rows[i];
  if (p->count < MAX_PROFILE_ROWS) p->rows[p->count++] = (ProfileRow){.name = name};
  else p->rows[p->count - 1].name = "others";
  return &p->rows[p->count - 1];
}

static void add(Profile *p, const char *name, double seconds) {
  for (; p; p = p->outer) {
    ProfileRow *row = row_for(p, name);
    row->calls++;
    row->seconds += seconds;
  }
}

void profile_add(Context *cx, const char *name, double seconds) { add(cx->profile, name, seconds); }

HostLaunch launch_begin(Context *cx, const char *name, const char *step, double total) {
  cx->counters.launches++;
  watch_begin(cx, step, total);
  return (HostLaunch){name, cx->profile ? clock_now() : 0};
}

bool launch_end(Context *cx, HostLaunch launch) {
  if (cx->profile) {
    double seconds = clock_now() - launch.start;
    cx->counters.blocked += seconds;
    profile_add(cx, launch.name, seconds);
  }
  return watch_end(cx);
}

static bool gather(Context *cx, Device *d) {
  Timers *t = d->timers;
  bool ours = !is_inherited(d), ok = !ours || device_wait(cx, d);
  for (int i = 0; ours && t && i < t->count; i++)
    add(t->launches[i].profile, t->launches[i].name, d->driver->elapsed(d, i));
  if (t) t->count = 0;
  return ok;
}

bool profile_launch(Context *cx, const Program *p, const Launch *launch) {
  Device *d = p->device;
  if (!d->timers && !(d->timers = context_zalloc(cx, sizeof(Timers)))) return false;
  Timers *t = d->timers;
  if (t->count == MAX_TIMERS && !gather(cx, d)) return false;
  if (!d->driver->launch(cx, p, launch, t->count)) return false;
  t->launches[t->count].name = launch->name;
  t->launches[t->count++].profile = cx->profile;
  return true;
}

void profile_begin(Context *cx, Profile *p) {
  p->outer = cx->profile;
  p->count = 0;
  cx->profile = p;
}

bool profile_end(Context *cx, Profile *p) {
  bool ok = true;
  for (int i = 1; i < cx->machine->open_count; i++) ok = gather(cx, cx->machine->open[i]) && ok;
  cx->profile = p->outer;
  return ok;
}

double profile_block(const Context *cx) { return cx->profile ? clock_now() : 0; }

void profile_unblock(Context *cx, double since) {
  if (cx->profile) cx->counters.blocked += clock_now() - since;
}
