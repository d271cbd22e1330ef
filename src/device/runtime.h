/*
** All that this folder keeps for the whole process: the GPU libraries and CBLAS, which are loaded
** on first use, and the count of forks. Any thread may call these functions.
*/
#ifndef PN_RUNTIME_H
#define PN_RUNTIME_H

#include "base/library.h"

/* It goes up in the child at each fork, once forks are watched. */
extern unsigned runtime_generation;
void runtime_watch_forks(void);

/* Each gives a library's functions, or says why it cannot be used. */
const struct Blas *runtime_blas(Context *cx);
const struct Cuda *runtime_cuda(Context *cx);
const struct OpenCL *runtime_opencl(Context *cx);

#endif
