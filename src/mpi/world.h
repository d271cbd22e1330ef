/*
** The job, as this process sees it. Every transfer follows an agreement among all the ranks, and a
** rank that fails or ends comes to the next agreement in place of whatever it should have done. So
** no rank ever waits for a message that will not be sent. A fault in MPI itself ends the job.
*/
#ifndef PN_MPI_WORLD_H
#define PN_MPI_WORLD_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

enum { NOTE_SIZE = 1024 };

typedef struct World {
  MPI_Comm comm; /* our own copy of MPI_COMM_WORLD */
  int rank, size;
  int turn, neighbours; /* the same, within the node */
  int cores, sharers;   /* that this rank may run on, and the ranks that may run on any of them */
} World;

/* Starts MPI, unless the host has. If this thread may not use it, that gives NULL and a reason. */
const World *world_open(const char **reason);

/* What a rank brings to an agreement. */
typedef struct RankReport {
  const char *call;    /* what it is doing, which all must agree on */
  const char *failure; /* or why it cannot */
  uint64_t plan;       /* a further hash that all must agree on */
  uint64_t balance;    /* these must add up to 0 */
} RankReport;

typedef struct Verdict {
  char text[2 * NOTE_SIZE + 128];
} Verdict;

/* Tells whether all can go on. If not, each gets the same account of why. */
bool world_agree(const World *w, RankReport report, Verdict *v);

uint64_t world_hash(const void *bytes, size_t n);

#endif
