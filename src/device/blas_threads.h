/*
** OpenBLAS has one count of threads for the whole process. These bracket work that calls it, also
** through LAPACK or SuperLU, and hold that count down meanwhile, mostly to the `threads` setting.
** So a host's limit binds the library, and the ranks of a job do not each take every core. Brackets
** may overlap between states; the count is then the least of theirs, and the last puts it back.
*/
#ifndef PN_BLAS_THREADS_H
#define PN_BLAS_THREADS_H

#include "base/context.h"

/* OpenBLAS maps a large buffer for each of its threads and callers, and tries for ever if that is
   refused, as under `ulimit -v`. This fails instead, or has the buffers mapped for so many callers
   at once. It goes before any library that may bring OpenBLAS is loaded or called. */
bool blas_threads_reserve(Context *cx, int callers);

/* Gives whether it is holding the count, for the other to take. */
bool blas_threads_hold(Context *cx, int most);
void blas_threads_release(Context *cx, bool held);

#endif
