/*
** Shared libraries that are loaded at first use, so that neither building nor `require` needs them.
** Each is described by a static Library, loaded once for the whole process from any thread, and
** never unloaded. Loading leaves the host's signal actions as they were, and threads that start
** with a library take none of the host's signals.
**
**   static struct Zlib { const char *(*zlibVersion)(void); } zlib;
**   static const Symbol symbols[] = {SYMBOL(struct Zlib, zlibVersion), {0}};
**   static Library library = {.title = "zlib", .package = "zlib1g",
**                             .variable = "PERILUNE_ZLIB_LIBRARY", .files = FILES("libz.so.1"),
**                             .symbols = symbols, .table = &zlib};
**   if (!library_load(cx, &library)) return false;
*/
#ifndef PN_BASE_LIBRARY_H
#define PN_BASE_LIBRARY_H

#include <pthread.h>
#include <sys/types.h>

#include "base/context.h"

#define AFTER_FORK "cannot be used after a fork, since the parent process started it"

typedef struct Symbol {
  const char *name;
  size_t offset; /* of its pointer in the table */
  bool optional; /* the pointer is NULL if it is absent */
} Symbol;

#define SYMBOL(Table, name)                                                                        \
  { #name, offsetof(Table, name), false }
#define OPTIONAL_SYMBOL(Table, name)                                                               \
  { #name, offsetof(Table, name), true }
#define FILES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct Library {
  const char *title;        /* for messages */
  const char *package;      /* what a user who lacks it should install */
  const char *variable;     /* of the environment: a file to load in place of `files` */
  const char *const *files; /* the first that loads and has every symbol is taken */
  const Symbol *symbols;    /* ended by {0} */
  void *table;              /* a struct of pointers, which loading fills */
  bool parent_only;         /* it has threads or devices, which a forked child does not inherit */
  void (*start)(struct Library *); /* if not NULL, runs once after loading; it may set `problem` */

  /* The loader's own. */
  pthread_once_t once;
  unsigned forks;    /* when it was loaded */
  const char *path;  /* of the file that was taken */
  char problem[512]; /* empty if it can be used */
} Library;

/* Whether the table can be used. A failure is final for the process, and costs nothing again. */
bool library_load(Context *cx, Library *library);

/* Fails for want of memory unless the host could give this much now. It goes before a call into a
   library that ends the process when an allocation fails. */
bool library_has_room(Context *cx, int64_t bytes);

#endif
