/* pn.savekernels and pn.loadkernels. */
#ifndef PN_BIND_BUNDLE_H
#define PN_BIND_BUNDLE_H

#include "lua/frame.h"

int save_kernels(Frame *f);
int load_kernels(Frame *f);

#endif
