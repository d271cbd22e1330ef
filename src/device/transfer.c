/* Copies between the host and a buffer. A shared one is ordered as it is for a launch. */
#include "device/machine.h"

bool buffer_write(Context *cx, Buffer *b, int64_t at, const void *bytes, int64_t n) {
  Device *d = b->device;
  if (n == 0) return true;
  if (is_cpu(d)) return d->driver->write(cx, b, at, bytes, n);
  if (!device_check(cx, d)) return false;
  if (b->sharers && !device_wait_all(cx, d)) return false;
  cx->counters.uploads++;
  double since = profile_block(cx);
  bool ok = d->driver->write(cx, b, at, bytes, n);
  profile_unblock(cx, since);
  return pool_relieve(cx, d, ok) && (!b->sharers || device_wait(cx, d));
}

bool buffer_read(Context *cx, const Buffer *b, int64_t at, void *bytes, int64_t n) {
  Device *d = b->device;
  if (n == 0) return true;
  if (is_cpu(d)) return d->driver->read(cx, b, at, bytes, n);
  if (!device_check(cx, d)) return false;
  if (b->sharers && !device_wait_all(cx, d)) return false;
  cx->counters.downloads++;
  cx->counters.syncs++;
  double since = profile_block(cx);
  bool ok = d->driver->read(cx, b, at, bytes, n);
  profile_unblock(cx, since);
  return pool_relieve(cx, d, ok);
}
