/*
** The part of SuperLU that is used, declared here so that building needs no header of it.
** spec/prototypes/superlu.c checks it against the real one.
*/
#ifndef PN_SUPERLU_API_H
#define PN_SUPERLU_API_H

/* These mirror SuperMatrix, NCformat, DNformat and superlu_options_t. */
typedef struct SluMatrix {
  int Stype, Dtype, Mtype, nrow, ncol;
  void *Store;
} SluMatrix;

typedef struct SluCompressed {
  int nnz;
  void *nzval;
  int *rowind, *colptr;
} SluCompressed;

typedef struct SluDense {
  int lda;
  void *nzval;
} SluDense;

typedef struct SluOptions {
  int Fact, Equil, ColPerm, Trans, IterRefine;
  double DiagPivotThresh;
  int SymmetricMode;
  double rest[32]; /* which only the library touches, with room to grow */
} SluOptions;

/* Room for a SuperLUStat_t or a GlobalLU_t, likewise. */
typedef struct SluOpaque {
  void *rest[64];
} SluOpaque;

#ifndef PN_VENDOR_HEADERS
typedef SluMatrix SuperMatrix;
typedef SluOptions superlu_options_t;
typedef SluOpaque SuperLUStat_t, GlobalLU_t;
typedef unsigned trans_t;
#endif

/* clang-format off */
#define SUPERLU_CONSTANTS(X) \
  X(SLU_NC, 0) X(SLU_DN, 6) X(SLU_GE, 0) X(NOTRANS, 0) X(TRANS, 1) \
  X(SLU_S, 0) X(SLU_D, 1) X(SLU_C, 2) X(SLU_Z, 3) \
  X(NATURAL, 0) X(MMD_AT_PLUS_A, 2) X(COLAMD, 3) X(YES, 1)

/* `p` is the letter of a type. */
#define SUPERLU_TYPED(X, p) \
  X(void, p##gstrf, (superlu_options_t *, SuperMatrix *, int, int, int *, void *, int, int *, \
                     int *, SuperMatrix *, SuperMatrix *, GlobalLU_t *, SuperLUStat_t *, int *)) \
  X(void, p##gstrs, (trans_t, SuperMatrix *, SuperMatrix *, int *, int *, SuperMatrix *, \
                     SuperLUStat_t *, int *))

#define SUPERLU_UTILITIES(X) \
  X(void, set_default_options, (superlu_options_t *)) \
  X(void, get_perm_c, (int, SuperMatrix *, int *)) \
  X(void, sp_preorder, (superlu_options_t *, SuperMatrix *, int *, int *, SuperMatrix *)) \
  X(void, Destroy_CompCol_Permuted, (SuperMatrix *)) \
  X(void, StatInit, (SuperLUStat_t *)) \
  X(void, StatFree, (SuperLUStat_t *)) \
  X(void, Destroy_SuperNode_Matrix, (SuperMatrix *)) \
  X(void, Destroy_CompCol_Matrix, (SuperMatrix *))

#define SUPERLU_FUNCTIONS(X) \
  SUPERLU_TYPED(X, s) SUPERLU_TYPED(X, d) SUPERLU_TYPED(X, c) SUPERLU_TYPED(X, z) \
  SUPERLU_UTILITIES(X)
/* clang-format on */

#ifndef PN_VENDOR_HEADERS
#define SUPERLU_CONSTANT(name, value) name = (value),
enum { SUPERLU_CONSTANTS(SUPERLU_CONSTANT) };

#define SUPERLU_POINTER(result, name, parameters) result(*name) parameters;
typedef struct SuperLU {
  SUPERLU_FUNCTIONS(SUPERLU_POINTER)
} SuperLU;
#endif

#endif
