/*
** What a compiled program and its host agree on. The program is one routine, with a heap that the
** host has filled (prelude/heap.h). The host compiles this text too.
*/
#ifndef PN_CPU_PROGRAM_H
#define PN_CPU_PROGRAM_H

enum { HOST_VALUES = 16 };

typedef struct Host {
  /* It may raise an error of Lua's, which unwinds the program. */
  i64 (*call)(struct Host *host, int routine, i64 a, i64 b);
  i64 (*insert)(Heap heap, i64 list, i64 key); /* list_insert */
  const int *stop;
  const u64 *params;
  Heap heap;
  char *zero;              /* NULL, from which the program counts the places of arrays' elements */
  i64 scratch;             /* the address of room for SMALL_ARRAY elements of any type */
  i64 epoch;               /* changes whenever arrays may have moved, or have new readers */
  u64 values[HOST_VALUES]; /* for the message of a check */
} Host;

/* An owner is the block in the heap that stands for an array's handle. BASE is where position 0 of
   its storage is, in elements. That holds for reading, and for writing, in the epochs noted. The
   strides follow the sizes, and then any first indices. */
enum {
  OWNER_READABLE = 1,
  OWNER_WRITABLE,
  OWNER_BASE,
  OWNER_HANDLE,   /* its number in the host's list */
  OWNER_IDENTITY, /* and its address */
  OWNER_PRIVATE,  /* its tag is TAG_TRUE if the program's variables alone hold the handle */
  OWNER_PLACED,   /* it lived on the CPU, and not nowhere, when BASE was noted */
  OWNER_VAST,     /* it is lazy, and too large to be stored for the sake of a few elements */
  OWNER_MAKER,    /* the host's record of the call that gave it, or 0 */
  OWNER_OFFSET,
  OWNER_SIZES
};

/* A statement with no more elements than this is a plain loop. */
enum { SMALL_ARRAY = 1 << 15 };

/* The words of HOST_REDUCE. The last two are places, in elements. */
enum { REDUCE_KIND, REDUCE_TYPE, REDUCE_INNER, REDUCE_LENGTH, REDUCE_OUTER, REDUCE_FROM, REDUCE_TO, REDUCE_WORDS };

/* The words of a factor of HOST_PRODUCT. */
enum { FACTOR_OWNER, FACTOR_OFFSET, FACTOR_SIZES, FACTOR_STRIDES = 4, FACTOR_WORDS = 6 };

/* The C library's functions, which give Lua's bits. */
#define LUA_MATHS(ONE, TWO)                                                                        \
  ONE(SIN, sin)                                                                                    \
  ONE(COS, cos)                                                                                    \
  ONE(TAN, tan)                                                                                    \
  ONE(ASIN, asin) ONE(ACOS, acos) ONE(EXP, exp) ONE(LOG, log) ONE(LOG2, log2) ONE(LOG10, log10)    \
      ONE(SINH, sinh) ONE(COSH, cosh) ONE(TANH, tanh) TWO(ATAN2, atan2) TWO(POW, pow)
#define MATHS_ROUTINE(op, name) HOST_##op,

/* The routines of a CALL, after those of the heap. */
enum {
  HOST_LIBRARY = 16, /* makes call number a, whose operands and results are from address b on */
  HOST_COLLECT,      /* CALL_COLLECT, which also lets go of handles */
  HOST_OWN,          /* gives an owner for the view that is described at address a */
  HOST_NEW,          /* gives the owner, of class b, of a new array. The words at address a are
                        whether it is placed, and its sizes */
  HOST_REDUCE,       /* small_reduce, on the words at address a */
  HOST_PRODUCT,      /* gives the owner, of class b, of the product of the factors at address a */
  HOST_READ,         /* gives the base of owner a, for reading */
  HOST_WRITE,
  HOST_RANDOM,  /* draws from 0 to b, by the state of math.random that is at address a */
  HOST_SCRATCH, /* gives the base of the scratch, in elements of a bytes */
  HOST_SUM_F32, /* gives the bits of the sum of the first a elements of the scratch */
  HOST_SUM_F64,
  HOST_COMMON_TAG, /* gives the tag that the b words from address a all have, or -1. b is not 0 */
  LUA_MATHS(MATHS_ROUTINE, MATHS_ROUTINE)
};

#endif
