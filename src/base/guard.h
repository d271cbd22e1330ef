/*
** A host may run with another rounding mode, with traps, with denormals flushed, or with a decimal
** comma. Work is done with the defaults, and the calling thread is then put back as it was.
*/
#ifndef PN_BASE_GUARD_H
#define PN_BASE_GUARD_H

#include <fenv.h>
#include <locale.h>
#include <stdbool.h>

typedef struct HostGuard {
  bool had_mode;
  fenv_t mode;
  locale_t locale; /* 0 unless it was changed */
} HostGuard;

/* False if it cannot tell quickly. */
bool guard_mode_is_default(void);

void guard_enter(HostGuard *host);
void guard_leave(const HostGuard *host);

#endif
