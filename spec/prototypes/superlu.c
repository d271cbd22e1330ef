/* Compiles, with -fsyntax-only -Isrc, only if our SuperLU is the real one. */
#include <stddef.h>
#include <superlu/slu_cdefs.h>

#include "agree.h"
#include "ops/algebra/superlu_api.h"

SUPERLU_CONSTANTS(SAME_CONSTANT)
SUPERLU_UTILITIES(SAME_FUNCTION)

/* The headers of the four types cannot be read together. They differ only in the type's letter. */
SUPERLU_TYPED(SAME_FUNCTION, c)

#define SAME_MEMBER(Ours, Theirs, member)                                                          \
  _Static_assert(offsetof(Ours, member) == offsetof(Theirs, member) &&                             \
                     sizeof((Ours){0}.member) == sizeof((Theirs){0}.member),                       \
                 #member);

SAME_MEMBER(SluMatrix, SuperMatrix, Stype)
SAME_MEMBER(SluMatrix, SuperMatrix, Dtype)
SAME_MEMBER(SluMatrix, SuperMatrix, Mtype)
SAME_MEMBER(SluMatrix, SuperMatrix, nrow)
SAME_MEMBER(SluMatrix, SuperMatrix, ncol)
SAME_MEMBER(SluMatrix, SuperMatrix, Store)
SAME_MEMBER(SluCompressed, NCformat, nnz)
SAME_MEMBER(SluCompressed, NCformat, nzval)
SAME_MEMBER(SluCompressed, NCformat, rowind)
SAME_MEMBER(SluCompressed, NCformat, colptr)
SAME_MEMBER(SluDense, DNformat, lda)
SAME_MEMBER(SluDense, DNformat, nzval)
SAME_MEMBER(SluOptions, superlu_options_t, ColPerm)
SAME_MEMBER(SluOptions, superlu_options_t, DiagPivotThresh)
SAME_MEMBER(SluOptions, superlu_options_t, SymmetricMode)

_Static_assert(sizeof(SluMatrix) == sizeof(SuperMatrix), "SuperMatrix");
_Static_assert(sizeof(SluOptions) >= sizeof(superlu_options_t), "superlu_options_t");
_Static_assert(sizeof(SluOpaque) >= sizeof(SuperLUStat_t), "SuperLUStat_t");
_Static_assert(sizeof(SluOpaque) >= sizeof(GlobalLU_t), "GlobalLU_t");
