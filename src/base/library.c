#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/signals.h"

_Static_assert(PTHREAD_ONCE_INIT == 0, "a static Library starts with its `once` ready");

/* Why no file has been taken. A file that is there but will not do says more than an absent one. */
typedef struct Refusal {
  char text[256];
  bool present;
} Refusal;

static void refuse(Refusal *refusal) {
  const char *error = dlerror();
  bool present = error && !strstr(error, strerror(ENOENT));
  if (*refusal->text && (refusal->present || !present)) return;
  snprintf(refusal->text, sizeof refusal->text, "%s", error ? error : "no reason was given");
  refusal->present = present;
}

/* A file that is passed over stays loaded, as it may have started threads. */
static bool try_file(Library *l, const char *file, Refusal *refusal) {
  void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    refuse(refusal);
    return false;
  }
  for (const Symbol *s = l->symbols; s->name; s++) {
    void *address = dlsym(handle, s->name);
    if (!address && !s->optional) {
      refuse(refusal);
      return false;
    }
    memcpy((char *)l->table + s->offset, &address, sizeof address);
  }
  Dl_info info;
  /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a library has some symbol */
  l->path = dladdr(dlsym(handle, l->symbols->name), &info) ? info.dli_fname : "";
  return true;
}

static bool find_file(Library *l) {
  Refusal refusal = {0};
  const char *chosen = getenv(l->variable);
  if (chosen && *chosen) {
    if (try_file(l, chosen, &refusal)) return true;
  } else {
    for (const char *const *file = l->files; *file; file++)
      if (try_file(l, *file, &refusal)) return true;
  }
  snprintf(l->problem, sizeof l->problem, "cannot load %s (%s); install %s, or set %s", l->title,
           refusal.text, l->package, l->variable);
  return false;
}

/* The argument of `load`, as pthread_once passes none. Unlike a mutex, it survives a fork. */
static _Thread_local Library *wanted;

/* The forks that led to this process. Asking for its id at each call would cost a system call. */
static unsigned forks;

static void count_fork(void) { forks++; }

static void load(void) {
  Library *l = wanted;
  SignalGuard guard;
  signals_save(&guard);
  l->forks = forks;
  if (l->parent_only) pthread_atfork(NULL, NULL, count_fork);
  if (find_file(l) && l->start) l->start(l);
  signals_restore(&guard);
}

bool library_load(Context *cx, Library *l) {
  wanted = l;
  pthread_once(&l->once, load);
  if (*l->problem) return fail(cx, "%s", l->problem);
  if (l->parent_only && l->forks != forks) return fail(cx, "%s " AFTER_FORK, l->title);
  return true;
}

bool library_has_room(Context *cx, int64_t bytes) {
  void *volatile trial = context_alloc(cx, (size_t)bytes);
  bool granted = trial != NULL;
  free(trial);
  return granted;
}
