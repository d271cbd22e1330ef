/* Compiles, with -fsyntax-only -Isrc, only if our LAPACKE is the real one. */
#include <lapacke.h>

#include "agree.h"
#include "ops/algebra/lapack_api.h"

LAPACK_CONSTANTS(SAME_CONSTANT)
LAPACK_FUNCTIONS(SAME_FUNCTION)
