/* Moving bytes between the ranks, in any quantity: MPI's own counts are ints. */
#ifndef PN_MPI_TRANSFER_H
#define PN_MPI_TRANSFER_H

#include "mpi/world.h"

/* The bytes of a buffer that go to one rank, or come from it. */
typedef struct TransferExtent {
  int64_t start, size;
} TransferExtent;

/* A buffer, with a span for each rank. */
typedef struct Side {
  char *memory;
  TransferExtent *spans;
} Side;

typedef struct Transfer {
  const World *world;
  const char *call;
  int limit; /* the largest count that MPI is given */
  Side from, to;
  void *room; /* of transfer_room() bytes */
} Transfer;

size_t transfer_room(const World *w);

/* These agree first, and move nothing unless all that is sent is also expected. */
bool transfer_exchange(const Transfer *t, Verdict *v);

/* Every rank receives all of each rank's `from`. The spans of `to` lie end to end. */
bool transfer_gather(const Transfer *t, Verdict *v);

#endif
