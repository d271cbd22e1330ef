/* The bindings that call numerical libraries. Scripts see only the first family. */
#ifndef PN_BIND_NUMERICS_H
#define PN_BIND_NUMERICS_H

#include "lua/frame.h"

extern const Binding fourier_bindings[], algebra_bindings[];

#endif
