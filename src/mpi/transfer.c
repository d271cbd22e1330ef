#include "mpi/transfer.h"

#include <string.h>

size_t transfer_room(const World *w) {
  return (size_t)w->size * (2 * sizeof(MPI_Datatype) + 3 * sizeof(int));
}

static uint64_t hash_message(int sender, int receiver, int64_t size) {
  int64_t message[] = {sender, receiver, size};
  return size ? world_hash(message, sizeof message) : 0;
}

/* Each message is added by its sender and taken away by its receiver. */
static uint64_t balance(const Transfer *t) {
  uint64_t sum = 0;
  for (int peer = 0, self = t->world->rank; peer < t->world->size; peer++)
    sum += hash_message(self, peer, t->from.spans[peer].size) -
           hash_message(peer, self, t->to.spans[peer].size);
  return sum;
}

/* A span is one value of a type of its own: so many full chunks, and the rest. */
static MPI_Datatype describe(TransferExtent s, MPI_Datatype chunk, int limit) {
  MPI_Datatype type, types[] = {chunk, MPI_BYTE};
  int counts[] = {(int)(s.size / limit), (int)(s.size % limit)};
  MPI_Aint starts[] = {s.start, s.start + s.size - counts[1]};
  MPI_Type_create_struct(2, counts, starts, types, &type);
  MPI_Type_commit(&type);
  return type;
}

bool transfer_exchange(const Transfer *t, Verdict *v) {
  RankReport report = {t->call, .plan = world_hash(__func__, sizeof __func__),
                       .balance = balance(t)};
  if (!world_agree(t->world, report, v)) return false;
  int n = t->world->size;
  MPI_Datatype chunk, *types = t->room;
  int *counts = (int *)(types + 2 * n), *zeros = memset(counts + 2 * n, 0, n * sizeof(int));
  MPI_Type_contiguous(t->limit, MPI_BYTE, &chunk);
  for (int k = 0; k < 2 * n; k++) {
    TransferExtent s = k < n ? t->from.spans[k] : t->to.spans[k - n];
    counts[k] = s.size > 0;
    types[k] = counts[k] ? describe(s, chunk, t->limit) : MPI_BYTE;
  }
  MPI_Alltoallw(t->from.memory, counts, zeros, types, t->to.memory, counts + n, zeros, types + n,
                t->world->comm);
  for (int k = 0; k < 2 * n; k++)
    if (counts[k]) MPI_Type_free(&types[k]);
  MPI_Type_free(&chunk);
  return true;
}

static int clip(int64_t offset, int limit) {
  return offset < 0 ? 0 : offset > limit ? limit : (int)offset;
}

/* Gathers, in place, the `limit` bytes of the result from `first`. */
static void gather_chunk(const Transfer *t, int64_t first) {
  int *counts = t->room, *starts = counts + t->world->size;
  for (int k = 0; k < t->world->size; k++) {
    TransferExtent s = t->to.spans[k];
    starts[k] = clip(s.start - first, t->limit);
    counts[k] = clip(s.start + s.size - first, t->limit) - starts[k];
  }
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, t->to.memory + first, counts, starts, MPI_BYTE,
                 t->world->comm);
}

bool transfer_gather(const Transfer *t, Verdict *v) {
  const World *w = t->world;
  TransferExtent own = t->to.spans[w->rank], last = t->to.spans[w->size - 1];
  uint64_t plan = world_hash(t->to.spans, w->size * sizeof(TransferExtent));
  if (!world_agree(w, (RankReport){.call = t->call, .plan = plan}, v)) return false;
  if (own.size) memcpy(t->to.memory + own.start, t->from.memory, (size_t)own.size);
  for (int64_t first = 0; first < last.start + last.size; first += t->limit) gather_chunk(t, first);
  return true;
}
