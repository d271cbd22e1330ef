/* How a file lays out the scalars of one element. */
#ifndef PN_IO_ENCODING_H
#define PN_IO_ENCODING_H

#include "ir/type.h"

/* Bytes in an element, padding included. */
enum { MAX_ENCODING = 1 << 20 };

typedef struct Encoding {
  const Type *type;
  int64_t size, offsets[MAX_WIDTH]; /* in bytes */
  uint64_t swapped;                 /* a bit for each scalar that is big-endian */
} Encoding;

/* The scalars in their order, with no gaps. */
Encoding encoding_packed(const Type *type, bool big_endian);

/* Makes it a list of `count` such elements. */
bool encoding_repeat(Context *cx, Encoding *e, int64_t count);

/* A struct whose members are being gathered. Start from {0}. */
typedef struct Members {
  int count, width;
  Field fields[MAX_WIDTH];
  int first[MAX_WIDTH]; /* where each one's scalars are in `all` */
  Encoding all;
} Members;

bool members_add(Context *cx, Members *m, const char *name, const Encoding *e, int64_t offset);
bool members_finish(Context *cx, const Members *m, int64_t size, Encoding *e);
void members_free(Members *m);

/* Whether it is a list of fields of one type, which a file holds as an array within a struct. */
bool type_is_list(const Type *t);

/* Fails unless it is a number, or has named fields that are numbers, lists or such tuples. */
bool type_check_struct(Context *cx, const Type *t);

#endif
