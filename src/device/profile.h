/* Time by kernel, kept while cx->profile is set. Profiles may nest. */
#ifndef PN_PROFILE_H
#define PN_PROFILE_H

#include "base/context.h"

enum { MAX_PROFILE_ROWS = 32 };

typedef struct ProfileRow {
  const char *name;
  int64_t calls;
  double seconds;
} ProfileRow;

typedef struct Profile {
  struct Profile *outer;
  int count;
  ProfileRow rows[MAX_PROFILE_ROWS];
} Profile;

void profile_begin(Context *cx, Profile *p);

/* Waits for the devices, without counting the wait, and adds their times. It ends the profile even
   if it fails. */
bool profile_end(Context *cx, Profile *p);

/* Adds one call of a kernel to every profile in progress. */
void profile_add(Context *cx, const char *name, double seconds);

/* Work on the CPU that is no job: one launch for the profile, and one step for watch.h. */
typedef struct HostLaunch {
  const char *name;
  double start;
} HostLaunch;

/* These bracket it. `step` and `total` are watch_begin's,
   and the second fails as watch_end does. */
HostLaunch launch_begin(Context *cx, const char *name, const char *step, double total);
bool launch_end(Context *cx, HostLaunch launch);

#endif
