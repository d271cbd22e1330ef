/*
** Compiling a CPU kernel while the state goes on. A thread of its own waits for the compiler, reaps
** it and tidies up, so none of that depends on the state being used again. The thread touches
** nothing of the state's. A forked child leaves its parent's builds alone.
*/
#ifndef PN_BACKGROUND_H
#define PN_BACKGROUND_H

#include "device/device.h"

typedef struct Build Build;

/* Whether the process is compiling so little that it may start on something that is not urgent. */
bool build_has_room(void);

/* One that is not `urgent` runs at a low priority. */
Build *build_start(Context *cx, const Text *source, bool urgent);

/* Seconds since it started, or that it took. */
double build_age(const Build *b);

/* Whether it came through a fork. Then it can only be cancelled. */
bool build_is_inherited(const Build *b);

/* Waits until it ends, for at most `seconds` or until an interrupt. Tells whether it has ended. */
bool build_wait(const Context *cx, const Build *b, double seconds);

/* These free it. The first takes one that has ended, and fails if the compiler did. */
Program *build_finish(Context *cx, Build *b);
void build_cancel(Build *b);

#endif
