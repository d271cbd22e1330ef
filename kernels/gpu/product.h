/* What the kernels of products share with the code that launches them. */
#ifndef PN_GPU_PRODUCT_H
#define PN_GPU_PRODUCT_H

/* A thread has two packs of rows of a dense tile, and as many of columns. A stage of the depth has
   GEMM_STAGE steps. */
enum { PACK_BYTES = 16, GEMM_STAGE = 8 };

/* In a kernel, buffer k is of Type##k, and its array starts where parameter k says. The first holds
   the result. */
#ifdef BUFFERS
#define NAME_TYPE(name, T, k) typedef T Type##k;
BUFFERS(NAME_TYPE)
typedef Type0 Number;

#define ARRAY(k) (b##k + (Index)PARAM(k))
#define UNROLL _Pragma("unroll")
#define OWN_UNIT ((Index)WORD(W_FIRST) + BLOCK) /* each block does one */
#endif

#endif
