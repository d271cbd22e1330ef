/* Other programs, run with an argument vector and no shell. */
#ifndef PN_PROCESS_H
#define PN_PROCESS_H

#include "base/file.h"

/* Finds a program as the shell would. */
bool process_find(const char *name, Path *found);

typedef struct Process {
  pid_t pid;
  int pipe;     /* that has all it prints */
  double start; /* by clock_now */
} Process;

/* Its temporary files go in `folder`, so that none is left elsewhere if it is killed. */
bool process_start(Context *cx, Process *p, const char *const *argv, const Path *folder,
                   bool low_priority);

/* Waits for it, and gathers what it prints. It is killed at an interrupt, or `seconds` after its
   start. Either way it is reaped. */
bool process_finish(Context *cx, const Process *p, const char *name, double seconds, Text *output);

#endif
