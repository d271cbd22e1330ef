#include "base/guard.h"

#include <langinfo.h>

/* Saving the whole environment takes longer than a small operation, so the usual case is sought. */
bool guard_mode_is_default(void) {
#ifdef __x86_64__
  enum { STICKY_FLAGS = 0x3f, DEFAULT_CONTROL = 0x1f80 };
  return (__builtin_ia32_stmxcsr() & ~(unsigned)STICKY_FLAGS) == DEFAULT_CONTROL;
#elif defined __aarch64__
  unsigned long control;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control == 0;
#else
  return false;
#endif
}

void guard_enter(HostGuard *host) {
  host->had_mode = !guard_mode_is_default();
  if (host->had_mode) fegetenv(&host->mode), fesetenv(FE_DFL_ENV);
  locale_t plain = *nl_langinfo(RADIXCHAR) == '.' ? 0 : newlocale(LC_ALL_MASK, "C", 0);
  host->locale = plain ? uselocale(plain) : 0;
}

/* Merely loading a driver can change the mode. */
void guard_leave(const HostGuard *host) {
  if (host->locale) freelocale(uselocale(host->locale));
  if (host->had_mode) fesetenv(&host->mode);
  else if (!guard_mode_is_default()) fesetenv(FE_DFL_ENV);
}
