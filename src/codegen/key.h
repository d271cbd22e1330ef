/*
** A kernel key: all that decides a kernel's text. It is one block with no padding and no pointer to
** anything that changes, so it is also the kernel's key. Sizes, strides and numbers are not in it.
*/
#ifndef PN_KEY_H
#define PN_KEY_H

#include "codegen/target.h"
#include "ir/code.h"

/* The hand-written part of a kernel. It calls up to two routines: `element`, from Inputs to an
   Item, and `combine`, from a Value and an Item to a Value. */
typedef struct Skeleton {
  const char *name;
  const char *files[5]; /* under kernels/ */
} Skeleton;

/* What is known of an operator, and so how its operands may be grouped. */
typedef enum Order { SEQUENTIAL, ASSOCIATES, COMMUTES } Order;

/* How a stream moves along the first dimension. On the CPU, the members of a host's struct go
   BESIDE the first of their type, so that one register finds them all. */
typedef enum StrideClass { CONTIGUOUS, CONSTANT, STRIDED, BESIDE } StrideClass;

enum { NO_BUFFER = 255 };

/* A stream, or one of the buffers. An input with no buffer counts. */
typedef struct KernelArg {
  uint8_t type, stride, buffer;
  int8_t gap; /* if BESIDE, the scalars from the stream whose number is in `buffer` */
} KernelArg;

/* The lists of args, in their order. RESULTS and CARRIES are a GPU skeleton's own to index. */
typedef enum List { INPUTS, OUTPUTS, RESULTS, CARRIES, BUFFERS, LISTS } List;

typedef struct KernelKey {
  const Skeleton *skeleton;
  int32_t element, combine; /* instructions in each; they follow the key, and the args them */
  uint16_t args[LISTS];
  uint16_t params;
  uint16_t order;
  /* The rest is for GPUs. */
  uint16_t rank, vector;
  uint16_t threads; /* the most in a block, or 0 for any number */
  uint16_t words;   /* in all. The parameters are the last */
  uint16_t index_bits;
  uint16_t flag;    /* the buffer that takes the site of an error, or NO_BUFFER */
  uint16_t spill;   /* the buffer that holds the words if they are too many to pass, or NO_BUFFER */
  uint16_t scratch; /* a buffer of u64 for the skeleton, or NO_BUFFER */
  uint16_t locals;  /* the buffer that holds large local arrays, or NO_BUFFER */
} KernelKey;

/* What the buffer `flag` holds, which starts as zeros. */
typedef struct Flag {
  int32_t site;     /* the highest that raised */
  int32_t recorded; /* the site whose values follow */
  Word values[MAX_CHECK_VALUES];
} Flag;

_Static_assert(sizeof(KernelKey) == sizeof(void *) + 40, "a key has no padding");

static inline const Ins *key_element(const KernelKey *r) { return (const Ins *)(r + 1); }
static inline const Ins *key_combine(const KernelKey *r) { return key_element(r) + r->element; }

/* With LISTS, the end of the key. */
static inline const KernelArg *key_args(const KernelKey *r, List list) {
  const KernelArg *p = (const KernelArg *)(key_combine(r) + r->combine);
  for (List before = INPUTS; before < list; before++) p += r->args[before];
  return p;
}

static inline size_t key_size(const KernelKey *r) {
  return (size_t)((const char *)key_args(r, LISTS) - (const char *)r);
}

/* Adds the whole text of a kernel. */
void key_write(Text *t, const KernelKey *r, const Target *target);

/* Adds the C that a routine needs apart from its arguments: the preludes, and its maths. */
void key_write_prelude(Text *t, const Ins *code, int count);

#endif
